# My estimator beside two built-ins. Run it with: simstudy run mine
replicates: 20
sizes: [100x100]          # healthy x diseased
scenarios:
  - II                    # a built-in; `simstudy list` shows them all
  - heavy: {effect: [0.5, 1, 2]}   # scenarios/heavy.py, once for each effect
estimators:
  sp_normal: {}
  bnp: {chains: 1}
  knn: {k: 30, bootstrap: 100}     # estimators/knn.py, with intervals from 100 resamples
versus: bnp               # paired differences from this one

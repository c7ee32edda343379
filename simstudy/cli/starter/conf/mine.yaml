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
estimands:                # without this key, the first six
  - aroc
  - aroc_interior
  - aauc: {h0: 0.5}       # adds the rate at which the interval excludes 0.5
  - paauc
  - threshold_0.1
  - threshold_0.3
  - strict: {fpf: 0.05}   # estimands/strict.py
measures: [median_error]  # measures/median_error.py, beside the built-in measures

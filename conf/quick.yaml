# Every scenario and estimator of the paper's study, and adaptive, with full chains on a few replicates.
defaults: [paper, _self_]
replicates: 8
sizes: [50x50, 200x200]
estimators:
  adaptive: {}
versus: null
findings: false

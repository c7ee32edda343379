# Every scenario and estimator of the paper's study with full chains, on a few replicates.
defaults: [paper, _self_]
replicates: 8
sizes: [50x50, 200x200]
versus: null
findings: false

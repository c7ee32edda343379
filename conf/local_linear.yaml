# Whether a local-linear mean mends the coverage of kernel's thresholds, in the scenarios that have one covariate.
seed: 1
replicates: 100
sizes: [50x50, 200x200]
scenarios: [I, II, III, IV, VII]
estimators:
  kernel: {}
  kernel_linear: {method: kernel, local: linear}
versus: kernel

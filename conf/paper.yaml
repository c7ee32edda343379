# The simulation study of Inácio and Rodríguez-Álvarez (2022), section 5, with our IV_negated beside it.
seed: 1
replicates: 100
sizes: [50x50, 200x70, 200x200, 300x100]
scenarios: [I, II, III, IV, IV_negated, V, VI, VII, VIII, IX]
estimators:
  pooled: {}
  sp_normal: {}
  sp_empirical: {}
  kernel: {}
  bsp: {chains: 1}
  bnp_published: {}
  bnp: {chains: 1}
versus: bnp_published
findings: true

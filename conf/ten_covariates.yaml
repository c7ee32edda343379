# Two scenarios of our own with ten covariates.
replicates: 30
sizes: [200x200, 500x200]
scenarios: [ten_idle, ten_active]
estimators:
  pooled: {}
  sp_normal: {}
  bsp: {chains: 1}
  bnp_no_knots: {method: bnp, chains: 1, knots: 0}
  bnp: {chains: 1}
versus: bnp

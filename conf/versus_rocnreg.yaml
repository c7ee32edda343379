# Our estimators beside an installed ROCnReg, on the same datasets. About ten CPU minutes.
replicates: 5
sizes: [200x200]
scenarios: [II, VI]
estimators:
  sp_normal: {}
  r_sp_normal: {method: rocnreg, model: sp_normal}
  bsp: {chains: 1}
  r_bsp: {method: rocnreg, model: bsp}
  bnp_published: {}
  r_bnp: {method: rocnreg, model: bnp, thresholds: false}
versus: bnp_published

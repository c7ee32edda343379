# How far bnp's results move with its prior: S0, b, alpha and L, one at a time.
replicates: 30
sizes: [50x50, 200x200]
scenarios: [II, V, VII]
estimators:
  bnp: {chains: 1}
  S0_1: {method: bnp, chains: 1, S0: 1}
  S0_100: {method: bnp, chains: 1, S0: 100}
  b_small: {method: bnp, chains: 1, b: 0.01}
  b_large: {method: bnp, chains: 1, b: 2}
  alpha_small: {method: bnp, chains: 1, alpha: 0.2}
  alpha_large: {method: bnp, chains: 1, alpha: 5}
  L_5: {method: bnp, chains: 1, L: 5}
  L_20: {method: bnp, chains: 1, L: 20}
versus: bnp

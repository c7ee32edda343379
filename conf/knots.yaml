# No interior knots against four, and how often WAIC and LPML prefer four knots to none and to bsp.
replicates: 100
sizes: [50x50, 200x200]
scenarios: [I, II, III, IV, IV_negated, V, VI, VII, VIII, IX]
estimators:
  bsp: {chains: 1}
  bnp_no_knots: {method: bnp, chains: 1, knots: 0}
  bnp: {chains: 1}
versus: bnp

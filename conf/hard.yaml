# Every estimator on ten scenarios with what real markers do, and on the paper's.
defaults: [paper, _self_]
sizes: [50x50, 200x200]
scenarios: [assay, growth, heavy_tails, interaction, kinks, older_cases, outliers, subtypes, two_modes, unequal_spread,
            I, II, III, IV, IV_negated, V, VI, VII, VIII, IX]
estimators:
  adaptive_mode: {}
  adaptive: {}
versus: bnp
findings: false

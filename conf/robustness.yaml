# What flaws in the data do to a test of the AAUC, and to the FPF that a threshold really achieves.
replicates: 200
sizes: [150x100]
scenarios:
  - imperfect: {effect: [0, 1.5], flaw: [none, detection_limit, rounding, contamination, missing, clusters]}
estimators:
  sp_normal: {}
  sp_empirical: {}
  unclustered: {method: sp_empirical, clusters: false}
  adaptive_mode: {}
estimands:
  aauc: {h0: 0.5}
  achieved_fpf: {fpf: 0.1, grid: {age: [30, 40, 50, 60, 70]}}
versus: sp_normal

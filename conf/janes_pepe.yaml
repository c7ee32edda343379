# The lessons of Janes and Pepe (2007) on confounding, matching, comparing markers and effect modification.
replicates: 200
sizes: [200x200]
scenarios: [centre_confounding, centre_matched, marker_shifted, marker_steady, centre_modifying]
estimators:
  pooled: {}
  stratified: {}
  stratified_normal: {method: stratified, placements: normal}
  stratified_binormal: {method: stratified, binormal: true}
pooled_truth: true

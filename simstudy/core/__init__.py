"""The placement-value core that every estimator shares."""

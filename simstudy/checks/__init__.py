"""Quick checks of a scenario or an estimator."""

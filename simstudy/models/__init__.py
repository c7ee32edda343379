"""Models of the healthy marker, which estimators are made of."""

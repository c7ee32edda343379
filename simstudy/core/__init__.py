"""The contract between estimators, estimands and the framework."""

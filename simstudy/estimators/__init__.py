"""The built-in estimators: one file each, on the same contract as a user's."""

"""Finding, fingerprinting and loading scenario and estimator files."""

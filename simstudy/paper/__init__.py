"""One paper's claims, which the framework knows nothing of."""

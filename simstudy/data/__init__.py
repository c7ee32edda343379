"""Data files, and the samples that come from them."""

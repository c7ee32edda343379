"""Draws of a fit, and the intervals that come from them."""

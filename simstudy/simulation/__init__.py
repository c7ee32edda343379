"""Scenarios, and the data and truth derived from them."""

"""Scheduler templates and the R caller."""

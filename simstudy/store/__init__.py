"""A results folder: its study, its fits and its truths."""

"""The tables that are derived from stored fits."""

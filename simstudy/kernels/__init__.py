"""Compiled routines. Each module is serial, and has a plain NumPy twin in the tests."""

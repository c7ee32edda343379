"""Models of the healthy marker: small classes that have `tail` and `threshold`, and what they are built from."""

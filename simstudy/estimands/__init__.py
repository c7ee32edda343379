"""The built-in estimands: one file each, of the same kind as a user's."""

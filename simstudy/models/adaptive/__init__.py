"""The adaptive model and its parts."""

"""The functions that `simstudy` exports."""

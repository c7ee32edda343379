"""The figures of a study. `simstudy.plots` offers them to users, and the report calls the same functions."""

"""The report's plots, for your own figures. docs/reports.md shows them.

Each takes results, a view or a tidy table, follows your seaborn theme, and returns a matplotlib Figure.
"""

from simstudy.report.plots.along import along_grid, curves
from simstudy.report.plots.overview import accuracy_by_time, heat, nested_loop
from simstudy.report.plots.side_by_side import lollipop, violins
from simstudy.report.plots.single_fits import method_against_method, zip_plot
from simstudy.report.plots.trends import against_size, sweep

__all__ = [
    "accuracy_by_time",
    "against_size",
    "along_grid",
    "curves",
    "heat",
    "lollipop",
    "method_against_method",
    "nested_loop",
    "sweep",
    "violins",
    "zip_plot",
]

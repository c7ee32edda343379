"""An estimand's grid in a scenario, and a trial of it there."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from simstudy.core.samples import Covariates
from simstudy.inference.trial import MadeUp
from simstudy.plugins.estimand import Estimand
from simstudy.simulation.grid import grid_of
from simstudy.simulation.scenario import Scenario


class Tried(NamedTuple):
    grid: Covariates | None
    size: int  # of its values


def tried(estimand: Estimand, options: Mapping[str, Any], grid: Mapping[str, Any] | None, scenario: Scenario) -> Tried:
    """`grid` is the option of that name."""
    rows = grid_of(scenario, grid, estimand.grid_points) if estimand.takes_grid else None
    made_up = MadeUp(scenario.example, scenario.levels)
    return Tried(rows, made_up.size_of(estimand.quantity(options, rows, made_up.truth())))

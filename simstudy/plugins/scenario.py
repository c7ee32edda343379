"""A scenario file defines `scenario`: a Scenario, or a function of parameters that returns one."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.plugins.loading import errors_located, keyword_parameters, load_module, required
from simstudy.plugins.options import checked_options
from simstudy.simulation.scenario import Scenario


class ScenarioFile:
    def __init__(self, path: Path, root: Path) -> None:
        module = load_module(path, root)
        self.path, self.description = path, (module.__doc__ or "").partition("\n")[0]
        self._statement = required(module, "scenario", "scenario = Scenario(...)")
        self.parameters: dict[str, inspect.Parameter] = (
            keyword_parameters(self._statement, 0) if callable(self._statement) else {}
        )

    def scenario(self, parameters: Mapping[str, Any]) -> Scenario:
        values = checked_options(self.path.stem, self.parameters, parameters)
        with errors_located(self.path):
            scenario = self._statement(**values) if callable(self._statement) else self._statement
        if not isinstance(scenario, Scenario):
            raise InputError(f"{self.path}, line 1: `scenario` gives a {type(scenario).__name__}, not a Scenario")
        return scenario

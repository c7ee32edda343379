"""An estimand file defines `estimand(model, **options)`, and may name `grid` and `truth` among its arguments."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from simstudy.core.model import Model
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Covariates
from simstudy.errors import InputError, InvalidEstimate, NotApplicable
from simstudy.plugins.loading import errors_located, first_line, keyword_parameters, load_module, required
from simstudy.plugins.options import checked_options, with_defaults
from simstudy.plugins.sources import is_built_in


@dataclass(frozen=True)
class Estimand:
    name: str
    path: Path
    function: Callable[..., Any]
    parameters: Mapping[str, inspect.Parameter]  # its options
    takes_grid: bool
    truth: inspect.Parameter | None
    description: str
    # What else its file may define:
    title: str | Callable[..., str] | None
    on_marker_scale: bool
    grid_points: int
    fpfs: Any
    scored: slice
    chooses_cut: bool

    @classmethod
    def of(cls, module: ModuleType) -> "Estimand":
        function, path = required(module, "estimand", "def estimand(model):"), Path(str(module.__file__))
        if not callable(function) or not keyword_parameters(function, 0):
            raise InputError(f"{first_line(function, path)}: estimand must be a function of (model, ...)")
        parameters = keyword_parameters(function, 1)
        truth, grid = parameters.pop("truth", None), parameters.pop("grid", None)
        return cls(
            path.stem,
            path,
            function,
            parameters,
            grid is not None,
            truth,
            (module.__doc__ or "").partition("\n")[0],
            getattr(module, "title", None),
            bool(getattr(module, "on_marker_scale", False)),
            getattr(module, "grid_points", 50),
            getattr(module, "fpfs", None),
            getattr(module, "scored", slice(None)),
            bool(getattr(module, "chooses_cut", False)),
        )

    @cached_property
    def is_built_in(self) -> bool:
        return is_built_in(self.path.resolve())

    @property
    def where(self) -> str:
        return first_line(self.function, self.path)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The checked options that differ from their defaults."""
        return checked_options(self.name, self.parameters, given)

    def titled(self, options: Mapping[str, Any]) -> str | None:
        """What tables and figures call it."""
        values = with_defaults(self.parameters, options)
        with errors_located(self.path):
            return self.title(**values) if callable(self.title) else self.title and self.title.format(**values)

    def quantity(
        self,
        options: Mapping[str, Any],
        grid: Covariates | None = None,
        truth: Model | None = None,
        size: int | None = None,
    ) -> Quantity:
        arguments = {**options, **({"grid": grid} if self.takes_grid else {})}
        if self.truth and truth:
            arguments["truth"] = truth
        elif self.truth and self.truth.default is self.truth.empty:
            raise InputError(f"{self.name} needs the truth, so only a simulation study can estimate it")

        def located(model: Model) -> Any:
            with errors_located(self.path, sparing=(NotApplicable, InvalidEstimate)):
                return self.function(model, **arguments)

        function = partial(self.function, **arguments) if self.is_built_in else located
        return Quantity(function, self.where, self.on_marker_scale, "truth" in arguments, size, self.chooses_cut)


def load_estimand(path: Path, root: Path) -> Estimand:
    return Estimand.of(load_module(path, root))

"""A measure file defines `measure`, whose arguments name what it needs of one estimator's replicates."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.matrices import Matrix, present
from simstudy.core.samples import Indices
from simstudy.errors import InputError, unknown
from simstudy.plugins.loading import errors_located, first_line, keyword_parameters, load_module, required
from simstudy.plugins.options import checked_options

BY_REPLICATE = "estimate", "se", "low", "high", "reference"  # (replicates, points)
BY_POINT = "truth", "tolerance", "h0"  # (points,)
_RESAMPLES, _MOST_LEFT_OUT = 500, 200
Best = str | float | None  # "lowest", "highest", or the nearest to the "level" or to a number


@dataclass(frozen=True)
class Measure:
    name: str
    path: Path
    function: Callable[..., Any]
    needs: tuple[str, ...]
    parameters: Mapping[str, inspect.Parameter]  # its options
    description: str
    title: str | None
    mcse: str  # how to get one, if the function does not return its own
    best: Best  # the value that tables show in bold

    @classmethod
    def of(cls, module: ModuleType) -> "Measure":
        function, path = required(module, "measure", "def measure(estimate, truth):"), Path(str(module.__file__))
        arguments, where = keyword_parameters(function, 0) if callable(function) else {}, first_line(function, path)
        needs = tuple(name for name in arguments if name in BY_REPLICATE + BY_POINT)
        parameters = {name: each for name, each in arguments.items() if name not in needs}
        for name in (name for name, each in parameters.items() if each.default is each.empty):
            raise InputError(f"{where}: {unknown('argument', name, BY_REPLICATE + BY_POINT)} (options need defaults)")
        if not set(needs) & set(BY_REPLICATE):
            raise InputError(f"{where}: measure must be a function of at least one of {', '.join(BY_REPLICATE)}")
        if (mcse := getattr(module, "mcse", "bootstrap")) not in ("bootstrap", "jackknife"):
            raise InputError(f"{where}: {unknown('mcse', mcse, ['bootstrap', 'jackknife'])}")
        best = getattr(module, "best", None)
        if isinstance(best, str) and best not in ("lowest", "highest", "level"):
            raise InputError(f"{where}: {unknown('best', best, ['lowest', 'highest', 'level', 'a number'])}")
        best = best if isinstance(best, str | int | float) else None  # a function of that name is the file's own
        description = (module.__doc__ or "").partition("\n")[0]
        title = getattr(module, "title", None)
        return cls(path.stem, path, function, needs, parameters, description, title, mcse, best)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The checked options that differ from their defaults."""
        return checked_options(self.name, self.parameters, given)

    def measured(self, replicates: Mapping[str, Matrix], options: Mapping[str, Any]) -> tuple[float, float]:
        """Its value and MCSE, over the replicates that have all that it needs. NaN if fewer than two have."""
        if not all(name in replicates for name in self.needs):
            return np.nan, np.nan
        has = [present(replicates[name]) for name in self.needs if name in BY_REPLICATE]
        if len(rows := np.flatnonzero(functools.reduce(np.logical_and, has))) < 2:
            return np.nan, np.nan

        def on(rows: Indices) -> Any:
            given = {n: replicates[n][rows] if n in BY_REPLICATE else np.array(replicates[n]) for n in self.needs}
            with errors_located(self.path), np.errstate(divide="ignore", invalid="ignore"):
                found = self.function(**given, **options)
            return found if isinstance(found, tuple) else self._number(found, len(replicates["truth"]))

        if isinstance(found := on(rows), tuple):
            if len(found) != 2:
                raise InputError(f"{self.where}: a tuple must be (value, mcse)")
            return self._number(found[0], 1), self._number(found[1], 1)
        return found, (_jackknife if self.mcse == "jackknife" else _bootstrap)(on, rows)

    @property
    def where(self) -> str:
        return first_line(self.function, self.path)

    def _number(self, found: Any, points: int) -> float:
        if isinstance(found, float):
            return float(found)
        if np.asarray(found).dtype.kind not in "fiub" or np.shape(found) not in ((), (1,), (points,)):
            what = f"shape {np.shape(found)}" if np.ndim(found) else f"a {type(found).__name__}"
            raise InputError(f"{self.where}: it must return one number, or one for each point, not {what}")
        return float(np.mean(found))


def _bootstrap(on: Callable[[Indices], float], rows: Indices) -> float:
    rng = seeds.generator("mcse")
    return float(np.std([on(rng.choice(rows, len(rows))) for _ in range(_RESAMPLES)], ddof=1))


def _jackknife(on: Callable[[Indices], float], rows: Indices) -> float:
    """Each replicate is left out in turn, or of many replicates each of 200 groups."""
    group = np.arange(len(rows)) % _MOST_LEFT_OUT
    left_out = [on(rows[group != k]) for k in range(group.max() + 1)]
    return float(np.std(left_out) * np.sqrt(len(left_out) - 1))


def load_measure(path: Path, root: Path) -> Measure:
    return Measure.of(load_module(path, root))

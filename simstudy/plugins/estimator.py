"""An estimator file defines `fit(healthy, diseased, rng, **options)`, in Python or R."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, as_estimate
from simstudy.core.options import Resamples
from simstudy.core.samples import Sample
from simstudy.errors import InputError, InvalidEstimate, NotApplicable
from simstudy.inference.bootstrap import bootstrap
from simstudy.models.binormal import binormal
from simstudy.plugins import rscript
from simstudy.plugins.loading import first_line, keyword_parameters, load_module, required
from simstudy.plugins.options import checked_options
from simstudy.plugins.sources import is_r

_FLAGS = "resamples_clusters", "resamples_subjects", "takes_missing"
_COMMON_OPTIONS = {
    "bootstrap": inspect.Parameter("bootstrap", inspect.Parameter.KEYWORD_ONLY, default=0, annotation=Resamples),
    "binormal": inspect.Parameter("binormal", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=bool),
}


@dataclass(frozen=True)
class Estimator:
    name: str
    function: Callable[..., Any]
    parameters: Mapping[str, inspect.Parameter]
    description: str = ""
    # What its file may declare:
    resamples_clusters: bool = False  # its intervals allow for `sample.cluster`
    resamples_subjects: bool = False  # its draws are resamples that depend on `rng`, and not on the marker
    takes_missing: bool = False  # in a study, it gets the incomplete rows too

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The checked options that differ from their defaults."""
        return checked_options(self.name, {**_COMMON_OPTIONS, **self.parameters}, given)

    def fit(self, healthy: Sample, diseased: Sample, rng: np.random.Generator, options: Mapping[str, Any]) -> Estimate:
        """Fit to copies of the samples, so that the next estimator sees them unchanged."""
        common = {name: options[name] for name in (_COMMON_OPTIONS.keys() & options) - self.parameters.keys()}
        function = partial(self.function, **{name: options[name] for name in options.keys() - common})
        if resamples := common.get("bootstrap"):
            estimate = bootstrap(function, healthy, diseased, rng, resamples)
        elif healthy.cluster is not None and not self.resamples_clusters:
            raise NotApplicable(
                f"{self.name} assumes independent rows, so it cannot take clusters;"
                " adaptive_mode, sp_normal, sp_empirical and stratified can. In a study, `clusters: false` ignores them"
            )
        else:
            estimate = as_estimate(function(healthy.copy(), diseased.copy(), rng))
        if estimate.is_empty:
            raise InvalidEstimate("fit returned no placement values, and no Estimate with placements, tail or curve")
        return binormal(estimate, diseased) if common.get("binormal") else estimate


def from_function(name: str, function: Callable[..., Any], where: str, **known: Any) -> Estimator:
    try:
        inspect.signature(function).bind_partial("healthy", "diseased", "rng")
    except TypeError:
        problem = "fit must be a function of (healthy, diseased, rng, ...)"
        raise InputError(f"{first_line(function, where)}: {problem}") from None
    return Estimator(name, function, keyword_parameters(function, 3), **known)


def load_estimator(path: Path, root: Path) -> Estimator:
    if is_r(path):
        function, parameters, declared = rscript.load(path, root, _FLAGS)
        first = path.read_text("utf-8", "replace").partition("\n")[0]
        return Estimator(path.stem, function, parameters, first.lstrip("# ") if first[:1] == "#" else "", **declared)
    module = load_module(path, root)
    return from_function(
        path.stem,
        required(module, "fit", "def fit(healthy, diseased, rng):"),
        str(path),
        description=(module.__doc__ or "").partition("\n")[0],
        **{flag: bool(getattr(module, flag, False)) for flag in _FLAGS},
    )

"""Estimators written in R: from a file's `fit` and the list that it returns to an Estimate."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Interval, Tied
from simstudy.core.samples import Covariates, Levels, Sample
from simstudy.errors import InvalidEstimate, unknown
from simstudy.plugins.r_process import Rscript, Session, Sessions

_FIELDS = [field.name for field in dataclasses.fields(Estimate) if field.name != "posterior"]


def load(
    path: Path, root: Path, flags: Sequence[str]
) -> tuple[Callable[..., Estimate], dict[str, inspect.Parameter], dict[str, bool]]:
    """The file's `fit` as a Python estimator, its options, and which of the flags it sets."""
    sessions = Sessions(path, root)

    def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, **options: Any) -> Estimate:
        session, levels = sessions.new(), {name: Levels(healthy, name).values for name in healthy.factors}
        groups = [
            {"y": g.y, "x": g.x, "factors": g.factors, "by": g.by, "cluster": g.cluster} for g in (healthy, diseased)
        ]
        return _estimate(session, session.call("run_fit", *groups, levels, options, int(rng.integers(2**31))))

    parameters, loaded = {}, sessions.loaded
    for name, default in loaded.formals["list"].items():
        kind = inspect.Parameter.VAR_KEYWORD if name == "..." else inspect.Parameter.KEYWORD_ONLY
        has_default = {"default": _RDefault(default)} if default else {}
        parameters[name] = inspect.Parameter("option", kind, **has_default)
    return fit, parameters, {flag: bool(loaded.call("is_set", flag)) for flag in flags}


def installed_versions(path: Path, root: Path, packages: Sequence[str]) -> dict[str, str]:
    """As the file would find them. R's packages are named as a Watch names them."""
    found = Rscript(path, root).call("installed_versions", [name.removeprefix("R:") for name in packages])
    return {f"R:{name}": version for name, version in found["list"].items()}


class _RDefault(str):
    """The R code of an option's default, which equals no value that a user gives."""

    __repr__ = str.__str__


def _estimate(session: Session, value: Any) -> Estimate:
    if not isinstance(value, dict) or "list" not in value:
        return Estimate(_decoded(session, value))
    fields = dict(value["list"])
    for name in fields.keys() - set(_FIELDS):
        raise InvalidEstimate(str(unknown("element in the list that fit returned,", name, _FIELDS)))
    draws = _estimate(session, fields.pop("draws")) if "draws" in fields else None
    return Estimate(**{name: _decoded(session, each) for name, each in fields.items()}, draws=draws)


def _decoded(session: Session, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "function" in value:

        def function(*arguments: Any) -> Any:
            frame = isinstance(arguments[0], Covariates) and arguments[0].size
            # A column, with a value for each draw, is a vector in R.
            sent = (np.ravel(each) if np.shape(each)[1:] == (1,) else each for each in arguments)
            return _decoded(session, session.call("call_function", value["function"], frame, *sent))

        return function
    parts = {name: _decoded(session, each) for name, each in value["list"].items()}
    for form in Interval, Tied:
        if parts.keys() == set(form._fields):
            return form(**parts)
    return parts

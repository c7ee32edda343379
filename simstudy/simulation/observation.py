"""A scenario's `observe`: steps that change the data that estimators see, and never the truth."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.core.samples import Covariates, Sample, is_missing, with_missing
from simstudy.errors import InputError, unknown

Step = Callable[..., tuple[Sample, Sample]]


class Observation:
    def __init__(self, steps: Step | Sequence[Step] | None) -> None:
        self._steps = list(steps) if isinstance(steps, Sequence) else [] if steps is None else [steps]
        for place, step in enumerate(self._steps):
            try:
                inspect.signature(step).bind("healthy", "diseased", "rng", **_scenario_for(step, None))
            except TypeError:
                raise InputError(f"{_where(step)}must be a function of (healthy, diseased, rng)") from None
            if place and getattr(step, "redraws", False):
                raise InputError(f"{step.__name__} draws the markers again, so it must be the first step of observe")

    def of(self, healthy: Sample, diseased: Sample, rng: np.random.Generator, scenario: Any) -> tuple[Sample, Sample]:
        for step in self._steps:
            healthy, diseased = _checked_step(step, healthy, diseased, rng, scenario)
        return healthy, diseased

    def try_out(self, healthy: Sample, diseased: Sample, rng: np.random.Generator, scenario: Any) -> None:
        """Refuse steps that leave nothing of large samples."""
        for step in self._steps:
            healthy, diseased = _checked_step(step, healthy, diseased, rng, scenario)
            for group, sample in ("healthy", healthy), ("diseased", diseased):
                if not sample.complete.any():
                    raise InputError(f"{_where(step)}leaves no {group} subject without a NaN or a missing value")


def _scenario_for(step: Step, scenario: Any) -> dict[str, Any]:
    return {"scenario": scenario} if "scenario" in inspect.signature(step).parameters else {}


def _where(step: Step) -> str:
    """A step of ours is placed by the line of the user's file that states the scenario."""
    code = getattr(step, "__code__", None)
    if code is None or step.__module__ == "simstudy.observe":
        return "observe "
    return f"{code.co_filename}, line {code.co_firstlineno}: observe "


def _checked_step(
    step: Step, healthy: Sample, diseased: Sample, rng: np.random.Generator, scenario: Any
) -> tuple[Sample, Sample]:
    accidents: list[str] = []
    with np.errstate(invalid="call", call=lambda kind, _: accidents.append(kind)):
        returned = step(healthy.copy(), diseased.copy(), rng, **_scenario_for(step, scenario))
    if not (isinstance(returned, Sequence) and [type(each) for each in returned] == [Sample, Sample]):
        raise InputError(f"{_where(step)}must return the two samples, as (healthy, diseased)")
    try:
        first, second = (_checked(before, after) for before, after in zip((healthy, diseased), returned, strict=True))
    except InputError as problem:
        raise InputError(f"{_where(step)}returned {problem}") from None
    if accidents and _gaps(first, second) > _gaps(healthy, diseased):
        raise InputError(f"{_where(step)}made NaN by invalid arithmetic, such as the logarithm of a negative number")
    if (first.cluster is None) != (second.cluster is None):
        raise InputError(f"{_where(step)}gave clusters to only one group")
    return first, second


def _checked(before: Sample, after: Sample) -> Sample:
    for name in after.x.keys() - before.x.keys():
        raise InputError(f"an {unknown('covariate', name, before.x)}")
    for name in before.x.keys() - after.x.keys():
        raise InputError(f"a sample without the covariate {name!r}; to hide one, give an estimator `covariates`")
    columns = {"y": after.y, **after.x, **({} if after.cluster is None else {"cluster": np.asarray(after.cluster)})}
    if len({values.shape for values in columns.values()} | {(len(after),)}) > 1:
        shapes = ", ".join(f"{name} {values.shape}" for name, values in columns.items())
        raise InputError(f"columns of different shapes: {shapes}; to choose rows, use sample.take(rows)")
    for name, values in columns.items():
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise InputError(f"infinite values of {name}")
        if name in after.continuous and values.dtype.kind not in "fiub":
            raise InputError(f"values of {name} that are not numbers; a missing one is NaN")
    x = {name: after.x[name] for name in before.x}
    for name in after.factors:  # one mark for a missing level, whichever the step used
        x[name] = with_missing(x[name], is_missing(x[name]), is_factor=True)
    return replace(after, x=Covariates(x, len(after)), cluster=columns.get("cluster"))


def _gaps(*samples: Sample) -> int:
    return sum(int(is_missing(column).sum()) for sample in samples for column in (sample.y, *sample.x.values()))

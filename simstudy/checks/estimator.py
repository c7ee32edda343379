"""Checks that any estimator should pass, built-in or not."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from scipy import stats

from simstudy.checks.verdict import Verdict
from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Sample
from simstudy.errors import NotApplicable
from simstudy.inference.fitted import Fitted, unless_failed
from simstudy.inference.intervals import Estimated
from simstudy.plugins.estimator import Estimator
from simstudy.plugins.loading import describe
from simstudy.simulation.laws import Factor
from simstudy.simulation.scenario import Scenario

_SUBJECTS, _SHIFT, _EFFECT = 500, 1.5, 0.3
_CURVE_ERROR, _THRESHOLD_ERROR = 0.07, 0.5  # root mean square; about three times a sound estimator's


def _built_in_designs() -> Iterator[Scenario]:
    for covariates in {"age": stats.uniform(20, 60)}, {"sex": Factor(["Men", "Women"])}:
        yield Scenario(covariates=covariates, healthy=stats.norm(), diseased=stats.norm())


def _dataset(design: Scenario, shift: float) -> tuple[Sample, Sample]:
    """The design's healthy covariates in both groups, with a normal marker that the first of them shifts a little."""
    rng = seeds.generator("check")
    everyone, _ = design.draw(rng, 2 * _SUBJECTS, 3)
    rank = stats.rankdata(np.unique(next(iter(everyone.x.values()), 0), return_inverse=True)[1])
    effect = _EFFECT * (rank - rank.mean()) / (rank.std() or 1)
    everyone = replace(
        everyone, y=effect + rng.normal(size=len(everyone)) + shift * (np.arange(len(everyone)) >= _SUBJECTS)
    )
    return everyone.take(np.arange(_SUBJECTS)), everyone.take(np.arange(_SUBJECTS, 2 * _SUBJECTS))


def check_estimator(
    estimator: Estimator, options: Mapping[str, Any], designs: Iterable[Scenario] = ()
) -> list[Verdict]:
    """Check on the first covariates that the estimator accepts: `age`, `sex`, or those of one of `designs`."""
    errors: list[BaseException] = []
    for design in chain(_built_in_designs(), designs):
        try:
            return _verdicts(estimator, options, design)
        except Exception as error:
            errors.append(error)
            if not isinstance(error, NotApplicable | KeyError):
                break
    telling = [error for error in errors if not isinstance(error, NotApplicable)] or errors
    return [Verdict("gives a valid estimate", False, describe(telling[-1]))]


def _verdicts(estimator: Estimator, options: Mapping[str, Any], design: Scenario) -> list[Verdict]:
    touched = False

    def watched(healthy: Sample, diseased: Sample, rng: np.random.Generator, **given: Any) -> Any:
        nonlocal touched
        before = _contents(healthy.copy(), diseased.copy())
        returned = estimator.function(healthy, diseased, rng, **given)
        after = _contents(healthy, diseased)
        touched |= len(before) != len(after) or not all(map(np.array_equal, before, after))
        return returned

    def fitted(shift: float) -> dict[str, Estimated]:
        healthy, diseased = _dataset(design, shift)
        estimate = replace(estimator, function=watched).fit(healthy, diseased, seeds.generator("fit"), options)
        at = healthy.x.take(np.arange(20))
        asked = {"curve": lambda m: m.curve(FPF), "area": lambda m: m.area(), "cuts": lambda m: m.threshold(at, 0.3)}
        outcomes = Fitted(estimate, diseased).outcomes({name: Quantity(asked[name]) for name in asked}, 0.95)
        if isinstance(outcomes["cuts"], NotApplicable):
            del outcomes["cuts"]
        return unless_failed(outcomes)

    easy, again, useless = fitted(_SHIFT), fitted(_SHIFT), fitted(0)
    same = all(np.array_equal(easy[name], again[name], equal_nan=True) for name in easy)
    off_diagonal = _distance(useless["curve"].estimate[1:], FPF[1:])
    off_truth = _distance(easy["curve"].estimate[1:], stats.norm.cdf(_SHIFT + stats.norm.ppf(FPF[1:])))
    verdicts = [
        Verdict("gives a valid estimate", True, f"with covariates {', '.join(design.healthy.covariates)}"),
        Verdict("repeats under a seed", same, "the same bits" if same else "two fits differ; draw only from `rng`"),
        Verdict(
            "leaves its inputs alone", not touched, "it changed a sample; work on a copy" if touched else "unchanged"
        ),
        Verdict("finds a useless marker useless", off_diagonal < _CURVE_ERROR, f"{off_diagonal:.3f} from the diagonal"),
        Verdict("recovers an easy scenario", off_truth < _CURVE_ERROR, f"ERMSE {off_truth:.3f}"),
    ]
    if "cuts" in easy:
        error = _distance(easy["cuts"].estimate, stats.norm.isf(0.3))
        verdicts.append(
            Verdict("gives plausible thresholds", error < _THRESHOLD_ERROR, f"{error:.2f} sd from the average one")
        )
    return verdicts


def _contents(*samples: Sample) -> list[Any]:
    return [column for sample in samples for column in (sample.y, *sample.x.values())]


def _distance(values: Any, true: Any) -> float:
    return float(np.sqrt(np.mean((values - true) ** 2)))

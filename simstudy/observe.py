"""Steps for a scenario's `observe`. Each function here returns one; a list of them is applied in order."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtr

from simstudy.core.options import Probability
from simstudy.core.samples import Covariates, Sample, with_missing
from simstudy.errors import InputError, unknown
from simstudy.simulation.observation import Step
from simstudy.simulation.population import Conditional
from simstudy.simulation.scenario import Scenario
from simstudy.validation import validated

MARKER = "y"
Groups = Literal["both", "healthy", "diseased"]
Samples = tuple[Sample, Sample]


def detection_limit(low: float | None = None, high: float | None = None, substitute: float | None = None) -> Step:
    """Markers below `low` are recorded as `substitute`, by default `low` itself, and those above `high` as `high`."""
    least = -np.inf if low is None else validated(float, low, "low")
    most = np.inf if high is None else validated(float, high, "high")
    if not least < most:
        raise InputError(f"the detection limit low, {low}, must be below high, {high}")
    recorded = least if substitute is None else validated(Annotated[float, Field(le=least)], substitute, "substitute")
    return _in_each("both", MARKER, lambda values, *_: np.where(values < least, recorded, np.minimum(values, most)))


def rounding(step: float = 1.0, column: str = MARKER) -> Step:
    """The marker, or a covariate, is recorded to the nearest multiple of `step`. A step of 0 changes nothing."""
    step = validated(Annotated[float, Field(ge=0, allow_inf_nan=False)], step, "step")
    return _in_each("both", column, lambda values, *_: np.round(values / step) * step if step else values)


def missing(share: float | Callable[..., Any], column: str = MARKER, groups: Groups = "both") -> Step:
    """The marker, or a covariate, is missing with a probability: a number, or a function of the sample."""
    if not callable(share):
        share = validated(Probability, share, "share")

    def with_gaps(values: Any, sample: Sample, rng: np.random.Generator) -> Any:
        chance = np.asarray(share(sample) if callable(share) else share, dtype=float)
        if (chance < 0).any() or (chance > 1).any():
            raise InputError("the probability of a missing value must lie from 0 to 1")
        return with_missing(values, rng.random(len(sample)) < chance, column in sample.factors)

    return _in_each(groups, column, with_gaps)


def contamination(healthy: float = 0.0, diseased: float = 0.0, law: Any = None) -> Step:
    """Each subject, with their group's probability, has a marker from the other group's law at their own covariates.

    With `law`, a distribution or a function of covariates that returns one, it comes from that instead.
    """
    shares = validated(Probability, healthy, "healthy"), validated(Probability, diseased, "diseased")

    def contaminated(healthy: Sample, diseased: Sample, rng: np.random.Generator, scenario: Scenario) -> Samples:
        def mixed(sample: Sample, share: float, other: Conditional) -> Sample:
            source = other if law is None else Conditional(law, sample.x)
            rows = np.flatnonzero((rng.random(len(sample)) < share) & sample.complete)
            if len(rows):
                sample.y[rows] = source.given(sample.x.take(rows)).draw(rng, len(rows))
            return sample

        return mixed(healthy, shares[0], scenario.diseased.marker), mixed(diseased, shares[1], scenario.healthy.marker)

    return contaminated


def clusters(size: int, correlation: float) -> Step:
    """Each group's rows fall into clusters of `size`, whose markers' normal scores have this correlation.

    It is a Gaussian copula, so every marker keeps its law given the covariates.
    """
    size = validated(Annotated[int, Field(ge=1)], size, "size")
    correlation = validated(Probability, correlation, "correlation")

    def clusters(healthy: Sample, diseased: Sample, rng: np.random.Generator, scenario: Scenario) -> Samples:
        def clustered(sample: Sample, marker: Conditional, first_code: int) -> Sample:
            codes = np.arange(len(sample)) // size
            shared, own = rng.normal(size=codes[-1] + 1)[codes], rng.normal(size=len(sample))
            scores = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
            return replace(sample, y=marker.given(sample.x).upper_quantile(ndtr(scores)), cluster=first_code + codes)

        healthy = clustered(healthy, scenario.healthy.marker, 0)
        return healthy, clustered(diseased, scenario.diseased.marker, len(healthy))

    clusters.redraws = True  # type: ignore[attr-defined]
    return clusters


def _in_each(groups: Groups, column: str, change: Callable[[Any, Sample, np.random.Generator], Any]) -> Step:
    """The step that changes one column in the chosen groups."""
    groups = validated(Groups, groups, "groups")

    def changed(sample: Sample, rng: np.random.Generator) -> Sample:
        if column == MARKER:
            return replace(sample, y=change(sample.y, sample, rng))
        if column not in sample.x:
            raise unknown("column", column, [MARKER, *sample.x])
        return replace(sample, x=Covariates({**sample.x, column: change(sample.x[column], sample, rng)}))

    def step(healthy: Sample, diseased: Sample, rng: np.random.Generator) -> Samples:
        return (
            healthy if groups == "diseased" else changed(healthy, rng),
            diseased if groups == "healthy" else changed(diseased, rng),
        )

    return step

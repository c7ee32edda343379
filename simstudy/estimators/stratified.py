"""The healthy distribution within each stratum of discrete covariates (Janes and Pepe 2007)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Resamples
from simstudy.core.samples import Array, Cells, Covariates, Sample, grouped
from simstudy.errors import InputError, NotApplicable
from simstudy.inference.bootstrap import resampled
from simstudy.models.empirical import TIE_TOLERANCE, strata_model
from simstudy.models.normal import normal_model

resamples_clusters = True


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    placements: Literal["empirical", "normal"] = "empirical",
    resamples: Resamples = 1000,
) -> Estimate:
    if healthy.continuous:
        raise NotApplicable(f"stratified needs factors, but {healthy.continuous[0]} is continuous and not among them")
    strata = Cells(healthy, healthy.factors)
    model = (strata_model if placements == "empirical" else _normal_strata)(healthy, strata)

    def refit(healthy_counts: Array, diseased_counts: Array) -> Iterator[tuple[int, Estimate]]:
        yield len(healthy_counts), replace(model(healthy_counts), weights=diseased_counts)

    draws = resampled(healthy, diseased, rng, resamples, refit, strata)
    return replace(model(np.ones((1, len(healthy)))), draws=draws)


def _normal_strata(healthy: Sample, strata: Cells) -> Callable[[Array], Estimate]:
    """A function from how often each healthy subject was drawn to a normal with each stratum's mean and sd."""
    codes = strata.codes(healthy.x)
    order, bounds = grouped(codes)
    y, starts = healthy.y[order], bounds[:-1]
    extent = np.maximum.reduceat(y, starts) - np.minimum.reduceat(y, starts)
    if not extent.all():
        raise InputError("a stratum's healthy marker is constant or has one subject, so it cannot be normal")
    standard = normal_model(lambda x: np.ones((x.size, 1)))

    def estimate(counts: Array) -> Estimate:
        counts = counts[:, order]
        sizes = np.add.reduceat(counts, starts, axis=1)
        mean = np.add.reduceat(counts * y, starts, axis=1) / sizes
        squares = np.add.reduceat(counts * (y - mean[:, codes[order]]) ** 2, starts, axis=1)
        sd = np.sqrt(squares / np.maximum(sizes - 1, 1)).clip(TIE_TOLERANCE * extent)
        errors = standard(np.zeros((len(counts), 1)), np.ones(len(counts)))

        def at(values: Array, x: Covariates) -> Array:
            return values.take(strata.codes(x), axis=1)

        return Estimate(
            tail=lambda x, y: errors.tail(x, (y - at(mean, x)) / at(sd, x)),  # type: ignore[misc]
            threshold=lambda x, fpf: at(mean, x) + at(sd, x) * errors.threshold(x, fpf),  # type: ignore[misc]
            density=lambda x, y: errors.density(x, (y - at(mean, x)) / at(sd, x)) / at(sd, x),  # type: ignore[misc]
        )

    return estimate

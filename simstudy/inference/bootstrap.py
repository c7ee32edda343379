"""Resampling subjects, or whole clusters."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Tied, as_estimate
from simstudy.core.samples import Array, Cells, Indices, Levels, Sample, grouped, is_missing
from simstudy.errors import InvalidEstimate
from simstudy.inference.draws import batch_size, in_batches
from simstudy.kernels.resample import bootstrap_counts


def resampled(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    count: int,
    refit: Callable[[Array, Array], Iterator[Estimate]],
    strata: Cells | None = None,
) -> Callable[[], Iterator[Estimate]] | None:
    """`count` bootstrap draws, for `Estimate.draws`.

    `refit` gets how often each healthy and each diseased subject was drawn, (draws, n), and yields batches
    as `in_batches` takes them. It may leave out resamples that it cannot fit; those are drawn again.
    The healthy are drawn within `strata`, by default the levels of the factor that has the rarest level, and a
    resample that loses a level of another factor is drawn again too. Resamples do not depend on the marker,
    so two markers fitted with one seed have paired draws.
    """
    if count == 0:
        return None
    known = [name for name in healthy.factors if not is_missing(healthy.x[name]).any()]
    factors = [strata.codes(healthy.x)] if strata else [Levels(healthy, name).codes(healthy.x) for name in known]
    factors.sort(key=lambda codes: np.bincount(codes).min())
    within = factors[0] if factors else np.zeros(len(healthy), np.int64)
    if healthy.cluster is None or diseased.cluster is None:
        draw, at_risk = _subjects(within, len(diseased)), factors[1:]
    else:
        draw, at_risk = _clusters(within, healthy.cluster, diseased.cluster), factors
    levels = [grouped(codes) for codes in at_risk]

    def batch(resample_rng: np.random.Generator, numbers: range) -> Iterable[Estimate]:
        healthy_counts, diseased_counts = draw(resample_rng, len(numbers))
        for order, bounds in levels:
            whole = np.add.reduceat(healthy_counts[:, order], bounds[:-1], axis=1).all(axis=1)
            healthy_counts, diseased_counts = healthy_counts[whole], diseased_counts[whole]
        return refit(healthy_counts, diseased_counts) if len(healthy_counts) else ()

    return in_batches(count, batch_size(len(healthy), len(diseased)), rng, batch)


def _subjects(within: Indices, n_diseased: int) -> Callable[[np.random.Generator, int], tuple[Array, Array]]:
    # The diseased are not stratified: their covariate distribution is part of the estimand.
    healthy, diseased = grouped(within), grouped(np.zeros(n_diseased, np.int64))
    return lambda rng, draws: (bootstrap_counts(rng, draws, *healthy), bootstrap_counts(rng, draws, *diseased))


def _clusters(
    within: Indices, healthy: Indices, diseased: Indices
) -> Callable[[np.random.Generator, int], tuple[Array, Array]]:
    """Clusters are drawn within their kind: diseased, mixed, or healthy by the level of their first row."""
    _, codes = np.unique(np.concatenate([healthy, diseased]), return_inverse=True)
    of_healthy, of_diseased = np.split(codes, [len(healthy)])
    kind = np.zeros(codes.max() + 1, np.int64)
    clusters, first_rows = np.unique(of_healthy, return_index=True)
    kind[clusters] = 2 + within[first_rows]
    kind[of_diseased] = np.isin(of_diseased, clusters)
    strata = grouped(kind)

    def draw(rng: np.random.Generator, draws: int) -> tuple[Array, Array]:
        counts = bootstrap_counts(rng, draws, *strata)
        return counts.take(of_healthy, axis=1), counts.take(of_diseased, axis=1)

    return draw


def bootstrap(
    fit: Callable[..., Any], healthy: Sample, diseased: Sample, rng: np.random.Generator, resamples: int
) -> Estimate:
    """Any point estimator's Estimate, with draws from fitting it again to each resample."""
    point, stream = as_estimate(fit(healthy.copy(), diseased.copy(), rng)), seeds.fork(rng)
    if point.placements is None and point.tail is None and point.curve is None and point.draws is not None:
        raise InvalidEstimate("bootstrap needs a point estimator, but this one gives only draws")

    def refit(healthy_counts: Array, diseased_counts: Array) -> Iterator[Estimate]:
        for counts in zip(healthy_counts, diseased_counts, strict=True):
            healthy_rows, rows = (np.repeat(np.arange(len(each)), each.astype(int)) for each in counts)
            refit_rng = seeds.generator(stream, int(healthy_rows @ healthy_rows), int(rows @ rows))
            estimate = as_estimate(fit(healthy.take(healthy_rows), diseased.take(rows), refit_rng))
            if placements := Batch(estimate, diseased.take(rows), point=True).placements:
                low, high, weights = map(partial(_on_original_rows, rows, len(diseased)), placements)
                estimate = replace(estimate, placements=Tied(low, high), weights=weights * counts[1])
            yield estimate

    return replace(point, draws=resampled(healthy, diseased, rng, resamples, refit))


def _on_original_rows(rows: Indices, n: int, values: Array) -> Array:
    spread = np.zeros(n)
    spread[rows] = values[0]
    return spread

"""Janes and Pepe's linear model for the healthy marker, fitted by least squares."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.samples import Array, Indices, Sample, cached_by_covariates
from simstudy.errors import InputError
from simstudy.inference.bootstrap import resampled
from simstudy.kernels.ranks import sorted_residuals
from simstudy.kernels.resample import LeastSquares, listed
from simstudy.models.design import linear_design
from simstudy.models.normal import normal_model
from simstudy.models.residuals import TIE_TOLERANCE, Residuals


def linear_model(
    healthy: Sample, diseased: Sample, rng: np.random.Generator, resamples: int, *, normal: bool
) -> Estimate:
    """With normal errors or the residuals' empirical distribution, and bootstrap draws."""
    design = cached_by_covariates(linear_design(healthy))
    z = design(healthy.x)
    n, columns = z.shape
    if n <= columns:
        raise InputError(f"too few healthy subjects: {n} for {columns} coefficients")
    centre = float(np.median(healthy.y))
    scale = float(np.std(healthy.y - centre)) or 1.0
    # Resamples regress the residuals, which keeps their normal equations clear of cancellation.
    original = np.linalg.lstsq(z, (healthy.y - centre) / scale)[0]
    residuals = (healthy.y - centre) / scale - z @ original
    if normal and residuals.std() < TIE_TOLERANCE:
        raise InputError("the healthy marker has no variation left after the covariates, so it cannot be normal")
    least_squares, as_normal = LeastSquares(z, residuals), normal_model(design, centre, scale)

    def model(shift: Array, rss: Array, rows: Indices, sizes: Indices) -> Estimate:
        coefficients = original + shift
        if normal:
            return as_normal(coefficients, np.sqrt(rss / np.maximum(sizes - columns, 1)).clip(TIE_TOLERANCE))
        ordered = sorted_residuals(residuals, shift @ z.T, rows, sizes)
        errors = Residuals(ordered, sizes, lambda x: centre + (scale * coefficients) @ design(x).T, lambda x: scale)
        return Estimate.of(errors)

    def refit(healthy_counts: Array, diseased_counts: Array) -> Iterator[Estimate]:
        rows, sizes = listed(healthy_counts)
        shift, rss = least_squares(rows, sizes)
        if not (sound := ~np.isnan(rss)).all():
            shift, rss, rows, sizes = shift[sound], rss[sound], rows[sound], sizes[sound]
            diseased_counts = diseased_counts[sound]
        if len(rss):
            yield replace(model(shift, rss, rows, sizes), weights=diseased_counts)

    for point in refit(np.ones((1, n)), np.ones((1, len(diseased)))):
        return replace(point, draws=resampled(healthy, diseased, rng, resamples, refit))
    within = f" within a level of {healthy.by}" if healthy.by else ""
    raise InputError(f"the covariates {', '.join(healthy.x)} are collinear or constant among the healthy{within}")

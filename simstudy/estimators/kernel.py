"""Kernel estimates of the mean and variance (Rodríguez-Álvarez, Roca-Pardiñas and Cadarso-Suárez 2011)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from simstudy.core.estimate import Estimate
from simstudy.core.options import Bandwidth, Resamples
from simstudy.core.samples import Array, Covariates, Sample, cached_by_covariates
from simstudy.errors import InputError, NotApplicable
from simstudy.inference.draws import in_batches
from simstudy.kernels.resample import bootstrap_counts
from simstudy.models.bandwidth import best_sharpness
from simstudy.models.bins import Bins
from simstudy.models.residuals import Residuals, keeping_order

version = 4
_STEP, _RESAMPLE_STEP = 0.1, 0.35  # between candidate bandwidths, in logs
_LEAST_VARIANCE = 1e-12  # of the marker's; an isolated subject is its own fit, and leaves no residual
_LEAST_BANDWIDTH = 1e-9  # of the range of x; below it rounding would decide the weights
_MOST_UNBINNED = 1000  # healthy subjects
_BINS_PER_BANDWIDTH = 8  # at least
_MARGIN = 1.25  # bins are made this much narrower than they need be, since the bandwidth may move
_MOST_BINS = 50_000
_BATCH = 2**21  # resamples x subjects; large, since the resamples of a batch share each matrix of weights


class _Smooths(NamedTuple):
    """Fits to rows of standardised marker values."""

    sharpness: tuple[Array, Array]  # 1 / bandwidth, of the mean and of the variance
    mean: Callable[[Array], Array]
    sd: Callable[[Array], Array]
    errors: Array  # standardised residuals


def _smooths(
    x: Array, bins: Bins, y: Array, step: float, is_linear: bool, known: tuple[Array, Array] | None
) -> _Smooths:
    for_mean = known[0] if known else best_sharpness(bins, y, step, is_linear)
    mean = bins.smooth(y, for_mean, is_linear)
    residuals = y - mean(x)
    squares = residuals**2
    for_variance = known[1] if known else best_sharpness(bins, squares, step)
    variance = bins.smooth(squares, for_variance)

    def sd(at: Array) -> Array:
        return np.sqrt(variance(at).clip(_LEAST_VARIANCE))

    return _Smooths((for_mean, for_variance), mean, sd, residuals / sd(x))


def _first_bins(x: Array, bandwidths: tuple[float, float] | None) -> Bins:
    """About 256 across the bulk of x, whatever its outliers and gaps, or as many as given bandwidths need."""
    if len(x) <= _MOST_UNBINNED:
        return Bins(x, 0)
    width = np.median(np.diff(np.quantile(np.unique(x), np.linspace(0, 1, 129)))) / 2
    return Bins(x, min(width, min(bandwidths or [np.inf]) / (_BINS_PER_BANDWIDTH * _MARGIN)))


def _in_fine_bins(x: Array, bins: Bins, smooths_in: Callable[[Bins], _Smooths]) -> tuple[Bins, _Smooths]:
    """The fit to the sample, in bins that are made narrower until they are small beside both its bandwidths."""
    while len(bins.x) <= _MOST_BINS:
        smooths = smooths_in(bins)
        if (too_wide := bins.width * _BINS_PER_BANDWIDTH * np.max(smooths.sharpness)) <= 1:
            return bins, smooths
        bins = Bins(x, bins.width / min(_MARGIN * too_wide, 8))
    raise InputError(f"kernel would need over {_MOST_BINS:,} bins, since the bandwidth is so small; use adaptive")


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    resamples: Resamples = 1000,
    bandwidths: tuple[Bandwidth, Bandwidth] | None = None,
    local: Literal["constant", "linear"] = "constant",
) -> Estimate:
    """`bandwidths`, of the mean and of the variance, are by default chosen in the sample and again in each resample.

    `local` is the form of the mean. The variance is always locally constant, which keeps it positive.
    """
    if len(healthy.x) != 1 or healthy.factors:
        raise NotApplicable("kernel takes exactly one covariate, which must be continuous")
    options = resamples, bandwidths, local == "linear"
    return keeping_order(lambda seen: _fit(seen, diseased, rng, *options), healthy, diseased)


def _fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    resamples: int,
    bandwidths: tuple[float, float] | None,
    is_linear: bool,
) -> Estimate:
    (name,) = healthy.x
    order = np.lexsort([healthy.y, healthy.x[name]])
    origin, n = float(np.median(healthy.x[name])), len(healthy)
    x = healthy.x[name][order] - origin
    if x[0] == x[-1]:
        raise InputError(f"{name} is constant among the healthy")
    if bandwidths and min(bandwidths) < _LEAST_BANDWIDTH * (x[-1] - x[0]):
        raise InputError(f"a bandwidth of {min(bandwidths):g} is under a billionth of the range of {name}; enlarge it")
    centre = float(np.median(healthy.y))
    scale = float(np.std(healthy.y - centre)) or 1.0

    def model(smooths: _Smooths) -> Estimate:
        @cached_by_covariates
        def at(points: Covariates) -> tuple[Array, Array]:
            column = points[name] - origin
            return centre + scale * smooths.mean(column), scale * smooths.sd(column)

        sizes = np.full(len(smooths.errors), n)
        return Estimate.of(Residuals(np.sort(smooths.errors), sizes, lambda x: at(x)[0], lambda x: at(x)[1]))

    def fixed(draws: int) -> tuple[Array, Array] | None:
        return bandwidths and (np.full(draws, 1 / bandwidths[0]), np.full(draws, 1 / bandwidths[1]))

    standardised = (healthy.y[None, order] - centre) / scale
    bins, original = _in_fine_bins(
        x, _first_bins(x, bandwidths), lambda bins: _smooths(x, bins, standardised, _STEP, is_linear, fixed(1))
    )
    chosen: dict[range, tuple[Array, Array]] = {}  # by batch, so that a later pass need not search again
    everyone = np.arange(len(diseased)), np.array([0, len(diseased)])
    mean, sd = original.mean(x), original.sd(x)

    def batch(resample_rng: np.random.Generator, numbers: range) -> Iterator[Estimate]:
        y = mean + sd * resample_rng.choice(original.errors[0], (len(numbers), n))
        smooths = _smooths(x, bins, y, _RESAMPLE_STEP, is_linear, chosen.get(numbers) or fixed(len(numbers)))
        chosen[numbers] = smooths.sharpness
        yield replace(model(smooths), weights=bootstrap_counts(resample_rng, len(numbers), *everyone))

    draws = in_batches(resamples, max(_BATCH // max(n, len(diseased)), 1), rng, batch)
    with np.errstate(divide="ignore"):
        for_mean, for_variance = (1 / np.concatenate(original.sharpness)).tolist()
    diagnostics = {"bandwidth_mean": for_mean, "bandwidth_variance": for_variance}
    return replace(model(original), draws=draws, diagnostics=diagnostics)

"""Whether a fitted model describes the healthy. If it does, their own placement values are uniform."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.grids import FPF
from simstudy.core.samples import Array, Sample
from simstudy.kernels import curves

_DRAWS = 32  # over which a Bayesian model's placement values are averaged
_MOST_SUBJECTS, _FEWEST_SUBJECTS, _MOST_LEVELS = 20_000, 15, 20
_CHANCE = 0.002  # of so large a gap in any group, were the model known and right
_LEAST_TAIL = 1e-6  # a residual of 4.75
_PLAIN_GAP, _PLAIN_GAP_IN_PART = 0.1, 0.2


class Misfit(NamedTuple):
    """Among the healthy `where`, some range of the marker holds a share that is `gap` away from the model's."""

    where: str
    gap: float

    def warning(self, estimator: str) -> str:
        advice = "Look at the data there." if estimator.startswith("adaptive") else "The default estimator may fit."
        return (
            f"The model of {estimator} misfits {self.where}: the share of them in some range of the marker is off by"
            f" {100 * self.gap:.0f} percentage points. Its curve and thresholds may be wrong. {advice}"
        )


def plain_misfit(estimate: Estimate, healthy: Sample, group: str = "healthy") -> Misfit | None:
    """Kuiper's statistic, in all the healthy and in each part, where it is both large and beyond chance."""
    healthy = healthy.take(np.arange(0, len(healthy), -(-len(healthy) // _MOST_SUBJECTS)))
    if (placements := mean_placements(estimate, healthy)) is None:
        return None
    groups = {f"the {group}": np.ones(len(healthy), bool)}
    groups |= {f"the {group} with {name}": rows for name, rows in parts(healthy) if rows.sum() >= _FEWEST_SUBJECTS}
    excess = curves.distribution(placements[:1], placements[1:], np.array([*groups.values()], float), FPF) - FPF
    gaps = excess.max(axis=1).clip(0) - excess.min(axis=1).clip(max=0)
    units = [rows.sum() if healthy.cluster is None else len(set(healthy.cluster[rows])) for rows in groups.values()]
    squares = (gaps**2 * units).clip(1)
    chances = 2 * (4 * squares - 1) * np.exp(-2 * squares) * len(groups)
    plain = (chances < _CHANCE) & (gaps > np.where(np.arange(len(groups)), _PLAIN_GAP_IN_PART, _PLAIN_GAP))
    if plain[0]:
        return Misfit(f"the {group}", round(float(gaps[0]), 3))
    if not plain.any() or _ignores_covariates(estimate, healthy, placements):  # as `pooled` does, on purpose
        return None
    worst = int((gaps * plain).argmax())
    return Misfit([*groups][worst], round(float(gaps[worst]), 3))


def quantile_residuals(estimate: Estimate, group: Sample, rng: np.random.Generator) -> Array | None:
    """Standard normal if the model is right (Dunn and Smyth 1996). A tied value falls anywhere within its tie."""
    if (placements := mean_placements(estimate, group)) is None:
        return None
    low, high = placements
    return -ndtri((low + rng.random(len(group)) * (high - low)).clip(_LEAST_TAIL, 1 - _LEAST_TAIL))


def reversed_marker(aauc: Interval, lower_is_diseased: bool) -> list[str]:
    """A warning if the whole interval is below 0.5."""
    advice = "without --lower-is-diseased" if lower_is_diseased else "with --lower-is-diseased (lower_is_diseased)"
    words = f"The AAUC is clearly below 0.5. Check which status is healthy, or try {advice}."
    return [words] if aauc.high < 0.5 else []


def _ignores_covariates(estimate: Estimate, healthy: Sample, placements: Array) -> bool:
    shuffled = Sample(healthy.y, healthy.x.take(np.arange(len(healthy))[::-1]))
    return np.array_equal(np.asarray(mean_placements(estimate, shuffled)), placements)


def mean_placements(estimate: Estimate, healthy: Sample) -> Array | None:
    """Their lower and upper ends, (2, n)."""
    found: list[Array] = []
    for each in [estimate] if estimate.tail else estimate.batches():
        if each.tail is None:
            break
        found.append(np.array(Batch(each, healthy).tail(healthy.x, healthy.y)))
        if sum(part.shape[1] for part in found) >= _DRAWS:
            break
    return np.concatenate(found, axis=1).mean(axis=1) if found else None


def parts(healthy: Sample) -> Iterator[tuple[str, Any]]:
    """Each covariate's quarters, or its commonest levels."""
    for name, column in healthy.x.items():
        if name in healthy.factors:
            levels, counts = np.unique(column, return_counts=True)
            for level in levels[np.argsort(-counts)[:_MOST_LEVELS]]:
                yield f"{name} = {level}", column == level
        else:
            quarter = np.quantile(column, [0.25, 0.5, 0.75]).searchsorted(column)
            for rows in (quarter == k for k in np.unique(quarter)):
                yield f"{name} from {column[rows].min():.4g} to {column[rows].max():.4g}", rows

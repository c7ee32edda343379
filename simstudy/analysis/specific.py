"""Covariate-specific ROC curves (the paper's equation 3), from the same model fitted in both groups."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.grids import FPF
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.errors import NotApplicable
from simstudy.inference.intervals import Values, interval

# Midpoints in the angle of t = (1 - cos) / 2, which crowd towards the ends, where curves are steep.
_ANGLES = (np.arange(48) + 0.5) * np.pi / 48
_NODES, _WEIGHTS = (1 - np.cos(_ANGLES)) / 2, np.sin(_ANGLES) / np.sin(_ANGLES).sum()
_AT_ONCE = 1500  # thresholds of each draw that are held at once


def specific_roc(of_healthy: Estimate, of_diseased: Estimate, sample: Sample, x: Covariates, level: float) -> Interval:
    """ROC(t | x) at the 101 FPFs, as (rows of x, 101). Its ends are 0 and 1."""
    inner = _summarised(of_healthy, of_diseased, sample, x, FPF[1:-1], np.eye(len(FPF) - 2), level)
    return Interval(*(np.pad(part, ((0, 0), (1, 1)), constant_values=((0, 0), (0, 1))) for part in inner))


def specific_auc(of_healthy: Estimate, of_diseased: Estimate, sample: Sample, x: Covariates, level: float) -> Interval:
    """AUC(x) at each row of x."""
    return Interval(
        *(part[:, 0] for part in _summarised(of_healthy, of_diseased, sample, x, _NODES, _WEIGHTS[:, None], level))
    )


def _summarised(
    of_healthy: Estimate, of_diseased: Estimate, sample: Sample, x: Covariates, fpf: Array, combine: Array, level: float
) -> Interval:
    """Combinations, (fpf, k), of the TPFs at each row of x: intervals of shape (rows, k)."""
    parts, step = [], _AT_ONCE // len(fpf)
    for start in range(0, x.size, step):
        rows = x.take(np.arange(start, min(start + step, x.size)))
        point, draws = (
            _tpf(first, second, sample, rows, fpf)
            for first, second in [([of_healthy], [of_diseased]), (of_healthy.batches(), of_diseased.batches())]
        )
        if not point and not draws:
            raise NotApplicable("covariate-specific curves need an estimator with `threshold` and `tail`")
        flat = [(tpf @ combine).reshape(len(tpf), -1) for tpf in point + draws]
        parts.append(interval(Values(flat[0][0] if point else None, flat[len(point) :]), level))
    return Interval(*np.concatenate(parts, axis=1).reshape(3, x.size, -1))


def _tpf(
    healthy: Iterable[Estimate], diseased: Iterable[Estimate], sample: Sample, x: Covariates, fpf: Array
) -> list[Array]:
    """Batches of (draws, rows, fpf). The two models are independent, so any pairing of their draws will do."""
    batches = [Batch(each, sample) for each in healthy if each.threshold and each.tail]
    if not (pieces := [np.stack([np.asarray(batch.threshold(x, t)) for t in fpf]) for batch in batches]):
        return []
    cuts = np.concatenate(pieces, axis=1)

    @cache
    def positive_ties() -> Array:
        """The share of those tied with a threshold that must test positive, for the FPF to be met exactly."""
        tails = [[batch.tail(x, cut) for cut in own] for batch, own in zip(batches, pieces, strict=True)]
        above, from_tie = np.concatenate([np.array(each) for each in tails], axis=2).transpose(1, 0, 2, 3)
        missing, tied = fpf[:, None, None] - above, from_tie - above
        return np.divide(missing, tied, out=np.full(tied.shape, 0.5), where=tied > 0).clip(0, 1)

    result, start = [], 0
    for each in (each for each in diseased if each.tail and each.threshold):
        batch = Batch(each, sample)
        own = slice(start, start + len(np.asarray(batch.threshold(x, 0.5))))
        tpf, from_tie = np.array([batch.tail(x, cut) for cut in cuts[:, own]]).transpose(1, 0, 2, 3)
        if (from_tie > tpf).any():
            tpf = tpf + (from_tie - tpf) * positive_ties()[:, own]
        result.append(tpf.transpose(1, 2, 0))
        start = own.stop
    return result

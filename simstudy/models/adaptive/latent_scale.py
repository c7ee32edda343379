"""Choosing the scale on which the adaptive model fits a marker best."""

from collections.abc import Callable, Iterator

import numpy as np

from simstudy.core import seeds
from simstudy.core.samples import Array, Indices
from simstudy.models.adaptive.mode import Latent, Mode
from simstudy.models.adaptive.support import FEW_VALUES, Support
from simstudy.models.adaptive.warps import Bend, Logarithm, NormalScores, Odds, Polyline, Warp

_SUBJECTS = 2500  # that the scales are compared on
# What a scale must gain in log evidence. A logarithm is favoured by as much as an exponential pays, so that y and
# log y come to the same choice.
_EXP_PRICE, _MIRRORED_EXP_PRICE, _BEND_PRICE, _KNOT_PRICE = 1.0, 3.0, 6.0, 1.5
_FIRST_BEND, _MOST_BEND = 0.15, 1.2
_LOG_RANGES = 0.05, 8  # the middle 80% of a marker that may be a logarithm already spans between these


def best_warp(y: Array, support: Support, fitted: Callable[[Indices, Latent], Mode]) -> Warp:
    """The scale with the most evidence less its price."""
    low, high = support.cells(y)
    scores, rows = NormalScores(low, high), np.arange(len(y))
    if support.is_rating or len(scores.cuts) < 4:
        return scores.by_ranks(Warp("raw"), FEW_VALUES + 1)
    if len(y) > _SUBJECTS:
        rows = seeds.generator("pilot").choice(np.argsort(y, kind="stable"), _SUBJECTS, replace=False)
    raw = Latent(scores.standardised(Warp("raw")), low[rows], high[rows])

    def evidence(warp: Warp) -> float:
        return fitted(rows, Latent(warp, low[rows], high[rows]).with_wild_law_of(raw)).evidence

    found: list[tuple[float, Warp]] = []
    favour = _EXP_PRICE if y.min() >= 0 or y.max() <= 0 else -_MIRRORED_EXP_PRICE
    prices = {"exp": _EXP_PRICE, "mirrored exp": _MIRRORED_EXP_PRICE, "log": -favour, "logit": -favour}
    for plain in map(scores.standardised, _plain_scales(y)):
        price, straight = prices.get(plain.name, 0), evidence(plain)
        found.append((straight - price, plain))
        if not plain.name.endswith("exp"):  # which is itself the raw scale, bent
            found += [(value - price - _BEND_PRICE, warp) for value, warp in _bent(plain, straight, scores, evidence)]
    if not _has_one_sign(y):  # for long tails on both sides, as a change may have
        both_ways = scores.standardised(Warp("asinh", (Logarithm(float(np.quantile(np.abs(y[y != 0]), 0.25))),)))
        found.append((evidence(both_ways) - _BEND_PRICE, both_ways))
    value, best = max(found, key=lambda each: each[0])
    knots = int(np.sqrt(len(rows))) + 3
    ranks = scores.by_ranks(best, knots)
    return ranks if evidence(ranks) - _KNOT_PRICE * knots > value else best


def _has_one_sign(y: Array) -> bool:
    """But for a few values, which may be codes or mistakes."""
    return bool(max(np.mean(y >= 0), np.mean(y <= 0)) >= 0.9)


def _plain_scales(y: Array) -> Iterator[Warp]:
    yield Warp("raw")
    if _has_one_sign(y):
        sizes = np.abs(y[y != 0])
        logarithm = Logarithm(max(sizes.min() / 1000, 1e-200))
        yield Warp("log", (logarithm,))
        if sizes.max() <= 1 and (sizes < 1).any():
            yield Warp("logit", (Odds((1 + sizes[sizes < 1].max()) / 2), logarithm))
    lower, middle, upper = np.quantile(y, [0.1, 0.5, 0.9])
    if _LOG_RANGES[0] < upper - lower < _LOG_RANGES[1]:
        centred, reach = Polyline(np.array([middle, middle + 1]), np.array([0.0, 1.0])), min(10 * (upper - lower), 20)
        # The second is for the logarithm of a marker that is lower in disease.
        for name, sign, end in ("exp", 1, y.min()), ("mirrored exp", -1, y.max()):
            yield Warp(name, (centred, Bend(sign, np.clip(end - middle, -reach, reach))))


def _bent(
    base: Warp, straight: float, scores: NormalScores, evidence: Callable[[Warp], float]
) -> Iterator[tuple[float, Warp]]:
    """Bend a little each way, and then to the top of the parabola through the best three, while that promises."""
    ends, values, queue = base.forward(scores.cuts[[0, -1]]).clip(-6, 6), {0.0: straight}, [-_FIRST_BEND, _FIRST_BEND]
    while queue and len(values) < 7:
        power = queue.pop()
        warp = scores.standardised(base.then(Bend(power, ends[int(power < 0)]), f"bent {base.name}"))
        values[power] = evidence(warp)
        yield values[power], warp
        if not queue:
            powers, best = sorted(values), max(values, key=values.__getitem__)
            around = powers[min(max(powers.index(best) - 1, 0), len(powers) - 3) :][:3]
            nearby = np.linspace(best - 0.4, best + 0.4, 161).clip(-_MOST_BEND, _MOST_BEND)
            promised = np.polyval(np.polyfit(around, [values[power] for power in around], 2), nearby)
            top = float(nearby[promised.argmax()])
            is_new = min(abs(top - power) for power in powers) > 1e-3
            if is_new and promised.max() > max(values[best] + 0.5, straight + _BEND_PRICE):
                queue.append(top)

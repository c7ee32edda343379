"""The adaptive model's prior: which effects may enter which predictor, how probable each is, and how large."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simstudy.core.samples import Array, Covariates, Mask
from simstudy.kernels.additive import BLOCKS, Terms
from simstudy.kernels.shape import DIP, FIRST_SHAPE, LEAN, LOCATION, LOG_SCALE, SHOULDERS, SKEWNESS, TAILS
from simstudy.models.adaptive.effects import Effects, Kind
from simstudy.models.design import limit_columns


class Belief(NamedTuple):
    """An effect is absent with this probability; otherwise the log of its size is N(log typical, spread^2)."""

    absent: float
    typical: float
    spread: float


Beliefs = Mapping[tuple[int, Kind], Belief]

# A size is the effect's root mean square over the healthy. The location's are in residual sd, unless they are fixed.
STRAIGHT: Beliefs = {
    (LOCATION, "intercept"): Belief(0, 5, 0),
    (LOCATION, "beyond"): Belief(0, 0.1, 0),
    (LOCATION, "factor"): Belief(0.1, 0.5, 1.2),
    (LOCATION, "linear"): Belief(0.3, 0.5, 1.2),
    (LOCATION, "smooth"): Belief(0.55, 0.5, 0.7),
    (LOCATION, "bend"): Belief(0.65, 0.7, 1),
    (LOCATION, "kink"): Belief(0.2, 3, 1.2),
    (LOCATION, "product"): Belief(0.7, 0.4, 1.2),
    (LOCATION, "by"): Belief(0.4, 0.3, 1.2),
    (LOCATION, "by smooth"): Belief(0.4, 0.2, 1),
    (LOG_SCALE, "intercept"): Belief(0, 3, 0),
    (LOG_SCALE, "factor"): Belief(0.3, 0.15, 0.7),
    (LOG_SCALE, "linear"): Belief(0.7, 0.25, 0.7),
    (LOG_SCALE, "smooth"): Belief(0.85, 0.25, 0.7),
    (LOG_SCALE, "step"): Belief(0.6, 0.4, 0.6),
    (LOG_SCALE, "by"): Belief(0.3, 0.1, 0.5),
    (LOG_SCALE, "by smooth"): Belief(0.3, 0.1, 0.5),
    (SKEWNESS, "intercept"): Belief(0.7, 0.25, 0.5),
    (SKEWNESS, "factor"): Belief(0.3, 0.1, 0.5),
    (SKEWNESS, "linear"): Belief(0.95, 0.2, 0.5),
    (SKEWNESS, "smooth"): Belief(0.95, 0.2, 0.4),
    (SKEWNESS, "by"): Belief(0.3, 0.1, 0.4),
    (TAILS, "intercept"): Belief(0.7, 0.7, 0.5),
    (TAILS, "factor"): Belief(0.3, 0.2, 0.4),
    (TAILS, "by"): Belief(0.3, 0.2, 0.4),
    (TAILS, "linear"): Belief(0.95, 0.2, 0.5),
    (LEAN, "intercept"): Belief(0.9, 0.25, 0.7),
    (LEAN, "factor"): Belief(0.3, 0.1, 0.4),
    (LEAN, "by"): Belief(0.3, 0.1, 0.4),
    (LEAN, "linear"): Belief(0.95, 0.2, 0.5),
    (LEAN, "smooth"): Belief(0.95, 0.25, 0.4),
    (DIP, "intercept"): Belief(0.8, 0.8, 0.7),
    (DIP, "factor"): Belief(0.3, 0.2, 0.6),
    (DIP, "by"): Belief(0.3, 0.2, 0.4),
    (DIP, "linear"): Belief(0.93, 0.7, 0.5),
    (DIP, "smooth"): Belief(0.97, 0.4, 0.4),
    **{(shoulder, "intercept"): Belief(0.85, 0.3, 0.6) for shoulder in SHOULDERS},
}
# For a covariate in which the location is plainly curved. Where one thing is not simple, others seldom are.
CURVED: Beliefs = {
    (LOCATION, "linear"): Belief(0, 1, 1.2),
    (LOCATION, "smooth"): Belief(0, 0.45, 0.5),
    (LOCATION, "bend"): Belief(0.3, 1, 1.1),
    (LOG_SCALE, "linear"): Belief(0.35, 0.2, 0.6),
    (LOG_SCALE, "smooth"): Belief(0.15, 0.25, 0.5),
    (SKEWNESS, "linear"): Belief(0.7, 0.1, 0.5),
    (TAILS, "linear"): Belief(0.7, 0.2, 0.4),
    (LEAN, "linear"): Belief(0.7, 0.1, 0.5),
    (LEAN, "smooth"): Belief(0.6, 0.25, 0.4),
    (DIP, "smooth"): Belief(0.3, 0.4, 0.5),
}
# For one in which it has kinks, which then take the place of the smooth effect.
KINKED: Beliefs = {**CURVED, (LOCATION, "smooth"): Belief(0.7, 0.5, 0.7), (LOCATION, "bend"): Belief(0.65, 0.7, 1)}
# Among a thousand subjects no law is exactly normal, and slight departures show.
MANY_SUBJECTS: Beliefs = {
    (SKEWNESS, "intercept"): Belief(0, 0.15, 0.8),
    (TAILS, "intercept"): Belief(0, 0.25, 0.8),
    (LEAN, "intercept"): Belief(0, 0.1, 0.8),
    (DIP, "intercept"): Belief(0, 0.25, 1),
}
FIXED_SCALE: Beliefs = {(LOG_SCALE, "intercept"): Belief(0, 0.01, 0)}
WILD_COUNTS = np.array([20, 0.03, 0.03])  # of the Dirichlet prior of ordinary, wildly low and wildly high values
LOCAL = "bend", "kink", "step"  # each of their columns is a term of its own
_SMOOTH_COLUMNS = None, 8, 4  # the most that a smooth effect has in the location, the scale and a shape
_SHAPE_CONTRASTS = 5  # a factor with more leaves the shape alone
_LOCAL_TURNS = 2  # how often the terms of a local effect are reconsidered, all together, beside another term's once


def curved_by(curvature: float) -> Beliefs:
    """Where the location's curve is slight, in residual sd, no smooth effect is expected to be large."""
    share = min(curvature / CURVED[LOCATION, "smooth"].typical, 1)
    return {
        key: each._replace(typical=each.typical * share) if key[1] == "smooth" else each for key, each in CURVED.items()
    }


@dataclass(frozen=True, order=True)
class Term:
    """An effect in a predictor."""

    predictor: int
    start: int  # its first design column
    kind: Kind = field(compare=False)
    covariate: str = field(compare=False)
    place: int = field(compare=False)  # among the columns of a local effect
    units: Array = field(compare=False)


def candidate_terms(effects: Effects, x: Covariates) -> list[Term]:
    """Every term that the model may hold, in the order of their predictors."""
    found, start = [], 0
    for location in True, False:
        for kind, covariate, _, units in effects.at(x.take(np.arange(1)), location=location):
            for predictor in (p for p, own in STRAIGHT if own == kind and location == (p == LOCATION) and len(units)):
                if kind in LOCAL:
                    found += [Term(predictor, start + k, kind, covariate, k, units[:1]) for k in range(len(units))]
                elif predictor < FIRST_SHAPE or kind == "smooth" or len(units) <= _SHAPE_CONTRASTS:
                    kept = units[: _SMOOTH_COLUMNS[min(predictor, FIRST_SHAPE)]] if kind == "smooth" else units
                    found.append(Term(predictor, start, kind, covariate, 0, kept / np.linalg.norm(kept)))
            start += len(units)
    limit_columns(sum(len(term.units) for term in found if term.predictor == LOCATION and term.kind not in LOCAL))
    return sorted(found)


class Model:
    """Some of the terms, with their design and their prior."""

    def __init__(self, effects: Effects, listed: Sequence[Term], changed: Mapping[str, Beliefs], residual_sd: float):
        """`changed` holds the beliefs that differ for some covariates. The latent marker has an sd of about 1."""
        self.effects, self.listed = effects, list(listed)
        columns = np.concatenate([term.start + np.arange(len(term.units)) for term in listed])
        self._columns, own_columns = np.unique(columns, return_inverse=True)
        index, predictor = np.arange(len(listed)), np.array([term.predictor for term in listed])
        term, block = index.repeat([len(term.units) for term in listed]), np.minimum(predictor, FIRST_SHAPE)
        absent, typical, spread, chance = np.array([*_beliefs(listed, changed)]).T.copy()
        follows = [
            a.kind in LOCAL and (a.kind, a.covariate, a.place + 1) == (b.kind, b.covariate, b.place)
            for a, b in pairwise(listed)
        ]
        first_bends = {term.covariate: g for g, term in reversed([*enumerate(listed)]) if term.kind == "bend"}
        self.terms = Terms(
            column=own_columns,
            predictor=predictor[term],
            unit=np.concatenate([term.units for term in listed]),
            term=term,
            absent=absent,
            typical=typical * np.where((predictor == LOCATION) & (spread > 0), residual_sd, 1),
            spread=spread,
            neighbour=index + np.append(follows, False),
            family=np.array([first_bends[t.covariate] if t.kind == "bend" else g for g, t in enumerate(listed)]),
            turn=np.concatenate([chance[block == k].cumsum() / chance[block == k].sum() for k in range(BLOCKS)]),
            block_start=block.searchsorted(np.arange(BLOCKS + 1)),
            wild_counts=WILD_COUNTS,
        )

    def design(self, x: Covariates) -> Array:
        """(C, m)."""
        rows, start = [], 0
        for effect in (each for location in (True, False) for each in self.effects.at(x, location=location)):
            own = self._columns[(self._columns >= start) & (self._columns < start + len(effect.units))]
            rows.append(effect.columns.T[own - start])
            start += len(effect.units)
        return np.concatenate(rows)

    def where(self, *kinds: Kind, predictor: int | None = None) -> Mask:
        """Which terms are of these kinds."""
        return np.array([t.kind in kinds and predictor in (None, t.predictor) for t in self.listed])


def _beliefs(listed: Sequence[Term], changed: Mapping[str, Beliefs]) -> Iterator[tuple[float, float, float, float]]:
    """Each term's belief, and its chance to be reconsidered in a sweep."""
    alike = Counter((term.predictor, term.kind) for term in listed)
    in_covariate = Counter((term.kind, term.covariate) for term in listed)
    for term in listed:
        key = term.predictor, term.kind
        absent, typical, spread = changed.get(term.covariate, {}).get(key, STRAIGHT[key])
        # Terms share the odds of their effect: a local one's places, and in the scale and shape the covariates.
        places = in_covariate[term.kind, term.covariate] if term.kind in LOCAL else 1
        sharing = places if term.kind in LOCAL else alike[key] if term.predictor or term.kind == "product" else 1
        chance = min(_LOCAL_TURNS / places, 1) if spread else 1e-12
        yield absent / (absent + (1 - absent) / sharing), typical, spread, chance

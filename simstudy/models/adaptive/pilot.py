"""What posterior modes settle before the chains start: the latent scale, and where the location is not simple."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from simstudy.core.samples import Array, Sample
from simstudy.kernels.shape import FIRST_SHAPE, LOCATION, LOG_SCALE
from simstudy.models.adaptive.effects import PARABOLA, Effects
from simstudy.models.adaptive.latent_scale import best_warp
from simstudy.models.adaptive.mode import Latent, Mode
from simstudy.models.adaptive.prior import (
    FIXED_SCALE,
    KINKED,
    LOCAL,
    MANY_SUBJECTS,
    Beliefs,
    Model,
    Term,
    candidate_terms,
    curved_by,
)
from simstudy.models.adaptive.support import Support

_KINK_PRICE = 1.5  # what each kink must gain in log evidence
_PLAINLY_CURVED = 16  # chi-square
_OPEN_ROUNDS, _ALL_ROUNDS = 8, 30  # of the search for kinks
_IDLE, _PLAIN = 0.005, 0.9  # a kink's degrees of freedom; 0.9 is a z of about 3
_MANY = 1000  # subjects
_LEEWAY = 2  # places to either side of a kink


class Pilot:
    """`mode` is that of a simpler model. `changed` holds the beliefs that differ, by covariate."""

    def __init__(self, healthy: Sample, support: Support, knots: int | Mapping[str, int] | Literal["auto"]) -> None:
        self._healthy, self._effects = healthy, Effects(healthy, knots)
        self._candidates = candidate_terms(self._effects, healthy.x)
        self.changed: dict[str, Beliefs] = {"": MANY_SUBJECTS} if len(healthy) >= _MANY else {}
        if len(np.unique(healthy.y)) <= 2:  # which say nothing of the scale
            self.changed[""] = FIXED_SCALE
        model = Model(self._effects, [*filter(_is_basic, self._candidates)], self.changed, 1.0)
        design, cells = model.design(healthy.x), support.cells(healthy.y)
        warp = best_warp(healthy.y, support, lambda rows, latent: _fitted(model, design[:, rows], latent))
        self.mode = _fitted(model, design, Latent(warp, *cells))
        curvatures = {name: self._curvature(name) for name in healthy.continuous}
        curved = {name: size for name, size in curvatures.items() if size**2 * len(healthy) > _PLAINLY_CURVED}
        self.changed |= {name: curved_by(size) for name, size in curved.items()}
        if curved:
            self._seek_kinks()

    def _with(self, listed: list[Term], residual_sd: float = 1.0) -> Mode:
        model = Model(self._effects, listed, self.changed, residual_sd)
        return Mode(model, model.design(self._healthy.x), self.mode.latent).start_from(self.mode)

    def _curvature(self, name: str) -> float:
        own = np.array([term.covariate == name for term in self.mode.model.listed])
        return self.mode.size_of(own & self.mode.model.where("smooth", "bend", "by smooth", predictor=LOCATION))

    def _seek_kinks(self) -> None:
        """Let all the kinks compete with the smooth terms, and drop the weak. A chain is slow to find two together."""
        listed = [t for t in self._candidates if _is_basic(t) or (t.kind == "kink" and t.covariate in self.changed)]
        mode = self._with(listed)
        kinks, size = mode.model.where("kink"), mode.state.size
        size[kinks] = mode.residual_sd
        for turn in range(_ALL_ROUNDS):
            freedom = np.where(kinks & (size > 0), mode.settle(1), np.inf)
            out, weak = freedom < _IDLE, int((freedom < _PLAIN).sum())
            if turn >= _OPEN_ROUNDS and not weak:
                break
            out[np.argsort(freedom)[: 1 + weak // 3]] |= turn >= _OPEN_ROUNDS
            mode.take_out(out)
        mode.settle(5)
        found = np.flatnonzero(kinks & (size > 0))
        if len(found) and mode.evidence - _KINK_PRICE * len(found) > self.mode.evidence:
            self.mode = mode
            self.changed |= {listed[g].covariate: KINKED for g in found}

    def whole_model(self) -> Mode:
        """The model that chains sample, at the pilot's mode. It may have kinks and steps near the pilot's kinks."""
        found = [
            t for t, size in zip(self.mode.model.listed, self.mode.state.size, strict=True) if size and t.kind == "kink"
        ]

        def is_allowed(term: Term) -> bool:
            near = (kink.covariate == term.covariate and abs(kink.place - term.place) <= _LEEWAY for kink in found)
            return term.kind not in ("kink", "step") or any(near)

        mode = self._with([*filter(is_allowed, self._candidates)], self.mode.residual_sd)
        terms, size = mode.model.terms, mode.state.size
        mode.take_out((size < 0.02 * terms.typical) & (terms.absent > 0))
        size[terms.absent == 0] = np.maximum(size, terms.typical)[terms.absent == 0]
        mode.climb(3, 0.1)
        return mode


def _is_basic(term: Term) -> bool:
    """In the pilot's model only factors change the shape, and the only local terms are parabolas."""
    if term.predictor >= FIRST_SHAPE:
        return term.kind in ("intercept", "factor")
    return term.kind not in LOCAL or (term.kind, term.place) == ("bend", PARABOLA)


def _fitted(model: Model, design: Array, latent: Latent) -> Mode:
    """First the location alone, or else the scale and the shape would explain its misfit."""
    mode = Mode(model, design, latent)
    size, varying = mode.state.size, model.where("factor", "linear", "smooth", "by", "by smooth", predictor=LOG_SCALE)
    size[varying] *= np.sqrt(min(design.shape[1] / 200, 1) * 2 / max(varying.sum(), 2))
    later = size * (varying | np.array([term.predictor >= FIRST_SHAPE for term in model.listed]))
    size -= later
    mode.climb(8, 0.5)
    size += later
    mode.settle(8)
    return mode

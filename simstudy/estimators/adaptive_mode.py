"""Ours: the adaptive model's posterior mode, which is quick enough to fit again to each resample."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from simstudy.core import seeds
from simstudy.core.estimate import Estimate
from simstudy.core.options import Knots, Resamples
from simstudy.core.samples import Array, Sample
from simstudy.estimators import stratified
from simstudy.inference.bootstrap import resampled
from simstudy.kernels.shape import LOCATION
from simstudy.models.adaptive.chains import Chains
from simstudy.models.adaptive.mode import Mode
from simstudy.models.adaptive.model import Adaptive, Form
from simstudy.models.adaptive.pilot import Pilot
from simstudy.models.adaptive.support import Support

version = 2
resamples_clusters = True
resamples_subjects = True
_BURN_IN, _DRAWS = 200, 400  # of the chain that settles the terms' sizes
_SLIGHT, _FREE = 0.1, 3.0  # sizes, in typical ones and in residual sd


def fit(
    healthy: Sample,
    diseased: Sample,
    rng: np.random.Generator,
    knots: Knots | Literal["auto"] | dict[str, Knots] = "auto",
    resamples: Resamples = 1000,
) -> Estimate:
    if not healthy.x:  # the empirical distribution then needs no model
        return stratified.fit(healthy, diseased, rng, resamples=resamples)
    support = Support(healthy.y, diseased.y)
    mode = Pilot(healthy, support, knots).whole_model()
    _hold_sizes(mode)
    form = Form(support, mode.latent.warp, mode.model)
    response = mode.response_to_prior()
    fitted: dict[int, Adaptive] = {}  # by batch, so that a later pass need not climb again

    def refit(healthy_counts: Array, diseased_counts: Array) -> Iterator[Estimate]:
        if (batch := zlib.crc32(healthy_counts.tobytes()) << 32 | zlib.crc32(diseased_counts.tobytes())) not in fitted:
            beta, _, shares, *_ = map(np.array, zip(*map(mode.refitted, healthy_counts), strict=True))
            # Resamples miss what shrinkage hides, so each also gets its own prior means.
            beta += seeds.generator(batch).normal(size=(len(beta), len(response))) @ response
            fitted[batch] = Adaptive(form, beta, shares)
        yield replace(fitted[batch].as_estimate(), weights=diseased_counts)

    point = Adaptive(form, mode.state.beta[None], mode.state.shares[None]).as_estimate()
    draws = resampled(healthy, diseased, rng, resamples, refit)
    return replace(point, draws=draws, diagnostics={"scale": form.warp.name})


def _hold_sizes(mode: Mode) -> None:
    """Give each term its root mean square in a short chain, which is the same whatever the seed.

    Linear effects on the location are left free, or else resamples would not show their uncertainty.
    """
    terms, state = mode.model.terms, mode.state
    kept = Chains(mode, seeds.generator("sizes"), 1, _BURN_IN, _DRAWS).kept()
    state.beta[:], state.shares[:] = kept.beta.mean(axis=0), kept.shares.mean(axis=0)
    state.size[terms.spread > 0] = np.sqrt(np.bincount(terms.term, (kept.beta**2).mean(axis=0)))[terms.spread > 0]
    linear = mode.model.where("factor", "linear", "by", predictor=LOCATION)
    state.size[linear] = state.size[linear].clip(_FREE * mode.residual_sd)
    mode.take_out(state.size < _SLIGHT * terms.typical)
    mode.climb(50, 1e-3)

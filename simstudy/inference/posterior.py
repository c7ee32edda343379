"""From posterior draws to an Estimate, with the Bayesian bootstrap over the diseased."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.estimate import Estimate, as_estimate
from simstudy.core.samples import Sample
from simstudy.errors import InvalidEstimate
from simstudy.inference.draws import batch_size, in_batches
from simstudy.kernels.resample import dirichlet_weights


def from_posterior(
    model: Callable[..., Estimate | ArrayLike],
    draws: Mapping[str, ArrayLike],
    diseased: Sample,
    rng: np.random.Generator,
) -> Estimate:
    """The Estimate of a Bayesian model of the healthy marker.

    `draws` holds each parameter's draws, along the first axis. `model` is called with a batch of them as
    keyword arguments, and returns that batch's placement values (draws, n), or its Estimate. Every draw
    gets fresh Dirichlet(1, ..., 1) weights on the diseased.
    """
    parameters = {name: np.asarray(values) for name, values in draws.items()}
    lengths = {len(values) for values in parameters.values()}
    if len(lengths) != 1:
        raise InvalidEstimate(f"the parameters must have one number of draws, not {sorted(lengths)}")

    def batch(weights_rng: np.random.Generator, numbers: range) -> Iterator[Estimate]:
        own = {name: values[numbers.start : numbers.stop] for name, values in parameters.items()}
        yield replace(as_estimate(model(**own)), weights=dirichlet_weights(weights_rng, len(numbers), len(diseased)))

    return Estimate(draws=in_batches(lengths.pop(), batch_size(len(diseased)), rng, batch))

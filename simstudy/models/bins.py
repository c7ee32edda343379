"""Neighbours in the covariate, taken together, which makes kernel smoothing linear in the subjects."""

from collections.abc import Callable
from functools import partial

import numpy as np

from simstudy.core.samples import Array
from simstudy.kernels.smoother import cross_validation, smooth, smooth_linearly


class Bins:
    """Of increasing x. A bin's subjects count as lying at their mean. With a width of 0 each is a bin of its own."""

    def __init__(self, x: Array, width: float) -> None:
        self.width = width
        self._starts = np.unique(np.floor(x / width), return_index=True)[1] if width else np.arange(len(x))
        self.counts = np.diff(self._starts, append=len(x)).astype(float)
        self.x = self._means(x[None])[0]

    def _means(self, values: Array) -> Array:
        return np.add.reduceat(values, self._starts, axis=1) / self.counts if self.width else values

    def cross_validation(self, values: Array, sharpness: Array, is_linear: bool) -> Array:
        """Sums of squares, (candidates, draws), from leaving out one subject at a time."""
        means = self._means(values)
        within = (self._means(values**2) - means**2).clip(0) if self.width else None
        return cross_validation(self.x, means, sharpness, is_linear, self.counts, within)

    def smooth(self, values: Array, sharpness: Array, is_linear: bool = False) -> Callable[[Array], Array]:
        """The function from m points to the smooth of each row of `values` there, (draws, m)."""
        smoother = smooth_linearly if is_linear else smooth
        if not self.width:
            return partial(smoother, self.x, values, sharpness)
        exactly = partial(smoother, self.x, self._means(values), sharpness, counts=self.counts)
        return partial(_between_edges, exactly, self.width)


def _between_edges(function: Callable[[Array], Array], width: float, at: Array) -> Array:
    """The function at the two edges of each point's bin, and a straight line between them."""
    below, share = np.divmod(at / width, 1)
    edges = np.unique([below, below + 1])
    values, places = function(edges * width), np.searchsorted(edges, below)
    slopes = np.diff(values, append=values[:, -1:])
    return values.take(places, axis=1) + share * slopes.take(places, axis=1)

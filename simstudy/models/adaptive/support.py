"""The values that a marker can take. A tied value stands for a cell: an interval of an underlying continuous marker."""

import numpy as np

from simstudy.core.samples import Array, Indices, Mask

FEW_VALUES = 12  # a tied marker with no more than these is a rating
_COARSE = 0.25  # with this share of its values tied, a marker was rounded or counted
_HEAP = 0.1  # the share of a group at one value that makes it a heap, such as the zeros
_LIMIT = 0.02  # the same at either end, where it shows a limit of detection
_SLACK = 1e-6  # of a step


class Support:
    """Read from both groups' values.

    atoms:  Values with cells of their own, between `edges`. The cell of an atom at a limit has no outer edge.
    step:   If not 0, the other values were rounded to multiples of this from `origin`.
    bounds: 0 and 1, -1 or infinity, as far as the values suggest a concentration or a probability.
    """

    def __init__(self, healthy: Array, diseased: Array) -> None:
        values = np.union1d(healthy, diseased)
        # Counted group by group, since the model of the diseased is given that group twice.
        by_group = np.array([np.bincount(values.searchsorted(y), minlength=len(values)) for y in (healthy, diseased)])
        counts, shares = by_group.max(axis=0), (by_group / by_group.sum(axis=1, keepdims=True)).max(axis=0)
        self.is_rating = len(values) <= FEW_VALUES and counts[counts > 1].sum() >= counts.sum() / 2
        limits = [self.is_rating or _is_limit(values[way], counts[way], shares[way]) for way in np.s_[:, ::-1]]
        heaps = (counts >= 3) & (shares >= _HEAP) | self.is_rating
        heaps[0], heaps[-1] = heaps[0] or limits[0], heaps[-1] or limits[1]
        coarse = counts[~heaps & (counts > 1)].sum() > _COARSE * counts[~heaps].sum()
        self.origin, self.step = _lattice(values[~heaps]) if coarse else (0.0, 0.0)
        edges = _edges(values, heaps)
        widths = np.diff(edges)
        edges[0], edges[-1] = -np.inf if limits[0] else edges[0], np.inf if limits[1] else edges[-1]
        is_atom = heaps | (counts > 1) if coarse and not self.step else heaps
        self.atoms, self.edges = values[is_atom], np.stack([edges[:-1][is_atom], edges[1:][is_atom]])
        self._widths, self.bounds = widths[is_atom], _bounds(values[0], values[-1])

    def cells(self, y: Array) -> tuple[Array, Array]:
        """The underlying marker is above the first where the recorded one is >= y, and the second where it is > y."""
        low = high = y
        if self.step:
            steps = (y - self.origin) / self.step
            low = self.origin + self.step * (np.ceil(steps - _SLACK) - 0.5)
            high = self.origin + self.step * (np.floor(steps + _SLACK) + 0.5)
        if len(self.atoms):
            k, inside = self._atom_around(y)
            below, above = self.edges[:, k]
            slack = _SLACK * np.minimum(np.minimum(self.atoms[k] - below, above - self.atoms[k]), abs(self.atoms[k]))
            low = np.where(inside, np.where(y <= self.atoms[k] + slack, below, above), low)
            high = np.where(inside, np.where(y < self.atoms[k] - slack, below, above), high)
        return low, high

    def widths(self, y: Array) -> Array:
        """Of each value's cell, or 0 if it has none. A limit's cell counts as ending just outside it."""
        low, high = self.cells(y)
        if not len(self.atoms):
            return high - low
        k, inside = self._atom_around(y)
        return np.where(inside, self._widths[k], self.step) * (low < high)

    def recorded(self, underlying: Array) -> Array:
        """The value that would be written down."""
        y = underlying
        if self.step:
            y = self.origin + self.step * np.round((y - self.origin) / self.step)
            y = y.round(9 - int(np.log10(self.step)))  # 0.3, and not 0.30000000000000004
        if len(self.atoms):
            k, inside = self._atom_around(underlying)
            y = np.where(inside, self.atoms[k], y)
        return y.clip(*self.bounds)

    def _atom_around(self, y: Array) -> tuple[Indices, Mask]:
        k = self.edges[1].searchsorted(y).clip(max=len(self.atoms) - 1)
        return k, (y >= self.edges[0, k]) & (y <= self.edges[1, k])


def _is_limit(values: Array, counts: Array, shares: Array) -> bool:
    """Whether the first value also stands for everything beyond it."""
    return bool(values[0] == 0 or (counts[0] >= 3 and (shares[0] >= _LIMIT or counts[0] > 2 * counts[1])))


def _lattice(values: Array) -> tuple[float, float]:
    """The origin and step of evenly spaced values, of which some may not occur; or else a step of 0."""
    if len(values) < 2:
        return 0.0, 0.0
    origin = float(values[len(values) // 2])
    step = float(f"{np.quantile(np.diff(values), 0.25, method='lower'):.9g}")
    steps = (values - origin) / step
    filled = np.median(np.diff(steps)) < 2 + _SLACK
    return (origin, step) if filled and np.abs(steps - steps.round()).max() < _SLACK else (0.0, 0.0)


def _edges(values: Array, heaps: Mask) -> Array:
    """Midway between neighbours. A heap also takes any empty stretch beside it, as up to a limit of detection."""
    gaps = np.diff(values)
    if not len(gaps):
        return values + np.array([-0.5, 0.5]) * (abs(values[0]) or 1)
    inner, padded_gaps = values[:-1] + gaps / 2, np.concatenate([[np.inf], gaps, [np.inf]])
    inner = np.where(heaps[:-1] & ~heaps[1:], np.maximum(inner, values[1:] - padded_gaps[2:] / 2), inner)
    inner = np.where(heaps[1:] & ~heaps[:-1], np.minimum(inner, values[:-1] + padded_gaps[:-2] / 2), inner)
    return np.concatenate([[values[0] - gaps[0] / 2], inner, [values[-1] + gaps[-1] / 2]])


def _bounds(least: float, most: float) -> tuple[float, float]:
    if least >= 0:
        return 0, 1 if most <= 1 else np.inf
    if most <= 0:
        return -1 if least >= -1 else -np.inf, 0
    return -np.inf, np.inf

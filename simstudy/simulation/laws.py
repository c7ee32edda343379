"""One interface to SciPy's two families of distributions, and to mixtures and factors.

Parameters may be arrays with one value a subject, (m,). Arguments broadcast against them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize.elementwise import find_root

from simstudy.core.samples import Array
from simstudy.errors import InputError

_NEAR = 1e-9  # a value this close to an atom is that atom, shifted there and back


class Law:
    """A distribution on the line."""

    discrete = False

    def draw(self, rng: np.random.Generator, size: int) -> Any:
        return self.upper_quantile(rng.random(size))

    def tail(self, y: Array) -> Array:
        """Pr(Y > y)."""
        raise InputError("a marker cannot be a Factor")

    def mass(self, y: Array) -> Array:
        """Pr(Y = y)."""
        return np.zeros(())

    def density(self, y: Array) -> Array:
        """For a discrete law, the mass."""
        return self.mass(y)

    def upper_quantile(self, share: Array) -> Any:
        """The least y with Pr(Y > y) <= share."""
        raise NotImplementedError

    def atoms(self) -> tuple[Any, Array]:
        """A discrete law's values and probabilities, less tails of 1e-12."""
        high, low = self.upper_quantile(np.array([1e-12, 1 - 1e-12]))
        values = np.arange(low, high + 1)
        return values, self.mass(values)


def _parts(frozen: Any) -> tuple[Any, dict[str, Any], Any, Any]:
    """A frozen distribution's family, shape parameters, location and scale."""
    family = frozen.dist
    names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    shapes = {**dict(zip(names, frozen.args, strict=False)), **frozen.kwds}
    location, scale = np.asarray(shapes.pop("loc", 0)), np.asarray(shapes.pop("scale", 1))
    return family, shapes, location, scale


class _Continuous(Law):
    def __init__(self, frozen: Any) -> None:
        self._frozen = frozen

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self._frozen.rvs(size=size, random_state=rng)

    def tail(self, y: Array) -> Array:
        return self._frozen.sf(y)

    def density(self, y: Array) -> Array:
        return self._frozen.pdf(y)

    def upper_quantile(self, share: Array) -> Array:
        # SciPy would invert the standard law again for every subject's location and scale.
        family, shapes, location, scale = _parts(self._frozen)
        return location + np.where(scale > 0, scale, np.nan) * family.isf(share, **shapes)


class _Lattice(Law):
    """A law on the integers, shifted. SciPy is asked only about integers: its draws and tails go wrong elsewhere."""

    discrete = True

    def __init__(self, frozen: Any) -> None:
        self._family, self._shapes, self._location, _ = _parts(frozen)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self._location + self._family.rvs(**self._shapes, size=size, random_state=rng)

    def tail(self, y: Array) -> Array:
        return self._family.sf(np.floor(y - self._location + _NEAR), **self._shapes)

    def mass(self, y: Array) -> Array:
        steps = np.nan_to_num(y - self._location, posinf=0.5, neginf=0.5)
        return self._family.pmf(np.round(steps), **self._shapes) * (np.abs(steps - np.round(steps)) < _NEAR)

    def upper_quantile(self, share: Array) -> Array:
        return self._location + self._family.isf(share, **self._shapes)


class _Listed(Law):
    """`rv_discrete(values=...)`, whose values may be any numbers."""

    discrete = True

    def __init__(self, frozen: Any) -> None:
        family, _, self._location, _ = _parts(frozen)
        self._values, self._shares = family.xk[family.pk > 0], family.pk[family.pk > 0]
        self._from = np.append(self._shares[::-1].cumsum()[::-1], 0).clip(max=1)  # Pr(Y >= each value), and then 0

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self.upper_quantile(1 - rng.random(size))

    def tail(self, y: Array) -> Array:
        return self._from[np.searchsorted(self._values, y - self._location + _NEAR, "right")]

    def mass(self, y: Array) -> Array:
        return self.tail(y - 2 * _NEAR) - self.tail(y)

    def upper_quantile(self, share: Array) -> Array:
        return self._location + self._values[np.searchsorted(-self._from[1:], -np.asarray(share))]

    def atoms(self) -> tuple[Any, Array]:
        return self._location + self._values, self._shares


class _Modern(Law):
    def __init__(self, variable: Any) -> None:
        self._variable = variable
        self.discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(variable).__mro__)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        one_each = np.size(self._variable.support()[0]) == size
        return self._variable.sample(() if one_each else size, rng=rng).reshape(size)

    def tail(self, y: Array) -> Array:
        return self._variable.ccdf(np.floor(y) if self.discrete else y)

    def mass(self, y: Array) -> Array:
        if not self.discrete:
            return super().mass(y)
        whole = np.floor(np.nan_to_num(y, posinf=0.5, neginf=0.5))
        return self._variable.pmf(whole) * (whole == y)

    def density(self, y: Array) -> Array:
        return self.mass(y) if self.discrete else self._variable.pdf(y)

    def upper_quantile(self, share: Array) -> Array:
        return self._variable.iccdf(share)


def _probabilities(given: Sequence[ArrayLike], what: str) -> list[Array]:
    shares = [np.asarray(share, dtype=float) for share in given]
    if not shares or any((share < 0).any() for share in shares) or not np.allclose(sum(shares), 1, 0, 1e-6):
        raise InputError(f"{what} must not be negative, and must sum to 1")
    return shares


class Mixture(Law):
    """A mixture of distributions. Like their parameters, its weights may depend on covariates."""

    def __init__(self, components: Sequence[Any], weights: Sequence[ArrayLike]) -> None:
        if len(components) != len(weights):
            raise InputError(f"a Mixture has {len(components)} components but {len(weights)} weights")
        self._laws = [as_law(component) for component in components]
        self._weights = _probabilities(weights, "the weights of a Mixture")
        self.discrete = all(law.discrete for law in self._laws)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.choose(_chosen(self._weights, rng.random(size)), [law.draw(rng, size) for law in self._laws])

    def tail(self, y: Array) -> Array:
        return np.asarray(sum(w * law.tail(y) for w, law in zip(self._weights, self._laws, strict=True)))

    def mass(self, y: Array) -> Array:
        return np.asarray(sum(w * law.mass(y) for w, law in zip(self._weights, self._laws, strict=True)))

    def density(self, y: Array) -> Array:
        return np.asarray(sum(w * law.density(y) for w, law in zip(self._weights, self._laws, strict=True)))

    def upper_quantile(self, share: Array) -> Array:
        own = np.broadcast_arrays(*(law.upper_quantile(share) for law in self._laws), *self._weights)
        low, high = np.min(own[: len(self._laws)], axis=0), np.max(own[: len(self._laws)], axis=0)
        shares, y = np.broadcast_to(share, low.shape).ravel(), high.copy()
        between = np.flatnonzero((low < high) & np.isfinite(high - low))

        def excess(trial: Array, index: Any) -> Array:
            # The solver drops the roots that it has found, but the components keep all their parameters.
            y.flat[index] = trial
            return self.tail(y).ravel()[index] - shares[index]

        # Where components meet, a margin in proportion to the bracket would be lost in rounding.
        margin = (1e-6 * (high - low) + 1e-9 * (np.abs(low) + np.abs(high)) + 1e-12).flat[between]
        bracket = low.flat[between] - margin, high.flat[between] + margin
        y.flat[between] = find_root(excess, bracket, args=(between,), tolerances={"xrtol": 1e-12}).x
        for law in self._laws:
            if law.discrete:  # the solver stops just beside a jump
                atom = law.upper_quantile(law.tail(y + 1e-9 * (1 + np.abs(y))) + 1e-14)
                y = np.where(np.isclose(y, atom, 1e-9, 1e-9), atom, y)
        return y

    def atoms(self) -> tuple[Any, Array]:
        values = np.unique(np.concatenate([law.atoms()[0] for law in self._laws]))
        return values, self.mass(values)


class Factor(Law):
    """A covariate with named levels: {level: probability}, or a list of equally likely levels."""

    discrete = True

    def __init__(self, levels: Mapping[Any, ArrayLike] | Sequence[Any]) -> None:
        given = levels if isinstance(levels, Mapping) else {level: 1 / len(levels) for level in levels}
        self._levels = np.array(list(given))
        self._shares = _probabilities(list(given.values()), "the probabilities of a Factor")

    def upper_quantile(self, share: Array) -> Any:
        return self._levels[_chosen(self._shares, 1 - share)]

    def atoms(self) -> tuple[Any, Array]:
        return self._levels, np.array(self._shares)


def _chosen(shares: list[Array], uniform: Array) -> Any:
    return sum((uniform > sum(shares[:k]) for k in range(1, len(shares))), np.zeros(uniform.shape, int))


def is_law(candidate: Any) -> bool:
    """False for a function of covariates."""
    return not callable(candidate) or isinstance(candidate, stats.rv_continuous | stats.rv_discrete)


def as_law(distribution: Any) -> Law:
    """A Law from any SciPy distribution."""
    if isinstance(distribution, Law):
        return distribution
    if isinstance(distribution, stats.rv_continuous | stats.rv_discrete):
        distribution = distribution.freeze()
    if hasattr(distribution, "dist") and hasattr(distribution, "isf"):
        if not isinstance(distribution.dist, stats.rv_discrete):
            return _Continuous(distribution)
        return _Listed(distribution) if hasattr(distribution.dist, "xk") else _Lattice(distribution)
    if hasattr(distribution, "iccdf"):
        return _Modern(distribution)
    raise InputError(f"expected a SciPy distribution such as norm(0, 1), not a {type(distribution).__name__}")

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
        raise NotImplementedError

    def upper_quantile(self, share: Array) -> Any:
        """The least y with Pr(Y > y) <= share."""
        raise NotImplementedError

    def atoms(self) -> tuple[Any, Array]:
        """A discrete law's values and probabilities, less tails of 1e-12."""
        high, low = self.upper_quantile(np.array([1e-12, 1 - 1e-12]))
        values = np.arange(low, high + 1)
        return values, self.mass(values)


class _Classic(Law):
    def __init__(self, frozen: Any) -> None:
        self._frozen, self.discrete = frozen, isinstance(frozen.dist, stats.rv_discrete)

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return self._frozen.rvs(size=size, random_state=rng)

    def tail(self, y: Array) -> Array:
        return self._frozen.sf(y)

    def mass(self, y: Array) -> Array:
        return self._frozen.pmf(np.nan_to_num(y, posinf=0.5, neginf=0.5)) if self.discrete else super().mass(y)

    def density(self, y: Array) -> Array:
        return self.mass(y) if self.discrete else self._frozen.pdf(y)

    def upper_quantile(self, share: Array) -> Array:
        if self.discrete:
            return self._frozen.isf(share)
        # SciPy would invert the standard law again for every subject's location and scale.
        family = self._frozen.dist
        names = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
        shapes = {**dict(zip(names, self._frozen.args, strict=False)), **self._frozen.kwds}
        location, scale = shapes.pop("loc", 0), np.asarray(shapes.pop("scale", 1))
        return location + np.where(scale > 0, scale, np.nan) * family.isf(share, **shapes)

    def atoms(self) -> tuple[Any, Array]:
        listed = getattr(self._frozen.dist, "xk", None)
        return super().atoms() if listed is None else (listed, self.mass(listed))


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
        return self._variable.pmf(y) if self.discrete else super().mass(y)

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

        margin = 1e-6 * (high - low).flat[between]
        bracket = low.flat[between] - margin, high.flat[between] + margin
        y.flat[between] = find_root(excess, bracket, args=(between,), tolerances={"xrtol": 1e-12}).x
        for law in self._laws:
            if law.discrete:  # the solver stops just beside a jump
                atom = law.upper_quantile(law.tail(y + 1e-9 * (1 + np.abs(y))) + 1e-14)
                y = np.where(np.isclose(y, atom, 1e-9, 1e-9), atom, y)
        return y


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
        return _Classic(distribution)
    if hasattr(distribution, "iccdf"):
        return _Modern(distribution)
    raise InputError(f"expected a SciPy distribution such as norm(0, 1), not a {type(distribution).__name__}")

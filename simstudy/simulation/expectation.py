"""Expectations over a population's covariates, with their numerical error."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy.integrate import cubature
from scipy.special import ndtr
from scipy.stats import qmc

from simstudy.core import seeds
from simstudy.core.samples import Array
from simstudy.simulation.population import Population

_MOST_COMBINATIONS, _ROWS_AT_ONCE = 64, 512
_SCRAMBLES, _FIRST_POINTS, _MOST_POINTS = 8, 2**8, 2**14
_QMC_TOLERANCE = 1e-4


def expectation(
    population: Population, names: Iterable[str], function: Callable[[dict[str, Any]], Array], tolerance: float
) -> tuple[Array, float]:
    """The mean of `function`, which takes the named covariates of m subjects to (k, m), and its largest error.

    Discrete covariates and a table's rows are summed over. Up to two continuous covariates take adaptive cubature to
    `tolerance`; anything more takes scrambled Sobol points, whose error is given as three standard errors.
    """
    needed = population.with_parents(names)
    tabled = population.tabled(needed)
    needed = [name for name in needed if name not in tabled]
    atoms: dict[str, tuple[Any, Array]] = {}
    for name in needed:
        if (law := population.independent(name)) and law.discrete:
            atoms[name] = law.atoms()
            if math.prod(len(values) for values, _ in atoms.values()) > _MOST_COMBINATIONS:
                del atoms[name]
    rest = [name for name in needed if name not in atoms]

    def on_cube(shares: Array, rows: Mapping[str, Any] = {}) -> Array:
        """(m, len(rest)) -> (m, k), given any covariates from the table."""
        result = np.zeros(())
        for combination in itertools.product(*(zip(*each, strict=True) for each in atoms.values())):
            known = {name: np.full(len(shares), value) for name, (value, _) in zip(atoms, combination, strict=True)}
            values = function(population.at_quantiles(dict(zip(rest, shares.T, strict=True)), {**known, **rows}))
            result = result + math.prod(share for _, share in combination) * values
        return np.broadcast_to(result, (len(result), len(shares))).T

    if tabled and (table := population.table):
        if rest:  # the row is then one more thing to draw
            return _quasi_monte_carlo(lambda shares: on_cube(shares[:, 1:], table.rows(shares[:, 0])), 1 + len(rest))
        return _over_rows(on_cube, *table.distinct(tabled)), 0.0
    if not rest:
        return on_cube(np.empty((1, 0)))[0], 0.0
    _, example = population.draw(seeds.generator("trial"), 2)
    if len(rest) <= 2 and not any(population.covariates[name].given(example).discrete for name in rest):
        return _cubature(on_cube, len(rest), tolerance)
    return _quasi_monte_carlo(on_cube, len(rest))


def _over_rows(on_cube: Callable[..., Array], rows: Mapping[str, Any], shares: Array) -> Array:
    total = np.zeros(())
    for part in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(shares), _ROWS_AT_ONCE)):
        values = on_cube(np.empty((len(shares[part]), 0)), {name: column[part] for name, column in rows.items()})
        total = total + shares[part] @ values
    return total


def _cubature(on_cube: Callable[[Array], Array], dimensions: int, tolerance: float) -> tuple[Array, float]:
    @functools.lru_cache(maxsize=2)  # SciPy asks again for the same nodes, to estimate the error
    def on_normal_scale(nodes: bytes) -> Array:  # where quantile functions have no poles
        z = np.frombuffer(nodes).reshape(-1, dimensions)
        density = np.exp(-(z * z).sum(axis=1) / 2) / (2 * np.pi) ** (dimensions / 2)
        return on_cube(ndtr(z)) * density[:, None]

    limits = np.full(dimensions, 6.5)
    most = 200 if dimensions == 1 else 40
    result = cubature(
        lambda z: on_normal_scale(z.tobytes()), -limits, limits, atol=tolerance, rtol=0, max_subdivisions=most
    )
    return result.estimate, float(result.error.max())


def _quasi_monte_carlo(on_cube: Callable[[Array], Array], dimensions: int) -> tuple[Array, float]:
    engines = [qmc.Sobol(dimensions, rng=k) for k in range(_SCRAMBLES)]
    sums, points = np.zeros(()), 0
    while True:
        for _ in range(max(points // _FIRST_POINTS, 1)):
            batch = [on_cube(engine.random(_FIRST_POINTS) + 2.0**-31).sum(axis=0) for engine in engines]
            sums, points = sums + np.array(batch), points + _FIRST_POINTS
        error = 3 * (sums / points).std(axis=0, ddof=1).max() / math.sqrt(_SCRAMBLES)
        if not error > _QMC_TOLERANCE or points >= _MOST_POINTS:
            return sums.mean(axis=0) / points, float(error)

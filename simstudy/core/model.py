"""What an estimand sees: a point estimate, some of its draws, or the truth, all alike."""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.core.estimate import Interval
from simstudy.core.grids import FINE_FPF
from simstudy.core.quadrature import crowded_rule
from simstudy.core.samples import Array, Covariates
from simstudy.core.view import View
from simstudy.errors import InputError, NotApplicable, require_known

if TYPE_CHECKING:  # an estimand's file can be read without loading the kernels
    from simstudy.core.batch import Batch

Columns = Mapping[str, ArrayLike]


class NotProvided(NotApplicable):
    """The estimator does not give what an estimand asked for."""


class Answer(NamedTuple):
    """What a model returned, where it was asked, and any limits that the estimator gave with it."""

    values: Array
    fpfs: Array | None
    x: Covariates | None
    limits: Interval | None


class Model:
    """Every result has a leading axis of draws, which is 1 for a point estimate and for the truth.

    `x` holds a column for each covariate; a single value serves every row. Markers and covariates are on their
    own scales, whatever the estimator saw. Where lower values mean disease, "exceed" means "lie below".
    """

    quadrature = crowded_rule(48)
    """FPFs and weights for the area under a covariate-specific curve. The truth's are finer."""

    def __init__(
        self,
        batch: "Batch",
        view: View,
        of_diseased: "Callable[[Batch], Batch] | None" = None,
        levels: Mapping[str, Any] = {},
    ) -> None:
        """With the factors' `levels`, any other is refused. An estimator refuses them itself."""
        self.batch, self._view, self._of_diseased, self._levels = batch, view, of_diseased, levels
        self.answers: list[Answer] = []
        self._attained: dict[tuple, Array | None] = {}

    def curve(self, fpfs: ArrayLike) -> Array:
        """The adjusted curve's TPF at each FPF, (draws, FPFs)."""
        wanted = _fractions("an FPF", fpfs).ravel()
        if (wanted[1:] > wanted[:-1]).all():
            found = self.batch.curve(wanted)
        else:
            increasing, places = np.unique(wanted, return_inverse=True)
            found = _each_part(self.batch.curve(increasing), lambda tpf: tpf[..., places])
        tpf = self._answered("curve", found, fpfs=wanted)
        return tpf if np.ndim(fpfs) else tpf[:, 0]

    def area(self, limit: float = 1.0) -> Array:
        """The area under the adjusted curve from FPF 0 to `limit`, not divided by it, (draws,)."""
        return self._answered("curve", self.batch.area(_fractions("a limit", limit).item()))[:, 0]

    def fine_curve(self) -> tuple[Array, Array]:
        """FPFs from 0 to 1 that lie at most 0.0005 apart, and the curve there: for searches along it."""
        return self._fine_curve

    @cached_property
    def _fine_curve(self) -> tuple[Array, Array]:
        tpf = self.curve(FINE_FPF).view()
        tpf.flags.writeable = False  # other estimands get the same array
        return FINE_FPF, tpf

    def attained(self, fpfs: Array) -> Array | None:
        """For a tied marker, the FPF and TPF (2, draws, K) of the thresholds for `fpfs` (draws or 1, K). Else None."""
        asked = _fractions("an FPF", fpfs)
        if (key := (asked.shape, asked.tobytes())) not in self._attained:  # each Youden estimand asks the same
            self._attained[key] = self.batch.attained(asked)
        return copy.copy(self._attained[key])

    def threshold(self, x: Columns, fpf: ArrayLike) -> Array:
        """The marker value that a share `fpf` of the healthy exceed, (draws, rows). Each draw may have its own FPF."""
        rows, shares = self._covariates(x), _fractions("an FPF", fpf)
        if shares.size > 1 and self.batch.estimate.threshold and not self._has_draws_for(shares.size):
            raise InputError(f"threshold takes one FPF, or one for each draw, not {shares.size}")
        share = shares.item() if shares.size == 1 else shares.reshape(-1, 1)
        found = _each_part(self.batch.threshold(self._view.of_covariates(rows), share), self._view.scale.original)
        if isinstance(found, Interval) and self._view.scale.lower_is_diseased:
            found = Interval(found.estimate, found.high, found.low)
        return self._answered("thresholds", found, x=rows)

    def tail(self, x: Columns, y: ArrayLike) -> Array:
        """The share of the healthy who exceed y, (draws, rows). `y` is (rows,), or (draws, rows)."""
        rows, seen, marker = self._at_marker(x, y)
        return self._answered("tail", self._tails(seen, marker)[0], x=rows)

    def ties(self, x: Columns, y: ArrayLike) -> Array:
        """The share of the healthy whose marker equals y, (draws, rows)."""
        above, from_tie = self._tails(*self._at_marker(x, y)[1:])
        return from_tie - above

    def density(self, x: Columns, y: ArrayLike) -> Array:
        """The healthy marker's density at y, (draws, rows)."""
        rows, seen, marker = self._at_marker(x, y)
        found = self._answered("densities", self.batch.density(seen, marker), x=rows)
        return found / np.asarray(y) if self._view.scale.log else found

    @cached_property
    def diseased(self) -> "Model":
        """The same model fitted to the diseased, whose `threshold`, `tail`, `ties` and `density` speak of them."""
        if self._of_diseased is None:
            raise NotProvided("the estimator gives no model of the diseased")
        return _OfDiseased(self._of_diseased(self.batch), self._view, None, self._levels)

    def specific_curve(self, x: Columns, fpfs: ArrayLike) -> Array:
        """The covariate-specific ROC curve (the paper's equation 3), (draws, rows, FPFs)."""
        seen = self._view.of_covariates(self._covariates(x))
        if not self.batch.has_tail:
            raise NotProvided("the estimator gives no tail")
        return np.stack([self._specific_tpf(seen, fpf) for fpf in _fractions("an FPF", fpfs).ravel()], axis=2)

    def _specific_tpf(self, x: Covariates, fpf: float) -> Array:
        if fpf in (0, 1):
            return np.full((self.batch.count, x.size), fpf)
        if (found := self.batch.threshold(x, fpf)) is None:
            raise NotProvided("the estimator gives no thresholds")
        cut = _one_row_alone(np.atleast_2d(found.estimate) if isinstance(found, Interval) else found)
        tpf, from_tie = self.diseased._tails(x, cut)
        if not (from_tie > tpf).any():
            return tpf
        # Just so many of those tied with the threshold test positive that the FPF is met exactly.
        above, healthy_from_tie = self._tails(x, cut)
        tied = healthy_from_tie - above
        positive = np.divide(fpf - above, tied, out=np.full(tied.shape, 0.5), where=tied > 0).clip(0, 1)
        return tpf + (from_tie - tpf) * positive

    def _has_draws_for(self, count: int) -> bool:
        """The truth has one draw, which serves any number."""
        return not self.batch.is_point and self.batch.count in (1, count)

    def _covariates(self, x: Columns) -> Covariates:
        seen = self.batch.diseased
        if not hasattr(x, "keys"):
            raise InputError(f'x must be a dict of columns, such as {{"age": [30, 50]}}, not a {type(x).__name__}')
        require_known("covariate", x.keys(), [*seen.x, *self._view.hidden])
        for name in (name for name in seen.x if name not in x):
            raise InputError(f"x lacks the covariate {name!r}")
        for name, known in self._levels.items():
            require_known(f"level of {name},", np.unique(x[name]).tolist(), known.tolist())
        if isinstance(x, Covariates):
            return x
        columns = {name: np.ravel(x[name]) for name in x.keys()}  # noqa: SIM118
        if len(lengths := {len(column) for column in columns.values()} - {1}) > 1 or 0 in lengths:
            raise InputError(f"the columns of x must have one length, not {sorted(lengths)}")
        columns |= {name: columns[name].astype(float) for name in seen.continuous}
        size = max(lengths, default=1)
        return Covariates({name: np.resize(column, size) for name, column in columns.items()}, size)

    def _at_marker(self, x: Columns, y: ArrayLike) -> tuple[Covariates, Covariates, Array]:
        """The rows as given, and the rows and the marker as the estimator sees them."""
        rows, marker = self._covariates(x), np.atleast_2d(np.asarray(y, dtype=float))
        if rows.size == 1 < marker.shape[1]:
            rows = rows.take(np.zeros(marker.shape[1], np.int64))
        if marker.ndim > 2 or marker.shape[1] not in (1, rows.size):
            raise InputError(f"y has shape {np.shape(y)}; expected ({rows.size},) or (draws, {rows.size})")
        marker = np.broadcast_to(marker, (len(marker), rows.size)).copy()
        return rows, self._view.of_covariates(rows), _one_row_alone(self._view.scale.modelled(marker))

    def _tails(self, x: Covariates, y: Array) -> tuple[Array, Array]:
        if not self.batch.has_tail:
            raise NotProvided("the estimator gives no tail")
        return self.batch.tail(x, y)

    def _answered(
        self, what: str, found: Array | Interval | None, fpfs: Array | None = None, x: Covariates | None = None
    ) -> Array:
        if found is None:
            raise NotProvided(f"the estimator gives no {what}")
        limits = found if isinstance(found, Interval) else None
        values = np.array([limits.estimate]) if limits else np.asarray(found)
        if len(values) == 1:
            self.answers.append(Answer(values.copy(), fpfs, x, limits))
        return values

    def answer_equal_to(self, values: Array) -> Answer | None:
        """If an estimand's values, of one draw, are just what the model told it: that answer."""
        return next((each for each in self.answers[::-1] if np.array_equal(each.values.ravel(), values)), None)


class _OfDiseased(Model):
    def curve(self, fpfs: ArrayLike) -> Array:
        raise InputError("model.diseased has no curve or area; ask the model itself")

    def area(self, limit: float = 1.0) -> Array:
        return self.curve(limit)


def _fractions(what: str, given: ArrayLike) -> Array:
    values = np.asarray(given, dtype=float)
    least, most = (values.min(), values.max()) if values.ndim and values.size else (given, given)
    if not (values.size and 0 <= least <= most <= 1):  # type: ignore[operator]
        raise InputError(f"{what} must lie from 0 to 1, and cannot be {values.tolist()}")
    return values


def _each_part(found: Any, change: Callable[[Array], Array]) -> Any:
    if isinstance(found, Interval):
        return Interval(*map(change, found))
    return None if found is None else change(found)


def _one_row_alone(values: Array) -> Array:
    """A point estimator's functions take no axis of draws."""
    return values[0] if len(values) == 1 else values

"""One estimator fitted to one dataset."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from simstudy.analysis import diagnostics, estimands, ranges
from simstudy.analysis.diagnostics import PredictiveChecks
from simstudy.analysis.estimands import Asked, built_in
from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import Misfit, mean_placements, plain_misfit
from simstudy.analysis.sampling import Sampled, sample
from simstudy.core import seeds
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.core.model import Model, NotProvided
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.core.view import View
from simstudy.data.dataset import Dataset, Marker, check_covariates
from simstudy.errors import InputError, NotApplicable
from simstudy.estimands import fpf_at_tpf, paauc, specific_auc, specific_roc, threshold, tpf_at_fpf, youden_threshold
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Estimated
from simstudy.inference.trial import MadeUp

_VALUES_AT_ONCE = 1000  # of each draw


def fit_marker(data: Dataset, marker: Marker, method: Method, *, adjusted: bool = True) -> "Result":
    healthy, diseased = data.samples(marker, adjusted=adjusted)
    of_diseased = functools.cache(partial(_model_of_diseased, method, diseased))
    asked = estimands.CURVE, *estimands.areas(method.paauc_fpf)
    with one_thread():
        sampled = sample(method, healthy, diseased)
        fitted = Fitted(sampled.estimate, diseased, View(marker.scale), lambda: of_diseased().estimate)
        curve, area, part = fitted.estimates({each.name: each.quantity() for each in asked}, method.level).values()
    table = pd.DataFrame({"fpf": FPF, **curve.interval._asdict()})
    return Result(
        data, marker, method, healthy, diseased, area.scalar, part.scalar, table, sampled, fitted, of_diseased
    )


def _model_of_diseased(method: Method, diseased: Sample) -> Sampled:
    check_covariates(diseased, "diseased")
    try:
        return sample(method, diseased, diseased, "diseased")
    except InputError as error:
        raise InputError(f"in the model of the diseased: {str(error).replace('healthy', 'diseased')}") from None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    data: Dataset
    marker: Marker
    method: Method
    healthy: Sample
    diseased: Sample
    aauc: Interval
    paauc: Interval
    aroc: pd.DataFrame  # `estimate`, `low` and `high` along `fpf`
    _sampled: Sampled
    _fitted: Fitted
    _of_diseased: Callable[[], Sampled]

    def estimand(self, name: estimands.Choice, frame: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
        """Any estimand, by its name, file or function: `estimate`, `se`, `low` and `high`, and where each value lies.

        One that takes a grid is given for each row of `frame`.
        """
        return self.table_of(estimands.chosen(name, options), frame)

    def table_of(self, asked: Asked, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        made_up, takes_grid = MadeUp(self.healthy, {}), asked.estimand.takes_grid
        size = made_up.size_of(asked.quantity(self.healthy.x.take(np.arange(1)) if takes_grid else None))
        if takes_grid:
            return self._on_grid(asked, frame, size)
        if frame is not None:
            raise InputError(f"{asked.name} takes no rows of covariates")
        found = self._estimated(asked.quantity())
        with one_thread():
            places = self._fitted.places(asked.quantity()) if size > 1 else None
        where = {} if places is None else places.covariates or {"at": places.at or [*range(1, size + 1)]}
        return pd.DataFrame({**where, **found._asdict()})

    def numbers(self, asked: Sequence[Asked]) -> dict[str, Interval]:
        """Estimands that are one number each, by name, from one pass over the draws."""
        with one_thread():
            found = self._fitted.estimates({each.name: each.quantity() for each in asked}, self.method.level)
        return {name: each.scalar for name, each in found.items()}

    def _estimated(self, quantity: Quantity) -> Estimated:
        try:
            with one_thread():
                return self._fitted.estimates({"": quantity}, self.method.level)[""]
        except NotProvided as lack:
            raise NotApplicable(str(lack).replace("the estimator", self.method.estimator.name)) from None

    def tpf_at(self, fpf: float) -> Interval:
        return self._estimated(built_in(tpf_at_fpf, fpf=fpf).quantity()).scalar

    def fpf_at(self, tpf: float) -> Interval:
        """The least FPF at which the curve reaches `tpf`, to 0.0005."""
        return self._estimated(built_in(fpf_at_tpf, tpf=tpf).quantity()).scalar

    def partial_area(self, fpf: float) -> Interval:
        """The area from 0 to `fpf`, not divided by it."""
        return self._estimated(built_in(paauc, fpf=fpf).quantity()).scalar

    def youden(self) -> dict[str, Interval]:
        """The largest TPF - FPF, as `index`, with the `fpf` and `tpf` there."""
        return dict(zip(["index", "fpf", "tpf"], self.numbers(estimands.YOUDEN).values(), strict=True))

    def thresholds(self, frame: pd.DataFrame | None = None, fpf: float | Literal["youden"] = 0.1) -> pd.DataFrame:
        """The marker value, on its own scale, beyond which a share `fpf` of the healthy lie, for each row.

        With "youden", each draw takes the FPF of its own Youden index. Rows that lack a covariate get NaN.
        """
        asked = built_in(youden_threshold) if fpf == "youden" else built_in(threshold, fpf=fpf)
        return self._on_grid(asked, frame, columns=Interval._fields)

    def specific_auc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific AUC for each row."""
        return self._on_grid(built_in(specific_auc), frame, columns=Interval._fields)

    def specific_roc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific ROC curve: for each row, 101 rows along `fpf`."""
        return self._on_grid(built_in(specific_roc), frame, len(FPF), Interval._fields)

    def density(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The healthy model's predictive density at each row's marker, on the marker's own scale."""
        return self._at_marker(frame, Model.density)

    def centile(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The share of the healthy, with each row's covariates, whose marker is at or below that row's."""

        def at_or_below(model: Model, x: Covariates, y: Array) -> Array:
            return model.tail(x, y) + model.ties(x, y) if self.marker.scale.lower_is_diseased else 1 - model.tail(x, y)

        return self._at_marker(frame, at_or_below)

    def _at_marker(self, frame: pd.DataFrame, function: Callable[..., Array]) -> pd.DataFrame:
        def quantity(rows: Covariates) -> Quantity:
            x = Covariates({name: rows[name] for name in self.healthy.x}, rows.size)
            return Quantity(partial(function, x=x, y=rows[self.marker.name]))

        found = self._by_row(frame := pd.DataFrame(frame), quantity, 1, _VALUES_AT_ONCE, self.marker)
        return frame.assign(**found.interval._asdict())

    def _on_grid(
        self, asked: Asked, frame: pd.DataFrame | None, width: int = 1, columns: Sequence[str] = Estimated._fields
    ) -> pd.DataFrame:
        """The frame with `columns`. If the estimand has `width` values for a row, that row is repeated."""
        frame = ranges.grid(self.healthy) if frame is None else pd.DataFrame(frame)
        # The default grid is the smaller, the more work a row takes.
        at_once = max(min(20 * asked.estimand.grid_points, _VALUES_AT_ONCE // width), 1)
        found, fpfs = self._by_row(frame, asked.quantity, width, at_once)._asdict(), asked.estimand.fpfs
        along = {} if fpfs is None else {"fpf": np.tile(fpfs, len(frame))}
        return frame.iloc[np.arange(len(frame)).repeat(width)].assign(
            **along, **{name: found[name] for name in columns}
        )

    def _by_row(
        self,
        frame: pd.DataFrame,
        quantity: Callable[[Covariates], Quantity],
        width: int,
        at_once: int,
        marker: Marker | None = None,
    ) -> Estimated:
        """Equal rows are worked out once, and incomplete ones get NaN."""
        x, complete = self.data.covariates_of(frame, list(self.healthy.x), marker)
        values = np.full((len(Estimated._fields), len(frame), width), np.nan)
        if x.size:
            codes = pd.DataFrame(x).groupby(list(x)).ngroup().to_numpy() if x else np.zeros(x.size, int)
            distinct = np.unique(codes, return_index=True)[1]
            parts = [
                self._estimated(quantity(x.take(distinct[k : k + at_once]))) for k in range(0, len(distinct), at_once)
            ]
            if (found := np.concatenate(parts, axis=1)).shape[1] != len(distinct) * width:
                raise InputError(
                    "on a user's data, an estimand that takes a grid must give as many values for each row"
                )
            values[:, complete] = found.reshape(len(values), -1, width)[:, codes]
        return Estimated(*values.reshape(len(values), -1))

    @property
    def diagnostics(self) -> dict[str, Any]:
        return self._sampled.diagnostics

    @property
    def diseased_diagnostics(self) -> Mapping[str, Any]:
        """Those of the same model fitted to the diseased, which covariate-specific curves use."""
        with one_thread():
            return self._of_diseased().diagnostics

    @property
    def convergence(self) -> pd.DataFrame | None:
        return self._sampled.convergence

    @cached_property
    def outside(self) -> int:
        """How many diseased subjects lie beyond the healthy range of a covariate."""
        return ranges.count_outside(self.healthy, self.diseased)

    @property
    def is_bayesian(self) -> bool:
        return self._sampled.is_bayesian

    @property
    def traces(self) -> dict[str, Array]:
        """Quantities that no relabelling of components changes, (chains, draws a chain)."""
        return self._sampled.traces

    @cached_property
    def predictive_checks(self) -> PredictiveChecks:
        return diagnostics.predictive_checks(
            self._sampled.posterior, self.healthy.y, seeds.generator(self.method.seed, "checks")
        )

    def placements_of(self, group: Sample) -> Any:
        """The lower and upper ends of some subjects' placement values, (2, n); None if the model has no `tail`."""
        with one_thread():
            return mean_placements(self._fitted.estimate, group)

    @cached_property
    def misfit(self) -> Misfit | None:
        """Where the model plainly misfits the healthy, if it does."""
        with one_thread():
            return plain_misfit(self._fitted.estimate, self.healthy)

    @property
    def warnings(self) -> list[str]:
        name = self.method.estimator.name
        found = [self.misfit.warning(name)] if self.misfit else []
        if self.diagnostics.get("rhat", 0) > diagnostics.WORST_RHAT:
            found.append(
                f"The chains of {name} disagree (R-hat {self.diagnostics['rhat']:.2f}, above {diagnostics.WORST_RHAT})."
                " Do not rely on this fit: raise burn_in and draws, or simplify the model."
            )
        return found

"""One estimator fitted to one dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from simstudy.analysis import diagnostics, estimands, ranges
from simstudy.analysis.cutoffs import positive_share
from simstudy.analysis.diagnostics import PredictiveChecks
from simstudy.analysis.estimands import Asked, built_in
from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import Misfit, mean_placements, plain_misfit, quantile_residuals, reversed_marker
from simstudy.analysis.rows import Rows
from simstudy.analysis.sampling import ModelOfDiseased, Sampled, sample
from simstudy.core import seeds
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.core.model import Model, NotProvided
from simstudy.core.options import Cutoff, Fraction
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.core.view import View
from simstudy.data.dataset import Dataset, Marker
from simstudy.errors import InputError, NotApplicable, require_known
from simstudy.estimands import (
    fpf_at_cutoff,
    fpf_at_tpf,
    paauc,
    specific_auc,
    specific_roc,
    threshold,
    tpf_at_cutoff,
    tpf_at_fpf,
    youden_threshold,
)
from simstudy.inference.fitted import Fitted
from simstudy.inference.intervals import Estimated, estimated
from simstudy.inference.trial import MadeUp
from simstudy.validation import validated

CENTILES = 2.5, 10, 50, 90, 97.5
Group = Literal["healthy", "diseased"]


def fit_marker(data: Dataset, marker: Marker, method: Method, *, adjusted: bool = True) -> "Result":
    healthy, diseased = data.samples(marker, adjusted=adjusted)
    of_diseased = ModelOfDiseased(method, diseased)
    asked = estimands.CURVE, *estimands.areas(method.paauc_fpf)
    with one_thread():
        sampled = sample(method, healthy, diseased)
        fitted = Fitted(sampled.estimate, diseased, View(marker.scale), lambda: of_diseased().estimate)
        values = fitted.values({each.name: each.quantity() for each in asked}).values()
    curve, area, part = (estimated(each, method.level).holding_estimate() for each in values)
    draws = max(sum(map(len, each.batches)) for each in values) or 1
    table = pd.DataFrame({"fpf": FPF, **curve.interval._asdict()})
    return Result(
        data, marker, method, healthy, diseased, area.scalar, part.scalar, table, sampled, fitted, of_diseased, draws
    )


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
    _of_diseased: ModelOfDiseased
    _draws: int

    def estimand(self, name: estimands.Choice, frame: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
        """Any estimand, by its name, file or function: `estimate`, `se`, `low` and `high`, and where each value lies.

        One that takes a grid is given for each row of `frame`.
        """
        return self.table_of(estimands.chosen(name, options), frame)

    def table_of(self, asked: Asked, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        made_up, takes_grid = MadeUp(self.healthy, {}), asked.estimand.takes_grid
        size = made_up.size_of(asked.quantity(self.healthy.x.take(np.arange(1)) if takes_grid else None))
        if takes_grid:
            return self._rows.on_grid(asked, frame, size)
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
        return {name: each.holding_estimate().scalar for name, each in found.items()}

    def _estimated(self, quantity: Quantity) -> Estimated:
        try:
            with one_thread():
                return self._fitted.estimates({"": quantity}, self.method.level)[""].holding_estimate()
        except NotProvided as lack:
            raise NotApplicable(str(lack).replace("the estimator", self.method.estimator.name)) from None

    def tpf_at(self, fpf: float) -> Interval:
        return self._estimated(built_in(tpf_at_fpf, fpf=fpf).quantity()).scalar

    def fpf_at(self, tpf: float) -> Interval:
        """The least FPF at which the curve reaches `tpf`, to 0.0005."""
        return self._estimated(built_in(fpf_at_tpf, tpf=tpf).quantity()).scalar

    def partial_area(self, fpf: float, *, normalised: bool = False) -> Interval:
        """The area from 0 to `fpf`. If normalised it is divided by `fpf`, so that a perfect marker has 1."""
        return self._estimated(built_in(paauc, fpf=fpf, normalised=normalised).quantity()).scalar

    def at_cutoff(self, cutoff: float) -> dict[str, Interval]:
        """The observed `fpf` and `tpf` when everyone has this cut-off. A test is positive beyond it, and not at it."""
        cut = self.marker.scale.modelled(np.array(self._checked(cutoff))).item()
        groups = {"fpf": self.healthy, "tpf": self.diseased}
        return {name: positive_share(group, cut, self.method.level) for name, group in groups.items()}

    def fpf_at_cutoff(self, cutoff: float, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The model's FPF at that cut-off, for each row."""
        return self._rows.on_grid(
            built_in(fpf_at_cutoff, cutoff=self._checked(cutoff)), frame, columns=Interval._fields
        )

    def tpf_at_cutoff(self, cutoff: float, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """Likewise the TPF, from the same model fitted to the diseased."""
        return self._rows.on_grid(
            built_in(tpf_at_cutoff, cutoff=self._checked(cutoff)), frame, columns=Interval._fields
        )

    def _checked(self, cutoff: float) -> float:
        return self.data.placed(self.marker, validated(Cutoff, cutoff, "cutoff"))

    def youden(self) -> dict[str, Interval]:
        """The largest TPF - FPF, as `index`, with the `fpf` and `tpf` there."""
        return dict(zip(["index", "fpf", "tpf"], self.numbers(estimands.YOUDEN).values(), strict=True))

    def thresholds(self, frame: pd.DataFrame | None = None, fpf: float | Literal["youden"] = 0.1) -> pd.DataFrame:
        """The marker value, on its own scale, beyond which a share `fpf` of the healthy lie, for each row.

        With "youden", each draw takes the FPF of its own Youden index. Rows that lack a covariate get NaN.
        """
        asked = built_in(youden_threshold) if fpf == "youden" else built_in(threshold, fpf=fpf)
        return self._rows.on_grid(asked, frame, columns=Interval._fields)

    def specific_auc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific AUC for each row."""
        return self._rows.on_grid(built_in(specific_auc), frame, columns=Interval._fields)

    def specific_roc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific ROC curve: for each row, 101 rows along `fpf`."""
        return self._rows.on_grid(built_in(specific_roc), frame, len(FPF), Interval._fields)

    def density(self, frame: pd.DataFrame, group: Group = "healthy") -> pd.DataFrame:
        """That group's predictive density at each row's marker, on the marker's own scale."""
        is_healthy = self._group(group) is self.healthy
        return self._rows.at_marker(
            frame, lambda model, x, y: (model if is_healthy else model.diseased).density(x, y), not is_healthy
        )

    def centiles(self, frame: pd.DataFrame | None = None, centiles: Sequence[float] = CENTILES) -> pd.DataFrame:
        """A centile chart of the healthy: for each row, a row for each `centile`, from 0 to 100."""
        shares = [validated(Fraction, each / 100, "a centile over 100") for each in np.ravel(centiles).tolist()]
        fpfs = shares if self.marker.scale.lower_is_diseased else [round(1 - each, 12) for each in shares]

        def quantity(x: Covariates) -> Quantity:
            return Quantity(lambda model: np.stack([model.threshold(x, k) for k in fpfs], axis=2), on_marker_scale=True)

        frame = self._rows.or_grid(frame)
        found = self._rows.estimated(frame, quantity, len(fpfs)).interval._asdict()
        return frame.iloc[np.arange(len(frame)).repeat(len(fpfs))].assign(
            centile=np.tile(centiles, len(frame)), **found
        )

    def residuals(self, group: Group = "healthy") -> pd.DataFrame:
        """Each subject's covariates and quantile `residual`, which is standard normal if the model is right."""
        subjects, rng = self._group(group), seeds.generator(self.method.seed, "residuals")
        with one_thread():
            estimate = self._fitted.estimate if subjects is self.healthy else self._of_diseased().estimate
            if (found := quantile_residuals(estimate, subjects, rng)) is None:
                raise NotApplicable(f"{self.method.estimator.name} gives no tail, and so no residuals")
        return pd.DataFrame({**subjects.x, "residual": -found if self.marker.scale.lower_is_diseased else found})

    def _group(self, group: Group) -> Sample:
        require_known("group", [group], ["healthy", "diseased"])
        return self.healthy if group == "healthy" else self.diseased

    def centile(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The share of the healthy, with each row's covariates, whose marker is at or below that row's."""

        def at_or_below(model: Model, x: Covariates, y: Array) -> Array:
            return model.tail(x, y) + model.ties(x, y) if self.marker.scale.lower_is_diseased else 1 - model.tail(x, y)

        return self._rows.at_marker(frame, at_or_below)

    @property
    def _rows(self) -> Rows:
        return Rows(self.data, self.marker, self.healthy, self.diseased, self._estimated, self._draws)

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
        """Of the data and the model, and of the model of the diseased once that has been used."""
        name, models = self.method.estimator.name, [("", self._sampled, self.misfit)]
        if self._of_diseased.fitted:
            models.append((" for the diseased", self._of_diseased(), self._of_diseased.misfit))
        found = [*self.data.warnings, *reversed_marker(self.aauc, self.marker.scale.lower_is_diseased)]
        for whose, sampled, misfit in models:
            found += [misfit.warning(name)] if misfit else []
            if (rhat := sampled.diagnostics.get("rhat", 0)) > diagnostics.WORST_RHAT:
                found.append(
                    f"The chains of {name}{whose} disagree (R-hat {rhat:.2f}, above {diagnostics.WORST_RHAT})."
                    " Do not rely on this fit: raise burn_in and draws, or simplify the model."
                )
        return found

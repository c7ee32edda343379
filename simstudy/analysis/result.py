"""One estimator fitted to one dataset."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from simstudy.analysis import diagnostics, indices, ranges, specific
from simstudy.analysis.indices import scalar
from simstudy.analysis.method import Method, one_thread
from simstudy.analysis.misfit import Misfit, mean_placements, plain_misfit
from simstudy.analysis.sampling import Sampled, sample
from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.estimate import Interval
from simstudy.core.grids import FPF
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.data.dataset import Dataset, Marker, check_covariates
from simstudy.errors import InputError, NotApplicable
from simstudy.inference.estimands import standard_estimands
from simstudy.inference.intervals import Statistic, measure
from simstudy.validation import validated

_ROWS_AT_ONCE = 1000


class Result:
    """`aauc` and `paauc` have `estimate`, `low` and `high`; `aroc` is a DataFrame of them along `fpf`."""

    def __init__(self, data: Dataset, marker: Marker, method: Method, *, adjusted: bool = True) -> None:
        self.data, self.marker, self.method = data, marker, method
        self.healthy, self.diseased = data.samples(marker, adjusted=adjusted)
        with one_thread():
            self._sampled = sample(method, self.healthy, self.diseased)
            self._estimate = self._sampled.estimate
            found = standard_estimands(self._estimate, self.diseased, level=method.level, paauc_fpf=method.paauc_fpf)
        self.aauc, self.paauc = scalar(found["aauc"]), scalar(found["paauc"])
        self.aroc = pd.DataFrame({"fpf": FPF, **found["aroc"]._asdict()})
        self.diagnostics: dict[str, Any] = self._sampled.diagnostics
        self.convergence: pd.DataFrame | None = self._sampled.convergence

    def measure(self, statistics: Mapping[str, Statistic]) -> dict[str, Interval]:
        """Intervals of any statistics of the fit's draws."""
        with one_thread():
            return measure(self._estimate, self.diseased, statistics, self.method.level)

    def _scalar(self, statistic: Statistic) -> Interval:
        return scalar(self.measure({"": statistic})[""])

    def tpf_at(self, fpf: float) -> Interval:
        return self._scalar(indices.tpf_at(fpf))

    def fpf_at(self, tpf: float) -> Interval:
        """The least FPF at which the curve reaches `tpf`, to 0.0005."""
        return self._scalar(indices.fpf_at(tpf))

    def partial_area(self, fpf: float) -> Interval:
        """The area from 0 to `fpf`, not divided by it."""
        return self._scalar(partial(Batch.area, limit=validated(Fraction, fpf, "fpf")))

    def youden(self) -> dict[str, Interval]:
        """The largest TPF - FPF, as `index`, with the `fpf` and `tpf` there."""
        found = np.transpose(self.measure({"": indices.youden})[""]).tolist()
        return {name: Interval(*values) for name, values in zip(["index", "fpf", "tpf"], found, strict=True)}

    def thresholds(self, frame: pd.DataFrame | None = None, fpf: float | Literal["youden"] = 0.1) -> pd.DataFrame:
        """The marker value, on its own scale, beyond which a share `fpf` of the healthy lie, for each row.

        With "youden", each draw takes the FPF of its own Youden index. Rows that lack a covariate get NaN.
        """
        share = None if fpf == "youden" else validated(Fraction, fpf, "fpf")

        def threshold(x: Covariates, batch: Batch) -> Array | Interval | None:
            if share:
                return batch.threshold(x, share)
            if (best := indices.youden(batch)) is None:  # an estimator whose point estimate has thresholds but no curve
                return batch.threshold(x, self.youden()["fpf"].estimate) if batch.estimate.threshold else None
            return batch.threshold(x, best[:, 1:2] if len(best) > 1 else float(best[0, 1]))

        def at(x: Covariates) -> Interval:
            if not (found := self.measure({"": partial(threshold, x)})):
                raise NotApplicable(f"{self.method.estimator.name} gives no thresholds")
            estimate, low, high = map(self.marker.original, found[""])
            return Interval(estimate, *((high, low) if self.marker.lower_is_diseased else (low, high)))

        return self._by_row(frame, at)

    def density(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The healthy model's predictive density at each row's marker, on the marker's own scale."""

        def density(x: Covariates, y: Array, batch: Batch) -> Array | None:
            values = batch.density(x, self.marker.modelled(y))
            return values / y if self.marker.log and values is not None else values

        return self._at_marker(frame, density, "densities")

    def centile(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The share of the healthy, with each row's covariates, whose marker is at or below that row's."""

        def centile(x: Covariates, y: Array, batch: Batch) -> Array | None:
            if batch.estimate.tail is None:
                return None
            above, from_tie = batch.tail(x, self.marker.modelled(y))
            return from_tie if self.marker.lower_is_diseased else 1 - above

        return self._at_marker(frame, centile, "centiles")

    def _at_marker(self, frame: pd.DataFrame, statistic: Callable[..., Array | None], what: str) -> pd.DataFrame:
        def at(rows: Covariates) -> Interval:
            x = Covariates({name: rows[name] for name in self.healthy.x}, rows.size)
            if not (found := self.measure({"": partial(statistic, x, rows[self.marker.name])})):
                raise NotApplicable(f"{self.method.estimator.name} gives no {what}")
            return found[""]

        return self._by_row(frame, at, marker=self.marker)

    def specific_auc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific AUC for each row."""
        return self._by_row(frame, partial(self._specific, specific.specific_auc))

    def specific_roc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific ROC curve: for each row, 101 rows along `fpf`."""
        return self._by_row(frame, partial(self._specific, specific.specific_roc), along_fpf=True)

    def _specific(self, summary: Any, x: Covariates) -> Interval:
        with one_thread():
            return summary(self._estimate, self._of_diseased.estimate, self.diseased, x, self.method.level)

    @cached_property
    def _of_diseased(self) -> Sampled:
        check_covariates(self.diseased, "diseased")
        try:
            return sample(self.method, self.diseased, self.diseased, "diseased")
        except InputError as error:
            raise InputError(f"in the model of the diseased: {str(error).replace('healthy', 'diseased')}") from None

    @property
    def diseased_diagnostics(self) -> Mapping[str, Any]:
        """Those of the same model fitted to the diseased, which covariate-specific curves use."""
        return self._of_diseased.diagnostics

    def _by_row(
        self, frame: pd.DataFrame | None, compute: Any, along_fpf: bool = False, marker: Marker | None = None
    ) -> pd.DataFrame:
        frame = ranges.grid(self.healthy) if frame is None else pd.DataFrame(frame)
        x, complete = self.data.covariates_of(frame, list(self.healthy.x), marker)
        width = len(FPF) if along_fpf else 1
        values = np.full((3, len(frame), width), np.nan)
        if x.size:
            codes = pd.DataFrame(x).groupby(list(x)).ngroup().to_numpy() if x else np.zeros(x.size, int)
            distinct = np.unique(codes, return_index=True)[1]
            parts = [compute(x.take(distinct[k : k + _ROWS_AT_ONCE])) for k in range(0, len(distinct), _ROWS_AT_ONCE)]
            values[:, complete] = np.concatenate(parts, axis=1).reshape(3, -1, width)[:, codes]
        rows = frame.iloc[np.arange(len(frame)).repeat(width)]
        along = {"fpf": np.tile(FPF, len(frame))} if along_fpf else {}
        return rows.assign(**along, **Interval(*values.reshape(3, -1))._asdict())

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
    def predictive_checks(self) -> diagnostics.PredictiveChecks:
        return diagnostics.predictive_checks(
            self._sampled.posterior, self.healthy.y, seeds.generator(self.method.seed, "checks")
        )

    def placements_of(self, group: Sample) -> Any:
        """The lower and upper ends of some subjects' placement values, (2, n); None if the model has no `tail`."""
        with one_thread():
            return mean_placements(self._estimate, group)

    @cached_property
    def misfit(self) -> Misfit | None:
        """Where the model plainly misfits the healthy, if it does."""
        with one_thread():
            return plain_misfit(self._estimate, self.healthy)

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

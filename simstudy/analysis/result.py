"""One estimator fitted to one dataset."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from simstudy.analysis import diagnostics, indices, ranges, specific
from simstudy.analysis.dataset import Dataset, Marker, check_covariates
from simstudy.analysis.indices import scalar
from simstudy.analysis.method import Method, one_thread
from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.estimands import standard_estimands
from simstudy.core.estimate import Estimate, Interval, Posterior
from simstudy.core.grids import FPF
from simstudy.core.measure import Statistic, evaluate, measure
from simstudy.core.options import Fraction
from simstudy.core.samples import Array, Covariates
from simstudy.errors import InputError, NotApplicable
from simstudy.validation import validated

_ROWS_AT_ONCE = 1000
_SHORTEST_CHAIN = 8  # that R-hat is defined for


class Result:
    """`aauc` and `paauc` have `estimate`, `low` and `high`; `aroc` is a DataFrame of them along `fpf`."""

    def __init__(self, data: Dataset, marker: Marker, method: Method, *, adjusted: bool = True) -> None:
        self.data, self.marker, self.method = data, marker, method
        self.healthy, self.diseased = data.samples(marker, adjusted=adjusted)
        with one_thread():
            self._estimate = method.fit(self.healthy, self.diseased)
            found = standard_estimands(self._estimate, self.diseased, level=method.level, paauc_fpf=method.paauc_fpf)
        self.aauc, self.paauc = scalar(found["aauc"]), scalar(found["paauc"])
        self.aroc = pd.DataFrame({"fpf": FPF, **found["aroc"]._asdict()})
        self.diagnostics: dict[str, Any] = dict(self._estimate.diagnostics)
        self.convergence: pd.DataFrame | None = None
        if self.is_bayesian and self._posterior.chains > 1 and self.traces["AAUC"].shape[1] >= _SHORTEST_CHAIN:
            self.convergence = diagnostics.convergence(self.traces)
            self.diagnostics |= {
                "rhat": float(self.convergence["rhat"].max()),
                "ess": float(self.convergence["ess"].min()),
            }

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
            if share or (best := indices.youden(batch)) is None:
                return batch.threshold(x, share) if share else None
            return batch.threshold(x, best[:, 1:2] if len(best) > 1 else float(best[0, 1]))

        def at(x: Covariates) -> Interval:
            if not (found := self.measure({"": partial(threshold, x)})):
                raise NotApplicable(f"{self.method.estimator.name} gives no thresholds")
            estimate, low, high = map(self.marker.original, found[""])
            return Interval(estimate, *((high, low) if self.marker.lower_is_diseased else (low, high)))

        return self._by_row(frame, at)

    def specific_auc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific AUC for each row."""
        return self._by_row(frame, partial(self._specific, specific.specific_auc))

    def specific_roc(self, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """The covariate-specific ROC curve: for each row, 101 rows along `fpf`."""
        return self._by_row(frame, partial(self._specific, specific.specific_roc), along_fpf=True)

    def _specific(self, summary: Any, x: Covariates) -> Interval:
        with one_thread():
            return summary(self._estimate, self._of_diseased, self.diseased, x, self.method.level)

    @cached_property
    def _of_diseased(self) -> Estimate:
        check_covariates(self.diseased, "diseased")
        try:
            return self.method.fit(self.diseased, self.diseased, "diseased")
        except InputError as error:
            raise InputError(f"in the model of the diseased: {str(error).replace('healthy', 'diseased')}") from None

    @property
    def diseased_diagnostics(self) -> Mapping[str, Any]:
        """Those of the same model fitted to the diseased, which covariate-specific curves use."""
        return self._of_diseased.diagnostics

    def _by_row(self, frame: pd.DataFrame | None, compute: Any, along_fpf: bool = False) -> pd.DataFrame:
        frame = ranges.grid(self.healthy) if frame is None else pd.DataFrame(frame)
        x, complete = self.data.covariates_of(frame, list(self.healthy.x))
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
        return self._estimate.posterior is not None

    @property
    def _posterior(self) -> Posterior:
        if self._estimate.posterior is None:
            raise NotApplicable(f"{self.method.estimator.name} has no posterior to check")
        return self._estimate.posterior

    @cached_property
    def traces(self) -> dict[str, Array]:
        """Quantities that no relabelling of components changes, (chains, draws a chain)."""
        own = dict(self._posterior.traces())
        areas = {"AAUC": partial(Batch.area, limit=1.0), "pAAUC": partial(Batch.area, limit=self.method.paauc_fpf)}
        shape = self._posterior.chains, -1
        return own | {
            name: v.draws().reshape(shape) for name, v in evaluate(self._estimate, self.diseased, areas).items()
        }

    @cached_property
    def predictive_checks(self) -> diagnostics.PredictiveChecks:
        return diagnostics.predictive_checks(
            self._posterior, self.healthy.y, seeds.generator(self.method.seed, "checks")
        )

    @property
    def warnings(self) -> list[str]:
        if not self.diagnostics.get("rhat", 0) > diagnostics.WORST_RHAT:
            return []
        return [
            f"The chains of {self.method.estimator.name} disagree (R-hat {self.diagnostics['rhat']:.2f}, above"
            f" {diagnostics.WORST_RHAT}). Do not rely on this fit: raise burn_in and draws, or simplify the model."
        ]

"""The summary and report of one or more fits to a dataset."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from simstudy.analysis import indices, shown
from simstudy.analysis.dataset import Dataset
from simstudy.analysis.method import Method, estimator_for
from simstudy.analysis.result import Result
from simstudy.analysis.shown import Shown, drawn, interval_table
from simstudy.core.estimate import Interval
from simstudy.errors import NotApplicable
from simstudy.report.page import Plot, Section
from simstudy.report.tables import Table

POOLED = "pooled"
_TABULATED = [0.1, 0.5, 0.9]  # the quantiles of the covariate at which tables give values
_FORMATS = {"waic": ".1f", "lpml": ".1f", "rhat": ".3f", "ess": ".0f"}
_TITLES = {"waic": "WAIC", "lpml": "LPML", "rhat": "R-hat", "ess": "ESS"}


@dataclass(frozen=True)
class Wishes:
    """What a summary shows beyond the curve and its areas."""

    fpf: float = 0.1
    tpf: float = 0.8
    youden: bool = False
    specific: bool = False


class Summary(Shown):
    """Fits by (level of `within`, estimator); the level is None without `within`."""

    def __init__(
        self, data: Dataset, fits: Mapping[tuple[str | None, str], Result], within: str | None, wishes: Wishes
    ):
        self.data, self._fits, self._within, self._wishes = data, dict(fits), within, wishes
        self._first = next(iter(fits.values()))

    def title(self) -> str:
        marker = self._first.marker
        scale = " (log scale)" * marker.log + " (lower is diseased)" * marker.lower_is_diseased
        within = f", within {self._within}" if self._within else ""
        return (
            f"{marker.name}{scale} as a marker of {self.data.statement.status}, {shown.adjustment(self.data)}{within}"
        )

    def notices(self) -> list[str]:
        return [
            f"Warning: {self._place(level)}{text}" for (level, _), fit in self._fits.items() for text in fit.warnings
        ]

    def _place(self, level: str | None) -> str:
        return f"{self._within} = {level}: " if self._within else ""

    def _keys(self, level: str | None, name: str) -> dict[str, Any]:
        return {**({self._within: level} if self._within else {}), "Estimator": name}

    @cached_property
    def _with_pooled(self) -> dict[tuple[str | None, str], Result]:
        """The fits, and after each level's the curve that ignores covariates."""
        fits: dict[tuple[str | None, str], Result] = {}
        for level, fit in {level: fit for (level, _), fit in self._fits.items()}.items():
            fits |= {key: each for key, each in self._fits.items() if key[0] == level}
            if fit.healthy.x and (level, POOLED) not in fits:
                # Without covariates sp_empirical is the empirical ROC curve, and it can resample clusters.
                plain = estimator_for("sp_empirical" if self.data.statement.cluster else POOLED)
                method = Method(plain, {}, fit.method.seed, fit.method.level, fit.method.paauc_fpf)
                fits[level, POOLED] = Result(fit.data, fit.marker, method, adjusted=False)
        return fits

    @cached_property
    def _indices(self) -> dict[tuple[str | None, str], dict[str, Interval]]:
        asked = {"tpf_at_fpf": indices.tpf_at(self._wishes.fpf), "fpf_at_tpf": indices.fpf_at(self._wishes.tpf)}
        found = {}
        for key, fit in self._with_pooled.items():
            points = {name: indices.scalar(value) for name, value in fit.measure(asked).items()}
            youden = {f"youden_{name}": v for name, v in fit.youden().items()} if self._wishes.youden else {}
            found[key] = {"aauc": fit.aauc, "paauc": fit.paauc, **points, **youden}
        return found

    @property
    def _target(self) -> float | Literal["youden"]:
        return "youden" if self._wishes.youden else self._wishes.fpf

    def _each(self, compute: Any) -> Iterator[tuple[str | None, str, Result, Any]]:
        """`compute(fit)` for each fit that provides it."""
        for (level, name), fit in self._fits.items():
            with suppress(NotApplicable):
                yield level, name, fit, compute(fit)

    @cached_property
    def _thresholds(self) -> list[tuple[str | None, str, Result, pd.DataFrame]]:
        return list(self._each(lambda fit: fit.thresholds(fit.grid(quantiles=_TABULATED), self._target)))

    @cached_property
    def _specific_aucs(self) -> list[tuple[str | None, str, Result, pd.DataFrame]]:
        if not self._wishes.specific:
            return []
        return [(*key, fit, fit.specific_auc(fit.grid(quantiles=_TABULATED))) for key, fit in self._fits.items()]

    def fields(self) -> dict[str, Any]:
        by_row = {"thresholds": self._thresholds, "specific_auc": self._specific_aucs}
        fits = [
            {
                "estimator": name,
                **({"within": {self._within: level}} if self._within else {}),
                **self._indices[level, name],
                "pooled": self._indices.get((level, POOLED)),
                **shown.counts(fit.data),
                "n_outside": fit.outside,
                "diagnostics": fit.diagnostics,
                "warnings": fit.warnings,
                **{key: rows for key, found in by_row.items() for *_, each, rows in found if each is fit},
                "aroc": fit.aroc,
            }
            for (level, name), fit in self._fits.items()
        ]
        method, wishes = self._first.method, self._wishes
        settings = {"seed": method.seed, "level": method.level, "paauc_fpf": method.paauc_fpf}
        settings |= {"fpf": wishes.fpf, "tpf": wishes.tpf}
        return {
            "marker": self._first.marker.name,
            **settings,
            **({"fits": fits} if fits[1:] or self._within else fits[0]),
        }

    def sections(self) -> list[Section]:
        sections = [self._accuracy(), self._threshold_section(), self._specific_section(), self._checks()]
        return [section for section in sections if section.tables]

    def _accuracy(self) -> Section:
        method, wishes = self._first.method, self._wishes
        titles = {
            "aauc": "AAUC",
            "paauc": f"pAAUC to FPF {method.paauc_fpf:g}",
            "tpf_at_fpf": f"TPF at FPF {wishes.fpf:g}",
            "fpf_at_tpf": f"FPF at TPF {wishes.tpf:g}",
        }
        youden = {"youden_index": "Youden index", "youden_fpf": "FPF", "youden_tpf": "TPF"}

        def table(name: str, caption: str, columns: dict[str, str]) -> Table:
            rows = [
                {**self._keys(*key), **{t: found[k] for k, t in columns.items()}}
                for key, found in self._indices.items()
            ]
            return interval_table(name, caption, rows)

        ignoring = " pooled ignores the covariates." if self._first.healthy.x else ""
        tables = [table("accuracy", f"Accuracy, with {100 * method.level:g}% intervals.{ignoring}", titles)]
        tables += [table("youden", "Where TPF - FPF is largest.", youden)] if wishes.youden else []
        text = shown.describe_rows(self.data)
        if self._first.healthy.continuous:
            outside = sum({level: fit.outside for (level, _), fit in self._fits.items()}.values())
            text += f"\n{outside:,} of the diseased lie outside the healthy range of the covariates"
            text += ", where the model extrapolates." if outside else "."

        def curves() -> pd.DataFrame:
            fits = self._with_pooled.items()
            return pd.concat(fit.aroc.assign(panel=self._place(level)[:-2], line=name) for (level, name), fit in fits)

        plot = Plot("aroc", "Adjusted and pooled ROC curves, with pointwise intervals.", drawn("roc_curves", curves))
        return Section("Accuracy", text, [plot], tables)

    def _row_table(self, name: str, caption: str, title: str, found: list[Any]) -> list[Table]:
        rows = [
            {
                **self._keys(level, estimator),
                **dict(zip(rows.columns[:-3], row, strict=False)),
                title: Interval(*row[-3:]),
            }
            for level, estimator, _, rows in found
            for row in rows.itertuples(index=False)
        ]
        return [interval_table(name, caption, rows)] if rows else []

    def _along(self, name: str, label: str, compute: Any) -> list[Plot]:
        """A figure for each continuous covariate, with a panel for each level; without any, one across the levels."""
        healthy = self._first.healthy
        split = healthy.by or next(iter(healthy.factors), None)

        def plot(k: int, along: str | None) -> Plot:
            def panels(level: str | None, rows: pd.DataFrame) -> Any:
                return self._place(level) + (f"{split} = " + rows[split].astype(str) if split and along else "")

            def rows() -> pd.DataFrame:
                found = self._each(lambda fit: compute(fit, fit.grid(along)))
                table = pd.concat(
                    each.iloc[:, -3:].assign(
                        at=each[along] if along else each[split].astype(str) if split else "",
                        panel=panels(level, each),
                        line=line,
                    )
                    for level, line, _, each in found
                )
                return table.assign(panel=table["panel"].str.removesuffix(": "))

            held = " Other covariates are at their median or commonest level." * (
                len(healthy.x) > 1 + bool(split and along)
            )
            caption = f"{label}, with pointwise intervals.{held}"
            return Plot(name + (f"_{k + 1}" if k else ""), caption, drawn("bands", rows, along or split or "", label))

        return [plot(k, along) for k, along in enumerate(healthy.continuous or [None])]

    def _threshold_section(self) -> Section:
        marker, target = self._first.marker, self._target
        where = "the Youden index" if target == "youden" else f"FPF {target:g}"
        caption = f"Thresholds at {where}. A test is positive {'below' if marker.lower_is_diseased else 'above'} them."
        plots = self._along(
            "thresholds", f"Threshold of {marker.name} at {where}", lambda fit, rows: fit.thresholds(rows, target)
        )
        return Section(
            "Thresholds", plots=plots, tables=self._row_table("thresholds", caption, "Threshold", self._thresholds)
        )

    def _specific_section(self) -> Section:
        def curves() -> pd.DataFrame:
            parts = []
            for (level, name), fit in self._fits.items():
                rows = fit.specific_roc(fit.grid(quantiles=_TABULATED)).round(dict.fromkeys(fit.healthy.continuous, 2))
                varied = [column for column in fit.healthy.x if rows[column].nunique() > 1]
                titles = [", ".join(f"{key} = {row[key]}" for key in varied) for _, row in rows.iterrows()]
                parts.append(
                    rows.iloc[:, -4:].assign(panel=[self._place(level) + title for title in titles], line=name)
                )
            return pd.concat(parts)

        plots = self._along("specific_auc", "Covariate-specific AUC", Result.specific_auc)
        plots.append(
            Plot(
                "specific_roc", "Covariate-specific ROC curves, with pointwise intervals.", drawn("roc_curves", curves)
            )
        )
        tables = self._row_table("specific_auc", "Covariate-specific AUCs.", "AUC", self._specific_aucs)
        return Section("Covariate-specific accuracy", plots=plots, tables=tables)

    def _checks(self) -> Section:
        numbers, knots, predictive, plots = [], [], [], []
        for k, ((level, name), fit) in enumerate(self._fits.items()):
            keys, suffix = self._keys(level, name), f"_{k + 1}" if k else ""
            found = {
                _TITLES.get(key, key): _rounded(key, v)
                for key, v in fit.diagnostics.items()
                if isinstance(v, int | float)
            }
            numbers += [keys | found] if found else []
            for row in fit.diagnostics.get("knot_choice", []):
                chosen = {"Chosen": "yes" if row["knots"] == fit.diagnostics["knots"] else ""}
                knots.append(keys | {_TITLES.get(key, key): _rounded(key, v) for key, v in row.items()} | chosen)
            if fit.is_bayesian:
                checks, of = fit.predictive_checks, f"{self._place(level)}{name}"
                for statistic, observed, *limits, above in checks.table.itertuples(index=False):
                    row = {
                        "Statistic": statistic,
                        "Observed": observed,
                        "Replicated": Interval(*limits),
                        "Share above": above,
                    }
                    predictive.append(keys | row)
                scale = "-" * fit.marker.lower_is_diseased + "log " * fit.marker.log + fit.marker.name
                figure = drawn("predictive", scale, checks.edges, checks.densities, checks.statistics, name)
                plots.append(
                    Plot(
                        f"predictive{suffix}", f"{of}: the healthy marker beside the model's replicates of it.", figure
                    )
                )
                plots.append(
                    Plot(
                        f"traces{suffix}",
                        f"{of}: the chains, which should overlap.",
                        drawn("traces", lambda fit=fit: fit.traces),
                    )
                )
        tables = [
            (
                "model",
                "The model of the healthy marker. Lower WAIC and higher LPML are better; R-hat should be near 1.",
                numbers,
            ),
            ("knots", "The choice of interior knots.", knots),
            (
                "predictive",
                "Posterior predictive checks. A share near 0 or 1 shows that the model misfits.",
                predictive,
            ),
        ]
        return Section("Model checks", plots=plots, tables=[interval_table(*table) for table in tables if table[-1]])


def _rounded(key: str, value: float) -> str:
    return format(value, _FORMATS.get(key, ".4g"))

"""The part of a summary that asks whether to trust the fits."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from simstudy.analysis.result import Group, Result
from simstudy.analysis.summary import LabelledResult
from simstudy.core.estimate import Interval
from simstudy.report import fit_figures
from simstudy.report.analysis_report import interval_table
from simstudy.report.fit_charts import residual_rows
from simstudy.report.page import Plot, Section

_KNOWN = {"waic": ("WAIC", ".1f"), "lpml": ("LPML", ".1f"), "rhat": ("R-hat", ".3f"), "ess": ("ESS", ".0f")}
_KNOWN |= {"scale": ("Scale", ""), "wild_share": ("Wild share", ".4f"), "sweeps": ("Sweeps", "")}
_HINTS = {"WAIC": " Lower WAIC and higher LPML are better.", "R-hat": " R-hat should be near 1."}
_CAPTIONS = {
    "model": "The model of the healthy marker.",
    "knots": "The choice of interior knots.",
    "predictive": "Posterior predictive checks. A share near 0 or 1 shows that the model misfits.",
}


def model_checks(fits: Sequence[LabelledResult]) -> Section:
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _CAPTIONS}
    plots: list[Plot] = []
    for k, fit in enumerate(fits):
        diagnostics = fit.result.diagnostics
        if numbers := _numbers(diagnostics):
            rows["model"].append(fit.keys | numbers)
        for tried in diagnostics.get("knot_choice", []):
            chosen = "yes" if tried["knots"] == diagnostics["knots"] else ""
            rows["knots"].append({**fit.keys, **_numbers(tried), "Chosen": chosen})
        if fit.result.is_bayesian:
            for statistic, observed, *limits, above in fit.result.predictive_checks.table.itertuples(index=False):
                found = {"Observed": observed, "Replicated": Interval(*limits), "Share above": above}
                rows["predictive"].append({**fit.keys, "Statistic": statistic, **found})
            plots += _plots(fit, f"_{k + 1}" if k else "")
    hints = "".join(hint for key, hint in _HINTS.items() if any(key in row for row in rows["model"]))
    captions = _CAPTIONS | {"model": _CAPTIONS["model"] + hints}
    tables = [interval_table(name, caption, rows[name]) for name, caption in captions.items() if rows[name]]
    return Section("Model checks", plots=plots, tables=tables)


def checks_of(result: Result, groups: Sequence[Group]) -> dict[str, Any]:
    """For the JSON."""
    return {
        "convergence": result.convergence,
        "predictive_checks": result.predictive_checks.table if result.is_bayesian else None,
        "residuals": [row for group in groups for row in residual_rows(result, group)],
    }


def _numbers(diagnostics: Mapping[str, Any]) -> dict[str, str]:
    shown = {
        key: _KNOWN.get(key, (key, ".4g"))
        for key, value in diagnostics.items()
        if key in _KNOWN or isinstance(value, int | float)
    }
    return {title: format(diagnostics[key], form) for key, (title, form) in shown.items()}


def _plots(fit: LabelledResult, suffix: str) -> Iterator[Plot]:
    result, name = fit.result, ", ".join(filter(None, [fit.estimator, fit.place()]))
    checks, marker = result.predictive_checks, result.marker
    modelled = "-" * marker.scale.lower_is_diseased + "log " * marker.scale.log + marker.name
    figure = partial(fit_figures.predictive, modelled, checks.edges, checks.densities, checks.statistics, fit.estimator)
    yield Plot(f"predictive{suffix}", f"{name}: the healthy marker beside the model's replicates of it.", figure)
    yield Plot(
        f"traces{suffix}", f"{name}: the chains, which should overlap.", lambda: fit_figures.traces(result.traces)
    )

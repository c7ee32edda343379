"""The part of a summary that asks whether to trust the fits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from simstudy.analysis.entry import Entry
from simstudy.analysis.shown import drawn, interval_table
from simstudy.core.estimate import Interval
from simstudy.report.page import Plot, Section

_KNOWN = {"waic": ("WAIC", ".1f"), "lpml": ("LPML", ".1f"), "rhat": ("R-hat", ".3f"), "ess": ("ESS", ".0f")}
_KNOWN |= {"scale": ("Scale", ""), "wild_share": ("Wild share", ".4f"), "sweeps": ("Sweeps", "")}
_CAPTIONS = {
    "model": "The model of the healthy marker. Lower WAIC and higher LPML are better; R-hat should be near 1.",
    "knots": "The choice of interior knots.",
    "predictive": "Posterior predictive checks. A share near 0 or 1 shows that the model misfits.",
}


def model_checks(entries: Sequence[Entry]) -> Section:
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in _CAPTIONS}
    plots: list[Plot] = []
    for k, entry in enumerate(entries):
        diagnostics = entry.result.diagnostics
        if numbers := _numbers(diagnostics):
            rows["model"].append(entry.keys | numbers)
        for tried in diagnostics.get("knot_choice", []):
            chosen = "yes" if tried["knots"] == diagnostics["knots"] else ""
            rows["knots"].append({**entry.keys, **_numbers(tried), "Chosen": chosen})
        if entry.result.is_bayesian:
            for statistic, observed, *limits, above in entry.result.predictive_checks.table.itertuples(index=False):
                found = {"Observed": observed, "Replicated": Interval(*limits), "Share above": above}
                rows["predictive"].append({**entry.keys, "Statistic": statistic, **found})
            plots += _plots(entry, f"_{k + 1}" if k else "")
    tables = [interval_table(name, caption, rows[name]) for name, caption in _CAPTIONS.items() if rows[name]]
    return Section("Model checks", plots=plots, tables=tables)


def _numbers(diagnostics: Mapping[str, Any]) -> dict[str, str]:
    shown = {
        key: _KNOWN.get(key, (key, ".4g"))
        for key, value in diagnostics.items()
        if key in _KNOWN or isinstance(value, int | float)
    }
    return {title: format(diagnostics[key], form) for key, (title, form) in shown.items()}


def _plots(entry: Entry, suffix: str) -> Iterator[Plot]:
    result, name = entry.result, ", ".join(filter(None, [entry.estimator, entry.place()]))
    checks, marker = result.predictive_checks, result.marker
    modelled = "-" * marker.lower_is_diseased + "log " * marker.log + marker.name
    figure = drawn("predictive", modelled, checks.edges, checks.densities, checks.statistics, entry.estimator)
    yield Plot(f"predictive{suffix}", f"{name}: the healthy marker beside the model's replicates of it.", figure)
    yield Plot(f"traces{suffix}", f"{name}: the chains, which should overlap.", drawn("traces", lambda: result.traces))

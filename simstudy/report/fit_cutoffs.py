"""The part of a summary about cut-offs that the user gives."""

from collections.abc import Sequence
from typing import Any

from simstudy.analysis.summary import LabelledResult
from simstudy.report.analysis_report import interval_table
from simstudy.report.fit_profiles import Profile
from simstudy.report.page import Section


class AtCutoff:
    """The FPF and the TPF at one cut-off. Without covariates, the profiles are empty."""

    def __init__(self, cutoff: float, fits: Sequence[LabelledResult]) -> None:
        self.cutoff, self.text = cutoff, f"{cutoff:.12g}"
        fits = [fit for fit in fits if fit.result.healthy.x]
        name, label = f"at_{self.text}", f"at the cut-off {self.text}"
        self.fpf = Profile(f"fpf_{name}", f"FPF {label}", lambda result, x: result.fpf_at_cutoff(cutoff, x), fits)
        self.tpf = Profile(f"tpf_{name}", f"TPF {label}", lambda result, x: result.tpf_at_cutoff(cutoff, x), fits)

    def fields(self, fit: LabelledResult) -> dict[str, Any]:
        by_covariates = {"fpf_by_covariates": self.fpf.records(fit), "tpf_by_covariates": self.tpf.records(fit)}
        return {"cutoff": self.cutoff, **fit.result.at_cutoff(self.cutoff), **by_covariates}


def cutoff_section(cutoffs: Sequence[AtCutoff], fits: Sequence[LabelledResult], side: str) -> Section:
    overall, by_covariates, plots = [], [], []
    for each in cutoffs:
        for fit in {fit.place(): fit for fit in fits}.values():  # no estimator has a part in these
            rates = fit.result.at_cutoff(each.cutoff)
            overall.append({**fit.within, "Cut-off": each.text, "FPF": rates["fpf"], "TPF": rates["tpf"]})
        for (fit, x, fpf), (*_, tpf) in zip(each.fpf.tabulated, each.tpf.tabulated, strict=True):
            by_covariates.append({**fit.keys, "Cut-off": each.text, **x, "FPF": fpf, "TPF": tpf})
        plots += [*each.fpf.plots(), *each.tpf.plots()] if each.fpf.tabulated else []
    tables = [
        interval_table("cutoffs", f"One cut-off for everyone: the observed shares who lie {side} it.", overall),
        interval_table("cutoffs_by_covariates", "The same by the covariates, from the models.", by_covariates),
    ]
    return Section("Cut-offs", plots=plots, tables=[table for table in tables if len(table.shown)])

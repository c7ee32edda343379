"""`simstudy.run`: a study from its name to its report."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from simstudy.config.study import load_study
from simstudy.engine.pool import parallel_map
from simstudy.engine.running import run_fits
from simstudy.errors import InputError, unknown
from simstudy.overrides import Override, parse_overrides
from simstudy.scoring.results import Results, derive
from simstudy.store.folder import STUDY_FILE, read_study
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study.spec import Study


def open_study(name: str, overrides: list[Override], out: str | PathLike[str] | None) -> tuple[Study, Path]:
    """The study and its results folder. A `study.yaml` stands for the very study that it records."""
    if Path(name).name != STUDY_FILE or Path(name).parent.name == "conf":
        study = load_study(name, overrides, Path.cwd())
    else:
        study = read_study(Path(name).parent)
        if overrides or study != study.with_current_sources():
            raise InputError(f"{name} runs only as it was recorded, with the same code and no overrides")
    return study, Path(out) if out else Path("results", study.name)


def finish(folder: Path, *, report: bool, jobs: int | None, versus: str | None = None) -> Results:
    """Derive and save the tables, and write the report if it is wanted."""
    study = read_study(folder)
    if versus and versus not in study.estimators:
        raise unknown("estimator", versus, study.estimators)
    study = study.model_copy(update={"versus": versus or study.versus})
    save_truths(lacking_truths(study, study.scenarios, folder))
    results = derive(folder, study)
    results.save()
    if report:
        from simstudy.report.study_page import write_report  # the plotting libraries take seconds to load

        print(f"Report: {write_report(results, partial(parallel_map, jobs=jobs))}")
    return results


def run(
    study: str,
    *overrides: str,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    report: bool = True,
    retry_failed: bool = False,
    **settings: Any,
) -> Results:
    """Do what `simstudy run` does, and return the tables.

    Overrides are words as on the command line, such as "estimators.bnp.knots=0", or keywords, such as
    `replicates=20` and `scenarios=["I", "VII"]`.
    """
    keywords = [Override(key.split("."), value) for key, value in settings.items()]
    resolved, folder = open_study(str(study), parse_overrides(overrides) + keywords, out)
    if run_fits(resolved, folder, jobs=jobs, retry_failed=retry_failed)["missing"]:
        raise KeyboardInterrupt("stopped; the finished fits are saved, and the same call resumes")
    return finish(folder, report=report, jobs=jobs)

"""`simstudy.run`: a study from its name to its report."""

from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from simstudy.config.study import load_study
from simstudy.engine.pool import parallel_map
from simstudy.engine.running import run_fits
from simstudy.errors import InputError
from simstudy.files import STUDY_FILE
from simstudy.overrides import Override, parse_overrides
from simstudy.report.ownership import STUDY, ReportFolder
from simstudy.scoring.results import Results, derive, require_own_tables
from simstudy.store.archive import thawed, with_archive
from simstudy.store.folder import SUBMISSIONS, claim, existing_study, read_study
from simstudy.store.parts import Store
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study import plan
from simstudy.study.shards import Shard
from simstudy.study.spec import FORMAT, Study


def open_study(name: str, overrides: list[Override], out: str | PathLike[str] | None) -> tuple[Study, Path]:
    """The study and its results folder. A `study.yaml` stands for the very study that it records."""
    if Path(name).name != STUDY_FILE or Path(name).parent.name == "conf":
        study = load_study(name, overrides, Path.cwd())
    elif overrides:
        raise InputError(f"{name} runs only as it was recorded, with no overrides")
    else:
        study = _recorded_study(Path(name).parent.resolve())
    return study, Path(out) if out else Path("results", study.name)


def _recorded_study(folder: Path) -> Study:
    """It reads the user's files from their frozen copy, or else from the folder's archive."""
    study = read_study(folder)
    if folder.parent.name == SUBMISSIONS:
        study = with_archive(study, folder.parents[1]).model_copy(update={"thawed": str(folder)})
    elif study.format == FORMAT:
        study = thawed(study, plan.records_in_use(study, Store(folder, repair=False)))
    if study.format != FORMAT or not study.is_of_this_simstudy():
        made_by = study.versions.get("simstudy", "of another version")
        raise InputError(f"{folder / STUDY_FILE} is from simstudy {made_by}, whose results differ from this one's")
    return study


def require_room(folder: Path, *, tables: bool, report: bool) -> None:
    """Refuse, before any work, a folder in which a file of the user's could be replaced."""
    if folder.is_dir() and tables:
        require_own_tables(folder)
    if folder.is_dir() and report:
        ReportFolder(folder, STUDY)


def finish(study: Study, folder: Path, *, report: bool, jobs: int | None) -> Results:
    """Derive and save the study's tables, and write the report if it is wanted."""
    each = partial(parallel_map, jobs=jobs)
    save_truths(lacking_truths(study, study.scenarios, folder, each))
    results = derive(folder, study, each=each)
    results.save()
    if report:
        from simstudy.report.selection import Selection
        from simstudy.report.study_page import write_report  # the plotting libraries take seconds to load

        print(f"Report: {write_report(Selection(results), ReportFolder(folder, STUDY), each)}")
    return results


def run_study(
    study: Study, folder: Path, *, jobs: int | None, report: bool, retry_failed: bool, shard: Shard | None = None
) -> tuple[Study, dict[str, int]]:
    """The fits, without the tables. Returns what `run_fits` does."""
    existing_study(folder, study)
    require_room(folder, tables=not shard, report=report and not shard)
    study, counts = run_fits(study, folder, jobs=jobs, shard=shard, retry_failed=retry_failed)
    if not shard and not counts["missing"]:
        claim(folder, study)  # again, since the tables will be this run's, whatever has run there meanwhile
    return study, counts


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
    resolved, counts = run_study(resolved, folder, jobs=jobs, report=report, retry_failed=retry_failed)
    if counts["missing"]:
        raise KeyboardInterrupt("stopped; the finished fits are saved, and the same call resumes")
    return finish(resolved, folder, report=report, jobs=jobs)

"""A study as a Slurm array, and a report job that follows it."""

import itertools
import shlex
import shutil
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from simstudy.errors import InputError
from simstudy.files import STUDY_FILE
from simstudy.kernels.jit import compile_all
from simstudy.plugins.finding import CODE_FOLDERS, built_in
from simstudy.store.archive import thawed
from simstudy.store.folder import SUBMISSIONS, claim, write_study
from simstudy.store.parts import Store
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study import plan
from simstudy.study.shards import shard_of
from simstudy.study.spec import Study

MOST_TASKS = 1001  # Slurm's default MaxArraySize
_REPORT_MEMORY = "4G"
_LARGEST_COMPANION = 50_000_000  # bytes


@dataclass(frozen=True)
class Submission:
    study: Study
    folder: Path  # of the results
    frozen: Path  # the copy of the study that the jobs run
    tasks: list[int]  # the shards that still have work
    scripts: dict[str, str]


def prepare(study: Study, folder: Path, tasks: int, *, retry_failed: bool = False) -> Submission:
    """Work out the scripts. Nothing is written."""
    if not 1 <= tasks <= MOST_TASKS:
        raise InputError(f"--tasks cannot be {tasks}: give 1 to {MOST_TASKS}, the most that Slurm takes by default")
    store = Store(folder, repair=False)
    fits = plan.ledger(study := plan.with_files_of_fits(study, store), store)
    wanted = np.unique(shard_of(study, fits, tasks)[plan.to_run(fits, retry_failed)]).tolist()
    folder, cluster = folder.resolve(), study.cluster
    frozen = folder / SUBMISSIONS / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(study.root, "runners"), built_in("runners")]), trim_blocks=True
    )
    environment.filters["quote"] = lambda value: shlex.quote(str(value))

    def script(purpose: str, words: list[Any], shards: int | None, directives: dict[str, Any]) -> str:
        given = {
            **directives,
            "partition": cluster.partition,
            "account": cluster.account,
            "cpus-per-task": cluster.cpus,
        }
        return environment.get_template("slurm.sh.jinja").render(
            directives={option: value for option, value in given.items() if value is not None},
            purpose=purpose,
            setup=cluster.setup,
            folder=frozen,
            command=[sys.executable, "-P", "-m", "simstudy", *words],
            shards=shards,
        )

    array = _ranges(wanted) + (f"%{cluster.throttle}" if cluster.throttle else "")
    fitting = {
        "job-name": study.name,
        "array": array,
        "output": "fits-%a.log",
        "time": cluster.time,
        "mem": cluster.memory,
    }
    reporting: dict[str, Any] = {
        "job-name": f"{study.name}-report",
        "output": "report.log",
        "time": cluster.report_time,
    }
    # Where the tasks need no request for memory, the scheduler may not take one.
    reporting["mem"] = cluster.report_memory or (_REPORT_MEMORY if cluster.memory else None)
    running = ["run", STUDY_FILE, "--out", folder, *(["--retry-failed"] if retry_failed else [])]
    scripts = {
        "fits.sh": script("Each task runs one shard.", running, tasks, fitting),
        "report.sh": script("Follows the array, however its tasks end.", ["report", folder], None, reporting),
    }
    return Submission(study, folder, frozen, wanted, scripts)


def _ranges(numbers: list[int]) -> str:
    """[0, 1, 2, 5] -> '0-2,5'."""
    runs = ([n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def require_none_queued(folder: Path) -> None:
    """Another array would do the fits of the one that is waiting or running a second time."""
    if not (folder / SUBMISSIONS).exists() or not shutil.which("squeue"):
        return
    words = ["squeue", "--noheader", "--all", "--format=%F|%K|%Z"]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"squeue cannot tell whether the study is queued already: {' '.join(done.stderr.split())}")
    for array, task, place in (line.split("|", 2) for line in done.stdout.splitlines() if line.count("|") >= 2):
        if task != "N/A" and Path(place).parent == folder.resolve() / SUBMISSIONS:
            raise InputError(f"array {array} is still queued for {folder}; wait for it to end, or `scancel {array}`")


def submit(submission: Submission) -> tuple[str, str]:
    """Freeze the study, submit both jobs, and return their numbers."""
    if not shutil.which("sbatch"):
        raise InputError("sbatch is not on the PATH; submit from a Slurm login node, or see the script with --dry-run")
    study, folder, frozen = submission.study, submission.folder, submission.frozen
    truths = lacking_truths(study, study.scenarios, folder)
    claim(folder, study)
    save_truths(truths)
    _freeze(study, folder, frozen)
    for name, script in submission.scripts.items():
        (frozen / name).write_text(script)
    compile_all()
    array = _sbatch(frozen, "fits.sh")
    try:
        return array, _sbatch(frozen, f"--dependency=afterany:{array}", "report.sh")  # afterok would wait for ever
    except InputError as refusal:
        report = shlex.join(["simstudy", "report", str(folder)])
        raise InputError(f"array {array} is queued, but {refusal}. When it has ended, run: {report}") from None


def _freeze(study: Study, folder: Path, frozen: Path) -> None:
    """Copy the files that the study is known to use, and the small ones beside them, which its fits may yet read."""
    root = study.workspace.root
    for path in (path for name in CODE_FOLDERS for path in (root / name).glob("*")):
        if path.is_file() and path.stat().st_size <= _LARGEST_COMPANION:
            (copy := frozen / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    write_study(frozen, thawed(study, plan.records_in_use(study, Store(folder, repair=False)), frozen))


def _sbatch(folder: Path, *words: str) -> str:
    done = subprocess.run(["sbatch", "--parsable", *words], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"sbatch refused {folder / words[-1]}: {' '.join(done.stderr.split())}")
    return done.stdout.strip().partition(";")[0]

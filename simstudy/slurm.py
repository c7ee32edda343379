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
from simstudy.kernels.jit import compile_all
from simstudy.plugins.finding import CODE_FOLDERS, FOLDERS, built_in, locate
from simstudy.plugins.sources import dependencies
from simstudy.store.folder import STUDY_FILE, SUBMISSIONS, claim, existing_study, write_study
from simstudy.store.parts import Store
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study import plan
from simstudy.study.spec import KINDS, Study

MOST_TASKS = 1001  # Slurm's default MaxArraySize
_LARGEST_COMPANION = 50_000_000  # bytes


@dataclass(frozen=True)
class Submission:
    study: Study
    folder: Path  # of the results
    frozen: Path  # the copy of the study that the jobs run
    tasks: list[int]  # the shards that still have work
    scripts: dict[str, str]


def prepare(study: Study, folder: Path, tasks: int) -> Submission:
    """Work out the scripts. Nothing is written."""
    if not 1 <= tasks <= MOST_TASKS:
        raise InputError(f"--tasks cannot be {tasks}: give 1 to {MOST_TASKS}, the most that Slurm takes by default")
    existing_study(folder, study)
    fits = plan.ledger(study, Store(folder, repair=False).index)
    wanted = np.unique(plan.shard_of(study, fits, tasks)[plan.unfinished(fits)]).tolist()
    folder, cluster = folder.resolve(), study.cluster
    frozen = folder / SUBMISSIONS / f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([Path(study.root, "runners"), built_in("runners")]), trim_blocks=True
    )
    environment.filters["quote"] = lambda value: shlex.quote(str(value))

    def script(purpose: str, words: list[Any], shards: int | None, directives: dict[str, Any]) -> str:
        asked = {
            "partition": cluster.partition,
            "account": cluster.account,
            "time": cluster.time,
            "mem": cluster.memory,
        }
        given = {**directives, **asked, "cpus-per-task": cluster.cpus}
        return environment.get_template("slurm.sh.jinja").render(
            directives={option: value for option, value in given.items() if value is not None},
            purpose=purpose,
            setup=cluster.setup,
            folder=frozen,
            command=[sys.executable, "-P", "-m", "simstudy", *words],
            shards=shards,
        )

    array = _ranges(wanted) + (f"%{cluster.throttle}" if cluster.throttle else "")
    fitting = {"job-name": study.name, "array": array, "output": "fits-%a.log"}
    reporting = {"job-name": f"{study.name}-report", "output": "report.log"}
    scripts = {
        "fits.sh": script("Each task runs one shard.", ["run", STUDY_FILE, "--out", folder], tasks, fitting),
        "report.sh": script("Follows the array, however its tasks end.", ["report", folder], None, reporting),
    }
    return Submission(study, folder, frozen, wanted, scripts)


def _ranges(numbers: list[int]) -> str:
    """[0, 1, 2, 5] -> '0-2,5'."""
    runs = ([n for _, n in run] for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def submit(submission: Submission) -> tuple[str, str]:
    """Freeze the study, submit both jobs, and return their numbers."""
    if not shutil.which("sbatch"):
        raise InputError("sbatch is not on the PATH; submit from a Slurm login node, or see the script with --dry-run")
    study, folder, frozen = submission.study, submission.folder, submission.frozen
    # Now, so that the report does not depend on files that may be edited meanwhile.
    truths = lacking_truths(study, study.scenarios, folder)
    _freeze(study, frozen)
    for name, script in submission.scripts.items():
        (frozen / name).write_text(script)
    claim(folder, study)
    save_truths(truths)
    compile_all()
    array = _sbatch(frozen, "fits.sh")
    # afterok would wait for ever after one failed task.
    return array, _sbatch(frozen, f"--dependency=afterany:{array}", "report.sh")


def _freeze(study: Study, frozen: Path) -> None:
    """Copy the user's files of each kind, what they import, and the small files that lie beside them."""
    root = Path(study.root)
    for kind in KINDS:
        own, entries = root / FOLDERS[kind], study.entries(kind)
        beside = [path for path in own.glob("*") if path.is_file() and path.stat().st_size <= _LARGEST_COMPANION]
        used = [path for entry in entries.values() for path in dependencies(locate(kind, entry.name, root), root)]
        for path in beside + [path for path in used if path.is_relative_to(root) and not _installed(path)]:
            (copy := frozen / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    write_study(frozen, study.model_copy(update={"root": str(frozen)}))


def _installed(path: Path) -> bool:
    return any(path.parent == built_in(folder) for folder in [*CODE_FOLDERS, "runners"])


def _sbatch(folder: Path, *words: str) -> str:
    done = subprocess.run(["sbatch", "--parsable", *words], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise InputError(f"sbatch refused {folder / words[-1]}: {' '.join(done.stderr.split())}")
    return done.stdout.strip().partition(";")[0]

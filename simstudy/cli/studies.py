"""Commands that run studies."""

import math
import shlex
from argparse import Namespace
from pathlib import Path

from tabulate import tabulate

from simstudy import slurm
from simstudy.api.studies import finish, open_study, require_room, run_study
from simstudy.cli.parser import Exit
from simstudy.engine.forecast import forecast
from simstudy.engine.replay import replay
from simstudy.engine.running import prepared
from simstudy.engine.verifying import with_last_revisions
from simstudy.errors import InputError, unknown
from simstudy.messages import say
from simstudy.overrides import parse_overrides
from simstudy.store.folder import existing_study, read_study
from simstudy.store.parts import Store
from simstudy.study.keys import Key
from simstudy.study.plan import STATES, in_words
from simstudy.study.settings import group_sizes
from simstudy.study.shards import Shard
from simstudy.study.spec import Study


def _study(arguments: Namespace) -> tuple[Study, Path]:
    return open_study(arguments.study, parse_overrides(arguments.overrides), arguments.out)


def _tell(counts: dict[str, int]) -> Exit:
    shown = [state for state in STATES if counts.get(state) or state == "ok"]
    say("Fits: " + ", ".join(f"{counts[state]:,} {in_words(state)}" for state in shown))
    return Exit.of(counts)


def run_command(arguments: Namespace) -> Exit:
    shard = Shard.parse(arguments.shard) if arguments.shard is not None else None
    study, folder = _study(arguments)
    report = not arguments.no_report
    study, counts = run_study(
        study, folder, jobs=arguments.jobs, report=report, retry_failed=arguments.retry_failed, shard=shard
    )
    if (code := _tell(counts)) == Exit.INCOMPLETE:
        say("Stopped. The finished fits are saved, and the same command resumes.")
    elif not shard:
        finish(study, folder, report=report, jobs=arguments.jobs)
    return code


def report_command(arguments: Namespace) -> None:
    study = read_study(arguments.folder)
    if arguments.overrides and not arguments.out:
        raise InputError("a view needs --out DIR, so that the full report stays as it is")
    if arguments.out:
        from simstudy.api.views import view, view_folder  # the plotting libraries take seconds to load

        view_folder(arguments.out, study)
        shown = view(arguments.folder, *arguments.overrides, **{"versus": arguments.versus} if arguments.versus else {})
        print(f"Report: {shown.save(arguments.out, jobs=arguments.jobs)}")
        _tell(shown.results.counts)
        return
    if arguments.versus and arguments.versus not in study.estimators:
        raise unknown("estimator", arguments.versus, study.estimators)
    require_room(arguments.folder, tables=True, report=True)
    study = study.model_copy(update={"versus": arguments.versus or study.versus})
    _tell(finish(study, arguments.folder, report=True, jobs=arguments.jobs).counts)


def replay_command(arguments: Namespace) -> Exit:
    key = Key(arguments.scenario, *group_sizes(arguments.size), arguments.replicate, arguments.estimator)
    return Exit.of({replay(arguments.folder, key, debug=arguments.pdb, save_data=arguments.save_data): 1})


def plan_command(arguments: Namespace) -> None:
    if arguments.mcse is not None and not 1e-9 < arguments.mcse < 1:
        raise InputError(f"--mcse cannot be {arguments.mcse}: give a number between 0 and 1")
    study, folder = _study(arguments)
    found = forecast(study, folder, arguments.jobs)
    print(f"{study.name} at {study.replicates:,} replicates, from {found.basis}:")
    print(f"  fits to run  {found.to_run:,} of {found.fits:,}")
    print(f"  time         {found.core_hours:.3g} core-hours ({found.core_hours * 60:,.1f} core-minutes) on this CPU")
    print(f"  disk         {found.gigabytes * 1000:,.0f} MB\n")
    headings, rows = ["score", "MCSE, typical cell", "MCSE, worst cell"], []
    if arguments.mcse:
        headings += [f"replicates for {arguments.mcse:g}, typical", "worst"]
    for score, *spreads in found.spread.itertuples():
        needed = [max(math.ceil((sd / arguments.mcse) ** 2), 2) for sd in spreads] if arguments.mcse else []
        rows.append([score, *(sd / math.sqrt(study.replicates) for sd in spreads), *needed])
    print(tabulate(rows, headings, floatfmt=".2g", intfmt=","))
    if found.rough:
        print("\nWith so few replicates these are rough, and a coverage is taken to be near the nominal level.")


def submit_command(arguments: Namespace) -> None:
    study, out = _study(arguments)
    held = existing_study(out, study)
    require_room(out, tables=True, report=True)
    if arguments.dry_run:
        study = with_last_revisions(study, Store(out, repair=False), held)
    else:
        slurm.require_none_queued(out)
        study, _ = prepared(study, out, jobs=None)
    submission = slurm.prepare(study, out, arguments.tasks, retry_failed=arguments.retry_failed)
    folder = shlex.quote(str(submission.folder))
    if not submission.tasks:
        print(f"Nothing is missing. For the report: simstudy report {folder}")
    elif arguments.dry_run:
        print("\n".join(submission.scripts.values()), end="")
    else:
        array, report = slurm.submit(submission)
        print(f"Submitted array {array}, with {len(submission.tasks)} tasks, and report job {report}.")
        print(f"Scripts and logs: {submission.frozen}\nTo follow it: simstudy status {folder}")

"""Doing the fits that a results folder lacks."""

from contextlib import closing
from functools import partial
from pathlib import Path

from simstudy.engine.dispatch import outcomes
from simstudy.engine.pool import parallel_map, worker_count
from simstudy.engine.progress import Progress
from simstudy.engine.verifying import verified, with_last_revisions
from simstudy.kernels.jit import compile_all
from simstudy.messages import say
from simstudy.store.archive import ProvenanceWriter, with_archive
from simstudy.store.columns import Columns
from simstudy.store.folder import claim, existing_study, is_queued
from simstudy.store.parts import Store, Writer
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study import plan
from simstudy.study.shards import Shard, shard_of
from simstudy.study.spec import Study


def prepared(study: Study, folder: Path, jobs: int | None) -> tuple[Study, Store]:
    """The study as it stands against the folder's fits, whose files and estimators may have changed. And those fits."""
    workers, held = worker_count(jobs), existing_study(folder, study)
    store = Store(folder)
    study = plan.with_files_of_fits(with_archive(study, folder), store)
    if not is_queued(study):
        study = with_last_revisions(study, store, held)
    return verified(study, store, workers, is_queued=is_queued(study)), store


def run_fits(
    study: Study, folder: Path, *, jobs: int | None, shard: Shard | None = None, retry_failed: bool = False
) -> tuple[Study, dict[str, int]]:
    """Run what is missing or stale, of the shard's share if one is given.

    Returns the study as it was recorded, and that share's counts by status.
    """
    study, store = prepared(study, folder, jobs)
    index, fits, scenarios = store.index, plan.ledger(study, store), sorted(study.scenarios)
    if others := len(index) - len(plan.rows_in_use(study, fits)):
        say(f"{others:,} stored fits are copies, or are not of this config; they are kept, and not used.")
    if shard:
        fits = fits[shard_of(study, fits, shard.count) == shard.index]
        scenarios = scenarios[shard.index :: shard.count]
    truths = lacking_truths(study, scenarios, folder, partial(parallel_map, jobs=jobs))
    claim(folder, study)
    save_truths(truths)
    wanted = plan.to_run(fits, retry_failed)
    share = f", shard {shard.index}/{shard.count}" if shard else ""
    say(f"{study.name}{share}: {len(fits):,} fits, of which {wanted.sum():,} to run, into {folder}")
    for reason, count in plan.stale_reasons(study, fits).items():
        say(f"  {count:,} are redone because {reason}")
    if not wanted.any():
        return study, plan.tally(fits)
    compile_all()
    columns, records = Columns(study), ProvenanceWriter(folder)
    with (
        closing(outcomes(study, plan.tasks(study, fits[wanted], retry_failed), worker_count(jobs))) as finishing,
        closing(Writer(folder, columns.schema)) as writer,
        closing(Progress(int(wanted.sum()), folder)) as progress,
    ):
        for finished in finishing:
            for task, row in finished:
                writer.add(columns.row(task, row | {"provenance": records.saved(row.get("provenance"))}))
                progress.add(task.key, row)
            writer.save_if_due()
            progress.tick()
    # From the store, since a fit's status is that of all its estimands, new and old.
    ended = plan.ledger(study, Store(folder, repair=False)).loc[fits.index]
    counts = plan.tally(ended)
    for reason, count in plan.stale_reasons(study, ended).items() if progress.done == wanted.sum() else ():
        say(f"{count:,} fits are stale already, because {reason}.")
    unfinished = counts["stale"] + counts["missing"]
    not_retried = max(int(wanted.sum()) - progress.done - unfinished, 0)  # before a stop
    return study, counts | {"stale": 0, "missing": unfinished + not_retried, "failed": counts["failed"] - not_retried}

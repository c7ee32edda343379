"""Doing the fits that a results folder lacks."""

from contextlib import closing
from pathlib import Path

from simstudy.engine.dispatch import outcomes
from simstudy.engine.pool import worker_count
from simstudy.engine.progress import Progress
from simstudy.kernels.jit import compile_all
from simstudy.messages import say
from simstudy.store.columns import Columns
from simstudy.store.folder import claim, existing_study
from simstudy.store.parts import Store, Writer
from simstudy.store.truths import lacking_truths, save_truths
from simstudy.study import plan
from simstudy.study.spec import Study


def run_fits(
    study: Study, folder: Path, *, jobs: int | None, shard: plan.Shard | None = None, retry_failed: bool = False
) -> dict[str, int]:
    """Run what is missing or stale, of the shard's share if one is given. Returns that share's counts by status."""
    workers = worker_count(jobs)
    existing_study(folder, study)
    index = Store(folder).index
    fits, scenarios = plan.ledger(study, index), sorted(study.scenarios)
    if others := len(index) - len(plan.rows_in_use(study, fits)):
        say(f"{others:,} stored fits are copies, or are not of this config; they are kept, and not used.")
    if shard:
        fits = fits[plan.shard_of(study, fits, shard.count) == shard.index]
        scenarios = scenarios[shard.index :: shard.count]
    truths = lacking_truths(study, scenarios, folder)
    claim(folder, study)
    save_truths(truths)
    wanted = plan.unfinished(fits) | (retry_failed & (fits["status"] == "failed"))
    share = f", shard {shard.index}/{shard.count}" if shard else ""
    say(f"{study.name}{share}: {len(fits):,} fits, of which {wanted.sum():,} to run, into {folder}")
    for reason, count in plan.stale_reasons(study, fits).items():
        say(f"  {count:,} are redone because {reason}")
    if not wanted.any():
        return plan.tally(fits)
    compile_all()
    columns = Columns(study)
    with (
        closing(outcomes(study, plan.tasks(study, fits[wanted], retry_failed), workers)) as finishing,
        closing(Writer(folder, columns.schema)) as writer,
        closing(Progress(int(wanted.sum()), folder)) as progress,
    ):
        for finished in finishing:
            for task, row in finished:
                writer.add(columns.row(task, row))
                progress.add(task.key, row)
            writer.save_if_due()
            progress.tick()
    # From the store, since a fit's status is that of all its estimands, new and old.
    counts = plan.tally(plan.ledger(study, Store(folder, repair=False).index).loc[fits.index])
    unfinished = counts["stale"] + counts["missing"]
    not_retried = max(int(wanted.sum()) - progress.done - unfinished, 0)  # before a stop
    return counts | {"stale": 0, "missing": unfinished + not_retried, "failed": counts["failed"] - not_retried}

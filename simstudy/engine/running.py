"""Doing the fits that a results folder lacks."""

import functools
from collections import Counter
from contextlib import closing
from pathlib import Path

from simstudy.engine.dispatch import outcomes
from simstudy.engine.pool import worker_count
from simstudy.engine.progress import Progress
from simstudy.kernels.jit import compile_all
from simstudy.messages import say
from simstudy.store.folder import claim, existing_study
from simstudy.store.parts import Store, Writer
from simstudy.store.truths import truth_of
from simstudy.study import plan
from simstudy.study.spec import KEY, Key, Study


def run_fits(
    study: Study, folder: Path, *, jobs: int | None, shard: plan.Shard | None = None, retry_failed: bool = False
) -> dict[str, int]:
    """Run what is missing or stale, of the shard's share if one is given. Returns that share's counts by status."""
    workers = worker_count(jobs)
    existing_study(folder, study)
    index = Store(folder).index
    fits, scenarios = plan.ledger(study, index), sorted(study.scenarios)
    if others := len(index) - int(fits["part"].notna().sum()):
        say(f"{others:,} stored fits are copies, or are not of this config; they are kept, and not used.")
    if shard:
        fits = fits[plan.shard_of(study, fits, shard.count) == shard.index]
        scenarios = scenarios[shard.index :: shard.count]
    claim(folder, study)
    wanted = plan.unfinished(fits) | (retry_failed & (fits["status"] == "failed"))
    counts, to_do = Counter(plan.tally(fits[~wanted])), fits[wanted]
    share = f", shard {shard.index}/{shard.count}" if shard else ""
    say(f"{study.name}{share}: {len(fits):,} fits, of which {len(to_do):,} to run, into {folder}")
    for reason, count in plan.stale_reasons(study, fits).items():
        say(f"  {count:,} are redone because {reason}")
    for label in scenarios:
        truth_of(study, label, folder)
    if len(to_do):
        compile_all()
        keys, fingerprint = (map(Key._make, to_do[KEY].itertuples(index=False)), functools.cache(study.fingerprint))
        with (
            closing(outcomes(study, keys, workers)) as finishing,
            closing(Writer(folder)) as writer,
            closing(Progress(len(to_do), folder)) as progress,
        ):
            for finished in finishing:
                for key, row in finished:
                    writer.add({**key._asdict(), "fingerprint": fingerprint(key.scenario, key.estimator), **row})
                    progress.add(key, row)
                    counts[row["status"]] += 1
                writer.save_if_due()
                progress.tick()
    return {**counts, "missing": len(fits) - counts.total()}

"""Commands that only read or copy results folders, and so start quickly."""

from argparse import Namespace
from contextlib import suppress

from tabulate import tabulate

from simstudy.cli.parser import Exit
from simstudy.messages import say
from simstudy.store.folder import read_study
from simstudy.store.merging import merge
from simstudy.store.parts import PartsMoved, Store
from simstudy.study import plan
from simstudy.study.keys import FAILURES_SHOWN, KEY, Key, failure_notice

_COLUMNS = ["ok", "failed", "not_applicable", "stale", "missing"]


def status_command(arguments: Namespace) -> Exit:
    study, store = read_study(arguments.folder).with_current_sources(), Store(arguments.folder, repair=False)
    study = plan.with_files_of_fits(study, store)
    fits = plan.ledger(study, store)
    table = fits.groupby(["estimator", "status"], observed=False).size().unstack()[_COLUMNS]
    rows = [*table.itertuples(), ("all", *table.sum())]
    print(f"{study.name}: {len(fits):,} fits, {study.replicates:,} replicates, seed {study.seed}\n")
    print(tabulate(rows, ["estimator", *map(plan.in_words, _COLUMNS)], intfmt=","))
    for reason, count in plan.stale_reasons(study, fits).items():
        print(f"{count:,} are stale because {reason}")
    shown = plan.failed_rows(study, fits).groupby(fits["estimator"], observed=True).head(FAILURES_SHOWN)
    with suppress(PartsMoved):  # the counts matter more than the examples
        for row in store.read(shown, [*KEY, "message"]).to_pylist():
            key = Key(*map(row.get, KEY))
            print(failure_notice(arguments.folder, key, row["message"]))
    return Exit.of(plan.tally(fits))


def merge_command(arguments: Namespace) -> None:
    copied = merge(arguments.folder, arguments.sources)
    print(f"Copied {copied:,} part files into {arguments.folder}; a fit that is in several counts once.")


def export_command(arguments: Namespace) -> None:
    from simstudy.scoring.export import export, require_known_format  # `status` should not wait for these
    from simstudy.scoring.results import load

    require_known_format(arguments.file)
    results = load(arguments.folder)
    rows = export(results, arguments.file, arguments.estimands)
    print(f"Wrote {rows:,} rows to {arguments.file}")
    if left := results.counts["missing"] + results.counts["stale"]:
        say(f"The study is unfinished: {left:,} fits are missing or stale.")

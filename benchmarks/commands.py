"""Whole commands, as a user meets them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simstudy.core import seeds
from simstudy.store.columns import Columns
from simstudy.store.folder import read_study, write_study
from simstudy.store.parts import Store, Writer


def timed(title, folder, *words, repeats=1, **environment):
    """The quickest wall time, and the largest process's peak memory."""
    command, times = [sys.executable, "-m", "simstudy", *map(str, words)], []
    environment = {**{k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}, **environment}
    for _ in range(repeats):
        started = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, env=environment, **quiet).pid, 0)
        if status:
            raise RuntimeError(f"{' '.join(command)} ended with status {os.waitstatus_to_exitcode(status)}")
        times.append(time.perf_counter() - started)
    return {"Command": title, "Seconds": f"{min(times):.2f}", "Largest process, MB": f"{usage.ru_maxrss / 1024:.0f}"}


def everyday(paper):
    with tempfile.TemporaryDirectory() as folder:
        yield timed("`--help`", folder, "--help", repeats=5)
        timed("", folder, "draw", "endocrine", "2149x691", "data.csv")
        fit = "fit", "data.csv", "--marker", "y", "--status", "diseased", "--covariates", "age", "--by", "sex"
        yield timed("`fit` on 2,840 rows, compiling first", folder, *fit, NUMBA_CACHE_DIR=f"{folder}/cache")
        yield timed("`fit` on 2,840 rows", folder, *fit, repeats=3)
        yield timed("The same, `--estimator bnp`", folder, *fit, "--estimator", "bnp", repeats=3)
        yield timed("The same on one core", folder, *fit, "--estimator", "bnp", repeats=3, OMP_NUM_THREADS="1")
        yield timed("`fit` on 2,840 rows, with `--out`", folder, *fit, "--out", "fit", repeats=3)
        timed("", folder, "draw", "III", "100x100", "small.csv")
        small = "fit", "small.csv", "--marker", "y", "--status", "diseased", "--covariates", "x1"
        yield timed("`fit` on 200 rows", folder, *small, repeats=3)
        yield timed("The same, `--estimator sp_normal`", folder, *small, "--estimator", "sp_normal", repeats=3)
        yield timed("`run quick`", folder, "run", "quick")
        for jobs in 1, 2:
            part = "run", "paper", "--no-report", "--out", f"jobs{jobs}"
            timed("", folder, *part, "replicates=1")  # the truth is derived once, however long the study
            yield timed(f"5 more replicates of `paper`, `--jobs {jobs}`", folder, *part, "replicates=6", "--jobs", jobs)
        cheap = "scenarios=[II]", "sizes=[50x50]", "estimators=[sp_normal]", "estimators.sp_normal.resamples=0"
        yield timed(
            "10,000 replicates of a point estimator",
            folder,
            "run",
            "quick",
            *cheap,
            "replicates=10000",
            "--out",
            "cheap",
        )
        if paper:
            shutil.copytree(paper, Path(folder, "paper"))
            yield timed("`status` of `paper`", folder, "status", "paper", repeats=3)
            yield timed("`report` of `paper`", folder, "report", "paper")


def large_store():
    """The paper at 2,000 replicates. Its fits are five real replicates repeated, which cost the same to read."""
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        timed("", name, "run", "paper", "replicates=5", "--no-report", "--out", small)
        store, schema = Store(small), Columns(read_study(small)).schema
        table, rng = store.read(store.index.index, schema.names).to_pandas(), seeds.generator("store")
        shutil.copytree(small / "truth", large / "truth")
        write_study(large, read_study(small).model_copy(update={"replicates": 2000}))
        for shard in range(200):
            writer = Writer(large, schema)
            for first in 10 * shard, 10 * shard + 5:
                jitter = {
                    "aauc": table["aauc"] + rng.normal(0, 1e-3, len(table)),
                    "replicate": table["replicate"] + first,
                }
                for row in table.assign(**jitter).astype(object).where(table.notna(), None).to_dict("records"):
                    writer.add(row)
            writer.close()
        yield timed("`status` of 560,000 fits in 200 parts", name, "status", large)
        yield timed("`report` of them", name, "report", large)

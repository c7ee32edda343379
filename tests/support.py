"""Data and processes that several test files need."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from simstudy.core import seeds
from simstudy.plugins.estimand import load_estimand
from simstudy.plugins.finding import locate
from simstudy.plugins.scenario import ScenarioFile
from simstudy.store.parts import Store
from simstudy.study.truths import true_values

FIXTURES = Path(__file__).with_name("fixtures")
REPOSITORY = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "simstudy"]
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")


def scenario(name):
    return ScenarioFile(locate("scenario", name, FIXTURES), FIXTURES).scenario({})


def estimand(name):
    return load_estimand(locate("estimand", name, FIXTURES), FIXTURES)


def true_estimand(name, model, grid=None, **options):
    return true_values(estimand(name), options, model, grid)


def simulated(name, n_healthy, n_diseased, seed=0):
    """A DataFrame with y, diseased and the scenario's covariates."""
    samples = scenario(name).draw(seeds.generator(seed), n_healthy, n_diseased)
    frames = [pd.DataFrame({"y": sample.y, "diseased": k, **sample.x}) for k, sample in enumerate(samples)]
    return pd.concat(frames, ignore_index=True)


def scores(folder):
    keys = ["scenario", "n_healthy", "n_diseased", "estimator", "replicate", "estimand"]
    return pd.read_parquet(Path(folder, "scores.parquet")).sort_values(keys, ignore_index=True)


def stored(folder):
    return Store(Path(folder), repair=False).index


def start(*words, **keywords):
    return subprocess.Popen([*COMMAND, *map(str, words)], stderr=subprocess.PIPE, text=True, **keywords)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def assert_refused(outcome, *fragments):
    """One line that names the cause, and the exit code of bad input."""
    assert outcome.code == 2
    (line,) = outcome.err.splitlines()
    assert line.startswith("error: ")
    for fragment in fragments:
        assert fragment in line

import re
import shlex

import pandas as pd
import pytest
from support import assert_refused, scores, stored

import simstudy
from simstudy.engine.pool import worker_count

RUN = "run", "tiny", "--no-report"


@pytest.mark.slow
def test_workers_order_shards_and_merging_change_no_bit(cli, tiny, here):
    every = ["sp_empirical", "kernel", "bsp", "bnp", "sp_normal", "pooled"]
    short = "estimators.bnp.draws=200", "estimators.bnp.burn_in=50", "estimators.kernel.resamples=50"
    one = simstudy.run("tiny", *short, estimators=every, jobs=1, out="one", report=False)
    assert one.counts["ok"] == 72 and len(one.scores) == 72 * 6
    study = *RUN, f"estimators=[{','.join(reversed(every))}]", *short
    assert cli(*study, "--jobs", 2, "--out", "two").code == 0
    pd.testing.assert_frame_equal(scores("one"), scores("two"), check_exact=True)

    assert cli(*study, "--jobs", 1, "--shard", "0/2", "--out", "first").code == 0
    assert cli(*study, "--jobs", 1, "--shard", "1/2", "--out", "second").code == 0
    assert len(stored("first")) == 36 and not (here / "first/scores.parquet").exists()
    assert cli("status", "first").code == 3
    assert cli("merge", "merged", "first", "second", "two").code == 0
    assert "of which 0 to run" in cli(*study, "--out", "merged").err
    pd.testing.assert_frame_equal(scores("one"), scores("merged"), check_exact=True)
    for estimator in every:
        assert "the same, bit for bit" in cli("replay", "two", "II", "40x40", 2, estimator).out


@pytest.mark.slow
def test_only_what_is_new_runs_and_another_study_or_seed_is_refused(cli, tiny, here):
    cli(*RUN, "--jobs", 1)
    assert "of which 8 to run" in cli(*RUN, "--jobs", 1, "replicates=4").err
    assert "of which 16 to run" in cli(*RUN, "--jobs", 1, "replicates=4", "+estimators=[sp_empirical]").err
    before = {path: path.read_bytes() for path in here.glob("results/**/*.*")}
    assert_refused(cli(*RUN, "seed=2"), "seed 1", "--out")
    assert_refused(cli("run", "quick", "--out", "results/tiny"), "holds study 'tiny'")
    assert before == {path: path.read_bytes() for path in here.glob("results/**/*.*")}
    cli(*RUN, "--jobs", 1, "seed=2", "replicates=1", "--out", "other")
    assert_refused(cli("merge", "results/tiny", "other"), "differ in seed")


def test_failures_are_stored_counted_announced_and_replayed(cli, write, tiny, here):
    write("estimators/broken.py", "def fit(healthy, diseased, rng):\n    return diseased.y * float('nan')")
    study = *RUN, "estimators=[broken,stratified,pooled]", "--jobs", 1
    outcome = cli(*study)
    assert outcome.code == 4 and "Every fit of broken so far has failed" in outcome.err
    assert "12 done, 12 not applicable, 12 failed" in outcome.err
    summary = pd.read_parquet("results/tiny/summary.parquet").query("estimand == 'aroc'").groupby("estimator").sum()
    assert summary[["n", "n_failed", "n_not_applicable"]].T.to_dict("list") == {
        "broken": [0, 12, 0],
        "pooled": [12, 0, 0],
        "stratified": [0, 0, 12],
    }
    assert "of which 0 to run" in cli(*study).err
    assert "of which 12 to run" in cli(*study, "--retry-failed").err
    command = shlex.split(re.search("simstudy (replay .*)", cli("status", "results/tiny").out)[1])
    replayed = cli(*command, "--save-data", "data.csv")
    assert replayed.code == 4 and "placement values hold NaN" in replayed.err
    assert pd.read_csv("data.csv")["diseased"].value_counts().tolist() == [30, 20]
    assert_refused(cli("replay", "results/tiny", "I", "30x20", 3, "broken"), "from 0 to 2")


def test_replay_opens_the_debugger_where_the_estimator_failed(cli, write, tiny, monkeypatch):
    write("estimators/broken.py", "def fit(healthy, diseased, rng):\n    clue = 42\n    raise ValueError")
    cli(*RUN, "estimators=[broken]", "replicates=1", "--jobs", 1)
    monkeypatch.setattr("sys.stdin", open(write("typed", "p clue + 1\nquit\n")))  # noqa: SIM115
    assert "43" in cli("replay", "results/tiny", "I", "30x20", 0, "broken", "--pdb").out


@pytest.mark.slow
def test_plan_forecasts_from_a_pilot_and_then_from_stored_fits(cli, write, tiny, here):
    assert "from a pilot" in cli("plan", "tiny", "replicates=100", "--jobs", 1).out
    assert not (here / "results").exists()
    cli(*RUN, "replicates=20", "--jobs", 1)
    printed = cli("plan", "tiny", "replicates=2000", "--mcse", 0.001).out
    assert "from the stored fits" in printed and "15,840 of 16,000" in printed
    bias = scores("results/tiny").query("estimand == 'aauc'").groupby(["scenario", "n_healthy", "estimator"])["bias"]
    *_, mcse, _, needed = re.search("bias of aauc.*", printed)[0].replace(",", "").split()
    assert float(mcse) == pytest.approx(bias.std().max() / 2000**0.5, rel=0.05)
    assert int(needed) == pytest.approx(bias.var().max() / 1e-6, abs=1)
    covered = (
        scores("results/tiny").query("estimand == 'aauc'").groupby(["scenario", "n_healthy", "estimator"])["coverage"]
    )
    worst = (covered.sum().min() + 4 * 0.95) / 24
    assert int(re.search("coverage of aauc.*", printed)[0].replace(",", "").split()[-1]) == pytest.approx(
        worst * (1 - worst) / 1e-6, abs=1
    )
    damaged = write(f"results/tiny/fits/{'0' * 32}.parquet", "damaged")
    before = sorted(here.rglob("*"))
    assert (
        "is damaged and is ignored" in cli("plan", "tiny").err
        and sorted(here.rglob("*")) == before
        and damaged.exists()
    )


def test_workers_respect_the_cpus_that_a_scheduler_grants(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert (worker_count(None), worker_count(3)) == (1, 3)

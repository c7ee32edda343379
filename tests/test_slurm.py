import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import assert_refused, needs_r, scores, stored, wait_until

import simstudy

ODD = "my results $(touch injected) 'a' 50%"
needs_slurm = pytest.mark.skipif(
    not (shutil.which("sbatch") and "SIMSTUDY_TEST_SLURM" in os.environ), reason="no Slurm for tests"
)


def test_a_dry_run_prints_quoted_scripts_and_writes_nothing(cli, tiny, here):
    words = "cluster.partition='a b'", "cluster.throttle=2", "cluster.memory=2G", "cluster.setup=['module load R']"
    script = cli("submit", "tiny", *words, "--tasks", 5, "--dry-run", "--out", ODD).out
    for line in "#SBATCH --array=0-4%2", "#SBATCH --partition='a b'", "#SBATCH --mem=2G", "module load R":
        assert line in script.splitlines()
    assert [path.name for path in here.iterdir()] == ["conf"]
    command = re.search(r"^exec (.*--shard.*)$", script, re.MULTILINE)[1]
    echoed = subprocess.check_output(
        ["bash", "-c", f"printf '%s\\n' {command}"], env={"SLURM_ARRAY_TASK_ID": "3"}, text=True
    )
    assert echoed.splitlines()[-3:] == [str(here / ODD), "--shard", "3/5"]
    assert_refused(cli("submit", "tiny", "--tasks", 5000), "--tasks")
    assert_refused(cli("submit", "tiny", "cluster.account='a\nb'", "--dry-run"), "account")


def test_submitting_again_asks_only_for_unfinished_shards(cli, tiny):
    cli("run", "tiny", "--shard", "2/5", "--jobs", 1)
    assert "--array=0-1,3-4\n" in cli("submit", "tiny", "--tasks", 5, "--dry-run").out


def test_the_report_job_has_its_own_memory_and_time_and_setup_lines_are_untouched(cli, write, tiny, monkeypatch):
    monkeypatch.setenv("QUEUE", "short")
    write(
        "conf/hpc.yml",
        """
        defaults: [tiny, _self_]
        cluster:
          partition: ${oc.env:QUEUE}
          account: 012345
          memory: 1G
          time: "00:05:00"
          setup:
            - cd ${SCRATCH:=/tmp}; echo "${#A[@]} \\${replicates}"
        """,
    )
    _, fits, report = (set(each.splitlines()) for each in cli("submit", "hpc", "--dry-run").out.split("#!/bin/bash"))
    assert {"#SBATCH --partition=short", "#SBATCH --account=012345"} <= fits & report
    assert 'cd ${SCRATCH:=/tmp}; echo "${#A[@]} \\${replicates}"' in fits
    assert {"#SBATCH --mem=1G", "#SBATCH --time=00:05:00"} <= fits
    assert {"#SBATCH --mem=4G", "#SBATCH --time=01:00:00"} <= report
    assert "--mem=9G" in cli("submit", "conf/hpc.yml", "cluster.report_memory=9G", "--dry-run").out


def test_submit_retries_failures_when_asked(cli, write, tiny):
    write("estimators/broken.py", "def fit(healthy, diseased, rng): raise ValueError")
    study = "tiny", "estimators=[broken]", "replicates=1"
    cli("run", *study, "--no-report", "--jobs", 1)
    assert "Nothing is missing" in cli("submit", *study, "--dry-run").out
    assert " --retry-failed --shard" in cli("submit", *study, "--dry-run", "--retry-failed").out


def queue():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i %T"], text=True)


def wait_for_the_queue():
    wait_until(lambda: not queue(), 240)


@pytest.mark.slow
@needs_slurm
def test_an_array_with_a_cancelled_task_ends_as_a_single_machine_would(cli, write, here):
    design = "replicates: 90\nsizes: [20x20]\nscenarios: [II]\nestimands: [aauc]"
    write("conf/hpc.yaml", f"{design}\nestimators: [slow, sp_normal]")
    write("noise.py", "SCALE = 1.0")
    write(
        "estimators/slow.py",
        """
        import os, time, noise

        def fit(healthy, diseased, rng):
            if task := os.environ.get("SLURM_ARRAY_TASK_ID"):
                open(f"{os.environ['MARKS']}{task}", "a").write(".")
                time.sleep(0.25)
            return noise.SCALE * rng.random(len(diseased))
        """,
    )
    assert cli("run", "hpc", "--out", "laptop", "--no-report").code == 0
    submit = "submit", "hpc", "--tasks", 3, "--out", ODD, f"cluster.setup=['export MARKS={here}/marks']"
    array = re.search(r"array (\d+), with 3 tasks", cli(*submit).out)[1]
    assert_refused(cli(*submit), f"array {array} is still queued")
    write("noise.py", "SCALE = 0.5  # edited while the jobs wait, which run their frozen copy")
    wait_until(lambda: Path("marks0").exists() and Path("marks0").stat().st_size >= 8)
    subprocess.run(["scancel", f"{array}_0"], check=True)
    wait_for_the_queue()
    assert 120 < len(stored(ODD)) < 180
    assert "Unfinished study" in Path(ODD, "report.html").read_text()

    write("noise.py", "SCALE = 1.0")
    assert "with 1 tasks" in cli(*submit).out
    wait_for_the_queue()
    assert len(stored(ODD)) == 180 and cli("status", ODD).code == 0
    pd.testing.assert_frame_equal(scores(ODD), scores("laptop"), check_exact=True)
    assert "Unfinished study" not in Path(ODD, "report.html").read_text()
    assert "Nothing is missing" in cli(*submit).out and not list(here.rglob("injected"))


@pytest.mark.slow
@needs_slurm
@needs_r
def test_jobs_get_the_r_profile_and_exact_options_and_a_refused_report_names_the_array(cli, write):
    write("renv/activate.R", "SHARE <- as.numeric(readLines('renv/library/share'))\n")
    write("renv/library/share", "0.25\n")
    write(".Rprofile", 'source("renv/activate.R")\n')
    write("estimators/in_r.R", "fit <- function(healthy, diseased) diseased$y * 0 + SHARE")
    write("estimators/keyed.py", "def fit(h, d, rng, shares=None, top=0): return d.y * 0 + min(shares.get(1, 0), top)")
    estimators = "{in_r: {}, keyed: {shares: {1: 0.25}, top: .inf}}"
    write("conf/hpc.yaml", f"replicates: 2\nsizes: [9x9]\nscenarios: [I]\nestimators: {estimators}")
    refused = cli("submit", "hpc", "--tasks", 1, "cluster.report_memory=999T")
    assert re.search(r"array \d+ is queued, but sbatch refused .*report.sh.*simstudy report", refused.err)
    wait_for_the_queue()
    assert simstudy.load("results/hpc").estimates("aauc")["estimate"].tolist() == [0.75] * 4

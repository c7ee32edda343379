import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from support import assert_refused, scores, stored, wait_until

ODD = "my results $(touch injected) 'a' 50%"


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


def queue():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i %T"], text=True)


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("sbatch") and "SIMSTUDY_TEST_SLURM" in os.environ), reason="no Slurm for tests")
def test_an_array_with_a_cancelled_task_ends_as_a_single_machine_would(cli, write, here):
    write("conf/hpc.yaml", "replicates: 90\nsizes: [20x20]\nscenarios: [II]\nestimators: [slow, sp_normal]")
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
    write("noise.py", "SCALE = 0.5  # edited while the jobs wait, which run their frozen copy")
    wait_until(lambda: Path("marks0").exists() and Path("marks0").stat().st_size >= 8)
    subprocess.run(["scancel", f"{array}_0"], check=True)
    wait_until(lambda: not queue(), 240)
    assert 120 < len(stored(ODD)) < 180
    assert "Unfinished study" in Path(ODD, "report.html").read_text()

    write("noise.py", "SCALE = 1.0")
    assert "with 1 tasks" in cli(*submit).out
    wait_until(lambda: not queue(), 240)
    assert len(stored(ODD)) == 180 and cli("status", ODD).code == 0
    pd.testing.assert_frame_equal(scores(ODD), scores("laptop"), check_exact=True)
    assert "Unfinished study" not in Path(ODD, "report.html").read_text()
    assert "Nothing is missing" in cli(*submit).out and not list(here.rglob("injected"))

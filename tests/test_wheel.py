import os
import shutil
import subprocess
import sys

import pytest
from support import REPOSITORY

from simstudy.plugins.finding import built_in_files
from simstudy.study.spec import KINDS


@pytest.mark.slow
def test_the_wheel_runs_from_an_empty_folder_with_nowhere_to_write_but_there(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "results", "*.egg-info", "__pycache__")
    source = shutil.copytree(REPOSITORY, tmp_path / "source", symlinks=True, ignore=ignored)
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, source], check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    site, empty, scratch = tmp_path / "site", tmp_path / "empty", tmp_path / "scratch"
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, wheel], check=True)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"simstudy", "bin"}
    installed = set(site.rglob("*"))
    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    empty.mkdir()
    scratch.mkdir()
    # Below a file not even root can write.
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(site), "HOME": f"{wheel}/home", "TMPDIR": str(scratch)}

    def run(*words):
        done = subprocess.run([sys.executable, *words], cwd=empty, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert str(site) in run("-c", "import simstudy.conf, simstudy.runners; print(simstudy.conf.__file__)")
    listed = run("-m", "simstudy", "list")  # which loads every built-in file
    assert all(f"  {name} " in listed for kind in KINDS for name in built_in_files(kind))
    first = run("-m", "simstudy", "run", "quick", "replicates=1", "scenarios=[II]", "sizes=[50x50]", "estimands=[aroc]")
    assert first.count("Compiling") == 1 and "Report: results/quick/report.html" in first
    compiled = {path: path.stat().st_mtime for path in scratch.rglob("*.nb?")}
    run("-m", "simstudy", "init", ".")
    run("-m", "simstudy", "run", "mine", "replicates=1", "estimators.bnp.L=7", "--no-report")
    assert "#SBATCH" in run("-m", "simstudy", "submit", "mine", "--dry-run")
    assert compiled and compiled == {path: path.stat().st_mtime for path in scratch.rglob("*.nb?")}
    assert installed == set(site.rglob("*"))

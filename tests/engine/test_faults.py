"""After each fault, resuming gives the scores of an undisturbed run."""

import errno
import os
import random
import signal
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from support import scores, start, stored, wait_until

import simstudy
from simstudy.store.parts import parts

pytestmark = pytest.mark.slow
# The environment decides how it misbehaves, so that its code, and so its fits, stay the same.
MOODY = """
import ctypes, os, re, time

def fit(healthy, diseased, rng):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    if os.environ.get("MARKS"):
        with open(os.environ["MARKS"], "a") as marks:
            marks.write(".")
    if str(healthy.y[0]) == os.environ.get("CRASH_ON"):
        ctypes.string_at(0)
    if str(healthy.y[0]) == os.environ.get("HANG_ON"):
        re.match("(a*)*b", "a" * 99)  # holds the interpreter
    return rng.random(len(diseased))
"""
CONFIG = "replicates: 120\nsizes: [10x10]\nscenarios: [I]\nestimators: [moody]"
RUN = "run", "faulty", "--no-report", "--jobs", 2
FOLDER = Path("results/faulty")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = tmp_path_factory.mktemp("undisturbed")
    for name, text in {"conf/faulty.yaml": CONFIG, "estimators/moody.py": MOODY}.items():
        (root / name).parent.mkdir()
        (root / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        simstudy.run("faulty", report=False, jobs=1)
    return scores(root / FOLDER)


@pytest.fixture
def resume(cli, write, undisturbed):
    write("conf/faulty.yaml", CONFIG)
    write("estimators/moody.py", MOODY)

    def resume(*words):
        outcome = cli(*RUN, "--jobs", 1, *words)
        assert outcome.code == 0
        pd.testing.assert_frame_equal(scores(FOLDER), undisturbed, check_exact=True)
        return outcome.err

    return resume


def start_slowly(*words):
    return start(*RUN, *words, env={**os.environ, "PAUSE": "0.15", "MARKS": "marks"}, start_new_session=True)


def fitted():
    return Path("marks").stat().st_size if Path("marks").exists() else 0


def assert_all_end(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(ended, processes)), 20)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_the_finished_fits_and_stops_the_run(resume, number):
    run = start_slowly()
    wait_until(lambda: fitted() >= 16)
    family = psutil.Process(run.pid).children(recursive=True)
    for process in [run, *family]:  # as Slurm does
        process.send_signal(number)
    done = fitted()
    assert "the same command resumes" in run.communicate(timeout=20)[1] and run.returncode == 3
    assert_all_end(family)
    assert done - 8 <= len(stored(FOLDER)) < 120 and set(stored(FOLDER)["status"]) == {"ok"}
    resume()


@pytest.mark.parametrize("seed", range(5))
def test_sigkill_loses_seconds_and_leaves_no_orphan_or_half_file(resume, seed):
    run = start_slowly()
    wait_until(lambda: fitted() >= 50 if seed % 2 == 0 else psutil.Process(run.pid).children())
    time.sleep(random.Random(seed).uniform(0, 1))
    family, done = psutil.Process(run.pid).children(recursive=True), fitted()
    run.kill()
    run.communicate(timeout=20)
    assert_all_end(family)
    assert len(stored(FOLDER)) >= done - 3 * 2 / 0.15  # three seconds of two workers
    assert "damaged" not in resume()
    assert {path.suffix for path in (FOLDER / "fits").iterdir()} == {".parquet"}


def test_a_crash_and_a_hang_are_one_failed_fit_each(cli, resume, monkeypatch):
    resume("--out", FOLDER)
    for name, replicate in ("CRASH_ON", 7), ("HANG_ON", 60):
        cli("replay", FOLDER, "I", "10x10", replicate, "moody", "--save-data", name)
        monkeypatch.setenv(name, Path(name).read_text().splitlines()[1].partition(",")[0])
    for path in parts(FOLDER):
        path.unlink()
    outcome = cli(*RUN, "time_limit=2")
    assert outcome.code == 4 and "118 done, 2 failed" in outcome.err
    assert "replicate 7 moody: the worker process crashed: SIGSEGV" in outcome.err
    assert "replicate 60 moody: no result within time_limit (2 s)" in outcome.err
    monkeypatch.delenv("CRASH_ON")
    monkeypatch.delenv("HANG_ON")
    resume("--retry-failed")


def test_a_worker_killed_from_outside_costs_no_fit(resume):
    run = start_slowly()
    wait_until(lambda: fitted() >= 10)
    next(child for child in psutil.Process(run.pid).children() if child.children()).kill()
    run.communicate(timeout=120)
    assert run.returncode == 0
    assert "of which 0 to run" in resume()


def test_a_full_disk_and_then_a_truncated_part(cli, resume, monkeypatch):
    cli(*RUN, "replicates=50", "--jobs", 1)
    earlier = {path: path.read_bytes() for path in parts(FOLDER)}

    def full_after_the_study_file(descriptor):
        if os.fstat(descriptor).st_size > 20_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_after_the_study_file)
        outcome = cli(*RUN, "--jobs", 1)
    assert outcome.code == 1 and "No space left on device; what was saved before is intact" in outcome.err
    assert earlier == {path: path.read_bytes() for path in (FOLDER / "fits").iterdir()}

    (part, content), *_ = earlier.items()
    part.write_bytes(content[: len(content) // 2])
    assert f"{part} is damaged and is ignored" in cli("status", FOLDER).err
    assert f"{part} is damaged and was set aside" in resume()
    assert part.with_suffix(".damaged").exists()


def test_the_same_shard_twice_at_once_does_no_harm(resume):
    environment = {**os.environ, "PAUSE": "0.03"}
    runs = [start(*RUN, "--shard", "0/2", "--jobs", 1, env=environment) for _ in range(2)]
    assert [(run.communicate(timeout=120), run.returncode)[1] for run in runs] == [0, 0]
    assert len(parts(FOLDER)) <= 2
    assert "of which 60 to run" in resume()


ODD = {
    "pooled_map": ("with mp.Pool(2) as pool: pool.map(abs, range(4))", "2 done"),
    "stuck": ("with mp.get_context('fork').Pool(2) as pool: pool.map(time.sleep, [1, 100])", "within time_limit"),
    "crashes_with_children": ("os.fork() and ctypes.string_at(0); time.sleep(100)", "crashed: SIGSEGV"),
    "odd_name": ("raise ValueError(os.fsdecode(b'caf\\xe9.csv'))", "ValueError: caf\\udce9.csv"),
    "hoard": ("time.sleep(0.6); kept.append(np.ones(45_000_000 if len(kept) == 2 else 1))", "9 done"),
    "terminates": ("child = subprocess.Popen(['sleep', '99']); child.terminate(); child.wait()", "2 done"),
}


@pytest.mark.parametrize("name", ODD)
def test_estimators_that_start_processes_or_hoard_memory(write, name):
    imports = "import ctypes, os, subprocess, time, multiprocessing as mp, numpy as np\nkept = []"
    write(
        "estimators/odd.py",
        f"{imports}\ndef fit(healthy, diseased, rng):\n    {ODD[name][0]}\n    return diseased.y * 0",
    )
    write("conf/faulty.yaml", CONFIG.replace("moody", "odd").replace("120", "9" if name == "hoard" else "2"))
    run = start(*RUN, f"time_limit={30 if name == 'pooled_map' else 4}", "--jobs", 1 if name == "hoard" else 2)
    assert ODD[name][1] in run.communicate(timeout=60)[1] and run.returncode in (0, 4)


def test_time_for_which_a_job_is_suspended_is_not_counted(resume):
    run = start(*RUN, "replicates=4", "time_limit=3", env={**os.environ, "PAUSE": "1", "MARKS": "marks"})
    wait_until(lambda: fitted() >= 1)
    family = [psutil.Process(run.pid), *psutil.Process(run.pid).children(recursive=True)]
    for action in psutil.Process.suspend, psutil.Process.resume:
        list(map(action, family))
        time.sleep(4 * (action is psutil.Process.suspend))
    assert "Fits: 4 done" in run.communicate(timeout=60)[1]


def test_a_fit_that_was_killed_for_want_of_memory_is_tried_again_by_the_next_run(cli, write):
    killed = "os.path.exists('short of memory') and os.kill(os.getpid(), 9)"
    write(
        "estimators/moody.py", f"import os\ndef fit(healthy, diseased, rng):\n    {killed}\n    return diseased.y * 0"
    )
    write("conf/faulty.yaml", CONFIG.replace("120", "1"))
    marker = write("short of memory", "")
    assert "perhaps for want of memory" in (failed := cli(*RUN)).err and failed.code == 4
    assert "--array=0\n" in cli("submit", "faulty", "--dry-run").out
    marker.unlink()
    assert cli(*RUN).code == 0

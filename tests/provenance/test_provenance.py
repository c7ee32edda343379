"""A stored number comes from the code, data and options that it claims."""

import math
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import assert_refused, needs_r, scores, start, stored, wait_until

import simstudy
from simstudy import versions
from simstudy.config.study import load_study
from simstudy.plugins import sources
from simstudy.store.folder import read_study, write_study

pytestmark = pytest.mark.slow
RUN = "run", "s", "--no-report", "--jobs", 1
FIT = "def fit(healthy, diseased, rng):\n    {}\n    return diseased.y * 0 + SHARE"
# Each gives every diseased subject the placement value SHARE, which it gets in its own way.
ESTIMATORS = {
    "syspath": "import sys, pathlib\nsys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib'))\n"
    + f"from first import SHARE\n{FIT.format('pass')}",
    "pythonpath": f"from package import SHARE\n{FIT.format('pass')}",
    "dynamic": FIT.format("SHARE = __import__('importlib').import_module('_' + 'third').SHARE"),
    "dynamic_too": FIT.format("SHARE = __import__('importlib').import_module('_' + 'third').SHARE"),
    "at_load": f"SHARE = float(open('share.txt').read())\n{FIT.format('pass')}",
    "in_fit": FIT.format("SHARE = __import__('numpy').loadtxt('later.txt')"),
    "absolute": FIT.format("SHARE = float(open({outside!r}).read())"),
}
R_ESTIMATORS = {
    "sourced": 'source(file.path("R", "share.R"))\nfit <- function(healthy, diseased) diseased$y * 0 + SHARE',
    "reads": 'fit <- function(healthy, diseased) diseased$y * 0 + scan("later.txt", quiet = TRUE)',
    "profiled": "fit <- function(healthy, diseased) diseased$y * 0 + FROM_PROFILE",
}
SCENARIO = """
import os, numpy as np
from scipy.stats import norm
from simstudy import Scenario
scenario = Scenario(healthy=norm(), diseased=norm({}))
"""


@pytest.fixture
def study(write):
    def study(estimators, scenarios="I"):
        write("conf/s.yaml", f"replicates: 2\nsizes: [9x9]\nscenarios: [{scenarios}]\nestimators: [{estimators}]")

    return study


def areas(folder="results/s"):
    """The distinct AAUCs of each estimator."""
    return simstudy.load(folder).estimates("aauc").round(9).groupby("estimator")["estimate"].agg(set).to_dict()


@pytest.fixture
def project(write, study, here, monkeypatch, tmp_path_factory):
    """Estimators that reach a number in every way. Returns the function that sets it."""
    outside = tmp_path_factory.mktemp("outside")
    monkeypatch.syspath_prepend(outside)
    for name, text in ESTIMATORS.items():
        write(f"estimators/{name}.py", text.replace("{outside!r}", repr(str(outside / "share.txt"))))
    for name, text in R_ESTIMATORS.items():
        write(f"estimators/{name}.R", text)

    def set_share(share):
        for name in "lib/first.py", outside / "package/__init__.py", "estimators/_third.py", "R/share.R":
            write(name, f"SHARE = {share}")
        for name in "share.txt", "later.txt", outside / "share.txt":
            write(name, f"{share}\n")
        write(".Rprofile", f"FROM_PROFILE <- {share}\n")
        return outside

    return set_share


@pytest.mark.parametrize("names", [ESTIMATORS, pytest.param(R_ESTIMATORS, marks=needs_r)])
def test_whatever_a_fit_reads_is_in_its_provenance_and_its_archive(cli, project, study, names, here, monkeypatch):
    study(", ".join(names))
    project(0.25)
    assert cli(*RUN).code == 0
    project(0.35)
    assert cli("status", "results/s").code == 3 and areas() == {name: {0.75} for name in names}
    assert f"of which {3 * len(names)} to run" in cli(*RUN, "replicates=3").err
    assert areas() == {name: {0.65} for name in names}
    outside = project(0.25)
    assert "of which 0 to run" in cli(*RUN).err and areas() == {name: {0.75} for name in names}

    elsewhere = shutil.copytree("results/s", here.with_name(f"{here.name}-elsewhere") / "copy")
    monkeypatch.chdir(elsewhere.parent)
    shutil.rmtree(here), shutil.rmtree(outside)
    assert cli("run", "copy/study.yaml", "--out", "new", "--no-report", "--jobs", 1).code == 0
    pd.testing.assert_frame_equal(scores("new"), scores("copy"))
    assert cli("run", "new/study.yaml", "--out", "newer", "--no-report", "--jobs", 1).code == 0
    versions_used = simstudy.load("new").versions
    assert versions_used["pandas"] == [pd.__version__] and ("R:base" in versions_used) == (names is R_ESTIMATORS)


@pytest.mark.parametrize("name", ["mine.py", pytest.param("mine.R", marks=needs_r)])
def test_an_edit_during_a_run_does_not_reach_it(write, study, name):
    waits = "open('started', 'w')\n    while not __import__('os').path.exists('go'): __import__('time').sleep(0.05)"
    write("estimators/waits.py", f"SHARE = 0.25\n{FIT.format(waits)}")
    write("estimators/helper.py", "SHARE = 0.25")
    in_r = "fit <- function(healthy, diseased) diseased$y * 0 + 0.25"
    write(f"estimators/{name}", in_r if name == "mine.R" else FIT.format("from helper import SHARE"))
    study("waits, mine")
    run = start(*RUN)
    wait_until(Path("started").exists)
    write("estimators/helper.py", "SHARE = 0.35")
    write(f"estimators/{name}", "half typed (")
    write("go", "")
    assert (run.communicate(timeout=60), run.returncode)[1] == 0 and areas() == {"waits": {0.75}, "mine": {0.75}}


def test_fits_that_read_two_versions_of_a_file_never_share_a_cell(cli, write, study):
    edits = "SHARE = float(open('share.txt').read()); __import__('os').system('echo 0.35 > share.txt')"
    write("estimators/mine.py", FIT.format(edits))
    write("share.txt", "0.25")
    study("mine")
    stopped = cli(*RUN)
    assert stopped.code == 3 and "1 fits are stale already, because a file that mine reads" in stopped.err
    assert "of which 1 to run" in cli(*RUN).err and areas() == {"mine": {0.65}}


def test_a_stored_fit_is_done_again_before_others_join_it(cli, write, study, monkeypatch):
    write("estimators/mine.py", "import os\n" + FIT.format("SHARE = float(os.environ['SHARE']); os.getenv('IDLE')"))
    write(
        "estimators/native.py",
        "import pyarrow.csv\n" + FIT.format("SHARE = pyarrow.csv.read_csv('a.csv')[0][0].as_py()"),
    )
    write("a.csv", "share\n0.25")
    study("mine, native")
    monkeypatch.setenv("SHARE", "0.25")
    cli(*RUN)
    monkeypatch.setenv("IDLE", "changes nothing")
    assert "of which 0 to run" in cli(*RUN).err
    monkeypatch.setenv("SHARE", "0.35")
    write("a.csv", "share\n0.35")
    redone = cli(*RUN, "replicates=3").err
    assert "with another $SHARE" in redone and "2 are redone because native no longer gives the stored values" in redone
    assert areas() == {"mine": {0.65}, "native": {0.65}}
    monkeypatch.setenv("SHARE", "0.25")
    assert "of which 0 to run" in cli(*RUN, "estimators=[mine]").err and areas() == {"mine": {0.75}}


def test_a_new_version_of_a_library_redoes_only_the_fits_that_it_changes(cli, write, study, monkeypatch, here):
    def install(version, share):
        shutil.rmtree("site-packages", ignore_errors=True)
        write(f"site-packages/library-{version}.dist-info/METADATA", "")
        write("site-packages/library.py", f"SHARE = {share}")

    monkeypatch.syspath_prepend(here / "site-packages")
    write("estimators/mine.py", FIT.format("from library import SHARE"))
    study("mine, pooled")
    install("1.0", 0.25)
    cli(*RUN)
    install("2.0", 0.355)
    upgraded = cli(*RUN).err
    assert "with another library" in upgraded and "of which 2 to run" in upgraded and areas()["mine"] == {0.645}


def test_declared_versions_decide_what_an_upgrade_redoes(cli, study, monkeypatch):
    study("sp_normal, bnp, bnp_published")
    cli(*RUN)
    real, before = sources.built_in_version, load_study("s", [], Path())
    monkeypatch.setattr(sources, "built_in_version", lambda name: "99" if name == "estimators/bnp.py" else real(name))
    monkeypatch.setattr(versions, "TRUTH", 99)
    after = load_study("s", [], Path())
    changed = [label for label in after.estimators if after.fingerprint("I", label) != before.fingerprint("I", label)]
    assert changed == ["bnp", "bnp_published"] and after.truth_fingerprint("I") != before.truth_fingerprint("I")
    monkeypatch.setattr(versions, "FRAMEWORK", 99)
    assert "6 are stale because simstudy's numerical code changed" in cli("status", "results/s").out
    assert_refused(cli("run", "results/s/study.yaml", "--out", "new"), "whose results differ")


def test_a_scenario_is_known_by_what_it_draws(cli, write, study, monkeypatch):
    write("scenarios/mine.py", SCENARIO.format("float(os.environ['EFFECT'])"))
    study("pooled", "mine")
    for effect, to_run, truth in ("0", 2, 0.5), ("0.0", 0, 0.5), ("1", 2, 0.76025):
        monkeypatch.setenv("EFFECT", effect)
        assert f"of which {to_run} to run" in cli(*RUN).err
        assert simstudy.load("results/s").truths["mine"].values["aauc"] == pytest.approx([truth], abs=1e-5)
    monkeypatch.setenv("EFFECT", "2")
    assert_refused(cli("run", "results/s/study.yaml", "--out", "new"), "$EFFECT has changed")


@pytest.mark.parametrize("effect", ["np.random.uniform()", "os.getpid() / 1e7"])
def test_a_scenario_that_differs_between_processes_is_refused(cli, write, study, effect):
    write("scenarios/mine.py", SCENARIO.format(effect))
    study("pooled", "mine")
    for refused in cli(*RUN), cli("check", "mine"):
        assert (
            refused.code == 2
            and "in scenario mine: " in refused.err
            and "same scenario in every process" in refused.err
        )
    assert not len(stored("results/s"))


def test_options_survive_recording_exactly(write, here):
    write(
        "estimators/mine.py",
        "def fit(healthy, diseased, rng, weights=None, limit=1.0, pair: tuple[int, int] = ()): pass",
    )

    def study_with(options):
        write("conf/s.yaml", f"sizes: [9x9]\nscenarios: [I]\nestimators: {{mine: {options}}}")
        return load_study("s", [], here)

    first = study_with("{weights: {1: 0.5, '1': '012'}, limit: .inf, pair: [1, 2]}")
    write_study(here / "out", first)
    read = read_study(here / "out")
    assert read.estimators["mine"].options == {"weights": {1: 0.5, "1": "012"}, "limit": math.inf, "pair": [1, 2]}
    assert read.fingerprint("I", "mine") == first.fingerprint("I", "mine")
    assert len({study_with(f"{{weights: {{{key}: 0.5}}}}").fingerprint("I", "mine") for key in ("1", "'1'")}) == 2
    with pytest.raises(simstudy.InputError, match="cannot hold a builtin_function"):
        simstudy.run("s", **{"estimators.mine.limit": max})


def test_a_run_returns_its_own_results_whatever_else_runs_there(write, study):
    other = f"os.system('{sys.executable} -m simstudy run s estimators=[pooled] --no-report')"
    write(
        "estimators/mine.py",
        "import os\nSHARE = 0.25\n" + FIT.format(f"os.path.exists('once') or (open('once', 'w'), {other})"),
    )
    study("mine")
    results = simstudy.run("s", jobs=1, report=False)
    assert set(results.scores["estimator"]) == {"mine"} == set(areas()) and len(stored("results/s")) == 4


@pytest.mark.parametrize("name", ["mine.py", pytest.param("mine.R", marks=needs_r)])
def test_warnings_and_a_lone_criterion_are_stored_and_reported(no_figures, cli, write, study, name):
    in_python = """
        import warnings
        from simstudy import Estimate

        def fit(healthy, diseased, rng):
            for _ in range(3):
                warnings.warn("did not converge")
            return Estimate(diseased.y * 0, diagnostics={"waic": 0.0})
        """
    in_r = """
        fit <- function(healthy, diseased) {
          warning("did not converge")
          list(placements = diseased$y * 0, diagnostics = list(waic = 0))
        }
        """
    write(f"estimators/{name}", in_r if name == "mine.R" else in_python)
    study("mine, bsp")
    results = simstudy.run("s", "estimands=[aauc]", versus="bsp", jobs=1)
    assert results.warnings["message"].str.endswith("Warning: did not converge").tolist() == [True, True]
    assert results.summary["n_warned"].tolist() == [2, 0] and len(results.criteria) == 4
    assert "2 fits gave warnings" in Path("results/s/report.html").read_text()
    choice = pd.read_csv("results/s/tables/model_choice.csv")
    assert choice["waic"].tolist() == [0] and choice["lpml"].isna().all()


def test_scenarios_and_estimands_may_import_and_read_within_their_functions(cli, write, study):
    law = "lambda: norm(__import__('effects').EFFECT)"
    write("scenarios/mine.py", SCENARIO.replace("norm({})", law).replace("healthy=norm()", f"healthy={law}"))
    write("scenarios/effects.py", "EFFECT = 1")
    write(
        "estimands/scaled.py",
        """
        def estimand(model, truth):
            from factors import FACTOR

            return 0 * model.area() + FACTOR * float(open("factor.txt").read()) * truth.threshold({}, 0.5)[0]
        """,
    )
    write("estimands/factors.py", "FACTOR = 2")
    study("pooled", "mine")
    for factor in 3, 5:
        write("factor.txt", str(factor))
        assert cli(*RUN, "estimands=[scaled]").code == 0
        found = simstudy.load("results/s").estimates()[["estimate", "truth"]]
        assert found.to_numpy().tolist() == [[2 * factor] * 2] * 2
    write("estimators/factors.py", "FACTOR = 7")
    write("estimators/clash.py", f"from factors import FACTOR as SHARE\n{FIT.format('pass')}")
    assert "rename one" in cli(*RUN, "estimands=[scaled]", "estimators=[clash]").err


@needs_r
def test_a_new_version_of_an_r_package_is_noticed(cli, write, study, monkeypatch, here):
    def install(version, share):
        write("mine/DESCRIPTION", f"Package: mine\nVersion: {version}\nTitle: Mine\nDescription: Mine.\nLicense: MIT\n")
        write("mine/NAMESPACE", "export(share)\n")
        write("mine/R/share.R", f"share <- function() {share}\n")
        subprocess.run(["R", "CMD", "INSTALL", "-l", "library", "mine"], check=True, capture_output=True)

    (here / "library").mkdir()
    monkeypatch.setenv("R_LIBS", str(here / "library"))
    write("estimators/mine.R", "fit <- function(healthy, diseased) diseased$y * 0 + mine::share()")
    study("mine")
    install("1.0-1", 0.25)
    assert cli(*RUN).code == 0 and "does not give" not in cli(*RUN).err
    install("1.0-2", 0.35)
    assert "with another R:mine" in cli(*RUN).err and areas() == {"mine": {0.65}}


def test_linked_files_are_archived_under_the_names_by_which_they_are_read(cli, write, study, here):
    text = "import pathlib\nSHARE = float(pathlib.Path(__file__).with_name('data').joinpath('share').read_text())\n"
    write("shared/code.py", text + FIT.format("pass"))
    write("shared/share", "0.25")
    (here / "estimators").mkdir()
    (here / "estimators/mine.py").symlink_to(here / "shared/code.py")
    (here / "estimators/data").symlink_to(here / "shared")
    study("mine")
    assert cli(*RUN).code == 0
    shutil.rmtree("shared")
    assert cli("run", "results/s/study.yaml", "--out", "new", "--no-report", "--jobs", 1).code == 0
    assert areas("new") == {"mine": {0.75}}

import pandas as pd
import pytest
from support import assert_refused, scores, stored

HEAVY = """
from scipy.stats import norm, t, uniform
from simstudy import Scenario

scenario = Scenario(
    covariates={"age": uniform(20, 60)},
    healthy=lambda age: t(4, loc=age / 40, scale=0.5),
    diseased=lambda age: norm(1 + age / 40, 1),
)
"""
KNN = """
import numpy as np

def fit(healthy, diseased, rng, k=30):
    gap = np.abs(np.subtract.outer(np.asarray(diseased.x["age"]), np.asarray(healthy.x["age"])))
    return (healthy.y[gap.argsort(axis=1)[:, :k]] > diseased.y[:, None]).mean(axis=1)
"""
RUN = "run", "tiny", "--no-report", "--jobs", 1


@pytest.mark.slow
def test_two_short_files_join_a_study_and_cannot_spoil_the_next_estimator(cli, write, tiny):
    write("scenarios/heavy.py", HEAVY)
    write("estimators/knn.py", KNN)
    write(
        "estimators/vandal.py",
        "def fit(healthy, diseased, rng):\n    healthy.y[:] = healthy.x['age'][:] = 0\n    return diseased.y * 0",
    )
    assert cli("check", "estimators/knn.py").code == 0
    study = "scenarios=[heavy]", "sizes=[200x200]", "estimators.knn.bootstrap=40"
    assert cli(*RUN, *study, "estimators=[vandal,knn]").code == 0
    summary = pd.read_parquet("results/tiny/summary.parquet").set_index(["estimator", "estimand"])
    assert summary.loc[("knn", "aroc_interior"), "ermse"] < 0.06 and summary.loc[("knn", "aauc"), "width"] > 0.05
    assert cli(*RUN, *study, "estimators=[knn]", "--out", "alone").code == 0
    pd.testing.assert_frame_equal(
        scores("results/tiny").query("estimator == 'knn'").reset_index(drop=True), scores("alone")
    )


@pytest.mark.slow
def test_edits_redo_just_what_they_touch_and_delete_nothing(cli, write, tiny):
    write("scenarios/heavy.py", HEAVY)
    write("constants.py", "SHARE = 0.25")
    write(
        "estimators/fixed.py",
        "import constants\ndef fit(healthy, diseased, rng, more=0.0):\n    return diseased.y * 0 + constants.SHARE",
    )
    study = *RUN, "scenarios=[I,heavy]", "estimators=[fixed,pooled]"

    def bias():
        return scores("results/tiny").query("estimator == 'fixed' and estimand == 'aauc'")["bias"].mean()

    assert "24 fits, of which 24 to run" in cli(*study).err
    before = bias()
    write("constants.py", "# A comment changes nothing.\nSHARE = 0.25")
    assert (
        "of which 0 to run"
        in cli(*RUN, "scenarios=[heavy,I]", "estimators=[pooled,fixed]", "estimators.fixed.more=0.0").err
    )
    write("constants.py", "SHARE = 0.35")
    status = cli("status", "results/tiny")
    assert status.code == 3 and "12 are stale because the code of fixed changed" in status.out
    assert "12 are redone because the code of fixed changed" in cli(*study).err
    assert bias() == pytest.approx(before - 0.1)
    write("scenarios/heavy.py", HEAVY.replace("0.5", "0.6"))
    assert "of which 12 to run" in (redone := cli(*study).err) and "scenario heavy changed" in redone
    assert "the options of pooled changed" in cli(*study, "estimators.pooled.draws=60").err
    assert "of which 0 to run" in cli(*study).err
    assert len(stored("results/tiny")) == 24 + 12 + 12 + 12


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("scenarios/bad.py", "x = 1\nscenario = (", "bad.py, line 2"),
        ("scenarios/bad.py", "x = 1", "defines no `scenario`"),
        (
            "scenarios/bad.py",
            HEAVY.replace("lambda age: t", "lambda agee: t"),
            "bad.py, line 6: unknown covariate 'agee'; did you mean 'age'?",
        ),
        ("scenarios/bad.py", HEAVY.replace("scale=0.5", "scale=undefined"), "bad.py, line 6: NameError"),
        ("estimators/bad.py", "x = 1", "defines no `fit`"),
        ("estimators/bad.py", "x = 1\nimport absent_module", "bad.py, line 2: ModuleNotFoundError"),
        ("estimators/bad.py", "x = 1\ndef fit(healthy, diseased): pass", "bad.py, line 2: fit must be"),
    ],
)
def test_a_bad_file_is_named_with_its_line(cli, write, tiny, here, name, text, cause):
    write(name, text)
    assert_refused(cli(*RUN, f"{name.partition('/')[0]}=[bad]"), cause)
    assert_refused(cli("check", name), cause)
    assert not (here / "results").exists()


def test_a_users_file_wins_over_the_built_in_of_its_name(cli, write):
    write("scenarios/II.py", '"""Mine."""' + HEAVY)
    write("conf/paper.yaml", "# My paper.\nsizes: [20x20]\nscenarios: [II]\nestimators: [pooled]\nreplicates: 7")
    listed = cli("list").out
    assert "Mine." in listed and "My paper." in listed and "knots=4" in listed
    assert "--array=0-6\n" in cli("submit", "paper", "--dry-run").out


def test_an_r_estimator_without_r_says_what_to_install(cli, write, tiny, monkeypatch):
    write("estimators/mine.R", "fit <- function(healthy, diseased) 0")
    monkeypatch.setenv("PATH", "")
    assert_refused(cli(*RUN, "estimators=[mine]"), "install R")

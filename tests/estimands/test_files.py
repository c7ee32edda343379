"""A user's estimands, in a study and on their own data."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_refused, scores, simulated, stored

import simstudy

RUN = "run", "tiny", "--no-report", "--jobs", 1, "sizes=[40x40]"
STRICT = '"""Mine."""\n\ndef estimand(model, fpf=0.05):\n    return model.curve([fpf])'
REAL = """
def estimand(model, truth):
    x = {"x1": [0, 5]}
    return truth.tail(x, model.threshold(x, 0.1))
"""


def test_one_function_gives_estimate_se_interval_and_truth(cli, write, tiny, here):
    write("estimands/strict.py", STRICT)
    write("estimands/real.py", REAL)
    write("estimators/plain.py", "def fit(h, d, rng): return (h.y > d.y[:, None]).mean(axis=1)")
    words = "estimands=[aroc,threshold_0.1,real,{strict:{fpf:0.2}}]", "+estimators=[plain]", "scenarios=[I]"
    assert cli(*RUN, *words).code == 0
    shutil.rmtree("estimands"), shutil.rmtree("estimators")
    results, columns = simstudy.load("results/tiny"), ["estimate", "se", "low", "high", "truth", "at"]
    strict, curve = results.estimates("strict"), results.estimates("aroc").query("at == 0.2")
    np.testing.assert_allclose(strict[columns], curve[columns], atol=1e-6)
    assert strict["truth"].tolist() == pytest.approx([stats.norm.cdf(0.5 + 0.5 * stats.norm.ppf(0.2))] * 9)
    assert strict.groupby("estimator")["se"].count().to_dict() == {"sp_normal": 3, "pooled": 3, "plain": 0}

    real = results.estimates("real")
    assert real["truth"].tolist() == pytest.approx([0.1] * 12) and real["at"].tolist() == [0, 5] * 6
    # pooled has only draws, and it is their mean that a user would apply.
    applied = results.estimates("threshold_0.1").query("estimator == 'pooled' and point == 1")["estimate"]
    achieved = real.query("estimator == 'pooled' and point == 1")["estimate"]
    np.testing.assert_allclose(achieved, stats.norm(0.5, 0.5).sf(applied))
    counts = results.summary.query("estimator == 'plain'").set_index("estimand")[["n", "n_not_applicable"]]
    assert counts.T.to_dict("list") == {"aroc": [3, 0], "threshold_0.1": [0, 3], "real": [0, 3], "strict": [3, 0]}


@pytest.mark.slow
def test_adding_an_estimand_says_what_it_refits_and_changes_no_other_number(cli, write, tiny, here):
    write("estimands/strict.py", STRICT)
    write("estimators/wild.py", "import numpy\ndef fit(h, d, rng): return numpy.random.default_rng().random(len(d))")
    write(
        "estimands/fussy.py",
        "def estimand(model):\n    assert model.batch.diseased.y.size != 40\n    return model.area()",
    )
    study = *RUN, "estimators=[wild,sp_normal,stratified]", "scenarios=[I]"
    cli(*study)
    before = pd.read_parquet("results/tiny/summary.parquet")
    added = cli(*study, "+estimands=[strict,fussy]")
    assert "6 are redone because they lack strict, fussy" in added.err and added.code == 4
    assert "for fussy: " in added.err and "fussy.py, line 2: AssertionError" in added.err
    after = pd.read_parquet("results/tiny/summary.parquet")
    pd.testing.assert_frame_equal(after[~after["estimand"].isin(["strict", "fussy"])].reset_index(drop=True), before)
    assert after.query("estimand == 'strict'")["n"].tolist() == [3, 3, 0]
    assert after.query("estimand == 'fussy'")["n_failed"].tolist() == [3, 3, 0]
    for words in ["+estimands=[strict]", "estimands.aauc.h0=0.5"], ["estimands=[aroc,{area:{method:aauc}}]"]:
        assert "of which 0 to run" in (again := cli(*study, *words)).err and again.code == 0
    assert (
        scores("results/tiny")["estimand"].unique().tolist() == ["area", "aroc"] and len(stored("results/tiny")) == 15
    )
    cli(*study, "+estimands=[strict]")
    write("estimands/strict.py", STRICT.replace("0.05", "0.06"))
    assert "6 are stale because they lack strict" in cli("status", "results/tiny").out


@pytest.mark.parametrize(
    "body, cause",
    [
        ("return model.curve([0.1, 0.2])[0]", "line 2: it returned shape (2,); keep the leading axis of draws"),
        ("return float(model.area()[0])", "line 2: it returned shape ()"),
        ("return model.area() - model.curve([0.1])", "line 2: for 7 draws it returned shape (7, 7)"),
        ("return model.area() / model.area().max()", "line 2: it mixes the draws"),
        ("model.area()", "line 2: it must return an array of numbers, not a NoneType"),
        ("return model.area() * np.nan", "line 2: its true value is NaN"),
        ("return np.log(model.area() - 0.7)", "line 2: its true value is NaN"),
        ("return model.threshold({'age': [50]}, 0.1)", "line 3: unknown covariate 'age'"),
        ("return model.threshold({}, 0.1)", "line 3: x lacks the covariate 'x1'"),
        ("return model.threshold({'x1': 0}, [0.1, 0.3])", "line 3: threshold takes one FPF"),
        ("return model.curve([5])", "line 3: an FPF must lie from 0 to 1"),
        ("return model.diseased.area()", "line 3: model.diseased has no curve or area"),
        ("return model.curv([0.1])", "line 3: AttributeError"),
    ],
)
def test_a_bad_estimand_is_refused_before_any_work(cli, write, tiny, here, body, cause):
    write("estimands/bad.py", f"import numpy as np\ndef estimand(model):\n    {body}")
    assert_refused(cli(*RUN, "estimands=[bad]"), f"bad.py, {cause}")
    assert not (here / "results").exists()


@pytest.mark.parametrize(
    "words, cause",
    [
        (["estimands=[auc]"], "unknown estimand 'auc'; did you mean 'aauc'?"),
        (["estimands=[]"], "no estimands"),
        (["estimands.aauc.grid.x1=1"], "aauc takes no grid"),
        (["estimands.aroc.h0=[0,1]"], "one for each of its 101 points"),
        (["estimands.paauc.from_fpf=0.5"], "must be below fpf"),
        (["estimands.threshold_0.1.grid.age=1"], "unknown covariate in grid, 'age'"),
        (["scenarios=[endocrine]", "estimands.threshold_0.1.grid.sex=men"], "did you mean 'Men'?"),
        (["estimands=[{status:{method:aauc}}]"], "cannot have the label 'status'"),
        (["estimands.aauc.scenarios=[IIII]"], "unknown scenario 'IIII'"),
        (["estimands=[{aauc:{scenarios:[I]}}]"], "no estimand applies to scenario II"),
    ],
)
def test_bad_options_of_estimands(cli, tiny, words, cause):
    assert_refused(cli(*RUN, *words), cause)


def test_init_list_and_check_know_estimands_and_measures(cli, write):
    cli("init", ".")
    listed = cli("list").out
    assert all(name in listed for name in ("strict", "fpf=0.05", "youden_index", "median_error", "empirical_se"))
    assert [cli("check", name).code for name in ("estimands/strict.py", "achieved_fpf")] == [0, 0]
    write("shaky.py", "import random\ndef estimand(model):\n    return model.area() + 1e-9 * random.random()")
    assert "FAIL  repeats" in cli("check", "shaky.py").out


def test_an_estimand_serves_fit_on_the_markers_own_scale(cli, write):
    write("estimands/strict.py", STRICT)
    write("estimands/beyond.py", "def estimand(model, y=2.0): return model.tail({'x1': 3}, y)")
    frame = simulated("II", 200, 100)
    frame.assign(y=np.exp(-frame["y"])).to_csv("data.csv")
    words = "fit", "data.csv", "--marker", "y", "--status", "diseased", "--covariates", "x1", "--estimator", "sp_normal"
    asked = "--log", "--lower-is-diseased", "--estimands", "strict", "beyond", "strict.fpf=0.1", "beyond.y=0.5"
    found = json.loads(cli(*words, *asked, "--json").out)
    (strict,), (beyond,) = found["estimands"].values()
    assert strict.pop("se") > 0 and strict == found["tpf_at_fpf"]
    plain = simstudy.fit(frame, "y", "diseased", covariates="x1", estimator="sp_normal")
    assert beyond["estimate"] == pytest.approx(plain.estimand("beyond", y=np.log(2))["estimate"][0])
    assert "Covariate-specific Youden index" in cli(*words, "--estimands", "specific_youden").out
    assert_refused(cli(*words, "--estimands", "achieved_fpf"), "needs the truth")

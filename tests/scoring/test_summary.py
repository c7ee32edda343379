import numpy as np
import pandas as pd
import pytest

from simstudy.config.study import load_study
from simstudy.overrides import parse_overrides
from simstudy.paper import findings
from simstudy.paper.claims import CLAIMS
from simstudy.scoring.cells import Replicates
from simstudy.scoring.columns import SCORES
from simstudy.scoring.scores import scores_of
from simstudy.scoring.summary import model_choice, paired, summarise
from simstudy.simulation.record import EstimandTruth, Truth
from simstudy.store.parts import Store
from simstudy.study.plan import ledger
from simstudy.study.spec import EstimandEntry

N = 400
CELL = {"scenario": "I", "n_healthy": 50, "n_diseased": 50}


def truth(values):
    return EstimandTruth(values=values, error=1e-8, axis=None, at=None, covariates={})


TRUTHS = {"I": Truth(None, [], 0, 0, {"aroc": truth([0, 1]), "aauc": truth([0.5])}, {})}


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    shared, frames = rng.normal(0, 0.04, N), []
    for estimator, noise in ("a", 0.01), ("b", 0.03):
        for estimand in "aroc", "aauc":
            bias = shared + rng.normal(0.01, noise, N)
            values = {"ermse": abs(bias), "bias": bias, "coverage": (abs(bias) < 0.07) * 1.0, "width": rng.random(N)}
            frames.append(
                pd.DataFrame({**CELL, "estimator": estimator, "replicate": range(N), "estimand": estimand, **values})
            )
    return pd.concat(frames, ignore_index=True)


def jackknife(statistic, *columns):
    left_out = [statistic(*(np.delete(np.asarray(c), k) for c in columns)) for k in range(len(columns[0]))]
    return statistic(*columns), np.std(left_out) * np.sqrt(len(left_out) - 1)


def average(name, estimand):
    return (lambda v: np.sqrt(np.mean(np.square(v)))) if (name, estimand) == ("ermse", "aauc") else np.mean


def test_each_mcse_equals_the_jackknifes(scores, here):
    words = "scenarios=[I]", "sizes=[50x50]", "estimands=[aroc,aauc]", "estimators=[{a:{method:bsp}},{b:{method:bsp}}]"
    study = load_study("paper", parse_overrides([*words, f"replicates={N}"]), here)
    summary = summarise(study, TRUTHS, scores, ledger(study, Store(here)).assign(dropped=0, warned=False))
    assert len(summary) == 4
    for row in summary.to_dict("records"):
        own = scores[(scores["estimator"] == row["estimator"]) & (scores["estimand"] == row["estimand"])]
        for name in SCORES:
            value, mcse = jackknife(average(name, row["estimand"]), own[name])
            assert (row[name], row["n"]) == (pytest.approx(value), N)
            assert row[f"{name}_mcse"] == pytest.approx(mcse, rel=0.01)


def test_paired_differences_use_the_replicates_that_both_have(scores):
    for row in paired(scores.query("estimator == 'b' or replicate >= 50"), TRUTHS, "a").to_dict("records"):
        a, b = (g for _, g in scores.query(f"replicate >= 50 and estimand == '{row['estimand']}'").groupby("estimator"))
        for name in SCORES:
            mean = average(name, row["estimand"])
            value, mcse = jackknife(lambda first, second, mean=mean: mean(first) - mean(second), b[name], a[name])
            assert (row[name], row["n"]) == (pytest.approx(value), N - 50)
            assert row[f"{name}_mcse"] == pytest.approx(mcse, rel=0.01)


def test_scores_of_one_fit():
    def score(true, estimate, low, high):
        values = np.array([[estimate], [estimate], [low], [high]], float)
        entry = EstimandEntry(name="", options={}, source="", title="")
        return scores_of(Replicates(pd.DataFrame(index=[0]), values, truth(true), entry)).iloc[0]

    curve = score([0, 0.5, 0.8, 1], [0.2, 0.5, 0.6, 1], [0.1, 0.4, 0.5, 1], [0.3, 0.6, 0.7, 1])
    assert curve.tolist() == pytest.approx([0.02**0.5, 0, 0.5, 0.15])
    assert score([7e-9], [0], [0], [0])["coverage"] == 1
    assert np.isnan(score([7e-9], [0.1], [np.nan], [np.nan])["coverage"])


def test_lower_waic_and_higher_lpml_are_preferred():
    keys = {**CELL, "replicate": [0, 1, 0, 1], "estimator": list("aabb")}
    (row,) = model_choice(pd.DataFrame({**keys, "waic": [1, 1, 2, 2], "lpml": [-1, -3, -2, -2]}), "a").to_dict(
        "records"
    )
    assert (row["waic"], row["lpml"], row["n"]) == (1, 0.5, 2)


@pytest.mark.parametrize("coverage, verdict", [(0.96, findings.HOLDS), (0.89, findings.CLOSE), (0.7, findings.FAILS)])
def test_a_verdict_weighs_the_margin_against_the_mcse(coverage, verdict):
    number = next(k for k, claim in enumerate(CLAIMS, 1) if "coverage of the AAUC" in claim.statement)
    columns = {**CELL, "estimator": "bnp", "estimand": "aauc", "replicate": range(N), **dict.fromkeys(SCORES, 0.0)}
    judged = findings.judge(pd.DataFrame(columns).assign(coverage=(np.arange(N) < coverage * N) * 1.0))
    (row,) = judged[judged["verdict"] != findings.UNTESTED].to_dict("records")
    assert (row["claim"], row["sampler"], row["verdict"]) == (number, "bnp", verdict)
    assert (row["value"], row["mcse"]) == pytest.approx((coverage, (coverage * (1 - coverage) / (N - 1)) ** 0.5))


def test_a_ratio_is_judged_on_paired_replicates(scores):
    renamed = scores.assign(estimator=scores["estimator"].map({"a": "pooled", "b": "bnp"}))
    (row,) = (
        findings.judge(renamed).query("over_estimator == 'pooled' and score == 'ermse' and n > 0").to_dict("records")
    )
    a, b = (group["ermse"] for _, group in scores.query("estimand == 'aroc'").groupby("estimator"))
    assert (row["value"], row["mcse"]) == pytest.approx(jackknife(lambda x, y: x.mean() / y.mean(), b, a), rel=0.01)

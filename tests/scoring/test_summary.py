import numpy as np
import pandas as pd
import pytest

from simstudy.paper import findings
from simstudy.paper.claims import CLAIMS
from simstudy.scoring.cells import Fits
from simstudy.scoring.columns import SCORES
from simstudy.scoring.scores import Scores, scores_of
from simstudy.scoring.summary import means_of, model_choice, paired
from simstudy.study.keys import Cell

N = 400
CELL = Cell("I", 50, 50)


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    shared, found = rng.normal(0, 0.04, N), {"aroc": {}, "aauc": {}}
    for estimator, noise in ("a", 0.01), ("b", 0.03):
        for own in found.values():
            bias = shared + rng.normal(0.01, noise, N)
            own[estimator] = np.column_stack([abs(bias), bias, abs(bias) < 0.07, rng.random(N)])
    return [Scores(CELL, estimand, estimand == "aauc", own) for estimand, own in found.items()]


def jackknife(statistic, *columns):
    left_out = [statistic(*(np.delete(np.asarray(c), k) for c in columns)) for k in range(len(columns[0]))]
    return statistic(*columns), np.std(left_out) * np.sqrt(len(left_out) - 1)


def average(name, estimand):
    return (lambda v: np.sqrt(np.mean(np.square(v)))) if (name, estimand) == ("ermse", "aauc") else np.mean


def test_each_mcse_equals_the_jackknifes(cells):
    for cell in cells:
        for scores in cell.of.values():
            row = means_of(scores, cell.is_number)
            for name, column in zip(SCORES, scores.T, strict=True):
                value, mcse = jackknife(average(name, cell.estimand), column)
                assert (row[name], row["n"]) == (pytest.approx(value), N)
                assert row[f"{name}_mcse"] == pytest.approx(mcse, rel=0.01)


def test_paired_differences_use_the_replicates_that_both_have(cells):
    for cell in cells:
        cell.of["a"][:50] = np.nan
    for cell, row in zip(cells, paired(cells, "a").to_dict("records"), strict=True):
        for name, a, b in zip(SCORES, cell.of["a"][50:].T, cell.of["b"][50:].T, strict=True):
            mean = average(name, row["estimand"])
            value, mcse = jackknife(lambda first, second, mean=mean: mean(first) - mean(second), b, a)
            assert (row[name], row["n"]) == (pytest.approx(value), N - 50)
            assert row[f"{name}_mcse"] == pytest.approx(mcse, rel=0.01)


def test_scores_of_one_fit():
    def score(true, estimate, low, high):
        fits = Fits(*np.array([[estimate], [estimate], [low], [high]], float))
        return dict(zip(SCORES, scores_of(fits, np.array(true), np.full(len(true), 1e-6))[0], strict=True))

    curve = score([0, 0.5, 0.8, 1], [0.2, 0.5, 0.6, 1], [0.1, 0.4, 0.5, 1], [0.3, 0.6, 0.7, 1])
    assert list(curve.values()) == pytest.approx([0.02**0.5, 0, 0.5, 0.15])
    assert score([7e-9], [0], [0], [0])["coverage"] == 1
    assert np.isnan(score([7e-9], [0.1], [np.nan], [np.nan])["coverage"])


def test_lower_waic_and_higher_lpml_are_preferred():
    keys = {**CELL._asdict(), "replicate": [0, 1, 0, 1], "estimator": list("aabb")}
    (row,) = model_choice(pd.DataFrame({**keys, "waic": [1, 1, 2, 2], "lpml": [-1, -3, -2, -2]}), "a").to_dict(
        "records"
    )
    assert (row["waic"], row["lpml"], row["n"]) == (1, 0.5, 2)


@pytest.mark.parametrize("coverage, verdict", [(0.96, findings.HOLDS), (0.89, findings.CLOSE), (0.7, findings.FAILS)])
def test_a_verdict_weighs_the_margin_against_the_mcse(coverage, verdict):
    number = next(k for k, claim in enumerate(CLAIMS, 1) if "coverage of the AAUC" in claim.statement)
    scores = np.outer(np.arange(N) < coverage * N, [name == "coverage" for name in SCORES]) * 1.0
    judged = findings.judge([Scores(CELL, "aauc", True, {"bnp": scores})])
    (row,) = judged[judged["verdict"] != findings.UNTESTED].to_dict("records")
    assert (row["claim"], row["sampler"], row["verdict"]) == (number, "bnp", verdict)
    assert (row["value"], row["mcse"]) == pytest.approx((coverage, (coverage * (1 - coverage) / (N - 1)) ** 0.5))


def test_a_ratio_is_judged_on_paired_replicates(cells):
    judged = findings.judge([Scores(CELL, "aroc", False, {"pooled": cells[0].of["a"], "bnp": cells[0].of["b"]})])
    (row,) = judged.query("over_estimator == 'pooled' and score == 'ermse' and n > 0").to_dict("records")
    a, b = (scores[:, 0] for scores in cells[0].of.values())
    assert (row["value"], row["mcse"]) == pytest.approx(jackknife(lambda x, y: x.mean() / y.mean(), b, a), rel=0.01)

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from support import assert_refused

import simstudy
from simstudy.models.binormal import CUTS, roc_glm


def markers(seed, n=100, second=1.0, modifier=0.0):
    """Two correlated markers that rise with age. Their ROC curves have intercepts 1 + modifier * age, and `second`."""
    rng, diseased = np.random.default_rng(seed), np.repeat([0, 1], n)
    age, (shared, *own) = rng.uniform(-1, 1, 2 * n), rng.normal(0, 0.5**0.5, (3, 2 * n))
    first = age + shared + own[0] + diseased * (1 + modifier * age)
    return pd.DataFrame({"a": first, "b": shared + own[1] + diseased * second - age, "diseased": diseased, "age": age})


def clustered(seed, mixed):
    """60 subjects with five rows each, which are much alike. The true AAUC is Phi(1 / sqrt(2))."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(60), 5)
    diseased = (subject % 2) * (np.arange(300) % 5 > 0 if mixed else 1)
    y = diseased + 0.8**0.5 * rng.normal(size=60)[subject] + 0.2**0.5 * rng.normal(size=300)
    return pd.DataFrame({"y": y, "diseased": diseased, "id": subject, "site": subject % 4 // 2})


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator, mixed", [("sp_normal", False), ("sp_empirical", True), ("stratified", False), ("adaptive_mode", True)]
)
def test_clustered_intervals_cover_where_unclustered_ones_do_not(estimator, mixed):
    def coverage(**cluster):
        model = {"factors": "site", "estimator": estimator, "resamples": 300, **cluster}
        found = [simstudy.fit(clustered(seed, mixed), "y", "diseased", seed=seed, **model).aauc for seed in range(120)]
        return np.mean([each.low < stats.norm.cdf(0.5**0.5) < each.high for each in found])

    assert coverage(cluster="id") > 0.88 and coverage() < 0.8


@pytest.mark.parametrize(
    "estimator", ["adaptive", "bnp", "bsp", "kernel", "pooled", lambda healthy, diseased, rng: diseased.y * 0]
)
def test_no_estimator_ignores_clusters(estimator):
    with pytest.raises(simstudy.NotApplicable, match="independent rows"):
        simstudy.fit(clustered(0, False), "y", "diseased", cluster="id", estimator=estimator)


def test_a_marker_compared_with_itself_turned_over_differs_in_nothing():
    frame = markers(0)
    found = simstudy.compare(
        frame.assign(b=np.exp(-frame["a"])), ["a", "b"], "diseased", covariates="age", log="b", lower_is_diseased="b"
    )
    np.testing.assert_allclose(
        found.differences[["estimate", "low", "high", "p_value"]], [[0, 0, 0, 1]] * 4, atol=1e-12
    )
    with pytest.raises(simstudy.InputError, match="needs resamples"):
        simstudy.compare(frame, ["a", "b"], "diseased", estimator="bnp")


def comparison_p(seed, **effect):
    found = simstudy.compare(
        markers(seed, **effect), ["a", "b"], "diseased", covariates="age", resamples=200, seed=seed
    )
    return found.differences["p_value"]


def regression_p(seed, **effect):
    found = simstudy.roc_regression(
        markers(seed, **effect), "a", "diseased", covariates="age", resamples=100, seed=seed
    )
    return found.tests["p_value"]


@pytest.mark.slow
@pytest.mark.parametrize("p_values, effect", [(comparison_p, {"second": 0.3}), (regression_p, {"modifier": 1.0})])
def test_both_tests_hold_their_level_and_have_power(p_values, effect):
    size = np.mean([p_values(seed) < 0.05 for seed in range(600)], axis=0)
    assert size[0] > 0.025 and size.max() < 0.075  # three standard errors about 5%
    assert np.mean([p_values(seed, **effect).iloc[0] < 0.05 for seed in range(100)]) > 0.8


def test_roc_regression_recovers_binormal_parameters_and_curves():
    frame = markers(1, 6000, modifier=0.6)
    found = simstudy.roc_regression(frame, "a", "diseased", covariates="age", resamples=12)
    np.testing.assert_allclose(found.coefficients["estimate"], [1, 1, 0.6], atol=0.07)
    curve = found.curves(pd.DataFrame({"age": [0.5]}))
    np.testing.assert_allclose(curve["estimate"], stats.norm.cdf(1.3 + stats.norm.ppf(curve["fpf"])), atol=0.03)


def test_the_roc_glm_maximises_the_probit_likelihood():
    rng = np.random.default_rng(2)
    z, weights = rng.normal(size=(40, 1)), rng.integers(0, 3, 40) * 1.0
    detected = (stats.norm.cdf(rng.normal(-0.8 - z)) <= CUTS) * 1.0

    def loss(theta):
        eta = theta[0] + theta[1] * stats.norm.ppf(CUTS) + theta[2] * z
        return -weights @ stats.norm.logcdf(np.where(detected, eta, -eta)).sum(axis=1)

    np.testing.assert_allclose(
        roc_glm(z, detected[None], weights[None])[0], optimize.minimize(loss, [0, 1, 0]).x, atol=1e-4
    )


def test_the_commands_and_a_modifier_that_only_the_diseased_have(cli, here):
    frame = markers(3, 150)
    frame["stage"] = np.where(frame["diseased"], np.arange(300) % 3 + 1, np.nan)
    frame.assign(a=frame["a"] + 1.5 * (frame["stage"] == 3)).to_csv("data.csv")
    data = "data.csv", "--status", "diseased", "--covariates", "age", "resamples=200", "--json"
    found = json.loads(
        cli("regress", *data, "--marker", "a", "--modifiers", "stage", "--factors", "stage", "--out", "glm").out
    )
    assert (found["n_dropped"], found["tests"]["stage"]["df"]) == (0, 2) and found["tests"]["stage"]["p_value"] < 0.001
    assert found["coefficients"]["stage = 3"]["estimate"] == pytest.approx(1.5, abs=0.6)
    assert (
        json.loads(cli("compare", *data, "--markers", "a", "b", "--out", "pair").out)["aauc"]["difference"]["low"] > 0
    )
    assert len(list(here.glob("*/report.html"))) == 2
    assert_refused(cli("compare", *data, "--markers", "a"), "two markers")


def test_incremental_value_is_corrected_for_overfitting_and_is_not_the_aauc():
    frame, noise = markers(4, 60), [f"z{k}" for k in range(12)]
    frame[noise] = np.random.default_rng(4).normal(size=(120, 12))
    found = simstudy.incremental_value(frame, "a", "diseased", covariates=noise)
    z = np.column_stack([np.ones(120), frame[noise]])
    fitted = z @ np.linalg.lstsq(z, frame["diseased"])[0]
    apparent = stats.mannwhitneyu(fitted[60:], fitted[:60]).statistic / 3600
    assert found.covariates.estimate < apparent - 0.08

    frame = markers(5, 1000)  # now the covariate discriminates by itself, and independently of the marker
    frame["risk"] = np.random.default_rng(5).normal(2 * frame["diseased"])
    found = simstudy.incremental_value(frame.assign(a=frame["a"] - frame["age"]), "a", "diseased", covariates="risk")
    expected = stats.norm.cdf(np.sqrt([5 / 2, 4 / 2, 1 / 2]))
    assert [found.score.estimate, found.covariates.estimate, found.aauc.estimate] == pytest.approx(expected, abs=0.04)
    assert found.increment.low < expected[0] - expected[1] < found.increment.high
    assert len(found.plot().axes[0].lines) == 4


def test_taking_clusters_does_not_make_draws_paired(write):
    bayesian = "from simstudy.estimators import bsp\nresamples_clusters = True\nfit = bsp.fit"
    with pytest.raises(simstudy.InputError, match="needs resamples"):
        simstudy.compare(markers(0), ["a", "b"], "diseased", estimator=write("mine.py", bayesian))
    unpaired = """
        from simstudy.estimators import sp_normal
        resamples_subjects = True

        def fit(healthy, diseased, rng):
            rng.random((healthy.y > 0).sum())
            return sp_normal.fit(healthy, diseased, rng)
        """
    with pytest.raises(simstudy.InputError, match="not paired"):
        simstudy.compare(markers(0), ["a", "b"], "diseased", estimator=write("mine.py", unpaired))

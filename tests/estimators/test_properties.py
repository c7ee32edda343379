"""What every estimator must satisfy, on seeded random data."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import mannwhitneyu
from support import simulated

import simstudy

SHORT = {"burn_in": 100, "draws": 300, "chains": 1}
OPTIONS = {
    "sp_normal": {"resamples": 60},
    "sp_empirical": {"resamples": 60},
    "kernel": {"resamples": 60},
    "pooled": {"draws": 300},
    "bsp": SHORT,
    "bnp": SHORT,
}
OURS = {"adaptive": SHORT, "adaptive_mode": {"resamples": 60}}
AT = pd.DataFrame({"x1": [0.0, 3.0, 7.0]})


def fit(frame, estimator, **keywords):
    keywords = {"covariates": ["x1"], **(OPTIONS | OURS).get(estimator, {}), **keywords}
    return simstudy.fit(frame, "y", "diseased", estimator=estimator, **keywords)


def assert_valid(result):
    curve = result.aroc[["low", "estimate", "high"]].to_numpy()
    assert np.diff(curve, axis=0).min() >= -1e-12 and curve.min() >= 0 and (curve[-1] == 1).all()
    assert (curve[:, 0] <= curve[:, 2]).all()
    assert 0 <= result.paauc.estimate <= min(0.2, result.aauc.estimate) + 1e-12
    assert np.isfinite(result.thresholds()[["estimate", "low", "high"]]).all(axis=None)


@pytest.mark.parametrize("estimator", OPTIONS | OURS)
@pytest.mark.parametrize("seed", range(6))
def test_curves_are_monotone_within_the_unit_square_on_awkward_data(estimator, seed):
    rng = np.random.default_rng(seed)
    frame = simulated(["I", "II", "IV"][seed % 3], rng.integers(12, 60), rng.integers(5, 40), seed)
    if seed % 2:
        frame = frame.round({"y": 1, "x1": -1})  # ties, and knots that coincide
    frame.loc[len(frame) - 1, "x1"] = 1e9  # far outside the healthy range
    assert_valid(fit(frame, estimator))


@pytest.mark.parametrize("estimator", OPTIONS)
def test_results_follow_a_shift_and_rescaling(estimator):
    frame = simulated("II", 60, 40)
    plain, moved = fit(frame, estimator), fit(frame.assign(y=1e3 * frame["y"] - 5e4), estimator)
    np.testing.assert_allclose(moved.aroc, plain.aroc, atol=1e-6)
    limits = [result.thresholds(AT, 0.3).iloc[:, 1:] for result in (plain, moved)]
    np.testing.assert_allclose((limits[1] + 5e4) / 1e3, limits[0], atol=1e-6)


@pytest.mark.parametrize("estimator", ["sp_normal", "sp_empirical", "kernel"])
def test_row_order_does_not_change_a_point_estimate(estimator):
    frame = simulated("II", 60, 40).round(1)
    first, second = fit(frame, estimator), fit(frame.sample(frac=1, random_state=1), estimator)
    np.testing.assert_allclose(first.aroc["estimate"], second.aroc["estimate"], atol=1e-12)
    np.testing.assert_allclose(first.thresholds(AT)["estimate"], second.thresholds(AT)["estimate"], atol=1e-10)


@pytest.mark.parametrize("estimator", ["sp_empirical", "kernel", "pooled"])
def test_a_constant_marker_gives_the_diagonal(estimator):
    result = fit(simulated("II", 30, 20).assign(y=0.1), estimator)
    np.testing.assert_allclose(result.aroc["estimate"], result.aroc["fpf"], atol=1e-12)
    assert result.aauc.estimate == pytest.approx(0.5)


@pytest.mark.parametrize("estimator", ["sp_normal", "bsp", "bnp"])
def test_a_smooth_curve_is_0_at_fpf_0_and_needs_a_varying_marker(estimator):
    frame = simulated("II", 30, 20)
    assert fit(frame.assign(y=frame["y"] + 1000 * frame["diseased"]), estimator).aroc["estimate"][0] == 0
    with pytest.raises(simstudy.InputError, match="healthy marker"):
        fit(frame.assign(y=0.1), estimator)


@pytest.mark.parametrize("estimator", OPTIONS | OURS)
def test_a_few_diseased_far_outside_move_the_aauc_by_no_more_than_their_share(estimator):
    frame = simulated("II", 100, 100)
    far = frame.assign(x1=frame["x1"].where(frame.index < 197, [1e3] * 198 + [-1e12, 1e50]))
    result = fit(far, estimator)
    assert result.outside >= 3
    assert result.aauc.estimate == pytest.approx(fit(frame, estimator).aauc.estimate, abs=0.03)


@pytest.mark.parametrize("estimator", ["sp_normal", "sp_empirical", "bsp", "bnp", "pooled", *OURS])
def test_rare_levels_of_several_factors_survive_resampling(estimator):
    frame = simulated("VI", 120, 40)
    frame["centre"] = ["rare", "rare", "lone", *"abc" * 52, "rare"]
    frame["batch"] = np.where(frame.index.isin([5, 6, 7, 158]), "small", "large")
    assert_valid(fit(frame, estimator, covariates=["x1", "centre", "batch"]))


def test_stratified_is_the_case_weighted_mann_whitney_statistic_with_ties():
    frame = simulated("centre_confounding", 150, 90).round({"y": 0}).assign(sex=list("mf") * 120)
    result = fit(frame, "stratified", covariates=["sex"], factors=["centre"])
    strata = [[g["y"][g["diseased"] == k] for k in (1, 0)] for _, g in frame.groupby(["centre", "sex"])]
    expected = sum(mannwhitneyu(cases, controls).statistic / len(controls) for cases, controls in strata) / 90
    assert result.aauc.estimate == pytest.approx(expected, abs=1e-12)
    controls = frame.query("diseased == 0 and centre == 1 and sex == 'f'")["y"]
    threshold = result.thresholds(pd.DataFrame({"centre": [1], "sex": ["f"]}), 0.3)["estimate"].item()
    assert threshold == np.quantile(controls, 0.7, method="inverted_cdf")


def test_stratified_normal_is_sp_normal_in_each_stratum():
    frame = simulated("centre_modifying", 150, 90)
    result = fit(frame, "stratified", covariates=[], factors=["centre"], placements="normal")
    parts = [
        (fit(g, "sp_normal", covariates=[]).aauc.estimate, g["diseased"].sum()) for _, g in frame.groupby("centre")
    ]
    assert result.aauc.estimate == pytest.approx(sum(aauc * cases for aauc, cases in parts) / 90, abs=1e-10)


def test_a_binormal_curve_recovers_binormal_truth():
    result = fit(simulated("II", 5000, 5000), "sp_empirical", binormal=True)
    assert_valid(result)
    assert result.aauc.estimate == pytest.approx(0.67264, abs=0.015)
    assert result.aroc["estimate"][0] == 0 and (np.diff(result.aroc["estimate"][:50], 2) < 0).all()
    assert result.aauc.estimate == pytest.approx(np.trapezoid(result.aroc["estimate"], dx=0.01), abs=0.002)


@pytest.mark.parametrize("estimator", ["sp_normal", "sp_empirical", "pooled", "bsp"])
def test_memory_does_not_hold_draws_by_subjects(estimator):
    frame, count = simulated("II", 10_000, 10_000), {"resamples" if estimator[:2] == "sp" else "draws": 1000}
    fit(frame[::50], estimator)
    tracemalloc.start()
    fit(frame, estimator, **count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 10_000 * 8 / 4

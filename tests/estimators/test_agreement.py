"""Each estimator against ROCnReg's results on the same datasets."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, simulated

import simstudy
from simstudy.kernels.smoother import cross_validation, smooth

CASES = ["II_200_200", "VII_200_200", "VI_300_100", "IX_200_200"]
OF_FIRST_ROWS = json.loads((FIXTURES / "cases" / "thresholds_of_first_rows.json").read_text())


def fitted(case, estimator, **options):
    frame = pd.read_csv(FIXTURES / "cases" / f"{case}.csv")
    reference = json.loads((FIXTURES / "cases" / f"{case}.json").read_text())
    covariates = [name for name in frame if name[0] == "x" and name != "x3"]
    model = {"covariates": covariates, "by": "x3" if "x3" in frame else None}
    result = simstudy.fit(frame, "y", "diseased", estimator=estimator, **model, **options)
    if "threshold_grid" in reference:
        return result, reference[estimator], pd.DataFrame({covariates[0]: reference["threshold_grid"]}), reference
    return result, reference[estimator] | OF_FIRST_ROWS[case].get(estimator, {}), frame.head(8), reference


def assert_areas(result, expected, tolerance, limits):
    assert result.aauc.estimate == pytest.approx(expected["aauc"]["est"], abs=tolerance)
    assert result.aauc[1:] == pytest.approx((expected["aauc"]["ql"], expected["aauc"]["qh"]), abs=limits)
    if partial := expected.get("paauc_normalised_fpf_0.2"):
        assert result.paauc.estimate == pytest.approx(0.2 * partial["est"], abs=tolerance)


def assert_thresholds(result, expected, grid, tolerance):
    for fpf, values in expected["thresholds"].items():
        ours = result.thresholds(grid, float(fpf))
        np.testing.assert_allclose(ours["estimate"], values["est"], atol=tolerance)
        if "ql" in values:
            np.testing.assert_allclose(ours[["low", "high"]].T, [values["ql"], values["qh"]], atol=3 * tolerance)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("estimator", ["sp_normal", "sp_empirical"])
def test_semiparametric(case, estimator):
    result, expected, grid, _ = fitted(case, estimator)
    # ROCnReg resamples residuals where we resample subjects, so limits agree only roughly.
    assert_areas(result, expected, 1e-7, 0.015)
    assert_thresholds(result, expected, grid, 1e-7)
    gap = (result.aroc["estimate"] - expected["aroc"]["est"])[1:]
    # ROCnReg misses some empirical placement values that equal an FPF, and is then low by at most their share.
    at_fpf = np.isclose(result.placements_of(result.diseased)[0], result.aroc[["fpf"]][1:-1], 0, 1e-12).mean(axis=1)
    assert gap.min() > -1e-7 and (gap <= np.append(at_fpf, 0) + 1e-7).all()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("estimator", ["bsp", "bnp", "pooled"])
def test_bayesian(case, estimator):
    # The reference for bnp is itself the mean of several full chains.
    options = {"pooled": {}, "bsp": {"chains": 1}, "bnp": {"draws": 4 * 8000}}[estimator]
    result, expected, grid, _ = fitted(case, estimator, **options)
    assert_areas(result, expected, 0.003, 0.006)
    np.testing.assert_allclose(result.aroc["estimate"][1:], expected["aroc"]["est"][1:], atol=0.015)
    # ROCnReg's pooled curve has no thresholds here. With several covariates its bnp can stick, and is no reference.
    if estimator == "bsp" or (estimator == "bnp" and case in CASES[:2]):
        assert_thresholds(result, expected, grid, 0.015)
    for criterion in {"waic", "lpml"} & expected.keys():
        assert result.diagnostics[criterion] == pytest.approx(expected[criterion], abs=2)


@pytest.mark.parametrize("case", CASES)
def test_the_published_sampler_matches_for_most_seeds(case):
    results, expected = zip(*(fitted(case, "bnp_published", seed=seed)[:2] for seed in range(5)), strict=True)
    assert np.median([r.aauc.estimate for r in results]) == pytest.approx(expected[0]["aauc"]["est"], abs=0.003)
    assert np.median([r.diagnostics["waic"] for r in results]) == pytest.approx(expected[0]["waic"], abs=2)
    median_curve = np.median([result.aroc["estimate"] for result in results], axis=0)
    np.testing.assert_allclose(median_curve[1:], expected[0]["aroc"]["est"][1:], atol=0.015)


@pytest.mark.parametrize("case", CASES[:2])
def test_kernel(case):
    result, expected, grid, reference = fitted(case, "kernel")
    for name in "bandwidth_mean", "bandwidth_variance":
        assert result.diagnostics[name] == pytest.approx(expected[name], rel=0.02)
    assert_areas(result, reference["kernel_bootstrap_200"], 2e-4, 0.015)
    assert_thresholds(result, expected, grid, 1e-3)


def criteria(frame, diagnostics, of_variance):
    """The leave-one-out sum of squares, of the mean or of the variance, as a function of 1 / bandwidth; and x."""
    y, _, x = frame.query("diseased == 0").sort_values(frame.columns[2]).to_numpy().T.copy()
    squares = (y - smooth(x, y[None], np.array([1 / diagnostics["bandwidth_mean"]]), x)) ** 2
    return partial(cross_validation, x, squares if of_variance else y[None]), x


@pytest.mark.parametrize("which", ["mean", "variance"])
@pytest.mark.parametrize("name", ["I", "II", "IV", "VII"])
@pytest.mark.parametrize("n", [20, 50, 200])
def test_each_kernel_bandwidth_is_the_global_minimum(name, n, which):
    for seed in range(5):
        frame = simulated(name, n, 10, seed)
        result = simstudy.fit(frame, "y", "diseased", covariates=frame.columns[2], estimator="kernel", resamples=0)
        criterion, x = criteria(frame, result.diagnostics, which == "variance")
        candidates = 1 / np.geomspace(np.median(np.diff(x)) / 4, 1e4 * np.ptp(x), 300)
        ours, *others = criterion(np.append(1 / result.diagnostics[f"bandwidth_{which}"], candidates))
        assert ours <= np.min(others) * (1 + 1e-5)


def test_where_rocnreg_stops_at_a_local_minimum_ours_is_no_worse_and_agrees_at_its_bandwidths():
    theirs = json.loads((FIXTURES / "cases" / "kernel_II_50_50.json").read_text())
    frame, model = simulated("II", 50, 50), {"covariates": "x1", "estimator": "kernel", "resamples": 0}
    own = simstudy.fit(frame, "y", "diseased", **model).diagnostics
    for which, bandwidth in zip(["mean", "variance"], theirs["bandwidths"], strict=True):
        criterion, _ = criteria(frame, own, which == "variance")
        at_ours, at_theirs = criterion(1 / np.array([own[f"bandwidth_{which}"], bandwidth]))
        assert at_ours <= at_theirs * (1 + 1e-5 if which == "mean" else 1)
    held = simstudy.fit(frame, "y", "diseased", bandwidths=theirs["bandwidths"], **model)
    assert [held.aauc.estimate, held.paauc.estimate] == pytest.approx([theirs["aauc"], theirs["paauc"]], abs=1e-7)
    np.testing.assert_allclose(held.thresholds({"x1": [0, 3, 6]})["estimate"], theirs["thresholds"], atol=1e-7)


def test_with_label_swaps_chains_agree_at_small_fpf_in_scenario_v():
    frame = simulated("V", 200, 200)

    def tpf(estimator, seed):
        model = {"covariates": ["x1", "x2"], "estimator": estimator, "chains": 1, "seed": seed}
        return simstudy.fit(frame, "y", "diseased", **model).aroc["estimate"][1]

    swapped = [tpf("bnp", seed) for seed in range(5)]
    assert np.ptp(swapped) < 0.02
    assert np.median([tpf("bnp_published", seed) for seed in range(3)]) < min(swapped) - 0.2

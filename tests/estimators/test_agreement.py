"""Each estimator against ROCnReg's results on the same datasets."""

import json

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, simulated

import simstudy
from simstudy.kernels.smoother import cross_validation

CASES = ["II_200_200", "VII_200_200", "VI_300_100", "IX_200_200"]


def fitted(case, estimator, **options):
    frame = pd.read_csv(FIXTURES / "cases" / f"{case}.csv")
    reference = json.loads((FIXTURES / "cases" / f"{case}.json").read_text())
    covariates = [name for name in frame if name[0] == "x" and name != "x3"]
    model = {"covariates": covariates, "by": "x3" if "x3" in frame else None}
    result = simstudy.fit(frame, "y", "diseased", estimator=estimator, **model, **options)
    return result, reference[estimator], pd.DataFrame({covariates[0]: reference.get("threshold_grid", [])}), reference


def assert_areas(result, expected, tolerance, limits):
    assert result.aauc.estimate == pytest.approx(expected["aauc"]["est"], abs=tolerance)
    assert result.aauc[1:] == pytest.approx((expected["aauc"]["ql"], expected["aauc"]["qh"]), abs=limits)
    if partial := expected.get("paauc_normalised_fpf_0.2"):
        assert result.paauc.estimate == pytest.approx(0.2 * partial["est"], abs=tolerance)


def assert_thresholds(result, expected, grid, tolerance):
    for fpf, values in expected.get("thresholds", {}).items():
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
    # ROCnReg misses some empirical placement values that equal an FPF, and is then low.
    assert gap.min() > -1e-7 and (gap > 1e-7).sum() <= (0 if estimator == "sp_normal" else 15)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("estimator", ["bsp", "bnp", "pooled"])
def test_bayesian(case, estimator):
    # The reference for bnp is itself the mean of several full chains.
    options = {"pooled": {}, "bsp": {"chains": 1}, "bnp": {"draws": 4 * 8000}}[estimator]
    result, expected, grid, _ = fitted(case, estimator, **options)
    assert_areas(result, expected, 0.003, 0.006)
    np.testing.assert_allclose(result.aroc["estimate"][1:], expected["aroc"]["est"][1:], atol=0.015)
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


@pytest.mark.parametrize("name", ["I", "II", "IV", "VII"])
@pytest.mark.parametrize("n", [20, 50, 200])
def test_the_kernel_bandwidth_is_the_global_minimum(name, n):
    for seed in range(5):
        frame = simulated(name, n, 10, seed)
        result = simstudy.fit(frame, "y", "diseased", covariates=frame.columns[2], estimator="kernel", resamples=0)
        y, _, x = frame[:n].sort_values(frame.columns[2]).to_numpy().T.copy()
        candidates = 1 / np.geomspace(np.median(np.diff(x)) / 4, 1e4 * np.ptp(x), 300)
        ours, *others = cross_validation(x, y[None], np.append(1 / result.diagnostics["bandwidth_mean"], candidates))
        assert ours <= np.min(others) * (1 + 1e-5)


def test_with_label_swaps_chains_agree_at_small_fpf_in_scenario_v():
    frame = simulated("V", 200, 200)

    def tpf(estimator, seed):
        model = {"covariates": ["x1", "x2"], "estimator": estimator, "chains": 1, "seed": seed}
        return simstudy.fit(frame, "y", "diseased", **model).aroc["estimate"][1]

    swapped = [tpf("bnp", seed) for seed in range(5)]
    assert np.ptp(swapped) < 0.02
    assert np.median([tpf("bnp_published", seed) for seed in range(3)]) < min(swapped) - 0.2

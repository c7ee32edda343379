"""The default estimators are right on markers as they really come."""

import json
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats
from support import FIXTURES, assert_refused, simulated

import simstudy
from simstudy.kernels import additive

FAULTS = FIXTURES / "faults"
BOTH = ["adaptive", "adaptive_mode"]
LIMITS = ["estimate", "low", "high"]
pytestmark = pytest.mark.filterwarnings("error")  # so no fit here may warn of misfit or of its chains


def fit(frame, estimator="adaptive", **keywords):
    fewer = {"resamples": 50} if estimator == "adaptive_mode" else {}
    return simstudy.fit(frame, "y", "d", estimator=estimator, **{"covariates": "age", **fewer, **keywords})


def fault(name):
    return pd.read_csv(FAULTS / f"{name}.csv")


def normal_marker(seed, n=150, m=80):
    """Its AAUC is 0.80. `z` is the marker less the effect of age."""
    rng, d = np.random.default_rng(seed), np.repeat([0, 1], [n, m])
    age, z = rng.uniform(20, 80, n + m), rng.normal(1.2 * d)
    return pd.DataFrame({"y": z + (age - 50) / 25, "d": d, "age": age, "z": z})


def area(frame, column="y"):
    cases, controls = (frame[column][frame["d"] == k] for k in (1, 0))
    return stats.mannwhitneyu(cases, controls).statistic / len(cases) / len(controls)


@pytest.mark.parametrize("estimator", BOTH)
@pytest.mark.parametrize(
    "name, model, right",
    [
        ("one_outlier", {}, 0.84),
        ("strong_covariate", {}, 0.76),
        ("skewed_low", {"lower_is_diseased": True}, 0.85),
        ("skewed_cases", {"covariates": []}, 0.889),
        ("probabilities", {"covariates": []}, 0.846),
        ("probabilities", {}, 0.846),
        ("binary", {"covariates": []}, 0.771),
    ],
)
def test_files_that_the_published_estimators_get_wrong(estimator, name, model, right):
    result = fit(fault(name), estimator, **model)
    assert result.aauc.estimate == pytest.approx(right, abs=0.015)
    assert (result.thresholds()[LIMITS] >= 0).all(axis=None)
    if estimator == "adaptive":
        assert result.diagnostics["rhat"] <= 1.01 and result.diagnostics["ess"] >= 400


def test_a_strong_covariate_leaves_the_tpf_right():
    assert fit(fault("strong_covariate")).tpf_at(0.1).estimate == pytest.approx(0.38, abs=0.03)


def test_tiny_values_keep_their_order_without_covariates():
    frame = fault("probabilities")
    assert fit(frame, "sp_empirical", covariates=[]).aauc.estimate == pytest.approx(area(frame), abs=1e-12)


@pytest.mark.parametrize("name", ["skewed_cases", "binary", "lod_useless"])
def test_without_covariates_the_specific_curve_is_the_adjusted_one(name):
    result = fit(fault(name), covariates=[])
    assert result.specific_auc()["estimate"].item() == pytest.approx(result.aauc.estimate, abs=0.015)
    np.testing.assert_allclose(result.specific_roc()["estimate"][5:], result.aroc["estimate"][5:], atol=0.05)


def test_the_commands_that_resample_find_a_marker_with_many_zeros_useless(cli):
    data = FAULTS / "lod_useless.csv", "--status", "d", "--covariates", "age", "resamples=200", "--json"
    compared = json.loads(cli("compare", *data, "--markers", "y", "good").out)
    added, regressed = (json.loads(cli(each, *data, "--marker", "y").out) for each in ("increment", "regress"))
    for found in compared["aauc"]["first"], added["aauc"]:
        assert found["low"] < 0.5 < found["high"] < 0.6
    assert abs(added["increment"]["estimate"]) < 0.01 and abs(regressed["coefficients"]["intercept"]["estimate"]) < 0.2
    assert compared["warnings"] == added["warnings"] == regressed["warnings"] == []


def test_one_wild_value_leaves_the_incremental_value_and_a_clustered_fit_alone():
    clean, wild = (fault(name).assign(id=np.arange(180) // 2) for name in ("clean", "one_outlier"))
    added = [simstudy.incremental_value(each, "y", "d", covariates="age", resamples=20) for each in (clean, wild)]
    assert added[1].score.estimate == pytest.approx(added[0].score.estimate, abs=0.015)
    clustered = simstudy.fit(wild, "y", "d", covariates="age", cluster="id", resamples=50)
    assert clustered.aauc.estimate == pytest.approx(0.84, abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", BOTH)
@pytest.mark.parametrize("seed", range(4))
def test_a_few_wild_values_move_the_aauc_by_about_their_share(estimator, seed):
    frame, rng = normal_marker(seed), np.random.default_rng(seed)
    frame["y"] = np.exp(frame["y"]) if seed % 2 else frame["y"]
    before = fit(frame, estimator).aauc.estimate
    for group in 0, 1:
        rows = rng.choice(np.flatnonzero(frame["d"] == group), 3, replace=False)
        wild = frame.assign(y=frame["y"].mask(frame.index.isin(rows), [999, -99, 1e40, 0][seed]))
        assert abs(fit(wild, estimator).aauc.estimate - before) < 1.4 * 3 / (frame["d"] == group).sum()


@pytest.mark.slow
@pytest.mark.parametrize("estimator", BOTH)
@pytest.mark.parametrize(
    "seed, positive",
    [*enumerate([np.exp, lambda y: np.exp(y / 4), lambda y: y + 6, lambda y: (y + 6) ** 3, special.expit, np.exp])],
)
def test_a_marker_and_its_logarithm_agree(estimator, seed, positive):
    frame = normal_marker(seed)
    frame["y"] = positive(frame["y"])
    assert fit(frame, estimator).aauc.estimate == pytest.approx(fit(frame, estimator, log=True).aauc.estimate, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-30, 1e3, 1e60])
def test_the_unit_of_the_marker_or_of_a_covariate_changes_nothing(unit):
    frame, at = normal_marker(0), pd.DataFrame({"age": [30.0, 70.0]})
    plain, other = fit(frame), fit(frame.assign(y=unit * frame["y"], age=12 * frame["age"] + 1900))
    assert other.aauc.estimate == pytest.approx(plain.aauc.estimate, abs=0.003)
    np.testing.assert_allclose(other.thresholds(12 * at + 1900)[LIMITS] / unit, plain.thresholds(at)[LIMITS], atol=0.05)


RECORDED = {
    "counts": lambda y: np.floor(np.exp(y + 1)),
    "rating": lambda y: np.digitize(y, [-1, 0, 1, 2]) + 1.0,
    "binary": lambda y: 1.0 * (y > 1),
    "rounded": lambda y: (3 * y + 20).round(),
    "titre": lambda y: 20 * 2 ** (1.5 * y).round(),
    "half the limit": lambda y: np.where(y < 0, 0.5, np.exp(y)),
    "zeros": lambda y: np.where(y < 0.5, 0, np.exp(y)),
    "ceiling": lambda y: y.clip(upper=1),
}


@pytest.mark.slow
@pytest.mark.parametrize("estimator", BOTH)
@pytest.mark.parametrize("kind", RECORDED)
def test_ties_are_modelled_and_thresholds_are_values_that_the_marker_can_take(estimator, kind):
    frame, record = normal_marker(1, 400, 200), RECORDED[kind]
    result = fit(frame.assign(y=record(frame["y"])), estimator)
    # With the healthy law known, a tied subject is placed in the middle of its cell.
    fine = pd.Series(np.linspace(-8, 8, 16001))
    values, seen = np.asarray(record(fine)), np.asarray(record(frame["y"]))[400:]
    ends = (fine.to_numpy()[values.searchsorted(seen, side).clip(max=16000)] for side in ("left", "right"))
    known = np.mean([stats.norm.cdf(end - (frame["age"][400:] - 50) / 25) for end in ends])
    assert result.aauc.estimate == pytest.approx(known, abs=0.025)
    found = pd.concat(result.thresholds(pd.DataFrame({"age": [20, 50, 80]}), fpf) for fpf in (0.05, 0.3, 0.9))
    assert found[LIMITS].stack().between(values[0], values[-1]).all()
    nearest = values[values.searchsorted(found["estimate"] - 1e-9).clip(max=16000)]
    np.testing.assert_allclose(found["estimate"], nearest, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("estimator", BOTH)
def test_a_constant_marker_gives_the_diagonal_and_constant_controls_are_fitted(estimator):
    frame = normal_marker(2)
    curve = fit(frame.assign(y=3.0), estimator).aroc
    np.testing.assert_allclose(curve["estimate"], curve["fpf"], atol=0.005)
    frame["y"] = frame["y"].clip(0) * frame["d"]
    assert fit(frame, estimator).aauc.estimate == pytest.approx(area(frame), abs=0.015)


@pytest.mark.parametrize("slope", [0, 1])
def test_beyond_the_healthy_range_thresholds_go_on_tamely_with_widening_intervals(slope):
    frame, ages = normal_marker(3, 1000), np.array([80, 100, 140, 200])
    found = fit(frame.assign(y=frame["z"] + slope * frame["age"] / 25)).thresholds(pd.DataFrame({"age": ages}))
    true = stats.norm.isf(0.1) + slope * ages / 25
    assert (
        (np.diff(found["high"] - found["low"]) > 0.1).all()
        and found["low"].lt(true).all()
        and found["high"].gt(true).all()
    )
    slopes = np.diff(found["estimate"]) / np.diff(ages)
    assert np.ptp(slopes) < 0.002 and slopes.mean() == pytest.approx(slope / 25, abs=0.01)


def test_kinks_are_found_and_knots_0_leaves_them_out():
    frame, at = (
        simulated("kinks", 300, 50).rename(columns={"diseased": "d", "x": "age"}),
        pd.DataFrame({"age": [1, 3, 4]}),
    )
    true = np.array([0, 2, 4]) + stats.norm.isf(0.3) * np.array([0.2, 0.05, 0.05])
    np.testing.assert_allclose(fit(frame, chains=1).thresholds(at, 0.3)["estimate"], true, atol=0.06)
    with pytest.warns(UserWarning, match="adaptive misfits"):
        assert np.abs(fit(frame, chains=1, knots=0).thresholds(at, 0.3)["estimate"] - true).max() > 0.1


@pytest.mark.parametrize("estimator", ["adaptive", "adaptive_mode", "bnp", "sp_normal"])
@pytest.mark.parametrize("model", [{}, {"log": True}, {"lower_is_diseased": True}])
def test_the_density_integrates_to_the_centile_on_the_markers_own_scale(estimator, model):
    frame = normal_marker(4, 300)
    with pytest.warns(match="clearly below 0.5") if model.get("lower_is_diseased") else nullcontext():
        result = fit(frame.assign(y=np.exp(2 + frame["y"] / 8)), estimator, **model)
    rows = pd.DataFrame({"age": 50, "y": np.exp(2 + np.linspace(-3, 3, 201) / 8)})
    density, centile = result.density(rows), result.centile(rows)
    rise = integrate.cumulative_trapezoid(density["estimate"], rows["y"], initial=0)
    np.testing.assert_allclose(centile["estimate"] - centile["estimate"][0], rise, atol=1e-3)
    cut = result.thresholds(rows[:1], 0.3)["estimate"].item()
    below = 0.3 if "lower_is_diseased" in model else 0.7
    assert np.interp(cut, rows["y"], centile["estimate"]) == pytest.approx(below, abs=0.005)
    assert (density["low"] < density["high"]).all() and list(density) == ["age", "y", *LIMITS]


def test_a_counts_density_is_its_probability_and_the_criteria_use_it():
    frame = normal_marker(5, 300)
    frame["y"] = np.floor(np.exp(frame["y"] + 1))
    result, rows = fit(frame), pd.DataFrame({"age": 40, "y": np.arange(12)})
    np.testing.assert_allclose(result.density(rows)["estimate"].cumsum(), result.centile(rows)["estimate"], atol=1e-9)
    fitted = np.log(result.density(frame[:300])["estimate"]).sum()
    assert fitted - 12 < result.diagnostics["lpml"] < fitted
    assert result.diagnostics["waic"] == pytest.approx(-2 * result.diagnostics["lpml"], abs=2)
    assert result.centile(rows.assign(y=[None, *range(11)]))["estimate"].isna().tolist() == [True] + 11 * [False]
    with pytest.raises(simstudy.NotApplicable, match="gives no densities"):
        fit(frame, "pooled").density(rows)


def test_waic_is_on_the_markers_own_scale_whichever_is_modelled():
    frame = normal_marker(6)
    plain, skewed = fit(frame).diagnostics, fit(frame.assign(y=np.exp(frame["y"]))).diagnostics
    assert (plain["scale"], skewed["scale"]) == ("raw", "log")
    assert skewed["waic"] - plain["waic"] == pytest.approx(2 * frame["y"][:150].sum(), abs=2)
    assert plain["waic"] == pytest.approx(fit(frame, "bsp").diagnostics["waic"], abs=5)


@pytest.mark.parametrize(
    "name, estimator, words",
    [
        ("one_outlier", "bnp", []),
        ("strong_covariate", "bnp", []),
        ("skewed_low", "bsp", ["--lower-is-diseased"]),
        ("lod_useless", "sp_empirical", []),
        ("binary", "sp_normal", []),
    ],
)
def test_a_named_estimator_that_misfits_says_so(cli, name, estimator, words):
    words = "--marker", "y", "--status", "d", "--covariates", "age", "--estimator", estimator, *words
    found = json.loads(cli("fit", FAULTS / f"{name}.csv", *words, "--json").out)
    assert found["misfit"]["gap"] > 0.1 and f"{estimator} misfits the healthy" in found["warnings"][0]
    assert found["warnings"][0] in " ".join(cli("fit", FAULTS / f"{name}.csv", *words).out.split())
    for command in ("regress", "increment") if estimator == "sp_empirical" else ():
        assert "misfits" in json.loads(cli(command, FAULTS / f"{name}.csv", *words, "--json").out)["warnings"][0]


@pytest.mark.parametrize("estimator", ["sp_normal", "sp_empirical", "kernel", "pooled"])
def test_a_model_that_fits_is_not_said_to_misfit(estimator):
    options = {"draws": 50} if estimator == "pooled" else {"resamples": 0}
    assert [fit(normal_marker(seed, 40 * 2 ** (seed % 6)), estimator, **options).misfit for seed in range(18)] == 18 * [
        None
    ]


def test_options_of_bnp_alone_say_to_name_it(cli):
    words = "fit", FAULTS / "clean.csv", "--marker", "y", "--status", "d", "--covariates", "age"
    for option in "L=5", "criterion=lpml", "b=0.01", "bnp.knots=0":
        assert_refused(cli(*words, option), "add --estimator bnp")
    found = json.loads(cli(*words, "knots={age:3}", "draws=400", "burn_in=100", "chains=2", "--json").out)
    assert found["estimator"] == "adaptive" and found["aauc"]["estimate"] == pytest.approx(0.84, abs=0.015)


def test_chains_run_on_until_they_agree_and_threads_change_no_bit(monkeypatch):
    frame = normal_marker(7, 600)
    short = fit(frame, draws=400, burn_in=20)
    assert short.diagnostics["sweeps"] > 800 and short.diagnostics["rhat"] <= 1.01
    assert short.traces["AAUC"].shape == (4, 100)
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    assert fit(frame, draws=400, burn_in=20).aauc == short.aauc


def test_a_youden_threshold_lies_within_its_interval():
    found = fit(fault("skewed_low"), lower_is_diseased=True).thresholds(fpf="youden")
    assert (found["low"] > 0).all() and found["estimate"].between(found["low"], found["high"]).all()


def test_subjects_past_the_room_for_slopes_get_the_same_bits(monkeypatch):
    frame = normal_marker(0)
    with_room = fit(frame).aauc
    monkeypatch.setattr(additive, "_MOST_SLOPES", 2)
    assert fit(frame).aauc == with_room

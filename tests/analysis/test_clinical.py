"""Flags that meet, tied and tiny values, cut-offs, charts and pickles. Figures of pROC 1.19, ROCnReg 1.0-9."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import FIXTURES, assert_refused, true_estimand

import simstudy
from simstudy import InputError, Scenario
from simstudy.kernels.smoother import cross_validation, smooth_linearly
from simstudy.simulation.truth import TrueModel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LINEAR = {"estimator": "sp_empirical", "resamples": 200}


def read(name):
    return pd.read_csv(FIXTURES / f"{name}.csv")


@pytest.fixture(scope="module")
def normal():
    return simstudy.fit(
        read("cases/II_200_200"), "y", "diseased", covariates="x1", estimator="sp_normal", resamples=200
    )


@pytest.mark.parametrize("model", [{"factors": "site"}, {"by": "site"}, {}])
def test_a_modifier_that_shifts_the_healthy_marker_is_adjusted_for(model):
    frame, words = read("faults/site_shift"), {"covariates": "age", **LINEAR}
    named = simstudy.roc_regression(frame, "y", "d", modifiers=["age", "site"], **words, **model)
    plain = simstudy.roc_regression(frame, "y", "d", **words | (model or {"covariates": ["age", "site"]}))
    assert named.tests.equals(plain.tests) and named.tests.loc["site", "p_value"] > 0.3


def test_a_word_cannot_overrule_a_flag(cli):
    words = "fit", FIXTURES / "faults/clean.csv", "--marker", "y", "--status", "d", "--level", "0.9", "level=0.8"
    assert_refused(cli(*words), "level is given twice")
    assert_refused(cli(*words[:6], "--covariates", "Y"), "'Y' is given two parts")


def test_separated_groups_have_no_regression():
    with pytest.raises(InputError, match="the groups do not overlap, at"):
        simstudy.roc_regression(read("faults/separated"), "y", "d", covariates="age", **LINEAR)
    frame = read("faults/site_shift").eval("y = y + 50 * d * site")
    with pytest.raises(InputError, match="do not overlap where site = 1"):
        simstudy.roc_regression(frame, "y", "d", covariates="age", factors="site", **LINEAR)


def test_a_regressions_auc_is_the_area_under_its_curve():
    result = simstudy.roc_regression(read("faults/site_shift"), "y", "d", covariates="age", factors="site", **LINEAR)
    curve, (area,) = result.curves(row := {"age": [1], "site": [0]}), result.specific_auc(row).to_dict("records")
    assert area["estimate"] == pytest.approx(np.trapezoid(curve["estimate"], curve["fpf"]), abs=0.002)
    assert 0.02 < area["estimate"] - area["low"] < 0.12 and len(result.to_dict()["specific_auc"]) == 4


@pytest.mark.parametrize(
    "file, marker, cut, fpf, tpf",
    [("binary", "y", 0, 0.175, 0.71666667), ("labelled_codes", "rating", 3, 0.13333333, 0.66666667)],
)
@pytest.mark.parametrize(
    "model", [{"estimator": "sp_empirical"}, {"estimator": "pooled", "covariates": "age", "draws": 1000}]
)
def test_the_youden_point_of_a_tied_marker_is_procs(file, marker, cut, fpf, tpf, model):
    result = simstudy.fit(read(f"faults/{file}"), marker, "d", **model)
    found, slack = result.youden(), 1e-7 if model["estimator"] == "sp_empirical" else 0.01
    assert (found["fpf"].estimate, found["tpf"].estimate) == pytest.approx((fpf, tpf), abs=slack)
    assert result.thresholds({"age": [60]}, "youden")["estimate"].item() == cut


def test_the_default_estimators_youden_point_is_that_of_the_cut_that_it_reports():
    result = simstudy.fit(frame := read("faults/labelled_codes"), "rating", "d")
    found, cut = result.youden(), result.thresholds(fpf="youden")["estimate"].item()
    fpf, tpf = (frame["rating"] > cut).groupby(frame["d"]).mean()
    assert cut in (2, 3) and found["tpf"].estimate == tpf and found["fpf"].estimate == pytest.approx(fpf, abs=0.02)
    assert found["index"].estimate == tpf - found["fpf"].estimate


def test_the_true_youden_point_of_a_binary_marker_is_a_cut_although_its_fpf_varies():
    laws = {"healthy": lambda x: stats.bernoulli(0.1 + 0.2 * x), "diseased": lambda x: stats.bernoulli(0.7)}
    model = TrueModel(Scenario(covariates={"x": stats.uniform()}, **laws))
    assert [true_estimand(f"youden_{part}", model).values[0] for part in ("fpf", "tpf")] == pytest.approx(
        [0.2, 0.7], abs=1e-4
    )


def test_an_estimate_lies_within_its_interval():
    result = simstudy.fit(read("faults/binary"), "y", "d", estimator="pooled", draws=1000)
    tables = pd.concat([result.aroc, *(result.thresholds(fpf=fpf) for fpf in np.arange(6, 32, 2) / 100)])
    assert tables["estimate"].between(tables["low"], tables["high"]).all()


@pytest.mark.parametrize("estimator", ["sp_empirical", "kernel"])
def test_tiny_values_keep_their_order(estimator):
    values, status = np.append(10.0 ** -np.arange(40, 11, -1), 1), np.tile([0, 0, 1], 10)
    frame = pd.DataFrame({"y": np.tile(values, 2), "d": np.tile(status, 2), "x": np.repeat([0.0, 1.0], 30)})
    options = {"bandwidths": (1e9, 1e9)} if estimator == "kernel" else {}
    frame.loc[[0, 30], "y"] = 0.5  # so that the healthy have an sd near 1
    result = simstudy.fit(frame, "y", "d", covariates="x", estimator=estimator, resamples=0, **options)
    healthy, diseased = (group["y"] for _, group in frame.groupby("d"))
    assert result.aauc.estimate == pytest.approx(stats.mannwhitneyu(diseased, healthy).statistic / 800)
    assert result.thresholds({"x": [0]}, 0.5)["estimate"].item() < 1e-12


def test_cutoffs_and_normalised_areas_are_procs(cli):
    words = "--marker", "y", "--status", "d", "--estimator", "sp_empirical", "--cutoff", "6.05", "--normalised"
    found = json.loads(cli("fit", FIXTURES / "faults/clean.csv", *words, "--json").out)
    assert list(found["cutoffs"][0]["fpf"].values()) == pytest.approx([0.125, 0.071679677, 0.19777641])
    assert list(found["cutoffs"][0]["tpf"].values()) == pytest.approx([0.63333333, 0.49896928, 0.75405939])
    assert [each["estimate"] for each in found["normalised"].values()] == pytest.approx(
        [0.46319444, 0.58038194], abs=2e-4
    )


def test_a_cutoff_follows_the_markers_direction_and_allows_for_clusters():
    frame = read("faults/clean").reset_index(names="id")
    plain = simstudy.fit(frame, "y", "d", **LINEAR).at_cutoff(6.05)
    assert (
        simstudy.fit(frame.eval("y = 1 / y"), "y", "d", lower_is_diseased=True, log=True, **LINEAR).at_cutoff(1 / 6.05)
        == plain
    )
    copied = simstudy.fit(pd.concat([frame] * 4), "y", "d", cluster="id", **LINEAR).at_cutoff(6.05)
    assert copied["tpf"] == pytest.approx(plain["tpf"], abs=0.002)


def test_a_level_without_diseased_subjects_has_an_fpf_but_no_tpf():
    frame = read("faults/clean")
    frame["site"] = np.where(frame["d"] == 0, frame.index % 3, frame.index % 2)
    result = simstudy.fit(frame, "y", "d", factors="site", cutoff=6, specific=True, **LINEAR)
    (found,) = result.to_dict()["cutoffs"]
    assert [row["estimate"] is None for row in found["tpf_by_covariates"]] == [False, False, True]
    assert None not in [row["estimate"] for row in found["fpf_by_covariates"]] and "nan" not in repr(result)


def test_rates_at_a_cutoff_by_covariates_and_normalised_areas_are_rocnregs(normal):
    for x, cutoff, tpf in (0, 0.70210742, 0.35599798), (5, 1.08525105, 0.45664854):
        assert normal.fpf_at_cutoff(cutoff, {"x1": [x]})["estimate"].item() == pytest.approx(0.1, abs=1e-6)
        assert normal.tpf_at_cutoff(cutoff, {"x1": [x]})["estimate"].item() == pytest.approx(tpf, abs=1e-6)
    assert normal.partial_area(0.2, normalised=True).estimate == pytest.approx(0.41776162, abs=1e-6)
    assert normal.estimand("paauc_tpf", normalised=True)["estimate"].item() == pytest.approx(0.04775511, abs=1e-3)


def test_centiles_densities_and_residuals_are_the_normal_models(normal):
    for group, rows in read("cases/II_200_200").groupby("diseased"):
        line, name = stats.linregress(rows["x1"], rows["y"]), ["healthy", "diseased"][group]
        errors = rows["y"] - line.intercept - line.slope * rows["x1"]
        law = stats.norm(line.intercept + 2 * line.slope, sd := errors.std(ddof=2))
        np.testing.assert_allclose(normal.residuals(name)["residual"], errors / sd, atol=1e-6)
        assert normal.density({"x1": [2], "y": [1]}, name)["estimate"].item() == pytest.approx(law.pdf(1))
        if name == "healthy":
            assert normal.centiles({"x1": [2]}, [5, 75])["estimate"].tolist() == pytest.approx(law.ppf([0.05, 0.75]))
    assert all(normal.plot(name).axes for name in ("centiles", "densities", "residuals"))


def test_three_markers_have_delongs_tests():
    result = simstudy.compare(read("faults/clean"), ["y", "y2", "age"], "d", estimator="sp_empirical", resamples=4000)
    pairs = result.differences.loc["aauc"]
    assert pairs["estimate"].tolist() == pytest.approx([0.10152777, 0.29506944, 0.19354167])
    assert stats.norm.isf(pairs["p_value"] / 2) == pytest.approx([1.9798856, 5.2862028, 3.2293467], rel=0.04)
    assert result.tests.loc["aauc"].tolist()[:2] == pytest.approx([27.944026, 2], rel=0.08)
    assert pairs["p_holm"].tolist() == pytest.approx(pairs["p_value"] * [1, 3, 2])
    assert "y2 less age" in repr(result) and result.to_dict()["aauc"]["pairs"][2]["markers"] == ["y2", "age"]


@pytest.mark.parametrize(
    "case, area, bandwidths, x, thresholds",
    [
        (
            "II",
            0.62935,
            [1.5767213, 1.8775668],
            [-0.1318146, 4.1585595, 9.186372],
            [0.61174249, 1.00765883, 1.39681558],
        ),
        (
            "VII",
            0.775475,
            [0.10124899, 0.10506027],
            [0.1090417, 0.5273505, 0.8979014],
            [0.49811887, 1.06391346, 0.96883192],
        ),
    ],
)
def test_the_local_linear_kernel_is_rocnregs(case, area, bandwidths, x, thresholds):
    frame = read(f"cases/{case}_200_200")
    model = {"covariates": (name := frame.columns[-1]), "estimator": "kernel", "local": "linear", "resamples": 0}
    held = simstudy.fit(frame, "y", "diseased", **model, bandwidths=bandwidths)
    assert held.aauc.estimate == pytest.approx(area, abs=1e-6)
    assert held.thresholds({name: x})["estimate"].tolist() == pytest.approx(thresholds, abs=1e-6)
    assert list(simstudy.fit(frame, "y", "diseased", **model).diagnostics.values()) == pytest.approx(
        bandwidths, rel=0.01
    )


def test_local_linear_smooths_are_weighted_lines():
    rng = np.random.default_rng(0)
    x, y, sharpness = np.sort(rng.normal(size=90)), rng.normal(size=(2, 90)), np.array([0.5, 2.0])

    def line(rows, draw, k, at):
        return np.polyval(np.polyfit(x[rows], y[draw, rows], 1, w=np.exp(-((k * (x[rows] - at)) ** 2) / 4)), at)

    expected = [[line(x == x, draw, k, at) for at in (-1, 0.3)] for draw, k in enumerate(sharpness)]
    np.testing.assert_allclose(smooth_linearly(x, y, sharpness, np.array([-1, 0.3])), expected, atol=1e-8)
    scores = [sum((line(x != at, 0, k, at) - own) ** 2 for at, own in zip(x, y[0], strict=True)) for k in sharpness]
    np.testing.assert_allclose(cross_validation(x, y, sharpness, True)[:, 0], scores, rtol=1e-6)


def test_a_reversed_marker_prompts_a_look_at_its_direction():
    frame, model = read("faults/clean").eval("y = -y"), {"covariates": "age", **LINEAR}
    results = simstudy.fit(frame, "y", "d", **model), simstudy.roc_regression(frame, "y", "d", **model)
    for result in *results, simstudy.compare(frame, ["y", "y2"], "d", **model):
        assert sum("with --lower-is-diseased" in text for text in result.to_dict()["warnings"]) == 1
    assert not simstudy.fit(frame, "y", "d", lower_is_diseased=True, **model).warnings


def test_a_request_beyond_memory_is_refused_before_it_starts(monkeypatch):
    with pytest.raises(InputError, match="GB of memory"):
        simstudy.fit(read("faults/clean"), "y", "d", estimator="bnp", draws=1_000_000, L=100)
    monkeypatch.setattr("simstudy.core.memory._MOST", 1e6)
    with pytest.raises(InputError, match="GB of memory"):
        simstudy.fit(read("faults/clean"), "y", "d")


def test_a_pickled_result_serves_new_patients_in_another_process(here, write):
    write(
        "estimators/mine.py",
        "from simstudy.estimators import sp_normal\ndef fit(h, d, rng): return sp_normal.fit(h, d, rng, 20)",
    )
    names = ["adaptive", "adaptive_mode", "bnp", "kernel", "sp_empirical", "pooled", "mine"]
    options = {"draws": 80, "burn_in": 20, "chains": 1, "resamples": 20}
    results = simstudy.fit(read("faults/clean"), "y", "d", covariates="age", estimator=names, **options)
    (here / "fit.pickle").write_bytes(pickle.dumps(results))
    (here / "estimators/mine.py").unlink()
    methods = "each.thresholds", "each.centile", "each.specific_auc"
    use = f"[method(new).to_json() for each in results for method in ({', '.join(methods)})]"
    new = {"age": [50, 70], "y": [5.0, 6.5]}
    code = f"import pickle; results, new = pickle.load(open('fit.pickle', 'rb')), {new}; print({use})"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == str(eval(use, {"results": results, "new": new})), done.stderr

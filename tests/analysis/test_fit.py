import json
from threading import get_ident

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_refused, simulated

import simstudy
from simstudy.models import bayesian

LARGE = simulated("III", 1500, 1500)
AT = pd.DataFrame({"x1": [0.0, 4.0, 8.0]}, index=list("abc"))
SHIFT = 0.5 + 0.5 * (2 * AT["x1"].to_numpy() - 10) / 23  # of the diseased mean, in Scenario III
QUICK = {
    "adaptive": {"chains": 1, "draws": 500},
    "bnp": {"knots": 0, "chains": 1, "burn_in": 300, "draws": 500},
    "bsp": {"chains": 1, "draws": 500},
}


def fit(frame=LARGE, estimator="sp_normal", **keywords):
    options = QUICK.get(estimator, {"resamples": 100})
    return simstudy.fit(frame, "y", "diseased", **{"covariates": ["x1"], "estimator": estimator, **options, **keywords})


@pytest.mark.parametrize(
    "estimator", ["adaptive", "adaptive_mode", "bnp", "bsp", "sp_normal", "sp_empirical", "kernel"]
)
def test_covariate_specific_curves_recover_the_truth(estimator):
    result = fit(estimator=estimator)
    auc, roc = result.specific_auc(AT), result.specific_roc(AT[1:2])
    np.testing.assert_allclose(auc["estimate"], stats.norm.cdf(SHIFT / 1.25**0.5), atol=0.05)
    np.testing.assert_allclose(roc["estimate"], stats.norm.cdf(SHIFT[1] + 0.5 * stats.norm.ppf(roc["fpf"])), atol=0.06)
    assert (auc["low"] < auc["estimate"]).all() and (auc["estimate"] < auc["high"]).all()


def test_the_normal_covariate_specific_auc_is_its_closed_form():
    lines = [stats.linregress(group["x1"], group["y"]) for _, group in LARGE.groupby("diseased")]
    variance = sum(
        line.stderr**2 * 1500 * g["x1"].var(ddof=0)
        for line, (_, g) in zip(lines, LARGE.groupby("diseased"), strict=True)
    )
    gap = lines[1].intercept - lines[0].intercept + (lines[1].slope - lines[0].slope) * AT["x1"]
    np.testing.assert_allclose(fit().specific_auc(AT)["estimate"], stats.norm.cdf(gap / variance**0.5), atol=1e-4)


def test_points_on_the_curve_and_the_youden_index():
    result = fit()
    curve, youden = result.aroc.set_index("fpf"), result.youden()
    assert result.tpf_at(0.1) == pytest.approx(tuple(curve.loc[0.1]))
    fpf = result.fpf_at(0.8).estimate
    assert result.tpf_at(fpf - 0.0005).estimate < 0.8 <= result.tpf_at(fpf).estimate + 1e-12
    assert result.partial_area(0.2) == result.paauc
    assert 0 <= youden["index"].estimate - (curve["estimate"] - curve.index).max() < 0.01
    best, fixed = result.thresholds(AT, "youden"), result.thresholds(AT, youden["fpf"].estimate)
    np.testing.assert_allclose(best["estimate"], fixed["estimate"])
    assert (best["high"] - best["low"] > fixed["high"] - fixed["low"]).all()


@pytest.mark.parametrize("estimator", ["bnp", "sp_empirical", "pooled"])
def test_thresholds_come_row_for_row_on_the_markers_own_scale(estimator):
    def fitted(frame, **keywords):
        return simstudy.fit(
            frame[::10], "y", "diseased", covariates="x1", estimator=estimator, **QUICK.get(estimator, {}), **keywords
        )

    rows = pd.DataFrame({"x1": [4.0, np.nan, 0.0, 4.0]}, index=[9, 9, 2, 1])
    plain = fitted(LARGE).thresholds(rows, 0.3)
    turned = fitted(LARGE.assign(y=np.exp(-LARGE["y"])), lower_is_diseased=True, log=True).thresholds(rows, 0.3)
    assert plain.index.tolist() == [9, 9, 2, 1] and plain["estimate"].isna().tolist() == [False, True, False, False]
    assert plain.iloc[0].tolist() == plain.iloc[3].tolist()
    np.testing.assert_allclose(
        turned[["estimate", "low", "high"]], np.exp(-plain[["estimate", "high", "low"]]), rtol=1e-6
    )


@pytest.mark.parametrize("criterion", ["waic", "lpml"])
def test_knots_are_chosen_by_a_criterion(criterion):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 400)
    frame = pd.DataFrame({"x1": x, "y": np.sin(12 * x) + rng.normal(0, 0.3, 400), "diseased": np.arange(400) >= 350})
    result = fit(frame, "bnp", knots="auto", criterion=criterion)
    table = pd.DataFrame(result.diagnostics["knot_choice"]).set_index("knots")
    assert (
        result.diagnostics["knots"] == (table["waic"].idxmin() if criterion == "waic" else table["lpml"].idxmax()) >= 2
    )
    assert "The choice of interior knots" in str(result)


def test_knots_can_differ_by_covariate():
    frame = simulated("V", 100, 50)
    same, differing = (
        fit(frame, "bnp", covariates=["x1", "x2"], knots=k) for k in ({"x1": 2, "x2": 2}, {"x1": 2, "x2": 0})
    )
    assert fit(frame, "bnp", covariates=["x1", "x2"], knots=2).aauc == same.aauc != differing.aauc
    with pytest.raises(simstudy.InputError, match="no number for x2"):
        fit(frame, "bnp", covariates=["x1", "x2"], knots={"x1": 2})


def test_predictive_checks_expose_the_normal_model_on_a_skewed_marker():
    frame = simulated("endocrine", 800, 100)
    normal, mixture = (fit(frame, name, covariates="age", by="sex").predictive_checks.table for name in ("bsp", "bnp"))
    assert normal["above"][0] < 0.01 and 0.05 < mixture["above"][0] < 0.95


def test_four_chains_agree_and_stuck_ones_are_warned_about():
    frame, model = simulated("V", 200, 100), {"marker": "y", "status": "diseased", "covariates": ["x1", "x2"]}
    model["estimator"] = "bnp"
    with pytest.warns(UserWarning, match="bnp misfits"):  # its prior inflates the variance in this scenario
        sound = simstudy.fit(frame, **model)
    assert sound.traces["AAUC"].shape == (4, 2000) and sound.diagnostics["rhat"] < 1.05 and len(sound.warnings) == 1
    # Without swaps every chain may stick in the same place, so only some seeds show it.
    with pytest.warns(UserWarning, match="chains of bnp disagree"):
        for seed in range(1, 21):
            stuck = simstudy.fit(frame, **model, label_swaps=False, seed=seed)
            assert ("chains of bnp disagree" in str(stuck)) == (stuck.diagnostics["rhat"] > 1.05)
            if stuck.diagnostics["rhat"] > 1.05:
                break


@pytest.mark.parametrize("estimator", ["bnp", "bsp"])
def test_chains_run_on_threads_that_change_no_bit(monkeypatch, estimator):
    threads, run_chain = set(), bayesian.run_chain
    monkeypatch.setattr(bayesian, "run_chain", lambda *given: threads.add(get_ident()) or run_chain(*given))
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    found = {}
    for allowed in "1", "4":
        monkeypatch.setenv("OMP_NUM_THREADS", allowed)
        result = simstudy.fit(simulated("II", 80, 40), "y", "diseased", covariates="x1", estimator=estimator)
        found[allowed] = result.aauc, result.diagnostics, result.traces["AAUC"].tolist()
        assert (threads == {get_ident()}) == (allowed == "1")
    assert found["1"] == found["4"]
    assert len({tuple(chain) for chain in result.traces["log-likelihood"]}) == 4


@pytest.mark.slow
def test_the_command_repeats_within_levels_and_keeps_labels_as_text(cli, here):
    frame = simulated("endocrine", 200, 100).replace({"Men": "=<b>$m_1$</b>"})
    frame.to_csv("data.csv")
    words = "fit", "data.csv", "--marker", "y", "--status", "diseased", "--covariates", "age", "--within", "sex"
    outcome = cli(
        *words, "--estimator", "bsp", "sp_normal", "chains=1", "draws=200", "--specific", "--json", "--out", "out"
    )
    fits = json.loads(outcome.out)["fits"]
    alone = fit(frame[frame["sex"] == "Women"], covariates="age", resamples=1000)
    assert [(each["within"]["sex"][0], each["estimator"]) for each in fits] == [
        (a, b) for a in "=W" for b in ("bsp", "sp_normal")
    ]
    assert fits[3]["aauc"] == alone.aauc._asdict() and fits[3]["pooled"]["aauc"]["estimate"] > alone.aauc.estimate
    assert "<b>" not in (here / "out/report.html").read_text()
    assert "\n'=<b>" in (here / "out/tables/accuracy.csv").read_text()
    assert {"aroc", "thresholds", "specific_auc", "specific_roc", "traces", "predictive"} < {
        p.stem for p in here.glob("out/figures/*")
    }
    assert_refused(cli(*words, "knot=0"), "did you mean 'knots'")
    assert_refused(cli(*words, "--fpf", 10), "fpf cannot be 10")


@pytest.mark.parametrize("model", [{}, {"covariates": "sex"}, {"covariates": ["age", "sex"]}])
def test_a_result_prints_and_plots_itself(model):
    result = simstudy.fit(simulated("endocrine", 60, 40), "y", "diseased", estimator="sp_empirical", **model)
    assert f"{result.aauc.estimate:.3f}" in repr(result) and "<table>" in result._repr_html_()
    assert result.aroc["estimate"].tolist() == result.plot().axes[0].lines[0].get_ydata().tolist()
    assert result.plot("thresholds")._repr_png_().startswith(b"\x89PNG")


def test_a_covariate_named_like_a_result_column_does_not_disturb_the_summary():
    plain, awkward = fit(LARGE[::10]), fit(LARGE[::10].rename(columns={"x1": "low"}), covariates="low")
    rows = [[line for line in str(each).splitlines() if line.startswith("sp_normal")] for each in (plain, awkward)]
    assert len(rows[0]) == 4 and rows[0] == rows[1]

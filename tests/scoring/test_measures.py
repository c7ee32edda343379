import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, assert_refused

import simstudy
from simstudy.checks.measure import _made_up
from simstudy.core import seeds
from simstudy.scoring.columns import BUILT_IN_MEASURES

RUN = "run", "known", "--no-report", "--jobs", 1
# The names that rsimsum gives our measures.
RSIMSUM = {"bias": "bias", "empirical_se": "empse", "model_se": "modelse", "model_se_error": "relerror"}
RSIMSUM |= {"relative_precision": "relprec", "coverage": "cover", "rejection": "power"}
RSIMSUM |= {"bias_eliminated_coverage": "becover"}


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    """A study whose estimators' draws are known in advance, whatever the data and the CPU."""
    folder = shutil.copytree(FIXTURES / "known", tmp_path_factory.mktemp("study") / "known")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        simstudy.run("known", jobs=1, report=False)
    return folder


@pytest.fixture
def results(known, here):
    shutil.copytree(known, here, dirs_exist_ok=True)
    return simstudy.load("results/known")


def assert_as_in_rsimsum(summary, theirs):
    ours, theirs = summary.query("estimand == 'aauc'").set_index("estimator"), theirs.set_index(["stat", "estimator"])
    for name, stat in RSIMSUM.items():
        value, mcse = (theirs.loc[stat, column][ours.index].fillna(0) for column in ("est", "mcse"))
        # Coverage's MCSE is a standard error like the other scores', which divides by n - 1.
        mcse *= np.sqrt(ours["n"] / (ours["n"] - 1)) if name == "coverage" else 1
        np.testing.assert_allclose(ours[[name, f"{name}_mcse"]].T, [value, mcse], atol=1e-5, rtol=1e-9, err_msg=name)


def test_the_measures_equal_what_rsimsum_gave_for_the_exported_table(results):
    assert_as_in_rsimsum(results.summary, pd.read_csv(FIXTURES / "rsimsum.csv"))


@pytest.mark.slow
def test_an_installed_rsimsum_takes_the_exported_table_as_it_is(cli, results):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(rsimsum)"]).returncode:
        pytest.skip("rsimsum is not installed")
    cli("export", "results/known", "aauc.csv", "--estimands", "aauc")
    subprocess.run(["Rscript", "measure.R"], check=True)
    assert_as_in_rsimsum(results.summary, pd.read_csv("rsimsum.csv"))


def test_misses_and_bias_eliminated_coverage_by_hand(results):
    for label, rows in results.estimates("aauc").groupby("estimator"):
        found = results.summary.set_index(["estimand", "estimator"]).loc["aauc", label]
        assert found["miss_below"] == pytest.approx((rows["low"] > 0.5).mean())
        assert found[["miss_below", "miss_above", "coverage"]].sum() == pytest.approx(1)
        mean = rows["estimate"].mean()
        assert found["bias_eliminated_coverage"] == pytest.approx(((rows["low"] < mean) & (rows["high"] > mean)).mean())


def test_errors_of_opposite_signs_do_not_cancel_in_the_absolute_bias(results):
    (row,) = results.summary.query("estimand == 'threshold_0.1' and estimator == 'a'").to_dict("records")
    assert abs(row["bias"]) < 1e-9 and row["absolute_bias"] == pytest.approx(np.abs(np.linspace(-0.4, 0.4, 50)).mean())


@pytest.mark.parametrize("points", [1, 4])
@pytest.mark.parametrize("name", BUILT_IN_MEASURES)
def test_each_mcse_is_the_spread_between_studies(name, points):
    rng = seeds.generator("spread")
    values, mcses = np.transpose([BUILT_IN_MEASURES[name].measured(_made_up(rng, points), {}) for _ in range(600)])
    assert np.sqrt(np.mean(mcses**2)) == pytest.approx(values.std(), rel=0.12)


def test_diagnostics_are_summarised_and_a_p_value_is_a_rejection_rate(results):
    fits, table = results.fit_diagnostics.query("estimator == 'a'"), results.diagnostics.query("estimator == 'a'")
    table = table.set_index("diagnostic")
    assert set(table.index) == {"p_value", "converged"} and np.isnan(table.loc["converged", "rejection"])
    rate = (fits["p_value"] <= 0.05).mean()
    assert 0 < rate < 1 and table.loc["p_value", ["rejection", "mean", "n"]].tolist() == pytest.approx(
        [rate, fits["p_value"].mean(), 60]
    )


def test_a_users_measure_refits_nothing_and_loads_without_its_file(cli, write, results, no_figures):
    write("measures/jack.py", "mcse = 'jackknife'\ndef measure(estimate, truth): return (estimate - truth).mean()")
    write("measures/boot.py", "def measure(estimate, truth, scale=1): return scale * (estimate - truth).mean(axis=0)")
    assert "of which 0 to run" in cli(*RUN, "measures=[jack,{boot:{scale:2}}]", "estimands=[aauc]").err
    shutil.rmtree("measures")
    summary = simstudy.load("results/known").summary
    np.testing.assert_allclose(summary[["jack", "jack_mcse"]], summary[["bias", "bias_mcse"]])
    np.testing.assert_allclose(summary[["boot", "boot_mcse"]] / 2, summary[["bias", "bias_mcse"]], rtol=0.1)
    assert cli("report", "results/known", "--jobs", 1).code == 0
    assert pd.read_csv("results/known/tables/aauc_measures.csv")["jack"].tolist() == pytest.approx(
        summary["bias"].tolist()
    )


@pytest.mark.parametrize(
    "text, cause",
    [
        ("def measure(estimate, truth): return estimate - truth", "line 1: it must return one number"),
        ("def measure(estimate): return estimate.mean() * float('nan')", "line 1: it or its MCSE is NaN"),
        ("def measure(estimates): return 0", "line 1: unknown argument 'estimates'; did you mean 'estimate'?"),
        ("def measure(se):\n    return se.meen()", "line 2: AttributeError"),
        ("x = 1", "line 1: the file defines no `measure`"),
    ],
)
def test_a_bad_measure_is_refused_before_any_work(cli, write, tiny, here, text, cause):
    write("measures/bad.py", text)
    assert_refused(cli("run", "tiny", "measures=[bad]"), f"bad.py, {cause}")
    assert not (here / "results").exists()


def test_check_finds_a_wrong_mcse(cli, write):
    write("worst.py", "def measure(estimate): return estimate.mean(), 1.0")
    assert "FAIL  has a sound MCSE" in cli("check", "worst.py").out and cli("check", "empirical_se").code == 0


def test_export_writes_what_estimates_returns_and_overwrites_nothing(cli, write, results):
    expected = results.estimates()
    assert cli("export", "results/known", "all.csv").out == f"Wrote {len(expected):,} rows to all.csv\n"
    assert cli("export", "results/known", "all.parquet").code == 0
    for table in pd.read_csv("all.csv"), pd.read_parquet("all.parquet"):
        pd.testing.assert_frame_equal(table, expected, check_dtype=False, check_categorical=False)
    mine = write("mine.csv", "mine")
    assert_refused(cli("export", "results/known", mine), "exists already")
    assert_refused(cli("export", "results/known", "a.xlsx"), "end its name in .csv or .parquet")
    assert_refused(cli("export", "results/known", "a.csv", "--estimands", "auc"), "did you mean 'aauc'")
    assert mine.read_text() == "mine"

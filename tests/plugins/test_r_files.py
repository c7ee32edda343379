import subprocess

import numpy as np
import pandas as pd
import psutil
import pytest
from support import assert_refused, needs_r, scores, simulated

import simstudy

pytestmark = [needs_r, pytest.mark.slow]
RUN = "run", "tiny", "--no-report", "sizes=[30x20]"


def test_the_starter_r_estimator_equals_sp_normal(cli, tiny):
    cli("init", ".")
    assert cli("check", "estimators/linear.R").code == 0
    assert cli(*RUN, "estimators=[linear,sp_normal]").code == 0
    ours, theirs = (scores("results/tiny").query(f"estimator == '{name}'")["bias"] for name in ("sp_normal", "linear"))
    np.testing.assert_allclose(ours, theirs, atol=1e-9)


def test_r_is_seeded_and_gets_factors_options_and_odd_text_intact(write):
    write(
        "estimators/mine.R",
        """
        fit <- function(healthy, diseased, label = "", count = 2) {
          cat("chatter\\n")
          n <- length(diseased$y)
          list(placements = runif(n), draws = list(placements = matrix(runif(count * n), count)),
               diagnostics = list(label = label, levels = levels(diseased$x[[healthy$by]]), first = healthy$y[1]))
        }
        """,
    )
    frame, label = simulated("endocrine", 40, 20), 'é"); stop("😀\\'
    model = {"covariates": ["age"], "by": "sex", "estimator": "mine", "label": label, "count": 50}
    first, again, other = (simstudy.fit(frame, "y", "diseased", seed=seed, **model) for seed in (1, 1, 2))
    assert first.aauc == again.aauc != other.aauc and first.aauc.low < first.aauc.high
    assert first.diagnostics == {"label": label, "levels": "Men Women", "first": frame["y"][0]}


def test_errors_refusals_and_hangs_in_r_are_stored(cli, write, tiny, here):
    write("estimators/raises.R", "fit <- function(healthy, diseased) {\n  stop('no luck')\n}")
    write("estimators/declines.R", "fit <- function(healthy, diseased) not_applicable('not mine')")
    write("estimators/quits.R", "fit <- function(healthy, diseased) quit(status = 7)")
    write("estimators/hangs.R", "fit <- function(healthy, diseased) repeat {}")
    outcome = cli(*RUN, "estimators=[raises,declines,quits,hangs]", "replicates=1", "scenarios=[I]", "time_limit=4")
    results = simstudy.load("results/tiny")
    messages = results.failures.set_index("estimator")["message"]
    assert outcome.code == 4 and results.counts["not_applicable"] == 1
    assert "raises.R, line 2: no luck" in messages["raises"]
    assert "status 7" in messages["quits"] and "time_limit" in messages["hangs"]
    left = [p for p in psutil.process_iter(["name", "cwd"]) if p.info["name"] == "R" and p.info["cwd"] == str(here)]
    assert not psutil.wait_procs(left, 10)[1]


@pytest.mark.parametrize(
    "text, option, cause",
    [
        ("x <- 1\nfit <- function(healthy, diseased) }", [], "bad.R:2"),
        ("x <- 1", [], "defines no `fit`"),
        ("fit <- function(healthy, diseased, span = 1) 0", ["estimators.bad.spam=2"], "did you mean 'span'"),
    ],
)
def test_a_bad_r_file_is_refused_before_any_work(cli, write, tiny, text, option, cause):
    write("estimators/bad.R", text)
    assert_refused(cli(*RUN, "estimators=[bad]", *option), cause)


@pytest.mark.parametrize("model", ["sp_normal", "sp_empirical", "bsp", "bnp", "pooled", "kernel"])
def test_an_installed_rocnreg_agrees_on_a_small_dataset(model):
    if subprocess.run(["Rscript", "-e", "library(ROCnReg)"], capture_output=True).returncode:
        pytest.skip("ROCnReg is not installed")
    frame = simulated("II" if model == "kernel" else "VI", 50, 50)
    data = {"marker": "y", "status": "diseased", "covariates": ["x1"], "by": None if model == "kernel" else "x3"}
    theirs = simstudy.fit(frame, estimator="rocnreg", model=model, resamples=20, **data)
    if model == "kernel":  # it stops at a local minimum of the variance's criterion, as test_agreement.py shows
        data["bandwidths"] = [float(theirs.diagnostics[f"bandwidth_{which}"]) for which in ("mean", "variance")]
    ours = simstudy.fit(frame, estimator="bnp_published" if model == "bnp" else model, **data)
    exact = model.startswith("sp") or model == "kernel"
    assert ours.aauc.estimate == pytest.approx(theirs.aauc.estimate, abs=1e-7 if exact else 0.004)
    assert ours.paauc.estimate == pytest.approx(theirs.paauc.estimate, abs=1e-7 if exact else 0.002)
    if model != "pooled":
        at = pd.DataFrame({"x1": [3.0], "x3": [1]})
        np.testing.assert_allclose(
            *(r.thresholds(at)["estimate"] for r in (ours, theirs)), atol=1e-7 if exact else 0.03
        )


def test_an_r_estimator_serves_every_kind_of_estimand(cli, write, tiny):
    cli("init", ".")
    write(
        "estimators/drawn.R",
        """
        fit <- function(healthy, diseased) {
          means <- mean(healthy$y) + c(-0.1, 0, 0.1)
          tail <- function(x, y) pnorm(matrix(y, 3, nrow(x), byrow = !is.matrix(y)), means, lower.tail = FALSE)
          threshold <- function(x, fpf) matrix(qnorm(fpf, means, lower.tail = FALSE), 3, nrow(x))
          list(draws = list(tail = tail, threshold = threshold))
        }
        """,
    )
    write(
        "estimators/twin.py",
        """
        import numpy as np
        from scipy.stats import norm
        from simstudy import Estimate

        def fit(healthy, diseased, rng):
            law = norm(healthy.y.mean() + np.array([[-0.1], [0], [0.1]]))
            return Estimate(draws=Estimate(tail=lambda x, y: law.sf(y), threshold=lambda x, fpf: law.isf(fpf)))
        """,
    )
    estimands = ["strict", "youden_threshold", "achieved_fpf", "specific_auc", {"threshold": {"grid": {"x1": 0}}}]
    estimators = ["linear", {"sp_normal": {"resamples": 0}}, "drawn", "twin"]
    results = simstudy.run(
        "tiny", "sizes=[30x20]", "scenarios=[II]", estimators=estimators, estimands=estimands, report=False
    )
    linear, built_in, drawn, twin = (rows[["estimate", "se"]] for _, rows in results.estimates().groupby("estimator"))
    assert len(twin) == 3 * 107 and twin.notna().all(axis=None)
    np.testing.assert_allclose(linear, built_in, atol=1e-6)
    np.testing.assert_allclose(drawn, twin, atol=1e-9)


def test_r_gets_clusters_and_missing_values_if_it_asks(write):
    write(
        "scenarios/gaps.py",
        """
        from scipy.stats import norm
        from simstudy import Factor, Scenario, observe

        first = lambda sample: [k < 2 for k in range(len(sample))]
        steps = [observe.clusters(5, 0.5), observe.missing(first, "sex"), observe.missing(first)]
        scenario = Scenario(covariates={"sex": Factor(["f", "m"])}, healthy=norm(), diseased=norm(), observe=steps)
        """,
    )
    write(
        "estimators/asks.R",
        """
        takes_missing <- resamples_clusters <- TRUE
        fit <- function(healthy, diseased) list(placements = rep(0, length(diseased$y)), diagnostics = list(
          gaps = sum(is.na(healthy$x$sex)) + sum(is.na(healthy$y)), clusters = length(unique(healthy$cluster))))
        """,
    )
    results = simstudy.run("quick", scenarios="gaps", estimators="asks", sizes="30x20", replicates=1, report=False)
    assert results.fit_diagnostics[["gaps", "clusters"]].to_numpy().tolist() == [[4, 6]]

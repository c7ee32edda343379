import subprocess

import numpy as np
import pandas as pd
import psutil
import pytest
from support import assert_refused, needs_r, scores, simulated

import simstudy
from simstudy.scoring.results import derive
from simstudy.store.folder import read_study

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
    results = derive(here / "results/tiny", read_study(here / "results/tiny"))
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
    # On some small datasets ROCnReg stops at a local minimum of the bandwidth criterion; on this one it does not.
    frame = simulated("II", 50, 50, seed=9) if model == "kernel" else simulated("VI", 50, 50)
    data = {"marker": "y", "status": "diseased", "covariates": ["x1"], "by": None if model == "kernel" else "x3"}
    ours = simstudy.fit(frame, estimator="bnp_published" if model == "bnp" else model, **data)
    theirs = simstudy.fit(frame, estimator="rocnreg", model=model, resamples=20, **data)
    exact = model.startswith("sp")
    assert ours.aauc.estimate == pytest.approx(theirs.aauc.estimate, abs=1e-7 if exact else 0.004)
    assert ours.paauc.estimate == pytest.approx(theirs.paauc.estimate, abs=1e-7 if exact else 0.002)
    if model != "pooled":
        at = pd.DataFrame({"x1": [3.0], "x3": [1]})
        np.testing.assert_allclose(
            *(r.thresholds(at)["estimate"] for r in (ours, theirs)), atol=1e-7 if exact else 0.03
        )

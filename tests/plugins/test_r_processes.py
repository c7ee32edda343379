"""R starts once, and yet no fit can tell that another has run."""

import gc
import os
import signal
import subprocess

import numpy as np
import psutil
import pytest
from support import needs_r, scenario, simulated

import simstudy
from simstudy.core import seeds
from simstudy.core.samples import Covariates
from simstudy.errors import Killed
from simstudy.plugins.estimator import load_estimator
from simstudy.plugins.r_process import RError

pytestmark = [needs_r, pytest.mark.slow]
SAMPLES = scenario("II").draw(seeds.generator(1), 30, 20)


@pytest.fixture
def fitting(write, here):
    def load(text):
        write("mine.R", text)
        estimator = load_estimator(here / "mine.R", here)
        return lambda **options: estimator.fit(*SAMPLES, seeds.generator(1), options)

    return load


@pytest.fixture
def started(monkeypatch):
    """The programs that have been started."""
    programs, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *given, **named: programs.append(popen(*given, **named)) or programs[-1]
    )
    return programs


def test_nothing_that_a_fit_changes_reaches_the_next(fitting, started):
    fit = fitting("""
        calls <- 0
        box <- new.env()
        fit <- function(healthy, diseased) {
          note <- file.path(tempdir(), "note")
          seen <- c(calls, length(box), exists("made"), !is.null(getOption("mine")), nzchar(Sys.getenv("MINE")),
                    "package:splines" %in% search(), file.exists(note), RNGkind()[1] != "Mersenne-Twister")
          draw <- runif(1)
          calls <<- calls + 1; box$a <- 1; made <<- 1; options(mine = 1); Sys.setenv(MINE = "1")
          library(splines); writeLines("", note); RNGkind("Wichmann-Hill")
          list(placements = matrix(0, 20, 2)[, 1], diagnostics = list(seen = sum(seen), draw = draw))
        }
        """)
    found = [dict(fit().diagnostics) for _ in range(8)]
    assert found == [{"seen": 0, "draw": found[0]["draw"]}] * 8 and len(started) == 1


def test_a_bootstrap_starts_r_and_loads_the_file_and_its_libraries_once(write, here, started):
    write(
        "mine.R",
        """
        cat("file\\n", file = "loads", append = TRUE)
        setHook(packageEvent("splines", "onLoad"), function(...) cat("splines\\n", file = "loads", append = TRUE))
        fit <- function(healthy, diseased) {
          if (FALSE) notinstalled::f()
          splines::bs(healthy$x$x1)
          pnorm(diseased$y, mean(healthy$y), sd(healthy$y), lower.tail = FALSE)
        }
        """,
    )
    frame = simulated("II", 40, 30)
    ours = simstudy.fit(frame, "y", "diseased", covariates="x1", estimator="mine.R", bootstrap=200)
    assert len(started) == 1 and (here / "loads").read_text().split() == ["file", "splines"]
    twin = simstudy.fit(frame, "y", "diseased", estimator="sp_normal", resamples=0, bootstrap=200)
    np.testing.assert_allclose(ours.aauc.estimate, twin.aauc.estimate, atol=1e-9)
    np.testing.assert_allclose(ours.aauc, twin.aauc, atol=0.04)


def test_fits_that_live_at_once_keep_their_own_models_and_end_with_their_estimates(fitting, started):
    fit = fitting("""
        fit <- function(healthy, diseased, cut = 0) {
          kept <<- cut
          list(threshold = function(x, fpf) kept + x$x1)
        }
        """)
    estimates, x = [fit(cut=cut) for cut in range(3)], Covariates({"x1": np.array([0.1, np.inf])})
    assert [each.threshold(x, 0.1).tolist() for each in estimates] == [[cut + 0.1, np.inf] for cut in range(3)]
    assert len(forks := psutil.Process(started[0].pid).children()) == 3
    del estimates
    gc.collect()
    assert not psutil.wait_procs(forks, 10)[1]


def test_a_crash_costs_one_fit_and_a_killed_r_is_started_again(fitting, started):
    fit = fitting("""fit <- function(healthy, diseased, signal = 0) {
          if (signal < 0) stop("no luck")
          if (signal) system(paste0("kill -", signal, " ", Sys.getpid(), "; sleep 1"))
          list(placements = diseased$y * 0, threshold = function(x, fpf) x$x1)
        }""")
    for _ in range(6):  # before and after its functions are compiled
        with pytest.raises(RError, match=r"mine\.R, line 2: no luck"):
            fit(signal=-1)
    living = fit()  # while it lives the log is not cleared
    with pytest.raises(RError, match="segfault"):
        fit(signal=int(signal.SIGSEGV))
    with pytest.raises(Killed):
        fit(signal=int(signal.SIGKILL))
    assert len(fit().placements) == len(living.placements) == 20 and len(started) == 1
    os.kill(started[0].pid, signal.SIGKILL)
    started[0].wait()
    assert len(fit().placements) == 20 and len(started) == 2


def test_a_file_that_keeps_a_connection_open_gets_a_new_r_for_each_fit(fitting, write):
    write("shares.txt", "0.25\n0.5\n")
    fit = fitting("""
        shares <- file("shares.txt", "r")
        fit <- function(healthy, diseased) diseased$y * 0 + as.numeric(readLines(shares, 1))
        """)
    assert [fit().placements[0] for _ in range(2)] == [0.25, 0.25]


def test_a_study_counts_the_time_spent_in_r(write, tiny):
    write(
        "estimators/busy.R",
        """
        fit <- function(healthy, diseased) {
          until <- sum(proc.time()[1:2]) + 0.3
          while (sum(proc.time()[1:2]) < until) NULL
          diseased$y * 0
        }
        """,
    )
    results = simstudy.run("tiny", scenarios="I", sizes="30x20", estimators="busy", replicates=2, report=False)
    assert (results.summary["seconds"].dropna() >= 0.29).all() and results.summary["seconds"].notna().any()

"""Single fits on one core: beside ROCnReg, and at sizes far from the paper's."""

import statistics
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import simstudy
from simstudy.analysis.estimands import CURVE, areas, built_in
from simstudy.analysis.method import estimator_for
from simstudy.core import seeds
from simstudy.data.cleaning import clean
from simstudy.data.dataset import Marker, Roles
from simstudy.estimands import threshold
from simstudy.inference.fitted import Fitted
from simstudy.plugins.finding import locate
from simstudy.plugins.scenario import ScenarioFile
from simstudy.simulation.grid import grid_of

HERE = Path(__file__).parent
FPFS = [0.1, 0.3]
# What is timed, the scenario, the estimator, whether with thresholds, and the target ratio.
WORK = [
    ("bnp, one covariate", "II", "bnp", False, 375),
    ("bnp, one covariate, with thresholds", "II", "bnp", True, 4000),
    ("bnp, four covariates", "IX", "bnp", False, 250),
    ("bnp, endosyn, no interior knots", "endocrine", "bnp", False, 150),
    ("kernel, 1,000 resamples", "II", "kernel", False, 1200),
    ("bsp", "II", "bsp", False, None),
    ("bsp, with thresholds", "II", "bsp", True, 250),
    ("sp_normal", "II", "sp_normal", False, 300),
    ("sp_empirical", "II", "sp_empirical", False, 300),
    ("pooled", "II", "pooled", False, 200),
]
PEER_RESAMPLES, PEER_THRESHOLD_DRAWS = 50, 200  # the two slowest cases are timed on fewer, and scaled


def scenario_named(name):
    return ScenarioFile(locate("scenario", name, HERE), HERE).scenario({})


def threshold_grid(scenario):
    return grid_of(scenario, None, 50) if scenario.has_one_continuous_covariate else None


def as_frame(samples, marker="y"):
    parts = [pd.DataFrame({marker: each.y, "diseased": k, **each.x}) for k, each in enumerate(samples)]
    return pd.concat(parts, ignore_index=True)


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def ours(name, samples, grid, seed=0, **options):
    options = {"chains": 1, **options} if name in ("bnp", "bsp") else options
    _as_in_a_study(estimator_for(name), samples, grid, seed, **options)


def _as_in_a_study(estimator, samples, grid=None, seed=0, **options):
    """Curve, areas, criteria, and with a grid the thresholds, all with intervals."""
    estimate = estimator.fit(*samples, seeds.generator(seed), options)
    quantities = {each.name: each.quantity() for each in [CURVE, *areas(0.2)]}
    quantities |= {str(fpf): built_in(threshold, fpf=fpf).quantity(grid) for fpf in FPFS if grid}
    Fitted(estimate, samples[1]).estimates(quantities, 0.95)


class Peer:
    """ROCnReg's seconds. Fits are timed inside R, so starting it and loading the package do not count."""

    def __init__(self):
        self._estimator, self._known = estimator_for("rocnreg"), {}

    def _fit(self, samples, **options):
        estimate = self._estimator.fit(*samples, seeds.generator(0), options)
        return estimate, float(estimate.diagnostics["seconds"])

    def seconds(self, scenario, model, samples, grid, **options):
        if (scenario, model) not in self._known:
            fewer = {"resamples": PEER_RESAMPLES} if model == "kernel" else {}
            scale = 1001 / (PEER_RESAMPLES + 1) if fewer else 1
            self._known[scenario, model] = scale * self._fit(samples, model=model, **fewer, **options)[1]
        if grid is None:
            return self._known[scenario, model]
        draws = PEER_THRESHOLD_DRAWS if model == "bnp" else 8000
        estimate, _ = self._fit(samples, model=model, draws=draws)
        return self._known[scenario, model] + 8000 / draws * seconds(
            lambda: [estimate.threshold(grid, t) for t in FPFS]
        )


def against_peer(endosyn):
    try:
        peer = Peer()
    except simstudy.InputError as reason:
        peer = None
        print(f"Timing simstudy alone: {reason}")
    for title, name, model, with_thresholds, target in WORK:
        scenario, options = scenario_named(name), {"knots": 0} if name == "endocrine" else {}
        samples = scenario.draw(seeds.generator("benchmark"), *((2149, 691) if options else (200, 200)))
        if options and endosyn:
            marker = Marker("bmi")
            samples = clean(pd.read_csv(endosyn), [marker], Roles("cvd_idf", "age", "gender")).samples(marker)
        elif options:
            title = title.replace("endosyn", "simulated like endosyn")
        yield _row(
            title, target, peer, name, model, samples, threshold_grid(scenario) if with_thresholds else None, options
        )


def _row(title, target, peer, scenario, model, samples, grid, options):
    frame = as_frame(samples)
    keywords = {"covariates": samples[0].continuous, "by": samples[0].by, "estimator": model, **options}

    def through_fit():
        result = simstudy.fit(frame, "y", "diseased", **keywords, **({"chains": 1} if model[0] == "b" else {}))
        return [result.thresholds(pd.DataFrame(grid), fpf) for fpf in FPFS if grid]

    def timed():
        draws = iter(range(99))
        return seconds(lambda: ours(model, samples, grid, next(draws), **options), 9), seconds(through_fit, 9)

    # Ours is timed before and after the peer, since a shared machine's speed drifts.
    before, theirs = timed(), peer.seconds(scenario, model, samples, grid, **options) if peer else None
    own, whole = np.mean([before, timed()], axis=0)
    row = {"Work": title, "simstudy, ms": f"{1000 * own:.1f}", "`fit`, ms": f"{1000 * whole:.1f}"}
    if theirs:
        ratios = {
            "Ratio": f"{theirs / own:,.0f}",
            "Ratio of `fit`": f"{theirs / whole:,.0f}",
            "Target": f"{target or ''}",
        }
        row |= {"ROCnReg, s": f"{theirs:.1f}", **ratios}
    return row


def _with_centres(samples, levels):
    return [replace(s, x={**s.x, "centre": np.arange(len(s)) % levels}, factors=("centre",)) for s in samples]


def wide():
    linear = ["sp_normal", "sp_empirical", "pooled", "bsp", "bnp", "adaptive"]
    cases = [(name, "III", n, {}) for name in linear for n in (20, 1000, 10_000, 100_000)]
    cases += [("kernel", "III", n, {}) for n in (20, 1000, 6000, 10_000, 100_000)]
    cases += [("adaptive_mode", "III", n, {}) for n in (20, 1000, 10_000)]
    cases += [(name, "ten_active", 500, {}) for name in ("sp_normal", "bsp", "bnp", "adaptive")]
    cases += [(name, "III", 2000, {"levels": 50}) for name in ("sp_normal", "bsp", "bnp", "adaptive")]
    cases += [("bnp", "III", 200, options) for options in ({}, {"L": 30}, {"draws": 50_000})]
    for name, label, n, given in cases:
        scenario, options = scenario_named(label), dict(given)
        samples, grid = scenario.draw(seeds.generator("wide"), n, n), threshold_grid(scenario)
        if levels := options.pop("levels", None):
            samples, grid = _with_centres(samples, levels), None
        ours(name, scenario_named("I").draw(seeds.generator(), 20, 20), threshold_grid(scenario_named("I")))
        tracemalloc.start()
        took = seconds(lambda: ours(name, samples, grid, **options))  # noqa: B023
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        if took < 2:  # tracing slows quick fits
            took = seconds(lambda: ours(name, samples, grid, **options), 3)  # noqa: B023
        setting = ", ".join([label, *(f"{key}={value:,}" for key, value in given.items())])
        yield {
            "Estimator": name,
            "Input": setting,
            "Each group": f"{n:,}",
            "Seconds": f"{took:.3g}",
            "MB": f"{peak / 1e6:.0f}",
        }


def in_r():
    """What it costs to go through R: an estimator that does nothing, and the linear model that `init` writes."""
    samples = scenario_named("II").draw(seeds.generator("benchmark"), 200, 200)
    with tempfile.TemporaryDirectory() as folder:
        (idle := Path(folder, "idle.R")).write_text("fit <- function(healthy, diseased) 0 * diseased$y")
        for path in idle, HERE.parent / "simstudy/cli/starter/estimators/linear.R":
            started, estimator = time.perf_counter(), estimator_for(path)
            loading = time.perf_counter() - started
            fit = partial(_as_in_a_study, estimator, samples)
            yield {
                "File": path.name,
                "Loading, ms": f"{1000 * loading:.0f}",
                "A fit, ms": f"{1000 * seconds(fit, 51):.1f}",
                "`bootstrap=200`, s": f"{seconds(partial(fit, bootstrap=200)):.2f}",
            }

"""`adaptive` against `bnp`, in the study `hard` and by cross-validation; and `kernel` in bins, against exact."""

import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from fits import as_frame, scenario_named

import simstudy
from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.estimators import kernel

CURVE, THRESHOLDS = "aroc_interior", ["threshold_0.1", "threshold_0.3"]
FOLDS, SPLITS = 10, 4


def _cells(results):
    """Each scenario, size and estimand's ratio of ERMSEs, with its paired MCSE, and adaptive's coverage."""
    keys = ["scenario", "n_healthy", "estimand"]
    errors = results.scores.pivot(index=[*keys, "replicate"], columns="estimator", values="ermse")
    means = errors.groupby(keys, observed=True).transform("mean")
    shares = (errors["adaptive"] / means["adaptive"] - errors["bnp"] / means["bnp"]).groupby(keys, observed=True)
    ratio = (means["adaptive"] / means["bnp"]).groupby(keys, observed=True).first()
    coverage = results.summary.query("estimator == 'adaptive'").set_index(keys)["coverage"]
    return pd.DataFrame({"ratio": ratio, "mcse": ratio * shares.sem(), "coverage": coverage}).drop("IV")


def against_bnp(folder):
    """The study resumes in `folder`. Each entry is for 50x50 / 200x200."""
    results = simstudy.run("hard", replicates=200, estimators=["bnp", "adaptive"], out=folder, report=False)
    cells = _cells(results)
    titles = {CURVE: "Curve", THRESHOLDS[0]: "Threshold 0.1", THRESHOLDS[1]: "Threshold 0.3", "aauc": "AAUC"}
    for scenario, own in cells.groupby("scenario", observed=True):
        row = {"Scenario": scenario}
        for column, prefix, estimands in ("ratio", "", [CURVE, *THRESHOLDS]), ("coverage", "Coverage: ", titles):
            for name in estimands:
                values = own[column][own.index.get_level_values("estimand") == name].dropna()
                row[prefix + titles[name]] = " / ".join(f"{value:.2f}" for value in values)
        yield row
    table = cells.reset_index()
    for title, own in table.groupby(np.where(table["scenario"].str[0].str.islower(), "Hard", "Paper")):
        row = {"Scenario": f"{title}: mean"}
        for name, each in own[own["estimand"].isin(titles)].groupby("estimand", observed=True):
            row["Coverage: " + titles[name]] = f"{each['coverage'].mean():.3f}"
            if name != "aauc":
                row[titles[name]] = f"{np.exp(np.log(each['ratio']).mean()):.3f}"
        yield row
    print(f"The largest MCSE of a ratio is {table[table['estimand'].isin([CURVE, *THRESHOLDS])]['mcse'].max():.3f}.")


def _held_out(frame, estimator, split, **model):
    """Each healthy subject's log density, under a fit that left out its fold."""
    healthy = frame[frame["diseased"] == 0]
    folds, parts = seeds.generator("folds", split).permutation(len(healthy)) % FOLDS, []
    for fold in range(FOLDS):
        rest = frame.drop(healthy.index[folds == fold])
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            result = simstudy.fit(rest, "bmi", "diseased", estimator=estimator, chains=1, **model)
        parts.append(np.log(result.density(healthy[folds == fold])["estimate"]))
    return pd.concat(parts).sort_index()


def log_scores(endosyn):
    samples = scenario_named("endocrine").draw(seeds.generator("log score"), 7000, 300)
    frames = {"endocrine": (as_frame(samples, "bmi"), 1)}
    if endosyn:
        frames["endosyn"] = pd.read_csv(endosyn).rename(columns={"cvd_idf": "diseased", "gender": "sex"}), SPLITS
    for name, (frame, splits) in frames.items():
        ours, theirs = (
            sum(_held_out(frame, each, split, covariates="age", by="sex") for split in range(splits)) / splits
            for each in ("adaptive", "bnp")
        )
        gain = f"{(ours - theirs).sum():.1f} ({(ours - theirs).std() * len(ours) ** 0.5:.1f})"
        yield {"Data": name, "adaptive": f"{ours.sum():.1f}", "bnp": f"{theirs.sum():.1f}", "Gain (SE)": gain}


def _kernel_area(healthy, diseased, **options):
    estimate = kernel.fit(healthy, diseased, seeds.generator(), resamples=0, **options)
    return Batch(estimate, diseased, point=True).area(1).item(), tuple(estimate.diagnostics.values())


def kernel_in_bins():
    """At 100,000 an exact search would take too long, so there the exact fit has the binned one's bandwidths."""
    for name in "II", "VII", "assay", "kinks", "heavy_tails":
        row = {"Scenario": name}
        for n in 6000, 100_000:
            samples = scenario_named(name).draw(seeds.generator("bins"), n, 2000)
            binned, bandwidths = _kernel_area(*samples)
            with patch.multiple(kernel, _MOST_UNBINNED=n, _MOST_BINS=n):
                exact, _ = _kernel_area(*samples, bandwidths=bandwidths if n > 6000 else None)
            row[f"{n:,} healthy"] = f"{binned - exact:z.6f}"
        yield row

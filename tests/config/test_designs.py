import numpy as np
import pandas as pd
import pytest
from support import assert_refused

import simstudy
from simstudy.config.study import load_study
from simstudy.overrides import parse_overrides

GRID = """
from scipy.stats import lognorm, norm
from simstudy import Scenario

def scenario(effect=1.0, width=0.0):
    laws = {"healthy": lambda x: lognorm(1, scale=x), "diseased": lambda x: lognorm(1 + width, scale=x * 2.0**effect)}
    return Scenario(covariates={"x": lognorm(0.5), "z": norm()}, **laws)
"""


@pytest.fixture
def design(write, here):
    write("scenarios/grid.py", GRID)

    def design(scenarios="[grid]", estimators="[pooled]", *words):
        write("conf/s.yaml", f"replicates: 2\nsizes: [50x50]\nscenarios: {scenarios}\nestimators: {estimators}")
        return load_study("s", parse_overrides(words), here)

    return design


def test_repeated_entries_add_up(design):
    study = design("[grid: {effect: [0, 0.5], width: 0}, grid: {effect: 1, width: [0, 4]}]", "[bnp, bnp: {knots: 0}]")
    assert [tuple(entry.options.values()) for entry in study.scenarios.values()] == [(0, 0), (0.5, 0), (1, 0), (1, 4)]
    assert {label: entry.options for label, entry in study.estimators.items()} == {
        "bnp": {},
        "bnp(knots=0)": {"knots": 0},
    }
    study = design(
        "[grid: {effect: 0}, grid: {effect: 2}]",
        "[bnp: {chains: 1}]",
        "scenarios.grid.width=3",
        "+estimators=[bnp,{bnp:{L:5}}]",
    )
    assert list(study.scenarios) == ["grid(effect=0, width=3)", "grid(effect=2, width=3)"]
    assert [entry.options for entry in study.estimators.values()] == [{"chains": 1}, {"chains": 1, "L": 5}]


def test_zero_is_one_cell_however_it_is_written(design):
    whole, decimal = (
        design(f"[grid: {{effect: {zero}}}]", f"[bnp: {{alpha: {one}}}]") for zero, one in [(0, 1), (0.0, 1.0)]
    )
    assert list(whole.scenarios) == list(decimal.scenarios) == ["grid(effect=0)"]
    assert whole.fingerprint("grid(effect=0)", "bnp") == decimal.fingerprint("grid(effect=0)", "bnp")
    study = design("[grid: {effect: [0, 0.0, -0.0]}, grid: {effect: 0, width: 0, sizes: [20x20]}]")
    assert {label: entry.sizes for label, entry in study.scenarios.items()} == {"grid(effect=0)": ["50x50", "20x20"]}


def test_a_bare_list_stays_one_value_and_a_sweep_does_not(design, write):
    write("estimators/mine.py", "def fit(healthy, diseased, rng, cuts=None, k=1): pass")
    study = design("[grid]", "{mine: {cuts: [1, 2], sweep: {k: [1, 2], log: [[], [x]]}}}")
    assert list(study.estimators)[:2] == ["mine(k=1, log=[])", "mine(k=1, log=['x'])"] and len(study.estimators) == 4
    assert all(entry.options["cuts"] == [1, 2] for entry in study.estimators.values())


def test_sizes_views_and_parameters_reach_every_table(cli, design, write, here):
    write(
        "estimators/by_hand.py",
        """
        from dataclasses import replace
        import numpy as np
        from simstudy import Estimate, Sample
        from simstudy.estimators import sp_normal

        def fit(healthy, diseased, rng):
            def logs(y, x):
                return Sample(np.log(y), {"x": np.log(x["x"])})

            inner = sp_normal.fit(logs(healthy.y, healthy.x), logs(diseased.y, diseased.x), rng, 0)
            return Estimate(
                tail=lambda x, y: inner.tail(logs(y, x).x, np.log(y)),
                threshold=lambda x, fpf: np.exp(inner.threshold(logs(x["x"], x).x, fpf)),
            )
        """,
    )
    estimators = "{by_hand: {}, logs: {method: sp_normal, covariates: [x], log: [y, x], sweep: {resamples: [0, 50]}}}"
    design("[grid: {effect: 2}, grid: {width: 0.5, sizes: [2000x30]}]", estimators)
    results = simstudy.run("s", "estimands=[aauc,threshold,achieved_fpf,specific_auc]", jobs=1, report=False)
    table = results.estimates()
    by_hand, *logs = (rows["estimate"].to_numpy() for _, rows in table.groupby("estimator"))
    np.testing.assert_allclose(logs, [by_hand, by_hand], rtol=1e-7)
    large = table.query("n_healthy == 2000 and estimand == 'threshold' and resamples == 50")
    assert (np.abs(large["estimate"] / large["truth"] - 1) < 0.15).all() and (large["low"] < large["estimate"]).all()
    for each in table, results.scores, results.summary, results.curves, pd.read_parquet("results/s/summary.parquet"):
        cells = each[["n_healthy", "effect", "scenario_width"]].drop_duplicates().to_numpy().tolist()
        assert cells == [[50, 2, 0], [2000, 1, 0.5]] and set(each["method"]) == {"by_hand", "sp_normal"}
    assert "bit for bit" in cli("replay", "results/s", "grid(width=0.5)", "2000x30", 1, "logs(resamples=50)").out
    assert_refused(cli("replay", "results/s", "grid(width=0.5)", "50x50", 1, "by_hand"), "unknown size")


@pytest.mark.parametrize(
    "estimators, cause",
    [
        ("{bsp: {covariates: [xx]}}", "unknown covariate of bsp, 'xx'; did you mean 'x'"),
        ("{bsp: {covariates: [z], log: [x]}}", "bsp suits no scenario"),
        ("{bsp: {sweep: [1, 2]}}", "must be {option: [values]}"),
        ("{bsp: {sweep: {knots: [1]}}}", "unknown option of bsp, 'knots'"),
        ("[bsp: {sweep: {a: [1]}}, 'bsp(a=1)': {method: bnp}]", "two entries have the label bsp(a=1)"),
    ],
)
def test_a_bad_design_is_refused(design, estimators, cause):
    with pytest.raises(simstudy.InputError) as refusal:
        design("[grid]", estimators)
    assert cause in str(refusal.value)

"""Every built-in estimand, against closed forms."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats
from support import FIXTURES, REPOSITORY, scenario, simulated, true_estimand

import simstudy
from simstudy import Factor, Scenario
from simstudy.core.grids import FPF
from simstudy.plugins.finding import available
from simstudy.simulation.truth import TrueModel

# The healthy are N(x + shift of sex, 1), and the diseased lie 1 + x above them with sd 2.
STATEMENT = Scenario(
    covariates={"x": stats.norm(0, 0.5), "sex": Factor(["f", "m"])},
    healthy=lambda x, sex: stats.norm(x + 3 * (sex == "m"), 1),
    diseased=lambda x, sex: stats.norm(1 + 2 * x + 3 * (sex == "m"), 2),
)
GRID = {"x": [-0.5, 0.5], "sex": ["f", "m"]}
X, MEAN = np.tile([-0.5, 0.5], 2), np.array([-0.5, 0.5, 2.5, 3.5])
z = stats.norm.ppf


def adjusted(t):
    return stats.norm.cdf((1 + z(t)) / np.sqrt(4.25))


def inverse(tpf):
    return stats.norm.cdf(np.sqrt(4.25) * z(tpf) - 1)


def specific(t, x):
    return stats.norm.cdf((1 + x + z(t)) / 2)


def best(curve):
    return optimize.minimize_scalar(lambda t: t - curve(t), bounds=(0, 1), options={"xatol": 1e-10}).x


BEST = best(adjusted)
CASES = {
    "aroc": ({}, adjusted(FPF)),
    "aroc_interior": ({}, adjusted(FPF)),
    "aauc": ({}, stats.norm.cdf(1 / np.sqrt(5.25))),
    "paauc": ({"fpf": 0.3, "from_fpf": 0.1}, integrate.quad(adjusted, 0.1, 0.3)[0]),
    "paauc_tpf": ({"tpf": 0.6, "to_tpf": 0.9}, integrate.quad(lambda s: 1 - inverse(s), 0.6, 0.9)[0]),
    "tpf_at_fpf": ({"fpf": 0.05}, adjusted(0.05)),
    "fpf_at_tpf": ({"tpf": 0.6}, inverse(0.6)),
    "youden_index": ({}, adjusted(BEST) - BEST),
    "youden_fpf": ({}, BEST),
    "youden_tpf": ({}, adjusted(BEST)),
    "youden_threshold": ({}, MEAN - z(BEST)),
    "threshold": ({"fpf": 0.2}, MEAN - z(0.2)),
    "threshold_at_tpf": ({"tpf": 0.6}, MEAN - z(inverse(0.6))),
    "achieved_fpf": ({"fpf": 0.2}, np.full(4, 0.2)),
    "fpf_at_cutoff": ({"cutoff": 2}, stats.norm.sf(2 - MEAN)),
    "tpf_at_cutoff": ({"cutoff": 2}, stats.norm.sf((1 - MEAN - X) / 2)),
    "specific_roc": ({}, specific(FPF, X[:, None]).ravel()),
    "specific_auc": ({}, stats.norm.cdf((1 + X) / np.sqrt(5))),
    "specific_pauc": ({"fpf": 0.3}, [integrate.quad(specific, 0, 0.3, (x,))[0] for x in X]),
    "specific_youden": ({}, [specific(t := best(lambda t, x=x: specific(t, x)), x) - t for x in X]),
}
MODEL = TrueModel(STATEMENT)


def test_every_built_in_has_a_case():
    assert CASES.keys() == available("estimand", FIXTURES).keys()


@pytest.mark.parametrize("name", CASES)
def test_the_truth_is_the_closed_form(name):
    options, expected = CASES[name]
    truth = true_estimand(name, MODEL, GRID, **options)
    np.testing.assert_allclose(truth.values, np.ravel(expected), atol=2e-5)
    assert truth.error < 1e-5


@pytest.fixture(scope="module")
def fits():
    groups = STATEMENT.draw(np.random.default_rng(0), 3000, 1000)
    frame = pd.concat(pd.DataFrame({"y": each.y, "d": k, **each.x}) for k, each in enumerate(groups))
    model = {"covariates": ["x", "sex"], "marker": "y", "status": "d"}
    options = {"sp_normal": {"resamples": 100}, "bsp": {"draws": 100, "burn_in": 50, "chains": 1}}
    return [simstudy.fit(frame, estimator=name, **model, **own) for name, own in options.items()]


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"achieved_fpf", "aroc_interior"}))
def test_a_fit_to_a_large_sample_is_within_its_standard_errors(fits, name):
    options, expected = CASES[name]
    rows = pd.DataFrame({"x": X, "sex": list("ffmm")}) if re.search("threshold|specific|cutoff", name) else None
    for fit in fits:
        found = fit.estimand(name, rows, **options)
        assert (np.abs(found["estimate"] - np.ravel(expected)) <= 4 * found["se"] + 1e-9).all()
        assert found["se"].max() < 0.35 and (found["low"] <= found["high"]).all()


def test_the_true_youden_point_of_a_count_is_at_a_cut():
    model = TrueModel(Scenario(healthy=stats.poisson(2), diseased=stats.poisson(5)))
    gains = stats.poisson(5).sf(range(9)) - stats.poisson(2).sf(range(9))
    assert true_estimand("youden_index", model).values == pytest.approx([gains.max()], abs=1e-7)
    assert true_estimand("youden_threshold", model).values == [gains.argmax()]
    assert true_estimand("achieved_fpf", model, fpf=0.1).values == pytest.approx([stats.poisson(2).sf(4)])


def test_the_true_model_has_densities_of_both_groups():
    x = {"x": [0, 1], "sex": "m"}
    np.testing.assert_allclose(MODEL.density(x, 3), [stats.norm.pdf([0, 1])])
    np.testing.assert_allclose(MODEL.diseased.density(x, 4), [stats.norm.pdf([0, 2], scale=2)])


def test_a_default_grid_runs_along_a_covariate_in_each_level():
    truth = true_estimand("specific_auc", TrueModel(scenario("endocrine")))
    ages = np.linspace(*stats.beta(1.2, 2.2, 18, 67).ppf([0.1, 0.9]), 5)
    assert truth.covariates["sex"] == ["Men"] * 5 + ["Women"] * 5 and truth.at == pytest.approx([*ages, *ages])
    held = true_estimand("threshold", TrueModel(scenario("endocrine")), {"age": 30})
    assert held.covariates == {"age": [30], "sex": ["Women"]}


def test_draws_of_the_two_groups_are_paired_across_batches_of_different_sizes():
    frame = simulated("III", 3000, 150)
    result = simstudy.fit(frame, "y", "diseased", covariates="x1", estimator="sp_normal", resamples=600)
    rows, sizes = {"x1": [4.0]}, []

    def gap(model):
        sizes.append((model.batch.count, model.diseased.batch.count))
        return model.diseased.threshold(rows, 0.5) - model.threshold(rows, 0.5)

    lines = [stats.linregress(group["x1"] - 4, group["y"]) for _, group in frame.groupby("diseased")]
    found = result.estimand(gap).iloc[0]
    assert found["estimate"] == pytest.approx(lines[1].intercept - lines[0].intercept)
    assert found["se"] == pytest.approx(np.hypot(*(line.intercept_stderr for line in lines)), rel=0.15)
    assert all(healthy == diseased for healthy, diseased in sizes) and len(sizes) > 20


def test_no_estimand_is_named_outside_its_file_the_defaults_and_the_claims():
    names = "|".join(name for name in available("estimand", FIXTURES) if name != "threshold")
    pattern, found = re.compile(rf"(?<![\w-])({names}|threshold_[\d{{])(?![\w-])|^threshold$"), set()
    for path in (REPOSITORY / "simstudy").glob("**/*.py"):
        tree = ast.parse(path.read_text())
        prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in prose]
        found |= {path.name for text in texts if isinstance(text, str) and pattern.search(text)}
    assert found == {"defaults.py", "claims.py"}

import json

import numpy as np
import pytest
from scipy import stats
from support import FIXTURES, scenario, true_estimand

from simstudy import Factor, InputError, Mixture, Scenario
from simstudy.checks.scenario import check_scenario
from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.simulation.pooled import pooled_truth
from simstudy.simulation.record import Truth
from simstudy.simulation.truth import TrueModel

REFERENCE = json.loads((FIXTURES / "truth.json").read_text())


def truth_of(statement):
    model = TrueModel(statement)
    found = {name: true_estimand(name, model) for name in ("aroc", "aauc", "paauc")}
    if statement.has_one_continuous_covariate:
        found |= {f"threshold_{fpf}": true_estimand("threshold", model, fpf=fpf) for fpf in (0.1, 0.3)}
    return Truth(**dict(pooled_truth(statement)), estimands=found, stored_sizes={})


@pytest.mark.parametrize("name", REFERENCE)
def test_the_papers_scenarios_match_an_independent_quadrature(name):
    truth, expected = truth_of(scenario(name)), REFERENCE[name]
    assert truth.error < 1e-5
    np.testing.assert_allclose(truth.values["aroc"], expected["aroc"], atol=1e-5)
    assert truth.values["aauc"] == pytest.approx([expected["aauc"]], abs=1e-5)
    assert ("threshold_0.1" in truth.values) == ("thresholds" in expected)
    for fpf, values in expected.get("thresholds", {}).items():
        np.testing.assert_allclose(truth.estimands[f"threshold_{fpf}"].at, expected["threshold_grid"], atol=1e-7)
        np.testing.assert_allclose(truth.values[f"threshold_{fpf}"], values, atol=1e-5)


def test_the_partial_area_is_not_divided_by_its_limit():
    joint = stats.multivariate_normal(cov=[[1, -0.5 / 1.25**0.5], [-0.5 / 1.25**0.5, 1]])
    expected = joint.cdf([0.5 / 1.25**0.5, stats.norm.ppf(0.2)])
    assert truth_of(scenario("I")).values["paauc"] == pytest.approx([expected], abs=1e-6)


@pytest.mark.parametrize("dimensions", [2, 12])
def test_correlated_covariates_have_the_closed_form_within_the_stated_error(dimensions):
    names, cov = tuple(f"x{k}" for k in range(dimensions)), 0.5 + 0.5 * np.eye(dimensions)
    statement = Scenario(
        covariates={names: stats.multivariate_normal(cov=cov)},
        healthy=stats.norm(),
        diseased=lambda **x: stats.norm(1 + sum(x.values()) / dimensions),
    )
    truth, spread = truth_of(statement), np.sqrt(1 + cov.mean())
    expected = stats.norm.cdf((1 + stats.norm.ppf(FPF)) / spread)
    assert np.abs(truth.values["aroc"] - expected).max() < truth.error < 1e-3
    assert np.abs(truth.pooled_roc - expected)[1:].max() < truth.pooled_error < 5e-3
    x = statement.draw(seeds.generator(0), 20_000, 3)[0].x
    assert np.corrcoef(x["x0"], x["x1"])[0, 1] == pytest.approx(0.5, abs=0.02)


STATEMENTS = {
    "new objects": lambda: Scenario(
        covariates={"age": stats.Uniform(a=20, b=80), "visits": stats.Binomial(n=3, p=0.4)},
        healthy=lambda age, visits: stats.Normal(mu=age / 40 + visits, sigma=0.5),
        diseased=stats.Mixture([stats.Normal(mu=2), stats.Normal(mu=4)], weights=[0.5, 0.5]),
    ),
    "counts": lambda: Scenario(
        covariates={"sex": Factor(["f", "m"])},
        healthy=lambda sex: Mixture([stats.poisson(0.2), stats.poisson(2 + (sex == "m"))], [0.3, 0.7]),
        diseased=stats.poisson(4),
    ),
    "dependent": lambda: Scenario(
        covariates={
            "age": stats.gamma(9, scale=5),
            "smoker": lambda age: Factor({"no": 1 - 9 / (9 + age), "yes": 9 / (9 + age)}),
        },
        healthy=lambda smoker: stats.lognorm(0.5, scale=1 + (smoker == "yes")),
        diseased=stats.expon(scale=3),
    ),
    "copula": lambda: Scenario(
        covariates={"a": stats.expon(), "b": stats.beta(2, 3)},
        correlation={("a", "b"): -0.7},
        healthy=lambda a, b: stats.logistic(a * b),
        diseased=lambda a: stats.uniform(a, 3),
    ),
    "no covariates": lambda: Scenario(
        healthy=stats.bernoulli(0.3), diseased=stats.rv_discrete(values=([0, 2], [0.4, 0.6]))
    ),
}


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n == "copula")) for n in STATEMENTS])
def test_truth_agrees_with_simulation_for_other_kinds_of_law(name):
    statement = STATEMENTS[name]()
    truth = truth_of(statement)
    assert [verdict for verdict in check_scenario(TrueModel(statement), truth) if not verdict.passed] == []
    healthy, diseased = statement.draw(seeds.generator(1), 20_000, 20_000)
    assert truth.pooled_auc == pytest.approx(stats.mannwhitneyu(diseased.y, healthy.y).statistic / 4e8, abs=0.01)


def test_the_lessons_of_janes_and_pepe():
    names = "centre_confounding", "centre_matched", "marker_shifted", "marker_steady", "centre_modifying"
    confounded, matched, shifted, steady, modified = (truth_of(scenario(name)) for name in names)
    assert confounded.pooled_auc - 0.05 > confounded.values["aauc"][0] > matched.pooled_auc + 0.05
    assert confounded.values["aroc"] == pytest.approx(matched.values["aroc"])
    assert shifted.values["aroc"] == pytest.approx(steady.values["aroc"])
    assert shifted.pooled_auc < steady.pooled_auc - 0.1
    specific = stats.norm.cdf(np.add.outer([2.5, 0.7], stats.norm.ppf(FPF)))
    np.testing.assert_allclose(modified.values["aroc"], [0.7, 0.3] @ specific, atol=1e-9)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"healthy": lambda aeg: stats.norm(aeg)}, r"test_truth.py, line \d+: unknown covariate 'aeg'"),
        ({"healthy": lambda age: age}, "expected a SciPy distribution"),
        ({"by": "sex"}, "unknown covariate in by"),
        ({"healthy": lambda age: Mixture([stats.norm()] * 2, [0.5, 0.6])}, "sum to 1"),
        ({"diseased_covariates": {"bmi": stats.norm()}}, "diseased_covariates"),
    ],
)
def test_a_bad_statement_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        Scenario(**{"covariates": {"age": stats.norm()}, "healthy": stats.norm(), "diseased": stats.norm(), **change})

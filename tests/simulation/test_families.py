"""The truth against simulation, across SciPy's families."""

import numpy as np
import pytest
from scipy import stats
from scipy.stats._distr_params import distcont, distdiscrete
from support import assert_refused, true_estimand

from simstudy import InputError, Mixture, Scenario
from simstudy.core import seeds
from simstudy.simulation.agreement import require_agreement
from simstudy.simulation.truth import TrueModel

N = 4000
# Their quantiles or draws are found by integration, and take SciPy minutes.
LEFT_OUT = {"levy_stable", "studentized_range", "kstwo", "ksone", "gausshyper", "genhyperbolic", "geninvgauss"}
LEFT_OUT |= {"norminvgauss", "irwinhall", "dpareto_lognorm", "rel_breitwigner"}
ON_THE_CIRCLE = {"vonmises", "vonmises_line", "wrapcauchy"}  # their draws wrap round, and their tails do not
DISCRETE = {name: shapes for name, shapes in distdiscrete if isinstance(name, str)}
CONTINUOUS = {name: shapes for name, shapes in distcont if name not in LEFT_OUT | ON_THE_CIRCLE}
STAGE = stats.rv_discrete(values=([0, 0.5, 2.25], [0.2, 0.3, 0.5]))


def assert_as_mann_and_whitney(healthy, diseased):
    """Their statistic needs only the draws, and so shares nothing with the truth. Its sd is under 0.008."""
    statement = Scenario(healthy=healthy, diseased=diseased)
    first, second = statement.draw(seeds.generator(0), N, N)
    simulated = stats.mannwhitneyu(second.y, first.y).statistic / N**2
    assert true_estimand("aauc", TrueModel(statement)).values == pytest.approx([simulated], abs=0.03)


@pytest.mark.parametrize("shift", [0.5, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", DISCRETE)
def test_a_discrete_marker_with_any_location(name, shift):
    family, shapes = getattr(stats, name), DISCRETE[name]
    assert_as_mann_and_whitney(family(*shapes, loc=0.25), family(*shapes, loc=0.25 + shift))


@pytest.mark.slow
@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_marker(name):
    family, shapes = getattr(stats, name), CONTINUOUS[name]
    assert_as_mann_and_whitney(family(*shapes), family(*shapes, np.ptp(family.ppf([0.4, 0.6], *shapes)), 1.2))


@pytest.mark.parametrize(
    "law",
    [
        STAGE(loc=1),
        stats.poisson(2, loc=0.5),
        stats.binom(3, 0.4, -1.5),
        Mixture([STAGE(), stats.bernoulli(0.3, loc=0.1)], [0.5, 0.5]),
        stats.Binomial(n=3, p=0.4),
    ],
)
def test_a_discrete_law_as_a_covariate_and_against_a_continuous_marker(law):
    statement = Scenario(covariates={"x": law}, healthy=stats.norm(), diseased=lambda x: stats.norm(x))
    x = statement.draw(seeds.generator(0), 3, 100_000)[1].x["x"]
    truth = true_estimand("aauc", TrueModel(statement)).values
    assert truth == pytest.approx([stats.norm.cdf(x / 2**0.5).mean()], abs=0.003)
    assert_as_mann_and_whitney(stats.norm(0.5), law)
    assert_as_mann_and_whitney(law, stats.norm(1))


def test_a_law_on_the_circle_is_refused():
    with pytest.raises(InputError, match="does not match what it draws"):
        require_agreement(TrueModel(Scenario(healthy=stats.wrapcauchy(0.3), diseased=stats.wrapcauchy(0.3, 2))))


def test_the_location_of_listed_values_counts():
    statement = Scenario(
        covariates={"x": STAGE(loc=1)}, healthy=lambda x: stats.norm(x), diseased=lambda x: stats.norm(x + 1)
    )
    assert true_estimand("aauc", TrueModel(statement)).values == pytest.approx([0.760250], abs=1e-6)
    assert set(statement.draw(seeds.generator(0), 99, 3)[0].x["x"]) == {1, 1.5, 3.25}


def test_a_mixture_whose_components_meet():
    gaps = np.array([0, 1e-300, 1e-17, 1e-15, 1e-12, 1e-9])
    law, shares = (
        Mixture([stats.norm(-gaps, 0.4), stats.norm(gaps, 0.4)], [0.7, 0.3]),
        np.array([[1e-9], [0.3], [0.5], [1 - 1e-9]]),
    )
    np.testing.assert_allclose(law.upper_quantile(shares), stats.norm.isf(shares, 0 * gaps, 0.4), atol=1e-6)


def test_run_refuses_a_scenario_whose_truth_is_not_what_it_draws(cli, write, tiny, here):
    write(
        "scenarios/odd.py",
        """
        from scipy import stats
        from simstudy import Scenario

        class Odd(type(stats.norm)):
            def _rvs(self, size=None, random_state=None):
                return 1.2 * random_state.standard_normal(size)

        def scenario(effect=1):
            return Scenario(healthy=stats.norm(), diseased=Odd()(effect))
        """,
    )
    assert_refused(
        cli("run", "tiny", "scenarios=[I,{odd:{effect:2}}]"), "in scenario odd(effect=2): its truth does not match"
    )
    assert not (here / "results").exists()

"""The forms that an Estimate can take, and the validation of each."""

import numpy as np
import pytest
from scipy import stats
from support import scenario

from simstudy import Estimate, Interval, Tied, from_posterior, linear_design, normal_model, spline_design
from simstudy.analysis.estimands import CURVE, areas, built_in
from simstudy.core import seeds
from simstudy.core.samples import Sample
from simstudy.errors import InvalidEstimate, NotApplicable
from simstudy.estimands import threshold
from simstudy.estimators import sp_normal
from simstudy.inference.bootstrap import bootstrap
from simstudy.inference.fitted import Fitted, unless_failed
from simstudy.inference.intervals import Values, estimated
from simstudy.plugins.estimator import from_function

HEALTHY, DISEASED = scenario("II").draw(seeds.generator(0), 80, 10)
U = np.linspace(0.05, 0.5, 10)


def estimands(returned):
    estimator = from_function("mine", lambda healthy, diseased, rng: returned, "")
    asked = {each.name: each.quantity() for each in [CURVE, *areas(0.2)]}
    asked["threshold_0.1"] = built_in(threshold).quantity(HEALTHY.x.take(np.arange(3)))
    outcomes = Fitted(estimator.fit(HEALTHY, DISEASED, None, {}), DISEASED).outcomes(asked, 0.95)
    found = unless_failed({name: each for name, each in outcomes.items() if not isinstance(each, NotApplicable)})
    return {name: each.interval for name, each in found.items()}


def test_placement_values_alone_give_areas_without_intervals():
    found = estimands(list(U))
    assert found["aauc"].estimate == pytest.approx(1 - U.mean())
    assert found["paauc"].estimate == pytest.approx(0.2 - np.minimum(U, 0.2).mean())
    assert np.isnan(found["aroc"].low).all() and "threshold_0.1" not in found


def test_draws_may_be_an_array_an_estimate_or_batches():
    draws = seeds.generator(1).random((200, 10))
    expected = np.quantile(1 - draws.mean(axis=1), [0.025, 0.975])
    for form in draws, Estimate(draws), lambda: np.split(draws, 4), lambda: iter(draws):
        assert np.ravel(estimands(Estimate(U, draws=form))["aauc"]) == pytest.approx([1 - U.mean(), *expected])
    assert estimands(Estimate(draws=draws))["aauc"].estimate == pytest.approx(1 - draws.mean())


def test_a_curve_without_placement_values_is_integrated():
    found = estimands(Estimate(curve=lambda t: stats.norm.cdf(1 + 0.5 * stats.norm.ppf(t))))
    assert found["aauc"].estimate == pytest.approx(stats.norm.cdf(1 / np.hypot(1, 0.5)), abs=1e-8)


def test_an_estimator_may_give_limits_of_its_own():
    found = estimands(Estimate(U, area=lambda limit: Interval(0.7, 0.6, 0.8) if limit == 1 else None))
    assert np.ravel(found["aauc"]).tolist() == [0.7, 0.6, 0.8] and np.isnan(found["paauc"].low)


@pytest.mark.parametrize(
    "returned, cause",
    [
        (None, "no placement values"),
        (U[:9], r"shape \(9,\); expected \(10,\)"),
        (np.tile(U, (3, 1)), "draws go in"),
        (U * 3, r"lie in \[0, 1\]"),
        (np.append(U[1:], np.nan), r"NaN \(1 of 10\)"),
        ({"placements": U}, "not a dict"),
        (Tied(U, U / 2), "low <= high"),
        (Estimate(U, weights=-U), "weights must"),
        (Estimate(U, draws=np.ones((5, 9))), r"expected \(draws, 10\)"),
        (Estimate(curve=lambda t: 1 - t), "falls"),
        (Estimate(U, threshold=lambda x, fpf: np.full(3, np.inf)), "thresholds hold NaN or infinity"),
        (Estimate(U, threshold=lambda x, fpf: np.zeros(4)), "thresholds have shape"),
    ],
)
def test_a_violation_names_its_cause(returned, cause):
    with pytest.raises(InvalidEstimate, match=cause):
        estimands(returned)


@pytest.mark.parametrize("count", [2, 3, 41, 1000])
@pytest.mark.parametrize("level", [0.01, 0.5, 0.95])
def test_standard_errors_and_intervals_are_numpys(count, level):
    draws = seeds.generator(2).normal(size=(count, 101)).round(1)
    found = estimated(Values(None, np.array_split(draws, 2)), level)
    expected = [
        draws.mean(axis=0),
        draws.std(axis=0, ddof=1),
        *np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0),
    ]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_the_building_blocks_turn_posterior_draws_into_an_estimate():
    rng, design = seeds.generator(3), linear_design(HEALTHY)
    draws = {"coefficients": rng.normal(0.4, 0.05, (900, 2)), "sd": rng.uniform(0.4, 0.6, 900)}

    def by_hand(coefficients, sd):
        return stats.norm.sf(DISEASED.y, coefficients @ design(DISEASED.x).T, sd[:, None])

    fast, plain = (
        estimands(from_posterior(m, draws, DISEASED, seeds.generator(4))) for m in (normal_model(design), by_hand)
    )
    np.testing.assert_allclose(fast["aauc"], plain["aauc"], atol=1e-10)
    assert fast["aauc"].estimate == pytest.approx(1 - by_hand(**draws).mean(), abs=0.01)


def test_the_general_bootstrap_agrees_with_the_built_in_one():
    def point(healthy, diseased, rng):
        return sp_normal.fit(healthy, diseased, rng, resamples=0)

    general = estimands(bootstrap(point, HEALTHY, DISEASED, seeds.generator(5), 600))
    built_in = estimands(sp_normal.fit(HEALTHY, DISEASED, seeds.generator(5)))
    for name in "aauc", "threshold_0.1":
        np.testing.assert_allclose(general[name], built_in[name], atol=0.04)


def test_splines_sum_to_one_with_the_dropped_column_and_continue_as_cubics():
    design = spline_design(HEALTHY, 4)
    x = HEALTHY.x["x1"]
    assert design(HEALTHY.x).shape == (80, 8)
    np.testing.assert_allclose(design(HEALTHY.x)[x > np.quantile(x, 0.2), 1:].sum(axis=1), 1)
    beyond = design(Sample(np.zeros(6), {"x1": x.max() + np.arange(6)}).x)
    np.testing.assert_allclose(np.diff(beyond, 4, axis=0), 0, atol=1e-9)
    assert np.abs(np.diff(beyond, 3, axis=0)).max() > 1e-4

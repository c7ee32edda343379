"""The pieces of the adaptive model, each against its definition."""

import numpy as np
import pytest
from scipy import optimize, stats

from simstudy.core.grids import FPF
from simstudy.core.samples import Covariates, Sample
from simstudy.kernels import chain
from simstudy.models.adaptive import warps
from simstudy.models.adaptive.effects import Effects
from simstudy.models.adaptive.smoothing import binormal_fit
from simstudy.models.adaptive.support import Support

STAGES = [
    warps.Logarithm(0.01),
    warps.Odds(0.9),
    warps.Bend(0.7, -1),
    warps.Bend(-0.7, 1),
    warps.Polyline(np.array([-1, 0, 0.5]), np.array([-3, 0, 0.1])),
]


@pytest.mark.parametrize("stage", STAGES)
def test_a_warp_has_its_inverse_and_its_slope_and_keeps_infinities(stage):
    y = np.random.default_rng(0).normal(0, 1.5, 200)
    np.testing.assert_allclose(stage.inverse(stage.forward(y)), y)
    slope = (stage.forward(y + 1e-7) - stage.forward(y - 1e-7)) / 2e-7
    np.testing.assert_allclose(np.exp(stage.log_slope(y)), slope, rtol=1e-5)
    assert stage.forward(np.array([-np.inf, np.inf])).tolist() == [-np.inf, np.inf]


def test_cells_of_zeros_below_a_limit_and_of_rounded_values():
    y = np.concatenate([np.zeros(30), np.arange(20, 60).repeat(2) / 10])
    support = Support(y, y)
    low, high = support.cells(np.array([0, 1, 2, 3.3, 3.33, 9]))
    np.testing.assert_allclose(low, [-np.inf, 1.95, 1.95, 3.25, 3.35, 8.95])
    np.testing.assert_allclose(high, [1.95, 1.95, 2.05, 3.35, 3.35, 9.05])
    assert support.recorded(np.array([-4, 1.9, 1.96, 3.31, 70.04])).tolist() == [0, 0, 2, 3.3, 70]


def test_a_continuous_marker_has_no_cells_even_when_its_group_is_given_twice():
    y = np.random.default_rng(1).normal(size=8)
    assert not Support(y, y).widths(y).any()


def test_smooth_columns_are_orthonormal_and_effects_go_on_in_straight_lines():
    x = np.random.default_rng(2).gamma(9, size=400)
    effects = Effects(Sample(x, Covariates({"x": x})), "auto")
    found = {each.kind: each.columns for each in effects.at(Covariates({"x": x}), location=True)}
    z = np.hstack([found[kind] for kind in ("intercept", "linear", "smooth")])
    np.testing.assert_allclose(z.T @ z / 400, np.eye(z.shape[1]), atol=1e-6)
    beyond = Covariates({"x": x.max() + np.array([0, 10, 20])})
    for location, order in (True, 2), (False, 1):
        for each in effects.at(beyond, location=location):
            np.testing.assert_allclose(np.diff(each.columns, order, axis=0), 0, atol=1e-8)


@pytest.mark.parametrize("mean, sd", [(0, 1), (-1, 0.5), (-2, 3), (4, 2)])
def test_the_binormal_fit_is_the_censored_normals(mean, sd):
    z = np.random.default_rng(3).normal(mean, sd, 4000)
    probit_area, log_slope = binormal_fit((stats.norm.cdf(z)[:, None] <= FPF).mean(axis=0, keepdims=True))
    cut = stats.norm.ppf(0.99)

    def loss(theta):
        law = stats.norm(theta[0], np.exp(theta[1]))
        return -np.select([z < -cut, z > cut], [law.logcdf(-cut), law.logsf(cut)], law.logpdf(z)).mean()

    centre, log_sd = optimize.minimize(loss, [0, 0]).x
    expected = -centre / np.hypot(1, np.exp(log_sd)), -log_sd
    assert [probit_area.item(), log_slope.item()] == pytest.approx(expected, abs=0.01)


def test_density_sums_of_several_chains_pool_to_those_of_one():
    logs = np.random.default_rng(4).normal(size=(3, 10, 5))

    def sums(logs):
        ratios = logs - logs[0]
        return chain.DensitySums(
            logs[0], *(each.sum(0) for each in (np.exp(ratios), np.exp(-ratios), ratios, ratios**2))
        )

    np.testing.assert_allclose(chain.pooled_sums([*map(sums, logs)], 10), sums(logs.reshape(30, 5)))

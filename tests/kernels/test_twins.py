"""Each kernel against the same thing in plain NumPy, at sizes that do and do not fill whole vectors."""

import numpy as np
import pytest
from scipy import stats

from simstudy.core import seeds
from simstudy.kernels import curves, mixture, ranks, resample, smoother
from simstudy.kernels.lanes import as_tiles


@pytest.fixture
def rng():
    return seeds.generator("twins")


def mixtures(rng, components, columns, m, spread):
    weights = rng.dirichlet(np.full(components, 0.3), 40)
    beta, z = rng.normal(0, spread, (40, components, columns)), rng.normal(size=(m, columns))
    return weights, beta, rng.lognormal(-1, 1, (40, components)), z


def plain_tail(weights, beta, sd, z, y):
    return np.einsum("sl,slm->sm", weights, stats.norm.sf(y[:, None], beta @ z.T, sd[..., None]))


@pytest.mark.parametrize("components, columns, m", [(1, 1, 1), (3, 8, 16), (10, 29, 37), (30, 2, 50)])
def test_mixture_tails(rng, components, columns, m):
    weights, beta, sd, z = mixtures(rng, components, columns, m, 0.3)
    for y in rng.normal(size=(1, m)), rng.normal(size=(40, m)):
        ours = mixture.upper_tails(weights, beta, sd, as_tiles(z), y)
        np.testing.assert_allclose(ours, plain_tail(weights, beta, sd, z, y), rtol=1e-10, atol=1e-190)


@pytest.mark.parametrize("fpf", [1e-5, 0.01, 0.3, 0.999])
@pytest.mark.parametrize("components, spread", [(1, 1), (10, 0.1), (10, 30)])
def test_mixture_quantiles_even_between_far_modes(rng, components, spread, fpf):
    weights, beta, sd, z = mixtures(rng, components, 3, 21, spread)
    low, high = np.full((40, 21), -1e4), np.full((40, 21), 1e4)
    for _ in range(50):
        above = plain_tail(weights, beta, sd, z, middle := (low + high) / 2) > fpf
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    ours = mixture.upper_quantiles(weights, beta, sd, as_tiles(z), 21, np.array([fpf]))
    np.testing.assert_allclose(ours, low, rtol=0, atol=1e-6)


@pytest.mark.parametrize("fpf", [1e-5, 0.1, 0.999])
def test_single_precision_tails_and_quantiles_are_good_to_seven_digits(rng, fpf):
    weights, beta, sd, z = mixtures(rng, 10, 8, 37, 0.3)
    beta[:, :, 0], z[:, 0] = beta[:, :, 0] + 1e6, 1  # which single precision could not subtract from
    y = mixture.upper_quantiles(weights, beta, sd, as_tiles(z), 37, np.array([fpf]), single=True)
    plain = plain_tail(weights, beta, sd, z, y)
    assert np.abs(plain - fpf).max() < min(2e-7, 1e-5 * min(fpf, 1 - fpf))
    np.testing.assert_allclose(mixture.upper_tails(weights, beta, sd, as_tiles(z), y, single=True), plain, 0, 2e-7)


@pytest.mark.parametrize("unit", [1e-60, 1e-25, 1e60])
def test_single_precision_thresholds_do_not_depend_on_the_unit(rng, unit):
    weights, beta, sd, z = mixtures(rng, 10, 3, 21, 0.3)
    y = mixture.upper_quantiles(weights, unit * beta, unit * sd, as_tiles(z), 21, np.array([0.1]), single=True)
    np.testing.assert_allclose(plain_tail(weights, beta, sd, z, y / unit), 0.1, 0, 2e-7)


def test_a_residual_too_small_for_single_precision_has_a_tail_of_one_half():
    one, y = np.ones((1, 1)), np.array([[-1e-60, 0, 1e-60]])
    tails = mixture.upper_tails(one, np.zeros((1, 1, 1)), one, as_tiles(np.ones((3, 1))), y, single=True)
    np.testing.assert_allclose(tails, 0.5, 0, 2e-7)


@pytest.mark.parametrize("fpf", [np.arange(101) / 100, np.array([0.013, 0.2, 0.77])])
@pytest.mark.parametrize("tied", [False, True])
def test_curves_and_areas(rng, fpf, tied):
    low, weights = rng.integers(0, 151, (9, 37)) / 200, rng.exponential(size=(9, 37))
    high = low + rng.integers(0, 2, low.shape) * rng.integers(1, 50, low.shape) / 200 if tied else low

    def plain(t):
        with np.errstate(invalid="ignore", divide="ignore"):
            ramp = ((t - low[..., None]) / (high - low)[..., None]).clip(0, 1)
        share = np.where((high > low)[..., None], ramp, low[..., None] <= t)
        return np.einsum("sn,snt->st", weights / weights.sum(axis=1, keepdims=True), share)

    np.testing.assert_allclose(curves.distribution(low, high, weights, fpf), plain(fpf), atol=1e-12)
    for limit in 0.2, 1.0:  # midpoints are exact, since every corner is at a multiple of 1 / 200
        midpoints = (np.arange(int(200 * limit)) + 0.5) / 200
        np.testing.assert_allclose(curves.area(low, high, weights, limit), limit * plain(midpoints).mean(axis=1))


def test_a_placement_value_on_the_grid_counts_however_it_was_rounded():
    k = np.arange(1, 201)
    for values in k / 200, 1 - (200 - k) / 200, k * (1 / 200):
        tpf = curves.distribution(values[None], values[None], np.ones((1, 200)), np.arange(101) / 100)
        np.testing.assert_allclose(tpf[0], np.arange(101) / 100, atol=1e-14)


def test_extent(rng):
    values = rng.uniform(1, 2, (5, 19))
    assert curves.extent(values) == pytest.approx((values.min(), values.max(), values.sum(axis=1).min()))
    values[2, 18] = np.nan
    assert np.isnan(curves.extent(values)[2])


@pytest.mark.parametrize("n", [1, 2, 7, 64])
def test_empirical_tails(rng, n):
    y, values = rng.integers(0, 9, n) * 1.0, rng.integers(-2, 20, (6, 11)) / 2
    rows, sizes = resample.listed(rng.integers(1, 7, (6, n)) * 1.0)
    low, high = ranks.upper_tails(ranks.sorted_residuals(y, np.ones((6, n)), rows, sizes), sizes, values, 1e-10)
    for s in range(6):
        sample = y[rows[s, : sizes[s]], None] - 1
        np.testing.assert_array_equal([low[s], high[s]], [(sample > values[s]).mean(0), (sample >= values[s]).mean(0)])


def test_shares_within_strata(rng):
    weights, order = rng.exponential(size=(3, 10)), rng.permutation(10)
    parts = [part[:, ::-1].cumsum(axis=1)[:, ::-1] for part in np.split(weights[:, order], [4], axis=1)]
    plain = np.hstack([*(part / part[:, :1] for part in parts), np.zeros((3, 1))])
    np.testing.assert_allclose(ranks.shares_from(weights, order, np.array([0, 4, 10])), plain)


@pytest.mark.parametrize("columns", [1, 2, 8, 9, 29])
def test_least_squares(rng, columns):
    z, y = rng.normal(size=(300, columns)), rng.normal(size=300)
    counts = resample.bootstrap_counts(rng, 4, np.arange(300), np.array([0, 300]))
    beta, rss = resample.LeastSquares(z, y)(*resample.listed(counts))
    for s, root in enumerate(np.sqrt(counts)):
        plain, (squares,), *_ = np.linalg.lstsq(z * root[:, None], y * root)
        np.testing.assert_allclose([*beta[s], rss[s]], [*plain, squares], atol=1e-10)


def test_least_squares_marks_a_singular_design(rng):
    z = rng.normal(size=(20, 2)) @ [[1, 0, 2], [0, 1, -1]]
    assert np.isnan(resample.LeastSquares(z, z[:, 0])(*resample.listed(np.ones((1, 20))))[1]).all()


def test_random_weights_have_their_laws(rng):
    assert stats.kstest(resample.dirichlet_weights(rng, 999, 101).ravel(), "expon").pvalue > 0.001
    order = rng.permutation(12)
    counts = resample.bootstrap_counts(rng, 20_000, order, np.array([0, 2, 12]))[:, order]
    assert (counts[:, :2].sum(axis=1) == 2).all() and (counts[:, 2:].sum(axis=1) == 10).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.03)
    np.testing.assert_allclose(counts.var(axis=0), [0.5] * 2 + [0.9] * 10, atol=0.05)


def plain_smooth(x, values, sharpness, at, leave_out=False):
    logs = -0.5 * (sharpness * np.subtract.outer(at, x)) ** 2
    if leave_out:
        np.fill_diagonal(logs, -np.inf)
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights @ values / weights.sum(axis=1)


@pytest.mark.parametrize("n", [5, 64, 211])
def test_smoother(rng, n):
    x, values = np.sort(rng.lognormal(size=n).round(2)), rng.normal(size=(7, n))
    sharpness, at = np.array([0, 0.1, 2, 2, 2, 10, 300]), np.append(rng.lognormal(size=20), [-50, 1000])
    plain = [plain_smooth(x, row, each, at) for row, each in zip(values, sharpness, strict=True)]
    np.testing.assert_allclose(smoother.smooth(x, values, sharpness, at), plain, atol=1e-9)
    plain = [[((row - plain_smooth(x, row, each, x, True)) ** 2).sum() for row in values] for each in sharpness]
    np.testing.assert_allclose(smoother.cross_validation(x, values, sharpness), plain, rtol=1e-9)

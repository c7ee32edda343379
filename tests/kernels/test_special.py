import numba
import numpy as np
from scipy import stats

from simstudy.kernels import special
from simstudy.kernels.lanes import TILE, store_within, tile_within, to_double, to_single


@numba.njit
def on_lanes(x, out):
    for i in range(0, len(x), TILE):
        part = tile_within(x, (i,))
        tail, density = special.normal(part)
        store_within(out, (0, i), tail)
        store_within(out, (1, i), density)
        store_within(out, (2, i), special.exp(16 * part))
        store_within(out, (3, i), special.log(special.exp(16 * part)))


def test_polynomials_match_scipy_to_a_relative_1e_11():
    x = np.linspace(-30, 30, 100_003)
    on_lanes(x, out := np.empty((4, len(x))))
    np.testing.assert_allclose(out[:3], [stats.norm.sf(x), stats.norm.pdf(x), np.exp(16 * x)], rtol=1e-11)
    np.testing.assert_allclose(out[3], 16 * x, rtol=1e-11, atol=1e-12)


def test_far_tails_stay_inside_the_unit_interval_and_above_0():
    on_lanes(np.array([-1e300, -50, 50, 1e300]), out := np.empty((4, 4)))
    assert out[0, :2].tolist() == [1, 1]
    assert ((out[0, 2:] > 0) & (out[0, 2:] < 1e-190)).all()


@numba.njit
def in_single_precision(x, out):
    for i in range(0, len(x), TILE):
        tail, density = special.single_normal(to_single(tile_within(x, (i,))))
        store_within(out, (0, i), to_double(tail))
        store_within(out, (1, i), to_double(density))


def test_the_single_precision_normal_has_its_stated_errors_and_never_reaches_0():
    x = np.append(np.linspace(-12, 12, 100_003), [-1e300, 1e300])
    in_single_precision(x, out := np.empty((2, len(x))))
    exact = np.array([stats.norm.sf(x.clip(-12, 12)), stats.norm.pdf(x.clip(-12, 12))])
    np.testing.assert_allclose(out, exact, rtol=0, atol=2e-7)
    np.testing.assert_allclose(out, exact, rtol=2e-5)

"""The adaptive model's kernels against a plain NumPy twin, and its sampler against the joint distribution."""

import inspect
import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from simstudy.core import seeds
from simstudy.kernels import additive, ascent, chain, metropolis, predictions, shape
from simstudy.kernels.lanes import as_columns

N = 12
X = np.linspace(-1.5, 1.5, N)
DESIGN = np.column_stack([np.ones(N), X, X**2 - 1, np.sin(2 * X), (X + 0.5).clip(0), (X - 0.5).clip(0)])
TILED = as_columns(DESIGN.T)
# predictor, columns, absent, typical, spread
LISTED = [
    (0, [0], 0, 0.7, 0),
    (0, [1], 0.3, 0.5, 0.5),
    (0, [2, 3], 0.5, 0.4, 0.7),
    (0, [4], 0.5, 0.5, 0.5),  # this and the next are neighbours
    (0, [5], 0.5, 0.5, 0.5),
    (1, [0], 0, 0.3, 0),
    (1, [1], 0.5, 0.2, 0.5),
    (2, [0], 0.5, 0.2, 0.3),  # this and the next exclude each other
    (2, [1], 0.6, 0.15, 0.3),
    *((p, [0], 0.5, 0.3, 0.3) for p in range(3, shape.PREDICTORS)),
]
OF_TERM, COLUMNS, ABSENT, TYPICAL, SPREAD = (np.array(each, object) for each in zip(*LISTED, strict=True))
TERM = np.arange(len(LISTED)).repeat([len(each) for each in COLUMNS])
TERMS = additive.Terms(
    column=np.concatenate(COLUMNS),
    predictor=OF_TERM.astype(int)[TERM],
    unit=np.where(np.arange(len(TERM)) == 3, 0.5, 1.0),
    term=TERM,
    absent=ABSENT.astype(float),
    typical=TYPICAL.astype(float),
    spread=SPREAD.astype(float),
    neighbour=np.arange(len(LISTED)) + (np.arange(len(LISTED)) == 3),
    turn=np.concatenate([np.arange(5) / 4, [0, 1], np.arange(1, 8) / 7]),
    block_start=np.array([0, 5, 7, 14]),
    wild_counts=np.array([8.0, 0.5, 0.7]),
    family=np.arange(len(LISTED)) - (np.arange(len(LISTED)) == 8),
)


def predictors_of(beta):
    return np.array(
        [DESIGN[:, TERMS.column[own]] @ beta[own] for own in np.equal.outer(range(shape.PREDICTORS), TERMS.predictor)]
    )


def to_normal(predictors, e):
    """g and its slope, by the trapezoid rule between the corners, which is exact."""
    odd, even = predictors[2::2].T @ shape.PROFILES[::2], predictors[3::2].T @ shape.PROFILES[1::2]
    e, mean_slope = e + shape.MEAN_SHIFTS @ predictors[2::2], np.trapezoid(np.exp(even[:, :4]), shape.RINGS[:4]) / 1.6
    heights = np.exp(even + np.sign(e + (e == 0))[:, None] * odd) / mean_slope[:, None]
    ends = np.minimum(np.append(shape.RINGS, np.inf), np.abs(e)[:, None])
    slopes = np.array([np.interp(at, shape.RINGS, own) for at, own in zip(ends, heights, strict=True)])
    return np.sign(e) * np.trapezoid(slopes, ends, axis=1), slopes[:, -1]


def plain_tail_and_density(beta, shares, t):
    predictors, t = predictors_of(beta), t.clip(-1e5, 1e5)
    scale, wild = np.exp(predictors[1]), stats.lomax(1, scale=4)
    g, slope = to_normal(predictors, (t - predictors[0]) / scale)
    tails = stats.norm.sf(g), wild.cdf(-t), wild.sf(t)
    return shares @ tails, shares @ [stats.norm.pdf(g) * slope / scale, wild.pdf(-t), wild.pdf(t)]


def from_prior(rng, count):
    """Every set of terms gets its exact prior probability."""
    sets = np.array(list(itertools.product([0, 1], repeat=len(LISTED))))
    chances = np.where(sets, 1 - TERMS.absent, TERMS.absent).prod(axis=1) * (sets[:, 7] + sets[:, 8] < 2)
    size = rng.choice(sets, count, p=chances / chances.sum())
    size = size * TERMS.typical * np.exp(TERMS.spread * rng.normal(size=size.shape))
    return (
        size[:, TERM] * TERMS.unit * rng.normal(size=(count, len(TERM))),
        size,
        rng.dirichlet(TERMS.wild_counts, count),
    )


def simulate(rng, beta, shares):
    """Some values are seen only as intervals."""
    (t,) = predictions.upper_quantiles(TERMS, np.array([beta]), np.array([shares]), TILED, N, rng.random((1, N)))
    cells = [t < -0.8, (t > 0.2) & (t < 0.7)]
    return np.select(cells, [-1e30, 0.2], t), np.select(cells, [-0.8, 0.7], t)


def subjects_of(low, high):
    return additive.subjects_of(DESIGN.T, low, high, additive.wild_likelihoods(low, high))


def state_of(beta, size, shares):
    return additive.State(
        beta.copy(), size.copy(), shares.copy(), np.eye(shape.PREDICTORS) + 0.1, np.array([1.5, 2.0, 3.0])
    )


def advance(rng, subjects, state, sweeps, run=metropolis.run_chain, terms=TERMS):
    room = additive.empty_in_play(TERMS, 2), additive.empty_pass(TERMS, len(subjects.low)), additive.empty_step(TERMS)
    kept, sums = additive.empty_kept(TERMS, sweeps), chain.empty_sums(len(subjects.low))
    run(rng, subjects, terms, state, *room, kept, sums, 0, 1)
    return kept, sums


def plain_log_densities(beta, shares, low, high):
    (above_low, density), (above_high, _) = (plain_tail_and_density(beta, shares, t) for t in (low, high))
    return np.log(np.where(low == high, density, above_low - above_high + 1e-5 * 4 * shares[1] * (low < -1e5)))


@pytest.mark.parametrize("seed", range(5))
def test_tails_densities_and_quantiles_equal_their_plain_twin(seed):
    rng = seeds.generator(seed)
    beta, _, shares = from_prior(rng, 20)
    beta, t, fpf = 2 * beta, rng.standard_t(2, (20, N)), np.append(rng.random(18), [1e-4, 1 - 1e-4])
    plain = np.array([plain_tail_and_density(*each) for each in zip(beta, shares, t, strict=True)])
    np.testing.assert_allclose(predictions.upper_tails(TERMS, beta, shares, TILED, t), plain[:, 0], rtol=1e-8)
    density = predictions.upper_tails(TERMS, beta, shares, TILED, t, density=True)
    np.testing.assert_allclose(density, plain[:, 1], rtol=1e-8)
    quantiles = predictions.upper_quantiles(TERMS, beta, shares, TILED, N, fpf[:, None])
    for *draw, share in zip(beta, shares, quantiles, fpf, strict=True):
        np.testing.assert_allclose(plain_tail_and_density(*draw)[0], share, rtol=1e-6)


def test_slopes_are_made_again_whichever_coefficient_changes():
    beta = np.tril(np.full((len(TERM) + 1, len(TERM)), 0.2), -1)  # each draw differs from the last in one
    shares, t = np.tile([0.9, 0.05, 0.05], (len(beta), 1)), np.linspace(-4, 4, N)
    plain = np.array([plain_tail_and_density(each, shares[0], t)[0] for each in beta])
    np.testing.assert_allclose(predictions.upper_tails(TERMS, beta, shares, TILED, t[None]), plain, rtol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_kept_log_likelihoods_and_density_sums_equal_their_plain_twin(seed):
    rng = seeds.generator(seed)
    beta, size, shares = (each[0] for each in from_prior(rng, 1))
    low, high = simulate(rng, beta, shares)
    subjects, place = subjects_of(low, high)
    kept, sums = advance(rng, subjects, state_of(beta, size, shares), 8)
    logs = np.array([plain_log_densities(*draw, low, high) for draw in zip(kept.beta, kept.shares, strict=True)])
    np.testing.assert_allclose(kept.log_likelihood, logs.sum(axis=1), atol=1e-6)
    np.testing.assert_allclose(sums.ratio[place], np.exp(logs - logs[0]).sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_ascent_ends_at_the_top_of_the_plain_posterior(seed):
    rng = seeds.generator(seed)
    low, high = simulate(rng, *(each[0] for each in from_prior(rng, 1)[::2]))
    subjects, state = subjects_of(low, high)[0], state_of(0.0 * TERM, TERMS.typical, np.ones(3) / 3)
    room = additive.empty_in_play(TERMS), additive.empty_pass(TERMS, len(subjects.low)), additive.empty_step(TERMS)
    ascent.climb(subjects, TERMS, state, *room, chain.empty_sums(1), 500, 0.0, 0.0)

    def height(beta):
        prior = stats.norm.logpdf(beta, 0, TERMS.typical[TERM] * TERMS.unit).sum()
        return plain_log_densities(beta, state.shares, low, high).sum() + prior

    # The density has corners, at which a coordinate search can stop just short.
    assert -optimize.minimize(lambda beta: -height(beta), state.beta).fun < height(state.beta) + 0.01


def largest_drift(**breakage):
    """Parameters from the prior are a draw from the posterior given their own data, so sweeps must change nothing.

    Returns the largest z-score of the changes in some functions of the parameters and the data.
    """
    rng, changes = seeds.generator("joint"), []

    def features(beta, size, shares, log_likelihood, far_out):
        prior = (beta / np.where(size > 0, size, 1)[TERM] / TERMS.unit) ** 2
        by_block = [prior[np.minimum(TERMS.predictor, 2) == k].sum() for k in range(3)]
        own = *(size > 0), *np.log(size + 0.05)[[1, 2, 3, 6]], (size > 0).sum(), *by_block
        return np.array(
            [*own, *beta[[0, 1, 6, 8]], *np.log(shares), shares[2] * (far_out - 0.5), log_likelihood], float
        )

    for beta, size, shares in zip(*from_prior(rng, 8000), strict=True):
        subjects, state = subjects_of(*simulate(rng, beta, shares))[0], state_of(beta, size, shares)
        logs = advance(rng, subjects, state, 30, **breakage)[0].log_likelihood
        far_out = (subjects.low > 4).sum()
        changes.append(features(*state[:3], logs[-1], far_out) - features(beta, size, shares, logs[0], far_out))
    return np.nanmax(np.abs(np.mean(changes, axis=0)) / (stats.sem(changes) + 1e-12))


def test_the_sampler_keeps_the_joint_distribution():
    assert largest_drift() < 4


@pytest.mark.slow
@pytest.mark.parametrize("wrong", [{"family": np.arange(len(LISTED))}, {"unit": np.full(len(TERM), 1.2)}])
def test_a_wrong_prior_is_caught(wrong):
    assert largest_drift(terms=TERMS._replace(**wrong)) > 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "sound, broken",
    [
        ("terms.wild_counts[k] + room.tally[k]", "terms.wild_counts[k] + 0.7 * room.tally[k]"),
        ("room.uniform[i] = rng.random()", "room.uniform[i] = rng.random() ** 0.5"),
        ("return -log_odds", "return 0.0"),
        ("evidence - new_evidence - log_ratio", "-log_ratio"),
        ("math.sqrt(caution - 1) * rng", "math.sqrt(caution) * rng"),
        ("current[0, k] += rng.standard_normal()", "current[0, k] += 0.8 * rng.standard_normal()"),
        ("before - proposed - _log_mismatch(pseudo, whitened, caution, count)", "current - proposed"),
    ],
)
def test_each_step_is_caught_when_its_code_is_broken(sound, broken):
    source = inspect.getsource(metropolis)
    assert source.count(sound) == 1
    source = source.replace(sound, broken).replace("@kernel(", "@numba.njit(_nrt=False)  # (")
    exec(source, module := {"__name__": __name__})
    assert largest_drift(run=module["run_chain"]) > 5

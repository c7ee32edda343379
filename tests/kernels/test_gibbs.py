import inspect

import numpy as np
import pytest
from scipy import special, stats

from simstudy.core import seeds
from simstudy.kernels import chain, gibbs

PRIOR = chain.Prior(s0=1.0, nu=6.0, a=3.0, b=2.0, alpha=1.5)


def advance(rng, z, y, state, *, prior=PRIOR, burn_in=1, draws=0, swaps=True, run=gibbs.run_chain, table=None):
    data, components = chain.data_of(z, y), len(state.tau)
    labels, kept = chain.empty_labels(data, table or prior, components), chain.empty_kept(data, components, draws)
    scratch, sums = chain.empty_scratch(data, components), chain.empty_sums(len(data.y))
    run(rng, data, prior, state, labels, scratch, kept, sums, burn_in, swaps)
    return kept, sums


def plain_sweep(rng, z, y, prior, w, beta, tau, m, precision, swaps):
    """docs/methods.md in NumPy, taking the same random numbers in the same order."""
    components, q = beta.shape
    shares = (w * stats.norm.pdf(y[:, None], z @ beta.T, tau**-0.5)).cumsum(axis=1)
    label = (shares < rng.random((len(y), 1)) * shares[:, -1:]).sum(axis=1) if components > 1 else np.zeros(len(y), int)

    def log_probability(label):
        n = np.bincount(label, minlength=components)
        return special.betaln(1 + n, prior.alpha + len(y) - n.cumsum())[:-1].sum()

    for _ in range(components if swaps and components > 1 else 0):
        j, k = int(rng.random() * components), int(rng.random() * (components - 1))
        exchange = np.arange(components)
        exchange[[j, k + (k >= j)]] = k + (k >= j), j
        ratio = log_probability(exchange[label]) - log_probability(label)
        if ratio >= 0 or rng.standard_exponential() > -ratio:
            label, tau = exchange[label], tau[exchange]
    n = np.bincount(label, minlength=components)
    gammas = rng.standard_gamma(np.column_stack([1 + n, prior.alpha + len(y) - n.cumsum()])[:-1])
    v = np.append(gammas[:, 0] / gammas.sum(axis=1), 1)
    w = v * np.append(1, np.cumprod(1 - v[:-1]))

    def normal(inverse, product):
        noise = np.linalg.solve(np.linalg.cholesky(inverse).T, rng.standard_normal(q))
        return np.linalg.solve(inverse, product) + noise

    groups = [(z[label == l], y[label == l]) for l in range(components)]
    pairs = zip(tau, groups, strict=True)
    beta = np.array([normal(precision + t * zl.T @ zl, precision @ m + t * zl.T @ yl) for t, (zl, yl) in pairs])
    rss = np.array([((yl - zl @ b) ** 2).sum() for b, (zl, yl) in zip(beta, groups, strict=True)])
    tau = rng.standard_gamma(prior.a + n / 2) / (prior.b + rss / 2)
    m = normal(np.eye(q) / prior.s0 + components * precision, precision @ beta.sum(axis=0))
    root = np.zeros((q, q))
    for j in range(q):
        root[j, j] = np.sqrt(2 * rng.standard_gamma((prior.nu + components - q + 1 + j) / 2))
        root[j, j + 1 :] = rng.standard_normal(q - j - 1)
    root = np.linalg.solve(np.linalg.cholesky(prior.nu * np.eye(q) + (beta - m).T @ (beta - m)).T, root)
    return w, beta, tau, m, root @ root.T


@pytest.mark.parametrize("swaps", [False, True])
@pytest.mark.parametrize("n, q, components", [(7, 1, 2), (50, 8, 10), (300, 29, 5), (33, 17, 30), (40, 3, 1)])
def test_sweeps_and_density_sums_equal_their_plain_twin(n, q, components, swaps):
    rng, prior = seeds.generator("data"), PRIOR._replace(nu=q + 2.0)
    z, y = rng.normal(size=(n, q)) / np.sqrt(q), rng.normal(size=n)
    state = (
        rng.dirichlet(np.ones(components)),
        rng.normal(size=(components, q)),
        np.ones(components),
        np.ones(q),
        np.eye(q),
    )
    kept, sums = advance(seeds.generator(1), z, y, chain.state_of(*state), prior=prior, burn_in=2, draws=6, swaps=swaps)
    rng, logs = seeds.generator(1), []
    for s in range(-2, 6):
        w, beta, tau, *_ = state = plain_sweep(rng, z, y, prior, *state, swaps)
        if s >= 0:
            for ours, plain in zip(kept[:3], (w, beta, tau), strict=True):
                np.testing.assert_allclose(ours[s], plain, rtol=1e-7, atol=1e-9)
            logs.append(np.log(stats.norm.pdf(y[:, None], z @ beta.T, tau**-0.5) @ w))
    np.testing.assert_allclose(kept.log_likelihood, np.sum(logs, axis=1))
    ratios = logs - logs[0]
    plain = logs[0], np.exp(ratios).sum(0), np.exp(-ratios).sum(0), ratios.sum(0), (ratios**2).sum(0)
    np.testing.assert_allclose(np.array(sums)[:, :n], plain, rtol=1e-6, atol=1e-9)


def geweke(**breakage):
    """Geweke (2004): alternating data and sweeps must keep the prior. Returns the largest z-score."""
    rng, steps = seeds.generator("geweke"), 12_000
    z = np.column_stack([np.ones(5), np.linspace(-0.5, 0.5, 5)])
    wisharts = stats.wishart(PRIOR.nu, np.eye(2) / PRIOR.nu).rvs(steps, rng)

    def from_prior(precision):
        v, m = np.append(rng.beta(1, PRIOR.alpha, 2), 1), rng.normal(0, PRIOR.s0**0.5, 2)
        beta = m + np.linalg.solve(np.linalg.cholesky(precision).T, rng.normal(size=(2, 3))).T
        return v * np.append(1, np.cumprod(1 - v[:-1])), beta, rng.gamma(PRIOR.a, 1 / PRIOR.b, 3), m, precision

    def features(w, beta, tau, m, precision):
        gap = beta[0, :2] - m[:2]
        own = *w, w @ w, *np.log(tau), w @ np.log(tau), m[0], m[1] ** 2, np.log(precision[0, 0]), precision[0, 1]
        return *own, np.tanh(beta[0, 0]), gap[0] ** 2 * precision[0, 0] < 1, w @ np.abs(beta[:, 0] - m[0]).clip(max=3)

    direct = np.array([features(*from_prior(precision)) for precision in wisharts])
    state, chained = chain.state_of(*from_prior(wisharts[0])), []
    for _ in range(steps):
        label = (rng.random((5, 1)) > state.weights.cumsum()[:-1]).sum(axis=1)
        advance(rng, z, rng.normal((z * state.beta[label, :2]).sum(1), state.tau[label] ** -0.5), state, **breakage)
        chained.append(features(state.weights, state.beta, state.tau, state.m[0], state.precision))
    batch_means = np.reshape(chained, (40, -1, direct.shape[1])).mean(axis=1)
    return np.abs((batch_means.mean(0) - direct.mean(0)) / np.hypot(stats.sem(batch_means), stats.sem(direct))).max()


@pytest.mark.parametrize("swaps", [True, False])
def test_the_sampler_keeps_the_joint_distribution(swaps):
    assert geweke(swaps=swaps) < 4


@pytest.mark.slow
@pytest.mark.parametrize("wrong", [{"prior": PRIOR._replace(b=2.4)}, {"table": PRIOR._replace(alpha=0.5)}])
def test_a_wrong_rate_or_swap_ratio_is_caught(wrong):
    assert geweke(**wrong) > 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "sound, broken",
    [
        ("or rng.standard_exponential() > -log_ratio", "or True"),
        ("prior.alpha + later", "prior.alpha"),
        ("0.0 if empty else state.tau[l]", "0.0 if empty else 1.0"),
        ("labels.counts[l] / 2", "labels.counts[l]"),
        ("float(components)", "float(components + 1)"),
        ("prior.nu + components", "prior.nu + components - 1"),
    ],
)
def test_each_step_is_caught_when_its_code_is_broken(sound, broken):
    source = inspect.getsource(gibbs)
    assert source.count(sound) == 1
    exec(source.replace(sound, broken).replace("@kernel(", "@numba.njit  # ("), module := {"__name__": __name__})
    assert geweke(run=module["run_chain"]) > 5

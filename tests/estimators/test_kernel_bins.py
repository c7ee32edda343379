"""Beyond 1,000 healthy subjects `kernel` takes neighbours together."""

from dataclasses import replace

import numpy as np
import pytest
from support import scenario

from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.samples import Covariates
from simstudy.errors import InputError
from simstudy.estimators import kernel
from simstudy.models.bins import Bins


@pytest.mark.parametrize("is_linear", [False, True])
def test_bins_that_hold_only_ties_give_the_exact_criterion(is_linear):
    rng = seeds.generator("bins")
    x, values = np.sort(rng.lognormal(size=600).round(1)), rng.normal(size=(3, 600))
    sharpness, binned, exact = np.array([0, 0.1, 1, 5]), Bins(x, 0.01), Bins(x, 0)
    assert len(binned.x) == len(np.unique(x)) and binned.counts.min() == 1
    ours, theirs = (each.cross_validation(values, sharpness, is_linear) for each in (binned, exact))
    np.testing.assert_allclose(ours, theirs, rtol=1e-7)


def awkward(kind):
    if kind in ("II", "VII"):
        return scenario(kind).draw(seeds.generator("bins"), 1100, 400)
    rng, samples = seeds.generator("bins"), []
    for shift, sample in enumerate(scenario("I").draw(seeds.generator("bins"), 1100, 400)):
        within, noise = rng.random(len(sample)), shift + rng.normal(size=len(sample))
        x, y = {
            "two far clusters": (within + 1e4 * (rng.random(len(sample)) < 0.5), np.sin(6 * within) + 0.3 * noise),
            "little noise": (within, np.sin(20 * within) + 0.01 * noise),
            "years and a rating": ((60 * within).round(), (6 * within + noise).round()),
        }[kind]
        samples.append(replace(sample, y=y, x=Covariates({"x1": x})))
    return samples


@pytest.mark.parametrize("kind", ["II", "VII", "two far clusters", "little noise", "years and a rating"])
def test_the_binned_fit_is_close_to_the_exact_one(monkeypatch, kind):
    healthy, diseased = awkward(kind)

    def fitted():
        estimate = kernel.fit(healthy, diseased, seeds.generator(1), resamples=0)
        return Batch(estimate, diseased, point=True).area(1).item(), estimate.diagnostics["bandwidth_mean"]

    binned = fitted()
    monkeypatch.setattr(kernel, "_MOST_UNBINNED", len(healthy))
    exact = fitted()
    assert binned[0] == pytest.approx(exact[0], abs=0.001) and binned[1] == pytest.approx(exact[1], rel=0.03)


def test_a_threshold_does_not_depend_on_what_else_is_asked():
    estimate = kernel.fit(*awkward("II"), seeds.generator(1), resamples=0)
    together = estimate.threshold(Covariates({"x1": np.array([3.0, -1e9, 3.001, 1e18])}), 0.1)
    assert np.isfinite(together).all()
    assert together[0, 0] == pytest.approx(estimate.threshold(Covariates({"x1": np.array([3.0])}), 0.1).item(), 1e-12)


def test_more_subjects_than_bins_are_refused_only_for_a_tiny_bandwidth_and_before_any_smoothing(monkeypatch):
    samples = scenario("II").draw(seeds.generator("bins"), 60_000, 100)
    assert 0.05 < kernel.fit(*samples, seeds.generator(1), resamples=0).diagnostics["bandwidth_mean"] < 1
    monkeypatch.delattr(Bins, "smooth")
    with pytest.raises(InputError, match="over 50,000 bins"):
        kernel.fit(*samples, seeds.generator(1), bandwidths=(1e-5, 1.0))


@pytest.mark.parametrize("n", [300, 1100])
@pytest.mark.parametrize("bandwidths", [(1e-200, 1.0), (1.0, 1e-320)])
def test_a_bandwidth_that_rounding_would_swamp_is_refused(n, bandwidths):
    with pytest.raises(InputError, match="under a billionth of the range of x1"):
        kernel.fit(*scenario("II").draw(seeds.generator("bins"), n, 50), seeds.generator(1), bandwidths=bandwidths)

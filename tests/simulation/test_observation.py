"""What is observed may differ from what is true; and covariates may be the rows of a table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_refused, true_estimand

import simstudy
from simstudy import Factor, InputError, Scenario, observe
from simstudy.checks.scenario import check_scenario
from simstudy.core import seeds
from simstudy.simulation.pooled import pooled_truth
from simstudy.simulation.truth import TrueModel

N = 20_000
LAWS = {
    "covariates": {"age": stats.uniform(0, 2), "sex": Factor(["f", "m"])},
    "healthy": lambda age: stats.gamma(2, loc=age),
    "diseased": lambda age: stats.norm(age + 30),
}
FILE = """
from dataclasses import replace
import numpy as np
from scipy.stats import norm
from simstudy import Factor, Scenario, observe

def step(healthy, diseased, rng):
    return {}

scenario = Scenario(covariates=dict(x=norm(), sex=Factor(["f", "m"])), healthy=norm(), diseased=norm(1), observe={})
"""


def drawn(steps):
    return Scenario(**LAWS, observe=steps).draw(seeds.generator(0), N, N)


CLEAN = drawn(None)


def test_observation_leaves_the_truth_alone():
    steps = [observe.contamination(0.3, 0.3), lambda h, d, rng: (h, replace(d, y=d.y.round()))]
    plain, observed = (TrueModel(Scenario(**LAWS, observe=each)) for each in (None, steps))
    assert all(true_estimand(name, plain) == true_estimand(name, observed) for name in ("aroc", "threshold"))
    assert all(verdict.passed for verdict in check_scenario(observed, pooled_truth(observed.scenario))[:3])


def test_a_detection_limit_and_rounding_compose():
    steps = [observe.rounding(0.5), observe.detection_limit(2, 31, substitute=1), observe.rounding(1, "age")]
    for clean, seen in zip(CLEAN, drawn(steps), strict=True):
        halves = np.round(2 * clean.y) / 2
        np.testing.assert_array_equal(seen.y, np.where(halves < 2, 1, np.minimum(halves, 31)))
        np.testing.assert_array_equal(seen.x["age"], clean.x["age"].round())


def test_contamination_takes_a_share_from_the_other_law_at_the_same_covariates():
    healthy, diseased = drawn(observe.contamination(healthy=0.1, diseased=0.3))
    for seen, clean, share, law in (healthy, CLEAN[0], 0.1, stats.norm(30)), (diseased, CLEAN[1], 0.3, stats.gamma(2)):
        changed = seen.y != clean.y
        assert changed.mean() == pytest.approx(share, abs=0.01)
        assert stats.kstest((seen.y - seen.x["age"])[changed], law.cdf).pvalue > 0.001
    assert np.mean(drawn(observe.contamination(0.05, law=stats.norm(-99)))[0].y < -90) == pytest.approx(0.05, abs=0.005)


def test_values_go_missing_with_their_probability():
    steps = [observe.missing(0.2, "sex", "diseased"), observe.missing(lambda sample: sample.x["age"] > 1.5)]
    healthy, diseased = drawn(steps)
    np.testing.assert_array_equal(healthy.complete, CLEAN[0].x["age"] <= 1.5)
    assert pd.isna(diseased.x["sex"]).mean() == pytest.approx(0.2, abs=0.01)


def test_clusters_have_their_correlation_and_keep_each_margin():
    healthy, diseased = drawn(observe.clusters(4, 0.6))
    for sample, law in (healthy, stats.gamma(2)), (diseased, stats.norm(30)):
        scores = stats.norm.ppf(law.cdf(sample.y - sample.x["age"])).reshape(-1, 4)
        assert stats.kstest(scores[:, 0], "norm").pvalue > 0.001
        assert np.corrcoef(scores.T)[np.triu_indices(4, 1)].mean() == pytest.approx(0.6, abs=0.02)
        assert (np.ptp(sample.cluster.reshape(-1, 4), axis=1) == 0).all()
    assert len({*healthy.cluster, *diseased.cluster}) == N / 2


def test_incomplete_rows_are_dropped_and_counted_unless_an_estimator_asks_for_them(cli, write):
    step = "replace(healthy, y=np.where(np.arange(len(healthy)) < 7, np.nan, healthy.y)), diseased"
    write("scenarios/gaps.py", FILE.format(step, "[step, observe.missing(lambda s: np.arange(len(s)) == 9, 'sex')]"))
    counter = "def fit(h, d, rng):\n    return Estimate([0] * len(d), diagnostics={'rows': len(h) + len(d)})"
    write("estimators/counts.py", f"from simstudy import Estimate\n{counter}")
    write("estimators/asks.py", f"from simstudy import Estimate\ntakes_missing = True\n{counter}")
    estimators = {"counts": {}, "asks": {"bootstrap": 5}, "blind": {"method": "counts", "covariates": ["x"]}, "bsp": {}}
    results = simstudy.run(
        "quick", scenarios="gaps", estimators=estimators, sizes="30x20", replicates=2, jobs=1, report=False
    )
    assert results.counts["ok"] == 8
    assert results.diagnostics.query("diagnostic == 'rows'")["mean"].tolist() == [41, 50, 43]
    assert results.summary.query("estimand == 'aauc'")["dropped"].tolist() == [9, 0, 7, 9]


@pytest.mark.parametrize(
    "returned, steps, cause",
    [
        ("healthy", "step", "line 6: observe must return the two samples"),
        ("replace(healthy, y=healthy.y[:5]), diseased", "step", "line 6: observe returned columns of different shapes"),
        ("replace(healthy, y=healthy.y * np.nan), diseased", "step", "line 6: observe leaves no healthy subject"),
        ("replace(healthy, y=np.log(healthy.y)), diseased", "step", "line 6: observe made NaN by invalid arithmetic"),
        ("replace(healthy, y=healthy.y + np.inf), diseased", "step", "line 6: observe returned infinite values of y"),
        ("replace(healthy, x=dict()), diseased", "step", "line 6: observe returned a sample without the covariate"),
        ("healthy.x['age']", "step", "line 7: KeyError: 'age'"),
        ("0", "lambda healthy, diseased: 0", "line 9: observe must be a function of (healthy, diseased, rng)"),
        ("0", "observe.rounding(1, 'age')", "line 9: unknown column 'age'"),
        ("0", "observe.missing(20)", "line 9: share cannot be 20"),
        ("0", "[observe.rounding(), observe.clusters(5, 0.5)]", "line 9: clusters draws the markers again"),
    ],
)
def test_a_bad_observe_is_refused_before_any_work(cli, write, tiny, here, returned, steps, cause):
    write("scenarios/bad.py", FILE.format(returned, steps))
    assert_refused(cli("run", "tiny", "scenarios=[bad]"), f"bad.py, {cause}")
    assert not (here / "results").exists()


ROWS = pd.DataFrame({"age": np.arange(1500) % 700 / 700, "sex": np.where(np.arange(1500) % 700 < 200, "f", "m")})


def shift(age, sex):
    return 2 * age + (sex == "m")


def test_whole_rows_are_drawn_and_the_truth_is_their_sum():
    cases = ROWS[["sex", "age"]].assign(unused=0)[100:]
    laws = {"healthy": stats.norm(), "diseased": lambda age, sex: stats.norm(shift(age, sex))}
    statement = Scenario(covariates=ROWS, diseased_covariates=cases, **laws)
    truth = true_estimand("aauc", TrueModel(statement))
    assert truth.values == pytest.approx([stats.norm.cdf(shift(cases["age"], cases["sex"]) / 2**0.5).mean()], abs=1e-8)
    healthy, _ = statement.draw(seeds.generator(0), 5000, 3)
    assert healthy.factors == ("sex",) and len(pd.DataFrame(healthy.x).merge(ROWS.drop_duplicates())) == 5000
    assert np.mean(healthy.x["sex"] == "f") == pytest.approx(1 / 3, abs=0.03)


def test_simulated_covariates_may_depend_on_a_table():
    covariates = {("age", "sex"): ROWS, "bmi": lambda age, sex: stats.norm(shift(age, sex))}
    model = TrueModel(Scenario(covariates=covariates, healthy=stats.norm(), diseased=lambda bmi: stats.norm(bmi)))
    truth, expected = true_estimand("aauc", model), stats.norm.cdf(shift(ROWS["age"], ROWS["sex"]) / 3**0.5).mean()
    assert abs(truth.values[0] - expected) < truth.error < 1e-3


def test_any_row_of_a_table_is_in_its_scenarios_fingerprint():
    tables = [ROWS.assign(age=ROWS["age"].where(ROWS.index != row, 9)) for row in range(10)]
    assert len({Scenario(covariates=t, healthy=stats.norm(), diseased=stats.norm()).fingerprint for t in tables}) == 10


def test_a_table_with_gaps_is_refused():
    with pytest.raises(InputError, match=r"column 'age' .* missing or infinite in 1 rows, the first at index 4"):
        Scenario(covariates=ROWS.assign(age=ROWS["age"].drop(4)), healthy=stats.norm(), diseased=stats.norm())

import pytest

BUILT_IN = ["sp_normal", "sp_empirical", "kernel", "bsp", "bnp", "bnp_published", "pooled", "stratified"]
BUILT_IN += ["adaptive", "adaptive_mode"]
SOUND = "(healthy.y > diseased.y[:, None]).mean(axis=1)"


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_built_in_estimators_pass(cli, name):
    outcome = cli("check", name)
    assert outcome.code == 0 and outcome.out.count("ok  ") == 6


@pytest.mark.parametrize(
    "body, failing",
    [
        (f"return {SOUND} * np.random.default_rng().uniform(0.99, 1)", "repeats under a seed"),
        (f"healthy.y.sort(); return {SOUND}", "leaves its inputs alone"),
        (f"return 2 * {SOUND}", "gives a valid estimate"),
        (f"return 1 - {SOUND}", "recovers an easy scenario"),
        ("return norm.cdf(norm.ppf(np.linspace(0, 1, len(diseased))) - 1.5)", "finds a useless marker useless"),
        (f"return Estimate({SOUND}, threshold=lambda x, t: np.quantile(healthy.y, t))", "gives plausible thresholds"),
    ],
)
def test_a_broken_estimator_fails_just_the_check_that_it_should(cli, write, body, failing):
    imports = "import numpy as np\nfrom scipy.stats import norm\nfrom simstudy import Estimate\n"
    outcome = cli("check", write("broken.py", f"{imports}def fit(healthy, diseased, rng):\n    {body}\n"))
    assert outcome.code == 1
    assert [line[6:].partition(":")[0] for line in outcome.out.splitlines() if line[:4] == "FAIL"] == [failing]


def test_scenario_iv_is_flagged_and_ii_is_not(cli, here):
    flagged = cli("check", "IV")
    assert flagged.code == 1 and "FAIL  not degenerate" in flagged.out
    assert cli("check", "II").code == 0
    assert (here / "results/checks/II.png").read_bytes().startswith(b"\x89PNG")


def test_a_law_that_draws_differently_from_its_quantiles_is_caught(cli, write):
    write(
        "scenarios/odd.py",
        """
        from scipy import stats
        from simstudy import Scenario

        class Odd(type(stats.norm)):
            def _rvs(self, size=None, random_state=None):
                return 1.2 * random_state.standard_normal(size)

        scenario = Scenario(healthy=stats.norm(), diseased=Odd()(1))
        """,
    )
    assert "FAIL  truth matches simulation" in cli("check", "scenarios/odd.py").out

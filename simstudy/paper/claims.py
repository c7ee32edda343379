"""The findings of the paper's section 5.3, each as a criterion on stored scores.

The paper gives no numbers for words such as "competitive", so these readings are ours. They were fixed before
the study was first run, and must not be tuned to its results.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from simstudy.study.settings import group_sizes

BNP = "<bnp>"  # stands for the sampler being judged
SIZES = ["50x50", "200x70", "200x200", "300x100"]
ALL = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
ONE_COVARIATE = ["I", "II", "III", "IV", "VII"]
LINEAR = ["sp_normal", "sp_empirical", "bsp"]
THRESHOLDS = ["threshold_0.1", "threshold_0.3"]
NONLINEAR = ["IV", "V", "VI", "VII", "IX"]
CLOSE = 1.25  # the ratio that parts "about the same" from "worse"


@dataclass(frozen=True)
class Check:
    """A summary score, or its ratio to another's, is at most or at least a bound."""

    scenario: str
    size: str
    estimator: str
    estimand: str
    score: str
    relation: str  # "<=" or ">="
    bound: float
    over_estimator: str | None = None
    over_size: str | None = None


@dataclass(frozen=True)
class Claim:
    statement: str
    criterion: str
    checks: list[Check]


def _checks(
    scenarios: Iterable[str],
    sizes: Iterable[str],
    estimators: Iterable[str],
    estimands: Iterable[str],
    *rest: str | float | None,
) -> list[Check]:
    return [Check(*cell, *rest) for cell in product(scenarios, sizes, estimators, estimands)]  # type: ignore[arg-type]


def _telling(scenarios: Iterable[str], estimators: Iterable[str], *rest: str | float | None) -> list[Check]:
    """At 200x200, on the threshold where there is one, since the paper grants that the curve can hide a poor fit."""
    return [
        check
        for scenario in scenarios
        for check in _checks(
            [scenario], ["200x200"], estimators, ["threshold_0.3" if scenario in ONE_COVARIATE else "aroc"], *rest
        )
    ]


def _recovers(scenarios: list[str], estimator: str) -> list[Check]:
    checks = _checks(scenarios, SIZES, [estimator], ["aroc"], "bias", "<=", 0.05)
    checks += _checks(scenarios, SIZES, [estimator], ["aroc"], "bias", ">=", -0.05)
    for size in SIZES:
        bound = 0.75 * math.sqrt(sum(1 / n for n in group_sizes(size)))
        checks += _checks(scenarios, [size], [estimator], ["aroc"], "ermse", "<=", bound)
    return checks


_RECOVERS = "curve bias within 0.05 of 0, and ERMSE at most 0.75 sqrt(1 / healthy + 1 / diseased)"
_TELLING = "on the threshold at FPF 0.3 if there is one covariate, else on the curve"
_BOTH_WIDTHS = ["aroc", "aauc"]

CLAIMS = [
    Claim(
        "The pooled ROC misleads where covariates matter (II to VII, IX)",
        f"its ERMSE at 200x200 is at least {CLOSE} times bnp's, {_TELLING}",
        _telling(["II", "III", *NONLINEAR], ["pooled"], "ermse", ">=", CLOSE, BNP),
    ),
    Claim("bnp recovers the curve in every scenario and size", _RECOVERS, _recovers(ALL, BNP)),
    Claim("kernel recovers the curve wherever it applies", _RECOVERS, _recovers(ONE_COVARIATE, "kernel")),
    Claim(
        "Where the linear model holds (II, III), bnp and kernel are competitive with it",
        f"curve ERMSE at most {CLOSE} times sp_normal's for bnp, and sp_empirical's for kernel",
        _checks(["II", "III"], SIZES, [BNP], ["aroc"], "ermse", "<=", CLOSE, "sp_normal")
        + _checks(["II", "III"], SIZES, ["kernel"], ["aroc"], "ermse", "<=", CLOSE, "sp_empirical"),
    ),
    Claim(
        "The nonparametric estimators improve with n",
        "curve ERMSE at 200x200 is at most that at 50x50",
        _checks(ALL, ["200x200"], [BNP], ["aroc"], "ermse", "<=", 1, None, "50x50")
        + _checks(ONE_COVARIATE, ["200x200"], ["kernel"], ["aroc"], "ermse", "<=", 1, None, "50x50"),
    ),
    Claim(
        "The linear estimators are unsuitable in IV to VII and IX",
        f"their ERMSE at 200x200 is at least {CLOSE} times bnp's, {_TELLING}",
        _telling(NONLINEAR, LINEAR, "ermse", ">=", CLOSE, BNP),
    ),
    Claim(
        "That shows in the curve itself in IV, V, VI and IX",
        f"their curve ERMSE at 200x200 is at least {CLOSE} times bnp's",
        _checks(["IV", "V", "VI", "IX"], ["200x200"], LINEAR, ["aroc"], "ermse", ">=", CLOSE, BNP),
    ),
    Claim(
        "There the linear estimators do not improve with n",
        f"ERMSE at 200x200 is at least 0.75 times that at 50x50 (a sound estimator halves it), {_TELLING}",
        _telling(NONLINEAR, LINEAR, "ermse", ">=", 0.75, None, "50x50"),
    ),
    Claim(
        "Where covariates do nothing (I, VIII), adjusting costs little against the pooled ROC",
        f"curve ERMSE at most {CLOSE} times pooled's",
        _checks(["I", "VIII"], SIZES, [*LINEAR, BNP], ["aroc"], "ermse", "<=", CLOSE, "pooled")
        + _checks(["I"], SIZES, ["kernel"], ["aroc"], "ermse", "<=", CLOSE, "pooled"),
    ),
    Claim(
        "In I to III every adjusted estimator recovers the thresholds",
        "threshold ERMSE at most 0.25, half the healthy sd",
        _checks(["I", "II", "III"], SIZES, [*LINEAR, "kernel", BNP], THRESHOLDS, "ermse", "<=", 0.25),
    ),
    Claim(
        "In I to III the linear estimators have the more accurate thresholds",
        "threshold ERMSE of bnp is at least sp_normal's, and that of kernel at least sp_empirical's",
        _checks(["I", "II", "III"], SIZES, [BNP], THRESHOLDS, "ermse", ">=", 1, "sp_normal")
        + _checks(["I", "II", "III"], SIZES, ["kernel"], THRESHOLDS, "ermse", ">=", 1, "sp_empirical"),
    ),
    Claim(
        "In VII the linear estimators get the curve but miss the thresholds",
        f"at 200x200 their curve ERMSE is at most {CLOSE} times bnp's, and their threshold ERMSE at least 1.5 times",
        _checks(["VII"], ["200x200"], LINEAR, ["aroc"], "ermse", "<=", CLOSE, BNP)
        + _checks(["VII"], ["200x200"], LINEAR, THRESHOLDS, "ermse", ">=", 1.5, BNP),
    ),
    Claim(
        "In VII bnp and kernel recover the thresholds, although their models are wrong",
        "with 200 healthy or more, threshold ERMSE at most 0.125, half the components' scale",
        _checks(["VII"], SIZES[1:], [BNP, "kernel"], THRESHOLDS, "ermse", "<=", 0.125),
    ),
    *(
        Claim(
            f"bnp's coverage of {what} is near nominal in every scenario and size",
            "coverage at least 0.90",
            _checks(scenarios, SIZES, [BNP], estimands, "coverage", ">=", 0.9),
        )
        for what, scenarios, estimands in [
            ("the curve", ALL, ["aroc"]),
            ("the AAUC", ALL, ["aauc"]),
            ("the thresholds", ONE_COVARIATE, THRESHOLDS),
        ]
    ),
    Claim(
        "bsp's coverage is much lower in IV and VII",
        "threshold coverage at most 0.80",
        _checks(["IV", "VII"], SIZES, ["bsp"], THRESHOLDS, "coverage", "<=", 0.8),
    ),
    Claim(
        "In II and III bnp's intervals for the curve and the AAUC are little wider than bsp's",
        f"width at most {CLOSE} times bsp's",
        _checks(["II", "III"], SIZES, [BNP], _BOTH_WIDTHS, "width", "<=", CLOSE, "bsp"),
    ),
    Claim(
        "In I and VIII the Bayesian intervals are as narrow as pooled's, but for bnp in VIII at 50x50",
        f"width for the curve and the AAUC at most {CLOSE} times pooled's",
        [
            check
            for check in _checks(["I", "VIII"], SIZES, [BNP, "bsp"], _BOTH_WIDTHS, "width", "<=", CLOSE, "pooled")
            if (check.scenario, check.size, check.estimator) != ("VIII", "50x50", BNP)
        ],
    ),
    Claim(
        "In II and III bnp's threshold intervals are wider than bsp's",
        "width at least bsp's",
        _checks(["II", "III"], SIZES, [BNP], THRESHOLDS, "width", ">=", 1, "bsp"),
    ),
]

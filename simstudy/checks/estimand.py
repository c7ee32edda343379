"""Checks of an estimand, in the first scenario that it suits."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simstudy.checks.verdict import Verdict
from simstudy.core import seeds
from simstudy.errors import InputError
from simstudy.estimators import sp_normal
from simstudy.inference.fitted import Fitted
from simstudy.plugins.estimand import Estimand
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.truth import TrueModel
from simstudy.study.truths import true_values
from simstudy.study.trying import tried

_SUBJECTS, _RESAMPLES = 500, 200


def check_estimand(
    estimand: Estimand, given: Mapping[str, Any], scenarios: Iterable[tuple[str, Scenario]]
) -> list[Verdict]:
    """What is wrong in every scenario is refused, as a study would refuse it."""
    options, errors = estimand.options({key: given[key] for key in given if key != "grid"}), []
    for name, scenario in scenarios:
        try:
            return _verdicts(estimand, options, given.get("grid"), name, scenario)
        except InputError as error:
            errors.append(error)
    raise next((error for error in errors if "covariate" not in str(error)), errors[0])


def _verdicts(
    estimand: Estimand, options: Mapping[str, Any], spanned: Any, name: str, scenario: Scenario
) -> list[Verdict]:
    model = TrueModel(scenario)
    truth = true_values(estimand, options, model, spanned)
    grid, count = tried(estimand, options, spanned, scenario)
    quantity, rng = estimand.quantity(options, grid, model, count), seeds.generator("check")
    healthy, diseased = scenario.draw_unobserved(rng, _SUBJECTS, _SUBJECTS)
    of_healthy, of_diseased = (sp_normal.fit(group, diseased, rng, _RESAMPLES) for group in (healthy, diseased))
    fitted = Fitted(of_healthy, diseased, of_diseased=lambda: of_diseased)
    first, again = (fitted.estimates({name: quantity}, 0.95)[name] for _ in range(2))
    same = np.array_equal(first, again, equal_nan=True)
    which = f", the first of {count} values" if count > 1 else ""
    return [
        Verdict("has a true value", True, f"{truth.values[0]:.4g} in scenario {name}{which}"),
        Verdict(
            "has an estimate",
            True,
            f"{first.estimate[0]:.4g} with SE {first.se[0]:.2g}, by sp_normal at {_SUBJECTS}x{_SUBJECTS}",
        ),
        Verdict("repeats", same, "the same bits" if same else "two calls differ; it must depend on the model alone"),
    ]

"""An estimand's true values in a scenario, and where they lie."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from simstudy.core.places import places_of
from simstudy.errors import InputError
from simstudy.plugins.estimand import Estimand
from simstudy.simulation.agreement import require_agreement
from simstudy.simulation.pooled import pooled_truth
from simstudy.simulation.record import EstimandTruth
from simstudy.simulation.truth import TrueModel
from simstudy.study.files import Loaded, estimand_of, in_scenario, scenario_of
from simstudy.study.spec import Study
from simstudy.study.trying import tried


def true_values(
    estimand: Estimand, options: Mapping[str, Any], model: TrueModel, grid: Mapping[str, Any] | None = None
) -> EstimandTruth:
    """`grid` is the option of that name."""
    rows, size = tried(estimand, options, grid, model.scenario)
    model.forget_answers()
    with np.errstate(invalid="ignore", divide="ignore"):
        values = estimand.quantity(options, rows, model, size).of(model).ravel()
    if not np.isfinite(values).all():
        raise InputError(f"{estimand.where}: its true value is NaN or infinite")
    places = places_of(values, model, rows, estimand.fpfs)
    return EstimandTruth(values=values.tolist(), error=sum(model.integrals.errors.values()), **places._asdict())


def derive_truths(study: Study, scenario: str, labels: Iterable[str | None]) -> dict[str | None, BaseModel]:
    """Of these estimands. None stands for the pooled curve, and for setting the truth against simulated subjects."""
    laws, found = scenario_of(study, scenario), dict[str | None, BaseModel]()
    model = TrueModel(laws.plugin)
    for label in labels:
        file: Loaded = estimand_of(study, label) if label else laws
        with file.watched(*([laws] if label else [])), in_scenario(scenario):
            if label:
                entry = study.estimands[label]
                found[label] = true_values(file.plugin, file.plugin.options(entry.options), model, entry.grid)
            else:
                require_agreement(model)
                found[label] = pooled_truth(model.scenario)
    return found

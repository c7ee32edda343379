"""Any quantities of a fit, at its point estimate and in one pass over its draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from simstudy.core.batch import Batch
from simstudy.core.estimate import Estimate, Interval
from simstudy.core.model import Model, NotProvided
from simstudy.core.places import Places, places_of
from simstudy.core.quantity import Quantity
from simstudy.core.samples import Array, Sample
from simstudy.core.view import Scale, View
from simstudy.errors import InputError, NotApplicable
from simstudy.inference.intervals import Estimated, Values, estimated
from simstudy.inference.means import MeanBatch, MedianCutBatch
from simstudy.inference.pairing import DiseasedDraws


@dataclass(frozen=True)
class Fitted:
    """An Estimate, with all that an estimand may ask of it."""

    estimate: Estimate
    diseased: Sample  # as the estimator saw them
    view: View = View()
    of_diseased: Callable[[], Estimate] | None = None  # fits the same model to the diseased, once

    def values(self, quantities: Mapping[str, Quantity]) -> dict[str, Values]:
        """Each at the point estimate and at every draw. The first that cannot be had raises its error."""
        return unless_failed(self._evaluated(quantities))

    def estimates(self, quantities: Mapping[str, Quantity], level: float) -> dict[str, Estimated]:
        """Each with its standard error and limits. The first that cannot be had raises its error."""
        return unless_failed(self.outcomes(quantities, level))

    def outcomes(self, quantities: Mapping[str, Quantity], level: float) -> dict[str, Estimated | Exception]:
        """Like `estimates`, but one that cannot be had gives its error, and does not disturb the others."""
        return {
            name: found if isinstance(found, Exception) else self._estimated(quantities[name], found, level)
            for name, found in self._evaluated(quantities).items()
        }

    def places(self, quantity: Quantity) -> Places:
        """Where its values lie, as far as what it asks of the model shows."""
        model = self._point_model(MeanBatch)
        return places_of(quantity.of(model)[0], model, None, None)

    def _evaluated(self, quantities: Mapping[str, Quantity]) -> dict[str, Values | Exception]:
        batches: dict[str, list[Array]] = {name: [] for name in quantities}
        errors: dict[str, Exception] = {}
        pairing = DiseasedDraws(self.of_diseased, self.diseased).paired_with if self.of_diseased else None
        for draws in self.estimate.batches():
            model = Model(Batch(draws, self.diseased), self.view, pairing)
            for name in [name for name in quantities if name not in errors]:
                try:
                    batches[name].append(quantities[name].of(model))
                except Exception as error:
                    errors[name] = _kept(error)
            if len(errors) == len(quantities):
                break
        own = self._point_model(partial(Batch, point=True))
        means, cuts = self._point_model(MeanBatch), self._point_model(MedianCutBatch)
        found: dict[str, Values | Exception] = {}
        for name, quantity in quantities.items():
            # A threshold that is judged, or that the estimator has a point estimate of, is the one a user would apply.
            as_applied = quantity.is_judged or (quantity.on_marker_scale and self.estimate.threshold is not None)
            try:
                point = cuts if quantity.chooses_cut and cuts.batch.has_ties else means if as_applied else own
                found[name] = _with_point(quantity, point, batches[name], errors.get(name))
            except Exception as error:
                found[name] = _kept(error)
        return found

    def _point_model(self, batch: Callable[[Estimate, Sample], Batch]) -> Model:
        fit, diseased = self.of_diseased, self.diseased
        return Model(batch(self.estimate, diseased), self.view, (lambda _: batch(fit(), diseased)) if fit else None)

    def _estimated(self, quantity: Quantity, values: Values, level: float) -> Estimated | Exception:
        found = estimated(values, level)
        if quantity.on_marker_scale and self.view.scale.log and values.batches:
            found = _averaged_in_logs(values, found, level)
        several_draws = sum(map(len, values.batches)) > 1
        if not np.isfinite(found.estimate).all() or (several_draws and not np.isfinite(found.se).all()):
            return InputError(f"{quantity.where}: the values hold NaN or infinity")
        return found


def _kept(error: Exception) -> Exception:
    """A traceback keeps the fit's draws, and any R process, alive. That something is not given needs none."""
    return error.with_traceback(None) if isinstance(error, NotApplicable) else error


def _with_point(quantity: Quantity, model: Model, batches: list[Array], error: Exception | None) -> Values:
    """Either the point estimate or the draws may lack what the quantity asks for, but not both."""
    if error and not isinstance(error, NotApplicable):
        raise error
    batches = [] if error else batches
    try:
        (point,) = quantity.of(model)
    except NotProvided:
        if not batches:
            raise
        return Values(None, batches)
    answer = model.answer_equal_to(point)
    return Values(answer.limits if answer and answer.limits else point, batches)


def _averaged_in_logs(values: Values, found: Estimated, level: float) -> Estimated:
    """The mean and the percentiles of thresholds are taken on the scale on which they were modelled."""
    if isinstance(values.point, Interval):
        return found
    logs = Scale(log=True)
    mean, _, low, high = map(logs.original, estimated(Values(None, [*map(logs.modelled, values.batches)]), level))
    return Estimated(mean if values.point is None else found.estimate, found.se, low, high)


def unless_failed(outcomes: Mapping[str, Any]) -> dict[str, Any]:
    for outcome in outcomes.values():
        if isinstance(outcome, Exception):
            raise outcome
    return dict(outcomes)

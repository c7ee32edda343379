"""An estimand with its options settled: a function of a model alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.core.model import Model
from simstudy.core.samples import Array
from simstudy.errors import InputError


@dataclass(frozen=True)
class Quantity:
    function: Callable[[Model], Any]
    where: str = "the estimand"  # for messages: its file and line
    on_marker_scale: bool = False  # its values are thresholds
    is_judged: bool = False  # it sets the fit against the truth
    size: int | None = None  # how many values it gives, if that is known
    chooses_cut: bool = False  # with ties, its mean over draws would belong to no cut

    def of(self, model: Model) -> Array:
        """Its values, (draws, m)."""
        returned = self.function(model)
        if returned is None or np.asarray(returned).dtype.kind not in "fiub":
            raise InputError(f"{self.where}: it must return an array of numbers, not a {type(returned).__name__}")
        values = np.asarray(returned, dtype=float)
        if not values.ndim or not values.size or (model.batch.is_point and len(values) != 1):
            raise InputError(f"{self.where}: it returned shape {values.shape}; keep the leading axis of draws")
        values = values.reshape(len(values), -1)
        if self.size not in (None, values.shape[1]):
            raise InputError(f"{self.where}: it gave {values.shape[1]} values here, and {self.size} for another model")
        return values

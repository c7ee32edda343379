"""How an estimator sees the data, where that differs from how they were measured."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.samples import Array, Covariates, Sample, cached_by_covariates
from simstudy.errors import InputError

_LARGEST_LOG = 700.0


@dataclass(frozen=True)
class Scale:
    """The scale on which a marker is modelled: there, higher always means diseased."""

    lower_is_diseased: bool = False
    log: bool = False

    def modelled(self, values: Array) -> Array:
        if self.log:
            values = np.log(np.maximum(values, np.exp(-_LARGEST_LOG)))
        return -values if self.lower_is_diseased else values

    def original(self, values: Array) -> Array:
        values = -values if self.lower_is_diseased else values
        return np.exp(np.minimum(values, _LARGEST_LOG)) if self.log else values


@dataclass(frozen=True)
class View:
    scale: Scale = Scale()
    hidden: tuple[str, ...] = ()  # covariates that it does not see
    logged: tuple[str, ...] = ()  # covariates of which it sees the logarithm

    def of_covariates(self, x: Covariates) -> Covariates:
        return _seen(self, x) if self.hidden or self.logged else x

    def of_sample(self, sample: Sample) -> Sample:
        if self.scale.log:
            _require_positive("the marker", sample.y)
        return replace(
            sample,
            y=self.scale.modelled(sample.y),
            x=self.of_covariates(sample.x),
            factors=tuple(name for name in sample.factors if name not in self.hidden),
            by=None if sample.by in self.hidden else sample.by,
        )


@cached_by_covariates
def _seen(view: View, x: Covariates) -> Covariates:
    for name in view.logged:
        _require_positive(name, x[name])
    kept = (name for name in x if name not in view.hidden)
    return Covariates({name: np.log(x[name]) if name in view.logged else x[name] for name in kept}, x.size)


def _require_positive(name: str, values: Array) -> None:
    if (values <= 0).any():
        raise InputError(f"{name} takes the value {np.nanmin(values):.4g}, which has no logarithm")

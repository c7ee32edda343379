"""Simulation studies of covariate-adjusted ROC estimators, and the same estimators on your own data."""

import importlib
from typing import Any

# Loaded on first use, so that `simstudy --help` imports none of the numerical libraries.
_HOMES = {
    "run": "api.studies",
    "load": "scoring.results",
    "view": "api.views",
    "fit": "api.own_data",
    "compare": "api.own_data",
    "roc_regression": "api.own_data",
    "incremental_value": "api.own_data",
    "Scenario": "simulation.scenario",
    "Factor": "simulation.laws",
    "Mixture": "simulation.laws",
    "Sample": "core.samples",
    "Estimate": "core.estimate",
    "Model": "core.model",
    "Interval": "core.estimate",
    "Tied": "core.estimate",
    "from_posterior": "inference.posterior",
    "normal_model": "models.normal",
    "linear_design": "models.design",
    "spline_design": "models.design",
    "InputError": "errors",
    "NotApplicable": "errors",
}
_MODULES = "observe", "plots"
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"simstudy.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'simstudy' has no attribute {name!r}")
    return getattr(importlib.import_module(f"simstudy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

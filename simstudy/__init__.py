"""Simulation studies of covariate-adjusted ROC estimators, and the same estimators on your own data."""

import importlib
from typing import Any

# Loaded on first use, so that `simstudy --help` imports none of the numerical libraries.
_HOMES = {
    "run": "api",
    "fit": "analysis.fit",
    "compare": "analysis.compare",
    "roc_regression": "analysis.regression",
    "incremental_value": "analysis.risk",
    "Scenario": "simulation.scenario",
    "Factor": "simulation.laws",
    "Mixture": "simulation.laws",
    "Sample": "core.samples",
    "Estimate": "core.estimate",
    "Interval": "core.estimate",
    "Tied": "core.estimate",
    "from_posterior": "inference.posterior",
    "normal_model": "models.normal",
    "linear_design": "models.design",
    "spline_design": "models.design",
    "InputError": "errors",
    "NotApplicable": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simstudy' has no attribute {name!r}")
    return getattr(importlib.import_module(f"simstudy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""The estimator that a user names for their own data."""

import functools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from simstudy.core import seeds
from simstudy.core.estimate import Estimate
from simstudy.core.options import Fraction
from simstudy.core.samples import Sample
from simstudy.errors import InputError
from simstudy.plugins.estimator import Estimator, from_function, load_estimator
from simstudy.plugins.finding import built_in, locate
from simstudy.validation import validated

Choice = str | PathLike[str] | Callable[..., Any]  # a name, a file, or a fit function
DEFAULT, DEFAULT_FOR_RESAMPLES = "adaptive", "adaptive_mode"


def estimator_for(choice: Choice) -> Estimator:
    if callable(choice):
        name = getattr(choice, "__name__", "estimator")
        return from_function(name, choice, name)
    path, root = Path(choice), Path.cwd()
    path = path.resolve() if path.suffix and path.is_file() else locate("estimator", str(choice), root)
    return _built_in(path) if path.parent == built_in("estimators") else load_estimator(path, root)


@functools.cache
def _built_in(path: Path) -> Estimator:
    """Loaded once. A user's file is loaded at each call, since it may have been edited."""
    return load_estimator(path, path.parent)


@functools.cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> AbstractContextManager:
    """The number of BLAS threads would change the last bits, and these products are too small to gain from more."""
    return _libraries().limit(limits=1)


@dataclass(frozen=True)
class Method:
    estimator: Estimator
    options: Mapping[str, Any]
    seed: int
    level: float
    paauc_fpf: float

    @classmethod
    def of(cls, estimator: Estimator, keywords: Mapping[str, Any]) -> "Method":
        """From `seed`, `level` and `paauc_fpf`, which every function on a user's data takes, and the options."""
        options = dict(keywords)
        seed = validated(int, options.pop("seed", 1), "seed")
        level = validated(Fraction, options.pop("level", 0.95), "level")
        paauc_fpf = validated(Fraction, options.pop("paauc_fpf", 0.2), "paauc_fpf")
        for name in options if estimator.name == DEFAULT else ():
            if name not in estimator.parameters and name.removeprefix("bnp.") in estimator_for("bnp").parameters:
                raise InputError(f"{name} is an option of bnp, not of {DEFAULT}; add --estimator bnp (estimator='bnp')")
        return cls(estimator, estimator.options(options), seed, level, paauc_fpf)

    def fit(self, healthy: Sample, diseased: Sample, stream: str = "healthy") -> Estimate:
        return self.estimator.fit(healthy, diseased, seeds.generator(self.seed, stream), self.options)

    def require_bootstrap(self, purpose: str) -> None:
        """Refuse an estimator whose draws do not resample whole subjects, the same ones for any marker."""
        if (
            not (self.estimator.resamples_subjects or self.options.get("bootstrap"))
            or self.options.get("resamples") == 0
        ):
            raise InputError(
                f"{purpose} needs resamples of the subjects: use {DEFAULT_FOR_RESAMPLES}, sp_empirical, sp_normal"
                " or stratified, a point estimator with bootstrap=N, or a file that sets resamples_subjects = True"
            )

"""The estimands that are asked of a user's own data. They are the files that studies use."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from simstudy.core.quantity import Quantity
from simstudy.core.samples import Covariates
from simstudy.estimands import (
    aauc,
    aroc,
    fpf_at_tpf,
    paauc,
    paauc_tpf,
    tpf_at_fpf,
    youden_fpf,
    youden_index,
    youden_tpf,
)
from simstudy.plugins.estimand import Estimand, load_estimand
from simstudy.plugins.finding import locate

Choice = str | PathLike[str] | Callable[..., Any]  # a name, a file, or an estimand function


class Asked(NamedTuple):
    """An estimand with checked options."""

    estimand: Estimand
    options: Mapping[str, Any]

    @property
    def name(self) -> str:
        return self.estimand.name

    @property
    def title(self) -> str:
        return self.estimand.titled(self.options) or self.name

    def quantity(self, grid: Covariates | None = None) -> Quantity:
        return self.estimand.quantity(self.options, grid)


_of_module = functools.cache(Estimand.of)


def built_in(module: ModuleType, **options: Any) -> Asked:
    return Asked(estimand := _of_module(module), estimand.options(options))


def chosen(choice: Choice, options: Mapping[str, Any]) -> Asked:
    if callable(choice):
        module = ModuleType(getattr(choice, "__name__", "estimand"))
        vars(module).update(estimand=choice, __file__=module.__name__)
        estimand = replace(Estimand.of(module), name=module.__name__)
    else:
        path, root = Path(choice), Path.cwd()
        estimand = load_estimand(
            path.resolve() if path.suffix and path.is_file() else locate("estimand", str(choice), root), root
        )
    asked = Asked(estimand, estimand.options(options))
    asked.quantity()  # refuses one that needs the truth
    return asked


def areas(paauc_fpf: float) -> list[Asked]:
    return [built_in(aauc), built_in(paauc, fpf=paauc_fpf)]


def indices(paauc_fpf: float, fpf: float, tpf: float) -> list[Asked]:
    """The four numbers by which a curve is summarised."""
    return [*areas(paauc_fpf), built_in(tpf_at_fpf, fpf=fpf), built_in(fpf_at_tpf, tpf=tpf)]


def normalised_areas(paauc_fpf: float, tpf: float) -> list[Asked]:
    return [built_in(paauc, fpf=paauc_fpf, normalised=True), built_in(paauc_tpf, tpf=tpf, normalised=True)]


CURVE = built_in(aroc)
YOUDEN = [built_in(youden_index), built_in(youden_fpf), built_in(youden_tpf)]

"""A result with the names that a summary shows it under."""

from collections.abc import Mapping
from typing import NamedTuple

from simstudy.analysis.result import Result


class Entry(NamedTuple):
    estimator: str
    result: Result
    within: dict[str, str]  # empty, or the column of `within` and this result's level

    @property
    def keys(self) -> dict[str, str]:
        """The first cells of its rows in a table."""
        return {**self.within, "Estimator": self.estimator}

    def place(self, more: Mapping[str, object] | None = None) -> str:
        """Such as 'sex = Men, age = 30'."""
        values = {**self.within, **(more or {})}
        return ", ".join(f"{key} = {v:.4g}" if isinstance(v, float) else f"{key} = {v}" for key, v in values.items())

"""Putting a study's tables together from pieces, with the same columns and types whatever they hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.scoring.columns import Parameters
from simstudy.scoring.scores import Columns
from simstudy.simulation.record import Truth
from simstudy.study.plan import STATUS
from simstudy.study.spec import Study

_FULL = 2**17  # rows


class Assembler:
    """Labels become categories in the study's order, and the study's parameters are added."""

    def __init__(self, study: Study, truths: Mapping[str, Truth]) -> None:
        self._truths, self._parameters = truths, Parameters(study)
        self.kinds: dict[str, Any] = {
            **{name: pd.CategoricalDtype(list(study.entries(name))) for name in ("scenario", "estimator", "estimand")},
            **dict.fromkeys(["n_healthy", "n_diseased", "replicate", "point"], int),
        }

    def places(self, estimands: Iterable[str]) -> dict[str, Any]:
        """The columns that say at which covariates a value lies, where `at` does not, with their types."""
        kinds: dict[str, Any] = {}
        for truth in self._truths.values():
            for own in (truth.estimands[label] for label in estimands if label in truth.estimands):
                for name, column in own.other_places.items():
                    kinds[name] = "str" if isinstance(column[0], str) or kinds.get(name) == "str" else float
        return kinds

    def finished(self, table: pd.DataFrame, kinds: Mapping[str, Any] = {}) -> pd.DataFrame:
        own = {name: kind for name, kind in {**self.kinds, **kinds}.items() if name in table}
        return self._parameters.added_to(table.astype(own))

    def in_parts(
        self, pieces: Iterable[Columns], columns: Sequence[str], kinds: Mapping[str, Any] = {}
    ) -> Iterator[pd.DataFrame]:
        """One table, in parts of a bounded size. The first is empty."""
        kinds = {"status": STATUS, **kinds}
        yield self.finished(pd.DataFrame(columns=columns, dtype=float), kinds)
        waiting, rows = list[tuple[Columns, int]](), 0
        for piece in pieces:
            waiting.append((piece, length := max(np.size(each) for each in piece.values())))
            if (rows := rows + length) >= _FULL:
                yield self._stacked(waiting, columns, kinds)
                waiting, rows = [], 0
        if waiting:
            yield self._stacked(waiting, columns, kinds)

    def whole(self, pieces: Iterable[Columns], columns: Sequence[str], kinds: Mapping[str, Any] = {}) -> pd.DataFrame:
        return pd.concat(self.in_parts(pieces, columns, kinds), ignore_index=True)

    def _stacked(
        self, pieces: list[tuple[Columns, int]], columns: Sequence[str], kinds: Mapping[str, Any]
    ) -> pd.DataFrame:
        table, lengths = {}, [length for _, length in pieces]
        for name in columns:
            kind, values = {**self.kinds, **kinds}.get(name, float), [piece.get(name, np.nan) for piece, _ in pieces]
            if not any(isinstance(each, np.ndarray) for each in values):
                table[name] = pd.Series(values).astype(kind).array.repeat(lengths)
            else:
                plain = kind if kind in (int, float) else object
                table[name] = np.concatenate([np.full(n, each, plain) for each, n in zip(values, lengths, strict=True)])
        return self.finished(pd.DataFrame(table), kinds)

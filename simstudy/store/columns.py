"""The columns of a stored fit: those that every fit has, and four for each estimand."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from simstudy.study.holdings import Holding, written
from simstudy.study.keys import Task
from simstudy.study.spec import Study

SUFFIXES = "", "_se", "_low", "_high"
FIT_COLUMNS = pa.schema(
    {
        "scenario": pa.string(),
        "n_healthy": pa.int32(),
        "n_diseased": pa.int32(),
        "replicate": pa.int32(),
        "estimator": pa.string(),
        "fingerprint": pa.string(),
        "status": pa.string(),
        "estimands": pa.string(),
        "made": pa.timestamp("us", "UTC"),
        "provenance": pa.string(),
        "interrupted": pa.bool_(),
        "seconds": pa.float64(),
        "dropped": pa.int32(),
        "message": pa.string(),
        "traceback": pa.string(),
        "warnings": pa.list_(pa.string()),
        "diagnostics": pa.string(),
    }
)


class Columns:
    """Those of one study's fits."""

    def __init__(self, study: Study) -> None:
        self._entries = {label: study.estimands[label] for label in study.stored_estimands()}
        self._estimands = {label: entry.fingerprint for label, entry in self._entries.items()}
        self._fits = {(s, e): study.fingerprint(s, e) for s in study.scenarios for e in study.estimators}
        kinds = {label: pa.float64() if e.is_number else pa.list_(pa.float64()) for label, e in self._entries.items()}
        own = [pa.field(label + suffix, kind) for label, kind in kinds.items() for suffix in SUFFIXES]
        self.schema = pa.schema([*FIT_COLUMNS, *own])

    def row(self, task: Task, outcome: Mapping[str, Any]) -> dict[str, Any]:
        """From what `Fitter.outcome` returns."""
        key, values, states = task.key, outcome.get("values", {}), outcome.get("states", {})
        held = {
            self._estimands[label]: Holding(label, "ok" if label in values else states.get(label, outcome["status"]))
            for label in task.estimands
        }
        row = {**key._asdict(), **outcome, "estimands": written(held), "made": datetime.now(UTC)}
        row["fingerprint"] = self._fits[key.scenario, key.estimator]
        for label, estimated in values.items():
            for suffix, each in zip(SUFFIXES, estimated, strict=True):
                row[label + suffix] = each.item() if self._entries[label].is_number else each
        return row

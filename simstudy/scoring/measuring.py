"""The performance measures of each estimator: the built-in ones, and the user's."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.matrices import Matrix, blocks
from simstudy.errors import InputError
from simstudy.files import write_atomically
from simstudy.messages import say
from simstudy.plugins.options import exact
from simstudy.plugins.sources import digest
from simstudy.scoring.cells import Replicates
from simstudy.scoring.columns import BUILT_IN_MEASURES
from simstudy.study.spec import Study

SAVED_MEASURES = "measures.json"


class UsersMeasures:
    """Their values are saved under a hash of all that they came from, so that a folder opens without their files."""

    def __init__(self, study: Study, folder: Path, *, run_files: bool) -> None:
        self._study, self._path, self._files = study, folder / SAVED_MEASURES, dict[str, Any]()
        self._saved = json.loads(self._path.read_bytes()) if study.measures and self._path.exists() else {}
        self._new: dict[str, tuple[float, float]] = {}
        self._lacking = dict.fromkeys(study.measures, "`simstudy report` works it out")
        for label in study.measures if run_files else ():
            from simstudy.study.files import measure_of  # loads SciPy's distributions

            try:
                self._files[label] = measure_of(study, label)
            except InputError as reason:
                self._lacking[label] = str(reason)

    def measured(self, arguments: Mapping[str, Matrix]) -> Iterator[tuple[str, tuple[float, float]]]:
        for label, entry in self._study.measures.items():
            key = hashlib.sha256(digest(entry.source, exact(entry.options), list(arguments)).encode())
            for values in arguments.values():
                for (block,) in blocks(values) if len(values.shape) > 1 else [[np.asarray(values)]]:
                    key.update(block.tobytes())
            name = key.hexdigest()[:24]
            if label in self._files:
                with (file := self._files[label]).watched():
                    whole = {n: np.asarray(each) if n in file.plugin.needs else each for n, each in arguments.items()}
                    self._new[name] = file.plugin.measured(whole, file.plugin.options(entry.options))
            elif name not in self._saved and label in self._lacking:
                say(f"The measure {label} is not saved for some fits, and is NaN there: {self._lacking.pop(label)}")
            yield label, self._new.get(name) or self._saved.get(name, (np.nan, np.nan))

    def save(self) -> None:
        if self._new:
            write_atomically(self._path, json.dumps(self._saved | self._new).encode())


def measures_of(replicates: Replicates, estimator: str, versus: str | None, users: UsersMeasures) -> dict[str, float]:
    """Each measure and its MCSE."""
    arguments: dict[str, Matrix] = replicates.fits[estimator]._asdict()
    arguments |= {"truth": replicates.true_values, "tolerance": replicates.tolerance}
    if replicates.entry.h0 is not None:
        arguments["h0"] = np.full(len(replicates.true_values), replicates.entry.h0)
    if versus in replicates.fits:
        arguments["reference"] = replicates.fits[versus].estimate
    found = {name: measure.measured(arguments, {}) for name, measure in BUILT_IN_MEASURES.items()}
    row: dict[str, float] = {}
    for name, (value, mcse) in (found | dict(users.measured(arguments))).items():
        row |= {name: value, f"{name}_mcse": mcse}
    return row

"""What a study is: as a user states it, and resolved into the record that `study.yaml` holds."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from simstudy.core.options import Fraction
from simstudy.errors import InputError
from simstudy.plugins.finding import Kind, available, locate
from simstudy.plugins.sources import dependencies, digest, fingerprint, numerical_fingerprint

FORMAT = 1
CELL = ["scenario", "n_healthy", "n_diseased"]
KEY = [*CELL, "replicate", "estimator"]
FAILURES_SHOWN = 3  # of each estimator, on a terminal
_SUBJECTS = range(3, 10**6 + 1)


class Key(NamedTuple):
    """One fit. Replicates count from 0."""

    scenario: str
    n_healthy: int
    n_diseased: int
    replicate: int
    estimator: str

    def __str__(self) -> str:
        return f"{self.scenario} {self.n_healthy}x{self.n_diseased} replicate {self.replicate} {self.estimator}"


def group_sizes(size: Any) -> tuple[int, int]:
    """'200x70' -> (200, 70)."""
    match = re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", str(size))
    if not match or not all(int(n) in _SUBJECTS for n in match.groups()):
        raise InputError(
            f"a size is HEALTHYxDISEASED, such as 200x70, with {_SUBJECTS[0]} to {_SUBJECTS[-1]:,} in each"
        )
    return int(match[1]), int(match[2])


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _duration(value: Any) -> Any:
    # YAML reads an unquoted 1:30:00 as 5400, which Slurm would take for minutes.
    if not isinstance(value, str) or not re.fullmatch(r"\d+(-\d+)?(:\d+){0,2}", value):
        raise ValueError('write it in quotes, as in "01:30:00" or "2-00:00:00"')
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Size = Annotated[str, BeforeValidator(lambda size: "{}x{}".format(*group_sizes(size)))]
Line = Annotated[str, Field(pattern=r"^[^\r\n]*$", coerce_numbers_to_str=True)]
_DISTINCT = BeforeValidator(_listed), AfterValidator(lambda items: list(dict.fromkeys(items)))


class SlurmSettings(BaseModel):
    """What `submit` asks of the scheduler."""

    model_config = ConfigDict(extra="forbid")
    partition: Line | None = None
    account: Line | None = None
    time: Annotated[str, BeforeValidator(_duration)] = "01:00:00"
    memory: Line | None = None
    cpus: Annotated[Whole, Field(ge=1)] = 1
    throttle: Annotated[Whole, Field(ge=1)] | None = None
    setup: Annotated[list[str], BeforeValidator(_listed)] = []


class Settings(BaseModel):
    """The keys of a study's config, apart from its scenarios and estimators."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    name: Annotated[str, Field(pattern=r"^[^/\x00-\x1f.][^/\x00-\x1f]*$", coerce_numbers_to_str=True)]
    seed: Annotated[Whole, Field(ge=0)] = 1
    replicates: Annotated[Whole, Field(ge=1, le=10**6)] = 100
    sizes: Annotated[list[Size], Field(min_length=1), *_DISTINCT]
    level: Fraction = 0.95
    paauc_fpf: Fraction = 0.2
    threshold_fpfs: Annotated[list[Fraction], *_DISTINCT] = [0.1, 0.3]
    time_limit: Annotated[float, Field(gt=0, le=10**8)] = 3600
    versus: str | None = None
    findings: bool = False
    pooled_truth: bool = False
    cluster: SlurmSettings = SlurmSettings()


class Entry(BaseModel, frozen=True):
    """A labelled scenario or estimator."""

    name: str  # of its file
    options: dict[str, Any]
    source: str  # fingerprint of the file and its local imports


class ScenarioEntry(Entry, frozen=True):
    covariates: int


def source_fingerprint(kind: Kind, name: str, root: Path) -> str:
    return fingerprint(dependencies(locate(kind, name, root), root))


class Study(Settings):
    format: int = FORMAT
    scenarios: dict[str, ScenarioEntry]
    estimators: dict[str, Entry]
    numerical_code: str
    versions: dict[str, str]
    root: str = "."  # the user's folder; in study.yaml, relative to that file

    def fingerprint(self, scenario: str, estimator: str) -> str:
        """What decides a fit, in the parts that `CAUSES` names."""
        data, method = self.scenarios[scenario], self.estimators[estimator]
        settings = self.seed, self.level, self.paauc_fpf, sorted(self.threshold_fpfs)
        parts = (data.source, data.options), method.source, method.options, settings, self.numerical_code
        return "-".join(map(digest, parts))

    def truth_fingerprint(self, scenario: str) -> str:
        entry = self.scenarios[scenario]
        return digest(entry.source, entry.options, self.paauc_fpf, sorted(self.threshold_fpfs), self.numerical_code)

    def with_current_sources(self) -> "Study":
        """The study as a new run would see it. A file that is no longer there counts as unchanged."""

        def current(kind: Kind, entry: Entry) -> Entry:
            if entry.name not in available(kind, Path(self.root)):
                return entry
            try:
                source = source_fingerprint(kind, entry.name, Path(self.root))
            except InputError:
                source = "has a syntax error"
            return entry.model_copy(update={"source": source})

        scenarios = {label: current("scenario", entry) for label, entry in self.scenarios.items()}
        estimators = {label: current("estimator", entry) for label, entry in self.estimators.items()}
        changes = {"scenarios": scenarios, "estimators": estimators, "numerical_code": numerical_fingerprint()}
        return self.model_copy(update=changes)


CAUSES = (
    "scenario {scenario} changed",
    "the code of {estimator} changed",
    "the options of {estimator} changed",
    "the level or the FPFs changed",
    "simstudy's numerical code changed",
)


def replay_command(folder: Path, key: Key) -> str:
    """The command that does one fit again."""
    size = f"{key.n_healthy}x{key.n_diseased}"
    return shlex.join(["simstudy", "replay", str(folder), key.scenario, size, str(key.replicate), key.estimator])


def failure_notice(folder: Path, key: Key, message: str) -> str:
    return f"Failed: {key}: {message}\n  {replay_command(folder, key)}"

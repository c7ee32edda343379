"""A study, resolved into the record that `study.yaml` holds."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from simstudy.errors import InputError
from simstudy.plugins.finding import FOLDERS, Kind, available, locate
from simstudy.plugins.loading import canonical
from simstudy.plugins.sources import dependencies, digest, fingerprint, numerical_fingerprint
from simstudy.study.settings import Settings

FORMAT = 2
KINDS: tuple[Kind, ...] = "scenario", "estimator", "estimand", "measure"


class FileEntry(BaseModel, frozen=True):
    """A file with its options, which the study knows by a label."""

    name: str  # of the file
    options: dict[str, Any]
    source: str  # fingerprint of the file and its local imports


class ScenarioEntry(FileEntry, frozen=True):
    covariates: int
    parameters: dict[str, Any]  # the options, and the defaults of the others
    sizes: list[str]
    estimands: list[str]  # the labels of those that it is scored on


class EstimatorEntry(FileEntry, frozen=True):
    swept: dict[str, Any] = {}  # the options that its label shows
    # What it sees of the data:
    covariates: list[str] | None = None  # all by default
    log: list[str] = []
    clusters: bool = True


class EstimandEntry(FileEntry, frozen=True):
    title: str
    grid: dict[str, Any] | None = None
    h0: float | list[float] | None = None
    plotted: bool = True
    on_marker_scale: bool = False
    is_number: bool = False  # one value in every scenario
    scored: tuple[int | None, int | None, int | None] = None, None, None  # a slice of its values
    part_of: str | None = None  # the label of the estimand whose values those are, if not its own

    @property
    def fingerprint(self) -> str:
        """What decides its values, given the fit."""
        return f"{self.source}-{digest(canonical(self.options), canonical(self.grid))}"


class MeasureEntry(FileEntry, frozen=True):
    title: str


def source_fingerprint(kind: Kind, name: str, root: Path) -> str:
    return fingerprint(dependencies(locate(kind, name, root), root))


class Study(Settings):
    format: int = FORMAT
    scenarios: dict[str, ScenarioEntry]
    estimators: dict[str, EstimatorEntry]
    estimands: dict[str, EstimandEntry]
    measures: dict[str, MeasureEntry] = Field(default_factory=dict)  # the user's
    numerical_code: str
    versions: dict[str, str]
    root: str = "."  # the user's folder; in study.yaml, relative to that file

    def entries(self, kind: Kind) -> dict[str, Any]:
        return getattr(self, FOLDERS[kind])

    @property
    def all_sizes(self) -> list[str]:
        return list(dict.fromkeys(size for entry in self.scenarios.values() for size in entry.sizes))

    def stored_as(self, estimand: str) -> str:
        """The label of the first estimand that has this one's values. They are worked out and stored once."""
        whole = self.estimands[self.estimands[estimand].part_of or estimand].fingerprint
        return next(label for label, each in self.estimands.items() if each.fingerprint == whole and not each.part_of)

    def stored_estimands(self, scenario: str | None = None) -> list[str]:
        """The labels under which the values of a scenario's estimands are stored, or those of all."""
        labels = self.scenarios[scenario].estimands if scenario else self.estimands
        return list(dict.fromkeys(map(self.stored_as, labels)))

    def fingerprint(self, scenario: str, estimator: str) -> str:
        """What decides a fit, in the parts that `CAUSES` names."""
        data, method = self.scenarios[scenario], self.estimators[estimator]
        options = [method.options, method.covariates and sorted(method.covariates), sorted(method.log), method.clusters]
        parts = [data.source, data.options], method.source, options, [self.seed, self.level], self.numerical_code
        return "-".join(digest(canonical(part)) for part in parts)

    def truth_fingerprint(self, scenario: str) -> str:
        entry = self.scenarios[scenario]
        return digest(entry.source, canonical(entry.options), self.numerical_code)

    def with_current_sources(self) -> Self:
        """The study as a new run would see it. A file that is no longer there counts as unchanged."""

        def current(kind: Kind, entry: FileEntry) -> FileEntry:
            if entry.name not in available(kind, Path(self.root)):
                return entry
            try:
                source = source_fingerprint(kind, entry.name, Path(self.root))
            except InputError:
                source = "has a syntax error"
            return entry.model_copy(update={"source": source})

        changes: dict[str, Any] = {"numerical_code": numerical_fingerprint()}
        for kind in KINDS:
            changes[FOLDERS[kind]] = {label: current(kind, entry) for label, entry in self.entries(kind).items()}
        return self.model_copy(update=changes)


CAUSES = (
    "scenario {scenario} changed",
    "the code of {estimator} changed",
    "the options of {estimator} changed",
    "the level changed",
    "simstudy's numerical code changed",
)

"""A study, resolved into the record that `study.yaml` holds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from simstudy import versions
from simstudy.plugins.finding import FOLDERS, Kind, available
from simstudy.plugins.options import exact
from simstudy.plugins.sources import built_in_version, digest, file_hash, is_built_in, source_fingerprint
from simstudy.plugins.workspace import Workspace
from simstudy.study.keys import Cell, Key
from simstudy.study.settings import Settings, group_sizes

FORMAT = 2
KINDS: tuple[Kind, ...] = "scenario", "estimator", "estimand", "measure"
# A scenario is known by what it draws, and an estimator by what it gives. These are known by what they read.
ENVIRONMENT_COUNTS = "estimand", "measure"


class FileEntry(BaseModel, frozen=True):
    """A file with its options, which the study knows by a label."""

    name: str  # of the file
    options: dict[str, Any]
    source: str  # the fingerprint of what follows
    file: str | None = None  # as the Workspace names it, unless it is built in
    files: dict[str, str] = {}  # name -> hash, of the user's files that it was seen to use
    built_ins: dict[str, str] = {}  # the versions of the built-in files that it is or imports
    imports: list[str] = []  # the folders that its modules came from
    environment: dict[str, str] = {}  # name -> hash of the value, of the variables that it was seen to read
    description: str = ""  # the first line of its docstring


class ScenarioEntry(FileEntry, frozen=True):
    draws: str = ""  # the fingerprint of its datasets and laws
    covariates: int
    parameters: dict[str, Any]  # the options, and the defaults of the others
    sizes: list[str]
    estimands: list[str]  # the labels of those that it is scored on


class EstimatorEntry(FileEntry, frozen=True):
    revision: str = "0"  # changes when it stops giving its stored values, although its files are the same
    swept: dict[str, Any] = {}  # the options that its label shows
    defaults: dict[str, Any] = {}  # of its options, as far as a table can show them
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
        return f"{self.source}-{digest(exact(self.options), exact(self.grid or {}))}"


class MeasureEntry(FileEntry, frozen=True):
    title: str
    best: str | float | None = None


class Study(Settings):
    format: int = FORMAT
    scenarios: dict[str, ScenarioEntry]
    estimators: dict[str, EstimatorEntry]
    estimands: dict[str, EstimandEntry]
    measures: dict[str, MeasureEntry] = Field(default_factory=dict)  # the user's
    later_files: dict[str, str] = Field(default_factory=dict)  # name -> hash, of those that only fits have read
    numerical_code: str  # simstudy's declared versions
    truth_code: str = ""
    versions: dict[str, str]  # of the packages where the study was started
    root: str = "."  # the user's folder; in study.yaml, relative to that file
    origin: str = "."  # the same, as an absolute path on that machine
    # Not recorded:
    thawed: str | None = Field(None, exclude=True)  # a copy of the user's folder, to read from
    archive: str | None = Field(None, exclude=True)  # the results folder's copies of the user's files

    @property
    def workspace(self) -> Workspace:
        archive = Path(self.archive) if self.archive else None
        if self.thawed:
            return Workspace(Path(self.thawed), Path(self.origin), archive)
        return Workspace(Path(self.root), None, archive)

    def entries(self, kind: Kind) -> dict[str, Any]:
        return getattr(self, FOLDERS[kind])

    @property
    def all_sizes(self) -> list[str]:
        return list(dict.fromkeys(size for entry in self.scenarios.values() for size in entry.sizes))

    @property
    def cells(self) -> list[Cell]:
        return [Cell(label, *group_sizes(size)) for label, entry in self.scenarios.items() for size in entry.sizes]

    def stored_as(self, estimand: str) -> str:
        """The label of the first estimand that has this one's values. They are worked out and stored once."""
        whole = self.estimands[self.estimands[estimand].part_of or estimand].fingerprint
        return next(label for label, each in self.estimands.items() if each.fingerprint == whole and not each.part_of)

    def stored_estimands(self, scenario: str | None = None) -> list[str]:
        """The labels under which the values of a scenario's estimands are stored, or those of all."""
        labels = self.scenarios[scenario].estimands if scenario else self.estimands
        return list(dict.fromkeys(map(self.stored_as, labels)))

    def narrowed_to(self, key: Key) -> Self:
        """Just that scenario, size and estimator, up to that replicate."""
        scenario = self.scenarios[key.scenario].model_copy(update={"sizes": [f"{key.n_healthy}x{key.n_diseased}"]})
        only = {"scenarios": {key.scenario: scenario}, "estimators": {key.estimator: self.estimators[key.estimator]}}
        return self.model_copy(update={**only, "replicates": key.replicate + 1})

    def fingerprint(self, scenario: str, estimator: str) -> str:
        """What decides a fit, in the parts that `CAUSES` names."""
        method = self.estimators[estimator]
        sight = method.covariates and sorted(method.covariates), sorted(method.log), method.clusters
        parts = method.source, [exact(method.options), sight], [self.seed, self.level], self.numerical_code
        return "-".join([self._scenario_fingerprint(scenario), *map(digest, parts), method.revision])

    def truth_fingerprint(self, scenario: str) -> str:
        return digest(self._scenario_fingerprint(scenario), self.truth_code)

    def _scenario_fingerprint(self, scenario: str) -> str:
        entry = self.scenarios[scenario]
        return digest(entry.source, entry.draws, exact(entry.options))

    def with_later_files(self, names: Iterable[str]) -> Self:
        """With these files, which stored fits have read, as they are now. One that is gone counts as unchanged."""
        present = {name: file_hash(path) for name in sorted(names) if (path := self.workspace.found(name)).is_file()}
        return self.model_copy(update={"later_files": self.later_files | present})

    def with_current_sources(self) -> Self:
        """The study as a new run would see it, as far as that shows without running any file."""
        changes: dict[str, Any] = {"numerical_code": str(versions.FRAMEWORK)}
        for kind in KINDS if self.format == FORMAT else ():
            changes[FOLDERS[kind]] = {label: self._current(kind, entry) for label, entry in self.entries(kind).items()}
        return self.model_copy(update=changes).with_later_files(self.later_files)

    def is_of_this_simstudy(self) -> bool:
        """Whether the declared versions of all that it uses of ours are today's."""
        entries = [entry for kind in KINDS for entry in self.entries(kind).values()]
        same = all(built_in_version(name) == each for entry in entries for name, each in entry.built_ins.items())
        return same and (self.numerical_code, self.truth_code) == (str(versions.FRAMEWORK), str(versions.TRUTH))

    def _current(self, kind: Kind, entry: FileEntry) -> FileEntry:
        workspace, file, files = self.workspace, entry.file, dict(entry.files)
        if (path := available(kind, workspace.root).get(entry.name)) and not is_built_in(path):
            files.setdefault(file := workspace.name_of(path) or "", "")  # it may hide a built-in by now
        files |= {name: file_hash(path) for name in files if (path := workspace.found(name)).is_file()}
        built_ins = {name: built_in_version(name) for name in entry.built_ins}
        source = source_fingerprint(files, built_ins, entry.environment if kind in ENVIRONMENT_COUNTS else {})
        if source == entry.source:
            return entry
        changes = {"file": file, "files": files, "built_ins": built_ins, "source": source}
        return entry.model_copy(update=changes | ({"draws": ""} if kind == "scenario" else {}))


CAUSES = (
    "scenario {scenario} changed",
    "the code of {estimator} changed",
    "the options of {estimator} changed",
    "the level changed",
    "simstudy's numerical code changed",
    "{estimator} no longer gives the stored values",
)

"""A study's files: recording what each uses, and loading that very version again."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from simstudy.core import seeds
from simstudy.errors import InputError
from simstudy.plugins.estimand import Estimand, load_estimand
from simstudy.plugins.estimator import Estimator, load_estimator
from simstudy.plugins.finding import Kind, built_in_files
from simstudy.plugins.measure import Measure, load_measure
from simstudy.plugins.scenario import ScenarioFile
from simstudy.plugins.sources import built_in_versions, dependencies, is_built_in, is_r, source_fingerprint
from simstudy.plugins.watching import FilesChanged, Watch, changed_variables
from simstudy.plugins.workspace import Workspace
from simstudy.simulation.scenario import Scenario
from simstudy.study.spec import ENVIRONMENT_COUNTS, Study

T = TypeVar("T")


@dataclass(frozen=True)
class Loaded(Generic[T]):
    """What a file defines. Any use of it belongs inside `watched()`."""

    plugin: T
    path: Path
    watch: Watch

    def watched(self, *others: "Loaded") -> AbstractContextManager:
        """`others` are the files whose functions will be called meanwhile too."""
        guests = [each.watch for each in others if not is_built_in(each.path)]
        return self.watch.active(*guests) if guests else _watched(self.path, self.watch)

    def recorded(self, kind: Kind) -> dict[str, Any]:
        """The fields of its FileEntry, from all that it has used so far."""
        watch = self.watch
        built_ins = built_in_versions(dependencies(self.path, watch.workspace.root))
        return {
            "name": self.path.stem,
            "description": getattr(self.plugin, "description", ""),
            "file": None if is_built_in(self.path) else watch.workspace.name_of(self.path),
            "files": dict(sorted(watch.files.items())),
            "built_ins": built_ins,
            "imports": sorted(watch.imports),
            "environment": dict(sorted(watch.environment.items())),
            "source": source_fingerprint(
                watch.files, built_ins, watch.environment if kind in ENVIRONMENT_COUNTS else {}
            ),
        }


def _watched(path: Path, watch: Watch) -> AbstractContextManager:
    return nullcontext() if is_built_in(path) and not is_r(path) else watch.active()


def _loaded(load: Callable[[Path, Path], T], path: Path, watch: Watch) -> Loaded[T]:
    # A scenario that draws random numbers as it is loaded is to be found out, and refused.
    with _watched(path, watch), nullcontext() if load is ScenarioFile else seeds.global_streams_from("load"):
        return Loaded(load(path, watch.workspace.root), path, watch)


def first_load(load: Callable[[Path, Path], T], path: Path, root: Path) -> Loaded[T]:
    """The file as it is now. What its text imports within functions is recorded too, before it is needed."""
    loaded = _loaded(load, path, Watch(Workspace(root.resolve())))
    for each in dependencies(path, root):
        loaded.watch.read(each)
    return loaded


def _as_recorded(load: Callable[[Path, Path], T], study: Study, kind: Kind, label: str) -> Loaded[T]:
    entry, workspace = study.entries(kind)[label], study.workspace
    path = workspace.path_of(entry.file) if entry.file else built_in_files(kind).get(entry.name)
    if path is None:
        raise InputError(f"the study's {kind} {entry.name} is not there")
    watch = Watch(workspace, entry.files, entry.imports)
    for name, each in entry.files.items():
        if not watch.has(name, each):
            raise FilesChanged(f"{workspace.found(name)} has changed or gone since the study was started; run it again")
    if kind in ENVIRONMENT_COUNTS and (changed := changed_variables(entry.environment)):
        raise FilesChanged(f"{kind} {label} reads {changed[0]}, which is not as it was when the study was started")
    return _loaded(load, path, watch)


def scenario_of(study: Study, label: str) -> Loaded[Scenario]:
    file, entry = _as_recorded(ScenarioFile, study, "scenario", label), study.scenarios[label]
    with file.watched(), in_scenario(label):
        scenario = file.plugin.scenario(entry.options)
        if entry.draws and scenario.fingerprint != entry.draws:
            raise differs_between_processes(file.path, changed_variables(entry.environment))
    return Loaded(scenario, file.path, file.watch)


def differs_between_processes(path: Path, variables: list[str]) -> InputError:
    cause = f"{', '.join(variables)} has changed" if variables else "give its random numbers a seed, and sort any set"
    return FilesChanged(f"{path} does not give the same scenario in every process, so it has no one truth; {cause}")


@contextmanager
def in_scenario(label: str) -> Iterator[None]:
    """Errors name the scenario, whose parameters its file's name does not show."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"in scenario {label}: {error}") from error


def estimator_of(study: Study, label: str) -> Loaded[Estimator]:
    return _as_recorded(load_estimator, study, "estimator", label)


def estimand_of(study: Study, label: str) -> Loaded[Estimand]:
    return _as_recorded(load_estimand, study, "estimand", label)


def measure_of(study: Study, label: str) -> Loaded[Measure]:
    return _as_recorded(load_measure, study, "measure", label)

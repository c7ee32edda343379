"""Commands for writing scenarios, estimators, estimands and measures."""

import ast
import inspect
import shlex
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from simstudy.checks.estimand import check_estimand
from simstudy.checks.estimator import check_estimator
from simstudy.checks.measure import check_measure
from simstudy.checks.scenario import check_scenario
from simstudy.checks.verdict import Verdict
from simstudy.cli.parser import CHECKS, Exit
from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.data.saving import save_dataset
from simstudy.engine.pool import in_another_process
from simstudy.errors import InputError, unknown
from simstudy.files import write_atomically
from simstudy.overrides import as_options
from simstudy.plugins.estimand import load_estimand
from simstudy.plugins.estimator import load_estimator
from simstudy.plugins.finding import FOLDERS, Kind, available, built_in, locate
from simstudy.plugins.measure import load_measure
from simstudy.plugins.scenario import ScenarioFile
from simstudy.plugins.sources import is_built_in, is_r, parse
from simstudy.report import fit_figures
from simstudy.report.page import MADE_BY, Plot, render
from simstudy.simulation.pooled import pooled_truth
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.truth import TrueModel
from simstudy.study.files import differs_between_processes, in_scenario
from simstudy.study.settings import group_sizes

_STARTER = Path(__file__).with_name("starter")
_LOADERS: dict[Kind, Callable[[Path, Path], Any]] = {
    "scenario": ScenarioFile,
    "estimator": load_estimator,
    "estimand": load_estimand,
    "measure": load_measure,
}
_OF_EVERY = {
    "scenario": "  In a study, each also takes sizes.\n",
    "estimator": "  Each also takes bootstrap=N and binormal=true; in a study, covariates, log, clusters and sweep.\n",
    "estimand": "  In a study, each also takes h0, scenarios, title, plot and sweep; one on a grid takes grid.\n",
}


def list_command(arguments: Namespace) -> None:
    root = Path.cwd()

    def show(name: str, description: str, parameters: Mapping[str, inspect.Parameter]) -> None:
        print(f"  {name:<24} {description}")
        if parameters:
            options = (key if p.default is p.empty else f"{key}={p.default}" for key, p in parameters.items())
            print(f"  {'':<24}   {' '.join(options)}")

    print("Studies")
    for name, path in available("study", root).items():
        first = path.read_text("utf-8-sig", "replace").partition("\n")[0]
        show(name, first.lstrip("# ") if first.startswith("#") else "", {})
    for kind, load in _LOADERS.items():
        print(f"\n{FOLDERS[kind].capitalize()}")
        for name, path in available(kind, root).items():
            try:
                loaded = load(path, root)
                show(name, loaded.description, loaded.parameters)
            except InputError as error:
                show(name, f"Unavailable: {error}", {})
        print(_OF_EVERY.get(kind, ""), end="")


def init_command(arguments: Namespace) -> None:
    files = {arguments.folder / path.relative_to(_STARTER): path for path in sorted(_STARTER.glob("*/*.*"))}
    for path in [*filter(Path.exists, files), *filter(Path.is_file, {p for each in files for p in each.parents})]:
        raise InputError(f"{path} exists already; choose another folder")
    for path, original in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, path)
        print(f"Wrote {path}")
    print(f"Next: cd {shlex.quote(str(arguments.folder))} && simstudy run mine")


def draw_command(arguments: Namespace) -> None:
    scenario = ScenarioFile(locate("scenario", arguments.scenario, Path.cwd()), Path.cwd()).scenario(
        as_options(arguments.overrides)
    )
    samples = scenario.draw(seeds.generator(arguments.seed, "draw"), *group_sizes(arguments.size))
    save_dataset(arguments.file, *samples, arguments.marker)


def check_command(arguments: Namespace) -> Exit:
    path = Path(arguments.file).resolve()
    if not path.is_file():
        named = {name: path for kind in reversed(_LOADERS) for name, path in available(kind, Path.cwd()).items()}
        if arguments.file not in named:
            raise (InputError(f"there is no file {path}") if path.suffix else unknown("name", arguments.file, named))
        path = named[arguments.file]
    root = path.parents[1] if path.parent.name in FOLDERS.values() else path.parent
    kind, given = _kind_of(path), as_options(arguments.overrides)
    loaded = _LOADERS[kind](path, root)
    if kind == "scenario":
        picture = _own_picture(arguments.out / f"{path.stem}.png")
        with in_scenario(path.stem):
            scenario = loaded.scenario(given)
            if not is_built_in(path) and in_another_process(_fingerprint, path, root, given) != scenario.fingerprint:
                raise differs_between_processes(path, [])
            verdicts = _check_and_draw(scenario, picture)
    elif kind == "estimator":
        verdicts = check_estimator(loaded, loaded.options(given), (scenario for _, scenario in _scenarios(root)))
    elif kind == "estimand":
        verdicts = check_estimand(loaded, given, _scenarios(root))
    else:
        verdicts = check_measure(loaded, loaded.options(given))
    print("\n".join(map(str, verdicts)))
    return Exit.COMPLETE if all(verdict.passed for verdict in verdicts) else Exit.ERROR


def _kind_of(path: Path) -> Kind:
    """By its folder, or else by what it defines."""
    if is_r(path):
        return "estimator"
    for kind in (kind for kind in _LOADERS if path.parent.name == FOLDERS[kind]):
        return kind
    defined = {getattr(node, "name", None) or getattr(node, "id", None) for node in ast.walk(parse(path))}
    for kind in (kind for kind in _LOADERS if ("fit" if kind == "estimator" else kind) in defined):
        return kind
    raise InputError(f"{path}, line 1: the file defines none of `scenario`, `fit`, `estimand` and `measure`")


def _scenarios(root: Path) -> Iterator[tuple[str, Scenario]]:
    """The user's first, then the built-ins."""
    for path in sorted(available("scenario", root).values(), key=lambda path: path.parent == built_in("scenarios")):
        with suppress(InputError):
            yield path.stem, ScenarioFile(path, root).scenario({})


def _fingerprint(path: Path, root: Path, parameters: dict[str, Any]) -> str:
    return ScenarioFile(path, root).scenario(parameters).fingerprint


def _own_picture(path: Path) -> Path:
    is_ours = path.is_file() and (path.parent == CHECKS or f"Software\0{MADE_BY}".encode() in path.read_bytes())
    if path.exists() and not is_ours:
        raise InputError(f"{path} exists already; choose another folder with --out")
    return path


def _check_and_draw(scenario: Scenario, picture: Path) -> list[Verdict]:
    model, pooled = TrueModel(scenario), pooled_truth(scenario)
    curves = {"AROC": model.curve(FPF)[0].tolist(), "Pooled ROC": pooled.pooled_roc}
    figure = partial(fit_figures.scenario, *scenario.draw(seeds.generator("picture"), 300, 300), FPF, curves)
    write_atomically(picture, render(Plot("", "", figure), ["png"]).files["png"])
    print(f"Data and true curves: {picture}")
    return check_scenario(model, pooled)

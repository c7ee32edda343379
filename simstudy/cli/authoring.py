"""Commands for writing scenarios and estimators."""

import ast
import inspect
import shlex
import shutil
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from simstudy.checks.estimator import check_estimator
from simstudy.checks.scenario import check_scenario
from simstudy.checks.verdict import Verdict
from simstudy.cli.parser import Exit
from simstudy.core import seeds
from simstudy.core.grids import FPF
from simstudy.data.saving import save_dataset
from simstudy.errors import InputError, unknown
from simstudy.files import write_atomically
from simstudy.overrides import as_options
from simstudy.plugins.estimator import load_estimator
from simstudy.plugins.finding import FOLDERS, available, locate
from simstudy.plugins.scenario import ScenarioFile
from simstudy.plugins.sources import is_r, parse
from simstudy.report.page import Plot, render
from simstudy.simulation.scenario import Scenario
from simstudy.simulation.truth import derive_truth
from simstudy.study.spec import group_sizes

_STARTER = Path(__file__).with_name("starter")


def list_command(arguments: Namespace) -> None:
    root = Path.cwd()

    def show(name: str, description: str, parameters: Mapping[str, inspect.Parameter]) -> None:
        print(f"  {name:<18} {description}")
        if parameters:
            options = (key if p.default is p.empty else f"{key}={p.default}" for key, p in parameters.items())
            print(f"  {'':<18}   {' '.join(options)}")

    print("Studies")
    for name, path in available("study", root).items():
        first = path.read_text("utf-8-sig", "replace").partition("\n")[0]
        show(name, first.lstrip("# ") if first.startswith("#") else "", {})
    kinds: list[Any] = [("Scenarios", "scenario", ScenarioFile), ("Estimators", "estimator", load_estimator)]
    for title, kind, load in kinds:
        print(f"\n{title}")
        for name, path in available(kind, root).items():
            try:
                loaded = load(path, root)
                show(name, loaded.description, loaded.parameters)
            except InputError as error:
                show(name, f"Unavailable: {error}", {})
    print("\nEvery estimator also takes bootstrap=N and binormal=true.")


def init_command(arguments: Namespace) -> None:
    files = {arguments.folder / path.relative_to(_STARTER): path for path in sorted(_STARTER.glob("*/*.*"))}
    for path in filter(Path.exists, files):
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
        named = available("scenario", Path.cwd()) | available("estimator", Path.cwd())
        if arguments.file not in named:
            raise (InputError(f"there is no file {path}") if path.suffix else unknown("name", arguments.file, named))
        path = named[arguments.file]
    root = path.parents[1] if path.parent.name in FOLDERS.values() else path.parent
    if _is_estimator(path):
        estimator = load_estimator(path, root)
        verdicts = check_estimator(estimator, estimator.options(as_options(arguments.overrides)), _scenarios(root))
    else:
        scenario = ScenarioFile(path, root).scenario(as_options(arguments.overrides))
        verdicts = _check_and_draw(scenario, arguments.out / f"{path.stem}.png")
    print("\n".join(map(str, verdicts)))
    return Exit.COMPLETE if all(verdict.passed for verdict in verdicts) else Exit.ERROR


def _is_estimator(path: Path) -> bool:
    if is_r(path) or path.parent.name in FOLDERS.values():
        return path.parent.name != "scenarios"
    defined = {getattr(node, "name", None) or getattr(node, "id", None) for node in ast.walk(parse(path))}
    if not defined & {"fit", "scenario"}:
        raise InputError(f"{path}, line 1: the file defines neither `scenario` nor `fit`")
    return "scenario" not in defined


def _scenarios(root: Path) -> Iterator[Scenario]:
    """The user's first, then the built-ins."""
    for path in sorted(available("scenario", root).values(), key=lambda path: not path.is_relative_to(root)):
        with suppress(InputError):
            yield ScenarioFile(path, root).scenario({})


def _check_and_draw(scenario: Scenario, picture: Path) -> list[Verdict]:
    from simstudy.report import fit_figures  # only this command needs matplotlib

    truth = derive_truth(scenario, 0.2, [])
    curves = {"AROC": truth.values["aroc"], "Pooled ROC": truth.pooled_roc}
    figure = partial(fit_figures.scenario, *scenario.draw(seeds.generator("picture"), 300, 300), FPF, curves)
    write_atomically(picture, render(Plot("", "", figure))[0])
    print(f"Data and true curves: {picture}")
    return check_scenario(scenario, truth)

"""The commands and their flags. This imports nothing slow."""

import argparse
import enum
import importlib.metadata
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from simstudy.errors import InputError

CHECKS = Path("results/checks")


class Exit(enum.IntEnum):
    COMPLETE = 0
    ERROR = 1  # of the system, or a check that did not pass
    BAD_INPUT = 2
    INCOMPLETE = 3
    FAILURES = 4  # complete, but some fits failed

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Exit":
        if counts.get("missing") or counts.get("stale"):
            return cls.INCOMPLETE
        return cls.FAILURES if counts.get("failed") else cls.COMPLETE


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """key=value words may stand anywhere, even at the end of a list of names."""
    parser = _parser()
    arguments, rest = parser.parse_known_args(words or ["--help"])
    if unexpected := [word for word in rest if word.startswith("-") or "overrides" not in arguments]:
        parser.error(f"unrecognized arguments: {' '.join(unexpected)}")
    for name, value in vars(arguments).items():
        if isinstance(value, list) and name != "overrides" and arguments.module == "own_data":
            rest += [word for word in value if "=" in word]
            commas = "$^" if name == "cutoff" else r",(?=\S)"  # 4,5 is more likely one number than two
            value[:] = [part for word in value if "=" not in word for part in re.split(commas, word)]
    arguments.overrides = getattr(arguments, "overrides", []) + rest
    arguments.flags = {word[2:].partition("=")[0].replace("-", "_") for word in words if word.startswith("--")}
    return arguments


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="simstudy", description="Simulation studies of covariate-adjusted ROC (AROC) estimators.")
    parser.add_argument("--version", action="version", version=importlib.metadata.version("simstudy"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str) -> Any:
        sub = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.set_defaults(module=module)
        return sub.add_argument

    _study_commands(command)
    _authoring_commands(command)
    _data_commands(command)
    return parser


def _study_commands(command: Any) -> None:
    def on_study(name: str, summary: str) -> Any:
        add = command(name, "studies", summary)
        add("study", help="a name in ./conf, a built-in such as quick or paper, or a YAML file")
        add("overrides", nargs="*", metavar="key=value", help="such as replicates=20 'scenarios=[I,VII]'")
        add("--out", type=Path, metavar="DIR", help="the results folder (default: results/STUDY)")
        return add

    jobs = {"type": int, "metavar": "N", "help": "worker processes (default: the CPUs granted)"}
    folder = {"type": Path, "metavar": "DIR", "help": "a results folder"}

    add = on_study("run", "run a study, or resume it, and write its report")
    add("--jobs", **jobs)
    add("--shard", metavar="i/N", help="run only share i of N, counting from 0, and write only fits")
    add("--no-report", action="store_true", help="write the Parquet tables, but no page, figures or text tables")
    add("--retry-failed", action="store_true", help="do the failed fits again")

    add = command("report", "studies", "score a folder's fits, and write its report or a view of it")
    add("folder", **folder)
    add("overrides", nargs="*", metavar="VIEW.yaml | key=value", help="what to show, such as 'estimators=[bnp,bsp]'")
    add("--out", type=Path, metavar="DIR", help="write a view there, and change nothing in the results folder")
    add("--versus", metavar="NAME", help="add paired differences from this estimator")
    add("--jobs", **jobs)

    command("status", "folders", "count the fits that are done, failed, not applicable, stale and missing")(
        "folder", **folder
    )

    add = command("merge", "folders", "copy the fits of other results folders into one")
    add("folder", **folder)
    add("sources", type=Path, nargs="+", metavar="SOURCE")

    add = command("export", "folders", "write every fit's estimates as one table, for R or a spreadsheet")
    add("folder", **folder)
    add("file", type=Path, metavar="FILE", help="CSV or Parquet")
    add("--estimands", nargs="+", action="extend", default=[], metavar="LABEL", help="default: all")

    add = on_study("plan", "forecast a study's core-hours, disk and Monte Carlo error")
    add("--mcse", type=float, help="also say how many replicates this MCSE takes")
    add("--jobs", **jobs)

    add = on_study("submit", "submit a study to Slurm, as an array and a report job")
    add("--tasks", type=int, default=100, metavar="N", help="the size of the array (default: 100)")
    add("--retry-failed", action="store_true", help="do the failed fits again")
    add("--dry-run", action="store_true", help="print the scripts, and do nothing else")

    add = command("replay", "studies", "do one fit again, bit for bit")
    add("folder", **folder)
    add("scenario")
    add("size", help="such as 200x70")
    add("replicate", type=int, help="counting from 0")
    add("estimator")
    add("--pdb", action="store_true", help="open the debugger if the fit fails")
    add("--save-data", type=Path, metavar="FILE", help="write the dataset as CSV")


def _authoring_commands(command: Any) -> None:
    command("list", "authoring", "list studies, scenarios, estimators, estimands, measures and their options")
    command("init", "authoring", "make a study folder with one working file of each kind")(
        "folder", type=Path, metavar="DIR"
    )

    add = command("check", "authoring", "check a scenario, an estimator, an estimand or a measure")
    add("file", metavar="FILE", help="its file, or its name")
    add("overrides", nargs="*", metavar="key=value", help="its parameters or options")
    add("--out", type=Path, default=CHECKS, metavar="DIR", help="where a scenario's figure goes")

    add = command("draw", "authoring", "write one dataset of a scenario as CSV")
    add("scenario")
    add("size", help="such as 2000x700")
    add("file", type=Path, metavar="FILE")
    add("overrides", nargs="*", metavar="key=value", help="the scenario's parameters")
    add("--marker", default="y", metavar="NAME", help="the marker's column (default: y)")
    add("--seed", type=int, default=1)


def _data_commands(command: Any) -> None:
    names = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}

    def on_data(name: str, summary: str, estimator: str) -> Any:
        add = command(name, "own_data", summary)
        add("file", type=Path, metavar="FILE", help="CSV, TSV, Excel, Parquet, Stata, SPSS, SAS or R")
        add("overrides", nargs="*", metavar="key=value", help="the estimator's options, such as knots=0")
        if name == "compare":
            add("--markers", required=True, **names, help="two or more markers, measured on the same subjects")
            add("--lower-is-diseased", **names, help="the markers that are lower in disease")
            add("--log", **names, help="the markers to model on the log scale")
        else:
            add("--marker", required=True, metavar="COLUMN")
            add("--lower-is-diseased", action="store_true", help="the marker is lower in disease")
            add("--log", action="store_true", help="model the marker on the log scale")
        add("--status", required=True, metavar="COLUMN", help="0/1 or false/true; 1 and true mean diseased")
        add("--healthy", metavar="LABEL", help="the healthy status, by its code or label, if not 0 or false")
        add("--covariates", **names)
        add("--by", metavar="COLUMN", help="a factor that interacts with the covariates")
        add("--factors", **names, help="covariates whose numbers are codes")
        add("--cluster", metavar="COLUMN", help="resample whole clusters, such as subjects with several rows")
        add("--estimator", nargs="+", action="extend", metavar="NAME", help=f"default: {estimator}")
        add("--level", type=float, default=0.95, help="of intervals (default: 0.95)")
        add("--paauc-fpf", type=float, default=0.2, metavar="FPF", help="where the partial area ends (default: 0.2)")
        add("--seed", type=int, default=1)
        add("--json", action="store_true", help="print one JSON object")
        add("--out", type=Path, metavar="DIR", help="write report.html, figures and tables")
        add("--encoding", default="utf-8-sig", help="of a text file, such as cp1252 or utf-16 (default: UTF-8)")
        add("--decimal", choices=[".", ","], help="the decimal mark, if the numbers do not show it")
        add("--sheet", help="of a workbook, or the data frame of an R file, if several have the columns")
        if name in ("fit", "compare"):
            add("--fpf", type=float, default=0.1, help="give the TPF, and any thresholds, at this FPF (default: 0.1)")
            add("--tpf", type=float, default=0.8, help="give the FPF at this TPF (default: 0.8)")
        return add

    add = on_data(
        "fit", "estimate the adjusted ROC curve of your own data", "adaptive, or with --cluster adaptive_mode"
    )
    add("--within", metavar="COLUMN", help="repeat the analysis in each level")
    add("--youden", action="store_true", help="give thresholds at the Youden index, not at --fpf")
    add("--specific", action="store_true", help="add covariate-specific ROC curves and AUCs")
    add("--cutoff", nargs="+", action="extend", default=[], metavar="VALUE", help="give the FPF and TPF at these")
    add("--normalised", action="store_true", help="add partial areas over their greatest possible values")
    add("--estimands", nargs="+", action="extend", default=[], metavar="NAME", help="add these; see `simstudy list`")
    on_data("compare", "compare markers' adjusted accuracy", "adaptive_mode")
    add = on_data("regress", "test whether covariates change a marker's accuracy (ROC-GLM)", "adaptive_mode")
    add("--modifiers", **names, help="the covariates to test (default: all)")
    on_data("increment", "estimate what a marker adds to a risk score of the covariates", "adaptive_mode")

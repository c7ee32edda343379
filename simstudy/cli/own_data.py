"""Commands on a user's own data."""

import importlib
import json
import threading
import warnings
from argparse import Namespace
from typing import Any

import simstudy
from simstudy.data.dataset import as_names
from simstudy.data.reading import read_table
from simstudy.errors import InputError
from simstudy.files import STUDY_FILE
from simstudy.messages import say
from simstudy.overrides import as_options
from simstudy.report.ownership import ReportFolder

_COMMON = ["status", "covariates", "by", "factors", "healthy", "cluster", "decimal"]
_COMMON += ["lower_is_diseased", "log", "seed", "level", "paauc_fpf"]
_COLUMNS = ["marker", "markers", "status", "covariates", "by", "factors", "cluster", "within", "modifiers"]


def _analyse(function: str, arguments: Namespace, *own: str) -> None:
    keywords: dict[str, Any] = {name: getattr(arguments, name) for name in [*_COMMON, *own]}
    if chosen := list(dict.fromkeys(arguments.estimator or [])):
        if chosen[1:] and function != "fit":
            raise InputError(f"{arguments.command} takes one estimator")
        keywords["estimator"] = chosen if chosen[1:] else chosen[0]
    options = as_options(arguments.overrides)
    for name in options.keys() & arguments.flags:
        raise InputError(f"{name} is given twice, as --{name.replace('_', '-')} and as {name}=...; keep one")
    if arguments.out and (arguments.out.is_file() or (arguments.out / STUDY_FILE).exists()):
        raise InputError(f"{arguments.out} is a file or holds a study; choose another folder")
    columns = [column for name in _COLUMNS for column in as_names(getattr(arguments, name, None))]
    owner = f"`{arguments.command}` on {arguments.file.name}, with the columns {', '.join(columns)}"
    if arguments.out:
        ReportFolder(arguments.out, owner)
    frame = read_table(arguments.file, columns, encoding=arguments.encoding, sheet=arguments.sheet)
    analyse = getattr(simstudy, function)
    # The kernels release the interpreter, so matplotlib can load meanwhile.
    loading = threading.Thread(target=importlib.import_module, args=["matplotlib.backends.backend_pdf"])
    if arguments.out:
        loading.start()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the output carries them
        result = analyse(frame, **keywords | options)
    print(json.dumps(result.to_dict(), default=str) if arguments.json else result)
    for notice in result.notices() if arguments.json else ():
        say(notice)
    if arguments.out:
        loading.join()
        say(f"Report: {result.save(arguments.out, owner)}")


def fit_command(arguments: Namespace) -> None:
    _analyse(
        "fit", arguments, "marker", "within", "fpf", "tpf", "youden", "specific", "cutoff", "normalised", "estimands"
    )


def compare_command(arguments: Namespace) -> None:
    _analyse("compare", arguments, "markers", "fpf", "tpf")


def regress_command(arguments: Namespace) -> None:
    _analyse("roc_regression", arguments, "marker", "modifiers")


def increment_command(arguments: Namespace) -> None:
    _analyse("incremental_value", arguments, "marker")

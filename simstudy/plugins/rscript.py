"""Estimators written in R. Each fit has an Rscript of its own, which lives as long as its Estimate."""

import dataclasses
import inspect
import json
import os
import shutil
import signal
import subprocess
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.core.estimate import Estimate, Interval, Tied
from simstudy.core.samples import Covariates, Levels, Sample
from simstudy.errors import InputError, InvalidEstimate, Killed, NotApplicable, unknown
from simstudy.plugins.finding import built_in
from simstudy.plugins.watching import active_watch, variable_hash
from simstudy.plugins.workspace import absolute

_FIELDS = [field.name for field in dataclasses.fields(Estimate) if field.name != "posterior"]
_PROJECT_FILES = ".Rprofile", "renv.lock", "renv/activate.R"


class RError(InputError):
    """An error that R raised."""


class RWarning(UserWarning):
    """A warning that R gave."""


class _Session:
    """Sends runners/caller.R one call a line, and reads one line of JSON back. R asks before it opens a file."""

    def __init__(self, path: Path, root: Path) -> None:
        if not (program := shutil.which("Rscript")):
            raise InputError(f"{path.name} needs R, but Rscript is not on the PATH; install R (Debian: r-base-core)")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        reader, writer = os.pipe()
        command = [program, str(built_in("runners") / "caller.R"), f"/dev/fd/{writer}"]
        self._watch = active_watch()
        home, variables = self._start_in(root)
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[writer],
            cwd=home,
            env=variables,
        )
        os.close(writer)
        self._replies = os.fdopen(reader, "rb")
        weakref.finalize(self, _close, self._process, self._process.stdin, self._replies, self._log)
        self.formals = self.call("load_estimator", str(path), str(root))

    def _start_in(self, root: Path) -> tuple[Path, dict[str, str]]:
        """R starts in the user's own folder, even for a copy of it, so that its .Rprofile finds renv's library."""
        variables = dict(os.environ)
        if not self._watch:
            return root, variables
        for name in _PROJECT_FILES:
            if (served := self._served(root / name)).is_file() and name == ".Rprofile":
                variables.setdefault("R_PROFILE_USER", str(served))
        origin = self._watch.workspace.origin
        return origin if origin and origin.is_dir() else root, variables

    def _served(self, path: Path) -> Path:
        if self._watch:
            self._watch.read(path := self._watch.served(absolute(path)))
        return path

    def call(self, function: str, *arguments: Any) -> Any:
        reply = self._exchange(f"{function}({','.join(map(_literal, arguments))})")
        while "opens" in reply:
            if reply["writes"] and self._watch:
                self._watch.written(absolute(reply["opens"]))
            reply = self._exchange(
                _literal(reply["opens"] if reply["writes"] else str(self._served(Path(reply["opens"]))))
            )
        for message in reply["warnings"]:
            warnings.warn(message, RWarning, stacklevel=1)
        if self._watch:
            self._watch.environment |= {name: variable_hash(name) for name in reply["variables"]}
            self._watch.packages |= dict(f"R:{each}".split(" ") for each in reply["packages"])
        if "error" in reply:
            raise (NotApplicable if reply["not_applicable"] else RError)(reply["error"])
        return reply["value"]

    def _exchange(self, request: str) -> dict[str, Any]:
        assert self._process.stdin
        try:
            self._process.stdin.write(f"{request}\n".encode())
            self._process.stdin.flush()
            line = self._replies.readline()
        except BrokenPipeError:
            line = b""
        if not line:
            status = self._process.wait()
            self._log.seek(0)
            kind = Killed if status in (-signal.SIGKILL, -signal.SIGTERM) else RError
            raise kind(f"Rscript stopped with status {status}: {self._log.read()[-500:].decode(errors='replace')}")
        return json.loads(line)


def _close(process: subprocess.Popen, *files: Any) -> None:
    for file in files:
        with suppress(BrokenPipeError):
            file.close()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()


def _is_compound(value: Any) -> bool:
    return value is None or isinstance(value, Mapping | list)


def _literal(value: Any) -> str:
    """R's notation for a value. Text is sent as code points, so that none of it can be taken for code."""
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return f"matrix({_literal(value.ravel('F'))},{len(value)})"
    if isinstance(value, np.ndarray) and value.dtype == object:  # levels, of which some are missing
        return f"c({','.join('NA' if level is None else _literal(level) for level in value)})"
    if isinstance(value, np.ndarray | np.generic):
        return _literal(tuple(value.tolist()) if value.ndim else value.item())
    if isinstance(value, Mapping):
        return f"structure(list({','.join(map(_literal, value.values()))}),names=as.character({_literal(list(value))}))"
    if isinstance(value, list) and (
        len({isinstance(each, str) for each in value}) > 1 or any(map(_is_compound, value))
    ):
        return f"list({','.join(map(_literal, value))})"  # c() would flatten it, or turn numbers into text
    if isinstance(value, list | tuple):
        return f"c({','.join(map(_literal, value))})"
    if isinstance(value, str):
        return f"intToUtf8(as.integer({_literal(tuple(map(ord, value)))}))"
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    return str(value) if isinstance(value, int) else float(value).hex().replace("inf", "Inf").replace("nan", "NaN")


def load(
    path: Path, root: Path, flags: Sequence[str]
) -> tuple[Callable[..., Estimate], dict[str, inspect.Parameter], dict[str, bool]]:
    """The file's `fit` as a Python estimator, its options, and which of the flags it sets."""

    def fit(healthy: Sample, diseased: Sample, rng: np.random.Generator, **options: Any) -> Estimate:
        session, levels = _Session(path, root), {name: Levels(healthy, name).values for name in healthy.factors}
        groups = [
            {"y": g.y, "x": g.x, "factors": g.factors, "by": g.by, "cluster": g.cluster} for g in (healthy, diseased)
        ]
        return _estimate(session, session.call("run_fit", *groups, levels, options, int(rng.integers(2**31))))

    parameters, session = {}, _Session(path, root)
    for name, default in session.formals["list"].items():
        kind = inspect.Parameter.VAR_KEYWORD if name == "..." else inspect.Parameter.KEYWORD_ONLY
        has_default = {"default": _RDefault(default)} if default else {}
        parameters[name] = inspect.Parameter("option", kind, **has_default)
    return fit, parameters, {flag: bool(_decoded(session, session.call("is_set", flag))) for flag in flags}


def installed_versions(path: Path, root: Path, packages: Sequence[str]) -> dict[str, str]:
    """As the file would find them. R's packages are named as a Watch names them."""
    found = _Session(path, root).call("installed_versions", [name.removeprefix("R:") for name in packages])
    return {f"R:{name}": version for name, version in found["list"].items()}


class _RDefault(str):
    """The R code of an option's default, which equals no value that a user gives."""

    __repr__ = str.__str__


def _estimate(session: _Session, value: Any) -> Estimate:
    if not isinstance(value, dict) or "list" not in value:
        return Estimate(_decoded(session, value))
    fields = dict(value["list"])
    for name in fields.keys() - set(_FIELDS):
        raise InvalidEstimate(str(unknown("element in the list that fit returned,", name, _FIELDS)))
    draws = _estimate(session, fields.pop("draws")) if "draws" in fields else None
    return Estimate(**{name: _decoded(session, each) for name, each in fields.items()}, draws=draws)


def _decoded(session: _Session, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "numbers" in value:
        return np.array(value["numbers"], dtype=float).reshape(value["shape"], order="F")
    if "function" in value:

        def function(*arguments: Any) -> Any:
            frame = isinstance(arguments[0], Covariates) and arguments[0].size
            # A column, with a value for each draw, is a vector in R.
            sent = (np.ravel(each) if np.shape(each)[1:] == (1,) else each for each in arguments)
            return _decoded(session, session.call("call_function", value["function"], frame, *sent))

        return function
    parts = {name: _decoded(session, each) for name, each in value["list"].items()}
    for form in Interval, Tied:
        if parts.keys() == set(form._fields):
            return form(**parts)
    return parts

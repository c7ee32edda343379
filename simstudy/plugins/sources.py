"""Which source files decide a result, and their fingerprint. Nothing here runs them."""

import ast
import functools
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.plugins.finding import CODE_FOLDERS, built_in

_PACKAGE = Path(__file__).parents[1]
_NUMERICAL = [f"{package}/**/*.py" for package in ("kernels", "core", "inference", "models", "simulation")]
_NUMERICAL += ["plugins/estimator.py", "study/fitting.py", "study/seeing.py", "observe.py"]
_R_SOURCE = re.compile(r"""\bsource\(\s*(?:file\s*=\s*)?["']([^"']+)["']""")


def digest(*parts: Any) -> str:
    """A short hash of plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def is_r(path: Path) -> bool:
    return path.suffix.upper() == ".R"


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), str(path))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


def dependencies(path: Path, root: Path) -> list[Path]:
    """A file, and those that it imports from the user's folder or the built-in files of any kind."""
    found, queue = {path}, [path]
    while queue:
        current = queue.pop()
        for candidate in (_sourced if is_r(current) else _imported)(current, [path.parent, root]):
            if candidate.is_file() and (resolved := candidate.resolve()) not in found:
                found.add(resolved)
                queue.append(resolved)
    return sorted(found)


def _sourced(path: Path, folders: list[Path]) -> Iterator[Path]:
    for name in _R_SOURCE.findall(path.read_text("latin-1")):
        yield from (folder / name for folder in folders)


def _imported(path: Path, folders: list[Path]) -> Iterator[Path]:
    for node in ast.walk(parse(path)):
        if isinstance(node, ast.Import):
            names, starts = [alias.name for alias in node.names], folders
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
            starts = [path.parents[node.level - 1]] if node.level else folders
        else:
            continue
        for parts in (name.split(".") for name in names):
            if parts[0] != "simstudy":
                modules = [start.joinpath(*parts[: k + 1]) for start in starts for k in range(len(parts))]
                yield from (file for m in modules for file in (m.with_name(f"{m.name}.py"), m / "__init__.py"))
            elif parts[2:] and parts[1] in CODE_FOLDERS:
                yield built_in(parts[1]) / f"{parts[2]}.py"


def fingerprint(files: Iterable[Path]) -> str:
    """Of the files' code. Their places do not count, nor Python's comments, docstrings and layout."""
    return digest(sorted(map(_code, files)))


def _code(path: Path) -> str:
    if is_r(path):
        return path.read_text("latin-1")
    tree = parse(path)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return json.dumps(_structure(tree))


def _structure(node: Any) -> Any:
    """A syntax tree without the empty fields that newer Pythons add."""
    if isinstance(node, ast.AST):
        return [
            type(node).__name__,
            *([name, _structure(v)] for name, v in ast.iter_fields(node) if v not in (None, [])),
        ]
    return [_structure(item) for item in node] if isinstance(node, list) else repr(node)


@functools.cache
def numerical_fingerprint() -> str:
    """Of the package's code that draws data, fits and derives truth."""
    return fingerprint(path for pattern in _NUMERICAL for path in _PACKAGE.glob(pattern))

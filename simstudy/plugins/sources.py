"""What a file is known to depend on before it runs, and the hashes of files. Nothing here runs them."""

import ast
import functools
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.plugins.finding import CODE_FOLDERS, built_in

_R_SOURCE = re.compile(r"""\bsource\(\s*(?:file\s*=\s*)?["']([^"']+)["']""")


def digest(*parts: Any) -> str:
    """A short hash of plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def is_r(path: Path) -> bool:
    return path.suffix.upper() == ".R"


@functools.lru_cache(maxsize=4096)
def is_built_in(path: Path) -> bool:
    return any(path.parent == built_in(folder) for folder in [*CODE_FOLDERS, "runners"])


def parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), str(path))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


def dependencies(path: Path, root: Path) -> list[Path]:
    """A file, and those that its text imports from the user's folder or the built-in files, even within a function."""
    found, queue = {path}, [path]
    while queue:
        current = queue.pop()
        for candidate in (_sourced if is_r(current) else _imported)(current, [path.parent, root]):
            if candidate.is_file() and (whole := Path(os.path.abspath(candidate))) not in found:
                found.add(whole)
                queue.append(whole)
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


def built_in_version(name: str) -> str:
    """Of a built-in file, such as `estimators/bnp.py`: what it declares. An R file's is its text's hash."""
    folder, _, file = name.partition("/")
    if not (path := built_in(folder) / file).exists():
        return "gone"
    if is_r(path):
        return file_hash(path)
    declared = (node for node in parse(path).body if isinstance(node, ast.Assign))
    return next((ast.unparse(node.value) for node in declared if ast.unparse(node.targets[0]) == "version"), "1")


def built_in_versions(files: list[Path]) -> dict[str, str]:
    """Of those that are built in. A scenario needs none: it is known by what it draws."""
    names = (f"{path.parent.name}/{path.name}" for path in files if is_built_in(path))
    return {name: built_in_version(name) for name in names if not name.startswith("scenarios/")}


def source_fingerprint(files: Mapping[str, str], built_ins: Mapping[str, str], environment: Mapping[str, str]) -> str:
    """Where the files lie does not count, nor renv's own: it is the packages' behaviour that is checked."""
    return digest(sorted(each for name, each in files.items() if not name.startswith("renv")), built_ins, environment)


def file_hash(path: Path) -> str:
    """Of its content. Python's comments, docstrings and layout do not count."""
    status = path.stat()
    return _file_hash(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=1024)
def _file_hash(path: Path, *unchanged_while: int) -> str:
    if path.suffix == ".py":
        with suppress(InputError):
            return digest(_code(parse(path)))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def _code(tree: ast.Module) -> Any:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return _structure(tree)


def _structure(node: Any) -> Any:
    """A syntax tree without the empty fields that newer Pythons add."""
    if isinstance(node, ast.AST):
        fields = ([name, _structure(value)] for name, value in ast.iter_fields(node) if value not in (None, []))
        return [type(node).__name__, *fields]
    return [_structure(item) for item in node] if isinstance(node, list) else repr(node)

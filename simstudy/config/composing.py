"""A study's YAML file, with those that its `defaults` name, as a plain dict."""

import json
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.errors import InputError
from simstudy.plugins.finding import locate

_ENDINGS = ".yml", ".yaml"
_DOLLAR = "\ue000"  # stands for $ in the lines of `cluster.setup`, where ${...} belongs to the shell


def read_config(study: str, root: Path) -> dict[str, Any]:
    """`study` is a name, or the path of a YAML file."""
    path = Path(study).resolve() if study.lower().endswith(_ENDINGS) else locate("study", study, root)
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    # Hydra reads prepared copies. Their folder is primary, or it would ignore a user's file named like a built-in.
    with tempfile.TemporaryDirectory() as copies:
        try:
            for each in [*sorted(path.parent.glob("*.*"), reverse=True), *path.parent.glob("cluster/*.*"), path]:
                _prepare(each, Path(copies, each.relative_to(path.parent)).with_suffix(".yaml"), needed=each == path)
            config = _composed(copies, path)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark
            file = Path(mark.name.replace(copies, str(path.parent))) if mark and mark.name.startswith("/") else path
            raise InputError(f"{file}, line {mark.line + 1 if mark else 1}: {error.problem}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError, RecursionError) as error:
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            if "Cannot merge" in reason:
                reason = "write each list as its `defaults` do, as a list or as `label: options`"
            raise InputError(f"{path}: {reason}") from None
    # A study is named after its file unless that very file says otherwise.
    return config if "name" in (yaml.safe_load(path.read_bytes()) or {}) else {**config, "name": path.stem}


def _composed(copies: str, path: Path) -> dict[str, Any]:
    search = json.dumps([f"file://{path.parent}", "pkg://simstudy.conf"], ensure_ascii=False)
    with warnings.catch_warnings(action="ignore"), hydra.initialize_config_dir(copies, version_base="1.3"):
        composed = hydra.compose(f"{path.stem}.yaml", [f"hydra.searchpath={search}"])
    config: Any = OmegaConf.to_container(composed, resolve=True)
    if isinstance(cluster := config.get("cluster"), dict) and (setup := cluster.get("setup")):
        lines = setup if isinstance(setup, list) else [setup]
        cluster["setup"] = [line.replace(_DOLLAR, "$") if isinstance(line, str) else line for line in lines]
    return config


def _prepare(path: Path, copy: Path, *, needed: bool) -> None:
    """The file, with its shell lines hidden from interpolation, and with names such as 012345 in quotes."""
    if path.suffix.lower() not in _ENDINGS or not path.is_file():
        return
    try:
        text = path.read_text("utf-8-sig")
        document = yaml.compose(text, yaml.SafeLoader)
    except (UnicodeDecodeError, OSError, yaml.YAMLError):
        if needed:
            raise
        return  # if it is used, Hydra finds the original, and tells what is wrong with it
    cluster = document if path.parent.name == "cluster" and not needed else _value_of(document, "cluster")
    for start, end, new in sorted(set(_replacements(text, cluster)), reverse=True):
        text = text[:start] + new + text[end:]
    copy.parent.mkdir(exist_ok=True)
    copy.write_text(text, "utf-8")


def _value_of(node: yaml.Node | None, key: str) -> yaml.Node | None:
    return next((v for k, v in node.value if k.value == key), None) if isinstance(node, yaml.MappingNode) else None


def _replacements(text: str, cluster: yaml.Node | None) -> Iterator[tuple[int, int, str]]:
    if setup := _value_of(cluster, "setup"):
        start, end = setup.start_mark.index, setup.end_mark.index
        yield start, end, text[start:end].replace("$", _DOLLAR)
    for node in (_value_of(cluster, key) for key in ("account", "partition")):
        if isinstance(node, yaml.ScalarNode) and not node.style and node.value[:1].isdigit():
            yield node.start_mark.index, node.end_mark.index, json.dumps(node.value)

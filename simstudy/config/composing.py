"""A study's YAML file, with those that its `defaults` name, as a plain dict."""

import warnings
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.errors import InputError
from simstudy.plugins.finding import locate


def read_config(study: str, root: Path) -> dict[str, Any]:
    """`study` is a name, or the path of a YAML file."""
    if study.lower().endswith((".yml", ".yaml")) and not study.endswith(".yaml"):
        raise InputError(f"Hydra reads only files that end in .yaml, in lower case; rename {study}")
    path = Path(study).resolve() if study.endswith(".yaml") else locate("study", study, root)
    return {**_compose(path), "name": path.stem} | _own_name(path)


def _own_name(path: Path) -> dict[str, Any]:
    """A study is named after its file unless that very file says otherwise."""
    return {key: value for key, value in (yaml.safe_load(path.read_bytes()) or {}).items() if key == "name"}


def _compose(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    search = ["pkg://simstudy.conf"]
    try:
        # The file's own folder is primary: Hydra would ignore a user's file named like one on the search path.
        with (
            warnings.catch_warnings(action="ignore"),
            hydra.initialize_config_dir(str(path.parent), version_base="1.3"),
        ):
            composed = hydra.compose(path.name, [f"hydra.searchpath={search}"])
        config: Any = OmegaConf.to_container(composed)
        for key in config.keys() - {"cluster"}:  # whose ${...} belong to the shell
            config[key] = OmegaConf.to_container(v, resolve=True) if OmegaConf.is_config(v := composed[key]) else v
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{getattr(error.problem_mark, 'name', path)}, line {line}: {error.problem}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError, OSError, RecursionError) as error:
        reason = str(error.__cause__ or error).strip().partition("\n")[0]
        if "Cannot merge" in reason:
            reason = "write each list as its `defaults` do, as a list or as `label: options`"
        raise InputError(f"{path}: {reason}") from None
    return config

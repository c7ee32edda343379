"""A view's settings, from a YAML file, overrides and keywords."""

import copy
import re
from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from simstudy.config.composing import read_config
from simstudy.errors import InputError, require_known
from simstudy.overrides import Override, parse_overrides
from simstudy.plugins.finding import FOLDERS
from simstudy.study.spec import Study
from simstudy.study.view import TableSettings, Targets, ViewSettings, labels_of
from simstudy.validation import validated

_KINDS = {FOLDERS[kind]: kind for kind in ("scenario", "estimator", "estimand")}
_NESTED: dict[str, type[BaseModel]] = {"table": TableSettings, "targets": Targets}


def view_settings(study: Study, words: Sequence[str | PathLike[str]], keywords: Mapping[str, Any]) -> ViewSettings:
    """Files first, then overrides, then keywords."""
    texts = [fspath(word) for word in words]
    files = [text for text in texts if not re.search("=|^~", text) or Path(text).is_file()]
    overrides = [Override([key], value) for file in files for key, value in _read(file).items()]
    overrides += parse_overrides(text for text in texts if text not in files)
    settings: dict[str, Any] = {}
    for override in [*overrides, *(Override(key.split("."), value) for key, value in keywords.items())]:
        _apply(override, settings, study)
    return checked(ViewSettings, settings)


def checked(model: Any, given: Any, name: str = "") -> Any:
    """Key by key, so that an error names the key."""
    if not isinstance(given, Mapping):
        raise InputError(f"{name} cannot be {given!r}: it should have the keys {', '.join(model.model_fields)}")
    require_known(f"key of {name or 'a view'},", given, model.model_fields)
    values = {}
    for key, value in ((key, value) for key, value in given.items() if value is not None):
        path = f"{name}.{key}" if name else key
        own = checked(_NESTED[key], value, path) if key in _NESTED and not name else value
        values[key] = getattr(validated(model, {key: own}, path), key)
    return model(**values)


def _read(file: str) -> dict[str, Any]:
    if not file.lower().endswith((".yaml", ".yml")):
        raise InputError(f"cannot read {file!r}: a view is a .yaml file, or overrides such as width=1")
    return {key: value for key, value in read_config(file, Path.cwd()).items() if key != "name"}


def _apply(override: Override, settings: dict[str, Any], study: Study) -> None:
    (key, *rest), value = override.path, copy.deepcopy(override.value)
    require_known("key of a view,", [key], ViewSettings.model_fields)
    if key in _KINDS and rest and override.action == "delete":
        entries, kind = study.entries(_KINDS[key]), _KINDS[key]  # type: ignore[arg-type]
        names = getattr(checked(ViewSettings, {key: settings.get(key)}), key) or entries
        gone = labels_of(kind, ".".join(rest), entries)
        settings[key] = [label for name in names for label in labels_of(kind, name, entries) if label not in gone]
        return
    if rest and key not in ("titles", "where", *_NESTED):
        raise InputError(f"{'.'.join(override.path)} is no key of a view; write {key}=VALUE or '{key}=[A,B]'")
    # A label may hold dots.
    path = [key, *rest[:1], ".".join(rest[1:])] if key in _NESTED else [key, ".".join(rest)]
    *parents, last = filter(None, path)
    for parent in parents:
        if not isinstance(settings.get(parent), dict):
            settings[parent] = {}
        settings = settings[parent]
    if override.action == "delete":
        settings.pop(last, None)
    elif override.action == "add" and isinstance(settings.get(last), list):
        settings[last] += value if isinstance(value, list) else [value]
    else:
        settings[last] = value

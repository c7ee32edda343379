"""From a Hydra config and its overrides to a checked Study."""

import copy
import importlib.metadata
import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.errors import InputError, unknown
from simstudy.overrides import Override
from simstudy.plugins.estimator import load_estimator
from simstudy.plugins.finding import available, locate
from simstudy.plugins.scenario import ScenarioFile
from simstudy.plugins.sources import numerical_fingerprint
from simstudy.study.spec import Entry, ScenarioEntry, Settings, SlurmSettings, Study, source_fingerprint
from simstudy.validation import validated

_LISTS = "scenarios", "estimators"
_KEYS = [*Settings.model_fields, *_LISTS, *SlurmSettings.model_fields]
_LIBRARIES = "simstudy", "numpy", "scipy", "numba", "pandas", "pyarrow"


def load_study(study: str, overrides: Sequence[Override], root: Path) -> Study:
    """The study that a name, or the path of a YAML file, stands for."""
    if study.lower().endswith((".yml", ".yaml")) and not study.endswith(".yaml"):
        raise InputError(f"Hydra reads only files that end in .yaml, in lower case; rename {study}")
    path = Path(study).resolve() if study.endswith(".yaml") else locate("study", study, root)
    config = {**_compose(path), "name": path.stem} | _own_name(path)
    for key in _LISTS:
        config[key] = _labelled(key, config.get(key) or [], {})
    # Lists first, so that an option can be set for an estimator that a later word brings in.
    for override in sorted(overrides, key=lambda each: len(each.path) > 1):
        _apply(config, override, overrides)
    scenarios, estimators = (config.pop(key) for key in _LISTS)
    settings = validated(Settings, config, keys=_KEYS)
    for key, entries in zip(_LISTS, (scenarios, estimators), strict=True):
        if not entries:
            raise InputError(f"the study has no {key}; list at least one")
    versus = settings.versus if settings.versus in estimators else None
    if settings.versus and not versus and not any(each.path[0] == "estimators" for each in overrides):
        raise unknown("estimator in versus,", settings.versus, estimators)
    return Study(
        **{**dict(settings), "versus": versus},
        scenarios={label: entry for name in scenarios for label, entry in _sweep(name, scenarios[name], root)},
        estimators={label: _estimator(label, options, root) for label, options in estimators.items()},
        numerical_code=numerical_fingerprint(),
        versions={library: importlib.metadata.version(library) for library in _LIBRARIES},
        root=str(root.resolve()),
    )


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
            reason = "write scenarios and estimators as its `defaults` do, both as lists or both as `label: options`"
        raise InputError(f"{path}: {reason}") from None
    return config


def _labelled(key: str, given: Any, before: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """{label: options}, from that or from a list of labels and {label: options}. A label keeps the options it had."""
    entries = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        for label, options in (item if isinstance(item, Mapping) else {item: None}).items():
            if not isinstance(options, Mapping | None) or not isinstance(label, str | int):
                raise InputError(f"{key}: cannot read {item!r}; give a name, or a name with options as {{key: value}}")
            entries[str(label)] = {**before.get(str(label), {}), **copy.deepcopy(options or {})}
    return entries


def _apply(config: dict[str, Any], override: Override, overrides: Sequence[Override]) -> None:
    (key, *rest), value, action = override
    if key in _LISTS and not rest:
        entries = _labelled(key, value or [], config[key])
        config[key] = config[key] | entries if action == "add" else entries
        return
    if key in _LISTS:
        new = action == "add" or any(each.path == [key, rest[0], "method"] for each in overrides)
        if rest[0] not in config[key] and not new and not isinstance(value, Mapping):
            raise unknown(f"{key[:-1]} in this study,", rest[0], config[key])
        if len(rest) == 1 and action != "delete":
            config[key] |= _labelled(key, {rest[0]: value}, config[key])
            return
    node = config
    for part in override.path[:-1]:
        if not isinstance(node.get(part), dict):
            node[part] = {}
        node = node[part]
    if action != "delete":
        node[override.path[-1]] = value
    elif override.path[-1] in node:
        del node[override.path[-1]]
    else:
        raise unknown("key", override.path[-1], node)


def _sweep(name: str, parameters: dict[str, Any], root: Path) -> Iterable[tuple[str, ScenarioEntry]]:
    """A scenario for each combination of the parameters, of which any may be a list."""
    file, source = (ScenarioFile(locate("scenario", name, root), root), source_fingerprint("scenario", name, root))
    choices = {key: value if isinstance(value, list) else [value] for key, value in sorted(parameters.items())}
    for key in (key for key, values in choices.items() if not values):
        raise InputError(f"parameter {key} of {name} has no values")
    for values in itertools.product(*choices.values()):
        options = dict(zip(choices, values, strict=True))
        covariates = len(file.scenario(options).healthy.covariates)
        label = f"{name}({', '.join(f'{key}={value}' for key, value in options.items())})" if options else name
        yield label, ScenarioEntry(name=name, options=options, source=source, covariates=covariates)


def _estimator(label: str, options: dict[str, Any], root: Path) -> Entry:
    name = str(options.pop("method", label))
    if name == label and options and name not in available("estimator", root):
        raise InputError(f"{unknown('estimator', name, available('estimator', root))} (a new label needs `method`)")
    checked = load_estimator(locate("estimator", name, root), root).options(options)
    return Entry(name=name, options=checked, source=source_fingerprint("estimator", name, root))

"""A config's lists of scenarios, estimators, estimands and measures, and the overrides that change them."""

import copy
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from simstudy.errors import InputError, unknown
from simstudy.overrides import Override
from simstudy.plugins.options import canonical, same_value

Options = dict[str, Any]
Listed = dict[str, list[Options]]  # a label that is repeated has several entries


def listed(key: str, given: Any, before: Listed) -> Listed:
    """From {label: options}, or from a list of labels and {label: options}. A label keeps the options that it had."""
    entries: Listed = {}
    for item in given if isinstance(given, list | tuple) else [given]:
        for label, options in (item if isinstance(item, Mapping) else {item: None}).items():
            if not isinstance(options, Mapping | None) or not isinstance(label, str | int):
                raise InputError(f"{key}: cannot read {item!r}; give a name, or a name with options as {{key: value}}")
            own = entries.setdefault(str(label), [])
            own += [copy.deepcopy({**old, **(options or {})}) for old in before.get(str(label), [{}])]
    return entries


def overridden(key: str, entries: Listed, overrides: Sequence[Override]) -> Listed:
    own = [each for each in overrides if each.path[0] == key]
    # Whole lists first, so that an option can be set for an estimator that a later word brings in.
    for path, value, action in sorted(own, key=lambda each: len(each.path) > 1):
        if len(path) == 1:
            given = listed(key, value or [], entries)
            added = {label: entries.get(label, []) + given[label] for label in given}
            entries = entries | added if action == "add" else given
            continue
        label, inner = _label_and_rest(path[1:], entries)
        new = action == "add" or any(each.path == [key, label, "method"] for each in own)
        if label not in entries and (action == "delete" or not (new or isinstance(value, Mapping))):
            raise unknown(f"{key[:-1]} in this study,", label, entries)
        if inner:
            for options in entries.setdefault(label, [{}]):
                set_nested(options, Override(inner, value, action))
        elif action == "delete":
            del entries[label]
        else:
            entries |= listed(key, {label: value}, entries)
    return entries


def _label_and_rest(path: list[str], labels: Iterable[str]) -> tuple[str, list[str]]:
    """A label may hold a dot itself, as one with an FPF does."""
    length = next((k for k in range(len(path), 0, -1) if ".".join(path[:k]) in labels), 1)
    return ".".join(path[:length]), path[length:]


def set_nested(node: dict[str, Any], override: Override) -> None:
    *parents, last = override.path
    for part in parents:
        if not isinstance(node.get(part), dict):
            node[part] = {}
        node = node[part]
    if override.action != "delete":
        node[last] = override.value
    elif last in node:
        del node[last]
    else:
        raise unknown("key", last, node)


def combinations(label: str, choices: Mapping[str, Any]) -> list[Options]:
    """Every combination of the values, of which any may be a list."""
    lists = {key: value if isinstance(value, list) else [value] for key, value in sorted(choices.items())}
    for key in (key for key, values in lists.items() if not values):
        raise InputError(f"parameter {key} of {label} has no values")
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def label_with(name: str, options: Options) -> str:
    shown = ", ".join(f"{key}={canonical(value)}" for key, value in sorted(options.items()))
    return f"{name}({shown})" if options else name


def swept(entries: Listed) -> dict[str, tuple[str, Options, Options]]:
    """Each entry, once for each combination of its `sweep`: the label that it was listed under, its options, and those
    of them that its own label shows. These are the swept ones, and those in which repeated entries differ.
    """
    found: dict[str, tuple[str, Options, Options]] = {}
    for name, own in entries.items():
        variants, shown = list[Options](), set[str]()
        for options in own:
            fixed = dict(options)
            if not isinstance(sweep := fixed.pop("sweep", {}), Mapping):
                raise InputError(f"the sweep of {name} must be {{option: [values]}}, not {sweep!r}")
            variants += [fixed | each for each in combinations(name, sweep)]
            shown.update(sweep)
        for first, second in itertools.pairwise(variants):
            differing = first.keys() ^ second.keys()
            shown |= differing | {key for key in first.keys() - differing if not same_value(first[key], second[key])}
        for options in variants:
            distinct = {key: options[key] for key in sorted(shown & options.keys())}
            if found.setdefault(label := label_with(name, distinct), (name, options, distinct))[1] != options:
                raise InputError(f"two entries have the label {label}; rename one")
    return found

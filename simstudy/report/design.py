"""A study's design in the ADEMP form of Morris, White and Crowther (2019), for a methods section."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.plugins.finding import Kind, built_in_files
from simstudy.plugins.options import canonical
from simstudy.report.latex import breakable
from simstudy.report.selection import Selection
from simstudy.report.tables import in_markdown
from simstudy.study.settings import group_sizes
from simstudy.study.spec import EstimatorEntry, FileEntry

Paragraphs = list[tuple[str, str]]


def design(view: Selection) -> Paragraphs:
    return [
        ("Aims.", _aims(view)),
        ("Data-generating mechanisms.", _mechanisms(view)),
        ("Estimands.", _estimands(view)),
        ("Methods.", _methods(view)),
        ("Performance measures.", _measures(view)),
    ]


def design_files(paragraphs: Paragraphs) -> dict[str, str]:
    markdown = [f"**{opening}** {in_markdown(words)}\n" for opening, words in paragraphs]
    latex = [rf"\paragraph{{{opening}}} {breakable(' '.join(words.split()))}" + "\n" for opening, words in paragraphs]
    return {
        "tables/design.md": "\n".join(markdown),
        "tables/design.tex": "\n".join([r"\begin{sloppypar}", *latex, "\\end{sloppypar}\n"]),
    }


def _aims(view: Selection) -> str:
    count, has_intervals = len(view.estimators), view.summary["coverage"].notna().any()
    return (
        f"We {'compared' if count > 1 else 'assessed'} {_counted(count, 'estimator')} of covariate-adjusted ROC"
        f" quantities for accuracy{' and for the coverage of intervals' * bool(has_intervals)},"
        f" in {_counted(len(view.scenarios), 'scenario')} and at {_counted(len(view.sizes), 'sample size')}."
    )


def _mechanisms(view: Selection) -> str:
    study, by_file, sentences = view.study, dict[str, list[str]](), []
    for label in view.scenarios:
        by_file.setdefault(study.scenarios[label].name, []).append(label)
    for name, labels in by_file.items():
        entries = [study.scenarios[label] for label in labels]
        levels = {
            key: list(dict.fromkeys(_value(e.parameters.get(key)) for e in entries))
            for e in entries
            for key in e.parameters
        }
        settings = [f"{view.parameters.get(key, key)} {_listed(values, 'or')}" for key, values in levels.items()]
        title = view.scenarios[labels[0]] if len(labels) == 1 and not settings else name
        words = f"Scenario {title}: {_description('scenario', entries[0])}".removesuffix(": ").rstrip(".") + "."
        if settings:
            is_full = math.prod(map(len, levels.values())) == len(labels)
            how = f", in {'all ' * is_full}{len(labels):,} {'' if is_full else 'of the '}combinations"
            words += f" It had {'; '.join(settings)}{how * (sum(len(each) > 1 for each in levels.values()) > 1)}."
        sentences.append(words)
    sizes = _listed(["({:,}, {:,})".format(*group_sizes(size)) for size in view.sizes])
    cells = sum(size in view.sizes for label in view.scenarios for size in study.scenarios[label].sizes)
    is_full = cells == len(view.scenarios) * len(view.sizes)
    return (
        f"{' '.join(sentences)} The numbers of healthy and diseased subjects were {sizes}"
        f"{'' if is_full else ', though not in every scenario'}. We drew {_counted(study.replicates, 'dataset')} in"
        f" {'the one cell' if cells == 1 else f'each of the {cells:,} cells'} of scenario and size, from seed"
        f" {study.seed}, and gave every estimator the same datasets.{view.unfinished}"
    )


def _estimands(view: Selection) -> str:
    sentences = []
    for label, title in view.estimands.items():
        entry, truths = view.study.estimands[label], view.truths(label)
        points = sorted({len(truth.values) for truth in truths.values()})
        details = [f"at {_listed(list(map(str, points)), 'or')} points"] * (points != [1])
        details += [f"in {len(truths):,} of the scenarios"] * (len(truths) < len(view.scenarios))
        details += [f"tested against {_value(entry.h0)}"] * (entry.h0 is not None)
        what = _description("estimand", entry).rstrip(".")
        sentences.append(f"The {title}{f' ({_listed(details)})' * bool(details)}{f': {_lowered(what)}' * bool(what)}.")
    error = max(truth.error for label in view.estimands for truth in view.truths(label).values())
    sentences.append(f"True values came from each scenario's laws, to within {error:.0e} in any probability.")
    return " ".join(sentences)


def _methods(view: Selection) -> str:
    study, by_file, sentences = view.study, dict[str, list[str]](), []
    for label in view.estimators:
        is_swept = study.estimators[label].swept and view.estimators[label] == label
        by_file.setdefault(label.partition("(")[0] if is_swept else view.estimators[label], []).append(label)
    for title, labels in by_file.items():
        own = [_options(study.estimators[label]) for label in labels]
        levels = {key: list(dict.fromkeys(_value(each.get(key)) for each in own)) for each in own for key in each}
        settings = "; ".join(f"{key} {_listed(values, 'or')}" for key, values in levels.items())
        what = _description("estimator", study.estimators[labels[0]]).rstrip(".")
        sentences.append(f"{title}{f' ({settings})' * bool(settings)}{f': {what}' * bool(what)}.")
    failed, declined = (
        view.summary.groupby(["scenario", "n_healthy", "n_diseased", "estimator"], observed=True)[name].max().sum()
        for name in ("n_failed", "n_not_applicable")
    )
    if declined:
        sentences.append("An estimator was left out where it does not apply.")
    sentences.append(f"Failed fits were left out of the scores: {failed:,} in all." if failed else "No fit failed.")
    versions = view.results.versions.get("simstudy") or [study.versions.get("simstudy", "")]
    return f"{' '.join(sentences)} The study ran under simstudy {_listed(versions)}."


def _options(entry: EstimatorEntry) -> Mapping[str, Any]:
    sight = {
        "covariates": entry.covariates,
        "logarithm of": entry.log or None,
        "clusters": None if entry.clusters else False,
    }
    options = entry.defaults | entry.options | {key: value for key, value in sight.items() if value is not None}
    return {key: value for key, value in options.items() if value is not None}


def _measures(view: Selection) -> str:
    summary, level = view.summary, view.study.level
    words = (
        "We report the root mean squared error over an estimand's points (ERMSE), averaged over datasets, or for a"
        " single number its root mean square over datasets, and the bias."
    )
    if summary["coverage"].notna().any():
        words += f" We also report the pointwise coverage and the mean width of {100 * level:g}% intervals."
    if summary["rejection"].notna().any():
        words += " A test rejected if the interval excluded the value tested."
    for label, entry in view.study.measures.items():
        words += f" {view.measures[label]}: {_lowered(entry.description or 'a measure of our own').rstrip('.')}."
    words += " Every mean has its Monte Carlo standard error (MCSE)"
    if summary["coverage"].notna().any():
        mcse = math.sqrt(level * (1 - level) / view.study.replicates)
        words += f", which for a coverage of {level:g} is at most {mcse:.2g}"
    return words + "." + " Differences between estimators are paired by dataset." * (len(view.estimators) > 1)


def _description(kind: Kind, entry: FileEntry) -> str:
    """As the study recorded it. A folder of format 1 has none, but a built-in's is at hand."""
    path = None if entry.description or entry.file else built_in_files(kind).get(entry.name)
    text = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0] if path else entry.description
    text = re.sub(r"^Ours[^:]*: ([a-z]+\b(?!\())?", lambda ours: (ours[1] or "").capitalize(), text)
    return re.sub(r"(?<=[a-z]{3})\. [A-Z].*", "", text)  # its first sentence


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:] if text[1:2].islower() or text[1:2] == " " else text


def _value(value: Any) -> str:
    return str(canonical(value))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}s" if count != 1 else f"one {noun}"


def _listed(items: Iterable[str], last: str = "and") -> str:
    *first, final = list(items) or [""]
    return f"{', '.join(first)} {last} {final}" if first else final

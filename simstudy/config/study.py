"""`load_study`: from a name and overrides to a checked Study. Nothing is written, and no integral is done."""

from collections.abc import Sequence
from pathlib import Path

from simstudy import versions
from simstudy.config import entries, lists
from simstudy.config.composing import read_config
from simstudy.config.estimands import estimand_entries
from simstudy.errors import InputError, unknown
from simstudy.overrides import Override
from simstudy.plugins.finding import CODE_FOLDERS
from simstudy.plugins.options import recordable
from simstudy.study.defaults import default_estimands
from simstudy.study.provenance import installed_packages
from simstudy.study.settings import Settings, SlurmSettings
from simstudy.study.spec import Study
from simstudy.validation import validated

_KEYS = [*Settings.model_fields, *CODE_FOLDERS, *SlurmSettings.model_fields]


def load_study(study: str, overrides: Sequence[Override], root: Path) -> Study:
    """The study that a name, or the path of a YAML file, stands for."""
    config = read_config(study, root)
    overrides = [each._replace(value=recordable(each.value, ".".join(each.path))) for each in overrides]
    given = {key: config.pop(key, None) for key in CODE_FOLDERS}
    for override in (each for each in overrides if each.path[0] not in given):
        lists.set_nested(config, override)
    settings = validated(Settings, config, keys=_KEYS)
    defaults = lists.listed("estimands", default_estimands(settings), {})
    listed = {}
    for key, value in given.items():
        before = defaults if key == "estimands" else {}
        own = lists.listed(key, list(before) if value is None else value, before)
        listed[key] = lists.overridden(key, own, overrides)
        if not listed[key] and key != "measures":
            raise InputError(f"the study has no {key}; list at least one")
    scenarios, laws = entries.scenario_entries(listed["scenarios"], settings.sizes, root)
    estimators = entries.estimator_entries(listed["estimators"], laws, root)
    estimands = estimand_entries(listed["estimands"], scenarios, laws, root)
    versus = settings.versus if settings.versus in estimators else None
    if settings.versus and not versus and not any(each.path[0] == "estimators" for each in overrides):
        raise unknown("estimator in versus,", settings.versus, estimators)
    return Study(
        **{**dict(settings), "versus": versus},
        scenarios=scenarios,
        estimators=estimators,
        estimands=estimands,
        measures=entries.measure_entries(listed["measures"], root),
        numerical_code=str(versions.FRAMEWORK),
        truth_code=str(versions.TRUTH),
        versions=installed_packages(),
        root=str(root.resolve()),
        origin=str(root.resolve()),
    )

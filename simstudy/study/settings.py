"""The keys of a study's config, apart from its lists of files."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from simstudy.core.options import Fraction
from simstudy.errors import InputError

_SUBJECTS = range(3, 10**6 + 1)


def group_sizes(size: Any) -> tuple[int, int]:
    """'200x70' -> (200, 70)."""
    match = re.fullmatch(r"\s*(\d+)\s*[xX\u00d7]\s*(\d+)\s*", str(size))
    if not match or not all(int(n) in _SUBJECTS for n in match.groups()):
        raise InputError(
            f"a size is HEALTHYxDISEASED, such as 200x70, with {_SUBJECTS[0]} to {_SUBJECTS[-1]:,} in each"
        )
    return int(match[1]), int(match[2])


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _duration(value: Any) -> Any:
    # YAML reads an unquoted 1:30:00 as 5400, which Slurm would take for minutes.
    if not isinstance(value, str) or not re.fullmatch(r"\d+(-\d+)?(:\d+){0,2}", value):
        raise ValueError('write it in quotes, as in "01:30:00" or "2-00:00:00"')
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Size = Annotated[str, BeforeValidator(lambda size: "{}x{}".format(*group_sizes(size)))]
Line = Annotated[str, Field(pattern=r"^[^\r\n]*$", coerce_numbers_to_str=True)]
_DISTINCT = BeforeValidator(_listed), AfterValidator(lambda items: list(dict.fromkeys(items)))
Sizes = Annotated[list[Size], Field(min_length=1), *_DISTINCT]
Names = Annotated[list[Line], *_DISTINCT]


class SlurmSettings(BaseModel):
    """What `submit` asks of the scheduler."""

    model_config = ConfigDict(extra="forbid")
    partition: Line | None = None
    account: Line | None = None
    time: Annotated[str, BeforeValidator(_duration)] = "01:00:00"
    memory: Line | None = None
    report_time: Annotated[str, BeforeValidator(_duration)] = "01:00:00"
    report_memory: Line | None = None
    cpus: Annotated[Whole, Field(ge=1)] = 1
    throttle: Annotated[Whole, Field(ge=1)] | None = None
    setup: Annotated[list[str], BeforeValidator(_listed)] = []


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    name: Annotated[str, Field(pattern=r"^[^/\x00-\x1f.][^/\x00-\x1f]*$", coerce_numbers_to_str=True)]
    seed: Annotated[Whole, Field(ge=0)] = 1
    replicates: Annotated[Whole, Field(ge=1, le=10**6)] = 100
    sizes: Sizes | None = None  # of the scenarios that give none of their own
    level: Fraction = 0.95
    paauc_fpf: Fraction = 0.2
    threshold_fpfs: Annotated[list[Fraction], *_DISTINCT] = [0.1, 0.3]
    time_limit: Annotated[float, Field(gt=0, le=10**8)] = 3600
    versus: str | None = None
    findings: bool = False
    pooled_truth: bool = False
    cluster: SlurmSettings = SlurmSettings()

"""Each scenario's truth is derived once, and kept with the fits."""

from pathlib import Path

from pydantic import ValidationError

from simstudy.errors import InputError
from simstudy.files import remove_abandoned, write_atomically
from simstudy.plugins.sources import numerical_fingerprint
from simstudy.simulation.record import Truth
from simstudy.study.spec import Study


def truth_of(study: Study, label: str, folder: Path) -> Truth:
    path = folder / "truth" / f"{study.truth_fingerprint(label)}.json"
    try:
        return Truth.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        if study.numerical_code != numerical_fingerprint():
            raise InputError(f"{folder} has no truth for {label}, and is from another simstudy; run it again") from None
    # Only now, since reading a truth should not wait for SciPy's distributions to load.
    from simstudy.simulation.truth import derive_truth
    from simstudy.study.fitting import scenario_of

    truth = derive_truth(scenario_of(study, label), study.paauc_fpf, sorted(study.threshold_fpfs))
    remove_abandoned(path.parent)
    write_atomically(path, truth.model_dump_json().encode())
    return truth

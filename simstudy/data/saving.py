"""A simulated dataset as a file."""

from pathlib import Path

import pandas as pd

from simstudy.core.samples import Sample
from simstudy.errors import InputError
from simstudy.files import write_atomically
from simstudy.messages import say


def save_dataset(path: Path, healthy: Sample, diseased: Sample, marker: str = "y") -> None:
    """CSV with the marker, `diseased` as 0 or 1, and the covariates."""
    groups = enumerate([healthy, diseased])
    frames = [pd.concat([pd.DataFrame({marker: g.y, "diseased": k}), pd.DataFrame(g.x)], axis=1) for k, g in groups]
    content = pd.concat(frames).to_csv(index=False).encode()
    if path.exists() and path.read_bytes() != content:
        raise InputError(f"{path} exists already; choose another name")
    write_atomically(path, content)
    say(f"Saved the dataset to {path}")

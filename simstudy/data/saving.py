"""A simulated dataset as a file."""

from pathlib import Path

import pandas as pd

from simstudy.core.samples import Sample
from simstudy.files import new_file
from simstudy.messages import say


def save_dataset(path: Path, healthy: Sample, diseased: Sample, marker: str = "y") -> None:
    """CSV with the marker, `diseased` as 0 or 1, the covariates, and any `cluster`."""

    def frame(status: int, group: Sample) -> pd.DataFrame:
        clusters = {} if group.cluster is None else {"cluster": group.cluster}
        parts = {marker: group.y, "diseased": status}, group.x, clusters
        return pd.concat(map(pd.DataFrame, parts), axis=1)

    with new_file(path) as file:
        pd.concat([frame(0, healthy), frame(1, diseased)]).to_csv(file, index=False)
    say(f"Saved the dataset to {path}")

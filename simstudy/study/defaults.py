"""The estimands of a study that names none: the paper's."""

from typing import Any

from simstudy.study.settings import Settings

ONE_COVARIATE = "one_covariate"  # as a `grid`: the default one, and only where there is one covariate, a continuous one


def default_estimands(settings: Settings) -> dict[str, dict[str, Any]]:
    """Labels and options, as a config would give them."""
    thresholds = {
        f"threshold_{fpf:.12g}": {"method": "threshold", "fpf": fpf, "grid": ONE_COVARIATE}
        for fpf in sorted(settings.threshold_fpfs)
    }
    return {
        "aroc": {},
        "aroc_interior": {"plot": False},
        "aauc": {},
        "paauc": {"fpf": settings.paauc_fpf, "plot": False},
        **thresholds,
    }

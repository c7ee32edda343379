"""A risk score's accuracy and a marker's incremental value, neither of which is its adjusted accuracy."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_val_predict

from simstudy.analysis import shown
from simstudy.analysis.compare import paired_fits
from simstudy.analysis.dataset import Dataset, Marker, Statement, clean
from simstudy.analysis.method import Choice, Method, estimator_for, one_thread
from simstudy.analysis.result import Result
from simstudy.analysis.shown import Shown, drawn, interval_table
from simstudy.core import seeds
from simstudy.core.batch import Batch
from simstudy.core.design import linear_design
from simstudy.core.samples import Array, Covariates, Sample
from simstudy.errors import InputError
from simstudy.report.page import Plot, Section

_FOLDS = 10
_PRIOR_VARIANCE = 1e4  # of a standardised coefficient: too wide to matter, but it keeps separated data finite


def _held_out_scores(z: Array, healthy: Sample, diseased: Sample, seed: int) -> tuple[Sample, Sample]:
    """Each row's log odds of disease, from a model fitted without its fold, and so without its cluster."""
    status = np.repeat([0, 1], [len(healthy), len(diseased)])
    clusters = [group.cluster for group in (healthy, diseased) if group.cluster is not None]
    fewest = min(len(np.unique(each)) for each in clusters) if clusters else min(len(healthy), len(diseased))
    split = StratifiedGroupKFold if clusters else StratifiedKFold
    folds = split(min(_FOLDS, fewest), shuffle=True, random_state=seeds.fork(seeds.generator(seed, "folds")) % 2**32)
    model = LogisticRegression(C=_PRIOR_VARIANCE, solver="newton-cholesky")
    groups = np.concatenate(clusters) if clusters else None
    scores = cross_val_predict(model, z, status, groups=groups, cv=folds, method="decision_function")
    first, second = (
        Sample(scores[status == k], Covariates({}), cluster=g.cluster) for k, g in enumerate([healthy, diseased])
    )
    return first, second


class IncrementalValue(Shown):
    """The AUCs `score`, of marker and covariates, and `covariates`, of those alone; their difference, `increment`;
    and the marker's own `aauc`. Each has `estimate`, `low` and `high`.
    """

    def __init__(self, data: Dataset, marker: Marker, method: Method) -> None:
        self._data, self._marker, self._level = data, marker, method.level
        adjusted = Result(data, marker, method)
        groups = adjusted.healthy, adjusted.diseased
        design, y = linear_design(groups[0]), np.concatenate([group.y for group in groups])
        z = np.vstack([design(group.x)[:, 1:] for group in groups])
        with one_thread():
            designs = np.column_stack([z, (y - y.mean()) / (y.std() or 1)]), z
            scores = [_held_out_scores(each, *groups, method.seed) for each in designs]
        empirical = replace(method, estimator=estimator_for("sp_empirical"), options={})
        curves, found = paired_fits(empirical, scores, {"auc": partial(Batch.area, limit=1.0)})
        self.score, self.covariates, self.increment, _ = found["auc"]
        self.aauc = adjusted.aauc
        names = ("Risk score: marker and covariates", "Risk score: covariates alone", "Marker, adjusted for covariates")
        self._areas = dict(zip(names, [self.score, self.covariates, self.aauc], strict=True))
        self.curves = pd.concat(c.assign(line=name) for name, c in zip(names, [*curves, adjusted.aroc], strict=True))

    def title(self) -> str:
        statement = self._data.statement
        return f"What {self._marker.name} adds to {', '.join(statement.adjusting)} in predicting {statement.status}"

    def fields(self) -> dict[str, Any]:
        areas = {name: getattr(self, name) for name in ("score", "covariates", "increment", "aauc")}
        return {"marker": self._marker.name, **areas, **shown.counts(self._data)}

    def sections(self) -> list[Section]:
        areas = {**self._areas, "Incremental value: the first less the second": self.increment}
        caption = f"Areas, with {100 * self._level:g}% intervals. Risk scores are logistic and cross-validated."
        table = interval_table("areas", caption, [{"Curve": name, "Area": area} for name, area in areas.items()])
        figure = drawn("roc_curves", self.curves.assign(panel=""))
        plot = Plot("curves", "The risk scores' ROC curves, beside the marker's adjusted one.", figure)
        return [Section("Incremental value", shown.describe_rows(self._data), [plot], [table])]


def incremental_value(
    frame: pd.DataFrame,
    marker: str,
    status: str,
    *,
    estimator: Choice = "sp_empirical",
    lower_is_diseased: bool = False,
    log: bool = False,
    **keywords: Any,
) -> IncrementalValue:
    """How much a marker raises the AUC of a logistic risk score of the covariates. Keywords are as for `fit`."""
    statement, measured = Statement.taken_from(status, keywords), Marker(marker, lower_is_diseased, log)
    if not statement.adjusting:
        raise InputError("incremental value needs covariates, for the marker to add to")
    method = Method.of(estimator_for(estimator), keywords)
    return IncrementalValue(clean(frame, [measured], statement), measured, method)

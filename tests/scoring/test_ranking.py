import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from simstudy.scoring.ranking import RESOLUTION, Ranking, undercovers
from simstudy.scoring.sample_sizes import ALREADY, NOT_REACHED, sizes_reaching
from simstudy.scoring.scores import Scores
from simstudy.scoring.summary import means_of
from simstudy.study.keys import Cell


def ranking(errors, is_number=False):
    """`errors` holds, for each cell, each estimator's ERMSEs."""
    cells = [
        Scores(
            Cell(f"s{k}", 9, 9),
            "e",
            is_number,
            {label: np.outer(each, [1, 1, np.nan, 1]) for label, each in own.items()},
        )
        for k, own in enumerate(errors)
    ]
    rows = [
        {**cell.cell._asdict(), "estimator": label, **means_of(scores, is_number), "n_failed": 0, "seconds": 1.0}
        for cell in cells
        for label, scores in cell.of.items()
    ]
    return Ranking(pd.DataFrame(rows).assign(**{RESOLUTION: 1e-6}), cells, 0.95)


def drawn(rng, **scales):
    shared = rng.normal(size=100)
    return {label: scale * abs(shared + 0.3 * rng.normal(size=100)) for label, scale in scales.items()}


def test_error_is_the_geometric_mean_of_ratios_to_each_cells_best():
    ones = np.ones(20)
    table = ranking([{"a": ones, "b": 4 * ones}, {"a": 18 * ones, "b": 2 * ones}]).table
    assert table[["estimator", "cells", "best", "tied"]].to_numpy().tolist() == [["b", 2, 1, 0], ["a", 2, 1, 0]]
    assert table["relative_error"].tolist() == pytest.approx([2, 3])


@pytest.mark.parametrize("is_number", [False, True])
def test_the_paired_mcse_is_the_spread_between_studies(is_number):
    rng = np.random.default_rng(1)
    found = [ranking([drawn(rng, a=1, b=2) for _ in range(2)], is_number).head_to_head("b", "a") for _ in range(100)]
    ratios, mcses = np.transpose(found)
    assert ratios.mean() == pytest.approx(2, rel=0.01) and mcses.mean() == pytest.approx(ratios.std(), rel=0.2)


def test_pairing_tells_apart_what_separate_mcses_would_not():
    errors = abs(np.random.default_rng(0).normal(size=100))
    table = ranking([{"a": errors, "b": 1.01 * errors, "c": 1.01 * errors[::-1]}]).table.set_index("estimator")
    assert table["tied"].to_dict() == {"a": 0, "b": 0, "c": 1}


def test_an_estimator_does_not_win_by_failing_on_the_hard_datasets():
    errors = np.arange(1.0, 21)
    table = ranking([{"picky": np.where(errors < 5, errors, np.nan), "steady": errors}]).table
    assert table[["estimator", "cells", "best"]].to_numpy().tolist() == [["steady", 1, 1], ["picky", 0, 0]]


def test_errors_below_the_truths_accuracy_decide_nothing():
    ones = np.ones(20)
    found = ranking([{"a": 1e-13 * ones, "b": 1e-8 * ones}, {"a": 2 * ones, "b": ones}])
    assert found.table["relative_error"].tolist() == pytest.approx([1, 2]) and found.cells_without_error == 1


def test_undercoverage_is_flagged_only_beyond_chance():
    rows = pd.DataFrame({"coverage": [0.91, 0.86, 0.5], "coverage_mcse": [0.029, 0.035, 0.05], "n_intervals": 100})
    assert undercovers(rows, 0.95).tolist() == [False, True, True]
    assert undercovers(rows, 0.95, among=40).tolist() == [False, False, True]


def test_the_size_that_reaches_a_target_is_the_textbooks():
    n = np.array([25, 100, 400])
    rows = pd.DataFrame({"scenario": "s", "estimator": "e", "n_healthy": n, "n_diseased": 2 * n})
    rows = rows.assign(rejection=norm.cdf(0.2 * n**0.5 - 1.96), width=2 / n**0.5, rejection_mcse=0.01, width_mcse=0.0)
    (power,) = sizes_reaching(rows, "rejection", 0.8).to_dict("records")
    assert (power["n_healthy"], power["n_diseased"]) == (197, 393)  # ((1.96 + 0.8416) / 0.2) ** 2 = 196.2
    assert power["total_low"] < 590 < power["total_high"]
    assert sizes_reaching(rows, "width", 0.125)["n_healthy"].tolist() == [256]
    assert [sizes_reaching(rows, "width", goal)["outcome"][0] for goal in (0.05, 0.5)] == [NOT_REACHED, ALREADY]


def test_sizes_of_different_allocations_are_not_joined():
    sizes = {"n_healthy": [50, 200, 300], "n_diseased": [50, 200, 100], "width": [0.4, 0.2, 0.39], "width_mcse": 0.0}
    (row,) = sizes_reaching(pd.DataFrame({"scenario": "s", "estimator": "e", **sizes}), "width", 0.25).to_dict(
        "records"
    )
    assert (row["allocation"], row["n_healthy"], row["n_diseased"]) == ("1:1", 128, 128)

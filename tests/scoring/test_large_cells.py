import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.core import matrices
from simstudy.core.matrices import OnDisk, Scratch
from simstudy.scoring.columns import BUILT_IN_MEASURES
from simstudy.scoring.results import derive


@pytest.fixture
def no_room(monkeypatch):
    monkeypatch.setattr(matrices, "IN_MEMORY", 300)
    monkeypatch.setattr(matrices, "BLOCK", 700)


def test_cells_on_disk_give_the_tables_of_cells_in_memory(swept, no_room):
    spilled = simstudy.load(swept.folder)
    assert any(isinstance(each, OnDisk) for cell in spilled.cells for each in cell.of.values())
    copy = pickle.loads(pickle.dumps(spilled))
    for name in "summary", "curves", "scores":
        pd.testing.assert_frame_equal(getattr(copy, name), getattr(swept, name), rtol=1e-9, atol=1e-13)
    assert simstudy.view(spilled).ranking().equals(simstudy.view(swept).ranking())
    errors = spilled.estimates("aauc").eval("estimate - truth")
    assert sorted(errors) == pytest.approx(sorted(swept.scores.query("estimand == 'aauc'")["bias"]))


def test_the_built_in_measures_never_hold_a_whole_cell(monkeypatch):
    monkeypatch.setattr(matrices, "IN_MEMORY", 2**14)
    monkeypatch.setattr(matrices, "BLOCK", 2**14)
    values, scratch = np.random.default_rng(0).normal(size=(5000, 100)), Scratch()
    whole = {"estimate": values, "se": abs(values), "low": values - 2, "high": values + 2, "reference": values**3}
    on_disk = {name: scratch.matrix(*values.shape) for name in whole}
    for name, each in whole.items():
        each[::7] = np.nan
        on_disk[name][:] = each
    by_point = dict.fromkeys(["truth", "tolerance", "h0"], np.zeros(100))
    tracemalloc.start()
    found = [measure.measured(on_disk | by_point, {}) for measure in BUILT_IN_MEASURES.values()]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 2
    assert found == [measure.measured(whole | by_point, {}) for measure in BUILT_IN_MEASURES.values()]


def test_a_study_that_is_scored_in_shares_has_the_same_bits(swept, monkeypatch):
    def elsewhere(function, shares):
        assert len(shares) == 2
        return [function(pickle.loads(pickle.dumps(share))) for share in shares]

    monkeypatch.setattr("simstudy.scoring.shares._SHARE", 200)
    shared = derive(swept.folder, swept.study, read_only=True, each=elsewhere)
    for name in "summary", "curves", "scores":
        pd.testing.assert_frame_equal(getattr(shared, name), getattr(swept, name), check_exact=True)

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import FIXTURES, assert_refused, stored

import simstudy
from simstudy.config.study import load_study
from simstudy.overrides import parse_overrides
from simstudy.store import parts as store
from simstudy.store.columns import FIT_COLUMNS
from simstudy.study import plan
from simstudy.study.keys import CELL, KEY
from simstudy.study.shards import shard_of


@pytest.fixture
def old(here):
    return shutil.copytree(FIXTURES / "format_1", here / "old")


@pytest.mark.slow
def test_a_folder_of_format_1_opens_whole_and_reports_although_it_is_stale(cli, old, no_figures):
    expected = pd.read_parquet(old / "summary.parquet")
    assert cli("report", old, "--jobs", 1).code == 0
    pd.testing.assert_frame_equal(pd.read_parquet(old / "summary.parquet")[expected.columns], expected)
    assert (expected[["n", "n_failed", "n_not_applicable"]].sum() > 0).all()
    assert "The code has changed since" in (old / "report.html").read_text()
    assert "are stale because simstudy's numerical code changed" in cli("status", old).out


def test_a_newer_format_is_refused(cli, old):
    (old / "study.yaml").write_text((old / "study.yaml").read_text().replace("format: 1", "format: 3"))
    for words in ["report", old], ["status", old], ["run", "quick", "--out", old]:
        assert_refused(cli(*words), "format 3", "upgrade")


def test_damage_inside_a_part_is_caught_by_its_checksum(cli, old, no_figures):
    (part,) = store.parts(old)
    content = bytearray(part.read_bytes())
    content[2000:2008] = b"\xff" * 8
    part.write_bytes(content)
    assert f"{part} is damaged" in cli("report", old, "--jobs", 1).err


def test_a_long_run_leaves_few_parts_and_reads_back_in_any_order(here, monkeypatch):
    monkeypatch.setattr(store, "_SAVE_SECONDS", 0)
    writer = store.Writer(here, FIT_COLUMNS)
    for k in range(6000):
        key = {"scenario": "abc"[k % 3], "n_healthy": 5 + k % 2, "n_diseased": 5, "replicate": k, "estimator": "e"}
        writer.add({**key, "fingerprint": "f", "status": "ok", "seconds": float(k)})
        if k % 100 == 0:
            writer.save_if_due()
            assert len(store.parts(here)) <= 17
    writer.close()
    assert len(store.parts(here)) == 2 and len(stored(here)) == 6000
    some = (opened := store.Store(here)).index.query("scenario != 'b'").sample(500, random_state=0)
    assert opened.read(some.index, ["seconds"])["seconds"].to_pylist() == some["replicate"].tolist()


def test_a_part_that_is_merged_away_while_the_folder_is_read_is_found_in_its_new_place(old, monkeypatch):
    (part,), real = store.parts(old), store.parts

    def racing(folder):
        listed = real(folder)
        if part.exists():
            part.rename(part.with_name("merged.parquet"))
        return listed

    monkeypatch.setattr(store, "parts", racing)
    assert len(stored(old)) == 18


def test_shards_split_every_cell_evenly_whatever_the_order_of_the_lists(here):
    def shards(*words):
        study = load_study("paper", parse_overrides(words), here)
        fits = plan.ledger(study, store.Store(here))
        return fits[KEY].astype(str).assign(shard=shard_of(study, fits, 37))

    forward = shards("scenarios=[I,V,IX,II]")
    per_cell = forward.groupby([*CELL, "shard"]).size().unstack(fill_value=0) / 7
    assert per_cell.shape == (16, 37) and np.ptp(per_cell, axis=1).max() <= 2 and np.ptp(per_cell.sum()) <= 1
    assert len(forward.merge(shards("scenarios=[II,IX,V,I]", "sizes=[300x100,200x200,200x70,50x50]"))) == len(forward)


def test_a_folder_of_format_1_loads_with_its_estimates_failures_and_diagnostics(cli, old):
    before, raw = sorted(old.rglob("*")), pd.read_parquet(old / "fits")
    results, keys = simstudy.load(old), ["scenario", "estimator", "replicate"]
    assert sorted(old.rglob("*")) == before
    done = raw.query("status == 'ok'").set_index(keys)
    areas = (
        results.estimates("aauc").query("status == 'ok'").astype({"scenario": str, "estimator": str}).set_index(keys)
    )
    np.testing.assert_array_equal(areas.loc[done.index, ["estimate", "low"]], done[["aauc", "aauc_low"]])
    assert len(areas) == len(done) and areas["se"].isna().all()
    last = results.estimates("threshold_0.3").query("estimator == 'bnp' and replicate == 2")
    np.testing.assert_array_equal(last["high"], done.loc[("II", "bnp", 2), "threshold_high"][50:])
    assert sorted(results.failures["message"]) == sorted(raw.query("status == 'failed'")["message"])
    waic = [json.loads(text)["waic"] for text in done.xs("bnp", level=1)["diagnostics"]]
    assert sorted(results.criteria["waic"]) == sorted(waic) and "bandwidth_mean" in set(
        results.diagnostics["diagnostic"]
    )
    assert cli("merge", "copy", old).code == 0
    pd.testing.assert_frame_equal(simstudy.load("copy").summary, results.summary)


def test_a_folder_of_format_2_opens_whole(here):
    results = simstudy.load(folder := FIXTURES / "format_2")
    expected = pd.read_parquet(folder / "summary.parquet")
    summary = results.summary[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(summary, expected)
    assert (expected[["n", "n_failed", "n_not_applicable", "n_warned", "dropped", "median_error"]].sum() > 0).all()
    assert (
        results.estimates("specific_auc")["at_sex"].nunique() == 2 and len(results.failures) and len(results.criteria)
    )

"""Files of statistical packages, labels, ordered categories, censored values and typed cells."""

import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import FIXTURES, assert_refused

import simstudy
from simstudy import InputError

FAULTS, PACKAGES = FIXTURES / "faults", FIXTURES / "packages"
CODES = pd.read_csv(FAULTS / "labelled_codes.csv")
QUICK = {"estimator": "sp_empirical", "resamples": 20}


def command(cli, path, *words, marker="rating"):
    return cli("fit", path, "--marker", marker, "--status", "d", "--estimator", "sp_empirical", "resamples=20", *words)


def fitted(cli, path, *words, marker="rating"):
    outcome = command(cli, path, "--json", *words, marker=marker)
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


@pytest.mark.parametrize(
    "path, words, dropped",
    [
        (FAULTS / "labelled.dta", [], 0),
        (FAULTS / "labelled.dta", ["--healthy", "Control"], 0),
        (FAULTS / "labelled.sav", ["--healthy", "0"], 0),
        (FAULTS / "labelled.xpt", [], 0),
        (PACKAGES / "codes.sas7bdat", [], 0),
        (PACKAGES / "factors.rds", ["--healthy", "control"], 1),
        (PACKAGES / "haven.rda", ["--healthy", "control"], 1),
        (PACKAGES / "haven.rda", ["--healthy", "1", "--sheet", "cohort"], 1),
    ],
)
def test_each_packages_file_gives_the_result_of_its_codes(cli, path, words, dropped):
    found = fitted(cli, path, "--covariates", "age", "sex", *words)
    expected = simstudy.fit(CODES, "rating", "d", covariates=["age", "sex"], **QUICK)
    assert (found["aauc"]["estimate"], found["n_dropped"]) == (pytest.approx(expected.aauc.estimate), dropped)
    assert found["levels"] in ({}, {"sex": {"male": 90, "female": 90}}) and bool(found["levels"]) == (
        path.suffix not in (".xpt", ".sas7bdat")
    )


def test_portable_and_compressed_spss_files(cli):
    pyreadstat.write_por(CODES, "data.por")
    pyreadstat.write_sav(CODES, "data.zsav", compress=True)
    expected = simstudy.fit(CODES, "rating", "d", **QUICK).aauc._asdict()
    assert fitted(cli, "data.por")["aauc"] == fitted(cli, "data.zsav")["aauc"] == expected


def test_one_label_leaves_a_number_a_number(cli):
    plain, labelled = (
        fitted(cli, FAULTS / f"topcoded_age.{end}", "--covariates", "age", marker="y") for end in ("csv", "dta")
    )
    assert labelled["aauc"] == pytest.approx(plain["aauc"]) and labelled["value_labels"] == {
        "age": {"75": "75 or older"}
    }
    with pytest.raises(InputError, match="'75 or older' is not a number"):
        simstudy.fit(pd.read_stata(FAULTS / "topcoded_age.dta"), "y", "d", covariates="age", **QUICK)


def test_declared_missing_codes_repeated_labels_and_a_status_that_needs_naming(cli):
    frame = CODES.assign(d=CODES["d"] + 1, y=CODES["y"].mask(CODES.index < 3, 999), site=CODES.index % 3)
    labels = {"d": {1: "well", 2: "ill"}, "site": {0: "North", 1: "Other", 2: "Other"}}
    pyreadstat.write_sav(frame, "data.sav", variable_value_labels=labels, missing_ranges={"y": [999]})
    assert_refused(command(cli, "data.sav"), "--healthy", "1 = well, 2 = ill")
    found = fitted(cli, "data.sav", "--healthy", "well", "--covariates", "site", marker="y")
    assert found["missing"] == {"y": 3} and set(found["levels"]["site"]) == {"North", "Other (1)", "Other (2)"}
    assert_refused(command(cli, PACKAGES / "factors.rds", "--healthy", "control", "--covariates", "seen"), "dates")


def test_ordered_categories_are_a_marker_in_their_own_order():
    words = ["none", "mild", "clear", "bad", "awful"]
    frame = CODES.assign(grade=pd.Categorical.from_codes(CODES["rating"] - 1, words, ordered=True))
    by_words, by_codes = (simstudy.fit(frame, marker, "d", **QUICK) for marker in ("grade", "rating"))
    assert by_words.aauc == by_codes.aauc and "1 = none, 2 = mild" in repr(by_words)
    assert by_words.centile({"grade": ["Bad"]})["estimate"].item() == (CODES.query("d == 0")["rating"] <= 4).mean()


def test_censored_values_rank_beyond_all_others_and_are_counted(cli):
    found = fitted(cli, FAULTS / "lod_text.csv", marker="y")
    assert found["aauc"]["estimate"] == pytest.approx(0.84819444)  # pROC's, with 0 for <4
    assert [(each["sign"], each["limit"], each["count"]) for each in found["censored"]["y"]] == [("<", 4, 21)]
    y = CODES["y"]
    text = y.astype(str).mask(y < 4.5, "< 4.5").mask(y < 3, "<3").mask(y > 7, ">7").mask(y == y.min(), str(y.min()))
    result = simstudy.fit(CODES.assign(y=text), "y", "d", log=True, **QUICK)
    assert result.aauc == simstudy.fit(CODES.assign(y=y.mask(y < 4.5, 0).mask(y > 7, 99)), "y", "d", **QUICK).aauc
    assert f"{(y > 7).sum()} are >7" in repr(result) and "as do 1 measured" in repr(result)
    healthy = y[CODES["d"] == 0]
    assert result.centile({"y": ["<4.5", 1.0]})["estimate"].tolist() == pytest.approx([(healthy < 4.5).mean()] * 2)
    with pytest.raises(InputError, match=r"lies among the values that are only <4\.5"):
        result.at_cutoff(4)


def test_bands_of_age_stay_a_factor():
    bands = np.where(CODES["age"] < 60, "<60", ">=60")
    assert set(simstudy.fit(CODES.assign(age=bands), "y", "d", covariates="age", **QUICK).data.levels) == {"age"}


def test_a_workbooks_typed_cells_keep_their_type(cli):
    y = (CODES["y"] + 0.001).round(3)  # as text, each could be a whole number with a thousands mark
    typed = y.astype(object).mask(CODES.index == 0, str(y[0] + 0.0001)[:6].replace(".", ","))
    CODES.assign(y=typed, seen=datetime(2020, 1, 1)).to_excel("data.xlsx", index=False)
    assert (
        fitted(cli, "data.xlsx", marker="y")["thresholds"][0]["estimate"]
        == simstudy.fit(CODES.assign(y=y), "y", "d", **QUICK).thresholds()["estimate"].item()
    )
    assert_refused(command(cli, "data.xlsx", "--covariates", "seen"), "'seen' holds dates")


@pytest.mark.parametrize("name, content", [("data.mat", b"MATLAB\xff\x00"), ("data.json", b'[{"a": 1}]')])
def test_an_unknown_format_is_named_as_such(cli, name, content):
    Path(name).write_bytes(content)
    assert_refused(command(cli, name), "unknown format", ".sav")


def test_a_stray_level_is_pointed_out_in_the_json(cli):
    words = "--marker", "marker", "--status", "diseased", "--covariates", "site", "--estimator", "stratified", "--json"
    found = json.loads(cli("fit", FAULTS / "stray_level.csv", *words).out)
    assert found["levels"]["site"]["North."] == 1 and "'North.' (1 row, like 'North')" in found["warnings"][0]

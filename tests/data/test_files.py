import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import assert_refused, simulated

import simstudy
from simstudy.data import columns

FRAME = simulated("endocrine", 60, 30).round({"y": 2, "age": 3}).rename(columns={"y": "bmi"})
TEXT = FRAME.to_csv(index=False)
MODEL = "--marker", "bmi", "--status", "diseased", "--covariates", "age", "--by", "sex", "--estimator", "sp_normal"
EXPECTED = simstudy.fit(FRAME, "bmi", "diseased", covariates="age", by="sex", estimator="sp_normal").aauc._asdict()


def fitted(cli, path, *more):
    outcome = cli("fit", path, *MODEL, "--json", *more)
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def changed(row, column, value, frame=FRAME):
    frame = frame.astype({column: object})
    frame.loc[row, column] = value
    return frame


TEXTS = {
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "a comma in a semicolon header": FRAME.assign(**{"weight, kg": 1}).to_csv(index=False, sep=";", decimal=","),
    "BOM and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "title and empty rows": "The bmi study, by age and sex\n\n,,,\n" + TEXT.replace("\n", "\n\n,,,\n", 3),
    "spaces and case": TEXT.replace("bmi,", " BMI , ").replace("Women", "women ", 7).replace("Men", " MEN", 5),
    "float status": FRAME.astype({"diseased": float}).to_csv(index=False),
    "true and false": FRAME.astype({"diseased": bool}).to_csv(index=False).replace("True", "TRUE", 4),
    "row names": FRAME.to_csv(),
    "trailing separators": TEXT.replace("n\n", "n,\n"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_as_people_save_it_gives_the_clean_result(cli, name):
    Path("data.csv").write_bytes(TEXTS[name].encode())
    found = fitted(cli, "data.csv")
    assert (found["aauc"], found["n_dropped"]) == (EXPECTED, 0)
    assert {row["sex"] for row in found["thresholds"]} == {"Men", "Women"}


def test_workbooks_parquet_and_stata(cli):
    FRAME.to_parquet("data.parquet")
    FRAME.astype({"sex": "category"}).to_stata("data.dta")
    with pd.ExcelWriter("data.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About")
        FRAME.to_excel(book, sheet_name="Data", startrow=2)
    for name in "data.parquet", "data.dta", "data.xlsx":
        assert fitted(cli, name)["aauc"] == EXPECTED
    with pd.ExcelWriter("data.xlsx", mode="a") as book:
        changed(4, "age", "old").to_excel(book, sheet_name="Copy", startrow=2)
    assert_refused(cli("fit", "data.xlsx", *MODEL), "several sheets", "--sheet")
    assert_refused(cli("fit", "data.xlsx", *MODEL, "--sheet", "Copy"), "'age', row 8")
    assert_refused(cli("fit", Path("data.dta").rename("bad.xlsx"), *MODEL), "cannot read")


def test_missing_values_are_dropped_and_counted(cli, write):
    write("data.csv", TEXT + "NA,1,50,Men\n25,0,.,Men\n25,,50,Men\n25,1,50,\n")
    found = fitted(cli, "data.csv")
    assert (found["aauc"], found["n_dropped"]) == (EXPECTED, 4)
    assert "dropped for missing values: 4 (bmi: 1, diseased: 1, age: 1, sex: 1)" in cli("fit", "data.csv", *MODEL).out


def test_other_labels_and_encodings_are_named_and_never_guessed(cli):
    FRAME.assign(diseased=2 - FRAME["diseased"]).to_csv("codes.csv")
    assert_refused(cli("fit", "codes.csv", *MODEL), "'1', '2'", "--healthy")
    assert fitted(cli, "codes.csv", "--healthy", 2)["aauc"] == EXPECTED
    Path("latin.csv").write_bytes(TEXT.replace("Men", "Männer").encode("cp1252"))
    assert_refused(cli("fit", "latin.csv", *MODEL), "--encoding")
    assert fitted(cli, "latin.csv", "--encoding", "cp1252")["aauc"] == EXPECTED
    assert_refused(cli("fit", "latin.csv", *MODEL, "--encoding", "klingon"), "klingon")


def test_a_comma_before_three_digits_is_ambiguous(cli):
    FRAME.assign(age=FRAME["age"].round().astype(int)).to_csv("data.csv", sep=";", decimal=",", float_format="%.3f")
    assert_refused(cli("fit", "data.csv", *MODEL), "'bmi', row 2", "--decimal")
    as_decimal, as_thousands = (fitted(cli, "data.csv", "--decimal", mark)["thresholds"][0] for mark in ",.")
    assert as_thousands["estimate"] == pytest.approx(1000 * as_decimal["estimate"])


@pytest.mark.parametrize(
    "frame, cause",
    [
        (changed(5, "bmi", "low"), "column 'bmi', row 7: 'low' is not a number"),
        (changed(5, "bmi", "<30"), "column 'bmi', row 7: '<30' is censored, but"),
        (changed(5, "age", "old"), "column 'age', row 7: 'old' is not a number"),
        (changed(5, "bmi", np.inf), "column 'bmi', row 7: 'inf' is infinite"),
        (changed(5, "bmi", "25,5"), "column 'bmi', row 7: '25,5' does not have the decimal mark '.'"),
        (changed(5, "diseased", 9), "column 'diseased', row 7: '9' is a third status"),
        (changed(70, "sex", "Other"), "level 'Other' has diseased subjects but no healthy ones"),
        (FRAME.assign(sex=["AA", "Aa", "aa"] * 30), "only in case"),
        (FRAME.assign(age=40), "column 'age' is constant"),
        (FRAME.assign(age=(FRAME["sex"] == "Men") * 3), "column 'sex' is collinear with 'age'"),
        (FRAME[:63], "too few subjects: 3 diseased"),
        (FRAME[:60], "holds only '0'"),
        (FRAME[:0], "none of the 0 rows"),
        (FRAME.rename(columns={"age": "ages"}), "unknown column 'age'; did you mean 'ages'?"),
        (pd.concat([FRAME, FRAME["bmi"]], axis=1), "2 columns are named 'bmi'"),
    ],
)
def test_bad_data_is_one_line_that_names_its_place(cli, frame, cause):
    frame.to_csv("data.csv", index=False)
    assert_refused(cli("fit", "data.csv", *MODEL), cause)


def test_malformed_and_oversized_files_are_refused(cli, write, monkeypatch):
    assert_refused(cli("fit", write("data.csv", TEXT + "25,5,1,50,Men\n"), *MODEL), "row 92: 5 fields")
    assert_refused(cli("fit", write("data.csv", TEXT.replace("Men", '"Men', 1)), *MODEL), "quote is not closed")
    assert_refused(cli("fit", write("data.csv", ""), *MODEL), "is empty")
    with open("data.csv", "wb") as file:
        file.truncate(10**9)
    assert_refused(cli("fit", "data.csv", *MODEL), "the limit is")
    monkeypatch.setattr(columns, "MOST_ROWS", 50)
    assert_refused(cli("fit", write("data.csv", TEXT), *MODEL), "the limit is 50")

"""No command overwrites or deletes a file that it did not write."""

from pathlib import Path

import pandas as pd
import pytest
from support import assert_refused, simulated

import simstudy

RUN = "run", "tiny", "replicates=1", "scenarios=[I]", "sizes=[30x20]", "estimands=[aauc]", "--jobs", 1, "--out", "out"
DATA = "--marker", "y", "--status", "diseased", "--covariates", "x1", "--estimator", "sp_normal", "--out"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name", ["report.html", "tables/aauc.tex", "figures/bias_aauc.pdf", "summary.parquet", "tables"]
)
def test_a_study_refuses_a_folder_with_such_a_file_before_any_work(cli, write, tiny, name):
    write(f"out/{name}", "mine")
    for words in RUN, ("submit", "tiny", "--out", "out"):
        assert_refused(cli(*words), f"out/{name}")
    assert contents("out") == {Path("out", name): b"mine"}


def test_other_files_and_edited_ones_are_left_alone(cli, write, tiny, no_figures):
    write("out/notes.txt", "mine")
    write("out/fits/notes.parquet", "mine")
    pd.DataFrame({"scenario": [1]}).to_parquet("out/fits/model.parquet")
    mine = contents("out")
    assert cli(*RUN).code == 0 and mine.items() < contents("out").items()
    write("out/tables/aauc.tex", "edited by hand")
    before = contents("out")
    assert_refused(cli("report", "out"), "aauc.tex", "has been edited")
    assert contents("out") == before


def test_an_analysis_replaces_only_its_own_report(cli, write):
    frame = simulated("II", 40, 30)
    write("tables/accuracy.csv", frame.to_csv())
    assert_refused(cli("fit", "tables/accuracy.csv", *DATA, "."), "tables/accuracy.csv")
    assert [cli("fit", "tables/accuracy.csv", *DATA, "out", "--fpf", fpf).code for fpf in (0.1, 0.2)] == [0, 0]
    before = contents(".")
    assert_refused(cli("increment", "tables/accuracy.csv", *DATA, "out"), "holds the report of `fit` on accuracy.csv")
    with pytest.raises(simstudy.InputError, match="holds the report of"):
        simstudy.fit(frame, "y", "diseased", estimator="sp_normal").save("out")
    assert contents(".") == before


def test_the_other_commands_that_write(cli, write, tiny):
    write("II.png", "mine")
    for words in ("check", "II", "--out", "."), ("init", "II.png"), ("draw", "I", "9x9", "II.png"):
        assert_refused(cli(*words), "II.png exists already")
    assert_refused(cli("merge", "II.png", "."), "is a file")
    assert Path("II.png").read_text() == "mine"
    assert [cli("check", "II", "--out", "pictures").code for _ in range(2)] == [0, 0]

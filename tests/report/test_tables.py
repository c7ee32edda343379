import csv
import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.report.design import design, design_files
from simstudy.report.latex import COLUMN
from simstudy.report.study_page import Figures, _details, first_screen
from simstudy.report.tables import Table, with_mcse

HOSTILE = "=<script>$\\x_|&%"


@pytest.mark.parametrize(
    "value, mcse, text",
    [
        (0.031249, 0.00042, "0.0312 (0.0004)"),
        (0.031249, 0.0014, "0.0312 (0.0014)"),
        (0.9449, 0.0097, "0.945 (0.010)"),
        (-0.0001, 0.03, "0.00 (0.03)"),
        (12345.6, 321, "12300 (300)"),
        (1.0, 0.0, "1 (0)"),
        (3.21e-9, 4e-10, "3.2e-09 (4e-10)"),
        (4.56e70, 2e69, "4.6e+70 (2e+69)"),
        (0.12345, np.nan, "0.123"),
        (np.nan, np.nan, ""),
    ],
)
def test_digits_follow_the_mcse(value, mcse, text):
    assert with_mcse(value, mcse) == text


def test_labels_stay_text_in_every_table_format():
    shown = pd.DataFrame({"label": [HOSTILE, "[x]", "bnp_published", "α ≥ 1"], "value": ["-0.5 (0.1)"] * 4})
    table = Table("t", "50% & more", shown)
    assert [row[0] for row in csv.reader(io.StringIO(table.csv()))][1] == f"'{HOSTILE}" and "'-" not in table.csv()
    assert r"=\<script\>\$\\x\_\|\&%" in table.markdown() and "bnp_published" in table.markdown()
    assert "<script>" not in table._repr_html_()
    latex = table.latex()
    assert r"\${\textbackslash}x\_$|$\&\%" in latex and "{[}x{]}" in latex and r"\caption{50\% \& more}" in latex
    assert r"\alpha" in latex and r"\geq" in latex and latex.isascii()


def test_a_table_has_the_chosen_rows_columns_and_measures_with_the_best_in_bold(swept):
    view = simstudy.view(swept, sizes=["160x160"], titles={"sp_normal": "Normal", "effect": "δ"})
    table = view.table("aroc", rows=["drift"], columns=["estimator"], measures=["ermse"])
    assert list(table.shown) == ["drift", "Scenario", "pooled", "Normal", "sp_empirical"]
    assert table.shown["Scenario"].tolist()[:2] == ["drift=0, δ=0", "drift=0, δ=0.5"]
    assert table.caption.startswith("ERMSE for the AROC") and "Size: 160x160" in table.caption
    rows = swept.summary.query("estimand == 'aroc' and n_healthy == 160")
    ermse, mcse = (rows[name].to_numpy().reshape(4, 3) for name in ("ermse", "ermse_mcse"))
    assert (table.shown.to_numpy()[:, 2:] == np.vectorize(with_mcse)(ermse, mcse)).all()
    assert (table.bold[:, 2:] == (ermse == ermse.min(axis=1, keepdims=True))).all()
    assert table.latex().count(r"\textbf") == 4 == table.markdown().count("**") / 2 and r"\toprule" in table.latex()


def test_an_interval_that_misses_is_not_praised_for_being_narrow(swept):
    summary = swept.summary.copy()
    summary.loc[summary["estimator"] == "pooled", ["width", "coverage", "coverage_mcse"]] = 0.001, 0.2, 0.05
    view = simstudy.view(
        type(swept)(**{name: getattr(swept, name) for name in swept.__dataclass_fields__} | {"summary": summary})
    )
    table = view.table("aauc", measures=["width"])
    assert set(table.shown["Estimator"][table.bold.any(axis=1)]) == {"sp_normal"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX Live is not installed")
@pytest.mark.parametrize("width", [1, 2])
def test_pdflatex_compiles_every_table_with_no_overfull_box(swept, here, width):
    long = "A very long name for an estimator, with α ≥ 5% & Łódź — " + "W" * 40
    titles = {"pooled": long, "sp_normal": HOSTILE, "aauc": "AUC₁ [in µg/L] для 試", "effect": "δ*"}
    pieces = []
    for view in simstudy.view(swept, width=width), simstudy.view(swept, width=width, titles=titles):
        sections = first_screen(view, figures := Figures(view)) + _details(view, figures)
        tables = [table for section in sections for table in section.tables]
        for columns in ["estimator"], ["size", "estimator"], ["measure", "effect"], ["scenario"]:
            tables.append(view.table("aauc", columns=columns))
        tables.append(view.table("aroc", rows=["measure"], columns=["size"], measures=["bias", "model_se_error"]))
        pieces += [*(table.latex() for table in tables), design_files(design(view))["tables/design.tex"]]
    every_letter = ["".join(map(chr, range(start, start + 32))) for start in range(32, 0x2300, 32)]
    room = view.table().room
    pieces.append(Table("", "", pd.DataFrame({"Letters": every_letter, "Again": every_letter}), room=room).latex())
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    preamble += rf"\setlength{{\textwidth}}{{{COLUMN}pt}}" * (width == 1)
    (here / "all.tex").write_text(preamble + r"\begin{document}" + "\\clearpage\n".join(pieces) + r"\end{document}")
    for _ in range(2):  # a longtable finds its widths in the first run
        done = subprocess.run(
            ["pdflatex", "-interaction=nonstopmode", "all"], capture_output=True, text=True, errors="replace"
        )
    assert re.findall(r"(?m)^(?:!|Overfull|.*Float too large).*", done.stdout) == [] and done.returncode == 0

import pandas as pd
import pytest
from support import assert_refused

from simstudy.report.style import colours
from simstudy.store.parts import parts

HOSTILE = "=<script>$\\x_|&%"


@pytest.mark.slow
def test_the_report_of_a_sweep_with_no_spread_one_replicate_and_odd_labels(cli, write, here):
    cli("init", ".")
    write(
        "conf/odd.yaml",
        f"""
        replicates: 1
        sizes: [30x30]
        scenarios: [IV, heavy: {{effect: [1, 2]}}]
        estimators: {{knn: {{}}, '{HOSTILE}': {{method: sp_normal, resamples: 20}}}}
        threshold_fpfs: [0.25]
        versus: knn
        """,
    )
    assert cli("run", "odd", "--jobs", 1).out == "Report: results/odd/report.html\n"
    folder = here / "results/odd"
    page = (folder / "report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page and "Unfinished" not in page and "http" not in page
    for name in (
        "ermse_aroc",
        "curves_30x30",
        "thresholds_30x30",
        "ermse_threshold_0.25",
        "sweep_heavy_effect",
        "versus_ermse",
    ):
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    assert page.count("data:image/png") == len(list(folder.glob("figures/*.png")))
    versus = pd.read_csv(folder / "tables/versus.csv").query("estimand == 'aauc' and scenario != 'IV'")
    bias = pd.read_parquet(folder / "scores.parquet").query("estimand == 'aauc' and scenario != 'IV'")
    expected = bias.pivot(index="scenario", columns="estimator", values="bias")
    pd.testing.assert_series_equal(
        versus["bias"], expected[HOSTILE] - expected["knn"], check_index=False, check_names=False
    )
    assert_refused(cli("report", folder, "--versus", "knm"), "did you mean 'knn'")

    write("results/odd/figures/mine.png", "")
    parts(folder)[0].unlink()
    assert cli("report", folder, "--jobs", 1).code == 0
    for name in "report.html", "tables/aroc.md", "tables/aroc.tex":
        assert "Unfinished study" in (folder / name).read_text()
    assert [path.name for path in folder.glob("figures/*")] == ["mine.png"]


def test_a_built_in_keeps_its_colour_in_any_company():
    crowd = colours(["mine", "kernel", "yours", "bnp"])
    assert crowd["bnp"] == colours(["bnp"])["bnp"] and len(set(crowd.values())) == 4


def test_no_two_of_many_estimators_share_a_colour():
    assert len(set(colours(["bnp", *(f"knn(k={k})" for k in range(40))]).values())) == 41

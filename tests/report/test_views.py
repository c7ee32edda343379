import pandas as pd
import pytest
from PIL import Image
from support import FIXTURES, assert_refused

import simstudy


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_view_selects_orders_renames_and_leaves_the_results_alone(cli, write, swept, here):
    view = write(
        "view.yaml",
        """
        estimators: [sp_normal, pooled]
        estimands: [aauc]
        where: {drift: 3}
        titles: {sp_normal: "Normal <α>", aauc: Adjusted area}
        figures: heat
        width: 1
        format: [tiff, svg]
        """,
    )
    before = contents(swept.folder)
    outcome = cli("report", swept.folder, view, "dpi=100", "sizes=[160x160,40x40]", "--out", "paper", "--jobs", 1)
    assert outcome.out == "Report: paper/report.html\n" and contents(swept.folder) == before
    assert sorted(path.name for path in here.glob("paper/figures/*")) == ["heat_aauc.svg", "heat_aauc.tiff"]
    with Image.open("paper/figures/heat_aauc.tiff") as picture:
        assert picture.width == 350
    rows = pd.read_csv("paper/tables/aauc.csv")
    assert rows["estimator"].tolist() == ["sp_normal", "pooled"] * 4 and set(rows["drift"]) == {3}
    assert rows["n_healthy"].tolist()[:4] == [160, 160, 40, 40]
    page = (here / "paper/report.html").read_text()
    assert "Normal &lt;α&gt; has the least error" in page and "sp_empirical" not in page
    assert page.index("Ranking</h2>") < page.index("<img") < page.index("Aims.") < page.index("<details")
    assert "Adjusted area" in (here / "paper/tables/aauc.md").read_text()


@pytest.mark.parametrize(
    "word, cause",
    [
        ("estimators=[poled]", "unknown estimator 'poled'; did you mean 'pooled'?"),
        ("~estimators.poled", "did you mean 'pooled'?"),
        ("scenarios=[shft]", "did you mean 'shift'?"),
        ("sizes=[11x11]", "unknown size '11x11'"),
        ("estimands=[auc]", "did you mean 'aauc'?"),
        ("estimator=[pooled]", "did you mean 'estimators'?"),
        ("titles.poled=P", "did you mean 'pooled'?"),
        ("titles.pooled=sp_normal", "pooled and sp_normal would both have the title"),
        ("where.efect=0", "did you mean 'effect'?"),
        ("where.effect=2", "effect is never 2 in this study; choose from 0, 0.5"),
        ("facet=drfit", "did you mean 'drift'?"),
        ("figures=[violin]", "did you mean 'violins'?"),
        ("versus=poled", "did you mean 'pooled'?"),
        ("width=3", "give 1 or 2 journal columns"),
        ("format=gif", "format cannot be 'gif'"),
        ("table.rows=[sise]", "did you mean 'size'?"),
        ("table.measures=[coverge]", "did you mean 'coverage'?"),
        ("table.row=[size]", "did you mean 'rows'?"),
        ("targets.width.auc=0.1", "did you mean 'aauc'?"),
        ("targets.power=80", "targets.power cannot be 80"),
        ("view.yaml", "there is no file"),
    ],
)
def test_a_mistake_in_a_view_gets_one_line(cli, swept, here, word, cause):
    assert_refused(cli("report", swept.folder, word, "--out", "paper"), cause)
    assert not (here / "paper").exists()


def test_a_view_never_replaces_the_full_report(cli, swept):
    assert_refused(cli("report", swept.folder, "width=1"), "needs --out")
    assert_refused(cli("report", swept.folder, "width=1", "--out", swept.folder), "holds a study")


def test_a_view_ranks_only_the_estimators_that_it_has_and_shows_itself(swept):
    view = simstudy.view(swept, "~estimators.sp_normal", "where.drift=3", estimands="threshold_0.1")
    assert view.ranking()[["estimator", "best"]].to_numpy().tolist() == [["sp_empirical", 6], ["pooled", 0]]
    assert "sp_empirical has the least error. The next, pooled, has" in repr(view) and "gives no intervals" in repr(
        view
    )
    assert view._repr_html_().count("<img") == 1


def test_one_estimator_is_not_called_a_winner(swept):
    text = repr(simstudy.view(swept, estimators="sp_empirical"))
    assert "Only sp_empirical was scored" in text and "least error" not in text and "Worst coverage" not in text


def test_the_design_states_what_was_run(swept):
    text = simstudy.view(swept).design()
    for fact in (
        "Scenario shift: A normal marker that drifts with age.",
        "effect 0 or 0.5; drift 0 or 3, in all 4 combinations",
        "(10, 10), (40, 40) and (160, 160)",
        "12 datasets in each of the 12 cells",
        "sp_normal (resamples 40",
        "tested against 0.5",
        "95% intervals",
    ):
        assert fact in text


def test_a_folder_of_the_first_format_has_views_too():
    view = simstudy.view(next(FIXTURES.glob("format_1/**/study.yaml")).parent)
    assert (
        view.ranking()["relative_error"].min() >= 1 and "The area under the adjusted".lower() in view.design().lower()
    )

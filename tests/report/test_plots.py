import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib import rc_context
from matplotlib.colors import to_hex

import simstudy
from simstudy import InputError, plots
from simstudy.report.figure_list import Figures
from simstudy.report.study_page import _details


def panels(figure):
    return [axis for axis in figure.axes if axis.axison]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


@pytest.fixture(scope="module")
def one_cell(swept):
    return simstudy.view(swept, where={"effect": 0.5, "drift": 3}, sizes=["160x160"])


def test_a_lollipop_shows_each_mean_and_keeps_coverage_within_0_and_1(swept):
    figure = plots.lollipop(swept, "coverage", "aauc")
    rows = swept.summary.query("estimand == 'aauc'").dropna(subset="coverage")
    heads = np.concatenate([axis.collections[-1].get_offsets()[:, 1] for axis in panels(figure)])
    assert heads.tolist() == rows["coverage"].tolist() and legend(figure) == ["pooled", "sp_normal"]
    ((low, high),) = {axis.get_ylim() for axis in panels(figure)}
    assert 0 <= low <= heads.min() and high == 1


def test_a_tidy_table_is_drawn_in_the_callers_theme(swept):
    table = pd.read_parquet(swept.folder / "scores.parquet").query("effect == 0 and drift == 0")
    with rc_context():
        sns.set_theme(style="darkgrid", palette=["#123456", "#abcdef", "#fedcba"])
        (axis,) = panels(plots.violins(table, "bias", "aauc"))
    assert to_hex(axis.get_facecolor()) == "#eaeaf2"
    assert [to_hex(each.get_facecolor()[0]) for each in axis.collections[:3]] == ["#123456", "#abcdef", "#fedcba"]
    first = table.query("estimand == 'aauc' and estimator == 'pooled' and n_healthy == 10")["bias"]
    outline = axis.collections[0].get_paths()[0].vertices[:, 1]
    assert (outline.min(), outline.max()) == pytest.approx((first.min(), first.max()))


def test_every_line_of_a_sweep_can_be_told_from_the_others(swept):
    figure = plots.sweep(swept, "effect", "ermse", "aauc")
    assert [axis.get_title() for axis in panels(figure)] == ["drift=0", "drift=3"]
    for axis in panels(figure):
        assert len({(to_hex(line.get_color()), line.get_marker()) for line in axis.lines}) == len(axis.lines) == 9
    assert legend(figure)[3:] == ["n = 10, 10", "n = 40, 40", "n = 160, 160"]


def test_a_grids_axis_has_the_covariates_name(swept, one_cell):
    figure = plots.along_grid(one_cell, "bias", "threshold_0.1")
    rows = one_cell.rows(swept.curves).query("estimand == 'threshold_0.1' and estimator == 'pooled'")
    np.testing.assert_allclose(
        figure.axes[0].lines[0].get_xydata(), rows.assign(y=rows["mean"] - rows["truth"])[["at", "y"]]
    )
    assert figure.get_supxlabel() == "age" == plots.curves(one_cell, "threshold_0.1").get_supxlabel()


def test_a_zip_has_as_many_misses_on_top_as_the_coverage_says(one_cell):
    axis = plots.zip_plot(one_cell, "aauc", palette=["blue", "red"]).axes[0]
    missed = [to_hex(colour) == "#ff0000" for colour in axis.collections[0].get_colors()]
    assert missed == sorted(missed) and any(missed)
    assert 1 - np.mean(missed) == pytest.approx(one_cell.means("aauc")["coverage"].iloc[0])


def test_method_against_method_pairs_the_datasets(swept, one_cell):
    axis = plots.method_against_method(one_cell, "bias", "aauc", reference="sp_normal").axes[0]
    errors = (
        one_cell.rows(swept.scores)
        .query("estimand == 'aauc'")
        .pivot(index="replicate", columns="estimator", values="bias")
    )
    np.testing.assert_array_equal(axis.collections[0].get_offsets(), errors[["sp_normal", "pooled"]])


def test_a_heat_map_shows_ratios_and_flags_undercoverage(one_cell):
    rows = one_cell.means("threshold_0.1")
    texts = [text.get_text() for text in plots.heat(one_cell, "threshold_0.1").axes[0].texts]
    assert [text.split()[0] for text in texts] == [f"{each:.2f}" for each in rows["ermse"] / rows["ermse"].min()]
    assert [text.partition("▼")[2] for text in texts] == [f"{rows['coverage'].iloc[0]:.2f}", "", ""]


def test_a_nested_loop_has_every_cell_and_names_every_factor(swept):
    axis, below = plots.nested_loop(swept, "ermse", "aauc").axes
    rows = swept.summary.query("estimand == 'aauc' and estimator == 'pooled'").sort_values(
        ["n_healthy", "effect", "drift"]
    )
    assert axis.lines[0].get_ydata()[::2].tolist() == rows["ermse"].tolist()
    assert [text.get_text() for text in below.texts][1:] == ["effect: 0; 0.5", "drift: 0; 3"]


def test_the_size_that_reaches_a_power_is_written_on_its_plot(swept):
    view = simstudy.view(swept, where={"effect": 0.5, "drift": 0})
    written = [int(text.get_text()) for text in plots.against_size(view, "rejection", "aauc", target=0.8).axes[0].texts]
    assert written == view.sizes_needed("aauc").eval("n_healthy + n_diseased").tolist() and len(written) == 2


def test_many_estimators_get_named_rows_and_many_scenarios_a_row_for_each_value():
    rows = pd.MultiIndex.from_product([range(10), range(20), range(25)], names=["a", "b", "k"]).to_frame(index=False)
    rows = rows.assign(n_healthy=9, n_diseased=9, ermse=1 + rows["k"] / 10, estimator=rows["k"].map("knn(k={})".format))
    rows["scenario"] = [f"s(a={a}, b={b})" for a, b in zip(rows["a"], rows["b"], strict=True)]
    (axis,) = panels(plots.lollipop(rows[:25], "ermse"))
    assert [text.get_text() for text in axis.get_yticklabels()] == rows["estimator"][:25].tolist()
    assert len({to_hex(each) for each in axis.collections[-1].get_facecolors()}) == 25
    names = [text.get_text() for text in plots.heat(rows[rows["k"] < 3]).axes[0].get_yticklabels()]
    assert names == [*(f"a={a}" for a in range(10)), *(f"b={b}" for b in range(20))]


def test_figures_of_single_cells_wait_for_a_request_in_a_large_study(swept, monkeypatch):
    def kinds(**settings):
        view = simstudy.view(swept, estimands=["aauc"], **settings)
        return {plot.draw.func.__name__ for section in _details(view, Figures(view)) for plot in section.plots}

    monkeypatch.setattr("simstudy.report.figure_list._MOST_SCENARIOS", 3)
    assert kinds() == {"nested_loop", "sweep", "accuracy_by_time"} and kinds(figures=["violins"]) == {"violins"}


@pytest.mark.parametrize(
    "draw, cause",
    [
        (lambda results: plots.violins(results, "ermes"), "did you mean 'ermse'"),
        (lambda results: plots.heat(results, "auc"), "did you mean 'aauc'"),
        (lambda results: plots.lollipop(results, facet="efect"), "did you mean 'effect'"),
        (lambda results: plots.zip_plot(results, "aroc"), "of one number"),
        (lambda results: plots.curves(results, "aauc"), "nothing to draw"),
        (lambda results: plots.violins(results.summary, "ermse"), "`scores`, 'replicate'"),
        (lambda results: plots.lollipop(results.scores, "bias"), "several rows for one cell and estimator"),
    ],
)
def test_a_plot_says_what_it_cannot_draw(swept, draw, cause):
    with pytest.raises(InputError, match=cause):
        draw(swept)

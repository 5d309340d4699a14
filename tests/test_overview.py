"""The plots, the report and the workbook of many comparisons together."""

import html

import numpy as np
import openpyxl
import polars as pl
import pytest
from numpy.testing import assert_allclose
from studies import QUESTION, draw, frame

import rnadelta as rd

TIMES = ["3h", "12h", "24h"]
# Thirty genes each: always up, down late, and up and then down.
RESPONSES = np.repeat([[2, 2, 2], [0, 0, -2], [2, 0, -2]], 30, axis=0)
SETS = {
    name: [f"g{gene}" for gene in range(start, start + 30)]
    for name, start in [("steady", 0), ("late", 30), ("turning", 60), ("idle", 200)]
}


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(5)
    rows = [(t, c, d) for t in sorted(TIMES) for c in ("treated", "control") for d in "abcd"]
    samples = pl.DataFrame(rows, schema=["time", "condition", "donor"], orient="row")
    samples = samples.with_columns(sample=pl.format("s{}", pl.int_range(pl.len())))
    means = rng.lognormal(6, 0.7, (900, 1)) * np.tile(rng.lognormal(0, 0.4, (900, 4)), 6)
    for column, (time, condition, _) in enumerate(rows):
        means[:90, column] *= 2.0 ** (RESPONSES[:, TIMES.index(time)] * (condition == "treated"))
    return frame(draw(rng, means, 0.01)), samples


@pytest.fixture(scope="module")
def results(study):
    return rd.compare(*study, **QUESTION, pair="donor", by="time", title="A <b>course</b>")


def directions(results):
    return np.array(
        [
            (own.table["log2FoldChange"].sign() * own.table["significant"]).fill_null(0)
            for _, own in results.items()
        ]
    )


def words(figure):
    return [html.unescape(own.text) for own in figure.layout.annotations]


def test_opposite_changes_are_not_shared(results):
    calls = directions(results)
    shared = [[int((a * b > 0).sum()) for b in calls] for a in calls]
    assert (calls[0] * calls[2] < 0).sum() >= 25
    assert sorted(words(results.plot.overlap())) == sorted(map(str, np.ravel(shared)))


def test_the_upset_plot_counts_each_combination(results):
    calls = directions(results).T
    kinds, sizes = np.unique(calls[calls.any(axis=1)], axis=0, return_counts=True)
    figure = results.plot.upset()
    drawn = np.zeros((len(kinds), 3))
    for trace in figure.data:
        for name, row in zip(trace.x, trace.y, strict=True) if trace.name in ("up", "down") else []:
            drawn[-int(row), TIMES.index(name)] = 1 if trace.name == "up" else -1
    found = dict(zip(map(tuple, drawn), map(int, words(figure)), strict=True))
    assert found == dict(zip(map(tuple, kinds), sizes, strict=True))


def test_genes_differ_only_where_their_difference_is_significant(results):
    figure = results.plot.fold_changes("3h", "24h")
    kinds = {trace.name.split(" (")[0]: trace for trace in figure.data}
    assert set(SETS["late"] + SETS["turning"]) <= set(kinds["differ"].text)
    assert len(set(SETS["steady"]) & set(kinds["called in both"].text)) >= 27
    changes = dict(results["24h"].table["gene_id", "log2FoldChange"].rows())
    assert_allclose(kinds["differ"].y, [changes[gene] for gene in kinds["differ"].text])
    with pytest.raises(rd.InputError, match="no comparison is named '6h'"):
        results.plot.fold_changes("3h", "6h")


def test_each_pattern_has_its_profile_and_its_pathway(results):
    figure, table = results.plot.patterns(SETS), results.patterns()
    assert list(figure.layout.xaxis.ticktext) == TIMES
    profiles = [trace.y for trace in reversed(figure.data) if trace.mode == "markers"]
    assert_allclose(profiles, table.select(pl.selectors.starts_with("lfc")).rows())
    assert {own.partition(": ")[2] for own in words(figure)} >= {"steady", "late", "turning"}


def test_pathways_have_their_direction_in_each_comparison(results):
    cells = results.plot.pathways(SETS).data[0]
    signs = dict(zip(cells.y, np.sign(cells.z).tolist(), strict=True))
    assert list(cells.x) == TIMES
    assert (signs["steady"], signs["turning"][::2]) == ([1, 1, 1], [1, -1])


def test_a_course_joins_its_means_without_the_donors(results):
    figure = results.plot.course("g60")
    assert list(figure.layout.xaxis.ticktext) == TIMES
    assert "donor taken out" in figure.layout.title.subtitle.text
    control, treated, *points = figure.data
    assert_allclose(np.log2(np.divide(treated.y, control.y)), RESPONSES[60], atol=0.4)
    assert_allclose(np.log(control.y), np.log(points[0].y).reshape(3, 4).mean(axis=1))


def test_gene_plots_take_out_what_least_squares_does(study):
    counts, samples = study
    samples = samples[3:]
    result = rd.compare(counts, samples, **QUESTION, covariates=["donor", "time"])

    def heights(**options):
        points = [own for own in result.plot.gene("g5", **options).data if own.mode == "markers"]
        found = {name: y for own in points for name, y in zip(own.text, own.y, strict=True)}
        return np.log([found[name] for name in samples["sample"]])

    raw = heights(keep_covariates=True)
    others = samples["donor", "time"].to_dummies(drop_first=True).to_numpy().astype(float)
    others -= others.mean(axis=0)
    groups = samples["condition"].to_dummies().to_numpy()
    effects = np.linalg.lstsq(np.hstack([groups, others]), raw)[0][2:]
    assert_allclose(heights(), raw - others @ effects, atol=1e-3)


def test_subjects_stay_in_where_they_are_the_replicates(study):
    counts, samples = study
    samples = samples.with_columns(cow=pl.col("condition") + pl.col("donor"))
    result = rd.compare(counts, samples, **QUESTION, pair="cow", assume_independent=True)
    assert not result.plot.gene().layout.title.subtitle.text


def test_a_list_of_genes_drops_none(results):
    figure = results["3h"].plot.gene(["g1", "g40", "g70"])
    assert words(figure) == ["g70", "g40", "g1"]
    assert figure.data[-1].y == results["3h"].plot.gene("g1").data[-1].y


def test_a_level_has_one_colour_in_every_figure(study):
    counts, samples = study
    samples = samples.with_columns(drug=pl.col("time").replace_strict(TIMES, ["x", "none", "y"]))
    results = rd.compare(counts, samples, condition="drug", reference="none", each_target=True)
    figures = [results.plot.pca(), results["x"].plot.heatmap(), results["y"].plot.library_sizes()]
    named = [own for figure in figures for own in figure.data if own.name in ("x", "none", "y")]
    assert len(named) == 9
    assert len({(own.name, own.marker.color) for own in named}) == 3
    assert figures[0].layout.legend.title.text == "drug"


@pytest.mark.parametrize(
    ("contrast", "title"),
    [
        ("(time[12h] + time[24h]) / 2 - time[3h]", "the mean of 12h and 24h vs 3h"),
        ("time[12h] + time[24h] - 2 * time[3h]", "12h + 24h vs 2 × 3h"),  # noqa: RUF001
    ],
)
def test_titles_are_words(study, contrast, title):
    result = rd.compare(*study, design="~ donor + time + condition", contrast=contrast)
    assert result.summary["comparison"]["title"] == title


def test_the_workbook_has_the_patterns_and_the_title(results, tmp_path):
    results.write(tmp_path / "all.xlsx")
    book = openpyxl.load_workbook(tmp_path / "all.xlsx")
    others = ["Comparisons", "Side by side", "Patterns", "Samples", "Methods"]
    assert book.sheetnames == TIMES + others
    assert list(book["Methods"].values)[1] == ("all", "Title", "A <b>course</b>")
    assert book.properties.title == "A <b>course</b>"
    wide = pl.read_excel(tmp_path / "all.xlsx", sheet_name="Side by side")
    assert wide.columns == results.wide().columns
    assert wide["pattern"][:80].null_count() == 0


def test_a_notebook_shows_the_answer_as_text(results):
    assert "course" in results._repr_html_()
    assert "<b>" not in results._repr_html_()
    top = results["3h"].table.sort("pvalue", nulls_last=True)["gene_id"][0]
    assert f">{top}</td>" in results["3h"]._repr_html_()


def test_a_screen_shows_its_strongest_drugs_in_detail(tmp_path):
    rng = np.random.default_rng(6)
    drugs = np.array(["DMSO"] * 6 + [f"d{number}" for number in range(60)] * 2)
    means = np.repeat(rng.lognormal(5, 1, (300, 1)), len(drugs), axis=1)
    means[:40, drugs == "d57"] *= 5
    samples = pl.DataFrame({"sample": [f"s{n}" for n in range(len(drugs))], "drug": drugs})
    counts = frame(draw(rng, means, 0.02))
    results = rd.compare(counts, samples, condition="drug", reference="DMSO", each_target=True)
    assert len(results["d57"].plot.heatmap().data[0].x) == 8
    with pytest.warns(UserWarning, match="12 comparisons that call most"):
        results.write_figures(tmp_path / "figures")
    assert len(list(tmp_path.glob("figures/*/volcano.svg"))) == 12
    results.write_report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count('<p class="name">') == 12
    results.write(tmp_path / "all.xlsx")
    sheets = pl.read_excel(tmp_path / "all.xlsx", sheet_id=0)
    assert next(iter(sheets)) == "d57"
    assert sheets["Comparisons"].height == 60
    assert sheets["Called genes"].height == results.table["significant"].sum()
    assert sheets["Samples"].height == len(drugs)


def test_a_joint_test_has_its_patterns_in_the_order_of_time(study):
    result = rd.compare(
        *study, **QUESTION, design="~ donor + time * condition", contrast="time:condition"
    )
    layout = result.plot.patterns().layout
    assert (list(layout.xaxis.ticktext), layout.title.subtitle.text) == (TIMES, "Measured from 3h")

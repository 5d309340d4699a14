import html
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.cluster import hierarchy

import rnadelta as rd

QUESTION = {"condition": "condition", "reference": "control"}
EVERY_RUN = {
    "volcano",
    "ma",
    "heatmap",
    "gene",
    "pca",
    "correlations",
    "library_sizes",
    "boxes",
    "bias",
}
METHODS = {
    "nb": ({"pair": "subject"}, {"pvalues", "dispersion"}),
    "bayes": ({"pair": "subject"}, {"traces", "mixture", "prob_de", "fdr"}),
    "poisson-lrt": ({"assume_poisson": True}, {"pvalues"}),
    "audic-claverie": ({"assume_poisson": True}, {"pvalues"}),
    "compound-poisson": ({}, {"pvalues", "differences"}),
}
ALL = EVERY_RUN.union(*(own for _, own in METHODS.values()))


@pytest.fixture(scope="module")
def study():
    return rd.simulate(genes=1200, replicates=8)


@pytest.fixture(scope="module")
def results(study):
    counts = study.counts.with_columns(gene_name=pl.col("gene_id").str.replace("gene", "NAME"))
    return {
        method: rd.compare(counts, study.samples, **QUESTION, method=method, **options)
        for method, (options, _) in METHODS.items()
    }


def genes_tested(result):
    return result.table.drop_nulls("log2FoldChange")


def normalised(study, result):
    """The tested genes' normalised counts, worked out from the summary."""
    sizes = {row["sample"]: row["effective_size"] for row in result.summary["scaling_factors"]}
    scale = np.mean(list(sizes.values()))
    counts = study.counts.filter(result.table["log2FoldChange"].is_not_null())
    return counts.select(pl.col(name) * scale / size for name, size in sizes.items())


def stabilised(study, result):
    """The tested genes' values from `normalize --vst`."""
    sizes = pl.DataFrame(result.summary["scaling_factors"])
    values = rd.normalize(study.counts, sizes, library_size="effective_size", vst=True)
    return values.filter(result.table["log2FoldChange"].is_not_null()).drop("gene_id")


def joined(traces, field):
    return np.concatenate([trace[field] for trace in traces])


@pytest.mark.parametrize("method", METHODS)
def test_each_method_has_its_plots_with_labelled_axes(results, method):
    own = EVERY_RUN | METHODS[method][1]
    for name in own:
        figure = getattr(results[method].plot, name)()
        assert figure.data, name
        assert figure.layout.title.text
        assert figure.layout.xaxis.title.text
        assert figure.layout.yaxis.title.text or figure.layout.yaxis.ticktext
    for name in ALL - own:
        with pytest.raises(rd.InputError, match=f"this {method} result has no such plot"):
            getattr(results[method].plot, name)()


def test_slow_imports_wait_until_they_are_needed():
    code = "import sys, rnadelta; sys.exit('plotly' in sys.modules or 'numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_volcano_holds_every_tested_gene_by_name(results):
    result = results["nb"]
    traces = result.plot.volcano().data
    rows = result.table[joined(traces, "customdata")]
    assert sorted(rows["gene_id"]) == sorted(genes_tested(result)["gene_id"])
    assert_allclose(joined(traces, "x"), rows["log2FoldChange"])
    assert_allclose(joined(traces, "y"), -rows["pvalue"].log10())
    assert list(joined(traces, "text")) == [
        f"{name} ({id})" for name, id in rows["gene_name", "gene_id"].rows()
    ]
    assert [len(trace.x) for trace in traces[1:]] == [
        result.summary["genes"][side] for side in ("down", "up")
    ]


def test_components_and_correlations_are_numpys(study, results):
    logs = stabilised(study, results["nb"])
    figure = results["nb"].plot.pca()
    values = logs[list(joined(figure.data[1:], "text"))].to_numpy()
    top = values[np.argsort(values.var(axis=1))[-500:]]
    _, singular, directions = np.linalg.svd(
        top - top.mean(axis=1, keepdims=True), full_matrices=False
    )
    for component, axis in enumerate("xy"):
        scores = singular[component] * directions[component]
        assert_allclose(abs(joined(figure.data[1:], axis)), abs(scores), atol=0.01)
        share = singular[component] ** 2 / (singular**2).sum()
        assert f"{share:.1%}" in figure.layout[f"{axis}axis"].title.text
    cells = results["nb"].plot.correlations().data[0]
    expected = np.corrcoef(logs[list(cells.x)].to_numpy().T)
    np.fill_diagonal(expected, np.nan)
    assert_allclose(np.array(cells.z, dtype=float), expected)


def test_boxes_show_quartiles_before_and_after(study, results):
    before, after = results["nb"].plot.boxes().data[::2]
    raw = study.counts.filter(results["nb"].table["pvalue"].is_not_null())
    for box, counts in (before, raw), (after, normalised(study, results["nb"])):
        expected = np.quantile(
            np.log2(counts[list(box.x)].to_numpy() + 1), [0.25, 0.5, 0.75], axis=0
        )
        assert_allclose([box.q1, box.median, box.q3], expected)


def test_lines_join_each_individuals_counts(study, results):
    name = genes_tested(results["nb"])["gene_name"][5]
    heights = np.array(
        results["nb"].plot.gene(name, keep_covariates=True).data[0].y, dtype=float
    ).reshape(-1, 3)
    counts = normalised(study, results["nb"]).row(5, named=True)
    order = study.samples.sort("subject", "condition")["sample"]
    assert_allclose(heights[:, :2].ravel(), [counts[sample] + 1 for sample in order])
    with pytest.raises(rd.InputError, match="no gene has the id or name 'TP53'"):
        results["nb"].plot.gene("TP53")


def test_bias_is_the_share_called_in_each_decile(results):
    genes = genes_tested(results["nb"]).with_columns(length=pl.int_range(pl.len()).reverse() + 200)
    traces = results["nb"].plot.bias(genes["gene_id", "length"]).data
    edges = np.arange(1, 10) * genes.height // 10
    for trace, column in zip(traces, ["baseMean", "length"], strict=True):
        called = genes.sort(column)["significant"].to_numpy()
        assert_allclose(trace.y, [decile.mean() for decile in np.split(called, edges)])


def test_overlap_counts_the_shared_top_genes(results):
    lists = [
        results[name].table.sort("pvalue", nulls_last=True)[:50] for name in ("nb", "poisson-lrt")
    ]
    shared = len(set(lists[0]["gene_id"]) & set(lists[1]["gene_id"]))
    figure = results["nb"].plot.overlap(results["poisson-lrt"], top=50)
    own = str(50 - shared)
    assert [label.text for label in figure.layout.annotations] == [
        str(shared),
        own,
        "nb",
        own,
        "poisson-lrt",
    ]
    assert set(results["nb"].plot.overlap(results["nb"]).data[0].y) == {1}


def test_bayes_curves_follow_the_fit(results):
    result = results["bayes"]
    fit, probabilities = result.summary["fit"], genes_tested(result)["probDE"]
    bars, _, changed = result.plot.mixture().data
    density = stats.norm.pdf(changed.x, fit["mu1"] / np.log(2), fit["sigma1"] / np.log(2))
    assert_allclose(changed.y, density * fit["pi1"] * sum(bars.y) * (bars.x[1] - bars.x[0]))
    curve = result.plot.fdr().data[0]
    assert curve.y[curve.x.index(0.5)] == pytest.approx(
        1 - probabilities.filter(probabilities > 0.5).mean()
    )
    chain = result.plot.traces().data[0]
    assert_allclose(chain.y, result.posterior["pi1"][0][np.array(chain.x, dtype=int)])


def test_the_fits_to_the_differences_are_scipys(results):
    result = results["compound-poisson"]
    genes, mean, size = (result.summary["fit"]["up"][key] for key in ("genes", "mean", "size"))
    bars, compound, poisson = result.plot.differences().data[3:]
    edges = 2 ** np.arange(len(bars.y) + 1)
    assert list(bars.y) == list(np.histogram(genes_tested(result)["difference"], edges)[0])
    for curve, law in (
        (compound, stats.nbinom(size, size / (size + mean))),
        (poisson, stats.poisson(mean)),
    ):
        assert_allclose(curve.y, -genes * np.diff(law.sf(edges - 1)), atol=1e-5)


def test_agreement_has_a_bar_for_each_normalisation(study):
    check = rd.replicates(study.counts, study.samples, condition="condition")
    rows = check.agreement.filter(
        condition="control", test="likelihood-ratio", level=0.01, replicates=8
    )
    bars = check.plot().data[0]
    assert list(zip(bars.text, bars.y, strict=True)) == rows["normalization", "share"].rows()


def test_markup_in_an_id_is_escaped(study):
    odd = "<a href='x'>$a$ %{x} &amp;</a>"
    result = rd.compare(
        study.counts.with_columns(gene_id=odd + pl.col("gene_id")), study.samples, **QUESTION
    )
    label = result.plot.ma().data[0].text[0]
    assert html.unescape(label).startswith(odd)
    assert not set(label) & set("<>$%")


def test_the_heat_map_takes_both_directions_and_clusters_as_scipy_does(study, results):
    result = results["nb"]
    cells = result.plot.heatmap(20, keep_covariates=True).data[0]
    ranked = result.table.filter("significant").sort("pvalue")
    sides = ranked.group_by(pl.col("log2FoldChange").sign().alias("side")).head(10)
    assert sorted(cells.y) == sorted(sides["gene_name"])
    values = stabilised(study, result).with_columns(name=genes_tested(result)["gene_name"])
    by_name = values.select("name", *cells.x).rows_by_key("name", unique=True)
    scores = stats.zscore([by_name[name] for name in cells.y], axis=1, ddof=1)
    assert_allclose(cells.z, scores, atol=0.02)
    for points in np.array(cells.z), np.array(cells.z).T:
        # In the order shown, every cluster of SciPy's tree is an unbroken run.
        for node in hierarchy.to_tree(hierarchy.average(points), rd=True)[1]:
            assert np.ptp(node.pre_order()) + 1 == node.count


def test_the_heat_map_takes_out_each_subjects_mean(study, results):
    result = results["nb"]
    figure = result.plot.heatmap(genes=genes_tested(result)["gene_id"][0])
    values = (
        stabilised(study, result)[0].unpivot(variable_name="sample").join(study.samples, "sample")
    )
    values = values.select("sample", pl.col("value") - pl.col("value").mean().over("subject"))
    expected = stats.zscore([dict(values.rows())[name] for name in figure.data[0].x], ddof=1)
    assert_allclose(figure.data[0].z[0], expected, atol=0.02)
    assert figure.layout.title.subtitle.text == "With the effect of subject taken out"


def test_bars_above_the_heat_map_name_the_right_samples(study, results):
    cells, *bars = results["nb"].plot.heatmap(columns="condition", by_group=True).data
    groups = study.samples.rows_by_key("condition", named=True)
    assert [bar.name for bar in bars] == ["control", "treated"]
    assert list(cells.x) == list(joined(bars, "x"))
    assert all(set(bar.x) == {row["sample"] for row in groups[bar.name]} for bar in bars)


@pytest.mark.parametrize(
    "levels",
    [
        ["0", "2", "4", "24"],
        ["day 1", "day 2", "day 10", "day 21"],
        ["0", "30min", "2h", "1d"],
        ["-7", "-1", "0.5", "3"],
    ],
)
def test_a_series_of_levels_ascends(study, levels):
    samples = study.samples.with_columns(time=pl.Series(levels * 4))
    question = {"condition": "time", "reference": levels[1], "target": levels[3]}
    result = rd.compare(study.counts[:200], samples, assume_independent=True, **question)
    assert list(result.plot.gene().layout.xaxis.ticktext) == levels


@pytest.mark.parametrize("donors", ["donor", "(1|donor)"])
def test_two_factors_are_named_and_subjects_stay_joined(study, donors):
    answers = {"infected": ["no", "yes"] * 8, "primed": ["no", "no", "yes", "yes"] * 4}
    samples = study.samples.select("sample", donor=pl.Series(sorted("abcd" * 4))).hstack(
        pl.DataFrame(answers)
    )
    design = {"design": f"~ infected * primed + {donors}", "contrast": "infected:primed"}
    result = rd.compare(study.counts[:300], samples, **design)
    figure = result.plot.gene()
    assert figure.layout.xaxis.title.text == "infected"
    assert [trace.name for trace in figure.data if trace.showlegend] == ["same donor", "no", "yes"]
    assert figure.layout.legend.title.text == "primed"
    assert sum(place is None for place in figure.data[0].x) == 8
    legend = [
        (own.legendgrouptitle.text, own.name) for own in result.plot.pca().data if own.showlegend
    ]
    assert legend == [("infected", "no"), (None, "yes"), ("primed", "no"), (None, "yes")]


def test_a_number_gets_an_axis_a_curve_and_shades(study):
    time = np.tile([0, 2, 4, 24], 4)
    samples = study.samples.select("sample", time=time)
    rising = dict(zip(samples["sample"], np.round(500 * 2 ** (time / 8)).astype(int), strict=True))
    counts = pl.concat(
        [pl.DataFrame({"gene_id": "rising", **rising}), study.counts[:300]], how="diagonal_relaxed"
    )
    result = rd.compare(
        counts, samples, design="~ number(time)", contrast="time", normalization="none"
    )
    curve, points = result.plot.gene("rising").data
    assert list(points.x) == sorted(time)
    assert_allclose(curve.y, 500 * 2 ** (np.array(curve.x) / 8) + 1, rtol=0.01)
    assert list(result.plot.pca().data[0].marker.color) == sorted(time)


def test_a_contrast_colours_every_level_of_its_factor(study):
    samples = study.samples.with_columns(site=pl.Series(list("abcd" * 4)))
    question = {"design": "~ site", "contrast": "site[b] - site[a]"}
    result = rd.compare(study.counts, samples, assume_independent=True, **question)
    assert [trace.name for trace in result.plot.pca().data] == list("abcd")
    assert [trace.name for trace in result.plot.pca("condition").data] == ["control", "treated"]


def test_a_batch_that_the_sheet_lacks_shows_as_hidden_variation():
    study = rd.simulate(setting="unpaired", genes=1200, replicates=8)
    batch = study.samples.filter(pl.int_range(pl.len()) % 3 == 0)["sample"].to_list()
    shift = pl.Series(np.random.default_rng(1).lognormal(0, 0.5, study.counts.height))
    counts = study.counts.with_columns((pl.col(batch) * shift).round())
    bars = rd.compare(counts, study.samples, **QUESTION).plot.hidden_variation().data
    in_batch = np.isin(joined(bars, "x"), batch)
    assert abs(np.corrcoef(in_batch, joined(bars, "y"))[0, 1]) > 0.9


def test_long_names_that_differ_in_the_middle_stay_distinct():
    counts, samples, _ = rd.simulate(genes=200, replicates=3)
    names = {name: f"Patient_cohort_2024_{name}_sorted_markdup_final" for name in samples["sample"]}
    samples = samples.with_columns(pl.col("sample").replace(names))
    result = rd.compare(counts.rename(names), samples, condition="condition", reference="control")
    assert result.plot.library_sizes().layout.xaxis.ticktext == tuple(f"…{name}…" for name in names)

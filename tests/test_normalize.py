import io

import numpy as np
import polars as pl
import pytest
from studies import draw, frame

import rnadelta as rd


def matrix(table):
    return table.drop("gene_id").to_numpy()


@pytest.mark.parametrize("name", ["airway", "pasilla", "marioni", "tcga_kirc_mirna", "yeast48"])
def test_factors_match_edger_and_deseq2(shared, rscript, name):
    path = shared / "data" / name / "counts.tsv.gz"
    code = f"""
        counts <- as.matrix(read.delim("{path}", row.names = 1))
        factors <- cbind(calcNormFactors(counts), estimateSizeFactorsForMatrix(counts))
        write.table(format(factors, digits = 15), quote = FALSE, row.names = FALSE)
    """
    tmm, ratios = np.loadtxt(io.StringIO(rscript(code, "edgeR", "DESeq2")), skiprows=1).T
    ours = rd.normalize(path, factors=True)["norm_factor"]
    np.testing.assert_allclose(ours, tmm, rtol=1e-6)
    ours = rd.normalize(path, factors=True, normalization="median-ratio")["size_factor"]
    np.testing.assert_allclose(ours, ratios, rtol=1e-6)


def test_compare_filters_and_scales_as_edger_does(shared, rscript):
    folder = shared / "data" / "pasilla"
    code = f"""
        sheet <- read.delim("{folder}/samples.tsv")
        counts <- read.delim("{folder}/counts.tsv.gz", row.names = 1)[sheet$sample]
        y <- DGEList(counts, group = sheet$condition)
        y <- calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE])
        cat(nrow(y), format(y$samples$norm.factors, digits = 15))
    """
    genes, *factors = map(float, rscript(code, "edgeR").split())
    summary = rd.compare(
        folder / "counts.tsv.gz",
        folder / "samples.tsv",
        condition="condition",
        reference="untreated",
    ).summary
    assert summary["genes"]["tested"] == genes
    ours = [sample["norm_factor"] for sample in summary["scaling_factors"]]
    np.testing.assert_allclose(ours, factors, rtol=1e-6)


def test_cpm_gives_every_sample_the_mean_library():
    counts = rd.simulate(genes=500).counts
    totals = matrix(rd.normalize(counts, normalization="cpm")).sum(axis=0)
    np.testing.assert_allclose(totals, matrix(counts).sum(axis=0).mean())


def test_none_leaves_counts_alone_and_log_adds_one():
    counts = rd.simulate(genes=500).counts
    assert (matrix(rd.normalize(counts, normalization="none")) == matrix(counts)).all()
    logs = matrix(rd.normalize(counts, normalization="none", log=True))
    np.testing.assert_allclose(logs, np.log2(matrix(counts) + 1), atol=1e-12)


def test_quantile_maps_to_the_median_of_sorted_columns_and_keeps_ties():
    counts = pl.DataFrame(
        {"gene_id": list("abcd"), "x": [1, 20, 3, 40], "y": [8, 2, 60, 4], "z": [5, 5, 9, 70]}
    )
    normalized = rd.normalize(counts, normalization="quantile")
    np.testing.assert_allclose(normalized["x"], [2, 9, 4, 60])
    np.testing.assert_allclose(normalized["y"], [9, 2, 60, 4])
    np.testing.assert_allclose(normalized["z"], [3, 3, 9, 60])


def test_given_sizes_take_the_place_of_a_normalisation():
    study = rd.simulate(genes=200, replicates=2)
    sizes = np.array([1e6, 2e6, 3e6, 2e6])
    sheet = study.samples.with_columns(depth=sizes)
    normalized = matrix(rd.normalize(study.counts, sheet, library_size="depth"))
    np.testing.assert_allclose(normalized, matrix(study.counts) * sizes.mean() / sizes)


@pytest.mark.parametrize("normalization", ["tmm", "cpm", "quantile", "median-ratio", "none"])
def test_nb_takes_every_normalisation(normalization):
    study = rd.simulate(genes=1000)
    table = rd.compare(
        study.counts,
        study.samples,
        condition="condition",
        reference="control",
        pair="subject",
        normalization=normalization,
    ).table
    found = study.truth.filter(table["significant"])["changed"]
    assert found.sum() > 40
    assert found.mean() > 0.85


@pytest.mark.parametrize("depth", [0.05, 0.005])
def test_a_far_shallower_library_gets_its_true_size(depth):
    rng = np.random.default_rng(1)
    depths = np.repeat([1, depth], 4)
    counts = draw(rng, rng.lognormal(3, 1.5, (10_000, 1)) * depths, 0.1)
    sizes = rd.normalize(frame(counts), factors=True)["effective_size"].to_numpy()
    errors = np.log2(sizes / depths)
    assert abs(errors[4:].mean() - errors[:4].mean()) < 0.06

import json

import mpmath
import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import rnadelta as rd

METHODS = ["poisson-lrt", "audic-claverie"]


def study(counts, sizes, reference):
    """Counts and a sheet whose first `reference` samples are condition a."""
    names = [f"s{index}" for index in range(len(sizes))]
    table = pl.DataFrame(np.asarray(counts, float), schema=names, orient="row")
    table = table.insert_column(0, pl.Series("gene_id", [f"g{row}" for row in range(len(table))]))
    sizes = np.asarray(sizes, float)
    conditions = ["a"] * reference + ["b"] * (len(sizes) - reference)
    return table, pl.DataFrame({"sample": names, "condition": conditions, "size": sizes})


def compare(inputs, method, **options):
    options = {"filter": "none", "assume_counts": True} | options
    return rd.compare(*inputs, condition="condition", reference="a", method=method, **options)


def lanes(sizes, genes=3000, seed=1):
    rng = np.random.default_rng(seed)
    return rng.poisson(np.outer(rng.lognormal(3, 2, genes), sizes))


def wide_range(ratio):
    """Pairs of counts from 0 to 1e10, from the middle of their distribution to its far tails."""
    rng = np.random.default_rng(2)
    first = np.floor(10 ** rng.uniform(-0.5, 10, 1500))
    z = rng.normal(0, 1, len(first)) * rng.choice([0.1, 1, 10], len(first))
    second = np.round(first * ratio + z * np.sqrt((first + 1) * ratio * (1 + ratio))).clip(0)
    return np.c_[first, second][first + second > 0]


def public(shared, name):
    return shared / "data" / name / "counts.tsv.gz", shared / "data" / name / "samples.tsv"


@pytest.mark.parametrize("ratio", [1, 0.37, 1e-3, 250])
def test_likelihood_ratio_matches_mpmath(ratio):
    counts = wide_range(ratio)
    table = compare(study(counts, [1e6, 1e6 * ratio], 1), "poisson-lrt", library_size="size").table

    def exact(x, y):
        expected = (mpmath.mpf(x) + y) / (1 + mpmath.mpf(ratio))
        terms = [n * mpmath.log(n / e) for n, e in [(x, expected), (y, expected * ratio)] if n]
        return float(mpmath.erfc(mpmath.sqrt(abs(sum(terms)))))

    with mpmath.workdps(50):
        expected = [exact(x, y) for x, y in counts.tolist()]
    np.testing.assert_allclose(table["pvalue"], expected, rtol=1e-8, atol=1e-300)


@pytest.mark.parametrize("ratio", [1, 0.37, 1e-3, 250])
def test_predictive_test_matches_scipy(ratio):
    counts = wide_range(ratio)
    inputs = study(counts, [1e6, 1e6 * ratio], 1)
    table = compare(inputs, "audic-claverie", library_size="size").table
    law, seen = stats.nbinom(counts[:, 0] + 1, 1 / (1 + ratio)), counts[:, 1]
    expected = np.minimum(1, 2 * np.minimum(law.cdf(seen), law.sf(seen - 1)))
    np.testing.assert_allclose(table["pvalue"], expected, rtol=1e-8, atol=1e-290)
    np.testing.assert_array_equal(table["predictedLow"], law.ppf(0.01))
    np.testing.assert_array_equal(table["predictedHigh"], law.ppf(0.99))


def test_the_papers_interval_and_its_level():
    inputs = study([[1512, 6236], [15117, 6236]], [1, 1], 1)
    table = compare(inputs, "audic-claverie", normalization="none").table
    assert table.select("predictedLow", "predictedHigh").rows() == [(1387, 1643), (14716, 15525)]
    table = compare(inputs, "audic-claverie", normalization="none", p_cutoff=0.1).table
    assert table["predictedHigh"][0] == stats.nbinom.ppf(0.95, 1513, 0.5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("normalization", ["tmm", "cpm", "quantile", "median-ratio"])
def test_unequal_technical_replicates_keep_their_error_rate(method, normalization):
    sizes = [1, 2, 0.7, 1.5, 1]
    result = compare(study(lanes(sizes), sizes, 3), method, normalization=normalization)
    assert 0.02 < (result.table["pvalue"] < 0.05).mean() < 0.075
    assert not result.summary["warnings"]


@pytest.mark.parametrize("method", METHODS)
def test_statuses(method):
    counts = lanes([1] * 4)
    counts[:3] = [[0, 0, 20, 24], [0, 0, 0, 0], [100, 400, 100, 100]]
    table = compare(study(counts, [1] * 4, 2), method).table
    assert table["status"][:3].to_list() == ["zero_in_one_group", "no_reads", "replicates_disagree"]
    assert table["pvalue"][0] < 1e-10
    assert 5 < table["log2FoldChange"][0] < 8
    assert table["pvalue"][1] is None
    assert table["agreementReference"][2] < 1e-30 < table["agreementTarget"][2]


@pytest.mark.parametrize("method", METHODS)
def test_biological_replicates_are_refused(method):
    simulated = rd.simulate(genes=500, replicates=2)
    options = {"condition": "condition", "reference": "control", "method": method}
    with pytest.raises(rd.InputError, match=r"disagree on \d+.*method='nb'.*assume_poisson=True"):
        rd.compare(simulated.counts, simulated.samples, **options)
    forced = rd.compare(simulated.counts, simulated.samples, assume_poisson=True, **options)
    assert "Expect many false calls" in repr(forced)


def test_no_replicates_are_said_to_be_two_libraries():
    assert "these two libraries only" in repr(compare(study(lanes([1, 1]), [1, 1], 1), METHODS[0]))


def test_replicate_tests_match_scipy():
    sizes = np.array([1, 2, 0.7, 1.5, 1])
    counts = lanes(sizes, 400) + 1
    result = rd.replicates(*study(counts, sizes, 4), condition="condition", library_size="size")
    assert "one sample" in result.summary["notes"][-1]
    table, counts, sizes = result.table, counts[:, :4], sizes[:4]
    total = counts.sum(axis=1, keepdims=True)
    g = 2 * special.xlogy(counts, counts / (total * sizes / sizes.sum())).sum(axis=1)
    np.testing.assert_allclose(table["pvalue"], stats.chi2.sf(g, 3), rtol=1e-8)
    law = stats.nbinom(total - counts + 1, 1 - sizes / sizes.sum())
    each = 2 * np.minimum(law.cdf(counts), law.sf(counts - 1))
    np.testing.assert_allclose(table["predictivePvalue"], (4 * each.min(axis=1)).clip(0, 1), 1e-8)
    extreme = np.arange(len(counts)), table["extremeSample"].str.slice(1).cast(int).to_numpy()
    np.testing.assert_allclose(each[extreme].clip(0, 1), each.min(axis=1).clip(0, 1), 1e-8)
    np.testing.assert_array_equal(table["extremeCount"], counts[extreme])
    np.testing.assert_array_equal(table["predictedHigh"], law.ppf(0.99)[extreme])
    assert result.agreement.height == 6 * 2 * 3 * 4


def test_replicates_needs_some():
    with pytest.raises(rd.InputError, match="no replicates"):
        rd.replicates(*study(lanes([1, 1]), [1, 1], 1), condition="condition")


def test_marioni_lanes_agree(shared, cli, tmp_path):
    counts, samples = public(shared, "marioni")
    shares, summary = tmp_path / "shares.tsv", tmp_path / "summary.json"
    done = cli(
        *["replicates", counts, "--samples", samples, "--condition", "condition"],
        *["--agreement", shares, "--summary", summary, "--output", tmp_path / "genes.tsv"],
    )
    assert done.stderr.splitlines()[-1].startswith("Verdict: Counting noise only")
    assert json.loads(summary.read_text())["biological_variation"] is False
    table = pl.read_csv(shares, separator="\t")
    table = table.filter(test="likelihood-ratio", replicates=5, level=0.01)
    for normalization, published in [("cpm", [0.985, 0.989]), ("none", [0.963, 0.976])]:
        ours = table.filter(normalization=normalization)["share"]
        np.testing.assert_allclose(ours, published, atol=0.001)


@pytest.mark.parametrize("normalization", ["tmm", "cpm", "quantile", "median-ratio", "none"])
def test_marioni_lanes_pass(shared, normalization):
    options = {"reference": "kidney", "method": "poisson-lrt", "normalization": normalization}
    result = rd.compare(*public(shared, "marioni"), condition="condition", **options)
    assert result.summary["genes"]["significant"] > 5000


@pytest.mark.parametrize(
    ("name", "level"), [("arabidopsis", "mock"), ("wnv", "mock"), ("yeast48", "WT")]
)
def test_under_half_the_genes_agree_in_three_biological_replicates(shared, name, level):
    counts, samples = public(shared, name)
    sheet = pl.read_csv(samples, separator="\t").filter(condition=level)
    sheet = sheet.filter(qc="clean") if "qc" in sheet.columns else sheet
    result = rd.replicates(counts, sheet.head(3), condition="condition", normalization="cpm")
    assert result.verdict.startswith("Biological variation")
    (evidence,) = result.summary["conditions"]
    assert 0.355 < 1 - evidence["disagreeing"] / evidence["genes"] < 0.495

import pickle

import numpy as np
import polars as pl
import pytest
from studies import frame, sheet

import rnadelta as rd

DESIGN = {"condition": "condition", "pair": "subject"}


def paired(pairs=8, genes=2000, seed=1):
    """Individuals differ, and a tenth of the genes respond."""
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(5, 1.2, (genes, 1)) * rng.lognormal(0, 0.25, (genes, pairs))
    change = np.exp((rng.random((genes, 1)) < 0.1) * rng.normal(0, 1, (genes, 1)))
    means = np.hstack([levels, levels * change])
    return rng.poisson(means * rng.lognormal(0, 0.15, means.shape))


def flags(checks):
    return dict(checks.table.filter(pl.col("flags") != "").select("sample", "flags").iter_rows())


def exchanged(samples, column, first, second):
    labels = samples[column].to_list()
    labels[first], labels[second] = labels[second], labels[first]
    return samples.with_columns(pl.Series(column, labels))


@pytest.mark.parametrize("pairs", [2, 3, 8, 150])
def test_a_clean_study_has_no_flags(pairs):
    checks = rd.qc(frame(paired(pairs, genes=800)), sheet(2 * pairs), **DESIGN)
    assert (flags(checks), checks.warnings) == ({}, [])


def test_measures_match_numpy():
    counts = paired()
    counts[:300, 0] = 0
    table = rd.qc(frame(counts)).table
    assert table["reads"].to_list() == list(counts.sum(axis=0))
    assert table["genes_seen"].to_list() == list((counts > 0).sum(axis=0))
    top = np.sort(counts, axis=0)[-50:].sum(axis=0) / counts.sum(axis=0)
    np.testing.assert_allclose(table["top50_share"], top)


@pytest.mark.parametrize("pairs", [4, 20])
def test_components_and_variation_match_numpy(pairs):
    counts = frame(paired(pairs, genes=400) + 30)
    samples = sheet(2 * pairs).with_columns(age=pl.Series(np.linspace(1.5, 9, 2 * pairs)))
    checks = rd.qc(counts, samples, **DESIGN)
    values = rd.normalize(counts, vst=True).drop("gene_id").to_numpy()
    values = values - values.mean(axis=1, keepdims=True)
    _, lengths, axes = np.linalg.svd(values, full_matrices=False)
    np.testing.assert_allclose(checks.table["PC1"].abs(), lengths[0] * abs(axes[0]), atol=1e-6)
    for column, explained in checks.variation.select("column", "explained").iter_rows():
        design = samples.select(column) if column == "age" else samples[column].to_dummies()
        design = np.c_[np.ones(2 * pairs), design.to_numpy()]
        residuals = values.T - design @ np.linalg.lstsq(design, values.T)[0]
        variance = (residuals**2).sum() / (2 * pairs - np.linalg.matrix_rank(design))
        assert explained == pytest.approx(1 - variance * (2 * pairs - 1) / (values**2).sum())


@pytest.mark.parametrize("pairs", [4, 8, 150])
def test_exchanged_individuals_are_named_with_their_match(pairs):
    samples = exchanged(sheet(2 * pairs), "subject", 0, pairs - 1)
    checks = rd.qc(frame(paired(pairs, genes=800)), samples, **DESIGN)
    involved = (0, pairs - 1, pairs, 2 * pairs - 1)
    assert flags(checks) == {f"s{index}": "wrong_individual" for index in involved}
    assert checks.table["best_match"][0] == "p0"


def test_individuals_that_are_alike_are_not_guessed_at():
    counts = np.hstack([paired(seed=1)[:, :8], paired(16, seed=1)[:, 24:]])
    checks = rd.qc(frame(counts), sheet(16), **DESIGN)
    assert flags(checks) == {}
    assert any("does not tell the individuals" in note for note in checks.notes)


def test_exchanged_conditions_are_named():
    checks = rd.qc(frame(paired()), exchanged(sheet(16), "condition", 2, 10), **DESIGN)
    wrong = checks.table.filter(pl.col("flags").str.contains("wrong_condition"))
    assert wrong.select("sample", "best_condition").rows() == [
        ("s2", "control"),
        ("s10", "treated"),
    ]


def test_copies_outliers_and_shallow_libraries():
    counts, rng = paired(), np.random.default_rng(3)
    counts[:, 1] = counts[:, 0]
    counts[:, 4] = rng.binomial(counts[:, 4], 0.03)
    counts[:, 12] = counts[:, 12] * rng.lognormal(0, 0.8, len(counts))
    checks = rd.qc(frame(counts), sheet(16).drop("subject"), condition="condition")
    expected = {"s0": "duplicate", "s1": "duplicate", "s4": "low_depth", "s12": "outlier"}
    assert flags(checks) == expected
    assert checks.table["duplicate_of"][:2].to_list() == ["s1", "s0"]


@pytest.mark.parametrize("markers", [["XIST", "RPS4Y1", "DDX3Y"], ["Xist", "Eif2s3y", "Ddx3y"]])
def test_a_wrong_sex_is_named(markers):
    counts, is_male = paired(), np.arange(16) % 2
    counts[:3] = np.array([1 - is_male, is_male, is_male]) * 300
    ids = pl.Series("gene_id", markers + [f"g{index}" for index in range(3, len(counts))])
    samples = sheet(16).with_columns(Sex=pl.Series(["M", "M", "NA", "M"] + ["F", "M"] * 6))
    checks = rd.qc(frame(counts).with_columns(ids), samples, condition="condition")
    assert flags(checks) == {"s0": "wrong_sex"}


@pytest.mark.parametrize("counts", [[[1, 2]], [[5, 5, 5], [7, 7, 7]], [[1, 0], [0, 1]]], ids=str)
def test_tiny_tables_say_what_was_not_checked(counts, tmp_path):
    checks = rd.qc(frame(np.array(counts)))
    checks.write_report(tmp_path / "qc.html")
    assert any("too few" in note for note in checks.notes)


def test_the_command_and_python_agree(cli, tmp_path):
    counts, samples = frame(paired()), exchanged(sheet(16), "subject", 0, 1)
    samples = samples.with_columns(pl.col("subject").replace("p0", "<b>p0</b>"))
    counts.write_csv(tmp_path / "counts.csv")
    samples.write_csv(tmp_path / "samples.csv")
    design = "--samples samples.csv --condition condition --pair subject"
    outputs = "-o qc.parquet --variation columns.tsv --report qc.html"
    done = cli("qc", "counts.csv", *design.split(), *outputs.split(), cwd=tmp_path)
    checks = pickle.loads(pickle.dumps(rd.qc(counts, samples, **DESIGN)))
    assert pl.read_parquet(tmp_path / "qc.parquet").equals(checks.table)
    assert repr(checks) in done.stderr + done.stdout
    page = (tmp_path / "qc.html").read_text()
    assert "matches" in page
    assert "<b>p0" not in page
    for name in ("reads", "genes_seen", "top50_share", "scatter", "identity"):
        heights = [height for bars in checks.plot(name).data for height in bars.y]
        assert sorted(heights) == pytest.approx(checks.table[name].sort().to_list(), abs=1e-3)
    shares = checks.variation["explained"].to_list()
    assert list(checks.plot("variation").data[0].x) == pytest.approx(shares, abs=1e-3)
    assert np.shape(checks.plot("distances").data[0].z) == (16, 16)
    assert sum(len(points.x) for points in checks.plot("pca").data) >= 16


@pytest.mark.parametrize(("name", "column"), [("pickrell", "condition"), ("gtex_cortex", "sex")])
def test_the_sex_of_real_samples_is_found_with_and_without_xist(shared, name, column):
    folder = shared / "data" / name
    counts = pl.read_csv(folder / "counts.tsv.gz", separator="\t")
    stated = pl.read_csv(folder / "samples.tsv", separator="\t")
    counts, stated = counts.select("gene_id", *stated["sample"]), stated[column].str.to_lowercase()
    assert (rd.qc(counts).table["inferred_sex"].str.head(1) == stated.str.head(1)).all()
    inferred = rd.qc(counts.filter(pl.col("gene_id") != "ENSG00000229807")).table["inferred_sex"]
    is_right = inferred.str.head(1) == stated.str.head(1)
    # In `pickrell`, reads of X genes were counted on Y, which leaves the women open.
    assert is_right.mean() == 1 if name == "gtex_cortex" else is_right.mean() > 0.35
    assert (~is_right & (inferred != "")).sum() <= 2


def test_silent_y_genes_make_a_study_of_females():
    counts = 30 * paired()
    counts[:3] = 0
    ids = ["RPS4Y1", "DDX3Y", "KDM5D"] + [f"g{index}" for index in range(3, len(counts))]
    checks = rd.qc(frame(counts).with_columns(gene_id=pl.Series(ids)))
    assert set(checks.table["inferred_sex"]) == {"female"}


@pytest.fixture(scope="module")
def tissues():
    """Two tissues of the same subjects, with two subjects exchanged in the second."""
    samples = pl.concat([sheet(16), exchanged(sheet(16), "subject", 0, 1)]).with_columns(
        sample=pl.format("s{}", pl.row_index()), tissue=pl.Series(["gut"] * 16 + ["lung"] * 16)
    )
    return frame(np.hstack([paired(seed=1), paired(seed=2)])), samples


@pytest.mark.parametrize(
    "design",
    [
        {"condition": "condition", "pair": "subject", "covariates": "tissue"},
        {"design": "~ tissue * condition + (1|subject)"},
        {"condition": "condition", "pair": "subject", "by": "tissue"},
    ],
    ids=["covariate", "design", "by"],
)
def test_the_design_is_taken_as_in_compare(tissues, design):
    counts, samples = tissues
    assert any("covariates='tissue'" in text for text in rd.qc(*tissues, **DESIGN).warnings)
    checks = rd.qc(counts, exchanged(samples, "condition", 2, 10), **design)
    assert {"s2", "s10"} <= flags(checks).keys()
    assert not any("not in the design" in text for text in checks.warnings)


def test_each_group_is_checked_on_its_own(tissues, cli, tmp_path):
    counts, samples = tissues
    checks = pickle.loads(pickle.dumps(rd.qc(counts, samples, **DESIGN, by="tissue")))
    lung = rd.qc(counts, samples.filter(tissue="lung"), **DESIGN)
    assert checks.table.filter(tissue="lung").drop("tissue").equals(lung.table)
    assert checks.groups["lung"].plot().data
    assert checks.warnings == [f"In 'lung': {text}" for text in lung.warnings] != []
    with pytest.raises(rd.InputError, match="'gut'"):
        checks.plot()
    counts.write_csv(tmp_path / "counts.csv")
    samples.write_csv(tmp_path / "samples.csv")
    words = "--samples samples.csv --condition condition --pair subject --by tissue"
    cli("qc", "counts.csv", *words.split(), "-o", "qc.parquet", "--report", "qc.html", cwd=tmp_path)
    assert pl.read_parquet(tmp_path / "qc.parquet").equals(checks.table)
    assert "lung: Principal components" in (tmp_path / "qc.html").read_text()


def test_a_group_of_one_sample_is_named(tissues):
    counts, samples = tissues
    samples = samples.with_columns(tissue=pl.Series(["skin"] + ["gut"] * 31))
    checks = rd.qc(counts, samples, condition="condition", by="tissue")
    assert list(checks.groups) == ["gut"]
    assert checks.warnings[0].startswith("'skin' was not checked")

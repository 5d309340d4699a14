"""One comparison among many groups, and screens."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studies import draw, frame

import rnadelta as rd

QUESTION = {"condition": "drug", "reference": "d0"}


def screen(dispersions, genes=2000, wells=3, seed=1, changed=0.1):
    """A drug for each dispersion, of which `d1` changes some genes. Also gives those genes."""
    rng, drug = np.random.default_rng(seed), np.repeat(np.arange(len(dispersions)), wells)
    effects = rng.normal(0, 0.7, genes) * (rng.random(genes) < changed)
    means = np.exp(rng.normal(6, 1, (genes, 1)) + np.outer(effects, drug == 1))
    counts = draw(rng, means, np.array(dispersions)[drug] * 6 / rng.chisquare(6, (genes, 1)))
    sheet = pl.DataFrame({"drug": [f"d{own}" for own in drug]})
    return counts, sheet.with_columns(sample=pl.format("s{}", pl.int_range(pl.len()))), effects != 0


@pytest.mark.parametrize("others", [0.005, 0.03, 0.2], ids=["quieter", "alike", "noisier"])
def test_other_groups_add_calls_however_much_they_vary(others):
    counts, sheet, changed = screen([0.03] * 2 + [others] * 4, genes=6000)
    among = rd.compare(frame(counts), sheet, target="d1", **QUESTION)
    alone = rd.compare(frame(counts), sheet[:6], **QUESTION).table
    assert among.summary["fit"]["tested_samples"] == sheet["sample"][:6].to_list()
    assert (
        among.table["significant"].filter(changed).sum()
        > alone["significant"].filter(changed).sum()
    )
    assert 0.035 < (among.table["pvalue"].filter(~changed) < 0.05).mean() < 0.06


@pytest.mark.parametrize("drugs", [2, 3])
@pytest.mark.parametrize(
    "design", [{}, {"pair": "donor"}, {"design": "~ drug + (1|donor)"}, {"design": "~ drug * age"}]
)
def test_a_shared_fit_answers_for_any_reference_as_a_single_run_does(drugs, design):
    counts, sheet, _ = screen([0.02] * drugs, genes=300, wells=4)
    sheet = sheet.with_columns(donor=pl.format("p{}", pl.int_range(pl.len()) % 4))
    sheet = sheet.with_columns(age=np.random.default_rng(1).normal(size=len(sheet)))
    model = rd.fit(frame(counts), sheet, condition="drug", **design)
    for reference, target in [("d0", "d1"), ("d1", "d0")]:
        question = {"reference": reference, "target": target}
        alone = rd.compare(frame(counts), sheet, condition="drug", **design, **question)
        assert_frame_equal(model.test(**question).table, alone.table)


def test_a_covariate_is_still_estimated_from_the_other_groups():
    counts, sheet, _ = screen([0.02] * 6, changed=0)
    age = np.random.default_rng(1).normal(size=18) + 3 * (np.arange(18) // 3 == 1)
    sheet = sheet.with_columns(age=age)
    table = rd.compare(frame(counts), sheet, target="d1", covariates=["age"], **QUESTION).table
    design = np.c_[np.eye(6).repeat(3, axis=0), age]
    best = np.linalg.lstsq(design, np.log2(counts.T + 0.5), rcond=None)[0]
    assert table["lfcClassical"].std() < 1.07 * np.std(best[1] - best[0])
    assert 0.03 < (table["pvalue"] < 0.05).mean() < 0.065


@pytest.fixture(scope="module")
def plates():
    """More drugs than a design may have columns, on twelve plates that each have their controls."""
    counts, sheet, changed = screen([0.02] * 540, genes=250, wells=2, changed=0.2)
    drug = np.arange(1080) // 2
    plate, is_control = drug // 45, drug % 45 == 0
    counts = np.random.default_rng(1).poisson(
        counts * np.random.default_rng(2).lognormal(0, 0.3, (250, 12))[:, plate]
    )
    sheet = sheet.with_columns(
        plate=pl.Series([f"p{own}" for own in plate]),
        drug=pl.when(pl.Series(is_control)).then(pl.lit("d0")).otherwise("drug"),
    )
    return frame(counts), sheet, changed


def test_a_screen_gives_what_single_runs_give(plates):
    counts, sheet, changed = plates
    question = {"covariates": ["plate"], **QUESTION}
    results = rd.compare(counts, sheet, each_target=True, **question)
    assert results.table.height == 528 * 250
    assert len(repr(results).splitlines()) < 40
    first = results["d1"]
    assert first.summary["samples"]["used"] == ["s0", "s1", "s2", "s3"]
    assert first.table["significant"].filter(changed).mean() > 0.3
    assert 0.035 < (results.table.filter(pl.col("contrast") != "d1")["pvalue"] < 0.05).mean() < 0.06
    single = rd.compare(counts, sheet, target="d1", **question)
    assert_frame_equal(first.table.select(single.table.columns), single.table)
    sets = {"changed": counts["gene_id"].filter(changed).to_list()}
    assert_frame_equal(first.test_sets(sets).table, single.test_sets(sets).table)


def test_a_target_that_cannot_be_tested_does_not_stop_the_others():
    counts, sheet, _ = screen([0.02] * 4, genes=300)
    sheet = sheet.with_columns(plate=pl.when(drug="d3").then(pl.lit("b")).otherwise(pl.lit("a")))
    results = rd.compare(frame(counts), sheet, each_target=True, covariates=["plate"], **QUESTION)
    assert results.table["contrast"].unique().sort().to_list() == ["d1", "d2"]
    assert "confounded with 'plate'" in repr(results)


def test_strong_evidence_looks_strong(shared):
    files = [shared / "data" / "airway" / name for name in ("counts.tsv.gz", "samples.tsv")]
    result = rd.compare(*files, condition="condition", reference="control", pair="subject")
    assert result.table["padj"].min() < 5e-5


@pytest.mark.parametrize("genes", [1, 8, 60])
@pytest.mark.parametrize("pair", [None, "donor"])
def test_a_few_genes_are_enough(genes, pair):
    counts, sheet, _ = screen([0.02] * 3, genes=genes, wells=4)
    sheet = sheet.with_columns(donor=pl.format("p{}", pl.int_range(12) % 2))
    results = rd.compare(frame(counts), sheet, each_target=True, pair=pair, **QUESTION)
    assert results.table["pvalue"].is_between(0, 1).sum() == 2 * genes

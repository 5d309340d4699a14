"""Studies on which a default can go badly wrong: stored cases, and simulated ones of each kind."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from studies import QUESTION, draw, frame, sheet, two_groups

import rnadelta as rd


@pytest.fixture
def case(shared):
    def run(name, study=None, **options):
        folder = shared / "cases" / "statistics"
        files = (folder / name / "counts.tsv.gz", folder / name / "samples.tsv")
        if study:
            files = (shared / "data" / study / "counts.tsv.gz", folder / f"{name}.tsv")
        return rd.compare(*files, **{"condition": "condition", "reference": "a", **options})

    return run


def calls(result):
    return result.summary["genes"]["significant"]


@pytest.mark.parametrize(
    ("name", "study", "options", "least"),
    [
        ("crc18_six_pairs", "crc18", {"reference": "normal", "pair": "subject"}, 3900),
        ("bottomly_four", "bottomly", {"reference": "DBA2J"}, 370),
        ("graded_treatment", None, {}, 380),
        ("macrophage_incomplete", "macrophage", {"reference": "naive", "pair": "subject"}, 4000),
    ],
)
def test_real_treatments_are_kept(case, name, study, options, least):
    result = case(name, study, **options)
    classical = result.table.filter(pl.col("padjClassical") < 0.05)
    assert calls(result) >= least
    assert classical["significant"].mean() > 0.88
    assert (classical["log2FoldChange"] / classical["lfcClassical"]).median() > 0.9


@pytest.mark.parametrize(
    ("name", "reference"),
    [("bottomly", "DBA2J"), ("pasilla", "untreated"), ("pig_rfi", "line1"), ("gtex_cortex", "ACC")],
)
def test_whole_studies_with_weak_treatments_keep_their_calls(shared, name, reference):
    files = [shared / "data" / name / file for file in ("counts.tsv.gz", "samples.tsv")]
    result = rd.compare(*files, condition="condition", reference=reference)
    assert calls(result) > 0.9 * result.summary["fit"]["classical"]["significant"]


def test_given_sizes_are_never_recentred(case):
    result = case("spike_ins", library_size="spike")
    assert result.table["log2FoldChange"].median() == pytest.approx(-0.9, abs=0.05)
    assert calls(result) > 3400


@pytest.mark.parametrize(
    ("name", "study", "options"),
    [
        ("third_group", None, {"target": "b"}),
        ("pairs_not_declared", None, {}),
        (
            "macrophage_arms",
            "macrophage",
            {"condition": "arm", "reference": "A", "pair": "subject", "covariates": ["condition"]},
        ),
    ],
)
def test_nothing_is_called_where_nothing_changed(case, name, study, options):
    result = case(name, study, **options)
    assert calls(result) == result.summary["fit"]["classical"]["significant"] == 0


def test_alike_samples_gain_nothing_from_being_overruled(case):
    """Taking the likeness for hidden variation would give thousands of false calls."""
    with pytest.raises(rd.InputError, match="far more alike"):
        case("alike_samples")
    result = case("alike_samples", assume_independent=True)
    assert not result.summary["fit"]["hidden_variation"]["adjusted"]
    assert calls(result) <= 100


def test_a_batch_outside_the_design_is_named(case):
    result = case("unrecorded_batch")
    [omitted] = result.summary["fit"]["omitted_columns"]
    assert (omitted["column"], omitted["surviving_classical_calls"]) == ("batch", 0)
    assert omitted["surviving_calls"] < 0.01 * result.table["significant"].sum()
    assert any(
        "'batch'" in text and "no call survives" in text for text in result.summary["warnings"]
    )


def test_a_shifted_bulk_is_reported_with_its_remedy(case):
    result = case("one_sided")
    shift = result.summary["fit"]["shift"]
    assert -0.3 < shift < -0.1
    assert any(
        f"{shift:+.2f}" in text and "library_size=" in text for text in result.summary["warnings"]
    )


@pytest.mark.parametrize(
    ("name", "reference", "column"),
    [("pasilla", "untreated", "type"), ("bottomly", "DBA2J", "batch")],
)
def test_hidden_factors_are_named_after_columns(shared, name, reference, column):
    files = [shared / "data" / name / file for file in ("counts.tsv.gz", "samples.tsv")]
    result = rd.compare(*files, condition="condition", reference=reference)
    first = result.summary["fit"]["hidden_variation"]["matches"][0]
    assert (first["factor"], first["column"]) == (1, column)
    assert f"follows the column '{column}'" in " ".join(result.summary["notes"])


def test_outliers_do_not_turn_calls_around(shared):
    """A dispersion that is given leaves no count out."""
    files = [shared / "data" / "crc18" / file for file in ("counts.tsv.gz", "samples.tsv")]
    question = {
        "condition": "condition",
        "reference": "normal",
        "target": "tumour",
        "pair": "subject",
    }
    ours, whole = (
        rd.compare(*files, **question).table,
        rd.compare(*files, dispersion=0.2, **question).table,
    )
    agrees = (ours["log2FoldChange"] * whole["log2FoldChange"] > 0).filter(
        ours["significant"] & (ours["status"] == "wild_count")
    )
    assert len(agrees) > 10
    assert agrees.mean() > 0.9


@pytest.mark.parametrize(
    "doses", [list(range(9)), [0, 0, 0, 1, 1, 1, 2, 2, 3], [0, 0, 1, 1, 2, 2, 4, 4, 8]]
)
def test_the_top_of_a_dose_series_is_kept(doses):
    rng = np.random.default_rng(1)
    counts = draw(rng, rng.lognormal(4, 1.5, (2000, 1)) * np.ones(9), 0.05)
    counts[0] = [2, 1, 3, 2, 5, 6, 40, 35, 800]
    samples = pl.DataFrame({"sample": [f"s{index}" for index in range(9)], "dose": doses})
    table = rd.compare(frame(counts), samples, design="~ number(dose)", contrast="dose").table
    assert table["status"][0] == "ok"
    assert table["pvalue"][0] < 1e-3


@pytest.mark.parametrize("hidden_variation", ["auto", "off"])
@pytest.mark.parametrize(
    "groups",
    [{"a": (4, 0.2), "b": (4, 0.2), "c": (16, 0.02)}, {"a": (30, 0.03), "b": (4, 0.2)}],
    ids=["quiet third group", "small noisy group"],
)
def test_groups_may_differ_in_variance(groups, hidden_variation):
    rng, genes = np.random.default_rng(1), 8000
    means = rng.lognormal(5.5, 1, (genes, 1))
    parts = [
        draw(rng, means * np.ones(size), typical * 10 / rng.chisquare(10, (genes, 1)))
        for size, typical in groups.values()
    ]
    labels = [name for name, (size, _) in groups.items() for _ in range(size)]
    samples = pl.DataFrame(
        {"sample": [f"s{index}" for index in range(len(labels))], "group": labels}
    )
    question = {"condition": "group", "reference": "a", "target": "b"}
    result = rd.compare(
        frame(np.hstack(parts)), samples, hidden_variation=hidden_variation, **question
    )
    assert 0.035 < (result.table["pvalue"] < 0.05).mean() < 0.065
    assert calls(result) <= 2
    assert "times as much as the study's average" in " ".join(result.summary["notes"])


@pytest.mark.parametrize(("size", "is_lighter"), [(3, False), (5, True)])
def test_weights_never_reduce_a_group_to_two_samples(size, is_lighter):
    """Among three, one noisy library cannot be told from two that come from one individual."""
    rng = np.random.default_rng(1)
    means = rng.lognormal(6, 1, (2000, 1)) * np.ones(2 * size)
    means[:, 0] *= rng.lognormal(0, 0.6, 2000)
    result = two_groups(draw(rng, means, 0.02))
    [noisy] = result.summary["fit"]["noisy_libraries"]
    assert (noisy["sample"], noisy["weight"] < 1) == ("s0", is_lighter)
    assert calls(result) <= 2


def test_a_redundant_term_changes_nothing():
    rng = np.random.default_rng(1)
    hidden = rng.normal(0, 0.2, (3000, 3)) @ rng.normal(size=(3, 16))
    effects = np.outer(rng.normal(size=3000) * (rng.random(3000) < 0.1), np.arange(16) >= 8)
    counts = frame(draw(rng, np.exp(rng.normal(6, 1, (3000, 1)) + hidden + effects), 0.02))
    samples = sheet(16).with_columns(batch=pl.Series(list("xxxyyyzz") * 2))
    without, with_batch = (
        rd.compare(counts, samples, pair="subject", covariates=covariates, **QUESTION)
        for covariates in ([], ["batch"])
    )
    assert without.summary["fit"]["hidden_variation"]["adjusted"]
    assert_frame_equal(without.table, with_batch.table)


@pytest.mark.parametrize(
    ("codes", "kind"),
    [
        ([1, 1, 2, 2, 3, 3, 4], "4 categories"),
        ([101, 101, 205, 205, 310, 310, 417], "4 categories"),
        ([1, 1, 1, 1, 2, 2, 3], "3 categories"),
        ([31, 45, 52, 28, 60, 39, 45], "a number"),
        (["35%", "50%", "62%", "41%", "77%", "35%", "90%"], "a number"),
    ],
)
def test_codes_are_categories_although_a_sample_is_missing(codes, kind):
    counts = rd.simulate(genes=300, replicates=4).counts
    samples = pl.DataFrame({"sample": counts.columns[1:8], "x": codes})
    samples = samples.with_columns(condition=pl.Series(["control", "treated"] * 4)[:7])
    result = rd.compare(counts, samples, covariates=["x"], assume_independent=True, **QUESTION)
    assert f"'x' was taken as {kind}" in repr(result)

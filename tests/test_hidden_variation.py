"""What the default `nb` adds to the classical analysis."""

import numpy as np
import polars as pl
import pytest
from studies import draw, frame, sheet, two_groups

import rnadelta as rd


def study(seed, replicates=6, genes=4000, strength=0.3, changed=0.1):
    """Counts with three hidden factors, the true log2 fold changes, and the factors' scores."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(3, 2 * replicates)) * np.array([[1], [0.5], [0.4]])
    effects = rng.normal(size=genes) * (rng.random(genes) < changed)
    logs = rng.normal(5.5, 1.3, (genes, 1)) + strength * rng.normal(size=(genes, 3)) @ scores
    logs[:, replicates:] += np.log(2) * effects[:, None]
    return draw(rng, np.exp(logs), 0.03 * 8 / rng.chisquare(8, (genes, 1))), effects, scores


def calls(result, effects):
    """True and false ones."""
    called = result.table["significant"].to_numpy()
    true = (result.table["log2FoldChange"].to_numpy()[called] * effects[called] > 0).sum()
    return np.array([true, called.sum() - true])


def both(counts, paired=False):
    return [two_groups(counts, paired, hidden_variation=choice) for choice in ("auto", "off")]


@pytest.mark.parametrize(("replicates", "paired"), [(4, False), (6, True), (30, False), (30, True)])
def test_finds_more_at_the_stated_error(replicates, paired):
    studies = [study(seed, replicates) for seed in range(6)]
    (true, false), (classical, _) = sum(
        np.array([calls(result, effects) for result in both(counts, paired)])
        for counts, effects, _ in studies
    )
    assert true > 1.1 * classical
    assert false / (true + false) < 0.06


@pytest.mark.parametrize(("replicates", "genes"), [(2, 4000), (3, 300), (5, 4000), (20, 4000)])
def test_does_no_harm_on_independent_genes(replicates, genes):
    studies = [study(seed, replicates, genes, strength=0) for seed in range(6)]
    (true, false), (classical, _) = sum(
        np.array([calls(result, effects) for result in both(counts)])
        for counts, effects, _ in studies
    )
    assert true >= 0.98 * classical
    assert false / (true + false) < 0.08


@pytest.mark.parametrize(("replicates", "paired"), [(4, False), (6, True)])
def test_hidden_factors_alone_give_no_calls(replicates, paired):
    """One run's p-values depend on where its factors fell, so the runs are judged together."""
    results = [
        two_groups(study(seed, replicates, 1500, changed=0)[0], paired) for seed in range(20)
    ]
    assert sum(result.summary["genes"]["significant"] > 5 for result in results) <= 2
    assert 0.03 < np.mean([(result.table["pvalue"] < 0.05).mean() for result in results]) < 0.075


def test_keeps_a_treatment_that_moves_most_genes():
    counts, effects, _ = study(1, changed=1)
    adjusted, classical = both(counts)
    assert calls(adjusted, effects)[0] > 0.97 * calls(classical, effects)[0]
    assert not adjusted.summary["fit"]["hidden_variation"]["adjusted"]
    assert "Not adjusted for hidden variation" in " ".join(adjusted.summary["notes"])


def test_says_what_it_found():
    counts, _, scores = study(2, replicates=10)
    result = two_groups(counts)
    account = result.summary["fit"]["hidden_variation"]
    assert account["adjusted"]
    assert account["error_ratio"] < 0.8
    assert "Adjusted for hidden variation" in " ".join(result.summary["notes"])
    found = result.tables["hidden_scores"]["factor1"]
    assert abs(np.corrcoef(found, scores[0])[0, 1]) > 0.9
    assert [values[0] for values in account["scores"].values()] == found.to_list()


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("options", [{}, {"min_lfc": 0.3}, {"paired": True}])
def test_the_classical_columns_are_what_off_gives(noisy, options):
    counts, rng = study(1, strength=0.1)[0], np.random.default_rng(1)
    counts[:, 2] = rng.poisson(counts[:, 2] * rng.lognormal(0, 1.2 * noisy, len(counts)))
    default, off = (two_groups(counts, hidden_variation=own, **options) for own in ("auto", "off"))
    assert bool(default.summary["fit"]["noisy_libraries"]) == noisy
    beside = default.table.select("lfcClassical", "pvalueClassical", "padjClassical")
    assert beside.rows() == off.table.select("log2FoldChange", "pvalue", "padj").rows()
    ours, theirs = default.table["significant"], off.table["significant"]
    assert default.summary["fit"]["classical"] == {
        "significant": theirs.sum(),
        "gained": (ours & ~theirs).sum(),
        "lost": (theirs & ~ours).sum(),
    }


def test_p_values_do_not_depend_on_the_level_of_the_calls():
    strict, loose = (two_groups(study(1)[0], fdr=level) for level in (0.001, 0.2))
    assert strict.table["pvalue"].equals(loose.table["pvalue"])
    assert "adjusted for hidden variation" in strict.summary["methods"]
    assert "false discovery rate of 0.001" in strict.summary["methods"]


def test_estimate_error_and_statistic_tell_one_story():
    table = two_groups(study(3)[0]).table.drop_nulls("stat")
    np.testing.assert_allclose(
        table["log2FoldChange"] / table["lfcSE"], table["stat"], rtol=0.03, atol=0.03
    )


def test_a_joint_test_is_adjusted_too():
    counts, effects, _ = study(4, replicates=9)
    samples = sheet(18).with_columns(dose=pl.Series(["a", "b"] * 4 + ["a"] + ["c"] * 9))
    adjusted, classical = (
        rd.compare(
            frame(counts), samples, design="~ dose", contrast="dose", hidden_variation=choice
        )
        .table["significant"]
        .to_numpy()
        for choice in ("auto", "off")
    )
    assert (effects[adjusted] != 0).sum() > 1.1 * (effects[classical] != 0).sum()
    assert (effects[adjusted] == 0).mean() < 0.08


def test_unbalanced_batches_do_not_absorb_the_treatment():
    counts, effects, _ = study(5, replicates=8, changed=0.2)
    samples = sheet(16).with_columns(batch=pl.Series(list("aaaaabbc" + "abbccccc")))
    table = rd.compare(
        frame(counts), samples, condition="condition", reference="control", covariates=["batch"]
    ).table
    large = (np.abs(effects) > 0.5) & table["log2FoldChange"].is_not_null().to_numpy()
    slope = np.polyfit(effects[large], table["log2FoldChange"].to_numpy()[large], 1)[0]
    assert slope == pytest.approx(1, abs=0.04)


def test_shrunken_changes_are_closer_keep_their_sign_and_cover():
    counts, effects, _ = study(6)
    adjusted, classical = (
        result.table.with_columns(truth=effects).drop_nulls() for result in both(counts)
    )
    error = ((adjusted["lfcShrunk"] - adjusted["truth"]) ** 2).mean()
    assert error < 0.3 * ((classical["log2FoldChange"] - classical["truth"]) ** 2).mean()
    assert (adjusted["lfcShrunk"] / adjusted["log2FoldChange"]).is_between(0, 1).all()
    covered = adjusted.select(pl.col("truth").is_between("lfcLow", "lfcHigh")).to_series()
    assert covered.mean() > 0.94
    assert covered.filter(adjusted["significant"]).mean() > 0.93
    clear = adjusted.filter((pl.col("pvalue") - 0.05).abs() > 0.003)
    assert ((clear["lfcLow"] * clear["lfcHigh"] > 0) == (clear["pvalue"] < 0.05)).all()
    assert adjusted.select(pl.col("lfcShrunk").is_between("lfcLow", "lfcHigh").all()).item()


@pytest.mark.parametrize(("replicates", "paired"), [(3, False), (5, True), (15, False)])
def test_an_outlier_neither_makes_a_call_nor_hides_one(replicates, paired):
    counts, effects, _ = study(7, replicates, strength=0)
    clean = two_groups(counts, paired).table["significant"].to_numpy()
    hit = np.flatnonzero(counts.min(axis=1) > 30)[::12]
    counts[hit, hit % (2 * replicates)] *= 100
    result = two_groups(counts, paired)
    table = result.table[hit]
    assert (table["status"] == "wild_count").mean() > 0.7
    assert table["significant"].to_numpy()[effects[hit] == 0].mean() < 0.015
    assert table["significant"].to_numpy()[clean[hit]].mean() > 0.5
    assert "each had one outlying count" in " ".join(result.summary["notes"])


@pytest.mark.parametrize("replicates", [2, 3, 4, 10])
@pytest.mark.parametrize("paired", [False, True])
def test_a_spike_among_few_reads_is_no_call(replicates, paired):
    counts, *_ = study(9, replicates, strength=0, changed=0.5)
    backgrounds = np.repeat([0, 0.3, 2, 15], 5)[:, None]
    counts[:20] = np.random.default_rng(1).poisson(backgrounds, (20, 2 * replicates))
    counts[:20, -1] = 400
    table = two_groups(counts, paired, filter="none").table[:20]
    assert set(table["status"]) == {"wild_count"}
    assert not table["significant"].any()
    assert table["lfcSE"].is_between(0.05, 20).all()


@pytest.mark.parametrize("replicates", [3, 10])
def test_bayes_calls_no_spike(replicates):
    counts, *_ = study(9, replicates, 1000, strength=0)
    backgrounds = np.repeat([0, 0.3, 2, 15], 5)[:, None]
    counts[:20] = np.random.default_rng(1).poisson(backgrounds, (20, 2 * replicates))
    counts[:20, -1] = 500
    table = two_groups(counts, True, filter="none", method="bayes").table[:20]
    assert set(table["status"]) == {"wild_count"}
    assert table["probDE"].max() < 0.5


def test_a_high_count_on_the_fitted_line_is_no_outlier():
    rng, doses = np.random.default_rng(1), np.array([0, 1, 3, 10, 30, 100])
    means = rng.lognormal(5, 1, (2000, 1)) * np.ones(6)
    means[:200] *= 2 ** (6 * doses / 100)
    samples = sheet(6).with_columns(dose=doses)
    result = rd.compare(frame(draw(rng, means, 0.05)), samples, design="~ dose", contrast="dose")
    assert result.table["significant"][:200].mean() > 0.95
    assert "rising with dose" in repr(result)


def test_the_only_sample_of_a_group_is_never_an_outlier():
    counts = study(9, 3, strength=0)[0][:, :4]
    counts[0] = [20, 25, 18, 2000]
    result = rd.compare(frame(counts), sheet(6)[:4], condition="condition", reference="control")
    assert result.table["status", "significant"].row(0) == ("ok", True)


@pytest.mark.parametrize("paired", [False, True])
def test_a_bad_library_is_named_and_costs_little(paired):
    counts, effects, _ = study(8, strength=0, changed=0.6)
    rng = np.random.default_rng(1)
    counts[:, 2] = rng.poisson(counts[:, 2] * rng.lognormal(0, 1, len(counts)))
    robust, classical = both(counts, paired)
    named = {library["sample"] for library in robust.summary["fit"]["noisy_libraries"]}
    assert named == ({"s2", "s8"} if paired else {"s2"})
    true, false = calls(robust, effects)
    assert true > 1.2 * calls(classical, effects)[0]
    assert false / true < 0.06


def test_names_yeast_replicates_that_their_authors_marked_bad(shared):
    folder = shared / "data" / "yeast48"
    samples = pl.read_csv(folder / "samples.tsv", separator="\t")
    result = rd.compare(folder / "counts.tsv.gz", samples, condition="condition", reference="WT")
    named = {library["sample"] for library in result.summary["fit"]["noisy_libraries"]}
    marked = set(samples.filter(pl.col("qc") != "clean")["sample"])
    assert len(named & marked) >= 6
    assert len(named - marked) <= 3


def test_keeps_the_sex_genes_of_a_population_study(shared):
    folder = shared / "data" / "pickrell"
    table = rd.compare(
        folder / "counts.tsv.gz", folder / "samples.tsv", condition="condition", reference="female"
    ).table
    xist, rps4y1 = (
        table.row(by_predicate=pl.col("gene_id") == gene, named=True)
        for gene in ("ENSG00000229807", "ENSG00000129824")
    )
    assert xist["log2FoldChange"] < -1 < 1 < rps4y1["log2FoldChange"]
    assert max(xist["padj"], rps4y1["padj"]) < 1e-10


@pytest.mark.parametrize("paired", [False, True])
def test_shuffling_genes_and_samples_changes_nothing(paired):
    counts, samples = frame(study(9, replicates=30, genes=8000)[0]), sheet(60)
    options = {
        "condition": "condition",
        "reference": "control",
        "pair": "subject" if paired else None,
    }
    genes, rows = (table.sample(fraction=1, shuffle=True, seed=1) for table in (counts, samples))
    for shuffled, normalization in [((genes, rows), "tmm"), ((genes, samples), "none")]:
        first, second = (
            rd.compare(*tables, normalization=normalization, **options).table.sort("gene_id")
            for tables in ((counts, samples), shuffled)
        )
        np.testing.assert_allclose(first["stat"], second["stat"], atol=1e-6)

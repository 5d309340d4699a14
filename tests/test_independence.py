"""The checks that come before every comparison."""

import numpy as np
import polars as pl
import pytest
from studies import QUESTION, draw, frame, sheet

import rnadelta as rd


def individuals(count, repeats=1, genes=1500, within=0.0, seed=1):
    """Each individual's samples side by side, and no change."""
    rng = np.random.default_rng(seed)
    levels = rng.lognormal(5.5, 1, (genes, 1)) * rng.lognormal(0, 0.3, (genes, count))
    means = np.repeat(levels, repeats, axis=1)
    return rng.poisson(means * rng.lognormal(0, within, means.shape))


def compare(counts, options=None, **columns):
    samples = sheet(counts.shape[1]).drop("subject")
    samples = samples.with_columns(pl.Series(name, cells) for name, cells in columns.items())
    return rd.compare(frame(counts), samples, **QUESTION, **options or {})


def labels(count, repeats):
    return [f"u{index // repeats}" for index in range(count * repeats)]


@pytest.mark.parametrize("copy", ["same", "scaled", "thinned", "resequenced"])
def test_copies_are_refused_and_named(copy):
    counts, rng = individuals(8), np.random.default_rng(2)
    half = rng.binomial(counts[:, 0], 0.5)
    counts[:, 2] = {"same": counts[:, 0], "scaled": (0.37 * counts[:, 0]).round()}.get(copy, half)
    if copy == "resequenced":
        counts[:, 0] -= half
    with pytest.raises(rd.InputError, match=r"'s0' and 's2'.*assume_independent=True"):
        compare(counts)
    warnings = compare(counts, {"assume_independent": True}).summary["warnings"]
    assert any("'s0' and 's2'" in warning for warning in warnings)


def test_a_study_made_only_of_copies_is_refused():
    with pytest.raises(rd.InputError, match="'s0' and 's1'; 's2' and 's3'"):
        compare(individuals(2, genes=60)[:, [0, 0, 1, 1]])


def test_two_of_each_three_from_one_individual_are_refused():
    with pytest.raises(rd.InputError, match="'s0' and 's1'; 's3' and 's4'"):
        compare(individuals(4, 2)[:, [0, 1, 2, 4, 5, 6]])


@pytest.mark.parametrize("column", ["subject", "x7"])
def test_repeats_are_found_under_any_heading(column):
    with pytest.raises(rd.InputError, match=f"pair='{column}'.*sum_by='{column}'"):
        compare(individuals(6, 3, within=0.2), **{column: labels(6, 3)})


def test_two_subjects_in_each_group_are_found_beside_their_visit():
    counts, visits = individuals(4, 2, within=0.15), np.arange(8) % 2
    counts = counts * np.random.default_rng(2).lognormal(0, 1, (len(counts), 1)) ** visits
    with pytest.raises(rd.InputError, match="pair='donor'"):
        compare(counts.round(), {"covariates": "visit"}, donor=labels(4, 2), visit=visits)


def test_individuals_that_are_numbered_anew_in_each_group_are_found():
    with pytest.raises(rd.InputError, match="'mouse'"):
        compare(individuals(6, 3, within=0.2), mouse=labels(3, 3) * 2)


def test_a_heading_alone_refuses_nothing():
    assert compare(individuals(18), subject=labels(6, 3)).summary["warnings"] == []


def test_batches_inside_groups_get_a_warning():
    warnings = compare(individuals(4, 4, within=0.3), batch=labels(4, 4)).summary["warnings"]
    assert any("pair='batch'" in warning for warning in warnings)


@pytest.mark.parametrize(
    "options", [{"pair": "subject"}, {"design": "~ condition + (1|subject)"}], ids=str
)
def test_declared_individuals_are_not_refused(options):
    result = compare(individuals(6, 3, within=0.1), options, subject=labels(6, 3))
    assert result.summary["genes"]["significant"] <= 2


def test_pairs_that_were_not_declared_get_a_note():
    counts = individuals(5, 2, within=0.15)[:, [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]]
    notes = compare(counts, donor=labels(5, 1) * 2).summary["notes"]
    assert any("pair='donor'" in note for note in notes)


@pytest.mark.parametrize("genes", [5, 40, 2000])
@pytest.mark.parametrize("dispersion", [1e-9, 0.05])
@pytest.mark.parametrize("mean", [12, 1000])
def test_independent_samples_are_never_refused(genes, dispersion, mean):
    rng = np.random.default_rng(genes)
    for samples in (4, 6, 12):
        means = np.tile(mean * rng.lognormal(0.5, 0.5, (genes, 1)), samples)
        warnings = compare(draw(rng, means, dispersion)).summary["warnings"]
        assert not any("counting" in warning for warning in warnings)


def test_a_factor_that_the_formula_leaves_out_is_no_individual():
    counts = individuals(18)
    counts[:500, ::3] *= 3
    samples = sheet(18).drop("subject").with_columns(diet=pl.Series(list("xyz") * 6))
    result = rd.compare(frame(counts), samples, design="~ condition", contrast="treated - control")
    [warning] = result.summary["warnings"]
    assert "add covariates='diet'" in warning


def test_a_label_for_a_tested_number_is_no_individual():
    counts = individuals(18)
    counts[:500, 6:12] *= 3
    samples = sheet(18).select(
        "sample", hours=np.repeat([2, 4, 10], 6), stage=pl.Series(labels(3, 6))
    )
    result = rd.compare(frame(counts), samples, design="~ number(hours)", contrast="hours")
    assert not any("stage" in warning for warning in result.summary["warnings"])


def test_repeats_are_found_under_a_visit_that_the_design_leaves_out():
    counts, visits = individuals(8, 2, within=0.1), np.arange(16) % 2
    counts = counts * np.random.default_rng(2).lognormal(0, 1.5, (len(counts), 1)) ** visits
    with pytest.raises(rd.InputError, match="pair='donor'"):
        compare(counts.round().astype(int), donor=labels(8, 2), visit=visits)


def test_the_poisson_methods_only_warn():
    counts = individuals(1, 4)[:, [0, 0, 1, 2]]
    warnings = compare(counts, {"method": "poisson-lrt"}).summary["warnings"]
    assert any("'s0' and 's1'" in warning for warning in warnings)


def test_the_order_of_genes_and_samples_changes_nothing():
    counts = frame(individuals(6, 3, genes=5000, within=0.2))
    samples = sheet(18).with_columns(subject=pl.Series(labels(6, 3)))
    mixed = counts.sample(fraction=1, shuffle=True, seed=1).select(
        "gene_id", *samples["sample"][::-1]
    )
    messages = []
    for table, rows in ((counts, samples), (mixed, samples.reverse())):
        with pytest.raises(rd.InputError) as error:
            rd.compare(table, rows, **QUESTION)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


def test_repeated_donors_are_refused_beside_a_covariate(shared):
    with pytest.raises(rd.InputError, match="pair='subject'"):
        rd.compare(
            shared / "data/macrophage/counts.tsv.gz",
            shared / "cases/statistics/macrophage_arms.tsv",
            condition="arm",
            reference="A",
            covariates="condition",
        )


def test_compare_names_exchanged_donors(shared):
    files = "data/airway/counts.tsv.gz", "cases/statistics/airway_swapped_donors.tsv"
    result = rd.compare(*(shared / name for name in files), **QUESTION, pair="subject")
    warnings = " ".join(result.summary["warnings"])
    assert "'SRR1039509' is labelled 'N052611' but matches 'N61311'" in warnings
    assert "SRR1039513" in warnings


@pytest.mark.parametrize(("name", "levels"), [("marioni", ("kidney", "liver")), ("seqc", "AB")])
def test_technical_replicates_alone_are_not_refused(shared, name, levels):
    folder, (reference, target) = shared / "data" / name, levels
    files = folder / "counts.tsv.gz", folder / "samples.tsv"
    result = rd.compare(*files, condition="condition", reference=reference, target=target)
    assert result.summary["genes"]["significant"] > 1000


def lines(count, repeats, spread=0.6, within=0.1, response=0.0, genes=1500):
    """Each line in both groups, with a tenth of the genes doubled."""
    rng = np.random.default_rng(3)
    levels = rng.lognormal(5.5, 1, (genes, 1)) * rng.lognormal(0, spread, (genes, count))
    cells = np.tile(levels, 2) * rng.lognormal(0, response, (genes, 2 * count))
    cells[: genes // 10, count:] *= 2
    means = np.repeat(cells, repeats, axis=1)
    return rng.poisson(means * rng.lognormal(0, within, means.shape))


@pytest.mark.parametrize(("count", "repeats"), [(4, 1), (2, 3)])
def test_an_unused_column_changes_no_number_under_any_heading(count, repeats):
    counts, cells = lines(count, repeats), labels(count, repeats) * 2
    alone = compare(counts).table
    for heading in ("replicate", "batch", "donor"):
        result = compare(counts, **{heading: cells})
        assert result.table.equals(alone)
        option = "pair" if count > 2 and heading != "batch" else "covariates"
        assert any(f"add {option}='{heading}'" in text for text in result.summary["warnings"])


def test_a_line_that_responds_in_its_own_way_is_no_duplicate():
    counts, cells = lines(2, 3, spread=0.8, within=0.02, response=0.6), labels(2, 3) * 2
    with pytest.raises(rd.InputError, match="far more alike"):
        compare(counts)
    overruled = compare(counts, {"assume_independent": True})
    assert compare(counts, cell_line=cells).table.equals(overruled.table)


def test_the_wells_of_undeclared_donors_are_refused():
    with pytest.raises(rd.InputError, match="only 4 values of 'donor'"):
        compare(lines(4, 3, spread=0.3, response=0.2), donor=labels(4, 3) * 2)


def test_columns_of_noise_are_not_named():
    rng, named = np.random.default_rng(1), 0
    for _ in range(20):
        factor = rng.normal(0, 0.3, (600, 2)) @ rng.normal(0, 1, (2, 8))
        counts = draw(rng, rng.lognormal(5.5, 1, (600, 1)) * np.exp(factor), 0.02)
        result = compare(counts, age=rng.normal(size=8), side=rng.permutation(list("lr") * 4))
        named += any("not in the design" in text for text in result.summary["warnings"])
    assert named <= 3


def test_variability_that_was_asked_for_is_used_for_alike_samples(shared):
    counts = pl.read_csv(shared / "data/pickrell/counts.tsv.gz", separator="\t")[::4]
    values = counts.drop("gene_id").to_numpy()[:, [0, 0, 1, 2, 2, 3]]
    counts = frame(np.random.default_rng(1).poisson(values / 10)).with_columns(counts["gene_id"])
    for variability in (None, "human"):
        options = {"assume_independent": True, "variability": variability}
        fit = rd.compare(counts, sheet(6).drop("subject"), **QUESTION, **options).summary["fit"]
        assert bool(fit.get("known_variability")) == bool(variability)
        assert not fit["hidden_variation"]["adjusted"]


def test_a_copy_is_found_among_many_samples():
    counts = individuals(1200, genes=200)
    counts[:, 500] = counts[:, 3]
    with pytest.raises(rd.InputError, match="'s3' and 's500'"):
        compare(counts)


@pytest.mark.parametrize("reads", [30, 100])
def test_lanes_of_a_shallow_library_are_refused(reads):
    rng = np.random.default_rng(1)
    levels = reads * rng.lognormal(0, 1, (1500, 1)) * rng.lognormal(0, 0.2, (1500, 4))
    with pytest.raises(rd.InputError, match="'s0' and 's2'; 's4' and 's5'"):
        compare(rng.poisson(levels[:, [0, 1, 0, 2, 3, 3]]))


def test_one_noisy_library_does_not_make_lanes_of_the_others():
    rng = np.random.default_rng(1)
    means = np.tile(30 * rng.lognormal(0, 1, (1500, 1)), 6)
    means[:, 0] *= rng.lognormal(0, 0.25, 1500)
    assert compare(rng.poisson(means)).summary["genes"]["significant"] <= 2


def test_a_screen_gets_one_warning_and_no_refits():
    rng, targets = np.random.default_rng(1), 20
    plates = np.r_[np.arange(8) % 2, np.repeat(np.arange(targets) % 2, 2)]
    means = rng.lognormal(5.5, 1, (600, 1)) * rng.lognormal(0, 0.4, (600, 2))[:, plates]
    samples = sheet(48).select(
        "sample",
        condition=pl.Series(["control"] * 8 + labels(targets, 2)),
        plate=pl.Series([f"p{plate}" for plate in plates]),
    )
    results = rd.compare(frame(draw(rng, means, 0.02)), samples, **QUESTION, each_target=True)
    said = [results[label].summary["warnings"] for label in results]
    assert len({text for own in said for text in own if "covariates='plate'" in text}) == 1
    assert not any(results[label].summary["fit"].get("omitted_columns") for label in results)

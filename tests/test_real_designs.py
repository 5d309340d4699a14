"""Real and stored studies whose samples the checks must judge rightly."""

from functools import cache

import polars as pl
import pytest

import rnadelta as rd

PAIRS = {"pair": "subject"}
QUESTIONS = {
    "data/airway": PAIRS,
    "data/arabidopsis": {"covariates": "batch"},
    "data/bottomly": {"covariates": "batch"},
    "data/cardiogenic_shock": PAIRS,
    "data/crc18": PAIRS,
    "data/gtex_cortex": {},
    "data/macaque_vaccine": PAIRS,
    "data/macrophage": PAIRS,
    "data/marioni": {},
    "data/pasilla": {"covariates": "type"},
    "data/pickrell": {},
    "data/pig_rfi": {},
    "data/rhinovirus": PAIRS,
    "data/seqc": {},
    "data/tb_dendritic": PAIRS,
    "data/tcga_kirc_mirna": PAIRS,
    "data/wnv": PAIRS,
    "data/yeast48": {},
    "projects/cattle_mammary": PAIRS,
    "projects/kang_cell_types": PAIRS | {"covariates": "cell_type"},
    "projects/mouse_chd8": {"covariates": "stage"},
    "projects/mouse_dentate_training": PAIRS | {"covariates": "region"},
    "projects/neural_dge": {},
    "projects/organoid_hypoxia": {"covariates": "time"},
    "projects/switchgrass_drought": PAIRS | {"covariates": "time"},
    "projects/t84_interferon": {"covariates": "time"},
}


def files(folder):
    return folder / "counts.tsv.gz", folder / "samples.tsv"


@cache
def read(folder):
    """A spread of the genes, so as to be quick, and the sheet."""
    counts, samples = files(folder)
    samples = pl.read_csv(samples, separator="\t", infer_schema=False)
    types = dict.fromkeys(samples["sample"], pl.Float64)
    counts = pl.read_csv(counts, separator="\t", infer_schema=False, schema_overrides=types)
    return counts.select("gene_id", *types).gather_every(counts.height // 3000 + 1), samples


def compare(folder, **options):
    """The first two levels of the condition."""
    counts, samples = read(folder)
    column = "condition" if "condition" in samples.columns else "time"
    reference, target = samples[column].unique(maintain_order=True)[:2]
    question = {"condition": column, "reference": reference, "target": target}
    return rd.compare(counts, samples, **question, **options, assume_counts=True).summary


@pytest.mark.parametrize("study", QUESTIONS)
def test_no_study_is_refused_its_own_question(shared, study):
    warnings = compare(shared / study, **QUESTIONS[study])["warnings"]
    assert not any("counting noise, unlike" in text or "independent" in text for text in warnings)


@pytest.mark.parametrize(
    ("study", "column"),
    [
        ("projects/organoid_hypoxia", "time"),
        ("projects/mouse_chd8", "stage"),
        ("projects/t84_interferon", "time"),
        ("cases/designs/two_cell_lines", "cell_line"),
    ],
)
def test_a_second_factor_is_advised_and_makes_no_duplicates(shared, study, column):
    warnings = compare(shared / study)["warnings"]
    assert any(f"covariates='{column}'" in text for text in warnings)
    checks = rd.qc(*read(shared / study), condition="condition")
    assert not checks.table["flags"].str.contains("duplicate").any()


def test_a_column_of_replicates_changes_no_call(shared):
    folder = shared / "cases/designs/replicate_column"
    counts, samples = folder / "counts.tsv.gz", pl.read_csv(folder / "samples.tsv", separator="\t")
    named, bare = (
        rd.compare(counts, own, condition="condition", reference="Mock")
        for own in (samples, samples.drop("replicate"))
    )
    assert named.table.equals(bare.table)
    assert named.summary["genes"]["significant"] > 250
    assert any("pair='replicate'" in text for text in named.summary["warnings"])


def test_shallow_lanes_are_refused(shared):
    with pytest.raises(rd.InputError, match="'a0' and 'a2'; 'b1' and 'b2'"):
        compare(shared / "cases/designs/shallow_lanes")


def test_a_shallow_group_has_no_calls(shared):
    folder = shared / "cases/designs/one_shallow_group"
    assert rd.compare(*files(folder), condition="g", reference="a").table["significant"].sum() == 0


def test_a_nested_pilot_promises_what_compare_achieves(shared):
    design = {"condition": "group", "reference": "A", "pair": "subject"}
    plans = rd.power(*files(shared / "cases/designs/nested_pilot"), **design, replicates=[3, 6])
    assert plans.table["power"].to_list() == pytest.approx([0, 0.13], abs=0.08)
    assert "subjects in each group" in repr(plans)

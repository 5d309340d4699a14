"""Results as Excel workbooks."""

import time

import numpy as np
import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rnadelta as rd

QUESTION = {"condition": "condition", "reference": "control"}
IDS = ["SEPT2", "007", "=A1", "1e5", "<b>&", "_x0041_", "TRUE"]


@pytest.fixture(scope="module")
def study():
    study = rd.simulate(genes=300, replicates=4)
    ids = IDS + study.counts["gene_id"].to_list()[len(IDS) :]
    return study.counts.with_columns(gene_id=pl.Series(ids)), study.samples


def test_one_comparison(study, tmp_path):
    result, path = rd.compare(*study, **QUESTION), tmp_path / "results.xlsx"
    result.write(path)
    book = openpyxl.load_workbook(path)
    assert book.sheetnames == ["treated vs control", "Samples", "Methods"]
    for sheet in book:
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", sheet.dimensions)
    assert {cell.data_type for cell in book.active["A"]} == {"s"}
    by_p_value = result.table.sort("pvalue", nulls_last=True, maintain_order=True)
    assert pl.read_excel(path, schema_overrides=result.table.schema).equals(by_p_value)
    assert [cell.value for cell in book["Samples"]["A"][1:]] == study[1]["sample"].to_list()
    assert "negative" in dict(book["Methods"].values)["Methods"].lower()


def test_the_same_bytes_on_each_run(study, tmp_path):
    result = rd.compare(*study, **QUESTION)
    result.write(tmp_path / "a.xlsx")
    time.sleep(2)
    result.write(tmp_path / "b.xlsx")
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()


def test_each_comparison_gets_a_sheet_with_a_valid_name(study, tmp_path):
    long = "CD4-positive, alpha-beta memory T cell"
    kinds = ["'a/b[1]:*?'", long + " 1", long + " 2", "History", "a|b", "😀" * 20]
    counts, samples = study
    cells = counts.unpivot(index="gene_id", variable_name="sample", value_name="count")
    cells = pl.concat(cells.with_columns(kind=pl.lit(kind)) for kind in kinds)
    lone = cells.filter(sample=samples["sample"][0], kind="History").with_columns(
        kind=pl.lit("few")
    )
    results = rd.compare(pl.concat([cells, lone]), samples, by="kind", **QUESTION)
    results.write(tmp_path / "results.xlsx")
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert book.sheetnames == [
        *["a_b_1____", long[:31], long[:27] + " (2)", "History (2)", "a|b", "😀" * 15],
        *["Comparisons", "Side by side", "Patterns", "Samples", "Methods"],
    ]
    rows = list(book["Comparisons"].values)[1:]
    assert [row[0] for row in rows] == [*kinds, "few"]
    assert rows[-1][-1].startswith("Not tested")


def test_the_list_of_comparisons_names_the_rate_that_called_their_genes(study, tmp_path):
    rd.compare(*study, **QUESTION, each_target=True, share=True).write(tmp_path / "shared.xlsx")
    text = pl.read_excel(tmp_path / "shared.xlsx", sheet_name="Comparisons")["text"].item()
    assert text.endswith("called at FDR < 0.05 (padjShared).")


def test_we_read_our_own_workbooks(study, cli, tmp_path):
    study[0].write_parquet(tmp_path / "counts.parquet")
    cli("normalize", tmp_path / "counts.parquet", "-o", tmp_path / "out.xlsx")
    table = rd.read_counts(tmp_path / "out.xlsx", assume_counts=True).table
    assert table.equals(rd.normalize(study[0]))

    result = rd.compare(*study, **QUESTION)
    called = result.table.filter("significant")["gene_id"]
    (tmp_path / "sets.gmt").write_text("\t".join(["up", "", *called, *IDS]) + "\n")
    found = []
    for name in ("results.xlsx", "results.tsv"):
        result.write(tmp_path / name)
        done = cli("enrich", tmp_path / name, "--gene-sets", tmp_path / "sets.gmt")
        found.append(pl.read_csv(done.stdout.encode(), separator="\t").drop("genes"))
    assert_frame_equal(*found)


def test_what_excel_cannot_hold_is_refused(cli, tmp_path):
    wide = pl.DataFrame(np.ones((2, 16_384), int)).insert_column(0, pl.Series("gene", ["a", "b"]))
    long = pl.DataFrame({"gene": ["g" * 40_000], "a": [1]})
    for table, unit in [(wide, "16385 columns"), (long, "characters in one cell")]:
        asked = ["normalize", "-", "--normalization", "cpm", "-o", tmp_path / "out.xlsx"]
        assert unit in cli(*asked, input=table.write_csv(), status=1).stderr
        assert not list(tmp_path.iterdir())

"""Which genes change the shares of their transcripts or exons."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from studies import QUESTION, draw, frame, sheet

import rnadelta as rd

GENES, PARTS, CHANGED = 600, 3, 60
MAP = {f"g{row}": f"gene{row // PARTS}" for row in range(GENES * PARTS)}
TRUTH = {f"gene{gene}" for gene in range(CHANGED)}


def transcripts(samples, seed=1, fold=4.0, whole=1.0):
    """The first transcript of the first genes changes by `fold`, and the last genes by `whole`."""
    rng = np.random.default_rng(seed)
    means = np.tile(rng.lognormal(5, 1, (GENES * PARTS, 1)), samples)
    means *= np.repeat(rng.lognormal(0, 0.4, (GENES, samples)), PARTS, axis=0)
    means[: CHANGED * PARTS : PARTS, samples // 2 :] *= fold
    means[-200 * PARTS :, samples // 2 :] *= whole
    return frame(draw(rng, means, 0.02))


def called(table, column="gene_id"):
    return set(table.filter("significant")[column])


@pytest.fixture(scope="module")
def found():
    return rd.usage(transcripts(8), sheet(8), tx2gene=MAP, **QUESTION)


def test_the_genes_and_their_transcripts_are_found(found):
    genes = called(found.table)
    assert len(genes & TRUTH) >= 55
    assert len(genes - TRUTH) <= 6
    assert called(found.transcripts) <= genes
    assert set(found.transcripts.drop_nulls("padj")["gene_id"]) == genes
    leaders = found.table.head(CHANGED)["transcript_id"]
    assert (leaders == [f"g{PARTS * gene}" for gene in range(CHANGED)]).mean() > 0.9
    assert found.summary["genes"]["significant"] == len(genes)


def test_shares_and_odds_are_those_of_the_reads(found):
    counts = transcripts(8)[:, 1:].to_numpy().reshape(GENES, PARTS, 2, 4).sum(axis=3)
    shares = (counts / counts.sum(axis=1, keepdims=True)).reshape(-1, 2)
    assert np.allclose(found.transcripts["shareReference", "shareTarget"].to_numpy(), shares)
    odds = np.diff(np.log2(shares / (1 - shares)))[:, 0]
    assert np.nanmax(abs(found.transcripts["log2OddsRatio"].to_numpy() - odds)) < 0.7


@pytest.mark.parametrize("whole", [8, 1 / 300, 0])
def test_a_change_of_the_whole_gene_is_no_change_of_usage(whole):
    counts = transcripts(40, fold=1, whole=whole)
    table = rd.usage(counts, sheet(40), tx2gene=MAP, **QUESTION).table
    assert not called(table)
    assert (table.tail(200)["pvalue"] < 0.05).mean() < 0.09


def test_a_length_that_changes_is_no_change_of_usage():
    counts = transcripts(8)
    lengths = np.full((GENES * PARTS, 8), 500.0)
    lengths[: CHANGED * PARTS : PARTS, 4:] *= 4
    found = rd.usage(counts, sheet(8), tx2gene=MAP, effective_lengths=frame(lengths), **QUESTION)
    assert len(called(found.table)) <= 1


@pytest.mark.parametrize(
    "question",
    [
        {**QUESTION, "pair": "subject"},
        {"design": "~ condition + (1|subject)", "contrast": "condition", **QUESTION},
        {"design": "~ dose", "contrast": "dose"},
        {"condition": "arm", "contrast": "arm"},
        {"condition": "arm", "reference": "a", "target": "c"},
    ],
    ids=["pairs", "random", "slope", "joint", "two of three"],
)
def test_designs_are_those_of_compare(question):
    samples = sheet(12).with_columns(
        dose=pl.Series([0.1, 0.2] * 3 + [1.1, 1.2] * 3), arm=pl.Series(list("aaabbbcccccc"))
    )
    found = rd.usage(transcripts(12), samples, tx2gene=MAP, **question)
    genes = called(found.table)
    assert len(genes & TRUTH) >= 50
    assert len(genes - TRUTH) <= 8
    assert found.plot().layout.title.text in TRUTH


def test_many_comparisons_give_what_each_gives_alone(tmp_path):
    counts, samples = transcripts(12), sheet(12).with_columns(site=pl.Series(["x", "y"] * 6))
    many = rd.usage(counts, samples, tx2gene=MAP, by="site", **QUESTION)
    alone = rd.usage(counts, samples.filter(site="y"), tx2gene=MAP, **QUESTION)
    assert many.table.filter(site="y").drop("site").equals(alone.table)
    assert many.plot("gene1", comparison="y") == alone.plot("gene1")
    many.write_figures(tmp_path, plot_genes="gene1")
    assert (tmp_path / "y" / "usage_gene1.svg").exists()


def test_results_do_not_depend_on_threads_and_can_be_pickled(found):
    alone = rd.usage(transcripts(8), sheet(8), tx2gene=MAP, threads=1, **QUESTION)
    restored = pickle.loads(pickle.dumps(found))
    assert alone.transcripts.equals(restored.transcripts)
    assert repr(alone) == repr(restored)


def test_the_command_line_writes_every_output(cli, found, tmp_path):
    transcripts(8).write_csv(tmp_path / "counts.csv")
    sheet(8).write_csv(tmp_path / "samples.csv")
    pl.DataFrame({"tx": list(MAP), "gene": list(MAP.values())}).write_csv(tmp_path / "map.csv")
    command = "usage counts.csv --samples samples.csv --condition condition --reference control"
    outputs = (
        "-o u.xlsx --transcripts-output t.parquet --summary s.json --report r.html --figures f"
    )
    cli(*f"{command} --tx2gene map.csv {outputs}".split(), cwd=tmp_path)
    assert pl.read_parquet(tmp_path / "t.parquet").equals(found.transcripts)
    assert "Van den Berge" in json.loads((tmp_path / "s.json").read_text())["methods"]
    assert "Usage changes in" in (tmp_path / "r.html").read_text()
    assert "Share of the gene" in (tmp_path / "f" / "usage.svg").read_text()
    assert "--tx2gene" in cli(*command.split(), cwd=tmp_path, status=1).stderr
    for misfit in "--method bayes", "--normalization cpm", "--chains 2":
        refused = cli(*f"{command} --tx2gene map.csv {misfit}".split(), cwd=tmp_path, status=2)
        assert "does not apply" in refused.stderr


def test_exons_of_feature_counts_are_named_by_their_places(found, tmp_path):
    rows = pl.int_range(GENES * PARTS)
    exons = transcripts(8).select(
        pl.Series("Geneid", list(MAP.values())),
        pl.lit("chr1").alias("Chr"),
        (1000 * rows + 1).alias("Start"),
        (1000 * rows + 200).alias("End"),
        pl.lit("+").alias("Strand"),
        pl.lit(200).alias("Length"),
        pl.exclude("gene_id"),
    )
    # A GTF lists an exon once for each transcript that has it.
    pl.concat([exons, exons.head(100)]).write_csv(tmp_path / "exons.txt", separator="\t")
    own = rd.usage(tmp_path / "exons.txt", sheet(8), **QUESTION)
    assert own.transcripts["transcript_id"][1] == "gene0:chr1:1001-1200"
    assert own.table["pvalue"].equals(found.table["pvalue"])


def test_the_exons_of_pasilla(shared):
    folder = shared / "transcripts" / "pasilla_exons"
    question = {"condition": "condition", "reference": "untreated", "covariates": ["type"]}
    found = rd.usage(folder, folder / "samples.tsv", **question)
    # The example of DEXSeq's manual.
    assert "FBgn0010909:010" in called(found.transcripts, "transcript_id")


@pytest.mark.parametrize("layout", ["genes first", "long", "rsem"])
def test_a_column_of_genes_takes_the_place_of_a_map(found, tmp_path, layout):
    counts = transcripts(8).rename({"gene_id": "transcript_id"})
    counts = counts.insert_column(0, pl.Series("gene_id", MAP.values()))
    if layout == "long":
        counts = counts.unpivot(
            index=counts.columns[:2], variable_name="sample", value_name="count"
        )
    elif layout == "rsem":
        for sample in counts.columns[2:]:
            own = counts.select(
                "transcript_id", "gene_id", effective_length=900, expected_count=sample, TPM=1
            )
            own.write_csv(tmp_path / f"{sample}.isoforms.results", separator="\t")
            own.drop("transcript_id").write_csv(
                tmp_path / f"{sample}.genes.results", separator="\t"
            )
        counts = tmp_path
    assert called(rd.usage(counts, sheet(8), **QUESTION).table) == called(found.table)


def test_a_prefix_before_a_colon_is_no_gene():
    counts = transcripts(8).with_columns(gene_id="transcript:" + pl.col("gene_id"))
    with pytest.raises(rd.InputError, match="tx2gene"):
        rd.usage(counts, sheet(8), **QUESTION)


def test_bins_that_are_numbered_anew_in_each_gene_are_never_summed():
    counts = transcripts(8).with_columns(gene_id=pl.Series(MAP.values()))
    counts = counts.insert_column(1, pl.Series("feature_id", ["E1", "E2", "E3"] * GENES))
    with pytest.raises(rd.InputError, match="in more than one gene"):
        rd.usage(counts, sheet(8), sum_duplicates=True, **QUESTION)

"""The usage of transcripts."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
from edger import design_matrix
from harness import SHARED, Job, Work, in_crate, in_r

import rnadelta as rd

SOURCE = SHARED / "transcripts" / "macrophage"


def macrophage(scratch: Path, paired: bool) -> Work:
    names = "counts.tsv.gz", "tx2gene.tsv.gz", "samples.tsv"
    counts, genes, samples = (pl.read_csv(SOURCE / name, separator="\t") for name in names)
    samples = samples.filter(pl.col("condition").is_in(["naive", "IFNg"]))
    samples = samples.with_columns(pl.col("condition").replace("naive", "control"))
    samples = samples.select("sample", "condition", *["subject"] * paired)
    counts = counts.select(counts.columns[0], *samples["sample"])
    files = [scratch / name.removesuffix(".gz") for name in names]
    for table, path in zip((counts, genes, samples), files, strict=True):
        table.write_csv(path, separator="\t")
    counts[samples["sample"]].to_numpy(order="c").astype(float).tofile(scratch / "counts.bin")
    design_matrix(samples).tofile(scratch / "design.bin")
    question = {"condition": "condition", "reference": "control"}
    question |= {"pair": "subject"} if paired else {}
    setup = f"""
        library(edgeR)
        counts <- as.matrix(read.delim("{files[0]}", row.names = 1))
        genes <- read.delim("{files[1]}")
        samples <- read.delim("{files[2]}")
        design <- model.matrix(~ {"subject + " * paired} condition, samples)
    """
    diff_splice = """
        y <- DGEList(counts, group = samples$condition, genes = genes)
        y <- calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE])
        fit <- diffSplice(lmFit(voom(y, design), design), "gene_id", verbose = FALSE)
        topSplice(fit, number = Inf)
    """
    flags = [f"--{name}={value}" for name, value in question.items()]
    flags += ["--tx2gene", files[1], "--samples", files[2], "-o", scratch / "results.tsv"]
    return Work(
        f"{counts.height:,} transcripts, {'6 pairs' if paired else '6 vs 6'}",
        lambda threads: rd.usage(counts, samples, tx2gene=genes, threads=threads, **question).table,
        ["usage", files[0], *flags],
        {
            "diffSplice with voom": in_r(setup, diff_splice),
            "edge-rs diff_splice": in_crate("edge-rs", scratch, "12", "splice"),
            # A native diffSplice, as in the crate limma-rust, needs this fit first.
            "edge-rs voom alone": in_crate("edge-rs", scratch, "12", "voom"),
        },
    )


def jobs(scratch: Path) -> Iterator[Job]:
    if SOURCE.is_dir():
        yield Job("usage", "usual", partial(macrophage, scratch, False))
        yield Job("usage", "usual", partial(macrophage, scratch, True))

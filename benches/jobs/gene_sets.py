"""The test of gene sets, and learning variability."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from harness import SHARED, SIZES, Job, Work, in_r

import rnadelta as rd

QUESTION = ["--condition", "condition", "--reference", "control", "--pair", "subject"]
COLLECTIONS = ["go-bp", "go-mf", "go-cc", "reactome", "wikipathways", "hallmark"]


def gene_sets(scratch: Path, genes: int, pairs: int, count: int) -> Work:
    """Both sides read the GMT file and match ids, but only the CLI's time includes the fit."""
    folder, rng = scratch / "gene-sets", np.random.default_rng(1)
    study = rd.simulate(genes=genes, replicates=pairs, output_dir=folder)
    result = rd.compare(
        study.counts, study.samples, condition="condition", reference="control", pair="subject"
    )
    counts, samples, sets = (folder / name for name in ("counts.tsv", "samples.tsv", "sets.gmt"))
    ids = result.table["gene_id"].to_numpy()
    # As in Reactome and MSigDB, sizes have a long tail, and some genes are in many sets.
    sizes, fame = (
        rng.lognormal(3.3, 1.2, count).clip(5, 1000).astype(int),
        rng.lognormal(size=genes),
    )
    drawn = np.split(rng.choice(ids, sizes.sum(), p=fame / fame.sum()), sizes.cumsum()[:-1])
    sets.write_text(
        "".join(
            "\t".join([f"set{n}", "na", *set(members)]) + "\n" for n, members in enumerate(drawn)
        )
    )
    setup = f"""
        library(edgeR); design <- model.matrix(~ subject + condition, read.delim("{samples}"))
        y <- DGEList(as.matrix(read.delim("{counts}", row.names = 1)))
        y <- voom(calcNormFactors(y[filterByExpr(y, design), ]), design)
    """
    camera = f"""
        lines <- strsplit(readLines("{sets}"), "\\t", fixed = TRUE)
        index <- ids2indices(setNames(lapply(lines, `[`, -(1:2)), seq_along(lines)), rownames(y))
        camera(y, index[lengths(index) >= 5 & lengths(index) <= 500], design, inter.gene.cor = NA)
    """
    outputs = ["-o", folder / "results.tsv", "--sets-output", folder / "sets.tsv"]
    return Work(
        f"{count:,} sets, {genes:,} x {2 * pairs}",
        lambda threads: result.test_sets(sets, threads=threads),
        ["compare", counts, "--samples", samples, *QUESTION, "--gene-sets", sets, *outputs],
        {"limma camera": in_r(setup, camera)},
    )


def built_in(scratch: Path, collections: list[str]) -> Work:
    """West Nile virus. What the collections add to a process is the CLI's time less that with none.

    `camera` gets the same sets ready matched, so only its tests are timed.
    """
    counts, samples = (SHARED / "data/wnv" / name for name in ("counts.tsv.gz", "samples.tsv"))
    question = {"condition": "condition", "reference": "mock", "pair": "subject"}
    command = ["compare", counts, "--samples", samples, "-o", scratch / "results.tsv"]
    command += [f"--{name}={value}" for name, value in question.items()]
    if not collections:
        compare = partial(rd.compare, counts, samples, **question)
        return Work("wnv, no sets", lambda threads: compare(threads=threads), command)
    result, sets = rd.compare(counts, samples, **question), scratch / "built-in.txt"
    tested = result.table.drop_nulls("pvalue")["gene_id"]
    members = rd.enrich(tested, collections, background=tested).table["genes"]
    sets.write_text("\n".join(members) + "\n")
    setup = f"""
        library(edgeR); sheet <- read.delim("{samples}")
        design <- model.matrix(~ subject + condition, sheet)
        y <- read.delim("{counts}", row.names = 1, check.names = FALSE)[, sheet$sample]
        sets <- strsplit(readLines("{sets}"), ", ", fixed = TRUE)
        y <- DGEList(as.matrix(y))
        y <- voom(calcNormFactors(y[filterByExpr(y, design), ]), design)
        index <- split(match(unlist(sets), rownames(y)), rep(seq_along(sets), lengths(sets)))
        index <- lapply(index, function(rows) rows[!is.na(rows)])
        index <- index[lengths(index) > 1]
    """
    command += [f"--gene-sets={name}" for name in collections]
    return Work(
        f"wnv, {len(members):,} sets of {len(collections)} collections",
        lambda threads: result.test_sets(collections, threads=threads),
        [*command, "--sets-output", scratch / "sets.tsv"],
        {"limma camera": in_r(setup, "camera(y, index, design, inter.gene.cor = NA)")},
    )


def learning(scratch: Path, genes: int, studies: int) -> Work:
    """No peer does this job."""
    folder = scratch / f"archive-{studies}"
    for seed in range(studies):
        rd.simulate(genes=genes, replicates=6, seed=seed, output_dir=folder / f"study{seed}")
    return Work(
        f"{studies} studies of {genes:,} x 12",
        lambda threads: rd.learn_variability(folder, threads=threads),
        ["learn-variability", folder, "-o", scratch / "variability.tsv"],
    )


def jobs(scratch: Path) -> Iterator[Job]:
    for size, shape in zip(
        SIZES, [(2000, 3, 50), (20_000, 10, 2500), (20_000, 10, 35_000)], strict=True
    ):
        yield Job("gene-sets", size, partial(gene_sets, scratch, *shape))
    yield Job("built-in-sets", "usual", partial(built_in, scratch, COLLECTIONS))
    yield Job("built-in-sets-none", "usual", partial(built_in, scratch, []))
    for size, archive in zip(SIZES, [(2000, 3), (20_000, 20), (20_000, 100)], strict=True):
        yield Job("learn-variability", size, partial(learning, scratch, *archive))

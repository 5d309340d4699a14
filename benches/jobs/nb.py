"""The default method and the normalisations."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import edgepython as ep
import numpy as np
import polars as pl
from edger import design_matrix, quasi_likelihood
from harness import SHARED, SIZES, Job, Timer, Work, in_crate, in_python, in_r

import rnadelta as rd

# The peers' dense fits grow with the cube of the columns, and take minutes beyond this many.
MOST_COLUMNS_FOR_GLM_PEERS = 20
MOST_COLUMNS_FOR_ANY_PEER = 60


def study(genes: int, replicates: int, paired: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Simulated counts with three hidden factors, so that all of the default method runs."""
    rng = np.random.default_rng([genes, replicates])
    setting = "paired" if paired else "unpaired"
    counts, samples, _ = rd.simulate(setting=setting, genes=genes, replicates=replicates, seed=7)
    loadings = rng.normal(0, 0.12, (genes, 3))
    hidden = (pl.Series(np.exp(loadings @ rng.normal(size=3))) for _ in samples["sample"])
    columns = zip(samples["sample"], hidden, strict=True)
    scaled = ((pl.col(name) * factor).round().cast(pl.Int64) for name, factor in columns)
    # Human ids bring in the built-in table of variability.
    ids = pl.format("ENSG{}", (100_000 + 3 * pl.int_range(genes)).cast(pl.String).str.zfill(11))
    known = SHARED / "data" / "gtex_cortex" / "counts.tsv.gz"
    if known.exists() and genes <= 20_000:
        ids = pl.read_csv(known, separator="\t", n_rows=genes)["gene_id"]
    return counts.with_columns(*scaled, gene_id=ids), samples


def peers(folder: Path, counts: np.ndarray, design: np.ndarray) -> dict[str, Timer]:
    if design.shape[1] > MOST_COLUMNS_FOR_ANY_PEER:
        return {}
    counts.tofile(folder / "counts.bin")
    design.tofile(folder / "design.bin")
    setup = f"""
        library(edgeR)
        setwd("{folder}")
        load <- function(name, rows, columns)
            matrix(readBin(name, "double", rows * columns), rows, byrow = TRUE)
        counts <- load("counts.bin", {len(counts)}, {len(design)})
        design <- load("design.bin", {len(design)}, {design.shape[1]})
    """
    prepare = """
        y <- DGEList(counts, group = design[, ncol(design)])
        y <- calcNormFactors(y[filterByExpr(y), , keep.lib.sizes = FALSE])
    """
    voom = "topTable(eBayes(lmFit(voom(y, design), design)), ncol(design), Inf)"
    edger = "topTags(glmQLFTest(glmQLFit(estimateDisp(y, design), design, robust = TRUE)), Inf)"
    timers = {
        "voom": in_r(setup, prepare + voom),
        "edge-rs voom": in_crate("edge-rs", folder, str(len(design)), "voom"),
        "edge-rs QL": in_crate("edge-rs", folder, str(len(design)), "ql"),
    }
    if design.shape[1] <= MOST_COLUMNS_FOR_GLM_PEERS:
        timers["edgepython"] = in_python(lambda: quasi_likelihood(counts, design))
        timers["edgeR"] = in_r(setup, prepare + edger)
    return timers


def comparison(scratch: Path, counts: pl.DataFrame, samples: pl.DataFrame, shape: str) -> Work:
    files = scratch / "counts.tsv", scratch / "samples.tsv"
    for table, path in zip((counts, samples), files, strict=True):
        table.write_csv(path, separator="\t")
    question = {"condition": "condition", "reference": "control"}
    if "subject" in samples.columns:
        question["pair"] = "subject"
    covariates = [column.name for column in samples if column.dtype.is_float()]
    flags = [f"--{name}={value}" for name, value in question.items()]
    flags += [f"--covariate={name}" for name in covariates]
    matrix = counts[samples["sample"]].to_numpy(order="c").astype(float)
    return Work(
        shape,
        lambda threads: (
            rd.compare(counts, samples, covariates=covariates, threads=threads, **question).table
        ),
        ["compare", files[0], "--samples", files[1], *flags, "-o", scratch / "results.tsv"],
        peers(scratch, matrix, design_matrix(samples)),
    )


def simulated(
    scratch: Path, genes: int, replicates: int, paired: bool, covariates: int = 0
) -> Work:
    counts, samples = study(genes, replicates, paired)
    numbers = np.random.default_rng(1).normal(size=(covariates, samples.height))
    samples = samples.with_columns(**{f"x{index}": row for index, row in enumerate(numbers)})
    shape = f"{replicates} pairs" if paired else f"{replicates} vs {replicates}"
    shape += f", {covariates} covariates" if covariates else ""
    return comparison(scratch, counts, samples, f"{genes:,} genes, {shape}")


def real(scratch: Path, folder: str, reference: str, shape: str, **only: str) -> Work:
    counts = pl.read_csv(
        SHARED / folder / "counts.tsv.gz", separator="\t", infer_schema_length=None
    )
    samples = pl.read_csv(SHARED / folder / "samples.tsv", separator="\t", infer_schema=False)
    samples = samples.filter(True, **only).select("^(sample|condition|subject)$")
    samples = samples.with_columns(pl.col("condition").replace(reference, "control"))
    counts = counts.select("gene_id", *samples["sample"])
    return comparison(scratch, counts, samples, f"{Path(folder).name}, {shape}")


def screen(scratch: Path, drugs: int) -> Work:
    """Three wells of each drug beside twelve controls, with real genes' abundances and ids."""
    source = pl.read_csv(SHARED / "data" / "gtex_cortex" / "counts.tsv.gz", separator="\t")
    source = source.select("gene_id", mean=pl.mean_horizontal(pl.exclude("gene_id")))
    source = source.filter(pl.col("mean") > 20).head(10_000)
    rng, levels = np.random.default_rng(drugs), np.r_[[0] * 12, np.repeat(range(1, drugs + 1), 3)]
    effects = rng.normal(0, 0.7, (10_000, 10)) * (rng.random((10_000, 10)) < 0.05)
    logs = effects[:, levels % 10] * (levels > 0)
    logs += rng.normal(0, 0.1, (10_000, 2)) @ rng.normal(size=(2, len(levels)))
    logs += rng.normal(size=logs.shape) * np.sqrt(0.15 / rng.chisquare(8, (10_000, 1)))
    counts = pl.DataFrame(rng.poisson(source["mean"].to_numpy()[:, None] / 5 * np.exp(logs)))
    samples = pl.DataFrame({"sample": counts.columns, "drug": [f"d{own}" for own in levels]})
    counts, files = (
        counts.insert_column(0, source["gene_id"]),
        [scratch / "c.tsv", scratch / "s.tsv"],
    )
    for table, path in zip((counts, samples), files, strict=True):
        table.write_csv(path, separator="\t")
    setup = f"""
        library(edgeR)
        counts <- as.matrix(read.delim("{files[0]}", row.names = 1))
        design <- model.matrix(~ drug, read.delim("{files[1]}"))
    """
    trend = """
        logs <- cpm(calcNormFactors(DGEList(counts)), log = TRUE)
        fit <- eBayes(lmFit(logs, design), trend = TRUE)
        tables <- lapply(2:ncol(design), function(own) topTable(fit, own, Inf, sort.by = "none"))
    """
    question = {"condition": "drug", "reference": "d0"}
    flags = ["--each-target", *(f"--{name}={value}" for name, value in question.items())]
    return Work(
        f"10,000 genes, {drugs:,} drugs",
        lambda threads: (
            rd.compare(counts, samples, each_target=True, threads=threads, **question).table
        ),
        ["compare", files[0], "--samples", files[1], *flags, "-o", scratch / "results.parquet"],
        {"limma-trend": in_r(setup, trend)},
    )


def repeated(scratch: Path, counts: pl.DataFrame, samples: pl.DataFrame, shape: str) -> Work:
    """A question between subjects, beside limma's analysis with their correlation."""
    files = scratch / "counts.tsv", scratch / "samples.tsv"
    for table, path in zip((counts, samples), files, strict=True):
        table.write_csv(path, separator="\t")
    reference = samples["group"].min()
    question = {"condition": "group", "reference": reference, "pair": "subject"}
    flags = [f"--{name}={value}" for name, value in question.items()]
    setup = f"""
        library(edgeR)
        sheet <- read.delim("{files[1]}")
        counts <- read.delim("{files[0]}", row.names = 1, check.names = FALSE)[sheet$sample]
        design <- model.matrix(~ condition + group, sheet)
        y <- DGEList(counts)
        y <- voom(calcNormFactors(y[filterByExpr(y, design), ]), design)
    """
    export = f"""
        save <- function(values, name) writeBin(as.double(t(values)), file.path("{scratch}", name))
        save(counts[rownames(y), ], "counts.bin")
        save(design, "design.bin")
        save(as.integer(factor(sheet$subject)), "subjects.bin")
    """
    # R runs first, and leaves the filtered counts for the crate.
    limma = {
        "duplicateCorrelation": in_r(
            setup + export, "duplicateCorrelation(y, design, block = sheet$subject)"
        ),
        "limma-rust": in_crate("limma-rust", scratch),
    }
    return Work(
        shape,
        lambda threads: (
            rd.compare(counts, samples, covariates="condition", threads=threads, **question).table
        ),
        [
            "compare",
            files[0],
            "--samples",
            files[1],
            *flags,
            "--covariate=condition",
            "-o",
            scratch / "results.tsv",
        ],
        limma if samples.height <= MOST_COLUMNS_FOR_ANY_PEER else {},
    )


def tuberculosis(scratch: Path) -> Work:
    source = SHARED / "data" / "tb_dendritic"
    counts, samples = (
        pl.read_csv(source / name, separator="\t") for name in ("counts.tsv.gz", "samples.tsv")
    )
    return repeated(scratch, counts, samples.filter(qc="clean"), "tb_dendritic, 44 samples")


def cohort(scratch: Path, subjects: int) -> Work:
    counts, samples = study(20_000, 2 * subjects, paired=False)
    subject = np.arange(4 * subjects) % subjects
    levels = np.random.default_rng(1).lognormal(0, 0.3, (subjects, 20_000))
    columns = zip(samples["sample"], levels[subject], strict=True)
    counts = counts.with_columns(
        (pl.col(name) * pl.Series(level)).round() for name, level in columns
    )
    samples = samples.with_columns(subject=subject, group=np.where(subject % 2, "b", "a"))
    return repeated(scratch, counts, samples, f"20,000 genes, {subjects} subjects, 4 visits")


def normalization(scratch: Path, name: str, genes: int, replicates: int) -> Work:
    counts, path = study(genes, replicates, paired=False)[0], scratch / "counts.tsv"
    counts.write_csv(path, separator="\t")

    def scaled_by(method: str) -> Timer:
        def frame_to_frame() -> pl.DataFrame:
            matrix = counts.drop("gene_id").to_numpy().astype(float)
            sizes = matrix.sum(axis=0) * ep.calc_norm_factors(matrix, method=method)
            scaled = pl.DataFrame(ep.cpm(matrix, lib_size=sizes), counts.columns[1:])
            return scaled.insert_column(0, counts["gene_id"])

        return in_python(frame_to_frame)

    setup = f'library(limma); counts <- as.matrix(read.delim("{path}", row.names = 1))'
    peer = {
        "tmm": {"edgepython": scaled_by("TMM")},
        "median-ratio": {"edgepython": scaled_by("RLE")},
        "cpm": {"edgepython": scaled_by("none")},
        "quantile": {"limma": in_r(setup, "normalizeQuantiles(counts)")},
    }
    return Work(
        f"{genes:,} x {2 * replicates}",
        lambda threads: rd.normalize(counts, normalization=name, threads=threads),
        ["normalize", path, "--normalization", name, "-o", scratch / "normalized.tsv"],
        peer[name],
    )


def jobs(scratch: Path) -> Iterator[Job]:
    nb = partial(partial, simulated, scratch)
    yield Job("nb", "small", nb(2_000, 4, False))
    yield Job("nb", "usual", nb(20_000, 3, False))
    yield Job("nb", "usual", nb(20_000, 10, True))
    yield Job("nb", "usual", nb(20_000, 50, True))
    yield Job("nb", "usual", nb(20_000, 50, False, 30))
    if SHARED.is_dir():
        public = partial(partial, real, scratch)
        yield Job(
            "nb real", "usual", public("projects/t84_interferon", "Mock", "3 vs 3", time="6h")
        )
        yield Job("nb real", "usual", public("data/bottomly", "DBA2J", "10 vs 11"))
        yield Job("nb real", "usual", public("data/wnv", "mock", "10 pairs"))
        yield Job("nb real", "usual", public("data/gtex_cortex", "ACC", "20 vs 20"))
        yield Job("nb screen", "usual", partial(screen, scratch, 100))
        yield Job("nb screen", "large", partial(screen, scratch, 1000))
        yield Job("nb random subjects", "usual", partial(tuberculosis, scratch))
    yield Job("nb random subjects", "large", partial(cohort, scratch, 500))
    yield Job("nb", "large", nb(20_000, 1000, True))
    yield Job("nb", "large", nb(200_000, 4, False))
    yield Job("nb", "large", nb(60_000, 50, True))
    yield Job("nb", "large", nb(60_000, 500, True))
    for name in ("tmm", "median-ratio", "quantile", "cpm"):
        for size, shape in zip(SIZES, [(2_000, 3), (30_000, 10), (30_000, 100)], strict=True):
            yield Job(f"normalize {name}", size, partial(normalization, scratch, name, *shape))

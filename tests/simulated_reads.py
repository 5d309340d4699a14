"""Reads from made-up genes with known changes, counted by Salmon or kallisto."""

import subprocess
from pathlib import Path

import numpy as np
import polars as pl

READ_LENGTH = 50
DRAWS = 20
SAMPLES = [f"s{index}" for index in range(6)]


def simulate(folder: Path, genes: int, seed: int) -> pl.DataFrame:
    """Writes reads of three samples in each group, and gives the truth for each transcript.

    A transcript is its gene's shared sequence with an exon of its own, of 5 to 500 bases. The
    shorter that is, the fewer reads tell it apart. In a fifth of the genes one changes threefold.
    """
    rng = np.random.default_rng(seed)
    letters = np.frombuffer(b"ACGT", np.uint8)
    gene = np.repeat(np.arange(genes), rng.integers(2, 6, genes))
    shared = [rng.choice(letters, 1000).tobytes() for _ in range(genes)]
    exons = np.exp(rng.uniform(np.log(5), np.log(500), len(gene))).astype(int)
    sequences = [
        shared[own] + rng.choice(letters, size).tobytes()
        for own, size in zip(gene, exons, strict=True)
    ]
    changed = (np.diff(gene, prepend=-1) > 0) & (rng.random(genes) < 0.2)[gene]
    folds = 3.0 ** (changed * rng.choice([-1, 1], len(gene)))
    means = rng.lognormal(4.5, 0.7, genes)[gene] * rng.lognormal(0, 0.7, len(gene))
    fasta = [b">t%d\n%s\n" % entry for entry in enumerate(sequences)]
    (folder / "transcripts.fa").write_bytes(b"".join(fasta))
    for index, sample in enumerate(SAMPLES):
        noise = rng.lognormal(0, 0.15, genes)[gene] * rng.lognormal(0, 0.1, len(gene))
        counts = rng.poisson(means * noise * folds ** (index // 3 - 0.5))
        reads = [
            b">r\n%s\n" % sequence[start : start + READ_LENGTH]
            for sequence, count in zip(sequences, counts, strict=True)
            for start in rng.integers(0, len(sequence) - READ_LENGTH + 1, count).tolist()
        ]
        # Salmon learns as it goes, so it needs the reads in random order.
        rng.shuffle(reads)
        (folder / f"{sample}.fa").write_bytes(b"".join(reads))
    names = {
        "transcript_id": [f"t{index}" for index in range(len(gene))],
        "gene_id": [f"g{own}" for own in gene],
    }
    return pl.DataFrame(names | {"changed": changed})


def quantify(folder: Path, kind: str) -> Path:
    """Counts the reads with `kallisto`, `salmon` (bootstraps) or `gibbs`, and gives the folder."""

    def run(command):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    (folder / kind).mkdir()
    if kind == "kallisto":
        run("kallisto index -i kallisto.index transcripts.fa")
        count = f"kallisto quant -i kallisto.index --single -l {READ_LENGTH} -s 1 -b {DRAWS}"
        count += " --plaintext"
    else:
        if not (folder / "salmon.index").exists():
            run("salmon --no-version-check index -p 1 -i salmon.index -t transcripts.fa")
        draws = "--numGibbsSamples" if kind == "gibbs" else "--numBootstraps"
        count = (
            f"salmon --no-version-check quant -p 1 -i salmon.index -l U {draws} {DRAWS} "
            f"--fldMean {READ_LENGTH} --fldSD 1 -r"
        )
    for sample in SAMPLES:
        run(f"{count} {sample}.fa -o {kind}/{sample}")
    return folder / kind

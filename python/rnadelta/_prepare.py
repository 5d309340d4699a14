"""Counts from FPKM, and simulated counts."""

from typing import Literal, NamedTuple, TypeAlias, Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, encode, request, study
from rnadelta._inputs import CountsInput, PathInput, Reading, TableInput, table_source
from rnadelta._options import Level

Setting: TypeAlias = Literal[
    "paired",
    "unpaired",
    "chung-model",
    "chung-case1",
    "chung-case2",
    "chung-case3",
    "chung-case4",
    "chung-case5",
    "chung-case6",
    "chung-case7",
    "chung-case8",
]


@core_defaults
def from_fpkm(
    fpkm: CountsInput,
    samples: TableInput,
    *,
    library_size: str,
    gene_lengths: TableInput | None = None,
    length_column: str | None = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Whole counts from FPKM or RPKM: value times length times library size, over 1e9.

    Use the original counts instead wherever they exist. The options from `annotation` on say how
    to read the values, and `read_counts` explains them.

    Args:
        fpkm: The values, with genes in rows.
        samples: The sample sheet.
        library_size: Its column of the mapped fragments in each sample.
        gene_lengths: A table of gene ids and lengths in bases, if `fpkm` has no such column.
        length_column: The column of lengths, if it is not `length`.
        threads: Threads to use, if not all cores.

    Returns:
        A frame of `gene_id` and one column of whole numbers for each sample.
    """
    reading["assume_counts"] = True
    values, options = request(locals() | {"counts": fpkm, "fpkm": None, "gene_lengths": None})
    lengths = None if gene_lengths is None else table_source(gene_lengths)
    return pl.DataFrame(_core.from_fpkm(values, lengths, options, threads))


class Simulation(NamedTuple):
    """A simulated study and its answer."""

    counts: pl.DataFrame
    samples: pl.DataFrame
    truth: pl.DataFrame


@core_defaults
def simulate(
    *,
    setting: Setting = "paired",
    genes: int | None = None,
    replicates: int | None = None,
    changed: float | None = None,
    baseline: CountsInput | None = None,
    samples: TableInput | None = None,
    condition: str | None = None,
    reference: Level | None = None,
    seed: int = 1,
    output_dir: PathInput | None = None,
    threads: int | None = None,
) -> Simulation:
    """Draw a study with known answers.

    Args:
        setting: The kind of study.
        genes: The number of genes.
        replicates: Pairs, or samples in each group.
        changed: The share of genes that change.
        baseline: Real counts that Chung's cases draw their genes from.
        samples: The baseline's sample sheet.
        condition: Its column that holds the conditions.
        reference: The level whose samples are the baseline. Cases 1 to 3 take their fold changes
            from it to the other samples.
        seed: The seed of the random numbers.
        output_dir: A folder to write counts.tsv, samples.tsv and truth.tsv to.
        threads: Threads to use, if not all cores.

    Returns:
        A `Simulation` of three frames: `counts`, `samples` and `truth`.

    >>> rd.simulate(genes=100, replicates=3).counts.shape
    (100, 7)
    """
    options = encode(locals() | {"baseline": None})
    source = None if baseline is None else study(baseline, samples, {})
    return Simulation(*map(pl.DataFrame, _core.simulate(source, options, output_dir, threads)))

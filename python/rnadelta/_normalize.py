"""Normalised and variance-stabilised counts."""

from collections.abc import Sequence
from typing import Literal, Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, request
from rnadelta._inputs import CountsInput, Reading, TableInput
from rnadelta._options import Normalization


@core_defaults
def normalize(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    normalization: Normalization = "tmm",
    library_size: str | None = None,
    scale: Literal["mean-library", "deseq2", "edger"] = "mean-library",
    log: bool = False,
    vst: bool = False,
    remove_effect: str | Sequence[str] | None = None,
    condition: str | None = None,
    factors: bool = False,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """Normalised counts of every gene, or their variance-stabilised values.

    They are for plots, clustering and machine learning. `compare` needs the raw counts.
    The options from `annotation` on say how to read the counts, and `read_counts` explains them.

    Args:
        counts: Raw counts with genes in rows.
        samples: A sheet, to choose samples, to give library sizes or to name effects.
        normalization: How to make libraries comparable. With `scale="deseq2"` it is
            `"median-ratio"` unless you give it.
        library_size: A sheet column of effective library sizes, in place of a normalisation.
        scale: Counts in a library of the mean size, DESeq2's normalised counts, or edgeR's
            counts per million.
        log: Give log2(normalised count + 1), or on edgeR's scale its log counts per million.
        vst: Give variance-stabilised values on the log2 scale.
        remove_effect: Sheet columns, such as a batch, whose effect is taken out of `vst` or `log`.
        condition: A sheet column whose effect is kept meanwhile.
        factors: Give each sample's scaling factors instead.
        threads: Threads to use, if not all cores.

    Returns:
        `gene_id` and a column for each sample. With `factors`, a row for each `sample` with its
        `library_size`, `norm_factor`, `effective_size` and `size_factor`.

    >>> rd.normalize(rd.simulate(genes=500, replicates=3).counts, vst=True).shape
    (500, 7)
    """
    return pl.DataFrame(_core.normalize(*request(locals()), threads))

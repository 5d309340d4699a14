"""Gene-set enrichment."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, encode
from rnadelta._gene_sets import Bias, Direction, GeneSets, SetTest, is_frame, sets_source
from rnadelta._inputs import TableInput, table_source
from rnadelta._plots import lengths_source
from rnadelta._types import ResultLike

# The name under which version 0.1.0 gave and stored the results of `enrich`.
Enrichment = SetTest


@core_defaults
def enrich(
    results: ResultLike | TableInput | Iterable[str | int],
    gene_sets: GeneSets,
    *,
    background: ResultLike | TableInput | Iterable[str | int] | None = None,
    direction: Direction = "each",
    bias: Bias = "auto",
    gene_lengths: TableInput | None = None,
    min_size: int = 5,
    max_size: int = 500,
    fdr: float = 0.05,
    id_column: str | None = None,
    threads: int | None = None,
) -> SetTest:
    """Find the gene sets that hold more called genes than chance would give them.

    The tested genes are the background, so give the whole table, or a list with its `background`.
    The test takes genes as independent, and so overstates sets whose genes move together anyway.
    `Result.test_sets` allows for that, so prefer it for a study with replicates.

    >>> result = rd.demo()
    >>> strongest = result.table.sort("pvalue", nulls_last=True)["gene_id"][:20]
    >>> rd.enrich(result, {"strongest": strongest}).table["significant"].item()
    True

    Args:
        results: What `compare` gave, or a path or frame with its columns or DESeq2's; or, with
            `background`, a plain list of genes.
        gene_sets: One or more of `go-bp`, `go-mf`, `go-cc`, `reactome`, `wikipathways`, `hallmark`,
            GMT files, and tables of genes and terms; or each set's genes by its name.
        background: All the genes that were measured, as a list or as a result. A result also gives
            their abundance, which is corrected for.
        direction: Which called genes to look at. `each` tests raised and lowered genes apart.
        bias: What to correct for. `auto` is abundance, and length where it is known.
        gene_lengths: A path or frame of gene ids and lengths, in place of a `Length` column.
        min_size: Skip sets with fewer tested genes.
        max_size: Skip sets with more tested genes.
        fdr: The false discovery rate at which sets are called.
        id_column: The column with the ids that the sets use; by default the best match.
        threads: Threads to use.

    Returns:
        The enrichment. Its `table` has a row for each tested set, strongest first: `gene_set`,
        `size`, `direction`, `called`, `expected`, `fold_enrichment`, `pvalue`, `padj`,
        `significant`, `pvalue_uncorrected`, `cluster`, `cluster_score`, `description`, `genes`
        and `collection`.

    Raises:
        InputError: A file cannot be read, or the ids of the sets mostly fail to match.
    """
    options = encode(
        locals() | dict.fromkeys(["results", "background", "gene_sets", "gene_lengths"])
    )
    sets, lengths = sets_source(gene_sets), lengths_source(gene_lengths)
    if background is None:
        return SetTest(_core.enrich(_source(results), None, sets, lengths, options, threads))
    if hasattr(results, "_comparison"):
        raise _core.InputError("a result is its own background; background= is for a list of genes")
    listed = _source(results)
    return SetTest(_core.enrich(_source(background), listed, sets, lengths, options, threads))


def _source(genes: Any) -> object:
    """A result, a table or a plain list of genes, as the core takes it."""
    if hasattr(genes, "_comparison"):
        return genes._comparison
    is_table = isinstance(genes, str | os.PathLike | Mapping) or is_frame(genes)
    if is_table or not isinstance(genes, Iterable) or getattr(genes, "ndim", 1) > 1:
        return table_source(genes)
    ids = [id_ for id_ in map(str, genes) if id_ not in ("None", "nan", "<NA>")]
    return table_source(pl.DataFrame({"gene_id": ids}, schema={"gene_id": pl.String}))

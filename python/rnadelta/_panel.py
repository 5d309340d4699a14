"""Comparisons side by side: the wide table and the patterns."""

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, encode
from rnadelta._gene_sets import GeneSets, sets_source


class SideBySide:
    """What many comparisons, or the levels of one joint test, show together."""

    _core_result: _core.Comparison | _core.Batch

    def wide(self, *, threads: int | None = None) -> pl.DataFrame:
        """One row for each gene, with `log2FoldChange_LABEL` and `padj_LABEL` for each comparison.

        `up_in` and `down_in` list the comparisons that call the gene, with `;` between them.
        `pattern` numbers its group of like responses. `particular_to` names the one comparison
        that calls it, if its change there also differs significantly from that in every other.
        """
        table = pl.DataFrame(_core.wide(self._core_result, threads))
        return table.with_columns(pl.col("pattern").cast(pl.Int64))

    def patterns(self, *, threads: int | None = None) -> pl.DataFrame:
        """One row for each `pattern` of `wide`, with its `genes` and their median changes."""
        return pl.DataFrame(_core.patterns(self._core_result, threads))

    @core_defaults
    def pattern_sets(
        self,
        gene_sets: GeneSets,
        *,
        min_size: int = 5,
        max_size: int = 500,
        fdr: float = 0.05,
        id_column: str | None = None,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """What `enrich` finds in each pattern's genes, as one table that starts with `pattern`."""
        options = encode({**locals(), "gene_sets": None})
        sets = sets_source(gene_sets)
        return pl.DataFrame(_core.pattern_sets(self._core_result, sets, options, threads))

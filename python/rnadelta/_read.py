"""Reading counts without analysing them."""

from typing import Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, request
from rnadelta._inputs import Counts, CountsInput, Reading, TableInput


@core_defaults
def read_counts(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Counts:
    """Read counts as every other function does, and see what was found.

    >>> counts = rd.read_counts(rd.simulate(genes=500).counts)
    >>> counts.table.height
    500

    Args:
        counts: A table in a file or a frame, per-sample files, a folder of them, a NumPy array, an
            AnnData object, an `.h5ad` file or Cell Ranger's output. None takes the files that a
            column of the sheet names.
        samples: A sheet, which chooses the samples and their order.
        threads: Threads to use.
        annotation: Gene names, and any other columns, from a GTF, GFF3 or table.
        tx2gene: Sum transcripts to genes by this table, GTF file or dictionary.
        length_correction: How Salmon, kallisto and RSEM counts allow for transcript length.
            Unless you give it, it is `off` where counts do not rise with length, as for 3' tags.
        effective_lengths: Each gene's length in each sample, such as nf-core's `gene_lengths.tsv`.
        ignore_bootstraps: Use none of the bootstrap or Gibbs samples of Salmon or kallisto.
        strand: The column of STAR or GDC counts to take, if not the one that the totals suggest.
        sum_by: Sum the single cells or technical replicates that agree in these columns.
        sum_duplicates: Sum the rows that share a gene id.
        gene_column: The column of gene ids.
        sample_column: The column that names samples, in the sheet or a long table.
        count_column: The column of counts in a long table or in per-sample files.
        path_column: The sheet column that holds each sample's file.
        sample_names: Names for the columns of an array, or of a table with no header.
        genes: Names for the rows of an array.
        layer: The layer of an AnnData that holds the raw counts, or `raw`, if `X` does not.
        min_cells: Leave out sums of fewer single cells than this.
        barcodes: A table of cell barcodes with their cell types, or anything else known of them.
        absent_as_zero: A gene that a long table does not list for a sample has no reads there.
        decimal: The decimal mark, where a number such as 1,234 leaves it open.
        assume_counts: Take the values as they are, even if they look normalised.

    Returns:
        The `table` of counts, the sheet as `samples`, any `lengths`, and the `notes` of reading.
        Sums of cells have their number of cells in the sheet's column `n_cells`.

    Raises:
        InputError: The input is damaged, ambiguous or not counts.
    """
    tables, notes = _core.read_counts(request(locals())[0], threads)
    table, sheet, *lengths = map(pl.DataFrame, tables)
    return Counts(table, sheet, lengths[0] if lengths else None, notes)

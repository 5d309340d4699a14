"""Gene-set enrichment."""

from rnadelta import _core
from rnadelta._bridge import core_defaults, encode
from rnadelta._gene_sets import Bias, Direction, GeneSets, SetTest, sets_source
from rnadelta._inputs import TableInput, table_source
from rnadelta._plots import lengths_source
from rnadelta._types import ResultLike

# The name under which version 0.1.0 gave and stored the results of `enrich`.
Enrichment = SetTest


@core_defaults
def enrich(
    results: ResultLike | TableInput,
    gene_sets: GeneSets,
    *,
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

    The tested genes are the background, so give the whole table, not only the called genes. The
    test takes genes as independent, and so overstates sets whose genes move together anyway.
    `Result.test_sets` allows for that, so prefer it for a study with replicates.

    >>> result = rd.demo()
    >>> strongest = result.table.sort("pvalue", nulls_last=True)["gene_id"][:20]
    >>> rd.enrich(result, {"strongest": strongest}).table["significant"].item()
    True

    Args:
        results: What `compare` gave, or a path or frame with its columns or DESeq2's.
        gene_sets: One or more GMT files, or each set's genes by its name.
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
        `significant`, `pvalue_uncorrected`, `cluster`, `cluster_score`, `description` and `genes`.

    Raises:
        InputError: A file cannot be read, or the ids of the sets mostly fail to match.
    """
    options = encode({**locals(), "results": None, "gene_sets": None, "gene_lengths": None})
    source = getattr(results, "_comparison", None) or table_source(results)
    sets, lengths = sets_source(gene_sets), lengths_source(gene_lengths)
    return SetTest(_core.enrich(source, sets, lengths, options, threads))

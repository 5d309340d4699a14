"""The test of gene sets from the whole fit."""

# ruff: noqa: PT028 (test_sets is not for pytest)

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypeAlias, TypedDict

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, encode
from rnadelta._inputs import PathInput, TableInput, table_source
from rnadelta._plots import figure
from rnadelta._types import ResultLike

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Direction: TypeAlias = Literal["each", "both", "up", "down"]
Bias: TypeAlias = Literal["auto", "abundance", "length", "none"]
GeneSets: TypeAlias = TableInput | Sequence[TableInput] | Mapping[str, Iterable[str | int]]


class SetOptions(TypedDict):
    """The options of a test of gene sets. Only `enrich` has `direction` and `bias`."""

    direction: NotRequired[Direction]
    bias: NotRequired[Bias]
    min_size: int
    max_size: int
    fdr: float | None
    id_column: str | None


class CollectionRecord(TypedDict):
    """One file of sets, or one built-in collection with its `release`."""

    name: str
    release: str | None
    ontology: str | None
    orthologues: str | None
    orthologue_release: str | None
    genes_tested: int
    sets_given: int
    sets_tested: int
    sets_significant: int


class _OwnToOneTest(TypedDict, total=False):
    fdr: float
    hidden_variation: bool
    refitted: bool
    up: int
    down: int
    corrected_for: list[Bias]
    genes_called: int
    is_list: bool


class SetSummary(_OwnToOneTest):
    """The record of a test of gene sets.

    `test_sets` adds `fdr`, `hidden_variation`, `refitted`, and the called sets that go `up` and
    `down`. `enrich` adds `corrected_for`, `genes_called` and `is_list`.
    """

    version: str
    options: SetOptions
    collections: list[CollectionRecord]
    genes_tested: int
    sets_given: int
    sets_tested: int
    sets_significant: int
    notes: list[str]
    warnings: list[str]


class SetTest:
    """Gene sets, as `test_sets` or `enrich` tested them. It prints as a short digest."""

    def __init__(self, test: _core.SetTest) -> None:
        self._test = test

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each tested set, strongest first."""
        return pl.DataFrame(self._test.table())

    @cached_property
    def summary(self) -> SetSummary:
        """Options, collections, numbers of genes and sets, and notes."""
        summary: SetSummary = json.loads(self._test.summary())
        return summary

    @property
    def methods(self) -> str:
        """What was computed, as a paragraph for a paper."""
        return self._test.methods()

    def plot(self, top: int | None = None) -> "Figure":
        """The strongest set of each of the `top` clusters."""
        return figure(self._test.plot(top))

    def plot_set(self, name: str) -> "Figure":
        """One set's genes along the ranking of all tested genes, which `enrich` does not have."""
        return figure(self._test.plot_set(name))

    def write_report(self, path: PathInput) -> None:
        """Write the plot and the table as one HTML file that works offline."""
        self._test.write_report(path)

    def __repr__(self) -> str:
        return self._test.digest()

    def __setstate__(self, state: dict[str, _core.SetTest]) -> None:
        # Version 0.1.0 stored what `enrich` gave under another name.
        self._test = state.get("_test") or state["_enrichment"]


@core_defaults
def test_sets(
    result: ResultLike,
    gene_sets: GeneSets,
    *,
    min_size: int = 5,
    max_size: int = 500,
    fdr: float | None = None,
    id_column: str | None = None,
    threads: int | None = None,
) -> SetTest:
    """Find the gene sets that moved more than the other genes.

    The test allows for genes that vary together. It uses every tested gene, with no cutoff. For a
    method other than `nb`, it fits `nb` to the same design.

    >>> result = rd.demo()
    >>> highest = result.table.sort("stat", descending=True, nulls_last=True)["gene_id"][:30]
    >>> result.test_sets({"highest": highest}).table["direction", "significant"].row(0)
    ('up', True)

    Args:
        gene_sets: One or more of `go-bp`, `go-mf`, `go-cc`, `reactome`, `wikipathways`, `hallmark`,
            GMT files, and tables of genes and terms; or each set's genes by its name.
        min_size: Skip sets with fewer tested genes.
        max_size: Skip sets with more tested genes.
        fdr: The false discovery rate at which sets are called; by default the comparison's.
        id_column: The column with the ids that the sets use; by default the best match.
        threads: Threads to use.

    Returns:
        The test. Its `table` has a row for each tested set, strongest first: `gene_set`, `size`,
        `direction`, the mean `log2FoldChange`, `stat`, `pvalue`, `padj`, `significant`, its
        `cluster` of redundant sets, `correlation`, `description`, the `genes` that drive it, and
        its `collection`.

    Raises:
        InputError: The ids mostly fail to match, or the study has no replicates.
    """
    options = encode(locals() | {"result": None, "gene_sets": None})
    [test] = _core.test_sets(result._comparison, sets_source(gene_sets), options, threads)
    return SetTest(test)


@core_defaults
def score_sets(
    result: ResultLike,
    gene_sets: GeneSets,
    *,
    min_size: int = 5,
    max_size: int = 500,
    id_column: str | None = None,
    threads: int | None = None,
) -> pl.DataFrame:
    """Each sample's score for each set: the mean z-score of its genes' log normalised counts.

    The scores are for plots. They are not adjusted for subjects or covariates.

    Args:
        gene_sets: As for `test_sets`.
        min_size: Skip sets with fewer tested genes.
        max_size: Skip sets with more tested genes.
        id_column: The column with the ids that the sets use; by default the best match.
        threads: Threads to use.

    Returns:
        `gene_set` and a column for each sample, with the sets in their own order.
    """
    options = encode(locals() | {"result": None, "gene_sets": None})
    return pl.DataFrame(
        _core.score_sets(result._comparison, sets_source(gene_sets), options, threads)
    )


def sets_source(sets: GeneSets) -> list[object] | list[tuple[str, list[str]]]:
    """Collections, paths and frames, or else names and genes, as the core takes them."""
    if not isinstance(sets, Mapping):
        is_one = isinstance(sets, str | os.PathLike) or not isinstance(sets, Iterable)
        sources: Any = [sets] if is_one or is_frame(sets) else sets
        # A path is always a file, although pathlib drops the ./ of ./hallmark.
        return [
            table_source(os.path.abspath(os.path.expanduser(source)))
            if isinstance(source, os.PathLike)
            else table_source(source)
            for source in sources
        ]
    for name in (name for name, genes in sets.items() if isinstance(genes, str)):
        raise _core.InputError(f"the genes of set {name!r} are one string; give a list of ids")
    return [
        (str(name), [str(gene) for gene in genes if gene is not None])
        for name, genes in sets.items()
    ]


def is_frame(value: object) -> bool:
    return isinstance(value, pl.LazyFrame) or hasattr(value, "columns") or hasattr(value, "schema")

"""Which genes change the shares of their transcripts or exons."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, request, which
from rnadelta._inputs import CountsInput, PathInput, TableInput
from rnadelta._options import UsageOptions
from rnadelta._plots import Names, figure, figure_options
from rnadelta._summary import BatchSummary, Summary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Usage:
    """What `usage` found. The tables of many comparisons start with their labels."""

    def __init__(self, found: _core.Usage) -> None:
        self._found = found

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each gene, with the transcript or exon whose share changes most."""
        return pl.DataFrame(self._found.table(False))

    @cached_property
    def transcripts(self) -> pl.DataFrame:
        """One row for each transcript or exon. Only those of called genes have a `padj`."""
        return pl.DataFrame(self._found.table(True))

    @cached_property
    def summary(self) -> Summary | BatchSummary:
        """The record of the run, as `compare` gives it for one comparison or for many."""
        summary: Summary | BatchSummary = json.loads(self._found.summary())
        return summary

    def plot(self, gene: str | None = None, *, comparison: str | None = None) -> "Figure":
        """The shares in each sample of a gene, by id or name, or else of the strongest.

        Among many, `comparison` is the label of one, with `, ` between its parts.
        """
        return figure(self._found.draw(gene, comparison))

    def write(self, path: PathInput) -> None:
        """Write the table as the CLI does. A workbook holds the transcripts too."""
        self._found.write(path)

    def write_report(self, path: PathInput) -> None:
        """Write plots, tables and a methods paragraph as one HTML file that works offline."""
        self._found.write_report(path)

    def write_figures(
        self,
        figures: PathInput,
        *,
        plot_genes: Names | None = None,
        figure_format: Literal["svg", "pdf", "png"] = "svg",
        figure_width: float = 85,
        figure_height: float | None = None,
        font_size: float = 7,
    ) -> None:
        """Write a figure of each of `plot_genes`, or else of the strongest, into a folder."""
        options = figure_options(locals() | {"figures": None})
        self._found.write_figures(os.path.expanduser(figures), options)

    def _repr_html_(self) -> str:
        return self._found.html()

    def __repr__(self) -> str:
        return self._found.digest()

    def __reduce__(self) -> tuple[type["Usage"], tuple[_core.Usage]]:
        return Usage, (self._found,)


@core_defaults
def usage(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    by: str | Sequence[str] | None = None,
    contrasts: TableInput | None = None,
    each_target: bool = False,
    **options: Unpack[UsageOptions],
) -> Usage:
    """Find the genes that change the shares of their transcripts or exons.

    The options are those of `compare`, but `tx2gene` names each transcript's gene and sums nothing.
    Exon counts from DEXSeq or `featureCounts -f` name their genes themselves. A change of the whole
    gene is no change of usage.

    Returns:
        A `Usage`, with a `table` of genes and one of `transcripts`.
    """
    asked = request(locals())
    return Usage(
        _core.find_usage(*asked, which(by, contrasts, each_target), options.get("threads"))
    )

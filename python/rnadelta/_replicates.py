"""Do replicates agree up to counting noise?"""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, request
from rnadelta._inputs import CountsInput, Reading, TableInput
from rnadelta._options import Normalization
from rnadelta._plots import figure
from rnadelta._summary import ReplicatesSummary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class Replicates:
    """How well replicates agree. It prints as the shares of agreeing genes and the verdict.

    Attributes:
        table: Both tests, for each gene in each condition that has replicates.
        agreement: The share of genes that agree, by condition, normalisation, test, number of
            replicates and level.
        summary: The verdict, its evidence and the notes.
    """

    table: pl.DataFrame
    agreement: pl.DataFrame
    summary: ReplicatesSummary
    _digest: str
    _plot: str

    @property
    def verdict(self) -> str:
        """Counting noise only, or biological variation, and what to do about it."""
        return self.summary["verdict"]

    def plot(self) -> "Figure":
        """The share of genes that agree, by normalisation."""
        return figure(self._plot)

    def __repr__(self) -> str:
        return self._digest


@core_defaults
def replicates(
    counts: CountsInput,
    samples: TableInput,
    *,
    condition: str,
    normalization: Normalization = "tmm",
    library_size: str | None = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Replicates:
    """Test whether the samples of each condition differ by counting noise alone.

    The options from `annotation` on say how to read the counts, and `read_counts` explains them.

    Args:
        counts: Raw counts with genes in rows.
        samples: The sample sheet.
        condition: The sheet column that says which samples are replicates of each other.
        normalization: The one behind `table` and the verdict. `agreement` covers them all.
        library_size: A sheet column of effective library sizes, in place of a normalisation.
        threads: Threads to use, if not all cores.

    Returns:
        `Replicates`, with a `verdict`, a `table` of genes, their `agreement` and a `summary`.

    >>> study = rd.simulate(genes=500)
    >>> rd.replicates(study.counts, study.samples, condition="condition").verdict[:21]
    'Biological variation.'
    """
    (table, shares), (summary, digest, plot) = _core.replicates(*request(locals()), threads)
    return Replicates(pl.DataFrame(table), pl.DataFrame(shares), json.loads(summary), digest, plot)

"""Checks of the samples."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import columns, core_defaults, request
from rnadelta._inputs import CountsInput, PathInput, Reading, TableInput
from rnadelta._options import Normalization
from rnadelta._plots import figure

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Qc:
    """The state of a study's samples. It prints as a short digest.

    Attributes:
        notes: The warnings, then what was inferred or could not be checked.
        warnings: Those of the notes that need attention.
    """

    def __init__(self, checks: _core.Qc) -> None:
        self._checks = checks
        self.notes, self.warnings = checks.notes()

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each `sample`, with its `flags` and its measures."""
        return pl.DataFrame(self._checks.table())

    @cached_property
    def variation(self) -> pl.DataFrame:
        """One row for each `column` of the sheet, with the share of variation `explained`."""
        return pl.DataFrame(self._checks.variation())

    @cached_property
    def groups(self) -> "dict[str | tuple[str, ...], Qc]":
        """With `by=`, the checks of each group under its label. Each has its own plots."""
        parts = self._checks.parts()
        return {tuple(labels) if labels[1:] else labels[0]: Qc(part) for labels, part in parts}

    def plot(
        self,
        name: Literal[
            "pca",
            "distances",
            "variation",
            "reads",
            "genes_seen",
            "top50_share",
            "scatter",
            "identity",
        ] = "pca",
        *,
        color: str | None = None,
    ) -> "Figure":
        """One of the report's plots. `color` is a sheet column to colour the PCA by."""
        return figure(self._checks.plot(name, color))

    def write_report(self, path: PathInput) -> None:
        """Write the findings, plots and tables as one HTML file that works offline."""
        self._checks.write_report(path)

    def __repr__(self) -> str:
        return self._checks.digest()


@core_defaults
def qc(
    counts: CountsInput,
    samples: TableInput | None = None,
    *,
    condition: str | None = None,
    pair: str | None = None,
    covariates: str | Sequence[str] | None = None,
    design: str | None = None,
    by: str | Sequence[str] | None = None,
    normalization: Normalization = "tmm",
    library_size: str | None = None,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Qc:
    """Measure the samples, and find copies, wrong labels and poor libraries.

    A flag is a reason to look at a sample, and no proof of a mistake.
    The options from `annotation` on say how to read the counts, and `read_counts` explains them.

    Args:
        counts: Raw counts with genes in rows.
        samples: The sample sheet.
        condition: The sheet column that holds the groups.
        pair: The sheet column that names the individual.
        covariates: Sheet columns that the design adjusts for, as in `compare`.
        design: A model formula, as in `compare`.
        by: Check within each value of these columns, such as a cell type.
        normalization: How to make libraries comparable.
        library_size: A sheet column of effective library sizes, in place of a normalisation.
        threads: Threads to use, if not all cores.

    Returns:
        `Qc`, with a `table` of samples, the `variation` that each column explains, `notes`
        and plots. The column `flags` lists any of `duplicate`, `wrong_condition`,
        `wrong_individual`, `wrong_sex`, `outlier` and `low_depth`, separated by `;`.

    >>> study = rd.simulate(genes=500)
    >>> checks = rd.qc(study.counts, study.samples, condition="condition", pair="subject")
    >>> checks.table.filter(checks.table["flags"] != "").height
    0
    """
    return Qc(_core.qc(*request(locals()), columns(by), threads))

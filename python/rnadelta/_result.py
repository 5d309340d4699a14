"""The result of a comparison."""

import json
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from rnadelta import _core
from rnadelta._figures import Publishable
from rnadelta._gene_sets import score_sets, test_sets
from rnadelta._inputs import PathInput
from rnadelta._panel import SideBySide
from rnadelta._plots import Plots
from rnadelta._summary import Summary

if TYPE_CHECKING:
    import numpy as np
    import numpy.typing as npt


class Result(Publishable, SideBySide):
    """The genes of one comparison, and the record of the run. It prints as a short digest."""

    def __init__(self, comparison: _core.Comparison) -> None:
        self._comparison = self._core_result = comparison

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each input gene, in input order."""
        return pl.DataFrame(self._comparison.table())

    @cached_property
    def summary(self) -> Summary:
        """Version, options, samples, scaling factors, notes and the method's own estimates."""
        summary: Summary = json.loads(self._comparison.summary())
        return summary

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The method's further tables, by name."""
        return {name: pl.DataFrame(table) for name, table in self._comparison.tables().items()}

    @property
    def draws(self) -> pl.DataFrame:
        """The chains of `bayes`: chain, draw, pi1, mu1, sigma0 and sigma1."""
        if "draws" not in self.tables:
            raise AttributeError("only method='bayes' has draws")
        return self.tables["draws"]

    @property
    def posterior(self) -> "dict[str, npt.NDArray[np.float64]]":
        """The same draws as arrays of chains by draws, which ArviZ takes."""
        chains = self.draws["chain"].n_unique()
        parameters = self.draws.drop("chain", "draw")
        return {column.name: column.to_numpy().reshape(chains, -1) for column in parameters}

    @property
    def plot(self) -> Plots:
        """The plots, such as `result.plot.volcano()`."""
        return Plots(self._comparison)

    test_sets = test_sets
    score_sets = score_sets

    def write(self, path: PathInput, *, threads: int | None = None) -> None:
        """Write the table as the CLI does: .tsv or .csv, either with .gz, .parquet or .xlsx."""
        self._comparison.write(path, threads)

    def __repr__(self) -> str:
        return self._comparison.digest()

    def __reduce__(self) -> tuple[type["Result"], tuple[_core.Comparison]]:
        return Result, (self._comparison,)

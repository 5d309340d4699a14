"""The results of many comparisons."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, encode
from rnadelta._figures import Publishable
from rnadelta._gene_sets import GeneSets, sets_source
from rnadelta._inputs import PathInput
from rnadelta._overview import Overview
from rnadelta._panel import SideBySide
from rnadelta._result import Result
from rnadelta._summary import BatchSummary

Label: TypeAlias = str | tuple[str, ...]


class Results(Publishable, SideBySide):
    """Many comparisons: one long table, and each result by its label.

    A label is a group's value or a contrast's id, or a tuple where there are several of those.
    One comparison has its own plots and further tables, as in `results["B"].plot.volcano()`.
    """

    def __init__(self, batch: _core.Batch) -> None:
        self._batch = self._core_result = batch
        self._places = {_label(labels): index for index, labels in enumerate(batch.labels())}

    @cached_property
    def table(self) -> pl.DataFrame:
        """The label columns, then the columns of a single result, then `padjShared`."""
        return pl.concat(map(pl.DataFrame, self._batch.parts()), rechunk=False)

    @cached_property
    def summary(self) -> BatchSummary:
        """Each run's summary under `comparisons`, and the reasons under `failures`."""
        summary: BatchSummary = json.loads(self._batch.summary())
        return summary

    @property
    def failures(self) -> dict[Label, str]:
        """Why each comparison that is not in the table could not be made."""
        return {_label(labels): reason for labels, reason in self._batch.failures()}

    @property
    def plot(self) -> Overview:
        """The plots of all comparisons together, such as `results.plot.upset()`."""
        return Overview(self._batch)

    @core_defaults
    def test_sets(
        self,
        gene_sets: GeneSets,
        *,
        min_size: int = 5,
        max_size: int = 500,
        fdr: float | None = None,
        id_column: str | None = None,
        threads: int | None = None,
    ) -> pl.DataFrame:
        """`Result.test_sets` in each comparison, as one table that starts with the labels."""
        options = encode(locals() | {"gene_sets": None})
        tests = _core.test_sets(self._batch, sets_source(gene_sets), options, threads)
        return pl.DataFrame(_core.stack_sets(self._batch, tests))

    def write(self, path: PathInput, *, threads: int | None = None) -> None:
        """Write the table as the CLI does: .tsv or .csv, either with .gz, .parquet or .xlsx."""
        self._batch.write(path, threads)

    def items(self) -> Iterator[tuple[Label, Result]]:
        """Each label with its result."""
        return ((label, self[label]) for label in self)

    def __getitem__(self, key: Label | int | tuple[str | int, ...]) -> Result:
        label = tuple(map(str, key)) if isinstance(key, tuple) else str(key)
        if label in self.failures:
            raise _core.InputError(f"{label!r} was not tested: {self.failures[label]}")
        return Result(self._batch.result(self._places[label]))

    def __iter__(self) -> Iterator[Label]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return self._batch.digest()

    def __reduce__(self) -> tuple[type["Results"], tuple[_core.Batch]]:
        return Results, (self._batch,)


def _label(labels: list[str]) -> Label:
    return labels[0] if len(labels) == 1 else tuple(labels)

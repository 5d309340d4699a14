"""Plans the next study from a pilot."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Unpack

import polars as pl

from rnadelta import _core
from rnadelta._bridge import core_defaults, request
from rnadelta._inputs import CountsInput, PathInput, Reading, TableInput
from rnadelta._options import Level
from rnadelta._plots import figure

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Power:
    """What studies of each size would find. It prints as a short digest.

    Attributes:
        warnings: What needs attention in the pilot.
    """

    def __init__(self, plans: _core.Power) -> None:
        self._plans = plans
        self.warnings = plans.warnings()

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each `depth` and number of `replicates`, with its `power`."""
        return pl.DataFrame(self._plans.table())

    def plot(self) -> "Figure":
        """Power against the number of replicates, with a line for each depth."""
        return figure(self._plans.plot())

    def write_report(self, path: PathInput) -> None:
        """Write the plot and the table as one HTML file that works offline."""
        self._plans.write_report(path)

    def __repr__(self) -> str:
        return self._plans.digest()


@core_defaults
def power(
    counts: CountsInput,
    samples: TableInput,
    *,
    condition: str,
    reference: Level,
    target: Level | None = None,
    pair: str | None = None,
    covariates: str | Sequence[str] | None = None,
    assume_independent: bool = False,
    replicates: int | Iterable[int] = (2, 3, 5, 8, 12, 20),
    depths: float | Iterable[float] = 1,
    lfc: float = 1,
    changed: float = 0.1,
    fdr: float = 0.05,
    hidden_variation: Literal["auto", "off"] = "auto",
    seed: int = 1,
    threads: int | None = None,
    **reading: Unpack[Reading],
) -> Power:
    """The share of changed genes that `compare` would find in studies like the pilot.

    It knows only the variation that the pilot shows, so a pilot of few replicates, or from
    one batch, can promise too much.
    The options from `annotation` on say how to read the counts, and `read_counts` explains them.

    Args:
        counts: The pilot's raw counts, with genes in rows.
        samples: Its sample sheet.
        condition: The sheet column that holds the groups to compare.
        reference: The level that fold changes are measured from.
        target: The level to compare with it, if there are more than two.
        pair: The sheet column that names the individual. The planned study samples its
            individuals as the pilot does: in pairs or within groups, and as many times.
        covariates: Sheet columns to adjust the pilot for.
        assume_independent: Run although the pilot's replicates look like copies.
        replicates: Individuals in each group, or pairs, to try.
        depths: Sequencing depths to try, as multiples of the pilot's.
        lfc: The log2 fold change of the changed genes, half of them up and half down.
        changed: The share of tested genes that change.
        fdr: The false discovery rate at which genes are called.
        hidden_variation: As in `compare`.
        seed: The seed of the random numbers.
        threads: Threads to use, if not all cores.

    Returns:
        `Power`, with a `plot` and a `table` of `replicates`, `depth`, `reads`, `power`, `calls`
        and `false_share`.

    >>> pilot = rd.simulate(setting="unpaired", genes=2000, replicates=3)
    >>> design = {"condition": "condition", "reference": "control"}
    >>> rd.power(pilot.counts, pilot.samples, **design, replicates=[3, 6]).table["power"].arg_max()
    1
    """
    if replicates is not None and not isinstance(replicates, Iterable):
        replicates = [replicates]
    if depths is not None and not isinstance(depths, Iterable):
        depths = [depths]
    return Power(_core.power(*request(locals()), threads))

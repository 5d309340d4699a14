"""The plots of many comparisons together."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from rnadelta import _core
from rnadelta._gene_sets import GeneSets, SetTest, sets_source
from rnadelta._inputs import TableInput
from rnadelta._plots import Names, Shown, lengths_source

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Label: TypeAlias = str | int | tuple[str | int, ...]


def shown(
    subject: _core.Comparison | _core.Batch,
    sets: GeneSets | SetTest | None,
    lengths: TableInput | None = None,
    threads: int | None = None,
) -> Shown:
    """The comparisons with their gene sets, which are tested unless they have been."""
    plain = Shown(subject, lengths_source(lengths))
    if sets is None:
        return plain
    if isinstance(sets, SetTest):
        count = 1 if isinstance(subject, _core.Comparison) else len(subject.labels())
        return plain._replace(tests=[sets._test] * count)
    source = sets_source(sets)
    return plain._replace(tests=_core.test_sets(subject, source, "{}", threads), sets=source)


class Overview:
    """The plots of many comparisons together, as Plotly figures.

    Where a plot has no room for all, it shows the `comparisons` given, or those that call most.
    """

    def __init__(self, batch: _core.Batch) -> None:
        self._batch = batch

    def _draw(self, plot: str, sets: GeneSets | None = None, **options: object) -> "Figure":
        return shown(self._batch, sets).draw(plot, **options)

    def calls(self, comparisons: Iterable[Label] | None = None) -> "Figure":
        """How many genes go up and down in each comparison."""
        return self._draw("calls", plot_comparisons=comparisons)

    def overlap(self, comparisons: Iterable[Label] | None = None) -> "Figure":
        """How many genes each two comparisons call in the same direction."""
        return self._draw("overlap", plot_comparisons=comparisons)

    def upset(self, comparisons: Iterable[Label] | None = None) -> "Figure":
        """The commonest combinations of calls, with their directions."""
        return self._draw("upset", plot_comparisons=comparisons)

    def fold_changes(
        self, x: Label | None = None, y: Label | None = None, *, label_top: int | None = None
    ) -> "Figure":
        """The fold changes of two comparisons, with the genes that differ significantly."""
        pair = [label for label in (x, y) if label is not None]
        return self._draw("fold_changes", plot_comparisons=pair, label_top=label_top)

    def patterns(self, gene_sets: GeneSets | None = None) -> "Figure":
        """The profile of each pattern, and with `gene_sets` the set that is enriched most in it."""
        return self._draw("patterns", gene_sets)

    def pathways(self, gene_sets: GeneSets, comparisons: Iterable[Label] | None = None) -> "Figure":
        """The strongest gene sets of each comparison, across all of them."""
        return self._draw("pathways", gene_sets, plot_comparisons=comparisons)

    def course(
        self,
        gene: Names | None = None,
        *,
        keep_covariates: bool = False,
        group_colors: Names | None = None,
    ) -> "Figure":
        """The counts of a gene, or of several, in all the samples. A series joins its means."""
        return self._draw(
            "course", plot_genes=gene, keep_covariates=keep_covariates, group_colors=group_colors
        )

    def pca(self, color: str | None = None, *, group_colors: Names | None = None) -> "Figure":
        """The principal components of all the samples."""
        return self._draw("pca", color_by=color, group_colors=group_colors)

"""The plots of a comparison. The core defines them, and Plotly shows them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

from rnadelta import _core
from rnadelta._bridge import encode
from rnadelta._inputs import TableInput, table_source
from rnadelta._types import ResultLike

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Names: TypeAlias = str | int | Iterable[str | int]

_LISTS = {"plots", "plot_genes", "plot_sets", "plot_comparisons", "label_genes"}
_LISTS |= {"heatmap_genes", "heatmap_columns", "colors", "group_colors"}


class Shown(NamedTuple):
    """One comparison or many, with any gene lengths, tested sets and the sets themselves."""

    subject: _core.Comparison | _core.Batch
    lengths: object = None
    tests: Sequence[_core.SetTest] = ()
    sets: object = None

    def draw(self, plot: str, /, **options: object) -> "Figure":
        return figure(_core.draw(self, figure_options({"plots": plot, **options})))


def figure(spec: str) -> "Figure":
    """The core's JSON as a Plotly figure. Plotly is slow to import, so it waits until now."""
    from plotly.graph_objects import Figure

    return Figure(json.loads(spec))


def lengths_source(gene_lengths: TableInput | None) -> object:
    """Gene lengths, if any, as the core takes them."""
    if isinstance(gene_lengths, Mapping) and all(
        isinstance(v, Real) for v in gene_lengths.values()
    ):
        gene_lengths = {"gene_id": list(gene_lengths), "length": list(gene_lengths.values())}
    return None if gene_lengths is None else table_source(gene_lengths)


def figure_options(options: Mapping[str, Any]) -> str:
    """Choices about figures as the core takes them, in which one name stands for a list of one."""

    def listed(value: Names) -> list[str]:
        is_one = isinstance(value, str) or not isinstance(value, Iterable)
        names = cast(Iterable[object], [value] if is_one else value)
        # The label of a comparison has one part for each column that tells it from the others.
        return [
            ", ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names
        ]

    lists = {name: listed(options[name]) for name in _LISTS if options.get(name) is not None}
    return encode({**options, **lists})


class Plots:
    """The plots of a result, as Plotly figures to show, restyle or save.

    A plot that the result's method cannot give raises `InputError`. For vector files of the same
    plots, see `write_figures`, which also explains the keywords.

    >>> volcano = rd.demo().plot.volcano().update_layout(width=600)
    >>> volcano.layout.xaxis.title.text
    'log2 fold change'
    """

    def __init__(self, comparison: _core.Comparison) -> None:
        self._comparison = comparison

    def _draw(self, plot: str, /, **options: object) -> "Figure":
        return Shown(self._comparison).draw(plot, **options)

    def volcano(
        self,
        *,
        label_genes: Names | None = None,
        label_top: int | None = None,
        figure_fdr: float | None = None,
        figure_lfc: float | None = None,
        colors: tuple[str, str] | None = None,
    ) -> "Figure":
        """Evidence against fold change, with the strongest genes or the `label_genes` named."""
        return self._draw("volcano", **locals())

    def ma(
        self,
        *,
        label_genes: Names | None = None,
        label_top: int | None = None,
        figure_fdr: float | None = None,
        figure_lfc: float | None = None,
        colors: tuple[str, str] | None = None,
    ) -> "Figure":
        """Fold change against mean count, with the strongest genes or the `label_genes` named."""
        return self._draw("ma", **locals())

    def pvalues(self) -> "Figure":
        """The histogram of p-values."""
        return self._draw("pvalues")

    def heatmap(
        self,
        top: int | None = None,
        *,
        genes: Names | None = None,
        columns: Names | None = None,
        by_group: bool = False,
        keep_covariates: bool = False,
        colors: tuple[str, str] | None = None,
        group_colors: Names | None = None,
    ) -> "Figure":
        """The `top` strongest genes (30 by default) or these `genes`, clustered.

        The sheet's `columns`, by default those of the design, are bars above the samples.
        `by_group` orders the samples by the design, without clustering them. The effects of
        subjects and covariates are taken out, unless `keep_covariates` is set.
        """
        return self._draw(
            "heatmap",
            heatmap_top=top,
            heatmap_genes=genes,
            heatmap_columns=columns,
            heatmap_by_group=by_group,
            keep_covariates=keep_covariates,
            colors=colors,
            group_colors=group_colors,
        )

    def gene(
        self,
        gene: Names | None = None,
        *,
        keep_covariates: bool = False,
        group_colors: Names | None = None,
    ) -> "Figure":
        """The counts of a gene, by id or name, or of several. The strongest by default.

        The effects of subjects and covariates are taken out, unless `keep_covariates` is set.
        """
        return self._draw(
            "gene", plot_genes=gene, keep_covariates=keep_covariates, group_colors=group_colors
        )

    def patterns(self) -> "Figure":
        """The profiles of the called genes across the levels of a joint test."""
        return self._draw("patterns")

    def pca(self, color: str | None = None, *, group_colors: Names | None = None) -> "Figure":
        """The samples' principal components, coloured by group or by a column of the sheet."""
        return self._draw("pca", color_by=color, group_colors=group_colors)

    def correlations(self) -> "Figure":
        """Correlations between samples."""
        return self._draw("correlations")

    def library_sizes(self) -> "Figure":
        """Each sample's reads and effective size."""
        return self._draw("library_sizes")

    def boxes(self) -> "Figure":
        """Box plots of log counts before and after normalisation."""
        return self._draw("boxes")

    def bias(self, gene_lengths: TableInput | None = None) -> "Figure":
        """The share of genes called by decile of expression and, where it is known, of length."""
        return Shown(self._comparison, lengths_source(gene_lengths)).draw("bias")

    def overlap(
        self, other: ResultLike, *, top: int | None = None, names: tuple[str, str] | None = None
    ) -> "Figure":
        """The overlap with another result's `top` genes: by default, as many as this one calls."""
        return figure(_core.draw_overlap(self._comparison, other._comparison, names, top))

    def dispersion(self) -> "Figure":
        """Dispersions and their trend (`nb`)."""
        return self._draw("dispersion")

    def hidden_variation(self) -> "Figure":
        """The samples' scores on the strongest hidden factor, where one was found (`nb`)."""
        return self._draw("hidden_variation")

    def classical(self) -> "Figure":
        """Fold changes and calls against those of the classical analysis (`nb`)."""
        return self._draw("classical")

    def traces(self) -> "Figure":
        """The Markov chains (`bayes`)."""
        return self._draw("traces")

    def mixture(self) -> "Figure":
        """The fitted mixture over the fold changes (`bayes`)."""
        return self._draw("mixture")

    def prob_de(self) -> "Figure":
        """`probDE` against fold change (`bayes`)."""
        return self._draw("prob_de")

    def fdr(self) -> "Figure":
        """Estimated FDR against the cutoff on `probDE` (`bayes`)."""
        return self._draw("fdr")

    def differences(self) -> "Figure":
        """The differences in counts, with both fits (`compound-poisson`)."""
        return self._draw("differences")

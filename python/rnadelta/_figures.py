"""The report and the figure files of one comparison or of many."""

import os
from typing import Literal

from rnadelta import _core
from rnadelta._bridge import core_defaults
from rnadelta._gene_sets import GeneSets, SetTest
from rnadelta._inputs import PathInput, TableInput
from rnadelta._overview import shown
from rnadelta._plots import Names, figure_options


class Publishable:
    """What `Result` and `Results` can write for a paper."""

    _core_result: _core.Comparison | _core.Batch

    def write_report(
        self,
        path: PathInput,
        *,
        title: str | None = None,
        gene_sets: GeneSets | SetTest | None = None,
        gene_lengths: TableInput | None = None,
        threads: int | None = None,
    ) -> None:
        """Write plots, tables and a methods paragraph as one HTML file that works offline.

        Args:
            path: The file to write.
            title: Its heading, in place of the one that `compare` was given.
            gene_sets: Sets to test, or what `test_sets` or `enrich` gave for this one result.
            gene_lengths: A path or frame of gene ids and lengths, for the bias plot.
            threads: Threads to use.
        """
        everything = shown(self._core_result, gene_sets, gene_lengths, threads)
        _core.write_report(everything, path, title, threads)

    @core_defaults
    def write_figures(
        self,
        figures: PathInput,
        *,
        figure_format: Literal["svg", "pdf", "png"] = "svg",
        plots: Names | None = None,
        figure_width: float = 85,
        figure_height: float | None = None,
        font_size: float = 7,
        label_genes: Names | None = None,
        label_top: int | None = None,
        figure_fdr: float | None = None,
        figure_lfc: float | None = None,
        heatmap_genes: Names | None = None,
        heatmap_top: int = 30,
        heatmap_columns: Names | None = None,
        heatmap_by_group: bool = False,
        plot_genes: Names | None = None,
        plot_sets: Names | None = None,
        plot_comparisons: Names | None = None,
        keep_covariates: bool = False,
        color_by: str | None = None,
        colors: tuple[str, str] | None = None,
        group_colors: Names | None = None,
        gene_sets: GeneSets | SetTest | None = None,
        gene_lengths: TableInput | None = None,
        threads: int | None = None,
    ) -> None:
        """Write figures for a paper into a folder, one file for each, such as `volcano.svg`.

        Of many comparisons, each gets a folder of its own. Genes are given by id or by name.

        Args:
            figures: The folder, which is made if need be.
            figure_format: The format of the files. PNG has 600 dots per inch.
            plots: The plots to write, by the names of the methods of `result.plot`, `gene_sets` or
                `gene_set`. By default `volcano`, `ma`, `heatmap`, `pca`, `gene`, and with
                `gene_sets` the plots of sets. Many comparisons add those of `results.plot`.
            figure_width: The width in millimetres.
            figure_height: The height in millimetres; by default as the content asks.
            font_size: The size of axis titles in points. Other text follows.
            label_genes: Genes to name in the volcano and MA plots.
            label_top: How many of the strongest genes to name there; 10 unless genes are given.
            figure_fdr: Colours the genes with `padj` below this, in place of those called.
            figure_lfc: Colours only genes whose log2 fold change is at least this in size.
            heatmap_genes: The genes of the heat map.
            heatmap_top: How many of the strongest genes it shows otherwise.
            heatmap_columns: Sheet columns to show as bars above it; by default the design's.
            heatmap_by_group: Orders its samples by group, without clustering them.
            plot_genes: Genes that each get a plot of their counts; by default the strongest.
            plot_sets: Gene sets that are each drawn along the ranking of all genes.
            plot_comparisons: The comparisons to draw, of many; by default those that call most.
            keep_covariates: Leaves subjects and covariates in the heat map and the gene plots.
            color_by: The sheet column that colours the PCA.
            colors: The colours of genes that go down and up, as names or codes like `#B22222`.
            group_colors: The colours of the groups of samples, in the legend's order.
            gene_sets: Sets to test, or what `test_sets` or `enrich` gave for this one result.
            gene_lengths: A path or frame of gene ids and lengths, for the bias plot.
            threads: Threads to use.
        """
        options = figure_options(locals() | dict.fromkeys(["figures", "gene_sets", "gene_lengths"]))
        everything = shown(self._core_result, gene_sets, gene_lengths, threads)
        _core.write_figures(everything, os.path.expanduser(figures), options, threads)

    def _repr_html_(self) -> str:
        return _core.notebook(self._core_result)

//! The flags that say what the figures show, and how.

use crate::cli::flags::{choices, flags};
use crate::present::figure::Format;
use crate::present::plot::{FigureOptions, Plot};

choices!(Format, Plot);

flags! {
    FigureFlags => FigureOptions {
        /// The format of the figures [default: svg]
        #[arg(long, value_name = "FORMAT", requires = "figures")]
        figure_format: Option<Format>,
        /// The plots to write [default: volcano,ma,heatmap,pca,gene, and those of any gene sets or of many comparisons]
        #[arg(long, value_name = "NAMES", value_delimiter = ',', requires = "figures")]
        plots: Vec<Plot>,
        /// The width in millimetres [default: 85]
        #[arg(long, value_name = "MM", requires = "figures")]
        figure_width: Option<f64>,
        /// The height in millimetres [default: as the content asks]
        #[arg(long, value_name = "MM", requires = "figures")]
        figure_height: Option<f64>,
        /// The size of axis titles; other text follows [default: 7]
        #[arg(long, value_name = "POINTS", requires = "figures")]
        font_size: Option<f64>,
        /// Genes to name in the volcano and MA plots, by id or name
        #[arg(long, value_name = "GENES", value_delimiter = ',', requires = "figures")]
        label_genes: Vec<String>,
        /// How many of the strongest genes to name there [default: 10 unless genes are given]
        #[arg(long, value_name = "N", requires = "figures")]
        label_top: Option<usize>,
        /// Colour the genes with padj below this, in place of those that were called
        #[arg(long, value_name = "LEVEL", requires = "figures")]
        figure_fdr: Option<f64>,
        /// Colour only genes whose log2 fold change is at least this in size
        #[arg(long, value_name = "LOG2", requires = "figures")]
        figure_lfc: Option<f64>,
        /// The genes of the heat map, by id or name
        #[arg(long, value_name = "GENES", value_delimiter = ',', requires = "figures")]
        heatmap_genes: Vec<String>,
        /// How many of the strongest genes it shows otherwise [default: 30]
        #[arg(long, value_name = "N", requires = "figures")]
        heatmap_top: Option<usize>,
        /// Sheet columns to show as bars above it [default: those of the design]
        #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "figures")]
        heatmap_columns: Vec<String>,
        /// Order its samples by group, without clustering them
        #[arg(long, requires = "figures")]
        heatmap_by_group: bool,
        /// Genes that each get a plot of their counts [default: the strongest]
        #[arg(long, value_name = "GENES", value_delimiter = ',', requires = "figures")]
        plot_genes: Vec<String>,
        /// A gene set to draw along the ranking of all genes. Repeatable [default: the strongest]
        #[arg(long, value_name = "SET", requires = "figures")]
        plot_sets: Vec<String>,
        /// A comparison to draw, of many; the first two are set against each other. Repeatable [default: those that call most]
        #[arg(long, value_name = "LABEL", requires = "figures")]
        plot_comparisons: Vec<String>,
        /// Leave the effects of subjects and covariates in the heat map and the plots of genes
        #[arg(long, requires = "figures")]
        keep_covariates: bool,
        /// The sheet column that colours the PCA [default: the groups compared]
        #[arg(long, value_name = "COLUMN", requires = "figures")]
        color_by: Option<String>,
        /// The colours of genes that go down and up, as in navy,#B22222
        #[arg(long, value_name = "DOWN,UP", value_delimiter = ',', requires = "figures")]
        colors: Vec<String>,
        /// The colours of the groups of samples, in the legend's order
        #[arg(long, value_name = "COLORS", value_delimiter = ',', requires = "figures")]
        group_colors: Vec<String>,
    }
}

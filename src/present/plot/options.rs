//! The plots that there are, and what users can choose about them.

use serde::Deserialize;

use crate::Result;
use crate::base::choice;
use crate::base::error::misuse;
use crate::base::option;
use crate::present::figure::{BLUE, Color, Format, PALETTE, Paper, RED};

const MOST_HEATMAP_GENES: usize = 1000;
const MOST_LABELS: usize = 100;

choice! {
    /// A plot of one comparison, or of many together.
    #[derive(Hash)]
    Plot {
        /// Evidence against fold change
        Volcano = "volcano",
        /// Fold change against mean count
        Ma = "ma",
        /// The top genes across samples
        Heatmap = "heatmap",
        /// The samples' first two principal components
        Pca = "pca",
        /// One gene's counts
        Gene = "gene",
        /// The strongest gene sets
        GeneSets = "gene_sets",
        /// One set's genes along the ranking
        GeneSet = "gene_set",
        /// The histogram of p-values
        Pvalues = "pvalues",
        /// The share of genes called by decile of expression and of length
        Bias = "bias",
        /// Correlations between samples
        Correlations = "correlations",
        /// Reads and effective sizes
        LibrarySizes = "library_sizes",
        /// Counts before and after normalisation
        Boxes = "boxes",
        /// Dispersions and their trend (nb)
        Dispersion = "dispersion",
        /// The samples' scores on the strongest hidden factor (nb)
        HiddenVariation = "hidden_variation",
        /// Fold changes against those of the classical analysis (nb)
        Classical = "classical",
        /// The Markov chains (bayes)
        Traces = "traces",
        /// The fitted mixture over the fold changes (bayes)
        Mixture = "mixture",
        /// probDE against fold change (bayes)
        ProbDe = "prob_de",
        /// Estimated FDR against the cutoff on probDE (bayes)
        Fdr = "fdr",
        /// The differences with both fits (compound-poisson)
        Differences = "differences",
        /// The numbers of genes that many comparisons call
        Calls = "calls",
        /// The calls that each two comparisons share
        Overlap = "overlap",
        /// The commonest combinations of calls, with their directions
        Upset = "upset",
        /// One comparison's fold changes against another's
        FoldChanges = "fold_changes",
        /// The profiles of the patterns of response
        Patterns = "patterns",
        /// The strongest gene sets across the comparisons
        Pathways = "pathways",
        /// One gene's counts in the samples of all comparisons
        Course = "course",
    }
}

impl Plot {
    /// Those that an [`Overview`](super::Overview) draws.
    pub const TOGETHER: [Self; 7] = [
        Self::Calls,
        Self::Overlap,
        Self::Upset,
        Self::FoldChanges,
        Self::Patterns,
        Self::Pathways,
        Self::Course,
    ];
}

/// What the figures show, and how. What is not set takes its default.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FigureOptions {
    /// The format of the files.
    pub figure_format: Option<Format>,
    /// The plots to write.
    pub plots: Vec<Plot>,
    /// The width in millimetres.
    pub figure_width: Option<f64>,
    /// The height in millimetres.
    pub figure_height: Option<f64>,
    /// The size of text in points.
    pub font_size: Option<f64>,
    /// The genes to name in the volcano and MA plots.
    pub label_genes: Vec<String>,
    /// How many of the strongest genes to name there.
    pub label_top: Option<usize>,
    /// Colours the genes with `padj` below this, in place of those that were called.
    pub figure_fdr: Option<f64>,
    /// Colours only genes whose log2 fold change is at least this in size.
    pub figure_lfc: Option<f64>,
    /// The genes of the heat map.
    pub heatmap_genes: Vec<String>,
    /// How many of the strongest genes it shows otherwise.
    pub heatmap_top: Option<usize>,
    /// The sheet columns to show as bars above it.
    pub heatmap_columns: Vec<String>,
    /// Orders its samples by the design, without clustering them.
    pub heatmap_by_group: bool,
    /// The genes that get a plot of their counts.
    pub plot_genes: Vec<String>,
    /// The gene sets that get a plot of their genes.
    pub plot_sets: Vec<String>,
    /// The comparisons to draw, of many.
    pub plot_comparisons: Vec<String>,
    /// Leaves the effects of subjects and covariates in the heat map and the plots of genes.
    pub keep_covariates: bool,
    /// The sheet column that colours the principal components.
    pub color_by: Option<String>,
    /// The colours of genes that go down and up.
    pub colors: Vec<String>,
    /// The colours of the groups, in the legend's order.
    pub group_colors: Vec<String>,
}

impl FigureOptions {
    /// Refuses values that make no figure.
    pub fn check(&self) -> Result<()> {
        let count = |value: Option<usize>| value.map(|value| value as f64);
        let limits = [
            (option::FIGURE_WIDTH, self.figure_width, 40.0, 400.0, " millimetres"),
            (option::FIGURE_HEIGHT, self.figure_height, 30.0, 600.0, " millimetres"),
            (option::FONT_SIZE, self.font_size, 4.0, 24.0, " points"),
            (option::FIGURE_FDR, self.figure_fdr, 0.0, 1.0, ""),
            (option::FIGURE_LFC, self.figure_lfc, 0.0, 100.0, ""),
            (option::LABEL_TOP, count(self.label_top), 0.0, MOST_LABELS as f64, ""),
        ];
        for (name, value, low, high, unit) in limits {
            if let Some(value) = value.filter(|value| !(low..=high).contains(value)) {
                misuse!(about(name), "{name} must lie between {low} and {high}{unit}, not {value}");
            }
        }
        let Paper { width, font_size, .. } = self.paper();
        let least_width = 5.0 * font_size;
        if width < least_width {
            misuse!("text of {font_size} points needs a figure at least {least_width} mm wide");
        }
        if self.label_genes.len() > MOST_LABELS {
            misuse!("a plot can name up to {MOST_LABELS} genes, not {}", self.label_genes.len());
        }
        let genes = self.heatmap_top.unwrap_or(self.heatmap_genes.len().max(1));
        if !(1..=MOST_HEATMAP_GENES).contains(&genes) {
            misuse!("a heat map shows 1 to {MOST_HEATMAP_GENES} genes, not {genes}");
        }
        if self.heatmap_top.is_some() && !self.heatmap_genes.is_empty() {
            misuse!("give either the genes of the heat map or their number, not both");
        }
        self.direction_colors().and(self.palette()).map(drop)
    }

    /// The printed size.
    pub fn paper(&self) -> Paper {
        let usual = Paper::default();
        Paper {
            width: self.figure_width.unwrap_or(usual.width),
            height: self.figure_height,
            font_size: self.font_size.unwrap_or(usual.font_size),
        }
    }

    /// For down and for up.
    pub(super) fn direction_colors(&self) -> Result<[Color; 2]> {
        match &self.colors[..] {
            [] => Ok([BLUE, RED]),
            [down, up] => Ok([down.parse()?, up.parse()?]),
            _ => misuse!([COLORS], "{COLORS} takes two colours, for genes that go down and up"),
        }
    }

    /// The user's colours for groups, then ours.
    pub(super) fn palette(&self) -> Result<Vec<Color>> {
        let chosen =
            self.group_colors.iter().map(|name| name.parse()).collect::<Result<Vec<_>>>()?;
        let others = PALETTE.into_iter().filter(|color| !chosen.contains(color));
        Ok(chosen.iter().copied().chain(others).collect())
    }
}

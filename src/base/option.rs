//! The options that messages can name.

use std::fmt;

/// An option, which prints as its flag.
///
/// ```
/// use rnadelta::base::option::MIN_LFC;
///
/// assert_eq!((MIN_LFC.to_string().as_str(), MIN_LFC.keyword().as_str()), ("--min-lfc", "min_lfc"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OptionName(pub(crate) &'static str);

impl OptionName {
    /// The name of its field in the options, which is also Python's keyword.
    pub fn keyword(self) -> String {
        self.0.to_lowercase()
    }
}

impl fmt::Display for OptionName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            // The flag is given once for each.
            COVARIATES => formatter.write_str("--covariate"),
            _ => write!(formatter, "--{}", self.keyword().replace('_', "-")),
        }
    }
}

macro_rules! options {
    ($($name:ident)*) => {$(
        /// The option of this name.
        pub const $name: OptionName = OptionName(stringify!($name));
    )*};
}

options! {
    ABSENT_AS_ZERO ANNOTATION ASSUME_COUNTS ASSUME_INDEPENDENT ASSUME_POISSON BACKGROUND BARCODES
    BASELINE BIAS BY CHAINS CHANGED COLORS COLOR_BY CONDITION CONTRAST CONTRASTS COUNT_COLUMN
    COVARIATES DECIMAL DEPTHS DESIGN DISPERSION DRAWS EACH_TARGET EFFECTIVE_LENGTHS FACTORS FDR
    FIGURES FIGURE_FDR FIGURE_HEIGHT FIGURE_LFC FIGURE_WIDTH FILTER FONT_SIZE GENES GENE_COLUMN
    GENE_LENGTHS GENE_SETS HEATMAP_BY_GROUP HEATMAP_COLUMNS HEATMAP_GENES HEATMAP_TOP
    HIDDEN_VARIATION ID_COLUMN IGNORE_BOOTSTRAPS KEEP_COVARIATES LABEL_GENES LABEL_TOP LAYER
    LENGTH_COLUMN LENGTH_CORRECTION LFC LIBRARY_SIZE LOG MAX_SIZE METHOD MIN_CELLS MIN_LFC MIN_SIZE
    NORMALIZATION OUTPUT_DIR PAIR PAIR_VARIATION PATH_COLUMN PLOTS PLOT_GENES PLOT_SETS
    POINT_PROBABILITY POSTERIOR_CUTOFF P_CUTOFF REFERENCE REMOVE_EFFECT REPLICATES SAMPLES
    SAMPLE_COLUMN SAMPLE_NAMES SETTING SHARE STRAND SUM_BY SUM_DUPLICATES TARGET THREADS TX2GENE
    VARIABILITY VST WARMUP
}

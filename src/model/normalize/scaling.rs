//! What users can ask of a normalisation.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::choice;
use crate::base::error::misuse;

choice! {
    /// How libraries are made comparable.
    #[derive(Default)]
    Normalization {
        /// Trimmed mean of M-values, as in edgeR
        #[default]
        Tmm = "tmm",
        /// Total reads
        Cpm = "cpm",
        /// Every sample gets the median distribution of counts
        Quantile = "quantile",
        /// Median of ratios, as in DESeq2
        MedianRatio = "median-ratio",
        /// Equal sizes
        None = "none",
    }
}

/// How to make libraries comparable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scaling {
    /// How to make libraries comparable [default: tmm]
    pub normalization: Option<Normalization>,
    /// Sheet column of effective library sizes, used in place of a normalisation
    pub library_size: Option<String>,
}

impl Scaling {
    /// The normalisation in force, or nothing when sizes are given.
    pub fn normalization(&self) -> Option<Normalization> {
        self.library_size.is_none().then(|| self.normalization.unwrap_or_default())
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.normalization.is_some() && self.library_size.is_some() {
            misuse!(
                [LIBRARY_SIZE, NORMALIZATION],
                "{LIBRARY_SIZE} takes the place of {NORMALIZATION}; give only one"
            );
        }
        Ok(())
    }
}

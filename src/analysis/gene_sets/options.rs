//! What users can ask of a test of gene sets, and its defaults.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::choice;
use crate::base::error::misuse;

const DEFAULT_MIN_SIZE: usize = 5;
/// Larger sets say little, and outrank the specific ones inside them.
const DEFAULT_MAX_SIZE: usize = 500;

choice! {
    /// Which of the called genes to look at.
    #[derive(Default)]
    Direction {
        /// Raised and lowered genes apart; each set gets its stronger side
        #[default]
        Each = "each",
        /// All called genes together
        Both = "both",
        /// Those with a positive fold change
        Up = "up",
        /// Those with a negative one
        Down = "down",
    }
}

choice! {
    /// What makes some genes easier to call than others.
    #[derive(Default)]
    Bias {
        /// Abundance, and length too where it is known
        #[default]
        Auto = "auto",
        /// Mean normalised count
        Abundance = "abundance",
        /// Gene length
        Length = "length",
        /// Nothing: the plain hypergeometric test
        None = "none",
    }
}

/// Everything that decides a test of gene sets, apart from its inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SetOptions {
    /// Which called genes to look at (enrich) [default: each]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// What to correct for (enrich) [default: auto]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bias: Option<Bias>,
    /// Skip sets with fewer tested genes
    pub min_size: usize,
    /// Skip sets with more tested genes
    pub max_size: usize,
    /// False discovery rate at which sets are called [default: the comparison's, or 0.05]
    pub fdr: Option<f64>,
    /// Column with the ids that the sets use [default: the column of ids or names that matches best]
    pub id_column: Option<String>,
}

impl Default for SetOptions {
    fn default() -> Self {
        let (min_size, max_size) = (DEFAULT_MIN_SIZE, DEFAULT_MAX_SIZE);
        Self { direction: None, bias: None, min_size, max_size, fdr: None, id_column: None }
    }
}

impl SetOptions {
    /// Refuses options that are out of range.
    pub fn check(&self) -> Result<()> {
        let Self { min_size, max_size, .. } = *self;
        if !(1..=max_size).contains(&min_size) {
            misuse!(
                [MIN_SIZE, MAX_SIZE],
                "{MIN_SIZE} must lie between 1 and {MAX_SIZE} ({max_size}), not {min_size}"
            );
        }
        match self.fdr {
            Some(fdr) if !(fdr > 0.0 && fdr < 1.0) => {
                misuse!([FDR], "{FDR} must lie between 0 and 1, not {fdr}")
            }
            _ => Ok(()),
        }
    }
}

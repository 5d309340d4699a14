//! What a result keeps of its fit, for tests that look at many genes together.

use serde::{Deserialize, Serialize};

use crate::Matrix;

/// Each tested gene's statistic, beside what the same statistic is where nothing changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GeneResiduals {
    /// The tested rows of the result's table, in any order.
    pub rows: Vec<usize>,
    /// The moderated t of each, not adjusted for hidden variation. A joint test has one list for
    /// each of its independent directions.
    pub statistics: Vec<Vec<f64>>,
    /// A row for each gene, on the scale of its t. Where nothing changed, the mean square over
    /// columns of any weighted sum of genes estimates the variance of that sum of their t.
    pub coordinates: Matrix,
    /// The degrees of freedom of that estimate.
    pub df: f64,
    /// Those in the numerator of a joint test. Version 0.1.0 stored none, and took its directions.
    #[serde(default)]
    pub numerator: Option<f64>,
}

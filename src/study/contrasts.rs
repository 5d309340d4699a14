//! One comparison that a file of contrasts asks for.

/// A row of a file of contrasts, such as that of nf-core/differentialabundance.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// Its label among the results.
    pub id: String,
    /// What to test.
    pub test: Test,
    /// Columns to adjust for, as categories.
    pub blocking: Vec<String>,
    /// A model formula, with R's meaning.
    pub formula: Option<String>,
    /// A model formula, as `--design` takes it.
    pub design: Option<String>,
    /// The samples to leave out.
    pub exclude: Option<Exclusion>,
}

/// What a [`Request`] tests.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// One level of a sheet column against another.
    Levels {
        /// The column.
        variable: String,
        /// The level that fold changes are measured from.
        reference: String,
        /// The level to compare with it.
        target: String,
    },
    /// An expression in the formula's coefficients, as R names them, or in its levels.
    Coefficients(String),
    /// What `--contrast` takes. Several make a joint test.
    Contrast {
        /// Each difference or term.
        parts: Vec<String>,
        /// The column that `--condition` would name.
        variable: Option<String>,
        /// The level of it that a whole term is measured from.
        reference: Option<String>,
    },
}

/// The samples that have any of some values in a sheet column.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Exclusion {
    /// The column.
    pub column: String,
    /// The values.
    pub values: Vec<String>,
}

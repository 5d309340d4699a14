//! The one pipeline: choose samples, filter, normalise, fit, adjust.

mod comparison;
mod curves;
mod fits;
mod model;
mod omitted;
mod prepared;
pub mod record;
mod remarks;
mod residuals;
mod stored;
mod summary;
mod two_groups;

use std::sync::Arc;

pub use comparison::Comparison;
pub use curves::Curves;
pub use model::Model;
pub use residuals::GeneResiduals;
pub use stored::Stored;
pub use summary::{Borrowing, Direction, GeneCounts, Samples, Summary};

use crate::Result;
use crate::analysis::options::{Method, Options};
use crate::base::runtime::Progress;
use crate::study::Study;

/// Finds the genes that differ between conditions.
///
/// ```
/// use rnadelta::analysis::options::{Options, Question};
///
/// let study = rnadelta::analysis::simulate::demo()?.study;
/// let question = Question { reference: Some("control".into()), ..Question::default() };
/// let options = Options { condition: Some("condition".into()), question, ..Options::default() };
/// let result = rnadelta::compare(study.into(), &options, &Default::default())?;
/// assert!(result.summary.genes.significant > 0);
/// # Ok::<(), rnadelta::Error>(())
/// ```
pub fn compare(study: Arc<Study>, options: &Options, progress: &Progress) -> Result<Comparison> {
    options.check()?;
    match options.method() {
        Method::Nb => Model::fit_for(study, options, progress)?.test(&options.question, progress),
        _ => two_groups::compare(study, options, progress),
    }
    .inspect(|result| progress.warn(&result.summary.warnings))
}

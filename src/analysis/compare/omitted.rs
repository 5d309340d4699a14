//! What the columns that the design leaves out mean for one comparison.

use std::sync::{Arc, Mutex};

use super::comparison::calls;
use super::prepared::Prepared;
use super::record::{FactorMatch, OmittedColumn};
use super::{Comparison, Model};
use crate::analysis::options::Options;
use crate::analysis::qc::{UnusedColumn, advice};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::methods::nb::Diagnostics;
use crate::{Error, Result};

/// A column names a hidden factor if it explains this share of it,
const LEAST_MATCH: f64 = 0.4;
/// and chance would do so for any of the columns and factors less often than this.
const LEVEL: f64 = 0.05;
/// A column leans if it could mimic this share of the tested direction.
const LEAST_LEAN: f64 = 0.1;
/// With fewer calls, there is little for a column to explain away.
const FEW_CALLS: usize = 10;
/// With more groups, the comparisons are too many to test each twice, and get the general advice.
const MOST_GROUPS: usize = 12;

/// The unused columns of one fit.
#[derive(Default)]
pub(super) struct Unused {
    columns: Vec<UnusedColumn>,
    /// The fits with one of the columns added, which comparisons share.
    refits: Mutex<Vec<(String, Arc<Model>)>>,
}

/// What a comparison says of the unused columns.
pub(super) struct Review {
    /// The best column for each hidden factor that has one.
    pub matches: Vec<FactorMatch>,
    /// The columns that under half of the calls survive, each with the number of calls without it.
    pub omitted: Vec<(OmittedColumn, usize)>,
    pub notes: Notes,
}

impl Unused {
    pub fn new(columns: Vec<UnusedColumn>) -> Self {
        Self { columns, refits: Mutex::default() }
    }

    /// `options` hold the question, and `p_values` its answer for each of the `rows`.
    pub fn review(
        &self,
        prepared: &Prepared,
        options: &Options,
        diagnostics: &Diagnostics,
        (rows, p_values): (&[usize], &[f64]),
        progress: &Progress,
    ) -> Result<Review> {
        let matches = self.matches(diagnostics);
        let (mut omitted, mut notes) = (Vec::new(), Notes::default());
        let is_suspect = |column: &&UnusedColumn| {
            let leans = column.effect.iter().any(|effect| {
                diagnostics.tested.iter().any(|direction| effect.overlap(direction) >= LEAST_LEAN)
            });
            let matters = column.large_share().is_some()
                || matches.iter().any(|own| own.column == column.name);
            column.is_adjustable() && column.tested_groups <= MOST_GROUPS && matters && leans
        };
        for column in self.columns.iter().filter(is_suspect) {
            let before = rows.iter().zip(calls(p_values, options.call_rule()));
            let before: Vec<_> =
                before.filter_map(|(&row, called)| called.then_some(row)).collect();
            if before.len() < FEW_CALLS {
                break;
            }
            let result = match self.with_covariate(prepared, options, column, &progress.silent()) {
                Err(Error::Input(reason) | Error::TooFewSamples(reason)) => {
                    notes.warn(format!(
                        "The column '{}' is not in the design, but it affects the counts and is unevenly \
                         spread over the groups. It could not be tried as a covariate: {reason}.",
                        column.name
                    ));
                    continue;
                }
                result => result?,
            };
            let [surviving_calls, surviving_classical_calls] =
                ["pvalue", "pvalueClassical"].map(|name| {
                    let after = calls(result.numbers(name), options.call_rule());
                    before.iter().filter(|&&row| after[row]).count()
                });
            if 2 * surviving_calls < before.len() {
                let column = column.name.clone();
                let own = OmittedColumn { column, surviving_calls, surviving_classical_calls };
                omitted.push((own, before.len()));
            }
        }
        let named: Vec<_> = omitted.iter().map(|(own, _)| own.column.as_str()).collect();
        notes.extend(advice(&self.columns, &named));
        Ok(Review { matches, omitted, notes })
    }

    fn matches(&self, diagnostics: &Diagnostics) -> Vec<FactorMatch> {
        let best = |(factor, residual): (usize, &[f64])| {
            let tried = self.columns.iter().filter_map(|column| {
                let (r_squared, p_value) = column.effect.as_ref()?.explains(residual);
                (r_squared >= LEAST_MATCH).then_some((column, r_squared, p_value))
            });
            let (column, r_squared, p_value) = tried.min_by(|a, b| a.2.total_cmp(&b.2))?;
            (p_value * (diagnostics.factors.len() as f64) < LEVEL).then(|| FactorMatch {
                factor,
                column: column.name.clone(),
                r_squared,
            })
        };
        (1..)
            .zip(diagnostics.factors.iter().map(|own| &own.residual[..]))
            .filter_map(best)
            .collect()
    }

    /// The same comparison with one more covariate.
    fn with_covariate(
        &self,
        prepared: &Prepared,
        options: &Options,
        column: &UnusedColumn,
        progress: &Progress,
    ) -> Result<Comparison> {
        let refits = || self.refits.lock().expect("nothing panics under this lock");
        let kept = refits().iter().find(|(name, _)| *name == column.name).cloned();
        if let Some((_, model)) = kept {
            return model.test(&options.question, progress);
        }
        let mut options = Options { assume_independent: true, ..options.clone() };
        options.covariates.push(column.name.clone());
        let mut model = Model::fit_for(prepared.study.clone(), &options, progress)?;
        // The refit tries no further columns in turn.
        model.prepared.unused = Arc::default();
        let model = Arc::new(model);
        refits().push((column.name.clone(), model.clone()));
        model.test(&options.question, progress)
    }
}

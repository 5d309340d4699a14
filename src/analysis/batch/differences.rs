//! Whether a gene's fold changes in two comparisons differ.

use std::borrow::Cow;

use super::Panel;
use super::overlap::Overlap;
use crate::analysis::options::{CallRule, DEFAULT_FDR};
use crate::base::{parallel, pick};
use crate::math::fdr::benjamini_hochberg;
use crate::math::tails::f_tails;
use crate::{Comparison, Result};

/// Keeps the difference of two nearly identical comparisons from having no error at all.
const MOST_CORRELATION: f64 = 0.95;

/// One comparison's fold changes, with their errors and degrees of freedom.
struct Estimates<'a> {
    changes: Cow<'a, [f64]>,
    errors: Cow<'a, [f64]>,
    own_df: Option<Cow<'a, [f64]>>,
    common_df: f64,
}

impl Estimates<'_> {
    fn df(&self, gene: usize) -> f64 {
        self.own_df.as_ref().map_or(self.common_df, |df| df[gene])
    }

    /// The t of this fold change less the other's, and its degrees of freedom.
    fn less(&self, other: &Self, correlation: f64, gene: usize) -> (f64, f64) {
        let (own, theirs) = (self.errors[gene], other.errors[gene]);
        let shared = correlation.min(MOST_CORRELATION) * own * theirs;
        let error = (own * own + theirs * theirs - 2.0 * shared).sqrt();
        ((self.changes[gene] - other.changes[gene]) / error, self.df(gene).min(other.df(gene)))
    }
}

impl<'a> Panel<'a> {
    /// Whether each gene's fold changes differ between two [signed](Panel::signed) comparisons, at the
    /// first one's false discovery rate. It allows for the samples that they share.
    pub fn differing(&self, first: usize, second: usize) -> Result<Vec<bool>> {
        let correlation = Overlap::new(&pick(&self.results, &[first, second]))?.correlation(0, 1);
        let (own, other) = (self.estimates(first), self.estimates(second));
        let tests = (0..self.genes.len()).map(|gene| own.less(&other, correlation, gene));
        Ok(significant(p_values(tests), self.results[first]))
    }

    /// For each comparison, the genes that respond in it alone.
    ///
    /// No other comparison calls such a gene in the same direction, and its change goes significantly
    /// further that way than in each of them. Joint tests take no part.
    pub fn particular(&self) -> Result<Vec<Vec<usize>>> {
        let signed = self.signed();
        let mut particular = vec![Vec::new(); self.results.len()];
        if signed.len() < 2 {
            return Ok(particular);
        }
        let overlap = Overlap::new(&pick(&self.results, &signed))?;
        let estimates = Vec::from_iter(signed.iter().map(|&index| self.estimates(index)));
        let directions = parallel::map(signed.iter(), |&index| self.directions(index));
        let mut callers = vec![[0u32; 3]; self.genes.len()];
        for (gene, &direction) in directions.iter().flat_map(|own| own.iter().enumerate()) {
            callers[gene][(direction + 1) as usize] += 1;
        }
        let find = |own: usize| {
            let direction = &directions[own];
            let is_sole = |&gene: &usize| {
                direction[gene] != 0 && callers[gene][(direction[gene] + 1) as usize] == 1
            };
            let sole = Vec::from_iter((0..self.genes.len()).filter(is_sole));
            // Every difference must be real, so the least significant one decides.
            let mut weakest = vec![0f64; sole.len()];
            for other in (0..signed.len()).filter(|&other| other != own && !sole.is_empty()) {
                let correlation = overlap.correlation(own, other);
                let outward = |&gene: &usize| {
                    let (t, df) = estimates[own].less(&estimates[other], correlation, gene);
                    // A gene that the other comparison did not test gets a t of zero here.
                    ((t * f64::from(direction[gene])).max(0.0), df)
                };
                let found = p_values(sole.iter().map(outward));
                weakest.iter_mut().zip(found).for_each(|(weakest, p)| *weakest = weakest.max(p));
            }
            // These genes were picked for looking different, so all tested genes count as tests.
            let result = self.results[signed[own]];
            weakest.resize(result.summary.genes.tested.max(sole.len()), 1.0);
            let kept = sole.into_iter().zip(significant(weakest, result));
            Vec::from_iter(kept.filter(|(_, differs)| *differs).map(|(gene, _)| gene))
        };
        let found = parallel::map(0..signed.len(), find);
        signed.iter().zip(found).for_each(|(&index, genes)| particular[index] = genes);
        Ok(particular)
    }

    fn estimates(&self, comparison: usize) -> Estimates<'a> {
        let result = self.results[comparison];
        let record = result.summary.fit.nb();
        let has_own_df = record.is_some() && result.table.numbers("df").is_some();
        Estimates {
            changes: self.numbers(comparison, "log2FoldChange"),
            errors: self.numbers(comparison, "lfcSE"),
            own_df: has_own_df.then(|| self.numbers(comparison, "df")),
            common_df: typical_df(result),
        }
    }
}

/// The degrees of freedom of a typical gene's standard error.
pub(super) fn typical_df(result: &Comparison) -> f64 {
    let Some(record) = result.summary.fit.nb() else { return f64::INFINITY };
    let own = record.response_df.unwrap_or(record.residual_df as f64);
    record.variances.as_ref().map_or(f64::INFINITY, |variances| own + variances.prior_df)
}

/// The two-sided p-value of each t with its degrees of freedom.
fn p_values(tests: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
    let (squares, df): (Vec<_>, Vec<_>) = tests.map(|(t, df)| (t * t, df)).unzip();
    let known = Vec::from_iter(squares.iter().map(|square| square.max(0.0)));
    let tails =
        f_tails(&known, &vec![1.0; df.len()], &Vec::from_iter(df.iter().map(|df| df.max(1.0))));
    squares
        .iter()
        .zip(tails)
        .map(|(square, p)| if square.is_nan() { f64::NAN } else { p })
        .collect()
}

fn significant(p_values: Vec<f64>, result: &Comparison) -> Vec<bool> {
    let fdr = if let CallRule::Fdr(level) = result.summary.calls { level } else { DEFAULT_FDR };
    benjamini_hochberg(&p_values).iter().map(|&adjusted| adjusted < fdr).collect()
}

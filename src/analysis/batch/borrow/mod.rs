//! `padjShared`: the false discovery rate after borrowing from the other comparisons.
//!
//! What the others say of a gene becomes its weight in Benjamini and Hochberg's rule (Genovese, Roeder and
//! Wasserman 2006), so a wrong model of how comparisons resemble each other costs power and not error.
//! `docs/many-comparisons.md` has the method.

mod mixture;
mod scores;
mod sources;

use self::mixture::Mixture;
use self::scores::Scores;
use self::sources::Lenders;
use super::overlap::Overlap;
use super::{Batch, Panel};
use crate::analysis::compare::Borrowing;
use crate::analysis::compare::record::FitRecord;
use crate::analysis::options::{CallRule, DEFAULT_FDR};
use crate::base::runtime::Progress;
use crate::base::{group, parallel, pick};
use crate::math::fdr::benjamini_hochberg;
use crate::math::normal;
use crate::{Comparison, Result};

/// A larger p-value stays as it is, so that no gene is called on the other comparisons' word alone.
const LARGEST_WEIGHED: f64 = 0.1;
/// The share of the weight that all genes get alike. Its inverse is the most that a p-value can grow by.
const EVEN_SHARE: f64 = 0.1;
/// Weights aim at the threshold of at least this many calls, since borrowing will add to a short list.
const FEWEST_CALLS: usize = 30;
/// And this many standard errors past it. Nearer, a slightly wrong correlation of the errors draws weight
/// to unchanged genes.
const MARGIN: f64 = 0.5;

impl Batch {
    /// Gives every result the column `padjShared`, which with `--share` decides its calls.
    ///
    /// Joint tests, methods without p-values and comparisons that call nothing get a copy of `padj`.
    pub fn borrow(mut self, progress: &Progress) -> Result<Self> {
        let mut borrowed = Vec::from_iter(self.results.iter().map(|_| None));
        for loan in loans(&self.panel(), progress)? {
            let borrower = loan.borrower;
            borrowed[borrower] = Some(loan);
        }
        parallel::map(self.results.iter_mut().zip(borrowed), |((_, result), loan)| {
            let own = result.table.column("padj").expect("every result has this column").clone();
            let (sources, adjusted) =
                loan.map_or((Vec::new(), own), |loan| (loan.sources, loan.adjusted.into()));
            result.table.set("padjShared", adjusted);
            let share = result.summary.options.share;
            if let (true, false, CallRule::Fdr(level)) =
                (share, sources.is_empty(), result.summary.calls)
            {
                call_again(result, level);
            }
            result.summary.borrowing = Some(Borrowing { sources, share });
        });
        Ok(self)
    }
}

/// What one comparison gained.
struct Loan {
    borrower: usize,
    sources: Vec<String>,
    /// One value for each row of its table.
    adjusted: Vec<f64>,
}

fn loans(panel: &Panel, progress: &Progress) -> Result<Vec<Loan>> {
    let mut signed = panel.signed();
    signed.retain(|&index| panel.results[index].numbers("pvalue").iter().any(|p| !p.is_nan()));
    let results = pick(&panel.results, &signed);
    let count = |result: &&Comparison| {
        result.numbers("padj").iter().filter(|&&adjusted| adjusted < DEFAULT_FDR).count()
    };
    let calls = parallel::map(results.iter(), count);
    // So a comparison in which nothing changes is no likelier to have a call.
    let borrowers = Vec::from_iter((0..signed.len()).filter(|&own| calls[own] > 0));
    if signed.len() < 2 || borrowers.is_empty() {
        return Ok(Vec::new());
    }
    progress.stage("Borrowing", 3 * borrowers.len());
    let score = |&index: &usize| {
        Scores::new(&panel.numbers(index, "pvalue"), &panel.numbers(index, "log2FoldChange"))
    };
    let scores = parallel::map(signed.iter(), score);
    let lenders = Lenders::new(&scores, Overlap::new(&results)?, &calls);
    let circle = |&own: &usize| progress.advance(1).map(|()| lenders.circle(own));
    let circles = parallel::try_map(borrowers.iter(), circle)?;
    // Few comparisons all have one circle, and so one mixture.
    let (firsts, places) = group(&circles);
    let learn = |&first: &usize| {
        let members = Vec::from_iter(circles[first].iter().map(|&member| &scores[member].z[..]));
        progress.advance(1).map(|()| Mixture::learn(members, lenders.correlations(&circles[first])))
    };
    let mixtures = parallel::try_map(firsts.iter(), learn)?;
    let loan = |(index, &own): (usize, &usize)| {
        let (circle, borrower) = (&circles[index], signed[own]);
        let mut p_values = results[own].numbers("pvalue").to_vec();
        let rows =
            Vec::from_iter((0..p_values.len()).filter(|&row| p_values[row] <= LARGEST_WEIGHED));
        let genes = Vec::from_iter(rows.iter().map(|&row| panel.gene(borrower, row)));
        let called = calls[own].max(FEWEST_CALLS) as f64 / results[own].summary.genes.tested as f64;
        let threshold = MARGIN - normal::quantile(DEFAULT_FDR * called.min(1.0) / 2.0);
        let member = circle.partition_point(|&member| member < own);
        let weights = mixtures[places[index]].weights(member, threshold, &genes);
        for (row, weight) in rows.into_iter().zip(weights) {
            p_values[row] /= EVEN_SHARE + (1.0 - EVEN_SHARE) * weight;
        }
        let others = circle.iter().filter(|&&member| member != own);
        let sources = others.map(|&member| panel.names[signed[member]].clone()).collect();
        progress.advance(1)?;
        Ok(Loan { borrower, sources, adjusted: benjamini_hochberg(&p_values) })
    };
    parallel::try_map(
        borrowers.iter().enumerate().filter(|(index, _)| circles[*index].len() > 1),
        loan,
    )
}

/// Makes `significant`, and the summary's counts of it, follow `padjShared`.
fn call_again(result: &mut Comparison, level: f64) {
    let Comparison { table, summary, .. } = result;
    let numbers = |name: &str| table.numbers(name).into_iter().flatten();
    let calls = Vec::from_iter(numbers("padjShared").map(|&adjusted| adjusted < level));
    let called = |name: &str, holds: &dyn Fn(f64) -> bool| {
        numbers(name).zip(&calls).filter(|&(&value, &call)| call && holds(value)).count()
    };
    summary.genes.significant = called("padjShared", &|_| true);
    summary.genes.up = called("log2FoldChange", &|change| change > 0.0);
    summary.genes.down = called("log2FoldChange", &|change| change < 0.0);
    if let FitRecord::Nb(record) = &mut summary.fit
        && let Some(classical) = &mut record.classical
    {
        let both = called("padjClassical", &|adjusted| adjusted < level);
        classical.gained = summary.genes.significant - both;
        classical.lost = classical.significant - both;
    }
    table.set("significant", calls);
}

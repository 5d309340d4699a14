//! What the model is fitted to where the rows are transcripts or exons.
//!
//! A read that fits several transcripts tells less than one that fits a single one, so counts are
//! divided by their overdispersion (Baldoni et al. 2024). For a test of usage, the gene's other reads
//! take the place of the library, so that a change of the whole gene cancels.

use std::borrow::Cow;

use crate::analysis::options::{Method, Options};
use crate::base::error::{refuse, too_few};
use crate::base::group;
use crate::base::parallel;
use crate::model::normalize::{Sizes, divide_by_lengths};
use crate::model::variability::standardise;
use crate::study::{Counts, genes};
use crate::{Matrix, Result, Table};

/// A size is raised by this share of its count, and by half a read at most, so that no ratio is
/// infinite. A constant would make a fall of the whole gene look like a change of usage.
const LIFT: f64 = 0.1;
/// The size of a sample in which the gene has no reads, which then has no weight.
const LEAST_SIZE: f64 = 1e-3;

/// The rows of a study as parts of their genes.
pub(crate) struct Shares<'a> {
    /// Each row's reads, as if it had one length in all samples.
    pub reads: Cow<'a, Matrix>,
    /// The genes, with the sums of those reads.
    pub genes: Counts,
    /// Each row's gene.
    pub places: Vec<usize>,
    /// Each row's share of its gene's reads in all samples.
    pub overall: Vec<f64>,
    /// Each gene's number of rows that have reads.
    pub parts: Vec<usize>,
}

impl<'a> Shares<'a> {
    pub fn new(counts: &'a Counts) -> Result<Self> {
        let Some(ids) = counts.parent_genes() else {
            refuse!([TX2GENE], "name the gene of each transcript with {TX2GENE}");
        };
        let corrected = counts.lengths.as_ref().map(|own| divide_by_lengths(&counts.values, own));
        let reads = corrected.transpose()?.map_or(Cow::Borrowed(&counts.values), Cow::Owned);
        let ((firsts, places), width) = (group(ids.iter()), reads.width());
        let (mut totals, mut parts) =
            (Matrix::try_zeros(firsts.len(), width)?, vec![0; firsts.len()]);
        let mut overall = Vec::with_capacity(places.len());
        for (row, &gene) in reads.rows().zip(&places) {
            let cells = &mut totals.values_mut()[gene * width..];
            cells.iter_mut().zip(row).for_each(|(cell, count)| *cell += count);
            overall.push(row.iter().sum::<f64>());
            parts[gene] += usize::from(overall[overall.len() - 1] > 0.0);
        }
        let sums: Vec<f64> = totals.rows().map(|row| row.iter().sum()).collect();
        for (share, &gene) in overall.iter_mut().zip(&places) {
            *share /= sums[gene].max(f64::MIN_POSITIVE);
        }
        let mut genes = Counts::new(ids.pick(&firsts), counts.samples.clone(), totals);
        if let Some(names) = genes::names(&counts.annotation) {
            genes.annotation = Table::default().with("gene_name", names.pick(&firsts));
        }
        Ok(Self { reads, genes, places, overall, parts })
    }

    /// The reads of this row's gene in each sample.
    pub fn totals(&self, row: usize) -> &[f64] {
        self.genes.values.row(self.places[row])
    }

    /// The row's share of its gene's reads in these samples, or NaN if there are none.
    pub fn among(&self, row: usize, samples: &[usize]) -> f64 {
        let sum = |cells: &[f64]| samples.iter().map(|&sample| cells[sample]).sum::<f64>();
        sum(self.reads.row(row)) / sum(self.totals(row))
    }

    /// Are the other rows fitted against this one? Counting noise lies mostly in the smaller side.
    pub fn is_turned(&self, row: usize) -> bool {
        // Rounding must not turn both halves of a gene, or neither, by the order of the samples.
        self.overall[row] > 0.5 + 1e-9
    }

    /// In each sample, the reads of the smaller side and of the larger one.
    fn sides(&self, row: usize) -> impl Iterator<Item = (f64, f64)> {
        let is_turned = self.is_turned(row);
        self.reads.row(row).iter().zip(self.totals(row)).map(move |(&own, total)| {
            let others = (total - own).max(0.0);
            if is_turned { (others, own) } else { (own, others) }
        })
    }

    /// The smaller sides, divided by their overdispersion within the gene.
    fn counts(&self, overdispersions: Option<&[f64]>) -> Result<Matrix> {
        let excess =
            |row: usize| overdispersions.map_or(0.0, |all| all[row] - 1.0) * self.overall[row];
        let mut excesses = vec![0.0; self.parts.len()];
        self.places.iter().enumerate().for_each(|(row, &gene)| excesses[gene] += excess(row));
        Matrix::try_from_rows(self.places.len(), self.reads.width(), |row, cells| {
            let (share, excess) = match self.is_turned(row) {
                true => (1.0 - self.overall[row], excesses[self.places[row]] - excess(row)),
                false => (self.overall[row], excess(row)),
            };
            // The noise of the gene's total is no part of it.
            let variance = 1.0 + excess / (share * (1.0 - share)).max(1e-12);
            cells
                .iter_mut()
                .zip(self.sides(row))
                .for_each(|(cell, side)| *cell = side.0 / variance);
        })
    }

    /// The larger sides, on the scale of the `mean` library.
    fn sizes(&self, mean: f64) -> Result<Matrix> {
        Matrix::try_from_rows(self.places.len(), self.reads.width(), |row, cells| {
            for (cell, (smaller, larger)) in cells.iter_mut().zip(self.sides(row)) {
                *cell = larger + (LIFT * smaller).min(0.5) + LEAST_SIZE;
            }
            let scale = mean * cells.len() as f64 / cells.iter().sum::<f64>();
            cells.iter_mut().for_each(|cell| *cell *= scale);
        })
    }

    /// What predicts the variance of a share: its size, and its gene's reads and number of rows.
    fn scores(&self, rows: &[usize]) -> Vec<Vec<f64>> {
        let covariates: [&(dyn Fn(usize) -> f64 + Sync); 4] = [
            &|row| self.overall[row],
            &|row| 1.0 - self.overall[row],
            &|row| self.totals(row).iter().sum(),
            &|row| self.parts[self.places[row]] as f64,
        ];
        let column = |covariate: &&(dyn Fn(usize) -> f64 + Sync)| {
            let mut logs = Vec::from_iter(rows.iter().map(|&row| covariate(row).max(1e-12)));
            crate::math::lanes::ln_in_place(&mut logs);
            standardise(&mut logs, &vec![true; rows.len()]);
            logs
        };
        parallel::map(covariates.iter(), column)
    }
}

/// What takes the place of a study's own counts, before the filter.
pub(crate) struct Discounted<'a> {
    pub counts: Matrix,
    shares: Option<Shares<'a>>,
}

/// The same with its sizes, ready to be fitted.
pub(crate) struct StandIn {
    pub counts: Matrix,
    pub sizes: Sizes,
    pub base_means: Vec<f64>,
    /// Covariates of the variance prior, with a value for each row that is tested.
    pub scores: Vec<Vec<f64>>,
}

impl<'a> Discounted<'a> {
    /// Nothing where the counts are fitted as they are.
    pub fn new(counts: &'a Counts, options: &Options) -> Result<Option<Self>> {
        if options.usage {
            let shares = Shares::new(counts)?;
            if shares.parts.iter().all(|&parts| parts < 2) {
                too_few!(
                    "no gene has reads in more than one transcript or exon, so no share can change"
                );
            }
            let counts = shares.counts(counts.overdispersions())?;
            return Ok(Some(Self { counts, shares: Some(shares) }));
        }
        // That method ranks by absolute differences, and has no variance to correct.
        let Some(overdispersions) =
            counts.overdispersions().filter(|_| options.method() != Method::CompoundPoisson)
        else {
            return Ok(None);
        };
        let values = &counts.values;
        let counts = Matrix::try_from_rows(values.height(), values.width(), |row, cells| {
            let divided = values.row(row).iter().map(|count| count / overdispersions[row]);
            cells.iter_mut().zip(divided).for_each(|(cell, count)| *cell = count);
        })?;
        Ok(Some(Self { counts, shares: None }))
    }

    /// Adds the sizes, given those of the libraries and the `rows` that passed the filter.
    pub fn sized(self, libraries: &Sizes, rows: &[usize]) -> Result<StandIn> {
        let Self { mut counts, shares } = self;
        let Some(shares) = shares else {
            let (sizes, base_means) = (libraries.clone(), libraries.base_means(&counts));
            return Ok(StandIn { counts, sizes, base_means, scores: Vec::new() });
        };
        // This gives the smaller side the Poisson noise of the ratio of both.
        let width = counts.width();
        for (cells, share) in counts.values_mut().chunks_mut(width).zip(&shares.overall) {
            cells.iter_mut().for_each(|cell| *cell *= share.max(1.0 - share));
        }
        let mean = |row: &[f64]| row.iter().sum::<f64>() / row.len() as f64;
        Ok(StandIn {
            sizes: libraries.with_rows(shares.sizes(libraries.mean())?),
            base_means: parallel::tabulate(counts.height(), |row| mean(counts.row(row))),
            scores: shares.scores(rows),
            counts,
        })
    }
}

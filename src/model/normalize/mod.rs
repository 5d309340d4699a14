//! Effective library sizes. Likelihoods take raw counts, and these sizes as offsets.

mod median_ratio;
mod quantile;
mod scaling;
mod shallow;
mod tmm;

use serde::{Deserialize, Serialize};

pub use scaling::{Normalization, Scaling};

use crate::base::error::{quoted, refuse, too_few};
use crate::base::runtime::Progress;
use crate::base::{parallel, pick};
use crate::math::basis::dot;
use crate::study::Study;
use crate::{Matrix, Result};

/// Effective library sizes in reads: one for each sample, or for each gene and sample.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sizes {
    /// The reads that each sample's effective size was scaled from.
    libraries: Vec<f64>,
    effective: Vec<f64>,
    /// DESeq2's convention, which for median ratios differs from `effective` by a constant.
    size_factors: Vec<f64>,
    per_gene: Option<Matrix>,
    mean: f64,
}

impl Sizes {
    /// Estimates sizes for all genes, given their [`library_sizes`]. TMM and median ratios look at `rows` only.
    pub fn estimate(
        study: &Study,
        totals: Vec<f64>,
        rows: &[usize],
        scaling: &Scaling,
        progress: &Progress,
    ) -> Result<Self> {
        let counts = &study.counts.values;
        let normalization = scaling.normalization();
        progress.stage("Normalising", counts.width());
        // Libraries are compared as if each gene had one length in all of them.
        let lengths = study.counts.lengths.as_ref();
        let per_length = lengths.map(|lengths| divide_by_lengths(counts, lengths)).transpose()?;
        let comparable = per_length.as_ref().unwrap_or(counts);
        let mut sizes = match (normalization, &scaling.library_size) {
            (_, Some(column)) => Self::new(totals, given_sizes(study, column)?),
            (Some(Normalization::Tmm), _) => {
                let libraries =
                    comparable.sum_rows(rows.len(), counts.width(), |index| rows[index]);
                // A library whose reads all lie in other rows can only be judged by its total.
                let libraries = if libraries.contains(&0.0) { totals } else { libraries };
                let factors = tmm::factors(comparable, rows, &libraries, progress)?;
                let effective =
                    libraries.iter().zip(factors).map(|(size, factor)| size * factor).collect();
                Self::new(libraries, effective)
            }
            (Some(Normalization::MedianRatio), _) => {
                let size_factors = median_ratio::factors(comparable, rows, &totals, progress)?;
                let scale = geometric_mean(&totals) / geometric_mean(&size_factors);
                let effective = size_factors.iter().map(|factor| factor * scale).collect();
                Self { size_factors, ..Self::new(totals, effective) }
            }
            (Some(Normalization::None), _) => {
                let equal = vec![mean(&totals); totals.len()];
                Self::new(totals, equal)
            }
            _ => {
                let effective = per_length.as_ref().map_or(totals.clone(), Matrix::column_sums);
                Self::new(totals, effective)
            }
        };
        if normalization == Some(Normalization::Quantile) {
            sizes.per_gene = Some(quantile::sizes(comparable, &sizes.effective, progress)?);
        }
        if let Some(lengths) = lengths {
            drop(per_length);
            sizes.per_gene =
                Some(Matrix::try_from_rows(counts.height(), counts.width(), |gene, cells| {
                    let typical = geometric_mean(lengths.row(gene));
                    for ((cell, size), length) in
                        cells.iter_mut().zip(sizes.row(gene)).zip(lengths.row(gene))
                    {
                        *cell = size * length / typical;
                    }
                })?);
        }
        Ok(sizes)
    }

    fn new(libraries: Vec<f64>, effective: Vec<f64>) -> Self {
        let typical = geometric_mean(&effective);
        let size_factors = effective.iter().map(|size| size / typical).collect();
        // The mean of equal sizes can round, and `none` must return the counts untouched.
        let equal = effective.iter().all(|&size| size == effective[0]);
        let mean = if equal { effective[0] } else { mean(&effective) };
        Self { libraries, effective, size_factors, per_gene: None, mean }
    }

    /// The sizes of some genes in some samples. Normalised counts keep their scale.
    pub fn select(&self, rows: &[usize], samples: &[usize]) -> Result<Self> {
        let per_gene = self.per_gene.as_ref().map(|sizes| sizes.try_select(rows, samples));
        Ok(Self {
            libraries: pick(&self.libraries, samples),
            effective: pick(&self.effective, samples),
            size_factors: pick(&self.size_factors, samples),
            per_gene: per_gene.transpose()?,
            mean: self.mean,
        })
    }

    /// The same libraries, with these sizes for each gene and sample.
    pub(crate) fn with_rows(&self, sizes: Matrix) -> Self {
        Self { per_gene: Some(sizes), ..Self::new(self.libraries.clone(), self.effective.clone()) }
    }

    /// One gene's sizes.
    #[inline]
    pub fn row(&self, gene: usize) -> &[f64] {
        self.per_gene.as_ref().map_or(&self.effective, |sizes| sizes.row(gene))
    }

    /// The reads that each sample's size was scaled from.
    pub fn libraries(&self) -> &[f64] {
        &self.libraries
    }

    /// Each gene's own sizes, if genes have them.
    pub fn per_gene(&self) -> Option<&Matrix> {
        self.per_gene.as_ref()
    }

    /// Do genes have sizes of their own?
    pub fn differ_by_gene(&self) -> bool {
        self.per_gene.is_some()
    }

    /// Each sample's size, apart from what is particular to a gene.
    pub fn effective(&self) -> &[f64] {
        &self.effective
    }

    /// The mean library, which is the scale of normalised counts.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The size whose size factor is one, which is the scale of DESeq2's normalised counts.
    pub fn typical(&self) -> f64 {
        self.effective[0] / self.size_factors[0]
    }

    /// One gene's normalised counts.
    pub fn normalized<'a>(
        &'a self,
        counts: &'a Matrix,
        gene: usize,
    ) -> impl Iterator<Item = f64> + 'a {
        counts.row(gene).iter().zip(self.row(gene)).map(|(count, size)| count * (self.mean / size))
    }

    /// Each gene's mean normalised count.
    pub fn base_means(&self, counts: &Matrix) -> Vec<f64> {
        let scales: Vec<_> = self.effective.iter().map(|size| self.mean / size).collect();
        let samples = counts.width() as f64;
        let base_mean = |gene| match self.per_gene {
            None => dot(counts.row(gene), &scales) / samples,
            Some(_) => self.normalized(counts, gene).sum::<f64>() / samples,
        };
        parallel::tabulate(counts.height(), base_mean)
    }

    /// Each sample's scaling, in edgeR's terms (`norm_factor`) and in DESeq2's (`size_factor`).
    pub fn factors(&self, samples: &[String]) -> Vec<SampleScaling> {
        let scaling = |(index, sample): (usize, &String)| SampleScaling {
            sample: sample.clone(),
            library_size: self.libraries[index],
            norm_factor: self.effective[index] / self.libraries[index],
            effective_size: self.effective[index],
            size_factor: self.size_factors[index],
        };
        samples.iter().enumerate().map(scaling).collect()
    }
}

/// How one sample was scaled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampleScaling {
    /// The sample's name.
    pub sample: String,
    /// Its reads; for TMM, in the genes that passed the filter.
    pub library_size: f64,
    /// Effective size over library size.
    pub norm_factor: f64,
    /// The size that likelihoods use.
    pub effective_size: f64,
    /// Effective size relative to the typical sample.
    pub size_factor: f64,
}

/// Each sample's reads, none of them zero.
pub fn library_sizes(study: &Study) -> Result<Vec<f64>> {
    let totals = study.counts.values.column_sums();
    if totals.contains(&0.0) {
        let empty = study.counts.samples.iter().zip(&totals).filter(|(_, total)| **total == 0.0);
        too_few!(
            "there are no reads in {}; leave it out of the sample sheet",
            quoted(empty.map(|(name, _)| name))
        );
    }
    Ok(totals)
}

fn given_sizes(study: &Study, column: &str) -> Result<Vec<f64>> {
    let sizes = study.sheet.numbers(column)?;
    match sizes.iter().position(|&size| size <= 0.0) {
        Some(sample) => refuse!(
            "library sizes must be positive, but column '{column}' has {} for '{}'",
            sizes[sample],
            study.counts.samples[sample]
        ),
        None => Ok(sizes),
    }
}

/// The counts as if each gene had one length in all samples.
pub(crate) fn divide_by_lengths(counts: &Matrix, lengths: &Matrix) -> Result<Matrix> {
    Matrix::try_from_rows(counts.height(), counts.width(), |gene, cells| {
        let typical = geometric_mean(lengths.row(gene));
        for ((cell, count), length) in cells.iter_mut().zip(counts.row(gene)).zip(lengths.row(gene))
        {
            *cell = count * typical / length;
        }
    })
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

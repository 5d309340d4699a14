//! Salmon, kallisto and RSEM: estimated counts summed to genes, with the length correction of
//! Soneson, Love and Robinson (2015, F1000Research 4:1521), as tximport applies it.

use std::collections::HashMap;

use super::bootstraps::overdispersions;
use super::reader::{Part, Reader, side_by_side};
use super::sheet::Samples;
use super::transcripts::Assignment;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::io::formats::format::Estimates;
use crate::io::options::LengthCorrection;
use crate::study::Counts;
use crate::{Matrix, Result};

/// A sample's columns after its counts. Only genes that were summed have the last.
const TPM: usize = 1;
const LENGTH: usize = 2;
const BASES: usize = 3;

/// One sample by gene: its count, its TPM, its length weighted by TPM, and the sum of its lengths.
pub fn by_gene(transcripts: &Matrix, assignment: &Assignment) -> Result<Matrix> {
    let mut sums = Matrix::try_zeros(assignment.genes.len(), BASES + 1)?;
    let (genes, _) = sums.values_mut().as_chunks_mut::<{ BASES + 1 }>();
    for (row, place) in transcripts.rows().zip(&assignment.places) {
        let (&[count, tpm, length], &Some(gene)) = (row, place) else { continue };
        let terms = [count, tpm, tpm * length, length];
        genes[gene].iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
    }
    genes.iter_mut().for_each(|gene| gene[LENGTH] /= gene[TPM]);
    Ok(sums)
}

/// Gives the samples' counts their genes and their length correction.
pub fn complete(
    counts: &mut Counts,
    parts: &[Part],
    shape: &Estimates,
    assignment: Option<Assignment>,
    reader: &mut Reader,
) -> Result<()> {
    let options = reader.options;
    reader.notes.state(format!("Read {} {} files.", parts.len(), shape.program));
    let mut lengths = side_by_side(parts, Some(LENGTH))?;
    if let Some(assignment) = assignment {
        let all_reads = parts.iter().map(|part| part.totals[0]).sum();
        let mapped_reads = counts.values.values().iter().sum();
        assignment.report("were summed to", mapped_reads, all_reads, &mut reader.notes);
        let mut terms = vec![0.0; assignment.genes.len()];
        assignment.places.iter().flatten().for_each(|&gene| terms[gene] += parts.len() as f64);
        fill_lengths(&mut lengths, |row| {
            parts.iter().map(|part| part.values.row(row)[BASES]).sum::<f64>() / terms[row]
        });
        (counts.genes, counts.annotation) = (assignment.genes, assignment.annotation);
    } else {
        let is_gene = |id: &str| id.starts_with("ENS") && id.contains("G0") && !id.contains("T0");
        if !shape.of_genes && !is_gene(&counts.genes[0]) && !options.is_for_usage() {
            reader.notes.state("The rows are transcripts; --tx2gene sums them to genes.");
        }
        fill_lengths(&mut lengths, |_| 1.0);
        if !options.ignore_bootstraps
            && let Some(all) = overdispersions(parts, &counts.genes, reader)?
        {
            counts.annotation.push("overdispersion", all);
            reader.notes.state("Tests allow for reads that fit several transcripts, as the bootstrap or Gibbs samples tell.");
        }
    }
    let weights = match options.length_correction.unwrap_or_default() {
        LengthCorrection::ScaledTpm => None,
        LengthCorrection::LengthScaledTpm => Some(&lengths),
        correction => {
            counts.lengths = (correction == LengthCorrection::Offset).then_some(lengths);
            return Ok(());
        }
    };
    let times = weights.map_or("", |_| " times mean length");
    reader.notes.state(format!("Counts are TPM{times}, scaled to each sample's reads."));
    counts.values = scale(side_by_side(parts, Some(TPM))?, weights, &counts.values.column_sums());
    Ok(())
}

/// A table of lengths in the order of the counts' genes and samples.
pub fn align_lengths(counts: &Counts, source: &str, lengths: &Counts) -> Result<Matrix> {
    let study = Samples::of("the study", &counts.samples);
    let columns = study.select(&lengths.samples, source, &mut Notes::default())?.places;
    let rows: HashMap<_, _> = lengths.genes.iter().zip(0..).collect();
    let missing = quoted(counts.genes.iter().filter(|gene| !rows.contains_key(gene)));
    if !missing.is_empty() {
        refuse!(
            "{source} has no lengths for {missing}; give the file from the same run as the counts"
        );
    }
    let rows = Vec::from_iter(counts.genes.iter().map(|gene| rows[gene]));
    let mut aligned = lengths.values.try_select(&rows, &columns)?;
    fill_lengths(&mut aligned, |_| 1.0);
    Ok(aligned)
}

/// Replaces unknown lengths by the geometric mean of the gene's others, or else by `fallback`.
fn fill_lengths(lengths: &mut Matrix, fallback: impl Fn(usize) -> f64 + Sync) {
    let width = lengths.width();
    parallel::for_rows(lengths.values_mut(), width, |row, cells| {
        let known = || cells.iter().copied().filter(|length| length.is_normal());
        let typical = match known().count() {
            count if count == width => return,
            0 => fallback(row),
            count => libm::exp(known().map(libm::log).sum::<f64>() / count as f64),
        };
        let unknown = cells.iter_mut().filter(|length| !length.is_normal());
        unknown.for_each(|length| *length = if typical > 0.0 { typical } else { 1.0 });
    });
}

fn scale(mut tpm: Matrix, lengths: Option<&Matrix>, reads: &[f64]) -> Matrix {
    let (width, lengths) = (tpm.width(), lengths.into_iter().flat_map(Matrix::rows));
    for (cells, lengths) in tpm.values_mut().chunks_mut(width).zip(lengths) {
        let mean = lengths.iter().sum::<f64>() / width as f64;
        cells.iter_mut().for_each(|cell| *cell *= mean);
    }
    let sums = tpm.column_sums();
    for (cell, (sum, reads)) in tpm.values_mut().iter_mut().zip(sums.iter().zip(reads).cycle()) {
        *cell = if *cell > 0.0 { *cell / sum * reads } else { 0.0 };
    }
    tpm
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_unknown_length_is_the_genes_typical_one() {
        let mut lengths = crate::Matrix::new(3, vec![1.0, f64::NAN, 100.0, 0.0, 0.0, 0.0]);
        super::fill_lengths(&mut lengths, |_| 7.0);
        assert!((lengths.row(0)[1] - 10.0).abs() < 1e-9 && lengths.row(1) == [7.0; 3]);
    }
}

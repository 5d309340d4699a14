//! Sums of rows that are one gene and of columns that are one sample, and what those are called.

use std::collections::HashSet;

use super::reader::Reader;
use crate::base::error::quoted;
use crate::base::{group, memory, pick};
use crate::study::{Counts, Sheet};
use crate::{Matrix, Result, Texts};

/// Each sample's values in these columns.
pub fn values_in(sheet: &Sheet, columns: &[String]) -> Result<Vec<Vec<String>>> {
    let factors: Vec<_> = columns.iter().map(|name| sheet.factor(name)).collect::<Result<_>>()?;
    let values = |row: usize| {
        factors.iter().map(|factor| factor.levels[factor.codes[row]].clone()).collect()
    };
    Ok((0..sheet.samples().len()).map(values).collect())
}

/// Sums the libraries that agree in these columns, and gives the sheet of the sums.
pub fn sum_by(counts: &mut Counts, sheet: &Sheet, reader: &mut Reader) -> Result<Sheet> {
    let values = values_in(sheet, &reader.options.sum_by)?;
    let (firsts, places) = group(&values);
    let (names, by) = (names(pick(&values, &firsts)), quoted(&reader.options.sum_by));
    let (before, after) = (places.len(), names.len());
    reader.notes.state(format!("The {before} libraries were summed to {after} samples by {by}."));
    let merged = sheet.merge(&pick(&names, &places));
    sum_columns(counts, names, &places).map(|()| merged)
}

/// Names each sum by its values. `a_b` with `c` must not get the name of `a` with `b_c`.
pub fn names(sums: Vec<Vec<String>>) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |values: Vec<String>| {
        let mut name = values.join("_");
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    sums.into_iter().map(name).collect()
}

/// Sums each row into its place among `genes`, without annotation.
pub fn sum_rows(counts: &Counts, genes: Texts, places: &[Option<usize>]) -> Result<Counts> {
    let width = counts.samples.len();
    let targets = |cell: usize| Some(places[cell / width]? * width + cell % width);
    let (values, lengths) = sum_cells(counts, [genes.len(), width], targets)?;
    Ok(Counts { lengths, ..Counts::new(genes, counts.samples.clone(), values) })
}

/// Sums each column into its place among `samples`.
pub fn sum_columns(counts: &mut Counts, samples: Vec<String>, places: &[usize]) -> Result<()> {
    let (old, new) = (places.len(), samples.len());
    let target = |cell: usize| Some(cell / old * new + places[cell % old]);
    (counts.values, counts.lengths) = sum_cells(counts, [counts.genes.len(), new], target)?;
    counts.samples = samples;
    Ok(())
}

/// A summed cell's length is that which keeps its reads per base, or the mean if it has no reads.
fn sum_cells(
    counts: &Counts,
    [height, width]: [usize; 2],
    target: impl Fn(usize) -> Option<usize>,
) -> Result<(Matrix, Option<Matrix>)> {
    let values = counts.values.values();
    let sum = |term: &dyn Fn(usize) -> f64| -> Result<_> {
        let mut sums = memory::try_zeros(height * width)?;
        let cells = (0..values.len()).filter_map(|cell| Some((target(cell)?, cell)));
        cells.for_each(|(target, cell)| sums[target] += term(cell));
        Ok(sums)
    };
    let reads = sum(&|cell| values[cell])?;
    let Some(lengths) = counts.lengths.as_ref().map(Matrix::values) else {
        return Ok((Matrix::new(width, reads), None));
    };
    let (per_base, terms) = (sum(&|cell| values[cell] / lengths[cell])?, sum(&|_| 1.0)?);
    let mut summed = sum(&|cell| lengths[cell])?;
    for (cell, length) in summed.iter_mut().enumerate() {
        *length =
            if per_base[cell] > 0.0 { reads[cell] / per_base[cell] } else { *length / terms[cell] };
    }
    Ok((Matrix::new(width, reads), Some(Matrix::new(width, summed))))
}

#[cfg(test)]
mod tests {
    #[test]
    fn different_sums_never_share_a_name() {
        let sums = [["a_b", "c"], ["a", "b_c"]].map(|values| values.map(String::from).into());
        assert_eq!(super::names(sums.into()), ["a_b_c", "a_b_c_"]);
    }
}

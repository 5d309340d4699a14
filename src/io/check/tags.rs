//! Tells 3'-tag data, which give a molecule one read however long it is, from whole transcripts.

use crate::Matrix;

/// Log reads rise with log length by 0.15 to 1.7 in public studies of whole transcripts.
const FLAT: f64 = 0.1;
/// The genes must be enough to rule out this slope.
const RISING: f64 = 0.5;
/// Where the typical gene has fewer reads, the unseen ones flatten the slope.
const FEWEST_READS: f64 = 20.0;

/// Is it clear that the genes' reads do not rise with their lengths?
pub fn ignore_length(counts: &Matrix, lengths: &Matrix) -> bool {
    let log_sum = |row: &[f64]| libm::log(row.iter().sum());
    let mut genes: Vec<_> = lengths.rows().map(log_sum).zip(counts.rows().map(log_sum)).collect();
    // Estimates of under one read are mostly leftovers of the algorithm.
    genes.retain(|&(_, reads)| reads >= 0.0);
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        genes.iter().map(|&(x, y)| term(x, y)).sum::<f64>() / genes.len() as f64
    };
    let (length, reads) = (mean(&|x, _| x), mean(&|_, y| y));
    let spread = mean(&|x, _| (x - length).powi(2));
    let slope = mean(&|x, y| (x - length) * (y - reads)) / spread;
    let scatter = mean(&|x, y| (y - reads - slope * (x - length)).powi(2));
    let error = (scatter / spread / genes.len() as f64).sqrt();
    let is_telling = genes.len() > 100 && reads >= libm::log(FEWEST_READS);
    is_telling && slope < FLAT.max(2.0 * error) && slope + 3.0 * error < RISING
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_many_genes_whose_reads_ignore_length_are_tags() {
        for (genes, power, are_tags) in [(3000, 0.0, true), (3000, 0.3, false), (120, 0.0, false)] {
            let length = |gene: usize| 300.0 * 1.1f64.powi(gene as i32 % 31);
            let reads = |gene: usize| 2f64.powi(gene as i32 % 17) * length(gene).powf(power);
            let [reads, lengths] = [&reads as &dyn Fn(_) -> _, &length]
                .map(|value| Matrix::new(1, (0..genes).map(value).collect()));
            assert_eq!(ignore_length(&reads, &lengths), are_tags, "{genes} genes, power {power}");
        }
    }
}

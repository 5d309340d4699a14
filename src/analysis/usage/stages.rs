//! Genes are tested first, and transcripts only within the called ones (Van den Berge et al. 2017).

use std::f64::consts::PI;

use crate::analysis::options::CallRule;
use crate::math::fdr::benjamini_hochberg;
use crate::math::order::ascending;

/// A p-value nearer to one would cancel any evidence in the same gene.
const LARGEST_P: f64 = 0.99;

/// The evidence on genes, or on transcripts. NaN marks what was not tested.
pub struct Stage {
    pub p_values: Vec<f64>,
    pub adjusted: Vec<f64>,
    pub called: Vec<bool>,
}

/// The transcripts' own tests.
pub struct Tests<'a> {
    pub p_values: &'a [f64],
    pub weights: &'a [f64],
    /// Each one's gene.
    pub genes: &'a [usize],
    /// Each gene's number of transcripts, tested or not.
    pub parts: &'a [usize],
}

impl Tests<'_> {
    /// The genes by Cauchy's combination (Liu and Xie 2020), and then their transcripts by Holm's rule.
    pub fn stages(&self, rule: CallRule) -> [Stage; 2] {
        let (order, count) = (ascending(self.p_values), self.parts.len());
        let (mut sums, mut totals, mut left) = (vec![0.0; count], vec![0.0; count], vec![0; count]);
        for &row in &order {
            sums[self.genes[row]] +=
                self.weights[row] / libm::tan(PI * self.p_values[row].min(LARGEST_P));
            totals[self.genes[row]] += self.weights[row];
            left[self.genes[row]] += 1;
        }
        let combined = |(sum, total): (&f64, &f64)| libm::atan2(1.0, sum / total) / PI;
        let p_values: Vec<_> = sums.iter().zip(&totals).map(combined).collect();
        let adjusted = benjamini_hochberg(&p_values);
        let (evidence, level) = match rule {
            CallRule::Fdr(level) => (&adjusted, level),
            CallRule::PCutoff(level) | CallRule::PosteriorCutoff(level) => (&p_values, level),
        };
        let called: Vec<_> = evidence.iter().map(|&value| value < level).collect();
        // The second stage has the level that the first one gave to each gene's p-value.
        let selection = match rule {
            CallRule::Fdr(_) => {
                let tested = left.iter().filter(|&&rows| rows > 0).count();
                tested as f64 / called.iter().filter(|&&call| call).count() as f64
            }
            _ => 1.0,
        };
        let (mut confirmed, mut least) = (vec![f64::NAN; self.genes.len()], evidence.clone());
        for &row in order.iter().filter(|&&row| called[self.genes[row]]) {
            let gene = self.genes[row];
            // One share cannot change alone, so at least two of a called gene's do.
            let rivals = left[gene].min(self.parts[gene].saturating_sub(2)).max(1);
            least[gene] = least[gene].max(self.p_values[row] * rivals as f64 * selection).min(1.0);
            (confirmed[row], left[gene]) = (least[gene], left[gene] - 1);
        }
        let transcripts = Stage {
            p_values: self.p_values.to_vec(),
            called: confirmed.iter().map(|&rate| rate < level).collect(),
            adjusted: confirmed,
        };
        [Stage { p_values, adjusted, called }, transcripts]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transcripts_are_named_only_within_called_genes() {
        let tests = Tests {
            p_values: &[0.001, 0.02, 0.5, 0.9, 0.3, 0.3, f64::NAN],
            weights: &[0.5, 0.25, 0.125, 0.125, 0.25, 0.75, 1.0],
            genes: &[0, 0, 0, 0, 1, 1, 2],
            parts: &[4, 2, 1],
        };
        let [genes, transcripts] = tests.stages(CallRule::Fdr(0.05));
        // From SciPy: cauchy.sf(weights @ cauchy.isf(p_values)).
        assert!(
            (genes.p_values[0] - 0.001_955_876_473).abs() < 1e-9
                && (genes.p_values[1] - 0.3).abs() < 1e-9
        );
        assert_eq!(genes.called, [true, false, false]);
        // Two rivals each, and one of two genes is called.
        assert_eq!(transcripts.adjusted[..4], [0.004, 0.08, 1.0, 1.0]);
        assert!(genes.p_values[2].is_nan() && transcripts.adjusted[4].is_nan());
    }
}

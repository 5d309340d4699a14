//! How the genes' scores in a few comparisons go together, and the weights that follow from that.
//!
//! Scores are a mixture of Normal(0, U + V), where V is their correlation if nothing changes. The U have
//! fixed shapes and sizes, and only their shares are learnt (compare Urbut et al. 2019, Nature Genetics 51:187).

use nalgebra::DMatrix;

use crate::math::dense::{Solver, gram, principal_axes};
use crate::math::lanes::*;
use crate::math::order::ascending;

/// The sizes of changes, in standard errors.
const SIZES: [f64; 3] = [1.2, 2.4, 4.8];
/// The share of genes, the strongest, whose covariance and its leading axes are among the shapes.
const STRONG_SHARE: f64 = 0.1;
const AXES: usize = 3;
const ITERATIONS: usize = 20;
/// The sample has this many genes of each doubling of rank, so it has all the strongest.
const SAMPLED_PER_DOUBLING: usize = 256;
/// A gene gains from its weight in proportion to its density at the threshold. A higher weight also moves its
/// threshold to where more of that density lies, so the best weights are somewhat steeper.
const STEEPNESS: f64 = 1.3;

/// The mixture for one circle of comparisons.
pub struct Mixture<'a> {
    /// Each member's scores, NaN where untested.
    scores: Vec<&'a [f64]>,
    correlations: DMatrix<f64>,
    /// Genes that stand for all, and for how many each does.
    sample: Vec<usize>,
    multiples: Vec<f64>,
    /// Each component's share and covariance.
    components: Vec<(f64, DMatrix<f64>)>,
}

impl<'a> Mixture<'a> {
    pub fn learn(scores: Vec<&'a [f64]>, correlations: DMatrix<f64>) -> Self {
        let (sample, multiples) = sample(&scores);
        let points = DMatrix::from_fn(sample.len(), scores.len(), |row, member| {
            zero_if_untested(scores[member][sample[row]])
        });
        let sized = |shape: DMatrix<f64>| {
            SIZES.map(|size| &shape * (size * size / shape.diagonal().max()) + &correlations)
        };
        let changed = shapes(&points, &multiples, &correlations).into_iter().flat_map(sized);
        let covariances = Vec::from_iter([correlations.clone()].into_iter().chain(changed));
        let normals = Vec::from_iter(covariances.iter().map(|own| Normal::new(1.0, own.clone())));
        let shares = vectorized!(simd => shares(simd, &normals, &points, &multiples));
        let half_a_gene = 0.5 / multiples.iter().sum::<f64>();
        let least = half_a_gene.min(1.0 / shares.len() as f64);
        let components = shares.into_iter().zip(covariances).filter(|own| own.0 >= least).collect();
        Self { scores, correlations, sample, multiples, components }
    }

    /// The weight of each of these genes in one member, on the side that its score is on. Over both
    /// sides and all genes they average one, and they owe nothing to an unchanged gene's own score.
    ///
    /// `threshold` is the score that the weights aim at.
    pub fn weights(&self, member: usize, threshold: f64, genes: &[usize]) -> Vec<f64> {
        let (own, size) = (self.scores[member], self.scores.len());
        // The others' scores less what they share with the member's error, and last the member's own.
        let order = Vec::from_iter((0..size).filter(|&other| other != member).chain([member]));
        let mut freeing = DMatrix::identity(size, size).select_rows(&order);
        (0..size - 1)
            .for_each(|row| freeing[(row, member)] = -self.correlations[(order[row], member)]);
        let normal = |(share, covariance): &(f64, DMatrix<f64>)| {
            Normal::new(*share, &freeing * covariance * freeing.transpose())
        };
        let normals = Vec::from_iter(self.components.iter().map(normal));
        let sides = |genes: &[usize]| {
            let points = DMatrix::from_fn(genes.len(), size - 1, |row, other| {
                let gene = genes[row];
                zero_if_untested(
                    self.scores[order[other]][gene] + freeing[(other, member)] * own[gene],
                )
            });
            vectorized!(simd => at_threshold(simd, &normals, &points, threshold))
        };
        let (mut total, mut count) = (0.0, 0.0);
        for ((&gene, multiple), [up, down]) in
            self.sample.iter().zip(&self.multiples).zip(sides(&self.sample))
        {
            let multiple = if own[gene].is_nan() { 0.0 } else { *multiple };
            (total, count) = (total + multiple * (up + down) / 2.0, count + multiple);
        }
        let weight = |(&gene, [up, down]): (&usize, [f64; 2])| {
            if total > 0.0 { count / total * if own[gene] > 0.0 { up } else { down } } else { 1.0 }
        };
        genes.iter().zip(sides(genes)).map(weight).collect()
    }
}

fn zero_if_untested(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

/// Genes from the strongest down, ever more thinly, each with the number that it stands for.
fn sample(scores: &[&[f64]]) -> (Vec<usize>, Vec<f64>) {
    let mut weakness = vec![f64::NAN; scores[0].len()];
    for own in scores {
        // `min` passes over NaN, so only a gene that no member tests is left with it.
        weakness.iter_mut().zip(*own).for_each(|(sum, z)| *sum = sum.min(sum.min(0.0) - z * z));
    }
    let (order, mut rank, mut sample) = (ascending(&weakness), 0, Vec::new());
    while rank < order.len() {
        let step = (rank * 2 / (3 * SAMPLED_PER_DOUBLING)).clamp(1, order.len() - rank);
        sample.push((order[rank + step / 2], step as f64));
        rank += step;
    }
    sample.into_iter().unzip()
}

/// A change in each member alone, the same in all, independent in each, and as the strongest genes have it.
fn shapes(
    points: &DMatrix<f64>,
    multiples: &[f64],
    correlations: &DMatrix<f64>,
) -> Vec<DMatrix<f64>> {
    let size = points.ncols();
    let mut left = STRONG_SHARE * multiples.iter().sum::<f64>();
    let total = left;
    let strong = multiples.iter().map(|&multiple| {
        let taken = multiple.min(left);
        left -= taken;
        taken / total
    });
    let (variances, axes) = principal_axes(gram(points, &Vec::from_iter(strong)) - correlations);
    let along = |axis: usize| axes.column(axis) * axes.column(axis).transpose();
    let alone = |member| DMatrix::from_fn(size, size, |a, b| f64::from(a == member && b == member));
    let covariance = (0..size).map(|axis| along(axis) * variances[axis].max(1e-3)).sum();
    let whole = [DMatrix::repeat(size, size, 1.0), DMatrix::identity(size, size), covariance];
    (0..size).map(alone).chain(whole).chain((0..size.min(AXES)).map(along)).collect()
}

/// A component, by the lower-triangular matrix that makes its variables independent.
struct Normal {
    share: f64,
    rows: Vec<Vec<f64>>,
}

impl Normal {
    fn new(share: f64, covariance: DMatrix<f64>) -> Self {
        let whitening = Solver::new(covariance, 0.0).whitening();
        let row = |row: usize| Vec::from_iter((0..=row).map(|column| whitening[(row, column)]));
        Self { share, rows: (0..whitening.nrows()).map(row).collect() }
    }

    /// Its share times the density of its first variables, up to a factor.
    #[inline(always)]
    fn density<S: Simd>(&self, simd: S, point: &[Lanes<S>]) -> Lanes<S> {
        let (mut squares, mut height) = (splat(simd, 0.0), self.share);
        for row in &self.rows[..point.len()] {
            let independent = combine(simd, row, point);
            squares = independent.mul_add(independent, squares);
            height *= row[row.len() - 1];
        }
        falling(squares) * height
    }
}

#[inline(always)]
fn combine<S: Simd>(simd: S, weights: &[f64], point: &[Lanes<S>]) -> Lanes<S> {
    let mut sum = splat(simd, 0.0);
    for (&weight, &value) in weights.iter().zip(point) {
        sum = value.mul_add(weight, sum);
    }
    sum
}

/// exp(-squares / 2), kept so far from zero that a product of two is still a normal number.
#[inline(always)]
fn falling<S: Simd>(squares: Lanes<S>) -> Lanes<S> {
    exp((squares * -0.5).max(-300.0))
}

/// Eight rows of `points`.
#[inline(always)]
fn load_point<S: Simd>(simd: S, points: &DMatrix<f64>, start: usize, point: &mut Vec<Lanes<S>>) {
    point.clear();
    for column in points.as_slice().chunks_exact(points.nrows()) {
        point.push(load(simd, &column[start..], 0.0));
    }
}

/// The components' shares, by EM. The first, in which nothing changes, starts with half.
#[simd]
fn shares<S: Simd>(
    simd: S,
    normals: &[Normal],
    points: &DMatrix<f64>,
    multiples: &[f64],
) -> Vec<f64> {
    let (mut table, mut point) = (Vec::new(), Vec::new());
    for start in (0..multiples.len()).step_by(LANES) {
        load_point(simd, points, start, &mut point);
        for normal in normals {
            table.push(normal.density(simd, &point));
        }
    }
    let mut shares = vec![0.5 / (normals.len() - 1) as f64; normals.len()];
    shares[0] = 0.5;
    let genes: f64 = multiples.iter().sum();
    for _ in 0..ITERATIONS {
        let mut sums = vec![splat(simd, 0.0); normals.len()];
        for (densities, multiples) in table.chunks_exact(normals.len()).zip(multiples.chunks(LANES))
        {
            let inverse = load(simd, multiples, 0.0) / combine(simd, &shares, densities);
            for (sum, &density) in sums.iter_mut().zip(densities) {
                *sum = density.mul_add(inverse, *sum);
            }
        }
        for (share, sum) in shares.iter_mut().zip(sums) {
            *share = (*share * sum.iter().sum::<f64>() / genes).max(1e-30);
        }
    }
    shares
}

/// For each row of `points`, which lack the last variable, its steepened density at `threshold` and at minus that.
#[simd]
fn at_threshold<S: Simd>(
    simd: S,
    normals: &[Normal],
    points: &DMatrix<f64>,
    threshold: f64,
) -> Vec<[f64; 2]> {
    let (mut sides, mut point) = (Vec::with_capacity(points.nrows() + LANES), Vec::new());
    for start in (0..points.nrows()).step_by(LANES) {
        load_point(simd, points, start, &mut point);
        let [mut total, mut up, mut down] = [splat(simd, 0.0); 3];
        for normal in normals {
            let (density, last) = (normal.density(simd, &point), &normal.rows[point.len()]);
            let (others, precision) = (combine(simd, last, &point), last[point.len()]);
            let (above, below) = (others + precision * threshold, others - precision * threshold);
            total += density;
            up = falling(above * above).mul_add(density * precision, up);
            down = falling(below * below).mul_add(density * precision, down);
        }
        let (up, down) = (exp(ln(up / total) * STEEPNESS), exp(ln(down / total) * STEEPNESS));
        for lane in 0..LANES {
            sides.push([up[lane], down[lane]]);
        }
    }
    sides.truncate(points.nrows());
    sides
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::math::random_stream;

    const GENES: usize = 6000;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 12, ..crate::math::seeded() })]

        /// The first tenth of the genes change alike in three comparisons, whose errors are correlated.
        #[test]
        fn weights_favour_changed_genes_and_are_fair_to_the_rest(shared in 0.0..0.7f64, seed: u64) {
            let mut random = random_stream(seed, 0);
            let mut draw = || Vec::from_iter((0..GENES).map(|_| random.sample::<f64, _>(StandardNormal)));
            let (changes, common) = (draw(), draw());
            let scores = [(); 3].map(|()| {
                let gene = |(gene, own): (usize, f64)| {
                    let change = if gene < GENES / 10 { 3.0 * changes[gene] } else { 0.0 };
                    change + shared.sqrt() * common[gene] + (1.0 - shared).sqrt() * own
                };
                Vec::from_iter(draw().into_iter().enumerate().map(gene))
            });
            let correlations = DMatrix::from_fn(3, 3, |a, b| if a == b { 1.0 } else { shared });
            let mixture = Mixture::learn(scores.iter().map(Vec::as_slice).collect(), correlations);
            let weights = mixture.weights(1, 3.0, &Vec::from_iter(0..GENES));
            let mean = |keep: &dyn Fn(usize) -> bool| {
                let kept = Vec::from_iter((0..GENES).filter(|&gene| keep(gene)).map(|gene| weights[gene]));
                kept.iter().sum::<f64>() / kept.len() as f64
            };
            let unchanged = mean(&|gene| gene >= GENES / 10);
            let lucky = mean(&|gene| gene >= GENES / 10 && scores[1][gene].abs() > 1.5);
            prop_assert!(unchanged < 1.0 && (lucky / unchanged - 1.0).abs() < 0.3);
            prop_assert!(mean(&|gene| gene < GENES / 10) > 3.0);
        }
    }
}

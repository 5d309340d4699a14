//! Clusters of like shapes, and how many of them the data hold.
//!
//! k-means first makes too many clusters. Ward's (1963) rule then joins them until the rest are few and
//! each is worth showing apart from every other.

use nalgebra::DMatrix;
use rand::RngExt;

use crate::analysis::options::DEFAULT_SEED;
use crate::math::dense::{row_squares, times};
use crate::math::order::median;
use crate::math::random_stream;

/// More would not be told apart in a figure.
const MOST_CLUSTERS: usize = 8;
const FIRST_CLUSTERS: usize = 24;
const TRAINING_POINTS: usize = 4096;
const ITERATIONS: usize = 12;
/// Shapes of length one that are closer than this, an angle of 20 degrees, look the same.
const LEAST_GAP: f64 = 0.35;
/// Halving a cloud of pure noise leaves its centres 1.6 standard deviations apart.
const GAP_IN_NOISE: f64 = 2.0;
/// Keeping two clusters apart must lower the sum of squares by this much: one point at right angles to a
/// cluster gives 2, and one that is opposite gives 4.
const LEAST_GAIN: f64 = 3.0;
/// And by this much more for every point that there is.
const LEAST_GAIN_PER_POINT: f64 = 0.005;

/// The rows of each cluster, the largest cluster first.
///
/// `points` has rows of length one, and `noise` the variance of each row's coordinates.
pub(super) fn cluster(points: &DMatrix<f64>, noise: &[f64]) -> Vec<Vec<usize>> {
    if noise.is_empty() {
        return Vec::new();
    }
    let chosen = Vec::from_iter((0..noise.len()).step_by(noise.len().div_ceil(TRAINING_POINTS)));
    let (training, noise) = (points.select_rows(&chosen), crate::base::pick(noise, &chosen));
    let mut clusters = settle(&training, assign(&training, &seeds(&training)));
    while let Some((kept, gone)) = pair_to_join(&training, &noise, &clusters) {
        let gone = clusters.remove(gone);
        clusters[kept].extend(gone);
        if clusters.len() <= MOST_CLUSTERS {
            clusters = settle(&training, clusters);
        }
    }
    let mut clusters = assign(points, &centres(&training, &clusters));
    clusters.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    clusters
}

/// First centres as columns, each likely to lie far from the earlier ones (Arthur and Vassilvitskii 2007).
fn seeds(points: &DMatrix<f64>) -> DMatrix<f64> {
    let (mut random, squares) = (random_stream(DEFAULT_SEED, 0), row_squares(points));
    let (mut rows, mut nearest) = (vec![0], vec![f64::INFINITY; points.nrows()]);
    while let Some(&last) = rows.last().filter(|_| rows.len() < FIRST_CLUSTERS) {
        let products = points * points.row(last).transpose();
        for (row, nearest) in nearest.iter_mut().enumerate() {
            *nearest = nearest.min(squares[row] + squares[last] - 2.0 * products[row]).max(0.0);
        }
        let mut left = random.random::<f64>() * nearest.iter().sum::<f64>();
        let passes = |distance: &f64| {
            left -= distance;
            left < 0.0
        };
        let Some(row) = nearest.iter().position(passes) else { break };
        rows.push(row);
    }
    points.select_rows(&rows).transpose()
}

/// The rows that are nearest to each centre that has any.
fn assign(points: &DMatrix<f64>, centres: &DMatrix<f64>) -> Vec<Vec<usize>> {
    let products = times(points, centres);
    let halves = Vec::from_iter(centres.column_iter().map(|centre| centre.norm_squared() / 2.0));
    let mut clusters = vec![Vec::new(); halves.len()];
    for row in 0..points.nrows() {
        let distance = |centre: usize| halves[centre] - products[(row, centre)];
        let nearest = (0..halves.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        clusters[nearest.unwrap_or(0)].push(row);
    }
    clusters.retain(|rows| !rows.is_empty());
    clusters
}

fn centres(points: &DMatrix<f64>, clusters: &[Vec<usize>]) -> DMatrix<f64> {
    DMatrix::from_fn(points.ncols(), clusters.len(), |axis, cluster| {
        let rows = &clusters[cluster];
        rows.iter().map(|&row| points[(row, axis)]).sum::<f64>() / rows.len() as f64
    })
}

/// Lloyd's steps.
fn settle(points: &DMatrix<f64>, mut clusters: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    for _ in 0..ITERATIONS {
        let next = assign(points, &centres(points, &clusters));
        if std::mem::replace(&mut clusters, next) == clusters {
            break;
        }
    }
    clusters
}

/// The two clusters that cost least to join, of those that may not stay apart. The first comes first.
fn pair_to_join(
    points: &DMatrix<f64>,
    noise: &[f64],
    clusters: &[Vec<usize>],
) -> Option<(usize, usize)> {
    let centres = centres(points, clusters);
    let noise = Vec::from_iter(clusters.iter().map(|rows| median(&crate::base::pick(noise, rows))));
    let cost = |(a, b): (usize, usize)| {
        let gap = (centres.column(a) - centres.column(b)).norm_squared();
        let blur = 1.0 / clusters[a].len() as f64 + 1.0 / clusters[b].len() as f64;
        // The centres' own errors add to the gap on every axis.
        let by_chance =
            noise[a].min(noise[b]) * (GAP_IN_NOISE.powi(2) + blur * points.ncols() as f64);
        let stays = clusters.len() <= MOST_CLUSTERS
            && gap >= LEAST_GAP.powi(2).max(by_chance.min(2.0))
            && gap / blur >= LEAST_GAIN + LEAST_GAIN_PER_POINT * points.nrows() as f64;
        (!stays).then_some((gap / blur, (a, b)))
    };
    let pairs = (0..clusters.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.filter_map(cost).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pair)| pair)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand_distr::StandardNormal;

    use super::*;

    const SHAPES: [[f64; 4]; 5] = [
        [1.0, 1.0, 1.0, 1.0],
        [-1.0, -1.0, -1.0, -1.0],
        [1.0, 0.3, 0.0, 0.0],
        [0.0, 0.0, 0.5, 1.0],
        [0.0, -1.0, 0.0, 1.0],
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, ..crate::math::seeded() })]

        #[test]
        fn planted_shapes_are_found_and_noise_is_not_split(
            shapes in 1..=5usize,
            each in 20..150usize,
            spread in 0.0..0.15f64,
        ) {
            let mut random = random_stream(each as u64, 0);
            let mut points = DMatrix::from_fn(shapes * each, 4, |row, axis| {
                let shape = SHAPES[row / each];
                let length = shape.iter().map(|value| value * value).sum::<f64>().sqrt();
                shape[axis] / length + spread * random.sample::<f64, _>(StandardNormal)
            });
            points.row_iter_mut().for_each(|mut row| row /= row.norm());
            let clusters = cluster(&points, &vec![spread * spread; shapes * each]);
            prop_assert_eq!(clusters.len(), shapes);
            for rows in clusters {
                let shape = rows[rows.len() / 2] / each;
                let strays = rows.iter().filter(|&row| row / each != shape).count();
                prop_assert!(10 * strays <= each);
            }
        }
    }
}

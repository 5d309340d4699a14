//! Orthonormal bases, built one vector at a time.

/// What is left of a vector, relative to its length, when it lies in the span of the others.
const DEPENDENT: f64 = 1e-9;

/// Orthonormal vectors.
///
/// ```
/// let mut basis = rnadelta::math::basis::Basis::default();
/// assert_eq!(basis.extend(vec![3.0, 0.0], 3.0), (vec![3.0], true));
/// assert_eq!(basis.extend(vec![2.0, 0.0], 2.0), (vec![2.0], false));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Basis {
    /// The vectors, in the order in which they were added.
    pub vectors: Vec<Vec<f64>>,
}

impl Basis {
    /// Adds the new direction in `vector`, unless that is negligible beside `length`.
    ///
    /// Gives the vector's coordinates, and whether it added a direction.
    pub fn extend(&mut self, mut vector: Vec<f64>, length: f64) -> (Vec<f64>, bool) {
        let mut coordinates = vec![0.0; self.vectors.len()];
        // A second pass removes what rounding left of the first.
        for _ in 0..2 {
            for (coordinate, unit) in coordinates.iter_mut().zip(&self.vectors) {
                let share = dot(unit, &vector);
                add_scaled(&mut vector, -share, unit);
                *coordinate += share;
            }
        }
        let rest = dot(&vector, &vector).sqrt();
        let added = rest > DEPENDENT * length;
        if added {
            coordinates.push(rest);
            self.vectors.push(vector.iter().map(|value| value / rest).collect());
        }
        (coordinates, added)
    }

    /// Removes from `vector` what lies in the span.
    pub fn remove_from(&self, vector: &mut [f64]) {
        self.vectors.iter().for_each(|unit| add_scaled(vector, -dot(unit, vector), unit));
    }
}

/// The inner product, over the shorter of the two.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Adds `factor` times `other` to `sum`.
pub fn add_scaled(sum: &mut [f64], factor: f64, other: &[f64]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += factor * other);
}

//! Each unit's own direction within a contrast, and the genes' residuals along those.

use nalgebra::DMatrix;
use rand::RngExt;

use super::PRIOR_COUNT;
use super::genewise::ROUGH;
use super::glm::{Glm, inner, project};
use super::layout::Layout;
use super::residuals::Residuals;
use super::sweep::Kernel;
use crate::base::pick;
use crate::math::basis::dot;
use crate::math::dense::{from_rows, gram, principal_axes, times};
use crate::math::lanes::*;
use crate::math::random_stream;

/// Less of a contrast, or of a degree of freedom, is rounding error.
const NEGLIGIBLE: f64 = 1e-9;
/// More responses than this are added up with random signs, so that their number is bounded.
const MOST_RESPONSES: usize = 36;

/// A contrast as one unit's samples show it.
#[derive(Clone, Debug)]
pub struct Direction {
    pub places: Vec<usize>,
    /// A value for each of those, with a length of one.
    values: Vec<f64>,
    /// Its share of the contrast's variance, λ.
    pub share: f64,
    /// What the design leaves of its one degree of freedom.
    pub df: f64,
    /// Its coordinates on the design's columns.
    loadings: Vec<f64>,
}

impl Direction {
    /// The parts of the tested `vectors` that lie within each of the `subjects`, or else in each sample.
    pub fn all(layout: &Layout, vectors: &[Vec<f64>], subjects: &[Vec<usize>]) -> Vec<Self> {
        let place_of = layout.place_of();
        let block_of = |place: usize| layout.blocks.partition_point(|block| block.end <= place);
        let direction = |places: &[usize], values: Vec<f64>, squares: f64| {
            let mut sums = std::collections::BTreeMap::<usize, f64>::new();
            for (&place, value) in places.iter().zip(&values) {
                *sums.entry(block_of(place)).or_default() += value;
            }
            let blocks = sums.iter().map(|(&own, sum)| sum * sum / layout.blocks[own].len() as f64);
            let loadings =
                Vec::from_iter(layout.columns.iter().map(|own| dot(&pick(own, places), &values)));
            let df = 1.0 - blocks.sum::<f64>() - dot(&loadings, &loadings);
            let share = squares / vectors.len() as f64;
            Self { places: places.to_vec(), values, share, df, loadings }
        };
        let of_sample = |place: usize| {
            direction(&[place], vec![1.0], vectors.iter().map(|own| own[place].powi(2)).sum())
        };
        let of_subject =
            |samples: &Vec<usize>| {
                let places = pick(&place_of, samples);
                let mut parts = DMatrix::from_fn(places.len(), vectors.len(), |row, column| {
                    vectors[column][places[row]]
                });
                parts.column_iter_mut().for_each(|mut part| part.add_scalar_mut(-part.mean()));
                let (squares, turn) = principal_axes(parts.tr_mul(&parts));
                let axes = parts * turn;
                let kept = axes.column_iter().zip(squares).filter(|(_, own)| *own > NEGLIGIBLE);
                Vec::from_iter(kept.map(|(axis, squares)| {
                    direction(&places, axis.normalize().data.into(), squares)
                }))
            };
        let mut all: Vec<_> = match subjects {
            [] => (0..layout.places()).map(of_sample).collect(),
            _ => subjects.iter().flat_map(of_subject).collect(),
        };
        all.retain(|own| own.df > NEGLIGIBLE.sqrt());
        all
    }

    /// How many times more the subjects' own responses add to the contrast's variance than to the
    /// estimate of it from `all` their directions.
    ///
    /// A subject with more wells has more of its response in its direction, and also draws the fit to
    /// itself, which hides that. Where all have the same information, the ratio is one.
    pub fn hidden_by_leverage(all: &[Self]) -> f64 {
        let loadings = from_rows(&Vec::from_iter(all.iter().map(|own| &own.loadings[..])));
        let fitted =
            times(&loadings, &gram(&loadings, &Vec::from_iter(all.iter().map(|own| own.share))));
        let seen = |(index, own): (usize, &Self)| {
            let left =
                own.share * (2.0 * own.df - 1.0) + fitted.row(index).dot(&loadings.row(index));
            own.share * left / own.df
        };
        let due: f64 = all.iter().map(|own| own.share.powi(2)).sum();
        (due / all.iter().enumerate().map(seen).sum::<f64>()).max(1.0)
    }
}

/// One gene's sums of squares, each with its degrees of freedom.
#[derive(Clone, Copy, Default)]
pub struct OwnSums {
    /// Along the directions, each counting by its share of the contrast.
    pub own: [f64; 2],
    /// Along all others.
    pub rest: [f64; 2],
    /// The marked blocks' share of the squares between blocks.
    pub between: f64,
}

/// The kernel that splits the residuals. Its matrix has the subjects' responses, if they are asked for.
pub struct OwnResiduals<'a> {
    layout: &'a Layout,
    directions: &'a [Direction],
    /// For each direction, its weight in the sum, its degrees of freedom over its samples', and a sign.
    factors: Vec<[f64; 3]>,
    /// The designed differences between blocks, and which blocks to mark.
    blocks: Option<(&'a Vec<Vec<f64>>, &'a [bool])>,
    responses: usize,
    /// The degrees of freedom of the weighted sum (Satterthwaite 1946).
    pub df: f64,
}

impl<'a> OwnResiduals<'a> {
    /// Weights of λ over the degrees of freedom make the sum unbiased however groups differ in variance.
    pub fn new(
        layout: &'a Layout,
        directions: &'a [Direction],
        blocks: Option<(&'a Vec<Vec<f64>>, &'a [bool])>,
        with_responses: bool,
    ) -> Self {
        let share: f64 = directions.iter().map(|own| own.share).sum();
        let spread: f64 = directions.iter().map(|own| own.share.powi(2) / own.df).sum();
        let (leverages, random) = (layout.leverages(), &mut random_stream(0, 0));
        let factors = |own: &Direction| {
            let cells = own.places.iter().zip(&own.values);
            let samples: f64 =
                cells.map(|(&at, value)| value * value * (1.0 - leverages[at])).sum();
            let sign = if random.random() { 1.0 } else { -1.0 };
            [own.share / own.df * share / spread, own.df / samples, sign]
        };
        let responses = if with_responses { directions.len().min(MOST_RESPONSES) } else { 0 };
        let factors = directions.iter().map(factors).collect();
        Self { layout, directions, factors, blocks, responses, df: share * share / spread }
    }
}

impl Kernel<1> for OwnResiduals<'_> {
    type Output = OwnSums;

    fn widths(&self) -> [usize; 1] {
        [self.responses]
    }

    #[inline(always)]
    fn run<S: Simd>(
        &self,
        glm: &mut Glm<S>,
        residuals: &mut Residuals<S>,
        responses: &mut [Lanes<S>],
    ) -> [OwnSums; LANES] {
        const TINY: f64 = 1e-100;
        const LEAST_DF: f64 = 1e-6;
        let (layout, simd, zero) = (self.layout, glm.simd, splat(glm.simd, 0.0));
        glm.start(layout);
        let mut between = zero;
        if let Some((designed, is_marked)) = self.blocks {
            glm.converge(layout, PRIOR_COUNT, ROUGH);
            residuals.level(glm, layout);
            let levels = &mut residuals.levels;
            for axis in designed.chunks(1) {
                let mut score = [zero];
                project(simd, axis, levels, &mut score);
                levels.iter_mut().zip(&axis[0]).for_each(|(level, &own)| *level -= score[0] * own);
            }
            for (&level, _) in levels.iter().zip(is_marked).filter(|(_, marked)| **marked) {
                between += level * level;
            }
            between *= 1.0 / (inner(simd, levels, levels) + TINY);
        }
        glm.converge(layout, 0.0, ROUGH);
        let mut rest_df = residuals.measure(glm, layout).df;
        let mut rest = inner(simd, &residuals.values, &residuals.values);
        let (mut own, mut own_df) = (zero, zero + LEAST_DF);
        responses.fill(zero);
        for (index, (direction, &[weight, freedom, sign])) in
            self.directions.iter().zip(&self.factors).enumerate()
        {
            // A gene's samples differ in information, and a subject's level takes up the weighted mean.
            let cells = || direction.places.iter().copied().zip(direction.values.iter().copied());
            let (mut centre, mut total) = (zero, zero + TINY);
            for (place, value) in cells().filter(|_| direction.places.len() > 1) {
                centre += glm.weights[place] * value;
                total += glm.weights[place];
            }
            centre *= 1.0 / total;
            let (mut score, mut length, mut df) = (zero, zero + TINY, zero);
            for (place, value) in cells() {
                let part = glm.weights[place].sqrt() * (value - centre);
                score += part * residuals.values[place];
                length += part * part;
                df += part * part * residuals.freedoms[place];
            }
            let (score, df) = (score / length.sqrt(), df * freedom / length);
            (own, own_df) = (own + score * score * weight, own_df + df * weight);
            (rest, rest_df) = (rest - score * score, rest_df - df);
            if self.responses > 0 {
                responses[index % self.responses] += score * (sign * weight.sqrt());
            }
        }
        let (rest, rest_df) = (rest.max(0.0), rest_df.max(LEAST_DF));
        std::array::from_fn(|lane| OwnSums {
            own: [own[lane], own_df[lane]],
            rest: [rest[lane], rest_df[lane]],
            between: between[lane],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Subjects with so many wells in each of two conditions.
    fn with_wells(wells: &[usize]) -> (Layout, Vec<Direction>) {
        let layout = Layout::of_blocks(&Vec::from_iter(wells.iter().map(|own| 2 * own)));
        let length = (layout.places() as f64).sqrt();
        let column =
            Vec::from_iter((0..layout.places()).map(|place| [-1.0, 1.0][place % 2] / length));
        let layout = Layout { columns: vec![column], ..layout };
        let subjects = Vec::from_iter(layout.blocks.iter().map(|own| own.clone().collect()));
        let directions = Direction::all(&layout, &layout.columns, &subjects);
        (layout, directions)
    }

    #[test]
    fn wells_add_no_degrees_of_freedom_to_their_subjects() {
        let (layout, directions) = with_wells(&[2, 2, 2]);
        assert_eq!((directions.len(), layout.residual_df()), (3, 8));
        assert!((OwnResiduals::new(&layout, &directions, None, false).df - 2.0).abs() < 1e-9);
    }

    #[test]
    fn a_subject_with_most_wells_hides_its_own_response() {
        let hidden = |wells: &[usize]| Direction::hidden_by_leverage(&with_wells(wells).1);
        assert!((hidden(&[3, 3, 3]) - 1.0).abs() < 1e-9);
        // Weights of 1/4 and 3/4 leave 5/8 of a response's variance, and the one difference shows 3/8.
        assert!((hidden(&[1, 3]) - 5.0 / 3.0).abs() < 1e-9);
    }
}

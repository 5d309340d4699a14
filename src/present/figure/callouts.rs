//! Places the names of points so that none covers another.

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use super::axis::Side;
use super::mark::Shape;
use super::text::{LEADING, width};
use super::{Figure, Mark};

const DIRECTIONS: usize = 16;
/// What it costs to cover one patch of points, or to cross another name's line, in font sizes of distance.
const COVERING: f64 = 0.8;
const CROSSING: f64 = 4.0;

type Point = [f64; 2];

/// A name's place. Lengths run right and down from the panel's corner.
pub(super) struct Callout {
    /// Which of the mark's points it names.
    pub index: usize,
    pub point: Point,
    pub centre: Point,
    /// Half its width and height.
    pub half: Point,
}

impl Callout {
    fn covers(&self, point: Point, margin: Point) -> bool {
        [0, 1].iter().all(|&at| (point[at] - self.centre[at]).abs() < self.half[at] + margin[at])
    }

    /// Where the line from the point meets the name.
    pub fn edge(&self) -> Point {
        let nearest = |at: usize| {
            self.point[at].clamp(self.centre[at] - self.half[at], self.centre[at] + self.half[at])
        };
        [0, 1].map(nearest)
    }

    fn line_passes_through(&self, other: &Self) -> bool {
        let edge = self.edge();
        let along = |step: u8| {
            [0, 1].map(|at| self.point[at] + (edge[at] - self.point[at]) * f64::from(step) / 24.0)
        };
        (1..=24).any(|step| other.covers(along(step), [0.0; 2]))
    }

    fn lines_cross(&self, other: &Self) -> bool {
        let splits = |line: &Self, ends: &Self| {
            let (a, b) = (line.point, line.edge());
            let turn = |c: Point| (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
            turn(ends.point) * turn(ends.edge()) < 0.0
        };
        splits(self, other) && splits(other, self)
    }
}

impl Figure {
    /// Gives each name in turn the cheapest free place in a panel of this size. One with no place is left out.
    pub(super) fn callouts(&self, names: &Mark, panel: Point, font: f64) -> Vec<Callout> {
        let [x, y] = [Side::X, Side::Y].map(|side| self.span(side, names.panel[side as usize]));
        let locate =
            |point: Point| [x.share(point[0]) * panel[0], (1.0 - y.share(point[1])) * panel[1]];
        let named: Vec<_> = names.pairs().map(locate).collect();
        let is_cloud =
            |mark: &&Mark| mark.panel == names.panel && matches!(mark.shape, Shape::Points(_));
        let patch = font / 2.0;
        let patches: BTreeSet<_> = (self.marks.iter().filter(is_cloud).flat_map(Mark::pairs))
            .map(|point| locate(point).map(|length| (length / patch).round() as i64))
            .collect();
        let patches: Vec<_> = patches.iter().map(|cell| cell.map(|at| at as f64 * patch)).collect();

        let mut placed: Vec<Callout> = Vec::new();
        for (index, (&point, name)) in named.iter().zip(&names.text).enumerate() {
            let half = [width(name, font) / 2.0 + 0.2 * font, LEADING * font / 2.0];
            let mut best: Option<(f64, Callout)> = None;
            let distances =
                std::iter::successors(Some(0.4), |distance| Some(0.4 + distance * 1.15));
            for distance in
                distances.take_while(|distance| distance * font < panel[0].max(panel[1]))
            {
                if best.as_ref().is_some_and(|(cost, _)| *cost <= distance) {
                    break;
                }
                for turn in 0..DIRECTIONS {
                    let (sin, cos) = (TAU * turn as f64 / DIRECTIONS as f64).sin_cos();
                    let step = |at: usize, share: f64| {
                        point[at]
                            + share * distance * font
                            + (1.5 * share).clamp(-1.0, 1.0) * half[at]
                    };
                    let trial =
                        Callout { index, point, centre: [step(0, cos), step(1, -sin)], half };
                    let inside =
                        |at: usize| (half[at]..=panel[at] - half[at]).contains(&trial.centre[at]);
                    let collides = |other: &Callout| trial.covers(other.centre, other.half);
                    if !(inside(0) && inside(1))
                        || placed.iter().any(collides)
                        || named.iter().any(|&point| trial.covers(point, [0.25 * font; 2]))
                    {
                        continue;
                    }
                    let tangles = |other: &Callout| {
                        let through =
                            trial.line_passes_through(other) || other.line_passes_through(&trial);
                        CROSSING
                            * f64::from(3 * u8::from(through) + u8::from(trial.lines_cross(other)))
                    };
                    let covered = patches
                        .iter()
                        .filter(|&&patch| trial.covers(patch, [0.1 * font; 2]))
                        .count();
                    let cost = distance
                        + COVERING * covered as f64
                        + placed.iter().map(tangles).sum::<f64>();
                    if best.as_ref().is_none_or(|(least, _)| cost < *least) {
                        best = Some((cost, trial));
                    }
                }
            }
            placed.extend(best.map(|(_, callout)| callout));
        }
        placed
    }
}

//! Libraries that were copied or sequenced twice.

use std::cell::LazyCell;
use std::sync::OnceLock;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::difference::Difference;
use super::layout::Groups;
use super::panel::{Panel, column};
use super::{AT_ONCE, Samples, UnusedColumn};
use crate::math::dense::cross;
use crate::math::order::ascending;
use crate::model::transform::evenly;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// The most abundant genes, on which each sample's nearest neighbour is sought.
    pub sketch: usize,
    /// The samples on each side along the most abundant gene, among which it is sought.
    pub window: usize,
    /// A gene takes part if the shallower library should have this many of its reads.
    pub least_expected: f64,
    /// Ratios to counting noise: that of the same counts, and the most for one library.
    pub identical: f64,
    pub resequenced: f64,
    /// A copy lies this many standard errors under counting noise.
    pub copy_errors: f64,
    /// The other pairs of samples, most of which must differ by more, as follows.
    pub references: usize,
    /// Their squared distance is this many times the pair's,
    pub times_the_distance: f64,
    /// and their coefficient of variation this many times, plus `least_cv`.
    pub times_the_cv: f64,
    pub least_cv: f64,
    /// Or they have that least, and this many times the variance that the pair's counting noise could hide,
    pub times_the_excess: f64,
    /// with this many standard errors.
    pub excess_errors: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sketch: 64,
            window: 512,
            least_expected: 5.0,
            identical: 0.02,
            resequenced: 1.3,
            copy_errors: 5.0,
            references: 7,
            times_the_distance: 3.0,
            times_the_cv: 6.0,
            least_cv: 0.08,
            times_the_excess: 16.0,
            excess_errors: 2.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    /// One was made from the other's counts.
    Copy,
    OneIndividual,
    /// Alike, but either not beyond doubt or not taken for independent replicates.
    Suspect,
}

pub(super) struct AlikePair {
    pub samples: [usize; 2],
    pub verdict: Verdict,
}

#[derive(Default)]
pub(super) struct Copies {
    /// The gravest first.
    pub pairs: Vec<AlikePair>,
    /// Whether the counts alone show replicates that are one library or one individual.
    pub has_alike_replicates: bool,
}

/// Sets each sample against its nearest neighbour.
pub(super) fn check(
    samples: &Samples,
    is_misplaced: &[bool],
    unused: &[UnusedColumn],
    settings: &super::Settings,
) -> Copies {
    let Samples { panel, layout, .. } = samples;
    let mut nearest = nearest_neighbours(panel, &settings.copies);
    nearest.iter_mut().for_each(|pair| pair.sort_by_key(|&sample| layout.name(sample)));
    nearest.sort_by_key(|pair| pair.map(|sample| layout.name(sample)));
    nearest.dedup();
    let judge = |cells: Groups| Judge {
        samples,
        is_misplaced,
        nearest: &nearest,
        replicates: cells.neighbours(),
        cells,
        residuals: OnceLock::new(),
        settings: &settings.copies,
        least_genes: settings.panel.least_for_likeness,
    };
    let counts_alone = judge(layout.cells.clone());
    let examine = |&samples: &[usize; 2]| {
        Some(AlikePair { samples, verdict: counts_alone.verdict(samples)? })
    };
    let mut pairs: Vec<_> = nearest.par_iter().with_min_len(8).filter_map(examine).collect();
    let has_alike_replicates = pairs.iter().any(|pair| pair.verdict != Verdict::Suspect);

    // An unused column may explain why two samples are alike. That lifts the objection, and no more.
    let explains =
        |column: &&UnusedColumn| column.large_share().is_some() && column.labels.has_replicates();
    for UnusedColumn { labels, .. } in unused.iter().filter(explains) {
        let explained = judge(layout.cells.split(&layout.order, labels));
        pairs.retain_mut(|AlikePair { samples, verdict }| {
            if labels.share(samples[0], samples[1]) {
                let Some(second) = explained.verdict(*samples) else { return false };
                *verdict = second.max(*verdict);
            }
            true
        });
    }
    pairs.sort_by_key(|pair| pair.verdict);
    Copies { pairs, has_alike_replicates }
}

struct Judge<'a> {
    samples: &'a Samples<'a>,
    is_misplaced: &'a [bool],
    /// Each sample with its nearest neighbour.
    nearest: &'a [[usize; 2]],
    /// The samples that count as replicates, each of them with the next, and what they leave of the logs.
    cells: Groups,
    replicates: Vec<[usize; 2]>,
    residuals: OnceLock<DMatrix<f64>>,
    settings: &'a Settings,
    least_genes: usize,
}

impl Judge<'_> {
    fn verdict(&self, pair @ [a, b]: [usize; 2]) -> Option<Verdict> {
        let (Samples { panel, layout, .. }, settings) = (self.samples, self.settings);
        let difference = self.difference(pair)?;
        if difference.is_under(settings.identical, 0.0) {
            return Some(Verdict::Copy);
        }
        // Values that were scaled down, and so are not whole, also vary less than counts.
        let are_counts =
            |&sample| column(&panel.counts, sample).iter().all(|count| count.fract() == 0.0);
        if difference.is_under(1.0, settings.copy_errors) && pair.iter().all(are_counts) {
            return Some(if layout.cells.share(a, b) { Verdict::Copy } else { Verdict::Suspect });
        }
        if self.samples.is_technical {
            return None;
        }
        // The costly share is needed only where all of the other pair's variation would be enough.
        let (distance, unshared) = (panel.distance(pair), LazyCell::new(|| self.unshared(a)));
        let dwarfs = |other| {
            panel.distance(other) > settings.times_the_distance * distance
                && self.difference(other).is_some_and(|other| {
                    let least = settings.times_the_cv * difference.cv() + settings.least_cv;
                    let cv = other.cv();
                    cv > least && cv * unshared.sqrt() > least
                })
        };
        // Lanes of a shallow library are not much closer than other replicates, but have no excess at all.
        let is_counting = difference.is_under(settings.resequenced, 0.0);
        let exceeds = |other| {
            self.difference(other).is_some_and(|other| {
                let least = settings.times_the_excess * difference.excess(settings.excess_errors);
                let excess = other.excess(0.0);
                excess > least && other.cv() > settings.least_cv && excess * *unshared > least
            })
        };
        let is_in_place = |pair: &[usize; 2]| pair.iter().all(|&sample| !self.is_misplaced[sample]);
        let others = |pairs: &[[usize; 2]]| {
            let is_other = |other: &[usize; 2]| *other != pair && other[0] != other[1];
            Vec::from_iter(evenly(pairs, settings.references).into_iter().filter(is_other))
        };
        if layout.replicates.share(a, b) && !layout.individuals.share(a, b) && is_in_place(&pair) {
            let in_cell = self.cells.with(a).iter().map(|&other| [a, other]).filter(is_in_place);
            // Groups may differ in variance, so another group speaks only against mere counting noise.
            if most(&others(&Vec::from_iter(in_cell)), dwarfs)
                || is_counting && most(&others(&self.replicates), exceeds)
            {
                return Some(Verdict::OneIndividual);
            }
        }
        // Where every sample has such a neighbour, the treatment merely did little.
        (is_counting && most(&others(self.nearest), exceeds)).then_some(Verdict::Suspect)
    }

    fn difference(&self, pair: [usize; 2]) -> Option<Difference> {
        let [a, b] = pair.map(|sample| column(&self.samples.panel.counts, sample));
        Difference::new(a, b, self.settings.least_expected, self.least_genes)
    }

    /// The share of the variance in a sample's cell that is no pattern which recurs in another cell.
    ///
    /// Two cell lines in every group make the samples of a line alike, but not dependent.
    fn unshared(&self, sample: usize) -> f64 {
        let residuals =
            self.residuals.get_or_init(|| self.samples.panel.scaled_residuals(&self.cells));
        let others = evenly(&self.samples.layout.order, AT_ONCE).into_iter();
        let others = others.filter(|&other| !self.cells.share(sample, other));
        let correlations =
            others.map(|other| residuals.column(sample).dot(&residuals.column(other)));
        (1.0 - correlations.fold(0.0, f64::max).powi(2)).max(0.0)
    }
}

/// Does it hold for over half of the pairs? No more of them are tried than decide that.
fn most(pairs: &[[usize; 2]], holds: impl Fn([usize; 2]) -> bool) -> bool {
    let mut failures = pairs.iter().filter(|&&pair| !holds(pair));
    !pairs.is_empty() && failures.nth((pairs.len() - 1) / 2).is_none()
}

/// Each sample with the one that lies nearest to it.
///
/// Alike samples lie close in any gene, so in a large study only a window along one is searched.
fn nearest_neighbours(panel: &Panel, settings: &Settings) -> Vec<[usize; 2]> {
    let mut sketch = panel.logs.rows(0, settings.sketch.min(panel.genes())).into_owned();
    sketch.column_iter_mut().for_each(|mut sample| sample.add_scalar_mut(-sample.mean()));
    let order = ascending(&Vec::from_iter(sketch.row(0).iter().copied()));
    let sketch = sketch.select_columns(&order);
    let (samples, ones) = (sketch.ncols(), vec![1.0; sketch.nrows()]);
    let squares: Vec<_> = sketch.column_iter().map(|sample| sample.norm_squared()).collect();
    let part = |first: usize| {
        let some = sketch.columns(first, AT_ONCE.min(samples - first)).into_owned();
        let window =
            first.saturating_sub(settings.window)..(first + AT_ONCE + settings.window).min(samples);
        let products = cross(&sketch.columns_range(window.clone()).into_owned(), &some, &ones);
        let nearest = |place: usize| {
            let others = window.clone().zip(column(&products, place));
            let others = others.filter(|&(other, _)| other != first + place);
            let distances = others.map(|(other, product)| (other, squares[other] - 2.0 * product));
            let (other, _) = distances.min_by(|a, b| a.1.total_cmp(&b.1))?;
            Some([order[first + place], order[other]])
        };
        Vec::from_iter((0..some.ncols()).filter_map(nearest))
    };
    (0..samples).into_par_iter().step_by(AT_ONCE).flat_map_iter(part).collect()
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, count, spread};
    use super::*;

    fn study() -> Fixture {
        Fixture::new(&[("group", "aaaabbbb")], "~ group")
    }

    fn verdicts(found: super::super::Findings) -> Vec<([usize; 2], Verdict)> {
        found.copies.pairs.iter().map(|pair| (pair.samples, pair.verdict)).collect()
    }

    fn replicate(gene: usize, sample: usize) -> f64 {
        count(500.0 * spread(0.3, gene, sample), gene, sample)
    }

    #[test]
    fn a_scaled_copy_is_found_even_in_another_group() {
        let counts = |gene, sample| {
            if sample == 7 { 0.37 * replicate(gene, 0) } else { replicate(gene, sample) }
        };
        assert_eq!(verdicts(study().findings_of(counts)), [([0, 7], Verdict::Copy)]);
    }

    #[test]
    fn counts_that_were_scaled_down_are_no_copies() {
        let counts = |gene, sample| 0.3 * count(500.0, gene, sample);
        assert!(verdicts(study().findings_of(counts)).is_empty());
    }

    #[test]
    fn lanes_are_one_individual_in_one_group_and_suspect_across_groups() {
        for (lane, verdict) in [(1, Verdict::OneIndividual), (7, Verdict::Suspect)] {
            let level = |gene, sample| spread(0.3, gene, if sample == lane { 0 } else { sample });
            assert_eq!(verdicts(study().findings(level)), [([0, lane], verdict)]);
        }
    }

    #[test]
    fn quiet_replicates_cast_no_doubt_on_lanes() {
        let mut study = study();
        let level = |gene, sample: usize| 50.0 * spread(0.05, gene, sample.max(1));
        assert!(verdicts(study.findings(level)).is_empty());
        study.settings.copies.least_cv = 0.0;
        assert_eq!(verdicts(study.findings(level)), [([0, 1], Verdict::OneIndividual)]);
    }

    #[test]
    fn a_cell_line_in_every_group_is_no_individual() {
        for (lines, is_refused) in [(2, false), (4, true)] {
            let level = |gene, sample: usize| {
                spread(0.6, gene, 100 + sample / 2 % lines) * spread(0.05, gene, sample)
            };
            assert_eq!(study().findings(level).copies.has_alike_replicates, is_refused);
        }
    }
}

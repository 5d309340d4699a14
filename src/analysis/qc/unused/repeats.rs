//! Columns of the sheet that name individuals of whom the design knows nothing.

use std::cell::OnceCell;

use nalgebra::DMatrix;

use super::super::layout::{Groups, Layout};
use super::super::panel::Panel;
use crate::model::transform::evenly;
use crate::study::headings;

const LEAST_GENES: usize = 30;
/// Pairs of samples that share a label, and unrelated pairs to set against each.
const PAIRS: usize = 128;
const CONTROLS: usize = 3;
const VISIT_COLUMNS: usize = 3;
/// A smaller correlation goes unremarked.
const SLIGHT: f64 = 0.05;
/// Repeats that widen the error of a mean by less than this factor in variance get only a warning.
const HARMFUL_INFLATION: f64 = 1.1;

/// A name is a hint of what a column is. It never takes the place of evidence in the counts.
const INDIVIDUALS: [&str; 15] = [
    "animal",
    "biosample",
    "case",
    "clone",
    "donor",
    "individual",
    "mouse",
    "participant",
    "patient",
    "person",
    "pig",
    "plant",
    "rat",
    "subject",
    "volunteer",
];
/// Samples that share one of these are still separate individuals.
const BATCHES: [&str; 18] = [
    "batch",
    "cage",
    "center",
    "centre",
    "condition",
    "date",
    "day",
    "flowcell",
    "genotype",
    "group",
    "lane",
    "litter",
    "plate",
    "sex",
    "site",
    "time",
    "tissue",
    "treatment",
];

/// How alike the samples are that share a label.
#[derive(Clone, Copy, Debug, Default)]
struct Likeness {
    /// Their correlation, beyond that of unrelated samples from the same cells.
    correlation: f64,
    /// The same in standard errors.
    score: f64,
}

impl Likeness {
    fn of(residuals: &DMatrix<f64>, cells: &Groups, labels: &Groups, pairs: &[[usize; 2]]) -> Self {
        let correlation = |a, b| residuals.column(a).dot(&residuals.column(b));
        let (mut related, mut unrelated) = (Vec::new(), Vec::new());
        for [a, b] in evenly(pairs, PAIRS) {
            let cell = cells.with(b);
            let after =
                cell.iter().cycle().skip(cell.iter().position(|&own| own == b).unwrap_or(0));
            let others = after.take(cell.len()).filter(|&&other| !labels.share(other, b));
            let before = unrelated.len();
            unrelated.extend(others.take(CONTROLS).map(|&other| correlation(a, other)));
            if unrelated.len() > before {
                related.push(correlation(a, b));
            }
        }
        if related.is_empty() {
            return Self::default();
        }
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let (inside, outside) = (mean(&related), mean(&unrelated));
        let squares = unrelated.iter().map(|value| (value - outside).powi(2)).collect::<Vec<_>>();
        // Even independent genes leave a correlation this uncertain.
        let variance = mean(&squares).max(1.0 / residuals.nrows() as f64);
        Self {
            correlation: (inside - outside) / (1.0 - outside),
            score: (inside - outside) / (variance / related.len() as f64).sqrt(),
        }
    }

    /// Is it beyond doubt? Less is asked where the heading names individuals.
    fn is_plain(self, is_named: bool) -> bool {
        match is_named {
            true => self.correlation > SLIGHT && self.score > 2.5,
            false => self.correlation > 0.2 && self.score > 4.0,
        }
    }
}

/// What the samples that share a value of a column have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sharing {
    /// Some of its levels span the tested groups, and it names no individuals.
    Crossed,
    /// Each level lies in one group, and it names no individuals.
    Nested,
    /// It pairs alike samples across the groups.
    Pairs { correlation: f64 },
    /// It joins alike samples within groups, but may name batches, or does little harm.
    Doubtful,
    /// It joins the replicates into fewer `units`. `is_named` says that its heading names individuals.
    Repeats { is_named: bool, units: usize, correlation: f64 },
}

/// Judges the unused `columns` of one study.
pub(super) struct Repeats<'a> {
    panel: &'a Panel,
    layout: &'a Layout<'a>,
    columns: &'a [(&'a str, Groups)],
    residuals: OnceCell<DMatrix<f64>>,
}

impl<'a> Repeats<'a> {
    pub fn new(panel: &'a Panel, layout: &'a Layout, columns: &'a [(&'a str, Groups)]) -> Self {
        Self { panel, layout, columns, residuals: OnceCell::new() }
    }

    pub fn judge(&self, name: &str, labels: &Groups) -> Sharing {
        let (layout, samples) = (self.layout, self.layout.order.len());
        let spans =
            |own: &&Vec<usize>| own.iter().any(|&other| !layout.tested.share(own[0], other));
        let spanning = labels.members.iter().filter(spans).count();
        let unremarkable = if spanning > 0 { Sharing::Crossed } else { Sharing::Nested };
        let ties = samples - labels.members.len();
        if ties == 0 || self.panel.genes() < LEAST_GENES || !layout.seeks_individuals {
            return unremarkable;
        }
        let words = headings::words(name);
        let hints = |list: &[&str]| {
            words.iter().any(|word| list.contains(&word.strip_suffix("id").unwrap_or(word)))
        };
        let is_batch = hints(&BATCHES);
        let is_named = hints(&INDIVIDUALS) && !is_batch;

        let units = labels.split(&layout.order, &layout.tested);
        let within = units.neighbours();
        let mut across = labels.neighbours();
        across.retain(|&[a, b]| !layout.tested.share(a, b));
        let [mut inside, between] = [&within, &across].map(|pairs| self.likeness(labels, pairs));
        if 4 * spanning > labels.members.iter().filter(|own| own.len() > 1).count() {
            // An individual's wells, or individuals that are numbered anew in each group, are more
            // alike within a group than across the groups.
            let across = between.correlation.max(0.0);
            let correlation = (inside.correlation - across) / (1.0 - across);
            let is_restarted = inside.is_plain(true) && across < inside.correlation / 4.0;
            let has_wells = Likeness { correlation, ..inside }.is_plain(false);
            if !(is_named && (is_restarted || has_wells)) {
                let is_like_pairs = is_named || !is_batch && within.is_empty();
                return match is_like_pairs
                    && labels.members.len() >= 3
                    && between.is_plain(is_named)
                {
                    true => Sharing::Pairs { correlation: between.correlation },
                    false => unremarkable,
                };
            }
        }
        if is_named && !inside.is_plain(true) {
            inside = self.likeness_under_a_visit(labels, &within).unwrap_or(inside);
        }
        if !inside.is_plain(is_named) {
            return if is_named && inside.correlation > SLIGHT {
                Sharing::Doubtful
            } else {
                unremarkable
            };
        }
        if !is_named && self.names_cells(labels) {
            return unremarkable;
        }
        let others: usize = units.members.iter().map(|unit| unit.len() * (unit.len() - 1)).sum();
        let is_harmful =
            1.0 + inside.correlation * others as f64 / samples as f64 > HARMFUL_INFLATION;
        match () {
            // A few ties in a column of anything can fall on similar samples by chance.
            () if !is_named && ties < 4 => unremarkable,
            () if is_batch || !is_harmful => Sharing::Doubtful,
            () => Sharing::Repeats {
                is_named,
                units: units.members.len(),
                correlation: inside.correlation,
            },
        }
    }

    fn likeness(&self, labels: &Groups, pairs: &[[usize; 2]]) -> Likeness {
        if pairs.is_empty() {
            return Likeness::default();
        }
        let cells = &self.layout.cells;
        let residuals = self.residuals.get_or_init(|| self.panel.scaled_residuals(cells));
        Likeness::of(residuals, cells, labels, pairs)
    }

    /// A visit or a treatment that the design leaves out can hide an individual's likeness.
    fn likeness_under_a_visit(&self, labels: &Groups, pairs: &[[usize; 2]]) -> Option<Likeness> {
        let Layout { order, cells, .. } = self.layout;
        let is_visit = |cells: &Groups| {
            2 * cells.members.len() <= order.len()
                && 4 * pairs.iter().filter(|&&[a, b]| cells.share(a, b)).count() <= pairs.len()
        };
        let likeness = |cells: Groups| {
            Likeness::of(&self.panel.scaled_residuals(&cells), &cells, labels, pairs)
        };
        let finer = self.columns.iter().map(|(_, other)| cells.split(order, other));
        finer.filter(is_visit).take(VISIT_COLUMNS).map(likeness).find(|own| own.is_plain(true))
    }

    /// Does it only put the design's values into words, or cross them with another column, as `knockout_treated` does?
    fn names_cells(&self, labels: &Groups) -> bool {
        let Layout { order, tested, replicates, .. } = self.layout;
        let crosses = |(_, other): &(&str, Groups)| {
            other.members.len() < labels.members.len() && other.split(order, tested).of == labels.of
        };
        replicates.split(order, labels).of == replicates.of || self.columns.iter().any(crosses)
    }
}

//! Columns of the sheet that name individuals of whom the design knows nothing.

use std::cell::OnceCell;

use nalgebra::DMatrix;

use super::super::AT_ONCE;
use super::super::layout::{Groups, Layout};
use super::super::panel::Panel;
use crate::model::transform::evenly;
use crate::study::headings;

#[derive(Clone, Copy)]
pub(in super::super) struct Settings {
    /// The unrelated pairs that each pair with one label is set against.
    pub controls: usize,
    /// The likeness that is beyond doubt where the heading names individuals, and where it does not.
    pub named: Likeness,
    pub unnamed: Likeness,
    /// A column crosses the groups if over this share of its repeated labels do.
    pub crossed: f64,
    /// Labels are numbered anew in each group if under this share of their likeness holds across groups.
    pub restarted: f64,
    /// With fewer labels, a column that crosses the groups is a covariate rather than the pairs.
    pub least_pairs: usize,
    /// Fewer repeated labels in a column of anything can fall on similar samples by chance.
    pub least_ties: usize,
    /// Repeats that widen the variance of a mean by less than this factor get only a warning.
    pub harmful_inflation: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            controls: 3,
            named: Likeness { correlation: 0.05, score: 2.5 },
            unnamed: Likeness { correlation: 0.2, score: 4.0 },
            crossed: 0.25,
            restarted: 0.25,
            least_pairs: 3,
            least_ties: 4,
            harmful_inflation: 1.1,
        }
    }
}

/// A name is a hint of what a column is. It never takes the place of evidence in the counts.
const INDIVIDUALS: &str = "animal biosample case clone donor individual mouse participant patient \
                           person pig plant rat subject volunteer";
/// Samples that share one of these are still separate individuals.
const BATCHES: &str = "batch cage center centre condition date day flowcell genotype group lane \
                       litter plate sex site time tissue treatment";

/// How alike the samples are that share a label.
#[derive(Clone, Copy, Debug, Default)]
pub(in super::super) struct Likeness {
    /// Their correlation, beyond that of unrelated samples from the same cells.
    correlation: f64,
    /// The same in standard errors.
    score: f64,
}

impl Likeness {
    fn exceeds(self, least: Self) -> bool {
        self.correlation > least.correlation && self.score > least.score
    }
}

/// What the samples that share a value of a column have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in super::super) enum Sharing {
    /// It names no individuals.
    Nothing,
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
    settings: Settings,
    residuals: OnceCell<DMatrix<f64>>,
}

impl<'a> Repeats<'a> {
    pub fn new(
        panel: &'a Panel,
        layout: &'a Layout,
        columns: &'a [(&'a str, Groups)],
        settings: Settings,
    ) -> Self {
        Self { panel, layout, columns, settings, residuals: OnceCell::new() }
    }

    pub fn judge(&self, name: &str, labels: &Groups) -> Sharing {
        let (layout, settings) = (self.layout, &self.settings);
        let words = headings::words(name);
        let hints = |list: &str| {
            let is_listed = |word: &str| list.split(' ').any(|listed| listed == word);
            words.iter().any(|word| is_listed(word.strip_suffix("id").unwrap_or(word)))
        };
        let is_batch = hints(BATCHES);
        let is_named = hints(INDIVIDUALS) && !is_batch;
        let least = if is_named { settings.named } else { settings.unnamed };

        let units = labels.split(&layout.order, &layout.tested);
        let within = units.neighbours();
        let shared = labels.members.iter().filter(|samples| samples.len() > 1).count();
        let is_crossed = spanning(labels, &layout.tested) as f64 > settings.crossed * shared as f64;
        if is_crossed && !is_named && (is_batch || !within.is_empty()) {
            return Sharing::Nothing;
        }
        let mut inside = self.likeness(labels, &within);
        if is_crossed {
            let mut across = labels.neighbours();
            across.retain(|&[a, b]| !layout.tested.share(a, b));
            let between = self.likeness(labels, &across);
            // An individual's wells, or individuals that are numbered anew in each group, are more
            // alike within a group than across the groups.
            let across = between.correlation.max(0.0);
            let correlation = (inside.correlation - across) / (1.0 - across);
            let is_restarted =
                inside.exceeds(least) && across < settings.restarted * inside.correlation;
            let has_wells = Likeness { correlation, ..inside }.exceeds(settings.unnamed);
            if !is_restarted && !has_wells {
                return match labels.members.len() >= settings.least_pairs && between.exceeds(least)
                {
                    true => Sharing::Pairs { correlation: between.correlation },
                    false => Sharing::Nothing,
                };
            }
        }
        if is_named && !inside.exceeds(least) {
            inside = self.likeness_under_a_visit(labels, &within).unwrap_or(inside);
        }
        let (samples, correlation) = (layout.order.len(), inside.correlation);
        let others: usize = units.members.iter().map(|unit| unit.len() * (unit.len() - 1)).sum();
        let inflation = 1.0 + correlation * others as f64 / samples as f64;
        let has_few_ties = samples - labels.members.len() < settings.least_ties;
        match inside.exceeds(least) {
            false if is_named && correlation > least.correlation => Sharing::Doubtful,
            false => Sharing::Nothing,
            true if !is_named && (has_few_ties || self.names_cells(labels)) => Sharing::Nothing,
            true if is_batch || inflation <= settings.harmful_inflation => Sharing::Doubtful,
            true => Sharing::Repeats { is_named, units: units.members.len(), correlation },
        }
    }

    fn likeness(&self, labels: &Groups, pairs: &[[usize; 2]]) -> Likeness {
        if pairs.is_empty() {
            return Likeness::default();
        }
        let cells = &self.layout.cells;
        let residuals = self.residuals.get_or_init(|| self.panel.scaled_residuals(cells));
        self.likeness_in(residuals, cells, labels, pairs)
    }

    /// A visit or a treatment that the design leaves out can hide an individual's likeness.
    fn likeness_under_a_visit(&self, labels: &Groups, pairs: &[[usize; 2]]) -> Option<Likeness> {
        let Layout { order, cells, .. } = self.layout;
        let is_visit = |cells: &Groups| {
            cells.has_replicates() && pairs.iter().any(|&[a, b]| !cells.share(a, b))
        };
        let likeness = |cells: Groups| {
            self.likeness_in(&self.panel.scaled_residuals(&cells), &cells, labels, pairs)
        };
        let finer = self.columns.iter().map(|(_, other)| cells.split(order, other));
        finer.filter(is_visit).map(likeness).find(|found| found.exceeds(self.settings.named))
    }

    /// `residuals` are what the `cells` leave.
    fn likeness_in(
        &self,
        residuals: &DMatrix<f64>,
        cells: &Groups,
        labels: &Groups,
        pairs: &[[usize; 2]],
    ) -> Likeness {
        let correlation = |a, b| residuals.column(a).dot(&residuals.column(b));
        let (mut related, mut unrelated) = (Vec::new(), Vec::new());
        for [a, b] in evenly(pairs, AT_ONCE) {
            let cell = cells.with(b);
            let after =
                cell.iter().cycle().skip(cell.iter().position(|&other| other == b).unwrap_or(0));
            let others = after.take(cell.len()).filter(|&&other| !labels.share(other, b));
            let before = unrelated.len();
            unrelated
                .extend(others.take(self.settings.controls).map(|&other| correlation(a, other)));
            if unrelated.len() > before {
                related.push(correlation(a, b));
            }
        }
        if related.is_empty() {
            return Likeness::default();
        }
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let (inside, outside) = (mean(&related), mean(&unrelated));
        let squares = unrelated.iter().map(|value| (value - outside).powi(2)).collect::<Vec<_>>();
        // Even independent genes leave a correlation this uncertain.
        let variance = mean(&squares).max(1.0 / residuals.nrows() as f64);
        Likeness {
            correlation: (inside - outside) / (1.0 - outside),
            score: (inside - outside) / (variance / related.len() as f64).sqrt(),
        }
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

/// The number of labels that occur in more than one of the `groups`.
pub(super) fn spanning(labels: &Groups, groups: &Groups) -> usize {
    let spans =
        |samples: &&Vec<usize>| samples.iter().any(|&other| !groups.share(samples[0], other));
    labels.members.iter().filter(spans).count()
}

#[cfg(test)]
mod tests {
    use super::super::super::fixture::{Fixture, spread};
    use super::Sharing;

    /// The verdict on the last of the `columns`, where samples with one letter in `truth` are alike.
    fn sharing(columns: &[(&str, &str)], truth: &str) -> Sharing {
        let columns = [&[("group", "aaaaaaaabbbbbbbb")], columns].concat();
        let found = Fixture::new(&columns, "~ group").findings(|gene, sample| {
            spread(0.3, gene, truth.as_bytes()[sample].into()) * spread(0.2, gene, sample)
        });
        found.unused.columns.last().unwrap().sharing
    }

    const NESTED: &str = "ssttuuvvwwxxyyzz";

    #[test]
    fn repeats_need_evidence_and_a_batch_is_only_doubted() {
        assert!(matches!(sharing(&[("x", NESTED)], NESTED), Sharing::Repeats { units: 8, .. }));
        assert_eq!(sharing(&[("cage", NESTED)], NESTED), Sharing::Doubtful);
        assert_eq!(sharing(&[("donor", NESTED)], "abcdefghijklmnop"), Sharing::Nothing);
    }

    #[test]
    fn one_label_in_both_groups_does_not_hide_the_repeats() {
        assert!(matches!(sharing(&[("x", "ssttuuvvwwxxyyzs")], NESTED), Sharing::Repeats { .. }));
    }

    #[test]
    fn a_protocol_that_only_one_group_had_in_part_names_no_individuals() {
        let protocol = "xxxxyyyyyyyyyyyy";
        assert_eq!(sharing(&[("x", protocol)], protocol), Sharing::Nothing);
    }

    #[test]
    fn labels_that_cross_the_groups_are_pairs_unless_they_restart() {
        let pairs = "stuvwxyzstuvwxyz";
        assert!(matches!(sharing(&[("x", pairs)], pairs), Sharing::Pairs { .. }));
        let restarted = sharing(&[("mouse", "ssttuuvvssttuuvv")], NESTED);
        assert!(matches!(restarted, Sharing::Repeats { units: 8, .. }));
    }

    #[test]
    fn a_label_for_two_columns_together_names_no_individuals() {
        let (diet, both) = ("xxxxyyyyxxxxyyyy", "ssssttttuuuuvvvv");
        assert_eq!(sharing(&[("diet", diet), ("x", both)], both), Sharing::Nothing);
        assert!(matches!(sharing(&[("x", both)], both), Sharing::Repeats { .. }));
    }
}

//! Checks of the samples: copies, undeclared repeats, wrong labels and poor libraries.
//!
//! Each check takes its own settings and gives typed findings, which `wording` alone puts into words.

mod conditions;
mod copies;
mod difference;
#[cfg(test)]
mod fixture;
mod flags;
mod individuals;
mod layout;
mod overview;
mod panel;
mod parts;
mod quality;
mod sex;
mod unused;
mod variation;
mod wording;

pub use flags::Flag;
use layout::Layout;
pub use overview::{Qc, QcOptions, qc};
use panel::Panel;
pub use parts::qc_by;
pub(crate) use unused::UnusedColumn;
pub(crate) use wording::advice;

use crate::analysis::options::{Method, Options};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::model::design::Terms;
use crate::model::normalize::Sizes;
use crate::study::{Counts, Study};
use crate::{Error, Result};

/// The most samples, pairs or levels that a check takes at once, which keeps its cost linear.
const AT_ONCE: usize = 64;

/// The thresholds of every check. They are no options: only tests vary them.
#[derive(Clone, Copy, Default)]
struct Settings {
    panel: panel::Settings,
    conditions: conditions::Settings,
    individuals: individuals::Settings,
    quality: quality::Settings,
    unused: unused::Settings,
    copies: copies::Settings,
    sex: sex::Settings,
}

/// A sample, and another whose label fits it better than its own.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Mismatch {
    sample: usize,
    peer: usize,
}

/// What the checks found. Lists of samples are in the order of their names.
#[derive(Default)]
struct Findings {
    /// The number of genes, where that is too few to judge labels and outliers.
    too_few_genes: Option<usize>,
    /// For each of the layout's conditions.
    wrong_conditions: Vec<Vec<Mismatch>>,
    identities: Option<individuals::Identities>,
    quality: quality::Quality,
    unused: unused::Scan,
    copies: copies::Copies,
    sexes: Option<sex::Sexes>,
}

/// A study, as the checks see it.
struct Samples<'a> {
    counts: &'a Counts,
    /// Each sample's total.
    reads: &'a [f64],
    panel: Panel,
    layout: Layout<'a>,
    /// Whether the replicates may be runs of one library.
    is_technical: bool,
}

impl Findings {
    fn new(samples: &Samples, settings: &Settings) -> Self {
        let Samples { panel, layout, reads, .. } = samples;
        let mut found = Self::default();
        let mut is_misplaced = vec![false; reads.len()];
        let can_judge_labels = panel.genes() >= settings.panel.least_for_labels;
        if can_judge_labels {
            let check = |role| conditions::check(panel, layout, role, &settings.conditions);
            found.wrong_conditions = layout.conditions.iter().map(check).collect();
            for mismatch in found.wrong_conditions.iter().flatten() {
                is_misplaced[mismatch.sample] = true;
            }
            found.identities = individuals::check(panel, layout, &settings.individuals);
        } else {
            found.too_few_genes = Some(panel.genes());
        }
        let scatter = match can_judge_labels {
            true => quality::scatter(panel, &layout.cells, &is_misplaced),
            false => vec![f64::NAN; reads.len()],
        };
        found.quality = quality::check(&layout.order, reads, scatter, &settings.quality);
        let can_judge_likeness = panel.genes() >= settings.panel.least_for_likeness;
        if !samples.is_technical {
            found.unused = unused::scan(panel, layout, can_judge_likeness, &settings.unused);
        }
        if can_judge_likeness {
            found.copies = copies::check(samples, &is_misplaced, &found.unused.columns, settings);
        }
        found.sexes = sex::check(samples, &settings.sex);
        found
    }
}

/// What the checks before a comparison leave for it.
pub(crate) struct Screening {
    pub notes: Notes,
    /// Whether the counts alone, without any unused column, show replicates that are not independent.
    pub has_alike_replicates: bool,
    pub unused: Vec<UnusedColumn>,
}

/// The checks that come before every comparison. `rows` are the genes that passed the filter, and
/// `reads` each sample's total.
pub(crate) fn check_samples(
    study: &Study,
    sizes: &Sizes,
    reads: &[f64],
    rows: &[usize],
    options: &Options,
    progress: &Progress,
) -> Result<Screening> {
    progress.advance(0)?;
    let (asked, settings) = (options.specification(), Settings::default());
    let terms = Terms::new(&study.sheet, asked, &mut Notes::default())?;
    let samples = Samples {
        counts: &study.counts,
        reads,
        layout: Layout::new(&study.sheet, &terms, asked, &options.question.contrast)?,
        panel: Panel::new(&study.counts, sizes, rows, &settings.panel)?,
        is_technical: !matches!(options.method(), Method::Nb | Method::Bayes),
    };
    let found = Findings::new(&samples, &settings);
    if !samples.is_technical
        && !options.assume_independent
        && let Some(refusal) = wording::refusal(&samples.layout, &found)
    {
        return Err(Error::Input(refusal));
    }
    Ok(Screening {
        notes: wording::notes(&samples, &found),
        has_alike_replicates: found.copies.has_alike_replicates,
        unused: found.unused.columns,
    })
}

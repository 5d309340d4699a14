//! Checks of the samples: copies, undeclared repeats, wrong labels and poor libraries.

mod conditions;
mod copies;
mod individuals;
mod layout;
mod overview;
mod panel;
mod parts;
mod quality;
mod sex;
mod unused;

use std::collections::BTreeMap;

use layout::Layout;
pub use overview::{Qc, QcOptions, qc};
use panel::Panel;
pub use parts::qc_by;
pub(crate) use unused::{UnusedColumn, advice};

use crate::analysis::options::{Method, Options};
use crate::base::error::{Message, message};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::model::design::Terms;
use crate::model::normalize::Sizes;
use crate::study::Study;
use crate::{Error, Result};

/// The genes on which a comparison checks its samples.
const SCREEN_GENES: usize = 1024;
/// With fewer well-counted genes, labels and outliers are not judged.
const GENES_FOR_LABELS: usize = 100;

/// What can be wrong with a sample.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Flag {
    /// It is a copy of another, or the same library sequenced again.
    Duplicate,
    /// It looks like another condition.
    WrongCondition,
    /// It matches another individual.
    WrongIndividual,
    /// Its XIST and Y genes contradict the sheet.
    WrongSex,
    /// It lies far from its replicates.
    Outlier,
    /// It has few reads.
    LowDepth,
}

impl Flag {
    /// Its name in the column `flags`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Duplicate => "duplicate",
            Self::WrongCondition => "wrong_condition",
            Self::WrongIndividual => "wrong_individual",
            Self::WrongSex => "wrong_sex",
            Self::Outlier => "outlier",
            Self::LowDepth => "low_depth",
        }
    }
}

/// What the checks found.
struct Checks {
    /// Each sample's flags, with the sample, condition, individual or sex that fits it better.
    flags: Vec<BTreeMap<Flag, String>>,
    /// Each sample's scatter about its replicates, over the typical one, or NaN.
    scatter: Vec<f64>,
    /// Each sample's correlation with its individual's other samples, or NaN.
    identity: Vec<f64>,
    /// Why the samples cannot be taken as independent replicates.
    objections: Vec<Message>,
    /// Whether the counts alone show replicates that are one library or one individual.
    has_alike_replicates: bool,
    unused: Vec<UnusedColumn>,
    notes: Notes,
    /// What could not be checked.
    remarks: Vec<String>,
}

impl Checks {
    /// Runs every check that needs no question. `technical` says that replicates may be one library.
    fn run(study: &Study, reads: &[f64], panel: &Panel, layout: &Layout, technical: bool) -> Self {
        let mut checks = Self {
            flags: vec![BTreeMap::new(); reads.len()],
            scatter: vec![f64::NAN; reads.len()],
            identity: vec![f64::NAN; reads.len()],
            objections: Vec::new(),
            has_alike_replicates: false,
            unused: Vec::new(),
            notes: Notes::default(),
            remarks: Vec::new(),
        };
        quality::check_depth(reads, layout, &mut checks);
        if panel.genes() >= GENES_FOR_LABELS {
            for condition in &layout.conditions {
                conditions::check(panel, layout, condition, &mut checks);
            }
            if let Some(subject) = &layout.subject {
                individuals::check(panel, layout, subject, &mut checks);
            }
            quality::check_scatter(panel, layout, &mut checks);
        } else {
            checks.remarks.push(format!(
                "Only {} genes have enough reads, which is too few to look for wrong labels and outliers.",
                panel.genes()
            ));
        }
        if !technical {
            checks.unused = unused::scan(panel, layout, &mut checks);
        }
        copies::check(panel, layout, technical, &mut checks);
        sex::check(&study.counts, reads, layout, &mut checks);
        checks
    }

    fn flag(&mut self, sample: usize, flag: Flag, better: &str) {
        self.flags[sample].entry(flag).or_insert_with(|| better.to_owned());
    }

    fn has(&self, sample: usize, flag: Flag) -> bool {
        self.flags[sample].contains_key(&flag)
    }

    /// The notes, after a warning for each objection.
    fn notes_with_objections(&self) -> Notes {
        let sentence =
            |Message { text, .. }: &Message| format!("{}{}.", text[..1].to_uppercase(), &text[1..]);
        let mut notes =
            Notes { warnings: self.objections.iter().map(sentence).collect(), facts: Vec::new() };
        notes.extend(self.notes.clone());
        notes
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
    let asked = options.specification();
    let terms = Terms::new(&study.sheet, asked, &mut Notes::default())?;
    let layout = Layout::new(&study.sheet, &terms, asked, &options.question.contrast)?;
    let panel = Panel::new(&study.counts, sizes, rows, SCREEN_GENES)?;
    let technical = !matches!(options.method(), Method::Nb | Method::Bayes);
    let checks = Checks::run(study, reads, &panel, &layout, technical);
    match checks.objections.first() {
        Some(Message { text, options: named }) if !technical && !options.assume_independent => {
            let mut refusal = message!(
                [ASSUME_INDEPENDENT],
                "{text}. If the samples are independent after all, {ASSUME_INDEPENDENT} runs the test as it is"
            );
            refusal.options.splice(..0, named.iter().copied());
            Err(Error::Input(refusal))
        }
        _ => Ok(Screening {
            notes: checks.notes_with_objections(),
            has_alike_replicates: checks.has_alike_replicates,
            unused: checks.unused,
        }),
    }
}

/// The first few of these phrases, for a message.
fn listed(mut phrases: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let shown = phrases.by_ref().take(SHOWN).collect::<Vec<_>>().join("; ");
    match phrases.count() {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    }
}

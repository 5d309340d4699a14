//! `qc`: the checks, with each sample's measures and the main directions in which samples differ.

use serde::{Deserialize, Serialize};

use super::flags::{Flag, flags};
use super::layout::Layout;
use super::panel::Panel;
use super::variation::variation;
use super::{Findings, Samples, Settings, advice, sex, wording};
use crate::analysis::compare::Stored;
use crate::analysis::options::Options;
use crate::base::error::{misuse, too_few};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::math::order::nth;
use crate::math::pca::{components, most_variable};
use crate::model::design::Terms;
use crate::model::filter;
use crate::model::normalize::{Scaling, Sizes, library_sizes};
use crate::model::transform::Vst;
use crate::study::{Sheet, Study};
use crate::{Matrix, Result, Table, Texts};

/// The checks can afford more genes here than before a comparison.
const GENES: usize = 4096;
const TOP_GENES: usize = 50;
/// The components, and the most variable genes that they come from.
const COMPONENTS: usize = 4;
const PCA_GENES: usize = 500;
/// The most variable genes, which plots and the shares of variation use.
const SHOWN_GENES: usize = 2000;

/// What `qc` knows of the design.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct QcOptions {
    /// Sheet column that holds the groups
    pub condition: Option<String>,
    /// Sheet column that names the individual
    pub pair: Option<String>,
    /// Sheet column that the design adjusts for; write factor(x) or number(x) to choose its type. Repeatable
    pub covariates: Vec<String>,
    /// A model formula, such as '~ batch + genotype * diet'
    pub design: Option<String>,
    /// How to make libraries comparable.
    #[serde(flatten)]
    pub scaling: Scaling,
}

impl QcOptions {
    /// A comparison with the same design.
    pub fn comparison(&self) -> Options {
        let Self { condition, pair, covariates, design, scaling } = self.clone();
        Options { condition, pair, covariates, design, scaling, ..Options::default() }
    }
}

/// The state of a study's samples. It prints as a short digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Qc {
    /// One row for each sample: its measures and flags.
    pub table: Table,
    /// One row for each column of the sheet, with the share of variation that it explains.
    pub variation: Table,
    /// Each sample's flags.
    pub flags: Vec<Vec<Flag>>,
    /// What needs attention.
    pub warnings: Vec<String>,
    /// The warnings, then what was inferred or could not be checked.
    pub notes: Vec<String>,
    /// The variance-stabilised values of the most variable genes.
    pub values: Matrix,
    /// The sample sheet.
    pub sheet: Sheet,
    /// The files that were read.
    #[serde(skip)]
    pub files: Vec<std::path::PathBuf>,
    /// What was asked.
    pub options: QcOptions,
    /// Where the study was split, each group's labels and checks. Only those have `values` and a full `sheet`.
    #[serde(default)]
    pub parts: Vec<(Vec<String>, Qc)>,
}

impl Stored for Qc {}

/// Measures each sample, and looks for mix-ups.
///
/// ```
/// use rnadelta::analysis::qc::{QcOptions, qc};
///
/// let study = rnadelta::analysis::simulate::demo()?.study;
/// let options = QcOptions { condition: Some("condition".into()), ..QcOptions::default() };
/// assert!(qc(&study, &options, &Default::default())?.flags.iter().all(Vec::is_empty));
/// # Ok::<(), rnadelta::Error>(())
/// ```
pub fn qc(study: &Study, options: &QcOptions, progress: &Progress) -> Result<Qc> {
    options.scaling.check()?;
    if options.pair.is_some() && options.pair == options.condition {
        misuse!(
            [PAIR, CONDITION],
            "{PAIR} and {CONDITION} name the same column; give each its own"
        );
    }
    let (counts, sheet) = (&study.counts.values, &study.sheet);
    if counts.width() < 2 {
        too_few!("there is only one sample, and the checks compare samples with each other");
    }
    let (design, mut inferred) = (options.comparison(), Notes::default());
    let asked = design.specification();
    let terms = Terms::new(sheet, asked, &mut inferred)?;
    let layout = Layout::new(sheet, &terms, asked, &[])?;
    let reads = library_sizes(study)?;
    let rows = Some(filter::auto(counts, &reads, 2.0)).filter(|rows| !rows.is_empty());
    let rows = rows.unwrap_or_else(|| filter::none(counts));
    let sizes = Sizes::estimate(study, reads.clone(), &rows, &options.scaling, progress)?;

    progress.stage("Checking samples", counts.width());
    let mut settings = Settings::default();
    settings.panel.genes = GENES;
    let panel = Panel::new(&study.counts, &sizes, &rows, &settings.panel)?;
    let samples =
        Samples { counts: &study.counts, reads: &reads, panel, layout, is_technical: false };
    let found = Findings::new(&samples, &settings);
    let mut notes = wording::notes(&samples, &found);
    let layout = samples.layout;
    drop(samples.panel);
    notes.extend(inferred);
    if layout.replicates.members.len() > 1 {
        notes.extend(advice(&found.unused.columns, &[]));
    }
    let limits = wording::limits(&layout, &found, options.condition.is_some());

    let measure = |sample: usize, counts: Vec<f64>| {
        let least = nth(&counts, counts.len().saturating_sub(TOP_GENES));
        let above = counts.iter().filter(|&&count| count > least);
        let top = above.clone().sum::<f64>()
            + least * (TOP_GENES.min(counts.len()) - above.count()) as f64;
        let seen = counts.iter().filter(|&&count| count > 0.0).count() as i64;
        progress.advance(1).map(|()| (seen, top / reads[sample]))
    };
    let all_rows = Vec::from_iter(0..counts.height());
    let (seen, top_shares): (Vec<_>, Vec<_>) =
        counts.map_columns(&all_rows, measure)?.into_iter().unzip();
    let mut values = Vst::fit(counts, &sizes).rows(counts, &sizes, &rows)?;
    let mut shown = most_variable(&values, SHOWN_GENES);
    let axes = components(&values, &shown[..PCA_GENES.min(shown.len())], COMPONENTS);
    shown.sort_unstable();
    values.keep_rows(&shown);

    let mut table = Table::default().with("sample", study.counts.samples.clone());
    let words = |flags: &Vec<Flag>| Vec::from_iter(flags.iter().map(|flag| flag.word())).join(";");
    let flagged = flags(&layout, &found);
    let flags: Vec<Vec<_>> = flagged.iter().map(|flags| flags.keys().copied().collect()).collect();
    table.push("flags", Vec::from_iter(flags.iter().map(words)));
    table.push("reads", reads.clone());
    table.push("genes_seen", seen);
    table.push("top50_share", top_shares);
    table.push(
        "size_factor",
        Vec::from_iter(sizes.effective().iter().map(|size| size / sizes.typical())),
    );
    table.push("scatter", found.quality.scatter);
    table.push(
        "identity",
        found.identities.map_or(vec![f64::NAN; reads.len()], |found| found.scores),
    );
    let sexes = sex::infer(&study.counts, &reads, &settings.sex).unwrap_or(vec![None; reads.len()]);
    table.push(
        "inferred_sex",
        Texts::from_iter(sexes.iter().map(|sex| sex.map_or("", sex::Sex::word))),
    );
    for (name, flag) in [
        ("duplicate_of", Flag::Duplicate),
        ("best_condition", Flag::WrongCondition),
        ("best_match", Flag::WrongIndividual),
    ] {
        let better = flagged.iter().map(|flags| flags.get(&flag).copied().unwrap_or_default());
        table.push(name, Texts::from_iter(better));
    }
    for (index, axis) in axes.iter().enumerate() {
        table.push(format!("PC{}", index + 1), axis.scores.clone());
    }

    let scores = axes.iter().flat_map(|axis| &axis.scores).copied().collect();
    progress.warn(&notes.warnings);
    Ok(Qc {
        table,
        variation: variation(&layout, &values, &Matrix::new(reads.len(), scores)),
        flags,
        notes: [&notes.warnings[..], &study.remarks(), &notes.facts, &limits].concat(),
        warnings: [&notes.warnings[..], &study.warnings].concat(),
        values,
        sheet: sheet.clone(),
        files: study.files.clone(),
        options: options.clone(),
        parts: Vec::new(),
    })
}

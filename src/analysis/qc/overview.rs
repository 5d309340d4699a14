//! `qc`: the checks, with each sample's measures and the main directions in which samples differ.

use serde::{Deserialize, Serialize};

use super::layout::{Groups, Layout};
use super::panel::Panel;
use super::{Checks, Flag, advice, sex};
use crate::analysis::compare::Stored;
use crate::analysis::options::Options;
use crate::base::error::{misuse, too_few};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::math::basis::dot;
use crate::math::order::nth;
use crate::math::pca::{components, most_variable};
use crate::model::design::Terms;
use crate::model::filter;
use crate::model::normalize::{Scaling, Sizes, library_sizes};
use crate::model::transform::Vst;
use crate::study::{Sheet, Study, numbers};
use crate::{Matrix, Result, Table};

const GENES: usize = 4096;
const TOP_GENES: usize = 50;
/// The components, and the most variable genes that they come from.
const COMPONENTS: usize = 4;
const PCA_GENES: usize = 500;
/// The most variable genes, which plots and the shares of variation use.
const SHOWN_GENES: usize = 2000;
/// A column of numbers with no more values than this is taken as categories.
const FEW_VALUES: usize = 5;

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
    let panel = Panel::new(&study.counts, &sizes, &rows, GENES)?;
    let mut checks = Checks::run(study, &reads, &panel, &layout, false);
    checks.notes.extend(inferred);
    if layout.replicates.members.len() > 1 {
        checks.notes.extend(advice(&checks.unused, &[]));
    } else if options.condition.is_none() {
        checks.remarks.push(
            "Without --condition, all samples were taken as replicates of each other.".into(),
        );
    }
    drop(panel);

    let measure = |sample: usize, own: Vec<f64>| {
        let least = nth(&own, own.len().saturating_sub(TOP_GENES));
        let above = own.iter().filter(|&&count| count > least);
        let top =
            above.clone().sum::<f64>() + least * (TOP_GENES.min(own.len()) - above.count()) as f64;
        let seen = own.iter().filter(|&&count| count > 0.0).count() as i64;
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
    let flags: Vec<Vec<_>> = checks.flags.iter().map(|own| own.keys().copied().collect()).collect();
    table.push("flags", Vec::from_iter(flags.iter().map(words)));
    table.push("reads", reads.clone());
    table.push("genes_seen", seen);
    table.push("top50_share", top_shares);
    table.push(
        "size_factor",
        Vec::from_iter(sizes.effective().iter().map(|size| size / sizes.typical())),
    );
    table.push("scatter", checks.scatter.clone());
    table.push("identity", checks.identity.clone());
    let sexes = sex::infer(&study.counts, &reads).unwrap_or_else(|| vec![""; reads.len()]);
    table.push("inferred_sex", crate::Texts::from_iter(sexes));
    for (name, flag) in [
        ("duplicate_of", Flag::Duplicate),
        ("best_condition", Flag::WrongCondition),
        ("best_match", Flag::WrongIndividual),
    ] {
        let better = checks.flags.iter().map(|own| own.get(&flag).cloned().unwrap_or_default());
        table.push(name, Vec::from_iter(better));
    }
    for (index, axis) in axes.iter().enumerate() {
        table.push(format!("PC{}", index + 1), axis.scores.clone());
    }

    let scores = axes.iter().flat_map(|axis| &axis.scores).copied().collect();
    let found = checks.notes_with_objections();
    progress.warn(&found.warnings);
    Ok(Qc {
        table,
        variation: variation(&layout, &values, &Matrix::new(reads.len(), scores)),
        flags,
        notes: [&found.warnings[..], &study.remarks(), &found.facts, &checks.remarks].concat(),
        warnings: [&found.warnings[..], &study.warnings].concat(),
        values,
        sheet: sheet.clone(),
        files: study.files.clone(),
        options: options.clone(),
        parts: Vec::new(),
    })
}

/// How much of the genes' `values`, and of each component's `scores`, each column explains on its own.
fn variation(layout: &Layout, values: &Matrix, scores: &Matrix) -> Table {
    let roles = layout.terms.roles();
    let is_category =
        |name: &String| roles.subject.iter().chain(&roles.factors).any(|own| own == name);
    let (sheet, samples) = (layout.sheet.to_table(), layout.order.len());
    let mut rows = Vec::new();
    for (name, cells) in
        sheet.columns()[1..].iter().filter_map(|(name, _)| Some((name, sheet.text(name)?)))
    {
        let is_known =
            |&sample: &usize| !cells[sample].is_empty() && !numbers::is_missing(&cells[sample]);
        let known: Vec<_> = (0..samples).filter(is_known).collect();
        let groups = Groups::new(&Vec::from_iter(0..known.len()), |place| &cells[known[place]]);
        let levels = groups.members.len();
        let is_slope =
            (levels > FEW_VALUES || levels == known.len() || roles.numbers.contains(name))
                && !is_category(name);
        let slope =
            is_slope.then(|| layout.sheet.select(&known).numbers(name).ok()).flatten().map(centred);
        let df = if slope.is_some() { 1 } else { levels.saturating_sub(1) };
        if levels < 2 || df + 1 >= known.len() {
            continue;
        }
        // The sums of squares that the column explains, and in all.
        let squares = |row: &[f64]| {
            let row = centred(crate::base::pick(row, &known));
            let of_group = |own: &Vec<usize>| {
                own.iter().map(|&place| row[place]).sum::<f64>().powi(2) / own.len() as f64
            };
            let explained = match &slope {
                Some(slope) => dot(slope, &row).powi(2) / dot(slope, slope),
                None => groups.members.iter().map(of_group).sum(),
            };
            [explained, dot(&row, &row)]
        };
        // Any column explains its share of the degrees of freedom by chance, which is taken off.
        let chance = df as f64 / (known.len() - 1) as f64;
        let adjusted =
            |[explained, total]: [f64; 2]| ((explained / total - chance) / (1.0 - chance)).max(0.0);
        let sums = values
            .rows()
            .map(squares)
            .fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]]);
        let of_components: Vec<_> = scores.rows().map(|row| adjusted(squares(row))).collect();
        rows.push((name.clone(), slope.is_some(), adjusted(sums), of_components));
    }
    rows.sort_by(|a, b| b.2.total_cmp(&a.2));
    let kinds = rows.iter().map(|row| if row.1 { "number" } else { "categories" });
    let mut table = Table::default()
        .with("column", Vec::from_iter(rows.iter().map(|row| row.0.clone())))
        .with("kind", crate::Texts::from_iter(kinds))
        .with("explained", Vec::from_iter(rows.iter().map(|row| row.2)));
    for index in 0..scores.height() {
        table.push(format!("PC{}", index + 1), Vec::from_iter(rows.iter().map(|row| row.3[index])));
    }
    table
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

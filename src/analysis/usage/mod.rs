//! Which genes change the shares of their transcripts or exons.
//!
//! `nb` tests each row against the rest of its gene (`analysis::transcripts`), and `stages` turns those
//! tests into calls. `docs/usage.md` has the formulas.

mod stages;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::compare::{GeneCounts, Stored, Summary};
use super::options::{Method, Options};
use super::transcripts::Shares;
use crate::base::error::misuse;
use crate::base::runtime::Progress;
use crate::base::{option, parallel, pick};
use crate::study::{Study, genes};
use crate::{Comparison, Result, Table, Texts};
use stages::{Stage, Tests};

/// The name of the table with one row for each gene.
pub const GENES: &str = "genes";
/// The name of the table with one row for each transcript or exon.
pub const TRANSCRIPTS: &str = "transcripts";

/// The results of one test of usage, or of many. It prints as a short digest.
///
/// It holds the comparisons of the transcripts, each with the tables [`GENES`] and [`TRANSCRIPTS`] and
/// with the summary of its genes. A single comparison has no keys.
#[derive(Debug, Serialize, Deserialize)]
pub struct Usage(pub Batch);

impl Stored for Usage {}

/// Tests a study whose annotation names each row's gene in the column `gene_id`.
pub fn usage(study: Arc<Study>, options: &Options, progress: &Progress) -> Result<Usage> {
    let files = study.files.clone();
    let result = crate::compare(study, &for_usage(options)?, progress)?;
    let results = vec![(Vec::new(), result)];
    Usage::new(Batch { keys: Vec::new(), results, failures: Vec::new(), files })
}

/// The options of a comparison, turned to usage. Those that do not apply are refused.
pub fn for_usage(options: &Options) -> Result<Options> {
    let misfits = [
        (option::METHOD, options.method() != Method::Nb),
        (option::NORMALIZATION, options.scaling.normalization.is_some()),
        (option::LIBRARY_SIZE, options.scaling.library_size.is_some()),
        (option::VARIABILITY, options.variability.is_some()),
        (option::SHARE, options.share),
        (option::DISPERSION, options.dispersion.is_some()),
    ];
    if let Some((name, _)) = misfits.iter().find(|(_, is_given)| *is_given) {
        misuse!(about(*name), "{name} does not apply to a test of usage; leave it out");
    }
    Ok(Options { usage: true, variability: Some("off".into()), ..options.clone() })
}

impl Usage {
    /// Concludes comparisons that were made with the options of [`for_usage`].
    pub fn new(mut batch: Batch) -> Result<Self> {
        parallel::try_map(&mut batch.results, |(_, result)| conclude(result))?;
        Ok(Self(batch))
    }

    /// The table of this name, with the comparisons one after the other under their labels.
    pub fn table(&self, name: &str) -> Table {
        if let Some(result) = self.single() {
            return result.tables[name].clone();
        }
        self.0.stack(&Vec::from_iter(self.0.results.iter().map(|(_, result)| &result.tables[name])))
    }

    /// The only comparison, unless many were asked for.
    pub fn single(&self) -> Option<&Comparison> {
        self.0.keys.is_empty().then(|| &self.0.results[0].1)
    }
}

/// Adds the two tables, and makes the summary one of genes.
fn conclude(result: &mut Comparison) -> Result<()> {
    let study = result.study.clone();
    let shares = Shares::new(&study.counts)?;
    let Shares { places, parts, overall, .. } = &shares;
    let tests =
        Tests { p_values: result.numbers("pvalue"), weights: overall, genes: places, parts };
    let in_groups = || {
        let column = |(name, samples): (String, Vec<usize>)| {
            (name, Vec::from_iter((0..places.len()).map(|row| shares.among(row, &samples))))
        };
        Vec::from_iter(groups(&result.summary, &study.counts.samples).into_iter().map(column))
    };
    let names = || {
        genes::names(&shares.genes.annotation)
            .cloned()
            .or_else(|| genes::built_in_names(&shares.genes))
    };
    let ([genes, transcripts], (in_groups, names)) =
        parallel::join(|| tests.stages(result.summary.calls), || parallel::join(in_groups, names));
    let signed =
        |(row, &change): (usize, &f64)| if shares.is_turned(row) { -change } else { change };
    let changes: Vec<_> = result.numbers("log2FoldChange").iter().enumerate().map(signed).collect();

    // Each gene's transcript that changes most. Of two that mirror each other, it is the one that rises.
    let mut leaders: Vec<Option<(_, usize)>> = vec![None; parts.len()];
    for (row, &gene) in places.iter().enumerate() {
        let shares = || in_groups.iter().map(|(_, values)| values[row]);
        let range = shares().fold(0.0, f64::max) - shares().fold(1.0, f64::min);
        let (p_value, rounded) = (tests.p_values[row], |value: f64| (value * 1e9).round() as i64);
        let rank = (
            transcripts.called[row],
            !p_value.is_nan(),
            rounded(range),
            -rounded(p_value.ln()),
            changes[row] > 0.0,
        );
        leaders[gene] = leaders[gene].max(Some((rank, row)));
    }
    let leaders: Vec<_> = leaders.into_iter().flatten().map(|(_, row)| row).collect();
    let remarks = result.table.text("status").expect("every result has this column");
    let status =
        |row: usize| if parts[places[row]] == 1 { "one_transcript" } else { &remarks[row] };
    let table = |rows: &[usize], stage: &Stage| {
        let genes = pick(places, rows);
        let mut table = Table::default().with("gene_id", shares.genes.genes.pick(&genes));
        names.iter().for_each(|names| table.push("gene_name", names.pick(&genes)));
        table.push("pvalue", stage.p_values.clone());
        table.push("padj", stage.adjusted.clone());
        table.push("significant", stage.called.clone());
        table.push("transcript_id", study.counts.genes.pick(rows));
        in_groups.iter().for_each(|(name, values)| table.push(name, pick(values, rows)));
        table.push("log2OddsRatio", pick(&changes, rows));
        table.push("baseMean", pick(result.numbers("baseMean"), rows));
        if let Some(all) = study.counts.overdispersions() {
            table.push("overdispersion", pick(all, rows));
        }
        table.with("status", Texts::from_iter(rows.iter().map(|&row| status(row))))
    };
    let all = Vec::from_iter(0..places.len());
    let tables = parallel::join(|| table(&leaders, &genes), || table(&all, &transcripts));
    result.tables.extend([(GENES.into(), tables.0), (TRANSCRIPTS.into(), tables.1)]);

    let named = |sign: f64| {
        all.iter().filter(|&&row| transcripts.called[row] && changes[row] * sign > 0.0).count()
    };
    result.summary.genes = GeneCounts {
        total: parts.len(),
        tested: genes.p_values.iter().filter(|p_value| !p_value.is_nan()).count(),
        significant: genes.called.iter().filter(|&&call| call).count(),
        up: named(1.0),
        down: named(-1.0),
    };
    result.residuals = None;
    Ok(())
}

/// The column of shares for each group that is compared, with its samples.
fn groups(summary: &Summary, all: &[String]) -> Vec<(String, Vec<usize>)> {
    let (samples, comparison) = (&summary.samples, &summary.comparison);
    let places = |names: &Vec<String>| {
        Vec::from_iter(names.iter().filter_map(|name| all.iter().position(|other| other == name)))
    };
    let level = |name: &Option<String>| samples.groups.get(name.as_ref()?).map(places);
    match (level(&comparison.reference), level(&comparison.target)) {
        (Some(reference), Some(target)) => {
            vec![("shareReference".into(), reference), ("shareTarget".into(), target)]
        }
        _ => samples
            .groups
            .iter()
            .map(|(name, members)| (format!("share_{name}"), places(members)))
            .collect(),
    }
}

//! The few lines that a result prints as: its answer, and what the user should act on.

use std::fmt;

use super::layout::{Digest, Listing};
use crate::Comparison;
use crate::analysis::options::Method;
use crate::base::error::quoted;
use crate::present::figure::thousands;
use crate::study::Arrangement;
use crate::study::genes::names;

const TOP_GENES: usize = 5;
const TOP_GENES_IN_NOTEBOOKS: usize = 10;
const MOST_GROUPS: usize = 8;

impl Comparison {
    /// How many genes differ, in one sentence.
    pub(crate) fn answer(&self) -> String {
        let summary = &self.summary;
        let (calls, tested, rule) =
            (summary.genes.significant, thousands(summary.genes.tested), self.rule());
        let verb = if summary.method == Method::CompoundPoisson { "stand" } else { "differ" };
        let ending = match summary.options.question.min_lfc {
            Some(size) if size > 0.0 => &format!(" by more than {size} in log2"),
            _ if summary.method == Method::CompoundPoisson => " out",
            _ => "",
        };
        match calls {
            0 => format!("None of the {tested} tested genes {verb}s{ending} at {rule}."),
            1 => format!("1 of {tested} tested genes {verb}s{ending} at {rule}."),
            _ => format!("{} of {tested} tested genes {verb}{ending} at {rule}.", thousands(calls)),
        }
    }

    /// When a gene is called.
    pub(crate) fn rule(&self) -> String {
        match self.summary.fdr_column() {
            "padj" => self.summary.calls.to_string(),
            column => format!("{} ({column})", self.summary.calls),
        }
    }

    /// The notes that tell how the method chose, which digests leave to the summary and the report.
    pub(crate) fn model_notes(&self) -> &[String] {
        self.summary.fit.nb().map_or(&[], |record| &record.notes)
    }

    /// The other notes, with the warnings.
    pub(crate) fn main_notes(&self) -> Vec<String> {
        // That a table was read as one is worth recording, and nothing to act on.
        let is_plain =
            |note: &str| note.starts_with("Read ") && note.ends_with("-separated table.");
        let is_main = |note: &&String| !self.model_notes().contains(note) && !is_plain(note);
        self.summary.notes.iter().filter(is_main).cloned().collect()
    }

    /// A note that names the samples left out, unless there are none or one of these `notes` does.
    pub(crate) fn left_out_note<'a>(
        &self,
        notes: impl IntoIterator<Item = &'a String>,
    ) -> Option<String> {
        let left_out = quoted(&self.summary.samples.left_out);
        let is_news =
            !left_out.is_empty() && !notes.into_iter().any(|note| note.contains(&left_out));
        is_news.then(|| format!("Samples left out: {left_out}."))
    }

    /// The samples of the groups compared. Others may inform the fit.
    pub(crate) fn samples_compared(&self) -> usize {
        match self.summary.samples.groups.values().map(Vec::len).sum() {
            0 => self.summary.samples.used.len(),
            samples => samples,
        }
    }

    /// The groups compared with their sizes, such as `3 control, 3 treated`.
    pub(crate) fn group_sizes(&self) -> Vec<String> {
        let (summary, groups) = (&self.summary, &self.summary.samples.groups);
        let mut names = Vec::from_iter(groups.keys());
        names.sort_by_cached_key(|name| {
            summary.samples.used.iter().position(|sample| groups[*name].first() == Some(sample))
        });
        let column = summary.comparison.tested_columns.concat();
        let reference = summary.comparison.reference.as_deref();
        let names = Arrangement::new(&column, names, &summary.options.order, reference).levels;
        let size = |name: &String| format!("{} {name}", thousands(groups[name].len()));
        let more = (names.len() > MOST_GROUPS)
            .then(|| format!("{} more groups", names.len() - MOST_GROUPS));
        names.iter().take(MOST_GROUPS).map(size).chain(more).collect()
    }

    fn top_genes(&self) -> Listing {
        let mut top = self.ranking();
        top.truncate(TOP_GENES_IN_NOTEBOOKS);
        let rate = self.summary.fdr_column();
        let evidence =
            if top.iter().any(|&row| self.numbers(rate)[row].is_nan()) { "pvalue" } else { rate };
        let row = |&row: &usize| {
            let id = &self.study.counts.genes[row];
            let name = names(&self.table).map(|names| &names[row]).filter(|&name| name != id);
            vec![
                name.map_or(id.to_owned(), |name| format!("{id} {name}")),
                format!("{:+.2}", self.numbers("log2FoldChange")[row]),
                format!("{:.1e}", self.numbers(evidence)[row]),
            ]
        };
        let headings = ["Top genes", "log2FoldChange", evidence].map(String::from).into();
        Listing { headings, rows: top.iter().map(row).collect(), names: 1 }
    }

    /// What a notebook shows.
    pub fn digest(&self) -> Digest {
        let (summary, genes) = (&self.summary, self.summary.genes);
        let (warnings, notes) =
            self.main_notes().into_iter().partition(|note| summary.warnings.contains(note));
        let answer = format!(
            "{} {} go up and {} down; {}. Samples: {}.",
            self.answer(),
            thousands(genes.up),
            thousands(genes.down),
            summary.comparison.direction,
            self.group_sizes().join(", ")
        );
        let listing = self.top_genes();
        Digest { title: summary.comparison.heading(), answer, listing, warnings, notes }
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = &self.summary;
        let (comparison, samples, genes) = (&summary.comparison, &summary.samples, summary.genes);
        writeln!(out, "{} ({}): {}", comparison.heading(), summary.method, comparison.direction)?;
        let (calls, rule) = (genes.significant, self.rule());
        writeln!(out, "  Calls    {calls} at {rule}: {} up, {} down", genes.up, genes.down)?;
        writeln!(out, "  Genes    {} tested of {}", genes.tested, genes.total)?;
        write!(out, "  Samples  {}", samples.used.len())?;
        if !samples.groups.is_empty() {
            write!(out, " ({})", self.group_sizes().join(", "))?;
        }
        if !samples.left_out.is_empty() {
            write!(out, "; left out: {}", quoted(&samples.left_out))?;
        }
        if let Some(design) = &comparison.design {
            write!(out, "\n  Design   {design}")?;
        }
        let mut digest = self.digest();
        digest.write_remarks(out)?;
        digest.listing.rows.truncate(TOP_GENES);
        digest.listing.fmt(out)
    }
}

//! The digest of a test of usage.

use std::fmt;

use super::listing::{Listing, Notebook};
use crate::Comparison;
use crate::analysis::usage::{GENES, Usage};
use crate::math::order::ascending;
use crate::present::figure::thousands;
use crate::study::genes::{label, names};

const TOP_GENES: usize = 5;
const MOST_COMPARISONS: usize = 20;

impl Usage {
    /// The user's title, or else what was compared.
    pub(crate) fn title(&self) -> String {
        let own = self.0.results[0].1.summary.options.title.clone();
        own.unwrap_or_else(|| format!("Usage: {}", self.0.title()))
    }

    /// What one comparison found, in two sentences.
    pub(crate) fn answer(result: &Comparison) -> String {
        let genes = result.summary.genes;
        let [called, tested, up, down] =
            [genes.significant, genes.tested, genes.up, genes.down].map(thousands);
        format!(
            "Usage changes in {called} of {tested} tested genes at {}. In those, the shares of {up} transcripts or exons \
             rise and of {down} fall.",
            result.summary.calls
        )
    }

    fn digest(&self) -> Notebook {
        let (answer, listing) = match self.single() {
            Some(result) => (Self::answer(result), top_genes(result)),
            None => {
                let named = self.named();
                let row = |index: usize| {
                    let (name, genes) = (&named[index].0, named[index].1.summary.genes);
                    vec![name.clone(), genes.significant.to_string(), genes.tested.to_string()]
                };
                let rows = self
                    .0
                    .strongest(MOST_COMPARISONS, MOST_COMPARISONS)
                    .into_iter()
                    .map(row)
                    .collect();
                let headings = ["comparison", "called", "tested"].map(String::from).into();
                let answer = format!("Genes whose usage changes, at {}:", named[0].1.summary.calls);
                (answer, Listing { headings, rows, names: 1 })
            }
        };
        let warnings = [self.0.failure_lines(), self.0.remarks(true)].concat();
        Notebook { title: self.title(), answer, listing, warnings, notes: self.0.remarks(false) }
    }

    /// The digest as HTML, for a notebook.
    pub fn html(&self) -> String {
        self.digest().to_string()
    }
}

fn top_genes(result: &Comparison) -> Listing {
    let genes = &result.tables[GENES];
    let [ids, transcripts] =
        ["gene_id", "transcript_id"].map(|name| genes.text(name).expect("the table has it"));
    let [p_values, adjusted, changes] =
        ["pvalue", "padj", "log2OddsRatio"].map(|name| genes.numbers(name).unwrap_or_default());
    let row = |row: usize| {
        let gene = label(ids, names(genes), row).to_owned();
        vec![
            gene,
            transcripts[row].to_owned(),
            format!("{:+.2}", changes[row]),
            format!("{:.1e}", adjusted[row]),
        ]
    };
    let headings = ["Top genes", "Changes most", "log2OddsRatio", "padj"].map(String::from).into();
    Listing {
        headings,
        rows: ascending(p_values).into_iter().take(TOP_GENES).map(row).collect(),
        names: 2,
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Notebook { title, answer, listing, warnings, notes } = self.digest();
        write!(out, "{title}\n  {answer}{listing}")?;
        let lines = warnings
            .iter()
            .map(|line| ("Warning", line))
            .chain(notes.iter().map(|line| ("Note", line)));
        lines.into_iter().try_for_each(|(kind, line)| write!(out, "\n  {kind:8} {line}"))
    }
}

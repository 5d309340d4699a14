//! The digest of a test of usage.

use std::fmt;

use super::layout::{Digest, Listing};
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
        let title = self.0.results[0].1.summary.options.title.clone();
        title.unwrap_or_else(|| format!("Usage: {}", self.0.title()))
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

    /// What it prints as.
    pub fn digest(&self) -> Digest {
        let (answer, listing) = match self.single() {
            Some(result) => (Self::answer(result), top_genes(result)),
            None => {
                let rule = self.0.results[0].1.summary.calls;
                (format!("Genes whose usage changes, at {rule}:"), self.listing())
            }
        };
        let (warnings, notes) = (self.0.warnings(), self.0.remarks(false));
        let title = format!("Usage: {}", self.0.question());
        Digest { title, answer, listing, warnings, notes }
    }

    fn listing(&self) -> Listing {
        let row = |index: usize| {
            let (labels, result) = &self.0.results[index];
            let genes = result.summary.genes;
            vec![labels.join(", "), genes.significant.to_string(), genes.tested.to_string()]
        };
        let rows = self.0.strongest(MOST_COMPARISONS, MOST_COMPARISONS).into_iter().map(row);
        let headings = ["comparison", "called", "tested"].map(String::from).into();
        Listing { headings, rows: rows.collect(), names: 1 }
    }
}

fn top_genes(result: &Comparison) -> Listing {
    let genes = &result.tables[GENES];
    let [ids, transcripts] =
        ["gene_id", "transcript_id"].map(|name| genes.text(name).expect("the table has it"));
    let [p_values, adjusted, changes] =
        ["pvalue", "padj", "log2OddsRatio"].map(|name| genes.numbers(name).unwrap_or_default());
    let row = |row: usize| {
        let (change, rate) = (format!("{:+.2}", changes[row]), format!("{:.1e}", adjusted[row]));
        vec![label(ids, names(genes), row).to_owned(), transcripts[row].to_owned(), change, rate]
    };
    let headings = ["Top genes", "Changes most", "log2OddsRatio", "padj"].map(String::from).into();
    let rows = ascending(p_values).into_iter().take(TOP_GENES).map(row).collect();
    Listing { headings, rows, names: 2 }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.digest().fmt(out)
    }
}

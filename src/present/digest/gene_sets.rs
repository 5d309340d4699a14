//! What tests of gene sets print as.

use std::fmt;

use super::layout::{Digest, Listing};
use crate::analysis::gene_sets::{
    CollectionRecord, Direction, SetOptions, SetSummary, SetTest, Test,
};
use crate::base::notes;
use crate::present::Analysis;
use crate::present::figure::thousands;

const TOP_CLUSTERS: usize = 5;

impl fmt::Display for SetTest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = &self.summary;
        let SetSummary { genes_tested, sets_tested, sets_given, sets_significant, .. } = *summary;
        let (SetOptions { min_size, max_size, .. }, leaders) = (&summary.options, self.leaders());
        match summary.test {
            Test::Competitive { .. } => writeln!(
                out,
                "Gene sets against all {genes_tested} tested genes, allowing for genes that vary together"
            )?,
            Test::OverRepresentation { genes_called, .. } => writeln!(
                out,
                "Gene sets among {genes_called} {} of {genes_tested} tested, {}",
                summary.subject(),
                summary.correction()
            )?,
        }
        writeln!(
            out,
            "  Sets     {sets_tested} tested of {sets_given} (those with {min_size} to {max_size} tested genes)"
        )?;
        write!(out, "  Calls    {sets_significant} at FDR < {}", summary.fdr())?;
        if let Test::Competitive { up, down, .. } = summary.test
            && up + down > 0
        {
            write!(out, ": {up} up, {down} down")?;
        }
        match leaders.iter().filter(|&&row| self.calls()[row]).count() {
            0 => writeln!(out)?,
            1 => writeln!(out, ", in 1 cluster")?,
            clusters => writeln!(out, ", in {clusters} clusters")?,
        }
        for record in summary.collections.iter().filter(|_| summary.has_built_in()) {
            let CollectionRecord { name, sets_significant, sets_tested, .. } = record;
            let release =
                record.release.as_ref().map_or(String::new(), |release| format!(" ({release})"));
            writeln!(
                out,
                "  From     {name}: {sets_significant} of {sets_tested} called{release}"
            )?;
        }
        notes::write(out, &summary.notes, &summary.warnings)?;
        let (effect, genes) =
            if self.is_competitive() { ("log2FC", "Genes") } else { ("Score", "Called") };
        write!(out, "\n  Cluster  Direction  {effect:>6}      padj  {genes:>7}  Strongest set")?;
        for (cluster, row) in (1..).zip(leaders).take(TOP_CLUSTERS) {
            let effect = match self.table.numbers("log2FoldChange") {
                Some(changes) if changes[row].is_nan() => String::new(),
                Some(changes) => format!("{:+.2}", changes[row]),
                None => format!("{:.1}", self.numbers("cluster_score")[row]),
            };
            let (direction, adjusted) = (self.direction(row), self.numbers("padj")[row]);
            let name = self.texts("gene_set")[row].replace(char::is_control, " ");
            let genes = self.size_label(row);
            write!(
                out,
                "\n  {cluster:>7}  {direction:9}  {effect:>6}  {adjusted:>8.1e}  {genes:>7}  {name:.60}"
            )?;
        }
        Ok(())
    }
}

impl SetTest {
    /// A set's tested genes, after its called genes where those were counted.
    pub(crate) fn size_label(&self, row: usize) -> String {
        let size = self.integers("size")[row];
        match self.is_competitive() {
            true => size.to_string(),
            false => format!("{}/{size}", self.integers("called")[row]),
        }
    }

    /// The outcome in a sentence or two.
    pub fn answer(&self) -> String {
        let summary @ SetSummary { sets_significant: called, .. } = &self.summary;
        let finding = match summary.test {
            Test::Competitive { .. } => "moved more than the other genes".to_owned(),
            Test::OverRepresentation { genes_called, .. } => format!(
                "{} enriched among the {} {}",
                if *called == 1 { "is" } else { "are" },
                thousands(genes_called),
                summary.subject()
            ),
        };
        let leader = match called {
            0 => String::new(),
            _ => format!(" The strongest is “{}”.", &self.texts("gene_set")[0]),
        };
        let (called, tested) = (thousands(*called), thousands(summary.sets_tested));
        format!("{called} of {tested} gene sets {finding} at FDR < {}.{leader}", summary.fdr())
    }
}

impl SetSummary {
    pub(crate) fn has_built_in(&self) -> bool {
        self.collections.iter().any(|record| record.release.is_some())
    }

    /// The genes that over-representation looked at, such as `raised genes`.
    pub(crate) fn subject(&self) -> &'static str {
        match (&self.test, self.options.direction) {
            (Test::OverRepresentation { is_list: true, .. }, _) => "listed genes",
            (_, Some(Direction::Up)) => "raised genes",
            (_, Some(Direction::Down)) => "lowered genes",
            _ => "called genes",
        }
    }

    /// Such as `corrected for abundance and length`.
    pub(crate) fn correction(&self) -> String {
        match &self.test {
            Test::OverRepresentation { corrected_for, .. } if !corrected_for.is_empty() => {
                let properties = Vec::from_iter(corrected_for.iter().map(ToString::to_string));
                format!("corrected for {}", properties.join(" and "))
            }
            _ => "not corrected for abundance or length".to_owned(),
        }
    }
}

impl Analysis<'_> {
    /// What the sets add to the digest.
    pub fn sets_digest(&self) -> String {
        let (batch, first) = match (self.batch, &self.sets[..]) {
            (_, []) => return String::new(),
            (None, [sets, ..]) => return format!("\n\n{sets}"),
            (Some(batch), [first, ..]) => (batch, &first.summary),
        };
        let names = self.names();
        let row = |index: usize| {
            let test = self.sets[index];
            let SetSummary { sets_significant: called, sets_tested: tested, .. } = test.summary;
            let strongest = match called {
                0 => String::new(),
                _ => format!("{} ({})", &test.texts("gene_set")[0], test.direction(0)),
            };
            vec![names[index].clone(), strongest, called.to_string(), tested.to_string()]
        };
        let headings =
            [&batch.keys.join(", "), "strongest", "called", "tested"].map(String::from).into();
        let listing =
            Listing { headings, rows: batch.listed().into_iter().map(row).collect(), names: 2 };
        // Matching is alike in all comparisons, so the first speaks for them.
        let facts = first.notes.iter().filter(|note| !first.warnings.contains(note));
        let place = names[0].replace(char::is_control, " ");
        let digest = Digest {
            title: "Gene sets".into(),
            answer: format!(
                "A set is called if it moved more than the other genes, at FDR < {}.",
                first.fdr()
            ),
            listing,
            warnings: first.warnings.clone(),
            notes: facts.map(|note| format!("In {place}: {note}")).collect(),
        };
        let releases = first.collections.iter().filter_map(|record| record.release.as_ref());
        let releases = releases.map(|release| format!("\n  From     {release}"));
        format!("\n\n{digest}{}", String::from_iter(releases))
    }
}

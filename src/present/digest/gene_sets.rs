//! What a test of gene sets prints as, and how a paper would describe it.

use std::fmt;

use crate::analysis::gene_sets::{
    CollectionRecord, Direction, SetOptions, SetSummary, SetTest, Test,
};
use crate::base::notes;
use crate::present::figure::thousands;
use crate::study::genes::Collection;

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
        for own in summary.collections.iter().filter(|_| summary.has_built_in()) {
            let CollectionRecord { name, sets_significant, sets_tested, .. } = own;
            let release =
                own.release.as_ref().map_or(String::new(), |release| format!(" ({release})"));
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

    /// The paragraph for a paper's methods.
    pub fn methods(&self) -> String {
        let summary = &self.summary;
        let SetOptions { min_size, max_size, .. } = summary.options;
        let (sets, genes) = (thousands(summary.sets_tested), thousands(summary.genes_tested));
        let calls = format!(
            "Sets were called at a false discovery rate of {} (Benjamini and Hochberg 1995){}.",
            summary.fdr(),
            match summary.collections.iter().filter(|own| own.release.is_some()).count() {
                built_in if built_in == 0 || summary.collections.len() == 1 => "",
                built_in if built_in + 1 >= summary.collections.len() => ", within each collection",
                _ => ", within each built-in collection and across the files",
            }
        );
        summary.sources()
            + &match &summary.test {
                Test::Competitive { hidden_variation, refitted, .. } => {
                    let fit = if *refitted {
                        " from a negative-binomial fit of the same design"
                    } else {
                        ""
                    };
                    let second = if *hidden_variation {
                        " Where the residuals allowed, each set was tested again after regressing the statistics on \
                     the genes' residuals, and the smaller of the two p-values was doubled."
                    } else {
                        ""
                    };
                    format!(
                        "The {sets} gene sets with {min_size} to {max_size} tested genes were each compared with all \
                     {genes} tested genes by the mean of their moderated t statistics{fit}. The variance of that \
                     mean was estimated from the residuals, which allows for correlation between a set's genes (Wu \
                     and Smyth 2012), and was moderated across sets by empirical Bayes.{second} {calls}"
                    )
                }
                Test::OverRepresentation { corrected_for, genes_called, .. } => {
                    let test = match corrected_for[..] {
                        [] => "the hypergeometric test".to_owned(),
                        _ => format!(
                            "Fisher's noncentral hypergeometric test, {} through each gene's fitted chance of being \
                         called (after Young et al. 2010)",
                            summary.correction()
                        ),
                    };
                    format!(
                        "Over-representation of the {} {} was tested with rnadelta {} in {sets} gene sets of {min_size} \
                     to {max_size} genes, with the {genes} tested genes as background, by {test}. {calls} Sets that \
                     share their called genes were clustered, and each cluster was scored by its mean −log10 \
                     p-value (Huang et al. 2007).",
                        thousands(*genes_called),
                        summary.subject(),
                        summary.version
                    )
                }
            }
    }
}

impl SetSummary {
    pub(crate) fn has_built_in(&self) -> bool {
        self.collections.iter().any(|own| own.release.is_some())
    }

    /// The sentences that say where the sets came from, each with a space after it.
    fn sources(&self) -> String {
        let named = self.collections.iter().filter(|own| own.name != Collection::UNNAMED);
        let sources = named.map(|own| own.release.as_ref().unwrap_or(&own.name).as_str());
        let mut text = match Vec::from_iter(sources).join("; ") {
            sources if sources.is_empty() => sources,
            sources => format!("Gene sets were taken from {sources}. "),
        };
        if let Some(release) = self.collections.iter().find_map(|own| own.ontology.as_ref()) {
            text += &format!(
                "Genes counted for their Gene Ontology terms and for those terms' ancestors by the \
                 relations 'is a' and 'part of', in the ontology of {release}. "
            );
        }
        let carried =
            Vec::from_iter(self.collections.iter().filter(|own| own.orthologues.is_some()));
        if let [
            CollectionRecord {
                orthologues: Some(species), orthologue_release: Some(release), ..
            },
            ..,
        ] = carried[..]
        {
            let names = Vec::from_iter(carried.iter().map(|own| own.name.as_str())).join(", ");
            text += &format!(
                "In {names}, human genes were replaced by their {species} orthologues ({release}). "
            );
        }
        text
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

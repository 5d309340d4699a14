//! How a paper would describe a test of gene sets.

use crate::analysis::gene_sets::{SetOptions, SetSummary, SetTest, Test};
use crate::present::figure::thousands;
use crate::study::genes::Collection;

impl SetTest {
    /// The paragraph for a paper's methods.
    pub fn methods(&self) -> String {
        let summary = &self.summary;
        let SetOptions { min_size, max_size, .. } = summary.options;
        let (sets, genes) = (thousands(summary.sets_tested), thousands(summary.genes_tested));
        let (sources, calls) = (summary.sources(), summary.calls());
        match &summary.test {
            Test::Competitive { hidden_variation, refitted, .. } => {
                let only = |applies: bool, words: &'static str| if applies { words } else { "" };
                let fit = only(*refitted, " from a negative-binomial fit of the same design");
                let second = only(
                    *hidden_variation,
                    " Where the residuals allowed, each set was tested again after regressing the statistics on \
                     the genes' residuals, and the smaller of the two p-values was doubled.",
                );
                format!(
                    "{sources}The {sets} gene sets with {min_size} to {max_size} tested genes were each compared with \
                     all {genes} tested genes by the mean of their moderated t statistics{fit}. The variance of that \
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
                let (called, subject, version) =
                    (thousands(*genes_called), summary.subject(), &summary.version);
                format!(
                    "{sources}Over-representation of the {called} {subject} was tested with rnadelta {version} in \
                     {sets} gene sets of {min_size} to {max_size} genes, with the {genes} tested genes as background, \
                     by {test}. {calls} Sets that share their called genes were clustered, and each cluster was \
                     scored by its mean −log10 p-value (Huang et al. 2007)."
                )
            }
        }
    }
}

impl SetSummary {
    /// The sentence that says when a set was called.
    fn calls(&self) -> String {
        let (fdr, all) = (self.fdr(), self.collections.len());
        let within = match self.collections.iter().filter(|record| record.release.is_some()).count()
        {
            built_in if built_in == 0 || all == 1 => "",
            built_in if built_in + 1 >= all => ", within each collection",
            _ => ", within each built-in collection and across the files",
        };
        format!(
            "Sets were called at a false discovery rate of {fdr} (Benjamini and Hochberg 1995){within}."
        )
    }

    /// The sentences that say where the sets came from, each with a space after it.
    fn sources(&self) -> String {
        let (records, mut text) = (|| self.collections.iter(), String::new());
        let named = records().filter(|record| record.name != Collection::UNNAMED);
        let sources = named.map(|record| record.release.as_deref().unwrap_or(&record.name));
        let sources = Vec::from_iter(sources).join("; ");
        if !sources.is_empty() {
            text += &format!("Gene sets were taken from {sources}. ");
        }
        if let Some(release) = records().find_map(|record| record.ontology.as_ref()) {
            text += &format!(
                "Genes counted for their Gene Ontology terms and for those terms' ancestors by the \
                 relations 'is a' and 'part of', in the ontology of {release}. "
            );
        }
        let carried = records().filter(|record| record.orthologues.is_some());
        if let Some(first) = carried.clone().next()
            && let (Some(species), Some(release)) = (&first.orthologues, &first.orthologue_release)
        {
            let names = Vec::from_iter(carried.map(|record| record.name.as_str())).join(", ");
            text += &format!(
                "In {names}, human genes were replaced by their {species} orthologues ({release}). "
            );
        }
        text
    }
}

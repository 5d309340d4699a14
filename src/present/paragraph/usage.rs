//! The methods paragraph of a test of usage.

use super::DIVIDED;
use crate::Comparison;
use crate::analysis::options::Filter;

pub fn paragraph(result @ Comparison { summary, study, .. }: &Comparison) -> String {
    let tested_rows = result.numbers("pvalue").iter().filter(|p_value| !p_value.is_nan()).count();
    let only = |applies: bool, sentence: &'static str| if applies { sentence } else { "" };
    format!(
        "Differential usage of transcripts or exons ({}) was analysed in {} samples with rnadelta {}.{} \
         The reads of each of {tested_rows} transcripts or exons{} were fitted against the other reads of its gene, by \
         negative-binomial regression with the design {}, and tested by a quasi-likelihood F test (Lund et al. 2012). \
         Variances were moderated by empirical Bayes (Smyth 2004), given the share and the gene's reads and number of \
         parts. {}{}The p-values of each of {} genes were combined with the shares as weights (Liu and Xie 2020). Genes were \
         called at {}, and their transcripts or exons in a second stage (Van den Berge et al. 2017).",
        summary.comparison.heading(),
        summary.samples.used.len(),
        summary.version,
        only(study.counts.overdispersions().is_some(), DIVIDED),
        only(summary.options.filter == Some(Filter::Auto), " with enough reads (Chen et al. 2016)"),
        summary.comparison.design.as_deref().unwrap_or_default(),
        only(
            summary.fit.nb().is_some_and(|record| record.hidden_variation.adjusted),
            "Tests were adjusted for hidden variation between samples (compare Wang et al. 2017). "
        ),
        summary.options.question.min_lfc.filter(|&size| size > 0.0).map_or(String::new(), |size| {
            format!("The null hypothesis was an absolute log2 odds ratio of at most {size} (McCarthy and Smyth 2009). ")
        }),
        summary.genes.tested,
        summary.calls,
    )
}

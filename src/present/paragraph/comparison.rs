//! The methods paragraph of a comparison of genes.

use super::DIVIDED;
use crate::analysis::compare::Summary;
use crate::analysis::compare::record::{FitRecord, NbRecord};
use crate::analysis::options::{CallRule, Filter, Method, Normalization, PairVariation};
use crate::methods::bayes;
use crate::study::Study;

const BORROWED: &str = " For these calls, each gene's p-value was first weighted (Genovese et al. 2006) by what the \
    other comparisons predict of its direction and size, under a mixture of multivariate normal distributions \
    (compare Urbut et al. 2019) that allows for the correlation of the comparisons' errors.";

/// What was computed, in words fit for a paper.
pub fn paragraph(summary: &Summary, study: &Study) -> String {
    let opening = format!(
        "Differential expression ({}) was analysed in {} samples with rnadelta {}.",
        summary.comparison.heading(),
        summary.samples.used.len(),
        summary.version
    );
    [opening, filter(summary), scaling(summary, study), model(summary), calls(summary)].join(" ")
}

fn filter(summary: &Summary) -> String {
    let rule = match summary.options.filter.unwrap_or_default() {
        Filter::Auto => "enough reads in enough samples (Chen et al. 2016)",
        Filter::Chung => {
            "at least 10 reads over the reference samples and reads in at least half of them (Chung et al. 2013)"
        }
        Filter::None => "any reads",
    };
    let genes = summary.genes;
    format!("Of {} genes, the {} with {rule} were tested.", genes.total, genes.tested)
}

fn scaling(summary: &Summary, study: &Study) -> String {
    let sizes = match summary.options.scaling.normalization() {
        Some(Normalization::Tmm) => {
            "Libraries were normalised by the trimmed mean of M-values (Robinson and Oshlack 2010)"
        }
        Some(Normalization::MedianRatio) => {
            "Libraries were normalised by the median of ratios (Anders and Huber 2010)"
        }
        Some(Normalization::Quantile) => {
            "Libraries were quantile-normalised to the median distribution (Gupta et al. 2012)"
        }
        Some(Normalization::Cpm) => "Libraries were scaled by their total reads",
        Some(Normalization::None) => "Libraries were taken to be of equal size",
        None => "Effective library sizes were supplied",
    };
    let lengths = study
        .counts
        .lengths
        .as_ref()
        .map(|_| ", with offsets for transcript length (Soneson et al. 2015)");
    let is_divided =
        study.counts.overdispersions().is_some() && summary.method != Method::CompoundPoisson;
    format!("{sizes}{}.{}", lengths.unwrap_or_default(), if is_divided { DIVIDED } else { "" })
}

fn model(summary: &Summary) -> String {
    let options = &summary.options;
    match (&summary.fit, summary.method) {
        (FitRecord::Nb(record), _) => regression(summary, record),
        (FitRecord::Bayes(record), _) => mixture(summary, record),
        (_, Method::PoissonLrt) => "The totals of the two groups were compared by a Poisson likelihood-ratio test (Gupta \
                               et al. 2012), which allows for counting noise only."
            .to_owned(),
        (_, Method::AudicClaverie) => "The totals of the two groups were compared by a Bayesian predictive test (Audic and \
                                  Claverie 1997; Gupta et al. 2012), which allows for counting noise only."
            .to_owned(),
        _ => format!(
            "A negative binomial was fitted to the positive differences of mean normalised counts, and another to the \
             negative ones (Anjum et al. 2016). Each gene's p-value is the probability of {}; it ranks genes and does \
             not control error.",
            if options.point_probability { "its exact difference" } else { "a difference at least as large" }
        ),
    }
}

fn regression(summary: &Summary, record: &NbRecord) -> String {
    let design = summary.comparison.design.as_deref().unwrap_or_default();
    let mut sentences = vec![format!(
        "Counts were fitted by negative-binomial regression with the design {design}."
    )];
    let mut add =
        |applies: bool, sentence: &str| sentences.extend(applies.then(|| sentence.to_owned()));
    let Some(variances) = &record.variances else {
        let dispersion = summary.options.dispersion.unwrap_or_default();
        add(
            true,
            &format!(
                "Genes were tested by likelihood ratio at an assumed dispersion of {dispersion}."
            ),
        );
        return [sentences, hypothesis(summary)].concat().join(" ");
    };
    add(
        true,
        &format!(
            "Genes were tested by a quasi-likelihood F test (Lund et al. 2012), with each variance moderated by empirical Bayes \
         (Smyth 2004) under a prior of {:.1} degrees of freedom that has a wide component for hypervariable genes.",
            variances.prior_df
        ),
    );
    if let Some(known) = &record.known_variability {
        add(
            true,
            &format!(
                "The prior's centre was predicted from each gene's variability in earlier studies ({} table; {} genes), with slopes \
             learnt on these data, which explained {:.0}% of the differences in log variance between genes.",
                known.source,
                known.genes,
                100.0 * known.explained
            ),
        );
    }
    add(
        record.subjects.as_ref().is_some_and(|subjects| subjects.effect.is_random()),
        "Subjects were a random effect: each gene's variances within and between subjects were moderated separately, and combined \
         with approximate degrees of freedom (Satterthwaite 1946).",
    );
    add(
        record.response_df.is_some(),
        "Subjects were the replicates: the error of a difference within them came from the spread of their own estimates of it.",
    );
    if let Some(own) = &record.tested_samples {
        add(
            true,
            &format!(
                "The comparison was fitted to the {} samples that carry it, with the residuals of the other samples as covariates of the prior.",
                own.len()
            ),
        );
    }
    let lighter = variances.noisy_libraries.iter().filter(|library| library.weight < 1.0).count();
    add(lighter > 0, &format!("Unusually noisy libraries ({lighter}) were given less weight."));
    let outliers: usize = variances.wild_counts.values().sum();
    add(
        outliers > 0,
        &format!("Genes with a single outlying count ({outliers}) were tested without it."),
    );
    let hidden = &record.hidden_variation;
    add(
        hidden.adjusted,
        &format!(
            "Fold changes and tests were adjusted{} for hidden variation between samples, by regressing the genes' statistics on their \
         residuals (compare Leek and Storey 2007 and Wang et al. 2017); by a fixed rule, this is done only as far as it keeps the number of calls.",
            if hidden.share < 1.0 {
                format!(" in part ({:.0}%)", 100.0 * hidden.share)
            } else {
                String::new()
            }
        ),
    );
    add(
        !hidden.adjusted && hidden.choice.is_some(),
        "An adjustment for hidden variation between samples was computed and, by a fixed rule on the number of calls, not applied.",
    );
    [sentences, hypothesis(summary)].concat().join(" ")
}

fn hypothesis(summary: &Summary) -> Vec<String> {
    let joint = summary.comparison.is_joint().then(|| {
        format!("The differences tested jointly were {}.", summary.comparison.contrast.join("; "))
    });
    let threshold = summary.options.question.min_lfc.filter(|&size| size > 0.0).map(|size| {
        format!("The null hypothesis was an absolute log2 fold change of at most {size} (McCarthy and Smyth 2009).")
    });
    joint.into_iter().chain(threshold).collect()
}

fn mixture(summary: &Summary, record: &bayes::Diagnostics) -> String {
    let variation = match summary.options.pair_variation.unwrap_or_default() {
        PairVariation::On => {
            "extended so that each individual has its own fold change, noisy individuals count less, each pair's total \
             is taken as given and a pair with a single outlying count is left out"
        }
        PairVariation::Off => "with one fold change for all individuals",
    };
    let known = record.variability.as_ref().map_or(String::new(), |source| format!(", with a prior on the spread between individuals that uses earlier studies ({source} table)"));
    format!(
        "Counts were fitted by the Bayesian mixture model for paired samples (Chung et al. 2013), \
         {variation}{known}, by Markov chain Monte Carlo in {} chains of {} draws with seed {} \
         (largest R-hat {:.3}, smallest effective sample size {:.0}).",
        record.chains, record.draws, summary.seed, record.max_rhat, record.min_ess
    )
}

fn calls(summary: &Summary) -> String {
    let rule = match (summary.calls, summary.method) {
        (CallRule::Fdr(level), Method::Bayes) => {
            format!("a posterior expected false discovery rate of {level:?}")
        }
        (CallRule::Fdr(level), _) => {
            format!("a false discovery rate of {level:?} (Benjamini and Hochberg 1995)")
        }
        (CallRule::PCutoff(level), _) => {
            format!("p < {level:?}, without adjustment for multiple testing")
        }
        (CallRule::PosteriorCutoff(level), _) => {
            format!("a posterior probability of change above {level}")
        }
    };
    let has_borrowed =
        summary.borrowing.as_ref().is_some_and(|loan| loan.share && !loan.sources.is_empty());
    format!("Genes were called at {rule}.{}", if has_borrowed { BORROWED } else { "" })
}

//! The methods paragraph, and the works that such paragraphs cite.

use crate::analysis::compare::Summary;
use crate::analysis::compare::record::{FitRecord, NbRecord};
use crate::analysis::options::{CallRule, Filter, Method, Normalization, PairVariation};
use crate::analysis::transcripts::DIVIDED;
use crate::methods::bayes;
use crate::study::Study;

/// Each work as the text cites it, and in full. Those that a paragraph cites are listed under it.
#[rustfmt::skip]
const WORKS: &[(&str, &str)] = &[
    ("Anders and Huber 2010", "Differential expression analysis for sequence count data. Genome Biology 11:R106."),
    ("Anjum et al. 2016", "Identification of differentially expressed genes in RNA-seq data of Arabidopsis thaliana: a compound distribution approach. Journal of Computational Biology 23:239."),
    ("Audic and Claverie 1997", "The significance of digital gene expression profiles. Genome Research 7:986."),
    ("Baldoni et al. 2024", "Dividing out quantification uncertainty allows efficient assessment of differential transcript expression with edgeR. Nucleic Acids Research 52:e13."),
    ("Benjamini and Hochberg 1995", "Controlling the false discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal Statistical Society B 57:289."),
    ("Chen et al. 2016", "From reads to genes to pathways: differential expression analysis of RNA-Seq experiments using Rsubread and the edgeR quasi-likelihood pipeline. F1000Research 5:1438."),
    ("Chung et al. 2013", "Differential expression analysis for paired RNA-seq data. BMC Bioinformatics 14:110."),
    ("Genovese et al. 2006", "False discovery control with p-value weighting. Biometrika 93:509."),
    ("Gupta et al. 2012", "Differential expression analysis for RNA-Seq data. ISRN Bioinformatics 2012:817508."),
    ("Huang et al. 2007", "The DAVID Gene Functional Classification Tool: a novel biological module-centric algorithm to functionally analyze large gene lists. Genome Biology 8:R183."),
    ("Leek and Storey 2007", "Capturing heterogeneity in gene expression studies by surrogate variable analysis. PLoS Genetics 3:e161."),
    ("Liu and Xie 2020", "Cauchy combination test: a powerful test with analytic p-value calculation under arbitrary dependency structures. Journal of the American Statistical Association 115:393."),
    ("Lund et al. 2012", "Detecting differential expression in RNA-sequence data using quasi-likelihood with shrunken dispersion estimates. Statistical Applications in Genetics and Molecular Biology 11(5):8."),
    ("McCarthy and Smyth 2009", "Testing significance relative to a fold-change threshold is a TREAT. Bioinformatics 25:765."),
    ("Robinson and Oshlack 2010", "A scaling normalization method for differential expression analysis of RNA-seq data. Genome Biology 11:R25."),
    ("Satterthwaite 1946", "An approximate distribution of estimates of variance components. Biometrics Bulletin 2:110."),
    ("Smyth 2004", "Linear models and empirical Bayes methods for assessing differential expression in microarray experiments. Statistical Applications in Genetics and Molecular Biology 3(1):3."),
    ("Soneson et al. 2015", "Differential analyses for RNA-seq: transcript-level estimates improve gene-level inferences. F1000Research 4:1521."),
    ("Urbut et al. 2019", "Flexible statistical methods for estimating and testing effects in genomic studies with multiple conditions. Nature Genetics 51:187."),
    ("Van den Berge et al. 2017", "stageR: a general stage-wise method for controlling the gene-level false discovery rate in differential expression and differential transcript usage. Genome Biology 18:151."),
    ("Wang et al. 2017", "Confounder adjustment in multiple hypothesis testing. Annals of Statistics 45:1863."),
    ("Wu and Smyth 2012", "Camera: a competitive gene set test accounting for inter-gene correlation. Nucleic Acids Research 40:e133."),
    ("Young et al. 2010", "Gene ontology analysis for RNA-seq: accounting for selection bias. Genome Biology 11:R14."),
];

/// The works that a text cites, each as it is cited and in full.
pub fn references(text: &str) -> Vec<(&'static str, &'static str)> {
    WORKS.iter().copied().filter(|(cited, _)| text.contains(cited)).collect()
}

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
    format!("Genes were called at {rule}.")
}

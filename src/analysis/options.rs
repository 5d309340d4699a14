//! What users can ask of a comparison, and every default.
//!
//! The CLI parses these structs and Python deserialises them, so the two cannot drift apart.

use std::fmt;
use std::path::Path;

use crate::base::choice;
use crate::base::option;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::base::error::misuse;
pub use crate::methods::bayes::PairVariation;
use crate::model::design::Specification;
pub use crate::model::filter::Filter;
pub use crate::model::normalize::{Normalization, Scaling};
use crate::study::Order;

/// The false discovery rate at which genes are called unless users say otherwise.
pub const DEFAULT_FDR: f64 = 0.05;
/// The seed of everything random unless users say otherwise.
pub const DEFAULT_SEED: u64 = 1;
/// Anjum et al. call genes at this p-value.
const DEFAULT_RANKING_CUTOFF: f64 = 0.01;
const DEFAULT_CHAINS: usize = 4;
const DEFAULT_WARMUP: usize = 50;
const DEFAULT_DRAWS: usize = 500;

choice! {
    /// The statistical method.
    #[derive(Default)]
    Method {
        /// Negative-binomial regression, for any design with biological replicates
        #[default]
        Nb = "nb",
        /// Bayesian mixture for paired samples (Chung 2013)
        Bayes = "bayes",
        /// Poisson likelihood ratio, for technical or no replicates (Gupta 2012)
        PoissonLrt = "poisson-lrt",
        /// Poisson predictive test, for technical or no replicates (Gupta 2012)
        AudicClaverie = "audic-claverie",
        /// Ranks genes by absolute change, without error control (Anjum 2016)
        CompoundPoisson = "compound-poisson",
    }
}

choice! {
    /// Whether `nb` allows for differences between samples that no column records.
    #[derive(Default)]
    HiddenVariation {
        /// Adjust as far as the replicates justify
        #[default]
        Auto = "auto",
        /// The classical gene-by-gene analysis
        Off = "off",
    }
}

/// What to test, and when to call a gene. One fit can answer many questions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    /// The level of --condition that fold changes are measured from
    pub reference: Option<String>,
    /// The level to compare with it [default: the other level]
    pub target: Option<String>,
    /// What to test, such as 'diet[fat] - diet[lean]' or a term; repeat it for a joint test
    pub contrast: Vec<String>,
    /// Test against this log2 fold change rather than zero
    pub min_lfc: Option<f64>,
    /// False discovery rate at which genes are called [default: 0.05]
    pub fdr: Option<f64>,
    /// Call genes by raw p-value instead
    pub p_cutoff: Option<f64>,
    /// Call genes by probDE instead (bayes)
    pub posterior_cutoff: Option<f64>,
}

/// Everything that decides the result of a comparison. What is not set takes its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Sheet column that holds the groups to compare
    pub condition: Option<String>,
    /// Sheet column that names the individual
    pub pair: Option<String>,
    /// Sheet column to adjust for; write factor(x) or number(x) to choose its type. Repeatable
    pub covariates: Vec<String>,
    /// A model formula, such as '~ batch + genotype * diet'
    pub design: Option<String>,
    /// What to test.
    #[serde(flatten)]
    pub question: Question,
    /// The statistical method [default: nb]
    pub method: Option<Method>,
    /// How to make libraries comparable.
    #[serde(flatten)]
    pub scaling: Scaling,
    /// Which genes to test [default: auto]
    pub filter: Option<Filter>,
    /// Allow for differences between samples that no column records (nb) [default: auto]
    pub hidden_variation: Option<HiddenVariation>,
    /// What earlier studies say of each gene's variability: auto, human, mouse, off or a file (nb, bayes) [default: auto]
    pub variability: Option<String>,
    /// Run although replicates look like copies, or like samples of one individual
    pub assume_independent: bool,
    /// Take this dispersion as known, and test by plain likelihood ratio (nb)
    pub dispersion: Option<f64>,
    /// Let individuals differ in their response (bayes) [default: on]
    pub pair_variation: Option<PairVariation>,
    /// Markov chains to run (bayes) [default: 4]
    pub chains: Option<usize>,
    /// Iterations that each chain discards (bayes) [default: 50]
    pub warmup: Option<usize>,
    /// Iterations that each chain keeps (bayes) [default: 500]
    pub draws: Option<usize>,
    /// Run a Poisson test although the replicates contradict it
    pub assume_poisson: bool,
    /// Use the probability of the exact difference, as the paper does (compound-poisson)
    pub point_probability: bool,
    /// Seed of the random numbers [default: 1]
    pub seed: Option<u64>,
    /// The order of columns' levels in tables and figures. No number depends on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<Order>,
    /// Among many comparisons, call genes by `padjShared`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub share: bool,
    /// The heading of the report and the workbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Test each row against the rest of its gene. [`usage`](super::usage) sets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub usage: bool,
}

/// The rule behind the `significant` column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", content = "level", rename_all = "snake_case")]
pub enum CallRule {
    /// `padj` under this level.
    Fdr(f64),
    /// `pvalue` under this level.
    PCutoff(f64),
    /// `probDE` over this level.
    PosteriorCutoff(f64),
}

impl fmt::Display for CallRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fdr(level) => write!(formatter, "FDR < {level:?}"),
            Self::PCutoff(level) => write!(formatter, "p < {level:?}"),
            Self::PosteriorCutoff(level) => write!(formatter, "probDE > {level}"),
        }
    }
}

impl Options {
    /// The method in force.
    pub fn method(&self) -> Method {
        self.method.unwrap_or_default()
    }

    /// The user's own table of variability, which reading must load into the study.
    pub fn variability_file(&self) -> Option<&Path> {
        let choice = self.variability.as_deref()?;
        (!["auto", "human", "mouse", "off"].contains(&choice)).then(|| Path::new(choice))
    }

    /// What these options say of the model.
    pub fn specification(&self) -> Specification<'_> {
        Specification {
            condition: self.condition.as_deref(),
            reference: self.question.reference.as_deref(),
            pair: self.pair.as_deref(),
            covariates: &self.covariates,
            design: self.design.as_deref(),
        }
    }

    /// What earlier studies to learn each gene's variability from. The classical analysis uses none.
    pub fn variability(&self) -> &str {
        let is_classical = self.hidden_variation == Some(HiddenVariation::Off)
            || self.dispersion.is_some()
            || self.pair_variation == Some(PairVariation::Off);
        self.variability.as_deref().filter(|&choice| choice != "auto").unwrap_or(if is_classical {
            "off"
        } else {
            "auto"
        })
    }

    /// The seed in force.
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(DEFAULT_SEED)
    }

    /// The chains in force, and the iterations that each discards and keeps.
    pub fn sampling(&self) -> [usize; 3] {
        [
            self.chains.unwrap_or(DEFAULT_CHAINS),
            self.warmup.unwrap_or(DEFAULT_WARMUP),
            self.draws.unwrap_or(DEFAULT_DRAWS),
        ]
    }

    /// The rule that calls genes.
    pub fn call_rule(&self) -> CallRule {
        match (self.question.p_cutoff, self.question.posterior_cutoff, self.method()) {
            (Some(level), _, _) => CallRule::PCutoff(level),
            (_, Some(level), _) => CallRule::PosteriorCutoff(level),
            (_, _, Method::CompoundPoisson) => CallRule::PCutoff(DEFAULT_RANKING_CUTOFF),
            _ => CallRule::Fdr(self.question.fdr.unwrap_or(DEFAULT_FDR)),
        }
    }

    /// A copy with the defaults written out, for the record.
    pub(crate) fn resolved(&self) -> Self {
        let mut options = self.clone();
        options.method = Some(self.method());
        options.seed = Some(self.seed());
        options.filter.get_or_insert_default();
        options.scaling.normalization = self.scaling.normalization();
        match self.call_rule() {
            CallRule::Fdr(level) => options.question.fdr = Some(level),
            CallRule::PCutoff(level) => options.question.p_cutoff = Some(level),
            CallRule::PosteriorCutoff(_) => {}
        }
        if self.method() == Method::Nb && self.dispersion.is_none() {
            options.hidden_variation.get_or_insert_default();
            options.variability = Some(self.variability().to_owned());
        }
        if self.method() == Method::Bayes {
            options.pair_variation.get_or_insert_default();
            options.variability = Some(self.variability().to_owned());
            [options.chains, options.warmup, options.draws] = self.sampling().map(Some);
        }
        options
    }

    /// Refuses options that are out of range, contradict each other or do not fit the method.
    pub fn check(&self) -> Result<()> {
        self.check_model()?;
        self.check_question()?;
        match self.call_rule() {
            rule @ (CallRule::PCutoff(_) | CallRule::PosteriorCutoff(_)) if self.share => misuse!(
                [SHARE],
                "{SHARE} calls genes by a false discovery rate, so it cannot go with calls at {rule}"
            ),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_model(&self) -> Result<()> {
        self.check_method()?;
        self.scaling.check()?;
        if self.condition.is_none() && self.design.is_none() {
            misuse!(
                [CONDITION, DESIGN],
                "name the groups to compare with {CONDITION}, or give a formula with {DESIGN}"
            );
        }
        if self.pair_variation == Some(PairVariation::Off) && self.variability() != "off" {
            misuse!(
                [VARIABILITY, PAIR_VARIATION],
                "{VARIABILITY} informs the spread between individuals, which {PAIR_VARIATION} off does without"
            );
        }
        if let Some(dispersion) = self.dispersion {
            if !(0.0..=100.0).contains(&dispersion) {
                misuse!([DISPERSION], "{DISPERSION} must be between 0 and 100, not {dispersion}");
            }
            if self.variability() != "off" {
                misuse!(
                    [VARIABILITY, DISPERSION],
                    "{VARIABILITY} helps to estimate dispersions, so it cannot go with {DISPERSION}"
                );
            }
            if self.hidden_variation == Some(HiddenVariation::Auto) {
                misuse!(
                    [HIDDEN_VARIATION, DISPERSION],
                    "{HIDDEN_VARIATION} is learnt from replicates, so it cannot go with {DISPERSION}"
                );
            }
        }
        Ok(())
    }

    fn check_question(&self) -> Result<()> {
        let Question { reference, target, contrast, min_lfc, fdr, p_cutoff, posterior_cutoff } =
            &self.question;
        if contrast.is_empty() && self.condition.is_none() {
            misuse!(
                [CONTRAST, CONDITION, REFERENCE],
                "say what to test with {CONTRAST}, or with {CONDITION} and {REFERENCE}"
            );
        }
        if contrast.is_empty() && reference.is_none() {
            misuse!(
                [REFERENCE],
                "name the level that fold changes are measured from with {REFERENCE}"
            );
        }
        if !contrast.is_empty() && target.is_some() {
            misuse!([CONTRAST, TARGET], "{CONTRAST} takes the place of {TARGET}; give only one");
        }
        if reference.is_some() && self.condition.is_none() {
            misuse!([REFERENCE, CONDITION], "{REFERENCE} is a level of {CONDITION}; give that too");
        }
        if min_lfc.is_some_and(|size| !(size >= 0.0 && size.is_finite())) {
            misuse!(
                [MIN_LFC],
                "{MIN_LFC} must be zero or more; it applies to changes in both directions"
            );
        }
        let levels = [
            (option::FDR, fdr),
            (option::P_CUTOFF, p_cutoff),
            (option::POSTERIOR_CUTOFF, posterior_cutoff),
        ];
        let given: Vec<_> =
            levels.iter().filter_map(|&(name, &level)| Some((name, level?))).collect();
        match given[..] {
            [(first, _), (second, _), ..] => {
                misuse!(
                    about(first, second),
                    "{first} and {second} both say when to call a gene; give only one"
                )
            }
            [(name, level)] if !(level > 0.0 && level < 1.0) => {
                misuse!(about(name), "{name} must lie between 0 and 1, not {level}")
            }
            _ => Ok(()),
        }
    }

    fn check_method(&self) -> Result<()> {
        use Method::{AudicClaverie, Bayes, CompoundPoisson, Nb, PoissonLrt};
        let question = &self.question;
        let uses: [(option::OptionName, bool, &[Method]); 17] = [
            (option::PAIR, self.pair.is_some(), &[Nb, Bayes]),
            (option::COVARIATES, !self.covariates.is_empty(), &[Nb]),
            (option::DESIGN, self.design.is_some(), &[Nb]),
            (option::CONTRAST, !question.contrast.is_empty(), &[Nb]),
            (option::MIN_LFC, question.min_lfc.is_some_and(|size| size != 0.0), &[Nb]),
            (option::FDR, question.fdr.is_some(), &[Nb, Bayes, PoissonLrt, AudicClaverie]),
            (
                option::P_CUTOFF,
                question.p_cutoff.is_some(),
                &[Nb, PoissonLrt, AudicClaverie, CompoundPoisson],
            ),
            (option::POSTERIOR_CUTOFF, question.posterior_cutoff.is_some(), &[Bayes]),
            (option::HIDDEN_VARIATION, self.hidden_variation.is_some(), &[Nb]),
            (option::VARIABILITY, self.variability.is_some(), &[Nb, Bayes]),
            (option::DISPERSION, self.dispersion.is_some(), &[Nb]),
            (option::PAIR_VARIATION, self.pair_variation.is_some(), &[Bayes]),
            (option::CHAINS, self.chains.is_some(), &[Bayes]),
            (option::WARMUP, self.warmup.is_some(), &[Bayes]),
            (option::DRAWS, self.draws.is_some(), &[Bayes]),
            (option::ASSUME_POISSON, self.assume_poisson, &[PoissonLrt, AudicClaverie]),
            (option::POINT_PROBABILITY, self.point_probability, &[CompoundPoisson]),
        ];
        let method = self.method();
        match uses.iter().find(|(_, given, methods)| *given && !methods.contains(&method)) {
            Some((option, _, methods)) => {
                let methods: Vec<_> = methods.iter().map(Method::to_string).collect();
                misuse!(
                    about(*option, option::METHOD),
                    "{option} does not apply to --method {method}; it is for {}",
                    methods.join(", ")
                )
            }
            None => Ok(()),
        }
    }
}

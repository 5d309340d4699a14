//! The flags of a comparison.

use clap::Args;

use super::Inputs;
use super::flags::{choices, flags};
use super::jobs::BatchOptions;
use crate::analysis::options::{HiddenVariation, Method, Options, PairVariation, Question};
use crate::io::Source;
use crate::model::filter::Filter;
use crate::model::normalize::{Normalization, Scaling};
use crate::study::Order;

choices!(Method, Normalization, Filter, HiddenVariation, PairVariation);

flags! {
    ScalingFlags => Scaling {
        /// How to make libraries comparable [default: tmm]
        #[arg(long)]
        normalization: Option<Normalization>,
        /// Sheet column of effective library sizes, used in place of a normalisation
        #[arg(long, value_name = "COLUMN")]
        library_size: Option<String>,
    }
}

flags! {
    QuestionFlags => Question {
        /// The level of --condition that fold changes are measured from
        #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
        reference: Option<String>,
        /// The level to compare with it [default: the other level]
        #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
        target: Option<String>,
        /// What to test, such as 'diet[fat] - diet[lean]' or a term; repeat it for a joint test
        #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
        contrast: Vec<String>,
        /// Test against this log2 fold change rather than zero
        #[arg(long, value_name = "LOG2")]
        min_lfc: Option<f64>,
        /// False discovery rate at which genes are called [default: 0.05]
        #[arg(long, value_name = "LEVEL")]
        fdr: Option<f64>,
        /// Call genes by raw p-value instead
        #[arg(long, value_name = "P")]
        p_cutoff: Option<f64>,
        /// Call genes by probDE instead (bayes)
        #[arg(long, value_name = "P")]
        posterior_cutoff: Option<f64>,
    }
}

flags! {
    ComparisonFlags => Options {
        /// Sheet column that holds the groups to compare
        #[arg(long, value_name = "COLUMN")]
        condition: Option<String>,
        /// Sheet column that names the individual
        #[arg(long, value_name = "COLUMN")]
        pair: Option<String>,
        /// Sheet column to adjust for; write factor(x) or number(x) to choose its type. Repeatable
        #[arg(long = "covariate", value_name = "COLUMN")]
        covariates: Vec<String>,
        /// A model formula, such as '~ batch + genotype * diet'
        #[arg(long, value_name = "FORMULA")]
        design: Option<String>,
        #[command(flatten)]
        question: QuestionFlags,
        /// The statistical method [default: nb]
        #[arg(long)]
        method: Option<Method>,
        #[command(flatten)]
        scaling: ScalingFlags,
        /// Which genes to test [default: auto]
        #[arg(long)]
        filter: Option<Filter>,
        /// Allow for differences between samples that no column records (nb) [default: auto]
        #[arg(long)]
        hidden_variation: Option<HiddenVariation>,
        /// What earlier studies say of each gene's variability: auto, human, mouse, off or a file (nb, bayes) [default: auto]
        #[arg(long, value_name = "CHOICE")]
        variability: Option<String>,
        /// Run although replicates look like copies, or like samples of one individual
        #[arg(long)]
        assume_independent: bool,
        /// Take this dispersion as known, and test by plain likelihood ratio (nb)
        #[arg(long, value_name = "VALUE")]
        dispersion: Option<f64>,
        /// Let individuals differ in their response (bayes) [default: on]
        #[arg(long)]
        pair_variation: Option<PairVariation>,
        /// Markov chains to run (bayes) [default: 4]
        #[arg(long, value_name = "N")]
        chains: Option<usize>,
        /// Iterations that each chain discards (bayes) [default: 50]
        #[arg(long, value_name = "N")]
        warmup: Option<usize>,
        /// Iterations that each chain keeps (bayes) [default: 500]
        #[arg(long, value_name = "N")]
        draws: Option<usize>,
        /// Run a Poisson test although the replicates contradict it
        #[arg(long)]
        assume_poisson: bool,
        /// Use the probability of the exact difference, as the paper does (compound-poisson)
        #[arg(long)]
        point_probability: bool,
        /// Seed of the random numbers [default: 1]
        #[arg(long, value_name = "N")]
        seed: Option<u64>,
        /// The order of a column's levels in tables and figures. Repeatable [default: by their numbers, else as in the sheet]
        #[arg(long, value_name = "COLUMN=A,B,C", help_heading = "Output")]
        order: Vec<Order>,
        /// Call genes by padjShared, the FDR after borrowing from the other comparisons
        #[arg(long, help_heading = "Many comparisons")]
        share: bool,
        /// The heading of the report and the workbook [default: what was compared]
        #[arg(long, value_name = "TEXT", help_heading = "Output")]
        title: Option<String>,
        #[arg(skip)]
        usage: bool,
    }
}

flags! {
    BatchFlags => BatchOptions {
        /// Compare within each value of this column, such as a cell type. Repeatable
        #[arg(long, value_name = "COLUMN")]
        by: Vec<String>,
        /// Run every comparison in this nf-core contrasts file (.csv or .yaml)
        #[arg(long, value_name = "FILE")]
        contrasts: Option<Source>,
        /// Compare every other level of --condition with --reference
        #[arg(long)]
        each_target: bool,
    }
}

/// The input and the questions, which `compare` and `usage` take alike.
#[derive(Args)]
pub struct Request {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten, next_help_heading = "Comparison")]
    pub options: ComparisonFlags,
    #[command(flatten, next_help_heading = "Many comparisons")]
    pub batch: BatchFlags,
}

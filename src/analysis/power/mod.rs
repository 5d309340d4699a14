//! Plans the next study from a pilot, by running `compare` on studies that are simulated from its fit.

mod pilot;
mod replicates;
mod shared;

use std::sync::Arc;

use pilot::{Pilot, Plan};
use replicates::Replicates;
use serde::{Deserialize, Serialize};

use crate::analysis::compare::Stored;
use crate::analysis::options::{DEFAULT_FDR, DEFAULT_SEED, HiddenVariation, Options, Question};
use crate::base::error::misuse;
use crate::base::runtime::Progress;
use crate::study::Study;
use crate::{Comparison, Error, Result, Table, compare};

const DEFAULT_REPLICATES: [usize; 6] = [2, 3, 5, 8, 12, 20];
const DEFAULT_LFC: f64 = 1.0;
const DEFAULT_CHANGED: f64 = 0.1;
const MOST_REPLICATES: usize = 1000;
const MOST_PLANS: usize = 200;
/// Studies are simulated until they hold this many changed genes, which pins a share to about 0.01.
const CHANGED_GENES: usize = 4000;
const ROUNDS: [usize; 2] = [6, 100];

/// The pilot's design, and the studies to try. What is not set takes its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PowerOptions {
    /// Sheet column that holds the groups to compare
    pub condition: String,
    /// The level of --condition that fold changes are measured from
    pub reference: String,
    /// The level to compare with it [default: the other level]
    pub target: Option<String>,
    /// Sheet column that names the individual; the planned study samples its individuals alike
    pub pair: Option<String>,
    /// Sheet column to adjust the pilot for
    pub covariates: Vec<String>,
    /// Individuals in each group, or pairs, to try [default: 2,3,5,8,12,20]
    pub replicates: Option<Vec<usize>>,
    /// Sequencing depths to try, as multiples of the pilot's [default: 1]
    pub depths: Option<Vec<f64>>,
    /// The log2 fold change of the changed genes, half of them up and half down [default: 1]
    pub lfc: Option<f64>,
    /// The share of tested genes that change [default: 0.1]
    pub changed: Option<f64>,
    /// False discovery rate at which genes are called [default: 0.05]
    pub fdr: Option<f64>,
    /// Allow for differences between samples that no column records [default: auto]
    pub hidden_variation: Option<HiddenVariation>,
    /// Run although the pilot's replicates look like copies, or like samples of one individual
    pub assume_independent: bool,
    /// Seed of the random numbers [default: 1]
    pub seed: Option<u64>,
}

impl PowerOptions {
    /// The comparison of the pilot.
    pub fn comparison(&self) -> Options {
        let reference = Some(self.reference.clone());
        Options {
            condition: Some(self.condition.clone()),
            pair: self.pair.clone(),
            covariates: self.covariates.clone(),
            question: Question {
                reference,
                target: self.target.clone(),
                fdr: self.fdr,
                ..Question::default()
            },
            hidden_variation: self.hidden_variation,
            assume_independent: self.assume_independent,
            ..Options::default()
        }
    }

    /// The studies to try, from the smallest up.
    fn plans(&self) -> Result<Vec<Plan>> {
        let mut sizes = self.replicates.clone().unwrap_or(DEFAULT_REPLICATES.into());
        let mut depths = self.depths.clone().unwrap_or(vec![1.0]);
        let (lfc, changed) =
            (self.lfc.unwrap_or(DEFAULT_LFC), self.changed.unwrap_or(DEFAULT_CHANGED));
        if sizes.is_empty() || sizes.iter().any(|size| !(2..=MOST_REPLICATES).contains(size)) {
            misuse!(
                [REPLICATES],
                "{REPLICATES} takes numbers from 2 to {MOST_REPLICATES}, such as 3,5,10"
            );
        }
        if depths.is_empty() || depths.iter().any(|depth| !(0.001..=100.0).contains(depth)) {
            misuse!(
                [DEPTHS],
                "{DEPTHS} takes multiples of the pilot's depth from 0.001 to 100, such as 0.5,1,2"
            );
        }
        if !(lfc > 0.0 && lfc <= 10.0) {
            misuse!(
                [LFC],
                "{LFC} must be above 0 and at most 10, not {lfc}; it applies to changes in both directions"
            );
        }
        if !(changed > 0.0 && changed <= 0.5) {
            misuse!([CHANGED], "{CHANGED} must be a share above 0 and at most 0.5, not {changed}");
        }
        sizes.sort_unstable();
        sizes.dedup();
        depths.sort_by(f64::total_cmp);
        depths.dedup();
        if sizes.len() * depths.len() > MOST_PLANS {
            misuse!(
                [REPLICATES, DEPTHS],
                "{REPLICATES} and {DEPTHS} give more than the limit of {MOST_PLANS} combinations"
            );
        }
        let at_depth =
            |&depth| sizes.iter().map(move |&replicates| Plan { replicates, depth, lfc, changed });
        Ok(depths.iter().flat_map(at_depth).collect())
    }
}

/// What studies of each size would find. It prints as a short digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Power {
    /// One row for each depth and number of replicates.
    pub rows: Vec<PowerRow>,
    /// The genes that the pilot tested.
    pub tested: usize,
    /// How many of them change in each simulated study.
    pub changed: usize,
    /// Their log2 fold change.
    pub lfc: f64,
    /// The false discovery rate at which genes were called.
    pub fdr: f64,
    /// The studies behind each row.
    pub rounds: usize,
    /// Whether the pilot's subjects each lie in one group, so that `--pair` does not make pairs.
    #[serde(default)]
    pub is_nested: bool,
    /// The samples that a subject gives in one condition, where that is more than one on average.
    #[serde(default)]
    pub samples_each: Option<f64>,
    /// What needs attention in the pilot.
    pub warnings: Vec<String>,
    /// The files that were read.
    #[serde(skip)]
    pub files: Vec<std::path::PathBuf>,
    /// What was asked.
    pub options: PowerOptions,
}

/// The mean outcome of studies of one size and depth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PowerRow {
    /// Individuals in each group, or pairs.
    pub replicates: usize,
    /// As a multiple of the pilot's.
    pub depth: f64,
    /// In the mean library.
    pub reads: f64,
    /// The share of changed genes that were called, in the right direction.
    pub power: f64,
    /// The genes called.
    pub calls: f64,
    /// The share of calls that were false.
    pub false_share: f64,
}

impl Stored for Power {}

impl Power {
    /// The rows as a table.
    pub fn table(&self) -> Table {
        let column = |value: fn(&PowerRow) -> f64| Vec::from_iter(self.rows.iter().map(value));
        Table::default()
            .with("replicates", Vec::from_iter(self.rows.iter().map(|row| row.replicates as i64)))
            .with("depth", column(|row| row.depth))
            .with("reads", column(|row| row.reads.round()))
            .with("power", column(|row| row.power))
            .with("calls", column(|row| row.calls))
            .with("false_share", column(|row| row.false_share))
    }
}

/// The share of changed genes that `compare` would find, for each number of replicates and each depth.
///
/// ```
/// use rnadelta::analysis::power::{PowerOptions, power};
///
/// let options = PowerOptions {
///     condition: "condition".into(),
///     reference: "control".into(),
///     replicates: Some(vec![3, 6]),
///     ..PowerOptions::default()
/// };
/// let pilot = rnadelta::analysis::simulate::demo()?.study;
/// let rows = power(pilot.into(), &options, &Default::default())?.rows;
/// assert!(rows[0].power < rows[1].power);
/// # Ok::<(), rnadelta::Error>(())
/// ```
pub fn power(study: Arc<Study>, options: &PowerOptions, progress: &Progress) -> Result<Power> {
    let plans = options.plans()?;
    let comparison = options.comparison();
    let fit = compare(study.clone(), &comparison, progress)?;
    let replicates = Replicates::new(&fit, &comparison, &options.condition)?;
    let is_nested = options.pair.is_some() && !replicates.is_paired;
    let samples_each = Some(replicates.samples_each()).filter(|&count| count > 1.0);
    let pilot = if is_nested || samples_each.is_some() {
        let (sums, comparison) = replicates.summed(&fit, &comparison)?;
        Pilot::new(&compare(sums, &comparison, &progress.silent())?, &comparison, options)?
    } else {
        Pilot::new(&fit, &comparison, options)?
    };
    let totals = study.counts.values.column_sums();
    let reads = totals.iter().sum::<f64>() / totals.len() as f64;
    let mut warnings = fit.summary.warnings;
    let changed = pilot.changed_genes(plans[0].changed);
    let rounds = CHANGED_GENES.div_ceil(changed).clamp(ROUNDS[0], ROUNDS[1]);
    let seed = options.seed.unwrap_or(DEFAULT_SEED);
    progress.stage(
        "Simulating studies",
        rounds * plans.iter().map(|plan| plan.replicates).sum::<usize>(),
    );

    let row = |plan: &Plan| {
        let (mut found, mut calls, mut false_shares, mut failures) = (0, 0, 0.0, Vec::new());
        for round in 0..rounds {
            let (study, effects) = pilot.simulate(plan, seed, round as u64)?;
            match compare(study.into(), pilot.options(), &progress.silent()) {
                Ok(result) => {
                    let (right, called) =
                        (right_calls(&result, &effects), result.summary.genes.significant);
                    (found, calls) = (found + right, calls + called);
                    false_shares += (called - right) as f64 / called.max(1) as f64;
                }
                Err(Error::TooFewSamples(reason)) => failures.push(reason),
                Err(error) => return Err(error),
            }
            progress.advance(plan.replicates)?;
        }
        if let Some(reason) = failures.first() {
            warnings.push(format!(
                "With {} replicates at a depth of {}, {} of the {rounds} simulated studies could not be \
                 tested, and count as finding nothing: {reason}.",
                plan.replicates,
                plan.depth,
                failures.len()
            ));
        }
        Ok(PowerRow {
            replicates: plan.replicates,
            depth: plan.depth,
            reads: plan.depth * reads,
            power: found as f64 / (rounds * changed) as f64,
            calls: calls as f64 / rounds as f64,
            false_share: false_shares / rounds as f64,
        })
    };
    let rows = plans.iter().map(row).collect::<Result<_>>()?;
    progress.warn(&warnings);
    Ok(Power {
        rows,
        tested: pilot.genes(),
        changed,
        lfc: plans[0].lfc,
        fdr: options.fdr.unwrap_or(DEFAULT_FDR),
        rounds,
        is_nested,
        samples_each,
        warnings,
        files: study.files.clone(),
        options: options.clone(),
    })
}

/// The calls that have the direction of the true `effects`.
fn right_calls(result: &Comparison, effects: &[f64]) -> usize {
    let called = result.table.flags("significant").expect("every result has this column");
    let changes = result.numbers("log2FoldChange").iter().zip(effects).zip(called);
    changes.filter(|&((change, effect), &call)| call && change * effect > 0.0).count()
}

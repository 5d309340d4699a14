//! Gene sets that moved more than the other genes, judged from the whole fit.

use std::borrow::Cow;

use rayon::prelude::*;

use super::competitive::Verdict;
use super::ranking::Ranking;
use super::selection::{Ranked, Selected, list_genes};
use super::set_test::{AlongRanking, checksum};
use super::{Catalog, Genes, SetTest, Test, cluster};
use crate::analysis::batch::located;
use crate::analysis::options::{CallRule, DEFAULT_FDR, HiddenVariation, Method, Options, Question};
use crate::base::error::refuse;
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::base::pick;
use crate::base::runtime::Progress;
use crate::{Comparison, Error, Result, Table, Texts};

impl Catalog<'_> {
    /// Tests whether each set's genes moved more than the others, allowing for how they vary together.
    pub fn test(&self, result: &Comparison, progress: &Progress) -> Result<SetTest> {
        let (fit, mut notes) = (with_residuals(result, progress)?, Notes::default());
        let Some(residuals) = &fit.residuals else { return needs_replicates() };
        let refitted = !is_moderated_nb(&result.summary.options);
        if refitted {
            notes.state(
                "The sets were tested on an nb fit of the same design, which learns from the replicates \
                 how genes vary together.",
            );
        }
        progress.stage("Testing gene sets", 3);
        let ranking = Ranking::new(&fit, residuals)?;
        let genes = Genes::of_rows(&fit.table, ranking.rows.clone());
        let (selection, evidence) = parallel::join(
            || self.select(&genes, &mut notes),
            || ranking.evidence(&fit, residuals),
        );
        let selection = selection?;
        progress.advance(1)?;
        let hidden_variation = fit.summary.options.hidden_variation != Some(HiddenVariation::Off);
        let families = selection.families();
        let families: Vec<Vec<_>> =
            families.map(|sets| sets.iter().map(|set| &set.members[..]).collect()).collect();
        let verdicts = evidence.test(&families, hidden_variation);
        progress.advance(1)?;

        let fdr = self.options.fdr.unwrap_or(match result.summary.calls {
            CallRule::Fdr(level) => level,
            _ => DEFAULT_FDR,
        });
        let ranked = selection.rank(verdicts, fdr, |set| set.p_value, |set| set.statistic.abs());
        let edge = |(verdict, set): (&Verdict, &Selected)| {
            ranking.leading_edge(&set.members, verdict.statistic > 0.0)
        };
        let drivers: Vec<_> =
            ranked.verdicts.par_iter().zip(&ranked.selection.sets).map(edge).collect();
        let direction = |verdict: &Verdict| match verdict.statistic {
            _ if ranking.is_joint => "mixed",
            0.0.. => "up",
            _ => "down",
        };
        let directions = Texts::from_iter(ranked.verdicts.iter().map(direction));
        let [up, down] = ["up", "down"].map(|side| {
            directions.iter().zip(&ranked.significant).filter(|&call| call == (side, &true)).count()
        });
        let (labels, changes) = (genes.labels()?, pick(fit.numbers("log2FoldChange"), &genes.rows));
        let table = tabulate(&ranked, directions, &drivers, &changes, &labels);
        let test = Test::Competitive { fdr, hidden_variation, refitted, up, down };
        progress.warn(&notes.warnings);
        let summary = ranked.summary(self.options.clone(), test, labels.len(), notes);
        progress.advance(1)?;
        let along = AlongRanking {
            ranking: ranking.scores,
            labels: labels.into_iter().collect(),
            members: ranked.selection.sets.into_iter().map(|set| set.members).collect(),
            drivers,
            checksum: checksum(result),
        };
        Ok(SetTest { table, summary, along })
    }
}

fn is_moderated_nb(options: &Options) -> bool {
    options.method() == Method::Nb && options.dispersion.is_none()
}

/// The result itself if it kept its residuals, or else an `nb` fit of the same question.
fn with_residuals<'a>(result: &'a Comparison, progress: &Progress) -> Result<Cow<'a, Comparison>> {
    if result.residuals.is_some() {
        return Ok(Cow::Borrowed(result));
    }
    let asked = result.summary.options.clone();
    if let Some(model) = &result.model {
        return model.test(&asked.question, progress).map(Cow::Owned);
    }
    let options = match is_moderated_nb(&asked) {
        true => asked,
        false => Options {
            question: Question { p_cutoff: None, posterior_cutoff: None, ..asked.question },
            condition: asked.condition,
            pair: asked.pair,
            covariates: asked.covariates,
            design: asked.design,
            scaling: asked.scaling,
            filter: asked.filter,
            variability: asked.variability,
            assume_independent: asked.assume_independent,
            seed: asked.seed,
            ..Options::default()
        },
    };
    match crate::compare(result.study.clone(), &options, &progress.silent()) {
        Ok(fit) => Ok(Cow::Owned(fit)),
        Err(Error::TooFewSamples(_)) => needs_replicates(),
        Err(error) => {
            Err(located(error, "gene sets are tested on an nb fit of the same design, but "))
        }
    }
}

fn needs_replicates<T>() -> Result<T> {
    refuse!(
        "the test of gene sets learns from replicates how genes vary together, and this comparison has \
         too few; use enrich on its results, and read those p-values as a ranking only"
    )
}

fn tabulate(
    ranked: &Ranked<Verdict>,
    directions: Texts,
    drivers: &[Vec<u32>],
    changes: &[f64],
    labels: &[&str],
) -> Table {
    let numbers = |value: fn(&Verdict) -> f64| Vec::from_iter(ranked.verdicts.iter().map(value));
    let mean_change = |Selected { members, .. }: &Selected| {
        members.iter().map(|&gene| changes[gene as usize]).sum::<f64>() / members.len() as f64
    };
    let drivers = Vec::from_iter(drivers.iter().map(Vec::as_slice));
    let (clusters, names) = parallel::join(
        || cluster::clusters(&drivers, labels.len()),
        || list_genes(&drivers, labels),
    );
    let effects = Table::default()
        .with("direction", directions)
        .with("log2FoldChange", Vec::from_iter(ranked.selection.sets.iter().map(mean_change)))
        .with("stat", numbers(|verdict| verdict.statistic));
    let details = Table::default()
        .with("cluster", clusters)
        .with("correlation", numbers(|verdict| verdict.correlation));
    ranked.table(&effects, &details, names)
}

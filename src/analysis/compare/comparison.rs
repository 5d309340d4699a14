//! The last step: from a method's findings to a result with one row for each gene.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::prepared::Prepared;
use super::record::{ClassicalRecord, FitRecord};
use super::{Direction, GeneCounts, GeneResiduals, Model, Samples, Summary, remarks};
use crate::analysis::options::{CallRule, Options};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::math::fdr::benjamini_hochberg;
use crate::methods::{ErrorControl, Findings, Status};
use crate::model::normalize::Sizes;
use crate::study::{Arrangement, Study};
use crate::{Column, Matrix, Table, Texts};

/// The result of a comparison. It prints as a short digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// One row for each input gene, in input order.
    pub table: Table,
    /// The record of the run.
    pub summary: Summary,
    /// The method's further tables by name.
    pub tables: BTreeMap<String, Table>,
    /// The samples that were used, with the counts of all genes.
    pub study: Arc<Study>,
    /// Their effective library sizes.
    pub sizes: Arc<Sizes>,
    /// What `nb` leaves for the test of gene sets. Results stored by version 0.1.0 lack it.
    #[serde(default)]
    pub residuals: Option<Arc<GeneResiduals>>,
    /// In a screen, the model that gives the residuals again when they are needed.
    #[serde(skip)]
    pub(crate) model: Option<Arc<Model>>,
}

/// What a method concluded, with one value for each tested gene.
pub(super) struct Conclusion<'a> {
    /// The rows of those genes.
    pub rows: &'a [usize],
    pub findings: Findings,
    /// The log2 fold changes and p-values of the classical analysis (`nb`).
    pub classical: Option<[Vec<f64>; 2]>,
    pub fit: FitRecord,
    pub notes: Notes,
    pub tables: BTreeMap<String, Table>,
    pub residuals: Option<GeneResiduals>,
}

impl Comparison {
    /// The rows of the tested genes, strongest evidence first.
    pub fn ranking(&self) -> Vec<usize> {
        let [p_value, adjusted, statistic] =
            ["pvalue", "padj", "stat"].map(|name| self.numbers(name));
        let evidence =
            |row: usize| if p_value[row].is_nan() { adjusted[row] } else { p_value[row] };
        let mut rows: Vec<_> =
            (0..self.table.height()).filter(|&row| !evidence(row).is_nan()).collect();
        rows.sort_by(|&a, &b| {
            evidence(a)
                .total_cmp(&evidence(b))
                .then(statistic[b].abs().total_cmp(&statistic[a].abs()))
        });
        rows
    }

    /// One of the number columns that every result has.
    pub fn numbers(&self, name: &str) -> &[f64] {
        self.table.numbers(name).expect("every result has this column")
    }

    pub(super) fn new(
        prepared: &Prepared,
        options: &Options,
        mut comparison: Direction,
        groups: &[(String, Vec<usize>)],
        conclusion: Conclusion,
    ) -> Self {
        let Conclusion { rows, findings, classical, mut fit, notes: own_notes, tables, residuals } =
            conclusion;
        let Prepared { study, sizes, .. } = prepared;
        let counts = &study.counts;
        let status = statuses(&counts.values, rows, groups, &findings.status);
        let spread = |values: &[f64]| {
            let mut column = vec![f64::NAN; status.len()];
            for (&row, &value) in rows.iter().zip(values) {
                column[row] = if status[row] == Status::NoReads { f64::NAN } else { value };
            }
            column
        };
        let evidence = || {
            let p_value = spread(&findings.p_value);
            let adjusted = match &findings.error_control {
                ErrorControl::BenjaminiHochberg => benjamini_hochberg(&p_value),
                ErrorControl::Own(adjusted) => spread(adjusted),
                ErrorControl::None => spread(&[]),
            };
            (p_value, adjusted)
        };
        let estimates = || {
            let common =
                [&findings.log2_fold_change, &findings.standard_error, &findings.statistic];
            let labels = Texts::from_iter(Status::ALL.map(Status::label));
            (
                common.map(|values| spread(values)),
                labels.take(status.iter().map(|&status| status as u32)),
            )
        };
        let own = || {
            let columns =
                parallel::map(findings.columns.iter(), |(name, values)| (name, spread(values)));
            (columns, prepared.gene_names().cloned())
        };
        let classical = || {
            let [changes, p_values] = classical.as_ref()?.each_ref().map(|values| spread(values));
            let adjusted = benjamini_hochberg(&p_values);
            Some([changes, p_values, adjusted])
        };
        let (
            ((p_value, adjusted), classical),
            (([fold_change, error, statistic], labels), (own_columns, gene_names)),
        ) = parallel::join(
            || parallel::join(evidence, classical),
            || parallel::join(estimates, own),
        );
        let significant: Vec<_> = match options.call_rule() {
            rule @ (CallRule::Fdr(_) | CallRule::PCutoff(_)) => by_rule(rule, &p_value, &adjusted),
            CallRule::PosteriorCutoff(level) => {
                let probabilities = own_columns.iter().find(|(name, _)| *name == "probDE");
                (0..status.len())
                    .map(|row| probabilities.is_some_and(|(_, values)| values[row] > level))
                    .collect()
            }
        };
        if let (FitRecord::Nb(record), Some([_, p_values, adjusted])) = (&mut fit, &classical) {
            let theirs = by_rule(options.call_rule(), p_values, adjusted);
            let count = |pair| {
                theirs
                    .iter()
                    .zip(&significant)
                    .filter(|&(&theirs, &ours)| (theirs, ours) == pair)
                    .count()
            };
            let (gained, lost) = (count((false, true)), count((true, false)));
            record.classical =
                Some(ClassicalRecord { significant: lost + count((true, true)), gained, lost });
        }
        let called = |counts: fn(f64) -> bool| {
            fold_change
                .iter()
                .zip(&significant)
                .filter(|&(&change, &call)| call & counts(change))
                .count()
        };
        let untested = |status: &&Status| matches!(status, Status::NoReads | Status::LowCount);
        let genes = GeneCounts {
            total: status.len(),
            tested: status.len() - status.iter().filter(untested).count(),
            significant: called(|_| true),
            up: called(|change| change > 0.0),
            down: called(|change| change < 0.0),
        };

        let mut table = Table::default()
            .with("gene_id", counts.genes.clone())
            .with("baseMean", Column::Number(prepared.base_means.clone()))
            .with("log2FoldChange", fold_change)
            .with("lfcSE", error)
            .with("stat", statistic)
            .with("pvalue", p_value)
            .with("padj", adjusted)
            .with("significant", significant)
            .with("status", labels);
        own_columns.into_iter().for_each(|(name, values)| table.push(name, values));
        let names = ["lfcClassical", "pvalueClassical", "padjClassical"];
        names
            .into_iter()
            .zip(classical.into_iter().flatten())
            .for_each(|(name, values)| table.push(name, values));
        let mut differences =
            Vec::from_iter(comparison.levels.drain(..).zip(&findings.differences));
        for column in comparison.tested_columns.iter().filter(|_| comparison.is_joint()) {
            let cells = study.sheet.column(column).unwrap_or_default();
            let order = Arrangement::new(column, cells, &options.order, None);
            let places = order.places();
            differences.sort_by_key(|(level, _)| places.get(&**level).copied());
        }
        comparison.levels.extend(differences.iter().map(|(level, _)| level.clone()));
        for (level, [changes, errors]) in differences {
            table.push(format!("log2FoldChange_{level}"), spread(changes));
            table.push(format!("lfcSE_{level}"), spread(errors));
        }
        for (name, column) in counts.annotation.columns() {
            let name = if table.column(name).is_some() { &format!("{name}_input") } else { name };
            table.push(name, column.clone());
        }
        gene_names.into_iter().for_each(|names| table.push("gene_name", names));

        let mut notes = prepared.notes.clone();
        notes.extend(own_notes);
        // The classical test of usage is no analysis that users know, and it counts transcripts.
        fit.nb()
            .filter(|_| !options.usage)
            .inspect(|record| remarks::nb::caution(record, genes.significant, &mut notes));
        let names = |samples: &[usize]| {
            samples.iter().map(|&sample| counts.samples[sample].clone()).collect()
        };
        let cells = study.sheet.column("n_cells").ok().and_then(|cells| {
            counts
                .samples
                .iter()
                .zip(cells)
                .map(|(sample, own)| Some((sample.clone(), own.parse().ok()?)))
                .collect()
        });
        let summary = Summary {
            version: crate::VERSION.to_owned(),
            method: options.method(),
            options: options.resolved(),
            seed: options.seed(),
            comparison,
            samples: Samples {
                used: counts.samples.clone(),
                left_out: study.left_out.clone(),
                groups: groups
                    .iter()
                    .map(|(name, samples)| (name.clone(), names(samples)))
                    .collect(),
                cells,
            },
            scaling_factors: sizes.factors(&counts.samples),
            calls: options.call_rule(),
            genes,
            notes: [&notes.warnings[..], &study.remarks(), &notes.facts].concat(),
            warnings: [&notes.warnings[..], &study.warnings].concat(),
            methods: String::new(),
            fit,
            borrowing: None,
        };
        Self {
            table,
            summary,
            tables,
            study: study.clone(),
            sizes: sizes.clone(),
            residuals: residuals.map(Arc::new),
            model: None,
        }
    }
}

/// The genes that `rule` calls, given their p-values alone.
pub(super) fn calls(p_values: &[f64], rule: CallRule) -> Vec<bool> {
    by_rule(rule, p_values, &benjamini_hochberg(p_values))
}

fn by_rule(rule: CallRule, p_values: &[f64], adjusted: &[f64]) -> Vec<bool> {
    let (values, level) = match rule {
        CallRule::Fdr(level) => (adjusted, level),
        CallRule::PCutoff(level) | CallRule::PosteriorCutoff(level) => (p_values, level),
    };
    values.iter().map(|&value| value < level).collect()
}

/// Every input gene's status, from its reads in the groups compared and the method's own remark.
fn statuses(
    counts: &Matrix,
    rows: &[usize],
    groups: &[(String, Vec<usize>)],
    remarks: &[Status],
) -> Vec<Status> {
    let mut statuses = vec![Status::LowCount; counts.height()];
    for (gene, &row) in rows.iter().enumerate() {
        statuses[row] = remarks.get(gene).copied().unwrap_or_default();
    }
    parallel::tabulate(statuses.len(), |row| {
        let counts = counts.row(row);
        let has_reads = |samples: &[usize]| samples.iter().any(|&sample| counts[sample] > 0.0);
        match groups.iter().filter(|(_, samples)| has_reads(samples)).count() {
            0 => Status::NoReads,
            seen if seen < groups.len() && statuses[row] == Status::Ok => Status::ZeroGroup,
            _ => statuses[row],
        }
    })
}

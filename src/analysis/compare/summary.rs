//! The record of a run, which `--summary` writes as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::prepared::Levels;
use super::record::FitRecord;
use crate::analysis::options::{CallRule, Method, Options};
use crate::model::design::{Contrast, Roles, Terms};
use crate::model::normalize::SampleScaling;

/// What was asked, what was used and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The version of rnadelta.
    pub version: String,
    /// The method.
    pub method: Method,
    /// The options, with defaults written out.
    pub options: Options,
    /// The seed of the random numbers.
    pub seed: u64,
    /// What was compared with what.
    pub comparison: Direction,
    /// The samples used and left out.
    pub samples: Samples,
    /// How each sample was scaled.
    pub scaling_factors: Vec<SampleScaling>,
    /// The rule behind `significant`.
    pub calls: CallRule,
    /// How many genes were tested and called.
    pub genes: GeneCounts,
    /// Everything that was inferred or needs attention.
    pub notes: Vec<String>,
    /// Those of the notes that need attention.
    pub warnings: Vec<String>,
    /// The methods paragraph, where an earlier release stored one. `present` writes it otherwise.
    #[serde(default)]
    pub methods: String,
    /// The method's own estimates.
    pub fit: FitRecord,
    /// Among many comparisons, what lies behind `padjShared`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowing: Option<Borrowing>,
}

/// What one comparison took from the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Borrowing {
    /// The comparisons that it borrowed from. Without any, `padjShared` is `padj`.
    pub sources: Vec<String>,
    /// Whether `significant` follows `padjShared`.
    pub share: bool,
}

/// What was compared with what.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Direction {
    /// The comparison in a few words, such as `treated vs control`.
    pub title: String,
    /// The group that it was made in, where `--by` split the study.
    pub within: Option<String>,
    /// What a positive fold change means.
    pub direction: String,
    /// The level that fold changes are measured from, where two levels are compared.
    pub reference: Option<String>,
    /// The level that is compared with it.
    pub target: Option<String>,
    /// The model formula (`nb`).
    pub design: Option<String>,
    /// The differences tested (`nb`); more than one makes a joint test.
    pub contrast: Vec<String>,
    /// The sheet columns in the model.
    #[serde(default)]
    pub columns: Roles,
    /// Those of them that the question is about.
    #[serde(default)]
    pub tested_columns: Vec<String>,
    /// In a joint test, the name of each difference, as in the column `log2FoldChange_NAME`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub levels: Vec<String>,
    /// The level that all of those are measured from, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
}

/// The samples used and left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    /// The samples in the fit.
    pub used: Vec<String>,
    /// Samples that had counts but took no part.
    pub left_out: Vec<String>,
    /// The samples of each group compared.
    pub groups: BTreeMap<String, Vec<String>>,
    /// For sums of single cells, the cells in each sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cells: Option<BTreeMap<String, u64>>,
}

/// How many genes were tested and called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GeneCounts {
    /// Rows of the input.
    pub total: usize,
    /// Genes with a result.
    pub tested: usize,
    /// Genes called.
    pub significant: usize,
    /// Called, with a positive fold change.
    pub up: usize,
    /// Called, with a negative one.
    pub down: usize,
}

impl Summary {
    /// Lists only the samples that were tested, where the study has others.
    pub(super) fn keep_tested_samples(&mut self) {
        if let Some(own) = self.fit.nb().and_then(|record| record.tested_samples.clone()) {
            let mut names = own.iter().peekable();
            self.scaling_factors.retain(|scaling| names.next_if_eq(&&scaling.sample).is_some());
            self.scaling_factors.shrink_to_fit();
            self.samples.used = own;
        }
    }

    /// The column of false discovery rates that `significant` goes by: `padjShared` after `--share`.
    pub fn fdr_column(&self) -> &'static str {
        if self.borrowing.as_ref().is_some_and(|own| own.share) { "padjShared" } else { "padj" }
    }
}

impl Direction {
    /// The title, with the group if there is one.
    pub fn heading(&self) -> String {
        self.within.as_ref().map_or(self.title.clone(), |group| {
            format!("{} {}", self.title, crate::study::place(group))
        })
    }

    /// Were several differences tested at once?
    pub fn is_joint(&self) -> bool {
        self.contrast.len() > 1
    }

    pub(super) fn between(levels: &Levels) -> Self {
        let [reference, target] =
            [levels.reference, levels.target].map(|level| levels.factor.levels[level].clone());
        Self {
            title: format!("{target} vs {reference}"),
            direction: format!("positive means higher in {target} than in {reference}"),
            reference: Some(reference),
            target: Some(target),
            tested_columns: vec![levels.column.to_owned()],
            ..Self::default()
        }
    }

    pub(super) fn of_contrast(contrast: &Contrast, terms: &Terms, options: &Options) -> Self {
        let words = |row| contrast.in_words(row, terms, options.condition.as_deref());
        let (title, direction) = match contrast.labels.len() {
            1 => words(0),
            rows => {
                let each = crate::base::error::quoted((0..rows).map(|row| words(row).0));
                let title =
                    contrast.joint_title(terms).unwrap_or_else(|| format!("joint test of {each}"));
                (title, format!("log2FoldChange is the largest in size of {each}"))
            }
        };
        let (levels, baseline) = contrast.joint_levels(terms);
        Self { title, direction, levels, baseline, ..Self::default() }
    }
}

//! The methods' own estimates, as the summary keeps them under `fit`.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::methods::{bayes, compound_poisson, poisson};
use crate::model::design::SubjectEffect;

/// The estimates of whichever method ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum FitRecord {
    /// `nb`.
    Nb(Box<NbRecord>),
    /// `bayes`.
    Bayes(bayes::Diagnostics),
    /// `poisson-lrt` and `audic-claverie`.
    Poisson(poisson::Diagnostics),
    /// `compound-poisson`.
    CompoundPoisson(Box<compound_poisson::Diagnostics>),
    /// A stored record that none of those can hold, as one with a missing number. It is kept as it was.
    Other(serde_json::Value),
}

/// What `nb` estimated and decided. What does not apply is left out of the JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NbRecord {
    /// The degrees of freedom that measure variation; with subjects, that within them.
    pub residual_df: usize,
    /// What was done about differences between samples that no column records.
    pub hidden_variation: HiddenRecord,
    /// The estimated variances. Nothing where the dispersion was assumed.
    #[serde(flatten)]
    pub variances: Option<VarianceRecord>,
    /// The reported calls beside those of the classical analysis.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub classical: Option<ClassicalRecord>,
    /// What earlier studies added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_variability: Option<VariabilityRecord>,
    /// How the individuals were treated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subjects: Option<SubjectRecord>,
    /// The samples that the comparison was tested on, where the study's others only informed its prior.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tested_samples: Option<Vec<String>>,
    /// Where subjects have repeats, the degrees of freedom of their own estimates, which the test goes by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub response_df: Option<f64>,
    /// The most common log2 fold change before any adjustment, which is near zero where normalisation worked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shift: Option<f64>,
    /// Sheet columns outside the design that lean toward one group and show in the counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted_columns: Vec<OmittedColumn>,
    /// Those of the summary's notes that tell how the method chose. Digests leave them out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// The estimated variances.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VarianceRecord {
    /// The median moderated dispersion.
    pub median_dispersion: f64,
    /// The degrees of freedom that the prior adds to each gene's own.
    pub prior_df: f64,
    /// Libraries with several times the typical variance, the worst first.
    pub noisy_libraries: Vec<LibraryRecord>,
    /// How many outlying counts were left out, in each sample that had any.
    pub wild_counts: BTreeMap<String, usize>,
}

/// A noisy library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LibraryRecord {
    /// Its name.
    pub sample: String,
    /// Its variance over the typical one.
    pub variance: f64,
    /// Its weight in the fit.
    pub weight: f64,
}

/// What was done about hidden variation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HiddenRecord {
    /// Whether the reported test is adjusted at all.
    pub adjusted: bool,
    /// How far, from zero to one.
    pub share: f64,
    /// Why, in words.
    pub reason: String,
    /// The median standard error over the unadjusted one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_ratio: Option<f64>,
    /// The factors, if any were found.
    #[serde(flatten)]
    pub found: Option<FactorRecord>,
    /// The two tests that were compared.
    #[serde(flatten)]
    pub choice: Option<ChoiceRecord>,
}

/// The hidden factors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactorRecord {
    /// The bulk's spread between the groups over that between replicates.
    pub spread: f64,
    /// How many factors there are.
    pub factors: usize,
    /// Each one's share of the variation between replicates.
    pub variance_shares: Vec<f64>,
    /// Each sample's scores on the first five.
    pub scores: BySample,
    /// Those of the five that follow a column of the sheet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matches: Vec<FactorMatch>,
}

/// Values for each sample, which JSON shows as an object in the order of the samples.
#[derive(Clone, Debug, PartialEq)]
pub struct BySample(pub Vec<(String, Vec<f64>)>);

impl Serialize for BySample {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(sample, values)| (sample, values)))
    }
}

impl<'de> Deserialize<'de> for BySample {
    fn deserialize<D: Deserializer<'de>>(object: D) -> Result<Self, D::Error> {
        let entry = |(sample, values)| {
            Ok((sample, serde_json::from_value(values).map_err(D::Error::custom)?))
        };
        serde_json::Map::deserialize(object)?
            .into_iter()
            .map(entry)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// A hidden factor that follows a sheet column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactorMatch {
    /// The factor's number, from one.
    pub factor: usize,
    /// The column.
    pub column: String,
    /// The share of the factor's variance that the column explains.
    pub r_squared: f64,
}

/// The calls of the plain and the adjusted test, at a false discovery rate of 5%.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChoiceRecord {
    /// Those of the plain test.
    pub plain_calls: usize,
    /// Those of the fully adjusted test.
    pub adjusted_calls: usize,
    /// The plain calls that lie along the hidden factors.
    pub calls_along_factors: usize,
    /// What the adjustment took from every log2 fold change.
    pub recentred: f64,
}

/// The reported calls beside those of the classical analysis, by the same rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassicalRecord {
    /// The classical calls.
    pub significant: usize,
    /// Genes that only the reported test calls.
    pub gained: usize,
    /// Genes that only the classical test calls.
    pub lost: usize,
}

/// What earlier studies added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariabilityRecord {
    /// `human`, `mouse` or the user's file.
    pub source: String,
    /// The tested genes that have scores.
    pub genes: usize,
    /// The share of the differences in log variance between genes that the scores explain.
    pub explained: f64,
    /// The prior's degrees of freedom without them.
    pub prior_df_without: f64,
}

/// How the individuals were treated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubjectRecord {
    /// Fixed or random, and why.
    pub effect: SubjectEffect,
    /// Where they are random, the median correlation of one subject's samples.
    pub correlation: Option<f64>,
}

/// A sheet column that the design leaves out, and what adding it would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OmittedColumn {
    /// Its name.
    pub column: String,
    /// How many of the calls remain with it as a covariate.
    pub surviving_calls: usize,
    /// The same under the classical test.
    pub surviving_classical_calls: usize,
}

impl FitRecord {
    /// The record of `nb`, if that ran.
    pub fn nb(&self) -> Option<&NbRecord> {
        if let Self::Nb(record) = self { Some(record) } else { None }
    }
}

//! The findings as flags on each sample.

use std::collections::BTreeMap;

use super::Findings;
use super::layout::Layout;

/// What can be wrong with a sample.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Flag {
    /// It is a copy of another, or the same library sequenced again.
    Duplicate,
    /// It looks like another condition.
    WrongCondition,
    /// It matches another individual.
    WrongIndividual,
    /// Its XIST and Y genes contradict the sheet.
    WrongSex,
    /// It lies far from its replicates.
    Outlier,
    /// It has few reads.
    LowDepth,
}

impl Flag {
    /// Its name in the column `flags`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Duplicate => "duplicate",
            Self::WrongCondition => "wrong_condition",
            Self::WrongIndividual => "wrong_individual",
            Self::WrongSex => "wrong_sex",
            Self::Outlier => "outlier",
            Self::LowDepth => "low_depth",
        }
    }
}

/// Each sample's flags, with any sample, condition or individual that fits it better.
pub(super) fn flags<'a>(layout: &'a Layout, found: &Findings) -> Vec<BTreeMap<Flag, &'a str>> {
    let mut flags = vec![BTreeMap::new(); layout.order.len()];
    let mut flag = |sample: usize, flag, better| _ = flags[sample].entry(flag).or_insert(better);
    for pair in &found.copies.pairs {
        let [a, b] = pair.samples;
        flag(a, Flag::Duplicate, layout.name(b));
        flag(b, Flag::Duplicate, layout.name(a));
    }
    for (condition, mismatches) in layout.conditions.iter().zip(&found.wrong_conditions) {
        for wrong in mismatches {
            flag(wrong.sample, Flag::WrongCondition, condition.label(wrong.peer));
        }
    }
    if let (Some(subject), Some(identities)) = (&layout.subject, &found.identities) {
        for wrong in identities.mismatches.iter().flatten() {
            flag(wrong.sample, Flag::WrongIndividual, subject.label(wrong.peer));
        }
    }
    for wrong in found.sexes.iter().flat_map(|sexes| sexes.wrong.iter().flatten()) {
        flag(wrong.sample, Flag::WrongSex, "");
    }
    found.quality.outliers.iter().for_each(|&sample| flag(sample, Flag::Outlier, ""));
    found.quality.shallow.iter().for_each(|&sample| flag(sample, Flag::LowDepth, ""));
    flags
}

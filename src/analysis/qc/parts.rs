//! `qc --by`: the checks within each part of a study, such as a cell type.

use super::{Qc, QcOptions, qc};
use crate::analysis::batch::{Batch, Group, located};
use crate::base::error::too_few;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::study::Sheet;
use crate::{Error, Matrix, Result, Table};

/// Checks each group of the columns `by` on its own. A group that is too small for that gets a warning.
pub fn qc_by(
    by: &[String],
    groups: &[Group],
    options: &QcOptions,
    progress: &Progress,
) -> Result<Qc> {
    progress.stage("Checking samples", groups.len());
    let check = |group: &Group| {
        let study = group.study.clone().map_err(Error::TooFewSamples);
        let outcome = study.and_then(|study| qc(&study, options, &progress.silent()));
        progress.advance(1).and(outcome)
    };
    let outcomes = parallel::map(groups.iter(), check);
    let (mut parts, mut skipped) = (Vec::new(), Vec::new());
    for (Group { labels, .. }, outcome) in groups.iter().zip(outcomes) {
        match outcome {
            Ok(part) => parts.push((labels.clone(), part)),
            Err(Error::TooFewSamples(reason)) => {
                skipped.push(format!("'{}' was not checked: {reason}.", labels.join(", ")));
            }
            Err(error) => return Err(located(error, &format!("in '{}': ", labels.join(", ")))),
        }
    }
    if parts.is_empty() {
        too_few!(
            "no group has enough samples to check. {}",
            skipped.first().map_or("", |reason| reason.trim_end_matches('.'))
        );
    }
    let stack = |table: fn(&Qc) -> &Table| {
        Batch::stacked(
            by,
            &Vec::from_iter(parts.iter().map(|(labels, part)| (&labels[..], table(part)))),
        )
    };
    // What holds for every group is said once.
    let gather = |sentences: fn(&Qc) -> &Vec<String>| {
        let is_common =
            |text: &&String| parts.iter().all(|(_, part)| sentences(part).contains(text));
        let common: Vec<_> = sentences(&parts[0].1).iter().filter(is_common).cloned().collect();
        let mut all = skipped.clone();
        for (labels, part) in &parts {
            let apart = sentences(part).iter().filter(|text| !common.contains(text));
            all.extend(apart.map(|text| format!("In '{}': {text}", labels.join(", "))));
        }
        [all, common].concat()
    };
    let (warnings, mut notes) = (gather(|part| &part.warnings), gather(|part| &part.notes));
    notes.sort_by_key(|note| !warnings.contains(note));
    let samples = parts.iter().flat_map(|(_, part)| part.sheet.samples()).cloned().collect();
    Ok(Qc {
        table: stack(|part| &part.table),
        variation: stack(|part| &part.variation),
        flags: parts.iter().flat_map(|(_, part)| part.flags.clone()).collect(),
        warnings,
        notes,
        values: Matrix::new(1, Vec::new()),
        sheet: Sheet::new(samples, Vec::new()),
        files: Vec::new(),
        options: options.clone(),
        parts,
    })
}

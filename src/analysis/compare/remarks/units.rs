//! What a comparison took for its replicates, as notes and in the summary's record.

use crate::analysis::compare::model::Asked;
use crate::analysis::compare::record::NbRecord;
use crate::base::error::quoted;
use crate::base::notes::Notes;
use crate::base::pick;
use crate::methods::nb::Diagnostics;

/// Subjects' estimates that vary this many times as much as the average residual plainly differ.
const NOTABLE_RATIO: f64 = 1.3;
/// One label's samples in two groups are as unlike as two labels', to within this.
const UNRELATED: f64 = 0.8;

/// `names` are those of all the study's samples.
pub(in crate::analysis::compare) fn account(
    asked: &Asked,
    diagnostics: &Diagnostics,
    names: &[String],
    record: &mut NbRecord,
) -> Notes {
    let (mut notes, own) = (Notes::default(), &asked.answerable);
    if own.samples.len() < names.len() {
        record.tested_samples = Some(pick(names, &own.samples));
    }
    if !asked.contrast.assumed_bases.is_empty() {
        notes.state(format!(
            "No reference was named, so fold changes are measured from {}. Choose another level with --condition and --reference.",
            quoted(&asked.contrast.assumed_bases)
        ));
    }
    let responses = diagnostics.moderation.as_ref().and_then(|own| own.responses);
    let Some((responses, subject)) = responses.zip(own.terms.units().name) else { return notes };
    record.response_df = Some(responses.df);
    let note = format!(
        "Each {subject} counts once, however many samples it gave: the test goes by how far their own estimates agree."
    );
    record.notes.push(note.clone());
    notes.state(note);
    if let [column] = &asked.contrast.columns(&asked.terms)[..]
        && asked.contrast.groups.len() > 1
        && responses.over_pooled > NOTABLE_RATIO
        && responses.over_levels > UNRELATED
    {
        notes.warn(format!(
            "The labels in '{subject}' seem to restart in each {column}: samples that share one are alike only \
             within a group. The test allows for that. If they are different individuals, give each its own label, \
             or write (1|{column}:{subject}) in the design, which makes the test more sensitive."
        ));
    }
    notes
}

//! The findings in words. `compare` stores and raises them, so they cannot wait for `present`.

use super::copies::Verdict;
use super::layout::{Layout, Role};
use super::sex::{Sexes, WrongSex};
use super::unused::{Sharing, UnusedColumn};
use super::{Findings, Mismatch, Samples};
use crate::base::error::{Message, message, quoted};
use crate::base::notes::Notes;
use crate::math::order::median;

/// Why a comparison stops, if the replicates are not independent.
pub(super) fn refusal(layout: &Layout, found: &Findings) -> Option<Message> {
    let Message { text, options } = objections(layout, found).next()?;
    let mut refusal = message!(
        [ASSUME_INDEPENDENT],
        "{text}. If the samples are independent after all, {ASSUME_INDEPENDENT} runs the test as it is"
    );
    refusal.options.splice(..0, options);
    Some(refusal)
}

fn objections(layout: &Layout, found: &Findings) -> impl Iterator<Item = Message> {
    let copies = alike(layout, found, Verdict::Copy).map(|names| {
        message!(
            "the counts of {names} agree more closely than counting allows, so one is a copy of \
             the other. Check the table of counts, or leave the copy out of the sample sheet"
        )
    });
    let one_individual = alike(layout, found, Verdict::OneIndividual).map(|names| {
        message!(
            [SUM_BY, PAIR],
            "the samples {names} are far more alike than the other replicates, as if they came \
             from one individual or one library. Name the individual in a column of the sheet, \
             and give that column to {SUM_BY} to add up its samples, or to {PAIR} to keep them apart"
        )
    });
    [repeats(&found.unused.columns), copies, one_individual].into_iter().flatten()
}

/// The pairs of samples that got this verdict.
fn alike(layout: &Layout, found: &Findings, verdict: Verdict) -> Option<String> {
    let pairs = found.copies.pairs.iter().filter(|pair| pair.verdict == verdict);
    let names = pairs.map(|pair| pair.samples.map(|sample| layout.name(sample)));
    listed(names.map(|[a, b]| format!("'{a}' and '{b}'")))
}

/// The objection to the columns that name individuals, led by the likeliest.
fn repeats(columns: &[UnusedColumn]) -> Option<Message> {
    let repeated = columns.iter().filter_map(|column| match column.sharing {
        Sharing::Repeats { is_named, units, correlation } => {
            Some((column, is_named, units, correlation))
        }
        _ => None,
    });
    let mut repeated: Vec<_> = repeated.collect();
    repeated.sort_by_key(|&(column, is_named, units, _)| (!is_named, units, &column.name));
    let (&(UnusedColumn { name, labels, .. }, _, units, correlation), others) =
        repeated.split_first()?;
    let (samples, levels) = (labels.of.len(), labels.members.len());
    let same = match others {
        [] => String::new(),
        _ => {
            format!(" The same holds for {}.", quoted(others.iter().map(|(other, ..)| &other.name)))
        }
    };
    let (grouped, recurring) = match units > levels {
        true => (
            "both it and a group are alike",
            " Some of its labels recur in several groups; if those are different individuals, first give each its own.",
        ),
        false => ("one are alike and lie in the same group", ""),
    };
    Some(message!(
        [PAIR, SUM_BY],
        "the {samples} samples are not independent: they have only {levels} values of '{name}', and \
         those that share {grouped} (correlation {correlation:.2}). Counting each as a replicate \
         would give false calls.{same}{recurring} Use {PAIR} {name} to compare individuals, or \
         {SUM_BY} {name} to add up repeated runs of one sample"
    ))
}

/// A warning for each objection, and then the other findings.
pub(super) fn notes(Samples { layout, reads, .. }: &Samples, found: &Findings) -> Notes {
    let mut notes = Notes::default();
    for Message { text, .. } in objections(layout, found) {
        notes.warn(format!("{}{}.", text[..1].to_uppercase(), &text[1..]));
    }
    let shallow =
        |&sample: &usize| format!("'{}' has only {:.0} reads", layout.name(sample), reads[sample]);
    if let Some(samples) = listed(found.quality.shallow.iter().map(shallow)) {
        notes.warn(format!("{samples}, against a median of {:.0}.", median(reads)));
    }
    for (condition, wrong) in layout.conditions.iter().zip(&found.wrong_conditions) {
        if let Some(check) = mislabelled(layout, condition, wrong, "looks like") {
            notes.warn(format!(
                "{check} Such a sample may be mislabelled or impure, may not have responded, or may \
                 share a batch with the other group."
            ));
        }
    }
    if let (Some(subject), Some(identities)) = (&layout.subject, &found.identities)
        && let Some(wrong) = &identities.mismatches
        && let Some(check) = mislabelled(layout, subject, wrong, "matches")
    {
        let doubt = match wrong.iter().any(|wrong| subject.groups.with(wrong.sample).len() == 2) {
            true => {
                " Where an individual has two samples, the counts cannot say which of them has the wrong label."
            }
            false => "",
        };
        notes.warn(format!("{check}{doubt} Wrong pairs hide real changes."));
    }
    let outlying = |&sample: &usize| {
        format!("'{}' ({:.1} times)", layout.name(sample), found.quality.scatter[sample])
    };
    if let Some(samples) = listed(found.quality.outliers.iter().map(outlying)) {
        notes.state(format!(
            "Some samples lie much further from their replicates than is usual here: {samples}."
        ));
    }
    if let Some(reason) = &found.unused.unmeasured {
        notes.state(format!("What the unused columns explain was not measured, because {reason}."));
    }
    let doubtful = found.unused.columns.iter().filter(|column| column.sharing == Sharing::Doubtful);
    for UnusedColumn { name, .. } in doubtful {
        notes.warn(format!(
            "Samples that share a value of '{name}' are alike and lie in the same group, so they are \
             not quite independent and p-values may be too small. If they come from one individual \
             or batch, --pair {name} allows for that."
        ));
    }
    if let Some(names) = alike(layout, found, Verdict::Suspect) {
        notes.warn(format!(
            "The samples {names} differ by little more than counting noise, unlike the others. \
             If they are one library, check their labels, and add them up with --sum-by."
        ));
    }
    let wrong_sex = |&WrongSex { sample, stated, inferred }: &WrongSex| {
        format!(
            "'{}' is labelled {} but looks {}",
            layout.name(sample),
            stated.word(),
            inferred.word()
        )
    };
    if let Some(Sexes { column, wrong: Some(wrong) }) = &found.sexes
        && let Some(samples) = listed(wrong.iter().map(wrong_sex))
    {
        notes.warn(format!("Check the column '{column}' against XIST and the Y genes: {samples}."));
    }
    notes
}

fn mislabelled(layout: &Layout, role: &Role, wrong: &[Mismatch], verb: &str) -> Option<String> {
    let phrase = |&Mismatch { sample, peer }: &Mismatch| {
        let (name, label) = (layout.name(sample), role.label(sample));
        format!("'{name}' is labelled '{label}' but {verb} '{}'", role.label(peer))
    };
    Some(format!("Check the column '{}': {}.", role.column, listed(wrong.iter().map(phrase))?))
}

/// What could not be checked.
pub(super) fn limits(layout: &Layout, found: &Findings, has_condition: bool) -> Vec<String> {
    let mut limits = Vec::new();
    if let Some(genes) = found.too_few_genes {
        limits.push(format!(
            "Only {genes} genes have enough reads, which is too few to look for wrong labels and outliers."
        ));
    }
    if let (Some(Role { column, .. }), Some(identities)) = (&layout.subject, &found.identities)
        && identities.mismatches.is_none()
    {
        limits.push(format!(
            "Expression does not tell the individuals of '{column}' apart here, so their labels were not checked."
        ));
    }
    if let Some(Sexes { column, wrong: None }) = &found.sexes {
        limits.push(format!(
            "The column '{column}' was not checked, since the counts have no XIST or Y genes of human or mouse."
        ));
    }
    if !has_condition && layout.replicates.members.len() == 1 {
        limits.push(
            "Without --condition, all samples were taken as replicates of each other.".into(),
        );
    }
    limits
}

/// Names the option that adds the column which explains most, among those that are not `named` already.
pub(crate) fn advice(columns: &[UnusedColumn], named: &[&str]) -> Notes {
    let mut notes = Notes::default();
    let columns = columns.iter().filter(|column| !named.contains(&&*column.name));
    let mut large: Vec<_> =
        columns.clone().filter_map(|column| Some((column, column.large_share()?))).collect();
    large.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.name.cmp(&b.0.name)));
    let is_pairs = |column: &UnusedColumn| matches!(column.sharing, Sharing::Pairs { .. });
    let option = |column: &UnusedColumn| {
        format!("{} {}", if is_pairs(column) { "--pair" } else { "--covariate" }, column.name)
    };
    if let [(column, share), others @ ..] = &large[..] {
        let name = &column.name;
        let remedy = match is_pairs(column) {
            true => format!("If it names individuals or blocks, add {}", option(column)),
            false => format!("Unless the treatment itself changes it, add {}", option(column)),
        };
        let others = listed(others.iter().map(|(other, _)| option(other))).map_or(
            String::new(),
            |options| {
                format!(
                    " Other columns also explain much, perhaps of the same variation: {options}."
                )
            },
        );
        notes.warn(format!(
            "The column '{name}' is not in the design, but explains {:.0}% of the variation between \
             replicates, which hides real changes. {remedy}.{others}",
            100.0 * share
        ));
    }
    let slight = columns.filter(|column| is_pairs(column) && column.large_share().is_none());
    if let Some(name) = slight.map(|column| &column.name).min() {
        notes.state(format!(
            "Samples that share a value of '{name}' are alike across the groups. If they come from one \
             individual, --pair {name} gives a more sensitive test."
        ));
    }
    notes
}

/// The first few of these phrases, if there are any.
fn listed(mut phrases: impl Iterator<Item = String>) -> Option<String> {
    const SHOWN: usize = 8;
    let shown = phrases.by_ref().take(SHOWN).reduce(|list, phrase| format!("{list}; {phrase}"))?;
    Some(match phrases.count() {
        0 => shown,
        more => format!("{shown}; and {more} more"),
    })
}

//! What `nb` did, as notes and as the summary's record.

use std::collections::BTreeMap;

use crate::analysis::compare::record::*;
use crate::base::error::quoted;
use crate::base::notes::Notes;
use crate::math::order::ascending;
use crate::methods::nb::{
    Adjusted, Diagnostics, Moderation, NoHiddenVariation, NoisyLibrary, Shift,
};
use crate::model::design::SubjectEffect;

/// A smaller shift of the log2 fold changes, or a smaller share of the calls, goes unremarked.
const NOTABLE_SHIFT: f64 = 0.05;
const NOTABLE_SHARE: f64 = 0.15;
const NOTABLE_CALLS: usize = 10;
const NOTABLE_VARIANCE_RATIO: f64 = 1.2;
/// So many times the calls of the classical test draw a warning.
const NOTABLE_GAIN: usize = 10;

/// What the diagnostics alone do not say.
pub struct Context<'a> {
    pub samples: &'a [String],
    /// The column of individuals, and how the fit treats them.
    pub subjects: Option<(&'a str, SubjectEffect)>,
    /// The source of scores from earlier studies, and how many genes have them.
    pub known: Option<&'a (String, usize)>,
    /// The condition, if its effect is averaged over other terms.
    pub averaged: Option<&'a str>,
    pub matches: Vec<FactorMatch>,
    /// Each with the number of calls without it.
    pub omitted: Vec<(OmittedColumn, usize)>,
}

/// The record and the notes.
pub fn account(diagnostics: &Diagnostics, context: Context) -> (NbRecord, Notes) {
    let (mut notes, names) = (Notes::default(), context.samples);
    let moderation = diagnostics.moderation.as_ref();
    let subjects = context.subjects.map(|(column, effect)| {
        let correlation = moderation.and_then(|own| own.subject_correlation);
        note_subjects(column, effect, correlation, &mut notes);
        SubjectRecord { effect, correlation }
    });
    if moderation.is_none() {
        notes.warn(
            "The dispersion was assumed, so the p-values are only as good as that assumption.",
        );
    }
    let known_variability =
        context.known.zip(moderation).and_then(|(known, own)| variability(known, own, &mut notes));
    let mut hidden_variation = choice(&diagnostics.hidden, &mut notes);
    if let (Ok(adjusted), [_, ..]) = (&diagnostics.hidden, &diagnostics.factors[..]) {
        note_factors(diagnostics, &context, &mut notes);
        let scores = |sample: usize| {
            diagnostics.factors.iter().map(|factor| factor.scores[sample]).collect()
        };
        hidden_variation.found = Some(FactorRecord {
            spread: adjusted.spread,
            factors: diagnostics.factor_shares.len(),
            variance_shares: diagnostics.factor_shares.clone(),
            scores: BySample(names.iter().cloned().zip((0..).map(scores)).collect()),
            matches: context.matches,
        });
    }
    for (omitted, calls) in &context.omitted {
        let OmittedColumn { column, surviving_calls, surviving_classical_calls } = omitted;
        let survivors = match (surviving_calls, surviving_classical_calls) {
            (0, _) => format!("no call survives, of the {calls} here"),
            (some, 0) => format!(
                "no call survives the classical test, and only {some} of the {calls} calls survive the default one"
            ),
            (some, _) => format!("only {some} of the {calls} calls survive"),
        };
        notes.warn(format!(
            "The column '{column}' is not in the design, but it affects the counts and is unevenly spread over the groups. \
             With it as a covariate, {survivors}. Add --covariate {column}, unless the treatment itself changes it."
        ));
    }
    diagnostics.shift.inspect(|shift| {
        note_shift(
            shift,
            hidden_variation.choice.as_ref().map_or(0.0, |own| own.recentred),
            &mut notes,
        )
    });
    let record = NbRecord {
        residual_df: diagnostics.residual_df,
        hidden_variation,
        variances: moderation.map(|own| variances(own, names, &mut notes)),
        classical: None,
        tested_samples: None,
        response_df: None,
        known_variability,
        subjects,
        shift: diagnostics.shift.map(|shift| shift.log2),
        omitted_columns: context.omitted.into_iter().map(|(column, _)| column).collect(),
        notes: notes.facts.clone(),
    };
    // These bear on what the result means.
    if let Some((column, SubjectEffect::Unused)) = context.subjects {
        notes.state(format!("Too few values of '{column}' have more than one sample, so the samples were taken as independent."));
    }
    if let Some(condition) = context.averaged {
        notes.state(format!(
            "The effect of '{condition}' is averaged over the terms it interacts with; --contrast gives it at one level."
        ));
    }
    (record, notes)
}

/// The caution that the `calls` may follow a hidden factor. It is a warning where the classical test finds few of them.
pub fn caution(record: &NbRecord, calls: usize, notes: &mut Notes) {
    let hidden = &record.hidden_variation;
    let along = hidden.choice.as_ref().filter(|own| {
        hidden.share < 1.0
            && own.calls_along_factors >= NOTABLE_CALLS
            && own.calls_along_factors as f64 >= NOTABLE_SHARE * own.plain_calls as f64
    });
    let along = along.map(|own| {
        format!(
            "{:.0}% of the calls lie along a pattern that also varies between replicates. A treatment can do that, and so can \
             an unrecorded batch or cell mix that leans toward one group; the counts cannot tell which.",
            100.0 * own.calls_along_factors as f64 / own.plain_calls as f64
        )
    });
    match record.classical.filter(|own| calls >= NOTABLE_GAIN * own.significant.max(1)) {
        None => notes.facts.extend(along),
        Some(classical) => notes.warn(format!(
            "{calls} genes are called here, and {} by the classical test (--hidden-variation off). {} Confirm the \
             genes that matter in new samples.",
            classical.significant,
            along.as_deref().unwrap_or("The rest rely on what was learnt from other genes and earlier studies.")
        )),
    }
}

fn note_subjects(column: &str, effect: SubjectEffect, correlation: Option<f64>, notes: &mut Notes) {
    let why = match effect {
        SubjectEffect::Fixed | SubjectEffect::Unused => return,
        SubjectEffect::RandomAsAsked => "",
        SubjectEffect::RandomForMissedVisits => {
            ", because some lack a sample, so the samples without a partner count too"
        }
        SubjectEffect::RandomBetweenSubjects => {
            ", because the question compares them with each other"
        }
    };
    notes.state(format!(
        "The individuals in '{column}' are a random effect{why}. For a typical gene, the samples of one individual have a correlation of {:.2}.",
        correlation.unwrap_or(0.0)
    ));
}

fn variability(
    (source, genes): &(String, usize),
    moderation: &Moderation,
    notes: &mut Notes,
) -> Option<VariabilityRecord> {
    let Moderation { prior_df, unscored_prior_df, .. } = *moderation;
    if prior_df == unscored_prior_df {
        return None;
    }
    // The variance of a log variance is the trigamma function of half its degrees of freedom.
    let spread = |df: f64| 2.0 / df + 2.0 / df.powi(2) + 4.0 / 3.0 / df.powi(3);
    let explained = (1.0 - spread(prior_df) / spread(unscored_prior_df)).max(0.0);
    let studies = match source.as_str() {
        "human" | "mouse" => format!("Earlier {source} studies"),
        file => format!("The earlier studies in {file}"),
    };
    notes.state(format!(
        "{studies} tell how variable {genes} of the tested genes are. That explains {:.0}% of the differences in variability between genes here.",
        100.0 * explained
    ));
    Some(VariabilityRecord {
        source: source.clone(),
        genes: *genes,
        explained,
        prior_df_without: unscored_prior_df,
    })
}

fn choice(hidden: &Result<Adjusted, NoHiddenVariation>, notes: &mut Notes) -> HiddenRecord {
    let reason = match hidden {
        Err(NoHiddenVariation::Off) => {
            return HiddenRecord { reason: "it was not looked for".into(), ..Default::default() };
        }
        Err(NoHiddenVariation::TooFewReplicates) => {
            "there are too few replicates to learn it from".into()
        }
        Err(NoHiddenVariation::TooFewGenes) => {
            "too few genes have enough reads to learn it from".into()
        }
        Err(NoHiddenVariation::NoneFound) => {
            "the genes vary independently between replicates".into()
        }
        Ok(own) if own.share == 0.0 && own.adjusted_calls >= own.classical_calls => {
            "it would find next to nothing more".into()
        }
        Ok(own) => format!(
            "at an FDR of 5%, the adjusted test calls {} genes and the classical test {}",
            own.adjusted_calls, own.classical_calls
        ),
    };
    let share = hidden.as_ref().map_or(0.0, |own| own.share);
    let extent = match share {
        0.0 => "Not adjusted".to_owned(),
        1.0 => "Adjusted".to_owned(),
        _ => format!("Adjusted in part ({:.0}%)", 100.0 * share),
    };
    notes.state(format!("{extent} for hidden variation between samples: {reason}."));
    let mut record = HiddenRecord { adjusted: share > 0.0, share, reason, ..Default::default() };
    let Ok(Adjusted {
        plain_calls,
        adjusted_calls,
        calls_along_factors,
        error_ratio,
        recentred,
        ..
    }) = *hidden
    else {
        return record;
    };
    if recentred.abs() >= NOTABLE_SHIFT {
        notes.state(format!("The adjustment moved all log2 fold changes by {:+.2}, so that the unchanged genes centre on zero.", -recentred));
    }
    record.error_ratio = record.adjusted.then_some(error_ratio);
    HiddenRecord {
        choice: Some(ChoiceRecord { plain_calls, adjusted_calls, calls_along_factors, recentred }),
        ..record
    }
}

fn note_factors(diagnostics: &Diagnostics, context: &Context, notes: &mut Notes) {
    let order = ascending(&diagnostics.factors[0].scores);
    let mut note = format!(
        "The largest hidden factor holds {:.0}% of the variation between replicates. It is highest in '{}' and lowest in '{}'.",
        100.0 * diagnostics.factor_shares[0],
        context.samples[order[order.len() - 1]],
        context.samples[order[0]]
    );
    for FactorMatch { factor, column, r_squared } in &context.matches {
        let which = if *factor == 1 { "It".to_owned() } else { format!("Factor {factor}") };
        note += &format!(
            " {which} follows the column '{column}', which explains {:.0}% of it.",
            100.0 * r_squared
        );
    }
    notes.state(note);
}

fn note_shift(
    &Shift { log2, calls, calls_in_the_bulk }: &Shift,
    recentred: f64,
    notes: &mut Notes,
) {
    if log2.abs() >= NOTABLE_SHIFT
        && calls_in_the_bulk >= NOTABLE_CALLS
        && calls_in_the_bulk as f64 >= NOTABLE_SHARE * calls as f64
    {
        let remedy = match recentred / log2 {
            0.75.. => format!(
                "The adjustment took {recentred:+.2} out. Sizes from spike-ins or stable genes, given with --library-size, would settle it."
            ),
            _ => format!(
                "Give sizes from spike-ins or stable genes with --library-size, or test beyond the shift with --min-lfc {:.2}.",
                log2.abs()
            ),
        };
        notes.warn(format!(
            "After normalisation, most genes are shifted by {log2:+.2} log2 rather than centred on zero. That alone could explain {calls_in_the_bulk} \
             of the {calls} unadjusted calls. Normalisation is misled in this way when many genes change in one direction. {remedy}"
        ));
    }
}

fn variances(moderation: &Moderation, names: &[String], notes: &mut Notes) -> VarianceRecord {
    if let Some(ratio) =
        moderation.group_variance_ratio.filter(|&ratio| ratio >= NOTABLE_VARIANCE_RATIO)
    {
        notes.state(format!(
            "The samples that carry this comparison vary {ratio:.1} times as much as the study's average, and the tests allow for that."
        ));
    }
    note_libraries(&moderation.noisy_libraries, names, notes);
    let outliers = names.iter().cloned().zip(moderation.outliers.iter().copied());
    let wild_counts: BTreeMap<_, _> = outliers.filter(|(_, count)| *count > 0).collect();
    if let Some((name, most)) = wild_counts.iter().max_by_key(|(_, count)| **count) {
        notes.state(match wild_counts.values().sum() {
            1usize => format!("One gene had an outlying count, in '{name}', and was tested without it."),
            total => format!("{total} genes each had one outlying count, and were tested without it. '{name}' had the most, {most}."),
        });
    }
    let library = |own: &NoisyLibrary| LibraryRecord {
        sample: names[own.sample].clone(),
        variance: own.variance,
        weight: own.weight,
    };
    VarianceRecord {
        median_dispersion: moderation.median_dispersion,
        prior_df: moderation.prior_df,
        noisy_libraries: moderation.noisy_libraries.iter().map(library).collect(),
        wild_counts,
    }
}

fn note_libraries(libraries: &[NoisyLibrary], names: &[String], notes: &mut Notes) {
    let Some(worst) = libraries.first() else { return };
    let name = |own: &NoisyLibrary| &names[own.sample];
    let mut warning = format!(
        "These libraries are noisy, with up to {:.1} times the typical variance: {}.",
        worst.variance,
        quoted(libraries.iter().map(name))
    );
    if worst.is_paired {
        warning += " Within a pair, either sample may be the cause.";
    }
    if worst.follows_effects {
        warning += " The first differs in the same genes as the groups do, so check its labels.";
    }
    let lighter: Vec<_> = libraries.iter().filter(|own| own.weight < 1.0).collect();
    notes.warn(match lighter.len() {
        0 => format!("{warning} None was given less weight."),
        all if all == libraries.len() => format!("{warning} Each was given less weight."),
        _ => {
            format!("{warning} Less weight was given to {}.", quoted(lighter.into_iter().map(name)))
        }
    });
}

//! The fits that a study's questions need: of all its samples, or of the few that carry a comparison.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use super::model::Asked;
use super::prepared::Prepared;
use crate::analysis::options::{HiddenVariation, Normalization, Options};
use crate::base::error::too_few;
use crate::base::runtime::Progress;
use crate::base::{group, parallel, pick};
use crate::methods::{Observations, Status, nb};
use crate::model::design::{Answerable, Design, SubjectEffect, Terms};
use crate::model::filter;
use crate::model::normalize::Sizes;
use crate::model::variability::{self, KnownVariability};
use crate::{Matrix, Result};

/// Makes each fit when a question first needs it, and keeps those that questions share.
pub(super) struct Fits {
    settings: nb::Settings<'static>,
    known: Option<KnownVariability>,
    /// Each sample's group, within which its noise is judged.
    groups: Vec<usize>,
    /// The samples of each subject.
    subjects: Vec<Vec<usize>>,
    /// The design of all samples with its largest factor as blocks, which costs O(samples) to fit.
    blocked: Design,
    /// Its fit, in which a few samples find the others.
    whole: Mutex<Option<Arc<nb::Fit>>>,
    /// The fits for questions that all samples carry.
    of_all: Mutex<Vec<(Design, Arc<nb::Fit>)>>,
}

/// A test, and the rows of the counts that it is about.
pub(super) struct Tested {
    pub outcome: nb::Outcome,
    pub rows: Vec<usize>,
}

const UNPOISONED: &str = "nothing panics under this lock";

impl Fits {
    /// Starts on the design of the `first` question, if that is known and has all the samples.
    pub fn new(
        prepared: &mut Prepared,
        options: &Options,
        terms: &Terms,
        blocked: Design,
        first: Option<Answerable>,
        progress: &Progress,
    ) -> Result<Self> {
        let mut hidden_variation =
            options.hidden_variation.unwrap_or_default() == HiddenVariation::Auto;
        let mut variability = options.variability();
        // The residuals of alike replicates are no fair picture of the contrast, so nothing is learnt from them.
        if prepared.has_alike_replicates && hidden_variation && options.dispersion.is_none() {
            prepared.notes.state(
                "Some replicates are far more alike than the others, so hidden variation was not looked for.",
            );
            hidden_variation = false;
            variability = options.variability.as_deref().unwrap_or("off");
        }
        let sizes_are_given = options.usage
            || matches!(options.scaling.normalization(), None | Some(Normalization::None));
        let settings = nb::Settings {
            dispersion: options.dispersion,
            hidden_variation,
            sizes_are_given,
            ..Default::default()
        };
        let groups = match &options.condition {
            Some(column) => group(prepared.study.sheet.column(column)?).1,
            None => terms.groups(),
        };
        let (prepared, whole, of_all) = (&*prepared, Mutex::default(), Mutex::default());
        let subjects = terms.units().members;
        let mut fits = Self { settings, known: None, groups, subjects, blocked, whole, of_all };
        let first =
            first.filter(|own| own.samples.len() == fits.groups.len()).map(|own| own.design);
        // Both the first steps of a fit and its priors leave a core free for looking up the genes.
        let (fit, known) = parallel::join(
            || {
                first
                    .as_ref()
                    .map(|design| fits.start(prepared, design, hidden_variation, progress))
            },
            || variability::known(&prepared.study, &prepared.rows, variability),
        );
        let fit = fit.transpose()?;
        fits.known = known?;
        let finish = |fit| fits.finish(fit, prepared, hidden_variation);
        let fit = parallel::join(|| fit.map(finish), || prepared.gene_names()).0;
        fits.of_all = Vec::from_iter(first.zip(fit)).into();
        Ok(fits)
    }

    pub fn blocked(&self) -> &Design {
        &self.blocked
    }

    /// The source of the scores from earlier studies, and how many of the genes in `rows` have them.
    pub fn known(&self, prepared: &Prepared, rows: &[usize]) -> Option<(String, usize)> {
        let known = self.known.as_ref()?;
        let mut rows = rows.iter().peekable();
        let tested = prepared
            .rows
            .iter()
            .zip(&known.scores[0])
            .filter(|own| rows.next_if_eq(&own.0).is_some());
        Some((known.source.clone(), tested.filter(|(_, score)| !score.is_nan()).count()))
    }

    /// Tests the contrast on the samples that carry it.
    pub fn test(&self, prepared: &Prepared, asked: &Asked, progress: &Progress) -> Result<Tested> {
        let Answerable { samples, terms, design, subjects, .. } = &asked.answerable;
        if samples.len() == self.groups.len() {
            let fit = self.of_all(prepared, design, progress)?;
            let outcome = test(&fit, prepared.observations(), asked, progress)?;
            return Ok(Tested { outcome, rows: prepared.rows.clone() });
        }
        let (counts, sizes, genes) = select(prepared, samples)?;
        if genes.is_empty() {
            too_few!(
                "the samples that are compared have no reads in any gene that passed the filter"
            );
        }
        let observations = Observations { matrix: &counts, sizes: &sizes, rows: &genes };
        // Subjects that the few leave out of their design would put other residuals in their place.
        let has_others =
            self.settings.dispersion.is_none() && *subjects != Some(SubjectEffect::Unused);
        let whole = has_others.then(|| self.whole(prepared, progress)).transpose()?;
        let settings = nb::Settings {
            groups: &group(pick(&self.groups, samples)).1,
            subjects: &terms.units().members,
            whole: whole.as_deref().map(|fit| nb::Whole { fit, samples, genes: &genes }),
            ..self.settings
        };
        let mut fit =
            nb::Fit::new(observations, &sizes.base_means(&counts), design, settings, progress)?;
        let mut scores = Cow::from(self.scores(prepared));
        let visits = (*subjects == Some(SubjectEffect::Unused)
            && settings.hidden_variation
            && settings.dispersion.is_none())
        .then(|| asked.answerable.other_visits(&asked.terms));
        if let Some((samples, design)) = visits.flatten() {
            let own = self.variability_in(prepared, &samples, &design, progress)?;
            scores.to_mut().insert(0, own);
        }
        fit.go_beyond_classical(&scores, settings.hidden_variation, &genes);
        Ok(Tested {
            outcome: test(&fit, observations, asked, progress)?,
            rows: pick(&prepared.rows, &genes),
        })
    }

    /// Each gene's log variance in other samples, as a score like those of earlier studies.
    fn variability_in(
        &self,
        prepared: &Prepared,
        samples: &[usize],
        design: &Design,
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let (counts, sizes, genes) = select(prepared, samples)?;
        let mut scores = vec![0.0; counts.height()];
        if !genes.is_empty() {
            let settings = nb::Settings { groups: &vec![0; samples.len()], ..Default::default() };
            let observations = Observations { matrix: &counts, sizes: &sizes, rows: &genes };
            let fit =
                nb::Fit::new(observations, &sizes.base_means(&counts), design, settings, progress)?;
            genes.iter().zip(fit.log_variances()).for_each(|(&gene, log)| scores[gene] = log);
        }
        // A gene has all the scores or none.
        for (score, known) in scores.iter_mut().zip(self.scores(prepared).iter().take(1).flatten())
        {
            *score = if known.is_nan() { f64::NAN } else { *score };
        }
        Ok(scores)
    }

    /// The fit of a design of all samples.
    pub fn of_all(
        &self,
        prepared: &Prepared,
        design: &Design,
        progress: &Progress,
    ) -> Result<Arc<nb::Fit>> {
        let kept = || self.of_all.lock().expect(UNPOISONED);
        // Another reference gives other columns, in which a contrast has other weights.
        if let Some((_, fit)) = kept().iter().find(|(fitted, _)| fitted == design) {
            return Ok(fit.clone());
        }
        let hidden_variation = self.settings.hidden_variation;
        let fit = self.start(prepared, design, hidden_variation, progress)?;
        let fit = self.finish(fit, prepared, hidden_variation);
        kept().push((design.clone(), fit.clone()));
        Ok(fit)
    }

    fn whole(&self, prepared: &Prepared, progress: &Progress) -> Result<Arc<nb::Fit>> {
        // No lock is held during a fit: a thread that waits in one takes up other questions.
        if let Some(fit) = self.whole.lock().expect(UNPOISONED).clone() {
            return Ok(fit);
        }
        let fit =
            self.finish(self.start(prepared, &self.blocked, false, progress)?, prepared, false);
        Ok(self.whole.lock().expect(UNPOISONED).get_or_insert(fit).clone())
    }

    fn start(
        &self,
        prepared: &Prepared,
        design: &Design,
        hidden_variation: bool,
        progress: &Progress,
    ) -> Result<nb::Fit> {
        let base_means =
            prepared.stand_in.as_ref().map_or(&prepared.base_means[..], |own| &own.base_means);
        let Self { groups, subjects, .. } = self;
        let settings = nb::Settings { groups, subjects, hidden_variation, ..self.settings };
        nb::Fit::new(prepared.observations(), base_means, design, settings, progress)
    }

    fn finish(
        &self,
        mut fit: nb::Fit,
        prepared: &Prepared,
        hidden_variation: bool,
    ) -> Arc<nb::Fit> {
        let genes = Vec::from_iter(0..prepared.rows.len());
        fit.go_beyond_classical(self.scores(prepared), hidden_variation, &genes);
        fit.into()
    }

    /// The covariates of the prior that hold for any samples.
    fn scores<'a>(&'a self, prepared: &'a Prepared) -> &'a [Vec<f64>] {
        let of_shares = prepared.stand_in.as_ref().map_or(&[][..], |own| &own.scores);
        self.known.as_ref().map_or(of_shares, |known| &known.scores)
    }
}

/// The tested genes' counts and sizes in some samples, and the genes that have reads there.
fn select(prepared: &Prepared, samples: &[usize]) -> Result<(Matrix, Sizes, Vec<usize>)> {
    let all = prepared.observations();
    let counts = all.matrix.try_select(all.rows, samples)?;
    let genes = filter::none(&counts);
    Ok((counts, all.sizes.select(all.rows, samples)?, genes))
}

/// Tests the contrast in a fit of the `observations` of its answerable design.
fn test(
    fit: &nb::Fit,
    observations: Observations,
    asked: &Asked,
    progress: &Progress,
) -> Result<nb::Outcome> {
    let Answerable { samples, terms, subjects, weights, .. } = &asked.answerable;
    let own = |(_, group): &(String, Vec<usize>)| {
        group.iter().filter_map(|sample| samples.binary_search(sample).ok()).collect()
    };
    let groups: Vec<Vec<_>> = asked.contrast.groups.iter().map(own).collect();
    let units = terms.units();
    let has_subjects = units.name.is_some() && *subjects != Some(SubjectEffect::Unused);
    let test = nb::Test {
        weights,
        min_lfc: asked.options.question.min_lfc.unwrap_or(0.0),
        groups: &groups,
        subjects: if has_subjects { &units.members } else { &[] },
        with_coordinates: asked.with_residuals,
    };
    let mut outcome = fit.test(observations, test, progress)?;
    // A cell with no reads can take any fold change, and so can an average over it.
    let cells = asked.contrast.crossings(terms);
    for (gene, status) in outcome.findings.status.iter_mut().enumerate() {
        let is_empty = |samples: &Vec<usize>| {
            samples.iter().all(|&sample| observations.counts(gene)[sample] == 0.0)
        };
        if cells.iter().any(is_empty) && *status == Status::Ok {
            *status = Status::ZeroGroup;
        }
    }
    Ok(outcome)
}

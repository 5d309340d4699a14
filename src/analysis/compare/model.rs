//! A negative-binomial fit that can answer several questions.

use std::sync::{Arc, Mutex};

use super::comparison::Conclusion;
use super::prepared::{Levels, Prepared};
use super::record::FitRecord;
use super::{Comparison, Direction, GeneResiduals, remarks};
use crate::analysis::options::{Filter, HiddenVariation, Method, Normalization, Options, Question};
use crate::base::error::{misuse, too_few};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::methods::{Observations, Status, nb};
use crate::model::design::{Contrast, Design, SubjectEffect, Terms};
use crate::model::variability;
use crate::study::Study;
use crate::{Result, Table};

/// A study fitted by `nb`, ready to test any contrast.
pub struct Model {
    pub(super) prepared: Prepared,
    options: Options,
    terms: Terms,
    design: Design,
    subjects: Option<SubjectEffect>,
    /// The source of the scores from earlier studies, and how many genes have them.
    known: Option<(String, usize)>,
    fit: nb::Fit,
    /// The last fit that a question needed beside this one, as one between subjects may.
    other: Mutex<Option<Arc<Model>>>,
}

/// A question, put in the terms of a design that can answer it.
struct Asked {
    options: Options,
    terms: Terms,
    contrast: Contrast,
    direction: Direction,
    design: Design,
    subjects: Option<SubjectEffect>,
}

impl Model {
    /// Filters, normalises and fits, for [`Model::test`] to use any number of times.
    pub fn fit(study: Arc<Study>, options: &Options, progress: &Progress) -> Result<Self> {
        options.check_model()?;
        if options.method() != Method::Nb {
            misuse!([METHOD], "only {METHOD} nb gives a reusable fit");
        }
        Self::new(study, options, false, progress)
    }

    /// The fit that suits the question in `options`. One that cannot be answered fails before the work.
    pub fn fit_for(study: Arc<Study>, options: &Options, progress: &Progress) -> Result<Self> {
        Self::new(study, options, true, progress)
    }

    fn new(
        study: Arc<Study>,
        options: &Options,
        for_its_question: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let mut notes = Notes::default();
        let terms = Terms::new(&study.sheet, options.specification(), &mut notes)?;
        let contrast = for_its_question
            .then(|| contrast(&study, &terms, options))
            .transpose()?
            .map(|own| own.0);
        let condition = options.condition.as_deref();
        let (design, subjects) =
            Design::choose(&terms, condition, contrast.as_ref(), options.dispersion.is_none())?;
        let condition = condition.map(|column| study.sheet.factor(column)).transpose()?;
        let estimable = contrast.map(|contrast| design.express(&terms, &contrast)).transpose();
        // Too few samples also make terms clash, and are then the more useful thing to say.
        let unreplicated =
            condition.as_ref().is_some_and(|factor| factor.levels.len() == factor.codes.len());
        if design.residual_df() == 0
            && options.dispersion.is_none()
            && (unreplicated || estimable.is_ok())
        {
            too_few!(
                [METHOD, DISPERSION],
                "there are no replicates: the design {} has as many coefficients as there are samples. \
                 Drop a term, or compare the libraries as they are with {METHOD} poisson-lrt, audic-claverie or \
                 compound-poisson, or assume a {DISPERSION}",
                terms.formula()
            );
        }
        estimable?;
        let smallest_group = match &condition {
            Some(factor) => {
                (0..factor.levels.len()).map(|level| factor.samples(level).len()).min().unwrap_or(1)
                    as f64
            }
            None => design.marginal.as_deref().unwrap_or(&design).smallest_group(),
        };
        let groups = condition.map_or_else(|| terms.groups(), |factor| factor.codes);
        let mut prepared = Prepared::new(study, options, smallest_group, notes, progress)?;
        // The residuals of alike replicates are no fair picture of the contrast, so nothing is learnt from them.
        let mut hidden_variation =
            options.hidden_variation.unwrap_or_default() == HiddenVariation::Auto;
        let mut variability = options.variability();
        if prepared.has_alike_replicates && hidden_variation && options.dispersion.is_none() {
            prepared.notes.state(
                "Some replicates are far more alike than the others, so hidden variation was not looked for.",
            );
            hidden_variation = false;
            variability = options.variability.as_deref().unwrap_or("off");
        }
        let settings = nb::Settings {
            dispersion: options.dispersion,
            hidden_variation,
            sizes_are_given: matches!(
                options.scaling.normalization(),
                None | Some(Normalization::None)
            ),
            groups: &groups,
        };
        let (fit, known) = rayon::join(
            || {
                nb::Fit::new(
                    prepared.observations(),
                    &prepared.base_means,
                    &design,
                    settings,
                    progress,
                )
            },
            || variability::known(&prepared.study, &prepared.rows, variability),
        );
        let (mut fit, (known, scores)) =
            (fit?, known?.map(|own| ((own.source, own.genes), own.scores)).unzip());
        // Learning the priors leaves a core free.
        rayon::join(|| fit.inform(scores.unwrap_or_default(), settings), || prepared.gene_names());
        Ok(Self {
            prepared,
            options: options.clone(),
            terms,
            design,
            subjects,
            known,
            fit,
            other: Mutex::default(),
        })
    }

    /// Would [`Model::fit_for`] make this very fit for `question`?
    pub fn serves(&self, question: &Question) -> bool {
        let filters_alike = self.options.filter != Some(Filter::Chung)
            || question.reference == self.options.question.reference;
        filters_alike && self.ask(question).is_ok_and(|asked| asked.design.is_like(&self.design))
    }

    fn ask(&self, question: &Question) -> Result<Asked> {
        let mut options = Options { question: question.clone(), ..self.options.clone() };
        options.question.reference =
            question.reference.clone().or(self.options.question.reference.clone());
        options.check()?;
        let mut terms = self.terms.clone();
        terms.set_reference(options.specification())?;
        let (contrast, direction) = contrast(&self.prepared.study, &terms, &options)?;
        let (design, subjects) = Design::choose(
            &terms,
            options.condition.as_deref(),
            Some(&contrast),
            options.dispersion.is_none(),
        )?;
        Ok(Asked { options, terms, contrast, direction, design, subjects })
    }

    /// Tests one contrast, or several jointly.
    pub fn test(&self, question: &Question, progress: &Progress) -> Result<Comparison> {
        let asked = self.ask(question)?;
        if asked.design.is_like(&self.design) {
            return self.answer(asked, progress);
        }
        let other = || self.other.lock().expect("nothing panics under this lock");
        let kept = other().clone().filter(|model| asked.design.is_like(&model.design));
        let model = match kept {
            Some(model) => model,
            None => Self::fit_for(self.prepared.study.clone(), &asked.options, progress)?.into(),
        };
        *other() = Some(model.clone());
        model.answer(asked, progress)
    }

    fn outcome(&self, asked: &Asked, progress: &Progress) -> Result<nb::Outcome> {
        let Asked { options, terms, contrast, .. } = asked;
        let min_lfc = options.question.min_lfc.unwrap_or(0.0);
        if min_lfc > 0.0 && contrast.labels.len() > 1 {
            misuse!([MIN_LFC], "{MIN_LFC} applies to one difference, not to a joint test");
        }
        let groups: Vec<_> = contrast.groups.iter().map(|(_, samples)| samples.clone()).collect();
        let test =
            nb::Test { weights: &self.design.express(terms, contrast)?, min_lfc, groups: &groups };
        let mut outcome = self.fit.test(self.prepared.observations(), test, progress)?;
        mark_empty_cells(
            self.prepared.observations(),
            &contrast.crossings(terms),
            &mut outcome.findings.status,
        );
        Ok(outcome)
    }

    fn answer(&self, asked: Asked, progress: &Progress) -> Result<Comparison> {
        let nb::Outcome {
            findings,
            classical_changes,
            classical_p_values,
            diagnostics,
            coordinates,
        } = self.outcome(&asked, progress)?;
        let (Asked { options, terms, contrast, .. }, study) = (&asked, &self.prepared.study);
        let roles = terms.roles();
        let review = self.prepared.unused.review(
            &self.prepared,
            options,
            &diagnostics,
            &findings.p_value,
            progress,
        )?;
        let context = remarks::nb::Context {
            samples: &study.counts.samples,
            subjects: roles.subject.as_deref().zip(asked.subjects),
            known: self.known.as_ref(),
            averaged: options
                .condition
                .as_deref()
                .filter(|name| options.question.contrast.is_empty() && terms.interacts(name)),
            matches: review.matches,
            omitted: review.omitted,
        };
        let (record, mut notes, tables) = remarks::nb::account(&diagnostics, context);
        notes.extend(review.notes);
        let residuals = coordinates.map(|own| GeneResiduals {
            rows: self.prepared.rows.clone(),
            statistics: own.statistics,
            coordinates: own.residuals,
            df: own.df,
        });
        let conclusion = Conclusion {
            findings,
            classical: Some([classical_changes, classical_p_values]),
            fit: FitRecord::Nb(record.into()),
            notes,
            tables,
            residuals,
        };
        let direction = Direction {
            design: Some(terms.formula_with(asked.subjects)),
            contrast: contrast.labels.clone(),
            columns: roles,
            tested_columns: contrast.columns(terms),
            ..asked.direction.clone()
        };
        Ok(Comparison::new(&self.prepared, options, direction, &contrast.groups, conclusion))
    }

    /// Each tested gene's deviance and maximum-likelihood log2 coefficients, apart from the blocks.
    pub fn coefficients(&self, progress: &Progress) -> Result<Table> {
        let ids = self.prepared.study.counts.genes.pick(&self.prepared.rows);
        let (names, weights): (Vec<_>, Vec<_>) =
            self.design.coefficients(&self.terms).into_iter().unzip();
        let (deviances, coefficients) =
            self.fit.maximum_likelihood(self.prepared.observations(), &weights, progress)?;
        let table = Table::default().with("gene_id", ids).with("deviance", deviances);
        Ok(names
            .into_iter()
            .zip(coefficients)
            .fold(table, |table, (name, values)| table.with(name, values)))
    }
}

impl std::fmt::Display for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (genes, samples) = (self.prepared.rows.len(), self.design.samples());
        write!(
            out,
            "nb fit of {} to {genes} genes in {samples} samples",
            self.terms.formula_with(self.subjects)
        )
    }
}

fn contrast(study: &Study, terms: &Terms, options: &Options) -> Result<(Contrast, Direction)> {
    if options.question.contrast.is_empty()
        && let Some(levels) = Levels::new(study, options)?
    {
        return Ok((
            Contrast::between(terms, levels.column, levels.reference, levels.target)?,
            Direction::between(&levels),
        ));
    }
    let contrast = Contrast::parse(terms, &options.question.contrast)?;
    let direction = Direction::of_contrast(&contrast, terms, options);
    Ok((contrast, direction))
}

/// A cell with no reads can take any fold change, and so can an average over it.
fn mark_empty_cells(observations: Observations, cells: &[Vec<usize>], statuses: &mut [Status]) {
    for (gene, status) in statuses.iter_mut().enumerate() {
        let is_empty = |samples: &Vec<usize>| {
            samples.iter().all(|&sample| observations.counts(gene)[sample] == 0.0)
        };
        if cells.iter().any(is_empty) && *status == Status::Ok {
            *status = Status::ZeroGroup;
        }
    }
}

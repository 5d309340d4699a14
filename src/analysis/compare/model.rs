//! A study that `nb` can ask several questions of.

use std::sync::{Arc, Mutex};

use super::comparison::Conclusion;
use super::fits::{Fits, Tested};
use super::prepared::{Levels, Prepared};
use super::record::FitRecord;
use super::{Comparison, Direction, GeneResiduals, remarks};
use crate::analysis::options::{Filter, Method, Options, Question};
use crate::base::error::{misuse, too_few};
use crate::base::notes::Notes;
use crate::base::pick;
use crate::base::runtime::Progress;
use crate::methods::nb;
use crate::model::design::{Answerable, Asking, Contrast, Design, Terms};
use crate::study::Study;
use crate::{Result, Table, Texts};

/// A study that is filtered and normalised for `nb`, ready to test any contrast.
pub struct Model {
    pub(super) prepared: Prepared,
    options: Options,
    terms: Terms,
    /// The size of group that the filter went by.
    smallest_group: f64,
    fits: Fits,
    /// The same study for questions that need another filter.
    refiltered: Mutex<Vec<Arc<Model>>>,
}

/// A question, put in the terms of a design that can answer it.
pub(super) struct Asked {
    pub options: Options,
    pub terms: Terms,
    pub contrast: Contrast,
    pub answerable: Answerable,
    /// Whether the result is to keep its residuals.
    pub with_residuals: bool,
    direction: Direction,
    smallest_group: f64,
}

impl Model {
    /// Filters, normalises and checks the samples, for [`Model::test`] to use any number of times.
    pub fn fit(study: Arc<Study>, options: &Options, progress: &Progress) -> Result<Self> {
        options.check_model()?;
        if options.method() != Method::Nb {
            misuse!([METHOD], "only {METHOD} nb gives a reusable fit");
        }
        Self::new(study, options, false, progress)
    }

    /// The model that suits the question in `options`. One that cannot be answered fails before the work.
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
        let blocked = Design::fixed(&terms, None, None)?;
        let ask = || Asked::new(&study, &terms, &blocked, options.clone());
        let asked = for_its_question.then(ask).transpose()?;
        let smallest_group = match (&asked, smallest_level(&study, options)?) {
            (Some(asked), _) => asked.smallest_group,
            (None, Some(size)) if blocked.residual_df() > 0 => size,
            (None, size) => {
                let design = default_design(&terms, options)?;
                check_replicates(&terms, &design, options)?;
                size.unwrap_or_else(|| design.smallest_group())
            }
        };
        let mut prepared = Prepared::new(study, options, smallest_group, notes, progress)?;
        let fits = Fits::new(
            &mut prepared,
            options,
            &terms,
            blocked,
            asked.map(|own| own.answerable),
            progress,
        )?;
        let (options, refiltered) = (options.clone(), Mutex::default());
        Ok(Self { prepared, options, terms, smallest_group, fits, refiltered })
    }

    fn serves(&self, asked: &Asked) -> bool {
        let filters_alike = self.options.filter != Some(Filter::Chung)
            || asked.options.question.reference == self.options.question.reference;
        filters_alike && asked.smallest_group == self.smallest_group
    }

    /// Tests one contrast, or several jointly.
    pub fn test(&self, question: &Question, progress: &Progress) -> Result<Comparison> {
        self.ask(question, true, progress)
    }

    /// The same as one of a screen's tests, without what would make memory grow faster than the table.
    pub(crate) fn screen(
        self: &Arc<Self>,
        question: &Question,
        progress: &Progress,
    ) -> Result<Comparison> {
        let mut result =
            Comparison { model: Some(self.clone()), ..self.ask(question, false, progress)? };
        result.summary.keep_tested_samples();
        Ok(result)
    }

    fn ask(
        &self,
        question: &Question,
        with_residuals: bool,
        progress: &Progress,
    ) -> Result<Comparison> {
        let mut options = Options { question: question.clone(), ..self.options.clone() };
        options.question.reference =
            question.reference.clone().or(self.options.question.reference.clone());
        options.check()?;
        let study = &self.prepared.study;
        let asked = Asked {
            with_residuals,
            ..Asked::new(study, &self.terms, self.fits.blocked(), options)?
        };
        if self.serves(&asked) {
            return self.answer(asked, progress);
        }
        let refiltered = || self.refiltered.lock().expect("nothing panics under this lock");
        let kept = refiltered().iter().find(|model| model.serves(&asked)).cloned();
        if let Some(model) = kept {
            return model.answer(asked, progress);
        }
        let mut model = Self::fit_for(study.clone(), &asked.options, progress)?;
        model.prepared.unused = self.prepared.unused.clone();
        let model = Arc::new(model);
        refiltered().push(model.clone());
        model.answer(asked, progress)
    }

    fn answer(&self, asked: Asked, progress: &Progress) -> Result<Comparison> {
        let Tested { outcome, rows } = self.fits.test(&self.prepared, &asked, progress)?;
        let nb::Outcome {
            findings,
            classical_changes,
            classical_p_values,
            mut diagnostics,
            coordinates,
        } = outcome;
        let Asked { options, terms, contrast, answerable, direction, .. } = &asked;
        // No normalisation can shift the ratios within genes.
        diagnostics.shift.take_if(|_| options.usage);
        let (roles, names) = (terms.roles(), &self.prepared.study.counts.samples);
        let among_all = diagnostics.among(&answerable.samples, names.len());
        let review = self.prepared.unused.review(
            &self.prepared,
            options,
            &among_all,
            (&rows, &findings.p_value),
            progress,
        )?;
        let known = self.fits.known(&self.prepared, &rows);
        let context = remarks::nb::Context {
            samples: &pick(names, &answerable.samples),
            subjects: roles.subject.as_deref().zip(answerable.subjects),
            known: known.as_ref(),
            averaged: options
                .condition
                .as_deref()
                .filter(|name| options.question.contrast.is_empty() && terms.interacts(name)),
            matches: review.matches,
            omitted: review.omitted,
        };
        let (mut record, mut notes) = remarks::nb::account(&diagnostics, context);
        notes.extend(review.notes);
        notes.extend(remarks::units::account(&asked, &diagnostics, names, &mut record));
        let residuals = coordinates.map(|own| GeneResiduals {
            rows: pick(&rows, &own.genes),
            statistics: own.statistics,
            coordinates: own.residuals,
            df: own.df,
            numerator: Some(own.numerator),
        });
        let conclusion = Conclusion {
            rows: &rows,
            findings,
            classical: Some([classical_changes, classical_p_values]),
            fit: FitRecord::Nb(record.into()),
            notes,
            tables: hidden_scores(&among_all, &self.prepared.sample_names).into_iter().collect(),
            residuals,
        };
        let direction = Direction {
            design: Some(terms.formula_with(answerable.subjects)),
            contrast: contrast.labels.clone(),
            columns: roles,
            tested_columns: contrast.columns(terms),
            ..direction.clone()
        };
        Ok(Comparison::new(&self.prepared, options, direction, &contrast.groups, conclusion))
    }

    /// Each tested gene's deviance and maximum-likelihood log2 coefficients, apart from the subjects'.
    pub fn coefficients(&self, progress: &Progress) -> Result<Table> {
        let design = default_design(&self.terms, &self.options)?.with_every_term(&self.terms)?;
        let ids = self.prepared.study.counts.genes.pick(&self.prepared.rows);
        let (names, weights): (Vec<_>, Vec<_>) =
            design.coefficients(&self.terms).into_iter().unzip();
        let fit = self.fits.of_all(&self.prepared, &design, progress)?;
        let (deviances, coefficients) =
            fit.maximum_likelihood(self.prepared.observations(), &weights, progress)?;
        let table = Table::default().with("gene_id", ids).with("deviance", deviances);
        Ok(names
            .into_iter()
            .zip(coefficients)
            .fold(table, |table, (name, values)| table.with(name, values)))
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, out)
    }
}

impl std::fmt::Display for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (genes, samples) = (self.prepared.rows.len(), self.fits.blocked().samples());
        write!(out, "nb fit of {} to {genes} genes in {samples} samples", self.terms.formula())
    }
}

impl Asked {
    /// The question in `options`. `blocked` is the whole study's design, with its largest factor as blocks.
    fn new(study: &Study, terms: &Terms, blocked: &Design, options: Options) -> Result<Self> {
        let mut terms = terms.clone();
        terms.set_reference(options.specification())?;
        let (contrast, direction) = contrast(study, &terms, &options)?;
        if options.question.min_lfc.is_some_and(|size| size > 0.0) && contrast.labels.len() > 1 {
            misuse!([MIN_LFC], "{MIN_LFC} applies to one difference, not to a joint test");
        }
        let condition = options.condition.as_deref();
        let estimates_variances = options.dispersion.is_none();
        let asking = Asking { terms: &terms, condition, contrast: &contrast, estimates_variances };
        let answerable = asking.answerable(blocked);
        match &answerable {
            Ok(own) => check_replicates(&terms, &own.design, &options)?,
            // Too few samples also make terms clash, and are then the more useful thing to say.
            Err(_) if condition.is_some() && asking.cells().len() == blocked.samples() => {
                check_replicates(&terms, blocked, &options)?
            }
            Err(_) => {}
        }
        let answerable = answerable?;
        if estimates_variances && !options.assume_independent {
            asking.check_subjects()?;
        }
        let smallest_group = smallest_level(study, &options)?.unwrap_or_else(|| {
            match answerable.samples.len() == blocked.samples() {
                true => answerable.design.smallest_group(),
                false => asking.cells().iter().map(Vec::len).min().unwrap_or(1) as f64,
            }
        });
        Ok(Self {
            options,
            terms,
            contrast,
            answerable,
            with_residuals: true,
            direction,
            smallest_group,
        })
    }
}

/// The named table of each sample's scores on the hidden factors, if there are any.
fn hidden_scores(diagnostics: &nb::Diagnostics, samples: &Texts) -> Option<(String, Table)> {
    let mut table = Table::default().with("sample", samples.clone());
    for (number, factor) in (1..).zip(&diagnostics.factors) {
        table.push(format!("factor{number}"), factor.scores.clone());
    }
    diagnostics.factors.first().map(|_| ("hidden_scores".to_owned(), table))
}

/// The design of all samples where no contrast is named.
fn default_design(terms: &Terms, options: &Options) -> Result<Design> {
    Ok(Design::choose(terms, options.condition.as_deref(), None, options.dispersion.is_none())?.0)
}

/// The samples in the smallest level of the condition, if there is one.
fn smallest_level(study: &Study, options: &Options) -> Result<Option<f64>> {
    let Some(column) = &options.condition else { return Ok(None) };
    let (firsts, levels) = crate::base::group(study.sheet.column(column)?);
    let mut sizes = vec![0.0; firsts.len()];
    levels.iter().for_each(|&level| sizes[level] += 1.0);
    Ok(sizes.into_iter().reduce(f64::min))
}

fn check_replicates(terms: &Terms, design: &Design, options: &Options) -> Result<()> {
    if design.residual_df() == 0 && options.usage {
        too_few!(
            "a test of usage needs replicates, and the design {} leaves none",
            terms.formula()
        );
    } else if design.residual_df() == 0 && options.dispersion.is_none() {
        too_few!(
            [METHOD, DISPERSION],
            "there are no replicates: the design {} has as many coefficients as there are samples. \
             Drop a term, or compare the libraries as they are with {METHOD} poisson-lrt, audic-claverie or \
             compound-poisson, or assume a {DISPERSION}",
            terms.formula()
        );
    }
    Ok(())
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

//! The steps that every method shares before its fit: levels, filter and sizes.

use std::sync::{Arc, OnceLock};

use arrow_buffer::ScalarBuffer;

use super::omitted::Unused;
use crate::analysis::options::{Filter, Options};
use crate::analysis::qc;
use crate::analysis::transcripts::{Discounted, StandIn};
use crate::base::error::{quoted, refuse, too_few};
use crate::base::memory;
use crate::base::notes::Notes;
use crate::base::option;
use crate::base::runtime::Progress;
use crate::methods::Observations;
use crate::model::filter;
use crate::model::normalize::{Sizes, library_sizes};
use crate::study::{Factor, Study, genes};
use crate::{Result, Texts};

/// About the most numbers that a method holds for one gene, beside its counts.
const FIT_VALUES_PER_GENE: usize = 120;

/// The two levels of the condition that are compared.
pub(super) struct Levels<'a> {
    pub column: &'a str,
    pub factor: Factor,
    pub reference: usize,
    pub target: usize,
}

impl<'a> Levels<'a> {
    /// The levels that `--condition`, `--reference` and `--target` name, if the first two are given.
    pub fn new(study: &Study, options: &'a Options) -> Result<Option<Self>> {
        let (Some(column), Some(reference)) = (&options.condition, &options.question.reference)
        else {
            return Ok(None);
        };
        let factor = study.sheet.factor(column)?;
        let reference = factor.level(reference, option::REFERENCE)?;
        let others: Vec<_> = (0..factor.levels.len()).filter(|&level| level != reference).collect();
        let target = match (&options.question.target, &others[..]) {
            (Some(target), _) => factor.level(target, option::TARGET)?,
            (None, &[other]) => other,
            (None, []) => too_few!(
                "every sample has the {column} '{}', so there is nothing to compare",
                factor.levels[0]
            ),
            (None, _) => refuse!(
                [TARGET],
                "'{column}' has more than two levels; choose one of {} with {TARGET}",
                quoted(others.iter().map(|&level| &factor.levels[level]))
            ),
        };
        if target == reference {
            refuse!(
                [TARGET, REFERENCE],
                "{TARGET} and {REFERENCE} are both '{}'; name two levels",
                factor.levels[target]
            );
        }
        Ok(Some(Self { column, factor, reference, target }))
    }
}

/// A study with its genes filtered and its libraries sized.
#[derive(Clone)]
pub(super) struct Prepared {
    pub study: Arc<Study>,
    pub sizes: Arc<Sizes>,
    pub sample_names: Texts,
    /// The genes that passed the filter.
    pub rows: Vec<usize>,
    /// The mean normalised count of every gene.
    pub base_means: ScalarBuffer<f64>,
    /// Whether the counts alone show replicates that are not independent.
    pub has_alike_replicates: bool,
    /// The sheet's columns that the design does not use.
    pub unused: Arc<Unused>,
    pub notes: Notes,
    /// What is fitted in place of the counts of transcripts. [`Prepared::observations`] gives it.
    pub stand_in: Option<Arc<StandIn>>,
    names: OnceLock<Option<Texts>>,
}

impl Prepared {
    pub fn new(
        study: Arc<Study>,
        options: &Options,
        smallest_group: f64,
        mut notes: Notes,
        progress: &Progress,
    ) -> Result<Self> {
        let discounted = Discounted::new(&study.counts, options)?;
        let counts = discounted.as_ref().map_or(&study.counts.values, |own| &own.counts);
        let libraries = library_sizes(&study)?;
        let rule = options.filter.unwrap_or_default();
        let rows = match (rule, &options.condition, &options.question.reference) {
            (Filter::Auto, ..) => filter::auto(counts, &libraries, smallest_group),
            (Filter::None, ..) => filter::none(counts),
            (Filter::Chung, Some(condition), Some(reference)) => {
                let factor = study.sheet.factor(condition)?;
                filter::chung(counts, &factor.samples(factor.level(reference, option::REFERENCE)?))
            }
            (Filter::Chung, ..) => refuse!(
                [FILTER, CONDITION, REFERENCE],
                "{FILTER} chung looks at the reference samples; give {CONDITION} and {REFERENCE}"
            ),
        };
        if rows.is_empty() {
            too_few!(
                [FILTER],
                "no gene has enough reads for {FILTER} {rule}; check that these are raw counts, or use {FILTER} none"
            );
        }
        let sizes = Arc::new(Sizes::estimate(
            &study,
            libraries.clone(),
            &rows,
            &options.scaling,
            progress,
        )?);
        let screening = qc::check_samples(&study, &sizes, &libraries, &rows, options, progress)?;
        notes.extend(screening.notes);
        // Methods keep many short lists for each gene, and reserve only their matrices fallibly.
        memory::check_room::<[f64; FIT_VALUES_PER_GENE]>(rows.len())?;
        let base_means = sizes.base_means(&study.counts.values).into();
        let stand_in = discounted.map(|own| own.sized(&sizes, &rows).map(Arc::new)).transpose()?;
        Ok(Self {
            sample_names: study.counts.samples.iter().collect(),
            study,
            sizes,
            rows,
            base_means,
            has_alike_replicates: screening.has_alike_replicates,
            unused: Unused::new(screening.unused).into(),
            notes,
            stand_in,
            names: OnceLock::new(),
        })
    }

    /// The built-in symbols of the genes, if the counts have no names of their own.
    pub fn gene_names(&self) -> Option<&Texts> {
        self.names.get_or_init(|| genes::built_in_names(&self.study.counts)).as_ref()
    }

    pub fn observations(&self) -> Observations<'_> {
        let (matrix, sizes) = match self.stand_in.as_deref() {
            Some(StandIn { counts, sizes, .. }) => (counts, sizes),
            None => (&self.study.counts.values, &*self.sizes),
        };
        Observations { matrix, sizes, rows: &self.rows }
    }
}

//! Normalised counts as a table.

use std::f64::consts::LOG2_E;

use serde::Deserialize;

use crate::base::error::{misuse, quoted, refuse, too_few};
use crate::base::notes::Notes;
use crate::base::option::{self, OptionName};
use crate::base::runtime::Progress;
use crate::base::{choice, parallel};
use crate::math::lanes::ln_in_place;
use crate::model::design::{Specification, Terms};
use crate::model::filter;
use crate::model::normalize::{Normalization, SampleScaling, Scaling, Sizes, library_sizes};
use crate::model::transform::{Vst, are_confounded, contrasts, remove_effect};
use crate::study::{Sheet, Study};
use crate::{Matrix, Result, Table};

/// What edgeR adds to the count of a library of mean size before it takes the logarithm.
const EDGER_PRIOR_COUNT: f64 = 2.0;
const SCALE: OptionName = OptionName("SCALE");

choice! {
    /// The unit of normalised counts.
    #[derive(Default)]
    Scale {
        /// Counts in a library of the mean size, like baseMean in our results
        #[default]
        MeanLibrary = "mean-library",
        /// Counts over median-ratio size factors, as DESeq2's counts(normalized = TRUE)
        Deseq2 = "deseq2",
        /// Counts per million, as edgeR's cpm()
        Edger = "edger",
    }
}

/// What `normalize` writes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NormalizeOptions {
    /// How to make libraries comparable.
    #[serde(flatten)]
    pub scaling: Scaling,
    /// The unit of the counts [default: mean-library]
    pub scale: Option<Scale>,
    /// Write log2(normalised count + 1), or edgeR's log counts per million on its scale
    pub log: bool,
    /// Write variance-stabilised values on the log2 scale
    pub vst: bool,
    /// Sheet columns whose effect is taken out of the logarithms or the stabilised values
    pub remove_effect: Vec<String>,
    /// Sheet column whose effect is kept meanwhile
    pub condition: Option<String>,
    /// Write each sample's scaling factors instead of counts
    pub factors: bool,
}

impl NormalizeOptions {
    fn check(&self) -> Result<()> {
        if self.log && self.factors {
            misuse!([LOG, FACTORS], "{LOG} applies to counts, so it cannot go with {FACTORS}");
        }
        let (vst, factors) = ((option::VST, self.vst), (option::FACTORS, self.factors));
        let (log, scale) = ((option::LOG, self.log), (SCALE, self.scale.is_some()));
        for [(first, has_first), (second, has_second)] in
            [[vst, log], [vst, factors], [vst, scale], [factors, scale]]
        {
            if has_first && has_second {
                misuse!(
                    about(first, second),
                    "{first} and {second} both say what to write; give only one"
                );
            }
        }
        if !self.remove_effect.is_empty() && !self.vst && !self.log {
            misuse!(
                [REMOVE_EFFECT, VST, LOG],
                "{REMOVE_EFFECT} works on the log scale; give {VST} or {LOG} too"
            );
        }
        if self.remove_effect.is_empty() && self.condition.is_some() {
            misuse!(
                [CONDITION, REMOVE_EFFECT],
                "{CONDITION} says what {REMOVE_EFFECT} must keep; give that too"
            );
        }
        self.scaling.check()
    }

    /// The design columns to remove, and those to keep.
    fn effects(&self, sheet: &Sheet) -> Result<[Vec<Vec<f64>>; 2]> {
        let (mut remove, mut keep) = (Vec::new(), Vec::new());
        if self.remove_effect.is_empty() {
            return Ok([remove, keep]);
        }
        let asked = Specification { covariates: &self.remove_effect, ..Specification::default() };
        let roles = Terms::new(sheet, asked, &mut Notes::default())?.roles();
        for name in roles.subject.iter().chain(&roles.factors) {
            let factor = sheet.factor(name)?;
            if factor.levels.len() == factor.codes.len() {
                refuse!(
                    "every sample has its own '{name}', so removing its effect would leave nothing"
                );
            }
            remove.extend(contrasts(&factor));
        }
        for name in &roles.numbers {
            let values = sheet.numbers(name)?;
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            remove.push(values.iter().map(|value| value - mean).collect());
        }
        if let Some(condition) = &self.condition {
            keep = contrasts(&sheet.factor(condition)?);
            if are_confounded(&remove, &keep) {
                refuse!(
                    [REMOVE_EFFECT],
                    "the effect of {} cannot be told from that of '{condition}', so removing one would \
                     distort the other; give {REMOVE_EFFECT} only columns whose groups span the conditions",
                    quoted(roles.columns())
                );
            }
        }
        Ok([remove, keep])
    }
}

/// Normalised counts of every gene, their logarithms or stabilised values, or the scaling factors.
pub fn normalize(study: &Study, options: &NormalizeOptions, progress: &Progress) -> Result<Table> {
    options.check()?;
    let [remove, keep] = options.effects(&study.sheet)?;
    let (counts, scale) = (&study.counts, options.scale.unwrap_or_default());
    if options.vst && counts.samples.len() < 2 {
        too_few!(
            [VST, LOG],
            "{VST} learns from the differences between samples, and there is only one; use {LOG}"
        );
    }
    let mut scaling = options.scaling.clone();
    if scale == Scale::Deseq2 {
        scaling.normalization.get_or_insert(Normalization::MedianRatio);
    }
    let sizes = Sizes::estimate(
        study,
        library_sizes(study)?,
        &filter::none(&counts.values),
        &scaling,
        progress,
    )?;
    if options.factors {
        let factors = sizes.factors(&counts.samples);
        let column =
            |value: fn(&SampleScaling) -> f64| factors.iter().map(value).collect::<Vec<_>>();
        return Ok(Table::default()
            .with("sample", counts.samples.clone())
            .with("library_size", column(|sample| sample.library_size))
            .with("norm_factor", column(|sample| sample.norm_factor))
            .with("effective_size", column(|sample| sample.effective_size))
            .with("size_factor", column(|sample| sample.size_factor)));
    }

    let vst = options.vst.then(|| Vst::fit(&counts.values, &sizes));
    // A value is count × library / size, and its logarithm is log2(value + prior).
    let (library, prior) = match scale {
        _ if options.vst => (sizes.typical(), 0.0),
        Scale::MeanLibrary => (sizes.mean(), 1.0),
        Scale::Deseq2 => (sizes.typical(), 1.0),
        Scale::Edger if options.log => {
            let per_million = 1e6 / (sizes.mean() + 2.0 * EDGER_PRIOR_COUNT);
            (sizes.mean() * per_million, EDGER_PRIOR_COUNT * per_million)
        }
        Scale::Edger => (1e6, 0.0),
    };
    let (mut cells, height) = (counts.values.try_columns()?, counts.genes.len());
    parallel::try_map(cells.chunks_mut(height).enumerate(), |(sample, column)| {
        match sizes.per_gene() {
            None => {
                let factor = library / sizes.effective()[sample];
                column.iter_mut().for_each(|count| *count *= factor);
            }
            Some(own) => column
                .iter_mut()
                .zip(own.rows())
                .for_each(|(count, own)| *count *= library / own[sample]),
        }
        if let Some(vst) = vst {
            vst.apply(column);
        } else if options.log {
            column.iter_mut().for_each(|count| *count += prior);
            ln_in_place(column);
            column.iter_mut().for_each(|log| *log *= LOG2_E);
        }
        progress.advance(0)
    })?;
    if !remove.is_empty() {
        let mut values = Matrix::try_from_columns(&Vec::from_iter(cells.chunks(height)))?;
        drop(cells);
        remove_effect(&mut values, &remove, &keep);
        cells = values.try_columns()?;
    }
    Ok(Table::default().with("gene_id", counts.genes.clone()).with_numbers(&counts.samples, cells))
}

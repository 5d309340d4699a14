//! Every gene's fit, from which any contrast can be tested.

use std::f64::consts::LOG2_E;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::axes::Axes;
use super::genewise::{Detail, Genewise};
use super::hidden::{BetweenScores, Hidden, NoHiddenVariation};
use super::layout::Layout;
use super::others::Others;
use super::pilot::Pilot;
use super::prior::{self, Covariates, Moderated, Squares};
use super::ratios::FullModel;
use super::sample_weights::{NoisyLibrary, peers};
use super::subjects::Subjects;
use super::sweep::{Gene, Sweep};
use super::variance::log_variances;
use super::{FIRST_DISPERSION, Settings, Tuning, outliers};
use crate::Result;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::math::lanes::ln_in_place;
use crate::math::order::ascending;
use crate::methods::Observations;
use crate::model::design::Design;

/// Stands for a dispersion of zero, which the deviance divides by.
const POISSON: f64 = 1e-30;

/// Every gene's fit. Its lists and matrices have the genes in order of abundance.
pub struct Fit {
    /// With a free level for each block.
    pub(super) within: FullModel,
    pub(super) subjects: Option<Subjects>,
    /// The differences between blocks that the design can cause.
    pub(super) designed: Vec<Vec<f64>>,
    /// The rest of the study.
    pub(super) others: Option<Arc<Others>>,
    pub(super) classical: Moderated,
    /// Nothing where no more is known of the genes than their abundance.
    pub(super) plain: Option<Plain>,
    pub(super) scores: Scores,
    pub(super) hidden: std::result::Result<Hidden, NoHiddenVariation>,
    /// Nothing where the dispersion is assumed.
    pub(super) libraries: Option<Vec<NoisyLibrary>>,
    pub(super) sizes_are_given: bool,
    pub(super) tuning: Tuning,
    /// The classical analysis, where sample weights set this one apart from it.
    pub(super) unweighted: Option<Box<Fit>>,
}

/// The genes' residuals in compact form.
pub(super) struct Scores {
    pub within_axes: Axes,
    pub between_axes: Axes,
    /// On the leading axes within blocks, and on the sampled ones.
    pub leading: DMatrix<f64>,
    pub sampled: DMatrix<f64>,
    /// On the leading axes between blocks, and with random blocks on the sampled ones too.
    pub between: DMatrix<f64>,
}

/// The variances of the plain test, and their covariates.
pub(super) struct Plain {
    pub within: Moderated,
    /// β² of random subjects.
    pub between: Option<Moderated>,
    spreads: Vec<Vec<f64>>,
    scores: Option<prior::Scores>,
}

impl Plain {
    pub fn covariates(&self) -> Covariates<'_> {
        Covariates { spreads: &self.spreads, scores: self.scores.as_ref() }
    }
}

impl Fit {
    /// Fits every gene, ready for [`Fit::go_beyond_classical`], at a cost of O(genes x samples x columns²).
    ///
    /// `base_means` has a value for each row of the whole matrix.
    pub fn new(
        observations: Observations,
        base_means: &[f64],
        design: &Design,
        settings: Settings,
        progress: &Progress,
    ) -> Result<Self> {
        let layout = &Layout::new(design);
        let sweep = Sweep { observations, layout, progress };
        let dispersion = settings.dispersion.map_or(FIRST_DISPERSION, |given| given.max(POISSON));
        let genes = by_abundance(observations, base_means, dispersion);
        if settings.dispersion.is_some() {
            return Self::of_genes(sweep, genes, design, None, None, settings);
        }
        let others = settings.whole.map(|whole| Others::new(whole, sweep, &genes)).transpose()?;
        let others = others.flatten().map(Arc::new);
        let groups = &peers(settings.groups, settings.subjects, &design.columns);
        let settings = Settings { groups, ..settings };
        let pilot = Pilot::run(sweep, &genes, settings)?;
        let weighted = &Layout { weights: pilot.sample_variances.weights(), ..layout.clone() };
        if !settings.hidden_variation || weighted.weights == layout.weights {
            return Self::of_genes(sweep, genes, design, Some(&pilot), others, settings);
        }
        let classical = Settings { hidden_variation: false, ..settings };
        let unweighted =
            Self::of_genes(sweep, genes.clone(), design, Some(&pilot), others.clone(), classical)?;
        let sweep = Sweep { layout: weighted, ..sweep };
        let pilot = pilot.reweigh(sweep, &genes, settings)?;
        let fit = Self::of_genes(sweep, genes, design, Some(&pilot), others, settings)?;
        Ok(Self { unweighted: Some(unweighted.into()), ..fit })
    }

    /// Without a `pilot`, the genes' dispersions are taken as known.
    fn of_genes(
        sweep: Sweep,
        mut genes: Vec<Gene>,
        design: &Design,
        pilot: Option<&Pilot>,
        others: Option<Arc<Others>>,
        settings: Settings,
    ) -> Result<Self> {
        let (layout, depths) = (sweep.layout, sweep.observations.sizes.libraries());
        let tuning = settings.tuning;
        let (within_axes, mut between_axes) = pilot.map_or_else(Default::default, |pilot| {
            pilot.trend.apply(&mut genes);
            let between =
                || Axes::between(pilot, layout, &design.between_blocks, depths, tuning.axes);
            parallel::join(|| Axes::within(pilot, layout, depths, tuning.axes), between)
        });
        between_axes.sampled.retain(|_| design.marginal.is_some());
        let between = [&between_axes.leading[..], &between_axes.sampled].concat();
        let kernel = Genewise(
            layout,
            Detail::Scores([&within_axes.leading, &within_axes.sampled, &between]),
        );
        let (mut fits, mut matrices) = sweep.run("Fitting", &genes, &kernel)?;

        let mut classical = Moderated::known(genes.len());
        if pilot.is_some() {
            let covariates = Others::covariates(others.as_deref());
            classical = Moderated::new(&genes, &Squares::of(&fits), covariates, tuning.prior);
            let (places, without): (Vec<_>, Vec<_>) =
                outliers::find(sweep, &genes, &fits, &classical, tuning.outliers)?
                    .into_iter()
                    .unzip();
            let (refits, rows) = sweep.run("Checking outliers", &without, &kernel)?;
            for (index, &place) in places.iter().enumerate() {
                (genes[place], fits[place]) = (without[index], refits[index]);
                matrices
                    .iter_mut()
                    .zip(&rows)
                    .for_each(|(all, own)| all.set_row(place, &own.row(index)));
            }
            classical = match classical.is_widened_by(places.len()) {
                true => Moderated::new(&genes, &Squares::of(&fits), covariates, tuning.prior),
                false => classical.updated(&Squares::of(&fits), &places),
            };
        }
        let [leading, sampled, between, coefficients] = matrices;
        let within = FullModel { layout: layout.clone(), genes, fits, coefficients };
        let random = |marginal| Subjects::fit(sweep, &within, marginal, &classical);
        Ok(Self {
            subjects: design.marginal.as_deref().map(random).transpose()?,
            designed: design.between_blocks.vectors.clone(),
            others,
            within,
            classical,
            plain: None,
            tuning,
            scores: Scores { within_axes, between_axes, leading, sampled, between },
            hidden: Err(NoHiddenVariation::Off),
            libraries: pilot.map(|pilot| pilot.sample_variances.noisy(layout)),
            sizes_are_given: settings.sizes_are_given,
            unweighted: None,
        })
    }

    /// Learns what the plain and the adjusted test need: covariates of the prior, and hidden variation.
    ///
    /// `known` holds scores from earlier studies: a list for each, with a value or NaN at each gene's
    /// entry in `places`.
    pub fn go_beyond_classical(
        &mut self,
        known: &[Vec<f64>],
        hidden_variation: bool,
        places: &[usize],
    ) {
        if self.libraries.is_none() || !hidden_variation && known.is_empty() {
            return;
        }
        let (FullModel { genes, fits, .. }, scores, tuning) =
            (&self.within, &self.scores, self.tuning);
        let places: Vec<_> = genes.iter().map(|gene| places[gene.index]).collect();
        let known = prior::Scores::new(known, &places, fits, tuning.prior);
        let mut between = Vec::new();
        if hidden_variation {
            between.push(BetweenScores::new(&scores.between, &scores.between_axes.variances));
            between.extend(
                self.others.iter().map(|own| BetweenScores::new(&own.scores, &own.variances)),
            );
        }
        let mut spreads =
            Vec::from_iter(between.iter().flat_map(|own| own.log_spreads(tuning.hidden)));
        let has_more_spreads = !spreads.is_empty();
        spreads.extend_from_slice(Others::covariates(self.others.as_deref()).spreads);
        let covariates = Covariates { spreads: &spreads, scores: known.as_ref() };
        let squares = &Squares::of(fits);
        let within = match (&known, has_more_spreads) {
            (None, false) => self.classical.clone(),
            (Some(known), false) => {
                let unscored = || self.classical.unscored(known);
                Moderated::with_scores(genes, squares, &spreads, known, tuning.prior, unscored)
            }
            (_, true) => Moderated::new(genes, squares, covariates, tuning.prior),
        };
        if hidden_variation {
            let spectra =
                [&scores.within_axes, &scores.between_axes].map(Axes::spectrum).into_iter();
            let has_factors = (spectra.chain(self.others.as_deref().map(Others::spectrum)))
                .any(|spectrum| !spectrum.factors(tuning.axes).is_empty());
            self.hidden = Hidden::learn(
                &self.within,
                (&scores.within_axes, &scores.leading),
                (between, has_factors),
                &within,
                covariates,
                tuning.hidden,
            );
        }
        let between = self.subjects.as_ref().map(|subjects| {
            // A gene that varies much within subjects tends to vary between them. The classical variance
            // owes nothing to the residuals between them, as the plain one does.
            let covariates =
                Covariates { spreads: &[log_variances(&self.classical.variances)], ..covariates };
            let prior = Moderated::new(genes, &subjects.squares, covariates, tuning.prior);
            if let Ok(hidden) = &mut self.hidden {
                hidden.whiten_between(
                    subjects,
                    (&scores.between_axes, &scores.between),
                    &prior,
                    covariates,
                );
            }
            prior
        });
        self.plain = Some(Plain { within, between, spreads, scores: known });
    }

    /// The log of each gene's classical variance within blocks, in the order of the observations.
    pub fn log_variances(&self) -> Vec<f64> {
        self.in_input_order(log_variances(&self.classical.variances))
    }

    /// The model in which contrasts are tested.
    pub(super) fn tested(&self) -> &FullModel {
        self.subjects.as_ref().map_or(&self.within, |subjects| &subjects.model)
    }

    /// The variances within blocks that the plain test has.
    pub(super) fn moderated(&self) -> &Moderated {
        self.plain.as_ref().map_or(&self.classical, |plain| &plain.within)
    }

    pub(super) fn in_input_order<T: Copy + Default>(
        &self,
        values: impl IntoIterator<Item = T>,
    ) -> Vec<T> {
        let mut column = vec![T::default(); self.within.genes.len()];
        self.within.genes.iter().zip(values).for_each(|(gene, value)| column[gene.index] = value);
        column
    }

    /// Each gene's deviance, and its log2 estimate of each weighted sum of the design's columns.
    pub fn maximum_likelihood(
        &self,
        observations: Observations,
        sums: &[Vec<f64>],
        progress: &Progress,
    ) -> Result<(Vec<f64>, Vec<Vec<f64>>)> {
        let FullModel { layout, genes, .. } = self.tested();
        let kernel = Genewise(layout, Detail::MaximumLikelihood);
        let (fits, [.., coefficients]) =
            Sweep { observations, layout, progress }.run("Fitting", genes, &kernel)?;
        let model = FullModel { layout: layout.clone(), genes: Vec::new(), fits, coefficients };
        let estimates = model.estimates(sums) * LOG2_E;
        let columns =
            estimates.column_iter().map(|column| self.in_input_order(column.iter().copied()));
        Ok((self.in_input_order(model.fits.iter().map(|fit| fit.deviance)), columns.collect()))
    }
}

/// The natural-log coefficients of a design's columns, for the first gene at a known dispersion.
pub fn coefficients(
    observations: Observations,
    design: &Design,
    dispersion: f64,
) -> Result<Vec<f64>> {
    let layout = &Layout::new(design);
    let gene = Gene::new(0, 0.0, dispersion.max(POISSON));
    let kernel = Genewise(layout, Detail::Scores([&[]; 3]));
    let (_, [.., coefficients]) = Sweep { observations, layout, progress: &Progress::default() }
        .run("Fitting", &[gene], &kernel)?;
    Ok(coefficients.data.into())
}

fn by_abundance(observations: Observations, base_means: &[f64], dispersion: f64) -> Vec<Gene> {
    let rounded = |value: f64| f64::from_bits((value.to_bits() + (1 << 23)) >> 24 << 24);
    // Rounding keeps the order of the samples from separating equal means.
    let mut abundances: Vec<_> =
        observations.rows.iter().map(|&row| rounded(base_means[row])).collect();
    ln_in_place(&mut abundances);
    let mut order = ascending(&abundances);
    // Priors are learnt from every so many genes, so ties must not be left to the order of the input.
    let fingerprint = |&gene: &usize| {
        let cells = observations.counts(gene).iter().zip(observations.sizes.libraries());
        let hash = |(count, &reads): (&f64, &f64)| {
            let mixed = (count.to_bits() >> 20 ^ rounded(reads).to_bits())
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
            mixed ^ mixed >> 29
        };
        cells.map(hash).fold(0, u64::wrapping_add)
    };
    for ties in order.chunk_by_mut(|&a, &b| abundances[a] == abundances[b]) {
        ties.sort_by_cached_key(fingerprint);
    }
    order.into_iter().map(|index| Gene::new(index, abundances[index], dispersion)).collect()
}

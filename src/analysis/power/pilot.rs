//! A pilot's fit, and new studies drawn from it.

use rand::RngExt;
use rand::seq::index;
use rand_distr::{Distribution, Gamma, Poisson, StandardNormal};

use super::PowerOptions;
use super::shared::{Covariation, Spectrum};
use crate::analysis::options::{DEFAULT_SEED, HiddenVariation, Options, Question};
use crate::base::error::too_few;
use crate::base::parallel;
use crate::math::basis::dot;
use crate::math::random_stream;
use crate::model::design::{Design, Terms};
use crate::study::{Counts, Sheet, Study};
use crate::{Comparison, Matrix, Result, Texts};

const MOST_DF: f64 = 1e6;
const LEAST_GENES: usize = 10;
/// The gamma distribution needs some spread.
const LEAST_DISPERSION: f64 = 1e-8;
const MOST_DISPERSION: f64 = 20.0;

/// One study to try.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub replicates: usize,
    pub depth: f64,
    pub lfc: f64,
    pub changed: f64,
}

struct Gene {
    mean: f64,
    dispersion: f64,
    /// The deviation of individuals' levels, on the natural log scale.
    individuals: f64,
}

pub(super) struct Pilot {
    /// The tested genes keep their ids, so that `compare` knows them as it would in a real study.
    ids: Texts,
    genes: Vec<Gene>,
    spectrum: Spectrum,
    /// Each library's size, over the mean one.
    libraries: Vec<f64>,
    /// The true variance of a gene is its estimate over a draw from this, χ² / df.
    uncertainty: Gamma<f64>,
    options: Options,
}

impl Pilot {
    /// `fit` has one sample for each replicate, and was made with these `options`.
    pub fn new(fit: &Comparison, options: &Options, asked: &PowerOptions) -> Result<Self> {
        let (counts, sizes) = (&fit.study.counts, &fit.sizes);
        let (means, dispersions) = (fit.numbers("baseMean"), fit.numbers("dispersion"));
        let rows: Vec<_> = (0..means.len()).filter(|&row| dispersions[row].is_finite()).collect();
        if rows.len() < LEAST_GENES {
            too_few!(
                "the pilot has only {} genes to test, and planning needs {LEAST_GENES}",
                rows.len()
            );
        }
        let terms = Terms::new(&fit.study.sheet, options.specification(), &mut Default::default())?;
        let is_paired = options.pair.is_some();
        let subjects = if is_paired { terms.units().members } else { Vec::new() };
        let design = Design::fixed(&terms, options.condition.as_deref(), None)?;
        let random = &mut random_stream(asked.seed.unwrap_or(DEFAULT_SEED), u64::MAX);
        let seen = Covariation::of(fit, &design, is_paired, random);
        let spectrum = seen.as_ref().map_or(Spectrum::INDEPENDENT, Spectrum::new);
        // The classical test meets the whole variance, which the pilot estimates as it is.
        let is_classical = asked.hidden_variation == Some(HiddenVariation::Off);
        let scale = if is_classical { spectrum.total().recip() } else { 1.0 };
        let gene = |&row: &usize| {
            let (mean, dispersion) = (means[row], dispersions[row]);
            let values: Vec<_> = sizes.normalized(&counts.values, row).collect();
            // An individual's mean has the squared CV of its level, plus that of one sample over their number.
            let excess = |samples: &Vec<usize>| {
                let level = samples.iter().map(|&sample| values[sample]).sum::<f64>()
                    / (samples.len() as f64 * mean);
                (level - 1.0).powi(2) / (subjects.len() - 1).max(1) as f64
                    - (dispersion + 1.0 / mean) / (samples.len() * subjects.len()) as f64
            };
            let individuals = subjects.iter().map(excess).sum::<f64>().max(0.0).ln_1p().sqrt();
            Gene { mean, dispersion, individuals }
        };
        let df = fit
            .summary
            .fit
            .nb()
            .and_then(|nb| Some(nb.residual_df as f64 + nb.variances.as_ref()?.prior_df));
        let df = df.unwrap_or(MOST_DF).clamp(1.0, MOST_DF);
        let question =
            Question { reference: Some("a".into()), fdr: asked.fdr, ..Question::default() };
        Ok(Self {
            ids: counts.genes.pick(&rows),
            genes: parallel::map(rows.iter(), gene),
            spectrum: spectrum.scaled(scale),
            libraries: sizes.effective().iter().map(|size| size / sizes.mean()).collect(),
            uncertainty: Gamma::new(df / 2.0, 2.0 / df)
                .expect("the degrees of freedom are positive"),
            options: Options {
                condition: Some("condition".into()),
                pair: is_paired.then(|| "subject".into()),
                question,
                hidden_variation: asked.hidden_variation,
                assume_independent: true,
                ..Options::default()
            },
        })
    }

    /// The comparison of a simulated study.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The number of genes that the pilot tested.
    pub fn genes(&self) -> usize {
        self.genes.len()
    }

    pub fn changed_genes(&self, share: f64) -> usize {
        ((share * self.genes.len() as f64).round() as usize).max(1)
    }

    /// A study and each gene's true log2 fold change. All plans of one round change the same genes.
    pub fn simulate(&self, plan: &Plan, seed: u64, round: u64) -> Result<(Study, Vec<f64>)> {
        let stream = |index: usize| random_stream(seed, round << 32 | index as u64);
        let (mut random, samples) = (stream(0), 2 * plan.replicates);
        let mut effects = vec![0.0; self.genes.len()];
        let changed = index::sample(&mut random, effects.len(), self.changed_genes(plan.changed));
        for (place, gene) in changed.into_iter().enumerate() {
            effects[gene] =
                if (place + round as usize).is_multiple_of(2) { plan.lfc } else { -plan.lfc };
        }
        let depth = |_| plan.depth * self.libraries[random.random_range(0..self.libraries.len())];
        let depths: Vec<_> = (0..samples).map(depth).collect();
        let (spectrum, total) = (&self.spectrum, self.spectrum.total());
        let normal = |random: &mut _| -> f64 { StandardNormal.sample(random) };
        // Two samples and their subject each have a score on every factor.
        let mut scores = || Vec::from_iter(spectrum.factors.iter().map(|_| normal(&mut random)));
        let scores: Vec<_> = (0..plan.replicates).map(|_| [scores(), scores(), scores()]).collect();
        let values = Matrix::try_from_rows(effects.len(), samples, |index, counts| {
            let (gene, random) = (&self.genes[index], &mut stream(index + 1));
            let variance = (gene.dispersion + 1.0 / gene.mean) / self.uncertainty.sample(random);
            let dispersion =
                (total * (variance - 1.0 / gene.mean)).clamp(LEAST_DISPERSION, MOST_DISPERSION);
            let loadings = spectrum.factors.iter().map(|variance| variance.sqrt() * normal(random));
            let loadings: Vec<_> = loadings.collect();
            let squares = dot(&loadings, &loadings) + spectrum.own;
            let (own, scale) = (spectrum.own / squares, squares.sqrt().recip());
            let biology = Gamma::new(1.0 / (own * dispersion), own * dispersion)
                .expect("the dispersion is positive");
            let folds = [1.0, effects[index].exp2()];
            for ((pair, depths), scores) in counts.chunks_mut(2).zip(depths.chunks(2)).zip(&scores)
            {
                let [first, second, subject] =
                    scores.each_ref().map(|scores| scale * dot(&loadings, scores));
                let subject = subject + own.sqrt() * normal(random);
                let level =
                    gene.mean * (gene.individuals * (subject - gene.individuals / 2.0)).exp();
                for (((count, depth), fold), shared) in
                    pair.iter_mut().zip(depths).zip(folds).zip([first, second])
                {
                    let shift = (dispersion.sqrt() * shared - dispersion * (1.0 - own) / 2.0).exp();
                    let rate = level * depth * fold * shift * biology.sample(random);
                    *count = Poisson::new(rate).map_or(0.0, |poisson| poisson.sample(random));
                }
            }
        })?;
        let labels = |label: fn(usize) -> String| Vec::from_iter((0..samples).map(label));
        let names = labels(|sample| format!("s{sample}"));
        let mut columns =
            vec![("condition".into(), labels(|sample| ["a", "b"][sample % 2].into()))];
        columns.extend(
            self.options
                .pair
                .clone()
                .map(|name| (name, labels(|sample| format!("p{}", sample / 2)))),
        );
        let sheet = Sheet::new(names.clone(), columns);
        Ok((Study::new(Counts::new(self.ids.clone(), names, values), sheet), effects))
    }
}

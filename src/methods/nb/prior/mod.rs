//! Empirical-Bayes moderation of the genes' variances (Smyth 2004; Lund et al. 2012).
//!
//! A true variance is s₀² d₀ / χ²(d₀), where ln s₀² is linear in a trend on abundance and in any
//! covariates. A few genes instead come from a wide prior, so that hypervariable genes neither weaken
//! the moderation of the others nor get it themselves. All is fitted by marginal likelihood.

mod likelihood;

use nalgebra::DMatrix;

use super::genewise::GeneFit;
use super::sweep::{Gene, spread, spread_over};
use super::trend::Knots;
use super::variance::Variance;
use crate::base::parallel::{self, PART};
use crate::base::pick;
use crate::math::dense::add_combination;
use crate::math::lanes::exp_in_place;

const TRAINING_GENES: usize = 4096;
/// Keeps identical replicates from giving infinite statistics.
const LEAST_TYPICAL: f64 = 1e-3;

/// The shape of the prior.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// ε: the share of genes whose variance comes from the wide prior.
    pub tail_share: f64,
    /// The wide prior's degrees of freedom, and its centre over that of the other genes.
    pub tail_df: f64,
    pub tail_scale: f64,
    /// Up to this many calls ε is not lowered at all, and beyond that at most in proportion.
    pub tail_calls: f64,
    /// Each knot of the trend, and each slope on a covariate, needs this many genes.
    pub genes_for_a_coefficient: usize,
    pub most_knots: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tail_share: 0.01,
            tail_df: 2.0,
            tail_scale: 3.0,
            tail_calls: 100.0,
            genes_for_a_coefficient: 100,
            most_knots: 8,
        }
    }
}

/// Each gene's sum of squares, and its degrees of freedom.
#[derive(Clone, Debug)]
pub struct Squares {
    pub sums: Vec<f64>,
    pub df: Vec<f64>,
}

impl Squares {
    pub fn of(fits: &[GeneFit]) -> Self {
        let (sums, df) = fits.iter().map(|fit| (fit.squares, fit.df)).unzip();
        Self { sums, df }
    }

    fn pick(&self, genes: &[usize]) -> Self {
        Self { sums: pick(&self.sums, genes), df: pick(&self.df, genes) }
    }
}

/// What predicts a gene's log variance, beside its abundance.
#[derive(Clone, Copy, Default)]
pub struct Covariates<'a> {
    /// The logs of its spread elsewhere in the study, which every gene has.
    pub spreads: &'a [Vec<f64>],
    /// Scores from earlier studies.
    pub scores: Option<&'a Scores>,
}

/// Scores from earlier studies, each times the gene's share of variance that is not Poisson noise.
pub struct Scores {
    /// The most telling first, with zeros for a gene that has none.
    columns: Vec<Vec<f64>>,
    scored: Vec<usize>,
    unscored: Vec<usize>,
}

impl Scores {
    /// From the `known` scores at each gene's entry in `places`, which are NaN where it has none.
    /// Nothing unless there are genes for two slopes, or for the only one.
    pub fn new(
        known: &[Vec<f64>],
        places: &[usize],
        fits: &[GeneFit],
        settings: Settings,
    ) -> Option<Self> {
        let first = known.first()?;
        let (unscored, scored): (Vec<_>, Vec<_>) =
            (0..places.len()).partition(|&gene| first[places[gene]].is_nan());
        let count = (scored.len() / settings.genes_for_a_coefficient).min(known.len());
        let biological_shares = Vec::from_iter(fits.iter().map(|fit| 1.0 - fit.poisson_share));
        let column = |scores: &Vec<f64>| {
            let gene = |(&place, share): (&usize, &f64)| scores[place] * share;
            let values = places.iter().zip(&biological_shares).map(gene);
            values.map(|value| if value.is_nan() { 0.0 } else { value }).collect()
        };
        (count >= known.len().min(2)).then(|| Self {
            columns: parallel::map(&known[..count], column),
            scored,
            unscored,
        })
    }
}

/// Moderated variances, relative to those that the genes' likelihoods assume.
#[derive(Clone, Debug)]
pub struct Moderated {
    /// s₀², the centre of each gene's prior.
    pub typical: Vec<f64>,
    pub variances: Vec<Variance>,
    /// d₀, and what it would be without the scores.
    pub prior_df: f64,
    pub unscored_prior_df: f64,
    pub settings: Settings,
}

impl Moderated {
    /// Variances that are known to be as assumed.
    pub fn known(genes: usize) -> Self {
        Self {
            typical: vec![1.0; genes],
            variances: vec![Variance::KNOWN; genes],
            prior_df: f64::INFINITY,
            unscored_prior_df: f64::INFINITY,
            settings: Settings::default(),
        }
    }

    /// Learns the prior, and gives each gene's posterior. A gene without scores gets the prior without them.
    pub fn new(
        genes: &[Gene],
        squares: &Squares,
        covariates: Covariates,
        settings: Settings,
    ) -> Self {
        let Covariates { spreads, scores } = covariates;
        let without = |training_genes| {
            Prior::learn(genes, &spread(genes.len(), training_genes), squares, spreads, settings)
        };
        let Some(scores) = scores else {
            return without(TRAINING_GENES).moderate(genes, squares, spreads);
        };
        // This prior has few coefficients, and serves few genes.
        let unscored = || {
            let (places, prior) = (&scores.unscored, without(TRAINING_GENES / 4));
            let spreads = Vec::from_iter(spreads.iter().map(|values| pick(values, places)));
            prior.moderate(&pick(genes, places), &squares.pick(places), &spreads)
        };
        Self::with_scores(genes, squares, spreads, scores, settings, unscored)
    }

    /// The same, where `unscored` gives the genes that have no scores.
    pub fn with_scores(
        genes: &[Gene],
        squares: &Squares,
        spreads: &[Vec<f64>],
        scores: &Scores,
        settings: Settings,
        unscored: impl FnOnce() -> Self + Send,
    ) -> Self {
        let scored = || {
            let columns = Vec::from_iter(spreads.iter().chain(&scores.columns));
            let training = spread_over(&scores.scored, TRAINING_GENES);
            Prior::learn(genes, &training, squares, &columns, settings)
                .moderate(genes, squares, &columns)
        };
        let (mut all, rest) = parallel::join(scored, unscored);
        for (index, &gene) in scores.unscored.iter().enumerate() {
            (all.typical[gene], all.variances[gene]) = (rest.typical[index], rest.variances[index]);
        }
        Self { unscored_prior_df: rest.prior_df, ..all }
    }

    /// The same prior, for `squares` that have changed in some `places`.
    pub fn updated(mut self, squares: &Squares, places: &[usize]) -> Self {
        for (&place, variance) in
            places.iter().zip(self.select(places).given(&squares.pick(places)))
        {
            self.variances[place] = variance;
        }
        self
    }

    /// The posteriors under the same prior, for other residuals of its genes.
    pub fn given(&self, Squares { sums, df }: &Squares) -> Vec<Variance> {
        let mut variances = vec![Variance::default(); sums.len()];
        likelihood::posterior(
            self.settings,
            self.prior_df,
            &self.typical,
            sums,
            df,
            &mut variances,
        );
        variances
    }

    /// The same for some of the genes.
    pub fn select(&self, genes: &[usize]) -> Self {
        Self {
            typical: pick(&self.typical, genes),
            variances: pick(&self.variances, genes),
            ..*self
        }
    }

    /// The same for the genes that have no `scores`.
    pub fn unscored(&self, scores: &Scores) -> Self {
        self.select(&scores.unscored)
    }

    /// More `outliers` than the wide prior expects widen the other one, and so hide each other.
    pub fn is_widened_by(&self, outliers: usize) -> bool {
        outliers as f64 > self.settings.tail_share * self.typical.len() as f64
    }
}

/// ln s₀² as a function of a gene, and d₀.
struct Prior {
    knots: Knots,
    /// The trend at each knot, and then the slope on each covariate.
    coefficients: Vec<f64>,
    df: f64,
    settings: Settings,
}

impl Prior {
    fn learn(
        genes: &[Gene],
        training: &[usize],
        squares: &Squares,
        covariates: &[impl AsRef<[f64]>],
        settings: Settings,
    ) -> Self {
        let count = training.len();
        let affordable = count / settings.genes_for_a_coefficient;
        let knots = spread_over(training, affordable.clamp(1, settings.most_knots));
        let knots = Knots(knots.into_iter().map(|gene| genes[gene].abundance).collect());
        let covariates = &covariates[..if affordable == 0 { 0 } else { covariates.len() }];
        let width = knots.0.len() + covariates.len();
        let mut design = Vec::with_capacity(count * width);
        design.resize(count * knots.0.len(), 0.0);
        for (row, &gene) in training.iter().enumerate() {
            for (knot, share) in knots.shares(genes[gene].abundance) {
                design[knot * count + row] += share;
            }
        }
        for values in covariates.iter().map(AsRef::as_ref) {
            design.extend(training.iter().map(|&gene| values[gene]));
        }
        let design = DMatrix::from_vec(count, width, design);
        let (coefficients, df) =
            likelihood::maximize(&design, knots.0.len(), &squares.pick(training), settings);
        Self { knots, coefficients, df, settings }
    }

    fn moderate(
        &self,
        genes: &[Gene],
        squares: &Squares,
        covariates: &[impl AsRef<[f64]> + Sync],
    ) -> Moderated {
        let (at_knots, slopes) = self.coefficients.split_at(self.knots.0.len());
        let mut typical = self.knots.interpolate(at_knots, genes.iter().map(|gene| gene.abundance));
        let mut variances = vec![Variance::default(); genes.len()];
        let parts =
            typical.chunks_mut(PART).zip(variances.chunks_mut(PART)).zip((0..).step_by(PART));
        parallel::map(parts, |((logs, variances), first)| {
            let columns = Vec::from_iter(covariates.iter().map(|values| &values.as_ref()[first..]));
            add_combination(logs, &columns, slopes);
            logs.iter_mut().for_each(|log| *log = log.max(LEAST_TYPICAL.ln()));
            exp_in_place(logs);
            let (sums, df) = (&squares.sums[first..], &squares.df[first..]);
            likelihood::posterior(self.settings, self.df, logs, sums, df, variances);
        });
        let Self { df, settings, .. } = *self;
        Moderated { typical, variances, prior_df: df, unscored_prior_df: df, settings }
    }
}

#[cfg(test)]
mod tests {
    use rand_distr::{ChiSquared, Distribution};

    use super::*;

    #[test]
    fn recovers_the_prior_despite_hypervariable_genes() {
        let random = &mut crate::math::random_stream(1, 0);
        let mut chi_squared = |df| ChiSquared::new(df).unwrap().sample(random);
        let genes =
            Vec::from_iter((0..3000).map(|index| Gene::new(index, index as f64 / 1000.0, 0.1)));
        let truth = |gene: &Gene| (0.5 - 0.4 * gene.abundance).exp();
        let factor = |gene: &Gene| if gene.index.is_multiple_of(100) { 200.0 } else { 1.0 };
        let sums: Vec<_> = genes
            .iter()
            .map(|gene| factor(gene) * truth(gene) * 10.0 / chi_squared(10.0) * chi_squared(6.0))
            .collect();
        let first = sums[0];
        let squares = Squares { sums, df: vec![6.0; 3000] };
        let learn = |settings| Moderated::new(&genes, &squares, Covariates::default(), settings);
        let fit = learn(Settings::default());
        // Without the wide prior, they would weaken the moderation of all the others.
        assert!(
            learn(Settings { tail_scale: 1e-9, ..Settings::default() }).prior_df
                < 0.7 * fit.prior_df
        );
        assert!((8.0..12.5).contains(&fit.prior_df), "{}", fit.prior_df);
        assert!(genes.iter().all(|gene| (fit.typical[gene.index] / truth(gene)).ln().abs() < 0.2));
        assert!(fit.variances[0].df() < 8.5 && fit.variances[0].point() > first / 9.0);
    }
}

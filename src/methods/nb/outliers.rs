//! Leaves out a single count that the gene's other counts contradict.
//!
//! One that merely resembles the other group is evidence against a change, and dropping it would
//! make false calls. One that carries on the others' pattern, as the top of a dose series does, is biology.

use super::genewise::{Detail, GeneFit, Genewise};
use super::layout::Layout;
use super::prior::{Covariates, Moderated, Squares};
use super::sweep::{Gene, Sweep};
use crate::Result;
use crate::base::parallel::{self, PART};
use crate::math::tails::f_tails;
use crate::methods::spike;

/// When a count is left out.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// It must lie this many times beyond all the others to be tested.
    pub gap: f64,
    /// The probability that a well-behaved gene loses a count in that test.
    pub level: f64,
    /// With fewer degrees of freedom, a variance cannot tell the outlier from its fellows.
    pub least_df: usize,
    /// From this many times all the others, it stays only if they show it to be plausible at this level.
    pub spike: f64,
    pub plausible: f64,
    /// Counts of a few reads fit any spike, so those others need this share of their degrees of freedom.
    pub share_of_df: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gap: 3.0,
            level: 1e-3,
            least_df: 3,
            spike: spike::GAP,
            plausible: 0.01,
            share_of_df: 0.85,
        }
    }
}

/// A gene with a count far beyond its others.
struct Suspect {
    place: usize,
    /// The gene without that count.
    gene: Gene,
    is_high: bool,
    /// The most extreme of its other normalised counts.
    runner_up: f64,
}

/// The genes that have an outlier, each with its place among `genes`.
pub fn find(
    sweep: Sweep,
    genes: &[Gene],
    fits: &[GeneFit],
    prior: &Moderated,
    settings: Settings,
) -> Result<Vec<(usize, Gene)>> {
    let Sweep { observations, layout, .. } = sweep;
    let leverages = layout.by_sample(&layout.leverages());
    let suspect = |(place, fit): (usize, &GeneFit)| {
        let strays = layout.residual_df() >= settings.least_df
            && fit.squares > fit.df * prior.typical[place];
        (fit.high_gap > settings.spike || strays && fit.high_gap.max(fit.low_gap) > settings.gap)
            .then_some(())?;
        let (gene, is_high) = (genes[place], fit.high_gap > fit.low_gap.min(settings.spike));
        let (sample, gap) =
            spike::extreme(observations, gene.index, if is_high { 1.0 } else { -1.0 });
        let size = observations.sizes(gene.index)[sample] / observations.sizes.mean();
        let level = spike::level(observations.counts(gene.index)[sample], size);
        let runner_up = if is_high { level / gap } else { level * gap };
        // The only sample of a group has no fellows to be judged by, and its group needs it.
        let gene = Gene { outlier: Some(sample as u32), ..gene };
        (leverages[sample] < 1.0 - 1e-9).then_some(Suspect { place, gene, is_high, runner_up })
    };
    let part = |(fits, first): (&[GeneFit], usize)| {
        Vec::from_iter((first..).zip(fits).filter_map(suspect))
    };
    let suspects = parallel::map(fits.chunks(PART).zip((0..).step_by(PART)), part);
    let suspects = Vec::from_iter(suspects.into_iter().flatten());
    let without: Vec<_> = suspects.iter().map(|suspect| suspect.gene).collect();
    let refit = |layout| {
        let kernel = Genewise(layout, Detail::Variance);
        Sweep { layout, ..sweep }.run("Checking outliers", &without, &kernel).map(|(fits, _)| fits)
    };
    let flat_layout = Layout { columns: Vec::new(), ..layout.clone() };
    let (refits, flat) = (refit(layout)?, refit(&flat_layout)?);

    let unmasked = prior.is_widened_by(suspects.len()).then(|| {
        let mut squares = Squares::of(fits);
        for (suspect, refit) in suspects.iter().zip(&refits) {
            (squares.sums[suspect.place], squares.df[suspect.place]) = (refit.squares, refit.df);
        }
        Moderated::new(genes, &squares, Covariates::default(), prior.settings)
    });
    let prior = unmasked.as_ref().unwrap_or(prior);
    // The F tail of a drop in deviance to the fit without the count.
    let tails = |deviance: &dyn Fn(usize) -> f64, count: usize| {
        let test = |(index, refit): (usize, &GeneFit)| {
            let df = prior.prior_df + refit.df;
            let variance =
                (prior.prior_df * prior.typical[suspects[index].place] + refit.squares) / df;
            ((deviance(index) - refit.deviance).max(0.0) / count as f64 / variance, df)
        };
        let (statistics, df): (Vec<_>, Vec<_>) = refits.iter().enumerate().map(test).unzip();
        f_tails(&statistics, &vec![count as f64; df.len()], &df)
    };
    let of_count = tails(&|index| fits[suspects[index].place].deviance, 1);
    let of_pattern = tails(&|index| flat[index].deviance, layout.columns.len().max(1));

    let is_outlier = |&(index, suspect): &(usize, &Suspect)| {
        let is_foreseen = of_pattern[index] < settings.level
            && (refits[index].predicted > suspect.runner_up) == suspect.is_high;
        let is_implausible = of_count[index] * (layout.places() as f64) < settings.level;
        let is_plausible = of_count[index] > settings.plausible
            && refits[index].df
                >= settings.share_of_df * (layout.residual_df() as f64 - 1.0).max(1.0);
        !is_foreseen
            && (is_implausible || fits[suspect.place].high_gap > settings.spike && !is_plausible)
    };
    Ok(suspects
        .iter()
        .enumerate()
        .filter(is_outlier)
        .map(|(_, own)| (own.place, own.gene))
        .collect())
}

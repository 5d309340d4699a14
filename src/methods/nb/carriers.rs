//! The variance of the units that carry a contrast, where it need not be the pooled one.
//!
//! Each subject, or each sample where there are none, has a direction of its own within the contrast.
//! The residual along it is how far that unit's own estimate lies from the common one. Where subjects
//! have other residuals too, as between wells or about a slope, only those directions measure the error.
//!
//! Otherwise some units may carry a share λ of the contrast but only a share δ of the residuals, as the
//! smaller group does. The variance is then (1 - ω) × the pooled one + ω × theirs, with ω = (λ - δ) / (1 - δ).
//! Either way the remaining residuals are a covariate of the prior, and so count as far as they are alike.

use nalgebra::DMatrix;

use super::directions::{Direction, OwnResiduals, OwnSums};
use super::fit::Fit;
use super::layout::Layout;
use super::prior::{Covariates, Moderated, Squares};
use super::sweep::{Gene, Sweep};
use super::variance::{Errors, Variance, log_variances};
use super::{Test, ratios::Null};
use crate::Result;
use crate::base::pick;
use crate::math::basis::dot;

/// A smaller ω changes too little to be worth another fit.
const LEAST_WEIGHT: f64 = 0.1;
/// Fewer degrees of freedom are what imbalance leaves of none.
const LEAST_DF: f64 = 0.5;

/// The residuals that say most about a contrast, within subjects and between random ones.
#[derive(Default)]
pub struct Carriers {
    pub within: Option<Stratum>,
    pub between: Option<Stratum>,
}

/// The residuals of the units that carry a contrast, and the rest.
pub struct Stratum {
    /// ω. It is over one where the own residuals hide a part of the subjects' responses.
    weight: f64,
    pub own: Squares,
    rest: Squares,
    /// Where the rest are repeats within subjects, the own residuals with a row for each gene,
    /// and their degrees of freedom.
    pub responses: Option<(DMatrix<f64>, f64)>,
}

impl Carriers {
    /// Nothing where the groups are balanced, and all residuals bear on the contrast alike.
    pub fn new(fit: &Fit, sweep: Sweep, null: &Null, test: Test) -> Result<Self> {
        let (model, layout) = (&fit.within, &fit.within.layout);
        let vectors = null.vectors_within(fit);
        let is_heavy = pick(&heavy_samples(layout, &vectors, test.groups), &layout.order);

        let mut directions = Direction::all(layout, &vectors, test.subjects);
        let total = |of: fn(&Direction) -> f64, all: &[Direction]| all.iter().map(of).sum::<f64>();
        let [share, df] = [total(|own| own.share, &directions), total(|own| own.df, &directions)];
        let has_repeats = df >= LEAST_DF && layout.residual_df() as f64 - df >= LEAST_DF;
        let weight = if has_repeats {
            excess(Direction::hidden_by_leverage(&directions), df, layout.residual_df() as f64)
        } else {
            directions.retain(|own| own.places.iter().all(|&place| is_heavy[place]));
            let carried = total(|own| own.share, &directions) / share;
            excess(carried, total(|own| own.df, &directions), df)
        };
        // Between random subjects, hardly any of a contrast may lie within them. But a few subjects
        // that have both sides can outweigh all the others, as their repeats seem so exact.
        let largest = directions.iter().map(|own| own.share).fold(0.0, f64::max);
        let outweighing = if has_repeats { largest * test.subjects.len() as f64 } else { 0.0 };
        directions.retain(|_| weight * share.max(outweighing) >= LEAST_WEIGHT);

        let between = fit.subjects.as_ref().and_then(|_| heavy_blocks(fit, &vectors, &is_heavy));
        if directions.is_empty() && between.is_none() {
            return Ok(Self::default());
        }
        let depths = sweep.observations.sizes.libraries();
        directions.sort_by(|a, b| {
            let depth = |own: &Direction| depths[layout.order[own.places[0]]];
            depth(a).total_cmp(&depth(b))
        });
        let blocks = between.as_ref().map(|own| (&fit.designed, &own.is_heavy[..]));
        let kernel = OwnResiduals::new(layout, &directions, blocks, has_repeats);
        let (sums, [responses]) =
            Sweep { layout, ..sweep }.run("Comparing variances", &model.genes, &kernel)?;
        let squares = |part: fn(&OwnSums) -> [f64; 2]| {
            let (sums, df) = sums.iter().map(|own| part(own).into()).unzip();
            Squares { sums, df }
        };
        let within = (!directions.is_empty()).then(|| {
            let (own, rest) = (squares(|sums| sums.own), squares(|sums| sums.rest));
            Stratum { weight, own, rest, responses: has_repeats.then_some((responses, kernel.df)) }
        });
        let between = between.zip(fit.subjects.as_ref()).map(|(heavy, subjects)| {
            let all = &subjects.squares;
            let part = |of_sums: &dyn Fn(f64) -> f64, of_df: f64| Squares {
                sums: all
                    .sums
                    .iter()
                    .zip(&sums)
                    .map(|(all, own)| all * of_sums(own.between))
                    .collect(),
                df: all.df.iter().map(|df| df * of_df).collect(),
            };
            let own = part(&|share| share, heavy.share_of_df);
            let rest = part(&|share| 1.0 - share, 1.0 - heavy.share_of_df);
            Stratum { weight: heavy.weight, own, rest, responses: None }
        });
        Ok(Self { within, between })
    }
}

impl Stratum {
    /// The variances of the units that carry the contrast, given the prior of all units.
    pub fn moderate(
        &self,
        genes: &[Gene],
        pooled: &Moderated,
        covariates: Covariates,
    ) -> Vec<Variance> {
        let spreads = &[covariates.spreads, &[log_variances(&pooled.given(&self.rest))]].concat();
        Moderated::new(genes, &self.own, Covariates { spreads, ..covariates }, pooled.settings)
            .variances
    }

    /// The contrast's variance. A few units can be alike by luck, so it is never under the pooled one.
    pub fn combine(&self, pooled: Variance, own: Variance) -> Variance {
        let mut blend = pooled.blend(own, self.weight.min(1.0), Errors::Shared);
        // Fewer residuals do not know it better.
        blend.bulk.df = blend.bulk.df.min(pooled.bulk.df);
        let (pooled, own) = (pooled.point(), own.point());
        let beyond = if self.weight > 1.0 { pooled + self.weight * (own - pooled) } else { 0.0 };
        blend.raised_toward(pooled.max(beyond), 1.0)
    }
}

/// ω, for units that carry the share `carried` of a contrast and have `own_df` of the residuals' `df`.
fn excess(carried: f64, own_df: f64, df: f64) -> f64 {
    match own_df >= LEAST_DF && df - own_df >= LEAST_DF {
        true => (carried * df - own_df) / (df - own_df),
        false => 0.0,
    }
}

/// Which samples lie in a group that carries more than the average share of the contrast.
fn heavy_samples(layout: &Layout, vectors: &[Vec<f64>], groups: &[Vec<usize>]) -> Vec<bool> {
    let share = |place: usize| vectors.iter().map(|own| own[place].powi(2)).sum::<f64>();
    let shares = layout.by_sample(&Vec::from_iter((0..layout.places()).map(share)));
    let average = shares.iter().sum::<f64>() / shares.len() as f64;
    let mut is_heavy = vec![false; shares.len()];
    for group in groups {
        let mean = group.iter().map(|&sample| shares[sample]).sum::<f64>() / group.len() as f64;
        group.iter().for_each(|&sample| is_heavy[sample] |= mean > average * (1.0 + 1e-6));
    }
    is_heavy
}

/// The random subjects that carry most of the part of a contrast that lies between them.
struct HeavyBlocks {
    is_heavy: Vec<bool>,
    weight: f64,
    share_of_df: f64,
}

fn heavy_blocks(fit: &Fit, vectors: &[Vec<f64>], is_heavy: &[bool]) -> Option<HeavyBlocks> {
    let blocks = &fit.within.layout.blocks;
    let is_heavy: Vec<_> = blocks.iter().map(|own| is_heavy[own.clone()].contains(&true)).collect();
    let share = |block: &std::ops::Range<usize>| {
        let sums = vectors.iter().map(|own| own[block.clone()].iter().sum::<f64>().powi(2));
        sums.sum::<f64>() / (block.len() * vectors.len()) as f64
    };
    let df = |block: usize| 1.0 - fit.designed.iter().map(|own| own[block].powi(2)).sum::<f64>();
    let marks: Vec<_> = is_heavy.iter().map(|&own| f64::from(own)).collect();
    let [(own_share, share), (own_df, df)] =
        [Vec::from_iter(blocks.iter().map(share)), Vec::from_iter((0..blocks.len()).map(df))]
            .map(|values| (dot(&values, &marks), values.iter().sum::<f64>()));
    let weight = excess(own_share / share, own_df, df);
    (weight * share >= LEAST_WEIGHT).then_some(HeavyBlocks {
        is_heavy,
        weight,
        share_of_df: own_df / df,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_blend_gives_each_group_its_share_of_the_contrast() {
        // Three samples against nine carry 3/4 of the contrast, and have 2 of the 10 degrees of freedom.
        let weight = excess(0.75, 2.0, 10.0);
        assert!((weight + (1.0 - weight) * 0.2 - 0.75).abs() < 1e-12);
        assert_eq!([excess(0.5, 2.0, 4.0), excess(0.9, 0.0, 8.0)], [0.0; 2]);
    }
}

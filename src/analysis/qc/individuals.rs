//! Samples that were given to the wrong individual.
//!
//! Whitening the residuals of one visit across its samples removes what several of them share, such
//! as a batch. What is left of a sample is its own, and is found again at the individual's other visits.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::layout::{Groups, Layout};
use super::panel::{Panel, column, products, to_unit_columns};
use super::{AT_ONCE, Mismatch};
use crate::base::parallel;
use crate::math::dense::{cross, principal_axes, times};
use crate::math::order::{ascending, median};
use crate::model::transform::evenly;

/// The standard deviation of a normal distribution, over its median absolute deviation.
const DEVIATION_PER_MAD: f64 = 1.4826;

/// Leads are in deviations of the correlations between strangers.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// Individuals can be told apart if the best match typically has this lead on the next.
    pub least_margin: f64,
    /// Among few individuals some match stands out by luck. Unless most matches bear the sheet out,
    /// the margin must be larger by this over the number of rivals.
    pub luck: f64,
    /// The sum of two samples' leads, where each fits the other's individual better than its own.
    pub least_exchange: f64,
    /// Without an exchange, a match needs this lead, and this share of a typical match's strength.
    pub least_lead: f64,
    pub least_strength: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            least_margin: 1.5,
            luck: 14.0,
            least_exchange: 6.0,
            least_lead: 5.0,
            least_strength: 0.75,
        }
    }
}

/// How well the samples match their individuals.
pub(super) struct Identities {
    /// Each sample's correlation with its individual's other samples, or NaN.
    pub scores: Vec<f64>,
    /// Nothing, if expression does not tell the individuals apart.
    pub mismatches: Option<Vec<Mismatch>>,
}

/// One sample's mean correlation with each individual's samples at other visits, or NaN.
struct Probe {
    sample: usize,
    scores: Vec<f64>,
    best: usize,
    /// The score of the individual that the sheet names.
    own: f64,
}

impl Probe {
    fn top(&self) -> f64 {
        self.scores[self.best]
    }

    fn others(&self) -> impl Iterator<Item = f64> {
        let others =
            self.scores.iter().enumerate().filter(|&(individual, _)| individual != self.best);
        others.map(|(_, &score)| score).filter(|score| !score.is_nan())
    }
}

/// Nothing, if no individual has two samples.
pub(super) fn check(panel: &Panel, layout: &Layout, settings: &Settings) -> Option<Identities> {
    let individuals = &layout.individuals;
    if individuals.members.len() == layout.order.len() {
        return None;
    }
    let visits = visits(layout);
    let (signatures, is_whitened) = signatures(panel, &visits);
    let mean_score = |sample: usize, individual: &[usize], correlation: &dyn Fn(usize) -> f64| {
        let others =
            individual.iter().filter(|&&other| is_whitened[other] && !visits.share(sample, other));
        let (sum, count) =
            others.fold((0.0, 0.0), |(sum, count), &other| (sum + correlation(other), count + 1.0));
        if is_whitened[sample] { sum / count } else { f64::NAN }
    };
    let own_score = |sample: usize| {
        let correlation = |other| signatures.column(sample).dot(&signatures.column(other));
        mean_score(sample, &evenly(individuals.with(sample), AT_ONCE), &correlation)
    };
    let samples = (0..layout.order.len()).into_par_iter().with_min_len(AT_ONCE);
    let scores: Vec<_> = samples.map(own_score).collect();

    // The most doubtful samples and a spread of the rest are set against every individual.
    let or_zero = |&sample: &usize| if scores[sample].is_nan() { 0.0 } else { scores[sample] };
    let doubts: Vec<_> = layout.order.iter().map(or_zero).collect();
    let ranked: Vec<_> = ascending(&doubts).iter().map(|&place| layout.order[place]).collect();
    let (doubtful, rest) = ranked.split_at(AT_ONCE.min(ranked.len()));
    let chosen = [doubtful, &evenly(rest, AT_ONCE)].concat();
    let correlations =
        cross(&signatures, &signatures.select_columns(&chosen), &vec![1.0; panel.genes()]);
    let probe = |(index, &sample): (usize, &usize)| {
        let correlations = column(&correlations, index);
        let score =
            |members: &Vec<usize>| mean_score(sample, members, &|other| correlations[other]);
        let scores: Vec<_> = individuals.members.iter().map(score).collect();
        let known = (0..scores.len()).filter(|&individual| !scores[individual].is_nan());
        let best = known.clone().max_by(|&a, &b| scores[a].total_cmp(&scores[b]))?;
        // Two individuals mirror each other, whoever they are.
        (known.count() > 2).then(|| Probe {
            sample,
            best,
            own: scores[individuals.of[sample]],
            scores,
        })
    };
    let probes: Vec<_> = chosen.iter().enumerate().filter_map(probe).collect();
    let scale = Scale::new(&probes, individuals, panel.genes(), settings);
    let mismatches = scale.map(|scale| scale.mismatches(&probes, layout, &visits, settings));
    Some(Identities { scores, mismatches })
}

/// What correlations mean in this study.
struct Scale {
    /// The median between strangers, and its robust deviation.
    stranger: f64,
    scatter: f64,
    /// The median between a sample and its best match.
    matched: f64,
}

impl Scale {
    /// Nothing, if individuals cannot be told apart.
    fn new(
        probes: &[Probe],
        individuals: &Groups,
        genes: usize,
        settings: &Settings,
    ) -> Option<Self> {
        // In a large study the doubtful samples, which come first, are not typical.
        let probes: Vec<_> =
            probes.iter().filter(|probe| !probe.own.is_nan()).rev().take(AT_ONCE).collect();
        if probes.is_empty() {
            return None;
        }
        let strangers: Vec<_> = probes.iter().flat_map(|probe| probe.others()).collect();
        let stranger = median(&strangers);
        let deviations: Vec<_> = strangers.iter().map(|score| (score - stranger).abs()).collect();
        // Even independent genes leave a correlation this uncertain.
        let scatter = (DEVIATION_PER_MAD * median(&deviations)).max((genes as f64).sqrt().recip());
        let typical =
            |value: fn(&Probe) -> f64| median(&Vec::from_iter(probes.iter().copied().map(value)));
        let margin = typical(|probe| probe.top() - probe.others().fold(-1.0, f64::max)) / scatter;
        let confirmed =
            probes.iter().filter(|probe| probe.best == individuals.of[probe.sample]).count();
        let rivals = strangers.len() as f64 / probes.len() as f64;
        let luck = if 2 * confirmed > probes.len() { 0.0 } else { settings.luck / rivals };
        (margin > settings.least_margin + luck).then(|| Self {
            stranger,
            scatter,
            matched: typical(Probe::top),
        })
    }

    /// How much better an individual fits a sample than its own does.
    fn lead(&self, probe: &Probe, individual: usize) -> f64 {
        let own = if probe.own.is_nan() { self.stranger } else { probe.own };
        (probe.scores[individual] - own) / self.scatter
    }

    fn mismatches(
        &self,
        probes: &[Probe],
        layout: &Layout,
        visits: &Groups,
        settings: &Settings,
    ) -> Vec<Mismatch> {
        let individuals = &layout.individuals;
        let mut found = Vec::new();
        for probe in probes.iter().filter(|probe| probe.best != individuals.of[probe.sample]) {
            let lead = self.lead(probe, probe.best);
            // If two labels were exchanged, the best match's sample at this visit fits here in turn.
            let counterpart = probes.iter().find(|other| {
                individuals.of[other.sample] == probe.best
                    && visits.share(other.sample, probe.sample)
            });
            let exchanged = counterpart.filter(|other| {
                let back = self.lead(other, individuals.of[probe.sample]);
                back > 0.0 && lead + back > settings.least_exchange
            });
            found.extend(
                exchanged.map(|other| Mismatch { sample: other.sample, peer: probe.sample }),
            );
            let strength = (probe.top() - self.stranger) / (self.matched - self.stranger);
            if exchanged.is_some()
                || lead > settings.least_lead && strength > settings.least_strength
            {
                found.push(Mismatch {
                    sample: probe.sample,
                    peer: individuals.members[probe.best][0],
                });
            }
        }
        found.sort_by_key(|mismatch| layout.name(mismatch.sample));
        found.dedup_by_key(|mismatch| mismatch.sample);
        found
    }
}

/// Sets of replicates that hold each individual at most once.
fn visits(layout: &Layout) -> Groups {
    let repeats = layout.cells.split(&layout.order, &layout.individuals);
    Groups::new(&layout.order, |sample| {
        (layout.cells.of[sample], repeats.with(sample).iter().position(|&other| other == sample))
    })
}

/// Each sample's whitened residuals as a column of length one, and whether it has any.
fn signatures(panel: &Panel, visits: &Groups) -> (DMatrix<f64>, Vec<bool>) {
    let large_enough = visits.members.iter().filter(|visit| visit.len() > 1);
    let parts: Vec<_> = large_enough
        .flat_map(|visit| {
            let count = visit.len().div_ceil(AT_ONCE);
            (0..count).map(move |part| {
                &visit[part * visit.len() / count..(part + 1) * visit.len() / count]
            })
        })
        .collect();
    let whiten = |samples: &&[usize]| {
        let residuals = panel.residuals(samples);
        let (variances, axes) = principal_axes(products(&residuals));
        // Centring leaves one axis with nothing but rounding errors.
        let ridge = 1e-6 * variances[0] + 1e-9;
        let scaled = axes
            .map_with_location(|_, axis, value| value / (variances[axis].max(0.0) + ridge).sqrt());
        let mut whitened = times(&residuals, &(scaled * axes.transpose()));
        to_unit_columns(&mut whitened);
        whitened
    };
    let mut signatures = DMatrix::zeros(panel.genes(), visits.of.len());
    let mut is_whitened = vec![false; visits.of.len()];
    for (samples, whitened) in parts.iter().zip(parallel::map(parts.iter(), whiten)) {
        for (index, &sample) in samples.iter().enumerate() {
            signatures.column_mut(sample).copy_from_slice(column(&whitened, index));
            is_whitened[sample] = true;
        }
    }
    (signatures, is_whitened)
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, spread};

    /// The samples that are named where six people, who differ by `identity`, have these labels.
    fn misplaced(labels: &str, identity: f64) -> Option<Vec<usize>> {
        let columns = [("group", "aaaaaabbbbbbcccccc"), ("donor", labels)];
        let found = Fixture::new(&columns, "~ group + (1|donor)").findings(|gene, sample| {
            spread(identity, gene, 100 + sample % 6) * spread(0.2, gene, sample)
        });
        Some(found.identities?.mismatches?.iter().map(|wrong| wrong.sample).collect())
    }

    #[test]
    fn an_exchange_names_both_samples_and_a_slip_only_one() {
        assert_eq!(misplaced("uvwxyzuvwxyzuvwxyz", 0.3), Some(vec![]));
        assert_eq!(misplaced("vuwxyzuvwxyzuvwxyz", 0.3), Some(vec![0, 1]));
        assert_eq!(misplaced("vvwxyzuvwxyzuvwxyz", 0.3), Some(vec![0]));
    }

    #[test]
    fn individuals_that_do_not_differ_are_not_judged() {
        assert_eq!(misplaced("vuwxyzuvwxyzuvwxyz", 0.0), None);
    }
}

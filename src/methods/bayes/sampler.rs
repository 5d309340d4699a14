//! Independence Metropolis-Hastings on the four parameters of the mixture.
//!
//! Proposals do not depend on where a chain stands, so hundreds are weighed in one pass over the genes.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::Settings;
use super::mixture::{Mixture, Point, Target};
use super::proposal::Proposal;
use crate::Result;
use crate::base::error::{misuse, refuse};
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::math::convergence::Convergence;
use crate::math::random_stream;

const MOST_CHAINS: usize = 64;
const MOST_ITERATIONS: usize = 1_000_000;
const HIGHEST_RHAT: f64 = 1.01;
const LEAST_ESS: f64 = 400.0;
/// Each attempt that fails to converge improves the proposal, and the next keeps fewer of its steps.
const STEPS_FOR_A_DRAW: [usize; 10] = [1, 2, 2, 4, 4, 8, 8, 16, 32, 64];

/// Chains that converged.
pub(super) struct Chains {
    /// One chain after the other.
    pub draws: Vec<Mixture>,
    /// Of each parameter.
    pub convergence: [Convergence; 4],
    pub steps_for_a_draw: usize,
}

impl Settings {
    pub(super) fn check(self) -> Result<()> {
        let Self { chains, warmup, draws, .. } = self;
        if !(2..=MOST_CHAINS).contains(&chains) {
            misuse!([CHAINS], "{CHAINS} must be between 2 and {MOST_CHAINS}, not {chains}");
        }
        if chains.saturating_mul(warmup.saturating_add(draws)) > MOST_ITERATIONS {
            misuse!(
                [WARMUP, DRAWS],
                "{WARMUP} and {DRAWS} may make at most {MOST_ITERATIONS} iterations in all chains"
            );
        }
        if ((chains * draws) as f64) < LEAST_ESS {
            refuse!(
                [DRAWS],
                "{chains} chains of {draws} draws cannot converge, which takes an effective sample \
                 size of {LEAST_ESS}; raise {DRAWS}"
            );
        }
        Ok(())
    }
}

/// Runs ever longer chains until they converge.
pub(super) fn sample(target: &Target, settings: Settings, progress: &Progress) -> Result<Chains> {
    let mut adapting = random_stream(settings.seed, 0);
    let mut proposal = Proposal::find(target, &mut adapting, progress)?;
    let mut streams: Vec<_> =
        (1..=settings.chains).map(|chain| random_stream(settings.seed, chain as u64)).collect();
    let mut worst = Convergence::worst(&[]);
    for steps in STEPS_FOR_A_DRAW {
        progress.stage("Sampling", settings.chains * (settings.warmup + settings.draws) * steps);
        let run = |random| chain(&proposal, target, settings, steps, random, progress);
        let points = parallel::try_map(streams.iter_mut(), run)?.concat();
        let draws: Vec<_> = points.iter().map(Mixture::new).collect();
        let convergence = std::array::from_fn(|parameter| {
            let values: Vec<_> = draws.iter().map(|draw| draw.values()[parameter]).collect();
            Convergence::new(&values, settings.chains)
        });
        worst = Convergence::worst(&convergence);
        if worst.rhat < HIGHEST_RHAT && worst.ess.min(worst.tail_ess) >= LEAST_ESS {
            return Ok(Chains { draws, convergence, steps_for_a_draw: steps });
        }
        proposal.refine(&points, &mut adapting);
    }
    refuse!(
        [DRAWS, METHOD],
        "the chains did not converge with {} steps for each draw: R-hat is {:.3} and the effective \
         sample size {:.0}, where under {HIGHEST_RHAT} and at least {LEAST_ESS} are needed; raise \
         {DRAWS}, or use {METHOD} nb",
        STEPS_FOR_A_DRAW[STEPS_FOR_A_DRAW.len() - 1],
        worst.rhat,
        worst.ess.min(worst.tail_ess)
    )
}

fn chain(
    proposal: &Proposal,
    target: &Target,
    settings: Settings,
    steps_for_a_draw: usize,
    random: &mut impl Rng,
    progress: &Progress,
) -> Result<Vec<Point>> {
    const BATCH: usize = 4800;
    let steps = (settings.warmup + settings.draws) * steps_for_a_draw;
    let mut state = proposal.candidates(1, target, random, progress)?[0];
    let mut kept = Vec::with_capacity(settings.warmup + settings.draws);
    for first in (0..steps).step_by(BATCH) {
        let candidates = proposal.candidates(BATCH.min(steps - first), target, random, progress)?;
        for (step, candidate) in (first + 1..).zip(candidates) {
            if state.ln_weight - candidate.ln_weight < random.sample(Exp1) {
                state = candidate;
            }
            if step % steps_for_a_draw == 0 {
                kept.push(state.point);
            }
        }
    }
    Ok(kept.split_off(settings.warmup))
}

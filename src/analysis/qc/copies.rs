//! Libraries that were copied or sequenced twice.

use std::sync::OnceLock;

use nalgebra::DVector;
use rayon::prelude::*;

use super::layout::{Groups, Layout};
use super::panel::{Panel, column};
use super::{Checks, Flag, listed};
use crate::base::error::message;
use crate::math::dense::{cross, row_squares};
use crate::math::order::{ascending, median, quantile};
use crate::model::transform::evenly;

/// Fewer genes cannot tell a copy from a small table that was typed by hand.
const LEAST_GENES: usize = 30;
/// A gene takes part if the shallower library should have this many of its reads.
const LEAST_EXPECTED: f64 = 5.0;
/// The most abundant genes, on which each sample's nearest neighbour is sought.
const SKETCH: usize = 64;
/// The samples that say how much replicates differ.
const REFERENCES: usize = 7;
const OTHER_PAIRS: usize = 64;
const CHI_SQUARED_MEDIAN: f64 = 0.454_936;

/// Ratios to counting noise. Separate libraries cannot differ by less than one.
const IDENTICAL: f64 = 0.02;
const COPIED: f64 = 0.6;
const RESEQUENCED: f64 = 1.3;
/// Replicates count as one individual if the others differ this many times as much, and by this margin.
const TIMES_AS_MUCH: f64 = 6.0;
const MARGIN: f64 = 0.04;
/// Or if they differ by counting noise alone, and the others by this many times the variance that it could hide.
const TIMES_THE_EXCESS: f64 = 16.0;

/// How two libraries differ.
#[derive(Clone, Copy, Debug)]
struct Difference {
    genes: usize,
    /// The variance of the typical gene's difference, over what counting explains.
    noise_ratio: f64,
    /// The coefficient of variation beyond counting noise, and the same plus its standard error.
    cv: f64,
    cv_high: f64,
    /// The variance beyond counting noise, with the abundant genes weighing most, and its upper bound.
    excess: f64,
    excess_high: f64,
    /// One library was made from the other's counts.
    is_copy: bool,
}

impl Difference {
    /// Given its total n, a gene's share in one library has the variance p (1 - p) / n from counting.
    fn between(panel: &Panel, a: usize, b: usize) -> Option<Self> {
        let (a, b) = (column(&panel.counts, a), column(&panel.counts, b));
        let (reads_a, reads_b) = (a.iter().sum::<f64>(), b.iter().sum::<f64>());
        let least = LEAST_EXPECTED * (reads_a + reads_b) / reads_a.min(reads_b);
        let counted = a.iter().zip(b).filter(|&(a, b)| a + b >= least);
        let (shares, totals): (Vec<_>, Vec<_>) = counted.map(|(a, b)| (a / (a + b), a + b)).unzip();
        let genes = shares.len();
        let p = (genes >= LEAST_GENES).then(|| median(&shares)).filter(|&p| p > 0.0 && p < 1.0)?;
        let scale = 1.0 / (p * (1.0 - p));
        let gene = |(share, total): (&f64, &f64)| {
            // The squared log ratio, scaled so that its median is its variance.
            let (square, noise) =
                (((share - p) * scale).powi(2) / CHI_SQUARED_MEDIAN, scale / total);
            (square / noise, (square - noise) / 2.0)
        };
        let (ratios, excesses): (Vec<_>, Vec<_>) = shares.iter().zip(&totals).map(gene).unzip();
        let above =
            |values, errors: f64| quantile(values, 0.5 + errors * 0.5 / (genes as f64).sqrt());
        let noise_ratio = median(&ratios);
        let pearson = CHI_SQUARED_MEDIAN * ratios.iter().sum::<f64>() / genes as f64;
        let precision = totals.iter().sum::<f64>() / (genes as f64 * scale);
        let beyond = (pearson - 1.0).max(0.0);
        // Values that were scaled down, and so are not whole, also vary less than counts.
        let are_counts = || a.iter().chain(b).all(|count| count.fract() == 0.0);
        Some(Self {
            genes,
            noise_ratio,
            cv: median(&excesses).max(0.0).sqrt(),
            cv_high: above(&excesses, 1.0).max(0.0).sqrt(),
            excess: beyond / precision,
            excess_high: (beyond + 2.0 * (2.0 / genes as f64).sqrt()) / precision,
            is_copy: noise_ratio < IDENTICAL
                || noise_ratio < COPIED && above(&ratios, 5.0) < 1.0 && are_counts(),
        })
    }
}

/// How much replicates differ, to set a pair against.
#[derive(Clone, Copy)]
struct Usual {
    noise_ratio: f64,
    cv: f64,
    excess: f64,
}

impl Usual {
    fn of(differences: impl Iterator<Item = Difference>) -> Option<Self> {
        let all: Vec<_> = differences.collect();
        let typical =
            |value: fn(&Difference) -> f64| median(&Vec::from_iter(all.iter().map(value)));
        (!all.is_empty()).then(|| Self {
            noise_ratio: typical(|own| own.noise_ratio),
            cv: typical(|own| own.cv),
            excess: typical(|own| own.excess),
        })
    }

    /// With this share of its deviation.
    fn scaled(self, share: f64) -> Self {
        Self { cv: self.cv * share, excess: self.excess * share * share, ..self }
    }

    /// Shallow libraries differ by little but counting noise, and few genes measure that poorly.
    fn is_clear(self, pair: Difference) -> bool {
        self.noise_ratio > 3.0 + 40.0 / (pair.genes as f64).sqrt()
    }

    fn dwarfs(self, pair: Difference) -> bool {
        self.is_clear(pair) && self.cv > TIMES_AS_MUCH * pair.cv_high + MARGIN
    }

    /// Does the pair differ by counting noise alone, and these by `times` the most that it could hide?
    fn exceeds_counting(self, pair: Difference, times: f64) -> bool {
        pair.noise_ratio < RESEQUENCED
            && self.cv > 2.0 * MARGIN
            && self.excess > times * pair.excess_high
    }

    fn casts_doubt(self, pair: Difference) -> bool {
        self.is_clear(pair) && self.exceeds_counting(pair, TIMES_AS_MUCH)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Copy,
    OneIndividual,
    /// Alike, but either not beyond doubt or not taken for independent replicates.
    Suspect,
}

/// Sets each sample against its nearest neighbour. `technical` says that replicates may be one library.
pub(super) fn check(panel: &Panel, layout: &Layout, technical: bool, checks: &mut Checks) {
    if panel.genes() < LEAST_GENES || layout.order.len() < 2 {
        return;
    }
    let mut pairs: Vec<_> =
        nearest_neighbours(panel).into_iter().enumerate().map(<[_; 2]>::from).collect();
    pairs.iter_mut().for_each(|pair| pair.sort_by_key(|&sample| layout.name(sample)));
    pairs.sort_by_key(|pair| pair.map(|sample| layout.name(sample)));
    pairs.dedup();
    let measure = |&[a, b]: &[usize; 2]| Some(([a, b], Difference::between(panel, a, b)?));
    let pairs: Vec<_> = pairs.par_iter().with_min_len(8).filter_map(measure).collect();

    let individuals = layout.individuals();
    // A covariate such as age leaves no exact replicates, apart from the repeats that are sought.
    let alone = layout.replicates.members.iter().filter(|own| own.len() == 1).count();
    let has_replicates = 4 * alone <= layout.order.len();
    let cells = if has_replicates { &layout.replicates } else { &layout.cells };
    let is_in_place = |sample: &usize| !checks.has(*sample, Flag::WrongCondition);
    // Other replicates that agree with the pair in each of the `columns` in which the pair agrees.
    let among = |sample: usize, except: usize, columns: &[&Groups]| {
        let agrees = |&other: &usize| {
            columns.iter().all(|own| own.share(sample, other) || !own.share(sample, except))
        };
        let others = cells.with(sample).iter().copied().filter(is_in_place).filter(agrees);
        let others: Vec<_> = others.filter(|&other| other != sample && other != except).collect();
        let others = evenly(&others, REFERENCES).into_iter();
        Usual::of(others.filter_map(|other| Difference::between(panel, sample, other)))
    };
    let neighbours = Usual::of(pairs.iter().map(|&(_, difference)| difference));
    let residuals = OnceLock::new();
    // What is left of the differences in a sample's cell beside a pattern that recurs in another cell.
    let unshared = |sample: usize| {
        let residuals = residuals.get_or_init(|| panel.scaled_residuals(cells));
        let others = evenly(&layout.order, OTHER_PAIRS)
            .into_iter()
            .filter(|&other| !cells.share(sample, other));
        let correlations =
            others.map(|other| residuals.column(sample).dot(&residuals.column(other)));
        (1.0 - correlations.fold(0.0, f64::max).powi(2)).max(0.0).sqrt()
    };
    // How much all the replicates differ that agree in the `columns`.
    let overall = |columns: &[&Groups]| {
        let cells =
            columns.iter().fold(cells.clone(), |cells, own| cells.split(&layout.order, own));
        let ring = |cell: &Vec<usize>| {
            let next = cell.iter().cycle().skip(1).take(if cell.len() > 2 {
                cell.len()
            } else {
                cell.len() - 1
            });
            Vec::from_iter(cell.iter().copied().zip(next.copied()))
        };
        let pairs = evenly(&Vec::from_iter(cells.members.iter().flat_map(ring)), OTHER_PAIRS);
        Usual::of(pairs.into_iter().filter_map(|(a, b)| Difference::between(panel, a, b)))
    };
    let judge = |&([a, b], pair): &([usize; 2], Difference),
                 columns: &[&Groups],
                 study: &OnceLock<_>| {
        let are_replicates = layout.replicates.share(a, b);
        if pair.is_copy {
            let is_certain = layout.cells.share(a, b) || pair.noise_ratio < IDENTICAL;
            return Some(if is_certain { Verdict::Copy } else { Verdict::Suspect });
        }
        if technical || pair.noise_ratio >= RESEQUENCED && TIMES_AS_MUCH * pair.cv_high > 1.0 {
            return None;
        }
        if !are_replicates || !is_in_place(&a) || !is_in_place(&b) {
            // Where every sample has such a neighbour, the treatment merely did little.
            return neighbours?.casts_doubt(pair).then_some(Verdict::Suspect);
        }
        let elsewhere = || {
            let others =
                pairs.iter().filter(|&&([x, y], _)| cells.share(x, y) && !cells.share(x, a));
            Usual::of(others.map(|&(_, difference)| difference).take(OTHER_PAIRS))
        };
        // Groups may differ in variance, so another group speaks only against mere counting noise.
        let own = among(a, b, columns);
        // Lanes of a shallow library are not much closer than other replicates, but have no excess at all.
        let is_beyond = |usual: Usual| usual.exceeds_counting(pair, TIMES_THE_EXCESS);
        let shows_lanes = |usual: Usual| is_beyond(usual) && is_beyond(usual.scaled(unshared(a)));
        if pair.noise_ratio < RESEQUENCED
            && !individuals.share(a, b)
            && own.is_none_or(shows_lanes)
            && study.get_or_init(|| overall(columns)).is_some_and(shows_lanes)
        {
            return Some(Verdict::OneIndividual);
        }
        let usual = match own {
            Some(own) if own.is_clear(pair) || pair.noise_ratio >= RESEQUENCED => own,
            _ => elsewhere().filter(|_| pair.noise_ratio < RESEQUENCED)?,
        };
        // Two cell lines in every group make the samples of a line alike, but not dependent.
        let is_dwarfed = usual.dwarfs(pair) && usual.scaled(unshared(a)).dwarfs(pair);
        match is_dwarfed && !individuals.share(a, b) {
            true => Some(Verdict::OneIndividual),
            false => usual.casts_doubt(pair).then_some(Verdict::Suspect),
        }
    };
    // An unused column may explain why two samples are alike. That lifts the objection, and no more.
    let factors = checks.unused.iter().filter(|column| column.large_share().is_some());
    let has_ties = |labels: &&Groups| 2 * labels.members.len() <= layout.order.len();
    let factors: Vec<_> = factors.map(|column| &column.labels).filter(has_ties).collect();
    let studies = [OnceLock::new(), OnceLock::new()];
    let both = |pair| {
        let alone = judge(pair, &[], &studies[0]);
        (alone, alone.and_then(|_| judge(pair, &factors, &studies[1])))
    };
    let (alone, verdicts): (Vec<_>, Vec<_>) = pairs.par_iter().with_min_len(8).map(both).unzip();
    checks.has_alike_replicates = alone.iter().flatten().any(|&own| own != Verdict::Suspect);

    for verdict in [Verdict::Copy, Verdict::OneIndividual, Verdict::Suspect] {
        let found = pairs.iter().zip(&verdicts).filter(|(_, own)| **own == Some(verdict));
        let found: Vec<_> = found.map(|((pair, _), _)| *pair).collect();
        for &[a, b] in &found {
            checks.flag(a, Flag::Duplicate, layout.name(b));
            checks.flag(b, Flag::Duplicate, layout.name(a));
        }
        let named = |&[a, b]: &[usize; 2]| format!("'{}' and '{}'", layout.name(a), layout.name(b));
        let names = listed(found.iter().map(named));
        match verdict {
            _ if found.is_empty() => {}
            Verdict::Copy => checks.objections.push(message!(
                "the counts of {names} agree more closely than counting allows, so one is a copy of \
                 the other. Check the table of counts, or leave the copy out of the sample sheet"
            )),
            Verdict::OneIndividual => checks.objections.push(message!(
                [SUM_BY, PAIR],
                "the samples {names} are far more alike than the other replicates, as if they came \
                 from one individual or one library. Name the individual in a column of the sheet, \
                 and give that column to {SUM_BY} to add up its samples, or to {PAIR} to keep them apart"
            )),
            Verdict::Suspect => checks.notes.warn(format!(
                "The samples {names} differ by little more than counting noise, unlike the others. \
                 If they are one library, check their labels, and add them up with --sum-by."
            )),
        }
    }
}

/// The sample that lies nearest to each.
///
/// Alike samples lie close along any axis, so in a large study only a window along one is searched.
fn nearest_neighbours(panel: &Panel) -> Vec<usize> {
    const PART: usize = 48;
    const WINDOW: usize = 512;
    let mut sketch = panel.logs.rows(0, SKETCH.min(panel.genes())).into_owned();
    sketch.column_iter_mut().for_each(|mut sample| sample.add_scalar_mut(-sample.mean()));
    let (samples, ones) = (sketch.ncols(), vec![1.0; sketch.nrows()]);
    // Two steps of power iteration come near enough to the first principal axis.
    let step = |axis| &sketch * sketch.tr_mul(&axis);
    let axis = step(step(DVector::from_fn(sketch.nrows(), |gene, _| f64::from(gene == 0))));
    let order = ascending(sketch.tr_mul(&axis).as_slice());
    let sketch = sketch.select_columns(&order);
    let squares = row_squares(&sketch.transpose());
    let part = |first: usize| {
        let some = sketch.columns(first, PART.min(samples - first)).into_owned();
        let window = first.saturating_sub(WINDOW)..(first + PART + WINDOW).min(samples);
        let products = cross(&sketch.columns_range(window.clone()).into_owned(), &some, &ones);
        let nearest = |own: usize| {
            let others = window
                .clone()
                .zip(column(&products, own))
                .filter(|&(other, _)| other != first + own);
            let distances = others.map(|(other, product)| (other, squares[other] - 2.0 * product));
            distances.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(other, _)| order[other])
        };
        (0..some.ncols()).map(nearest).collect::<Vec<_>>()
    };
    let found: Vec<_> = (0..samples).into_par_iter().step_by(PART).flat_map_iter(part).collect();
    let mut neighbours = vec![0; samples];
    order.iter().zip(found).for_each(|(&sample, nearest)| neighbours[sample] = nearest);
    neighbours
}

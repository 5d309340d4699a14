//! The trimmed mean of M-values (Robinson and Oshlack 2010, Genome Biology 11:R25).
//!
//! Trimming needs two ranks, not a sort, so the cost is linear in the number of counts.

use std::sync::LazyLock;

use super::{geometric_mean, mean, shallow};
use crate::base::runtime::Progress;
use crate::math::lanes::*;
use crate::math::order::{median, nth, quantile};
use crate::{Matrix, Result};

const RATIO_TRIM: f64 = 0.3;
const ABUNDANCE_TRIM: f64 = 0.05;
/// Up to this ratio of depths, the bias of the trimmed mean stays under about 0.05 log2.
const ALIKE_DEPTHS: f64 = 10.0;
/// Beyond it, genes take part if the deeper library should have this many of their reads.
const LEAST_EXPECTED: f64 = 10.0;

/// Factors for the library sizes, with a product of one.
pub fn factors(
    counts: &Matrix,
    rows: &[usize],
    libraries: &[f64],
    progress: &Progress,
) -> Result<Vec<f64>> {
    let chosen = reference_sample(counts, rows, libraries, progress)?;
    let reference: Vec<_> = rows.iter().map(|&row| counts.row(row)[chosen]).collect();
    // The filter favours genes that were lucky in shallow libraries; their totals over all libraries do not.
    let shares = LazyLock::new(|| {
        let reads: f64 = libraries.iter().sum();
        Vec::from_iter(counts.rows().map(|row| row.iter().sum::<f64>() / reads))
    });
    let beside_deeper = |shallow: usize, deep: usize| {
        let rows = counts.rows().zip(&*shares);
        let rows = rows.filter(|(_, share)| *share * libraries[deep] >= LEAST_EXPECTED);
        let genes: Vec<_> = rows.map(|(row, _)| (row[shallow], row[deep])).collect();
        let depth = libraries[shallow] / libraries[deep];
        if genes.is_empty() { 1.0 } else { shallow::size_ratio(&genes, depth) / depth }
    };
    let factors = counts.map_columns(rows, |sample, column| {
        progress.advance(1)?;
        Ok(match libraries[sample] / libraries[chosen] {
            _ if sample == chosen => 1.0,
            depth if depth > ALIKE_DEPTHS => beside_deeper(chosen, sample).recip(),
            depth if depth.recip() > ALIKE_DEPTHS => beside_deeper(sample, chosen),
            _ => vectorized!(simd => factor(simd, &column, libraries[sample], &reference, libraries[chosen])),
        })
    })?;
    let typical = geometric_mean(&factors);
    Ok(factors.iter().map(|factor| factor / typical).collect())
}

/// The sample whose upper quartile is nearest the mean; in very sparse data, the richest.
fn reference_sample(
    counts: &Matrix,
    rows: &[usize],
    libraries: &[f64],
    progress: &Progress,
) -> Result<usize> {
    let quartiles = counts.map_columns(rows, |sample, column| {
        progress.advance(0)?;
        Ok(quantile(&column, 0.75) / libraries[sample])
    })?;
    let distances = if median(&quartiles) > 0.0 {
        let centre = mean(&quartiles);
        quartiles.iter().map(|quartile| (quartile - centre).abs()).collect()
    } else {
        counts.map_columns(rows, |_, column| {
            Ok(-column.iter().map(|count| count.sqrt()).sum::<f64>())
        })?
    };
    Ok((0..distances.len()).min_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0))
}

#[simd]
fn factor<S: Simd>(
    simd: S,
    own: &[f64],
    own_size: f64,
    reference: &[f64],
    reference_size: f64,
) -> f64 {
    let [mut ratios, mut products] = [(); 2].map(|()| Vec::with_capacity(own.len() + LANES));
    let (last, mut shared) = (splat(simd, f64::INFINITY), 0);
    for (own, other) in own.chunks(LANES).zip(reference.chunks(LANES)) {
        let (own, other) = (load(simd, own, 0.0), load(simd, other, 0.0));
        // Genes that lack reads in either sample rank last, beyond those that count.
        let seen = own.min(other).simd_gt(0.0);
        shared += seen.to_bitmask().count_ones() as usize;
        ratios.extend_from_slice(&*seen.select(own / other, last));
        products.extend_from_slice(&*seen.select(own * other, last));
    }
    if shared == 0 {
        return 1.0;
    }
    let shares = |gene: usize| (own[gene] / own_size, reference[gene] / reference_size);
    let by_ratio =
        trim(simd, &ratios, shared, RATIO_TRIM, |gene| (shares(gene).0 / shares(gene).1).log2());
    let by_abundance = trim(simd, &products, shared, ABUNDANCE_TRIM, |gene| {
        shares(gene).0.log2() + shares(gene).1.log2()
    });

    let (mut total, mut weights) = (splat(simd, 0.0), splat(simd, 0.0));
    for (start, (first, second)) in (0..).step_by(LANES).zip(by_ratio.iter().zip(by_abundance)) {
        let kept = Mask::from_bitmask(simd, u64::from(first & second));
        let sum = load(simd, &own[start..], 0.0) + load(simd, &reference[start..], 0.0);
        let product = load(simd, &products[start..], 0.0);
        let precision = product / (sum - product * (1.0 / own_size + 1.0 / reference_size));
        let weight = kept.select(precision, splat(simd, 0.0));
        total += weight * ln(kept.select(load(simd, &ratios[start..], 1.0), splat(simd, 1.0)));
        weights += weight;
    }
    let factor =
        (total.iter().sum::<f64>() / weights.iter().sum::<f64>()).exp() * reference_size / own_size;
    if factor.is_finite() { factor } else { 1.0 }
}

/// One bit for each gene, set if its rank among the `count` smallest `keys` is in neither trimmed end.
///
/// Ties share their mean rank. Small counts tie often, and which of them rounding separates
/// changes the factor in its fourth digit, so genes at a cut are ranked by the published log values.
#[inline(always)]
fn trim<S: Simd>(
    simd: S,
    keys: &[f64],
    count: usize,
    share: f64,
    published: impl Fn(usize) -> f64,
) -> Vec<u8> {
    const BAND: f64 = 1e-9;
    let cut = (count as f64 * share).floor() as usize;
    let ranks = cut as f64..=(count - 1 - cut) as f64;
    let (low, high) = (nth(keys, cut), nth(keys, count - 1 - cut));
    let (mut under, mut inside) = (0, 0);
    let (mut kept, mut borderline) = (Vec::with_capacity(keys.len() / LANES), Vec::new());
    for (index, keys) in keys.as_chunks().0.iter().enumerate() {
        let key = Lanes::load_array_ref(simd, keys);
        let below = key.simd_lt(low * (1.0 - BAND));
        let outside = below | key.simd_gt((high * (1.0 + BAND)).min(f64::MAX));
        let clear = key.simd_gt(low * (1.0 + BAND)) & key.simd_lt(high * (1.0 - BAND));
        under += below.to_bitmask().count_ones() as usize;
        inside += clear.to_bitmask().count_ones() as usize;
        kept.push(!outside.to_bitmask() as u8);
        let near = !(outside | clear);
        if near.any_true() {
            let genes = (0..LANES).filter(|&lane| near.test(lane)).map(|lane| index * LANES + lane);
            borderline.extend(genes.map(|gene| (published(gene), gene)));
        }
    }
    borderline.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut before = under;
    for ties in borderline.chunk_by(|a, b| a.0 == b.0) {
        let passed = if keys[ties[0].1] > low * (1.0 + BAND) { inside } else { 0 };
        if !ranks.contains(&((before + passed) as f64 + (ties.len() - 1) as f64 / 2.0)) {
            ties.iter().for_each(|&(_, gene)| kept[gene / LANES] &= !(1 << (gene % LANES)));
        }
        before += ties.len();
    }
    kept
}

//! Sorting and order statistics.

use super::lanes::*;

/// The indices of the values that are not NaN, from the smallest value up. Ties keep their order.
pub fn ascending(values: &[f64]) -> Vec<usize> {
    // Whole words sort fastest, so the index takes the place of the last digits until ties are settled.
    let low_bits = values.len().next_power_of_two() as i64 - 1;
    let known = values.iter().enumerate().filter(|(_, value)| !value.is_nan());
    let mut entries =
        Vec::from_iter(known.map(|(index, value)| key(value + 0.0) & !low_bits | index as i64));
    entries.sort_unstable();
    for near in entries.chunk_by_mut(|a, b| (a ^ b) & !low_bits == 0).filter(|near| near.len() > 1)
    {
        near.sort_by_key(|entry| key(values[(entry & low_bits) as usize] + 0.0));
    }
    entries.into_iter().map(|entry| (entry & low_bits) as usize).collect()
}

/// The value that sorting would put at `index`, in linear time. No value may be NaN.
///
/// ```
/// assert_eq!(rnadelta::math::order::nth(&[5.0, 1.0, 3.0], 1), 3.0);
/// ```
pub fn nth(values: &[f64], index: usize) -> f64 {
    order_statistics(values, index, index).0
}

/// The quantile by linear interpolation (R's type 7) of values that are not empty.
pub fn quantile(values: &[f64], probability: f64) -> f64 {
    let position = probability * (values.len() - 1) as f64;
    let (low, high) = order_statistics(values, position.floor() as usize, position.ceil() as usize);
    if low == high { low } else { low + position.fract() * (high - low) }
}

/// The median of values that are not empty.
pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

/// The values at two equal or adjacent ranks.
fn order_statistics(values: &[f64], low: usize, high: usize) -> (f64, f64) {
    let (below, mut keys) = narrowed(values, low, high)
        .unwrap_or_else(|| (0, values.iter().copied().map(key).collect()));
    let (before, &mut upper, _) = keys.select_nth_unstable(high - below);
    let lower = before.iter().copied().filter(|_| low < high).max().unwrap_or(upper);
    (value(lower), value(upper))
}

/// How many of a long list lie under a range that a sample sets around two ranks, and the keys within it.
///
/// Nothing if the sample misled (Floyd and Rivest 1975).
fn narrowed(values: &[f64], low: usize, high: usize) -> Option<(usize, Vec<i64>)> {
    const STRIDE: usize = 32;
    (values.len() >= 64 * STRIDE).then_some(())?;
    let mut sample = Vec::from_iter(values.iter().step_by(STRIDE).copied().map(key));
    let (middle, reach) = (low / STRIDE, sample.len().isqrt() + 2);
    let mut bound =
        |rank: usize| (rank < sample.len()).then(|| *sample.select_nth_unstable(rank).1);
    let least = middle.checked_sub(reach).and_then(&mut bound).map_or(f64::NEG_INFINITY, value);
    let most = bound(middle + reach).map_or(f64::INFINITY, value);
    let (below, within) = vectorized!(simd => sift(simd, values, least, most));
    (below <= low && high < below + within.len()).then_some((below, within))
}

/// How many values lie under `least`, and the keys of those from there to `most`.
#[simd]
fn sift<S: Simd>(simd: S, values: &[f64], least: f64, most: f64) -> (usize, Vec<i64>) {
    let (mut below, mut within) = (0, Vec::with_capacity(values.len() / 4));
    for part in values.chunks(u64::BITS as usize) {
        let (mut under, mut reached) = (0, 0);
        for (lanes, first) in part.chunks(LANES).zip((0..).step_by(LANES)) {
            let lanes = load(simd, lanes, f64::NAN);
            under |= lanes.simd_lt(least).to_bitmask() << first;
            reached |= lanes.simd_le(most).to_bitmask() << first;
        }
        below += under.count_ones() as usize;
        let mut kept = reached & !under;
        while kept != 0 {
            within.push(key(part[kept.trailing_zeros() as usize]));
            kept &= kept - 1;
        }
    }
    (below, within)
}

/// Integers in the order of [`f64::total_cmp`], which are quicker to compare.
fn key(value: f64) -> i64 {
    mirror(value.to_bits() as i64)
}

fn value(key: i64) -> f64 {
    f64::from_bits(mirror(key) as u64)
}

fn mirror(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::math::seeded())]

        #[test]
        fn selection_agrees_with_sorting(
            values in prop::collection::vec(-1000..1000i32, 1..6000),
            coarseness in 1..900i32,
            place in 0.0..1.0f64,
        ) {
            let values: Vec<_> = values.iter().map(|value| f64::from(value / coarseness)).collect();
            let sorted: Vec<_> = ascending(&values).iter().map(|&index| values[index]).collect();
            prop_assert!(sorted.is_sorted());
            let close: Vec<_> = values.iter().map(|value| 1.0 + value * f64::EPSILON).collect();
            prop_assert_eq!(ascending(&close), ascending(&values));
            let index = (place * values.len() as f64) as usize;
            prop_assert_eq!(nth(&values, index), sorted[index]);
            let middle = (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
            prop_assert_eq!(median(&values), middle);
        }
    }
}

//! Eight genes at a time, on whatever vector unit the processor has.
//!
//! Write a kernel once as `#[simd] fn kernel<S: Simd>(simd: S, ..)` and call it through
//! [`vectorized!`]. Its helpers must be `#[inline(always)]` or `#[simd]` themselves.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};
use std::sync::LazyLock;

use fearless_simd::Level;
pub use fearless_simd::prelude::*;
pub use fearless_simd_macros::simd;

/// Values in a vector. It is the same on every processor, so sums keep their order.
pub const LANES: usize = 8;
/// One value for each of [`LANES`] genes.
pub type Lanes<S> = fearless_simd::f64x8<S>;
/// One truth value for each of [`LANES`] genes.
pub type Mask<S> = fearless_simd::mask64x8<S>;

/// ln 2 in two parts, the first exact when multiplied by any exponent.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
/// Adding this to a small whole number leaves that number in the low bits of the sum.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// The constant of Stirling's formula.
pub const HALF_LN_2PI: f64 = 0.918_938_533_204_672_8;
/// From here on, Stirling's series is exact to rounding.
const STIRLING_FROM: f64 = 10.0;

/// The widest vector unit at hand; the plain one if `RNADELTA_VECTOR=plain`.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> =
        LazyLock::new(|| match std::env::var("RNADELTA_VECTOR").as_deref() {
            Ok("plain") => Level::baseline(),
            _ => Level::new(),
        });
    *LEVEL
}

/// The name of the vector unit in use, such as `avx512`.
pub fn level_name() -> String {
    format!("{:?}", level())
        .chars()
        .take_while(|&letter| letter != '(')
        .collect::<String>()
        .to_lowercase()
}

/// Calls a `#[simd]` kernel on the vector unit chosen at run time: `vectorized!(simd => kernel(simd))`.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorized {
    (@on $unit:ident, $simd:pat => $call:expr) => {{
        let $simd = $unit;
        fearless_simd::Simd::vectorize($unit, #[inline(always)] || $call)
    }};
    ($simd:pat => $call:expr) => {{
        let level = $crate::math::lanes::level();
        // Each arm compiles the kernel again. SSE4.2 would gain little, and debug builds do without AVX-512.
        match (level.as_avx512(), level.as_avx2(), level.as_sse2()) {
            #[cfg(not(debug_assertions))]
            (Some(unit), ..) => $crate::math::lanes::vectorized!(@on unit, $simd => $call),
            (_, Some(unit), _) => $crate::math::lanes::vectorized!(@on unit, $simd => $call),
            (.., Some(unit)) => $crate::math::lanes::vectorized!(@on unit, $simd => $call),
            _ => unreachable!("every x86-64 processor has SSE2"),
        }
    }};
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorized {
    ($simd:pat => $call:expr) => {
        fearless_simd::dispatch!($crate::math::lanes::level(), $simd => $call)
    };
}
pub(crate) use vectorized;

/// The same value in every lane.
#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Lanes<S> {
    Lanes::splat(simd, value)
}

/// The first [`LANES`] values, with `padding` where there are fewer.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f64], padding: f64) -> Lanes<S> {
    if let Some(full) = values.first_chunk() {
        return Lanes::load_array(simd, *full);
    }
    let mut padded = [padding; LANES];
    padded[..values.len()].copy_from_slice(values);
    Lanes::load_array(simd, padded)
}

/// Writes as many lanes as fit.
#[inline(always)]
pub fn store<S: Simd>(lanes: Lanes<S>, values: &mut [f64]) {
    match values.first_chunk_mut() {
        Some(full) => lanes.store_array(full),
        None => values.copy_from_slice(&lanes.as_slice()[..values.len()]),
    }
}

/// Evaluates a polynomial whose coefficients run from the highest power down.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, coefficients: [f64; N]) -> Lanes<S> {
    let mut sum = splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// e to the `x`, to about one part in 1e16. It saturates outside -708 to 709.
#[inline(always)]
pub fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    const INVERSE_FACTORIALS: [f64; 13] = {
        let mut terms = [1.0; 13];
        let mut power = 1;
        while power < 13 {
            terms[12 - power] = terms[13 - power] / power as f64;
            power += 1;
        }
        terms
    };
    let x = x.max(-708.0).min(709.0);
    let shifted = x.mul_add(LOG2_E, ROUNDER);
    let twos = shifted - ROUNDER;
    let rest = twos.mul_add(-LN_2_LOW, twos.mul_add(-LN_2_HIGH, x));
    polynomial(rest, INVERSE_FACTORIALS) * Lanes::from_bits((shifted.to_bits() + 1023) << 52)
}

/// The natural logarithm of positive, normal numbers. Zero gives about -709 rather than infinity.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (twos, mantissa) = split_exponent(x);
    twos.mul_add(
        LN_2_HIGH,
        twos.mul_add(LN_2_LOW, twice_atanh((mantissa - 1.0) / (mantissa + 1.0))),
    )
}

/// ln(1 + `x`), accurate also where `x` is tiny.
#[inline(always)]
pub fn ln_1p<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (twos, mantissa) = split_exponent(x + 1.0);
    let excess = twos.simd_eq(0.0).select(x, mantissa - 1.0);
    twos.mul_add(LN_2_HIGH, twos.mul_add(LN_2_LOW, twice_atanh(excess / (excess + 2.0))))
}

/// Writes `x` as 2^twos times a mantissa between the square roots of 1/2 and 2.
#[inline(always)]
fn split_exponent<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let lowest = FRAC_1_SQRT_2.to_bits();
    let bits = x.to_bits() + (1f64.to_bits() - lowest);
    let twos = Lanes::from_bits((bits >> 52) | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    (twos, Lanes::from_bits((bits & ((1 << 52) - 1)) + lowest))
}

#[inline(always)]
fn twice_atanh<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    const SERIES: [f64; 10] = {
        let mut terms = [0.0; 10];
        let mut power = 0;
        while power < 10 {
            terms[9 - power] = 2.0 / (2 * power + 1) as f64;
            power += 1;
        }
        terms
    };
    x * polynomial(x * x, SERIES)
}

/// ln Γ(`x`) for positive `x`.
#[inline(always)]
pub fn ln_gamma<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (x, product) = raise_to_stirling(x);
    (x - 0.5).mul_add(ln(x), HALF_LN_2PI - x) + stirling_remainder(x) - ln(product)
}

/// ln Γ(`x` + `step`) - ln Γ(`x`), without the cancellation that a large `x` would bring.
#[inline(always)]
pub fn ln_gamma_step<S: Simd>(x: Lanes<S>, step: Lanes<S>) -> Lanes<S> {
    let (mut x, mut own, mut stepped) = (x, splat(x.simd, 1.0), splat(x.simd, 1.0));
    while x.simd_lt(STIRLING_FROM).any_true() {
        let small = x.simd_lt(STIRLING_FROM);
        own = small.select(own * x, own);
        stepped = small.select(stepped * (x + step), stepped);
        x = small.select(x + 1.0, x);
    }
    let leading = (x - 0.5).mul_add(ln_1p(step / x), step * (ln(x + step) - 1.0));
    leading + stirling_remainder(x + step) - stirling_remainder(x) + ln(own / stepped)
}

/// What Stirling's formula misses of ln Γ(`x`).
#[inline(always)]
pub fn stirling_error<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let small = x.simd_lt(STIRLING_FROM);
    if small.all_false() {
        return stirling_remainder(x);
    }
    small.select(ln_gamma(x) - (x - 0.5).mul_add(ln(x), HALF_LN_2PI - x), stirling_remainder(x))
}

/// Steps `x` up by whole numbers, and gives the product of the values passed.
#[inline(always)]
fn raise_to_stirling<S: Simd>(mut x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let mut product = splat(x.simd, 1.0);
    while x.simd_lt(STIRLING_FROM).any_true() {
        let small = x.simd_lt(STIRLING_FROM);
        product = small.select(product * x, product);
        x = small.select(x + 1.0, x);
    }
    (x, product)
}

#[inline(always)]
fn stirling_remainder<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    const SERIES: [f64; 7] = [
        1.0 / 156.0,
        -691.0 / 360_360.0,
        1.0 / 1188.0,
        -1.0 / 1680.0,
        1.0 / 1260.0,
        -1.0 / 360.0,
        1.0 / 12.0,
    ];
    let inverse = 1.0 / x;
    inverse * polynomial(inverse * inverse, SERIES)
}

/// Replaces each positive value with its natural logarithm.
pub fn ln_in_place(values: &mut [f64]) {
    #[simd]
    fn kernel<S: Simd>(simd: S, values: &mut [f64]) {
        for chunk in values.chunks_mut(LANES) {
            store(ln(load(simd, chunk, 1.0)), chunk);
        }
    }
    vectorized!(simd => kernel(simd, values));
}

/// Replaces each value with e to its power.
pub fn exp_in_place(values: &mut [f64]) {
    #[simd]
    fn kernel<S: Simd>(simd: S, values: &mut [f64]) {
        for chunk in values.chunks_mut(LANES) {
            store(exp(load(simd, chunk, 0.0)), chunk);
        }
    }
    vectorized!(simd => kernel(simd, values));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn close(ours: f64, exact: f64, scale: f64) -> bool {
        (ours - exact).abs() <= 4e-15 * exact.abs().max(scale)
    }

    proptest! {
        #![proptest_config(crate::math::seeded())]

        #[test]
        fn exp_and_ln_match_the_standard_library(x in -700.0..700.0f64) {
            let y = x.exp();
            let [power, log, log_1p] = vectorized!(simd => {
                [exp(splat(simd, x))[0], ln(splat(simd, y))[0], ln_1p(splat(simd, y))[0]]
            });
            prop_assert!(close(power, y, 0.0) && close(log, y.ln(), 0.0) && close(log_1p, y.ln_1p(), 0.0));
        }

        #[test]
        fn ln_gamma_matches_libm(x in -12.0..25.0f64, step in 0.0..50.0f64) {
            let x = x.exp();
            let [whole, difference] = vectorized!(simd => {
                [ln_gamma(splat(simd, x))[0], ln_gamma_step(splat(simd, x), splat(simd, step))[0]]
            });
            prop_assert!(close(whole, libm::lgamma(x), 10.0));
            let upper = libm::lgamma(x + step);
            prop_assert!(close(difference, upper - libm::lgamma(x), 10.0 + upper.abs()));
        }
    }
}

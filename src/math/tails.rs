//! Upper tails of the F and chi-squared distributions, accurate down to 1e-300.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::beta::Beta;
use super::lanes::*;
use crate::base::parallel;

/// P(F > statistic) for each statistic, with its own degrees of freedom.
///
/// An infinite denominator gives the chi-squared limit, for a whole numerator. A squared t has one there.
///
/// ```
/// let tail = rnadelta::math::tails::f_tails(&[1.0], &[2.0], &[2.0]);
/// assert!((tail[0] - 0.5).abs() < 1e-14);
/// ```
pub fn f_tails(statistics: &[f64], numerators: &[f64], denominators: &[f64]) -> Vec<f64> {
    const PART: usize = 1024;
    let mut tails = vec![0.0; statistics.len()];
    parallel::map(tails.chunks_mut(PART).zip((0..).step_by(PART)), |(tails, first)| {
        let tests = [statistics, numerators, denominators].map(|values| &values[first..]);
        vectorized!(simd => fill_f_tails(simd, tails, tests));
        for (tail, at) in
            tails.iter_mut().zip(first..).filter(|(_, at)| denominators[*at].is_infinite())
        {
            *tail = chi_squared_tail(statistics[at] * numerators[at], numerators[at] as usize);
        }
    });
    tails
}

#[simd]
fn fill_f_tails<S: Simd>(
    simd: S,
    tails: &mut [f64],
    [statistics, numerators, denominators]: [&[f64]; 3],
) {
    let [mut b, mut ln_gamma_b] = [splat(simd, 0.0); 2];
    for (tails, start) in tails.chunks_mut(LANES).zip((0..).step_by(LANES)) {
        let half = load(simd, &numerators[start..], 1.0) * 0.5;
        // Most lists have one numerator throughout.
        if !half.simd_eq(b).all_true() {
            (b, ln_gamma_b) = (half, ln_gamma(half));
        }
        let statistic = load(simd, &statistics[start..], 1.0);
        let denominator = load(simd, &denominators[start..], 1.0);
        let a = denominator.is_finite().select(denominator * 0.5, splat(simd, 1.0));
        // The tail is the incomplete beta function I_x(a, b) at x = 1 / (1 + odds).
        let odds =
            statistic.simd_gt(1e-200).select(statistic * b / a, splat(simd, 1e-200)).min(1e300);
        let x = 1.0 / (odds + 1.0);
        let beta = Beta { a, b, x, y: odds * x };
        let ln_front = b * ln(beta.y) - a * ln_1p(odds) + ln_gamma_step(a, b) - ln_gamma_b;
        let (tail, _) = beta.tails(exp(ln_front));
        store(statistic.is_nan().select(statistic, tail), tails);
    }
}

/// P(X > `statistic`) for a chi-squared variable, as the finite sum that whole `df` allow.
///
/// ```
/// let tail = rnadelta::math::tails::chi_squared_tail(2.0, 2);
/// assert!((tail - (-1f64).exp()).abs() < 1e-15);
/// ```
pub fn chi_squared_tail(statistic: f64, df: usize) -> f64 {
    vectorized!(simd => chi_squared_tails(splat(simd, statistic), df)[0])
}

/// The same for eight statistics. Tails under 1e-307 are zero.
#[inline(always)]
pub fn chi_squared_tails<S: Simd>(statistic: Lanes<S>, df: usize) -> Lanes<S> {
    const LARGE: f64 = 1e100;
    let (half, one) = ((statistic * 0.5).max(0.0).min(LARGE), splat(statistic.simd, 1.0));
    // Terms are half^k / k!, kept as a sum times e^ln_scale so that neither leaves the range.
    let (mut sum, mut term, mut power) = if df % 2 == 1 {
        (scaled_erfc(half.sqrt()), half.sqrt() * FRAC_2_SQRT_PI, 0.5)
    } else {
        (one * 0.0, one, 0.0)
    };
    let mut ln_scale = -half;
    for _ in 0..df / 2 {
        sum += term;
        power += 1.0;
        term *= half * (1.0 / power);
        if sum.simd_gt(LARGE).any_true() {
            let scale = sum.simd_gt(LARGE).select(sum, one);
            (ln_scale, term, sum) = (ln_scale + ln(scale), term / scale, sum / scale);
        }
    }
    let log = ln_scale + ln(sum);
    statistic.simd_gt(0.0).select(log.simd_gt(-707.0).select(exp(log).min(1.0), one * 0.0), one)
}

/// e^(x²) erfc(x) for x from zero up, to about one part in 1e15.
#[inline(always)]
fn scaled_erfc<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    /// mpmath's Chebyshev fit to that times 1 + 2x, in (x - 4) / (x + 4).
    const FIT: [f64; 22] = [
        -7.225406328229185e-09,
        -7.699101203109151e-09,
        9.41772373147283e-08,
        5.051196908598663e-08,
        -8.047794761416472e-07,
        3.2578206710803887e-07,
        5.6930210367611955e-06,
        -1.1248303689713517e-05,
        -2.4390486830062345e-05,
        0.00015063555415243326,
        -0.00019925963516384827,
        -0.0007577780037062349,
        0.005031970598279646,
        -0.016197733057153732,
        0.037167515460845096,
        -0.06633036593637169,
        0.09373283500322417,
        -0.1010390660283861,
        0.06809705425457126,
        0.015379652102422313,
        -0.139621116840562,
        1.2329951186255532,
    ];
    polynomial((x - 4.0) / (x + 4.0), FIT) / x.mul_add(2.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chi_squared_tails_match_libm_at_one_degree_of_freedom() {
        for step in 0..2000 {
            let root = f64::from(step * step) * 6.5e-6;
            let ratio = chi_squared_tail(2.0 * root * root, 1) / libm::erfc(root);
            assert!((ratio - 1.0).abs() < 1e-12, "{root}: {ratio}");
        }
    }

    #[test]
    fn f_tails_match_mpmath() {
        // (statistic, numerator, denominator, tail), from mpmath's `betainc` at 50 digits.
        let cases = [
            (1e-06, 1.0, 7.5, 0.9992281986746555),
            (0.8, 1.0, 1.2, 0.5144108587444249),
            (3.1, 1.0, 260.0, 0.07946792672404467),
            (4.0, 3.0, 12.3, 0.03378544674126966),
            (9.0, 1.3, 20.0, 0.00430865899692366),
            (25.0, 1.0, 9.7, 0.0005892533495480359),
            (2.0, 40.0, 5000.0, 0.00019296692591258462),
            (10000.0, 2.0, 30.5, 1.0833598806131118e-43),
            (1000000000000.0, 1.0, 52.0, 4.5492258471523243e-269),
            (1500.0, 1.0, 5000.0, 3.2521808841258274e-287),
            (7e+200, 1.0, 3.0, 1.1907584880734685e-301),
        ];
        for (statistic, numerator, denominator, exact) in cases {
            let tail = f_tails(&[statistic], &[numerator], &[denominator])[0];
            assert!((tail / exact - 1.0).abs() < 1e-10, "{tail} is not {exact}");
        }
    }
}

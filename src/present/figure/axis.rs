//! Axes: their scale, the values that they cover, and their ticks.

use super::extent;
use super::text::{abridge, compact, number};

/// The share of an axis that is left free at each end.
const MARGIN: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    X,
    Y,
}

/// One axis of a figure.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    pub(super) title: String,
    pub(super) ticks: Ticks,
    pub(super) log: bool,
    pub(super) from_zero: bool,
    pub(super) range: Option<(f64, f64)>,
    /// Values that it covers whatever the marks are.
    pub(super) covers: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Ticks {
    #[default]
    Numbers,
    Percent,
    /// Numbers without their sign.
    Sizes,
    /// Labels at chosen values.
    At(Vec<(f64, String)>),
    /// The values 0, 1, 2 and so on stand for these names, of which labels show so many letters.
    Names(Vec<String>, usize),
    Hidden,
}

impl Axis {
    /// An axis of numbers.
    pub fn linear(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// An axis of positive numbers on the log scale.
    pub fn log(title: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(title) }
    }

    /// An axis of shares, which starts at zero and is labelled in per cent.
    pub fn share(title: impl Into<String>) -> Self {
        Self { ticks: Ticks::Percent, ..Self::linear(title).with_zero() }
    }

    /// An axis of amounts that run both ways from zero.
    pub fn sizes(title: impl Into<String>) -> Self {
        Self { ticks: Ticks::Sizes, ..Self::linear(title) }
    }

    /// Distinct names at 0, 1, 2 and so on, from the left or from the top. Labels keep `longest` letters.
    pub fn names(title: impl Into<String>, names: Vec<String>, longest: usize) -> Self {
        Self { ticks: Ticks::Names(names, longest), ..Self::linear(title) }
    }

    /// An axis that is not drawn.
    pub fn hidden() -> Self {
        Self { ticks: Ticks::Hidden, ..Self::default() }
    }

    /// Starts the axis at zero.
    #[must_use]
    pub fn with_zero(self) -> Self {
        Self { from_zero: true, ..self }
    }

    /// Reaches at least from one of these values to the other.
    #[must_use]
    pub fn covering(self, values: [f64; 2]) -> Self {
        Self { covers: values.into(), ..self }
    }

    /// Fixes the ends, which otherwise follow the marks.
    #[must_use]
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    /// Puts these labels at these values, in place of round numbers. A line break in one is kept.
    #[must_use]
    pub fn ticks(self, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { ticks: Ticks::At(ticks.into_iter().collect()), ..self }
    }

    pub(super) fn has_numbers(&self) -> bool {
        matches!(self.ticks, Ticks::Numbers | Ticks::Percent | Ticks::Sizes)
    }

    pub(super) fn span(&self, values: impl Iterator<Item = f64>) -> Span {
        let span = Span { low: 0.0, high: 1.0, log: self.log };
        let (low, high) = match (&self.ticks, self.range) {
            (Ticks::Names(names, _), _) => (-0.5, names.len() as f64 - 0.5),
            (_, Some((low, high))) => (span.scale(low), span.scale(high)),
            _ => {
                let zero = self.from_zero.then_some(0.0);
                let (low, high) = extent(
                    values.chain(self.covers.clone()).map(|value| span.scale(value)).chain(zero),
                );
                if low > high {
                    return span;
                }
                let margin = if high - low > 1e-12 { MARGIN * (high - low) } else { 0.5 };
                (if self.from_zero && low == 0.0 { 0.0 } else { low - margin }, high + margin)
            }
        };
        Span { low, high, ..span }
    }

    /// The labelled values, of which there are about `most` at most if they are ours to choose.
    pub(super) fn labels(&self, span: Span, most: f64) -> Vec<(f64, String)> {
        let round = |label: fn(f64) -> String| {
            span.round_values(most).into_iter().map(|value| (value, label(value))).collect()
        };
        match &self.ticks {
            Ticks::Numbers if span.share(1e5) <= 1.0 => round(compact),
            Ticks::Numbers => round(|value| number(value, 8)),
            Ticks::Percent => round(|value| number(100.0 * value, 8) + "%"),
            Ticks::Sizes => {
                let all: Vec<(f64, _)> = round(|value| number(value.abs(), 8));
                all.into_iter().filter(|(value, _)| value.fract() == 0.0).collect()
            }
            Ticks::At(ticks) => ticks.clone(),
            Ticks::Names(names, longest) => {
                (0..).map(f64::from).zip(abridge(names, *longest)).collect()
            }
            Ticks::Hidden => Vec::new(),
        }
    }
}

/// The ends of an axis, as logarithms if it has that scale.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub low: f64,
    pub high: f64,
    log: bool,
}

impl Span {
    pub fn scale(self, value: f64) -> f64 {
        if self.log { value.log10() } else { value }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(self, value: f64) -> f64 {
        (self.scale(value) - self.low) / (self.high - self.low)
    }

    fn round_values(self, most: f64) -> Vec<f64> {
        let multiples = |low: f64, high: f64, step: f64| {
            ((low / step).ceil() as i64..=(high / step).floor() as i64)
                .map(move |at| at as f64 * step)
        };
        let decades = self.high - self.low;
        if self.log && decades > 0.9 {
            let (step, within): (_, &[f64]) = match most / decades {
                2.9.. => (1.0, &[1.0, 2.0, 5.0]),
                1.9.. => (1.0, &[1.0, 3.0]),
                room => ((1.0 / room).ceil(), &[1.0]),
            };
            let values = multiples(self.low - 1.0, self.high, step)
                .flat_map(|power| within.iter().map(move |digit| digit * 10f64.powf(power)));
            return values.filter(|&value| (0.0..=1.0).contains(&self.share(value))).collect();
        }
        let [low, high] =
            [self.low, self.high].map(|end| if self.log { 10f64.powf(end) } else { end });
        let least = (high - low) / most;
        let power = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least).unwrap_or(10.0);
        multiples(low, high, step * power).collect()
    }
}

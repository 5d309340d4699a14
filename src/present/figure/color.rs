//! Colours, and ramps of them for numbers.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::base::error::misuse;
use crate::{Error, Result};

/// A colour as `0xRRGGBB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Color(pub u32);

/// For genes that go down, and the first group.
pub const BLUE: Color = Color(0x0072B2);
/// For genes that go up, and the second group.
pub const RED: Color = Color(0xD55E00);
/// For the third group.
pub const GREEN: Color = Color(0x009E73);
/// For what is in the background.
pub const GREY: Color = Color(0xB4BAC2);
/// For text.
pub const INK: Color = Color(0x1F2933);
/// The paper.
pub const WHITE: Color = Color(0xFFFFFF);
/// Okabe and Ito's colours, which colour-blind readers can tell apart, among others of Paul Tol's.
pub const PALETTE: [Color; 16] = [
    BLUE,
    RED,
    GREEN,
    Color(0xCC79A7),
    Color(0xE69F00),
    Color(0x56B4E9),
    Color(0x882255),
    Color(0x999933),
    Color(0x332288),
    Color(0x000000),
    Color(0xDDCC77),
    Color(0x117733),
    Color(0xAA4499),
    Color(0x44AA99),
    Color(0xFFAABB),
    Color(0x663333),
];

impl Color {
    /// The colour that lies this share of the way to another.
    #[must_use]
    pub fn mix(self, other: Self, share: f64) -> Self {
        let (from, to) = (self.0.to_be_bytes(), other.0.to_be_bytes());
        let channel = |at: usize| f64::from(from[at]) * (1.0 - share) + f64::from(to[at]) * share;
        Self(u32::from_be_bytes(std::array::from_fn(|at| channel(at).round() as u8)))
    }
}

impl FromStr for Color {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().parse::<svgtypes::Color>() {
            Ok(color) => Ok(Self(u32::from_be_bytes([0, color.red, color.green, color.blue]))),
            Err(_) => misuse!(
                "'{text}' is not a colour; give a name such as firebrick, or a code such as #0072B2"
            ),
        }
    }
}

impl fmt::Display for Color {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "#{:06X}", self.0)
    }
}

impl Serialize for Color {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Colours for the numbers from `low` to `high`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ramp {
    /// What the numbers are. A ramp with no title gets no key.
    pub title: String,
    /// Two or more, evenly spaced.
    pub colors: Vec<Color>,
    /// The number of the first colour.
    pub low: f64,
    /// The number of the last colour.
    pub high: f64,
}

impl Ramp {
    /// From dark to light, through the colours of viridis.
    pub fn sequential(title: impl Into<String>, (low, high): (f64, f64)) -> Self {
        let colors = [0x440154, 0x3B528B, 0x21918C, 0x5EC962, 0xF0DC20].map(Color).into();
        Self { title: title.into(), colors, low, high }
    }

    /// From one colour at `-limit`, through white, to another at `limit`.
    pub fn diverging(title: impl Into<String>, [down, up]: [Color; 2], limit: f64) -> Self {
        Self {
            title: title.into(),
            colors: vec![down, Color(0xFAFAFA), up],
            low: -limit,
            high: limit,
        }
    }

    /// The colour of a number.
    pub fn at(&self, value: f64) -> Color {
        let share = (value - self.low) / (self.high - self.low).max(f64::MIN_POSITIVE);
        let place = share.clamp(0.0, 1.0) * (self.colors.len() - 1) as f64;
        let index = (place as usize).min(self.colors.len() - 2);
        self.colors[index].mix(self.colors[index + 1], place - index as f64)
    }

    /// Each colour with its share of the way.
    pub(super) fn stops(&self) -> impl Iterator<Item = (f64, Color)> {
        let last = (self.colors.len() - 1) as f64;
        self.colors.iter().enumerate().map(move |(index, &color)| (index as f64 / last, color))
    }
}

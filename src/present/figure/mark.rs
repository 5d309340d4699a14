//! What is drawn in a panel.

use super::axis::Side;
use super::{Color, INK, Ramp};

/// The shape of a point.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "the names are the shapes")]
pub enum Symbol {
    Circle,
    Diamond,
    Square,
    TriangleUp,
    TriangleDown,
}

impl Symbol {
    /// All of them.
    pub const ALL: [Self; 5] =
        [Self::Circle, Self::TriangleUp, Self::Square, Self::Diamond, Self::TriangleDown];

    /// The symbol of a group, by its place among the groups.
    pub fn nth(index: usize) -> Self {
        Self::ALL[index % Self::ALL.len()]
    }
}

/// What the points of a mark stand for, so that a report can tie them to its tables.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// Genes, by their rows in the results.
    Genes {
        /// One for each point.
        #[serde(skip)]
        rows: Vec<usize>,
        /// The columns of the results that `x` and `y` come from.
        columns: [&'static str; 2],
        /// What is done to the second of them.
        transform: Option<Transform>,
    },
    /// The sample of each point, or none at a break in a line.
    Samples(Vec<Option<usize>>),
    /// The samples whose geometric mean each point is, or none at a break.
    Means(Vec<Vec<usize>>),
    /// The fitted curve of this number.
    Curve(usize),
}

/// How heights come from a column.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    /// −log10, and at most this.
    MinusLog(f64),
    /// The square root.
    Root,
}

impl Transform {
    /// The height for a value.
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::MinusLog(ceiling) => (-value.log10()).clamp(0.0, ceiling),
            Self::Root => value.sqrt(),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Points(Symbol),
    Line,
    Area,
    /// Bars that stand along this side.
    Bars(Side),
    /// The 5th, 25th, 50th, 75th and 95th percentiles at each `x`.
    Boxes(Vec<[f64; 5]>),
    /// One cell for each `x` and `y`, row after row.
    Tiles,
    /// A dotted line across the panel, at a value of this side's axis.
    Rule(Side),
    Branches,
    /// Text that is centred on its point, or else starts there.
    Text {
        centred: bool,
    },
    Callouts,
}

/// Points, a line, bars or the like. Sizes are in pixels of the interactive version.
#[derive(Clone, Debug)]
pub struct Mark {
    pub(super) shape: Shape,
    pub(super) x: Vec<f64>,
    pub(super) y: Vec<f64>,
    pub(super) name: String,
    /// What its name stands under in the legend.
    pub(super) heading: String,
    pub(super) color: Color,
    /// Numbers that colour the parts one by one, in place of `color`.
    pub(super) shades: Option<(Vec<f64>, Ramp)>,
    pub(super) opacity: f64,
    pub(super) size: f64,
    pub(super) text: Vec<String>,
    pub(super) link: Option<Link>,
    pub(super) panel: [usize; 2],
}

impl Mark {
    fn new(shape: Shape, x: Vec<f64>, y: Vec<f64>, size: f64) -> Self {
        let (name, heading, text) = Default::default();
        Self {
            shape,
            x,
            y,
            name,
            heading,
            color: INK,
            shades: None,
            opacity: 1.0,
            size,
            text,
            link: None,
            panel: [0, 0],
        }
    }

    /// Round points.
    pub fn points(x: Vec<f64>, y: Vec<f64>) -> Self {
        Self::new(Shape::Points(Symbol::Circle), x, y, 8.0)
    }

    /// A line, which NaN breaks.
    pub fn line(x: Vec<f64>, y: Vec<f64>) -> Self {
        Self::new(Shape::Line, x, y, 2.0)
    }

    /// A filled outline.
    pub fn area(x: Vec<f64>, y: Vec<f64>) -> Self {
        Self::new(Shape::Area, x, y, 0.0).opacity(0.3)
    }

    /// Upright bars. Their size is their width along the x axis, 0.8 unless set.
    pub fn bars(x: Vec<f64>, heights: Vec<f64>) -> Self {
        Self::new(Shape::Bars(Side::X), x, heights, 0.8)
    }

    /// Bars that run to the right.
    pub fn sideways_bars(lengths: Vec<f64>, y: Vec<f64>) -> Self {
        Self::new(Shape::Bars(Side::Y), lengths, y, 0.7)
    }

    /// Boxes with whiskers, each from five ascending numbers.
    pub fn boxes(x: Vec<f64>, numbers: Vec<[f64; 5]>) -> Self {
        Self::new(Shape::Boxes(numbers), x, Vec::new(), 0.7)
    }

    /// A heat map of `width` columns, row after row, on two axes of names. NaN is left empty.
    pub fn tiles(width: usize, values: Vec<f64>, ramp: Ramp) -> Self {
        let places = |count: usize| (0..count).map(|place| place as f64).collect();
        Self::new(Shape::Tiles, places(width), places(values.len() / width), 1.0)
            .shades(values, ramp)
    }

    /// A dotted upright line.
    pub fn rule_at_x(x: f64) -> Self {
        Self::new(Shape::Rule(Side::X), vec![x], Vec::new(), 1.0)
    }

    /// A dotted level line.
    pub fn rule_at_y(y: f64) -> Self {
        Self::new(Shape::Rule(Side::Y), Vec::new(), vec![y], 1.0)
    }

    /// The thin lines of a tree, which NaN breaks. Unlike a line, they can lie between names.
    pub fn branches(x: Vec<f64>, y: Vec<f64>) -> Self {
        Self::new(Shape::Branches, x, y, 1.0)
    }

    /// Text that is centred on each point.
    pub fn words(x: Vec<f64>, y: Vec<f64>, text: Vec<String>) -> Self {
        Self::new(Shape::Text { centred: true }, x, y, 0.0).hover(text)
    }

    /// Text that starts just right of each point.
    pub fn words_after(x: Vec<f64>, y: Vec<f64>, text: Vec<String>) -> Self {
        Self::new(Shape::Text { centred: false }, x, y, 0.0).hover(text)
    }

    /// Names for points, placed so that none covers another. The first ones get the best places.
    pub fn callouts(x: Vec<f64>, y: Vec<f64>, text: Vec<String>) -> Self {
        Self::new(Shape::Callouts, x, y, 0.0).hover(text)
    }

    /// Puts it in the legend. Marks of one name share an entry.
    #[must_use]
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Puts its name under this heading, such as the column whose level it is.
    #[must_use]
    pub fn under(self, heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), ..self }
    }

    /// Sets its colour.
    #[must_use]
    pub fn color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    /// Colours each point or bar by a number.
    #[must_use]
    pub fn shades(self, values: Vec<f64>, ramp: Ramp) -> Self {
        Self { shades: Some((values, ramp)), ..self }
    }

    /// Sets its opacity, from 0 to 1.
    #[must_use]
    pub fn opacity(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    /// Sets the width of its points, its line or its bars.
    #[must_use]
    pub fn size(self, size: f64) -> Self {
        Self { size, ..self }
    }

    /// Sets the shape of its points.
    #[must_use]
    pub fn symbol(self, symbol: Symbol) -> Self {
        Self { shape: Shape::Points(symbol), ..self }
    }

    /// What the pointer shows for each point or bar, above its values. A line break is kept.
    #[must_use]
    pub fn hover(self, text: Vec<String>) -> Self {
        Self { text, ..self }
    }

    /// Says what its points stand for.
    #[must_use]
    pub fn link(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }

    pub(super) fn along(&self, side: Side) -> &[f64] {
        [&self.x, &self.y][side as usize]
    }

    pub(super) fn pairs(&self) -> impl Iterator<Item = [f64; 2]> + Clone {
        self.x.iter().zip(&self.y).map(|(&x, &y)| [x, y])
    }

    /// The values that an axis must cover to show it.
    pub(super) fn reach(&self, side: Side) -> Vec<f64> {
        let values = self.along(side).iter();
        match &self.shape {
            Shape::Bars(base) if *base == side => values
                .flat_map(|place| [place - self.size / 2.0, place + self.size / 2.0])
                .collect(),
            Shape::Bars(_) => values.copied().chain([0.0]).collect(),
            Shape::Boxes(numbers) if side == Side::Y => numbers.concat(),
            _ => values.copied().collect(),
        }
    }

    /// The colour of one point, bar or cell.
    pub(super) fn color_of(&self, index: usize) -> Color {
        self.shades.as_ref().map_or(self.color, |(values, ramp)| ramp.at(values[index]))
    }

    /// Its ramp, if that gets a key.
    pub(super) fn key(&self) -> Option<&Ramp> {
        self.shades.as_ref().map(|(_, ramp)| ramp).filter(|ramp| !ramp.title.is_empty())
    }
}

//! A figure as typed axes and marks, from which both Plotly's JSON and the vector files are drawn.
//!
//! ```
//! use rnadelta::present::figure::{Axis, BLUE, Figure, Format, Mark, Paper};
//!
//! let figure = Figure::new("Power", "The share of changed genes that are found.")
//!     .axes(Axis::linear("Replicates"), Axis::share("Power"))
//!     .mark(Mark::line(vec![3.0, 5.0, 10.0], vec![0.4, 0.6, 0.8]).color(BLUE));
//! assert!(figure.file(Format::Pdf, &Paper::default()).starts_with(b"%PDF"));
//! ```

mod axis;
mod callouts;
mod color;
mod file;
mod mark;
mod plotly;
mod svg;
mod text;

pub use axis::Axis;
pub use color::{BLUE, Color, GREEN, GREY, INK, PALETTE, RED, Ramp, WHITE};
pub use file::{Format, Paper};
pub use mark::{Link, Mark, Symbol, Transform};
pub use text::{abridge, compact, number, shorten, thousands};

use crate::base::group;
use axis::{Side, Span};

/// The height of an ordinary panel, in lines of text.
const PANEL_LINES: f64 = 20.0;
const LONGEST_HEADING: usize = 76;

/// A plot: a grid of panels, in which each column has an x axis and each row a y axis.
///
/// All text is plain. Each way of drawing escapes it.
#[derive(Clone, Debug)]
pub struct Figure {
    /// What it shows, in a few words.
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// What a reader must know even where the caption is not shown. It stands under the title.
    note: String,
    /// From left to right, each with its width relative to the first.
    columns: Vec<(Axis, f64)>,
    /// From the bottom up, each with its height in lines of text.
    rows: Vec<(Axis, f64)>,
    marks: Vec<Mark>,
}

impl Figure {
    /// One empty panel.
    pub fn new(title: impl Into<String>, caption: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            caption: caption.into(),
            note: String::new(),
            columns: vec![(Axis::hidden(), 1.0)],
            rows: vec![(Axis::hidden(), PANEL_LINES)],
            marks: Vec::new(),
        }
    }

    /// The first panels of figures that share an x axis, from the top down, each `lines` high under its title.
    pub fn headed(figures: Vec<Self>, lines: f64) -> Self {
        let mut all = Self { rows: Vec::new(), marks: Vec::new(), ..figures[0].clone() };
        let spans = figures.iter().map(|figure| figure.span(Side::X, 0).low);
        let left = spans.fold(f64::INFINITY, f64::min);
        for Self { title, mut rows, marks, .. } in figures.into_iter().rev() {
            let heading =
                Mark::words_after(vec![left], vec![0.5], vec![shorten(&title, LONGEST_HEADING)]);
            all = all.above(rows.swap_remove(0).0, lines, marks);
            all = all.above(Axis::hidden().range(0.0, 1.0), 1.0, [heading]);
        }
        all
    }

    /// Adds a line under the title.
    #[must_use]
    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// The caption and the note.
    pub fn full_caption(&self) -> String {
        match &*self.note {
            "" => self.caption.clone(),
            note => format!("{} {note}.", self.caption),
        }
    }

    /// Sets the axes of the first panel.
    #[must_use]
    pub fn axes(mut self, x: Axis, y: Axis) -> Self {
        (self.columns[0].0, self.rows[0].0) = (x, y);
        self
    }

    /// Sets the height of the first panel, in lines of text.
    #[must_use]
    pub fn lines(mut self, lines: f64) -> Self {
        self.rows[0].1 = lines;
        self
    }

    /// Adds marks to the first panel. Later ones lie on top.
    #[must_use]
    pub fn marks(self, marks: impl IntoIterator<Item = Mark>) -> Self {
        self.place(0, 0, marks)
    }

    /// Adds one mark to the first panel.
    #[must_use]
    pub fn mark(self, mark: Mark) -> Self {
        self.marks([mark])
    }

    /// Adds a panel on top, so many lines of text high, which shares the first panel's x axis.
    #[must_use]
    pub fn above(mut self, y: Axis, lines: f64, marks: impl IntoIterator<Item = Mark>) -> Self {
        let row = self.rows.len();
        self.rows.push((y, lines));
        self.place(0, row, marks)
    }

    /// Adds a panel on the right, which shares the first panel's y axis and has `width` times its width.
    #[must_use]
    pub fn beside(mut self, x: Axis, width: f64, marks: impl IntoIterator<Item = Mark>) -> Self {
        let column = self.columns.len();
        self.columns.push((x, width));
        self.place(column, 0, marks)
    }

    fn place(mut self, column: usize, row: usize, marks: impl IntoIterator<Item = Mark>) -> Self {
        self.marks.extend(marks.into_iter().map(|mark| Mark { panel: [column, row], ..mark }));
        self
    }

    fn bands(&self, side: Side) -> &[(Axis, f64)] {
        [&self.columns, &self.rows][side as usize]
    }

    /// The values that the axis of a column or a row covers.
    fn span(&self, side: Side, band: usize) -> Span {
        let marks = self.marks.iter().filter(|mark| mark.panel[side as usize] == band);
        self.bands(side)[band].0.span(marks.flat_map(|mark| mark.reach(side)))
    }

    /// Where each column or row starts and ends, as shares of them all, and their total size.
    fn shares(&self, side: Side) -> (Vec<[f64; 2]>, f64) {
        let mut end = 0.0;
        let place = |(index, (axis, size)): (usize, &(Axis, f64))| {
            let gap = match side {
                _ if index == 0 => 0.0,
                Side::X => 0.01,
                Side::Y if axis.has_numbers() => 0.8,
                Side::Y => 0.25,
            };
            let start = end + gap;
            end = start + size;
            [start, end]
        };
        let places: Vec<_> = self.bands(side).iter().enumerate().map(place).collect();
        (places.iter().map(|place| place.map(|edge| edge / end)).collect(), end)
    }

    /// The marks that the legend names, which are the first of each name, heading by heading.
    fn legend(&self) -> Vec<Vec<usize>> {
        let (mut firsts, _) = group(self.marks.iter().map(|mark| (&mark.heading, &mark.name)));
        firsts.retain(|&index| !self.marks[index].name.is_empty());
        firsts.sort_by_key(|&index| self.marks[index].heading.is_empty());
        let (headings, places) = group(firsts.iter().map(|&index| &self.marks[index].heading));
        let mut parts = vec![Vec::new(); headings.len()];
        firsts.iter().zip(places).for_each(|(&index, place)| parts[place].push(index));
        parts
    }
}

/// The least and the greatest finite value.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), value| {
        (low.min(value), high.max(value))
    })
}

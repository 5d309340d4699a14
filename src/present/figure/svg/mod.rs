//! Lays a figure out on paper, as SVG. Lengths are in points, right and down from the top left corner.

mod axes;
mod legend;
mod marks;

use std::fmt::Write;

use svg::node::element::{Description, Group, Path, Rectangle, Text, Title};
use svg::{Document, Node};

use super::axis::{Side, Span, Ticks};
use super::file::POINTS_PER_MM;
use super::text::{LEADING, wrap};
use super::{Color, Figure, INK, Paper, WHITE};
use axes::Margin;

/// The blank edge of the paper.
const EDGE: f64 = 3.0;
/// Points for each pixel of a mark's size.
const PIXEL: f64 = 0.5;
const HAIRLINE: f64 = 0.5;

/// The sizes of text.
#[derive(Clone, Copy)]
struct Fonts {
    large: f64,
    small: f64,
}

/// An axis on paper.
#[derive(Clone, Copy)]
struct Ruler {
    span: Span,
    /// Where its lowest and highest values lie.
    ends: [f64; 2],
}

impl Ruler {
    fn at(&self, value: f64) -> f64 {
        self.ends[0] + self.span.share(value) * (self.ends[1] - self.ends[0])
    }

    fn start(&self) -> f64 {
        self.ends[0].min(self.ends[1])
    }

    fn middle(&self) -> f64 {
        self.start() + self.length() / 2.0
    }

    fn length(&self) -> f64 {
        (self.ends[1] - self.ends[0]).abs()
    }
}

impl Figure {
    pub(super) fn svg(&self, paper: &Paper) -> String {
        let fonts = Fonts { large: paper.font_size, small: paper.font_size * 6.0 / 7.0 };
        let (width, line) = (paper.width * POINTS_PER_MM, LEADING * fonts.large);
        let mut drawing = Group::new();

        let title_size = fonts.large * 8.0 / 7.0;
        let title = wrap(&self.title, width - 2.0 * EDGE, title_size, 3);
        let mut top = EDGE + title.len() as f64 * LEADING * title_size;
        drawing.append(lines(&title, [EDGE, f64::midpoint(EDGE, top)], title_size, "start"));
        if !self.note.is_empty() {
            let note = wrap(&self.note, width - 2.0 * EDGE, fonts.small, 2);
            let height = note.len() as f64 * LEADING * fonts.small;
            let note = lines(&note, [EDGE, top + height / 2.0], fonts.small, "start");
            drawing.append(note.set("fill", INK.mix(WHITE, 0.3).to_string()));
            top += height;
        }
        top += self.draw_legend(&mut drawing, [EDGE, top + 1.0], width - 2.0 * EDGE, fonts)
            + fonts.small;

        // Row names depend on the height and column names on the width, which row names take from.
        let natural = line * self.shares(Side::Y).1;
        let layout = |panels: f64| {
            let rows = self.rulers(Side::Y, top + panels, -panels);
            let left = Margin::left(self, &rows, width, fonts);
            let room = width - 2.0 * EDGE - left.depth() - fonts.small;
            let columns = self.rulers(Side::X, EDGE + left.depth(), room);
            let bottom = Margin::bottom(self, &columns, fonts);
            (rows, left, columns, bottom)
        };
        let panels = paper.height.map_or(natural, |height| {
            (height * POINTS_PER_MM - top - layout(natural).3.depth() - EDGE).max(2.0 * line)
        });
        let (rows, left, columns, bottom) = layout(panels);
        let needed = top + panels + bottom.depth() + EDGE;
        let height = paper.height.map_or(needed, |height| needed.max(height * POINTS_PER_MM));

        for (index, mark) in self.marks.iter().enumerate() {
            let rulers = [columns[mark.panel[0]], rows[mark.panel[1]]];
            drawing.append(self.draw_mark(index, rulers, fonts));
        }
        left.draw_left(&mut drawing, columns[0].start());
        bottom.draw_bottom(&mut drawing, top + panels, width);
        let millimetres = |length: f64| format!("{}mm", round(length / POINTS_PER_MM));
        let document = Document::new()
            .set("width", millimetres(width))
            .set("height", millimetres(height))
            .set("viewBox", (0, 0, round(width), round(height)))
            .set("font-family", "DejaVu Sans, Arial, Helvetica, sans-serif")
            .set("fill", INK.to_string())
            .add(Title::new(printable(&self.title)))
            .add(Description::new().add(svg::node::Text::new(printable(&self.full_caption()))))
            .add(rectangle([-1.0, width + 1.0], [-1.0, height + 1.0], WHITE))
            .add(drawing);
        format!("{document}\n")
    }

    /// The columns or the rows, laid along `length` from `start`.
    fn rulers(&self, side: Side, start: f64, length: f64) -> Vec<Ruler> {
        let ruler = |(band, shares): (usize, [f64; 2])| {
            let mut ends = shares.map(|share| start + share * length);
            if side == Side::Y && matches!(self.rows[band].0.ticks, Ticks::Names(..)) {
                ends.reverse();
            }
            Ruler { span: self.span(side, band), ends }
        };
        self.shares(side).0.into_iter().enumerate().map(ruler).collect()
    }
}

fn round(length: f64) -> f64 {
    (100.0 * length).round() / 100.0
}

/// XML has no way to write control characters.
fn printable(text: &str) -> String {
    text.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}'),
        " ",
    )
}

/// One line of text, whose middle is at the height given.
fn words(text: &str, [x, y]: [f64; 2], size: f64, anchor: &str) -> Text {
    Text::new(printable(text))
        .set("x", round(x))
        .set("y", round(y + 0.35 * size))
        .set("font-size", round(size))
        .set("text-anchor", anchor)
}

/// Lines of text, whose middle is at the height given.
fn lines(text: &[String], [x, y]: [f64; 2], size: f64, anchor: &str) -> Group {
    let first = y - (text.len() as f64 - 1.0) * LEADING * size / 2.0;
    text.iter().enumerate().fold(Group::new(), |group, (index, line)| {
        group.add(words(line, [x, first + index as f64 * LEADING * size], size, anchor))
    })
}

/// Turns text about a point, so that it reads upward.
fn upright(text: Group, [x, y]: [f64; 2]) -> Group {
    text.set("transform", format!("rotate(-90 {} {})", round(x), round(y)))
}

fn rectangle(x: [f64; 2], y: [f64; 2], color: Color) -> Rectangle {
    let ([left, right], [top, bottom]) = (x.map(round), y.map(round));
    Rectangle::new()
        .set("x", left.min(right))
        .set("y", top.min(bottom))
        .set("width", round((right - left).abs()))
        .set("height", round((bottom - top).abs()))
        .set("fill", color.to_string())
}

/// The data of a path through these points. One that is not finite breaks it.
pub(super) fn path(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    let (mut data, mut command) = (String::new(), 'M');
    for [x, y] in points {
        if x.is_finite() && y.is_finite() {
            write!(data, "{command}{},{}", round(x), round(y)).expect("strings grow");
            command = 'L';
        } else {
            command = 'M';
        }
    }
    data
}

fn stroke(points: impl IntoIterator<Item = [f64; 2]>, color: Color, width: f64) -> Path {
    Path::new()
        .set("d", path(points))
        .set("fill", "none")
        .set("stroke", color.to_string())
        .set("stroke-width", width)
        .set("stroke-linejoin", "round")
}

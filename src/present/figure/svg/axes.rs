//! The axes on paper: how their labels fit, and the room that they take.

use svg::Node;
use svg::node::element::Group;

use super::{EDGE, Fonts, HAIRLINE, Ruler, lines, stroke, upright};
use crate::present::figure::axis::Ticks;
use crate::present::figure::text::{LEADING, widest, wrap};
use crate::present::figure::{Axis, Figure, INK};

const TICK: f64 = 2.5;
const GAP: f64 = 2.0;
/// Labels may shrink to this share of their size. Those that need more are left out.
const SMALLEST: f64 = 5.0 / 6.0;

/// The labels of one axis.
struct Labels {
    /// Each one's value and lines.
    ticks: Vec<(f64, Vec<String>)>,
    size: f64,
    title: Vec<String>,
    /// Do they run across the axis?
    across: bool,
}

impl Labels {
    /// Labels that run across the axis, as those of a y axis do, and are at most `room` long.
    fn across(axis: &Axis, ruler: &Ruler, room: f64, fonts: Fonts) -> Self {
        let ticks = axis.labels(ruler.span, (ruler.length() / (3.2 * fonts.small)).max(4.0));
        let pitch = pitch(&ticks, ruler);
        let size = fonts.small.min(pitch);
        let most = (pitch / (LEADING * size)) as usize;
        let fit = |(value, label): &(f64, String)| (*value, wrap(label, room, size, most.min(3)));
        let ticks = ticks.iter().filter(|_| size >= SMALLEST * fonts.small).map(fit).collect();
        Self { ticks, size, title: title(axis, ruler, fonts), across: true }
    }

    /// Labels side by side, if none has to be shortened for it.
    fn along(axis: &Axis, ruler: &Ruler, fonts: Fonts) -> Option<Self> {
        let ticks = axis.labels(ruler.span, (ruler.length() / (4.6 * fonts.small)).max(2.0));
        let room = pitch(&ticks, ruler) - GAP;
        let fit = |(value, label): &(f64, String)| {
            let lines = wrap(label, room, fonts.small, 3);
            let letters = |text: &str| text.replace(char::is_whitespace, "");
            (letters(&lines.concat()) == letters(label)).then_some((*value, lines))
        };
        let ticks = ticks.iter().map(fit).collect::<Option<_>>()?;
        Some(Self { ticks, size: fonts.small, title: title(axis, ruler, fonts), across: false })
    }

    /// How far the labels reach from the axis.
    fn depth(&self) -> f64 {
        let depth = |(_, lines): &(f64, Vec<String>)| {
            if self.across {
                widest(lines, self.size)
            } else {
                lines.len() as f64 * LEADING * self.size
            }
        };
        TICK + GAP + self.ticks.iter().map(depth).fold(0.0, f64::max)
    }

    fn title_depth(&self, fonts: Fonts) -> f64 {
        self.title.len() as f64 * LEADING * fonts.large + GAP
    }
}

fn title(axis: &Axis, ruler: &Ruler, fonts: Fonts) -> Vec<String> {
    let lines = wrap(&axis.title, ruler.length() + 2.0 * fonts.small, fonts.large, 2);
    lines.into_iter().filter(|line| !line.is_empty()).collect()
}

/// The least distance between two labels.
fn pitch(ticks: &[(f64, String)], ruler: &Ruler) -> f64 {
    let steps = ticks.windows(2).map(|pair| (ruler.at(pair[1].0) - ruler.at(pair[0].0)).abs());
    steps.fold(ruler.length(), f64::min)
}

/// The line and the ticks of an axis of numbers. `point` takes a place along it and a distance from it.
fn draw_line(
    drawing: &mut Group,
    axis: &Axis,
    labels: &Labels,
    ruler: &Ruler,
    point: impl Fn(f64, f64) -> [f64; 2],
) {
    if matches!(axis.ticks, Ticks::Hidden | Ticks::Names(..)) || ruler.length() < 3.0 * labels.size
    {
        return;
    }
    let ticks = labels.ticks.iter().flat_map(|&(value, _)| {
        [[f64::NAN; 2], point(ruler.at(value), 0.0), point(ruler.at(value), TICK)]
    });
    let line = ruler.ends.map(|end| point(end, 0.0)).into_iter().chain(ticks);
    drawing.append(stroke(line, INK, HAIRLINE).set("stroke-linecap", "square"));
}

/// The y axes left of the panels, or the x axes under them.
pub(super) struct Margin<'a> {
    axes: Vec<(&'a Axis, Ruler, Labels)>,
    fonts: Fonts,
}

impl<'a> Margin<'a> {
    pub fn left(figure: &'a Figure, rows: &[Ruler], paper: f64, fonts: Fonts) -> Self {
        Self::new(&figure.rows, rows, fonts, |axis, ruler| {
            Labels::across(axis, ruler, 0.52 * paper, fonts)
        })
    }

    pub fn bottom(figure: &'a Figure, columns: &[Ruler], fonts: Fonts) -> Self {
        Self::new(&figure.columns, columns, fonts, |axis, ruler| {
            let upright = || Labels::across(axis, ruler, 12.0 * fonts.small, fonts);
            Labels::along(axis, ruler, fonts).unwrap_or_else(upright)
        })
    }

    fn new(
        bands: &'a [(Axis, f64)],
        rulers: &[Ruler],
        fonts: Fonts,
        fit: impl Fn(&Axis, &Ruler) -> Labels,
    ) -> Self {
        let axes =
            bands.iter().zip(rulers).map(|((axis, _), ruler)| (axis, *ruler, fit(axis, ruler)));
        Self { axes: axes.collect(), fonts }
    }

    /// The room that it takes beside the panels.
    pub fn depth(&self) -> f64 {
        let depths =
            self.axes.iter().map(|(.., labels)| labels.depth() + labels.title_depth(self.fonts));
        depths.fold(0.0, f64::max)
    }

    pub fn draw_left(&self, drawing: &mut Group, x: f64) {
        for (axis, ruler, labels) in &self.axes {
            draw_line(drawing, axis, labels, ruler, |y, away| [x - away, y]);
            for (value, text) in &labels.ticks {
                drawing.append(lines(text, [x - TICK - GAP, ruler.at(*value)], labels.size, "end"));
            }
            let middle = [EDGE + (labels.title_depth(self.fonts) - GAP) / 2.0, ruler.middle()];
            drawing
                .append(upright(lines(&labels.title, middle, self.fonts.large, "middle"), middle));
        }
    }

    pub fn draw_bottom(&self, drawing: &mut Group, y: f64, paper: f64) {
        for (axis, ruler, labels) in &self.axes {
            draw_line(drawing, axis, labels, ruler, |x, away| [x, y + away]);
            for (value, text) in &labels.ticks {
                let [x, top] = [ruler.at(*value), y + TICK + GAP];
                drawing.append(if labels.across {
                    upright(lines(text, [x, top], labels.size, "end"), [x, top])
                } else {
                    let x = x.min(paper - 1.0 - widest(text, labels.size) / 2.0);
                    let middle = top - 1.0 + text.len() as f64 * LEADING * labels.size / 2.0;
                    lines(text, [x, middle], labels.size, "middle")
                });
            }
            let depth = labels.depth() + (labels.title_depth(self.fonts) + GAP) / 2.0;
            drawing.append(lines(
                &labels.title,
                [ruler.middle(), y + depth],
                self.fonts.large,
                "middle",
            ));
        }
    }
}

//! The legend on paper: entries that flow like words, under the title.

use svg::Node;
use svg::node::element::{Group, LinearGradient, Stop};

use super::marks::point;
use super::{Fonts, PIXEL, rectangle, round, stroke, words};
use crate::present::figure::mark::Shape;
use crate::present::figure::text::{number, width, wrap};
use crate::present::figure::{Figure, Mark, Ramp, WHITE};

impl Figure {
    /// Draws it from this corner, and gives its height.
    pub(super) fn draw_legend(
        &self,
        drawing: &mut Group,
        corner: [f64; 2],
        room: f64,
        fonts: Fonts,
    ) -> f64 {
        let size = fonts.small;
        let part = |marks: Vec<usize>| {
            let heading = &self.marks[marks[0]].heading;
            let heading = (!heading.is_empty()).then(|| {
                let text = wrap(heading, room / 2.0, size, 1).concat() + ":";
                let length = width(&text, size) - 0.6 * size;
                (Group::new().add(words(&text, [0.0; 2], size, "start")), length)
            });
            let swatches = marks.iter().map(|&index| swatch(&self.marks[index], room, size));
            Vec::from_iter(heading.into_iter().chain(swatches))
        };
        let keys = self.marks.iter().filter_map(Mark::key).enumerate();
        let keys = keys.map(|(index, ramp)| vec![key(index, ramp, room, size)]);
        let (line, gap, mut x, mut rows) = (1.5 * size, 1.2 * size, f64::INFINITY, 0.0);
        for part in self.legend().into_iter().map(part).chain(keys) {
            // A heading starts a row, unless all its entries fit in this one.
            x += gap;
            if x + part.iter().map(|(_, length)| length + gap).sum::<f64>() > room + gap {
                x = f64::INFINITY;
            }
            for (entry, length) in part {
                if x + length > room {
                    (x, rows) = (0.0, rows + 1.0);
                }
                let [right, down] = [corner[0] + x, corner[1] + (rows - 0.5) * line].map(round);
                drawing.append(entry.set("transform", format!("translate({right} {down})")));
                x += length + gap;
            }
        }
        rows * line
    }
}

/// A sample of a mark with its name, drawn rightward from the origin, and its length.
fn swatch(mark: &Mark, room: f64, size: f64) -> (Group, f64) {
    let half = 0.4 * size;
    let sample: Box<dyn Node> = match mark.shape {
        Shape::Points(symbol) => point(symbol, [half, 0.0], 0.75 * size),
        Shape::Line => {
            stroke([[-0.1 * size, 0.0], [0.9 * size, 0.0]], mark.color, PIXEL * mark.size.max(1.5))
                .into()
        }
        Shape::Area => {
            rectangle([0.0, 2.0 * half], [-half, half], WHITE.mix(mark.color, mark.opacity)).into()
        }
        _ => rectangle([0.0, 2.0 * half], [-half, half], mark.color).into(),
    };
    let start = 1.25 * size;
    let name = wrap(&mark.name, room - start, size, 1).concat();
    let sample = Group::new().set("fill", mark.color.to_string()).add(sample);
    let entry = Group::new().add(sample).add(words(&name, [start, 0.0], size, "start"));
    (entry, start + width(&name, size))
}

/// A ramp between its two numbers, after its title.
fn key(index: usize, ramp: &Ramp, room: f64, size: f64) -> (Group, f64) {
    let id = format!("ramp{index}");
    let gradient =
        ramp.stops().fold(LinearGradient::new().set("id", &*id), |gradient, (offset, color)| {
            gradient.add(Stop::new().set("offset", offset).set("stop-color", color.to_string()))
        });
    let before =
        format!("{}: {}", wrap(&ramp.title, room / 2.0, size, 1).concat(), number(ramp.low, 3));
    let (start, after) = (width(&before, size) + 0.4 * size, number(ramp.high, 3));
    let end = start + 6.0 * size;
    let entry = Group::new()
        .add(gradient)
        .add(words(&before, [start - 0.4 * size, 0.0], size, "end"))
        .add(
            rectangle([start, end], [-0.4 * size, 0.4 * size], WHITE)
                .set("fill", format!("url(#{id})")),
        )
        .add(words(&after, [end + 0.4 * size, 0.0], size, "start"));
    (entry, end + 0.4 * size + width(&after, size))
}

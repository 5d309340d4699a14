//! Marks on paper.

use std::collections::HashSet;

use svg::Node;
use svg::node::element::{Circle, ClipPath, Group, Path};

use super::{Fonts, HAIRLINE, PIXEL, Ruler, lines, path, rectangle, round, stroke, words};
use crate::present::figure::axis::Side;
use crate::present::figure::mark::Shape;
use crate::present::figure::text::wrap;
use crate::present::figure::{Figure, INK, Symbol, WHITE};

impl Figure {
    pub(super) fn draw_mark(&self, index: usize, [x, y]: [Ruler; 2], fonts: Fonts) -> Group {
        let mark = &self.marks[index];
        let locate = |point: [f64; 2]| [x.at(point[0]), y.at(point[1])];
        let (places, width) = (mark.pairs().map(locate), PIXEL * mark.size);
        let inside = |ruler: Ruler, place: f64| {
            (-0.01..=ruler.length() + 0.01).contains(&(place - ruler.start()))
        };
        let mut group = Group::new().set("fill", mark.color.to_string());
        if mark.opacity < 1.0 {
            group = group.set("fill-opacity", mark.opacity).set("stroke-opacity", mark.opacity);
        }
        match &mark.shape {
            Shape::Points(symbol) => {
                // A point within a quarter of its width of another adds nothing but bytes.
                let mut taken = HashSet::new();
                for (part, place) in places.enumerate() {
                    let color = mark.color_of(part);
                    let cell = (place.map(|length| (4.0 * length / width) as i64), color.0);
                    if inside(x, place[0]) && inside(y, place[1]) && taken.insert(cell) {
                        let mut point = point(*symbol, place, width);
                        if mark.shades.is_some() {
                            point = Group::new().set("fill", color.to_string()).add(point).into();
                        }
                        group.append(point);
                    }
                }
            }
            Shape::Line if self.rows[mark.panel[1]].0.range.is_some() => {
                let frame = ClipPath::new().set("id", format!("frame{index}"));
                group.append(frame.add(rectangle(x.ends, y.ends, WHITE)));
                group.append(
                    stroke(places, mark.color, width)
                        .set("clip-path", format!("url(#frame{index})")),
                );
            }
            Shape::Line => group.append(stroke(places, mark.color, width)),
            Shape::Branches => group.append(stroke(places, mark.color, 0.7 * HAIRLINE)),
            Shape::Area => group.append(Path::new().set("d", path(places) + "Z")),
            Shape::Bars(side) => {
                let (across, along) = if *side == Side::X { (x, y) } else { (y, x) };
                let within = |value: f64| {
                    along.at(value).clamp(along.start(), along.start() + along.length())
                };
                for (part, pair) in
                    mark.pairs().enumerate().filter(|(_, pair)| !(pair[0] + pair[1]).is_nan())
                {
                    let [place, value] = if *side == Side::X { pair } else { [pair[1], pair[0]] };
                    let edges = [-0.5, 0.5].map(|half| across.at(place + half * mark.size));
                    let ends = [within(0.0), within(value)];
                    let [x, y] = if *side == Side::X { [edges, ends] } else { [ends, edges] };
                    group.append(rectangle(x, y, mark.color_of(part)));
                }
                if mark.size == 1.0 {
                    group.assign("shape-rendering", "crispEdges");
                }
            }
            Shape::Boxes(numbers) => {
                for (&place, five) in mark.x.iter().zip(numbers) {
                    let [left, middle, right] =
                        [-0.5, 0.0, 0.5].map(|half| x.at(place + half * mark.size));
                    let [low, q1, median, q3, high] = five.map(|value| y.at(value));
                    group.append(stroke([[middle, low], [middle, high]], mark.color, HAIRLINE));
                    group.append(rectangle([left, right], [q1, q3], mark.color.mix(WHITE, 0.4)));
                    group.append(stroke([[left, median], [right, median]], INK, HAIRLINE));
                }
            }
            Shape::Tiles => {
                let (values, _) = mark.shades.as_ref().expect("tiles have shades");
                for cell in (0..values.len()).filter(|&cell| !values[cell].is_nan()) {
                    let edges = |ruler: Ruler, place: usize| {
                        [-0.5, 0.5].map(|half| ruler.at(place as f64 + half))
                    };
                    let (column, row) = (cell % mark.x.len(), cell / mark.x.len());
                    group.append(rectangle(edges(x, column), edges(y, row), mark.color_of(cell)));
                }
                group.assign("shape-rendering", "crispEdges");
            }
            Shape::Rule(side) => {
                let ends = match side {
                    Side::X => y.ends.map(|end| [x.at(mark.x[0]), end]),
                    Side::Y => x.ends.map(|end| [end, y.at(mark.y[0])]),
                };
                group.append(stroke(ends, mark.color, HAIRLINE).set("stroke-dasharray", "1 1.5"));
            }
            Shape::Text { centred } => {
                for (text, [left, top]) in mark.text.iter().zip(places) {
                    let most = if y.length() < 3.0 * fonts.small { 1 } else { 2 };
                    let text = wrap(text, x.length(), fonts.small, most);
                    let (shift, anchor) = if *centred { (0.0, "middle") } else { (2.0, "start") };
                    group.append(lines(&text, [left + shift, top], fonts.small, anchor));
                }
            }
            Shape::Callouts => {
                let on_paper = |[right, down]: [f64; 2]| [x.start() + right, y.start() + down];
                let callouts = self.callouts(mark, [x.length(), y.length()], fonts.small);
                for callout in &callouts {
                    let line = [callout.point, callout.edge()].map(on_paper);
                    group.append(stroke(line, INK, 0.6 * HAIRLINE));
                    group.append(point(Symbol::Circle, line[0], 1.2));
                }
                // A pale patch keeps a name legible among points.
                for callout in &callouts {
                    let centre = on_paper(callout.centre);
                    let edges = |at: usize, inset: f64| {
                        [-1.0, 1.0].map(|side| centre[at] + side * (callout.half[at] - inset))
                    };
                    group.append(
                        rectangle(edges(0, 0.7), edges(1, 0.7), WHITE).set("fill-opacity", 0.75),
                    );
                    group.append(words(&mark.text[callout.index], centre, fonts.small, "middle"));
                }
            }
        }
        group
    }
}

/// One point. The shapes have about the same area.
pub(super) fn point(symbol: Symbol, [x, y]: [f64; 2], width: f64) -> Box<dyn Node> {
    let radius = width / 2.0;
    let corners: &[[f64; 2]] = match symbol {
        Symbol::Circle => {
            return Circle::new()
                .set("cx", round(x))
                .set("cy", round(y))
                .set("r", round(radius))
                .into();
        }
        Symbol::Diamond => &[[0.0, -1.25], [1.25, 0.0], [0.0, 1.25], [-1.25, 0.0]],
        Symbol::Square => &[[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
        Symbol::TriangleUp => &[[0.0, -1.3], [1.2, 0.9], [-1.2, 0.9]],
        Symbol::TriangleDown => &[[0.0, 1.3], [1.2, -0.9], [-1.2, -0.9]],
    };
    let outline = corners.iter().map(|[right, down]| [x + radius * right, y + radius * down]);
    Path::new().set("d", path(outline) + "Z").into()
}

//! A figure as Plotly's JSON.

use serde_json::{Value, json};

use super::axis::{Side, Ticks};
use super::mark::Shape;
use super::text::{number, wrap};
use super::{Axis, Figure, GREY, INK, Link, Mark, PALETTE};

/// Lengths in pixels.
const LINE: f64 = 14.0;
const SMALL_FONT: f64 = 10.0;
const USUAL_PANEL_WIDTH: f64 = 460.0;
const WIDEST_ROW_NAME: f64 = 190.0;
const TOP_MARGIN: usize = 34;
const TITLE_HEIGHT: usize = 70;
/// Beyond this many, the names along an x axis show only on hover.
const MOST_NAMED: usize = 36;
/// Beyond this many points, a browser needs WebGL, which Plotly saves as a bitmap.
const MOST_VECTOR_POINTS: usize = 30_000;

impl Figure {
    /// Its height on a page in pixels, without the title.
    pub fn height(&self) -> usize {
        let upright_names = match &self.columns[0].0.ticks {
            Ticks::Names(names, _) if names.len() <= MOST_NAMED => 50,
            _ => 0,
        };
        (LINE * self.shares(Side::Y).1) as usize + 100 + upright_names
    }

    /// Plotly's `data` and `layout` as JSON, with the title, and the caption under `meta`.
    pub fn to_json(&self) -> String {
        let mut figure = self.plotly(false);
        let heading = json!({
            "title": {"text": text(&self.title), "subtitle": {"text": text(&self.note)}},
            "meta": {"caption": self.full_caption()},
            "height": self.height() + TITLE_HEIGHT,
            "margin": {"t": TOP_MARGIN + TITLE_HEIGHT},
        });
        merge(&mut figure["layout"], heading);
        figure.to_string()
    }

    /// Plotly's `data` and `layout` for a report, which shows the title and takes genes from its table.
    pub fn for_page(&self) -> Value {
        self.plotly(true)
    }

    fn plotly(&self, on_page: bool) -> Value {
        let (mut data, mut shapes, mut annotations) = (Vec::new(), Vec::new(), Vec::new());
        let parts = self.legend();
        let (legend, heading) = (parts.concat(), |part: &Vec<usize>| &self.marks[part[0]].heading);
        // Plotly sets headings over their entries, so several of them need a column.
        let is_upright = parts.iter().filter(|part| !heading(part).is_empty()).count() > 1;
        let points: usize = self.marks.iter().map(|mark| mark.x.len()).sum();
        let scatter = if points > MOST_VECTOR_POINTS && !on_page { "scattergl" } else { "scatter" };
        for (index, mark) in self.marks.iter().enumerate() {
            match mark.shape {
                Shape::Rule(_) | Shape::Branches => shapes.push(shape(mark)),
                Shape::Text { .. } | Shape::Callouts => annotations.extend(self.annotations(mark)),
                _ => {
                    let mut trace = self.trace(mark, scatter, on_page, is_upright);
                    let rank = legend.iter().position(|&entry| entry == index);
                    merge(&mut trace, json!({"showlegend": rank.is_some(), "legendrank": rank}));
                    if is_upright && parts.iter().any(|part| part[0] == index) {
                        let title = if mark.heading.is_empty() { " " } else { &mark.heading };
                        trace["legendgrouptitle"] = json!({"text": text(title)});
                    }
                    data.push(trace);
                }
            }
        }
        let mut layout = json!({
            "template": theme(), "shapes": shapes, "annotations": annotations, "barmode": "overlay",
            "showlegend": !legend.is_empty(),
        });
        layout["legend"] = match parts.first() {
            _ if is_upright => json!({
                "orientation": "v", "x": 1.02, "y": 1, "yanchor": "top", "traceorder": "grouped", "tracegroupgap": 0, "font": {"size": 11},
            }),
            first => json!({"title": {"text": first.map(|part| text(heading(part)))}}),
        };
        for (side, letter, other) in [(Side::X, 'x', "y"), (Side::Y, 'y', "x")] {
            for (band, domain) in self.shares(side).0.into_iter().enumerate() {
                let mut axis = self.axis(side, band);
                merge(&mut axis, json!({"domain": domain, "anchor": other}));
                layout[format!("{letter}axis{}", suffix(band))] = axis;
            }
        }
        Value::from_iter([("data", data.into()), ("layout", layout)])
    }

    fn axis(&self, side: Side, band: usize) -> Value {
        let ((axis, lines), span) = (&self.bands(side)[band], self.span(side, band));
        let mut settings = json!({"title": {"text": text(&axis.title)}});
        let mut set = |more| merge(&mut settings, more);
        if axis.log {
            set(json!({"type": "log", "tickformat": ",~r", "nticks": 5}));
            // Finer ticks collide side by side.
            if side == Side::X && span.high - span.low > 1.5 {
                set(json!({"dtick": 1}));
            }
        }
        if axis.from_zero {
            set(json!({"rangemode": "tozero"}));
        }
        if !axis.covers.is_empty() {
            set(json!({"autorangeoptions": {"include": [span.low, span.high]}}));
        }
        if axis.range.is_some() || matches!(axis.ticks, Ticks::Names(..)) {
            let down = side == Side::Y && matches!(axis.ticks, Ticks::Names(..));
            let range = if down { [span.high, span.low] } else { [span.low, span.high] };
            set(json!({"range": range, "autorange": false}));
        }
        match &axis.ticks {
            Ticks::Numbers => {}
            Ticks::Percent => set(json!({"tickformat": "~%"})),
            Ticks::Hidden => set(json!({"visible": false})),
            Ticks::At(_) | Ticks::Sizes => {
                let ticks = axis.labels(span, 6.0);
                let (values, labels): (Vec<f64>, Vec<_>) =
                    ticks.iter().map(|(at, label)| (*at, text(label))).unzip();
                set(json!({"tickvals": values, "ticktext": labels, "showgrid": false}));
                if side == Side::Y && *lines < 2.0 {
                    set(
                        json!({"ticks": "", "showline": false, "tickfont": {"size": SMALL_FONT}, "fixedrange": true}),
                    );
                }
            }
            Ticks::Names(names, _) => {
                let room = if side == Side::Y { lines / names.len() as f64 } else { 1.0 };
                let label = |(_, name): &(f64, String)| {
                    text(&wrap(name, WIDEST_ROW_NAME, SMALL_FONT, room as usize).join("\n"))
                };
                let names: Vec<_> = names.iter().map(|name| text(name)).collect();
                let is_named = if side == Side::X { names.len() <= MOST_NAMED } else { room > 0.7 };
                if !is_named {
                    // Plotly would set the title on the cells.
                    set(json!({"title": {"text": text(&axis.title), "standoff": 24}}));
                }
                set(json!({
                    "type": "category", "categoryarray": names, "tickvals": names,
                    "ticktext": axis.labels(span, 0.0).iter().map(label).collect::<Vec<_>>(),
                    "showticklabels": is_named,
                    "tickfont": {"size": SMALL_FONT}, "autotickangles": [0, -90], "ticks": "", "showgrid": false,
                    "ticklabelstandoff": 3,
                }));
            }
        }
        settings
    }

    fn trace(&self, mark: &Mark, scatter: &str, on_page: bool, has_side_legend: bool) -> Value {
        let [column, row] = mark.panel;
        let axes = [&self.columns[column].0, &self.rows[row].0];
        let mut trace = json!({
            "xaxis": format!("x{}", suffix(column)), "yaxis": format!("y{}", suffix(row)),
            "name": text(&mark.name), "opacity": mark.opacity, "hovertemplate": hover(mark, axes), "meta": mark.link,
        });
        let mut set = |more| merge(&mut trace, more);
        if !mark.name.is_empty()
            && (has_side_legend
                || self.marks.iter().filter(|other| other.name == mark.name).count() > 1)
        {
            set(json!({"legendgroup": format!("{} {}", mark.heading, mark.name)}));
        }
        match &mark.link {
            Some(Link::Genes { rows, .. }) if on_page => {
                // Steps between ascending rows pack much smaller than the rows.
                let mut rows = rows.clone();
                rows.sort_unstable();
                let steps =
                    rows.iter().scan(0, |last, &row| Some(row - std::mem::replace(last, row)));
                set(json!({"steps": steps.collect::<Vec<_>>()}));
            }
            link => {
                set(json!({"x": values(&mark.x, axes[0]), "y": values(&mark.y, axes[1])}));
                if !mark.text.is_empty() {
                    set(
                        json!({"text": mark.text.iter().map(|line| text(line)).collect::<Vec<_>>()}),
                    );
                }
                if let Some(Link::Genes { rows, .. }) = link {
                    set(json!({"customdata": rows}));
                }
            }
        }
        // Plotly would lay a second key over the first, and bars show their numbers on hover.
        let has_key = mark.key().is_some() && !matches!(mark.shape, Shape::Bars(_));
        let scale = mark.shades.as_ref().map(|(_, ramp)| {
            let mut bar = json!({"title": {"text": text(&ramp.title), "side": "right"}, "thickness": 10, "outlinewidth": 0, "len": 150, "lenmode": "pixels"});
            if has_side_legend {
                merge(&mut bar, json!({"orientation": "h", "len": 220, "x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom", "ypad": 2, "tickangle": 0}));
let ends = [ramp.low, ramp.high];
                merge(&mut bar, json!({"tickvals": ends, "ticktext": ends.map(|end| number(end, 2))}));
            }
            json!({"colorscale": ramp.stops().collect::<Vec<_>>(), "showscale": has_key, "colorbar": bar})
        });
        let mut marker = scale.clone().unwrap_or_else(|| json!({"color": mark.color}));
        if let Some((values, ramp)) = &mark.shades {
            merge(&mut marker, json!({"color": values, "cmin": ramp.low, "cmax": ramp.high}));
        }
        let line = json!({"color": mark.color, "width": mark.size});
        match &mark.shape {
            Shape::Points(symbol) => {
                merge(
                    &mut marker,
                    json!({"symbol": symbol, "size": mark.size, "opacity": mark.opacity}),
                );
                set(json!({"type": scatter, "mode": "markers", "marker": marker, "opacity": 1}));
            }
            Shape::Bars(side) => {
                merge(&mut marker, json!({"line": {"width": 0}}));
                let orientation = if *side == Side::X { "v" } else { "h" };
                set(
                    json!({"type": "bar", "marker": marker, "width": mark.size, "orientation": orientation, "textposition": "none"}),
                );
            }
            Shape::Boxes(numbers) => {
                let [low, q1, median, q3, high] =
                    [0, 1, 2, 3, 4].map(|at| Vec::from_iter(numbers.iter().map(|five| five[at])));
                set(json!({
                    "type": "box", "lowerfence": low, "q1": q1, "median": median, "q3": q3, "upperfence": high,
                    "y": null, "hovertemplate": null, "yhoverformat": ".2f", "line": {"color": mark.color, "width": 1},
                }));
            }
            Shape::Tiles => {
                let (values, ramp) = mark.shades.as_ref().expect("tiles have shades");
                set(scale.unwrap_or_default());
                set(json!({
                    "type": "heatmap", "z": values.chunks(mark.x.len()).collect::<Vec<_>>(), "zmin": ramp.low, "zmax": ramp.high,
                    "hovertemplate": format!("<b>%{{y}}</b><br>%{{x}}<br>{}: %{{z:.3~r}}<extra></extra>", text(&ramp.title)),
                    "hoverongaps": false,
                }));
            }
            shape => {
                set(json!({"type": scatter, "mode": "lines", "line": line}));
                if matches!(shape, Shape::Area) {
                    set(json!({"fill": "toself", "fillcolor": mark.color}));
                }
                // A line that only joins points would take the pointer from them.
                if matches!(shape, Shape::Area) || mark.link.is_some() {
                    set(json!({"hovertemplate": null, "hoverinfo": "skip"}));
                }
            }
        }
        trace
    }

    fn annotations(&self, mark: &Mark) -> Vec<Value> {
        let [column, row] = mark.panel;
        let (x, y) = (self.span(Side::X, column), self.span(Side::Y, row));
        let at = |index: usize, more: Value| {
            let mut annotation = json!({
                "text": text(&mark.text[index]), "x": x.scale(mark.x[index]), "y": y.scale(mark.y[index]),
                "xref": format!("x{}", suffix(column)), "yref": format!("y{}", suffix(row)),
                "font": {"size": SMALL_FONT + 1.0, "color": mark.color}, "showarrow": false, "borderpad": 0,
            });
            merge(&mut annotation, more);
            annotation
        };
        if let Shape::Text { centred } = mark.shape {
            let anchor = if centred { json!({}) } else { json!({"xanchor": "left", "xshift": 3}) };
            return (0..mark.text.len()).map(|index| at(index, anchor.clone())).collect();
        }
        let panel = [USUAL_PANEL_WIDTH, LINE * self.rows[row].1];
        let callouts = self.callouts(mark, panel, SMALL_FONT + 1.0);
        let arrow = |callout: &super::callouts::Callout| {
            let [right, down] = [0, 1].map(|at| callout.centre[at] - callout.point[at]);
            let line = json!({"showarrow": true, "ax": right, "ay": down, "arrowhead": 0, "arrowwidth": 0.6, "arrowcolor": INK, "standoff": 2, "bgcolor": "rgba(255,255,255,0.7)"});
            at(callout.index, line)
        };
        callouts.iter().map(arrow).collect()
    }
}

fn suffix(band: usize) -> String {
    if band == 0 { String::new() } else { (band + 1).to_string() }
}

fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

/// Places on an axis of names are given to Plotly as those names.
fn values(values: &[f64], axis: &Axis) -> Value {
    match &axis.ticks {
        Ticks::Names(names, _) => values
            .iter()
            .map(|&place| (!place.is_nan()).then(|| text(&names[place as usize])))
            .collect(),
        _ => values.into(),
    }
}

fn hover(mark: &Mark, axes: [&Axis; 2]) -> String {
    let value = |(axis, letter): (&Axis, char)| match axis.ticks {
        Ticks::Numbers | Ticks::Sizes => {
            Some(format!("{}: %{{{letter}:,.4~r}}", text(&axis.title)))
        }
        Ticks::Percent => Some(format!("{}: %{{{letter}:.1%}}", text(&axis.title))),
        Ticks::Names(..) if mark.text.is_empty() => Some(format!("<b>%{{{letter}}}</b>")),
        _ => None,
    };
    let heading = (!mark.text.is_empty()).then(|| "%{text}".to_owned());
    let lines = heading.into_iter().chain(axes.into_iter().zip(['x', 'y']).filter_map(value));
    lines.collect::<Vec<_>>().join("<br>") + "<extra></extra>"
}

fn shape(mark: &Mark) -> Value {
    let [x, y] = [0, 1].map(|side| format!("{}{}", ["x", "y"][side], suffix(mark.panel[side])));
    let dotted = json!({"color": mark.color, "width": mark.size, "dash": "dot"});
    match mark.shape {
        Shape::Rule(Side::X) => json!({
            "type": "line", "line": dotted, "xref": x, "x0": mark.x[0], "x1": mark.x[0], "yref": y + " domain", "y0": 0, "y1": 1,
        }),
        Shape::Rule(Side::Y) => json!({
            "type": "line", "line": dotted, "yref": y, "y0": mark.y[0], "y1": mark.y[0], "xref": x + " domain", "x0": 0, "x1": 1,
        }),
        _ => json!({
            "type": "path", "path": super::svg::path(mark.pairs()), "xref": x, "yref": y, "line": {"color": mark.color, "width": 0.7},
        }),
    }
}

/// A template rather than settings, so that users can swap it for their own.
fn theme() -> Value {
    let axis = json!({
        "automargin": true, "gridcolor": "#EDF0F3", "linecolor": GREY, "showline": true, "zeroline": false,
        "ticks": "outside", "ticklen": 4, "tickcolor": GREY, "title": {"standoff": 8, "font": {"size": 12}},
    });
    json!({"layout": {
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12, "color": INK},
        "title": {"x": 0, "xref": "paper", "y": 1, "yanchor": "top", "pad": {"t": 12}},
        "paper_bgcolor": "white", "plot_bgcolor": "white", "colorway": PALETTE,
        "margin": {"l": 50, "r": 16, "t": TOP_MARGIN, "b": 48},
        "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant", "traceorder": "normal"},
        "hovermode": "closest", "hoverlabel": {"bgcolor": "white", "font": {"color": INK}, "align": "left"},
        "xaxis": axis, "yaxis": axis,
    }})
}

/// Text as Plotly must get it, since it reads tags, entities, `%{fields}` and `$maths$`.
fn text(raw: &str) -> String {
    let signs = [("&", "&#38;"), ("<", "&#60;"), (">", "&#62;"), ("$", "&#36;"), ("%{", "&#37;{")];
    let safe = signs.iter().fold(raw.to_owned(), |text, (sign, code)| text.replace(sign, code));
    safe.replace('\n', "<br>")
}

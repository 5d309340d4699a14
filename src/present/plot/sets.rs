//! Plots of gene sets.

use super::{FigureOptions, Plots};
use crate::Result;
use crate::analysis::gene_sets::{Member, SetTest};
use crate::base::error::{misuse, refuse};
use crate::present::figure::{
    Axis, Figure, GREEN, GREY, INK, Mark, extent, number, shorten, thousands,
};

const DEFAULT_TOP: usize = 12;
const NAMED_DRIVERS: usize = 6;
/// The line of all genes needs no more points than this.
const RANKING_POINTS: usize = 400;
const LONGEST_NAME: usize = 120;

impl SetTest {
    /// The strongest set of each of the `top` clusters.
    pub fn plot(&self, top: Option<usize>, options: &FigureOptions) -> Result<Figure> {
        if top == Some(0) {
            misuse!("top must be 1 or more");
        }
        let (title, caption) = match self.is_competitive() {
            true => {
                ("Gene sets", ". Beside each bar is the number of its tested genes.".to_owned())
            }
            false => {
                let (subject, correction) = (self.summary.subject(), self.summary.correction());
                let caption = format!(
                    ", among the {subject}, {correction}. Beside each bar: genes called and genes tested."
                );
                ("Enriched gene sets", caption)
            }
        };
        let mut rows = self.leaders();
        rows.truncate(top.unwrap_or(DEFAULT_TOP));
        // Collections that were corrected apart are in the order of padj alone.
        let by_padj = self.summary.has_built_in() && self.summary.collections.len() > 1;
        let (column, axis) =
            if by_padj { ("padj", "−log10 padj") } else { ("pvalue", "−log10 p-value") };
        let [p_values, adjusted] = [column, "padj"].map(|name| self.numbers(name));
        let (names, called) = (self.texts("gene_set"), self.calls());
        let lengths: Vec<_> =
            rows.iter().map(|&row| -p_values[row].max(f64::MIN_POSITIVE).log10()).collect();
        let kind = |row: usize| match self.direction(row) {
            _ if !called[row] => "not significant",
            direction @ ("up" | "down") => direction,
            _ => "significant",
        };
        let [down, up] = options.direction_colors()?;
        let bars = |(name, color): (&str, _)| {
            let own: Vec<_> = (0..rows.len()).filter(|&place| kind(rows[place]) == name).collect();
            let hover = |&place: &usize| {
                format!("{}\npadj: {}", &names[rows[place]], number(adjusted[rows[place]], 2))
            };
            let bars = Mark::sideways_bars(
                crate::base::pick(&lengths, &own),
                own.iter().map(|&place| place as f64).collect(),
            );
            (!own.is_empty()).then(|| {
                bars.name(name).color(color).size(0.62).hover(own.iter().map(hover).collect())
            })
        };
        let kinds = [("down", down), ("up", up), ("significant", GREEN), ("not significant", GREY)];
        // The numbers keep sets of one name apart.
        let labels =
            rows.iter().enumerate().map(|(place, &row)| format!("{}. {}", place + 1, &names[row]));
        let longest = extent(lengths.iter().copied()).1.max(1.0);
        Ok(Figure::new(
            title,
            format!("The strongest set of each cluster of overlapping sets{caption}"),
        )
        .axes(
            Axis::linear(axis).range(0.0, 1.45 * longest),
            Axis::names("", labels.collect(), LONGEST_NAME),
        )
        .lines(2.05 * rows.len().max(3) as f64)
        .marks(kinds.into_iter().filter_map(bars))
        .mark(Mark::words_after(
            lengths.clone(),
            (0..rows.len()).map(|place| place as f64).collect(),
            rows.iter().map(|&row| self.size_label(row)).collect(),
        )))
    }
}

impl Plots<'_> {
    pub(super) fn gene_sets(&self) -> Result<Figure> {
        self.sets.map_or_else(|| self.lacks("gene sets"), |sets| sets.plot(None, self.options))
    }

    pub(crate) fn gene_set(&self, name: Option<&str>) -> Result<Figure> {
        self.sets.map_or_else(
            || self.lacks("gene sets"),
            |sets| set_along_ranking(sets, name, self.options),
        )
    }
}

/// Where the genes of a set, by default the strongest, lie among all tested genes.
pub fn set_along_ranking(
    test: &SetTest,
    name: Option<&str>,
    options: &FigureOptions,
) -> Result<Figure> {
    if !test.is_competitive() {
        refuse!(
            "enrich does not rank the genes, so it has no such plot; test the sets on the whole fit"
        );
    }
    let row = name.map_or(Ok(0), |name| test.row(name))?;
    let (ranking, mut members, direction) =
        (test.ranking(), test.members(row), test.direction(row));
    let [down, up] = options.direction_colors()?;
    let color = if direction == "down" {
        members.reverse();
        down
    } else {
        up
    };
    let locate = |rank: usize| (rank as f64 + 1.0, ranking[rank]);
    // The ends are steep, so they keep every gene.
    let (last, step) = (ranking.len() - 1, ranking.len().div_ceil(RANKING_POINTS));
    let (x, y) = (0..=last)
        .filter(|&rank| rank % step == 0 || rank.min(last - rank) < step)
        .map(locate)
        .unzip();
    let all = Mark::line(x, y).name("all genes").color(GREY);
    let places = |members: &[Member]| -> (Vec<_>, Vec<_>) {
        members.iter().map(|member| locate(member.rank)).unzip()
    };
    let labels = |members: &[Member]| {
        Vec::from_iter(
            members.iter().map(|member| shorten(member.label, super::groups::LONGEST_NAME)),
        )
    };
    let (drivers, others): (Vec<Member>, Vec<Member>) =
        members.iter().partition(|member| member.drives);
    let kinds = [(&others, "others in the set", GREY.mix(INK, 0.5)), (&drivers, "drivers", color)];
    let points = kinds.map(|(own, name, color)| {
        let (x, y) = places(own);
        Mark::points(x, y)
            .name(format!("{name} ({})", own.len()))
            .color(color)
            .size(5.0)
            .opacity(0.85)
            .hover(labels(own))
    });
    let barcode = kinds.map(|(own, _, color)| {
        let (x, y) =
            places(own).0.into_iter().flat_map(|x| [(x, 0.0), (x, 1.0), (x, f64::NAN)]).unzip();
        Mark::branches(x, y).color(color)
    });
    let named = &drivers[..drivers.len().min(NAMED_DRIVERS)];
    let (x, y) = places(named);
    let caption = format!(
        "The set's {} genes among all {} tested genes, from the highest statistic to the lowest. Drivers are those that \
         carry the result (padj {}).",
        members.len(),
        thousands(ranking.len()),
        number(test.numbers("padj")[row], 2)
    );
    let statistic = if direction == "mixed" { "Square root of F" } else { "Moderated t" };
    Ok(Figure::new(&test.texts("gene_set")[row], caption)
        .axes(Axis::linear("Rank among the tested genes"), Axis::linear(statistic))
        .lines(16.0)
        .marks([all, Mark::rule_at_y(0.0)].into_iter().chain(points))
        .mark(Mark::callouts(x, y, labels(named)))
        .above(Axis::hidden().range(0.0, 1.0), 1.6, barcode))
}

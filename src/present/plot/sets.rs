//! Plots of gene sets.

use super::{FigureOptions, Plots, groups, pick, places};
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
        let (subject, correction) = (self.summary.subject(), self.summary.correction());
        let among = format!(
            ", among the {subject}, {correction}. Beside each bar: genes called and genes tested."
        );
        let (title, ending) = match self.is_competitive() {
            true => ("Gene sets", ". Beside each bar is the number of its tested genes."),
            false => ("Enriched gene sets", &*among),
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
            let alike: Vec<_> =
                (0..rows.len()).filter(|&place| kind(rows[place]) == name).collect();
            let hover = |&place: &usize| {
                format!("{}\npadj: {}", &names[rows[place]], number(adjusted[rows[place]], 2))
            };
            let bars =
                Mark::sideways_bars(pick(&lengths, &alike), pick(&places(rows.len()), &alike));
            let bars =
                bars.name(name).color(color).size(0.62).hover(alike.iter().map(hover).collect());
            (!alike.is_empty()).then_some(bars)
        };
        let kinds = [("down", down), ("up", up), ("significant", GREEN), ("not significant", GREY)];
        // The numbers keep sets of one name apart.
        let labels =
            rows.iter().enumerate().map(|(place, &row)| format!("{}. {}", place + 1, &names[row]));
        let longest = extent(lengths.iter().copied()).1.max(1.0);
        let caption = format!("The strongest set of each cluster of overlapping sets{ending}");
        let sizes = rows.iter().map(|&row| self.size_label(row)).collect();
        Ok(Figure::new(title, caption)
            .axes(
                Axis::linear(axis).range(0.0, 1.45 * longest),
                Axis::names("", labels.collect(), LONGEST_NAME),
            )
            .lines(2.05 * rows.len().max(3) as f64)
            .marks(kinds.into_iter().filter_map(bars))
            .mark(Mark::words_after(lengths.clone(), places(rows.len()), sizes)))
    }

    /// Where the genes of a set, by default the strongest, lie among all tested genes.
    pub fn plot_set(&self, name: Option<&str>, options: &FigureOptions) -> Result<Figure> {
        if !self.is_competitive() {
            refuse!(
                "enrich does not rank the genes, so it has no such plot; test the sets on the whole fit"
            );
        }
        let row = name.map_or(Ok(0), |name| self.row(name))?;
        let (ranking, mut members, direction) =
            (self.ranking(), self.members(row), self.direction(row));
        let [down, up] = options.direction_colors()?;
        let color = if direction == "down" { down } else { up };
        if direction == "down" {
            members.reverse();
        }
        let locate = |rank: usize| (rank as f64 + 1.0, ranking[rank]);
        // The ends are steep, so they keep every gene.
        let (last, step) = (ranking.len() - 1, ranking.len().div_ceil(RANKING_POINTS));
        let (x, y) = (0..=last)
            .filter(|&rank| rank % step == 0 || rank.min(last - rank) < step)
            .map(locate)
            .unzip();
        let all = Mark::line(x, y).name("all genes").color(GREY);
        let points_of = |members: &[Member]| {
            let (x, y) = members.iter().map(|member| locate(member.rank)).unzip();
            let labels = members.iter().map(|member| shorten(member.label, groups::LONGEST_NAME));
            (x, y, Vec::from_iter(labels))
        };
        let (drivers, others): (Vec<Member>, Vec<Member>) =
            members.iter().partition(|member| member.drives);
        let kinds =
            [(&others, "others in the set", GREY.mix(INK, 0.5)), (&drivers, "drivers", color)];
        let points = kinds.map(|(members, name, color)| {
            let (x, y, labels) = points_of(members);
            let name = format!("{name} ({})", members.len());
            Mark::points(x, y).name(name).color(color).size(5.0).opacity(0.85).hover(labels)
        });
        let barcode = kinds.map(|(members, _, color)| {
            let strokes = members
                .iter()
                .flat_map(|member| [0.0, 1.0, f64::NAN].map(|y| (locate(member.rank).0, y)));
            let (x, y) = strokes.unzip();
            Mark::branches(x, y).color(color)
        });
        let (x, y, named) = points_of(&drivers[..drivers.len().min(NAMED_DRIVERS)]);
        let caption = format!(
            "The set's {} genes among all {} tested genes, from the highest statistic to the lowest. Drivers are those that \
         carry the result (padj {}).",
            members.len(),
            thousands(ranking.len()),
            number(self.numbers("padj")[row], 2)
        );
        let statistic = if direction == "mixed" { "Square root of F" } else { "Moderated t" };
        Ok(Figure::new(&self.texts("gene_set")[row], caption)
            .axes(Axis::linear("Rank among the tested genes"), Axis::linear(statistic))
            .lines(16.0)
            .marks([all, Mark::rule_at_y(0.0)].into_iter().chain(points))
            .mark(Mark::callouts(x, y, named))
            .above(Axis::hidden().range(0.0, 1.0), 1.6, barcode))
    }
}

impl Plots<'_> {
    pub(super) fn gene_sets(&self) -> Result<Figure> {
        self.sets.map_or_else(|| self.lacks("gene sets"), |sets| sets.plot(None, self.options))
    }

    pub(crate) fn gene_set(&self, name: Option<&str>) -> Result<Figure> {
        self.sets.map_or_else(|| self.lacks("gene sets"), |sets| sets.plot_set(name, self.options))
    }
}

//! What many comparisons call, and what they share.

use std::collections::{BTreeMap, HashSet};

use super::Overview;
use super::groups::LONGEST_NAME;
use crate::base::error::refuse;
use crate::base::pick;
use crate::present::figure::{
    Axis, BLUE, Color, Figure, GREEN, GREY, INK, Mark, PALETTE, Ramp, Symbol, WHITE, extent,
    shorten, thousands,
};
use crate::study::genes::label;
use crate::{Comparison, Result};

/// Plots with a row for each comparison have up to so many.
const MOST_ROWS: usize = 30;
/// With more comparisons than this, the numbers no longer fit in their cells, nor the UpSet plot on a page.
const MOST_WITH_NUMBERS: usize = 8;
const MOST_COMBINATIONS: usize = 16;
const NAMED_GENES: usize = 8;
/// Genes that are called nowhere are drawn once in each of so many cells along an axis.
const CLOUD_CELLS: f64 = 250.0;
const DIFFERENT: Color = PALETTE[6];

impl Overview<'_> {
    fn axis(&self, shown: &[usize]) -> Axis {
        Axis::names("", pick(&self.panel.names, shown), 2 * LONGEST_NAME)
    }

    /// How many genes each comparison calls in each direction.
    pub(super) fn calls(&self) -> Result<Figure> {
        let total = self.panel.results.len();
        let shown = self.leading(MOST_ROWS, (0..total).collect());
        let [down, up] = self.options.direction_colors()?;
        let side = |name, color, is_joint: bool, count: fn(&Comparison) -> f64| {
            let results =
                shown.iter().map(|&index| self.panel.results[index]).zip((0..).map(f64::from));
            let of_kind =
                results.filter(|(result, _)| result.summary.comparison.is_joint() == is_joint);
            let (lengths, places): (Vec<_>, _) =
                of_kind.map(|(result, place)| (count(result), place)).unzip();
            (!lengths.is_empty())
                .then(|| Mark::sideways_bars(lengths, places).name(name).color(color))
        };
        let caption = "Genes that go down lie to the left. The numbers also depend on how many samples and reads each comparison has.";
        let figure = Figure::new("Genes called", caption)
            .axes(Axis::sizes("Genes"), self.axis(&shown))
            .lines(height(shown.len()))
            .marks(side("down", down, false, |result| -(result.summary.genes.down as f64)))
            .marks(side("up", up, false, |result| result.summary.genes.up as f64))
            .marks(side("joint test", GREEN, true, |result| {
                result.summary.genes.significant as f64
            }));
        Ok(self.noting(figure, &shown, total))
    }

    /// How many genes each two comparisons call in the same direction.
    pub(super) fn overlap(&self) -> Result<Figure> {
        let shown = self.leading(MOST_ROWS, self.panel.signed());
        if shown.is_empty() {
            refuse!("this plot needs comparisons that are not joint tests");
        }
        let calls = Vec::from_iter(shown.iter().map(|&index| self.panel.directions(index)));
        let both = |first: &[i8], second: &[i8]| {
            first.iter().zip(second).filter(|(a, b)| **a * **b > 0).count()
        };
        let shared = calls.iter().flat_map(|first| calls.iter().map(|second| both(first, second)));
        let (shared, size) = (Vec::from_iter(shared), shown.len());
        let shares: Vec<_> = (0..shared.len())
            .map(|cell| 100.0 * shared[cell] as f64 / shared[cell / size * (size + 1)] as f64)
            .collect();
        let numbers = [(INK, false), (WHITE, true)].map(|(color, on_dark)| {
            let cells: Vec<_> =
                (0..shared.len()).filter(|&cell| (shares[cell] > 65.0) == on_dark).collect();
            let (x, y) =
                cells.iter().map(|cell| ((cell % size) as f64, (cell / size) as f64)).unzip();
            Mark::words(x, y, cells.iter().map(|&cell| thousands(shared[cell])).collect())
                .color(color)
        });
        let ramp = Ramp {
            title: "% of the row's calls".to_owned(),
            colors: vec![WHITE.mix(BLUE, 0.05), BLUE],
            low: 0.0,
            high: 100.0,
        };
        let caption = "The genes that both comparisons call in the same direction. A gene that only one of them calls \
                       need not differ between the two.";
        let figure = Figure::new("Overlap of the comparisons", caption)
            .axes(self.axis(&shown), self.axis(&shown))
            .lines(height(size))
            .mark(Mark::tiles(size, shares, ramp))
            .marks(numbers.into_iter().filter(|_| size <= MOST_WITH_NUMBERS));
        Ok(self.noting(figure, &shown, self.panel.signed().len()))
    }

    /// The commonest combinations of calls, as an UpSet plot on its side (Lex et al. 2014) with directions.
    pub(super) fn upset(&self) -> Result<Figure> {
        let shown = self.signed(MOST_WITH_NUMBERS)?;
        let calls = Vec::from_iter(shown.iter().map(|&index| self.panel.directions(index)));
        let mut sizes = BTreeMap::new();
        for gene in
            (0..self.panel.genes.len()).filter(|&gene| calls.iter().any(|signs| signs[gene] != 0))
        {
            *sizes
                .entry(Vec::from_iter(calls.iter().map(|signs| signs[gene])))
                .or_insert(0usize) += 1;
        }
        let mut kinds = Vec::from_iter(sizes);
        if kinds.is_empty() {
            refuse!("no gene is called, so there is nothing to share");
        }
        kinds.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
        let rest = kinds.split_off(kinds.len().min(MOST_COMBINATIONS));
        let rows = || kinds.iter().zip((0..).map(|row| -f64::from(row)));
        let [down, up] = self.options.direction_colors()?;
        let dots = |direction: i8| {
            let cells = rows().flat_map(|((kind, _), y)| {
                (0..kind.len())
                    .filter(move |&at| kind[at] == direction)
                    .map(move |at| (at as f64, y))
            });
            let (x, y) = cells.unzip();
            Mark::points(x, y)
        };
        let joins = rows().flat_map(|((kind, _), y)| {
            let (first, last) =
                extent((0..kind.len()).filter(|&at| kind[at] != 0).map(|at| at as f64));
            [(first, y), (last, y), (f64::NAN, y)]
        });
        let (x, y) = joins.unzip();
        let bars = [([true, false], down), ([false, true], up), ([true, true], INK.mix(GREY, 0.5))]
            .map(|(ways, color)| {
                let alike =
                    rows().filter(|((kind, _), _)| [kind.contains(&-1), kind.contains(&1)] == ways);
                let (lengths, places) = alike.map(|((_, size), y)| (*size as f64, y)).unzip();
                Mark::sideways_bars(lengths, places).color(color)
            });
        let (lengths, places) = rows().map(|((_, size), y)| (*size as f64, y)).unzip();
        let numbers = Mark::words_after(
            lengths,
            places,
            kinds.iter().map(|kind| thousands(kind.1)).collect(),
        );
        let mut caption = "Each row counts the genes that are called in just these comparisons, in these directions. A gene \
                           that is not called may still change, or have too few reads to tell.".to_owned();
        if !rest.is_empty() {
            let genes = thousands(rest.iter().map(|(_, size)| size).sum());
            caption += &format!(" Rarer combinations hold {genes} more.");
        }
        let figure = Figure::new("Shared and separate calls", caption)
            .axes(self.axis(&shown), Axis::hidden().range(0.3 - kinds.len() as f64, 0.6))
            .lines(1.25 * kinds.len().max(6) as f64)
            .mark(Mark::line(x, y).color(GREY).size(1.5))
            .mark(dots(-1).name("down").color(down).symbol(Symbol::TriangleDown).size(9.0))
            .mark(dots(1).name("up").color(up).symbol(Symbol::TriangleUp).size(9.0))
            .mark(dots(0).name("not called").color(GREY).size(4.0))
            .beside(
                Axis::linear("Genes").range(0.0, 1.3 * kinds[0].1 as f64),
                0.9,
                bars.into_iter().chain([numbers]),
            );
        Ok(self.noting(figure, &shown, self.panel.signed().len()))
    }

    /// One comparison's fold changes against another's.
    pub(super) fn fold_changes(&self) -> Result<Figure> {
        let (panel, shown) = (&self.panel, self.signed(2)?);
        let pair = [shown[0], shown[1]];
        let [x, y] = pair.map(|index| panel.numbers(index, "log2FoldChange"));
        let ([first, second], differs) =
            (pair.map(|index| panel.directions(index)), panel.differing(pair[0], pair[1])?);
        let mut kinds = [const { Vec::new() }; 4];
        for gene in (0..x.len()).filter(|&gene| (x[gene] + y[gene]).is_finite()) {
            let kind = match (first[gene], second[gene]) {
                _ if differs[gene] => 3,
                (0, 0) => 0,
                (first, second) => 1 + usize::from(first == second),
            };
            kinds[kind].push(gene);
        }
        let (low, high) = extent(kinds.iter().flatten().flat_map(|&gene| [x[gene], y[gene]]));
        if low > high {
            refuse!("the two comparisons test no gene in common");
        }
        let gene_names = panel.gene_names().map(|(_, names)| names);
        let name = |&gene: &usize| label(&panel.genes, gene_names.as_ref(), gene).to_owned();
        let styles = [
            ("not called", GREY),
            ("called in one", PALETTE[4]),
            ("called in both", GREEN),
            ("differ", DIFFERENT),
        ];
        let points = kinds.iter().zip(styles).map(|(genes, (kind, color))| {
            let (mut taken, mut drawn) = (HashSet::new(), genes.clone());
            let cell = |gene: usize| {
                [x[gene], y[gene]].map(|change| (CLOUD_CELLS * change / (high - low)) as i64)
            };
            drawn.retain(|&gene| color != GREY || taken.insert(cell(gene)));
            Mark::points(pick(&x, &drawn), pick(&y, &drawn))
                .name(format!("{kind} ({})", thousands(genes.len())))
                .color(color)
                .size(4.0)
                .opacity(0.7)
                .hover(drawn.iter().map(name).collect())
        });
        // The genes that differ most clearly, or else the largest shared changes.
        let errors = pair.map(|index| panel.numbers(index, "lfcSE"));
        let (mut named, sign) =
            if kinds[3].is_empty() { (kinds[2].clone(), 1.0) } else { (kinds[3].clone(), -1.0) };
        let reach =
            |gene: usize| (x[gene] + sign * y[gene]).abs() / errors[0][gene].hypot(errors[1][gene]);
        named.sort_by(|&a, &b| reach(b).total_cmp(&reach(a)));
        named.truncate(self.options.label_top.unwrap_or(NAMED_GENES));
        let labels = named.iter().map(|gene| shorten(&name(gene), LONGEST_NAME)).collect();
        let [across, upward] = pair.map(|index| &panel.names[index]);
        let caption = "Each point is a gene that both comparisons test. Genes are said to differ only where the difference \
                       of their two fold changes is itself significant; being called in one alone does not show that.";
        let axis = |name| Axis::linear(format!("log2 fold change, {name}")).covering([low, high]);
        Ok(Figure::new(format!("{upward} against {across}"), caption)
            .axes(axis(across), axis(upward))
            .lines(22.0)
            .marks([Mark::rule_at_x(0.0), Mark::rule_at_y(0.0)])
            .mark(Mark::branches(vec![low, high], vec![low, high]))
            .marks(points)
            .mark(Mark::callouts(pick(&x, &named), pick(&y, &named), labels)))
    }
}

fn height(rows: usize) -> f64 {
    (3.0 * rows as f64).min(18.0).max(rows.min(100) as f64)
}

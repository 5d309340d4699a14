//! Plots of the Poisson family: compound-Poisson fits, and the agreement of replicates.

use std::f64::consts::LOG10_2;

use super::Plots;
use super::groups::LONGEST_NAME;
use crate::analysis::compare::record::FitRecord;
use crate::analysis::replicates::Replicates;
use crate::math::lanes::*;
use crate::math::negative_binomial::NegativeBinomial;
use crate::present::figure::{
    Axis, BLUE, Figure, GREY, Mark, PALETTE, RED, compact, extent, shorten,
};
use crate::{Column, Result};

impl Plots<'_> {
    pub(super) fn differences(&self) -> Result<Figure> {
        let FitRecord::CompoundPoisson(fits) = &self.result.summary.fit else {
            return self.lacks("--method compound-poisson");
        };
        let differences = self.result.numbers("difference");
        let (mut sides, mut cutoffs, mut ticks) = (Vec::new(), Vec::new(), Vec::new());
        for (record, sign) in [(&fits.down, -1.0), (&fits.up, 1.0)] {
            let Some(fit) = &record.fit else { continue };
            let (mean, size) = (fit.mean, fit.size);
            let sizes =
                differences.iter().map(|difference| sign * difference).filter(|&size| size >= 1.0);
            let side = Side::new(sizes, sign);
            cutoffs.extend(record.cutoff.map(|cutoff| Mark::rule_at_x(place(sign * cutoff))));
            let decades = (side.genes.len() as f64 * LOG10_2).ceil() as i32;
            let step = if decades > 6 { 2 } else { 1 };
            ticks.extend((1..decades).step_by(step).map(|power| sign * 10f64.powi(power)));
            sides.push((side, mean, size));
        }
        let marks = sides.iter().flat_map(|(side, mean, size)| {
            let fit = |name: &str, color, size| {
                Mark::line(side.places.clone(), side.expected(*mean, size)).name(name).color(color)
            };
            [side.bars(), fit("negative binomial", BLUE, *size), fit("Poisson", RED, f64::INFINITY)]
        });
        ticks.sort_by(f64::total_cmp);
        let ticks = ticks.into_iter().map(|tick| (place(tick), compact(tick)));
        let most = sides.iter().map(|(side, ..)| side.genes.iter().sum()).fold(1.0, f64::max);
        let caption = "Genes by their difference in mean count, in bins that double in width, with the numbers \
                       that each fit expects. Genes beyond the dotted lines are called.";
        Ok(Figure::new("Differences and both fits", caption)
            .axes(
                Axis::linear("Difference in mean normalised count").ticks(ticks),
                Axis::log("Genes").range(0.5, 1.3 * most),
            )
            .marks(marks.chain(cutoffs)))
    }
}

/// Where a difference lies among the bins.
fn place(difference: f64) -> f64 {
    (0.5 + difference.abs().log2()).copysign(difference)
}

/// The differences of one sign, in the bins 1, 2 to 3, 4 to 7 and so on.
struct Side {
    places: Vec<f64>,
    genes: Vec<f64>,
}

impl Side {
    fn new(sizes: impl Iterator<Item = f64>, sign: f64) -> Self {
        let mut genes = Vec::new();
        for bin in sizes.map(|size| size.log2() as usize) {
            genes.resize(genes.len().max(bin + 1), 0.0);
            genes[bin] += 1.0;
        }
        Self { places: (1..=genes.len()).map(|place| sign * place as f64).collect(), genes }
    }

    fn bars(&self) -> Mark {
        let span = |place: &f64| {
            format!("From {} to {}", (place.abs() - 1.0).exp2(), place.abs().exp2() - 1.0)
        };
        Mark::bars(self.places.clone(), self.genes.clone())
            .name("observed")
            .color(GREY)
            .hover(self.places.iter().map(span).collect())
    }

    fn expected(&self, mean: f64, size: f64) -> Vec<f64> {
        let from = |bin: usize| {
            let start = (bin as f64).exp2();
            vectorized!(simd => NegativeBinomial::with_mean(simd, mean, size).at(splat(simd, start)).at_least()[0])
        };
        let total: f64 = self.genes.iter().sum();
        (0..self.genes.len()).map(|bin| (total * (from(bin) - from(bin + 1))).max(1e-6)).collect()
    }
}

impl Replicates {
    /// The share of genes whose replicates agree under each normalisation, with all replicates, at the strictest level.
    pub fn plot(&self) -> Figure {
        const COLUMNS: &str = "the table of agreement has these columns";
        let table = &self.agreement;
        let [conditions, normalizations, tests] =
            ["condition", "normalization", "test"].map(|name| table.text(name).expect(COLUMNS));
        let [levels, shares] = ["level", "share"].map(|name| table.numbers(name).expect(COLUMNS));
        let Some(Column::Integer(numbers)) = table.column("replicates") else {
            unreachable!("{COLUMNS}")
        };
        let level = extent(levels.iter().copied()).0;
        let rows: Vec<_> = (0..table.height())
            .filter(|&row| levels[row] == level && tests[row] == tests[0])
            .collect();
        let mut names = Vec::new();
        let mut bars = Vec::new();
        let groups: Vec<_> = rows.chunk_by(|&a, &b| conditions[a] == conditions[b]).collect();
        let width = 0.8 / groups.len() as f64;
        for (index, rows) in groups.iter().enumerate() {
            let most = rows.iter().map(|&row| numbers[row]).max().unwrap_or_default();
            let rows: Vec<_> = rows.iter().copied().filter(|&row| numbers[row] == most).collect();
            names = rows.iter().map(|&row| normalizations[row].to_owned()).collect();
            let places =
                (0..rows.len()).map(|place| place as f64 - 0.4 + width * (index as f64 + 0.5));
            let name =
                format!("{} ({most} replicates)", shorten(&conditions[rows[0]], LONGEST_NAME));
            let mark = Mark::bars(places.collect(), crate::base::pick(shares, &rows))
                .size(width)
                .hover(names.clone());
            bars.push(mark.name(name).color(PALETTE[index % PALETTE.len()]));
        }
        let caption = format!(
            "Genes with reads whose replicates pass the {} test at the {}% level. Under counting noise alone, the \
         bars reach the dotted line.",
            &tests[0],
            100.0 * level
        );
        Figure::new("Agreement of replicates", caption)
            .axes(
                Axis::linear("Normalisation").ticks((0..).map(f64::from).zip(names)),
                Axis::share("Share of genes that agree"),
            )
            .marks(bars)
            .mark(Mark::rule_at_y(1.0 - level))
    }
}

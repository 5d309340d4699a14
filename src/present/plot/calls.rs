//! Plots with one point or one count for each tested gene.

use super::groups::LONGEST_NAME;
use super::{Plots, pick};
use crate::Result;
use crate::analysis::options::{CallRule, Method};
use crate::math::order::{ascending, median, quantile};
use crate::present::distinct;
use crate::present::figure::{
    Axis, BLUE, Color, Figure, GREEN, GREY, Link, Mark, RED, Transform, extent, shorten, thousands,
};

pub(super) const FOLD_CHANGE: &str = "log2 fold change";
const MEAN_COUNT: &str = "Mean normalised count";
const DEFAULT_LABELS: usize = 10;
const P_VALUE_BINS: usize = 40;
const TREND_BINS: usize = 50;

/// Where a plot puts each gene: at two columns of the results.
pub(super) struct Cloud {
    columns: [&'static str; 2],
    values: [Vec<f64>; 2],
    transform: Option<Transform>,
}

impl Cloud {
    fn transformed(mut self, transform: Transform) -> Self {
        self.values[1].iter_mut().for_each(|value| *value = transform.apply(*value));
        Self { transform: Some(transform), ..self }
    }
}

impl Plots<'_> {
    pub(super) fn volcano(&self) -> Result<Figure> {
        let (column, name) =
            if self.has("pvalue") { ("pvalue", "p-value") } else { ("padj", "FDR") };
        let evidence = self.result.numbers(column);
        let mut caption =
            format!("Each point is a tested gene; {}.", self.result.summary.comparison.direction);
        if evidence.contains(&0.0) {
            caption += &format!(" Genes whose {name} rounds to zero lie along the top.");
        }
        let ceiling =
            -evidence.iter().copied().filter(|&value| value > 0.0).fold(1.0, f64::min).log10();
        let cloud =
            self.cloud(["log2FoldChange", column]).transformed(Transform::MinusLog(ceiling));

        let passing = self.passing()?;
        let heights = cloud.values[1].iter().zip(&passing).filter(|(_, passes)| **passes);
        let (weakest, _) = extent(heights.map(|(height, _)| *height));
        // After borrowing, no one p-value parts the called genes from the rest.
        let has_threshold = weakest.is_finite() && self.result.summary.fdr_column() == "padj";
        if has_threshold {
            let rule = self.options.figure_fdr.map_or(self.result.summary.calls, CallRule::Fdr);
            caption += &format!(" Genes from the level dotted line up pass {rule}.");
        }
        // Names need room on both sides, and zero belongs in the middle.
        let sizes = cloud.values[0].iter().map(|change| change.abs());
        let (_, reach) = extent(sizes.chain(self.options.figure_lfc));
        Ok(Figure::new("Volcano plot", caption + &self.size_rule())
            .axes(
                Axis::linear(FOLD_CHANGE).covering([-reach, reach]),
                Axis::linear(format!("−log10 {name}")).with_zero(),
            )
            .marks(self.calls(&cloud)?)
            .marks(has_threshold.then(|| Mark::rule_at_y(weakest)))
            .marks(self.size_limits().map(Mark::rule_at_x))
            .mark(self.callouts(&cloud)?))
    }

    pub(super) fn ma(&self) -> Result<Figure> {
        let cloud = self.cloud(["baseMean", "log2FoldChange"]);
        let caption = if self.result.summary.comparison.is_joint() {
            "Each gene shows the largest of the differences tested, so few lie at zero."
        } else {
            "The bulk of genes should lie along zero at every level of expression. A cloud that is \
             shifted or bent points to the normalisation."
        };
        Ok(Figure::new("MA plot", caption.to_owned() + &self.size_rule())
            .axes(Axis::log(MEAN_COUNT), Axis::linear(FOLD_CHANGE))
            .marks(self.calls(&cloud)?)
            .marks(self.size_limits().chain([0.0]).map(Mark::rule_at_y))
            .mark(self.callouts(&cloud)?))
    }

    /// What allowing for hidden variation and for earlier studies changed.
    pub(super) fn classical(&self) -> Result<Figure> {
        let Some(classical) = self.classical_calls() else {
            return self
                .lacks("an adjustment of the classical analysis, which only --method nb makes");
        };
        let cloud = self.cloud(["lfcClassical", "log2FoldChange"]);
        let kinds = [
            ("neither", GREY, [false, false]),
            ("both", BLUE, [true, true]),
            ("only here", GREEN, [true, false]),
            ("only classical", RED, [false, true]),
        ];
        let points = kinds.map(|(name, color, calls)| {
            self.counted(name, color, &cloud, |row| [self.called()[row], classical[row]] == calls)
        });
        let (low, high) = extent(cloud.values.concat());
        let caption = "Each gene's fold change against that of the classical analysis (--hidden-variation off), coloured \
                       by which of the two calls it. Genes far from the diagonal owe their estimate to the adjustment.";
        Ok(Figure::new("Against the classical analysis", caption)
            .axes(Axis::linear("Classical log2 fold change"), Axis::linear(FOLD_CHANGE))
            .marks(points)
            .mark(Mark::branches(vec![low, high], vec![low, high])))
    }

    /// The genes that the classical analysis calls, unless it is this result.
    pub(crate) fn classical_calls(&self) -> Option<Vec<bool>> {
        let (column, level) = match self.result.summary.calls {
            CallRule::Fdr(level) => ("padjClassical", level),
            CallRule::PCutoff(level) => ("pvalueClassical", level),
            _ => return None,
        };
        let [reported, classical] =
            [self.result.numbers("pvalue"), self.result.table.numbers("pvalueClassical")?];
        let calls = self.result.table.numbers(column)?.iter().map(|&value| value < level);
        self.genes
            .ranking
            .iter()
            .any(|&row| reported[row] != classical[row])
            .then(|| calls.collect())
    }

    pub(super) fn p_values(&self) -> Result<Figure> {
        let width = 1.0 / P_VALUE_BINS as f64;
        let p_values = self.column("pvalue", "p-values, which --method bayes does not give")?;
        let (centres, genes) = histogram(p_values, 0.0, width, P_VALUE_BINS);
        let options = &self.result.summary.options;
        let shape = if options.method() == Method::CompoundPoisson {
            "These p-values only rank genes, so their shape says how well the fit follows the differences."
        } else if options.question.min_lfc.is_some_and(|size| size > 0.0) {
            "Changed genes pile up near zero. With a least fold change, unchanged genes pile up toward one."
        } else {
            "Changed genes pile up near zero, over a flat floor of unchanged ones. A hump or a slope \
             elsewhere suggests that the model misses something."
        };
        Ok(Figure::new("P-value histogram", format!("{shape} The dotted line is an even spread."))
            .axes(Axis::linear("p-value"), Axis::linear("Genes").with_zero())
            .mark(Mark::bars(centres, genes).size(0.92 * width).color(BLUE))
            .mark(Mark::rule_at_y(self.genes.ranking.len() as f64 * width)))
    }

    pub(super) fn dispersion(&self) -> Result<Figure> {
        // The square root is the coefficient of variation, and keeps estimates of zero on the plot.
        let roots = |column| -> Result<Cloud> {
            self.column(column, "dispersions that --method nb estimated")?;
            Ok(self.cloud(["baseMean", column]).transformed(Transform::Root))
        };
        let (trend, raw, moderated) =
            (roots("dispersionTrend")?, roots("dispersionRaw")?, roots("dispersion")?);
        // The trend follows more than the mean count, so the line joins its medians in bins of genes.
        let order =
            pick(&self.genes.ranking, &ascending(&pick(&trend.values[0], &self.genes.ranking)));
        let bins = || order.chunks(order.len().div_ceil(TREND_BINS));
        let [means, trend] =
            trend.values.map(|values| bins().map(|rows| median(&pick(&values, rows))).collect());
        let caption = "How much each gene varies between replicates beyond counting noise: 0.2 means about \
                       20%. Each gene's own estimate is drawn toward the trend. A few lie beyond the top.";
        let top = 1.5 * quantile(&pick(&moderated.values[1], &self.genes.ranking), 0.999).max(0.01);
        let points = |cloud, name: &str, color| {
            self.gene_points(cloud, &self.genes.ranking).name(name).color(color)
        };
        Ok(Figure::new("Dispersion trend", caption)
            .axes(
                Axis::log(MEAN_COUNT),
                Axis::linear("Square root of dispersion").range(-0.02 * top, top),
            )
            .marks([points(&raw, "own estimate", GREY), points(&moderated, "moderated", BLUE)])
            .mark(Mark::line(means, trend).name("trend").color(RED)))
    }

    pub(super) fn cloud(&self, columns: [&'static str; 2]) -> Cloud {
        let values = columns.map(|name| self.result.numbers(name).to_vec());
        Cloud { columns, values, transform: None }
    }

    /// The tested genes in three marks: the rest, down and up.
    pub(super) fn calls(&self, cloud: &Cloud) -> Result<[Mark; 3]> {
        let (shown, changes) = (self.highlighted()?, self.result.numbers("log2FoldChange"));
        let [down, up] = self.options.direction_colors()?;
        let has_rule = self.options.figure_fdr.or(self.options.figure_lfc).is_some();
        let rest = if has_rule { "other" } else { "not called" };
        Ok([
            self.counted(rest, GREY, cloud, |row| !shown[row]),
            self.counted("down", down, cloud, |row| shown[row] && changes[row] < 0.0),
            self.counted("up", up, cloud, |row| shown[row] && changes[row] >= 0.0),
        ])
    }

    /// The tested genes of one kind, with their number in the legend.
    fn counted(
        &self,
        name: &str,
        color: Color,
        cloud: &Cloud,
        is_kind: impl Fn(usize) -> bool,
    ) -> Mark {
        let rows: Vec<_> = self.genes.ranking.iter().copied().filter(|&row| is_kind(row)).collect();
        let name = format!("{name} ({})", thousands(rows.len()));
        self.gene_points(cloud, &rows).name(name).color(color)
    }

    fn gene_points(&self, cloud: &Cloud, rows: &[usize]) -> Mark {
        Mark::points(pick(&cloud.values[0], rows), pick(&cloud.values[1], rows))
            .size(if self.genes.ranking.len() > 2000 { 4.0 } else { 5.0 })
            .opacity(0.7)
            .hover(rows.iter().map(|&row| self.genes.full_label(row)).collect())
            .link(Link::Genes {
                rows: rows.to_vec(),
                columns: cloud.columns,
                transform: cloud.transform,
            })
    }

    /// Names the genes that were asked for, and the strongest in each direction.
    fn callouts(&self, cloud: &Cloud) -> Result<Mark> {
        let mut rows = self.genes.find_all(&self.options.label_genes)?;
        let top =
            self.options.label_top.unwrap_or(if rows.is_empty() { DEFAULT_LABELS } else { 0 });
        rows.extend(self.strongest(top, &self.highlighted()?));
        let mut rows = distinct(&rows);
        rows.retain(|row| self.genes.ranking.contains(row));
        let names = rows.iter().map(|&row| shorten(self.genes.label(row), LONGEST_NAME)).collect();
        Ok(Mark::callouts(pick(&cloud.values[0], &rows), pick(&cloud.values[1], &rows), names))
    }

    fn size_limits(&self) -> impl Iterator<Item = f64> {
        let size = self.options.figure_lfc.filter(|&size| size > 0.0);
        size.into_iter().flat_map(|size| [-size, size])
    }

    fn size_rule(&self) -> String {
        let sentence = |size| {
            format!(" Only genes with a log2 fold change of at least {size} in size are coloured.")
        };
        self.size_limits().last().map(sentence).unwrap_or_default()
    }
}

/// The centres and counts of equal bins. The last one holds its upper edge too, and NaN is in none.
pub(super) fn histogram(
    values: &[f64],
    start: f64,
    width: f64,
    bins: usize,
) -> (Vec<f64>, Vec<f64>) {
    let mut counts = vec![0.0; bins];
    for value in values.iter().filter(|value| !value.is_nan()) {
        counts[(((value - start) / width) as usize).min(bins - 1)] += 1.0;
    }
    ((0..bins).map(|bin| start + (bin as f64 + 0.5) * width).collect(), counts)
}

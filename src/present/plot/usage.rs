//! The shares of one gene's transcripts in each sample.

use super::groups::{LONGEST_NAME, SamplePlots, in_order};
use super::{FigureOptions, GeneList};
use crate::analysis::transcripts::Shares;
use crate::analysis::usage::{GENES, TRANSCRIPTS};

use crate::math::order::ascending;
use crate::present::figure::{Axis, Figure, GREY, Mark, abridge};
use crate::study::genes::names;

use crate::{Comparison, Result};

/// A gene with more transcripts shows the called ones, and then the commonest.
const MOST_TRANSCRIPTS: usize = 12;

/// One comparison of a test of usage, ready to be drawn.
pub struct SharePlots<'a> {
    result: &'a Comparison,
    pub(crate) genes: GeneList<'a>,
    shares: Shares<'a>,
    samples: SamplePlots<'a>,
}

impl<'a> SharePlots<'a> {
    /// The plots of one of the comparisons in a [`Usage`](crate::analysis::usage::Usage).
    pub fn new(result: &'a Comparison, options: &FigureOptions) -> Result<Self> {
        let table = &result.tables[GENES];
        let genes = GeneList {
            ids: table.text("gene_id").expect("the table has it"),
            names: names(table),
            ranking: ascending(table.numbers("pvalue").unwrap_or_default()),
        };
        let (shares, samples) =
            (Shares::new(&result.study.counts)?, SamplePlots::of(result, options)?);
        Ok(Self { result, genes, shares, samples })
    }

    /// The row of the gene with this id or name, or else of the strongest.
    pub fn find(&self, gene: Option<&str>) -> Result<usize> {
        gene.map_or(Ok(self.genes.ranking.first().copied().unwrap_or(0)), |gene| {
            self.genes.find(gene)
        })
    }

    /// One strip for each transcript of the gene in this row, with a point for each sample.
    pub fn draw(&self, gene: usize) -> Figure {
        let (Shares { places, overall, reads, .. }, groups) =
            (&self.shares, self.samples.compared(&self.samples.factors));
        let called = self.result.tables[TRANSCRIPTS].flags("significant").unwrap_or_default();
        let mut rows = Vec::from_iter((0..places.len()).filter(|&row| places[row] == gene));
        rows.sort_by(|&a, &b| called[b].cmp(&called[a]).then(overall[b].total_cmp(&overall[a])));
        let mut caption = "Each point is a sample. A star marks a share that changes.".to_owned();
        if rows.len() > MOST_TRANSCRIPTS {
            caption += &format!(" Of {} parts, {MOST_TRANSCRIPTS} are shown.", rows.len());
            rows.truncate(MOST_TRANSCRIPTS);
        }
        rows.sort_unstable();
        // A sample has the same place in every strip.
        let (order, mut offsets) = (in_order(&groups), vec![0.0; reads.width()]);
        for (place, &sample) in order.iter().enumerate() {
            offsets[sample] = 0.6 * (0.5 - (place as f64 + 0.5) / order.len() as f64);
        }
        let strip = |(strip, &row): (usize, &usize)| {
            let x =
                Vec::from_iter((0..offsets.len()).map(|sample| self.shares.among(row, &[sample])));
            let y = Vec::from_iter(offsets.iter().map(|offset| offset - strip as f64));
            let border = Mark::rule_at_y(0.5 - strip as f64).color(GREY);
            let points = groups.iter().map(|group| self.samples.points(group, &x, &y));
            Vec::from_iter((strip > 0).then_some(border).into_iter().chain(points))
        };
        let ids =
            Vec::from_iter(rows.iter().map(|&row| self.result.study.counts.genes[row].to_owned()));
        let tick = |((strip, &row), id): ((usize, &usize), String)| {
            (-(strip as f64), if called[row] { format!("* {id}") } else { id })
        };
        let ticks = rows.iter().enumerate().zip(abridge(&ids, LONGEST_NAME)).map(tick);
        Figure::new(self.genes.label(gene), caption)
            .axes(
                Axis::share("Share of the gene's reads").covering([-0.001, 0.0]),
                Axis::linear("").range(0.5 - rows.len() as f64, 0.5).ticks(ticks),
            )
            .lines((2.4 * rows.len() as f64).max(10.0))
            .marks(rows.iter().enumerate().flat_map(strip))
            .marks(self.samples.factors.get(1).into_iter().flat_map(SamplePlots::shapes))
    }
}

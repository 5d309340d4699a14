//! The table of genes, and the plot of one gene's counts beside it.

use rayon::prelude::*;
use serde_json::json;

use super::pack::pack;
use super::page::{Explorer, Grid, Section};
use crate::Column;
use crate::base::pick;
use crate::present::distinct;
use crate::present::figure::Figure;
use crate::present::plot::{Cohort, Plots};
use crate::study::genes::names;

/// A page holds at most this many counts, those of the strongest genes, which is a few megabytes.
pub(super) const MOST_COUNTS: usize = 2_000_000;
/// Counts are packed in blocks of about this many, so that a click unpacks only one.
const COUNTS_IN_A_BLOCK: usize = 20_000;
/// So many of the strongest genes come with their fitted curves.
const MOST_CURVES: usize = 200;
const SHOWN: [&str; 13] = [
    "gene_id",
    "gene_name",
    "baseMean",
    "log2FoldChange",
    "difference",
    "probDE",
    "pvalue",
    "padj",
    "padjShared",
    "lfcClassical",
    "padjClassical",
    "status",
    "significant",
];
/// Plots take their points from the table, so it holds these too.
const FOR_PLOTS: [&str; 2] = ["dispersion", "dispersionRaw"];

/// The heights of the plots of genes, which all comparisons of the same samples and design share.
pub(super) struct Counts {
    rows: Vec<usize>,
    block_genes: usize,
    blocks: Vec<String>,
}

impl Counts {
    /// At most `most` counts, from the first of these rows.
    pub fn new(cohort: &Cohort, rows: &[usize], most: usize) -> Self {
        let (mut rows, samples) = (distinct(rows), cohort.plots.plotted());
        rows.truncate(most.div_ceil(samples.len()));
        rows.sort_unstable();
        let round = |height: f64| {
            let scale = match height {
                ..1.0 => 1e3,
                ..100.0 => 10.0,
                _ => 1.0,
            };
            (scale * height).round() / scale
        };
        let block = |rows: &[usize]| {
            let heights = rows.iter().flat_map(|&row| pick(&cohort.heights(row), &samples));
            pack(&Vec::from_iter(heights.map(round)))
        };
        let block_genes = COUNTS_IN_A_BLOCK.div_ceil(samples.len());
        Self { blocks: rows.par_chunks(block_genes).map(block).collect(), rows, block_genes }
    }
}

/// `patterns` has each gene's pattern, where the comparison is a joint test on its own.
pub(super) fn section(plots: &Plots, counts: &Counts, patterns: Option<&Column>) -> Section {
    let result = plots.result;
    let is_adjusted = plots.classical_calls().is_some();
    let column = |name: &str| {
        let column = match result.table.column(name) {
            _ if name == "gene_name" => names(&result.table)?.clone().into(),
            _ if name.ends_with("Classical") && !is_adjusted => return None,
            Some(Column::Number(cells)) if cells.iter().all(|cell| cell.is_nan()) => return None,
            column => column?.clone(),
        };
        Some((name.to_owned(), column))
    };
    let columns = SHOWN.into_iter().chain(FOR_PLOTS).filter_map(column);
    let columns = columns.chain(patterns.map(|labels| ("pattern".to_owned(), labels.clone())));
    let grid = Grid::new("genes", "genes", "a gene by id or name", columns)
        .hiding(&FOR_PLOTS)
        .starting_with(&plots.genes.ranking);
    let curves = |&row: &usize| {
        (row, Vec::from_iter(plots.curves(row).into_iter().map(|(_, heights)| heights)))
    };
    let curves = plots.genes.ranking.par_iter().take(MOST_CURVES).map(curves);
    let curves = curves.filter(|(_, fits)| !fits.is_empty()).collect();
    let explorer =
        explorer("gene", &plots.gene(plots.genes.ranking[0]), &plots.cohort, counts, curves);
    let section = Section::new("Genes", Vec::new())
        .lead("Click a row, or a gene in the plots above, to see its counts.");
    Section { explorer: Some(explorer), ..section.grid(grid) }
}

/// A gene's `figure`, with what it takes to show any other in it. `curves` are the fits of some rows.
pub(super) fn explorer(
    id: &'static str,
    figure: &Figure,
    cohort: &Cohort,
    counts: &Counts,
    curves: Vec<(usize, Vec<Vec<f64>>)>,
) -> Explorer {
    let mut held = vec![0_u8; counts.rows.last().map_or(0, |row| row + 1)];
    counts.rows.iter().for_each(|&row| held[row] = 1);
    let more = match curves.len() {
        0 => String::new(),
        genes => format!(" The report holds the fits of the {genes} strongest genes."),
    };
    let layout = json!({"samples": cohort.plots.plotted(), "blockGenes": counts.block_genes, "curves": curves});
    Explorer {
        id,
        caption: figure.full_caption() + &more,
        figure: pack(&figure.for_page()),
        layout: pack(&layout),
        held: pack(&held),
        blocks: counts.blocks.clone(),
        included: counts.rows.len(),
    }
}

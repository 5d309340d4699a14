//! A long table, with columns that are named for the gene, the sample and the count.

use super::format::{Recognised, Roles, Shape, TableFormat};
use crate::io::decode::input::Input;
use crate::io::options::ReadOptions;
use crate::study::headings::{self, find};

const COUNTS: &str = "count counts rawcount rawcounts readcount reads numreads estcounts expectedcount \
                      abundance value n";

pub const FORMAT: TableFormat = TableFormat { endings: |_| &[], recognise };

fn recognise(input: &mut Input, options: &ReadOptions) -> Recognised {
    let header = &input.header;
    let named = |name: &String| headings::position(header, name);
    let by_heading = || find(header, &Vec::from_iter(COUNTS.split(' ')));
    let count = options.count_column.as_ref().map_or_else(by_heading, named);
    let gene = options.gene_column_of(input)?;
    let gene =
        gene.or_else(|| headings::find_gene_ids(header).or(headings::find_gene_names(header)));
    // Polars and pandas call the column `variable` when they unpivot.
    let sample = options.sample_column.as_ref().and_then(named);
    let sample = sample.or_else(|| find(header, headings::SAMPLES).or(find(header, &["variable"])));
    let (Some(gene), Some(sample), Some(count)) = (gene, sample, count) else { return Ok(None) };
    let differ = gene != sample && gene != count && sample != count;
    Ok(differ.then(|| Shape::Long(Roles { gene, sample: vec![sample], count })))
}

//! The tracking files of Cufflinks and Cuffdiff, of which only `read_group_tracking` holds counts.

use super::format::{Recognised, Roles, Shape, TableFormat, own_columns};
use crate::base::error::refuse;
use crate::base::option::COUNT_COLUMN;
use crate::io::decode::input::Input;
use crate::io::decode::plan::Kind;
use crate::io::options::ReadOptions;
use crate::study::headings::find;

pub const FORMAT: TableFormat = TableFormat { endings: |_| &[], recognise };

fn recognise(input: &mut Input, options: &ReadOptions) -> Recognised {
    let (name, keys) = (&input.name, ["trackingid", "condition", "replicate", "rawfrags"]);
    if let Some([gene, condition, replicate, count]) = own_columns(input, keys) {
        let gene = options.gene_column_of(input)?.unwrap_or(gene);
        let count = input.named(&options.count_column, COUNT_COLUMN)?.unwrap_or(count);
        return Ok(Some(Shape::Long(Roles { gene, sample: vec![condition, replicate], count })));
    }
    let is_own = input.header[0] == "tracking_id";
    if is_own && input.header.iter().any(|column| column.ends_with("_count_variance")) {
        refuse!(
            "{name} holds Cuffdiff's scaled means for each condition, not raw counts of replicates; \
             give genes.read_group_tracking instead"
        );
    } else if is_own && find(&input.header, &["classcode"]).is_some() {
        if !options.assume_counts {
            refuse!(
                "{name} holds Cufflinks' FPKM values and no counts; give genes.read_group_tracking, or convert FPKM \
                 to counts with `rnadelta from-fpkm`"
            );
        }
        // Values that are taken as they are come from the FPKM columns.
        for (column, kind) in input.header.iter_mut().zip(&mut input.kinds).skip(1) {
            match column.strip_suffix("FPKM") {
                Some(sample) => *column = sample.strip_suffix('_').unwrap_or("count").to_owned(),
                None if column == "length" || column == "gene_short_name" => *kind = Kind::Text,
                None => *kind = Kind::Ignored,
            }
        }
    }
    Ok(None)
}

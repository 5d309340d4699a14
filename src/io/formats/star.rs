//! STAR's counts for each strand: as it writes them, with no header, and as the GDC gives them out.

use super::format::{Recognised, Shape, TableFormat, chosen, own_columns};
use crate::base::error::misuse;
use crate::io::decode::input::Input;
use crate::io::options::{ReadOptions, Strand};
use crate::study::headings;
use crate::study::numbers::is_number;

pub const FORMAT: TableFormat = TableFormat { endings: |_| &["readspergene.out.tab"], recognise };
pub const GDC: TableFormat = TableFormat { endings: |_| &["star_gene_counts.tsv"], recognise };

fn recognise(input: &mut Input, options: &ReadOptions) -> Recognised {
    let is_named = input.name.contains("ReadsPerGene.out");
    if let [first, a, b, c] = &input.header[..]
        && [a, b, c].iter().any(|cell| is_number(cell))
        && (first == "N_unmapped" && b == c || is_named && !headings::names_genes(first))
    {
        let header = ["gene_id", "unstranded", "stranded_first", "stranded_second"];
        input.rename_headerless(header.map(String::from).into());
    }
    let keys = ["unstranded", "strandedfirst", "strandedsecond"];
    let Some(columns) = own_columns(input, keys) else { return Ok(None) };
    let named = chosen(&columns, input, options)?;
    let named = named.map(|place| [Strand::Unstranded, Strand::Forward, Strand::Reverse][place]);
    if named.zip(options.strand).is_some_and(|(named, given)| named != given) {
        misuse!(
            [COUNT_COLUMN, STRAND],
            "{COUNT_COLUMN} and {STRAND} ask for different columns; give only one"
        );
    }
    let id = headings::find_gene_ids(&input.header).unwrap_or(0);
    Ok(Some(Shape::Stranded { id, columns, chosen: named.or(options.strand) }))
}

//! Tables of demultiplexed libraries, as from BRB-seq tools, with a column for the reads of no sample.

use super::format::TableFormat;
use crate::io::decode::plan::Kind;
use crate::study::headings::key;

/// bcl2fastq calls those reads `Undetermined_S0`.
fn is_no_sample(name: &str) -> bool {
    let key = key(name);
    ["unknownbarcode", "undetermined", "unassigned"].contains(&&*key)
        || key.starts_with("undetermineds0")
}

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, _| {
        if let Some(column) = input.header.iter().position(|name| is_no_sample(name)) {
            input.kinds[column] = Kind::Ignored;
            let name = &input.header[column];
            input.notes.state(format!(
                "The column '{name}' holds the reads of no sample, and was left out."
            ));
        }
        Ok(None)
    },
};

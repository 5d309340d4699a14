//! Tables of demultiplexed libraries, as from BRB-seq tools, with a column for the reads of no sample.

use super::format::TableFormat;
use crate::io::decode::plan::Kind;
use crate::study::headings::find;

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, _| {
        if let Some(column) = find(&input.header, &["unknownbarcode", "undetermined"]) {
            input.kinds[column] = Kind::Ignored;
            let name = &input.header[column];
            input.notes.state(format!(
                "The column '{name}' holds the reads of no sample, and was left out."
            ));
        }
        Ok(None)
    },
};

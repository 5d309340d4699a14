//! miRDeep2's table, which counts a mature miRNA again for each precursor that its reads fit.

use super::format::{Shape, TableFormat, Wide};
use crate::study::headings::find;

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, _| {
        let is_own = ["mirna", "precursor"].iter().all(|key| find(&input.header, &[key]).is_some());
        let wide =
            Wide { described: Some("miRDeep2 output"), rows_overlap: true, ..Wide::default() };
        Ok(is_own.then_some(Shape::Wide(wide)))
    },
};

//! miRDeep2's table, which counts a mature miRNA again for each precursor that its reads fit.

use super::format::{Shape, TableFormat, Wide};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, _| {
        let is_own = input.header.iter().take(3).eq(["miRNA", "read_count", "precursor"]);
        let wide =
            Wide { described: Some("miRDeep2 output"), rows_overlap: true, ..Wide::default() };
        Ok(is_own.then_some(Shape::Wide(wide)))
    },
};

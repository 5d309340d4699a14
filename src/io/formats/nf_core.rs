//! The merged counts that nf-core/rnaseq has scaled from TPM, and so corrected for length.

use super::format::{Shape, TableFormat, Wide};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, _| {
        let is_own =
            ["counts_scaled.", "counts_length_scaled."].iter().any(|own| input.name.contains(own));
        Ok(is_own.then_some(Shape::Wide(Wide { length_corrected: true, ..Wide::default() })))
    },
};

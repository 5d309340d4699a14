//! The merged counts that nf-core/rnaseq has scaled from TPM, and so corrected for length.

use super::format::{Shape, TableFormat, Wide};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, _| {
        let names = ["counts_scaled.", "counts_length_scaled."];
        let is_own = names.iter().any(|name| input.name.contains(name));
        Ok(is_own.then_some(Shape::Wide(Wide { length_corrected: true, ..Wide::default() })))
    },
};

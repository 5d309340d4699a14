//! kallisto's `abundance.tsv`.

use super::format::{Estimates, Shape, TableFormat};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &["abundance.tsv"],
    recognise: |input, options| {
        let keys = ["targetid", "estcounts", "tpm", "efflength"];
        Ok(Estimates::find("kallisto", keys, input, options)?.map(Shape::Estimates))
    },
};

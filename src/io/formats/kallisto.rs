//! kallisto's `abundance.tsv`, or else its `abundance.h5`.

use super::format::{Estimates, Shape, TableFormat};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &["abundance.tsv"],
    recognise: |input, options| {
        let keys = ["targetid", "estcounts", "tpm", "efflength"];
        Ok(Estimates::find("kallisto", keys, input, options)?.map(Shape::Estimates))
    },
};

pub const HDF5: TableFormat = TableFormat { endings: |_| &["abundance.h5"], ..FORMAT };

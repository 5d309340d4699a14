//! piscem's `.quant` file.

use super::format::{Estimates, Shape, TableFormat};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &[],
    recognise: |input, options| {
        let keys = ["targetname", "ecount", "tpm", "eeln"];
        Ok(Estimates::find("piscem", keys, input, options)?.map(Shape::Estimates))
    },
};

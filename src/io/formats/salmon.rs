//! Salmon's `quant.sf`, which Sailfish and DRAGEN write alike. `quant.genes.sf` holds genes.

use super::format::{Estimates, Shape, TableFormat};

pub const FORMAT: TableFormat = TableFormat {
    endings: |_| &["quant.sf"],
    recognise: |input, options| {
        let keys = ["name", "numreads", "tpm", "effectivelength"];
        let (found, of_genes) =
            (Estimates::find("Salmon", keys, input, options)?, input.name.contains("genes.sf"));
        Ok(found.map(|found| Shape::Estimates(Estimates { of_genes, ..found })))
    },
};

pub const GENES: TableFormat = TableFormat { endings: |_| &["quant.genes.sf"], ..FORMAT };

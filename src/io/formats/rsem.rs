//! RSEM's results for genes and for isoforms. A transcript map or a test of usage asks for the isoforms.

use super::format::{Estimates, Shape, TableFormat, own_columns};

pub const GENES: TableFormat = TableFormat {
    endings: |options| {
        if options.tx2gene.is_none() && !options.is_for_usage() { &["genes.results"] } else { &[] }
    },
    recognise: |input, options| {
        let keys = ["geneid", "expectedcount", "tpm", "effectivelength"];
        let found = Estimates::find("RSEM gene", keys, input, options)?;
        let found = found.filter(|_| own_columns(input, ["transcriptid"]).is_none());
        Ok(found.map(|found| Shape::Estimates(Estimates { of_genes: true, ..found })))
    },
};

pub const ISOFORMS: TableFormat = TableFormat {
    endings: |_| &["isoforms.results"],
    recognise: |input, options| {
        let keys = ["transcriptid", "expectedcount", "tpm", "effectivelength"];
        let found = Estimates::find("RSEM isoform", keys, input, options)?;
        // RSEM gives zero for a transcript that is shorter than the fragments.
        Ok(found.map(|found| Shape::Estimates(Estimates { least_length: 1.0, ..found })))
    },
};

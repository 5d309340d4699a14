//! Tables that only their names mark as counts.

use super::format::TableFormat;

/// Those of htseq-count and RNA-SeQC.
pub const COUNTED: TableFormat = TableFormat {
    endings: |_| &["htseq.out", "htseq.txt", ".htseq", "gene_reads.gct"],
    recognise: |_, _| Ok(None),
};

pub const ANY: TableFormat = TableFormat {
    endings: |_| {
        &[
            ".txt", ".tsv", ".csv", ".tab", ".tabular", ".out", ".count", ".counts", ".gct", ".sf",
            ".quant", ".parquet", ".xlsx",
        ]
    },
    ..COUNTED
};

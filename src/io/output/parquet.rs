//! Writes Parquet.

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;

use super::{Sink, to_record_batch};
use crate::Table;

pub(super) fn write(sink: &mut Sink, parts: &[Table]) -> Result<()> {
    let batches = Vec::from_iter(parts.iter().map(to_record_batch));
    // Ids and estimates seldom repeat, so a dictionary would only cost time.
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_enabled(false)
        .build();
    // Without Arrow's own schema, readers that predate string views see plain text.
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(sink, batches[0].schema(), options)?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.close().map(drop)
}

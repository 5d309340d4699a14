//! Writes Parquet, with the columns encoded in parallel.

use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowWriterOptions, compute_leaves};
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;

use super::{Sink, to_record_batch};
use crate::Table;
use crate::base::parallel;

/// About so many rows of a table in parts are held in memory, as one group.
const GROUP_ROWS: usize = 1 << 20;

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
    let schema = batches[0].schema();
    let (mut file, encoders) = ArrowWriter::try_new_with_options(sink, schema.clone(), options)?
        .into_serialized_writer()?;
    let at_once = GROUP_ROWS.div_ceil(batches[0].num_rows().max(1));
    for (index, batches) in batches.chunks(at_once).enumerate() {
        let columns = encoders.create_column_writers(index)?.into_iter().enumerate();
        let columns = parallel::try_map(columns, |(column, mut encoder)| {
            for batch in batches {
                encoder.write(&compute_leaves(schema.field(column), batch.column(column))?[0])?;
            }
            encoder.close()
        })?;
        let mut group = file.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.append_to_row_group(&mut group))?;
        group.close()?;
    }
    file.close().map(drop)
}

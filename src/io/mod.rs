//! Reads counts and sample sheets, and writes tables.
//!
//! `input` turns any file or frame into named columns. `counts` knows what programs put in them,
//! and joins them to the sheet that `samples` read. `cells` sums single cells to such a table.
//! `output` writes.

pub mod annotation;
pub mod cells;
pub mod contrasts;
mod counts;
mod gather;
pub mod gmt;
mod input;
mod limits;
mod names;
mod options;
mod output;
mod samples;
mod source;
mod stream;
mod sum_by;

use std::path::Path;

pub use counts::Groups;
pub use options::{DesignColumns, LengthCorrection, ReadOptions, Strand};
pub use output::{Outputs, abandon_outputs, counts_table, to_record_batch};
pub use source::{Frame, Source};

use self::input::{Input, Wanted, bytes};
use crate::base::runtime::Progress;
use crate::study::Study;
use crate::{Result, Table};

/// Counts joined to the sheet by name, and single cells summed to samples. Without a sheet, the
/// study's sheet has only what came with the counts.
pub fn read_study(
    counts: &Source,
    samples: Option<&Source>,
    options: &ReadOptions,
    progress: &Progress,
) -> Result<Study> {
    let study = match cells::read(counts, samples, options, &[], progress)? {
        Some(cells::Found::Samples(study)) => study,
        Some(cells::Found::Sums(sums)) => sums.whole(),
        None => counts::read_study(counts, samples, options, progress)?,
    }
    .without_folders();
    progress.warn(&study.warnings);
    Ok(study)
}

/// Any small table, with every cell as text and null as the empty string.
pub fn read_text_table(source: &Source) -> Result<Table> {
    let (names, loaded) =
        Input::open(source, "the table", Wanted::Labels)?.load_text(&Progress::default())?;
    Ok(names
        .into_iter()
        .zip(loaded.text)
        .fold(Table::default(), |table, (name, cells)| table.with(name, cells)))
}

/// The whole of a text file, decompressed and decoded, with every line ending in `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let (mut blocks, mut text) = (bytes::open_text(path)?, String::new());
    while let Some(block) = blocks.read()? {
        text += &if block.text.contains('\r') {
            block.text.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            block.text
        };
        limits::DOCUMENT.check(&bytes::name(path), text.len())?;
    }
    Ok(text)
}

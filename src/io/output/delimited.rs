//! Writes TSV and CSV, formatting and compressing blocks of rows in parallel.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::Sink;
use crate::io::decode::records::needs_guard;
use crate::io::stream::in_order;
use crate::{Column, Table};

const BLOCK_CELLS: usize = 1 << 13;
/// A cache line of each column.
const FEWEST_ROWS: usize = 8;
/// Room for a number with all its digits.
const CELL_BYTES: usize = 24;
/// Whole numbers up to here are exact in an `f64`.
const LARGEST_WHOLE: f64 = (1u64 << 53) as f64;

pub(super) fn write(sink: &mut Sink, parts: &[Table], separator: u8, gzip: bool) -> io::Result<()> {
    let block_rows = BLOCK_CELLS.div_ceil(parts[0].columns().len().max(1)).max(FEWEST_ROWS);
    // The first block holds the header, so there is one even without rows.
    let starts = |part: usize| {
        (0..parts[part].height().max(1)).step_by(block_rows).map(move |row| (part, row))
    };
    let mut starts = (0..parts.len()).flat_map(starts);
    let block = |(part, start): (usize, usize)| {
        let (table, columns) = (&parts[part], parts[part].columns());
        let mut text = Vec::with_capacity(BLOCK_CELLS * CELL_BYTES);
        // Each cell is followed by a separator, of which the last becomes the line's end.
        let end_line = |text: &mut Vec<u8>| text.last_mut().map(|last| *last = b'\n');
        if (part, start) == (0, 0) {
            table.names().for_each(|name| push_text(&mut text, name, separator));
            end_line(&mut text);
        }
        for row in start..table.height().min(start + block_rows) {
            columns.iter().for_each(|(_, cells)| push_cell(&mut text, cells, row, separator));
            end_line(&mut text);
        }
        if gzip { compress(&text) } else { Ok(text) }
    };
    in_order(|| Ok(starts.next()), block, |block| sink.write_all(&block))
}

/// Gzip members in a row are one gzip file.
fn compress(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
    encoder.write_all(text)?;
    encoder.finish()
}

fn push_cell(text: &mut Vec<u8>, column: &Column, row: usize, separator: u8) {
    let mut push = |cell: &str| text.extend_from_slice(cell.as_bytes());
    match column {
        Column::Number(cells) => match cells[row] {
            missing if missing.is_nan() => {}
            whole if whole.abs() <= LARGEST_WHOLE && whole as i64 as f64 == whole => {
                push(itoa::Buffer::new().format(whole as i64));
            }
            number => push(zmij::Buffer::new().format(number)),
        },
        Column::Integer(cells) => push(itoa::Buffer::new().format(cells[row])),
        // The one spelling that R, pandas and Polars all take for Boolean.
        Column::Flag(cells) => push(if cells[row] { "TRUE" } else { "FALSE" }),
        Column::Text(cells) => return push_text(text, &cells[row], separator),
    }
    text.push(separator);
}

fn push_text(text: &mut Vec<u8>, cell: &str, separator: u8) {
    let guard = if needs_guard(cell) { "'" } else { "" };
    // Spreadsheets in many countries split a CSV at semicolons, which could start a formula.
    let splits = |byte| {
        matches!(byte, b'"' | b'\n' | b'\r' | b'\t')
            || separator == b',' && matches!(byte, b',' | b';')
    };
    if cell.starts_with('#') || cell.bytes().any(splits) {
        text.extend_from_slice(format!("\"{guard}{}\"", cell.replace('"', "\"\"")).as_bytes());
    } else {
        text.extend_from_slice(guard.as_bytes());
        text.extend_from_slice(cell.as_bytes());
    }
    text.push(separator);
}

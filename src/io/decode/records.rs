//! Cuts text into rows of cells with the `csv` crate, and mends the lines that break its rules.

use std::borrow::Cow;
use std::io::{Cursor, SeekFrom};

use csv::{Position, Reader, ReaderBuilder, StringRecord};
use fearless_simd::u8x64;
use memchr::{memchr_iter, memchr2, memmem};

use crate::math::lanes::*;

const LINE_ENDS: [char; 2] = ['\n', '\r'];
/// CSV doubles a quote within a cell, but R's `write.table` writes this.
const R_QUOTE: &str = "\\\"";

/// The rows of a text, one at a time.
pub struct Records<'a> {
    text: &'a str,
    separator: u8,
    reader: Reader<Cursor<&'a str>>,
    /// The current row, with any spaces around its cells.
    pub cells: StringRecord,
}

fn reader(text: &str, separator: u8, quoting: bool) -> Reader<Cursor<&str>> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).quoting(quoting);
    builder.from_reader(Cursor::new(text))
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        let reader = reader(text, separator, true);
        Self { text, separator, reader, cells: StringRecord::new() }
    }

    /// Moves to the next row, and gives the byte at which it starts.
    pub fn advance(&mut self) -> Option<usize> {
        let before = self.reader.position().byte() as usize;
        self.reader.read_record(&mut self.cells).expect("text can be read").then_some(())?;
        let end = self.reader.position().byte() as usize;
        let row = self.text[before..end].trim_start_matches(LINE_ENDS);
        let start = end - row.len();
        let spans_lines = || memchr2(b'\n', b'\r', self.cells.as_slice().as_bytes()).is_some();
        if (spans_lines() || row.contains('\\') && row.contains(R_QUOTE))
            && !self.is_well_quoted(start)
        {
            // A quote that opens no proper cell, as in `"5 end`, must not swallow later rows.
            let line = row.split(LINE_ENDS).next().unwrap_or(row);
            let doubled = line.replace(R_QUOTE, "\"\"");
            let paired = doubled.matches('"').count().is_multiple_of(2);
            let mut alone = reader(if paired { &doubled } else { line }, self.separator, paired);
            alone.read_record(&mut self.cells).expect("text can be read");
            let mut next = Position::new();
            next.set_byte((start + line.len()) as u64);
            self.reader.seek_raw(SeekFrom::Start(next.byte()), next).expect("text can be read");
        }
        Some(start)
    }

    /// Does the current row, which starts here, spell all quotes and line ends in its cells as CSV does?
    pub fn is_well_quoted(&self, start: usize) -> bool {
        let row = &self.text[start..self.reader.position().byte() as usize];
        let mut special = self.cells.iter().filter(|cell| cell.contains(['"', '\n', '\r']));
        let spelt = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
        !row.contains('"') || special.all(|cell| row.contains(&spelt(cell)))
    }
}

/// Where each cell ends, if the text can be cut at every separator: its quotes, if any, stand around
/// whole cells that would need none.
pub fn cell_ends(text: &str, separator: u8) -> Option<Vec<u32>> {
    let (bytes, mut quotes) = (text.as_bytes(), memchr_iter(b'"', text.as_bytes()));
    let is_bound = |byte: &u8| [separator, b'\n', b'\r'].contains(byte);
    while let Some(open) = quotes.next() {
        let close = quotes.next()?;
        let outside = [bytes[..open].last(), bytes.get(close + 1)];
        let is_plain = !bytes[open..close].iter().any(is_bound) && bytes[close - 1] != b'\\';
        (is_plain && outside.into_iter().flatten().all(is_bound)).then_some(())?;
    }
    Some(vectorized!(simd => bounds(simd, bytes, separator)))
}

/// The places of all separators and line ends, and the end of the text.
#[simd]
fn bounds<S: Simd>(simd: S, bytes: &[u8], separator: u8) -> Vec<u32> {
    let ((whole, rest), mut last) = (bytes.as_chunks(), [0; 64]);
    last[..rest.len()].copy_from_slice(rest);
    last[rest.len()] = b'\n';
    let mut places = Vec::with_capacity(bytes.len() / 2);
    for (&piece, start) in whole.iter().chain([&last]).zip((0..).step_by(64)) {
        let piece = u8x64::load_array(simd, piece);
        let found = piece.simd_eq(separator) | piece.simd_eq(b'\n') | piece.simd_eq(b'\r');
        let mut bits = found.to_bitmask();
        while bits != 0 {
            places.push(start + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    places
}

/// A text without the spaces that align its columns, or that would hide an opening quote.
pub fn unpadded(text: &str, separator: u8) -> Cow<'_, str> {
    if separator != b' ' && memmem::find(text.as_bytes(), b" \"").is_none() {
        return text.into();
    }
    let (mut quoted, mut at_start, mut closed) = (false, true, false);
    let keep = |&letter: &char| {
        let (padding, ends_line) = (at_start && letter == ' ', LINE_ENDS.contains(&letter));
        // A quote opens only at the start of a cell, or as the second of a pair.
        (quoted, closed) = match letter {
            '"' => (!quoted && (at_start || closed), quoted),
            _ => (quoted && !(ends_line && separator == b' '), false),
        };
        at_start = padding || !quoted && (ends_line || letter == char::from(separator));
        !padding
    };
    text.chars().filter(keep).collect()
}

/// A cell as it was meant: without stray spaces, or the apostrophe that guards against formulas.
#[inline]
pub fn clean(cell: &str) -> &str {
    let cell = trim(cell);
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}

/// Would a spreadsheet compute this cell? Numbers and strands such as `-` or `+;+` are harmless.
///
/// Apostrophes are skipped so that [`clean`] restores text that began with one.
pub fn needs_guard(cell: &str) -> bool {
    let cell = cell.trim_start_matches('\'').trim_start();
    match cell.as_bytes().first() {
        Some(b'=' | b'@') => true,
        Some(b'+' | b'-') => {
            cell.contains(char::is_alphanumeric) && !cell.parse().is_ok_and(f64::is_finite)
        }
        _ => false,
    }
}

/// A cell without the spaces around it, including those that cannot be seen.
#[inline]
pub fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => cell,
        _ => cell.trim_matches(|letter: char| {
            letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}')
        }),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_quotes_that_hide_nothing_allow_the_plain_cut() {
        assert_eq!(super::cell_ends("\"a\",1\r\n\"\",2", b','), Some(vec![3, 5, 6, 9, 11]));
        for text in ["\"a,b\",1", "\"a\nb\",1", "\"a\"\"b\",1", "5\" a\",1", "\"a\\\",1", "\"a,1"] {
            assert_eq!(super::cell_ends(text, b','), None, "{text}");
        }
    }
}

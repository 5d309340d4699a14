//! A table in text, parsed in parallel as it streams by.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::bytes::{Block, Blocks, count_lines};
use super::layout::{self, FIRST_ROWS, Gct, Layout, Row, Top, usual};
use super::plan::{Chunk, Head, Wanted};
use super::records::{Records, cell_ends, clean, unpadded};
use super::rows::{MOST_MARKED, Parser};
use crate::base::error::Message;
use crate::base::notes::Notes;
use crate::io::limits;
use crate::io::stream::in_order;
use crate::study::numbers::is_number;
use crate::{Error, Result};

const MOST_HEAD_BYTES: usize = 8 << 20;
/// Once this many cells are held, a file that may be over the limit is read to its end before it is parsed.
const CELLS_ON_TRUST: usize = 1 << 23;
const PROGRESS_STEPS: usize = 1000;

/// The rows of a text that have yet to be parsed.
pub struct Text {
    blocks: Blocks,
    /// What has been read to find the header.
    start: String,
    separator: u8,
}

/// Reads as far as the header and the first rows.
pub fn open(name: String, mut blocks: Blocks, wanted: Wanted) -> Result<(Top, Box<Text>)> {
    let mut start = String::new();
    let mut read = |start: &mut String, lines: usize, bytes: usize| {
        while blocks.lines <= lines
            && start.len() < bytes
            && let Some(block) = blocks.read()?
        {
            *start += &block.text;
        }
        Ok::<_, Error>(())
    };
    read(&mut start, FIRST_ROWS, MOST_HEAD_BYTES)?;
    let separator = separator(&start);
    let gct = Gct::new(&Vec::from_iter(rows(&start, separator).take(2)));
    if let Some(gct) = gct {
        read(&mut start, gct.sample_rows.saturating_add(FIRST_ROWS), limits::TEXT.most)?;
    }
    let start = unpadded(&start, separator).into_owned();
    let line = |at: usize| count_lines(&start.as_bytes()[..at]) + 1;
    let top = layout::find(name, rows(&start, separator), wanted, line)?;
    Ok((top, Box::new(Text { blocks, start, separator })))
}

/// The rows of a text that hold something.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut records = Records::new(text, separator);
    let all = std::iter::from_fn(move || {
        let start = records.advance()?;
        let cells = records.cells.iter().take(limits::COLUMNS.most + 1);
        let row = Row::new(start, cells.map(|cell| clean(cell).into()).collect(), &text[start..]);
        Some(row.map(|row| Row { broken: !records.is_well_quoted(start), ..row }))
    });
    all.flatten()
}

/// The first rows that are not comments.
fn first_rows(text: &str, separator: u8) -> Vec<Row> {
    rows(&unpadded(text, separator), separator).filter(|row| !row.remark).take(FIRST_ROWS).collect()
}

/// The separator that cuts the first rows most evenly.
fn separator(text: &str) -> u8 {
    let fit = |mark| (Fit::of(&first_rows(text, mark)), mark);
    let tabs = fit(b'\t');
    if tabs.0.cuts_most {
        return b'\t';
    }
    // Of equals, the last wins.
    let (fit, mark) = tabs.max(fit(b',')).max(fit(b';'));
    if fit.cuts_most && mark != b',' {
        return mark;
    }
    let spaced = first_rows(text, b' ');
    let uncut = !fit.cuts_most && Fit::of(&spaced).uncut.0 == 0;
    if uncut || mark == b',' && has_spaced_numbers(&spaced) { b' ' } else { mark }
}

/// Do most rows have several numbers between spaces, and commas only within those?
fn has_spaced_numbers(rows: &[Row]) -> bool {
    let fits = |row: &&Row| {
        row.filled().filter(|cell| is_number(cell)).count() > 1
            && row.filled().all(|cell| {
                !cell.contains(',') || cell.trim_matches(',') == cell && is_number(cell)
            })
    };
    2 * rows.iter().filter(fits).count() > rows.len()
}

/// How well a separator suits the first rows, most telling sign first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    cuts_most: bool,
    /// Rows in which it cuts quoted cells apart.
    broken: Reverse<usize>,
    /// A mark that is not in the header belongs to the cells, as decimal commas do.
    uncut: Reverse<usize>,
    even: usize,
}

impl Fit {
    fn of(rows: &[Row]) -> Self {
        let widths = || rows.iter().map(|row| row.cells.len());
        let count = |wanted: usize| widths().filter(|&width| width == wanted).count();
        Self {
            cuts_most: 2 * count(1) < rows.len(),
            broken: Reverse(rows.iter().filter(|row| row.broken).count()),
            uncut: Reverse(count(1)),
            even: count(usual(widths().filter(|&width| width > 1))),
        }
    }
}

impl Text {
    /// What a note calls this kind of file.
    pub fn format(&self) -> &'static str {
        match self.separator {
            b'\t' => "a tab-separated table",
            b',' => "a comma-separated table",
            b';' => "a semicolon-separated table",
            _ => "a space-separated table",
        }
    }

    /// A guess from the size of the file, on the high side, which no file can push past the limit.
    pub fn likely_rows(&mut self, width: usize) -> usize {
        let guess = 1.2 * self.blocks.lines as f64 / self.blocks.share_read().unwrap_or(1.0);
        (guess as usize).min(limits::CELLS.most / width).min(limits::ROWS.most)
    }

    pub fn scan<T: Send>(
        self,
        head: Head,
        layout: &Layout,
        notes: &mut Notes,
        map: impl Fn(Chunk) -> T + Sync,
        mut fold: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let (Head { name, header, plan, progress }, Self { mut blocks, mut start, separator }) =
            (head, self);
        let parser = Parser::new(head, separator, layout.cells(&plan.numbers).collect())?;
        let text = start.split_off(layout.body_start.min(start.len()));
        let lines_before = count_lines(start.as_bytes());
        let lines = blocks.lines.saturating_sub(lines_before);
        let mut ahead = VecDeque::from([Block { text, lines_before, lines }]);
        let (mut steps, mut ends_whole) = (0, true);
        let check = |blocks: &Blocks| {
            limits::UNPACKED.check(name, blocks.bytes)?;
            progress.advance(0).and_then(|()| head.check_size(blocks.lines))
        };
        let seems_over = |blocks: &mut Blocks| {
            let likely = blocks.lines as f64 / blocks.share_read().unwrap_or(1.0);
            blocks.lines * header.len() > CELLS_ON_TRUST
                && head.check_size(likely as usize).is_err()
        };
        progress.stage("Reading", PROGRESS_STEPS);
        let next = || {
            check(&blocks)?;
            while (ahead.is_empty() || seems_over(&mut blocks))
                && let Some(block) = blocks.read()?
            {
                check(&blocks)?;
                ahead.push_back(block);
            }
            let done = (blocks.share_read().unwrap_or(0.0) * PROGRESS_STEPS as f64) as usize;
            progress.advance(done.saturating_sub(std::mem::replace(&mut steps, done)))?;
            let is_whole =
                |block: &Block| block.text.is_empty() || block.text.ends_with(['\n', '\r']);
            Ok(ahead.pop_front().inspect(|block| ends_whole = is_whole(block)))
        };
        let parse = |block: Block| {
            let text = &*unpadded(&block.text, separator);
            // Empty lines must not reserve a row each.
            let mut taken = parser.start(block.lines.min(text.len() / header.len()) + 1);
            let is_data = |at: usize| separator != b' ' || !text[at..].starts_with("# ");
            let place = |fault: Message, at: usize| {
                let line = block.lines_before + count_lines(&text.as_bytes()[..at]) + 1;
                Error::Input(fault.after(format!("{name}, line {line}")))
            };
            if memchr::memchr(b'"', text.as_bytes()).is_some() {
                let mut records = Records::new(text, separator);
                while let Some(at) = records.advance() {
                    let cells = (0..records.cells.len()).map(|cell| &records.cells[cell]);
                    if is_data(at) {
                        parser.take(cells, &mut taken).map_err(|fault| place(fault, at))?;
                    }
                }
            } else {
                let (ends, mut at) = (cell_ends(text, separator), 0);
                let ends_row = |&end: &u32| text.as_bytes().get(end as usize) != Some(&separator);
                for ends in ends.split_inclusive(ends_row) {
                    let start =
                        |cell: usize| if cell == 0 { at } else { ends[cell - 1] as usize + 1 };
                    let cells = (0..ends.len()).map(|cell| &text[start(cell)..ends[cell] as usize]);
                    if is_data(at) {
                        parser.take(cells, &mut taken).map_err(|fault| place(fault, at))?;
                    }
                    at = start(ends.len());
                }
            }
            let (chunk, marked) = taken.finish();
            Ok((map(chunk), marked))
        };
        let mut marked = Vec::new();
        let outcome = in_order(next, parse, |(mapped, more)| {
            marked.extend(more.into_iter().take(MOST_MARKED - marked.len()));
            fold(mapped)
        });
        // More memory would not help a file that is over a limit.
        drop(ahead);
        while matches!(outcome, Err(Error::OutOfMemory { .. })) && blocks.read()?.is_some() {
            check(&blocks)?;
        }
        outcome?;
        parser.confirm(&marked, notes)?;
        if !ends_whole && !plan.numbers.is_empty() {
            notes.warn(format!(
                "{name} does not end with a line break; check that its last row is whole."
            ));
        }
        if let Some(encoding) = blocks.encoding.filter(|&own| own != encoding_rs::UTF_8) {
            notes.state(format!("{name} is not UTF-8, and was read as {}.", encoding.name()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_separator_is_the_one_that_cuts_evenly() {
        for (text, separator) in [
            ("id\ta,b\ng\t1,5\n", b'\t'),
            ("id;a;b\ng;1,5;2,5\n", b';'),
            ("id,a b\n\"g;1\",2\n", b','),
            ("a b\ng 1,5 2,5\n", b' '),
        ] {
            assert_eq!(super::separator(text), separator, "{text}");
        }
    }
}

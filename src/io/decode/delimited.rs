//! A table in text, parsed in parallel as it streams by.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::bytes::{Block, Blocks, count_lines};
use super::layout::{self, FIRST_ROWS, Gct, Layout, Row, Top, usual};
use super::plan::{Keep, Plan, Wanted};
use super::records::{Records, cell_ends, clean, unpadded};
use super::rows::{Cell, Chunk, MOST_MARKED, Parser};
use crate::base::error::Message;
use crate::base::memory;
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
pub fn open(mut blocks: Blocks, wanted: Wanted) -> Result<(Top, Box<Text>)> {
    let (name, mut start) = (blocks.name.clone(), String::new());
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
    let format = Some(match separator {
        _ if top.layout.gct.is_some() => "a GCT file",
        b'\t' => "a tab-separated table",
        b',' => "a comma-separated table",
        b';' => "a semicolon-separated table",
        _ => "a space-separated table",
    });
    Ok((Top { format, ..top }, Box::new(Text { blocks, start, separator })))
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
    /// Gives all numbers, and hands `keep` the text.
    pub fn read(self, plan: &Plan, layout: &Layout, keep: Keep) -> Result<(Vec<f64>, Notes)> {
        let (Plan { name, header, progress, .. }, Self { mut blocks, mut start, separator }) =
            (plan, self);
        let parser = Parser::new(plan, separator, layout.cells(&plan.numbers).collect())?;
        let text = start.split_off(layout.body_start.min(start.len()));
        let lines_before = count_lines(start.as_bytes());
        let lines = blocks.lines.saturating_sub(lines_before);
        let (mut ahead, mut steps) = (VecDeque::from([Block { text, lines_before, lines }]), 0);
        // The guess is on the high side, and may be too much when the counts themselves fit.
        let rows = blocks.likely_lines().min(limits::CELLS.most / header.len()).min(plan.rows.most);
        let mut numbers =
            memory::try_with_capacity(rows * plan.numbers.len() / 5 * 6).unwrap_or_default();
        let check = |blocks: &Blocks| {
            limits::UNPACKED.check(name, blocks.bytes)?;
            progress.advance(0).and_then(|()| plan.check_size(blocks.lines))
        };
        let seems_over = |blocks: &Blocks| {
            blocks.lines * header.len() > CELLS_ON_TRUST
                && plan.check_size(blocks.likely_lines()).is_err()
        };
        progress.stage("Reading", PROGRESS_STEPS);
        let next = || {
            check(&blocks)?;
            while (ahead.is_empty() || seems_over(&blocks))
                && let Some(block) = blocks.read()?
            {
                check(&blocks)?;
                ahead.push_back(block);
            }
            let done = (blocks.share_read().unwrap_or(0.0) * PROGRESS_STEPS as f64) as usize;
            progress.advance(done.saturating_sub(std::mem::replace(&mut steps, done)))?;
            Ok(ahead.pop_front())
        };
        let mut marked = Vec::new();
        let gather = |mut chunk: Chunk| {
            memory::try_extend(&mut numbers, &chunk.numbers)?;
            marked.extend(chunk.marked.drain(..).take(MOST_MARKED - marked.len()));
            keep(chunk.take_text())
        };
        let outcome = in_order(next, |block| parse(&block, separator, plan, &parser), gather);
        // More memory would not help a file that is over a limit.
        drop(ahead);
        while matches!(outcome, Err(Error::OutOfMemory { .. })) && blocks.read()?.is_some() {
            check(&blocks)?;
        }
        let mut notes = outcome.and_then(|()| parser.confirm(&marked))?;
        if !matches!(blocks.last, Some(b'\n' | b'\r')) && !numbers.is_empty() {
            notes.warn(format!(
                "{name} does not end with a line break; check that its last row is whole."
            ));
        }
        if let Some(encoding) = blocks.encoding.filter(|&found| found != encoding_rs::UTF_8) {
            notes.state(format!("{name} is not UTF-8, and was read as {}.", encoding.name()));
        }
        numbers.shrink_to_fit();
        Ok((numbers, notes))
    }
}

fn parse(block: &Block, separator: u8, plan: &Plan, parser: &Parser) -> Result<Chunk> {
    let text = &*unpadded(&block.text, separator);
    // Empty lines must not reserve a row each.
    let mut chunk = Chunk::new(plan, block.lines.min(text.len() / plan.header.len()) + 1);
    let is_data = |start: usize| separator != b' ' || !text[start..].starts_with("# ");
    let place = |fault: Message, start: usize| {
        let line = block.lines_before + count_lines(&text.as_bytes()[..start]) + 1;
        Error::Input(fault.after(format!("{}, line {line}", plan.name)))
    };
    let Some(ends) = cell_ends(text, separator) else {
        let mut records = Records::new(text, separator);
        while let Some(start) = records.advance() {
            let cell = |column: usize| Cell::Text(records.cells.get(column).unwrap_or_default());
            let length = if is_data(start) { records.cells.len() } else { continue };
            parser.take(length, cell, &mut chunk).map_err(|fault| place(fault, start))?;
        }
        return Ok(chunk);
    };
    let mut start = 0;
    for ends in ends.split_inclusive(|&end| text.as_bytes().get(end as usize) != Some(&separator)) {
        let start_of = |at: usize| if at == 0 { start } else { ends[at - 1] as usize + 1 };
        let cell = |column: usize| {
            let cell = ends.get(column).map_or("", |&end| &text[start_of(column)..end as usize]);
            Cell::Text(if cell.starts_with('"') { &cell[1..cell.len() - 1] } else { cell })
        };
        if is_data(start) {
            parser.take(ends.len(), cell, &mut chunk).map_err(|fault| place(fault, start))?;
        }
        start = start_of(ends.len());
    }
    Ok(chunk)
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

//! An Excel workbook, whose cells know whether they are numbers.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;

use super::bytes::guarded;
use super::layout::{self, Layout, Row, Top};
use super::plan::{Keep, Kind, Plan, Wanted};
use super::records::clean;
use super::rows::{Cell, Chunk, MOST_MARKED, Parser};
use crate::base::error::{quoted, refuse};
use crate::base::memory;
use crate::base::notes::Notes;
use crate::io::limits;
use crate::study::headings;
use crate::{Error, Result};

type Book = Xlsx<BufReader<File>>;
type Value = Cell<Box<str>>;

/// The rows that hold something, each with its index and its cells up to the last that does.
pub struct Cells(Vec<(usize, Vec<Value>)>);

pub fn open(name: &str, file: File, title: Option<&str>, wanted: Wanted) -> Result<(Top, Cells)> {
    // The library holds a workbook's strings in memory, so their true size is measured first.
    let mut archive = guarded(name, || ZipArchive::new(BufReader::new(&file)))?;
    if archive.index_for_name("[Content_Types].xml").is_none() {
        refuse!(
            "{name} is a zip archive but no Excel workbook; unpack it, or save it as .xlsx or .csv"
        );
    }
    let size = guarded(name, || unpacked_size(&mut archive))?;
    limits::DOCUMENT.check(name, size)?;
    memory::check_room::<u8>(2 * size)?;
    let mut book = guarded(name, || Xlsx::new(BufReader::new(file)))?;
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let shown = sheets.filter(|sheet| title.is_some() || sheet.visible == SheetVisible::Visible);
    let titles: Vec<_> = shown.map(|sheet| sheet.name.clone()).collect();
    let mut read = |title: &str| {
        let (sheet, size) = guarded(name, || Cells::load(&mut book, title))?;
        limits::DOCUMENT.check(name, size)?;
        let name = if titles.len() > 1 { format!("{name}#{title}") } else { name.to_owned() };
        let found = layout::find(name, sheet.rows(), wanted, |row| row + 1);
        Ok::<_, Error>(found.map(|top| (Top { format: Some("an Excel workbook"), ..top }, sheet)))
    };
    if let Some(title) = title.filter(|title| !titles.iter().any(|known| known == title)) {
        refuse!("{name} has no worksheet '{title}'; choose from {}", quoted(&titles));
    } else if let Some(title) = title.or((titles.len() == 1).then(|| &*titles[0])) {
        return read(title)?;
    }
    let (mut best, mut chosen, mut rivals) = (0, None, Vec::new());
    for title in &titles {
        let Ok(input) = read(title)? else { continue };
        let fit = suitability(&input.0, wanted);
        if fit > best {
            (best, chosen, rivals) = (fit, Some(input), Vec::new());
        }
        if fit == best {
            rivals.push(title);
        }
    }
    let (Some((mut top, sheet)), [title]) = (chosen, &rivals[..]) else {
        let (all, one) = (quoted(&titles), rivals.first().map_or("Sheet1", |title| title));
        refuse!("{name} has the worksheets {all}; name the one to read, as in '{name}#{one}'")
    };
    top.notes.state(format!("{name}: worksheet '{title}' was read, as the only one that fits."));
    Ok((top, sheet))
}

/// Zero for notes, and more the more a worksheet looks like what is wanted.
fn suitability(input: &Top, wanted: Wanted) -> u8 {
    let numbers = input.kinds.iter().filter(|&&kind| kind == Kind::Number).count();
    let lists_samples = headings::find(&input.header, headings::SAMPLES).is_some();
    let mostly_text = 2 * numbers <= input.header.len();
    let lists_genes = headings::names_genes(&input.header[0])
        || headings::find(&input.header, &["geneid"]).is_some();
    match wanted {
        _ if input.header.len() < 2 || input.kinds.iter().all(|&kind| kind == Kind::Empty) => 0,
        Wanted::Counts => u8::from(numbers > 0) + u8::from(numbers > 1 && !lists_samples),
        Wanted::Samples => 1 + u8::from(mostly_text) + 2 * u8::from(lists_samples),
        Wanted::Labels => 1 + u8::from(!lists_samples) + 2 * u8::from(lists_genes),
    }
}

fn unpacked_size(archive: &mut ZipArchive<impl Read + Seek>) -> zip::result::ZipResult<usize> {
    let mut room = limits::DOCUMENT.most as u64 + 1;
    for index in 0..archive.len() {
        room -= io::copy(&mut archive.by_index(index)?.take(room), &mut io::sink())?;
    }
    Ok(limits::DOCUMENT.most + 1 - room as usize)
}

impl Cells {
    /// The cells and the bytes that they take. Loading stops just past the limit.
    fn load(book: &mut Book, title: &str) -> std::result::Result<(Self, usize), XlsxError> {
        let mut reader = book.worksheet_cells_reader(title)?;
        let (mut rows, mut size, mut last) = (Vec::<(usize, Vec<Value>)>::new(), 0, None);
        while let Some(cell) = reader.next_cell()? {
            let Some(value) = value(cell.get_value()) else { continue };
            let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
            if last.replace((row, column)) >= Some((row, column)) {
                return Err(XlsxError::Unexpected("cells out of order"));
            }
            if rows.last().is_none_or(|(last, _)| *last != row) {
                let width = rows.last().map_or(0, |(_, cells)| cells.len());
                rows.push((row, Vec::with_capacity(width)));
            }
            let (_, cells) = rows.last_mut().expect("there is a row");
            size += (column + 1 - cells.len()) * size_of::<Value>();
            size += if let Value::Text(text) = &value { text.len() } else { 0 };
            if size > limits::DOCUMENT.most {
                break;
            }
            cells.resize_with(column, || Value::Text("".into()));
            cells.push(value);
        }
        Ok((Self(rows), size))
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        self.0.iter().filter_map(|(row, cells)| {
            let text = |column| cell(cells, column).text();
            Row::new(*row, (0..cells.len()).map(|column| text(column).into()).collect(), &text(0))
        })
    }

    /// Gives all numbers, and hands `keep` the text.
    pub fn read(self, plan: &Plan, layout: &Layout, keep: Keep) -> Result<(Vec<f64>, Notes)> {
        let rows = &self.0[self.0.partition_point(|(row, _)| *row < layout.body_start)..];
        plan.check_size(rows.len())?;
        let counts = rows.iter().flat_map(|(_, row)| plan.numbers.iter().map(|&at| cell(row, at)));
        let typed = counts
            .filter_map(|cell| if let Cell::Text(text) = cell { Some(clean(text)) } else { None });
        // Here `1.234` is text that someone typed, and as doubtful as between semicolons.
        let parser = Parser::new(plan, b';', typed.take(MOST_MARKED).collect())?;
        memory::check_room::<Value>(rows.len() * plan.header.len())?;
        let (mut chunk, width) = (Chunk::new(plan, rows.len()), plan.header.len());
        for (row, cells) in rows {
            let place = || format!("{}, row {}", plan.name, row + 1);
            let taken = parser.take(cells.len().max(width), |at| cell(cells, at), &mut chunk);
            taken.map_err(|fault| Error::Input(fault.after(place())))?;
        }
        keep(chunk.take_text())?;
        Ok((chunk.numbers, parser.confirm(&chunk.marked)?))
    }
}

/// A row leaves out its last cells if they are empty.
fn cell(row: &[Value], column: usize) -> Cell<&str> {
    match row.get(column) {
        Some(Cell::Number(number)) => Cell::Number(*number),
        Some(Cell::Text(text)) => Cell::Text(text),
        None => Cell::Text(""),
    }
}

fn value(stored: &DataRef) -> Option<Value> {
    let text = match stored {
        DataRef::Empty => return None,
        DataRef::Int(number) => return Some(Cell::Number(*number as f64)),
        DataRef::Float(number) => return Some(Cell::Number(*number)),
        DataRef::DateTime(span) if !span.is_datetime() => return Some(Cell::Number(span.as_f64())),
        DataRef::DateTime(date) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            &format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                .replace(" 00:00:00", "")
        }
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
        DataRef::SharedString(text) => *text,
        DataRef::Error(error) => &error.to_string(),
        DataRef::Bool(flag) => &flag.to_string(),
    };
    Some(Cell::Text(text.into()))
}

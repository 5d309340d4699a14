//! An Excel workbook, whose cells know whether they are numbers.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;

use super::frame::spell;
use super::layout::{self, Row, Top};
use super::plan::{Chunk, Head, Kind, Wanted, guarded};
use super::records::clean;
use super::rows::{Cell, MOST_MARKED, Parser};
use crate::base::error::{Message, quoted, refuse};
use crate::base::memory;
use crate::base::notes::Notes;
use crate::io::limits;
use crate::study::headings;
use crate::study::numbers::is_count;
use crate::{Error, Result};

enum Value {
    Number(f64),
    Text(Box<str>),
}

/// The rows that hold something, each with its index and its cells up to the last that does.
pub struct Worksheet(Vec<(usize, Vec<Value>)>);

pub fn open(
    name: &str,
    mut file: File,
    worksheet: Option<&str>,
    wanted: Wanted,
) -> Result<(Top, Worksheet)> {
    // The library holds a workbook's strings in memory, so their true size is measured first.
    let mut archive = guarded(name, || ZipArchive::new(BufReader::new(&mut file)))?;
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
    let titles: Vec<_> = sheets
        .filter(|sheet| worksheet.is_some() || sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();
    let mut read = |title: &str| {
        let (sheet, size) = guarded(name, || Worksheet::load(&mut book, title))?;
        limits::DOCUMENT.check(name, size)?;
        let name = if titles.len() > 1 { format!("{name}#{title}") } else { name.to_owned() };
        let found = layout::find(name, sheet.rows(), wanted, |row| row + 1);
        Ok::<_, Error>(found.map(|top| (top, sheet)))
    };
    match (worksheet, &titles[..]) {
        (Some(title), _) if titles.iter().any(|own| own == title) => return read(title)?,
        (Some(title), _) => {
            refuse!("{name} has no worksheet '{title}'; choose from {}", quoted(&titles))
        }
        (None, [title]) => return read(title)?,
        _ => {}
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
    match (chosen, &rivals[..]) {
        (Some((mut top, sheet)), [title]) => {
            top.notes
                .state(format!("{name}: worksheet '{title}' was read, as the only one that fits."));
            Ok((top, sheet))
        }
        _ => refuse!(
            "{name} has the worksheets {}; name the one to read, as in '{name}#{}'",
            quoted(&titles),
            rivals.first().map_or("Sheet1", |title| title)
        ),
    }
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

impl Worksheet {
    /// The cells and the bytes that they take. Loading stops just past the limit.
    fn load(
        book: &mut Xlsx<BufReader<File>>,
        title: &str,
    ) -> std::result::Result<(Self, usize), XlsxError> {
        let mut reader = book.worksheet_cells_reader(title)?;
        let (mut rows, mut size, mut last) = (Vec::<(usize, Vec<Value>)>::new(), 0, None);
        while let Some(cell) = reader.next_cell()? {
            let Some(value) = Value::new(cell.get_value()) else { continue };
            let (row, column) = (cell.get_position().0 as usize, cell.get_position().1 as usize);
            if last.replace((row, column)) >= Some((row, column)) {
                return Err(XlsxError::Unexpected("cells out of order"));
            }
            if rows.last().is_none_or(|(own, _)| *own != row) {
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
            let texts = cells.iter().map(|cell| cell.text().into()).collect();
            Row::new(*row, texts, &(&cells[0]).text())
        })
    }

    /// Takes all rows from this one on.
    pub fn read(self, head: Head, start: usize, notes: &mut Notes) -> Result<Chunk> {
        let rows = &self.0[self.0.partition_point(|(row, _)| *row < start)..];
        head.check_size(rows.len())?;
        let counts = rows.iter().flat_map(|(_, cells)| {
            head.plan.numbers.iter().filter_map(|&column| cells.get(column))
        });
        let typed = counts
            .filter_map(|cell| if let Value::Text(text) = cell { Some(&**text) } else { None });
        // Here `1.234` is text that someone typed, and as doubtful as between semicolons.
        let parser = Parser::new(head, b';', typed.take(MOST_MARKED).collect())?;
        memory::check_room::<Value>(rows.len() * head.header.len())?;
        let mut taken = parser.start(rows.len());
        for (row, cells) in rows {
            let place = |fault: Message| {
                Error::Input(fault.after(format!("{}, row {}", head.name, row + 1)))
            };
            parser.take(cells.iter(), &mut taken).map_err(place)?;
        }
        let (chunk, marked) = taken.finish();
        parser.confirm(&marked, notes).map(|()| chunk)
    }
}

impl Value {
    fn new(value: &DataRef) -> Option<Self> {
        let text = match value {
            DataRef::Empty => return None,
            DataRef::Int(number) => return Some(Self::Number(*number as f64)),
            DataRef::Float(number) => return Some(Self::Number(*number)),
            DataRef::DateTime(span) if !span.is_datetime() => {
                return Some(Self::Number(span.as_f64()));
            }
            DataRef::DateTime(date) => match date.to_ymd_hms_milli() {
                (year, month, day, 0, 0, 0, _) => &format!("{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, _) => {
                    &format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                }
            },
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text,
            DataRef::SharedString(text) => *text,
            DataRef::Error(error) => &error.to_string(),
            DataRef::Bool(flag) => &flag.to_string(),
        };
        Some(Self::Text(clean(text).into()))
    }
}

impl Cell for &Value {
    const RAGGED: bool = true;

    fn plain_count(&self) -> Option<f64> {
        match **self {
            Value::Number(number) if is_count(number) => Some(number + 0.0),
            _ => None,
        }
    }

    fn text(&self) -> Cow<'_, str> {
        match self {
            Value::Number(number) => spell(*number).into(),
            Value::Text(text) => Cow::Borrowed(text),
        }
    }
}

//! Any table, whatever holds it: first its header, then the columns that the caller plans to use.

use std::convert::identity;
use std::path::Path;

use super::bytes::{self, Content};
use super::layout::{Layout, Top};
use super::plan::{Chunk, Head, Kind, Plan, Wanted};
use super::source::{Source, split_worksheet};
use super::{abundance, delimited, frame, parquet, workbook};
use crate::base::error::{misuse, quoted, refuse};
use crate::base::memory;
use crate::base::notes::Notes;
use crate::base::option::{GENE_COLUMN, OptionName};
use crate::base::runtime::Progress;
use crate::io::limits::Gathered;
use crate::study::{Decimal, headings, numbers};
use crate::{Matrix, Result, Table, Texts};

/// A table whose header has been read.
pub struct Input {
    /// What messages call it.
    pub name: String,
    pub header: Vec<String>,
    pub kinds: Vec<Kind>,
    pub notes: Notes,
    /// Whether the first column is a named index of pandas.
    pub indexed: bool,
    layout: Layout,
    body: Body,
}

enum Body {
    Text(Box<delimited::Text>),
    Worksheet(workbook::Worksheet),
    Arrow(frame::Rows),
}

/// All rows, laid out like a [`Chunk`].
pub struct Loaded {
    pub text: Vec<Texts>,
    pub numbers: Vec<f64>,
    pub notes: Notes,
}

impl Input {
    fn new<R>((top, rows): (Top, R), body: fn(R) -> Body) -> Self {
        let Top { name, header, kinds, notes, indexed, layout } = top;
        Self { name, header, kinds, notes, indexed, layout, body: body(rows) }
    }

    /// Opens one table. Messages call a frame `what`.
    pub fn open(source: &Source, what: &str, wanted: Wanted) -> Result<Self> {
        match (source, source.paths()) {
            (Source::Frame(frame), _) => Ok(Self::new(frame::open(what, frame)?, Body::Arrow)),
            (_, [path]) => Self::open_file(path, wanted),
            _ => misuse!("{what} must be one file"),
        }
    }

    pub fn open_file(path: &Path, wanted: Wanted) -> Result<Self> {
        let (path, worksheet) = split_worksheet(path);
        let name = bytes::name(path);
        if let Some(frame) = abundance::open(path)? {
            return Ok(Self::new(frame::open(&name, &frame)?, Body::Arrow));
        }
        Ok(match (bytes::open(path)?, worksheet) {
            (Content::Workbook(file), _) => {
                Self::new(workbook::open(&name, file, worksheet, wanted)?, Body::Worksheet)
            }
            (_, Some(title)) => {
                refuse!("{name} is not a workbook, so it has no worksheet '{title}'")
            }
            (Content::Parquet(file), _) => Self::new(parquet::open(name, file)?, Body::Arrow),
            (Content::Text(blocks), _) => {
                Self::new(delimited::open(name, blocks, wanted)?, Body::Text)
            }
        })
    }

    /// The column of gene ids, if the user named one.
    pub fn gene_column(&self, name: Option<&String>) -> Result<Option<usize>> {
        name.map(|name| self.column(name, GENE_COLUMN)).transpose()
    }

    /// The column that the user named with `option`.
    pub fn column(&self, name: &str, option: OptionName) -> Result<usize> {
        match headings::position(self.header.iter().map(String::as_str), name) {
            Some(column) => Ok(column),
            None => refuse!(
                about(option),
                "{option} '{name}' is not in {}; its columns are {}",
                self.name,
                quoted(&self.header)
            ),
        }
    }

    /// What a note calls this kind of file. A frame is none.
    pub fn format(&self) -> Option<&'static str> {
        match &self.body {
            Body::Worksheet(_) => Some("an Excel workbook"),
            Body::Text(_) if self.layout.gct.is_some() => Some("a GCT file"),
            Body::Text(text) => Some(text.format()),
            Body::Arrow(rows) => rows.from_parquet.then_some("a Parquet file"),
        }
    }

    /// The comments and titles above the header.
    pub fn above(&self) -> impl Iterator<Item = &[String]> {
        self.layout.above.iter().map(|row| &row.cells[..])
    }

    /// The first rows of these columns, with NaN for whatever is no number.
    pub fn first_numbers(&self, columns: &[usize], decimal: Option<Decimal>) -> Matrix {
        let cells = self.layout.cells(columns);
        let decimal = decimal.or_else(|| numbers::convention(cells.clone(), b'\t').ok());
        let decimal = decimal.unwrap_or(Decimal::Point);
        let values = match &self.body {
            Body::Arrow(rows) => rows.first_numbers(columns, decimal),
            _ => cells.map(|cell| decimal.parse(cell).unwrap_or(f64::NAN)).collect(),
        };
        Matrix::new(columns.len(), values)
    }

    /// Could what stands as the header be the first row of data?
    pub fn may_lack_header(&self) -> bool {
        !matches!(self.body, Body::Arrow(_))
    }

    /// Takes the first row as data, under these column names.
    pub fn rename_headerless(&mut self, header: Vec<String>) {
        if self.may_lack_header() {
            (self.header, self.layout.body_start) = (header, self.layout.header_start);
        }
    }

    /// Gives `map` the rows in chunks, in parallel, and `fold` its results in order.
    pub fn scan<T: Send>(
        self,
        plan: &Plan,
        progress: &Progress,
        map: impl Fn(Chunk) -> T + Sync,
        mut fold: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<Notes> {
        let Self { name, header, mut notes, layout, body, .. } = self;
        let (head, mut rows) = (Head { name: &name, header: &header, plan, progress }, 0);
        let map = |chunk: Chunk| (chunk.rows, map(chunk));
        let mut fold = |(more, mapped)| {
            rows += more;
            fold(mapped)
        };
        match body {
            Body::Text(text) => text.scan(head, &layout, &mut notes, map, fold)?,
            Body::Worksheet(sheet) => {
                fold(map(sheet.read(head, layout.body_start, &mut notes)?))?
            }
            Body::Arrow(table) => table.scan(head, map, fold)?,
        }
        if let Some(gct) = layout.gct.filter(|gct| gct.genes != rows) {
            refuse!(
                "{name} declares {} rows on line 2 but has {rows}; it is truncated, or that line needs correcting",
                gct.genes
            );
        }
        Ok(notes)
    }

    /// Reads all rows.
    pub fn load(mut self, plan: &Plan, progress: &Progress) -> Result<Loaded> {
        let name = self.name.clone();
        let mut gathered = Gathered::new(&name, plan.text.len());
        let rows = match self.body {
            Body::Arrow(table) => {
                let head = Head { name: &name, header: &self.header, plan, progress };
                let numbers = table.load(head, |pieces| gathered.push(pieces))?;
                return Ok(Loaded { text: gathered.finish(), numbers, notes: self.notes });
            }
            Body::Text(ref mut text) => text.likely_rows(self.header.len()),
            Body::Worksheet(_) => 0,
        };
        // The guess may be too much, when the counts themselves fit.
        let mut numbers = memory::try_with_capacity(rows * plan.numbers.len()).unwrap_or_default();
        let notes = self.scan(plan, progress, identity, |chunk| {
            memory::try_extend(&mut numbers, &chunk.numbers)?;
            gathered.push(chunk.text)
        })?;
        numbers.shrink_to_fit();
        Ok(Loaded { text: gathered.finish(), numbers, notes })
    }

    /// Reads every column that has a name or any content, as text.
    pub fn load_text(self, progress: &Progress) -> Result<(Vec<String>, Loaded)> {
        let useful = |&column: &usize| match self.kinds[column] {
            Kind::Ignored => false,
            kind => kind != Kind::Empty || !self.header[column].is_empty(),
        };
        let columns: Vec<_> = (0..self.header.len()).filter(useful).collect();
        let names = columns.iter().map(|&column| self.header[column].clone()).collect();
        Ok((names, self.load(&Plan::new(columns, Vec::new(), None), progress)?))
    }
}

/// Any small table, with every cell as text and null as the empty string.
pub fn read_text_table(source: &Source) -> Result<Table> {
    let input = Input::open(source, "the table", Wanted::Labels)?;
    let (names, loaded) = input.load_text(&Progress::default())?;
    Ok(names.into_iter().zip(loaded.text).collect())
}

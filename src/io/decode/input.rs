//! Any table, whatever holds it: first its header, then the columns that the caller plans to use.

use std::path::Path;

use super::bytes::{self, Content};
use super::layout::{Opened, Top};
use super::plan::{Keep, Kind, Plan, Wanted};
use super::source::{Source, split_worksheet};
use super::{abundance, delimited, frame, parquet, workbook};
use crate::base::error::{misuse, quoted, refuse};
use crate::base::notes::Notes;
use crate::base::option::OptionName;
use crate::base::pick;
use crate::base::runtime::Progress;
use crate::io::limits::{self, Gathered};
use crate::study::{Decimal, headings, numbers};
use crate::{Matrix, Result, Table, Texts};

pub type Input = Opened<Body>;

/// The rows that have yet to be read.
pub enum Body {
    Text(Box<delimited::Text>),
    Worksheet(workbook::Cells),
    Arrow(frame::Rows),
}

impl Input {
    fn new<R>(opened: Result<(Top, R)>, body: fn(R) -> Body) -> Result<Self> {
        let (Top { name, header, kinds, notes, indexed, format, layout, .. }, rows) = opened?;
        Ok(Self { name, header, kinds, notes, indexed, format, layout, body: body(rows) })
    }

    /// Opens one table. Messages call a frame `what`.
    pub fn open(source: &Source, what: &str, wanted: Wanted) -> Result<Self> {
        match (source, source.paths()) {
            (Source::Frame(frame), _) => Self::new(frame::open(what, frame), Body::Arrow),
            (_, [path]) => Self::open_file(path, wanted),
            _ => misuse!("{what} must be one file"),
        }
    }

    pub fn open_file(path: &Path, wanted: Wanted) -> Result<Self> {
        let (path, worksheet) = split_worksheet(path);
        let name = bytes::name(path);
        if let Some(frame) = abundance::open(path)? {
            return Self::new(frame::open(&name, &frame), Body::Arrow);
        }
        match (bytes::open(path)?, worksheet) {
            (Content::Workbook(file), _) => {
                Self::new(workbook::open(&name, file, worksheet, wanted), Body::Worksheet)
            }
            (_, Some(title)) => refuse!("{name} is no workbook, so it has no worksheet '{title}'"),
            (Content::Parquet(file), _) => Self::new(parquet::open(name, file), Body::Arrow),
            (Content::Text(blocks), _) => Self::new(delimited::open(blocks, wanted), Body::Text),
        }
    }

    /// The column that the user named with `option`, if they did.
    pub fn named(&self, name: &Option<String>, option: OptionName) -> Result<Option<usize>> {
        name.as_ref().map(|name| named(&self.header, name, option, &self.name)).transpose()
    }

    /// Whether a column has a name, and is not to be passed over.
    pub fn is_usable(&self, column: usize) -> bool {
        !self.header[column].is_empty() && self.kinds[column] != Kind::Ignored
    }

    /// The comments and titles above the header.
    pub fn above(&self) -> impl Iterator<Item = &[String]> {
        self.layout.above.iter().map(|row| &row.cells[..])
    }

    /// The first rows of these columns, with NaN for whatever is no number.
    pub fn first_numbers(&self, columns: &[usize], decimal: Option<Decimal>) -> Result<Matrix> {
        let cells = self.layout.cells(columns);
        let decimal = decimal.or_else(|| numbers::convention(cells.clone(), b'\t').ok());
        let decimal = decimal.unwrap_or(Decimal::Point);
        let values = cells.map(|cell| decimal.parse(cell).unwrap_or(f64::NAN));
        match &self.body {
            Body::Arrow(rows) => rows.first_numbers(columns, decimal),
            _ => Ok(Matrix::new(columns.len(), values.collect())),
        }
    }

    /// The first cell below the header of a text or a worksheet.
    pub fn first_id(&self) -> Option<&str> {
        self.layout.cells(&[0]).next()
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

    /// A plan to take the first column as text.
    pub fn plan<'a>(&self, numbers: Vec<usize>, progress: &'a Progress) -> Plan<'a> {
        let (name, header) = (self.name.clone(), self.header.clone());
        Plan { name, header, text: vec![0], numbers, decimal: None, rows: limits::ROWS, progress }
    }

    /// Gives all numbers row after row, and hands `keep` the text as it is read.
    pub fn read(self, plan: &Plan, notes: &mut Notes, keep: Keep) -> Result<Vec<f64>> {
        let (name, layout, mut rows) = (&self.name, &self.layout, 0);
        notes.extend(self.notes);
        let keep = &mut |text: Vec<Texts>| {
            rows += text.first().map_or(0, Texts::len);
            keep(text)
        };
        let (numbers, more) = match self.body {
            Body::Text(text) => text.read(plan, layout, keep)?,
            Body::Worksheet(sheet) => sheet.read(plan, layout, keep)?,
            Body::Arrow(table) => (table.read(plan, keep)?, Notes::default()),
        };
        notes.extend(more);
        if let Some(genes) = layout.gct.map(|gct| gct.genes).filter(|&genes| genes != rows) {
            refuse!(
                "{name} declares {genes} rows on line 2 but has {rows}; it is truncated, or that line needs correcting"
            );
        }
        Ok(numbers)
    }

    /// Gives each column of text, and the numbers row after row.
    pub fn load(self, plan: &Plan, notes: &mut Notes) -> Result<(Vec<Texts>, Vec<f64>)> {
        let mut gathered = Gathered::new(&plan.name, plan.text.len());
        let numbers = self.read(plan, notes, &mut |text| gathered.push(text))?;
        Ok((gathered.finish(), numbers))
    }

    /// Reads every column that has a name or any content, as text.
    pub fn load_text(self, progress: &Progress, notes: &mut Notes) -> Result<Table> {
        let is_filled = |column: usize| matches!(self.kinds[column], Kind::Text | Kind::Number);
        let useful = (0..self.header.len()).filter(|&at| self.is_usable(at) || is_filled(at));
        let plan = Plan { text: useful.collect(), ..self.plan(Vec::new(), progress) };
        Ok(pick(&plan.header, &plan.text).into_iter().zip(self.load(&plan, notes)?.0).collect())
    }
}

/// The column of `table` that the user named with `option`.
pub fn named(header: &[String], name: &str, option: OptionName, table: &str) -> Result<usize> {
    let Some(column) = headings::position(header, name) else {
        let all = quoted(header);
        refuse!(about(option), "{option} '{name}' is not in {table}; its columns are {all}")
    };
    Ok(column)
}

/// Any small table, with every cell as text and null as the empty string.
pub fn read_text_table(source: &Source) -> Result<Table> {
    let input = Input::open(source, "the table", Wanted::Labels)?;
    input.load_text(&Progress::default(), &mut Notes::default())
}

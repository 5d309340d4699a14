//! Finds the header among the first rows of a text or a worksheet, and what its columns hold.

use std::collections::{BTreeMap, HashSet};

use super::plan::{Kind, Wanted};
use crate::Result;
use crate::base::error::refuse;
use crate::base::notes::Notes;
use crate::io::find::names::repeated;
use crate::io::limits;
use crate::study::headings::{marks_header, names_samples, pattern};
use crate::study::numbers::{is_missing, is_number};

/// The header must stand among this many rows that are not comments.
pub const FIRST_ROWS: usize = 40;
/// How far below a title the real header is looked for, and below that the first gene.
const LOOK_AHEAD: usize = 10;
/// The kinds of columns and the decimal mark are judged from about this many cells.
const PREVIEW_CELLS: usize = 10_000;

/// A row that is not empty.
pub struct Row {
    /// Where the row starts: a byte of a text, or the index in a worksheet.
    pub start: usize,
    /// The cells up to the last that holds something.
    pub cells: Vec<String>,
    /// Whether the line is a comment, or describes a GEO series as a whole.
    pub remark: bool,
    /// Whether the separator has cut quoted cells apart.
    pub broken: bool,
}

impl Row {
    /// The row, unless it is empty. `line` is how it starts, before any quotes are removed.
    pub fn new(start: usize, mut cells: Vec<String>, line: &str) -> Option<Self> {
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        let remark = line.starts_with('#') || line.starts_with("!Series_");
        Some(Self { start, cells, remark, broken: false })
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| &**cell).filter(|cell| !cell.is_empty())
    }

    fn has_number(&self) -> bool {
        self.filled().any(is_number)
    }

    fn distinct(&self) -> usize {
        self.filled().collect::<HashSet<_>>().len()
    }
}

/// What stands around the header.
#[derive(Default)]
pub struct Layout {
    /// Comments and titles.
    pub above: Vec<Row>,
    /// The first rows of data.
    preview: Vec<Row>,
    pub header_start: usize,
    pub body_start: usize,
    pub gct: Option<Gct>,
}

impl Layout {
    /// The first cells of these columns, row after row.
    pub fn cells<'a>(&'a self, columns: &'a [usize]) -> impl Iterator<Item = &'a str> + Clone {
        self.preview.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column)))
    }
}

/// A table whose header has been read.
#[derive(Default)]
pub struct Opened<B> {
    /// What messages call it.
    pub name: String,
    pub header: Vec<String>,
    pub kinds: Vec<Kind>,
    pub notes: Notes,
    /// Whether the first column is a named index of pandas.
    pub indexed: bool,
    /// What a note calls this kind of file. A frame is none.
    pub format: Option<&'static str>,
    pub(super) layout: Layout,
    pub(super) body: B,
}

/// All of a table but its rows.
pub type Top = Opened<()>;

/// Reads the first rows. `line` gives the number of the line on which a row starts.
pub fn find(
    name: String,
    mut all: impl Iterator<Item = Row>,
    wanted: Wanted,
    line: impl Fn(usize) -> usize,
) -> Result<Top> {
    let mut rows: Vec<_> = all.by_ref().take(3).collect();
    let gct = Gct::new(&rows).filter(|_| rows.len() == 3);
    let mut cells: usize = rows.iter().map(|row| row.cells.len()).sum();
    for row in all.skip(gct.map_or(0, |gct| gct.sample_rows)) {
        cells += row.cells.len();
        rows.push(row);
        if cells > PREVIEW_CELLS && rows.len() > FIRST_ROWS || cells > 4 * limits::COLUMNS.most {
            break;
        }
    }
    let Some(width) = rows.iter().map(|row| row.cells.len()).max() else {
        refuse!("{name} is empty; check that the step that wrote it finished");
    };
    limits::COLUMNS.check(&name, width)?;
    let mut preview = rows.split_off(1 + if gct.is_some() { 2 } else { header(&rows) });
    let (top, above, mut notes) = (rows.pop().expect("there is a header"), rows, Notes::default());
    if let Some(title) = above.iter().find(|row| !row.remark && gct.is_none()) {
        let (line, title) = (line(top.start), title.cells.join(" "));
        notes.state(format!(
            "{name}: the table starts on line {line}, below '{:.40}'.",
            title.trim()
        ));
    }
    let mut header = name_columns(&top, &preview, &name, &mut notes);
    let kinds_of = |rows: &[Row], width: usize| {
        let rows = &rows[..rows.len().min(5 * FIRST_ROWS)];
        Vec::from_iter((0..width).map(|column| Kind::of(rows.iter().map(|row| row.cell(column)))))
    };
    let mut kinds = kinds_of(&preview, header.len());
    if let Some(gct) = gct.filter(|gct| gct.text_columns.saturating_add(gct.samples) <= kinds.len())
    {
        kinds[..gct.text_columns].fill(Kind::Text);
    } else if wanted == Wanted::Counts {
        let below: Vec<_> = preview.drain(..label_rows(&preview, &kinds)).collect();
        if let Some(labels) = below.first() {
            let line = line(labels.start);
            notes.state(format!(
                "{name}: line {line} holds labels, and was taken as part of the header."
            ));
            kinds = kinds_of(&preview, header.len());
        }
        let upper = above.last().filter(|row| !row.remark && row.filled().count() > 1);
        if !below.is_empty() || upper.is_some() {
            complete(&mut header, &kinds, [upper.filter(|_| below.is_empty()), below.first()]);
        }
    }
    let body_start = preview.first().map_or(usize::MAX, |row| row.start);
    let layout = Layout { above, preview, header_start: top.start, body_start, gct };
    Ok(Top { name, header, kinds, notes, layout, ..Top::default() })
}

/// The width that most cells' rows have.
pub fn usual(widths: impl Iterator<Item = usize>) -> usize {
    let mut cells = BTreeMap::new();
    widths.for_each(|width| *cells.entry(width).or_insert(0) += width);
    cells.into_iter().max_by_key(|&(_, cells)| cells).map_or(0, |(width, _)| width)
}

/// The index of the header, below any comments, titles and export details.
fn header(rows: &[Row]) -> usize {
    let typical = usual(
        rows.iter().filter(|row| !row.remark).take(FIRST_ROWS).map(|row| row.filled().count()),
    );
    let fits = |row: &Row| {
        let (filled, width) = (row.filled().count(), row.cells.len());
        // R leaves out the first name, and htseq-count leaves the first few empty.
        let short = filled + 1 == typical && width > 1;
        let indented =
            width >= typical && row.cells[..width - filled].iter().all(|cell| cell.is_empty());
        let gappy = width > 2 && 2 * filled > typical && row.filled().any(marks_header);
        filled >= typical || short || indented || gappy
    };
    let Some(mut first) = rows.iter().position(|row| !row.remark && fits(row)) else { return 0 };
    // Where there is no header, a first gene with few attributes is no title.
    let last = rows[first].cells.len() - 1;
    let is_data =
        |row: &Row| !row.remark && row.cells.len() == last + 1 && is_number(row.cell(last));
    if is_data(&rows[first]) && !marks_header(rows[first].cell(0)) {
        first -= rows[..first].iter().rev().take_while(|row| is_data(row)).count();
    }
    if let Some(above) = rows[..first].last()
        && above.remark
        && above.cells.len() == rows[first].cells.len()
        && !rows[first].filled().any(marks_header)
        && (rows[first].has_number() && above.cells.len() > 2 || above.filled().any(marks_header))
    {
        return first - 1;
    }
    // Rows of details or of group names have fewer distinct cells than the names below them.
    let (mut most, marked) = (rows[first].distinct(), rows[first].filled().any(marks_header));
    for (index, row) in rows.iter().enumerate().skip(first + 1).take(LOOK_AHEAD) {
        let distinct = row.distinct();
        let outdoes = match (marked, row.filled().any(marks_header)) {
            (false, true) if names_samples(&row.cells[0]) => distinct >= most,
            (_, true) => distinct > most,
            (false, false) => distinct > most + 1,
            (true, false) => false,
        };
        if outdoes && !row.remark && !row.has_number() {
            return index;
        }
        most = most.max(distinct);
    }
    first
}

/// How many of the first rows hold units or groups, where the rows below them hold numbers.
fn label_rows(body: &[Row], kinds: &[Kind]) -> usize {
    let ids = kinds.iter().position(|&kind| kind != Kind::Empty).unwrap_or(0);
    let counts = Vec::from_iter((ids + 1..kinds.len()).filter(|&at| kinds[at] == Kind::Number));
    let has_count = |row: &Row| counts.iter().any(|&column| is_number(row.cell(column)));
    let Some(first_gene) = body.iter().take(LOOK_AHEAD).position(has_count) else { return 0 };
    // A gene whose counts are missing, or are a spreadsheet's errors, is still a fault.
    let is_label = |cell: &str| !is_missing(cell) && !cell.starts_with('#');
    let labels = |row: &&Row| {
        let (id, words) =
            (row.cell(ids), counts.iter().filter(|&&column| is_label(row.cell(column))).count());
        pattern(id) != pattern(body[first_gene].cell(ids))
            && (words > 1 || marks_header(id) || !id.contains(char::is_alphanumeric))
    };
    body[..first_gene].iter().take_while(labels).count()
}

/// Completes a header from the row above or below it. Where the names of numbers repeat, or are
/// left out under a merged cell, each is joined from both rows, as `c1` and `reads` to `c1 reads`.
fn complete(header: &mut [String], kinds: &[Kind], [upper, lower]: [Option<&Row>; 2]) {
    let numeric: Vec<_> =
        (1..header.len()).filter(|&column| kinds[column] == Kind::Number).collect();
    let named = numeric.iter().map(|&column| &header[column]).skip_while(|name| name.is_empty());
    let named: Vec<_> = named.collect();
    let unclear = repeated(&named).is_some() || lower.is_some() && named.contains(&&String::new());
    let mut merged = String::new();
    for (column, name) in header.iter_mut().enumerate() {
        let [top, bottom] = [upper, lower].map(|row| row.map_or(&**name, |row| row.cell(column)));
        if column > 0 && !top.is_empty() {
            merged = top.into();
        }
        if unclear && numeric.binary_search(&column).is_ok() {
            *name = format!("{merged} {bottom}").trim().into();
        } else if name.is_empty() {
            *name = bottom.into();
        }
    }
}

/// One name for each column, which is empty where the header gives none.
fn name_columns(header: &Row, body: &[Row], input: &str, notes: &mut Notes) -> Vec<String> {
    let mut names = header.cells.clone();
    if header.remark {
        names[0] = names[0].trim_start_matches(['#', ' ']).to_owned();
    }
    let widths = || body.iter().filter(|row| !row.remark).map(|row| row.cells.len());
    let width = usual(widths());
    let usual_rows = widths().filter(|&other| other == width).count();
    // One long row is a fault in that row, not a column.
    if width <= names.len() || 2 * usual_rows <= widths().count() {
        return names;
    }
    let cells = |column: usize| {
        body.iter().filter_map(move |row| row.cells.get(column)).map(|cell| &**cell)
    };
    let kind = |column: usize| Kind::of(cells(column));
    let ids_last =
        kind(0) == Kind::Number && kind(width - 1) == Kind::Text && kind(width - 2) == Kind::Number;
    // Before a column that is named for ids, row names are row numbers or the ids again.
    let has_row_names = !marks_header(&names[0]) && !ids_last
        || kind(0) == Kind::Number && kind(1) == Kind::Text
        || cells(0).eq(cells(1))
        || cells(0).zip(1..).all(|(cell, row)| cell.parse() == Ok(row));
    if width == names.len() + 1 && !names[0].is_empty() && has_row_names {
        notes.state(format!("{input}: the header is one name short, as R writes it, so the first column holds row names."));
        names.insert(0, String::new());
    }
    names.resize(width, String::new());
    names
}

/// What the first two lines of a GCT file declare.
#[derive(Clone, Copy)]
pub struct Gct {
    pub genes: usize,
    samples: usize,
    /// The ids and what describes them.
    text_columns: usize,
    /// Rows below the header that describe samples (version 1.3).
    pub sample_rows: usize,
}

impl Gct {
    pub fn new(rows: &[Row]) -> Option<Self> {
        let [version, sizes, ..] = rows else { return None };
        let sizes: Vec<usize> =
            sizes.filled().map(|size| size.parse().ok()).collect::<Option<_>>()?;
        let (genes, samples, descriptions, sample_rows) = match (&*version.cells[0], &sizes[..]) {
            ("#1.2", &[genes, samples]) => (genes, samples, 1, 0),
            ("#1.3", &[genes, samples, columns, rows]) => (genes, samples, columns, rows),
            _ => return None,
        };
        Some(Self { genes, samples, text_columns: descriptions.saturating_add(1), sample_rows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_is_found_among_titles_and_units() {
        for (text, header) in [
            ("My study|# note|id,a,b|g1,1,2", "id,a,b"),
            ("a,b|g1,1,2|g2,3,4", ",a,b"),
            ("#id,a,b|g1,1,2", "id,a,b"),
            ("id,a,,b,|,count,TPM,count,TPM|g1,1,2,3,4", "id,a count,a TPM,b count,b TPM"),
        ] {
            let row =
                |(at, line)| Row::new(at, str::split(line, ',').map(Into::into).collect(), line);
            let rows = text.split('|').enumerate().filter_map(row);
            let top = find("".into(), rows, Wanted::Counts, |at| at).unwrap();
            assert_eq!(top.header.join(","), header);
        }
    }
}

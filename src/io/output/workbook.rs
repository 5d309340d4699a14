//! Writes Excel workbooks, in which text stays text.

use std::collections::HashSet;
use std::path::Path;

use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use crate::base::error::refuse;
use crate::{Column, Result, Table};

/// Excel's limits. The header takes one of its rows.
const MOST_ROWS: usize = 1_048_575;
const MOST_COLUMNS: usize = 16_384;
const LONGEST_CELL: usize = 32_767;
const LONGEST_NAME: usize = 31;
/// Widths of columns, in characters. A column called `text` holds paragraphs, and wraps them.
const NARROWEST: usize = 12;
const WIDEST: usize = 40;
const PARAGRAPH: usize = 110;

type Written<T> = std::result::Result<T, XlsxError>;

/// Refuses a table that Excel would cut short.
pub(super) fn check(path: &Path, table: &Table) -> Result<()> {
    let cells = table.texts().flat_map(|(_, cells)| cells.iter());
    let longest = cells.filter(|cell| cell.len() > LONGEST_CELL).map(length).max().unwrap_or(0);
    let sizes = [
        (table.height(), MOST_ROWS, "rows"),
        (table.columns().len(), MOST_COLUMNS, "columns"),
        (longest, LONGEST_CELL, "characters in one cell"),
    ];
    match sizes.into_iter().find(|(size, most, _)| size > most) {
        Some((size, most, unit)) => refuse!(
            "cannot write {}: a table has {size} {unit}, and Excel holds {most}; write .tsv or .parquet instead",
            path.display()
        ),
        None => Ok(()),
    }
}

pub(super) fn to_bytes(title: &str, sheets: &[(String, Table)]) -> Written<Vec<u8>> {
    let mut workbook = Workbook::new();
    // With the time of writing, no two runs would give the same bytes.
    let created = ExcelDateTime::from_ymd(2000, 1, 1)?;
    workbook.set_properties(&DocProperties::new().set_title(title).set_creation_datetime(&created));
    // Excel keeps this name for itself.
    let mut taken = HashSet::from(["history".to_owned()]);
    for (name, table) in sheets {
        fill(workbook.add_worksheet().set_name(free_name(name, &mut taken))?, table)?;
    }
    workbook.save_to_buffer()
}

fn fill(sheet: &mut Worksheet, table: &Table) -> Written<()> {
    // In a cell of this format, `SEPT2` stays text even when it is edited.
    let text = Format::new().set_num_format("@");
    let (heading, paragraph) = (text.clone().set_bold(), text.clone().set_text_wrap());
    for ((name, cells), column) in table.columns().iter().zip(0..) {
        sheet.write_string_with_format(0, column, name, &heading)?;
        let widest = table.text(name).and_then(|cells| cells.iter().map(length).max()).unwrap_or(0);
        let wraps = name == "text" && widest > WIDEST;
        let format = if wraps { &paragraph } else { &text };
        // The filter's button takes three characters.
        let width =
            widest.max(length(name) + 3).clamp(NARROWEST, if wraps { PARAGRAPH } else { WIDEST });
        sheet.set_column_width(column, width as f64 + 1.0)?;
        for (index, row) in (0..table.height()).zip(1..) {
            match cells {
                Column::Number(cells) if cells[index].is_nan() => continue,
                Column::Number(cells) => sheet.write_number(row, column, cells[index]),
                Column::Integer(cells) => sheet.write_number(row, column, cells[index] as f64),
                Column::Flag(cells) => sheet.write_boolean(row, column, cells[index]),
                Column::Text(cells) => sheet.write_with_format(row, column, &cells[index], format),
            }?;
        }
    }
    let last = table.columns().len().saturating_sub(1) as u16;
    sheet.set_freeze_panes(1, 1)?.autofilter(0, 0, table.height() as u32, last).map(drop)
}

/// The length of text as Excel counts it.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// The nearest name that Excel allows and no other sheet has, in any case.
fn free_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let mut name =
        wanted.replace(|letter: char| "[]:*?/\\".contains(letter) || letter.is_control(), "_");
    let spell = |copy: usize| {
        let ending = if copy == 1 { String::new() } else { format!(" ({copy})") };
        while length(&name) + ending.len() > LONGEST_NAME {
            name.pop();
        }
        let start = name.trim_matches(['\'', ' ']);
        format!("{}{ending}", if start.is_empty() { "Sheet" } else { start })
    };
    (1..).map(spell).find(|name| taken.insert(name.to_lowercase())).expect("some number is free")
}

#[cfg(test)]
mod tests {
    #[test]
    fn worksheets_get_names_that_excel_allows() {
        let (mut taken, long) = (Default::default(), "x".repeat(40));
        let names = ["a/b", "A:B", "''", &long].map(|name| super::free_name(name, &mut taken));
        assert_eq!(names, ["a_b", "A_B (2)", "Sheet", &long[..31]]);
    }
}

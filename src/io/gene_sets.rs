//! Gene sets by the name of a built-in collection, or in a GMT or GMX file or any table of genes and
//! terms; and plain lists of genes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::find::folders::file_name;
use super::{Source, read_text, read_text_table};
use crate::base::Choice;
use crate::base::error::{misuse, refuse};
use crate::study::genes::{BuiltIn, Collection, GeneSet, Ontology};
use crate::study::headings;
use crate::study::numbers::are_row_numbers;
use crate::{Result, Table, Texts};

/// So many lines tell a table from a GMT file.
const FIRST_LINES: usize = 1000;
/// GMT lines with no more fields than this would all hold sets of one or two genes.
const NARROW: usize = 4;
/// What R and pandas write over a column that has no name.
const BLANK_HEADINGS: [&str; 3] = ["x", "V1", "0"];

/// The collections that these names, files and frames hold. What is named twice is read once.
pub fn read(sources: &[Source]) -> Result<Vec<Collection>> {
    if sources.is_empty() {
        misuse!([GENE_SETS], "{GENE_SETS} needs a file or the name of a built-in collection");
    }
    let mut seen = HashSet::new();
    let distinct = sources.iter().filter(|one| one.paths().is_empty() || seen.insert(one.paths()));
    let read_one = |source: &Source| match source.paths() {
        [path] => {
            built_in(path).map(Collection::BuiltIn).map_or_else(|| read_file(source, path), Ok)
        }
        _ => read_table(source, Collection::UNNAMED.to_owned()),
    };
    distinct.map(read_one).collect()
}

/// The files among these sources.
pub fn files(sources: &[Source]) -> Vec<PathBuf> {
    let paths = sources.iter().flat_map(Source::paths);
    paths.filter(|path| built_in(path).is_none()).cloned().collect()
}

fn built_in(path: &Path) -> Option<BuiltIn> {
    BuiltIn::ALL.iter().copied().find(|known| path.as_os_str() == known.word())
}

fn read_file(source: &Source, path: &Path) -> Result<Collection> {
    let (name, shown) = (file_name(path), path.display());
    if !path.exists() && path.extension().is_none() && name != "-" {
        let all = Vec::from_iter(BuiltIn::ALL.iter().map(|known| known.word())).join(", ");
        refuse!(
            "there is no file or built-in collection named '{shown}'; the collections are {all}"
        );
    }
    let lower_case = name.to_lowercase();
    let extension = lower_case.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    let text = match read_text(path) {
        Ok(text) => text,
        // Workbooks and Parquet files are no text. Of any other file, that reader has the same complaint.
        Err(_) if path.is_file() || !path.exists() => return read_table(source, name),
        Err(error) => return Err(error),
    };
    let is_content = |line: &&str| !line.trim().is_empty() && !line.starts_with(['#', '!']);
    let first = Vec::from_iter(text.lines().filter(is_content).take(FIRST_LINES).map(fields));
    let is_blank = |line: &Vec<&str>| line.iter().all(|field| field.eq_ignore_ascii_case("na"));
    let sets = match extension {
        _ if first.is_empty() => refuse!("{shown} holds no gene sets"),
        _ if extension == "gmx" || first.get(1).is_some_and(is_blank) => gmx(&text),
        "gmt" => gmt(&text, path)?,
        _ if first.iter().all(|line| line.len() < 2) => return read_table(source, name),
        _ if is_table(&first) => return Ok(Collection::Table { name, text }),
        _ => gmt(&text, path)?,
    };
    Ok(Collection::Sets { name, sets })
}

fn fields(line: &str) -> Vec<&str> {
    line.split('\t').map(GeneSet::unquoted).collect()
}

/// Are these lines no GMT file, in which each has a name of its own and only genes from the third field on?
fn is_table(lines: &[Vec<&str>]) -> bool {
    let is_no_gene = |field: &&str| {
        Ontology::ids_in(field).next().is_some()
            || field.contains("://")
            || field.matches([',', ';']).count() > 1
    };
    let is_heading = |field: &&str| {
        headings::names_genes(field)
            || headings::key(field).starts_with("gene") && !field.contains(char::is_numeric)
    };
    // Titles and notes aside, a table's rows are of one width, and more than its columns.
    let width = lines[lines.len() / 2].len();
    let rows = Vec::from_iter(lines.iter().filter(|line| line.len() == width));
    let is_grid = rows.len() > width && 5 * rows.len() >= 4 * lines.len();
    let names_repeat =
        4 * HashSet::<_>::from_iter(rows.iter().map(|row| row[0])).len() < 3 * rows.len();
    lines.iter().all(|line| line.len() <= 2)
        || lines.iter().any(|line| line[0].is_empty())
        || lines.iter().any(|line| line.iter().skip(2).any(is_no_gene))
        || is_grid && (width <= NARROW || names_repeat || rows[0].iter().any(is_heading))
}

/// On each line a name, a description and genes, with tabs between them.
fn gmt(text: &str, path: &Path) -> Result<Vec<GeneSet>> {
    let mut sets = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let mut fields = line.splitn(3, '\t');
        match (fields.next().map(GeneSet::unquoted), fields.next().map(GeneSet::unquoted)) {
            _ if line.trim().is_empty() || line.starts_with('#') => {}
            (Some(name), Some(description)) if !name.is_empty() => {
                let genes = fields.next().unwrap_or_default().into();
                sets.push(GeneSet::from_fields(name.into(), genes).described(description));
            }
            _ => refuse!(
                "{}, line {}: a GMT line needs a name, a description and genes, with tabs between them",
                path.display(),
                index + 1
            ),
        }
    }
    Ok(sets)
}

/// The same with a column for each set.
fn gmx(text: &str) -> Vec<GeneSet> {
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let lines = Vec::from_iter(lines.map(fields));
    let set = |(column, name): (usize, &&str)| {
        let mut cells = lines[1..].iter().map(|line| line.get(column).copied().unwrap_or_default());
        let description = cells.next().unwrap_or_default();
        let genes = Vec::from_iter(cells.filter(|gene| !gene.is_empty())).join("\t");
        GeneSet::from_fields(name.to_string(), genes).described(description)
    };
    let mut sets = Vec::from_iter(lines[0].iter().enumerate().map(set));
    sets.retain(|set| !set.name.is_empty());
    sets
}

/// Any other table. Its header becomes its first row, because many such tables have none.
fn read_table(source: &Source, name: String) -> Result<Collection> {
    let table = read_text_table(source)?;
    let columns = text_columns(&table);
    let line = |row: usize| {
        let cells =
            columns.iter().map(|&(name, cells)| if row == 0 { name } else { &cells[row - 1] });
        Vec::from_iter(cells.map(|cell| cell.replace(char::is_control, " "))).join("\t") + "\n"
    };
    Ok(Collection::Table { name, text: (0..=table.height()).map(line).collect() })
}

/// The columns, but for one that only numbers the rows, as R and pandas write it.
fn text_columns(table: &Table) -> Vec<(&str, &Texts)> {
    let columns = Vec::from_iter(table.texts());
    columns[usize::from(columns.len() > 1 && are_row_numbers(columns[0].1.iter()))..].into()
}

/// A table of genes. In a file of one column or one row, what is no heading is a gene.
pub fn read_list(source: &Source) -> Result<Table> {
    let table = read_text_table(source)?;
    let columns = text_columns(&table);
    if source.paths().is_empty() || columns.len() > 1 && table.height() > 0 {
        return Ok(columns.into_iter().map(|(name, cells)| (name, cells.clone())).collect());
    }
    let is_gene = |name: &&str| {
        !(headings::names_genes(name) || BLANK_HEADINGS.contains(name) || name.contains(' '))
    };
    let first = columns.iter().map(|&(name, _)| name).filter(is_gene);
    let ids = first.chain(columns.iter().flat_map(|(_, cells)| cells.iter()));
    Ok(Table::default().with("gene_id", Texts::from_iter(ids)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_table_of_terms_is_told_from_a_gmt_file() {
        for (text, is_table) in
            [("a,x,G1,G2|b,x,G3", false), ("G1,a|G2,a", true), ("G1,x,GO:0006412", true)]
        {
            let lines = Vec::from_iter(text.split('|').map(|line| line.split(',').collect()));
            assert_eq!(super::is_table(&lines), is_table, "{text}");
        }
    }
}

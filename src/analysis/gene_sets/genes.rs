//! The genes that sets are tested among: those of a result, typed or read back as text, or of a list.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use crate::Texts;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::{group, pick};
use crate::study::genes::{IdIndex, label, name_column, names};
use crate::study::numbers::{convention, is_missing, is_number};
use crate::study::{Decimal, headings, unversioned};
use crate::{Column, Comparison, Result, Table};

// Headings, without their case, spaces and signs.
const LENGTH_HEADINGS: [&str; 2] = ["length", "genelength"];

/// The tested genes of a result, or the background of a list.
pub struct Genes<'a> {
    pub(super) table: &'a Table,
    /// Their rows in the table.
    pub(super) rows: Vec<usize>,
    /// One for each row of the table, and NaN where unknown.
    lengths: Option<Vec<f64>>,
    /// Whether each row is in the list, which then takes the place of the table's calls.
    listed: Option<Vec<bool>>,
    pub(super) notes: Notes,
}

impl<'a> Genes<'a> {
    /// From a table with the columns of `compare` or of DESeq2.
    pub fn of_table(table: &'a Table) -> Result<Self> {
        let evidence =
            evidence(table).map(|name| numbers(table, name)).collect::<Result<Vec<_>>>()?;
        if evidence.is_empty() {
            refuse!(
                [BACKGROUND],
                "the results have no column 'pvalue' or 'padj'; their columns are {}. A plain list of \
                 genes needs {BACKGROUND}, with all the genes that were measured",
                quoted(table.columns().iter().map(|(name, _)| name))
            );
        }
        let tested = |row: &usize| evidence.iter().any(|values| !values[*row].is_nan());
        let rows: Vec<_> = (0..table.height()).filter(tested).collect();
        if rows.is_empty() {
            refuse!(
                "no gene in the results has a pvalue or a padj; give the table that compare wrote"
            );
        }
        Ok(Self::of_rows(table, rows))
    }

    /// These rows of a table, in this order.
    pub fn of_rows(table: &'a Table, rows: Vec<usize>) -> Self {
        let lengths = heading(table, &LENGTH_HEADINGS).and_then(|name| numbers(table, name).ok());
        Self { table, rows, lengths, listed: None, notes: Notes::default() }
    }

    /// Takes these rows of the table as the list of genes, in place of those that were called.
    #[must_use]
    pub fn with_listed_rows(self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut listed = vec![false; self.table.height()];
        rows.into_iter().for_each(|row| listed[row] = true);
        Self { listed: Some(listed), ..self }
    }

    /// A list of genes, among the tested genes of a result or among all the rows of any other table.
    pub fn of_list(list: &Table, background: &'a Table) -> Result<Self> {
        let mut genes = match evidence(background).next() {
            Some(_) => Self::of_table(background)?,
            None => {
                let ids = id_columns(background, None)?[0].1;
                let mut rows = group(ids.iter()).0;
                rows.retain(|&row| !ids[row].is_empty());
                Self::of_rows(background, rows)
            }
        };
        let mut is_background = vec![false; background.height()];
        genes.rows.iter().for_each(|&row| is_background[row] = true);
        let columns = id_columns(background, None)?;
        let indexes = Vec::from_iter(columns.iter().map(|(_, ids)| IdIndex::new(ids)));
        let row = |id: &str| {
            indexes.iter().flat_map(|index| index.rows(id, true)).find(|&row| is_background[row])
        };
        // A file without headings has a gene in their place, and may have many genes on each line.
        let found = |(_, ids): &(&str, &Texts)| ids.iter().filter(|id| row(id).is_some()).count();
        let candidates = id_columns(list, None)?.into_iter().rev();
        let (heading, own) = candidates.max_by_key(found).expect("a table has a column of ids");
        let mut ids = Vec::from_iter(own.iter());
        if row(heading).is_some() {
            ids.insert(0, heading);
            for (first, cells) in
                list.texts().filter(|&(first, _)| first != heading && !is_number(first))
            {
                let cells = cells.iter().chain([first]).filter(|id| !id.is_empty());
                if 2 * cells.clone().filter(|id| row(id).is_some()).count() > cells.clone().count()
                {
                    ids.extend(cells);
                }
            }
        }
        let ids = ids.iter().copied().filter(|id| !id.is_empty());
        let absent = Vec::from_iter(ids.clone().filter(|id| row(id).is_none()));
        let (count, all) = (absent.len(), ids.clone().count());
        if 2 * count > all {
            refuse!(
                [BACKGROUND],
                "{BACKGROUND} lacks {count} of the {all} listed genes, such as {}; it has {}. Give all \
                 the genes that were measured, with the same kind of id as the list",
                quoted(&absent[..count.min(3)]),
                quoted(columns[0].1.iter().take(3))
            );
        }
        if count > 0 {
            genes.notes.warn(format!(
                "The background lacks {count} of the {all} listed genes, which were left out: {}.",
                quoted(absent)
            ));
        }
        Ok(genes.with_listed_rows(ids.filter_map(row)))
    }

    /// Is this a plain list with its background?
    pub(super) fn is_list(&self) -> bool {
        self.listed.is_some()
    }

    /// From a comparison, which may also know lengths from its quantifier.
    pub fn of_comparison(comparison: &'a Comparison) -> Result<Self> {
        let mut genes = Self::of_table(&comparison.table)?;
        if let Some(lengths) = &comparison.study.counts.lengths {
            let mean = |row: &[f64]| row.iter().sum::<f64>() / row.len() as f64;
            genes.lengths = Some(lengths.rows().map(mean).collect());
        }
        Ok(genes)
    }

    /// Takes lengths from a table, if given: ids first, then `length`, `Length` or the second column.
    pub fn with_lengths(mut self, given: Option<&Table>) -> Result<Self> {
        let Some(given) = given else { return Ok(self) };
        let [(first, Column::Text(ids)), (second, _), ..] = given.columns() else {
            refuse!("the gene lengths need two columns: gene ids, then lengths");
        };
        let column = heading(given, &LENGTH_HEADINGS).unwrap_or(second);
        let ids = given.text(second).filter(|_| column == first).unwrap_or(ids);
        let values = numbers(given, column)?;
        let mut known: HashMap<_, _> = ids.iter().map(unversioned).zip(values).collect();
        // A file without headings has a gene in their place.
        known.extend(second.parse().ok().map(|length: f64| (unversioned(first), length)));
        let gene_ids = id_columns(self.table, None)?[0].1;
        let length = |id: &str| known.get(unversioned(id)).copied().unwrap_or(f64::NAN);
        let lengths: Vec<_> = gene_ids.iter().map(length).collect();
        let unknown: Vec<_> = self.rows.iter().filter(|&&row| lengths[row].is_nan()).collect();
        if 2 * unknown.len() > self.rows.len() {
            refuse!(
                "most tested genes have no length, such as {}; the lengths are for {}. Use the same kind of id",
                quoted(unknown.iter().map(|&&row| &gene_ids[row])),
                quoted(ids.iter())
            );
        }
        self.lengths = Some(lengths);
        Ok(self)
    }

    /// The length of the gene in each row of the table, and NaN where unknown.
    pub(crate) fn lengths(&self) -> Option<&[f64]> {
        self.lengths.as_deref()
    }

    /// Refuses a table that stacks several comparisons, in which each gene would count many times.
    pub(super) fn check_distinct(&self) -> Result<()> {
        let ids = id_columns(self.table, None)?[0].1;
        let mut seen = HashSet::with_capacity_and_hasher(self.rows.len(), RandomState::default());
        if let Some(id) = self.rows.iter().map(|&row| &ids[row]).find(|id| !seen.insert(*id)) {
            refuse!("the results have several rows for '{id}'; keep the rows of one comparison");
        }
        Ok(())
    }

    /// Each tested gene's name, or else its id.
    pub(super) fn labels(&self) -> Result<Vec<&'a str>> {
        let (ids, names) = (id_columns(self.table, None)?[0].1, names(self.table));
        Ok(self.rows.iter().map(|&row| label(ids, names, row)).collect())
    }

    /// The tested genes' values in one column.
    pub(super) fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        Ok(pick(&numbers(self.table, name)?, &self.rows))
    }

    /// Whether each tested gene was called. `fdr` serves tables that do not say.
    pub(super) fn called(&self, fdr: f64, notes: &mut Notes) -> Result<Vec<bool>> {
        if let Some(listed) = &self.listed {
            return Ok(pick(listed, &self.rows));
        }
        if self.table.column("significant").is_some() {
            return Ok(self.numbers("significant")?.iter().map(|&flag| flag > 0.0).collect());
        }
        notes.state(format!("With no 'significant' column, genes were called at padj < {fdr}."));
        Ok(self.numbers("padj")?.iter().map(|&adjusted| adjusted < fdr).collect())
    }

    /// The tested genes' fold changes, unless there are none, as in a list or after a joint test.
    pub(super) fn changes(&self) -> Result<Option<Vec<f64>>> {
        if self.is_list() || self.table.column("log2FoldChange").is_none() {
            return Ok(None);
        }
        let changes = self.numbers("log2FoldChange")?;
        Ok(changes.iter().any(|change| !change.is_nan()).then_some(changes))
    }
}

/// The column that the user named, or else those that may hold ids, the genes' own first.
pub(super) fn id_columns<'a>(
    table: &'a Table,
    named: Option<&'a str>,
) -> Result<Vec<(&'a str, &'a Texts)>> {
    let all = || table.columns().iter().map(|(name, _)| name.as_str());
    let first = all().find(|&name| name == "gene_id").or(all().next()).unwrap_or("gene_id");
    let others = all().filter(|&name| {
        name != first && (headings::names_genes(name) || Some(name) == name_column(table))
    });
    let names =
        named.map_or_else(|| [first].into_iter().chain(others).collect(), |name| vec![name]);
    let columns: Vec<_> =
        names.iter().filter_map(|&name| Some((name, table.text(name)?))).collect();
    if columns.is_empty() { missing(table, names[0]) } else { Ok(columns) }
}

/// The columns that tell which genes were tested.
fn evidence(table: &Table) -> impl Iterator<Item = &'static str> {
    ["pvalue", "padj"].into_iter().filter(|name| table.column(name).is_some())
}

/// The column that has the earliest of these headings.
fn heading<'a>(table: &'a Table, keys: &[&str]) -> Option<&'a str> {
    let names = || table.columns().iter().map(|(name, _)| name.as_str());
    keys.iter().find_map(|key| names().find(|name| headings::key(name) == *key))
}

/// A column of any type as numbers, with true as one and an empty cell as NaN.
fn numbers(table: &Table, name: &str) -> Result<Vec<f64>> {
    let cells = table.text(name).into_iter().flat_map(Texts::iter);
    let decimal = convention(cells, b'\t').unwrap_or(Decimal::Point);
    let parse = |(row, cell): (usize, &str)| match cell.trim() {
        text if is_missing(text) => Ok(f64::NAN),
        "true" | "True" | "TRUE" => Ok(1.0),
        "false" | "False" | "FALSE" => Ok(0.0),
        text => match decimal.parse(text).or_else(|| text.parse().ok()) {
            Some(number) => Ok(number),
            None => refuse!("row {} of column '{name}' needs a number, not '{cell}'", row + 1),
        },
    };
    match table.column(name) {
        Some(Column::Number(cells)) => Ok(cells.to_vec()),
        Some(Column::Integer(cells)) => Ok(cells.iter().map(|&cell| cell as f64).collect()),
        Some(Column::Flag(cells)) => Ok(cells.iter().map(|&cell| f64::from(cell)).collect()),
        Some(Column::Text(cells)) => cells.iter().enumerate().map(parse).collect(),
        None => missing(table, name),
    }
}

fn missing<T>(table: &Table, name: &str) -> Result<T> {
    let names = quoted(table.columns().iter().map(|(name, _)| name));
    refuse!("the results have no column '{name}'; their columns are {names}")
}

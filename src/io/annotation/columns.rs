//! The user's names and descriptions of genes, joined to the counts.

use super::gff;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::io::decode::gff::is_gff;
use crate::io::decode::input::read_text_table;
use crate::io::decode::source::Source;
use crate::io::join::wide::typed;
use crate::study::genes::{IdIndex, name_column};
use crate::study::{Counts, headings};
use crate::{Result, Table, Texts};

/// Columns of text that describe genes.
pub struct Annotation {
    name: String,
    table: Table,
    is_gff: bool,
}

impl Annotation {
    pub fn read(source: &Source, progress: &Progress) -> Result<Self> {
        let path = source.paths().first();
        let name = path.map_or("the annotation".to_owned(), |path| path.display().to_string());
        let gff = path.filter(|path| is_gff(path));
        let table =
            gff.map_or_else(|| read_text_table(source), |path| gff::read(path, progress))?;
        Ok(Self { name, table, is_gff: gff.is_some() })
    }

    /// Adds the columns to the counts, whose rows are of the genes `ids`. Where both have a cell of one name, the annotation's wins.
    pub fn attach(&self, ids: &Texts, counts: &mut Counts, notes: &mut Notes) -> Result<()> {
        let name = &self.name;
        let table = self.with_headings(ids);
        let columns: Vec<_> = table.texts().collect();
        if columns.len() < 2 || table.height() == 0 {
            refuse!("{name} needs a row for each gene, with its id and its name or description");
        }
        let all = Vec::from_iter(0..ids.len());
        let may_hold_ids = |&(index, (heading, _)): &(usize, &(&str, _))| {
            index == 0 || headings::names_genes(heading) || headings::key(heading).ends_with("id")
        };
        let matches = columns.iter().enumerate().filter(may_hold_ids).map(|(index, (_, cells))| {
            let rows = IdIndex::new(cells).first_rows(ids, &all);
            (rows.iter().flatten().count(), index, rows)
        });
        let (found, key, rows) =
            matches.rev().max_by_key(|one| one.0).expect("the first column is tried");
        if found == 0 {
            refuse!(
                [ANNOTATION],
                "{name} has none of the genes: its ids are such as {}, and those of the counts such as {}. Give \
                 {ANNOTATION} the file that the reads were counted against",
                quoted(columns[0].1.iter().take(3)),
                quoted(ids.iter().take(3))
            );
        }
        let mut others = table.names().filter(|&heading| heading != columns[key].0);
        let plain_name =
            || others.find(|heading| ["name", "gene"].contains(&&*headings::key(heading)));
        let names = name_column(&table).or_else(plain_name);
        let before = &counts.annotation;
        let mut joined = before.columns().to_vec();
        for (index, &(heading, cells)) in columns.iter().enumerate() {
            let is_name = Some(heading) == names;
            let is_key = index == key && !is_name || self.is_gff && gff::KEYS.contains(&heading);
            if is_key || heading.is_empty() {
                continue;
            }
            let old = if is_name { name_column(before).unwrap_or("gene_name") } else { heading };
            let cell = |gene: usize| {
                // `nan` and `na` are genes of the fly.
                let given = rows[gene].map(|row| &cells[row]);
                let given = given.filter(|cell| !["", "NA", "#N/A"].contains(cell));
                given.or_else(|| Some(&before.text(old)?[gene])).unwrap_or("")
            };
            let cells = Texts::from_iter((0..ids.len()).map(cell));
            if cells.iter().any(|cell| !cell.is_empty()) {
                let heading = if is_name { "gene_name" } else { heading };
                joined.retain(|(other, _)| other != old && other != heading);
                joined.push((heading.to_owned(), typed(heading, cells)));
            }
        }
        let sentence = format!("{name} describes {found} of the {} genes.", ids.len());
        let report = if 2 * found < ids.len() { &mut notes.warnings } else { &mut notes.facts };
        report.push(sentence);
        counts.annotation = joined.into_iter().collect();
        Ok(())
    }

    /// A table without headings, such as 10x's features, has a gene in their place, and names second.
    fn with_headings(&self, ids: &Texts) -> Table {
        let first = self.table.names().next().unwrap_or_default();
        let is_gene = || IdIndex::new(ids).rows(first, true).next().is_some();
        if self.is_gff || headings::is_annotation(first) || !is_gene() {
            return self.table.clone();
        }
        let numbered = (3..).map(|place| format!("column_{place}"));
        let names = ["gene_id".into(), "gene_name".into()].into_iter().chain(numbered);
        let columns = self.table.texts().map(|(top, cells)| [top].into_iter().chain(cells.iter()));
        names.zip(columns.map(Texts::from_iter)).collect()
    }
}

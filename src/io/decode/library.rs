//! One library of single cells, in 10x's layout of HDF5 or as a Matrix Market file with its lists.

use std::path::{Path, PathBuf};

use super::bytes::{Block, damaged, open_text, read_text};
use super::hdf5::Hdf5;
use super::matrix::{CellMatrix, Guard, Sums};
use crate::base::error::{quoted, refuse};
use crate::io::find::folders::file_name;
use crate::io::stream::in_order;
use crate::{Matrix, Result, Table, Texts};

const FEATURE_COLUMNS: [&str; 3] = ["gene_id", "gene_name", "feature_types"];

pub struct Library {
    pub name: String,
    /// The ids, and then any text that describes the features.
    pub genes: Table,
    pub cells: usize,
    pub barcodes: Box<dyn Fn() -> Result<Vec<String>> + Send + Sync>,
    /// What the program itself knows of each cell.
    pub about: Table,
    pub values: Values,
}

pub enum Values {
    Stored(CellMatrix),
    Market { path: PathBuf, cells_in_rows: bool },
}

/// The groups that hold a matrix: `matrix` since version 3, and one for each genome before it.
pub fn matrix_groups(file: &Hdf5) -> Result<Vec<String>> {
    let holds = |group: &String| {
        ["barcodes", "indptr"].iter().all(|part| file.has(&format!("{group}/{part}")))
    };
    Ok(file.members("")?.into_iter().filter(holds).collect())
}

/// The name of a Matrix Market file without its ending.
pub fn market_stem(path: &Path) -> Option<String> {
    Some(file_name(path).trim_end_matches(".gz").strip_suffix(".mtx")?.into())
}

/// A matrix with its lists of genes and barcodes, which have those words in place of `matrix`.
pub fn with_lists(matrix: &Path) -> Option<Vec<PathBuf>> {
    let Some(stem) = market_stem(matrix) else { return Some(vec![matrix.into()]) };
    let (start, end) = stem.rsplit_once("matrix").unwrap_or((&stem, ""));
    let list = |kind: &str| {
        let names = ["", "_", "."].map(|joint| {
            ["tsv.gz", "tsv"].map(|ending| format!("{start}{joint}{kind}{end}.{ending}"))
        });
        let mut paths = names.as_flattened().iter().map(|name| matrix.with_file_name(name));
        paths.find(|path| path.is_file())
    };
    Some(vec![matrix.into(), list("features").or_else(|| list("genes"))?, list("barcodes")?])
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}

impl Library {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let [_, genes, barcodes] = &with_lists(path).unwrap_or_default()[..] else {
            if market_stem(path).is_none() {
                return Self::open_hdf5(Hdf5::open(path)?);
            }
            refuse!("{name} needs its features.tsv, or genes.tsv, and its barcodes.tsv beside it");
        };
        let (genes, barcodes) = (read_text(genes)?, read_text(barcodes)?);
        let width = lines(&genes).map(|row| row.split('\t').count()).min().unwrap_or(1);
        let cells = |index| lines(&genes).filter_map(move |row| row.split('\t').nth(index));
        let column = |index| Texts::from_iter(cells(index).map(str::trim));
        Ok(Self {
            name,
            genes: FEATURE_COLUMNS.into_iter().zip((0..width).map(column)).collect(),
            cells: lines(&barcodes).count(),
            barcodes: Box::new(move || {
                Ok(lines(&barcodes).map(|line| line.trim().into()).collect())
            }),
            about: Table::default(),
            values: Values::Market { path: path.into(), cells_in_rows: false },
        })
    }

    fn open_hdf5(file: Hdf5) -> Result<Self> {
        let name = file.name.clone();
        let group = match &matrix_groups(&file)?[..] {
            [group] => group.clone(),
            [] => refuse!("{name} is not a matrix of Cell Ranger's"),
            several => refuse!(
                "{name} holds the genomes {}; give the Matrix Market folder of one of them",
                quoted(several)
            ),
        };
        let columns: &[_] = match file.has(&format!("{group}/features")) {
            true => &["features/id", "features/name", "features/feature_type"],
            false => &["genes", "gene_names"],
        };
        let columns = columns.iter().map(|column| file.texts(&format!("{group}/{column}")));
        let columns: Vec<_> = columns.collect::<Result<_>>()?;
        let shape = match file.codes(&format!("{group}/shape"))?[..] {
            [genes, cells] if columns.iter().all(|ids| ids.len() == genes as usize) => {
                [cells, genes]
            }
            _ => return Err(damaged(&name, "it does not have one name for each gene")),
        };
        let matrix = file.sparse(&group, shape.map(|size| size as usize), false)?;
        Ok(Self {
            name,
            genes: FEATURE_COLUMNS.into_iter().zip(columns).collect(),
            cells: matrix.cells,
            barcodes: Box::new(move || file.texts(&format!("{group}/barcodes"))),
            about: Table::default(),
            values: Values::Stored(matrix),
        })
    }

    /// Each feature's total in each of `count` sums, given each cell's place among them.
    pub fn sum(&self, places: &[u32], count: usize, guard: &Guard) -> Result<Matrix> {
        let (path, cells_in_rows) = match &self.values {
            Values::Stored(matrix) => return matrix.sum(places, count, guard),
            Values::Market { path, cells_in_rows } => (path, *cells_in_rows),
        };
        let (name, genes, cells) = (&self.name, self.genes.height(), self.cells);
        let mut blocks = open_text(path)?;
        let entries = |block: &Block| {
            let lines = (block.lines_before + 1..).zip(block.lines().map(str::trim_ascii));
            let entry = |(number, line): (usize, &str)| {
                let fault = || damaged(name, format!("line {number} does not hold three numbers"));
                Entry::parse(line.as_bytes(), cells_in_rows).ok_or_else(fault)
            };
            let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('%'));
            lines.map(entry).collect::<Result<Vec<_>>>()
        };
        let first = blocks.read()?.map(|block| entries(&block)).transpose()?.unwrap_or_default();
        let Some((&Entry { gene, cell, value: declared }, first)) = first.split_first() else {
            return Err(damaged(name, "it does not give its size"));
        };
        if (gene, cell) != (genes, cells) {
            refuse!(
                "{name} is a matrix of {gene} features and {cell} cells, but {genes} features and {cells} barcodes are listed beside it. \
                 It needs one row for each feature, one column for each barcode, and lists with no header"
            );
        }
        let (sums, mut seen) = (Sums::new(count, genes)?, 0);
        let add = |entries: &[Entry]| {
            let mut values = Vec::from_iter(entries.iter().map(|entry| entry.value));
            guard.pass(&mut values, false)?;
            let (mut rest, place) =
                (&values[..], |entry: &Entry| places.get(entry.cell.wrapping_sub(1)));
            for run in entries.chunk_by(|a, b| place(a) == place(b)) {
                let genes = run.iter().map(|entry| entry.gene.wrapping_sub(1));
                let values = rest.split_off(..run.len()).unwrap_or_default();
                let added = place(&run[0]).and_then(|&sum| sums.add(sum, genes, values));
                added.ok_or_else(|| damaged(name, "a count lies outside its matrix"))?;
            }
            guard.progress.advance(0).map(|()| entries.len())
        };
        let count = |more| {
            seen += more;
            Ok(())
        };
        in_order(|| blocks.read(), |block| add(&entries(&block)?), count)?;
        if (seen + add(first)?) as f64 != declared {
            return Err(damaged(name, "it does not hold as many counts as its header says"));
        }
        Matrix::try_from_columns(&sums.finish())
    }
}

/// A line of a Matrix Market file, counted from 1. The first holds the sizes instead.
struct Entry {
    gene: usize,
    cell: usize,
    value: f64,
}

impl Entry {
    fn parse(line: &[u8], cells_in_rows: bool) -> Option<Self> {
        let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
        let push = |number: usize, &digit: &u8| {
            number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)? as usize)
        };
        let whole = |field: &[u8]| field.iter().try_fold(0, push);
        let (row, column, value) = (whole(fields.next()?)?, whole(fields.next()?)?, fields.next()?);
        let (gene, cell) = if cells_in_rows { (column, row) } else { (row, column) };
        let count = whole(value).map(|count| count as f64);
        Some(Self {
            gene,
            cell,
            value: count.or_else(|| str::from_utf8(value).ok()?.parse().ok())?,
        })
    }
}

//! The sample sheet as it was saved, and its join to the counts.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::names::match_names;
use crate::base::error::{misuse, quoted, refuse};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::base::{group, memory, option, pick};
use crate::io::decode::input::{Input, named};
use crate::io::decode::plan::Wanted;
use crate::io::decode::source::Source;
use crate::io::find::folders::file_name;
use crate::io::find::names::{is_alignment_file, repeated, sample_names, stem};
use crate::study::numbers::{are_row_numbers, is_missing};
use crate::study::{Sheet, headings, label};
use crate::{Result, Table, Texts};

const PATH_COLUMNS: &str =
    "path paths file files filename filepath quant quantfile counts countfile countsfile";
const GEO_PREFIX: &str = "!Sample_";
/// A sheet whose samples run across has no more rows than this.
const MOST_TURNED: usize = 1000;

/// A sheet with one row for each line of its file, so a sample may have several.
#[derive(Clone, Default)]
pub struct Samples {
    pub name: String,
    folder: PathBuf,
    columns: Vec<(String, Vec<String>)>,
    /// The column that names the samples.
    key: usize,
    /// Whether that column was named, or only happens to be the first.
    keyed_by_name: bool,
    /// Rows that stood above the header, and would be columns if the samples run across.
    above: Vec<Vec<String>>,
}

/// Which of the counts' columns or files to read, in order, and what to call them.
pub struct Selection {
    pub places: Vec<usize>,
    pub names: Vec<String>,
}

impl Selection {
    /// The places among `count` that were not selected.
    pub fn others(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        let taken: HashSet<_> = self.places.iter().copied().collect();
        (0..count).filter(move |place| !taken.contains(place))
    }

    pub fn left_out(&self, offered: &[String]) -> Vec<String> {
        self.others(offered.len()).map(|place| offered[place].clone()).collect()
    }
}

fn distinct(cells: &[String]) -> Vec<String> {
    pick(cells, &group(cells).0)
}

impl Samples {
    /// `wanted` is the column that the user says names the samples.
    pub fn read(
        source: &Source,
        wanted: Option<&str>,
        notes: &mut Notes,
        progress: &Progress,
    ) -> Result<Self> {
        let input = Input::open(source, "the sample sheet", Wanted::Samples)?;
        let name = input.name.clone();
        let above =
            input.above().filter(|row| row.len() == input.header.len() && !row[0].starts_with('#'));
        let above = above.map(|row| row.iter().map(|cell| label(cell)).collect()).collect();
        let table = input.load_text(progress, notes)?;
        if table.height() == 0 {
            refuse!("{name} has no rows below its header; list one sample on each row");
        }
        memory::check_room::<[String; 4]>(table.columns().len() * table.height())?;
        let columns =
            table.texts().map(|(name, cells)| (label(name), cells.iter().map(label).collect()));
        let folder = source.paths().first().and_then(|path| path.parent());
        let folder = folder.unwrap_or(Path::new("")).to_owned();
        let mut sheet = Self { name, folder, columns: columns.collect(), above, ..Self::default() };
        let (corner, first) = &sheet.columns[0];
        let is_row = |name| sheet.column(name).is_none() && first.iter().any(|cell| cell == name);
        if corner.starts_with(GEO_PREFIX) {
            notes.state(format!("Read {} as a GEO series matrix.", sheet.name));
            sheet = sheet.turned().with_geo_names();
        } else if wanted.is_some_and(is_row) && sheet.columns.len() > 2 {
            sheet = sheet.turned();
        }
        sheet.keyed(wanted)
    }

    /// Chooses the column that names the samples.
    fn keyed(self, wanted: Option<&str>) -> Result<Self> {
        let (name, columns, header) = (&self.name, &self.columns, self.header());
        let named = wanted.map(|column| named(&header, column, option::SAMPLE_COLUMN, name));
        let named = named.transpose()?.or_else(|| headings::find(&header, &["sample"]));
        // Row numbers, as R and pandas save them, are no names.
        let is_numbered =
            header[0].is_empty() && columns.len() > 2 && are_row_numbers(&columns[0].1);
        let key = named.unwrap_or(usize::from(is_numbered));
        if columns[key].1.is_empty() {
            refuse!("{name} lists no samples");
        } else if let Some((_, row)) =
            columns[key].1.iter().zip(1..).find(|(cell, _)| cell.is_empty())
        {
            refuse!("{name}: row {row} below the header names no sample; fill it in or remove it");
        }
        Ok(Self { key, keyed_by_name: named.is_some(), ..self })
    }

    fn header(&self) -> Vec<String> {
        self.columns.iter().map(|(name, _)| name.clone()).collect()
    }

    fn with_columns(&self, columns: Vec<(String, Vec<String>)>) -> Self {
        let (name, folder) = (self.name.clone(), self.folder.clone());
        Self { name, folder, columns, above: Vec::new(), ..*self }
    }

    /// The sheet with its rows as columns.
    fn turned(&self) -> Self {
        let row = |row: usize| self.columns.iter().map(|(_, cells)| cells[row].clone()).collect();
        let above = self.above.iter().filter(|row| row.len() == self.columns.len()).cloned();
        let below = (0..self.columns[0].1.len().min(MOST_TURNED)).map(row);
        let rows = [self.header()].into_iter().chain(above).chain(below);
        self.with_columns(rows.map(|mut cells: Vec<String>| (cells.remove(0), cells)).collect())
    }

    /// The sheet if its samples run across, and the rows are their properties.
    fn sideways(&self) -> Option<Self> {
        let could_be = self.columns.len() > 2 && self.columns[0].1.len() <= MOST_TURNED;
        could_be.then(|| self.turned())?.keyed(None).ok()
    }

    /// GEO's fields without their prefix, and a column for each `name: value` of its characteristics.
    fn with_geo_names(mut self) -> Self {
        let mut columns: Vec<(String, Vec<String>)> = Vec::new();
        for (name, cells) in &self.columns {
            let Some(name) = name.strip_prefix(GEO_PREFIX) else { continue };
            if !name.starts_with("characteristics") || !cells.iter().any(|cell| cell.contains(':'))
            {
                columns.push((name.into(), cells.clone()));
                continue;
            }
            // A sample that lacks one characteristic has its later ones a line higher.
            for (sample, cell) in cells.iter().enumerate() {
                let Some((name, value)) = cell.split_once(':') else { continue };
                let place = columns.iter().take_while(|(other, _)| other != name.trim()).count();
                if place == columns.len() {
                    columns.push((name.trim().into(), vec![String::new(); cells.len()]));
                }
                columns[place].1[sample] = value.trim().into();
            }
        }
        self.columns = columns;
        self
    }

    /// A sheet that only lists these samples.
    pub fn of(name: &str, samples: &[String]) -> Self {
        let columns = vec![("sample".into(), samples.to_vec())];
        Self { name: name.into(), columns, keyed_by_name: true, ..Self::default() }
    }

    /// The heading of the column that names the samples.
    pub fn key_heading(&self) -> &str {
        &self.columns[self.key].0
    }

    /// Every row, as text.
    pub fn to_table(&self) -> Table {
        self.columns.iter().map(|(name, cells)| (name, Texts::from_iter(cells))).collect()
    }

    /// The sample on each row.
    pub fn row_names(&self) -> &[String] {
        &self.columns[self.key].1
    }

    /// The samples, each once.
    pub fn names(&self) -> Vec<String> {
        distinct(self.row_names())
    }

    pub fn column(&self, name: &str) -> Option<&[String]> {
        Some(&self.columns[headings::position(self.header(), name)?].1)
    }

    /// A copy with some of the rows.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let rows = Vec::from_iter((0..self.row_names().len()).filter(|&row| keep(row)));
        let columns = self.columns.iter().map(|(name, cells)| (name.clone(), pick(cells, &rows)));
        self.with_columns(columns.collect())
    }

    /// One row for each sample.
    fn sheet(&self, notes: &mut Notes) -> Sheet {
        let rows = self.row_names();
        let merged = Sheet::new(rows.to_vec(), self.columns.clone()).merge(rows);
        if let Some(name) = repeated(rows) {
            notes.state(format!("The sheet's {} rows name {} samples; the rows of one, such as '{name}', were taken as its lanes.", rows.len(), merged.samples().len()));
        }
        let is_word = |cell: &String| !is_missing(cell) && cell.parse::<f64>().is_err();
        let is_unsure =
            |cells: &[String]| cells.contains(&"NA".into()) && cells.iter().any(is_word);
        let unsure = self.columns.iter().filter(|(_, cells)| is_unsure(cells));
        let unsure = quoted(unsure.map(|(name, _)| name));
        if !unsure.is_empty() {
            notes.state(format!(
                "'NA' in the sheet's {unsure} is kept as a label, not taken as missing."
            ));
        }
        merged
    }

    /// How many samples have a match among these names.
    pub fn overlap(&self, offered: &[String]) -> usize {
        match_names(&self.names(), offered).into_iter().flatten().count()
    }

    /// Finds every sample among the names that `source` offers.
    pub fn select(&self, offered: &[String], source: &str, notes: &mut Notes) -> Result<Selection> {
        let mismatch = match self.find_rows(offered, source, notes) {
            Err(mismatch) if self.overlap(offered) == 0 => mismatch,
            outcome => return outcome,
        };
        // A table with samples in rows may have a few of the sheet's columns among its many genes.
        let Some(sideways) = self.sideways().filter(|_| 10 * self.columns.len() > offered.len())
        else {
            return Err(mismatch);
        };
        match sideways.find_rows(offered, source, notes) {
            Err(_) if sideways.overlap(offered) < 2 => Err(mismatch),
            outcome => outcome
                .inspect(|_| notes.state(format!("{} has one column for each sample.", self.name))),
        }
    }

    fn find_rows(&self, offered: &[String], source: &str, notes: &mut Notes) -> Result<Selection> {
        let names = self.names();
        let found = match_names(&names, offered);
        if let Some(places) = found.iter().copied().collect::<Option<Vec<_>>>() {
            // Files that all have their program's name, such as `quant.sf`, go by their folders.
            let is_bare = |path: &String| {
                !is_alignment_file(path) && stem(&file_name(path.as_ref())).is_empty()
            };
            let by_folder = offered.iter().all(is_bare);
            let shown = if by_folder { &sample_names(offered) } else { offered };
            let matched = names.iter().zip(places.iter().map(|&place| &shown[place]));
            let mut respelt = matched.filter(|(name, theirs)| name != theirs);
            if let Some((name, theirs)) = respelt.next() {
                let more = Some(respelt.count()).filter(|&more| more > 0);
                let more = more.map(|more| format!(", and {more} more alike")).unwrap_or_default();
                notes.state(format!("The sheet's '{name}' was matched to '{theirs}'{more}."));
            }
            return Ok(Selection { places, names });
        }
        if found.iter().all(Option::is_none)
            && let Some(selection) = self.find_by_another_column(offered, notes)
        {
            return Ok(selection);
        }
        let missing =
            names.iter().zip(&found).filter(|(_, place)| place.is_none()).map(|(name, _)| name);
        let present: HashSet<_> = offered.iter().collect();
        if let Some(name) = missing.clone().find(|name| present.contains(name)) {
            refuse!(
                [SUM_BY],
                "{source} has more than one column named '{name}'; give each its own name, and sum them with {SUM_BY} if they are one sample"
            );
        }
        let matched =
            Selection { places: found.iter().flatten().copied().collect(), names: vec![] };
        let (sheet, missing, spare) =
            (&self.name, quoted(missing), quoted(matched.left_out(offered)));
        let spare = if spare.is_empty() { "none" } else { &spare };
        refuse!(
            "{sheet} lists samples with no counts in {source}: {missing}. Unmatched names there: {spare}. Spell the names alike, or remove those rows"
        )
    }

    /// Counts may be named by run or by file, where the sheet has a column of those.
    fn find_by_another_column(&self, offered: &[String], notes: &mut Notes) -> Option<Selection> {
        if self.keyed_by_name && repeated(self.row_names()).is_some() {
            return None;
        }
        // Numbers such as a replicate's or an age would match by chance.
        let usable = |(name, cells): &&(String, Vec<String>)| {
            let telling = |cell: &String| cell.len() > 4 || cell.contains(char::is_alphabetic);
            let is_named = headings::names_samples(name);
            cells.iter().all(|cell| !cell.is_empty() && (is_named || telling(cell)))
        };
        let matched = self.columns.iter().filter(usable).filter_map(|(column, cells)| {
            let names =
                Some(distinct(cells)).filter(|names| names.len() > 1 || cells.len() == 1)?;
            let places = match_names(&names, offered).into_iter().collect::<Option<_>>()?;
            Some((column, Selection { places, names }))
        });
        let mut matches = Vec::from_iter(matched);
        // A column that repeats, as a run table's samples do, serves only if no finer one matches.
        let finest = matches.iter().map(|(_, found)| found.places.len()).max()?;
        matches.retain(|(_, found)| found.places.len() == finest);
        let (column, chosen) = matches.remove(0);
        if matches.iter().any(|(_, other)| other.places != chosen.places) {
            return None;
        }
        notes.state(format!(
            "Samples were matched to their counts by the sheet's column '{column}'."
        ));
        let keeps_names = self.keyed_by_name && finest == self.row_names().len();
        Some(if keeps_names { Selection { names: self.names(), ..chosen } } else { chosen })
    }

    /// One row for each of these selected names, from whichever column or row holds them.
    pub fn sheet_of(&self, names: &[String], notes: &mut Notes) -> Sheet {
        let keyed = |sheet: Self| {
            let holds = |&at: &usize| {
                sheet.columns.get(at).is_some_and(|(_, cells)| distinct(cells) == names)
            };
            let key = [sheet.key].into_iter().chain(0..sheet.columns.len()).find(holds)?;
            Some(Self { key, ..sheet })
        };
        let keyed = keyed(self.clone()).or_else(|| keyed(self.sideways()?));
        keyed.expect("the names come from the sheet").sheet(notes)
    }

    /// Each distinct file that a column names, with its sample. Paths start at the sheet's folder.
    pub fn files(&self, column: Option<&str>, notes: &mut Notes) -> Result<Vec<(String, PathBuf)>> {
        let locate = |cell: &String| {
            let paths = [self.folder.join(cell), cell.into()];
            paths.into_iter().find(|path| !cell.is_empty() && path.exists())
        };
        let (sheet, header) = (&self.name, self.header());
        let by_heading = || headings::find(&header, &Vec::from_iter(PATH_COLUMNS.split(' ')));
        let index = column.map_or_else(by_heading, |name| headings::position(&header, name));
        let Some((column, cells)) = index.map(|index| &self.columns[index]) else {
            misuse!(
                [PATH_COLUMN],
                "give the counts, or name the sheet's column of files with {PATH_COLUMN}, one of {}",
                quoted(&header)
            );
        };
        notes.state(format!("Counts were read from the files in the sheet's column '{column}'."));
        let (mut files, mut owners) = (Vec::new(), HashMap::new());
        for (sample, cell) in self.row_names().iter().zip(cells) {
            let Some(path) = locate(cell) else {
                refuse!(
                    "{sheet}: the file of '{sample}', '{cell}', is neither beside the sheet nor in the working folder; correct the path"
                );
            };
            match owners.insert(path.canonicalize().unwrap_or(path.clone()), sample) {
                None => files.push((sample.clone(), path)),
                Some(other) if other == sample => {}
                Some(other) => refuse!(
                    "{sheet} gives the file '{cell}' to both '{other}' and '{sample}'; give each sample its own"
                ),
            }
        }
        Ok(files)
    }
}

//! Which cells go into which sum, and the sheet of those sums.

use super::table::{CellTable, note_unreadable};
use crate::Result;
use crate::base::error::{misuse, quoted, refuse, too_few};
use crate::base::{group, parallel, pick};
use crate::io::decode::labels::Labels;
use crate::io::decode::matrix::NOWHERE;
use crate::io::join::reader::Reader;
use crate::io::join::sums;
use crate::io::options::DesignColumns;
use crate::study::Sheet;

/// Sums of fewer cells are left out unless users say otherwise.
pub const DEFAULT_MIN_CELLS: usize = 10;
/// The sheet's column of the number of cells in each sum.
const CELLS_COLUMN: &str = "n_cells";
/// How R and pandas spell an unknown individual once it has become text.
const NO_ONE: &[&str] = &["NA", "<NA>", "N/A", "nan", "NaN"];

/// The columns within which cells are summed: the groups, the individual, and then what is tested.
pub struct Keys {
    columns: Vec<usize>,
    /// How many of them are groups or the individual.
    leading: usize,
    individuals: Vec<usize>,
}

pub struct Plan {
    /// Each cell's place among the sums that are kept.
    pub places: Vec<u32>,
    /// One row for each sum, kept or not.
    pub sheet: Sheet,
    /// The number of cells in each.
    pub sizes: Vec<usize>,
    pub fewest: usize,
    /// The rows that have that many.
    pub kept: Vec<usize>,
}

/// What may be a column's name in a formula or a contrast. Brackets hold levels.
fn words(text: &str) -> Vec<&str> {
    let is_break = |letter: char| !letter.is_alphanumeric() && !"._".contains(letter);
    let mut words = vec![text];
    for outside in text.split('[').map(|part| part.rsplit(']').next().unwrap_or(part)) {
        for (index, part) in outside.split('`').enumerate() {
            if index % 2 == 1 { words.push(part) } else { words.extend(part.split(is_break)) }
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

/// The columns that these formulas or contrasts name.
fn mentioned<'a>(cells: &CellTable, texts: impl IntoIterator<Item = &'a String>) -> Vec<usize> {
    texts.into_iter().flat_map(|text| words(text)).filter_map(|word| cells.position(word)).collect()
}

/// The pair, and the subject of `(1|subject)`.
fn individuals(design: &DesignColumns) -> impl Iterator<Item = &str> {
    let random = design.formula.iter().flat_map(|formula| formula.split('|').skip(1));
    let random = random.filter_map(|rest| Some(rest.split_once(')')?.0.trim().trim_matches('`')));
    design.pair.as_deref().into_iter().chain(random)
}

impl Keys {
    pub fn names_no_individual(reader: &Reader) -> bool {
        let options = reader.options;
        options.sum_by.is_empty() && options.designs.iter().flat_map(individuals).next().is_none()
    }

    pub fn find(cells: &CellTable, reader: &Reader, sample: Option<&str>) -> Result<Self> {
        let (name, designs) = (&cells.name, &reader.options.designs);
        let (known, unnamed) = (quoted(cells.names()), Self::names_no_individual(reader));
        if unnamed && sample.is_none() {
            refuse!(
                [PAIR, SUM_BY, ASSUME_INDEPENDENT],
                "{name} seems to hold {} single cells, and cells of one individual are not replicates: testing them as \
                 such calls many genes that did not change. Name the column of the individual with {PAIR} or {SUM_BY}, \
                 and each one's cells are summed. The columns are {known}. If the rows are samples of different \
                 individuals, name their column all the same, or compare them with {ASSUME_INDEPENDENT}",
                cells.listed.len()
            );
        }
        let find = |column: &str| match cells.position(column) {
            Some(index) => Ok(index),
            None => refuse!("the cells of {name} have no column '{column}', only {known}"),
        };
        let summed = reader.options.sum_by.iter().map(String::as_str);
        let named = designs.iter().flat_map(individuals).chain(summed);
        let leading =
            reader.by.iter().map(String::as_str).chain(named).chain(sample.filter(|_| unnamed));
        let mut columns: Vec<_> = leading.map(find).collect::<Result<_>>()?;
        let (leading, individuals) = (group(&columns).0.len(), columns[reader.by.len()..].to_vec());
        // To split by a column that is only adjusted for would make replicates of one individual.
        for design in designs {
            columns.extend(design.condition.as_deref().map(find).transpose()?);
            columns.extend(mentioned(cells, &design.contrast));
            if design.condition.is_none() && design.contrast.is_empty() {
                columns.extend(mentioned(cells, &design.formula));
            }
        }
        Ok(Self { columns: pick(&columns, &group(&columns).0), leading, individuals })
    }

    /// The number of sums that there would be.
    pub fn count(&self, cells: &CellTable) -> Result<usize> {
        let labels = self.load(cells)?;
        Ok(split(&Vec::from_iter(0..cells.listed.len()), &labels, self.leading).firsts.len())
    }

    /// A column that only some of the comparisons know, though it splits the `sums` of all.
    fn stray(
        &self,
        cells: &CellTable,
        sums: &[usize],
        labels: &[Labels],
        designs: &[DesignColumns],
    ) -> Option<usize> {
        // A comparison that names its individuals allows for their repeats.
        designs.iter().filter(|design| individuals(design).next().is_none()).find_map(|design| {
            let DesignColumns { condition, formula, covariates, contrast, .. } = design;
            let known =
                mentioned(cells, condition.iter().chain(formula).chain(covariates).chain(contrast));
            let (own, others): (Vec<_>, Vec<_>) = (0..labels.len())
                .partition(|&at| at < self.leading || known.contains(&self.columns[at]));
            let count = |columns: &[usize]| {
                split(sums, columns.iter().map(|&at| &labels[at]), 0).firsts.len()
            };
            let splits = |&at: &usize| count(&[&own[..], &[at]].concat()) > count(&own);
            others.into_iter().find(splits).map(|at| self.columns[at])
        })
    }

    fn load(&self, cells: &CellTable) -> Result<Vec<Labels>> {
        let marks = |column| if self.individuals.contains(column) { NO_ONE } else { &[] };
        parallel::try_map(&self.columns, |column| Ok(cells.load(*column)?.tidy(marks(column))))
    }
}

/// The sums that some cells fall into.
struct Split {
    /// Each sum's first member.
    firsts: Vec<usize>,
    /// Each member's sum.
    places: Vec<usize>,
    /// The columns that tell the sums apart.
    telling: Vec<usize>,
}

fn split<'a>(
    members: &[usize],
    labels: impl IntoIterator<Item = &'a Labels>,
    leading: usize,
) -> Split {
    let (mut firsts, mut places, mut telling) = (Vec::new(), vec![0; members.len()], Vec::new());
    for (index, labels) in labels.into_iter().enumerate() {
        let before = firsts.len();
        // A filter hides the number of keys, for which `group` would reserve room.
        let keys = members.iter().zip(&places).filter(|_| true);
        (firsts, places) = group(keys.map(|(&cell, &place)| (place, labels.key(cell))));
        telling.extend((index < leading || firsts.len() > before).then_some(index));
    }
    Split { firsts, places, telling }
}

impl Plan {
    /// `sample` is the column that stands for the individual if the user names none.
    pub fn new(cells: &CellTable, sample: Option<&str>, reader: &mut Reader) -> Result<Self> {
        let keys = Keys::find(cells, reader, sample)?;
        let fewest = reader.options.min_cells.unwrap_or(DEFAULT_MIN_CELLS);
        if fewest == 0 {
            misuse!([MIN_CELLS], "{MIN_CELLS} must be at least 1");
        }
        let labels = keys.load(cells)?;
        let mut members: Vec<_> =
            (0..cells.listed.len()).filter(|&cell| cells.listed[cell]).collect();
        for (labels, &column) in labels.iter().zip(&keys.columns) {
            let before = members.len();
            members.retain(|&cell| labels.key(cell).is_some());
            let (lacking, column) = (before - members.len(), cells.heading(column));
            if members.is_empty() {
                refuse!("no cell of {} has a value in column '{column}'", cells.name);
            } else if lacking > 0 {
                reader.notes.warn(format!(
                    "Cells with no value in '{column}' were left out: {lacking} of {before}."
                ));
            }
        }
        let Split { firsts, places: found, telling } = split(&members, &labels, keys.leading);
        let mut sizes = vec![0; firsts.len()];
        found.iter().for_each(|&sum| sizes[sum] += 1);
        let by = quoted(keys.columns.iter().map(|&column| cells.heading(column)));
        if sizes.iter().all(|&size| size < fewest) {
            too_few!(
                [MIN_CELLS],
                "every sum of cells by {by} has fewer than {fewest} cells; check those columns, or lower {MIN_CELLS}"
            );
        }

        let firsts = pick(&members, &firsts);
        if let Some(column) = keys.stray(cells, &firsts, &labels, &reader.options.designs) {
            refuse!(
                [CONTRASTS, PAIR],
                "only some of the {CONTRASTS} need the cells summed by '{}', and the others would take one \
                 individual's sums for replicates; put the two kinds in separate files, or name the individual with {PAIR}",
                cells.heading(column)
            );
        }

        // Sorted, so that the order of the cells does not matter.
        let values = |cell| Vec::from_iter(telling.iter().map(|&index| labels[index].text(cell)));
        let mut order: Vec<_> = firsts.iter().map(|&cell| values(cell)).zip(0..).collect();
        order.sort_by_cached_key(|(values, _)| (values.join("_"), values.clone()));
        let (values, order): (Vec<_>, Vec<usize>) = order.into_iter().unzip();
        let names = sums::names(values);
        let kept: Vec<_> = (0..order.len()).filter(|&row| sizes[order[row]] >= fewest).collect();
        let mut place_of = vec![NOWHERE; order.len()];
        kept.iter().zip(0..).for_each(|(&row, place)| place_of[order[row]] = place);
        let mut places = vec![NOWHERE; cells.listed.len()];
        members.iter().zip(found).for_each(|(&cell, sum)| places[cell] = place_of[sum]);
        reader.notes.state(format!("Cells were summed by {by}, and each sum is one sample."));

        let (firsts, sizes) = (pick(&firsts, &order), pick(&sizes, &order));
        let plan = Self { places, sheet: Sheet::new(names, Vec::new()), sizes, fewest, kept };
        Ok(Self { sheet: plan.describe(cells, &firsts, reader)?, ..plan })
    }

    /// The columns that are constant within each sum that is kept, and the numbers of cells.
    fn describe(&self, cells: &CellTable, firsts: &[usize], reader: &mut Reader) -> Result<Sheet> {
        let (Self { places, sizes, kept, .. }, names) = (self, self.sheet.samples());
        let designs = reader.options.designs.iter();
        let needed = mentioned(
            cells,
            designs.flat_map(|design| design.covariates.iter().chain(&design.formula)),
        );
        let describe = |column: usize| {
            let labels = cells.load(column)?;
            let differs = |(cell, &place): (usize, &u32)| {
                kept.get(place as usize).filter(|&&row| labels.key(cell) != labels.key(firsts[row]))
            };
            let varying = places.iter().enumerate().find_map(differs).map(|&row| &names[row]);
            Ok(varying
                .map_or_else(|| Ok(firsts.iter().map(|&cell| labels.text(cell)).collect()), Err))
        };
        let described = parallel::map(0..cells.names().count(), describe);
        let (mut columns, mut disputed, mut unreadable) = (Vec::new(), Vec::new(), Vec::new());
        for (column, (heading, values)) in cells.names().zip(described).enumerate() {
            match (values, needed.contains(&column)) {
                _ if heading == CELLS_COLUMN => {}
                (Ok(Ok(values)), _) => columns.push((heading.to_owned(), values)),
                (Ok(Err(sum)), false) => disputed.push((heading, sum)),
                (Ok(Err(sum)), true) => refuse!(
                    [SUM_BY],
                    "the cells of '{sum}' differ in '{heading}', so their sum has no value to adjust for. Leave it out of \
                 the design, or give {SUM_BY} {heading} if its values mark different samples of an individual"
                ),
                (Err(error), true) => return Err(error),
                (Err(_), false) => unreadable.push(heading),
            }
        }
        note_unreadable("obs", &unreadable, &mut reader.notes);
        columns.push((CELLS_COLUMN.into(), sizes.iter().map(usize::to_string).collect()));
        let mut sheet = Sheet::new(names.to_vec(), columns);
        disputed.iter().for_each(|(heading, sum)| sheet.push_disputed(heading, sum));
        Ok(sheet)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_are_found_in_formulas_and_contrasts() {
        let text = "~ `cell type` * dose[high - low] + (1|donor.id)";
        assert_eq!(super::words(text)[1..], ["cell type", "dose", "1", "donor.id"]);
    }
}

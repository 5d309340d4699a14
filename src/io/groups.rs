//! A study split by cell type, tissue or any other columns.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::decode::source::Source;
use super::join::cells::plan::Plan;
use super::join::long::{Labels, Long};
use super::join::reader::Reader;
use super::join::sums::values_in;
use super::options::ReadOptions;
use super::read::{Contents, Reading};
use crate::Result;
use crate::base::error::{quoted, refuse, too_few};
use crate::base::runtime::Progress;
use crate::base::{group, pick};
use crate::study::{Sheet, Study, headings, label};

/// The groups of an input, in order of appearance. Each is made a study only when asked for.
pub struct Groups {
    by: Vec<String>,
    labels: Vec<Vec<String>>,
    files: Vec<PathBuf>,
    members: Members,
}

/// The labels of the groups, and what they hold.
type Split<T> = (Vec<Vec<String>>, Vec<Vec<T>>);

enum Members {
    /// The samples of each group.
    Wide(Arc<Study>, Vec<Vec<usize>>),
    /// The rows of each group, which may have its own genes and reuse the others' sample names.
    Long(Box<Reading>, Long, Vec<Vec<Range<u32>>>),
    /// The sums of cells of each group, with those that are too small.
    Sums(Box<Study>, Plan, Vec<Vec<usize>>),
}

impl Groups {
    /// Reads the input once. With no columns to split by, it is one group.
    pub fn read(
        counts: &Source,
        samples: Option<&Source>,
        options: &ReadOptions,
        by: &[String],
        progress: &Progress,
    ) -> Result<Self> {
        let reader = Reader { by, ..Reader::new(options, progress) };
        let (reading, contents) = Reading::start(counts, samples, reader)?;
        let files = reading.files.clone();
        let (labels, members) = match contents {
            Contents::Long(long) if !by.is_empty() && columns(&long, by).len() == by.len() => {
                let (labels, runs) = split_rows(&long, by)?;
                (labels, Members::Long(reading.into(), long, runs))
            }
            Contents::Samples(found, Some(plan)) => {
                let (labels, rows) = split_sheet(&plan.sheet, by)?;
                let study = reading.finish(found, reading.resume(None, progress))?;
                (labels, Members::Sums(study.into(), *plan, rows))
            }
            contents => {
                let study = reading.whole(contents, progress)?;
                let (labels, samples) = split_sheet(&study.sheet, by)?;
                (labels, Members::Wide(study.into(), samples))
            }
        };
        Ok(Self { by: by.to_vec(), labels, files, members })
    }

    /// Each group's value in each of the columns.
    pub fn labels(&self) -> &[Vec<String>] {
        &self.labels
    }

    /// The files that were read.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// One group as a study of its own.
    pub fn study(&self, index: usize, progress: &Progress) -> Result<Arc<Study>> {
        let part = |study: &Study, samples: &[usize]| {
            study.select(samples).map(|part| Study { left_out: study.left_out.clone(), ..part })
        };
        let study = match &self.members {
            Members::Wide(study, _) if self.by.is_empty() => return Ok(study.clone()),
            Members::Wide(study, samples) => part(study, &samples[index])?,
            Members::Sums(study, plan, rows) => {
                let places =
                    Vec::from_iter(rows[index].iter().flat_map(|row| plan.kept.binary_search(row)));
                if places.is_empty() {
                    let fewest = plan.fewest;
                    too_few!([MIN_CELLS], "each sum has fewer than {fewest} cells ({MIN_CELLS})");
                }
                plan.account(&rows[index], part(study, &places)?)
            }
            Members::Long(reading, long, runs) => {
                let rows: Vec<_> = runs[index].iter().cloned().flatten().collect();
                // A sheet may list samples that only other groups have.
                let sheet = reading.sheet.as_ref().map(|sheet| {
                    let (firsts, _) = long.samples.number(rows.iter().copied());
                    let here: HashSet<_> =
                        firsts.iter().map(|&row| long.samples.get(row)).collect();
                    let is_elsewhere = |name: &str| long.samples.has(name) && !here.contains(name);
                    let agrees = |row: usize| {
                        let mut wanted = self.by.iter().zip(&self.labels[index]);
                        wanted.all(|(column, value)| {
                            sheet.column(column).is_none_or(|cells| cells[row] == *value)
                        })
                    };
                    sheet.filter(|row| !is_elsewhere(&sheet.row_names()[row]) && agrees(row))
                });
                if sheet.as_ref().is_some_and(|sheet| sheet.row_names().is_empty()) {
                    too_few!("the sample sheet lists no sample of this group");
                }
                let mut reader = reading.resume(sheet.as_ref(), progress);
                reading.finish(long.pivot(&rows, &mut reader)?, reader)?
            }
        };
        without_empty_samples(study).map(Arc::new)
    }
}

/// Programs that sum cells write a row of zeros where an individual has no cells of a type.
fn without_empty_samples(mut study: Study) -> Result<Study> {
    let has_reads = |&sample: &usize| study.counts.values.rows().any(|row| row[sample] > 0.0);
    let (kept, empty): (Vec<_>, Vec<_>) = (0..study.counts.samples.len()).partition(has_reads);
    if kept.is_empty() {
        too_few!("no sample of this group has any reads");
    } else if empty.is_empty() {
        return Ok(study);
    }
    let names = quoted(pick(&study.counts.samples, &empty));
    study.warnings.push(format!("Samples with no reads were left out: {names}."));
    study.select(&kept)
}

/// Those of the columns to split by that the long table has.
fn columns<'a>(long: &'a Long, by: &[String]) -> Vec<&'a Labels> {
    let find = |name: &String| headings::position(long.others.iter().map(|(other, _)| other), name);
    by.iter().filter_map(find).map(|column| &long.others[column].1).collect()
}

fn split_rows(long: &Long, by: &[String]) -> Result<Split<Range<u32>>> {
    let (table, columns) = (&long.name, columns(long, by));
    if let Some(gappy) = columns.iter().position(|labels| labels.has("")) {
        let name = &by[gappy];
        refuse!("column '{name}' of {table} has empty cells; fill them in or remove those rows");
    }
    let first = Cow::Borrowed(columns[0]);
    let joined = columns[1..].iter().fold(first, |all, next| Cow::Owned(all.joined(next)));
    // A group's rows mostly stand together, so they are kept as runs.
    let mut end = 0;
    let run = |codes: &[u32]| {
        end += codes.len() as u32;
        end - codes.len() as u32..end
    };
    let runs: Vec<_> = joined.codes.chunk_by(u32::eq).map(run).collect();
    let (firsts, places) = joined.number(runs.iter().map(|run| run.start));
    let mut rows = vec![Vec::new(); firsts.len()];
    places.into_iter().zip(runs).for_each(|(place, run)| rows[place as usize].push(run));
    let values = |&row: &u32| columns.iter().map(|labels| label(labels.get(row))).collect();
    Ok((firsts.iter().map(values).collect(), rows))
}

fn split_sheet(sheet: &Sheet, by: &[String]) -> Result<Split<usize>> {
    let values = values_in(sheet, by)?;
    let (firsts, places) = group(&values);
    let mut samples = vec![Vec::new(); firsts.len()];
    places.into_iter().enumerate().for_each(|(sample, place)| samples[place].push(sample));
    Ok((pick(&values, &firsts), samples))
}

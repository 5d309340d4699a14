//! A study split by cell type, tissue or any other columns.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::long::{Labels, Long};
use super::{Context, Layout};
use crate::Result;
use crate::base::error::{refuse, too_few};
use crate::base::group;
use crate::base::runtime::Progress;
use crate::io::cells::{self, Found, Summed};
use crate::io::{ReadOptions, Source};
use crate::study::headings;
use crate::study::{Sheet, Study, label};

/// The groups of an input, in order of appearance. Each is made a study only when asked for.
pub struct Groups {
    by: Vec<String>,
    labels: Vec<Vec<String>>,
    files: Vec<PathBuf>,
    members: Members,
}

/// The labels of the groups, and what they hold.
type Split<T> = (Vec<Vec<String>>, T);

enum Members {
    /// The samples of each group.
    Wide(Arc<Study>, Vec<Vec<usize>>),
    /// The rows of each group, which may have its own genes and reuse the others' sample names.
    Long(Box<Context>, Long, Vec<Vec<Range<u32>>>),
    /// The sums of cells of each group, with those that are too small.
    Sums(Box<Summed>, Vec<Vec<usize>>),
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
        let (labels, members) = match cells::read(counts, samples, options, by, progress)? {
            Some(Found::Samples(study)) => split_samples(study, by)?,
            Some(Found::Sums(sums)) => {
                let (labels, rows) = split_sheet(&sums.sheet, by)?;
                (labels, Members::Sums(sums.into(), rows))
            }
            None => match Context::read(counts, samples, options, progress)? {
                (context, Layout::Long(long)) if columns(&long, by).is_some() => {
                    split_rows(context, long, by)?
                }
                (context, layout) => split_samples(context.whole(layout, progress)?, by)?,
            },
        };
        let files = match &members {
            Members::Wide(study, _) => study.files.clone(),
            Members::Long(context, ..) => context.files.clone(),
            Members::Sums(sums, _) => sums.study.files.clone(),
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
        match &self.members {
            Members::Wide(study, _) if self.by.is_empty() => Ok(study.clone()),
            Members::Wide(study, samples) => {
                Ok(Study { left_out: study.left_out.clone(), ..study.select(&samples[index])? }
                    .into())
            }
            Members::Sums(sums, rows) => Ok(sums.part(&rows[index])?.without_folders().into()),
            Members::Long(context, long, runs) => {
                let rows: Vec<_> = runs[index].iter().cloned().flatten().collect();
                // A sheet may list samples that only other groups have.
                let samples = context.samples.as_ref().map(|samples| {
                    let own: HashSet<_> = long
                        .samples
                        .number(rows.iter().copied())
                        .0
                        .into_iter()
                        .map(|row| long.samples.get(row))
                        .collect();
                    let elsewhere: HashSet<_> = long
                        .samples
                        .distinct
                        .iter()
                        .filter(|name| !own.contains(name.as_str()))
                        .collect();
                    let agrees = |row: usize| {
                        self.by.iter().zip(&self.labels[index]).all(|(column, value)| {
                            samples.column(column).is_none_or(|cells| cells[row] == *value)
                        })
                    };
                    samples
                        .filter(|row| !elsewhere.contains(&samples.row_names()[row]) && agrees(row))
                });
                if samples.as_ref().is_some_and(|samples| samples.row_names().is_empty()) {
                    too_few!("the sample sheet lists no sample of this group");
                }
                Ok(context.pivot(long, &rows, samples.as_ref(), progress)?.without_folders().into())
            }
        }
    }
}

/// The columns to split by, if there are any and the long table has them all.
fn columns<'a>(long: &'a Long, by: &[String]) -> Option<Vec<&'a Labels>> {
    let find =
        |name: &String| headings::position(long.others.iter().map(|(own, _)| own.as_str()), name);
    by.iter()
        .map(|name| Some(&long.others[find(name)?].1))
        .collect::<Option<_>>()
        .filter(|_| !by.is_empty())
}

fn split_rows(context: Context, long: Long, by: &[String]) -> Result<Split<Members>> {
    let columns = columns(&long, by).expect("the caller checked");
    if let Some((name, _)) =
        by.iter().zip(&columns).find(|(_, labels)| labels.distinct.contains(&String::new()))
    {
        refuse!(
            "column '{name}' of {} has empty cells; fill them in or remove those rows",
            long.name
        );
    }
    let joined = columns[1..]
        .iter()
        .fold(Cow::Borrowed(columns[0]), |all, next| Cow::Owned(all.joined(next, "")));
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
    let labels = firsts
        .iter()
        .map(|&row| columns.iter().map(|labels| label(labels.get(row))).collect())
        .collect();
    Ok((labels, Members::Long(context.into(), long, rows)))
}

fn split_samples(study: Study, by: &[String]) -> Result<Split<Members>> {
    let (labels, samples) = split_sheet(&study.sheet, by)?;
    Ok((labels, Members::Wide(study.without_folders().into(), samples)))
}

fn split_sheet(sheet: &Sheet, by: &[String]) -> Result<Split<Vec<Vec<usize>>>> {
    let factors: Vec<_> = by.iter().map(|name| sheet.factor(name)).collect::<Result<_>>()?;
    let values = |sample: usize| {
        factors.iter().map(|factor| factor.levels[factor.codes[sample]].clone()).collect::<Vec<_>>()
    };
    let (firsts, places) = group((0..sheet.samples().len()).map(values));
    let mut samples = vec![Vec::new(); firsts.len()];
    places.into_iter().enumerate().for_each(|(sample, place)| samples[place].push(sample));
    Ok((firsts.into_iter().map(values).collect(), samples))
}

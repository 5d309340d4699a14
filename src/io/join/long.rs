//! A long table: one row for each gene and sample, with the design in further columns.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use super::reader::{Found, Reader};
use super::wide;
use crate::base::error::refuse;
use crate::base::{memory, parallel, pick};
use crate::io::decode::input::Input;
use crate::io::decode::plan::Plan;
use crate::io::formats::format::Roles;
use crate::io::limits;
use crate::study::{Counts, Sheet, label};
use crate::{Matrix, Result, Texts};

const UNSEEN: u32 = u32::MAX;

/// A column as its distinct cells, and each row's index among them.
#[derive(Clone, Default)]
pub struct Labels {
    distinct: Vec<String>,
    pub codes: Vec<u32>,
    known: HashMap<String, u32, RandomState>,
}

pub struct Long {
    pub name: String,
    genes: Labels,
    pub samples: Labels,
    counts: Vec<f64>,
    pub others: Vec<(String, Labels)>,
}

impl Labels {
    /// Appends these rows, and gives the memory that their new labels take.
    fn push(&mut self, cells: &Texts) -> Result<usize> {
        let (before, mut last, mut step) = (self.distinct.len(), 0, 0);
        // A long table mostly repeats its last label or goes on to the next, so guesses spare the hashing.
        let encode = |cell: &str| {
            let guess =
                self.distinct.get((last + step) as usize).is_some_and(|label| label == cell);
            let code = if guess { Some(last + step) } else { self.known.get(cell).copied() };
            let code = code.unwrap_or_else(|| {
                self.known.insert(cell.into(), self.distinct.len() as u32);
                self.distinct.push(cell.into());
                self.distinct.len() as u32 - 1
            });
            (last, step) = (code, u32::from(code == last + 1));
            code
        };
        let codes: Vec<_> = cells.iter().map(encode).collect();
        memory::try_extend(&mut self.codes, &codes)?;
        Ok(self.distinct[before..].iter().map(|label| 2 * limits::weight(label)).sum())
    }

    /// One label for each pair of labels that occurs.
    pub fn joined(&self, other: &Self) -> Self {
        let (mut distinct, mut known) = (Vec::new(), HashMap::<_, _, RandomState>::default());
        let code = |(&a, &b): (&u32, &u32)| {
            *known.entry((a, b)).or_insert_with(|| {
                distinct.push([&*self.distinct[a as usize], &other.distinct[b as usize]].join("_"));
                distinct.len() as u32 - 1
            })
        };
        let codes = self.codes.iter().zip(&other.codes).map(code).collect();
        Self { known: distinct.iter().cloned().zip(0..).collect(), distinct, codes }
    }

    pub fn has(&self, label: &str) -> bool {
        self.known.contains_key(label)
    }

    pub fn get(&self, row: u32) -> &str {
        &self.distinct[self.codes[row as usize] as usize]
    }

    /// Among these rows: the first of each label, and each row's index among those.
    pub fn number(&self, rows: impl Iterator<Item = u32>) -> (Vec<u32>, Vec<u32>) {
        let (mut places, mut firsts) = (vec![UNSEEN; self.distinct.len()], Vec::new());
        let place = |row: u32| {
            let place = &mut places[self.codes[row as usize] as usize];
            if *place == UNSEEN {
                *place = firsts.len() as u32;
                firsts.push(row);
            }
            *place
        };
        let numbers = rows.map(place).collect();
        (firsts, numbers)
    }

    fn at<'a>(&'a self, rows: &[u32]) -> impl Iterator<Item = &'a str> {
        rows.iter().map(|&row| self.get(row))
    }
}

impl Long {
    pub fn read(input: Input, roles: &Roles, reader: &mut Reader) -> Result<Self> {
        let (gene, sample, count) = (roles.gene, &roles.sample[..], roles.count);
        let mut text = [&[gene], sample].concat();
        let is_other =
            |&column: &usize| column != count && input.is_usable(column) && !text.contains(&column);
        text.extend(Vec::from_iter((0..input.header.len()).filter(is_other)));
        let (mut columns, mut weight) = (vec![Labels::default(); text.len()], 0);
        let plan = Plan { rows: limits::LONG_ROWS, ..reader.plan(&input, text, vec![count]) };
        let (name, ids, values) = (plan.name.clone(), &plan.header[gene], &plan.header[count]);
        let counts = input.read(&plan, &mut reader.notes, &mut |text| {
            let weights = parallel::try_map(columns.iter_mut().zip(text), |(column, cells)| {
                column.push(&cells)
            })?;
            weight += weights.iter().sum::<usize>();
            limits::TEXT.check(&name, weight)
        })?;
        if counts.is_empty() {
            refuse!("{name} has no rows below its header");
        }
        reader.notes.state(format!(
            "{name} is a long table, with genes in '{ids}' and counts in '{values}'."
        ));
        let mut others: Vec<_> = pick(&plan.header, &plan.text).into_iter().zip(columns).collect();
        let genes = others.remove(0).1;
        // Two columns that name the sample together also describe it.
        let samples = match sample {
            [_, _] => others[0].1.joined(&others[1].1),
            _ => others.remove(0).1,
        };
        if samples.has("") {
            refuse!("{name} has rows with no sample name; fill them in or remove them");
        }
        Ok(Self { name, genes, samples, counts, others })
    }

    pub fn height(&self) -> u32 {
        self.counts.len() as u32
    }

    /// These rows as a matrix, with the columns that describe samples as its sheet.
    pub fn pivot(&self, rows: &[u32], reader: &mut Reader) -> Result<Found> {
        let Reader { options, notes, .. } = reader;
        memory::check_room::<[u32; 2]>(rows.len())?;
        let (gene_rows, gene_of) = self.genes.number(rows.iter().copied());
        let (sample_rows, sample_of) = self.samples.number(rows.iter().copied());
        let (name, genes) = (&self.name, Texts::from_iter(self.genes.at(&gene_rows)));
        let samples: Vec<_> = self.samples.at(&sample_rows).map(String::from).collect();
        let (width, cells) = (samples.len(), genes.len() * samples.len());
        limits::CELLS.check(name, cells)?;
        let names = |cell: usize| {
            format!("gene '{}' in sample '{}'", &genes[cell / width], samples[cell % width])
        };
        let (mut values, mut repeats) = (memory::try_zeros(cells)?, 0);
        values.fill(f64::NAN);
        for ((&row, &gene), &sample) in rows.iter().zip(&gene_of).zip(&sample_of) {
            let cell = gene as usize * width + sample as usize;
            repeats += usize::from(!values[cell].is_nan());
            if repeats > 0 && !options.sum_duplicates {
                refuse!(
                    [BY, SUM_DUPLICATES],
                    "{name} has more than one row for {}; split it into groups with {BY}, or sum such rows with {SUM_DUPLICATES}",
                    names(cell)
                );
            }
            // The larger of NaN and zero is zero.
            values[cell] = values[cell].max(0.0) + self.counts[row as usize];
        }
        if repeats > 0 {
            notes
                .state(format!("{repeats} rows were added to others of the same gene and sample."));
        }
        if let Some(cell) = values.iter().position(|value| value.is_nan()) {
            let (first, absent) = (names(cell), cells + repeats - rows.len());
            if !options.absent_as_zero {
                refuse!(
                    [ABSENT_AS_ZERO],
                    "{name} has no row for {first}; add it, or use {ABSENT_AS_ZERO} if the table leaves out zeros"
                );
            }
            notes
                .state(format!("{absent} counts that the table does not list were taken as zero."));
            values.iter_mut().for_each(|value| *value = value.max(0.0));
        }

        let (mut design, mut annotation, mut disputed) = (Vec::new(), Vec::new(), Vec::new());
        for (column, labels) in &self.others {
            let varies = |firsts: &[u32], places: &[u32]| {
                let code = |&row: &u32| labels.codes[row as usize];
                let expected: Vec<_> = firsts.iter().map(code).collect();
                let differs = |(row, place): &(&u32, &u32)| code(row) != expected[**place as usize];
                rows.iter().zip(places).find(differs).map(|(&row, _)| row)
            };
            match varies(&sample_rows, &sample_of) {
                None => design.push((label(column), labels.at(&sample_rows).map(label).collect())),
                Some(_) if varies(&gene_rows, &gene_of).is_none() => {
                    annotation.push((column.clone(), labels.at(&gene_rows).collect()))
                }
                Some(row) => disputed.push((column, self.samples.get(row))),
            }
        }
        let mut sheet = Sheet::new(samples.clone(), design);
        disputed.into_iter().for_each(|(column, sample)| sheet.push_disputed(column, sample));
        let counts = Counts::new(genes, samples, Matrix::new(width, values));
        let counts = Counts { annotation: wide::annotation(annotation.into_iter()), ..counts };
        Found { own_sheet: Some(sheet), ..Found::new(counts) }.listed(name, reader)
    }
}

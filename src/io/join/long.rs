//! A long table: one row for each gene and sample, with the design in further columns.

use std::collections::HashMap;
use std::sync::RwLock;

use foldhash::fast::RandomState;

use super::reader::{Found, Reader};
use super::wide;
use crate::base::error::refuse;
use crate::base::memory;
use crate::base::notes::Notes;
use crate::io::decode::input::Input;
use crate::io::decode::plan::{Chunk, Kind, Plan};
use crate::io::formats::format::Roles;
use crate::io::limits;
use crate::study::{Counts, Sheet, label};
use crate::{Matrix, Result, Texts};

const UNSEEN: u32 = u32::MAX;

/// A column as its distinct cells, in no fixed order, and each row's index among them.
#[derive(Clone, Default)]
pub struct Labels {
    pub distinct: Vec<String>,
    pub codes: Vec<u32>,
}

pub struct Long {
    pub name: String,
    genes: Labels,
    pub samples: Labels,
    counts: Vec<f64>,
    pub others: Vec<(String, Labels)>,
}

/// The distinct cells of a column, which threads share while they read.
#[derive(Default)]
struct Dictionary {
    cells: Vec<String>,
    codes: HashMap<String, u32, RandomState>,
    weight: usize,
}

fn encode(dictionary: &RwLock<Dictionary>, cells: &Texts) -> Vec<u32> {
    let known = dictionary.read().expect("nothing panics under this lock");
    let (mut last, mut step) = (0u32, 0);
    // A long table mostly repeats its last label or goes on to the next, so guesses spare the hashing.
    let look_up = |cell: &str| {
        let guess = last.wrapping_add(step);
        if known.cells.get(guess as usize).is_some_and(|own| own == cell) {
            last = guess;
        } else {
            let code = known.codes.get(cell).copied().unwrap_or(UNSEEN);
            (last, step) = (code, u32::from(code == last.wrapping_add(1)));
        }
        last
    };
    let mut codes: Vec<_> = cells.iter().map(look_up).collect();
    drop(known);
    if codes.contains(&UNSEEN) {
        let known = &mut *dictionary.write().expect("nothing panics under this lock");
        for (code, cell) in codes.iter_mut().zip(cells.iter()).filter(|(code, _)| **code == UNSEEN)
        {
            *code = known.codes.get(cell).copied().unwrap_or_else(|| {
                known.weight += 2 * limits::weight(cell);
                known.codes.insert(cell.to_string(), known.cells.len() as u32);
                known.cells.push(cell.to_string());
                known.cells.len() as u32 - 1
            });
        }
    }
    codes
}

impl Labels {
    /// One label for each pair of labels that occurs.
    pub fn joined(&self, other: &Self, joint: &str) -> Self {
        let (mut distinct, mut known) = (Vec::new(), HashMap::<_, _, RandomState>::default());
        let code = |(&a, &b): (&u32, &u32)| {
            *known.entry((a, b)).or_insert_with(|| {
                distinct
                    .push([&*self.distinct[a as usize], &other.distinct[b as usize]].join(joint));
                distinct.len() as u32 - 1
            })
        };
        let codes = self.codes.iter().zip(&other.codes).map(code).collect();
        Self { distinct, codes }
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
    pub fn read(input: Input, roles: &Roles, reader: &Reader, notes: &mut Notes) -> Result<Self> {
        let (gene, sample, count) = (roles.gene, &roles.sample[..], roles.count);
        let (name, header) = (input.name.clone(), input.header.clone());
        let is_other = |&column: &usize| {
            let is_usable = !header[column].is_empty() && input.kinds[column] != Kind::Ignored;
            column != gene && column != count && is_usable && !sample.contains(&column)
        };
        let text = [&[gene], sample, &Vec::from_iter((0..header.len()).filter(is_other))].concat();
        let plan = Plan::new(text.clone(), vec![count], reader.options.decimal);
        let dictionaries = Vec::from_iter(text.iter().map(|_| RwLock::<Dictionary>::default()));
        let (mut codes, mut counts) = (vec![Vec::new(); text.len()], Vec::new());
        let encode_all = |chunk: Chunk| {
            let codes =
                dictionaries.iter().zip(&chunk.text).map(|(known, cells)| encode(known, cells));
            (Vec::from_iter(codes), chunk.numbers)
        };
        let keep = |(more_codes, more_counts): (Vec<Vec<u32>>, Vec<f64>)| {
            for (codes, more) in codes.iter_mut().zip(more_codes) {
                memory::try_extend(codes, &more)?;
            }
            memory::try_extend(&mut counts, &more_counts)?;
            let weights = dictionaries.iter().flat_map(RwLock::read).map(|known| known.weight);
            limits::TEXT.check(&name, weights.sum())
        };
        let plan = Plan { rows: limits::LONG_ROWS, ..plan };
        notes.extend(input.scan(&plan, reader.progress, encode_all, keep)?);
        if counts.is_empty() {
            refuse!("{name} has no rows below its header");
        }
        let (ids, values) = (&header[gene], &header[count]);
        notes.state(format!(
            "{name} is a long table, with genes in '{ids}' and counts in '{values}'."
        ));
        let distinct =
            dictionaries.into_iter().flat_map(RwLock::into_inner).map(|known| known.cells);
        let labels = distinct.zip(codes).map(|(distinct, codes)| Labels { distinct, codes });
        let mut others: Vec<_> = text.iter().map(|&own| header[own].clone()).zip(labels).collect();
        let genes = others.remove(0).1;
        // Two columns that name the sample together also describe it.
        let samples = match sample {
            [_, _] => others[0].1.joined(&others[1].1, "_"),
            _ => others.remove(0).1,
        };
        if samples.distinct.contains(&String::new()) {
            refuse!("{name} has rows with no sample name; fill them in or remove them");
        }
        Ok(Self { name, genes, samples, counts, others })
    }

    pub fn height(&self) -> u32 {
        self.counts.len() as u32
    }

    /// These rows as a matrix, with the columns that describe samples as its sheet.
    pub fn pivot(&self, rows: &[u32], reader: &Reader, notes: &mut Notes) -> Result<Found> {
        memory::check_room::<[u32; 2]>(rows.len())?;
        let (gene_rows, gene_of) = self.genes.number(rows.iter().copied());
        let (sample_rows, sample_of) = self.samples.number(rows.iter().copied());
        let (name, genes) = (&self.name, Texts::from_iter(self.genes.at(&gene_rows)));
        let samples: Vec<_> = self.samples.at(&sample_rows).map(String::from).collect();
        let (width, cells) = (samples.len(), genes.len() * samples.len());
        limits::CELLS.check(name, cells)?;
        let (mut values, mut seen, mut repeats) =
            (memory::try_zeros(cells)?, memory::try_filled(false, cells)?, 0);
        for ((&row, &gene), &sample) in rows.iter().zip(&gene_of).zip(&sample_of) {
            let cell = gene as usize * width + sample as usize;
            repeats += usize::from(std::mem::replace(&mut seen[cell], true));
            if repeats > 0 && !reader.options.sum_duplicates {
                refuse!(
                    [BY, SUM_DUPLICATES],
                    "{name} has more than one row for gene '{}' in sample '{}'; split it into groups with {BY}, or sum such rows with {SUM_DUPLICATES}",
                    &genes[gene as usize],
                    samples[sample as usize]
                );
            }
            values[cell] += self.counts[row as usize];
        }
        if repeats > 0 {
            notes.state(format!(
                "{repeats} rows were added to an earlier one of the same gene and sample."
            ));
        }
        if let Some(cell) = seen.iter().position(|seen| !seen) {
            if !reader.options.absent_as_zero {
                refuse!(
                    [ABSENT_AS_ZERO],
                    "{name} has no row for gene '{}' in sample '{}'; add it, or use {ABSENT_AS_ZERO} if the table leaves out zeros",
                    &genes[cell / width],
                    samples[cell % width]
                );
            }
            notes.state(format!(
                "{} counts that the table does not list were taken as zero.",
                cells + repeats - rows.len()
            ));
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
        Ok(Found { own_sheet: Some(sheet), ..Found::new(counts) })
    }
}

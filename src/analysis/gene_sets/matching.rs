//! Which rows of a table each set holds.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::CollectionRecord;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::study::genes::{Collection, GeneSet, IdIndex, NumberedSet};
use crate::{Result, Texts};

/// Ids match well enough if the result has this share of a file's genes,
const LEAST_SHARE_OF_SETS: f64 = 0.5;
/// or, as with a small panel, if the file has this share of the tested genes.
const LEAST_SHARE_OF_TESTED: f64 = 0.25;
const EXAMPLES: usize = 5;
/// So many of a file's ids choose the column to match them with.
const SAMPLE: usize = 512;
/// Each part looks its ids up anew, so more parts would only repeat work.
const MOST_PARTS: usize = 8;

/// One collection, with its genes as rows of a table.
pub(super) struct Matched {
    pub record: CollectionRecord,
    pub sets: Vec<NumberedSet>,
    /// The column that its genes were found in, and how, if not as they are spelt.
    column: String,
    ids: Texts,
    how: String,
    /// Whether each row is in any set.
    listed: Vec<bool>,
    /// How many of its genes are in no row, and the first few.
    absent: usize,
    examples: Vec<String>,
}

impl Matched {
    pub fn new(collection: &Collection, columns: &[IdColumn]) -> Result<Self> {
        let Collection { name, sets } = collection;
        if ids(sets).next().is_none() {
            refuse!("there are no genes in {name}; a GMT line lists them from its third field on");
        }
        let column = best_column(columns, sets);
        let size = sets.len().div_ceil(rayon::current_num_threads().min(MOST_PARTS));
        let parts: Vec<_> = sets.par_chunks(size).map(|sets| column.part(sets)).collect();
        let mut listed = vec![false; column.ids.len()];
        parts.iter().flat_map(|part| &part.rows).for_each(|&row| listed[row as usize] = true);
        let unknown: HashSet<_, RandomState> =
            parts.iter().flat_map(|part| part.unknown.iter().copied()).collect();
        let examples =
            ids(sets).filter(|id| unknown.contains(id)).take(EXAMPLES.min(unknown.len()));
        let known = ids(sets).filter(|id| !unknown.contains(id)).take(EXAMPLES);
        let by_map = known.map(|id| column.index.translates(id)).reduce(Option::and).flatten();
        Ok(Self {
            record: CollectionRecord { name: name.clone(), ..Default::default() },
            column: column.name.to_owned(),
            ids: column.ids.clone(),
            how: by_map
                .map_or(String::new(), |species| format!(", by the built-in map of {species} ids")),
            listed,
            absent: unknown.len(),
            examples: examples.map(str::to_owned).collect(),
            sets: parts.into_iter().flat_map(|part| part.members).collect(),
        })
    }

    /// Says how well the ids matched, or refuses if too few did. Gives how many of these rows are in a set.
    pub fn vouch(&self, tested_rows: &[usize], notes: &mut Notes) -> Result<usize> {
        let Self { record: CollectionRecord { name, .. }, column, how, listed, .. } = self;
        let found = listed.iter().filter(|&&listed| listed).count();
        let (wanted, tested) =
            (found + self.absent, tested_rows.iter().filter(|&&row| listed[row]).count());
        if (found as f64) < LEAST_SHARE_OF_SETS * wanted as f64
            && (tested as f64) < LEAST_SHARE_OF_TESTED * tested_rows.len() as f64
        {
            let unlisted = tested_rows.iter().filter(|&&row| !listed[row]);
            refuse!(
                [ID_COLUMN],
                "the results have {found} of the {wanted} ids in {name}, which is too few. The sets have \
                 ids such as {}; column '{column}' has {}. Use sets for the same species and kind of id, or \
                 name another column with {ID_COLUMN}",
                quoted(&self.examples),
                quoted(unlisted.map(|&row| &self.ids[row]).take(EXAMPLES))
            );
        }
        notes.state(format!(
            "Column '{column}' has {found} of the {wanted} genes in {name}{how}; {tested} of them were tested."
        ));
        Ok(tested)
    }
}

fn ids(sets: &[GeneSet]) -> impl Iterator<Item = &str> {
    sets.iter().flat_map(GeneSet::fields).map(GeneSet::id).filter(|id| !id.is_empty())
}

/// The first of the columns that match most of these sets' ids.
fn best_column<'c, 'a>(columns: &'c [IdColumn<'a>], sets: &[GeneSet]) -> &'c IdColumn<'a> {
    if let [only] = columns {
        return only;
    }
    let some = sets.chunks(sets.len().div_ceil(SAMPLE));
    let each = SAMPLE.div_ceil(some.len());
    let sample: Vec<_> = some.flat_map(|sets| ids(sets).take(each)).collect();
    let found = |column: &IdColumn| {
        sample.iter().filter(|id| column.index.rows(id, true).next().is_some()).count()
    };
    // The genes' own ids are the surest, so they serve unless another column does clearly better.
    let own = found(&columns[0]);
    if 10 * own >= 9 * sample.len() {
        return &columns[0];
    }
    let others = columns[1..].iter().rev().map(|column| (found(column), column));
    let best = others.max_by_key(|&(found, _)| found).filter(|&(found, _)| 9 * found > 10 * own);
    best.map_or(&columns[0], |(_, column)| column)
}

/// A column of the results that may hold the sets' kind of id.
pub(super) struct IdColumn<'a> {
    name: &'a str,
    ids: &'a Texts,
    index: IdIndex<'a>,
}

/// Some sets' members, with each distinct field looked up once.
#[derive(Default)]
struct Part<'s> {
    members: Vec<NumberedSet>,
    /// Each field's span of `rows`. Several genes can have one symbol.
    spans: HashMap<&'s str, Range<u32>, RandomState>,
    rows: Vec<u32>,
    unknown: Vec<&'s str>,
}

impl<'a> IdColumn<'a> {
    pub fn new((name, ids): (&'a str, &'a Texts)) -> Self {
        Self { name, ids, index: IdIndex::new(ids) }
    }

    fn part<'s>(&self, sets: &'s [GeneSet]) -> Part<'s> {
        let (mut part, mut members) = (Part::default(), Vec::new());
        part.spans.reserve(self.ids.len().min(64 * sets.len()));
        for set in sets {
            for field in set.fields() {
                let span = part.spans.entry(field).or_insert_with(|| {
                    let (id, start) = (GeneSet::id(field), part.rows.len());
                    part.rows.extend(self.index.rows(id, true).map(|row| row as u32));
                    if part.rows.len() == start && !id.is_empty() {
                        part.unknown.push(id);
                    }
                    start as u32..part.rows.len() as u32
                });
                members.extend_from_slice(&part.rows[span.start as usize..span.end as usize]);
            }
            members.sort_unstable();
            members.dedup();
            let (name, description) = (set.name.clone(), set.description.clone());
            part.members.push(NumberedSet { name, description, genes: members.split_off(0) });
        }
        part
    }
}

//! The sets in any table of genes and terms. The results' own ids tell which column holds the genes.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use super::lookup::{IdColumn, Lookup};
use super::matching::{EXAMPLES, Matched, SAMPLE};
use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::study::genes::{GeneSet, NumberedSet, Ontology};
use crate::study::headings;
use crate::study::numbers::is_missing;

/// Only the first columns are searched for the genes.
const MOST_COLUMNS: usize = 32;
/// What may stand between the genes of one cell. Ids may hold these signs too, so each is only tried.
const GENE_SEPARATORS: [&[char]; 4] = [&[], &[',', ';', ' '], &['|'], &['/']];
/// Headings of finished sets, as msigdbr gives them. GO ids beside those are only the sources of some.
const SET_HEADINGS: [&str; 2] = ["gsname", "geneset"];
/// Headings of a column of terms, the most telling first, without their case, spaces and signs.
const TERM_HEADINGS: [&str; 9] = [
    "term",
    "termid",
    "termname",
    "pathway",
    "pathwayid",
    "pathwayname",
    "keggpathway",
    "set",
    "module",
];

/// The sets of a table, as it spells their genes.
pub(super) struct Terms<'c> {
    pub sets: Vec<GeneSet>,
    pub lookup: Lookup<'c>,
    /// Whether the sets' names are GO ids.
    are_go: bool,
    /// Which columns were read, where there was a choice.
    note: Option<String>,
}

/// A table with tabs between its cells, whose rows may differ in length.
struct Rows<'t> {
    all: Vec<&'t str>,
    /// Some of them, evenly spread.
    sample: Vec<&'t str>,
    width: usize,
}

pub(super) fn cells(row: &str) -> impl Iterator<Item = &str> + Clone {
    row.split('\t').map(GeneSet::unquoted)
}

fn cell(row: &str, column: usize) -> &str {
    cells(row).nth(column).filter(|cell| !is_missing(cell)).unwrap_or_default()
}

fn items<'t>(cell: &'t str, separators: &[char]) -> impl Iterator<Item = &'t str> + Clone {
    let dress = |sign: char| sign.is_whitespace() || "\"'".contains(sign);
    cell.split(separators).map(move |item| item.trim_matches(dress)).filter(|item| !item.is_empty())
}

/// Is this the heading of a column of terms?
pub(super) fn names_terms(heading: &str) -> bool {
    SET_HEADINGS.iter().chain(&TERM_HEADINGS).any(|key| headings::key(heading) == *key)
}

fn single_spaced(term: &str) -> String {
    Vec::from_iter(term.split_whitespace()).join(" ")
}

impl<'t> Rows<'t> {
    fn new(all: Vec<&'t str>) -> Self {
        let sample = Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(SAMPLE).max(1)));
        let width = sample.iter().map(|row| cells(row).count()).max().unwrap_or(0);
        Self { all, sample, width: width.min(MOST_COLUMNS) }
    }

    /// The sampled cells of a column that are not empty.
    fn column(&self, column: usize) -> impl Iterator<Item = &'t str> + Clone {
        self.sample.iter().map(move |row| cell(row, column)).filter(|cell| !cell.is_empty())
    }

    fn repeats(&self, column: usize) -> bool {
        let mut seen = HashSet::with_hasher(RandomState::default());
        self.all
            .iter()
            .map(|row| cell(row, column))
            .any(|cell| !cell.is_empty() && !seen.insert(cell))
    }

    /// Has some gene several values in this column, as it has terms, but never names or chromosomes?
    fn varies_for_a_gene(&self, column: usize, genes: usize) -> bool {
        let mut first = HashMap::with_hasher(RandomState::default());
        let mut pairs = self.all.iter().map(|row| (cell(row, genes), cell(row, column)));
        pairs.any(|(gene, value)| !value.is_empty() && *first.entry(gene).or_insert(value) != value)
    }

    /// The columns that may hold the terms, the likeliest first.
    fn term_columns(&self, header: &str, genes: usize) -> impl Iterator<Item = usize> {
        let others = (0..self.width).filter(move |&column| column != genes);
        let differs = move |&column: &usize| {
            self.column(column).zip(self.column(column).skip(1)).any(|(one, next)| one != next)
        };
        // A network's sources regulate its targets. Elsewhere a source is a database.
        let regulators = (headings::key(cell(header, genes)) == "target").then_some(&"source");
        let titled = TERM_HEADINGS.iter().chain(regulators).flat_map(move |key| {
            (0..self.width)
                .filter(move |&at| at != genes && headings::key(cell(header, at)) == *key)
        });
        let speaks_of_terms = move |&column: &usize| {
            let words = headings::words(cell(header, column));
            words.iter().any(|word| ["pathway", "term"].contains(&word.trim_end_matches('s')))
        };
        let is_text =
            move |&column: &usize| self.column(column).any(|cell| cell.parse::<f64>().is_err());
        let repeating = others.clone().filter(is_text).filter(move |&column| self.repeats(column));
        let likely = (others.clone().filter(speaks_of_terms))
            .chain(repeating.clone().filter(move |&column| self.varies_for_a_gene(column, genes)))
            .chain(repeating.clone());
        (titled.chain(likely.filter(differs)).chain(repeating).chain(others))
            .filter(move |&column| self.column(column).next().is_some())
    }

    fn has_go_ids(&self, column: usize) -> bool {
        let with_ids = self.column(column).filter(|cell| Ontology::ids_in(cell).next().is_some());
        2 * with_ids.count() > self.column(column).count()
    }

    /// What stands between the terms in a column of lists. A comma may be part of a term's name.
    fn term_separators(&self, column: usize) -> &'static [char] {
        let distinct = |signs| {
            HashSet::<_>::from_iter(self.column(column).flat_map(|cell| items(cell, signs)))
        };
        let (whole, split) = (distinct(&[';', '|']), distinct(&[';', '|', ',']));
        let are_ids = split.iter().all(|term| !term.contains(' '));
        if are_ids || split.len() < whole.len() { &[';', '|', ','] } else { &[';', '|'] }
    }

    /// A column that gives each term one name of its own.
    fn names_of(&self, terms: usize, genes: usize) -> Option<usize> {
        let distinct = |column| HashSet::<_>::from_iter(self.column(column)).len();
        (0..self.width).filter(|&column| column != terms && column != genes).find(|&column| {
            let pairs = self.sample.iter().map(|row| (cell(row, terms), cell(row, column)));
            let pairs = HashSet::<_>::from_iter(pairs.filter(|(term, _)| !term.is_empty())).len();
            pairs == distinct(terms) && pairs == distinct(column) && self.repeats(column)
        })
    }
}

/// The column that holds the genes, and how to read it.
struct GeneColumn<'c> {
    column: usize,
    separators: &'static [char],
    lookup: Lookup<'c>,
    /// How many different genes of the results its sampled cells hold.
    found: usize,
}

impl<'c> GeneColumn<'c> {
    /// The first column that holds clearly more different genes than those before it.
    ///
    /// Terms may be genes too, as regulators are, and a code or a number may look like one, but they are fewer.
    fn find(rows: &Rows, columns: &'c [IdColumn<'c>]) -> Option<Self> {
        let reading = |column: usize, separators: &'static [char]| {
            let ids = rows.column(column).flat_map(|cell| items(cell, separators)).map(GeneSet::id);
            let mut seen = HashSet::new();
            let ids = Vec::from_iter(ids.filter(|id| seen.insert(*id)).take(SAMPLE));
            let (lookup, found) = Lookup::best(columns, &ids);
            Self { column, separators, lookup, found }
        };
        let best_reading = |column: usize| {
            let is_used = |signs: &&[char]| {
                signs.is_empty() || rows.column(column).any(|cell| cell.contains(*signs))
            };
            let readings =
                GENE_SEPARATORS.into_iter().filter(is_used).map(|signs| reading(column, signs));
            readings.rev().max_by_key(|reading| reading.found).filter(|reading| reading.found > 0)
        };
        let candidates = (0..rows.width).filter_map(best_reading);
        candidates
            .reduce(|best, other| if 9 * other.found > 10 * best.found { other } else { best })
    }

    fn genes<'t>(&self, row: &'t str) -> impl Iterator<Item = &'t str> + Clone {
        items(cell(row, self.column), self.separators)
    }
}

impl<'c> Terms<'c> {
    pub fn new(name: &str, text: &str, columns: &'c [IdColumn<'c>]) -> Result<Self> {
        let (comments, mut all): (Vec<_>, Vec<_>) = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .partition(|line| line.starts_with(['#', '!']));
        // GO's own files also list what a gene does not do.
        all.retain(|row| !cells(row).any(|cell| cell.split(['|', ' ']).next() == Some("NOT")));
        let has_two_cells = |row: &&str| cells(row).filter(|cell| !cell.is_empty()).count() > 1;
        all.drain(..all.iter().position(has_two_cells).unwrap_or(0));
        let rows = Rows::new(all);
        let Some(genes) = GeneColumn::find(&rows, columns) else {
            refuse!(
                [ID_COLUMN],
                "no column of {name} holds the results' genes. Its last row has {}; column '{}' has {}. Use \
                 a table for the same species and kind of id, or name another column with {ID_COLUMN}",
                quoted(rows.all.last().into_iter().flat_map(|row| cells(row)).take(EXAMPLES)),
                columns[0].name,
                quoted(columns[0].ids.iter().take(EXAMPLES))
            );
        };
        let has_genes = |row| genes.genes(row).any(|id| genes.lookup.finds(GeneSet::id(id)));
        let commented = comments.into_iter().rfind(|line| line.contains('\t'));
        let (header, rows) = match rows.all[0] {
            first if has_genes(first) || Ontology::ids_in(first).next().is_some() => {
                (commented, rows)
            }
            first => (commented.or(Some(first)), Rows::new(rows.all[1..].to_vec())),
        };
        let others = || (0..rows.width).filter(|&column| column != genes.column);
        let heading = |column: usize| cell(header.unwrap_or_default(), column);
        let finished =
            others().find(|&column| SET_HEADINGS.contains(&&*headings::key(heading(column))));
        let is_go =
            |&column: &usize| finished.is_none_or(|own| own == column) && rows.has_go_ids(column);
        let go_columns = Vec::from_iter(others().filter(is_go));
        let terms = (go_columns.first().copied().or(finished))
            .or_else(|| rows.term_columns(header.unwrap_or_default(), genes.column).next());
        let Some(terms) = terms else {
            refuse!(
                "{name} lists genes but no terms; give a column of terms beside them, or a GMT file"
            );
        };
        // WEGO's files give each of a gene's GO ids a cell, however many it has.
        let is_ragged = go_columns.len() > 1 && go_columns.last() == Some(&(rows.width - 1));
        let holds_go =
            |column: usize| go_columns.contains(&column) || is_ragged && column >= rows.width;
        let are_lists = genes.separators.is_empty() && !rows.repeats(genes.column);
        let separators = if are_lists { rows.term_separators(terms) } else { &[] };
        let names = rows.names_of(terms, genes.column).filter(|_| go_columns.len() < 2);

        let (mut places, mut sets) = (HashMap::<_, _, RandomState>::default(), Vec::new());
        for row in &rows.all {
            let go_cells = cells(row).enumerate().filter(|&(column, _)| holds_go(column));
            let mut listed = Vec::from_iter(
                go_cells.flat_map(|(_, cell)| Ontology::ids_in(cell).map(Ontology::id)),
            );
            // Other terms may stand among GO's.
            if listed.is_empty() {
                listed.extend(items(cell(row, terms), separators).map(single_spaced));
            }
            let title = names.filter(|_| listed.len() == 1).map_or("", |column| cell(row, column));
            let members = Vec::from_iter(genes.genes(row));
            for term in listed {
                let place = *places.entry(term).or_insert_with_key(|term| {
                    sets.push(GeneSet::new(term.clone(), &[]).described(title));
                    sets.len() - 1
                });
                members.iter().for_each(|gene| sets[place].push(gene));
            }
        }
        let title = |column: usize| match heading(column).trim_start_matches('#') {
            "" => format!("column {}", column + 1),
            title => format!("column '{title}'"),
        };
        let note = (rows.width > 2).then(|| {
            format!(
                "In {name}, the genes are in {}, and the terms in {}.",
                title(genes.column),
                title(terms)
            )
        });
        Ok(Self { sets, lookup: genes.lookup, are_go: !go_columns.is_empty(), note })
    }

    /// Names the GO terms among the matched sets, and counts their genes for their ancestors.
    pub fn complete(&self, name: &str, matched: &mut Matched) {
        let Matched { sets, notes, record, .. } = matched;
        notes.facts.extend(self.note.clone());
        if !self.are_go {
            return;
        }
        let is_other = |set: &mut NumberedSet| Ontology::ids_in(&set.name).next().is_none();
        let others = Vec::from_iter(sets.extract_if(.., is_other));
        let annotated = LazyCell::new(|| {
            HashSet::<_, RandomState>::from_iter(sets.iter().flat_map(|set| set.genes.clone()))
        });
        let (others, blanks): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|set| set.genes.iter().any(|gene| annotated.contains(gene)));
        if !blanks.is_empty() {
            let blanks = quoted(blanks.iter().map(|set| &set.name));
            notes.state(format!("These stand in {name} only for genes that have no GO term, and were taken as blanks: {blanks}."));
        }
        let (ontology, all) = (Ontology::get(), sets.len());
        let id = |set: &NumberedSet| Ontology::ids_in(&set.name).next().unwrap_or_default();
        let current = sets.iter().filter_map(|set| ontology.current(id(set))).count();
        let is_this_ontology = 2 * current > all;
        let term = |set: &NumberedSet| ontology.find(id(set)).filter(|_| is_this_ontology);
        let (known, unknown): (Vec<_>, Vec<_>) =
            sets.drain(..).partition(|set| term(set).is_some());
        let release = ontology.release;
        if is_this_ontology {
            record.ontology = Some(release.to_owned());
            let rest = match unknown.len() {
                0 => String::new(),
                count => format!(
                    " That release lacks {count} of the {all} ids, which were tested as they stand."
                ),
            };
            notes.state(format!(
                "The genes in {name} count for the ancestors of their GO terms too, by the ontology of {release}.{rest}"
            ));
        } else {
            notes.warn(format!(
                "Only {current} of the {all} GO ids in {name} are terms in the ontology of {release}, so genes \
                 count only for the ids that the file gives them."
            ));
        }
        let direct = known.iter().filter_map(|set| Some((term(set)?, &set.genes)));
        let direct = direct.flat_map(|(term, genes)| genes.iter().map(move |&gene| (term, gene)));
        let named = |set: NumberedSet| {
            let name = match ontology.current(id(&set)) {
                _ if !set.description.is_empty() => set.description,
                Some(term) => ontology.name(term).to_owned(),
                None => set.name.clone(),
            };
            NumberedSet { name, description: set.name, genes: set.genes }
        };
        *sets = ontology.propagate(direct, self.lookup.column.ids.len());
        sets.extend(unknown.into_iter().map(named).chain(others));
    }
}

//! Which rows of a table each set holds.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use foldhash::fast::RandomState;

use super::lookup::{IdColumn, Lookup, Way};
use super::term_table::Terms;
use super::{CollectionRecord, set_columns};
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::study::genes::{BuiltIn, Collection, GeneRows, GeneSet, NumberedSet, Unfolded};
use crate::{Result, Texts};

/// Ids match well enough if the result has this share of a file's genes,
const LEAST_SHARE_OF_SETS: f64 = 0.5;
/// or, as with a small panel, if the file has this share of the tested genes.
const LEAST_SHARE_OF_TESTED: f64 = 0.25;
pub(super) const EXAMPLES: usize = 5;
/// So many of a file's ids choose the column to match them with.
pub(super) const SAMPLE: usize = 512;
/// Each part looks its ids up anew, so more parts would only repeat work.
const MOST_PARTS: usize = 8;

/// One collection, with its genes as rows of a table.
#[derive(Default)]
pub(super) struct Matched {
    pub record: CollectionRecord,
    pub sets: Vec<NumberedSet>,
    /// What was inferred of the file.
    pub notes: Notes,
    /// The column that its genes were found in, and how, if not as they are spelt.
    column: String,
    ids: Texts,
    how: String,
    /// Whether each row is in any set.
    listed: Vec<bool>,
    /// How many of its genes are in some row and in none, and the first few of those.
    found: usize,
    absent: usize,
    examples: Vec<String>,
}

impl Matched {
    pub fn new<'c>(collection: &Collection, columns: &'c [IdColumn<'c>]) -> Result<Self> {
        let name = collection.name().to_owned();
        let in_columns =
            set_columns::find(collection, columns).map(|sets| Collection::Sets { name, sets });
        let mut matched = match in_columns.as_ref().unwrap_or(collection) {
            Collection::BuiltIn(collection) => Self::of_built_in(*collection, columns)?,
            Collection::Sets { name, sets } => {
                if ids(sets).next().is_none() {
                    refuse!(
                        "there are no genes in {name}; a GMT line lists them from its third field on"
                    );
                }
                let some = sets.chunks(sets.len().div_ceil(SAMPLE));
                let each = SAMPLE.div_ceil(some.len());
                let sample = Vec::from_iter(some.flat_map(|sets| ids(sets).take(each)));
                let (lookup, _) = Lookup::best(columns, &sample);
                let lacks_descriptions = lacks_descriptions(sets, lookup);
                let restored = lacks_descriptions
                    .then(|| Vec::from_iter(sets.iter().map(GeneSet::with_description_as_gene)));
                let mut matched = Self::of_sets(restored.as_ref().unwrap_or(sets), lookup);
                if lacks_descriptions {
                    matched.notes.state(format!(
                        "{name} has no descriptions, so the second field of each line was read as a gene."
                    ));
                }
                matched
            }
            Collection::Table { name, text } => {
                let terms = Terms::new(name, text, columns)?;
                let mut matched = Self::of_sets(&terms.sets, terms.lookup);
                terms.complete(name, &mut matched);
                matched
            }
        };
        if in_columns.is_some() {
            matched.notes.state(format!("{} has a column for each set.", collection.name()));
        }
        matched.record.name = collection.name().to_owned();
        matched.listed = vec![false; matched.ids.len()];
        let rows = matched.sets.iter().flat_map(|set| &set.genes);
        rows.for_each(|&row| matched.listed[row as usize] = true);
        Ok(matched)
    }

    fn in_column(column: &IdColumn, genes: Option<&GeneRows>) -> Self {
        let orthologues = genes.and_then(|genes| genes.orthologues.as_ref());
        let record = CollectionRecord {
            orthologues: orthologues.map(|source| source.species.clone()),
            orthologue_release: orthologues.map(|source| source.release.clone()),
            ..Default::default()
        };
        Self { record, column: column.name.to_owned(), ids: column.ids.clone(), ..Self::default() }
    }

    fn of_built_in(collection: BuiltIn, columns: &[IdColumn]) -> Result<Self> {
        let known = columns.iter().find_map(|column| Some((column, column.built_in_genes()?)));
        let Some((column, genes)) = known else {
            refuse!(
                [GENE_SETS],
                "{collection} is built in for human and mouse genes, and for the Ensembl ids of rat, \
                 zebrafish, fly and worm, but column '{}' has ids such as {}. For any other species, give \
                 {GENE_SETS} a table of its genes and their GO terms, such as BioMart's export or \
                 eggNOG-mapper's output",
                columns[0].name,
                quoted(columns[0].ids.iter().take(EXAMPLES))
            );
        };
        let Unfolded { release, ontology, sets, found, absent } = collection.unfold(genes);
        let mut matched = Self { sets, found, absent, ..Self::in_column(column, Some(genes)) };
        (matched.record.release, matched.record.ontology) = (Some(release), ontology);
        matched.how = format!(" for {}", genes.species);
        Ok(matched)
    }

    fn of_sets(sets: &[GeneSet], lookup: Lookup) -> Self {
        let size = sets.len().div_ceil(rayon::current_num_threads().min(MOST_PARTS)).max(1);
        let parts = parallel::map(sets.chunks(size), |sets| Part::new(sets, lookup));
        let spans = parts.iter().flat_map(|part| &part.spans);
        let is_found: HashMap<_, _, RandomState> = spans
            .map(|(field, span)| (GeneSet::id(field), !span.is_empty()))
            .filter(|(id, _)| !id.is_empty())
            .collect();
        let found = is_found.values().filter(|&&found| found).count();
        let (absent, mut seen) = (is_found.len() - found, HashSet::new());
        let unknown = ids(sets).filter(|id| !is_found[id] && seen.insert(*id));
        let examples = unknown.take(EXAMPLES.min(absent)).map(str::to_owned).collect();
        let (how, orthologues) = match lookup.way {
            Way::Direct => {
                let known = ids(sets).filter(|id| is_found[id]).take(EXAMPLES);
                let by_map = known.map(|id| lookup.column.index.translates(id)).reduce(Option::and);
                let how = |species| format!(", by the built-in map of {species} ids");
                (by_map.flatten().map_or(String::new(), how), None)
            }
            Way::Orthologues(genes) => (String::new(), Some(genes)),
            Way::AnyCase => (", if upper and lower case are ignored".into(), None),
            Way::WithoutSuffix => (
                ", once prefixes and the endings that name transcripts or proteins are taken off"
                    .into(),
                None,
            ),
        };
        let sets = parts.into_iter().flat_map(|part| part.sets).collect();
        Self { sets, how, found, absent, examples, ..Self::in_column(lookup.column, orthologues) }
    }

    /// Says how well the ids matched, or refuses if too few did. Gives how many of these rows are in a set.
    pub fn vouch(&self, tested_rows: &[usize], notes: &mut Notes) -> Result<usize> {
        let Self { record, column, how, listed, found, .. } = self;
        let (name, wanted) = (&record.name, found + self.absent);
        let tested = tested_rows.iter().filter(|&&row| listed[row]).count();
        // Where the species is known, a poor match is no sign of a wrong file.
        if record.release.is_none()
            && record.orthologues.is_none()
            && (*found as f64) < LEAST_SHARE_OF_SETS * wanted as f64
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
        notes.extend(self.notes.clone());
        match &record.orthologues {
            Some(species) => notes.state(format!(
                "{found} of the {wanted} human genes in {name} were carried over to their {species} \
                 orthologues; {tested} of those were tested."
            )),
            None if record.release.is_some() && column == "gene_id" => {}
            None => notes.state(format!(
                "Column '{column}' has {found} of the {wanted} genes in {name}{how}; {tested} of them were tested."
            )),
        }
        Ok(tested)
    }
}

fn ids(sets: &[GeneSet]) -> impl Iterator<Item = &str> {
    sets.iter().flat_map(GeneSet::fields).map(GeneSet::id).filter(|id| !id.is_empty())
}

/// Are the second fields genes nearly as often as the third are? A name or a size that is repeated is none.
fn lacks_descriptions(sets: &[GeneSet], lookup: Lookup) -> bool {
    let sample = || sets.iter().take(SAMPLE);
    let is_gene = |set: &&GeneSet| {
        let id = GeneSet::id(&set.description);
        let members = || ids(std::slice::from_ref(set));
        lookup.finds(id)
            && id != set.name
            && id.parse() != Ok(members().count())
            && members().all(|other| other != id)
    };
    let third =
        sample().filter(|set| ids(std::slice::from_ref(set)).take(1).any(|id| lookup.finds(id)));
    let second = sample().filter(is_gene).count();
    second > 0 && 4 * second >= 3 * third.count()
}

/// Some sets' members, with each distinct field looked up once.
#[derive(Default)]
struct Part<'s> {
    sets: Vec<NumberedSet>,
    /// Each field's span in a list of rows.
    spans: HashMap<&'s str, Range<u32>, RandomState>,
}

impl<'s> Part<'s> {
    fn new(sets: &'s [GeneSet], lookup: Lookup) -> Self {
        let (mut part, mut rows) = (Self::default(), Vec::new());
        part.spans.reserve(lookup.column.ids.len().min(64 * sets.len()));
        for set in sets {
            let mut members = Vec::new();
            for field in set.fields() {
                let span = part.spans.entry(field).or_insert_with(|| {
                    let start = rows.len() as u32;
                    lookup.add_rows(GeneSet::id(field), &mut rows);
                    start..rows.len() as u32
                });
                members.extend_from_slice(&rows[span.start as usize..span.end as usize]);
            }
            part.sets.push(NumberedSet::new(set.name.clone(), set.description.clone(), members));
        }
        part
    }
}

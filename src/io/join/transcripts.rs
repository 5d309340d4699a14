//! The map from transcripts to genes, from a table or a GTF or GFF3 file.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use foldhash::fast::RandomState;

use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::base::{group, pick};
use crate::io::decode::gff::{self, Feature};
use crate::io::decode::input::Input;
use crate::io::decode::plan::Wanted;
use crate::io::decode::source::Source;
use crate::study::{headings, unversioned};
use crate::{Result, Table, Texts};

const NAME_COLUMNS: &[&str] = &["genename", "genesymbol", "symbol", "externalgenename", "extgene"];
/// How the types of features end that are only parts of a transcript.
const PARTS: [&str; 4] = ["exon", "intron", "UTR", "codon"];
/// A larger share of reads without a gene suggests a map from another annotation.
const MANY_UNMAPPED: f64 = 0.05;
/// The column of transcripts is found by looking for about this many of the counts' ids.
const PROBES: usize = 500;

/// A table that has transcripts and their genes among its columns.
pub struct TranscriptMap {
    name: String,
    header: Vec<String>,
    columns: Vec<Texts>,
}

/// The columns of a map that count.
struct Roles<'a> {
    transcripts: &'a Texts,
    genes: &'a Texts,
    gene_names: Option<&'a Texts>,
}

/// The gene of each row of a table of transcripts.
pub struct Assignment {
    pub genes: Texts,
    pub annotation: Table,
    pub places: Vec<Option<usize>>,
    unmapped: String,
}

fn is_about_transcripts(heading: &str) -> bool {
    let key = headings::key(heading);
    key.contains("transcript") || ["tx", "txid", "txname", "targetid"].contains(&&*key)
}

/// Lower for a heading that says more surely that it holds the genes' ids.
fn gene_rank(heading: &str) -> Option<u8> {
    let key = headings::key(heading);
    match key.trim_end_matches("version") {
        "geneid" => Some(0),
        key if key.contains("gene") && key.ends_with("id") => Some(1),
        key if key.ends_with("gene") && key != "extgene" => Some(2),
        _ => None,
    }
}

/// GENCODE's FASTA headers start with the id.
fn short(id: &str) -> &str {
    id.split('|').next().unwrap_or(id)
}

impl TranscriptMap {
    pub fn read(source: &Source, progress: &Progress) -> Result<Self> {
        if let [path] = source.paths()
            && gff::is_gff(path)
        {
            return Self::from_gff(path, progress);
        }
        let mut input = Input::open(source, "the transcript map", Wanted::Labels)?;
        let name = input.name.clone();
        // A header that stays among the rows names no transcript, so it does no harm.
        if !input.header.iter().any(|name| is_about_transcripts(name) || name.is_empty()) {
            input.rename_headerless(input.header.clone());
        }
        let table = input.load_text(progress, &mut Notes::default())?;
        let (header, columns): (Vec<_>, _) =
            table.texts().map(|(name, cells)| (name.into(), cells.clone())).unzip();
        if header.len() < 2 {
            refuse!(
                [TX2GENE],
                "{name} has one column; {TX2GENE} needs transcripts in the first and genes in the second"
            );
        }
        Ok(Self { name, header, columns })
    }

    fn from_gff(path: &Path, progress: &Progress) -> Result<Self> {
        let (name, mut columns) =
            (path.display().to_string(), gff::columns(path, progress, links)?);
        let parents = columns.split_off(3);
        if !parents[0].is_empty() {
            let rows: HashMap<_, _, RandomState> = parents[0].iter().zip(0..).collect();
            let resolve = |field: usize| {
                let above = |row| Some(&parents[field][*rows.get(&columns[1][row])?]);
                columns[field].iter().zip(0..).map(|(cell, at)| above(at).unwrap_or(cell)).collect()
            };
            (columns[1], columns[2]) = (resolve(1), resolve(2));
        }
        if columns[0].is_empty() {
            refuse!(
                "{name} has no line with both a transcript_id and a gene_id, or an ID and a Parent; \
                 give a GTF or GFF3 file, or a table of transcripts and genes"
            );
        }
        let header = ["transcript_id", "gene_id", "gene_name"].map(String::from).into();
        Ok(Self { name, header, columns })
    }

    /// The transcripts are in the column that holds the counts' ids. The genes are in the one that
    /// is named for them, or else in the first other that could hold genes.
    fn roles(&self, ids: &Texts) -> Roles<'_> {
        let Self { header, columns, .. } = self;
        let all = usize::from(header.len() > 2 && header[0].is_empty())..header.len();
        let probes = ids.iter().step_by(ids.len().div_ceil(PROBES).max(1)).map(short);
        let matches = |column: usize, key: fn(&str) -> &str| {
            let mut open: HashSet<_, RandomState> = probes.clone().map(key).collect();
            columns[column].iter().filter(|cell| open.remove(key(short(cell)))).count()
        };
        let open =
            Vec::from_iter(all.clone().filter(|&column| gene_rank(&header[column]).is_none()));
        let fit = |&column: &usize| {
            let named = is_about_transcripts(&header[column]);
            (matches(column, unversioned), matches(column, |id| id), named)
        };
        let transcript = open.into_iter().rev().max_by_key(fit).unwrap_or(all.start);
        let others = all.filter(|&column| column != transcript);
        // Neither the transcripts again, nor a few categories such as biotypes or chromosomes.
        let plausible = |&column: &usize| {
            let (cells, transcripts) = (&columns[column], &columns[transcript]);
            !is_about_transcripts(&header[column])
                && !cells.iter().map(unversioned).eq(transcripts.iter().map(unversioned))
                && group(cells.iter()).0.len().pow(2) >= cells.len()
        };
        let named = others.clone().filter_map(|column| Some((gene_rank(&header[column])?, column)));
        let gene = named.min().map(|(_, column)| column).or_else(|| others.clone().find(plausible));
        let gene = gene.or(others.min()).expect("a map has two columns");
        let names =
            headings::find(header, NAME_COLUMNS).filter(|at| ![gene, transcript].contains(at));
        let gene_names = names.map(|column| &columns[column]);
        Roles { transcripts: &columns[transcript], genes: &columns[gene], gene_names }
    }

    /// Finds each transcript's gene: by its exact id, or else without its version.
    pub fn assign(&self, ids: &Texts, source: &str, notes: &mut Notes) -> Result<Assignment> {
        let map = self.roles(ids);
        let exact = map.index(|id| id);
        let bare = ids.iter().any(|id| !exact.contains_key(id)).then(|| map.index(unversioned));
        let mut respelt = 0;
        let find = |id: &str| match exact.get(id).or_else(|| exact.get(short(id))) {
            Some(Ok(row)) => Ok(Some(*row)),
            Some(Err(rows)) => {
                let (name, [one, other]) = (&self.name, rows.map(|row| &map.genes[row]));
                refuse!("{name} gives '{id}' both the genes '{one}' and '{other}'; keep one")
            }
            None => {
                let row = bare.as_ref().and_then(|bare| bare.get(unversioned(short(id)))?.ok());
                Ok(row.inspect(|_| respelt += 1))
            }
        };
        let rows: Vec<_> = ids.iter().map(find).collect::<Result<_>>()?;
        let mapped: Vec<_> = rows.iter().flatten().copied().collect();
        if exact.is_empty() {
            refuse!("{} gives no transcript a gene; check that it is complete", self.name);
        } else if mapped.is_empty() {
            refuse!(
                "no id of {source} is in {}: the counts have {} and the map has {}. Use the annotation that the index was built from",
                self.name,
                quoted(ids.iter().take(3).map(|id| format!("{id:.40}"))),
                quoted(map.transcripts.iter().take(3))
            );
        }
        if respelt > 0 {
            notes.state(format!(
                "{respelt} transcripts were matched to the map without their version numbers."
            ));
        }
        let (firsts, genes) = group(mapped.iter().map(|&row| &map.genes[row]));
        let (firsts, mut genes) = (pick(&mapped, &firsts), genes.into_iter());
        let names = map.gene_names.filter(|names| names.iter().any(|name| !name.is_empty()));
        let annotation = names.iter().map(|names| ("gene_name", names.pick(&firsts))).collect();
        let unmapped = ids.iter().zip(&rows).filter(|(_, row)| row.is_none());
        let unmapped = quoted(unmapped.take(3).map(|(id, _)| format!("{id:.40}")));
        let places = rows.iter().map(|row| row.and_then(|_| genes.next())).collect();
        Ok(Assignment { genes: map.genes.pick(&firsts), annotation, places, unmapped })
    }
}

/// Each key's row, or two rows that give it different genes.
type Index<'a> = HashMap<&'a str, std::result::Result<usize, [usize; 2]>, RandomState>;

impl Roles<'_> {
    fn index(&self, key: fn(&str) -> &str) -> Index<'_> {
        let mut index =
            Index::with_capacity_and_hasher(self.transcripts.len(), RandomState::default());
        let has_gene = |&(row, _): &(usize, _)| !["", "NA"].contains(&&self.genes[row]);
        for (row, id) in self.transcripts.iter().enumerate().filter(has_gene) {
            // The Y copy of a transcript must not make its X copy ambiguous.
            let key = if id.ends_with("_PAR_Y") { id } else { key(id) };
            let entry = index.entry(key).or_insert(Ok(row));
            if let Ok(first) = *entry
                && self.genes[first] != self.genes[row]
            {
                *entry = Err([first, row]);
            }
        }
        index
    }
}

impl Assignment {
    /// States what was summed, and how much was not.
    pub fn report(&self, verb: &str, mapped_reads: f64, all_reads: f64, notes: &mut Notes) {
        let mapped = self.places.iter().flatten().count();
        notes.state(format!("{mapped} transcripts {verb} {} genes.", self.genes.len()));
        if mapped < self.places.len() {
            let share = (1.0 - mapped_reads / all_reads).max(0.0);
            let (count, percent, ids) = (self.places.len() - mapped, 100.0 * share, &self.unmapped);
            let sentence = format!(
                "{count} transcripts with {percent:.2}% of the reads are not in the map and were left out, such as {ids}."
            );
            if share > MANY_UNMAPPED { notes.warn(sentence) } else { notes.state(sentence) }
        }
    }
}

/// Transcripts as `[id, gene, gene name]`, and GFF3's genes as `[ID, gene, gene name]`. Where a
/// transcript has only a `Parent`, that stands for its gene, and it goes by its `ID` or a name.
fn links(features: Vec<Feature>) -> Vec<Texts> {
    let (mut transcripts, mut genes) = (Vec::<[Cow<str>; 3]>::new(), Vec::new());
    for feature in &features {
        let get = |key| feature.attribute(key);
        let mut add = |row: [_; 3]| {
            if transcripts.last().is_none_or(|last| last[0] != row[0]) {
                transcripts.push(row);
            }
        };
        if let Some((id, gene)) = get("transcript_id").zip(get("gene_id")) {
            add([id, gene, get("gene_name").unwrap_or_default()]);
        } else if !PARTS.iter().any(|part| feature.fields[2].ends_with(part))
            && let Some(id) = get("ID")
        {
            let Some(parent) = get("Parent") else {
                let name = get("gene_name").or(get("Name")).unwrap_or_default();
                genes.push([id.clone(), get("gene_id").unwrap_or(id), name]);
                continue;
            };
            for id in [Some(id), get("transcript_id").or(get("Name"))].into_iter().flatten() {
                add([id, parent.clone(), "".into()]);
            }
        }
    }
    [gff::by_column(&transcripts), gff::by_column(&genes)].concat()
}

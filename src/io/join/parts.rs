//! Transcripts or exons that keep their own rows, each with its gene in the annotation.

use super::transcripts::Assignment;
use crate::base::group;
use crate::base::notes::Notes;
use crate::study::{Counts, headings};
use crate::{Column, Table, Texts};

/// Takes the genes from the map, or else from the ids of exons. Without either, nothing changes.
pub fn name_genes(counts: &mut Counts, assignment: Option<Assignment>, notes: &mut Notes) {
    let (ids, annotation) = (&counts.genes.clone(), &counts.annotation);
    let (genes, rows) = if let Some(assignment) = assignment {
        let rows = Vec::from_iter((0..ids.len()).filter(|&row| assignment.places[row].is_some()));
        let reads = |row: usize| counts.values.row(row).iter().sum::<f64>();
        let mapped = rows.iter().map(|&row| reads(row)).sum();
        assignment.report("belong to", mapped, (0..ids.len()).map(reads).sum(), notes);
        let genes = assignment.annotation.with("gene_id", assignment.genes);
        (genes.pick(&Vec::from_iter(assignment.places.into_iter().flatten())), rows)
    } else if counts.parent_genes().is_some() {
        return;
    } else if let [Some(starts), Some(ends)] = ["start", "end"].map(|key| spelt(annotation, key)) {
        // featureCounts -f repeats the gene's id, and an exon for each transcript that has it.
        let chromosomes = spelt(annotation, "chr");
        let place = |row: usize| {
            let chromosome = chromosomes.as_ref().map_or("", |all| &all[row]);
            format!("{}:{chromosome}:{}-{}", &ids[row], &starts[row], &ends[row])
        };
        counts.genes = (0..ids.len()).map(place).collect();
        let rows = group(counts.genes.iter()).0;
        notes.state(format!("The rows are {} exons, named by their places.", rows.len()));
        (Table::default().with("gene_id", ids.pick(&rows)), rows)
    } else if ids.iter().all(is_bin) && group(ids.iter().map(|id| id.split(':').next())).0.len() > 1
    {
        // DEXSeq writes `gene:bin`, and some of its versions quote both parts.
        counts.genes = ids.iter().map(|id| id.replace('"', "")).collect();
        let genes =
            Texts::from_iter(counts.genes.iter().flat_map(|id| Some(id.rsplit_once(':')?.0)));
        notes.state("The rows are exons, whose ids name their genes before the last colon.");
        (Table::default().with("gene_id", genes), Vec::from_iter(0..ids.len()))
    } else {
        return;
    };
    if rows.len() < ids.len() {
        counts.keep_rows(&rows);
    }
    let others =
        counts.annotation.columns().iter().filter(|(name, _)| genes.column(name).is_none());
    counts.annotation = genes.columns().iter().chain(others).cloned().collect();
}

/// Does the id end in the number of a bin, as `gene:001`, `gene:E001` and `gene:J001` do?
fn is_bin(id: &str) -> bool {
    /// More would be an accession, as in `transcript:ENST00000005`.
    const MOST_LETTERS: usize = 2;
    let is_bin = |bin: &str| {
        let number = bin.trim_start_matches(char::is_alphabetic);
        bin.len() - number.len() <= MOST_LETTERS && number.parse::<u16>().is_ok()
    };
    id.rsplit_once(':').is_some_and(|(_, bin)| is_bin(bin.trim_matches('"')))
}

/// The column whose heading has this key, as text.
fn spelt(annotation: &Table, key: &str) -> Option<Texts> {
    match &annotation.columns().iter().find(|(name, _)| headings::key(name) == key)?.1 {
        Column::Text(cells) => Some(cells.clone()),
        Column::Number(cells) => Some(cells.iter().map(f64::to_string).collect()),
        _ => None,
    }
}

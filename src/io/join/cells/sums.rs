//! Sums of cells as counts, and an account of the sums that were too small.

use super::plan::Plan;
use crate::base::error::quoted;
use crate::base::notes::Notes;
use crate::base::option::{GENE_COLUMN, MIN_CELLS};
use crate::base::{group, pick};
use crate::io::decode::input::named;
use crate::io::join::reader::{Found, Reader};
use crate::io::join::wide;
use crate::study::genes::name_column;
use crate::study::{Counts, Study};
use crate::{Matrix, Result, Table};

const KINDS: &str = "feature_types";
const GENE_FEATURE: &str = "Gene Expression";

/// Samples, with the plan of their sums if they were made of cells.
pub type Summed = (Found, Option<Box<Plan>>);

/// The features without Cell Ranger's antibodies, guides and peaks, and the rows that they had.
pub fn only_genes(features: &Table, notes: &mut Notes) -> (Table, Vec<usize>) {
    let kinds = features.text(KINDS).filter(|kinds| kinds.iter().any(|kind| kind == GENE_FEATURE));
    let Some(kinds) = kinds else { return (features.clone(), (0..features.height()).collect()) };
    let (rows, others): (Vec<_>, Vec<_>) =
        (0..kinds.len()).partition(|&row| &kinds[row] == GENE_FEATURE);
    if !others.is_empty() {
        let others = kinds.pick(&others);
        let named = quoted(others.pick(&group(others.iter()).0).iter());
        notes.state(format!("Left out as not genes: {} features of {named}.", others.len()));
    }
    let columns = features.texts().filter(|&(name, _)| name != KINDS);
    (columns.map(|(name, cells)| (name, cells.pick(&rows))).collect(), rows)
}

/// Counts of the `genes`, whose first column has their ids.
pub fn counts(genes: &Table, samples: &[String], sums: Matrix, reader: &Reader) -> Result<Counts> {
    let mut columns = Vec::<(String, _)>::from_iter(
        genes.texts().map(|(name, cells)| (name.into(), cells.clone())),
    );
    if let Some(wanted) = &reader.options.gene_column {
        let names = Vec::from_iter(genes.names().map(String::from));
        let chosen = named(&names, wanted, GENE_COLUMN, "the table of genes");
        let chosen = if wanted == "gene_id" { chosen.unwrap_or(0) } else { chosen? };
        // An index that is not the ids mostly holds the names.
        if chosen > 0 && name_column(genes).is_none() {
            columns[0].0 = "gene_name".into();
        }
        columns[..=chosen].rotate_right(1);
    }
    let (_, ids) = columns.remove(0);
    columns.retain(|(name, cells)| name != "gene_id" || *cells != ids);
    let annotation = wide::annotation(columns.into_iter());
    Ok(Counts { annotation, ..Counts::new(ids, samples.to_vec(), sums) })
}

impl Plan {
    /// The sums that were kept, with their sheet.
    pub fn found(&self, genes: &Table, sums: Matrix, reader: &Reader) -> Result<Found> {
        let sheet = self.sheet.select(&self.kept);
        let counts = counts(genes, sheet.samples(), sums, reader)?;
        Ok(Found { own_sheet: Some(sheet), ..Found::new(counts) })
    }

    /// Tells the study of the sums in these rows how large they are, and which were too small.
    pub fn account(&self, rows: &[usize], mut study: Study) -> Study {
        let (kept, small): (Vec<_>, Vec<_>) =
            rows.iter().partition(|&&row| self.sizes[row] >= self.fewest);
        let (mut sizes, small) = (pick(&self.sizes, &kept), pick(self.sheet.samples(), &small));
        sizes.sort_unstable();
        let (count, total) = (sizes.len(), sizes.iter().sum::<usize>());
        study.notes.push(match sizes[..] {
            [least, .., most] => {
                format!("The {count} sums hold {total} cells, from {least} to {most} each.")
            }
            _ => format!("The one sum holds {total} cells."),
        });
        if !small.is_empty() {
            let (fewest, names) = (self.fewest, quoted(&small));
            study.notes.push(format!(
                "Sums of fewer than {fewest} cells ({MIN_CELLS}) were left out: {names}."
            ));
        }
        study.left_out.extend(small);
        study
    }
}

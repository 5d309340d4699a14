//! Libraries of single cells, each of which is one sample or pools several, joined to the sheet and summed.

use std::iter::repeat_n;
use std::sync::Mutex;

use super::barcodes::{self, Barcodes};
use super::plan::Plan;
use super::sums::{Summed, only_genes};
use super::table::CellTable;
use crate::base::error::{message, refuse};
use crate::base::notes::Notes;
use crate::base::{group, parallel, pick};
use crate::io::decode::library::Library;
use crate::io::decode::matrix::Guard;
use crate::io::find::names::{repeated, sample_names};
use crate::io::formats::format::Claim;
use crate::io::join::reader::{Found, Reader, SEVERAL};
use crate::io::limits;
use crate::study::Sheet;
use crate::{Matrix, Result};

/// Sums these matrices, whose samples the sheet has `listed` beside their paths or else their paths name.
pub fn read(claims: &[Claim], listed: Option<&[String]>, reader: &mut Reader) -> Result<Summed> {
    if listed.is_some_and(|names| repeated(names).is_some()) {
        refuse!(
            [SUM_BY],
            "the sample sheet must name one matrix for each sample. Give each matrix a row and a name of its own, and sum those of one sample with {SUM_BY}"
        );
    }
    let paths =
        claims.iter().map(|claim| if claim.sample.is_empty() { "sample" } else { &claim.sample });
    let names =
        listed.map_or_else(|| sample_names(&Vec::from_iter(paths.map(String::from))), Vec::from);
    let pooled_sheet = reader.sheet.filter(|sheet| claims.len() == 1 && sheet.names().len() > 1);
    let (claims, sheet, mut left_out) = match reader.sheet.filter(|_| pooled_sheet.is_none()) {
        Some(sheet) => {
            // The sheet's name may be any words of a path, as `c1` is of `x/GSM1_c1_matrix.mtx`.
            let paths =
                Vec::from_iter(claims.iter().map(|claim| format!("./{}", claim.path.display())));
            let by_path = sheet.overlap(&paths) > sheet.overlap(&names);
            let chosen =
                sheet.select(if by_path { &paths } else { &names }, SEVERAL, &mut reader.notes)?;
            let sheet = sheet.sheet_of(&chosen.names, &mut reader.notes);
            (pick(claims, &chosen.places), sheet, chosen.left_out(&names))
        }
        None => (claims.to_vec(), Sheet::new(names, Vec::new()), Vec::new()),
    };
    let libraries = parallel::try_map(claims.iter(), |claim| (claim.open)(&claim.path))?;
    for Library { name, genes, cells, about, .. } in &libraries {
        let samples = about.text("sample").map_or(0, |all| group(all.iter()).0.len());
        if *cells == 0 || genes.height() == 0 {
            refuse!("{name} has an empty list of barcodes or genes; copy it again");
        } else if samples > 1 && libraries.len() > 1 {
            refuse!("{name} pools {samples} samples; give it alone, or give each sample's matrix");
        }
    }
    let name = if let [only] = &libraries[..] { &only.name } else { SEVERAL };
    let owners =
        Vec::from_iter(libraries.iter().zip(0..).flat_map(|(one, row)| repeat_n(row, one.cells)));
    let mut cells = CellTable::new(name, owners.len());
    let barcodes = || {
        let all = parallel::try_map(libraries.iter(), |one| (one.barcodes)())?;
        Ok(Barcodes { ids: all.concat(), samples: sheet.samples().into(), owners: owners.clone() })
    };
    let has_table = reader.options.barcodes.is_some();
    if let [only] = &libraries[..] {
        barcodes::attach(&mut cells, &only.about, (0..only.cells as i32).collect());
    }
    let names_samples = cells.position("sample").is_some();
    barcodes::join_table(&mut cells, &barcodes, reader)?;
    if let Some(claim) = claims.iter().find(|claim| claim.all_droplets && !has_table) {
        reader.notes.warn(format!("{} holds empty droplets too, which are summed and counted as cells; give the filtered matrices, or a table of barcodes.", claim.path.display()));
    }
    let is_pool = libraries.len() == 1 && reader.sheet.is_none() && (has_table || names_samples);
    match pooled_sheet {
        Some(_) => left_out = barcodes::join_sheet(&mut cells, &barcodes, reader)?,
        None if is_pool => {}
        None => barcodes::attach(&mut cells, &sheet.to_table(), owners.clone()),
    }
    // The user's own table may call anything `sample`, so its individuals must be named.
    let sample = cells.position("sample").filter(|_| !is_pool || names_samples).map(|_| "sample");
    let plan = Plan::new(&cells, sample, reader)?;
    Ok((Found { left_out, ..sum(&libraries, &plan, reader)? }, Some(plan.into())))
}

fn sum(libraries: &[Library], plan: &Plan, reader: &mut Reader) -> Result<Found> {
    let (first, width) = (&libraries[0].name, plan.kept.len());
    let (genes, _) = only_genes(&libraries[0].genes, &mut reader.notes);
    limits::CELLS.check(first, width * genes.height())?;
    let (sums, mut rest) =
        (Mutex::new(Matrix::try_zeros(genes.height(), width)?), &plan.places[..]);
    let places = Vec::from_iter(libraries.iter().filter_map(|one| rest.split_off(..one.cells)));
    let (allow_fractions, progress) = (reader.options.assume_counts, &reader.progress.silent());
    reader.progress.stage("Summing cells", libraries.len());
    parallel::try_map(libraries.iter().zip(places), |(library, places)| {
        let (name, (listed, rows)) =
            (&library.name, only_genes(&library.genes, &mut Notes::default()));
        if listed.text("gene_id") != genes.text("gene_id") {
            refuse!("{first} and {name} list different genes; count them against one reference");
        }
        let advice = &|| message!("Give the matrix as its program wrote it");
        let guard = Guard { name, allow_fractions, rounds: true, advice, progress };
        // A library has only a few of the sums.
        let (firsts, local) = group(places);
        let local = Vec::from_iter(local.into_iter().map(|place| place as u32));
        let totals = library.sum(&local, firsts.len(), &guard)?;
        let mut sums = sums.lock().expect("nothing panics under this lock");
        for (sums, row) in sums.values_mut().chunks_mut(width).zip(rows) {
            for (&cell, total) in firsts.iter().zip(totals.row(row)) {
                sums.get_mut(places[cell] as usize).into_iter().for_each(|sum| *sum += total);
            }
        }
        reader.progress.advance(1)
    })?;
    plan.found(&genes, sums.into_inner().expect("no thread panicked"), reader)
}

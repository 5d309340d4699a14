//! Libraries of single cells, each of which is one sample or pools several, joined to the sheet and summed.

use std::iter::repeat_n;

use rayon::prelude::*;

use super::barcodes::{self, Barcodes};
use super::plan::{Keys, Plan};
use super::sums::only_genes;
use super::table::CellTable;
use crate::Result;
use crate::base::error::{message, refuse};
use crate::base::notes::Notes;
use crate::base::{group, pick};
use crate::io::decode::library::Library;
use crate::io::decode::matrix::{Fault, Guard, NOWHERE, Sums};
use crate::io::find::names::{repeated, sample_names};
use crate::io::formats::format::Claim;
use crate::io::join::reader::{Found, Reader};
use crate::io::limits;
use crate::study::Sheet;

/// Sums these matrices, whose samples the sheet has `listed` beside their paths or else their paths name.
pub fn read(
    claims: &[Claim],
    listed: Option<&[String]>,
    reader: &Reader,
    notes: &mut Notes,
) -> Result<(Found, Plan)> {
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
                Vec::from_iter(claims.iter().map(|own| format!("./{}", own.path.display())));
            let offered =
                if sheet.overlap(&paths) > sheet.overlap(&names) { &paths } else { &names };
            let chosen = sheet.select(offered, "the set of files", notes)?;
            let own = sheet.sheet_of(&chosen.names, notes);
            (pick(claims, &chosen.places), own, chosen.left_out(&names))
        }
        None => (claims.to_vec(), Sheet::new(names, Vec::new()), Vec::new()),
    };
    let libraries: Vec<_> =
        claims.par_iter().map(|own| (own.open)(&own.path)).collect::<Result<_>>()?;
    for Library { name, genes, cells, about, .. } in &libraries {
        let samples = about.text("sample").map_or(0, |all| group(all.iter()).0.len());
        if *cells == 0 || genes.height() == 0 {
            refuse!("{name} has an empty list of barcodes or genes; copy it again");
        } else if samples > 1 && libraries.len() > 1 {
            refuse!("{name} pools {samples} samples; give it alone, or give each sample's matrix");
        }
    }
    let name = if let [only] = &libraries[..] { &only.name } else { "the set of files" };
    let owners =
        Vec::from_iter(libraries.iter().zip(0..).flat_map(|(own, row)| repeat_n(row, own.cells)));
    let mut cells = CellTable::new(name, owners.len());
    let barcodes = || {
        let all: Vec<_> =
            libraries.par_iter().map(|own| (own.barcodes)()).collect::<Result<_>>()?;
        Ok(Barcodes::OfSamples(sheet.samples().to_vec(), owners.clone(), all.concat()))
    };
    let has_table = reader.options.barcodes.is_some();
    if let [only] = &libraries[..] {
        barcodes::attach(&mut cells, &only.about, (0..only.cells as i32).collect());
    }
    let names_samples = cells.position("sample").is_some();
    barcodes::join_table(&mut cells, barcodes, reader, notes)?;
    if let Some(claim) = claims.iter().find(|claim| claim.all_droplets && !has_table) {
        notes.warn(format!("{} holds empty droplets too, which are summed and counted as cells; give the filtered matrices, or a table of barcodes.", claim.path.display()));
    }
    let is_pool = libraries.len() == 1 && reader.sheet.is_none() && (has_table || names_samples);
    match pooled_sheet {
        Some(sheet) => left_out = barcodes::join_sheet(&mut cells, sheet, &barcodes()?, notes)?,
        None if is_pool => {}
        None => barcodes::attach(&mut cells, &sheet.to_table(), owners.clone()),
    }
    // The user's own table may call anything `sample`, so its individuals must be named.
    let sample = cells.position("sample").filter(|_| !is_pool || names_samples).map(|_| "sample");
    let plan = Plan::new(&cells, Keys::find(&cells, reader, sample)?, reader, notes)?;
    Ok((Found { left_out, ..sum(&libraries, &plan, reader, notes)? }, plan))
}

fn sum(libraries: &[Library], plan: &Plan, reader: &Reader, notes: &mut Notes) -> Result<Found> {
    let (first, (genes, _)) = (&libraries[0].name, only_genes(&libraries[0].genes, notes));
    limits::CELLS.check(first, plan.kept.len() * genes.height())?;
    let (sums, mut rest) = (Sums::new(plan.kept.len(), genes.height())?, &plan.places[..]);
    let positions = Vec::from_iter(0..genes.height() as i32);
    let parts =
        libraries.iter().map(|own| rest.split_off(..own.cells).expect("each cell has a place"));
    let parts: Vec<_> = parts.collect();
    reader.progress.stage("Summing cells", libraries.len());
    libraries.par_iter().zip(parts).try_for_each(|(library, places)| {
        let (name, (own, rows)) =
            (&library.name, only_genes(&library.genes, &mut Notes::default()));
        if own.text("gene_id") != genes.text("gene_id") {
            refuse!(
                "{first} and {name} list different genes; count all samples against one reference"
            );
        }
        let refusal =
            |fault: Fault| fault.refusal(name, message!("Give the matrix as its program wrote it"));
        let guard = Guard { allow_fractions: reader.options.assume_counts, refusal: &refusal };
        // A library has only a few of the sums.
        let (firsts, own) = group(places);
        let renumber = |(&place, own)| if place == NOWHERE { place } else { own as u32 };
        let own = Vec::from_iter(places.iter().zip(own).map(renumber));
        let totals = library.sum(&own, firsts.len(), &guard, &reader.progress.silent())?;
        for (cell, totals) in firsts.into_iter().zip(totals) {
            sums.add(places[cell], &positions, &pick(&totals, &rows));
        }
        reader.progress.advance(1)
    })?;
    plan.found((&genes, &Vec::from_iter(0..genes.height())), &sums.finish(), reader)
}

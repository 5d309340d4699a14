//! The sex of human and mouse samples, from XIST and the Y chromosome.

use super::layout::Layout;
use super::{Checks, Flag, listed};
use crate::math::order::{median, quantile};
use crate::study::genes::{self, GeneMap};
use crate::study::{Counts, headings, numbers};

/// Y genes that nearly every tissue expresses.
const Y_GENES: [&str; 7] = ["DDX3Y", "EIF1AY", "EIF2S3Y", "KDM5D", "RPS4Y1", "USP9Y", "UTY"];
/// Reads per million at which a marker is expressed, and under which it is silent.
const EXPRESSED: f64 = 4.0;
const SILENT: f64 = 0.5;
/// Without XIST, Y reads under this share of those in the study's males are taken for stray ones.
const STRAY: f64 = 0.02;
/// No verdict rests on fewer reads, seen or expected.
const LEAST_READS: f64 = 10.0;

const FEMALE: &str = "female";
const MALE: &str = "male";

/// Each sample's sex, or the empty string where its markers leave that open.
///
/// Cultured female cells can lose XIST, and reads of X genes can be counted on Y, so both are weighed.
pub(super) fn infer(counts: &Counts, reads: &[f64]) -> Option<Vec<&'static str>> {
    let (map, names) = (GeneMap::recognise(&counts.genes), genes::names(&counts.annotation));
    let (mut xist, mut y_genes) = (None, Vec::new());
    for (row, id) in counts.genes.iter().enumerate() {
        let symbol = map
            .and_then(|map| map.symbol(id))
            .unwrap_or_else(|| genes::label(&counts.genes, names, row));
        if symbol.eq_ignore_ascii_case("XIST") {
            xist = Some(counts.values.row(row));
        } else if Y_GENES.iter().any(|gene| gene.eq_ignore_ascii_case(symbol)) {
            y_genes.push(counts.values.row(row));
        }
    }
    if xist.is_none() && y_genes.is_empty() {
        return None;
    }
    let y_reads = |sample: usize| match y_genes.is_empty() {
        true => 0.0,
        false => median(&Vec::from_iter(y_genes.iter().map(|row| row[sample]))),
    };
    let y_reads: Vec<_> = (0..reads.len()).map(y_reads).collect();
    let rates: Vec<_> = y_reads.iter().zip(reads).map(|(y, reads)| 1e6 * y / reads).collect();
    let (high_y, highest_y) = (quantile(&rates, 0.9), quantile(&rates, 1.0));
    let silent =
        if xist.is_some() { SILENT } else { SILENT.max(STRAY * highest_y).min(EXPRESSED / 2.0) };
    // Where no sample is without Y reads, those of a weaker sample may be an X gene's.
    let is_clean = xist.is_some() || rates.iter().any(|&rate| rate <= silent);
    // What a male would show. In a table that has neither males nor XIST, several silent Y genes must do.
    let male_rate = match highest_y >= EXPRESSED {
        true => highest_y,
        false if xist.is_none() && y_genes.len() >= 3 && highest_y <= SILENT => EXPRESSED,
        false => 0.0,
    };
    let sex = |sample: usize| {
        let (x, y, millions) =
            (xist.map_or(0.0, |row| row[sample]), y_reads[sample], reads[sample] / 1e6);
        let least = LEAST_READS.max(EXPRESSED * millions);
        let lacks_y = rates[sample] <= silent && male_rate * millions >= 4.0 * LEAST_READS;
        match () {
            () if y >= least && x < y / 2.0 && (is_clean || rates[sample] >= high_y / 2.0) => MALE,
            () if x >= 2.0 * least && y < x / 3.0 || lacks_y => FEMALE,
            () => "",
        }
    };
    Some((0..reads.len()).map(sex).collect())
}

/// The sheet's column of sexes, found by its values, and what it says of each sample.
pub(super) fn stated<'a>(layout: &Layout<'a>) -> Option<(&'a str, Vec<&'static str>)> {
    let table = layout.sheet.to_table();
    layout.sheet.names().find_map(|name| {
        let is_named = headings::words(name).iter().any(|word| word == "sex" || word == "gender");
        let sex = |cell: &str| match headings::key(cell).as_str() {
            "female" | "woman" | "xx" => Some(FEMALE),
            "male" | "man" | "xy" => Some(MALE),
            // Single letters also label wells and batches.
            "f" if is_named => Some(FEMALE),
            "m" if is_named => Some(MALE),
            _ => (is_named || cell.is_empty() || numbers::is_missing(cell)).then_some(""),
        };
        let sexes: Vec<_> = table.text(name)?.iter().map(sex).collect::<Option<_>>()?;
        sexes.iter().any(|sex| !sex.is_empty()).then_some((name, sexes))
    })
}

pub(super) fn check(counts: &Counts, reads: &[f64], layout: &Layout, checks: &mut Checks) {
    let Some((column, stated)) = stated(layout) else { return };
    let Some(inferred) = infer(counts, reads) else {
        checks.remarks.push(format!("The column '{column}' was not checked, since the counts have no XIST or Y genes of human or mouse."));
        return;
    };
    let differs = |&&sample: &&usize| {
        matches!([stated[sample], inferred[sample]], [MALE, FEMALE] | [FEMALE, MALE])
    };
    let found: Vec<_> = layout.order.iter().filter(differs).copied().collect();
    found.iter().for_each(|&sample| checks.flag(sample, Flag::WrongSex, inferred[sample]));
    if !found.is_empty() {
        let named = |&sample: &usize| {
            format!(
                "'{}' is labelled {} but looks {}",
                layout.name(sample),
                stated[sample],
                inferred[sample]
            )
        };
        checks.notes.warn(format!(
            "Check the column '{column}' against XIST and the Y genes: {}.",
            listed(found.iter().map(named))
        ));
    }
}

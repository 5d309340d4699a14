//! The sex of human and mouse samples, from XIST and the Y chromosome.

use rayon::prelude::*;

use super::Samples;
use crate::math::order::{median, quantile};
use crate::study::genes::{self, GeneMap};
use crate::study::{Counts, Sheet, headings, numbers};

/// Y genes that nearly every tissue expresses.
const Y_GENES: [&str; 7] = ["DDX3Y", "EIF1AY", "EIF2S3Y", "KDM5D", "RPS4Y1", "USP9Y", "UTY"];

#[derive(Clone, Copy)]
pub(super) struct Settings {
    /// Reads per million at which a marker is expressed, and under which it is silent.
    pub expressed: f64,
    pub silent: f64,
    /// No verdict rests on fewer reads, seen or expected.
    pub least_reads: f64,
    /// A level under this share of another is clearly lower.
    pub lower: f64,
    /// The quantile of the samples' Y levels that stands for a male.
    pub male_quantile: f64,
    /// In a table without males, this many silent Y genes make a female.
    pub least_y_genes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            expressed: 4.0,
            silent: 0.5,
            least_reads: 10.0,
            lower: 0.5,
            male_quantile: 0.9,
            least_y_genes: 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sex {
    Female,
    Male,
}

impl Sex {
    pub fn word(self) -> &'static str {
        match self {
            Self::Female => "female",
            Self::Male => "male",
        }
    }
}

pub(super) struct WrongSex {
    pub sample: usize,
    pub stated: Sex,
    pub inferred: Sex,
}

/// The check of a sheet's column of sexes.
pub(super) struct Sexes {
    pub column: String,
    /// Nothing, if the counts have no markers.
    pub wrong: Option<Vec<WrongSex>>,
}

pub(super) fn check(samples: &Samples, settings: &Settings) -> Option<Sexes> {
    let (column, stated) = stated(samples.layout.sheet)?;
    let wrong = infer(samples.counts, samples.reads, settings).map(|inferred| {
        let differs = |&sample: &usize| {
            let (stated, inferred) = (stated[sample]?, inferred[sample]?);
            (stated != inferred).then_some(WrongSex { sample, stated, inferred })
        };
        samples.layout.order.iter().filter_map(differs).collect()
    });
    Some(Sexes { column: column.to_owned(), wrong })
}

/// Each sample's sex, unless its markers leave that open. Nothing, if there are no markers.
///
/// Cultured female cells can lose XIST, and reads of X genes can be counted on Y, so both are weighed.
pub(super) fn infer(
    counts: &Counts,
    reads: &[f64],
    settings: &Settings,
) -> Option<Vec<Option<Sex>>> {
    let (map, names) = (GeneMap::recognise(&counts.genes), genes::names(&counts.annotation));
    let marker = |row: usize| {
        let symbol = map.and_then(|map| map.symbol(&counts.genes[row]));
        let symbol = symbol.unwrap_or_else(|| genes::label(&counts.genes, names, row));
        let is_y = Y_GENES.iter().any(|gene| gene.eq_ignore_ascii_case(symbol));
        (is_y || symbol.eq_ignore_ascii_case("XIST")).then(|| (is_y, counts.values.row(row)))
    };
    let markers: Vec<_> = (0..counts.genes.len()).into_par_iter().filter_map(marker).collect();
    if markers.is_empty() {
        return None;
    }
    let (y_genes, xist): (Vec<_>, Vec<_>) = markers.into_iter().partition(|&(is_y, _)| is_y);
    let level = |genes: &[(bool, &[f64])], sample: usize| match genes {
        [] => 0.0,
        _ => median(&Vec::from_iter(genes.iter().map(|(_, row)| row[sample]))),
    };
    let rate = |sample: usize| 1e6 * level(&y_genes, sample) / reads[sample];
    let rates: Vec<_> = (0..reads.len()).map(rate).collect();
    let (high_y, highest_y) = (quantile(&rates, settings.male_quantile), quantile(&rates, 1.0));
    // Where no sample is without Y reads, those of a weaker sample may be an X gene's.
    let is_clean = !xist.is_empty() || rates.iter().any(|&rate| rate <= settings.silent);
    let least_male = if is_clean { 0.0 } else { settings.lower * high_y };
    // What a male would show.
    let male_rate = match highest_y >= settings.expressed {
        true => highest_y,
        false if y_genes.len() >= settings.least_y_genes && highest_y <= settings.silent => {
            settings.expressed
        }
        false => 0.0,
    };
    let sex = |sample: usize| {
        let (x, y, millions) = (level(&xist, sample), level(&y_genes, sample), reads[sample] / 1e6);
        let least = settings.least_reads.max(settings.expressed * millions);
        let lacks_y =
            rates[sample] <= settings.silent && male_rate * millions >= settings.least_reads;
        if y >= least && x < settings.lower * y && rates[sample] >= least_male {
            return Some(Sex::Male);
        }
        (x >= least && y < settings.lower * x || lacks_y).then_some(Sex::Female)
    };
    Some((0..reads.len()).map(sex).collect())
}

/// The sheet's column of sexes, found by its values, and what it says of each sample.
fn stated(sheet: &Sheet) -> Option<(&str, Vec<Option<Sex>>)> {
    let table = sheet.to_table();
    sheet.names().find_map(|name| {
        let is_named = headings::words(name).iter().any(|word| word == "sex" || word == "gender");
        let sex = |cell: &str| match headings::key(cell).as_str() {
            "female" | "woman" | "xx" => Some(Some(Sex::Female)),
            "male" | "man" | "xy" => Some(Some(Sex::Male)),
            // Single letters also label wells and batches.
            "f" if is_named => Some(Some(Sex::Female)),
            "m" if is_named => Some(Some(Sex::Male)),
            _ => (is_named || cell.is_empty() || numbers::is_missing(cell)).then_some(None),
        };
        let sexes: Vec<_> = table.text(name)?.iter().map(sex).collect::<Option<_>>()?;
        sexes.iter().any(Option::is_some).then_some((name, sexes))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Matrix;

    /// The initials of three samples' sexes, each of which has these `reads` in all.
    fn sexes(markers: &[(&str, [f64; 3])], reads: f64) -> String {
        let values = Matrix::new(3, markers.iter().flat_map(|(_, row)| *row).collect());
        let counts =
            Counts::new(markers.iter().map(|(id, _)| id).collect(), vec![String::new(); 3], values);
        let sexes = infer(&counts, &[reads; 3], &Settings::default()).unwrap();
        sexes.iter().map(|sex| sex.map_or("?", |sex| &sex.word()[..1])).collect()
    }

    #[test]
    fn a_mixture_and_a_few_reads_stay_open() {
        assert_eq!(
            sexes(&[("XIST", [900.0, 0.0, 500.0]), ("UTY", [0.0, 900.0, 500.0])], 1e7),
            "fm?"
        );
        assert_eq!(sexes(&[("XIST", [5.0, 0.0, 0.0]), ("UTY", [0.0, 5.0, 0.0])], 1e4), "???");
    }

    #[test]
    fn without_xist_weak_y_reads_make_a_male_only_beside_a_sample_with_none() {
        assert_eq!(sexes(&[("UTY", [0.0, 200.0, 900.0])], 1e7), "fmm");
        assert_eq!(sexes(&[("UTY", [150.0, 200.0, 900.0])], 1e7), "??m");
    }

    #[test]
    fn one_silent_y_gene_is_too_few_for_a_study_of_females() {
        let silent = ["UTY", "KDM5D", "DDX3Y"].map(|gene| (gene, [0.0; 3]));
        assert_eq!([sexes(&silent, 1e7), sexes(&silent[..1], 1e7)], ["fff", "???"]);
    }
}

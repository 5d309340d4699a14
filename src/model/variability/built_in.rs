//! The human and mouse scores. `data/README.md` gives the files' layout and sources.

use crate::Texts;
use crate::base::parallel;
use crate::study::genes::{Gene, GeneMap, Species};

const SCORES: usize = 16;
static HUMAN: &[u8] = include_bytes!("../../../data/human-variability.bin");
static MOUSE: &[u8] = include_bytes!("../../../data/mouse-variability.bin");

/// One column for each score, on no particular scale, with NaN for a gene that has none.
pub(super) fn scores(map: GeneMap, ids: &Texts, rows: &[usize]) -> Vec<Vec<f64>> {
    let table = match map.species {
        Species::Human => HUMAN,
        Species::Mouse => MOUSE,
    };
    let place = |gene: &Option<Gene>| {
        gene.filter(|gene| gene.species == map.species)
            .map_or(usize::MAX, |gene| gene.place as usize)
    };
    let places: Vec<_> = map.find_rows(ids, rows).iter().map(place).collect();
    // The genes that have scores come first in the map.
    let gather = |column: &[u8]| {
        let score =
            |&place: &usize| column.get(place).map_or(f64::NAN, |&byte| f64::from(byte as i8));
        places.iter().map(score).collect()
    };
    parallel::map(table.chunks(table.len() / SCORES), gather)
}

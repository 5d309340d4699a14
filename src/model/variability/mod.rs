//! What earlier studies say of each gene's variability.

mod built_in;
pub(crate) mod moments;
mod own_table;

use std::path::Path;

use crate::Result;
use crate::base::error::{misuse, quoted, refuse};
use crate::base::parallel;
use crate::math::lanes::LANES;
use crate::study::Study;
use crate::study::genes::{GeneMap, Species};

/// No score lies more standard deviations from its mean, so that no gene can set a slope alone.
const LARGEST_SCORE: f64 = 8.0;

/// Scores from earlier studies, for the genes of one analysis.
#[derive(Clone, Debug)]
pub struct KnownVariability {
    /// `human`, `mouse`, or the name of the user's file.
    pub source: String,
    /// How many of the genes have scores.
    pub genes: usize,
    /// One column for each score, the most telling first, with NaN for a gene that has none.
    ///
    /// Each has mean 0 and variance 1 over the genes that have scores, unless it is 0 in all of them.
    pub scores: Vec<Vec<f64>>,
}

/// The scores of the genes in `rows`. `choice` is `auto`, `human`, `mouse`, `off` or the study's own file.
pub fn known(study: &Study, rows: &[usize], choice: &str) -> Result<Option<KnownVariability>> {
    let ids = &study.counts.genes;
    let built_in = |map: GeneMap| (map.species.to_string(), built_in::scores(map, ids, rows));
    let (source, mut scores) = match (choice, &study.variability) {
        ("off", _) => return Ok(None),
        ("auto", _) => match GeneMap::recognise(ids) {
            Some(map) => built_in(map),
            None => return Ok(None),
        },
        ("human", _) => built_in(GeneMap::assume(Species::Human)),
        ("mouse", _) => built_in(GeneMap::assume(Species::Mouse)),
        (path, Some(table)) => {
            let name =
                Path::new(path).file_name().map_or(path.into(), |name| name.to_string_lossy());
            (name.to_string(), own_table::scores(table, &name, ids, rows)?)
        }
        (_, None) => misuse!(
            [VARIABILITY],
            "{VARIABILITY} takes auto, human, mouse, off or a table from learn-variability, not '{choice}'"
        ),
    };
    let is_scored = |gene: usize| scores.iter().any(|column| !column[gene].is_nan());
    let scored: Vec<_> = (0..rows.len()).map(is_scored).collect();
    let genes = scored.iter().filter(|&&scored| scored).count();
    match (genes, choice) {
        (0, "auto") => return Ok(None),
        (0, _) => refuse!(
            [VARIABILITY],
            "{VARIABILITY} {source} knows none of the tested genes, such as {}; use a table for the same \
             species and kind of id, or leave the option out",
            quoted(rows.iter().take(3).map(|&row| &ids[row]))
        ),
        _ => {}
    }
    parallel::map(&mut scores, |column| standardise(column, &scored));
    Ok(Some(KnownVariability { source, genes, scores }))
}

/// Centres and scales the values that are not NaN. A gene that is `scored` but lacks this value gets the mean.
pub(crate) fn standardise(column: &mut [f64], scored: &[bool]) {
    let count = sum(column, |_| 1.0).max(1.0);
    let mean = sum(column, |value| value) / count;
    let deviation = (sum(column, |value| (value - mean) * (value - mean)) / count).sqrt();
    // What rounding leaves of a constant column is no score.
    let scale = if deviation > 1e-9 * mean.abs().max(1e-3) { deviation.recip() } else { 0.0 };
    for (value, &scored) in column.iter_mut().zip(scored) {
        let score = ((*value - mean) * scale).clamp(-LARGEST_SCORE, LARGEST_SCORE);
        *value = if scored & score.is_nan() { 0.0 } else { score };
    }
}

/// The sum of a term over the values that are not NaN, in lanes that the compiler can vectorise.
fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let term = |&value: &f64| if value.is_nan() { 0.0 } else { term(value) };
    let (whole, rest) = values.as_chunks::<LANES>();
    let add = |sums: [f64; LANES], values: &[f64; LANES]| {
        std::array::from_fn(|lane| sums[lane] + term(&values[lane]))
    };
    whole.iter().fold([0.0; LANES], add).into_iter().chain(rest.iter().map(term)).sum()
}

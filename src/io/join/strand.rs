//! Chooses one of STAR's three count columns for all samples.

use super::reader::Part;
use crate::Result;
use crate::base::error::{quoted, refuse};
use crate::base::notes::Notes;
use crate::io::options::Strand;

/// A stranded library has at least this share of its stranded counts on one side.
const DOMINANT: f64 = 0.75;
const STRANDS: [Strand; 3] = [Strand::Unstranded, Strand::Forward, Strand::Reverse];

/// What a file's totals in the three columns show, if anything.
fn evidence(totals: &[f64]) -> Option<Strand> {
    match totals[1] / (totals[1] + totals[2]) {
        share if share >= DOMINANT => Some(Strand::Forward),
        share if share <= 1.0 - DOMINANT => Some(Strand::Reverse),
        share => (!share.is_nan()).then_some(Strand::Unstranded),
    }
}

/// Chooses from the files' totals, unless the user has.
pub fn choose(files: &[Part], given: Option<Strand>, notes: &mut Notes) -> Result<Strand> {
    let total = |strand: Strand| files.iter().map(|file| file.totals[strand as usize]).sum::<f64>();
    let like = |strand| {
        quoted(
            files
                .iter()
                .filter(|file| evidence(&file.totals) == Some(strand))
                .map(|file| &file.name),
        )
    };
    let seen: Vec<_> = STRANDS.into_iter().filter(|&strand| !like(strand).is_empty()).collect();
    // Only the unstranded column is right for every kind of library.
    let chosen = given.unwrap_or(if let [only] = seen[..] { only } else { Strand::Unstranded });
    if total(chosen) == 0.0 {
        refuse!(
            [STRAND],
            "the {chosen} column of {} holds no reads; choose another with {STRAND}",
            files[0].name
        );
    }
    let [_, forward, reverse] = STRANDS.map(total);
    let share = 100.0 * forward / (forward + reverse).max(1.0);
    let why = if given.is_some() { "as asked" } else { "for all samples" };
    notes.state(format!(
        "STAR's {chosen} counts were taken {why}; {share:.0}% of stranded reads are forward."
    ));
    let is_doubtful = seen.len() > 1 || chosen != Strand::Unstranded;
    for &other in seen.iter().filter(|&&other| other != chosen && is_doubtful) {
        notes.warn(format!(
            "The {chosen} column was taken, but these look {other}: {}. See --strand.",
            like(other)
        ));
    }
    Ok(chosen)
}

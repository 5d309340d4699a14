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
        let alike = files.iter().filter(|file| evidence(&file.totals) == Some(strand));
        quoted(alike.map(|file| &file.name))
    };
    let seen: Vec<_> = STRANDS.into_iter().filter(|&strand| !like(strand).is_empty()).collect();
    // Only the unstranded column is right for every kind of library.
    let chosen = given.unwrap_or(if let [only] = seen[..] { only } else { Strand::Unstranded });
    if total(chosen) == 0.0 {
        let file = &files[0].name;
        refuse!(
            [STRAND],
            "the {chosen} column of {file} holds no reads; choose another with {STRAND}"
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
        let files = like(other);
        notes.warn(format!(
            "The {chosen} column was taken, but these look {other}: {files}. See --strand."
        ));
    }
    Ok(chosen)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_library_is_stranded_where_one_side_dominates() {
        use super::Strand::*;
        let shown =
            [75.0, 60.0, 25.0].map(|forward| super::evidence(&[100.0, forward, 100.0 - forward]));
        assert_eq!(shown, [Forward, Unstranded, Reverse].map(Some));
        assert_eq!(super::evidence(&[5.0, 0.0, 0.0]), None);
    }
}

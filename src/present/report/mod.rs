//! Reports: single HTML files that work offline.

mod analysis;
mod batch;
mod comparison;
mod genes;
mod methods;
mod pack;
mod page;
mod sets;
mod together;

use std::path::PathBuf;

pub use analysis::Analysis;
pub(crate) use methods::{Methods, settings};
pub(crate) use page::{Grid, Page, Section, Tile};

use crate::Result;
use crate::analysis::replicates::Replicates;
use crate::base::runtime::Progress;
use crate::present::plot;

/// The report of a check of replicates.
pub fn replicates(replicates: &Replicates, progress: &Progress) -> Result<Vec<u8>> {
    let mut methods = Methods::default();
    methods.replicates();
    let table = Grid::new(
        "agreement",
        "rows",
        "a condition or normalisation",
        replicates.agreement.columns().iter().cloned(),
    );
    let section = Section::new("Agreement", vec![plot::agreement(replicates)]).grid(table);
    let title = "Do the replicates agree?".to_owned();
    Page {
        title,
        notes: replicates.remarks(),
        answer: replicates.verdict.clone(),
        sections: vec![section],
        methods,
        ..Page::default()
    }
    .html(progress)
}

/// The files that a page was made from.
pub(crate) fn inputs(files: &[PathBuf]) -> Vec<(&'static str, Vec<PathBuf>)> {
    vec![("Data", files.to_vec())]
}

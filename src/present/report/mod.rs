//! Reports: single HTML files that work offline.

mod batch;
mod comparison;
mod genes;
mod methods;
mod pack;
mod page;
mod sets;
mod together;

use std::path::PathBuf;

pub(crate) use methods::{Methods, settings};
pub(crate) use page::{Grid, Page, Section, Tile};

use crate::analysis::replicates::Replicates;
use crate::base::runtime::Progress;
use crate::present::Analysis;
use crate::{Result, VERSION};

impl Analysis<'_> {
    /// The report, as one HTML file that works offline.
    pub fn report(&self, progress: &Progress) -> Result<Vec<u8>> {
        progress.stage("Writing the report", 0);
        let mut page = match self.batch {
            Some(batch) => self.batch_page(batch, progress)?,
            None => self.single_page(progress)?,
        };
        if let Some(title) = &self.title {
            page.subtitle = std::mem::replace(&mut page.title, title.clone());
        }
        let files = [
            ("Data", self.study_files()),
            ("Gene sets", self.set_files),
            ("Gene lengths", self.length_files),
        ];
        page.inputs = files.map(|(role, files)| (role, files.to_vec())).into();
        page.html(progress)
    }
}

impl Replicates {
    /// The report of a check of replicates. `files` are those that were read.
    pub fn report(&self, files: &[PathBuf], progress: &Progress) -> Result<Vec<u8>> {
        let paragraph = format!(
            "Each gene's counts were compared across replicates with rnadelta {VERSION}, by a Poisson \
             likelihood-ratio test and a Bayesian predictive test, under each normalisation (Gupta et al. 2012)."
        );
        let columns = self.agreement.columns().iter().cloned();
        let grid = Grid::new("agreement", "rows", "a condition or normalisation", columns);
        let page = Page {
            title: "Do the replicates agree?".to_owned(),
            notes: self.remarks(),
            answer: self.verdict.clone(),
            sections: vec![Section::new("Agreement", vec![self.plot()]).grid(grid)],
            methods: Methods::new([paragraph], []),
            inputs: inputs(files),
            ..Page::default()
        };
        page.html(progress)
    }
}

/// The files that a page was made from.
pub(crate) fn inputs(files: &[PathBuf]) -> Vec<(&'static str, Vec<PathBuf>)> {
    vec![("Data", files.to_vec())]
}

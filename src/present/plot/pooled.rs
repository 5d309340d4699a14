//! The samples of many comparisons together.

use std::sync::Arc;

use crate::analysis::batch::Panel;
use crate::base::runtime::Progress;
use crate::base::{group, pick};
use crate::model::normalize::Sizes;
use crate::study::{Counts, Sheet, Study};
use crate::{Matrix, Result};

/// Each sample of a panel once, with a row for each of its genes.
pub struct Pooled {
    /// Where groups were compared apart, samples are named after their group if need be.
    pub study: Arc<Study>,
    pub sizes: Arc<Sizes>,
    /// The genes that any comparison tests.
    pub rows: Vec<usize>,
    /// Whether no comparison has all the samples, so that they were normalised anew.
    pub is_rescaled: bool,
}

impl Pooled {
    /// `by` names the groups that were compared apart.
    pub fn new(panel: &Panel, by: Option<&str>, progress: &Progress) -> Result<Self> {
        let (results, mut is_tested) = (&panel.results, vec![false; panel.genes.len()]);
        for changes in (0..results.len()).map(|index| panel.numbers(index, "log2FoldChange")) {
            is_tested.iter_mut().zip(&*changes).for_each(|(any, change)| *any |= !change.is_nan());
        }
        let rows = Vec::from_iter((0..is_tested.len()).filter(|&gene| is_tested[gene]));

        let within =
            |index: usize| results[index].summary.comparison.within.as_deref().unwrap_or("");
        let names = |index: usize| &results[index].study.counts.samples;
        let mut sources = Vec::from_iter(0..results.len());
        sources.dedup_by_key(|&mut index| (within(index), names(index)));
        let all = sources
            .iter()
            .flat_map(|&index| (0..names(index).len()).map(move |sample| (index, sample)));
        let all = Vec::from_iter(all);
        let keys = all.iter().map(|&(index, sample)| (within(index), &names(index)[sample]));
        let samples = pick(&all, &group(keys).0);
        if let (Some(&whole), None) =
            (sources.iter().find(|&&index| names(index).len() == samples.len()), by)
        {
            let (study, sizes) = (results[whole].study.clone(), results[whole].sizes.clone());
            return Ok(Self { study, sizes, rows, is_rescaled: false });
        }

        let mut labels =
            Vec::from_iter(samples.iter().map(|&(index, sample)| names(index)[sample].clone()));
        if group(&labels).0.len() < labels.len() {
            for (label, &(index, _)) in labels.iter_mut().zip(&samples) {
                *label = format!("{}, {label}", within(index));
            }
        }
        let groups = samples.iter().map(|&(index, _)| within(index).to_owned());
        let groups = by.map(|by| (by.to_owned(), groups.collect()));
        let column = |name: &str| {
            let mut cells = Vec::new();
            for run in samples.chunk_by(|a, b| a.0 == b.0) {
                let all = results[run[0].0].study.sheet.column(name).ok()?;
                cells.extend(run.iter().map(|&(_, sample)| all[sample].clone()));
            }
            Some((name.to_owned(), cells))
        };
        let others = results[0].study.sheet.names().filter(|&name| Some(name) != by);
        let columns = groups.into_iter().chain(others.filter_map(column));
        let sheet = Sheet::new(labels.clone(), columns.collect());

        let mut own_rows = vec![Vec::new(); results.len()];
        for &index in &sources {
            let rows = Vec::from_iter((0..results[index].table.height()).map(Some));
            own_rows[index] = panel.align(index, &rows, None).into_owned();
        }
        let values = Matrix::try_from_rows(panel.genes.len(), samples.len(), |gene, cells| {
            for (cell, &(index, sample)) in cells.iter_mut().zip(&samples) {
                let counts = &results[index].study.counts.values;
                *cell = own_rows[index][gene].map_or(0.0, |row| counts.row(row)[sample]);
            }
        })?;
        let study = Study::new(Counts::new(panel.genes.clone(), labels, values), sheet);
        let (totals, scaling) =
            (study.counts.values.column_sums(), &results[0].summary.options.scaling);
        let sizes = Sizes::estimate(&study, totals, &rows, scaling, progress)?.into();
        Ok(Self { study: study.into(), sizes, rows, is_rescaled: true })
    }
}

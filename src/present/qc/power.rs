//! The plot and the report of power.

use crate::analysis::power::{Power, PowerRow};
use crate::analysis::qc::Qc;
use crate::base::runtime::Progress;
use crate::present::figure::{Axis, Figure, Mark, PALETTE, Symbol};
use crate::present::report::{self, Grid, Methods, Page, Section};
use crate::{Result, VERSION};

impl Power {
    /// Power against the number of replicates, with a line for each depth.
    pub fn plot(&self) -> Figure {
        let curve = |(index, rows): (usize, &[PowerRow])| {
            let (sizes, shares): (Vec<_>, Vec<_>) =
                rows.iter().map(|row| (row.replicates as f64, row.power)).unzip();
            let name = format!("{} reads", Qc::reads(rows[0].reads));
            [
                Mark::line(sizes.clone(), shares.clone()),
                Mark::points(sizes, shares).symbol(Symbol::nth(index)),
            ]
            .map(|mark| mark.name(&name).color(PALETTE[index % PALETTE.len()]))
        };
        Figure::new("Power", self.question())
            .axes(
                Axis::linear(self.unit()).with_zero(),
                Axis::share("Changed genes found").range(0.0, 1.03),
            )
            .marks(self.rows.chunk_by(|a, b| a.depth == b.depth).enumerate().flat_map(curve))
    }

    /// The plot and the table as one HTML file.
    pub fn report(&self, progress: &Progress) -> Result<Vec<u8>> {
        let table = self.table();
        let grid =
            Grid::new("power", "rows", "a number of replicates", table.columns().iter().cloned());
        let paragraph = format!(
            "Power was estimated with rnadelta {VERSION}. For each size and depth, {} studies were simulated \
             from the negative-binomial fit of the pilot, and each was analysed in full. {} of {} genes, chosen at \
             random, changed by a log2 fold change of {}, half in each direction. Power is the share of them that \
             were called in the right direction at a false discovery rate of {}.",
            self.rounds, self.changed, self.tested, self.lfc, self.fdr
        );
        Page {
            title: "How large should the study be?".into(),
            answer: self.answer(),
            sections: vec![Section::new("Power", vec![self.plot()]).grid(grid)],
            methods: Methods::new([paragraph], []),
            settings: report::settings(&self.options),
            inputs: report::inputs(&self.files),
            ..Page::default()
        }
        .with_notes(&self.warnings, &self.warnings)
        .html(progress)
    }
}

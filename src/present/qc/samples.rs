//! The plots and the report of sample checks.

use crate::analysis::qc::{Flag, Qc};
use crate::base::choice;
use crate::base::error::{misuse, refuse};
use crate::base::option::OptionName;
use crate::base::runtime::Progress;
use crate::math::order::median;
use crate::model::design::Terms;
use crate::present::figure::{Axis, BLUE, Figure, Mark, thousands};
use crate::present::plot::SamplePlots;
use crate::present::report::{self, Grid, Methods, Page, Section, Tile};
use crate::{Column, Result, VERSION};

const COLUMNS_SHOWN: usize = 20;
const LONGEST_NAME: usize = 24;
const COLOR: OptionName = OptionName("COLOR");

choice! {
    /// A plot of the sample checks.
    QcPlot {
        /// The first two principal components, with the flagged samples named
        Pca = "pca",
        /// Distances between samples, clustered
        Distances = "distances",
        /// The share of variation that each sheet column explains
        Variation = "variation",
        /// Each sample's reads
        Reads = "reads",
        /// The genes with any reads in each sample
        GenesSeen = "genes_seen",
        /// The share of each sample's reads in its fifty top genes
        TopShare = "top50_share",
        /// How far each sample lies from its replicates
        Scatter = "scatter",
        /// How well each sample matches its individual's others
        Identity = "identity",
    }
}

impl Qc {
    /// One plot. `color` is a sheet column to colour the principal components by.
    pub fn plot(&self, plot: QcPlot, color: Option<&str>) -> Result<Figure> {
        if color.is_some() && plot != QcPlot::Pca {
            misuse!(about(COLOR), "only the plot 'pca' can be coloured by a column");
        }
        if let Some((labels, _)) = self.parts.first() {
            misuse!(
                "each group has its own plots; choose one first, such as '{}'",
                labels.join(", ")
            );
        }
        let design = self.options.comparison();
        let roles =
            Terms::new(&self.sheet, design.specification(), &mut Default::default())?.roles();
        let plots = SamplePlots::new(
            &self.sheet,
            design.condition.as_ref().or(roles.factors.last()).map(String::as_str),
            design.pair.as_ref().or(roles.subject.as_ref()).map(String::as_str),
        )?;
        let (title, axis, caption) = match plot {
            QcPlot::Pca => return plots.pca(&self.values, color, &self.flagged()),
            QcPlot::Distances => return Ok(plots.distances(&self.values)),
            QcPlot::Variation => return self.variation_plot(),
            QcPlot::Reads => (
                "Reads",
                Axis::linear("Reads counted"),
                "A library with under a tenth of the median number is flagged as shallow.",
            ),
            QcPlot::GenesSeen => (
                "Genes seen",
                Axis::linear("Genes with any reads"),
                "Few genes at a normal depth point to degraded RNA, or to too little of it.",
            ),
            QcPlot::TopShare => (
                "The share of the top genes",
                Axis::share("Reads in the top 50 genes"),
                "A high share points to ribosomal RNA, globin or a library of low complexity.",
            ),
            QcPlot::Scatter => (
                "Distance from replicates",
                Axis::linear("Scatter, relative to usual"),
                "A sample that lies more than twice as far from its replicates as is usual is flagged as an outlier.",
            ),
            QcPlot::Identity => (
                "Match with the same individual",
                Axis::linear("Correlation"),
                "Each sample's correlation with its individual's other samples, once what the conditions \
                 and batches share is removed. Unrelated samples lie near zero or below.",
            ),
        };
        let values = match self.table.column(&plot.to_string()) {
            Some(Column::Integer(counts)) => counts.iter().map(|&count| count as f64).collect(),
            _ => self.numbers(&plot.to_string()).to_vec(),
        };
        if values.iter().all(|value| value.is_nan()) {
            refuse!(
                "the plot '{plot}' needs three replicates, and 'identity' also needs the individuals"
            );
        }
        Ok(plots.bars(title, caption, axis.with_zero(), &values))
    }

    fn variation_plot(&self) -> Result<Figure> {
        let (Some(names), Some(shares @ [_, ..])) =
            (self.variation.text("column"), self.variation.numbers("explained"))
        else {
            refuse!(
                "no column of the sample sheet groups the samples, so none can explain their variation"
            );
        };
        let names: Vec<_> = names.iter().take(COLUMNS_SHOWN).map(str::to_owned).collect();
        let places = Vec::from_iter((0..names.len()).map(|place| place as f64));
        let bars = Mark::sideways_bars(shares[..names.len()].to_vec(), places).color(BLUE);
        let caption = "Each column on its own, beyond what chance explains, so the shares need not add up. \
                       A column that explains much and is not in the design may belong there.";
        let lines = 6.0 + 1.5 * names.len() as f64;
        Ok(Figure::new("What explains the variation", caption)
            .axes(
                Axis::share("Share of the variation").with_zero(),
                Axis::names("", names, LONGEST_NAME),
            )
            .lines(lines)
            .mark(bars))
    }

    /// The findings, plots and tables as one HTML file.
    pub fn report(&self, progress: &Progress) -> Result<Vec<u8>> {
        use QcPlot::{Distances, GenesSeen, Identity, Pca, Reads, Scatter, TopShare, Variation};
        // A plot that this study cannot give is left out.
        let of_part = |(labels, part): &(Vec<String>, Qc), plot| {
            let mut figure = part.plot(plot, None).ok()?;
            figure.title = format!("{}: {}", labels.join(", "), figure.title);
            Some(figure)
        };
        let figures = |plots: &[QcPlot]| {
            let whole = plots.iter().filter_map(|&plot| self.plot(plot, None).ok());
            let parts = self
                .parts
                .iter()
                .flat_map(|part| plots.iter().filter_map(move |&plot| of_part(part, plot)));
            whole.chain(parts).collect()
        };
        let grid = |id, noun, hint, table: &crate::Table| {
            Grid::new(id, noun, hint, table.columns().iter().cloned())
        };
        let mut sections = vec![
            Section::new("Samples", figures(&[Pca, Distances])).grid(grid(
                "samples",
                "samples",
                "a sample or a flag",
                &self.table,
            )),
            Section::new("Libraries", figures(&[Reads, GenesSeen, TopShare, Scatter, Identity])),
        ];
        if self.variation.height() > 0 {
            let table = grid("variation", "columns", "a column", &self.variation);
            sections.push(Section::new("The sample sheet", figures(&[Variation])).grid(table));
        }
        let with = |wanted: fn(&Flag) -> bool| {
            thousands(self.flags.iter().filter(|flags| flags.iter().any(wanted)).count())
        };
        let tiles = [
            (thousands(self.flags.len()), "samples"),
            (Qc::reads(median(self.numbers("reads"))), "reads in the median sample"),
            (with(|&flag| flag < Flag::Outlier), "possible mix-ups"),
            (with(|&flag| flag >= Flag::Outlier), "outlying or shallow"),
        ];
        let paragraph = format!(
            "Samples were checked with rnadelta {VERSION}. Principal components and distances come from \
             variance-stabilised counts (Anders and Huber 2010). Duplicates were sought by comparing each \
             sample with its nearest neighbour against counting noise. Conditions were predicted by ridge \
             regression, leaving out one individual at a time, and individuals were matched by the \
             correlation of residuals that were whitened across samples. Where the sheet gives a sex, it \
             was set against XIST and genes of the Y chromosome."
        );
        Page {
            title: "Sample checks".into(),
            answer: self.answer(),
            tiles: tiles
                .map(|(value, label)| Tile { class: "", value, label: label.into() })
                .into(),
            sections,
            methods: Methods::new(
                [paragraph],
                [("Anders and Huber 2010", "Genome Biology 11:R106.")],
            ),
            settings: report::settings(&self.options),
            inputs: report::inputs(&self.files),
            ..Page::default()
        }
        .with_notes(&self.notes, &self.warnings)
        .html(progress)
    }
}

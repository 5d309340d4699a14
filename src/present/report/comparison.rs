//! The report of a comparison.

use super::genes::{self, Counts, MOST_COUNTS};
use super::methods::{self, Methods};
use super::page::{Grid, Page, Section, Tile};
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::present::Analysis;
use crate::present::figure::thousands;
use crate::present::plot::{Cohort, FigureOptions, Overview, Plot, Plots};
use crate::present::samples::{cells, shared_columns};
use crate::{Column, Comparison, Result};

impl Analysis<'_> {
    /// The page of a comparison that is not one of many.
    pub(super) fn single_page(&self, progress: &Progress) -> Result<Page> {
        let options = FigureOptions::default();
        let plots = &self.plots(&[0], &options)?[0];
        let rows = Vec::from_iter(
            plots.genes.ranking.iter().copied().chain(0..plots.result.table.height()),
        );
        let counts = || Counts::new(&plots.cohort, &rows, MOST_COUNTS);
        let (counts, samples) = parallel::join(counts, || samples_section(&plots.cohort, progress));
        let patterns = self.patterns().map(|_| self.pattern_labels()).transpose()?;
        let mut page = page(plots, &counts, Some(samples?), patterns.as_ref(), progress)?;
        if patterns.is_some() {
            page.sections.splice(1..1, self.pattern_section(&Overview::new(self, &options)?));
        }
        Ok(page)
    }
}

pub(super) fn page(
    plots: &Plots,
    counts: &Counts,
    samples: Option<Section>,
    patterns: Option<&Column>,
    progress: &Progress,
) -> Result<Page> {
    use Plot::*;
    let (result, summary) = (plots.result, &plots.result.summary);
    let draw = |plan: &[Plot]| {
        let figure = |&plot: &Plot| progress.advance(0).map(|()| plots.draw(plot).ok());
        // A result has only some of these plots.
        parallel::try_map(plan, figure).map(|drawn| Vec::from_iter(drawn.into_iter().flatten()))
    };
    let model = [
        Classical,
        HiddenVariation,
        Pvalues,
        Dispersion,
        Differences,
        Mixture,
        ProbDe,
        Fdr,
        Traces,
        Bias,
    ];
    let figures = || parallel::join(|| draw(&[Volcano, Ma, Heatmap]), || draw(&model));
    let ((results, model), genes) =
        parallel::join(figures, || genes::section(plots, counts, patterns));
    let mut sections = vec![Section::new("Results", results?), genes];
    let (mut notes, mut warnings) = (result.main_notes(), summary.warnings.clone());
    notes.extend(result.left_out_note(&notes));
    let mut paragraphs = vec![result.methods()];
    if let Some(sets) = plots.sets {
        let section = sets.section(draw(&[GeneSets, GeneSet])?);
        let facts = sets.summary.notes.iter().filter(|note| !sets.summary.warnings.contains(note));
        sections.push(Section { notes: facts.cloned().collect(), ..section.lead(sets.answer()) });
        paragraphs.push(sets.methods());
        notes.extend_from_slice(&sets.summary.warnings);
        warnings.extend_from_slice(&sets.summary.warnings);
    }
    sections.extend(samples);
    let model = Section::new("Model", model?).lead(against_classical(plots).unwrap_or_default());
    sections.push(Section { notes: result.model_notes().to_vec(), ..model });
    let page = Page {
        title: summary.comparison.heading(),
        answer: result.answer(),
        tiles: tiles(result),
        sections,
        methods: Methods::new(paragraphs, []),
        settings: methods::settings(&summary.options),
        ..Page::default()
    };
    Ok(page.with_notes(&notes, &warnings))
}

pub(super) fn samples_section(cohort: &Cohort, progress: &Progress) -> Result<Section> {
    progress.advance(0)?;
    let figures =
        parallel::map(Cohort::PLOTS, |plot| cohort.draw(plot, None)).into_iter().flatten();
    let whole = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value.round() as i64));
    let table = shared_columns(&cohort.plots)
        .with("reads", whole(&cohort.study.counts.values.column_sums()))
        .with("effective_size", whole(cohort.sizes.effective()));
    let grid = Grid::new("samples", "samples", "a sample", table.columns().iter().cloned());
    Ok(Section::new("Samples", figures.collect()).grid(grid))
}

/// How the calls differ from those of the classical analysis, if they can.
fn against_classical(plots: &Plots) -> Option<String> {
    let classical = plots.classical_calls().and(plots.result.summary.fit.nb()?.classical)?;
    let (lost, gained) = (classical.lost, classical.gained);
    let kept = classical.significant - lost;
    Some(format!(
        "The classical analysis, which allows neither for hidden variation nor for earlier studies, calls {} genes. This \
         one keeps {} of them, loses {} and gains {}. The table of genes shows both.",
        thousands(kept + lost),
        thousands(kept),
        thousands(lost),
        thousands(gained)
    ))
}

fn tiles(result: &Comparison) -> Vec<Tile> {
    let summary = &result.summary;
    let direction = |higher: &str, sign: &str| match &summary.comparison.target {
        Some(target) => format!("{higher} in {target}"),
        None if summary.comparison.is_joint() => format!("whose largest difference is {sign}"),
        None => format!("with a {sign} fold change"),
    };
    let groups = result.group_sizes().into_iter();
    let rest = summary.samples.used.len().saturating_sub(result.samples_compared());
    let others = (rest > 0).then(|| format!("{} other", thousands(rest)));
    let groups = match summary.samples.groups.len() {
        2 => format!("samples: {}", groups.chain(others).collect::<Vec<_>>().join(", ")),
        _ => "samples".to_owned(),
    };
    let tile = |class, count: usize, label| Tile { class, value: thousands(count), label };
    let design = summary.comparison.design.clone().unwrap_or("method".to_owned());
    let cells = cells(&result.study.sheet)
        .map(|cells| tile("", cells.iter().sum::<i64>() as usize, "single cells".to_owned()));
    let mut tiles = vec![
        tile("up", summary.genes.up, direction("higher", "positive")),
        tile("down", summary.genes.down, direction("lower", "negative")),
        tile("", summary.samples.used.len(), groups),
        Tile { class: "", value: summary.method.to_string(), label: design },
    ];
    tiles.splice(3..3, cells);
    tiles
}

//! Writes the figures of one comparison or of many into a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::figure::{Figure, shorten};
use super::plot::{FigureOptions, Overview, Plot, Plots};
use super::{Analysis, distinct};
use crate::analysis::gene_sets::SetTest;
use crate::base::error::{misuse, quoted, refuse};
use crate::base::option;
use crate::base::runtime::Progress;
use crate::base::{parallel, pick};
use crate::io::Outputs;
use crate::study::place;
use crate::{Error, Result};

const USUAL: [Plot; 5] = [Plot::Volcano, Plot::Ma, Plot::Heatmap, Plot::Pca, Plot::Gene];
const LONGEST_FILE_NAME: usize = 60;

/// A plot, and the gene or set that was asked for.
type Request<'a> = (Plot, Option<&'a str>);

fn stem((plot, name): &Request) -> String {
    name.map_or(plot.to_string(), |name| format!("{plot}_{name}"))
}

impl FigureOptions {
    /// Refuses, before the work starts, a folder that is a file, and choices for a plot that is not written.
    pub fn check_files(&self, folder: &Path, has_sets: bool) -> Result<()> {
        use Plot::*;
        self.check()?;
        if folder.ancestors().any(Path::is_file) {
            refuse!(
                [FIGURES],
                "{FIGURES} names a folder, but {} is a file or lies in one",
                folder.display()
            );
        }
        let wants_sets =
            self.plots.iter().any(|plot| matches!(plot, GeneSets | GeneSet | Pathways))
                || !self.plot_sets.is_empty();
        if wants_sets && !has_sets {
            misuse!([GENE_SETS], "a plot of gene sets needs {GENE_SETS}");
        }
        let with_directions =
            [Volcano, Ma, Heatmap, ProbDe, GeneSets, GeneSet, Calls, Upset, Patterns, Pathways];
        let choices: [(_, _, &[Plot]); 13] = [
            (option::LABEL_GENES, !self.label_genes.is_empty(), &[Volcano, Ma]),
            (option::LABEL_TOP, self.label_top.is_some(), &[Volcano, Ma, FoldChanges]),
            (option::FIGURE_FDR, self.figure_fdr.is_some(), &[Volcano, Ma, Heatmap, ProbDe]),
            (option::FIGURE_LFC, self.figure_lfc.is_some(), &[Volcano, Ma, Heatmap, ProbDe]),
            (option::HEATMAP_GENES, !self.heatmap_genes.is_empty(), &[Heatmap]),
            (option::HEATMAP_TOP, self.heatmap_top.is_some(), &[Heatmap]),
            (option::HEATMAP_COLUMNS, !self.heatmap_columns.is_empty(), &[Heatmap]),
            (option::HEATMAP_BY_GROUP, self.heatmap_by_group, &[Heatmap]),
            (option::PLOT_GENES, !self.plot_genes.is_empty(), &[Gene, Course]),
            (option::KEEP_COVARIATES, self.keep_covariates, &[Heatmap, Gene, Course]),
            (option::PLOT_SETS, !self.plot_sets.is_empty(), &[GeneSet]),
            (option::COLOR_BY, self.color_by.is_some(), &[Pca]),
            (option::COLORS, !self.colors.is_empty(), &with_directions),
        ];
        let is_written = |plot: &Plot| self.plots.is_empty() || self.plots.contains(plot);
        for (choice, is_set, plots) in choices {
            if is_set && !plots.iter().any(is_written) {
                let (list, plot) = (option::PLOTS, plots[0]);
                misuse!(
                    about(choice, list),
                    "{choice} is for the plot '{plot}', which {list} leaves out"
                );
            }
        }
        Ok(())
    }

    fn requests(&self, sets: Option<&SetTest>) -> Vec<Request<'_>> {
        let mut plots = self.plots.clone();
        if plots.is_empty() {
            plots.extend(USUAL.into_iter().chain(sets.map(|_| Plot::GeneSets)));
            let is_tested = sets.is_some_and(SetTest::is_competitive);
            plots.extend((is_tested || !self.plot_sets.is_empty()).then_some(Plot::GeneSet));
            plots.extend(Plot::TOGETHER);
        }
        let each = |plot| {
            let names: &[String] = match plot {
                Plot::Gene | Plot::Course => &self.plot_genes,
                Plot::GeneSet => &self.plot_sets,
                _ => &[],
            };
            let named = names.iter().map(move |name| (plot, Some(name.trim())));
            named.chain(names.is_empty().then_some((plot, None)))
        };
        distinct(&Vec::from_iter(plots.into_iter().flat_map(each)))
    }
}

impl Analysis<'_> {
    /// Stages one file for each figure, and gives notes on what could not be shown.
    ///
    /// Of many comparisons, each gets a folder of its own.
    pub fn stage_figures(
        &self,
        folder: &Path,
        options: &FigureOptions,
        outputs: &mut Outputs,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        options.check_files(folder, !self.sets.is_empty())?;
        let (together, requests): (Vec<_>, Vec<_>) = options
            .requests(self.sets.first().copied())
            .into_iter()
            .partition(|request| Plot::TOGETHER.contains(&request.0));
        let is_asked = !options.plot_comparisons.is_empty()
            || !options.plots.is_empty() && !together.is_empty();
        let overview =
            (is_asked || self.panel().is_ok()).then(|| Overview::new(self, options)).transpose()?;
        let (mut notes, all) = (Vec::new(), self.names());
        let shown = match &overview {
            Some(overview) if !overview.chosen.is_empty() => overview.chosen.clone(),
            _ if options.plots.is_empty() => self.detailed(),
            _ if requests.is_empty() => Vec::new(),
            _ => (0..all.len()).collect(),
        };
        if self.is_screen() && options.plots.is_empty() && options.plot_comparisons.is_empty() {
            notes.push(format!("The {} comparisons that call most genes have figures of their own; --plot-comparisons chooses others.", shown.len()));
        }
        let (plots, names) = (self.plots(&shown, options)?, pick(&all, &shown));
        progress.stage("Drawing the figures", plots.len() * requests.len());
        let folders =
            if self.batch.is_some() { pick(&file_names(all), &shown) } else { vec![String::new()] };
        let (format, paper) = (options.figure_format.unwrap_or_default(), options.paper());
        let path = |within: &str, stem: &str| folder.join(within).join(format!("{stem}.{format}"));

        let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        let draw = |&request: &Request| {
            let file = |plots: &Plots| {
                progress.advance(1)?;
                Ok(plots.for_paper(request)?.file(format, &paper))
            };
            parallel::map(plots.iter(), file)
        };
        let drawn = parallel::map(requests.iter(), draw);
        progress.advance(0)?;
        for (stem, outcomes) in file_names(requests.iter().map(stem).collect()).iter().zip(drawn) {
            let is_hopeless = outcomes.iter().all(Result::is_err);
            for (index, outcome) in outcomes.into_iter().enumerate() {
                match outcome {
                    Ok(bytes) => files.push((path(&folders[index], stem), bytes)),
                    Err(error) if is_hopeless => return Err(error),
                    Err(error) => {
                        notes.push(format!("'{}' has no figure {stem}: {error}.", names[index]))
                    }
                }
            }
        }
        for (plots, name) in plots.iter().zip(&names) {
            let mut untested = plots.genes.find_all(&options.label_genes)?;
            untested.retain(|row| !plots.genes.ranking.contains(row));
            if !untested.is_empty() {
                let genes = quoted(untested.iter().map(|&row| plots.genes.label(row)));
                notes.push(format!(
                    "In '{name}', {genes} had too few reads to be tested, and so no point to label."
                ));
            }
        }
        if let Some(overview) = overview {
            let figures = self.figures_together(&overview, together, options)?;
            let file =
                |(stem, figure): (String, Figure)| (path("", &stem), figure.file(format, &paper));
            files.extend(parallel::map(figures, file));
        }
        stage(&files, &self.files(), outputs).map(|()| notes)
    }

    /// The figures of all comparisons together, each with the name of its file.
    fn figures_together(
        &self,
        overview: &Overview,
        mut requests: Vec<Request>,
        options: &FigureOptions,
    ) -> Result<Vec<(String, Figure)>> {
        let is_usual = options.plots.is_empty();
        match self.batch {
            Some(_) => requests.extend(is_usual.then_some((Plot::Pca, None))),
            None => requests.retain(|request| !is_usual || request.0 == Plot::Patterns),
        }
        let question = self.question();
        let draw = |request: &Request| match *request {
            (_, Some(gene)) => overview.courses(&[gene.to_owned()]),
            (plot @ (Plot::Course | Plot::Pca | Plot::FoldChanges), None) => overview.draw(plot),
            (plot, None) => overview.draw(plot).map(|mut figure| {
                figure.title += &format!(": {question}");
                figure
            }),
        };
        let drawn = parallel::map(requests.iter(), draw);
        let named = file_names(requests.iter().map(stem).collect()).into_iter().zip(drawn);
        // Without calls, say, a usual figure has nothing to show.
        let is_empty = |drawn: &Result<Figure>| {
            is_usual && matches!(drawn, Err(Error::Input(_) | Error::Usage(_)))
        };
        named
            .filter(|(_, drawn)| !is_empty(drawn))
            .map(|(stem, drawn)| Ok((stem, drawn?)))
            .collect()
    }
}

/// Stages these files, none of which may be one of the `inputs`, and makes their folders.
pub(super) fn stage(
    files: &[(PathBuf, Vec<u8>)],
    inputs: &[PathBuf],
    outputs: &mut Outputs,
) -> Result<()> {
    Outputs::protect(&Vec::from_iter(files.iter().map(|(path, _)| path.as_path())), inputs)?;
    files.iter().try_for_each(|(path, bytes)| {
        let within = path.parent().expect("it lies in the folder");
        std::fs::create_dir_all(within)
            .map_err(|source| Error::Write { path: within.into(), source })?;
        outputs.bytes(path, bytes)
    })
}

impl Plots<'_> {
    /// A figure that stands alone, so its title says what was compared.
    fn for_paper(&self, request: Request) -> Result<Figure> {
        let mut figure = match request {
            (Plot::Gene, Some(gene)) => self.gene(self.genes.find(gene)?),
            (Plot::GeneSet, set) => self.gene_set(set)?,
            (plot, _) => self.draw(plot)?,
        };
        let comparison = &self.result.summary.comparison;
        figure.title = match (request.0, &comparison.within) {
            (Plot::Volcano | Plot::Ma, _) => comparison.heading(),
            (Plot::Heatmap | Plot::GeneSets | Plot::GeneSet, _) => {
                format!("{}: {}", figure.title, comparison.heading())
            }
            (_, Some(group)) => format!("{} {}", figure.title, place(group)),
            _ => figure.title,
        };
        Ok(figure)
    }
}

/// Names that are safe on any file system, and distinct even where case is ignored.
pub(super) fn file_names(names: Vec<String>) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |name: String| {
        let name = shorten(&name, LONGEST_FILE_NAME).replace('+', " pos ");
        let words = name
            .split(|letter: char| !letter.is_alphanumeric() && letter != '-')
            .filter(|word| !word.is_empty());
        let safe = words.collect::<Vec<_>>().join("_");
        let mut numbered = (1..).map(|copy| {
            if copy == 1 && !safe.is_empty() { safe.clone() } else { format!("{safe}_{copy}") }
        });
        numbered.find(|name| taken.insert(name.to_lowercase())).expect("numbers never end")
    };
    names.into_iter().map(unique).collect()
}

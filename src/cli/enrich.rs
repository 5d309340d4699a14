//! `rnadelta enrich`, and the flags that choose gene sets, which `compare` shares.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Targets;
use super::flags::choices;
use crate::analysis::gene_sets::{Bias, Catalog, Direction, Genes, SetOptions};
use crate::analysis::options::DEFAULT_FDR;
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::io::{Source, gene_sets, read_text_table};
use crate::{Result, Table};

choices!(Direction, Bias);

#[derive(Args)]
pub struct SetFlags {
    /// Gene sets to test: go-bp, go-mf, go-cc, reactome, wikipathways, hallmark, a GMT file, or a table of genes and terms. Repeatable
    #[arg(long, value_name = "NAME|FILE")]
    pub gene_sets: Vec<Source>,
    /// Skip sets with fewer tested genes
    #[arg(long, value_name = "N", requires = "gene_sets", default_value_t = SetOptions::default().min_size)]
    min_size: usize,
    /// Skip sets with more tested genes
    #[arg(long, value_name = "N", requires = "gene_sets", default_value_t = SetOptions::default().max_size)]
    max_size: usize,
    /// Column with the ids that the sets use [default: the column of ids or names that matches best]
    #[arg(long, value_name = "COLUMN", requires = "gene_sets")]
    id_column: Option<String>,
}

impl SetFlags {
    pub fn options(&self) -> SetOptions {
        let (min_size, max_size, id_column) =
            (self.min_size, self.max_size, self.id_column.clone());
        SetOptions { min_size, max_size, id_column, ..SetOptions::default() }
    }
}

/// Find the gene sets that hold more called genes than chance would give them
#[derive(Args)]
#[command(
    mut_arg("gene_sets", |flag| flag.required(true)),
    after_help = "Example:\n  rnadelta enrich results.tsv --gene-sets reactome --output sets.tsv"
)]
pub struct Enrich {
    /// The table that compare wrote, or one with DESeq2's columns, or a list of genes; - for standard input
    results: PathBuf,
    /// For a list of genes: all the genes that were measured, as a list or a table of results
    #[arg(long, value_name = "FILE", conflicts_with = "direction")]
    background: Option<PathBuf>,
    /// Table of gene ids and lengths [default: the results' Length column, if any]
    #[arg(long, value_name = "FILE")]
    gene_lengths: Option<PathBuf>,
    /// Which called genes to look at [default: each]
    #[arg(long)]
    direction: Option<Direction>,
    /// What to correct for [default: auto]
    #[arg(long)]
    bias: Option<Bias>,
    /// False discovery rate at which sets are called
    #[arg(long, value_name = "LEVEL", default_value_t = DEFAULT_FDR)]
    fdr: f64,
    #[command(flatten)]
    sets: SetFlags,
    /// Gene sets as .tsv or .csv, either with .gz, or .parquet [default: standard output]
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Record of the run, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    summary: Option<PathBuf>,
    /// Plot and table as one HTML file that works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    report: Option<PathBuf>,
}

impl Enrich {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let Self { direction, bias, fdr, .. } = self;
        let options = SetOptions { direction, bias, fdr: Some(fdr), ..self.sets.options() };
        options.check()?;
        let mut files = vec![self.results.clone()];
        files.extend(self.background.clone());
        files.extend(gene_sets::files(&self.sets.gene_sets));
        files.extend(self.gene_lengths.clone());
        let mut targets = Targets::new(&[&self.output], &[&self.summary, &self.report], &files)?;
        let read_list = |path: &Path| gene_sets::read_list(&Source::Paths(vec![path.into()]));
        let (table, sets) = parallel::join(
            || self.background.as_deref().map_or_else(|| read_table(&self.results), read_list),
            || gene_sets::read(&self.sets.gene_sets),
        );
        let (table, lengths) = (table?, self.gene_lengths.as_deref().map(read_table).transpose()?);
        let genes = match self.background {
            Some(_) => Genes::of_list(&read_list(&self.results)?, &table)?,
            None => Genes::of_table(&table)?,
        };
        let genes = genes.with_lengths(lengths.as_ref())?;
        let enrichment = Catalog::new(&sets?, &table, &options)?.enrich(&genes, progress)?;
        targets.file(&self.summary, || Ok(enrichment.summary.to_json().into()))?;
        targets.file(&self.report, || enrichment.report(&files, progress))?;
        targets.finish(&self.output, &enrichment.table, progress)?;
        Ok(enrichment.to_string())
    }
}

pub(super) fn read_table(path: &Path) -> Result<Table> {
    read_text_table(&Source::Paths(vec![path.into()]))
}

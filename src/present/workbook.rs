//! Results as an Excel workbook: each comparison, then what they show together, the samples and the methods.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::batch::{Batch, Patterns};
use crate::analysis::gene_sets::SetTest;
use crate::base::folders::{file_names, without_folders};
use crate::base::{group, pick};
use crate::io::Outputs;
use crate::math::order::ascending;
use crate::model::normalize::SampleScaling;
use crate::present::paragraph::references;
use crate::present::plot::{FigureOptions, SamplePlots};
use crate::present::samples::shared_columns;
use crate::present::{Analysis, distinct};
use crate::{Column, Comparison, Result, Table, Texts};

/// A screen's workbook lists so many of its called genes and gene sets at most, strongest first.
const MOST_CALLS: usize = 200_000;

/// A comparison, with what tells it from the others.
pub(super) type Named<'a> = (String, &'a Comparison);

impl Analysis<'_> {
    /// Stages the table of results, which for many comparisons is one long one, or a workbook if the path ends in `.xlsx`.
    pub fn stage_table(&self, outputs: &mut Outputs, path: Option<&Path>) -> Result<()> {
        match (path.filter(|path| Outputs::is_workbook(path)), self.batch) {
            (Some(path), _) => {
                let title = self.title.clone();
                let title = title.unwrap_or_else(|| self.question()).replace(char::is_control, " ");
                outputs.workbook(path, &title, &self.sheets()?)
            }
            (None, Some(batch)) => outputs.parts(path, &batch.parts()),
            (None, None) => outputs.table(path, &self.results[0].table),
        }
    }

    /// The comparisons come first, because most programs read only the first sheet.
    fn sheets(&self) -> Result<Vec<(String, Table)>> {
        let results = Vec::from_iter(self.names().into_iter().zip(self.results.iter().copied()));
        let sheet = |(name, result): Named| (name, sorted(&result.table, result.ranking()));
        let mut sheets = Vec::from_iter(pick(&results, &self.detailed()).into_iter().map(sheet));
        let screen = self.batch.filter(|_| self.is_screen());
        let wide = match self.patterns().is_some() || self.results.len() > 1 {
            true => Some(sorted(&self.readable_wide()?, self.panel()?.ranking())),
            false => None,
        };
        let pattern_sets =
            (!self.pattern_sets.is_empty()).then(|| Patterns::sets_table(&self.pattern_sets));
        let sets = match screen.filter(|_| !self.sets.is_empty()) {
            Some(batch) => Some(calls(batch, self.sets.iter().map(|sets| &sets.table))),
            None => self.sets_table(),
        };
        let genes =
            screen.map(|batch| calls(batch, self.results.iter().map(|result| &result.table)));
        let others = [
            ("Comparisons", self.batch.map(|batch| overview(&results, batch))),
            ("Called genes", genes),
            ("Side by side", wide),
            ("Patterns", self.pattern_table()),
            ("Gene sets of patterns", pattern_sets.map(|table| table.pick(&called(&table)))),
            ("Gene sets", sets),
            ("Samples", Some(samples(&results)?)),
            ("Methods", Some(methods(&results, &self.sets, self.batch.is_some()))),
        ];
        sheets
            .extend(others.into_iter().filter_map(|(name, table)| Some((name.to_owned(), table?))));
        Ok(sheets)
    }

    /// What the digest says of a screen's workbook, which lacks most of its rows.
    pub fn workbook_note(&self) -> Option<String> {
        self.is_screen().then(|| {
            format!(
                "The workbook has a sheet for each of the {} comparisons that call most genes, and lists the calls of all. \
                 For every row, write .parquet or .tsv.",
                self.detailed().len()
            )
        })
    }
}

/// A table with the rows of a ranking first, and the untested ones after them.
fn sorted(table: &Table, mut ranking: Vec<usize>) -> Table {
    ranking.extend(0..table.height());
    table.pick(&distinct(&ranking))
}

fn called(table: &Table) -> Vec<usize> {
    let calls = table.flags("significant").unwrap_or_default();
    (0..calls.len()).filter(|&row| calls[row]).collect()
}

/// The called rows of one table for each comparison, under its labels.
fn calls<'a>(batch: &Batch, tables: impl Iterator<Item = &'a Table>) -> Table {
    let tables = Vec::from_iter(tables.map(|table| table.pick(&called(table))));
    let table = batch.stack(&Vec::from_iter(&tables));
    let ranks = ["pvalue", "padj"].map(|name| ascending(table.numbers(name).unwrap_or_default()));
    let rows = ranks.into_iter().find(|rows| !rows.is_empty()).unwrap_or_default();
    table.pick(&rows[..rows.len().min(MOST_CALLS)])
}

fn question(result: &Comparison) -> String {
    format!("{}; {}", result.summary.comparison.title, result.summary.comparison.direction)
}

/// Every comparison by its whole name, in the order of the sheets, and those that were not tested.
fn overview(results: &[Named], batch: &Batch) -> Table {
    let failures = || batch.failures.iter();
    let names = results.iter().map(|(name, _)| name.clone());
    let names = names.chain(failures().map(|(labels, _)| labels.join(", ")));
    let count = |count: fn(&Comparison) -> usize| {
        let counts = results.iter().map(|(_, result)| count(result) as f64);
        Vec::from_iter(counts.chain(failures().map(|_| f64::NAN)))
    };
    let texts = results
        .iter()
        .map(|(_, result)| format!("{}; called at {}.", question(result), result.rule()));
    let reasons = failures().map(|(_, reason)| without_folders(reason, &batch.files));
    let texts = texts.chain(reasons.map(|reason| format!("Not tested: {reason}.")));
    Table::default()
        .with("comparison", Vec::from_iter(names))
        .with("samples", count(Comparison::samples_compared))
        .with("tested", count(|result| result.summary.genes.tested))
        .with("up", count(|result| result.summary.genes.up))
        .with("down", count(|result| result.summary.genes.down))
        .with("text", Vec::from_iter(texts))
}

/// The samples of each comparison with their scaling, or of all at once where those are the same.
pub(super) fn samples(results: &[Named]) -> Result<Table> {
    let table_of = |(_, result): &Named| {
        let mut table = shared_columns(&SamplePlots::of(result, &FigureOptions::default())?);
        let scalings = result.sizes.factors(&result.study.counts.samples);
        let mut push = |name: &str, value: fn(&SampleScaling) -> f64| {
            if table.column(name).is_none() {
                table.push(name, Vec::from_iter(scalings.iter().map(value)));
            }
        };
        push("library_size", |sample| sample.library_size);
        push("norm_factor", |sample| sample.norm_factor);
        push("size_factor", |sample| sample.size_factor);
        Ok(table)
    };
    // Each table with the comparisons that have it. Those of one fit are neighbours.
    let mut tables: Vec<(Vec<&str>, Table)> = Vec::new();
    for (index, named) in results.iter().enumerate() {
        let is_same = |(_, last): &Named| {
            let [this, last] = [named.1, last].map(|fit| {
                (Arc::as_ptr(&fit.study), Arc::as_ptr(&fit.sizes), &fit.summary.comparison.columns)
            });
            this == last
        };
        if let (true, Some((names, _))) =
            (results[..index].last().is_some_and(is_same), tables.last_mut())
        {
            names.push(&named.0);
            continue;
        }
        match (table_of(named)?, tables.last_mut()) {
            (table, Some((names, last))) if table == *last => names.push(&named.0),
            (table, _) => tables.push((vec![&named.0], table)),
        }
    }
    if let [(_, table)] = &tables[..] {
        return Ok(table.clone());
    }
    let labelled = |(names, table): &(Vec<&str>, Table)| {
        let label = match names[..] {
            [first, _, .., last] => format!("{first} to {last}"),
            _ => names.join("; "),
        };
        let columns = table.columns().iter().filter(|(name, _)| name != "comparison").cloned();
        let label = ("comparison".to_owned(), Texts::repeat(&label, table.height()).into());
        Table::from_iter([label].into_iter().chain(columns))
    };
    Ok(stack(&Vec::from_iter(tables.iter().map(labelled))))
}

/// One table under the other. A column is text unless all that have it hold numbers.
fn stack(tables: &[Table]) -> Table {
    let mut stacked = Table::default();
    for (name, _) in tables.iter().flat_map(Table::columns) {
        let numbers = |table: &Table| match table.column(name) {
            Some(Column::Number(cells)) => Some(cells.to_vec()),
            Some(Column::Integer(cells)) => Some(cells.iter().map(|&cell| cell as f64).collect()),
            Some(_) => None,
            None => Some(vec![f64::NAN; table.height()]),
        };
        let spell = |cell: f64| if cell.is_nan() { String::new() } else { cell.to_string() };
        let texts = |table: &Table| match table.text(name) {
            Some(cells) => cells.clone(),
            None => numbers(table).into_iter().flatten().map(spell).collect(),
        };
        if stacked.column(name).is_none() {
            match tables.iter().map(numbers).collect::<Option<Vec<_>>>() {
                Some(parts) => stacked.push(name, parts.concat()),
                None => {
                    stacked.push(name, Texts::concat(&Vec::from_iter(tables.iter().map(texts))))
                }
            }
        }
    }
    stacked
}

/// What was done and noted. What holds for all comparisons stands once.
pub(super) fn methods(results: &[Named], sets: &[&SetTest], is_batch: bool) -> Table {
    let mut rows = Vec::new();
    for (index, (name, result @ Comparison { summary, study, .. })) in results.iter().enumerate() {
        let mut add = |item: &'static str, text: String| {
            rows.push((name.as_str(), (item, without_folders(&text, &study.files))))
        };
        summary.options.title.iter().for_each(|title| add("Title", title.clone()));
        add("Comparison", question(result) + ".");
        summary.comparison.design.iter().for_each(|design| add("Design", design.clone()));
        add("Significant", result.rule());
        let (paragraph, sets) = (result.methods(), sets.get(index));
        let of_sets = sets.map(|sets| sets.methods());
        let works = references(&[&paragraph, of_sets.as_deref().unwrap_or("")].join(" "));
        add("Methods", paragraph);
        of_sets.into_iter().for_each(|paragraph| add("Gene sets", paragraph));
        works.into_iter().for_each(|(cited, work)| add("Reference", format!("{cited}. {work}")));
        let of_sets = sets.map(|sets| (&sets.summary.notes, &sets.summary.warnings));
        for (notes, warnings) in [(&summary.notes, &summary.warnings)].into_iter().chain(of_sets) {
            for note in notes {
                add(if warnings.contains(note) { "Warning" } else { "Note" }, note.clone());
            }
        }
        if !study.files.is_empty() {
            add("Input", file_names(&study.files));
        }
        add("Program", format!("rnadelta {}, seed {}", summary.version, summary.seed));
    }
    let rows = distinct(&rows);
    let (firsts, places) = group(rows.iter().map(|(_, entry)| entry));
    let mut uses = vec![0; firsts.len()];
    places.iter().for_each(|&place| uses[place] += 1);
    let is_shared = |row: &usize| uses[places[*row]] == results.len();
    let shared = firsts.iter().copied().filter(is_shared).map(|row| ("all", &rows[row].1));
    let particular =
        (0..rows.len()).filter(|row| !is_shared(row)).map(|row| (rows[row].0, &rows[row].1));
    let rows = Vec::from_iter(shared.chain(particular));
    let mut table = Table::default();
    if is_batch {
        table.push("comparison", Texts::from_iter(rows.iter().map(|(name, _)| name)));
    }
    table
        .with("item", Texts::from_iter(rows.iter().map(|(_, (item, _))| item)))
        .with("text", Texts::from_iter(rows.iter().map(|(_, (_, text))| text)))
}

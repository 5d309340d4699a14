//! What a report is made of. The template escapes all text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use askama::Template;

use super::methods::Methods;
use super::pack::pack;
use crate::base::folders::{file_names, sample_names, without_folders};
use crate::base::parallel;
use crate::base::runtime::Progress;
use crate::present::figure::Figure;
use crate::{Column, Result, Table};

const PLOTLY: &str = include_str!(concat!(env!("OUT_DIR"), "/plotly.html"));

#[derive(Default)]
pub(crate) struct Page {
    pub title: String,
    /// What was compared, where the title is the user's.
    pub subtitle: String,
    pub answer: String,
    pub tiles: Vec<Tile>,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub sections: Vec<Section>,
    pub methods: Methods,
    pub settings: Vec<(String, String)>,
    /// The files that were read, by their role.
    pub inputs: Vec<(&'static str, Vec<PathBuf>)>,
    /// Named pages, of which the reader chooses one to see below this one.
    pub comparisons: Vec<(String, Page)>,
}

#[derive(Template)]
#[template(path = "page.html", config = "src/present/report/assets/askama.toml")]
struct Document<'a> {
    page: &'a Page,
    /// The names of the page's files, by their role.
    inputs: Vec<(&'static str, String)>,
    /// Each piece of packed data with its number, so that comparisons share what is the same.
    store: RefCell<HashMap<String, usize>>,
}

/// A headline figure.
pub(crate) struct Tile {
    pub class: &'static str,
    pub value: String,
    pub label: String,
}

pub(crate) struct Section {
    pub(super) title: &'static str,
    pub(super) lead: String,
    pub(super) notes: Vec<String>,
    pub(super) cards: Vec<Card>,
    pub(super) grid: Option<Grid>,
    pub(super) explorer: Option<Explorer>,
}

/// A figure on the page.
pub(super) struct Card {
    title: String,
    caption: String,
    height: usize,
    figure: String,
}

/// A table that can be searched, sorted and saved.
pub(crate) struct Grid {
    id: &'static str,
    /// What its rows are.
    noun: &'static str,
    /// What can be searched for.
    hint: &'static str,
    columns: Vec<GridColumn>,
    /// The rows that come first.
    first: String,
}

struct GridColumn {
    name: String,
    class: &'static str,
    cells: String,
    hidden: bool,
}

/// The plot of one gene, with the counts to put in it.
pub(super) struct Explorer {
    pub id: &'static str,
    pub caption: String,
    pub figure: String,
    /// How the blocks are laid out, and the fitted curves.
    pub layout: String,
    /// For each gene, whether the blocks hold its counts.
    pub held: String,
    pub blocks: Vec<String>,
    pub included: usize,
}

impl Page {
    /// `warnings` are those of the `notes` that need attention.
    pub fn with_notes(self, notes: &[String], warnings: &[String]) -> Self {
        let (warnings, notes) = notes.iter().cloned().partition(|note| warnings.contains(note));
        Self { warnings, notes, ..self }
    }

    pub fn html(mut self, progress: &Progress) -> Result<Vec<u8>> {
        progress.advance(0)?;
        self.hide_folders(&Vec::from_iter(self.inputs.iter().flat_map(|(_, files)| files.clone())));
        let given = self.inputs.iter().filter(|(_, files)| !files.is_empty());
        let inputs = given.map(|(role, files)| (*role, file_names(files))).collect();
        let document = Document { page: &self, inputs, store: RefCell::default() };
        Ok(document.render().expect("the page is written to memory").into_bytes())
    }

    fn hide_folders(&mut self, files: &[PathBuf]) {
        let settings = self.settings.iter_mut().map(|(name, value)| {
            // A stored result no longer knows its files.
            if name == "variability" {
                *value = file_names(&[PathBuf::from(&value)]);
            }
            value
        });
        let within = self.sections.iter_mut().flat_map(|section| &mut section.notes);
        let remarks = self.warnings.iter_mut().chain(&mut self.notes).chain(within);
        for text in remarks.chain(&mut self.methods.paragraphs).chain(settings) {
            *text = without_folders(text, files);
        }
        self.comparisons.iter_mut().for_each(|(_, page)| page.hide_folders(files));
    }
}

impl Document<'_> {
    /// The number under which the page holds this data.
    fn keep(&self, packed: &str) -> usize {
        let mut store = self.store.borrow_mut();
        let next = store.len();
        *store.entry(packed.to_owned()).or_insert(next)
    }

    /// All that was kept, in the order of its numbers.
    fn kept(&self) -> Vec<String> {
        let mut kept: Vec<_> = self.store.take().into_iter().collect();
        kept.sort_by_key(|(_, number)| *number);
        kept.into_iter().map(|(packed, _)| packed).collect()
    }
}

impl Section {
    pub fn new(title: &'static str, figures: Vec<Figure>) -> Self {
        let card = |figure: Figure| Card {
            height: figure.height(),
            figure: pack(&figure.for_page()),
            caption: figure.full_caption(),
            title: figure.title,
        };
        let cards = parallel::map(figures, card);
        Self { title, lead: String::new(), notes: Vec::new(), cards, grid: None, explorer: None }
    }

    /// Puts a sentence under the heading.
    pub fn lead(self, lead: impl Into<String>) -> Self {
        Self { lead: lead.into(), ..self }
    }

    /// Puts a table under the figures.
    pub fn grid(self, grid: Grid) -> Self {
        Self { grid: Some(grid), ..self }
    }

    fn anchor(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }
}

impl Grid {
    pub fn new(
        id: &'static str,
        noun: &'static str,
        hint: &'static str,
        columns: impl Iterator<Item = (String, Column)>,
    ) -> Self {
        let column = |(name, column): (String, Column)| {
            let (class, cells) = match column {
                Column::Text(cells) if name == "sample" => {
                    ("text", pack(&sample_names(&Vec::from_iter(cells.iter().map(String::from)))))
                }
                Column::Text(cells) => ("text", pack(&cells)),
                Column::Number(cells) => ("number", pack(&&cells[..])),
                Column::Integer(cells) => ("integer", pack(&cells)),
                Column::Flag(cells) => ("flag", pack(&cells)),
            };
            GridColumn { hidden: name == "significant" && class == "flag", name, class, cells }
        };
        let columns = parallel::map(columns, column);
        Self { id, noun, hint, columns, first: pack(&[0; 0]) }
    }

    /// The table in which a click chooses one of the page's comparisons.
    pub fn of_comparisons(table: &Table) -> Self {
        Self::new("comparisons", "comparisons", "a comparison", table.columns().iter().cloned())
    }

    /// Keeps these columns out of sight.
    pub(super) fn hiding(mut self, names: &[&str]) -> Self {
        self.columns.iter_mut().for_each(|column| column.hidden |= names.contains(&&*column.name));
        self
    }

    /// Starts with these rows, in this order.
    pub(super) fn starting_with(self, rows: &[usize]) -> Self {
        Self { first: pack(&rows), ..self }
    }

    fn has_calls(&self) -> bool {
        self.columns.iter().any(|column| column.name == "significant" && column.class == "flag")
    }
}

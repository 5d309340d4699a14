//! The cells of a model's terms, and their names.

use super::Terms;
use super::variables::Values;

/// One column of the full dummy coding: a term, and a level for each of its factors.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub term: usize,
    pub levels: Vec<usize>,
}

/// What a contrast holds fixed about one variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    Level(usize),
    /// The change for one unit of a number.
    Slope,
}

impl Terms {
    /// The cell of `term` that a sample falls in, and its value there, had it these `settings`.
    pub(super) fn cell(
        &self,
        term: usize,
        sample: usize,
        settings: &[(usize, Setting)],
    ) -> (Cell, f64) {
        let mut cell = Cell { term, levels: Vec::new() };
        let flat = |&(variable, setting): &_| {
            setting == Setting::Slope && !self.terms[term].contains(&variable)
        };
        let mut value = if settings.iter().any(flat) { 0.0 } else { 1.0 };
        for &variable in &self.terms[term] {
            let setting =
                settings.iter().find(|(own, _)| *own == variable).map(|(_, setting)| *setting);
            match (&self.variables[variable].values, setting) {
                (_, Some(Setting::Level(level))) => cell.levels.push(level),
                (_, Some(Setting::Slope)) => {}
                (Values::Categories(factor), None) => cell.levels.push(factor.codes[sample]),
                (Values::Numbers(numbers, _), None) => value *= numbers[sample],
            }
        }
        (cell, value)
    }

    /// Each of a cell's variables with its setting.
    pub(super) fn settings(&self, cell: &Cell) -> Vec<(usize, Setting)> {
        let mut levels = cell.levels.iter();
        let mut setting = |variable| match self.factor(variable).and_then(|_| levels.next()) {
            Some(&level) => Setting::Level(level),
            None => Setting::Slope,
        };
        self.terms[cell.term].iter().map(|&variable| (variable, setting(variable))).collect()
    }

    pub(super) fn term_name(&self, term: usize) -> String {
        let names: Vec<_> =
            self.terms[term].iter().map(|&variable| &*self.variables[variable].label).collect();
        names.join(":")
    }

    pub(super) fn cell_name(&self, cell: &Cell) -> String {
        let names: Vec<_> =
            self.settings(cell).iter().map(|&setting| self.setting_name(setting)).collect();
        names.join(":")
    }

    pub(super) fn setting_name(&self, (variable, setting): (usize, Setting)) -> String {
        let name = &self.variables[variable].name;
        match (self.factor(variable), setting) {
            (Some(factor), Setting::Level(level)) => format!("{name}[{}]", factor.levels[level]),
            _ => name.clone(),
        }
    }

    /// A level alone, or the name of a number.
    pub(super) fn level_name(&self, variable: usize, setting: Setting) -> &str {
        match (self.factor(variable), setting) {
            (Some(factor), Setting::Level(level)) => &factor.levels[level],
            _ => &self.variables[variable].name,
        }
    }
}

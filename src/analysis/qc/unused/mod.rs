//! The one scan of the sheet's columns that the design does not use.
//!
//! It may warn, or object that replicates are not independent. It never changes a number.

mod effect;
mod repeats;

use effect::{Effect, Effects};
pub(super) use repeats::Sharing;
use repeats::{Repeats, spanning};

use super::layout::{Groups, Layout};
use super::panel::Panel;
use crate::Error;
use crate::study::numbers;

#[derive(Clone, Copy, Default)]
pub(super) struct Settings {
    pub effect: effect::Settings,
    pub repeats: repeats::Settings,
}

#[derive(Default)]
pub(super) struct Scan {
    pub columns: Vec<UnusedColumn>,
    /// Why no column has an effect, if the design is the reason.
    pub unmeasured: Option<Error>,
}

/// A column of the sheet that the design does not use.
pub(crate) struct UnusedColumn {
    pub name: String,
    /// What it adds to the design. Nothing if it has gaps or many levels, or adds nothing.
    pub effect: Option<Effect>,
    /// The number of groups that the fit may be asked to compare.
    pub tested_groups: usize,
    /// The samples that share a value. A missing value is shared with nobody.
    pub(super) labels: Groups,
    pub(super) sharing: Sharing,
    /// Whether each of its levels lies in one of the tested groups.
    is_nested: bool,
}

impl UnusedColumn {
    /// Could it be a covariate? Not if each of its levels lies in one of the tested groups.
    pub fn is_adjustable(&self) -> bool {
        self.effect.as_ref().is_some_and(|effect| effect.is_number || !self.is_nested)
            && !matches!(self.sharing, Sharing::Repeats { .. } | Sharing::Doubtful)
    }

    /// Its share of the variation between replicates, if that is much and the design could allow for it.
    pub fn large_share(&self) -> Option<f64> {
        match (&self.effect, self.sharing) {
            (None, Sharing::Pairs { correlation }) => Some(correlation),
            (effect, _) => effect.as_ref().filter(|_| self.is_adjustable())?.large_share,
        }
    }
}

/// Measures each column's effect, and looks for individuals in it if there are `enough_genes`.
pub(super) fn scan(
    panel: &Panel,
    layout: &Layout,
    enough_genes: bool,
    settings: &Settings,
) -> Scan {
    let (table, roles) = (layout.sheet.to_table(), layout.terms.roles());
    let labelled = |name| {
        let cells = table.text(name)?;
        let label = |sample: usize| match &cells[sample] {
            cell if cell.is_empty() || numbers::is_missing(cell) => Err(sample),
            cell => Ok(cell),
        };
        Some((name, Groups::new(&layout.order, label)))
            .filter(|(_, labels)| labels.members.len() > 1)
    };
    let names = layout.sheet.names().filter(|name| roles.columns().all(|used| used != name));
    let columns: Vec<_> = names.filter_map(labelled).collect();
    if columns.is_empty() {
        return Scan::default();
    }
    let effects = Effects::new(panel, layout, columns.len(), settings.effect);
    let repeats = Repeats::new(panel, layout, &columns, settings.repeats);
    let levels = layout.conditions.iter().map(|condition| condition.factor.levels.len());
    let tested_groups = levels.max().unwrap_or(0);
    let examine = |(name, labels): &(&str, Groups)| UnusedColumn {
        name: (*name).to_owned(),
        effect: effects.as_ref().ok().and_then(|effects| effects.effect(layout.sheet, name)),
        tested_groups,
        labels: labels.clone(),
        sharing: match enough_genes && layout.seeks_individuals {
            true => repeats.judge(name, labels),
            false => Sharing::Nothing,
        },
        is_nested: spanning(labels, &layout.tested) == 0,
    };
    Scan { columns: columns.iter().map(examine).collect(), unmeasured: effects.err() }
}

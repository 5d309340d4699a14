//! The one scan of the sheet's columns that the design does not use.
//!
//! It may warn, or object that replicates are not independent. It never changes a number.

mod effect;
mod repeats;

use effect::{Effect, Residuals};
use repeats::{Repeats, Sharing};

use super::layout::{Groups, Layout};
use super::panel::Panel;
use super::{Checks, listed};
use crate::base::error::{message, quoted};
use crate::base::notes::Notes;
use crate::study::numbers;

/// A column of the sheet that the design does not use.
pub(crate) struct UnusedColumn {
    pub name: String,
    /// What it adds to the design. Nothing if it has gaps or many levels, or adds nothing.
    pub effect: Option<Effect>,
    /// The number of groups that the fit may be asked to compare.
    pub tested_groups: usize,
    /// The samples that share a value. A missing value is shared with nobody.
    pub(super) labels: Groups,
    sharing: Sharing,
}

impl UnusedColumn {
    /// Could it be a covariate? Not if each of its levels lies in one of the tested groups.
    pub fn is_adjustable(&self) -> bool {
        self.effect.as_ref().is_some_and(|own| own.is_number || self.sharing != Sharing::Nested)
            && !matches!(self.sharing, Sharing::Repeats { .. } | Sharing::Doubtful)
    }

    /// Its share of the variation between replicates, if that is much and the design could allow for it.
    pub fn large_share(&self) -> Option<f64> {
        match (&self.effect, self.sharing) {
            (None, Sharing::Pairs { correlation }) => Some(correlation),
            (effect, _) => effect.as_ref().filter(|_| self.is_adjustable())?.large_share(),
        }
    }
}

/// Looks through the unused columns, and objects to those that show replicates not to be independent.
pub(super) fn scan(panel: &Panel, layout: &Layout, checks: &mut Checks) -> Vec<UnusedColumn> {
    let (table, roles) = (layout.sheet.to_table(), layout.terms.roles());
    let labelled = |name| {
        let cells = table.text(name)?;
        let label = |sample: usize| match &cells[sample] {
            cell if cell.is_empty() || numbers::is_missing(cell) => Err(sample),
            cell => Ok(cell),
        };
        Some((name, Groups::new(&layout.order, label))).filter(|own| own.1.members.len() > 1)
    };
    let names = layout.sheet.names().filter(|name| roles.columns().all(|own| own != name));
    let columns: Vec<_> = names.filter_map(labelled).collect();
    if columns.is_empty() {
        return Vec::new();
    }
    let residuals = Residuals::new(panel, layout, columns.len()).inspect_err(|reason| {
        checks
            .notes
            .state(format!("What the unused columns explain was not measured, because {reason}."));
    });
    let repeats = Repeats::new(panel, layout, &columns);
    let examine = |(name, labels): &(&str, Groups)| UnusedColumn {
        name: (*name).to_owned(),
        effect: residuals.as_ref().ok().and_then(|own| own.effect(layout.sheet, name)),
        tested_groups: layout
            .conditions
            .iter()
            .map(|own| own.factor.levels.len())
            .max()
            .unwrap_or(0),
        labels: labels.clone(),
        sharing: repeats.judge(name, labels),
    };
    let columns: Vec<_> = columns.iter().map(examine).collect();
    object(&columns, layout, checks);
    columns
}

fn object(columns: &[UnusedColumn], layout: &Layout, checks: &mut Checks) {
    let repeated = columns.iter().filter_map(|column| match column.sharing {
        Sharing::Repeats { is_named, units, correlation } => {
            Some((!is_named, units, column, correlation))
        }
        _ => None,
    });
    let mut repeated: Vec<_> = repeated.collect();
    repeated.sort_by_key(|&(unnamed, units, column, _)| (unnamed, units, &column.name));
    if let [(_, units, column, correlation), others @ ..] = &repeated[..] {
        let (name, samples, levels) =
            (&column.name, layout.order.len(), column.labels.members.len());
        let same = match others {
            [] => String::new(),
            _ => format!(" The same holds for {}.", quoted(others.iter().map(|own| &own.2.name))),
        };
        let (grouped, recurring) = match *units > levels {
            true => (
                "both it and a group are alike",
                " Some of its labels recur in several groups; if those are different individuals, first give each its own.",
            ),
            false => ("one are alike and lie in the same group", ""),
        };
        checks.objections.push(message!(
            [PAIR, SUM_BY],
            "the {samples} samples are not independent: they have only {levels} values of '{name}', and \
             those that share {grouped} (correlation {correlation:.2}). Counting each as a replicate \
             would give false calls.{same}{recurring} Use {PAIR} {name} to compare individuals, or \
             {SUM_BY} {name} to add up repeated runs of one sample"
        ));
    }
    for UnusedColumn { name, .. } in columns.iter().filter(|own| own.sharing == Sharing::Doubtful) {
        checks.notes.warn(format!(
            "Samples that share a value of '{name}' are alike and lie in the same group, so they are \
             not quite independent and p-values may be too small. If they come from one individual or batch, --pair {name} allows for that."
        ));
    }
}

/// Names the option that adds the column which explains most, among those that are not `named` already.
pub(crate) fn advice(columns: &[UnusedColumn], named: &[&str]) -> Notes {
    let mut notes = Notes::default();
    let columns = columns.iter().filter(|column| !named.contains(&&*column.name));
    let mut large: Vec<_> =
        columns.clone().filter_map(|column| Some((column, column.large_share()?))).collect();
    large.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.name.cmp(&b.0.name)));
    let is_pairs = |column: &UnusedColumn| matches!(column.sharing, Sharing::Pairs { .. });
    let option = |column: &UnusedColumn| {
        format!("{} {}", if is_pairs(column) { "--pair" } else { "--covariate" }, column.name)
    };
    if let [(column, share), others @ ..] = &large[..] {
        let name = &column.name;
        let remedy = match is_pairs(column) {
            true => format!("If it names individuals or blocks, add {}", option(column)),
            false => format!("Unless the treatment itself changes it, add {}", option(column)),
        };
        let others = match listed(others.iter().map(|(own, _)| option(own))) {
            none if none.is_empty() => none,
            options => format!(
                " Other columns also explain much, perhaps of the same variation: {options}."
            ),
        };
        notes.warn(format!(
            "The column '{name}' is not in the design, but explains {:.0}% of the variation between \
             replicates, which hides real changes. {remedy}.{others}",
            100.0 * share
        ));
    }
    let slight = columns.filter(|column| is_pairs(column) && column.large_share().is_none());
    if let Some(name) = slight.map(|column| &column.name).min() {
        notes.state(format!(
            "Samples that share a value of '{name}' are alike across the groups. If they come from one \
             individual, --pair {name} gives a more sensitive test."
        ));
    }
    notes
}

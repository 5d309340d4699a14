//! How much of the variation between samples each column of the sheet explains on its own.

use super::layout::{Groups, Layout};
use crate::base::pick;
use crate::math::basis::dot;
use crate::study::numbers;
use crate::{Matrix, Table, Texts};

/// A column of numbers with no more values than this is taken as categories.
const FEW_VALUES: usize = 5;

/// One column's adjusted R² over the genes, and for each principal component.
struct Explained<'a> {
    column: &'a str,
    is_slope: bool,
    of_genes: f64,
    of_components: Vec<f64>,
}

/// How much of the genes' `values`, and of each component's `scores`, each column explains.
pub(super) fn variation(layout: &Layout, values: &Matrix, scores: &Matrix) -> Table {
    let roles = layout.terms.roles();
    let is_category =
        |name: &String| roles.subject.iter().chain(&roles.factors).any(|column| column == name);
    let (sheet, samples) = (layout.sheet.to_table(), layout.order.len());
    let mut rows = Vec::new();
    for (name, cells) in
        sheet.columns()[1..].iter().filter_map(|(name, _)| Some((name, sheet.text(name)?)))
    {
        let is_known =
            |&sample: &usize| !cells[sample].is_empty() && !numbers::is_missing(&cells[sample]);
        let known: Vec<_> = (0..samples).filter(is_known).collect();
        let groups = Groups::new(&Vec::from_iter(0..known.len()), |place| &cells[known[place]]);
        let levels = groups.members.len();
        let is_slope =
            (levels > FEW_VALUES || levels == known.len() || roles.numbers.contains(name))
                && !is_category(name);
        let slope =
            is_slope.then(|| layout.sheet.select(&known).numbers(name).ok()).flatten().map(centred);
        let df = if slope.is_some() { 1 } else { levels.saturating_sub(1) };
        if levels < 2 || df + 1 >= known.len() {
            continue;
        }
        // The sums of squares that the column explains, and in all.
        let squares = |row: &[f64]| {
            let row = centred(pick(row, &known));
            let of_group = |group: &Vec<usize>| {
                group.iter().map(|&place| row[place]).sum::<f64>().powi(2) / group.len() as f64
            };
            let explained = match &slope {
                Some(slope) => dot(slope, &row).powi(2) / dot(slope, slope),
                None => groups.members.iter().map(of_group).sum(),
            };
            [explained, dot(&row, &row)]
        };
        // Any column explains its share of the degrees of freedom by chance, which is taken off.
        let chance = df as f64 / (known.len() - 1) as f64;
        let adjusted =
            |[explained, total]: [f64; 2]| ((explained / total - chance) / (1.0 - chance)).max(0.0);
        let sums = values
            .rows()
            .map(squares)
            .fold([0.0; 2], |sums, gene| [sums[0] + gene[0], sums[1] + gene[1]]);
        let of_components: Vec<_> = scores.rows().map(|row| adjusted(squares(row))).collect();
        rows.push(Explained {
            column: name,
            is_slope: slope.is_some(),
            of_genes: adjusted(sums),
            of_components,
        });
    }
    rows.sort_by(|a, b| b.of_genes.total_cmp(&a.of_genes));
    let kinds = rows.iter().map(|row| if row.is_slope { "number" } else { "categories" });
    let mut table = Table::default()
        .with("column", Texts::from_iter(rows.iter().map(|row| row.column)))
        .with("kind", Texts::from_iter(kinds))
        .with("explained", Vec::from_iter(rows.iter().map(|row| row.of_genes)));
    for index in 0..scores.height() {
        table.push(
            format!("PC{}", index + 1),
            Vec::from_iter(rows.iter().map(|row| row.of_components[index])),
        );
    }
    table
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

//! Gene sets that hold more called genes than chance would give them.

use rayon::prelude::*;

use super::selection::{Ranked, list_genes};
use super::{Bias, Catalog, Direction, Genes, SetOptions, SetTest, Test, bias, cluster};
use crate::analysis::options::DEFAULT_FDR;
use crate::base::error::refuse;
use crate::base::notes::Notes;
use crate::base::parallel;
use crate::base::pick;
use crate::base::runtime::Progress;
use crate::math::hypergeometric::Urn;
use crate::{Result, Table, Texts};

impl Catalog<'_> {
    /// Tests each set for over-representation of the called or listed genes among the tested ones.
    ///
    /// ```
    /// use rnadelta::analysis::gene_sets::{Catalog, Genes};
    /// use rnadelta::study::genes::{Collection, GeneSet};
    ///
    /// let ids: Vec<_> = (0..100).map(|gene| format!("g{gene}")).collect();
    /// let sets = [Collection::own(vec![GeneSet::new("first".into(), &ids[..8])])];
    /// let table = rnadelta::Table::default().with("gene_id", ids);
    /// let genes = Genes::of_rows(&table, (0..100).collect()).with_listed_rows(0..10);
    /// let found = Catalog::new(&sets, &table, &Default::default())?.enrich(&genes, &Default::default())?;
    /// assert_eq!(found.summary.sets_significant, 1);
    /// # Ok::<(), rnadelta::Error>(())
    /// ```
    pub fn enrich(&self, genes: &Genes, progress: &Progress) -> Result<SetTest> {
        genes.check_distinct()?;
        let usual = if genes.is_list() { Direction::Both } else { Direction::default() };
        let direction = self.options.direction.unwrap_or(usual);
        let (bias, fdr) =
            (self.options.bias.unwrap_or_default(), self.options.fdr.unwrap_or(DEFAULT_FDR));
        let mut notes = genes.notes.clone();
        let (called, changes) = (genes.called(fdr, &mut notes)?, genes.changes()?);
        let sides = sides(direction, &called, changes.as_deref(), &mut notes)?;
        let (corrected_for, properties) = properties(genes, bias, &mut notes)?;
        let background = |called| Background::new(called, &properties);
        let (selection, backgrounds): (_, Vec<_>) = parallel::join(
            || self.select(genes, &mut notes),
            || sides.into_par_iter().map(background).collect(),
        );
        let selection = selection?;
        progress.stage("Testing gene sets", selection.sets.len());
        let stronger_side = |members: &[u32]| {
            let overlaps = backgrounds.iter().map(|background| background.overlap(members));
            let mut best =
                overlaps.min_by(|a, b| a.ln_p.total_cmp(&b.ln_p)).expect("there is a side");
            // Bonferroni's correction for the choice of a side.
            for ln_p in [&mut best.ln_p, &mut best.ln_p_uncorrected] {
                *ln_p = (*ln_p + (backgrounds.len() as f64).ln()).min(0.0);
            }
            progress.advance(1).map(|()| best)
        };
        let overlaps = selection.sets.par_iter().map(|set| stronger_side(&set.members));
        let overlaps = overlaps.collect::<Result<Vec<_>>>()?;
        let ranked =
            selection.rank(overlaps, fdr, |overlap| overlap.ln_p.exp(), |overlap| -overlap.ln_p);
        let genes_called = backgrounds.iter().map(|background| background.calls).sum();
        if called.iter().all(|&call| call) {
            notes.warn(
                "Every gene is called or listed, so there is no background; give all the genes that were tested.",
            );
        }
        if genes_called == 0 {
            notes.warn("There are no called genes to look at, so no set can be enriched.");
        }
        notes.state(
            "This test takes genes as independent, so it overstates sets whose genes vary together. \
             The test of gene sets in compare allows for that.",
        );
        let options = SetOptions {
            direction: Some(direction),
            bias: Some(bias),
            fdr: Some(fdr),
            ..self.options.clone()
        };
        let test =
            Test::OverRepresentation { corrected_for, genes_called, is_list: genes.is_list() };
        progress.warn(&notes.warnings);
        Ok(SetTest {
            table: tabulate(&ranked, changes.as_deref(), &genes.labels()?),
            summary: ranked.summary(options, test, called.len(), notes),
            along: Default::default(),
        })
    }
}

/// Which genes count as called, in each of the tests that a set gets.
fn sides(
    direction: Direction,
    called: &[bool],
    changes: Option<&[f64]>,
    notes: &mut Notes,
) -> Result<Vec<Vec<bool>>> {
    let side = |changes: &[f64], sign: f64| {
        called.iter().zip(changes).map(|(&call, change)| call && sign * change > 0.0).collect()
    };
    Ok(match (direction, changes) {
        (Direction::Both, _) => vec![called.to_vec()],
        // The genes that go the other way are no stand-in for a background.
        (Direction::Each, _) if called.iter().all(|&call| call) => vec![called.to_vec()],
        (Direction::Each, Some(changes)) => {
            notes.state(
                "Raised and lowered genes were tested apart, and each set shows its stronger side.",
            );
            vec![side(changes, 1.0), side(changes, -1.0)]
        }
        (Direction::Each, None) => {
            notes.state("With no 'log2FoldChange', all called genes were tested together.");
            vec![called.to_vec()]
        }
        (Direction::Up, Some(changes)) => vec![side(changes, 1.0)],
        (Direction::Down, Some(changes)) => vec![side(changes, -1.0)],
        (_, None) => refuse!(
            "the results have no 'log2FoldChange', which tells the genes that go {direction}"
        ),
    })
}

/// What to correct for, and its value for each tested gene.
fn properties(genes: &Genes, bias: Bias, notes: &mut Notes) -> Result<(Vec<Bias>, Vec<Vec<f64>>)> {
    let mut properties = Vec::new();
    let is_bare_list = genes.is_list() && genes.table.column("baseMean").is_none();
    if bias == Bias::Abundance || bias == Bias::Auto && !is_bare_list {
        properties.push((Bias::Abundance, genes.numbers("baseMean")?));
    }
    match (bias, genes.lengths()) {
        (Bias::Auto | Bias::Length, Some(lengths)) => {
            let lengths = pick(lengths, &genes.rows);
            let unknown = lengths.iter().filter(|length| length.is_nan()).count();
            if unknown > 0 {
                notes.state(format!(
                    "No length for {unknown} of the tested genes; they count as typical."
                ));
            }
            properties.push((Bias::Length, lengths));
        }
        (Bias::Length, None) => {
            refuse!(
                [BIAS, GENE_LENGTHS],
                "{BIAS} length needs a 'Length' column in the results, or {GENE_LENGTHS}"
            )
        }
        _ => {}
    }
    Ok(properties.into_iter().unzip())
}

/// The tested genes: which were called, and how likely that was beforehand.
struct Background {
    called: Vec<bool>,
    calls: usize,
    chances: Vec<f64>,
}

/// One set's share of the called genes.
struct Overlap {
    hits: Vec<u32>,
    expected: f64,
    ln_p: f64,
    ln_p_uncorrected: f64,
}

impl Background {
    fn new(called: Vec<bool>, properties: &[Vec<f64>]) -> Self {
        let calls = called.iter().filter(|&&call| call).count();
        Self { chances: bias::call_chances(&called, properties), called, calls }
    }

    fn overlap(&self, members: &[u32]) -> Overlap {
        let (items, size) = (self.called.len(), members.len());
        let hits: Vec<_> =
            members.iter().copied().filter(|&gene| self.called[gene as usize]).collect();
        let expected: f64 = members.iter().map(|&gene| self.chances[gene as usize]).sum();
        // The odds at the mean chance, inside the set over outside it, put the null's centre at `expected`.
        let odds = |calls: f64, genes: usize| calls.max(1e-12) / (genes as f64 - calls).max(1e-12);
        let ratio = odds(expected, size) / odds(self.calls as f64 - expected, items - size);
        let ln_tail =
            |odds| Urn { items, marked: size, drawn: self.calls, odds }.ln_tail(hits.len());
        Overlap { expected, ln_p: ln_tail(ratio), ln_p_uncorrected: ln_tail(1.0), hits }
    }
}

fn tabulate(ranked: &Ranked<Overlap>, changes: Option<&[f64]>, labels: &[&str]) -> Table {
    let overlaps = || ranked.verdicts.iter();
    let numbers = |value: fn(&Overlap) -> f64| Vec::from_iter(overlaps().map(value));
    let hits = Vec::from_iter(overlaps().map(|overlap| &overlap.hits[..]));
    let clusters = cluster::clusters(&hits, labels.len());
    let direction = |overlap: &Overlap| {
        let signs = changes
            .into_iter()
            .flat_map(|changes| overlap.hits.iter().map(|&gene| changes[gene as usize]));
        match signs.map(|change| i64::from(change > 0.0) - i64::from(change < 0.0)).sum::<i64>() {
            1.. => "up",
            0 => "mixed",
            _ => "down",
        }
    };
    let scores = cluster::scores(&clusters, &numbers(|overlap| overlap.ln_p));
    let effects = Table::default()
        .with("direction", Texts::from_iter(overlaps().map(direction)))
        .with("called", Vec::from_iter(hits.iter().map(|hits| hits.len() as i64)))
        .with("expected", numbers(|overlap| overlap.expected))
        .with("fold_enrichment", numbers(|overlap| overlap.hits.len() as f64 / overlap.expected));
    let details = Table::default()
        .with("pvalue_uncorrected", numbers(|overlap| overlap.ln_p_uncorrected.exp()))
        .with("cluster", clusters)
        .with("cluster_score", scores);
    ranked.table(&effects, &details, list_genes(&hits, labels))
}

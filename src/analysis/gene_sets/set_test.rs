//! The result of a test of gene sets.

use serde::{Deserialize, Serialize};

use super::ranking::Ranking;
use super::{Bias, Direction, SetOptions};
use crate::analysis::compare::Stored;
use crate::analysis::options::DEFAULT_FDR;
use crate::base::error::{quoted, refuse};
use crate::{Column, Comparison, Result, Table, Texts};

/// Gene sets, tested in either way. It prints as a short digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetTest {
    /// One row for each tested set, strongest first.
    pub table: Table,
    /// The record of the run.
    pub summary: SetSummary,
    #[serde(flatten)]
    pub(super) along: AlongRanking,
}

/// Where each set's genes lie among all tested genes. Over-representation leaves it empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct AlongRanking {
    /// The tested genes' statistics from the highest down, and their names.
    pub ranking: Vec<f64>,
    pub labels: Texts,
    /// For each row, the ranks of its genes, and of those that drive it.
    pub members: Vec<Vec<u32>>,
    pub drivers: Vec<Vec<u32>>,
    /// The [`checksum`] of the comparison, which tells it from others where it has no residuals.
    pub checksum: u64,
}

pub(super) fn checksum(result: &Comparison) -> u64 {
    let changes = result.numbers("log2FoldChange").iter().chain(result.numbers("stat"));
    changes
        .filter(|value| !value.is_nan())
        .fold(0, |sum, value| sum.rotate_left(1) ^ value.to_bits())
}

/// What was asked, what was used and what came of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetSummary {
    /// The version of rnadelta.
    pub version: String,
    /// The options.
    pub options: SetOptions,
    /// Where the sets came from.
    #[serde(default)]
    pub collections: Vec<CollectionRecord>,
    /// The test, with what only it records.
    #[serde(flatten)]
    pub test: Test,
    /// The tested genes, which each set is compared with.
    pub genes_tested: usize,
    /// The sets given.
    pub sets_given: usize,
    /// Those within the limits of size.
    pub sets_tested: usize,
    /// Those called.
    pub sets_significant: usize,
    /// Everything that was inferred or needs attention.
    pub notes: Vec<String>,
    /// Those of the notes that need attention.
    pub warnings: Vec<String>,
}

/// The two tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Test {
    /// Did a set's genes move more than the others, judged from the whole fit?
    Competitive {
        /// The false discovery rate at which sets were called.
        fdr: f64,
        /// Whether the comparison allowed a second test, without hidden variation.
        hidden_variation: bool,
        /// Whether `nb` was fitted for this test, because the comparison had no such fit.
        #[serde(default)]
        refitted: bool,
        /// The sets called as rising. A joint test gives no direction.
        up: usize,
        /// Those called as falling.
        down: usize,
    },
    /// Does a set hold more of the called genes than chance would give it?
    OverRepresentation {
        /// What the p-values allow for.
        corrected_for: Vec<Bias>,
        /// The genes that were called in the direction asked, or listed.
        genes_called: usize,
        /// Whether they were a plain list.
        #[serde(default)]
        is_list: bool,
    },
}

/// One file of sets, or one built-in collection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CollectionRecord {
    /// What the column `collection` calls it.
    pub name: String,
    /// Its owner, species and release, if it is built in.
    pub release: Option<String>,
    /// The release of the Gene Ontology that gave its terms their ancestors, if one did.
    pub ontology: Option<String>,
    /// The species whose genes were reached through their human orthologues, if any were.
    pub orthologues: Option<String>,
    /// The sources and dates of those orthologues.
    pub orthologue_release: Option<String>,
    /// The tested genes that are in any of its sets.
    pub genes_tested: usize,
    /// Its sets.
    pub sets_given: usize,
    /// Those within the limits of size.
    pub sets_tested: usize,
    /// Those called.
    pub sets_significant: usize,
}

/// A gene of a set.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    /// Its place in [`SetTest::ranking`].
    pub rank: usize,
    /// Its name, or else its id.
    pub label: &'a str,
    /// Is it one of those that drive the set?
    pub drives: bool,
}

const COLUMN: &str = "this test of sets has this column";

impl SetTest {
    /// The row of each cluster's strongest set, strongest first.
    pub fn leaders(&self) -> Vec<usize> {
        let mut leaders = Vec::new();
        for (row, &cluster) in self.integers("cluster").iter().enumerate() {
            if cluster > leaders.len() as i64 {
                leaders.push(row);
            }
        }
        leaders
    }

    /// The first row of a set with this name, or else with this description, which is often its id.
    pub fn row(&self, name: &str) -> Result<usize> {
        let find = |column| self.texts(column).iter().position(|cell| cell == name);
        match find("gene_set").or_else(|| find("description")) {
            Some(row) => Ok(row),
            None => refuse!(
                "no tested set is named '{name}'; the strongest are {}",
                quoted(self.texts("gene_set").iter().take(3))
            ),
        }
    }

    /// `up`, `down` or `mixed`. Version 0.1.0 stored none, so its results give the direction asked for.
    pub fn direction(&self, row: usize) -> &str {
        match (self.table.text("direction"), self.summary.options.direction) {
            (Some(cells), _) => &cells[row],
            (None, Some(Direction::Up)) => "up",
            (None, Some(Direction::Down)) => "down",
            (None, _) => "mixed",
        }
    }

    /// Were the sets tested on the whole fit? Only then is there a ranking of genes.
    pub fn is_competitive(&self) -> bool {
        matches!(self.summary.test, Test::Competitive { .. })
    }

    /// Every tested gene's t from the highest down. For a joint test it is the root of F.
    pub fn ranking(&self) -> &[f64] {
        &self.along.ranking
    }

    /// The genes of the set in this row of a competitive test, by rank.
    pub fn members(&self, row: usize) -> Vec<Member<'_>> {
        let member = |&rank: &u32| Member {
            rank: rank as usize,
            label: &self.along.labels[rank as usize],
            drives: self.along.drivers[row].contains(&rank),
        };
        self.along.members[row].iter().map(member).collect()
    }

    /// Could this have been made from that result?
    pub fn fits(&self, result: &Comparison) -> bool {
        let Test::OverRepresentation { genes_called, is_list, .. } = self.summary.test else {
            let ranking = || Ranking::new(result, result.residuals.as_ref()?).ok();
            return self.along.checksum == checksum(result)
                || ranking().is_some_and(|ranking| ranking.scores == self.along.ranking);
        };
        let genes = result.summary.genes;
        let called = match self.summary.options.direction {
            Some(Direction::Up) => genes.up,
            Some(Direction::Down) => genes.down,
            _ => genes.significant,
        };
        self.summary.genes_tested == genes.tested && (is_list || genes_called == called)
    }

    /// Whether each set was called.
    pub fn calls(&self) -> &[bool] {
        self.table.flags("significant").expect(COLUMN)
    }

    /// One of the table's columns of text.
    pub fn texts(&self, name: &str) -> &Texts {
        self.table.text(name).expect(COLUMN)
    }

    /// One of its columns of real numbers.
    pub fn numbers(&self, name: &str) -> &[f64] {
        self.table.numbers(name).expect(COLUMN)
    }

    /// One of its columns of whole numbers.
    pub fn integers(&self, name: &str) -> &[i64] {
        match self.table.column(name) {
            Some(Column::Integer(cells)) => cells,
            _ => unreachable!("{COLUMN}"),
        }
    }
}

impl Stored for SetTest {}

impl SetSummary {
    /// The false discovery rate at which sets were called.
    pub fn fdr(&self) -> f64 {
        match self.test {
            Test::Competitive { fdr, .. } => fdr,
            Test::OverRepresentation { .. } => self.options.fdr.unwrap_or(DEFAULT_FDR),
        }
    }

    /// The record as JSON.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

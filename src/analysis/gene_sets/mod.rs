//! Pathways and other sets of genes: which of them changed?
//!
//! A [`Catalog`] matches collections of sets to a study's genes once. It then tests them on the whole
//! fit of any comparison, or for over-representation in a list of genes. Both give a [`SetTest`].

mod batch;
mod bias;
mod catalog;
mod cluster;
mod competitive;
mod enrich;
mod fit;
mod genes;
mod lookup;
mod matching;
mod options;
mod ranking;
mod scores;
mod selection;
mod set_columns;
mod set_test;
mod term_table;

pub use catalog::Catalog;
pub use genes::Genes;
pub use options::{Bias, Direction, SetOptions};
pub use set_test::{CollectionRecord, Member, SetSummary, SetTest, Test};

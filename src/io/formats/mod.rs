//! The third step: which program wrote a file, and so what its samples, genes and counts are.
//!
//! A format is one file that knows no other. To add one, write its file and enter it in `list.rs`.

mod brb_seq;
mod cell_ranger;
mod cellbender;
pub mod choose;
mod cufflinks;
mod feature_counts;
pub mod format;
pub mod h5ad;
mod kallisto;
pub mod list;
mod long;
mod matrix_market;
mod mirdeep2;
mod nf_core;
mod parse;
mod piscem;
mod recount3;
mod rsem;
mod salmon;
mod star;
mod starsolo;
mod table;

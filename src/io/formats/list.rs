//! Every format, in the order in which they are tried.

use std::path::Path;

use super::format::{Claim, Shape, TableFormat, Wide};
use super::*;
use crate::Result;
use crate::io::decode::input::Input;
use crate::io::options::ReadOptions;

pub const TABLES: &[TableFormat] = &[
    salmon::FORMAT,
    salmon::GENES,
    kallisto::FORMAT,
    kallisto::HDF5,
    piscem::FORMAT,
    rsem::GENES,
    rsem::ISOFORMS,
    star::FORMAT,
    star::GDC,
    recount3::FORMAT,
    cufflinks::FORMAT,
    long::FORMAT,
    feature_counts::FORMAT,
    mirdeep2::FORMAT,
    brb_seq::FORMAT,
    nf_core::FORMAT,
    table::COUNTED,
    table::ANY,
];

/// The matrix of single cells at this path, if a format claims it.
pub fn claim(path: &Path) -> Option<Claim> {
    let formats = [parse::claim, cell_ranger::claim, starsolo::claim, cellbender::claim];
    formats.iter().find_map(|claim| claim(path)).or_else(|| matrix_market::claim(path))
}

/// What a table holds. One that no format knows has a column for each sample.
pub fn recognise(input: &mut Input, options: &ReadOptions) -> Result<Shape> {
    let shape = TABLES.iter().find_map(|format| (format.recognise)(input, options).transpose());
    shape.unwrap_or(Ok(Shape::Wide(Wide::default())))
}

//! How large an input may be. `docs/inputs.md` states the same limits.

use crate::base::error::refuse;
use crate::base::memory;
use crate::{Result, Texts};

/// The most of something that one input may hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    pub most: usize,
    unit: &'static str,
}

pub(super) const CELLS: Limit = Limit { most: 500_000_000, unit: "cells" };
pub(super) const COLUMNS: Limit = Limit { most: 500_000, unit: "columns" };
pub(super) const ROWS: Limit = Limit { most: 5_000_000, unit: "rows" };
/// Long tables and GTF files have many rows for each gene.
pub(super) const LONG_ROWS: Limit = Limit { most: 100_000_000, unit: "rows" };
pub(super) const LINE: Limit = Limit { most: 16_000_000, unit: "bytes in one line" };
pub(super) const UNPACKED: Limit = Limit { most: 8_000_000_000, unit: "bytes" };
pub(super) const TEXT: Limit = Limit { most: 500_000_000, unit: "bytes of ids and other text" };
/// For what a library takes in whole: a workbook, or a file of gene sets.
pub(super) const DOCUMENT: Limit = Limit { most: 500_000_000, unit: "bytes once unpacked" };

impl Limit {
    pub fn check(self, input: &str, amount: usize) -> Result<()> {
        if amount > self.most {
            let Self { most, unit } = self;
            refuse!(
                "{input} is over the limit of {most} {unit}; check that it is the right file, or split it"
            );
        }
        Ok(())
    }
}

/// The memory that a cell of text takes, which [`TEXT`] limits.
pub(super) fn weight(cell: &str) -> usize {
    cell.len() + size_of::<String>()
}

/// Columns of text that arrive in pieces, and stay within [`TEXT`].
pub(super) struct Gathered<'a> {
    name: &'a str,
    columns: Vec<Vec<Texts>>,
    weight: usize,
}

impl<'a> Gathered<'a> {
    pub fn new(name: &'a str, columns: usize) -> Self {
        Self { name, columns: vec![Vec::new(); columns], weight: 0 }
    }

    /// Takes the next piece of each column.
    pub fn push(&mut self, pieces: impl IntoIterator<Item = Texts>) -> Result<()> {
        for (column, piece) in self.columns.iter_mut().zip(pieces) {
            self.weight += piece.array().total_bytes_len() + piece.len() * weight("");
            column.push(piece);
        }
        TEXT.check(self.name, self.weight)?;
        // Arrow will need as much again to join the pieces.
        memory::check_room::<u8>(self.weight)
    }

    pub fn finish(self) -> Vec<Texts> {
        self.columns.iter().map(|pieces| Texts::concat(pieces)).collect()
    }
}

//! The compressed tables of `data/sets/`. Its README gives their layout.

use std::io::Read;

use flate2::read::GzDecoder;

/// The bytes of the table of this name.
macro_rules! table {
    ($($name:expr),+) => {
        include_bytes!(concat!("../../../data/sets/", $($name,)+ ".tsv.gz")).as_slice()
    };
}
pub(super) use table;

/// A table as text: its release on the first line, and then its rows.
pub(super) struct Unpacked(String);

impl Unpacked {
    pub fn new(bytes: &[u8]) -> Self {
        let mut text = String::new();
        GzDecoder::new(bytes).read_to_string(&mut text).expect("the built-in tables are sound");
        Self(text)
    }

    pub fn release(&self) -> &str {
        self.0.lines().next().unwrap_or_default()
    }

    pub fn rows(&self) -> impl Iterator<Item = &str> {
        self.0.lines().skip(1)
    }
}

/// The first cells of a row.
pub(super) fn cells<const N: usize>(row: &str) -> [&str; N] {
    let mut cells = row.split('\t');
    std::array::from_fn(|_| cells.next().unwrap_or_default())
}

/// The rising numbers of a cell, which holds each one's distance from the one before.
pub(super) fn numbers(cell: &str) -> impl Iterator<Item = u32> {
    cell.split_ascii_whitespace().scan(0, |number, gap| {
        *number += gap.parse::<u32>().expect("the built-in tables are sound");
        Some(*number)
    })
}

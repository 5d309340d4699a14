//! The lines of a GTF or GFF3 file, and their attributes.

use std::borrow::Cow;
use std::path::Path;

use super::bytes::{self, Block, open_text};
use crate::Result;
use crate::base::error::refuse;
use crate::base::runtime::Progress;
use crate::io::limits;
use crate::io::stream::in_order;

/// One line: a gene, a transcript, an exon or the like.
pub struct Feature<'a> {
    /// Sequence, source, type, start, end, score, strand and phase.
    pub fields: [&'a str; 8],
    attributes: &'a str,
}

impl<'a> Feature<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut cells = line.splitn(9, '\t');
        let fields = std::array::from_fn(|_| cells.next().unwrap_or_default());
        let placed = fields[3..5].iter().all(|position| position.parse::<u64>().is_ok());
        Some(Self {
            fields,
            attributes: cells.next().filter(|_| placed && !line.starts_with('#'))?,
        })
    }

    /// Each `key "value";` of GTF, where quotes may hold a `;`, or `key=value;` of GFF3.
    pub fn attributes(&self) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
        let mut rest = self.attributes;
        std::iter::from_fn(move || {
            let pair = rest.trim_start_matches([';', ' ']);
            let (key, after) = pair.split_at(pair.find([' ', '=', ';'])?);
            let (is_gff3, after) = (after.starts_with('='), after.trim_start_matches([' ', '=']));
            let value;
            (value, rest) = match after.strip_prefix('"') {
                Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
                None => after.split_once(';').unwrap_or((after, "")),
            };
            Some((key, if is_gff3 { unescape(value.trim()) } else { value.trim().into() }))
        })
    }

    /// The value of an attribute, unless it is absent or empty.
    pub fn attribute(&self, key: &str) -> Option<Cow<'a, str>> {
        self.attributes.contains(key).then_some(())?;
        let (_, value) = self.attributes().find(|(own, _)| *own == key)?;
        Some(value).filter(|value| !value.is_empty())
    }
}

/// GFF3 writes the signs of its own syntax as `%3B` and the like.
fn unescape(value: &str) -> Cow<'_, str> {
    let Some((start, rest)) = value.split_once('%') else { return value.into() };
    let piece = |piece: &str| {
        let code = piece.get(..2).and_then(|code| u8::from_str_radix(code, 16).ok());
        match code.filter(u8::is_ascii) {
            Some(code) => format!("{}{}", char::from(code), &piece[2..]),
            None => format!("%{piece}"),
        }
    };
    std::iter::once(start.to_owned()).chain(rest.split('%').map(piece)).collect()
}

fn features(text: &str) -> impl Iterator<Item = Feature<'_>> {
    text.split_terminator('\n').flat_map(|line| line.split('\r')).filter_map(Feature::parse)
}

/// Is this a GTF or GFF file, by its name or else by its first lines?
pub fn is_gff(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let ending = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    // A pipe cannot be read twice.
    let start = || open_text(path).ok()?.read().ok()?;
    ending.starts_with("gtf")
        || ending.starts_with("gff")
        || path.is_file()
            && start().is_some_and(|block| {
                let mut lines = block.text.lines().filter(|line| !line.starts_with('#'));
                lines.next().and_then(Feature::parse).is_some_and(|first| {
                    first.attribute("gene_id").or(first.attribute("ID")).is_some()
                })
            })
}

/// Gives `map` the features in blocks, in parallel, and `fold` its results in order.
pub fn scan<T: Send>(
    path: &Path,
    progress: &Progress,
    map: impl Fn(Vec<Feature>) -> T + Sync,
    fold: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let (name, mut blocks, mut ends_whole) = (bytes::name(path), open_text(path)?, true);
    let next = || {
        progress.advance(0)?;
        limits::LONG_ROWS.check(&name, blocks.lines)?;
        limits::UNPACKED.check(&name, blocks.bytes)?;
        let is_whole = |block: &Block| block.text.ends_with(['\n', '\r', ';', '"', ' ']);
        Ok(blocks.read()?.inspect(|block| ends_whole = is_whole(block)))
    };
    in_order(next, |block: Block| Ok(map(features(&block.text).collect())), fold)?;
    if !ends_whole {
        refuse!(
            "{name} ends in the middle of a line, so it seems truncated; copy it again, or add a line break if it is whole"
        );
    }
    Ok(())
}

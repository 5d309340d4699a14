//! The lines of a GTF or GFF3 file, and their attributes.

use std::borrow::Cow;
use std::path::Path;

use super::bytes::{Block, open_text};
use crate::base::error::refuse;
use crate::base::runtime::Progress;
use crate::io::limits::{self, Gathered};
use crate::io::stream::in_order;
use crate::{Result, Texts};

type Map = fn(Vec<Feature>) -> Vec<Texts>;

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
        let attributes = cells.next().filter(|_| placed && !line.starts_with('#'))?;
        Some(Self { fields, attributes })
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
        let (_, value) = self.attributes().find(|(name, _)| *name == key)?;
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

/// Rows of cells as columns.
pub fn by_column<const N: usize>(rows: &[[Cow<str>; N]]) -> Vec<Texts> {
    (0..N).map(|column| rows.iter().map(|row| &row[column]).collect()).collect()
}

/// Is this a GTF or GFF file, by its name or else by its first lines?
pub fn is_gff(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let ending = name.trim_end_matches(".gz").rsplit('.').next().unwrap_or_default();
    let starts_so = || {
        let block = open_text(path).ok()?.read().ok()??;
        let first = Feature::parse(block.lines().find(|line| !line.starts_with('#'))?)?;
        first.attribute("gene_id").or(first.attribute("ID")).map(drop)
    };
    // A pipe cannot be read twice.
    ending.starts_with("gtf")
        || ending.starts_with("gff")
        || path.is_file() && starts_so().is_some()
}

/// The columns of text that `map` makes of the features, which it gets in blocks, in parallel.
pub fn columns(path: &Path, progress: &Progress, map: Map) -> Result<Vec<Texts>> {
    let mut blocks = open_text(path)?;
    let name = blocks.name.clone();
    let mut gathered = Gathered::new(&name, map(Vec::new()).len());
    let next = || {
        progress.advance(0)?;
        limits::LONG_ROWS.check(&name, blocks.lines)?;
        limits::UNPACKED.check(&name, blocks.bytes)?;
        blocks.read()
    };
    let parse = |block: Block| Ok(map(block.lines().filter_map(Feature::parse).collect()));
    in_order(next, parse, |pieces| gathered.push(pieces))?;
    if blocks.last.is_some_and(|last| !b"\n\r;\" ".contains(&last)) {
        refuse!(
            "{name} ends in the middle of a line, so it seems truncated; copy it again, or add a line break if it is whole"
        );
    }
    Ok(gathered.finish())
}

#[cfg(test)]
mod tests {
    #[test]
    fn both_dialects_give_their_attributes() {
        for attributes in [r#"id "x"; note "a;b";"#, "id=x;note=a%3Bb", r#"note "a;b"; id x"#] {
            let line = format!("1\t.\tgene\t1\t9\t.\t+\t.\t{attributes}");
            let feature = super::Feature::parse(&line).unwrap();
            assert_eq!(["id", "note"].map(|key| feature.attribute(key).unwrap()), ["x", "a;b"]);
        }
    }
}

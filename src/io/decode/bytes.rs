//! Opens a file, unpacks and decodes it, and hands its text out in blocks of whole rows.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use memchr::{memchr, memchr_iter, memrchr2};

use crate::base::error::{message, refuse};
use crate::io::limits;
use crate::{Error, Result};

const BLOCK: usize = 1 << 18;
/// The encoding is guessed from this many bytes, from the first that is not ASCII.
const GUESSED_FROM: usize = 1 << 14;
const GZIP: &[u8] = b"\x1f\x8b";
/// What follows `PAR1` in a Parquet file, and not in a table whose first gene has that name.
const THRIFT_FIELD: u8 = 0x15;
/// bgzip ends every file with an empty member, whose last bytes are these.
const BGZIP_END: &[u8] = b"\x1b\0\x03\0\0\0\0\0\0\0\0\0";
/// Files that people try, by their first bytes, with the remedy.
const FOREIGN: [(&[u8], &str); 9] = [
    (b"\xd0\xcf\x11\xe0", "an old or encrypted Excel file; save it as .xlsx or .csv"),
    (HDF5, "an HDF5 file, but no .h5ad file, nor an .h5 file of Cell Ranger or kallisto"),
    (b"BZh91AY", "packed with bzip2; unpack it first"),
    (b"\xfd7zXZ", "packed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "packed with zstd; unpack it first"),
    (b"X\n\0\0", R_DATA),
    (b"RDX2\n", R_DATA),
    (b"RDX3\n", R_DATA),
    (b"BAM\x01", "a file of alignments; count its reads first, as with featureCounts"),
];
const HDF5: &[u8] = b"\x89HDF";
const R_DATA: &str = "an R data file; open it in R, and export the table with write.csv";

type Stream = Box<dyn Read + Send>;

/// What a file holds, by its first bytes rather than its name.
pub enum Content {
    Text(Blocks),
    Workbook(File),
    Parquet(File),
}

/// Whole lines of a text.
pub struct Block {
    pub text: String,
    pub lines_before: usize,
    pub lines: usize,
}

impl Block {
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().flat_map(|line| line.split('\r'))
    }
}

/// A text that is read a block at a time.
#[derive(Default)]
pub struct Blocks {
    pub name: String,
    stream: Option<Stream>,
    /// For a regular file, a handle that shares its position with `stream`.
    file: Option<File>,
    rest: Vec<u8>,
    /// The bytes read so far, once unpacked.
    pub bytes: usize,
    /// The last of those.
    pub last: Option<u8>,
    /// The line ends handed out so far.
    pub lines: usize,
    /// The encoding, once the text has turned out not to be ASCII.
    pub encoding: Option<&'static Encoding>,
}

/// What messages call a path.
pub fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

pub fn open(path: &Path) -> Result<Content> {
    let name = name(path);
    let fail = |error| unreadable(&name, &error);
    let (stream, mut file): (Stream, _) = if path.is_dir() {
        refuse!("{name} is a folder; name a file");
    } else if path == Path::new("-") {
        (Box::new(io::stdin()), None)
    } else {
        let file = File::open(path).map_err(fail)?;
        let handle = path.is_file().then(|| file.try_clone()).transpose().map_err(fail)?;
        (Box::new(file), handle)
    };
    let (mut start, mut stream) = peek(stream).map_err(fail)?;
    let packed = start.starts_with(GZIP);
    if packed {
        if start.get(12..14) == Some(b"BC")
            && let Some(file) = &mut file
            && !ends_like_bgzip(file).map_err(fail)?
        {
            return Err(fail(ErrorKind::UnexpectedEof.into()));
        }
        (start, stream) = peek(Box::new(MultiGzDecoder::new(stream))).map_err(fail)?;
    }
    if let Some((_, what)) = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)) {
        // R packs its files in any of these ways.
        let is_r = [".rda", ".rds", ".rdata"].iter().any(|end| name.to_lowercase().ends_with(end));
        let is_packed_hdf5 = packed && start.starts_with(HDF5);
        let what =
            if is_packed_hdf5 { "an HDF5 file packed with gzip; unpack it first" } else { what };
        refuse!("{name} is {}", if is_r { R_DATA } else { what });
    }
    let content = match start.get(..4) {
        Some(b"PK\x03\x04") => Content::Workbook,
        Some(b"PAR1") if start.get(4) == Some(&THRIFT_FIELD) => Content::Parquet,
        _ => {
            let decoded =
                DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
            let stream = Some(Box::new(decoded) as Stream);
            return Ok(Content::Text(Blocks { name, stream, file, ..Blocks::default() }));
        }
    };
    if let Some(file) = file.filter(|_| !packed) {
        return Ok(content(file));
    }
    // These formats are read from the end, which a stream does not allow.
    let mut copy = tempfile::tempfile().map_err(fail)?;
    let size = io::copy(&mut stream.take(limits::DOCUMENT.most as u64 + 1), &mut copy);
    limits::DOCUMENT.check(&name, size.map_err(fail)? as usize).map(|()| content(copy))
}

/// The blocks of a file that must be text.
pub fn open_text(path: &Path) -> Result<Blocks> {
    match open(path)? {
        Content::Text(blocks) => Ok(blocks),
        _ => refuse!("{} is not a text file; save it as text", name(path)),
    }
}

/// The whole of a text file, decompressed and decoded, with every line ending in `\n`.
pub fn read_text(path: &Path) -> Result<String> {
    let (mut blocks, mut text) = (open_text(path)?, String::new());
    while let Some(block) = blocks.read()? {
        text += &block.text;
        limits::DOCUMENT.check(&blocks.name, text.len())?;
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
}

fn peek(mut stream: Stream) -> io::Result<(Vec<u8>, Stream)> {
    let mut start = Vec::new();
    stream.by_ref().take(16).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(stream))))
}

/// bgzip writes many small members, so a file that was cut between two still unpacks.
fn ends_like_bgzip(file: &mut File) -> io::Result<bool> {
    let (position, mut end) = (file.stream_position()?, [0; BGZIP_END.len()]);
    file.seek(SeekFrom::End(-(end.len() as i64)))?;
    file.read_exact(&mut end)?;
    file.seek(SeekFrom::Start(position))?;
    Ok(end == BGZIP_END)
}

pub fn unreadable(name: &str, error: &io::Error) -> Error {
    let fault = match error.kind() {
        ErrorKind::OutOfMemory => return Error::OutOfMemory { bytes: BLOCK },
        ErrorKind::UnexpectedEof => return damaged(name, "its gzip data end early"),
        ErrorKind::InvalidInput | ErrorKind::InvalidData => return damaged(name, error),
        ErrorKind::NotFound => "there is no such file; check the path".to_owned(),
        _ => error.to_string(),
    };
    Error::Input(message!("cannot read {name}: {fault}"))
}

pub fn damaged(name: &str, fault: impl Display) -> Error {
    Error::Input(message!("{name} seems truncated or damaged ({fault}); copy or save it again"))
}

/// Calls a library's parser of a binary format, some of which panic on a damaged file.
pub fn guarded<T, E: Display>(
    name: &str,
    parse: impl FnOnce() -> std::result::Result<T, E>,
) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(parse));
    outcome.map_err(|_| damaged(name, "its structure is not valid"))?.map_err(|e| damaged(name, e))
}

impl Blocks {
    /// The share of a regular file that has been read.
    pub fn share_read(&self) -> Option<f64> {
        let mut file = self.file.as_ref()?;
        Some(file.stream_position().ok()? as f64 / file.metadata().ok()?.len().max(1) as f64)
    }

    /// A guess at all its lines, from those that have been read.
    pub fn likely_lines(&self) -> usize {
        (self.lines as f64 / self.share_read().unwrap_or(1.0)) as usize
    }

    /// The next block, if there is one. Nothing follows an error.
    pub fn read(&mut self) -> Result<Option<Block>> {
        let Some(mut stream) = self.stream.take() else { return Ok(None) };
        let bytes = &mut self.rest;
        let end = loop {
            bytes.reserve(BLOCK);
            let read = stream.by_ref().take(BLOCK as u64).read_to_end(bytes);
            let read = read.map_err(|error| unreadable(&self.name, &error))?;
            (self.bytes, self.last) = (self.bytes + read, bytes.last().copied().or(self.last));
            if memchr(0, &bytes[bytes.len() - read..]).is_some() {
                refuse!(
                    "{} holds NUL bytes, so it is binary, half written, or UTF-16 with no byte-order mark; save it as UTF-8 text",
                    self.name
                );
            }
            if read < BLOCK {
                break bytes.len();
            } else if let Some(end) = last_row_end(bytes) {
                self.stream = Some(stream);
                break end;
            }
            limits::LINE.check(&self.name, bytes.len())?;
        };
        let text = self.decode(end);
        self.rest.drain(..end);
        let text = text?;
        let block = Block { lines_before: self.lines, lines: count_lines(text.as_bytes()), text };
        self.lines += block.lines;
        Ok(Some(block).filter(|block| !block.text.is_empty()))
    }

    /// The bytes up to `end` as text. A file has one encoding, which its first accents show.
    fn decode(&mut self, end: usize) -> Result<String> {
        let bytes = &self.rest[..end];
        if self.encoding.is_none() && !bytes.is_ascii() {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let telling = end.min(Encoding::ascii_valid_up_to(bytes) + GUESSED_FROM);
            detector.feed(&bytes[..telling], false);
            self.encoding = Some(detector.guess(None, Utf8Detection::Allow));
        }
        let encoding = self.encoding.unwrap_or(encoding_rs::UTF_8);
        let Some(decoded) = encoding.decode_without_bom_handling_and_without_replacement(bytes)
        else {
            refuse!("{} is only in part {}; save all of it as UTF-8", self.name, encoding.name());
        };
        let mut text = String::new();
        text.try_reserve_exact(decoded.len()).map_err(|_| Error::OutOfMemory { bytes: end })?;
        Ok(text + &decoded)
    }
}

/// Where the last whole row ends: outside quotes, unless a stray quote leaves no such place.
fn last_row_end(bytes: &[u8]) -> Option<usize> {
    let quotes = |bytes| memchr_iter(b'"', bytes).count();
    // The very last byte could be the first half of a Windows line end.
    let last = memrchr2(b'\n', b'\r', &bytes[..bytes.len() - 1])?;
    let (mut end, mut open) = (last, quotes(&bytes[..last]) % 2 == 1);
    while open && let Some(earlier) = memrchr2(b'\n', b'\r', &bytes[..end]) {
        open ^= quotes(&bytes[earlier..end]) % 2 == 1;
        end = earlier;
    }
    let end = if open { last } else { end };
    Some(end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 })
}

/// The line ends in a text, of any of the three kinds.
pub fn count_lines(bytes: &[u8]) -> usize {
    let old_mac = memchr_iter(b'\r', bytes).filter(|at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + old_mac.count()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_block_ends_after_a_whole_row() {
        for (text, end) in [("a\r\nb\r", 3), ("a\n\"b\nc", 2), ("\"a\nb\nc", 5)] {
            assert_eq!(super::last_row_end(text.as_bytes()), Some(end));
        }
    }
}

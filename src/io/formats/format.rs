//! What a format says of its files.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::base::error::{misuse, quoted};
use crate::base::{option, pick};
use crate::io::decode::input::Input;
use crate::io::decode::library::{Library, with_lists};
use crate::io::options::{ReadOptions, Strand};
use crate::study::headings::{SAMPLES, find};

/// A table's shape, if it is of the format. A format may also refuse it, or rename and drop columns.
pub type Recognised = Result<Option<Shape>>;

pub struct TableFormat {
    /// How the names of its files in a folder end, in lower case.
    pub endings: fn(&ReadOptions) -> &'static [&'static str],
    pub recognise: fn(&mut Input, &ReadOptions) -> Recognised,
}

/// Where a table has its samples, genes and counts.
#[derive(Clone)]
pub enum Shape {
    Wide(Wide),
    Long(Roles),
    /// One sample, counted as unstranded, forward and reverse, of which the user may have chosen one.
    Stranded {
        id: usize,
        columns: [usize; 3],
        chosen: Option<Strand>,
    },
    Estimates(Estimates),
}

/// A column for each sample.
#[derive(Clone, Copy, Default)]
pub struct Wide {
    /// What a note calls the file, if more than a table.
    pub described: Option<&'static str>,
    /// The columns before this one describe the genes.
    pub first_sample: usize,
    /// Whether the rows of one id count the same reads.
    pub rows_overlap: bool,
    /// Whether the counts allow for length already.
    pub length_corrected: bool,
}

/// A row for each gene and sample. Two columns may name the sample together.
#[derive(Clone)]
pub struct Roles {
    pub gene: usize,
    pub sample: Vec<usize>,
    pub count: usize,
}

/// One sample's estimated counts.
#[derive(Clone, Copy)]
pub struct Estimates {
    pub program: &'static str,
    pub of_genes: bool,
    pub id: usize,
    /// The count, the TPM and the effective length.
    pub columns: [usize; 3],
    /// Shorter lengths are raised to this.
    pub least_length: f64,
}

impl Shape {
    pub fn program(&self) -> &'static str {
        match self {
            Self::Wide(_) | Self::Long(_) => "a count table",
            Self::Stranded { .. } => "STAR",
            Self::Estimates(estimates) => estimates.program,
        }
    }

    /// Is the file one sample, which only its path names?
    pub fn is_one_sample(&self) -> bool {
        matches!(self, Self::Stranded { .. } | Self::Estimates(_))
    }
}

impl Estimates {
    /// Transcripts with these columns of ids, counts, TPM and effective lengths, if the table has them.
    pub fn find(
        program: &'static str,
        keys: [&str; 4],
        input: &Input,
        options: &ReadOptions,
    ) -> Result<Option<Self>> {
        let Some([id, columns @ ..]) = own_columns(input, keys) else { return Ok(None) };
        chosen(&columns[..1], input, options)?;
        Ok(Some(Self { program, of_genes: false, id, columns, least_length: 0.0 }))
    }
}

/// The columns that have these keys. A table that stacks many files, or sets them side by side, has none.
pub fn own_columns<const N: usize>(input: &Input, keys: [&str; N]) -> Option<[usize; N]> {
    let header =
        Some(&input.header).filter(|all| all.len() <= 32 && find(all, SAMPLES).is_none())?;
    keys.iter().map(|key| find(header, &[key])).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Which of a program's columns of counts the user named, if any.
pub fn chosen(counts: &[usize], input: &Input, options: &ReadOptions) -> Result<Option<usize>> {
    let Some(column) = input.named(&options.count_column, option::COUNT_COLUMN)? else {
        return Ok(None);
    };
    let Some(place) = counts.iter().position(|&count| count == column) else {
        let (name, all) = (&input.header[column], quoted(pick(&input.header, counts)));
        misuse!(
            [COUNT_COLUMN],
            "{COUNT_COLUMN} '{name}' holds no counts in this kind of file; leave it out, or choose from {all}"
        )
    };
    Ok(Some(place))
}

/// A matrix of single cells that has yet to be opened.
#[derive(Clone)]
pub struct Claim {
    pub path: PathBuf,
    /// The path without the program's own words, which is the same for all matrices of one sample.
    pub sample: String,
    /// Of those, the lowest is read, and one with all droplets only if there is no other.
    pub rank: u8,
    pub all_droplets: bool,
    /// What it counts, where its program also gives other counts than the usual ones.
    pub measure: &'static str,
    /// Whether it pools the samples that have their own matrices below it.
    pub is_pool: bool,
    /// Every file that opening it reads, if they are all there.
    pub files: Option<Vec<PathBuf>>,
    pub open: fn(&Path) -> Result<Library>,
}

impl Claim {
    /// A filtered matrix in either of 10x's layouts.
    pub fn new(path: &Path, sample: String, rank: u8) -> Self {
        let (files, open) = (with_lists(path), Library::open);
        Self {
            path: path.into(),
            sample,
            rank,
            all_droplets: false,
            measure: "",
            is_pool: false,
            files,
            open,
        }
    }
}

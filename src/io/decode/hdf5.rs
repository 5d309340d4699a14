//! The matrices and columns of an HDF5 file, as AnnData and Cell Ranger write them.

use std::ops::Range;
use std::path::Path;

use hdf5_pure::{
    AttrValue, ChunkCacheConfig, CompoundField, CompoundMember, DType, Dataset, Datatype, File,
    FileAccessProperties, MetadataCacheConfig, ReadSeekSource,
};

use super::bytes::{damaged, unreadable};
use super::labels::Labels;
use super::matrix::{CellMatrix, Numbers};
use crate::Result;
use crate::io::limits;

const METADATA_BYTES: usize = 8 << 20;

pub struct Hdf5 {
    pub name: String,
    file: File,
}

impl Hdf5 {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let file = std::fs::File::open(path).map_err(|error| unreadable(&name, &error))?;
        let bytes = ReadSeekSource::new(file).map_err(|error| damaged(&name, error))?;
        // Each chunk is read once, but their index often.
        let access = FileAccessProperties::new()
            .with_metadata_cache(MetadataCacheConfig::new(METADATA_BYTES))
            .with_chunk_cache(ChunkCacheConfig::disabled().with_index_cache(true));
        let file =
            File::from_source_with_options(bytes, access).map_err(|error| damaged(&name, error))?;
        Ok(Self { name, file })
    }

    fn fail(&self, path: &str) -> impl Fn(hdf5_pure::Error) -> crate::Error {
        move |error| undecodable(&self.name, format!("'{path}': {error}"))
    }

    pub fn is_group(&self, path: &str) -> bool {
        self.file.group(path).is_ok()
    }

    pub fn has(&self, path: &str) -> bool {
        self.is_group(path) || self.file.dataset(path).is_ok()
    }

    /// What a group holds, in the order of the alphabet. One that is absent holds nothing.
    pub fn members(&self, path: &str) -> Result<Vec<String>> {
        let group = if path.is_empty() { Ok(self.file.root()) } else { self.file.group(path) };
        let Ok(group) = group else { return Ok(Vec::new()) };
        let lists = group.datasets().and_then(|datasets| Ok([datasets, group.groups()?]));
        let mut names = lists.map_err(self.fail(path))?.concat();
        names.sort();
        Ok(names)
    }

    /// The first of these attributes that a group has.
    pub fn attribute(&self, path: &str, names: &[&str]) -> Option<AttrValue> {
        let mut attributes = self.file.group(path).ok()?.attrs().ok()?;
        names.iter().find_map(|&name| attributes.remove(name))
    }

    /// A dataset that is small enough to be read whole.
    fn list(&self, path: &str) -> Result<Dataset> {
        let stored = self.numbers(path)?;
        limits::LONG_ROWS.check(&self.name, stored.shape[0].saturating_mul(stored.shape[1]))?;
        Ok(stored.dataset)
    }

    fn numbers(&self, path: &str) -> Result<Stored> {
        let dataset = self.file.dataset(path).map_err(self.fail(path))?;
        let pair = |sizes: Vec<u64>| match sizes[..] {
            [lines] => Ok([lines as usize, 1]),
            [lines, across] => Ok([lines as usize, across as usize]),
            _ => Err(damaged(&self.name, format!("'{path}' is neither a list nor a matrix"))),
        };
        let shape = dataset.shape().map_err(self.fail(path))?;
        let (is_list, shape) = (shape.len() == 1, pair(shape)?);
        let chunk =
            dataset.chunk_shape().map_err(self.fail(path))?.map_or(Ok([1, shape[1]]), pair)?;
        Ok(Stored { file: self.name.clone(), dataset, is_list, shape, chunk })
    }

    /// A dense matrix with one line for each cell.
    pub fn dense(&self, path: &str) -> Result<CellMatrix> {
        let values = self.numbers(path)?;
        CellMatrix::new(&self.name, values.shape, false, Box::new(values), None)
    }

    /// A group of `data`, `indices` and `indptr`.
    pub fn sparse(&self, path: &str, shape: [usize; 2], by_gene: bool) -> Result<CellMatrix> {
        let part =
            |part| Ok(Box::new(self.numbers(&format!("{path}/{part}"))?) as Box<dyn Numbers>);
        let index = Some([part("indptr")?, part("indices")?]);
        CellMatrix::new(&self.name, shape, by_gene, part("data")?, index)
    }

    pub fn codes(&self, path: &str) -> Result<Vec<i32>> {
        self.list(path)?.read_i32().map_err(self.fail(path))
    }

    pub fn floats(&self, path: &str) -> Result<Vec<f64>> {
        self.list(path)?.read_f64().map_err(self.fail(path))
    }

    pub fn texts(&self, path: &str) -> Result<Vec<String>> {
        self.list(path)?.read_string().map_err(self.fail(path))
    }

    /// A list of text, numbers or Booleans.
    pub fn labels(&self, path: &str) -> Result<Labels> {
        let list = self.list(path)?;
        let read = || match list.dtype()? {
            DType::String | DType::VariableLengthString => list.read_string().map(Labels::of_texts),
            DType::Enum(_) => list.read_raw().map(Labels::of_flags),
            DType::I64 | DType::U64 => {
                // Long ids would lose their last digits as floats.
                let numbers = list.read_i64()?;
                Ok(if numbers.iter().all(|number| number.unsigned_abs() < 1 << 53) {
                    Labels::Numbers(numbers.into_iter().map(|number| number as f64).collect())
                } else {
                    Labels::of_texts(numbers.iter().map(i64::to_string).collect())
                })
            }
            _ => list.read_f64().map(Labels::Numbers),
        };
        read().map_err(self.fail(path))
    }

    /// The fields of a list of records.
    pub fn fields(&self, path: &str) -> Result<Vec<CompoundMember>> {
        match self.list(path)?.datatype().map_err(self.fail(path))? {
            Datatype::Compound { members, .. } => Ok(members),
            _ => Err(damaged(&self.name, format!("'{path}' is not a table"))),
        }
    }

    /// One field of a list of records.
    pub fn field(&self, path: &str, name: &str) -> Result<Labels> {
        let unreadable = || damaged(&self.name, format!("column '{name}' of '{path}'"));
        let field = self.fields(path)?.into_iter().find(|field| field.name == name);
        let CompoundMember { byte_offset, datatype, .. } = field.ok_or_else(unreadable)?;
        let list = self.list(path)?;
        let (bytes, size) = (list.read_raw(), list.element_size());
        let (bytes, size) = (bytes.map_err(self.fail(path))?, size.map_err(self.fail(path))?);
        let part = byte_offset as usize..byte_offset as usize + datatype.type_size() as usize;
        let cells = bytes.chunks(size.max(1) as usize).map(|record| record.get(part.clone()));
        let cells = cells.collect::<Option<Vec<_>>>().ok_or_else(unreadable)?.into_iter();
        let text = |cell| String::from_utf8_lossy(cell).trim_end_matches('\0').to_owned();
        Ok(match &datatype {
            Datatype::String { .. } => Labels::of_texts(cells.map(text).collect()),
            Datatype::Enumeration { .. } => {
                Labels::of_flags(cells.map(|cell| u8::from(cell != [0])).collect())
            }
            _ => {
                let numbers = cells.map(|cell| decode(&datatype, cell));
                Labels::Numbers(numbers.collect::<Option<_>>().ok_or_else(unreadable)?)
            }
        })
    }
}

fn undecodable(name: &str, fault: impl std::fmt::Display) -> crate::Error {
    damaged(name, format!("{fault}; of compressions, only gzip and lzf can be read"))
}

fn decode(datatype: &Datatype, cell: &[u8]) -> Option<f64> {
    macro_rules! first_of {
        ($($kind:ty)*) => {
            f64::decode_field(datatype, cell).ok()
                $(.or_else(|| <$kind>::decode_field(datatype, cell).ok().map(|number| number as f64)))*
        };
    }
    first_of!(f32 i8 i16 i32 i64 u8 u16 u32 u64)
}

struct Stored {
    file: String,
    dataset: Dataset,
    is_list: bool,
    shape: [usize; 2],
    chunk: [usize; 2],
}

impl Numbers for Stored {
    fn shape(&self) -> [usize; 2] {
        self.shape
    }

    fn chunk(&self) -> [usize; 2] {
        self.chunk
    }

    fn values(&self, lines: Range<usize>, across: Range<usize>) -> Result<Vec<f64>> {
        let rank = if self.is_list { 1 } else { 2 };
        let [start, count] = [[lines.start, across.start], [lines.len(), across.len()]]
            .map(|sizes| sizes.map(|size| size as u64));
        let values = self.dataset.read_f64_region(&start[..rank], &count[..rank]);
        values.map_err(|error| undecodable(&self.file, error))
    }

    fn positions(&self, lines: Range<usize>) -> Result<Vec<i32>> {
        let positions = self.dataset.read_i32_rows(lines.start as u64, lines.len() as u64);
        positions.map_err(|error| undecodable(&self.file, error))
    }
}

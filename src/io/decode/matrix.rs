//! A matrix of cells and genes, which is only ever read in blocks, and its sums.

use std::ops::Range;
use std::sync::Mutex;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use rayon::prelude::*;

use super::bytes::damaged;
use crate::base::error::{Message, message, refuse};
use crate::base::memory::try_zeros;
use crate::base::runtime::Progress;
use crate::io::limits;
use crate::{Error, Matrix, Result};

/// Values in a block, so that it stays in the processor's cache.
const BLOCK: usize = 1 << 15;
/// Blocks that a glimpse reads.
const GLIMPSED: usize = 4;
/// Fractions are rounded to multiples of 1 / GRID. Sums of those are exact, so the order in which
/// threads add them changes no bit.
const GRID: f64 = (1 << 20) as f64;
/// Adding this to a smaller number drops its fraction.
const WHOLE: f64 = (1u64 << 52) as f64;

/// The place of a cell that is in no sum.
pub const NOWHERE: u32 = u32::MAX;
pub const IN_MEMORY: &str = "the AnnData object";
const NO_NUMBERS: &str = "its matrix holds no plain numbers";

/// Numbers in lines, in a file or in memory. A list has lines of one.
pub trait Numbers: Send + Sync {
    /// The number of lines, and their length.
    fn shape(&self) -> [usize; 2];
    /// The shape of the pieces that can only be read whole.
    fn chunk(&self) -> [usize; 2];
    fn values(&self, lines: Range<usize>, across: Range<usize>) -> Result<Vec<f64>>;
    fn positions(&self, lines: Range<usize>) -> Result<Vec<i32>>;
}

/// Counts of genes in cells, as they are stored.
pub struct CellMatrix {
    name: String,
    pub(in crate::io) cells: usize,
    pub(in crate::io) genes: usize,
    /// Whether each line is a gene, rather than a cell.
    by_gene: bool,
    values: Box<dyn Numbers>,
    /// Where each line starts among the values, and each value's position in its line.
    sparse: Option<(Vec<usize>, Box<dyn Numbers>)>,
}

/// What some of the values are like.
pub struct Glimpse {
    stored: usize,
    positive: usize,
    fractional: usize,
    invalid: usize,
    total: f64,
}

/// Watches over a sum: it refuses values that are not counts, and tells of progress.
pub struct Guard<'a> {
    /// What messages call the matrix.
    pub name: &'a str,
    pub allow_fractions: bool,
    /// Whether fractions are rounded, for sums of several cells.
    pub rounds: bool,
    /// Says where the counts are instead.
    pub advice: &'a (dyn Fn() -> Message + Sync),
    pub progress: &'a Progress,
}

/// Lines of totals that many threads add to.
pub struct Sums(Vec<Mutex<Vec<f64>>>);

impl CellMatrix {
    /// A matrix in memory, of `[cells, genes]`. A sparse one has SciPy's `indptr` and `indices`.
    pub fn from_arrays(
        shape: [usize; 2],
        by_gene: bool,
        values: ArrayRef,
        sparse: Option<[ArrayRef; 2]>,
    ) -> Result<Self> {
        let width = if sparse.is_some() { 1 } else { shape[usize::from(!by_gene)].max(1) };
        let list = |array| Box::new(InMemory { array, width: 1 }) as Box<dyn Numbers>;
        let values = Box::new(InMemory { array: values, width });
        Self::new(IN_MEMORY, shape, by_gene, values, sparse.map(|arrays| arrays.map(list)))
    }

    pub(in crate::io) fn new(
        name: &str,
        [cells, genes]: [usize; 2],
        by_gene: bool,
        values: Box<dyn Numbers>,
        sparse: Option<[Box<dyn Numbers>; 2]>,
    ) -> Result<Self> {
        limits::LONG_ROWS.check(name, cells)?;
        limits::ROWS.check(name, genes)?;
        if cells == 0 || genes == 0 {
            refuse!("{name} has {cells} cells and {genes} genes");
        }
        let shape = if by_gene { [genes, cells] } else { [cells, genes] };
        let sparse = match sparse {
            Some([starts, positions]) => {
                let starts = starts.values(0..starts.shape()[0].min(shape[0] + 2), 0..1)?;
                Some((Vec::from_iter(starts.into_iter().map(|start| start as usize)), positions))
            }
            None => None,
        };
        let fits = sparse.as_ref().map_or(values.shape() == shape, |(starts, positions)| {
            let holds_all = |[length, width]: [usize; 2]| length >= starts[shape[0]] && width == 1;
            let is_whole = starts.len() == shape[0] + 1 && starts[0] == 0 && starts.is_sorted();
            is_whole && holds_all(values.shape()) && holds_all(positions.shape())
        });
        if !fits {
            return Err(damaged(name, "the parts of its matrix do not fit together"));
        }
        Ok(Self { name: name.into(), cells, genes, by_gene, values, sparse })
    }

    fn extent(&self) -> [usize; 2] {
        let stored = self.sparse.as_ref().and_then(|(starts, _)| starts.last());
        stored.map_or(self.values.shape(), |&stored| [stored, 1])
    }

    /// Blocks of whole chunks, so that none is decompressed twice.
    fn blocks(&self) -> impl IndexedParallelIterator<Item = [Range<usize>; 2]> {
        let [mut lines, across] = self.values.chunk().map(|size| size.max(1));
        match self.sparse.as_ref().map(|(_, positions)| positions.chunk()[0].max(1)) {
            Some(other) if !lines.is_multiple_of(other) => lines *= (4 * other).div_ceil(lines),
            _ => {}
        }
        let [height, width] = self.extent();
        let across = width.min(across * BLOCK.div_ceil(lines * across));
        let lines = lines * BLOCK.div_ceil(lines * across);
        let tiles = width.div_ceil(across);
        (0..height.div_ceil(lines) * tiles).into_par_iter().map(move |block| {
            let (top, left) = (block / tiles * lines, block % tiles * across);
            [top..height.min(top + lines), left..width.min(left + across)]
        })
    }

    /// Reads a few blocks from all over the matrix.
    pub(in crate::io) fn glimpse(&self) -> Result<Glimpse> {
        let blocks = self.blocks();
        let step = blocks.len().div_ceil(GLIMPSED).max(1);
        let read = |[lines, across]: [Range<usize>; 2]| self.values.values(lines, across);
        let values: Vec<_> = blocks.step_by(step).map(read).collect::<Result<_>>()?;
        Ok(Glimpse::of(&values.concat()))
    }

    /// The share of counts that are not zero, and their mean, as far as a glimpse tells.
    pub(in crate::io) fn density(&self, glimpse: &Glimpse) -> (f64, f64) {
        let [height, width] = self.extent();
        let stored = (height * width) as f64 / (self.cells * self.genes) as f64;
        let positive = glimpse.positive.max(1) as f64;
        (stored * positive / glimpse.stored.max(1) as f64, glimpse.total / positive)
    }

    /// Each gene's total in each of `count` sums, given each cell's place among them.
    pub(in crate::io) fn sum(&self, places: &[u32], count: usize, guard: &Guard) -> Result<Matrix> {
        let [lines, width] = if self.by_gene { [self.genes, count] } else { [count, self.genes] };
        let sums = Sums::new(lines, width)?;
        let add = |line: usize, positions: &[i32], values: &[f64]| {
            if !self.by_gene {
                return sums.add(places[line], positions.iter().map(|&gene| gene as usize), values);
            }
            let mut totals = sums.line(line);
            positions.iter().zip(values).try_for_each(|(&cell, value)| {
                let place = *places.get(cell as usize)?;
                totals.get_mut(place as usize).into_iter().for_each(|total| *total += value);
                Some(())
            })
        };
        let blocks = self.blocks();
        guard.progress.stage("Summing cells", blocks.len());
        blocks.try_for_each(|[lines, across]| {
            let mut values = self.values.values(lines.clone(), across.clone())?;
            // A few genes may well be all fractions, where their reads were shared out.
            guard.pass(&mut values, self.by_gene)?;
            let added = if let Some((starts, positions)) = &self.sparse {
                let positions = positions.positions(lines.clone())?;
                let first = starts.partition_point(|&start| start <= lines.start) - 1;
                let within = |at: usize| at.clamp(lines.start, lines.end) - lines.start;
                (first..).take_while(|&line| starts[line] < lines.end).try_for_each(|line| {
                    let part = within(starts[line])..within(starts[line + 1]);
                    add(line, &positions[part.clone()], &values[part])
                })
            } else {
                let positions = Vec::from_iter(across.map(|position| position as i32));
                let mut rows = lines.zip(values.chunks(positions.len()));
                rows.try_for_each(|(line, values)| add(line, &positions, values))
            };
            added.ok_or_else(|| damaged(&self.name, "a count lies outside its matrix"))?;
            guard.progress.advance(1)
        })?;
        let lines = sums.finish();
        match self.by_gene {
            true => Matrix::try_from_rows(self.genes, count, |gene, row| {
                row.copy_from_slice(&lines[gene])
            }),
            false => Matrix::try_from_columns(&lines),
        }
    }
}

impl Glimpse {
    fn of(values: &[f64]) -> Self {
        let count = |holds: fn(f64) -> bool| values.iter().filter(|&&value| holds(value)).count();
        Self {
            stored: values.len(),
            positive: count(|value| value > 0.0),
            fractional: count(|value| value.fract() > 0.0),
            // NaN only marks the genes that a sample lacks.
            invalid: count(|value| value < 0.0 || value.is_infinite()),
            total: values.iter().filter(|value| !value.is_nan()).sum(),
        }
    }

    pub fn are_counts(&self, allow_fractions: bool) -> bool {
        self.invalid == 0 && (allow_fractions || 2 * self.fractional <= self.positive)
    }
}

impl Guard<'_> {
    pub fn check(&self, glimpse: &Glimpse, allow_fractions: bool) -> Result<()> {
        if glimpse.are_counts(allow_fractions || self.allow_fractions) {
            return Ok(());
        }
        let (name, advice) = (self.name, (self.advice)());
        let mut message = match glimpse.invalid {
            0 => message!(
                [ASSUME_COUNTS],
                "it has fractions, as after normalising or taking logarithms. {advice}. For estimated or corrected counts, give {ASSUME_COUNTS}"
            ),
            _ => message!("it has negative values, as after scaling. {advice}"),
        };
        message.options.splice(0..0, advice.options);
        Err(Error::Input(message.after(format!("{name} does not hold raw counts: "))))
    }

    /// Checks a block, and readies it for exact sums. Merged studies may be normalised in part.
    pub fn pass(&self, values: &mut [f64], allow_fractions: bool) -> Result<()> {
        let is_count =
            |value: f64| (0.0..WHOLE).contains(&value) & (value + WHOLE - WHOLE == value);
        if !values.iter().fold(true, |all, &value| all & is_count(value)) {
            self.check(&Glimpse::of(values), allow_fractions)?;
            let rounded = values.iter_mut().filter(|_| self.rounds);
            rounded.for_each(|value| *value = (*value * GRID).round() / GRID);
        }
        Ok(())
    }
}

impl Sums {
    pub fn new(lines: usize, width: usize) -> Result<Self> {
        let lines = (0..lines).into_par_iter().map(|_| try_zeros(width).map(Mutex::new));
        lines.collect::<Result<_>>().map(Self)
    }

    fn line(&self, line: usize) -> std::sync::MutexGuard<'_, Vec<f64>> {
        self.0[line].lock().expect("nothing panics under this lock")
    }

    /// Adds values at these positions of a line. `None` if one lies outside it.
    pub fn add(&self, line: u32, at: impl Iterator<Item = usize>, values: &[f64]) -> Option<()> {
        if line != NOWHERE {
            let mut totals = self.line(line as usize);
            let totals = &mut totals[..];
            for (position, value) in at.zip(values) {
                *totals.get_mut(position)? += value;
            }
        }
        Some(())
    }

    pub fn finish(self) -> Vec<Vec<f64>> {
        self.0.into_iter().map(|line| line.into_inner().expect("no thread panicked")).collect()
    }
}

/// Whole lines of `width` numbers, which stay where Python has them.
struct InMemory {
    array: ArrayRef,
    width: usize,
}

/// These rows of an array of plain integers or floats, as numbers of one kind.
macro_rules! convert {
    ($array:expr, $rows:expr, $to:ty) => {
        convert!($array, $rows, $to, Float64Type Int64Type Float32Type Int32Type UInt32Type
            UInt64Type Int16Type UInt16Type Int8Type UInt8Type)
    };
    ($array:expr, $rows:expr, $to:ty, $($from:ty)*) => {
        None$(.or_else(|| {
            let numbers = $array.as_primitive_opt::<$from>()?.values()[$rows.clone()].iter();
            #[allow(clippy::unnecessary_cast, reason = "one of the kinds is the one asked for")]
            Some(Vec::from_iter(numbers.map(|&number| number as $to)))
        }))*
    };
}
pub(super) use convert;

impl Numbers for InMemory {
    fn shape(&self) -> [usize; 2] {
        [self.array.len() / self.width, self.width]
    }

    fn chunk(&self) -> [usize; 2] {
        [1, self.width]
    }

    fn values(&self, lines: Range<usize>, _: Range<usize>) -> Result<Vec<f64>> {
        let cells = lines.start * self.width..lines.end * self.width;
        convert!(self.array, cells, f64).ok_or_else(|| damaged(IN_MEMORY, NO_NUMBERS))
    }

    fn positions(&self, lines: Range<usize>) -> Result<Vec<i32>> {
        convert!(self.array, lines, i32).ok_or_else(|| damaged(IN_MEMORY, NO_NUMBERS))
    }
}

//! Several files, usually one for each sample, joined into one table.

use std::path::PathBuf;

use super::reader::{Found, Part, Reader, align, side_by_side};
use super::sheet::Selection;
use super::sums::sum_columns;
use super::{estimates, strand, wide};
use crate::base::error::{misuse, refuse};
use crate::base::notes::Notes;
use crate::base::{group, pick};
use crate::io::decode::input::Input;
use crate::io::decode::plan::{Kind, Wanted};
use crate::io::find::names::{repeated, sample_names};
use crate::io::formats::format::{Shape, Wide};
use crate::io::formats::list::recognise;
use crate::io::limits;
use crate::io::stream::in_order;
use crate::study::{Counts, headings};
use crate::{Error, Matrix, Result};

/// Files of one format. The first is already open, because standard input cannot be opened twice.
pub struct Files<'a> {
    pub first: Input,
    pub shape: Shape,
    pub rest: &'a [PathBuf],
}

impl<'a> Files<'a> {
    pub fn open(paths: &'a [PathBuf], reader: &Reader) -> Result<Self> {
        let mut first = Input::open_file(&paths[0], Wanted::Counts)?;
        Ok(Self { shape: recognise(&mut first, reader.options)?, first, rest: &paths[1..] })
    }

    /// Reads files that hold one sample each, under these names.
    pub fn read_named(
        self,
        names: Vec<String>,
        reader: &Reader,
        notes: &mut Notes,
    ) -> Result<(Found, Shape)> {
        let (counts, widths, shape) = self.bind(reader, notes)?;
        if let Some((name, width)) = names.iter().zip(widths).find(|(_, width)| *width != 1) {
            refuse!(
                [COUNT_COLUMN],
                "the file of '{name}' has {width} columns of counts, where one was expected; choose it with {COUNT_COLUMN}"
            );
        }
        Ok((Found::new(Counts { samples: names, ..counts }), shape))
    }

    /// Sets the files' samples side by side, and gives the number that each file had.
    fn bind(self, reader: &Reader, notes: &mut Notes) -> Result<(Counts, Vec<usize>, Shape)> {
        if !reader.options.sample_names.is_empty() {
            misuse!(
                [SAMPLE_NAMES],
                "{SAMPLE_NAMES} is for one table with no header; the samples of these files are named by their paths, or by a sheet"
            );
        }
        let (Self { first, shape, rest }, silent) = (self, reader.progress.silent());
        let (name, quiet) =
            (first.name.clone(), Reader { progress: &silent, sheet: None, ..*reader });
        reader.progress.stage("Reading", rest.len());
        let Counts { genes, samples, values, annotation, .. } = load(first, &shape, &quiet, notes)?;
        let assignment = match (&shape, reader.map) {
            (Shape::Estimates(own), Some(_)) if own.of_genes => misuse!(
                [TX2GENE],
                "{TX2GENE} does not apply to {name}, whose rows are genes; leave it out, or give the files of transcripts"
            ),
            (Shape::Estimates(_), Some(map)) => Some(map.assign(&genes, &name, notes)?),
            _ => None,
        };
        let tallies =
            Vec::from_iter((0..genes.len()).filter(|&row| headings::is_tally(&genes[row])));
        let part = |name, columns, values: Matrix| {
            let mut totals = values.column_sums();
            for &row in &tallies {
                totals.iter_mut().zip(values.row(row)).for_each(|(total, tally)| *total -= tally);
            }
            let summed =
                assignment.as_ref().map(|assignment| estimates::by_gene(&values, assignment));
            Ok::<_, Error>(Part { name, columns, totals, values: summed.unwrap_or(Ok(values))? })
        };
        let mut parts = vec![part(name.clone(), samples, values)?];
        let cells = parts[0].values.values().len().saturating_mul(rest.len() + 1);
        limits::CELLS.check("the set of files", cells)?;
        let read = |path| {
            let Files { first: mut input, shape: own, .. } =
                Files::open(std::slice::from_ref(path), reader)?;
            let (other, mut notes) = (input.name.clone(), Notes::default());
            if own.program() != shape.program() {
                refuse!(
                    "{other} is from {}, but {name} is from {}; give files of one kind",
                    own.program(),
                    shape.program()
                );
            } else if own.is_one_sample() {
                input.kinds.fill(Kind::Ignored);
            }
            let mut counts = load(input, &own, &quiet, &mut notes)?;
            if counts.genes != genes {
                counts.values = align((&name, &genes), (&other, &counts))?;
            }
            Ok((part(other, counts.samples, counts.values)?, notes.warnings))
        };
        let keep = |(part, warnings): (Part, Vec<String>)| {
            parts.push(part);
            notes.warnings.extend(warnings);
            reader.progress.advance(1)
        };
        let mut paths = rest.iter();
        in_order(|| Ok(paths.next()), read, keep)?;

        let column = match &shape {
            Shape::Stranded { chosen, .. } => {
                Some(strand::choose(&parts, *chosen, notes)? as usize)
            }
            Shape::Estimates(_) => Some(0),
            _ => None,
        };
        let widths = parts.iter().map(|part| column.map_or(part.columns.len(), |_| 1)).collect();
        let samples = parts.iter().flat_map(|part| part.columns.clone()).collect();
        let mut counts =
            Counts { annotation, ..Counts::new(genes, samples, side_by_side(&parts, column)?) };
        match &shape {
            Shape::Estimates(own) => {
                estimates::complete(&mut counts, &parts, own, assignment, reader, notes)?
            }
            Shape::Stranded { .. } => {}
            _ => notes.state(format!("Joined {} files by gene id.", parts.len())),
        }
        let shape = if let Shape::Long(_) = shape { Shape::Wide(Wide::default()) } else { shape };
        Ok((counts, widths, shape))
    }
}

/// One file's genes, with all its columns of counts, or those that its program always writes.
fn load(mut input: Input, shape: &Shape, reader: &Reader, notes: &mut Notes) -> Result<Counts> {
    let (id, columns) = match *shape {
        Shape::Wide(shape) => return Ok(wide::read(input, shape, reader, notes)?.counts),
        Shape::Long(_) => return Ok(wide::read(input, Wide::default(), reader, notes)?.counts),
        Shape::Stranded { id, columns, .. } => (id, columns),
        Shape::Estimates(own) => (own.id, own.columns),
    };
    // Other numbers, such as the GDC's TPM, belong to this sample and not to the gene.
    let describes = |kind: &Kind| *kind == Kind::Text && matches!(shape, Shape::Stranded { .. });
    input.kinds.iter_mut().filter(|kind| !describes(kind)).for_each(|kind| *kind = Kind::Ignored);
    let chosen = Selection { names: pick(&input.header, &columns), places: columns.into() };
    let id = reader.gene_column(&input)?.unwrap_or(id);
    let mut counts = wide::load(input, id, chosen, reader, notes)?;
    if let Shape::Estimates(own) = shape {
        let lengths = counts.values.values_mut().iter_mut().skip(2).step_by(3);
        lengths.for_each(|length| *length = length.max(own.least_length));
    }
    Ok(counts)
}

/// Reads files whose samples are named by their paths, or else by their own headers.
pub fn read(paths: &[PathBuf], reader: &Reader, notes: &mut Notes) -> Result<(Found, Shape)> {
    let labels: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let resolve =
        |path: &PathBuf| path.canonicalize().unwrap_or(path.clone()).display().to_string();
    if let Some(twice) = repeated(&Vec::from_iter(paths.iter().map(resolve))) {
        refuse!("{twice} is given twice; name each file once");
    }
    let names = sample_names(&labels);
    let Some(sheet) = reader.sheet else {
        let (mut counts, widths, shape) = Files::open(paths, reader)?.bind(reader, notes)?;
        if widths.iter().all(|&width| width == 1) {
            notes.state(format!(
                "Samples were named by their paths, as '{}' for {}.",
                names[0], labels[0]
            ));
            counts.samples = names;
        } else if let Some(twice) = repeated(&counts.samples) {
            refuse!(
                "more than one of the files has a column named '{twice}'; give each sample its own name"
            );
        }
        return Ok((Found::new(counts), shape));
    };
    let mismatch = match sheet.select(&labels, "the files given", notes) {
        Ok(chosen) => {
            let (left_out, paths) = (chosen.left_out(&names), pick(paths, &chosen.places));
            let (found, shape) =
                Files::open(&paths, reader)?.read_named(chosen.names, reader, notes)?;
            return Ok((Found { left_out, ..found }, shape));
        }
        Err(mismatch) => mismatch,
    };
    // The fault lies with the paths if they match the sheet at least as well as the headers do.
    let (files, by_path) = (Files::open(paths, reader)?, sheet.overlap(&labels));
    match (!files.shape.is_one_sample()).then(|| files.bind(reader, notes)) {
        Some(Ok((counts, _, shape))) if by_path < sheet.overlap(&counts.samples).max(1) => {
            let chosen = sheet.select(&counts.samples, "the files given", notes)?;
            Ok((Found::new(counts).select(chosen)?, shape))
        }
        Some(Err(error)) if by_path == 0 || !matches!(error, Error::Input(_)) => Err(error),
        _ => Err(mismatch),
    }
}

/// Reads the files that a column of the sheet names, and sums those of one sample.
pub fn read_listed(
    paths: &[PathBuf],
    names: &[String],
    reader: &Reader,
    notes: &mut Notes,
) -> Result<(Found, Shape)> {
    let (mut found, shape) =
        Files::open(paths, reader)?.read_named(names.to_vec(), reader, notes)?;
    let (firsts, places) = group(names);
    if firsts.len() < names.len() {
        notes.state(format!("The {} files were summed to {} samples.", names.len(), firsts.len()));
        sum_columns(&mut found.counts, pick(names, &firsts), &places)?;
    }
    Ok((found, shape))
}

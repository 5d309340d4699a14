//! Several files, usually one for each sample, joined into one table.

use std::path::PathBuf;

use super::reader::{Found, Part, Reader, SEVERAL, align, side_by_side};
use super::sheet::Selection;
use super::sums::sum_columns;
use super::{estimates, strand, wide};
use crate::base::error::{misuse, refuse};
use crate::base::{group, pick};
use crate::io::decode::input::Input;
use crate::io::decode::plan::{Kind, Wanted};
use crate::io::find::names::{repeated, sample_names};
use crate::io::formats::format::{Estimates, Shape, Wide};
use crate::io::formats::list::recognise;
use crate::io::limits;
use crate::io::options::ReadOptions;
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
    pub fn open(paths: &'a [PathBuf], options: &ReadOptions) -> Result<Self> {
        let mut first = Input::open_file(&paths[0], Wanted::Counts)?;
        Ok(Self { shape: recognise(&mut first, options)?, first, rest: &paths[1..] })
    }

    /// Reads files that hold one sample each, and sums those that have the same name.
    pub fn read_named(self, names: &[String], reader: &mut Reader) -> Result<(Found, Shape)> {
        let (mut counts, widths, shape) = self.bind(reader)?;
        if let Some((name, width)) = names.iter().zip(widths).find(|(_, width)| *width != 1) {
            refuse!(
                [COUNT_COLUMN],
                "the file of '{name}' has {width} columns of counts, where one was expected; choose it with {COUNT_COLUMN}"
            );
        }
        let (firsts, places) = group(names);
        counts.samples = pick(names, &firsts);
        let (files, samples) = (names.len(), firsts.len());
        if samples < files {
            reader.notes.state(format!("The {files} files were summed to {samples} samples."));
            sum_columns(&mut counts, pick(names, &firsts), &places)?;
        }
        Ok((Found::new(counts), shape))
    }

    /// Sets the files' samples side by side, and gives the number that each file had.
    fn bind(self, reader: &mut Reader) -> Result<(Counts, Vec<usize>, Shape)> {
        let (Self { first, shape, rest }, &mut Reader { options, progress, .. }) =
            (self, &mut *reader);
        if !options.sample_names.is_empty() {
            misuse!(
                [SAMPLE_NAMES],
                "{SAMPLE_NAMES} is for one table with no header; the samples of these files are named by their paths, or by a sheet"
            );
        }
        let (name, silent) = (first.name.clone(), progress.silent());
        progress.stage("Reading", rest.len());
        let mut quiet = Reader::new(options, &silent);
        let Counts { genes, samples, values, annotation, .. } = load(first, &shape, &mut quiet)?;
        reader.notes.extend(quiet.notes);
        let assignment = match (&shape, reader.map) {
            (Shape::Estimates(estimates), Some(_)) if estimates.of_genes => misuse!(
                [TX2GENE],
                "{TX2GENE} does not apply to {name}, whose rows are genes; leave it out, or give the files of transcripts"
            ),
            (Shape::Estimates(_), Some(map)) => {
                Some(map.assign(&genes, &name, &mut reader.notes)?)
            }
            _ => None,
        };
        let counted =
            Vec::from_iter((0..genes.len()).filter(|&row| !headings::is_tally(&genes[row])));
        let part = |name, columns, values: Matrix| {
            let totals = values.sum_rows(counted.len(), values.width(), |row| counted[row]);
            let summed = assignment.as_ref().map(|genes| estimates::by_gene(&values, genes));
            Ok::<_, Error>(Part { name, columns, totals, values: summed.unwrap_or(Ok(values))? })
        };
        let mut parts = vec![part(name.clone(), samples, values)?];
        let cells = parts[0].values.values().len().saturating_mul(rest.len() + 1);
        limits::CELLS.check(SEVERAL, cells)?;
        let read = |path| {
            let Files { first: mut input, shape: its_shape, .. } = Files::open(path, options)?;
            let (other, mut quiet) = (input.name.clone(), Reader::new(options, &silent));
            let [one, two] = [&its_shape, &shape].map(Shape::program);
            if one != two {
                refuse!("{other} is from {one}, but {name} is from {two}; give files of one kind");
            } else if shape.is_one_sample() {
                input.kinds.fill(Kind::Ignored);
            }
            let mut counts = load(input, &its_shape, &mut quiet)?;
            if !counts.genes.is_same(&genes) {
                counts.values = align((&name, &genes), (&other, &counts.genes), &counts.values)?;
            }
            Ok((part(other, counts.samples, counts.values)?, quiet.notes.warnings))
        };
        let keep = |(part, warnings): (Part, Vec<String>)| {
            parts.push(part);
            reader.notes.warnings.extend(warnings);
            progress.advance(1)
        };
        let mut paths = rest.chunks(1);
        in_order(|| Ok(paths.next()), read, keep)?;

        let column = match shape {
            Shape::Stranded { chosen, .. } => {
                Some(strand::choose(&parts, chosen, &mut reader.notes)? as usize)
            }
            _ => shape.is_one_sample().then_some(0),
        };
        let widths = parts.iter().map(|part| column.map_or(part.columns.len(), |_| 1)).collect();
        let samples = parts.iter().flat_map(|part| part.columns.clone()).collect();
        let values = side_by_side(&parts, column)?;
        let mut counts = Counts { annotation, ..Counts::new(genes, samples, values) };
        if let Shape::Estimates(shape) = &shape {
            estimates::complete(&mut counts, &parts, shape, assignment, reader)?;
        } else if column.is_none() {
            reader.notes.state(format!("Joined {} files by gene id.", parts.len()));
        }
        let shape = if let Shape::Long(_) = shape { Shape::Wide(Wide::default()) } else { shape };
        Ok((counts, widths, shape))
    }
}

/// One file's genes, with all its columns of counts, or those that its program always writes.
fn load(mut input: Input, shape: &Shape, reader: &mut Reader) -> Result<Counts> {
    let (id, columns) = match *shape {
        Shape::Wide(shape) => return Ok(wide::read(input, shape, reader)?.counts),
        Shape::Long(_) => return Ok(wide::read(input, Wide::default(), reader)?.counts),
        Shape::Stranded { id, columns, .. } | Shape::Estimates(Estimates { id, columns, .. }) => {
            (id, columns)
        }
    };
    // Other numbers, such as the GDC's TPM, belong to this sample and not to the gene.
    let (is_stranded, is_for_usage) =
        (matches!(shape, Shape::Stranded { .. }), reader.options.is_for_usage());
    for (kind, name) in input.kinds.iter_mut().zip(&input.header) {
        let describes = *kind == Kind::Text && is_stranded || is_for_usage && name == "gene_id";
        *kind = if describes { *kind } else { Kind::Ignored };
    }
    let chosen = Selection { names: pick(&input.header, &columns), places: columns.into() };
    let id = reader.options.gene_column_of(&input)?.unwrap_or(id);
    let mut counts = wide::load(input, id, chosen, reader)?;
    if let Shape::Estimates(estimates) = shape {
        let lengths = counts.values.values_mut().iter_mut().skip(2).step_by(3);
        lengths.for_each(|length| *length = length.max(estimates.least_length));
    }
    Ok(counts)
}

/// Reads files whose samples are named by their paths, or else by their own headers.
pub fn read(paths: &[PathBuf], reader: &mut Reader) -> Result<(Found, Shape)> {
    let labels: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let resolved = paths.iter().map(|path| path.canonicalize().unwrap_or(path.clone()));
    if let Some(twice) = repeated(&Vec::from_iter(resolved.map(|path| path.display().to_string())))
    {
        refuse!("{twice} is given twice; name each file once");
    }
    let (names, options) = (sample_names(&labels), reader.options);
    let Some(sheet) = reader.sheet else {
        let (mut counts, widths, shape) = Files::open(paths, options)?.bind(reader)?;
        if widths.iter().all(|&width| width == 1) {
            let (name, path) = (&names[0], &labels[0]);
            let note = format!("Samples were named by their paths, as '{name}' for {path}.");
            reader.notes.state(note);
            counts.samples = names;
        } else if let Some(twice) = repeated(&counts.samples) {
            refuse!("several files have a column named '{twice}'; give each sample its own name");
        }
        return Ok((Found::new(counts), shape));
    };
    let mismatch = match sheet.select(&labels, "the files given", &mut reader.notes) {
        Ok(chosen) => {
            let paths = pick(paths, &chosen.places);
            let (found, shape) = Files::open(&paths, options)?.read_named(&chosen.names, reader)?;
            return Ok((Found { left_out: chosen.left_out(&names), ..found }, shape));
        }
        Err(mismatch) => mismatch,
    };
    // The fault lies with the paths if they match the sheet at least as well as the headers do.
    let (files, by_path) = (Files::open(paths, options)?, sheet.overlap(&labels));
    match (!files.shape.is_one_sample()).then(|| files.bind(reader)) {
        Some(Ok((counts, _, shape))) if by_path < sheet.overlap(&counts.samples).max(1) => {
            Ok((Found::new(counts).listed("the files given", reader)?, shape))
        }
        Some(Err(error)) if by_path == 0 || !matches!(error, Error::Input(_)) => Err(error),
        _ => Err(mismatch),
    }
}

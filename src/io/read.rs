//! Takes the steps of reading in turn.

use std::path::PathBuf;
use std::slice::from_ref;
use std::sync::Arc;

use super::annotation::columns::Annotation;
use super::check::{gaps, ids, scale, tags, totals};
use super::decode::input::{Input, read_text_table};
use super::decode::plan::Wanted;
use super::decode::source::{AnnData, Source};
use super::find::names::{alignment_names, sample_names};
use super::formats::choose::{CountFiles, choose};
use super::formats::format::{Shape, Wide};
use super::formats::h5ad;
use super::formats::list::recognise;
use super::join::cells::plan::Plan;
use super::join::cells::{anndata, libraries};
use super::join::files::{self, Files};
use super::join::long::Long;
use super::join::reader::{Found, Reader, SEVERAL};
use super::join::sheet::Samples;
use super::join::transcripts::TranscriptMap;
use super::join::{estimates, parts, sums, wide};
use super::options::{LengthCorrection, ReadOptions};
use crate::base::error::{misuse, refuse};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::base::{memory, option};
use crate::study::{Counts, Sheet, Study};
use crate::{Error, Result, Table};

/// Counts joined to the sheet by name, and single cells summed to samples. Without a sheet, the
/// study's sheet has only what came with the counts.
pub fn read_study(
    counts: &Source,
    samples: Option<&Source>,
    options: &ReadOptions,
    progress: &Progress,
) -> Result<Study> {
    let (reading, contents) = Reading::start(counts, samples, Reader::new(options, progress))?;
    reading.whole(contents, progress).inspect(|study| progress.warn(&study.warnings))
}

/// What the counts turned out to be.
pub enum Contents {
    /// With the plan of their sums, if they were made of cells.
    Samples(Found, Option<Box<Plan>>),
    Long(Long),
}

/// Where the counts came from.
enum Origin {
    Table(Shape),
    /// An AnnData whose rows are samples.
    AnnData(Arc<dyn AnnData>),
    Cells,
}

/// The counts as the first four steps leave them, with what messages call them.
type Joined = (String, Origin, Contents);

/// All that is known of the input apart from the counts themselves.
pub struct Reading {
    name: String,
    origin: Origin,
    options: ReadOptions,
    pub sheet: Option<Samples>,
    map: Option<TranscriptMap>,
    lengths: Option<(String, Counts)>,
    annotation: Option<Annotation>,
    variability: Option<Arc<Table>>,
    notes: Notes,
    pub files: Vec<PathBuf>,
}

impl Reading {
    pub fn start(
        counts: &Source,
        sheet: Option<&Source>,
        base: Reader,
    ) -> Result<(Self, Contents)> {
        let Reader { options, progress, .. } = base;
        let ReadOptions { tx2gene, effective_lengths, annotation, variability, barcodes, .. } =
            options;
        let others =
            [tx2gene, effective_lengths, annotation, variability, barcodes].into_iter().flatten();
        let mut files =
            Vec::from_iter(sheet.into_iter().chain(others).flat_map(Source::paths).cloned());
        if files.iter().chain(counts.paths()).filter(|path| path.as_os_str() == "-").count() > 1 {
            misuse!("only one input can come from standard input");
        }
        let mut notes = Notes { facts: options.earlier_notes.clone(), ..Notes::default() };
        let key = options.sample_column.as_deref();
        let sheet = sheet.map(|file| Samples::read(file, key, &mut notes, progress)).transpose()?;
        let map = tx2gene.as_ref().map(|map| TranscriptMap::read(map, progress)).transpose()?;
        let summing = map.as_ref().filter(|_| !options.is_for_usage());
        let mut reader = Reader { sheet: sheet.as_ref(), map: summing, notes, ..base };
        let (name, origin, contents) = join(counts, &mut files, &mut reader)?;
        check_options(&reader, &name, &origin)?;
        let read_lengths = |source| {
            let input = Input::open(source, "the effective lengths", Wanted::Counts)?;
            let plain = ReadOptions { decimal: options.decimal, ..ReadOptions::default() };
            let (name, mut reader) = (input.name.clone(), Reader::new(&plain, progress));
            Ok((name, wide::read(input, Wide::default(), &mut reader)?.counts))
        };
        let annotation = annotation.as_ref().map(|file| Annotation::read(file, progress));
        let reading = Self {
            lengths: effective_lengths.as_ref().map(read_lengths).transpose()?,
            annotation: annotation.transpose()?,
            variability: variability.as_ref().map(read_text_table).transpose()?.map(Arc::new),
            options: options.clone(),
            notes: reader.notes,
            name,
            origin,
            sheet,
            map,
            files,
        };
        Ok((reading, contents))
    }

    /// A reader that goes on from the notes so far.
    pub fn resume<'a>(&'a self, sheet: Option<&'a Samples>, progress: &'a Progress) -> Reader<'a> {
        Reader { sheet, notes: self.notes.clone(), ..Reader::new(&self.options, progress) }
    }

    pub fn whole(&self, contents: Contents, progress: &Progress) -> Result<Study> {
        let mut reader = self.resume(self.sheet.as_ref(), progress);
        match contents {
            Contents::Samples(found, None) => self.finish(found, reader),
            Contents::Samples(found, Some(plan)) => {
                let study = self.finish(found, self.resume(None, progress))?;
                Ok(plan.account(&Vec::from_iter(0..plan.sizes.len()), study))
            }
            Contents::Long(long) => {
                let mut rows = memory::try_with_capacity(long.height() as usize)?;
                rows.extend(0..long.height());
                self.finish(long.pivot(&rows, &mut reader)?, reader)
            }
        }
    }

    /// Checks the counts, and gives them their sheet and what is known of their genes.
    pub fn finish(&self, found: Found, mut reader: Reader) -> Result<Study> {
        let Found { mut counts, left_out, own_sheet } = found;
        self.check(&mut counts, &mut reader)?;
        let notes = &mut reader.notes;
        if let Some(names) = alignment_names(&counts.samples).filter(|_| reader.sheet.is_none()) {
            let (name, file) = (&names[0], &counts.samples[0]);
            notes.state(format!("Samples were named after their files, as '{name}' for '{file}'."));
            counts.samples = names;
        }
        let mut sheet = match reader.sheet {
            Some(sheet) => sheet.sheet_of(&counts.samples, notes),
            None => Sheet::new(counts.samples.clone(), Vec::new()),
        };
        own_sheet.into_iter().for_each(|more| sheet.extend(more));
        if !self.options.sum_by.is_empty() && !matches!(self.origin, Origin::Cells) {
            sheet = sums::sum_by(&mut counts, &sheet, &mut reader)?;
        }
        if let Some(annotation) = &self.annotation {
            let parents = counts.parent_genes().filter(|_| self.options.is_for_usage());
            let genes = parents.unwrap_or(&counts.genes).clone();
            annotation.attach(&genes, &mut counts, &mut reader.notes)?;
        }
        let (files, variability) = (self.files.clone(), self.variability.clone());
        let Notes { warnings, facts: notes } = reader.notes;
        Ok(Study { left_out, notes, warnings, files, variability, ..Study::new(counts, sheet) }
            .without_folders())
    }

    fn check(&self, counts: &mut Counts, reader: &mut Reader) -> Result<()> {
        let (Self { name, origin, options, .. }, notes) = (self, &mut reader.notes);
        let (wide, is_estimated) = (origin.wide(), origin.is_estimated());
        if !matches!(origin, Origin::Table(_)) {
            gaps::leave_out_unknown(counts, name, notes)?;
        }
        totals::leave_out(counts, name, notes)?;
        match origin {
            Origin::Cells => gaps::name_silent(counts, notes),
            Origin::Table(shape) if shape.is_one_sample() => {}
            _ if options.assume_counts => {}
            _ => scale::check(counts, name, wide.length_corrected, notes)
                .map_err(|error| self.advise(error))?,
        }
        let map = self.map.as_ref().filter(|_| options.is_for_usage() || !is_estimated);
        let assignment = map.map(|map| map.assign(&counts.genes, name, notes)).transpose()?;
        if options.is_for_usage() {
            parts::name_genes(counts, assignment, notes);
        } else if let Some(assignment) = assignment {
            let summed = sums::sum_rows(counts, assignment.genes.clone(), &assignment.places)?;
            let [mapped, all] = [&summed, counts].map(|table| table.values.values().iter().sum());
            assignment.report("were summed to", mapped, all, notes);
            *counts = Counts { annotation: assignment.annotation, ..summed };
        }
        ids::check(counts, name, wide.rows_overlap, reader)?;
        let notes = &mut reader.notes;
        match (&counts.lengths, options.length_correction) {
            (Some(lengths), None) if tags::ignore_length(&counts.values, lengths) => {
                notes.state("The counts do not rise with length, as with 3'-tag data, so no length correction was made; --length-correction offset makes one.");
                counts.lengths = None;
            }
            (Some(_), _) => notes.state("Changes in transcript length are corrected by offsets; for 3'-tag data use --length-correction off."),
            (None, Some(LengthCorrection::Off)) if is_estimated => notes.state("No length correction was made."),
            _ => {}
        }
        if let Some((source, lengths)) = &self.lengths {
            counts.lengths = Some(estimates::align_lengths(counts, source, lengths)?);
            notes.state(format!("Changes in length are corrected by offsets from {source}."));
        }
        Ok(())
    }

    /// Adds to a refusal of the values which layers of an AnnData do hold counts.
    fn advise(&self, mut error: Error) -> Error {
        if let (Origin::AnnData(data), Error::Input(message)) = (&self.origin, &mut error)
            && let Some(advice) = anndata::other_layers(&**data, &self.options)
        {
            message.text += &format!(". {advice}");
            message.options.extend(advice.options);
        }
        error
    }
}

impl Origin {
    fn wide(&self) -> Wide {
        if let Self::Table(Shape::Wide(wide)) = self { *wide } else { Wide::default() }
    }

    fn is_estimated(&self) -> bool {
        matches!(self, Self::Table(Shape::Estimates(_)))
    }
}

/// Finds and reads the counts, and adds their paths to `files`.
fn join(source: &Source, files: &mut Vec<PathBuf>, reader: &mut Reader) -> Result<Joined> {
    let is_listed = matches!(source, Source::Paths(paths) if paths.is_empty());
    if !is_listed && reader.options.path_column.is_some() {
        misuse!([PATH_COLUMN], "{PATH_COLUMN} takes the place of the counts; give only one")
    }
    let data: Option<Arc<dyn AnnData>> = match source {
        Source::Frame(_) => return join_table(source, reader),
        Source::AnnData(data) => Some(data.clone()),
        Source::Paths(paths) => h5ad::open(paths)?.map(|file| Arc::new(file) as _),
    };
    if let Some(data) = data {
        files.extend_from_slice(source.paths());
        let (name, (found, plan)) = (data.name().into(), anndata::read(&*data, reader)?);
        let origin = if plan.is_some() { Origin::Cells } else { Origin::AnnData(data) };
        return Ok((name, origin, Contents::Samples(found, plan)));
    }
    let (CountFiles { tables, matrices }, listed) = match is_listed {
        true => listed_files(files, reader).map(|(chosen, names)| (chosen, Some(names)))?,
        false => (choose(source.paths(), files, reader.options, &mut reader.notes)?, None),
    };
    files.extend(matrices.iter().flat_map(|claim| &claim.files).flatten().chain(&tables).cloned());
    let (found, shape) = match (&tables[..], &matrices[..], &listed) {
        ([], [], _) => refuse!("no count files were found; name the files themselves"),
        ([table, ..], [_, ..], _) => {
            refuse!("{} holds no matrix of single cells, as the other inputs do", table.display())
        }
        ([], ..) => {
            let (found, plan) = libraries::read(&matrices, listed.as_deref(), reader)?;
            return Ok((SEVERAL.into(), Origin::Cells, Contents::Samples(found, plan)));
        }
        (.., Some(names)) => Files::open(&tables, reader.options)?.read_named(names, reader)?,
        ([_], ..) => return join_table(&Source::Paths(tables), reader),
        _ => files::read(&tables, reader)?,
    };
    Ok((SEVERAL.into(), Origin::Table(shape), Contents::Samples(found, None)))
}

/// The files that a column of the sheet names, and the sample of each.
fn listed_files(others: &[PathBuf], reader: &mut Reader) -> Result<(CountFiles, Vec<String>)> {
    let Reader { options, sheet: Some(sheet), notes, .. } = reader else {
        misuse!("give the counts: a table, per-sample files, or a folder of them")
    };
    let (mut all, mut names) = (CountFiles::default(), Vec::new());
    for (sample, path) in sheet.files(options.path_column.as_deref(), notes)? {
        // The first folder speaks for the others.
        let notes = if names.is_empty() { &mut *notes } else { &mut Notes::default() };
        let CountFiles { tables, matrices } = choose(from_ref(&path), others, options, notes)?;
        if tables.len() + matrices.len() != 1 {
            let path = path.display();
            refuse!("the folder of '{sample}', {path}, holds several count files; name one");
        }
        all.tables.extend(tables);
        all.matrices.extend(matrices);
        names.push(sample);
    }
    Ok((all, names))
}

/// Reads counts that are all in one file or frame.
fn join_table(source: &Source, reader: &mut Reader) -> Result<Joined> {
    let mut input = Input::open(source, "the count table", Wanted::Counts)?;
    let (name, shape) = (input.name.clone(), recognise(&mut input, reader.options)?);
    let (origin, notes) = (Origin::Table(shape.clone()), &mut reader.notes);
    let described = origin.wide().described.or(input.format).filter(|_| !shape.is_one_sample());
    notes.facts.extend(described.map(|format| format!("Read {name} as {format}.")));
    let contents = match shape {
        Shape::Wide(wide) => Contents::Samples(wide::read(input, wide, reader)?, None),
        Shape::Long(roles) => Contents::Long(Long::read(input, &roles, reader)?),
        _ => {
            let names = match reader.sheet {
                Some(sheet) => sheet.select(from_ref(&name), "the one file given", notes)?.names,
                None => sample_names(from_ref(&name)),
            };
            let files = Files { first: input, shape, rest: &[] };
            Contents::Samples(files.read_named(&names, reader)?.0, None)
        }
    };
    Ok((name, origin, contents))
}

/// An option that does not apply is an error, not ignored.
fn check_options(reader: &Reader, name: &str, origin: &Origin) -> Result<()> {
    use option::*;
    let (given, is_table) = (reader.options, matches!(origin, Origin::Table(_)));
    let is_long = matches!(origin, Origin::Table(Shape::Long(_)));
    let is_wide = matches!(origin, Origin::Table(Shape::Wide(_)));
    let is_stranded = matches!(origin, Origin::Table(Shape::Stranded { .. }));
    let (is_estimated, lengths) = (origin.is_estimated(), given.effective_lengths.is_some());
    let is_corrected = is_estimated || origin.wide().length_corrected;
    let has_names = is_long || reader.sheet.is_some();
    let corrects = given.length_correction.is_some_and(|correction| match correction {
        LengthCorrection::Off => lengths,
        LengthCorrection::Offset => !lengths,
        _ => true,
    });
    for (option, is_misfit, purpose) in [
        (STRAND, given.strand.is_some() && !is_stranded, "STAR and GDC counts"),
        (LENGTH_CORRECTION, corrects && !is_estimated, "Salmon, kallisto and RSEM output"),
        (EFFECTIVE_LENGTHS, lengths && is_corrected, "counts that have no length correction yet"),
        (IGNORE_BOOTSTRAPS, given.ignore_bootstraps && !is_estimated, "Salmon and kallisto output"),
        (ABSENT_AS_ZERO, given.absent_as_zero && !is_long, "long tables"),
        (SAMPLE_COLUMN, given.sample_column.is_some() && !has_names, "sheets and long tables"),
        (SAMPLE_NAMES, !given.sample_names.is_empty() && !is_wide, "a table with no header"),
        (COUNT_COLUMN, given.count_column.is_some() && !is_table, "tables"),
        (LAYER, given.layer.is_some() && (is_table || name == SEVERAL), "AnnData"),
        (MIN_CELLS, given.min_cells.is_some() && is_table, "single cells"),
        (BARCODES, given.barcodes.is_some() && is_table, "single cells"),
    ] {
        if is_misfit {
            misuse!(about(option), "{option} does not apply to {name}; it is for {purpose}");
        }
    }
    Ok(())
}

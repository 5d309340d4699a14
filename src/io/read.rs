//! Takes the steps of reading in turn.

use std::path::PathBuf;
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
use super::join::reader::{Found, Reader};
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

const SEVERAL: &str = "the set of files";

/// Counts joined to the sheet by name, and single cells summed to samples. Without a sheet, the
/// study's sheet has only what came with the counts.
pub fn read_study(
    counts: &Source,
    samples: Option<&Source>,
    options: &ReadOptions,
    progress: &Progress,
) -> Result<Study> {
    let (reading, contents) = Reading::start(counts, samples, options, &[], progress)?;
    reading.whole(contents, progress).inspect(|study| progress.warn(&study.warnings))
}

/// What the counts turned out to be.
pub enum Contents {
    Samples(Found),
    Sums(Found, Plan),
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
        samples: Option<&Source>,
        options: &ReadOptions,
        by: &[String],
        progress: &Progress,
    ) -> Result<(Self, Contents)> {
        let ReadOptions { tx2gene, effective_lengths, annotation, variability, barcodes, .. } =
            options;
        let others =
            [tx2gene, effective_lengths, annotation, variability, barcodes].into_iter().flatten();
        let mut files =
            Vec::from_iter(samples.into_iter().chain(others).flat_map(Source::paths).cloned());
        if files.iter().chain(counts.paths()).filter(|path| path.as_os_str() == "-").count() > 1 {
            misuse!("only one input can come from standard input");
        }
        let mut notes = Notes { facts: options.earlier_notes.clone(), ..Notes::default() };
        let sheet =
            samples.map(|own| Samples::read(own, options, &mut notes, progress)).transpose()?;
        let map = tx2gene.as_ref().map(|own| TranscriptMap::read(own, progress)).transpose()?;
        let summing = map.as_ref().filter(|_| !options.is_for_usage());
        let reader = Reader { options, sheet: sheet.as_ref(), map: summing, by, progress };
        let (name, origin, contents) = join(counts, &reader, &mut files, &mut notes)?;
        check_options(&reader, &name, &origin)?;
        let read_lengths = |source| {
            let input = Input::open(source, "the effective lengths", Wanted::Counts)?;
            let options = &ReadOptions { decimal: options.decimal, ..ReadOptions::default() };
            let (name, plain) = (input.name.clone(), Reader { options, sheet: None, ..reader });
            Ok((name, wide::read(input, Wide::default(), &plain, &mut Notes::default())?.counts))
        };
        let lengths = effective_lengths.as_ref().map(read_lengths).transpose()?;
        let annotation =
            annotation.as_ref().map(|own| Annotation::read(own, progress)).transpose()?;
        let variability = variability.as_ref().map(read_text_table).transpose()?.map(Arc::new);
        let options = options.clone();
        Ok((
            Self {
                name,
                origin,
                options,
                sheet,
                map,
                lengths,
                annotation,
                variability,
                notes,
                files,
            },
            contents,
        ))
    }

    pub fn whole(&self, contents: Contents, progress: &Progress) -> Result<Study> {
        match contents {
            Contents::Samples(found) => self.finish(found, self.sheet.as_ref(), Notes::default()),
            Contents::Sums(found, plan) => {
                let study = self.finish(found, None, Notes::default())?;
                Ok(plan.account(&Vec::from_iter(0..plan.sizes.len()), study))
            }
            Contents::Long(long) => {
                let mut rows = memory::try_with_capacity(long.height() as usize)?;
                rows.extend(0..long.height());
                self.pivot(&long, &rows, self.sheet.as_ref(), progress)
            }
        }
    }

    /// The study in these rows of a long table.
    pub fn pivot(
        &self,
        long: &Long,
        rows: &[u32],
        sheet: Option<&Samples>,
        progress: &Progress,
    ) -> Result<Study> {
        let (options, mut notes) = (&self.options, Notes::default());
        let mut found =
            long.pivot(rows, &Reader { options, sheet, map: None, by: &[], progress }, &mut notes)?;
        if let Some(sheet) = sheet {
            let chosen = sheet.select(&found.counts.samples, &self.name, &mut notes)?;
            found = found.select(chosen)?;
        }
        self.finish(found, sheet, notes)
    }

    /// Checks the counts, and gives them their sheet and what is known of their genes.
    pub fn finish(&self, found: Found, sheet: Option<&Samples>, more: Notes) -> Result<Study> {
        let (Found { mut counts, left_out, own_sheet }, mut notes) = (found, self.notes.clone());
        notes.extend(more);
        self.check(&mut counts, &mut notes)?;
        if let Some(names) = sheet.is_none().then(|| alignment_names(&counts.samples)).flatten() {
            let (short, long) = (&names[0], &counts.samples[0]);
            notes
                .state(format!("Samples were named after their files, as '{short}' for '{long}'."));
            counts.samples = names;
        }
        let mut sheet = match sheet {
            Some(sheet) => sheet.sheet_of(&counts.samples, &mut notes),
            None => Sheet::new(counts.samples.clone(), Vec::new()),
        };
        own_sheet.into_iter().for_each(|own| sheet.extend(own));
        if !self.options.sum_by.is_empty() && !matches!(self.origin, Origin::Cells) {
            sheet = sums::sum_by(&mut counts, &sheet, &self.options.sum_by, &mut notes)?;
        }
        let described = counts
            .parent_genes()
            .filter(|_| self.options.is_for_usage())
            .unwrap_or(&counts.genes)
            .clone();
        self.annotation
            .iter()
            .try_for_each(|own| own.attach(&described, &mut counts, &mut notes))?;
        let (files, variability) = (self.files.clone(), self.variability.clone());
        let Notes { warnings, facts: notes } = notes;
        Ok(Study { left_out, notes, warnings, files, variability, ..Study::new(counts, sheet) }
            .without_folders())
    }

    fn check(&self, counts: &mut Counts, notes: &mut Notes) -> Result<()> {
        let Self { name, origin, options, .. } = self;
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
                .map_err(|own| self.advise(own))?,
        }
        if options.is_for_usage() {
            parts::name_genes(counts, self.map.as_ref(), name, notes)?;
        } else if let Some(map) = self.map.as_ref().filter(|_| !is_estimated) {
            let assignment = map.assign(&counts.genes, name, notes)?;
            let summed = sums::sum_rows(counts, assignment.genes.clone(), &assignment.places)?;
            let [mapped, all] = [&summed, counts].map(|own| own.values.values().iter().sum());
            assignment.report("were summed to", mapped, all, notes);
            *counts = Counts { annotation: assignment.annotation, ..summed };
        }
        ids::check(counts, name, options.sum_duplicates, wide.rows_overlap, notes)?;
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
fn join(
    source: &Source,
    reader: &Reader,
    files: &mut Vec<PathBuf>,
    notes: &mut Notes,
) -> Result<Joined> {
    let is_listed = matches!(source, Source::Paths(paths) if paths.is_empty());
    if !is_listed && reader.options.path_column.is_some() {
        misuse!([PATH_COLUMN], "{PATH_COLUMN} takes the place of the counts; give only one")
    }
    let data: Option<Arc<dyn AnnData>> = match source {
        Source::Frame(_) => return join_table(source, reader, notes),
        Source::AnnData(data) => Some(data.clone()),
        Source::Paths(paths) => h5ad::open(paths)?.map(|own| Arc::new(own) as _),
    };
    if let Some(data) = data {
        files.extend_from_slice(source.paths());
        return Ok(match anndata::read(&*data, reader, notes)? {
            (found, Some(plan)) => (data.name().into(), Origin::Cells, Contents::Sums(found, plan)),
            (found, None) => (data.name().into(), Origin::AnnData(data), Contents::Samples(found)),
        });
    }
    let (CountFiles { tables, matrices }, listed) = match is_listed {
        true => listed_files(reader, files, notes).map(|(chosen, names)| (chosen, Some(names)))?,
        false => (choose(source.paths(), files, reader.options, notes)?, None),
    };
    files
        .extend(tables.iter().chain(matrices.iter().flat_map(|own| &own.files).flatten()).cloned());
    let (found, shape) = match (&tables[..], &matrices[..], &listed) {
        ([], [], _) => refuse!("no count files were found; name the files themselves"),
        ([table, ..], [_, ..], _) => {
            refuse!("{} holds no matrix of single cells, as the other inputs do", table.display())
        }
        ([], ..) => {
            let (found, plan) = libraries::read(&matrices, listed.as_deref(), reader, notes)?;
            return Ok((SEVERAL.into(), Origin::Cells, Contents::Sums(found, plan)));
        }
        (.., Some(names)) => files::read_listed(&tables, names, reader, notes)?,
        ([_], ..) => return join_table(&Source::Paths(tables), reader, notes),
        _ => files::read(&tables, reader, notes)?,
    };
    Ok((SEVERAL.into(), Origin::Table(shape), Contents::Samples(found)))
}

/// The files that a column of the sheet names, and the sample of each.
fn listed_files(
    reader: &Reader,
    others: &[PathBuf],
    notes: &mut Notes,
) -> Result<(CountFiles, Vec<String>)> {
    let Some(sheet) = reader.sheet else {
        misuse!("give the counts: a table, per-sample files, or a folder of them")
    };
    let (mut all, mut names) = (CountFiles::default(), Vec::new());
    for (sample, path) in sheet.files(reader.options.path_column.as_deref(), notes)? {
        // The first folder speaks for the others.
        let notes = if names.is_empty() { &mut *notes } else { &mut Notes::default() };
        let own = choose(std::slice::from_ref(&path), others, reader.options, notes)?;
        if own.tables.len() + own.matrices.len() != 1 {
            refuse!(
                "the folder of '{sample}', {}, holds several count files; name one",
                path.display()
            );
        }
        all.tables.extend(own.tables);
        all.matrices.extend(own.matrices);
        names.push(sample);
    }
    Ok((all, names))
}

/// Reads counts that are all in one file or frame.
fn join_table(source: &Source, reader: &Reader, notes: &mut Notes) -> Result<Joined> {
    let mut input = Input::open(source, "the count table", Wanted::Counts)?;
    let (name, shape) = (input.name.clone(), recognise(&mut input, reader.options)?);
    let origin = Origin::Table(shape.clone());
    let described = origin.wide().described.or(input.format()).filter(|_| !shape.is_one_sample());
    notes.facts.extend(described.map(|format| format!("Read {name} as {format}.")));
    let contents = match shape {
        Shape::Wide(wide) => Contents::Samples(wide::read(input, wide, reader, notes)?),
        Shape::Long(roles) => Contents::Long(Long::read(input, &roles, reader, notes)?),
        _ => {
            let names = match (reader.sheet, std::slice::from_ref(&name)) {
                (Some(sheet), path) => sheet.select(path, "the one file given", notes)?.names,
                (None, path) => sample_names(path),
            };
            let files = Files { first: input, shape, rest: &[] };
            Contents::Samples(files.read_named(names, reader, notes)?.0)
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
    let corrects = given.length_correction.is_some_and(|own| match own {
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

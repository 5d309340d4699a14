//! A table with one column for each sample, or one row for each.

use super::columns::{self, Holds};
use super::reader::{Found, Reader};
use super::sheet::Selection;
use crate::base::error::{message, misuse, quoted, refuse};
use crate::base::notes::Notes;
use crate::base::{group, option, pick};
use crate::io::decode::input::Input;
use crate::io::decode::plan::Kind;
use crate::io::find::names::{repeated, sample_names};
use crate::io::formats::format::Wide;
use crate::study::numbers::{is_count, is_missing, is_number};
use crate::study::{Counts, Decimal, headings};
use crate::{Column, Error, Matrix, Result, Table, Texts};

const MOST_CHROMOSOMES: f64 = 100.0;

/// A table's columns by what they hold.
struct Columns {
    id: usize,
    /// Those that a sheet may name as samples.
    candidates: Vec<usize>,
    /// Those that are samples unless a sheet says otherwise.
    counts: Vec<usize>,
    /// Those in other units, or of other counts than were asked for.
    unwanted: Vec<usize>,
}

impl Columns {
    fn new(input: &Input, shape: Wide, reader: &Reader) -> Result<Self> {
        let (Input { header, kinds, .. }, &Reader { options, sheet, .. }) = (input, reader);
        let id = options.gene_column_of(input)?.unwrap_or_else(|| id_column(input));
        let listed = |name: &String| sheet.is_some_and(|sheet| sheet.row_names().contains(name));
        let may_be_sample = |name: &String| !headings::is_annotation(name) || listed(name);
        let mut candidates = Vec::from_iter(shape.first_sample..header.len());
        candidates.retain(|&at| at != id && input.is_usable(at) && may_be_sample(&header[at]));
        let mut counts = candidates.clone();
        counts.retain(|&column| kinds[column] != Kind::Text);
        let mut unwanted = Vec::new();
        if options.count_column.is_some() {
            candidates = named_counts(input, &counts, &options.count_column)?;
            unwanted = std::mem::replace(&mut counts, candidates.clone());
            unwanted.retain(|column| !counts.contains(column));
        } else if counts.len() > sheet.map_or(1, |sheet| sheet.names().len()) {
            let first = input.first_numbers(&counts, options.decimal)?;
            let holds = columns::judge(&pick(header, &counts), &first, options.assume_counts);
            // The first rows may be unlike the rest, so annotation is judged again on all rows.
            // Only what may not load as counts must go now: chromosomes, and columns with gaps.
            let several = holds.iter().filter(|&&held| held == Holds::Counts).count() > 1;
            let waits = |cells: Vec<f64>| {
                let loads = cells.iter().all(|&cell| is_count(cell));
                several
                    && sheet.is_none()
                    && loads
                    && cells.iter().any(|&cell| cell > MOST_CHROMOSOMES)
            };
            for (place, column) in std::mem::take(&mut counts).into_iter().enumerate() {
                match holds[place] {
                    Holds::Counts => counts.push(column),
                    Holds::Annotation if waits(first.column(place)) => counts.push(column),
                    Holds::OtherUnit => unwanted.push(column),
                    _ => {}
                }
            }
        }
        Ok(Self { id, candidates, counts, unwanted })
    }
}

/// The column of this name, or else those whose names hold it, as `c1 unique reads` holds `unique`.
fn named_counts(input: &Input, numeric: &[usize], name: &Option<String>) -> Result<Vec<usize>> {
    let spaced = |name: &str| format!(" {} ", headings::words(name).join(" "));
    let (mut holders, words) = (numeric.to_vec(), spaced(name.as_deref().unwrap_or_default()));
    holders.retain(|&column| spaced(&input.header[column]).contains(&words));
    match input.named(name, option::COUNT_COLUMN) {
        Err(_) if !holders.is_empty() => Ok(holders),
        column => column.map(Vec::from_iter),
    }
}

/// Refuses a table that counts one sample in two ways, such as all reads and unique ones.
fn check_one_measure(name: &str, columns: &[String]) -> Result<()> {
    let counted = columns.iter().filter_map(|column| Some((column, headings::counted(column)?)));
    let (columns, samples): (Vec<_>, Vec<_>) = counted.unzip();
    let Some(twice) = repeated(&samples) else { return Ok(()) };
    let rivals = columns.iter().zip(&samples).filter(|(_, sample)| *sample == twice);
    refuse!(
        [COUNT_COLUMN],
        "{name} counts one sample in several ways: {}. Choose with {COUNT_COLUMN} and the words that name the kind to use",
        quoted(rivals.map(|(column, _)| column))
    )
}

/// The first column, unless that is plainly something else and another is named for the ids.
fn id_column(input: &Input) -> usize {
    let (header, first) = (&input.header, &input.header[0]);
    let named = headings::find_gene_ids(header);
    let other = match input.kinds[0] {
        _ if headings::accompanies_ids(first) => named,
        _ if input.indexed || headings::names_genes(first) => None,
        Kind::Text => None,
        kind if first.is_empty() => {
            named.or((kind == Kind::Empty && header.len() > 1).then_some(1))
        }
        _ if headings::is_annotation(first) && !headings::is_measure(first) => named,
        _ => {
            let is_text = |&column: &usize| input.kinds[column] == Kind::Text;
            let unnamed = header.iter().position(String::is_empty).filter(is_text);
            let last_text = (0..header.len()).rfind(is_text);
            named.or(headings::find_gene_names(header)).or(unnamed).or(last_text)
        }
    };
    other.unwrap_or(0)
}

/// Names the columns of a table whose first row is data.
///
/// Of more columns of numbers than names, the last are taken, as htseq-count writes attributes
/// first. The error that comes back stands unless its closing rows bear that out.
fn supply_header(input: &mut Input, reader: &Reader) -> Result<Option<Error>> {
    let (given, sheet) = (&reader.options.sample_names, reader.sheet);
    let holds_numbers = |&column: &usize| match input.kinds[column] {
        Kind::Empty => is_number(&input.header[column]),
        kind => kind == Kind::Number,
    };
    let numeric: Vec<_> = (1..input.header.len()).filter(holds_numbers).collect();
    let (first, cells) = (&input.header[0], pick(&input.header, &numeric));
    let (name, columns) = (&input.name, numeric.len());
    let has_digit = first.contains(|letter: char| letter.is_ascii_digit());
    // A row that is named like the next is a gene too, even if its count is spoilt.
    let pattern = Some(headings::pattern(first)).filter(|_| has_digit && !is_number(first));
    let is_gene = pattern.is_some() && pattern == input.first_id().map(headings::pattern);
    let no_words = cells.iter().all(|cell| is_missing(cell) || is_number(cell));
    let numbers = cells.last().is_some_and(|last| is_gene || no_words && !last.is_empty());
    // Samples may be numbered, but the first gene's counts do not happen to be the sheet's names.
    let follows =
        |a: &String, b: &String| a.parse::<u32>().is_ok_and(|a| b.parse() == Ok(u64::from(a) + 1));
    let numbered = match sheet {
        Some(sheet) => repeated(&cells).is_none() && sheet.overlap(&cells) > 1,
        None => cells.len() > 2 && !has_digit && cells.is_sorted_by(follows),
    };
    let titled =
        first.is_empty() || headings::marks_header(first) || headings::is_annotation(first);
    if !input.may_lack_header() || !numbers || titled || numbered && given.is_empty() {
        if given.is_empty() {
            return Ok(None);
        }
        misuse!([SAMPLE_NAMES], "{SAMPLE_NAMES} is for a table with no header, but {name} has one");
    }
    let names = if given.is_empty() { vec!["count".to_owned()] } else { given.clone() };
    let doubt = Error::Input(match given.len() {
        0 => message!(
            [SAMPLE_NAMES],
            "{name} seems to have no header: its first row is {}. Name its {columns} count columns with {SAMPLE_NAMES}, \
             or call the first column gene_id if that row holds sample names",
            quoted(&input.header)
        ),
        names => message!(
            [SAMPLE_NAMES],
            "{SAMPLE_NAMES} gives {names} names, but {name} has {columns} count columns"
        ),
    });
    let (doubtful, listed) = (names.len() != columns, sheet.map_or(0, |sheet| sheet.names().len()));
    if names.len() > columns || doubtful && listed > names.len() {
        return Err(doubt);
    }
    let mut header: Vec<_> =
        (1..=input.header.len()).map(|column| format!("column_{column}")).collect();
    header[0] = "gene_id".into();
    input.kinds.fill(Kind::Text);
    for (&column, name) in numeric[columns - names.len()..].iter().zip(names) {
        (header[column], input.kinds[column]) = (name, Kind::Number);
    }
    input.rename_headerless(header);
    Ok(doubtful.then_some(doubt))
}

/// Reads the samples that the sheet lists, or all of them.
pub fn read(mut input: Input, shape: Wide, reader: &mut Reader) -> Result<Found> {
    let doubt = supply_header(&mut input, reader)?;
    let columns = Columns::new(&input, shape, reader)?;
    let (name, header) = (input.name.clone(), input.header.clone());
    let unnamed =
        |&column: &usize| header[column].is_empty() && input.kinds[column] == Kind::Number;
    if let Some(place) = (columns.id + 1..header.len()).find(unnamed).map(|column| column + 1) {
        refuse!("{name}: column {place} holds numbers but has no name; name or remove it");
    }
    // One column that the user named may be that of a long table, whose other columns are unknown.
    let is_one_named = reader.options.count_column.is_some() && columns.counts.len() == 1;
    let long = || {
        refuse!(
            [GENE_COLUMN, SAMPLE_COLUMN],
            "name the gene and sample columns of {name} with {GENE_COLUMN} and {SAMPLE_COLUMN}, from {}",
            quoted(&header)
        )
    };
    if let [only] = columns.counts[..]
        && headings::counted(&header[only]).is_some_and(|sample| sample.is_empty())
        && input.format.is_some()
    {
        input.header[only] = sample_names(std::slice::from_ref(&name)).remove(0);
    }
    if is_one_named && reader.sheet.is_some_and(|sheet| sheet.names().len() > 1) {
        return long();
    }
    let found = read_listed(input, &columns, reader)?;
    let Counts { genes, annotation, .. } = &found.counts;
    let ids_repeat = || 2 * group(genes.iter()).0.len() <= genes.len();
    if is_one_named && !reader.options.sum_duplicates && ids_repeat() {
        return long();
    }
    let last = genes.len() - 1;
    let blanks = annotation.texts().filter(|(_, cells)| cells[last].is_empty()).count();
    let closes_as_htseq = headings::is_tally(&genes[last]) && blanks == annotation.columns().len();
    doubt.filter(|_| !closes_as_htseq).map_or(Ok(found), Err)
}

fn read_listed(mut input: Input, columns: &Columns, reader: &mut Reader) -> Result<Found> {
    let Some(sheet) = reader.sheet else { return read_all(input, columns, reader).map(Found::new) };
    let (Input { name, header, kinds, .. }, Columns { id, candidates, counts, unwanted }) =
        (&input, columns);
    if sheet.row_names().contains(&header[*id]) && kinds[*id] == Kind::Number {
        refuse!(
            [GENE_COLUMN],
            "{name} has no column of gene ids; add one as the first column, or name it with {GENE_COLUMN}"
        );
    }
    // The sheet has the last word on what is a sample.
    let overlap = |places: &[usize]| sheet.overlap(&pick(header, places));
    let overrules = candidates != counts && overlap(candidates) > overlap(counts);
    let places = if overrules || counts.is_empty() { candidates } else { counts };
    let offered = pick(header, places);
    let chosen = match sheet.select(&offered, name, &mut reader.notes) {
        Ok(chosen) => Selection { places: pick(places, &chosen.places), ..chosen },
        Err(mismatch) if overlap(places) > 0 => return Err(mismatch),
        Err(mismatch) => {
            let cause = check_one_measure(name, &offered).err().unwrap_or(mismatch);
            return read_transposed(input, *id, reader)?.ok_or(cause);
        }
    };
    let is_unwanted = |column: &usize| unwanted.binary_search(column).is_ok();
    let is_spare = |column: &usize| {
        let in_unit = is_unwanted(column) && headings::unit(&header[*column]).is_some();
        candidates.binary_search(column).is_ok() && kinds[*column] != Kind::Text && !in_unit
    };
    let (spare, mut others): (Vec<_>, Vec<_>) = chosen.others(header.len()).partition(is_spare);
    others.retain(is_unwanted);
    let left_out = pick(header, &spare);
    spare.iter().for_each(|&column| input.kinds[column] = Kind::Ignored);
    pass_over(&mut input, &others, &mut reader.notes);
    Ok(Found { left_out, ..Found::new(load(input, *id, chosen, reader)?) })
}

fn pass_over(input: &mut Input, columns: &[usize], notes: &mut Notes) {
    columns.iter().for_each(|&column| input.kinds[column] = Kind::Ignored);
    if !columns.is_empty() {
        let names = quoted(pick(&input.header, columns));
        notes.state(format!("Not read, as they hold other values than the counts: {names}."));
    }
}

fn read_all(mut input: Input, columns: &Columns, reader: &mut Reader) -> Result<Counts> {
    let (Input { name, header, kinds, .. }, options) = (&input, reader.options);
    let (ids, names) = (&header[columns.id], pick(header, &columns.counts));
    let is_meant = ids.is_empty() || headings::is_annotation(ids) || input.indexed;
    if kinds[columns.id] == Kind::Number && !is_meant {
        let doubt = format!("The numbers in column '{ids}' were taken as gene ids, not as counts.");
        reader.notes.warn(doubt);
    }
    if names.is_empty() {
        refuse!(
            "{name} has no column of counts; its columns are {}. Give a table with gene ids and one column for each sample",
            quoted(header)
        );
    } else if let Some(twice) = repeated(&names) {
        refuse!("{name} has more than one column named '{twice:.60}'; give each its own name");
    } else if !options.assume_counts {
        check_one_measure(name, &names)?;
    }
    pass_over(&mut input, &columns.unwanted, &mut reader.notes);
    let selection = Selection { places: columns.counts.clone(), names };
    let mut counts = load(input, columns.id, selection, reader)?;
    let Counts { samples, values, annotation, .. } = &mut counts;
    // The first rows may have told too little, as where they are all zero.
    let holds = columns::judge(samples, values, options.assume_counts);
    let chosen = options.count_column.is_some() || !options.sample_names.is_empty();
    let (kept, others): (Vec<_>, Vec<_>) =
        (0..holds.len()).partition(|&column| chosen || holds[column] == Holds::Counts);
    if !others.is_empty() {
        others.iter().for_each(|&column| annotation.push(&samples[column], values.column(column)));
        (*values, *samples) = (values.try_select_columns(&kept)?, pick(samples, &kept));
    }
    let others = quoted(annotation.names());
    if !others.is_empty() {
        reader.notes.state(format!("Taken as annotation, not as samples: {others}."));
    }
    Ok(counts)
}

/// Reads a table whose rows turn out to be the sheet's samples.
fn read_transposed(input: Input, id: usize, reader: &mut Reader) -> Result<Option<Found>> {
    let Some(sheet) = reader.sheet else { return Ok(None) };
    let (Input { header, kinds, .. }, name) = (&input, input.name.clone());
    let id = headings::find(header, headings::SAMPLES).unwrap_or(id);
    // Any column of numbers is a gene here, whatever its name, unless the sheet has it too.
    let is_gene = |&at: &usize| {
        at != id
            && input.is_usable(at)
            && kinds[at] != Kind::Text
            && sheet.column(&header[at]).is_none()
    };
    let plan = reader.plan(&input, vec![id], (0..header.len()).filter(is_gene).collect());
    let genes = Texts::from_iter(pick(header, &plan.numbers));
    let (text, numbers) = match input.load(&plan, &mut reader.notes) {
        // In a table as narrow as this, the names are the likelier fault.
        Err(Error::Input(_)) if genes.len() <= 2 * sheet.row_names().len() => return Ok(None),
        outcome => outcome?,
    };
    let offered: Vec<_> = text[0].iter().map(String::from).collect();
    if genes.is_empty() || sheet.overlap(&offered) == 0 {
        return Ok(None);
    }
    let chosen = sheet.select(&offered, &name, &mut reader.notes)?;
    reader.notes.state(format!("{name} has the samples in rows and the genes in columns."));
    let rows = Vec::from_iter(numbers.chunks(genes.len()));
    let (values, left_out) =
        (Matrix::try_from_columns(&pick(&rows, &chosen.places))?, chosen.left_out(&offered));
    Ok(Some(Found { left_out, ..Found::new(Counts::new(genes, chosen.names, values)) }))
}

/// Loads the selected columns as counts, and the other named ones as annotation.
pub fn load(input: Input, id: usize, samples: Selection, reader: &mut Reader) -> Result<Counts> {
    let others = samples.others(input.header.len()).filter(|&at| at != id && input.is_usable(at));
    let plan = reader.plan(&input, [id].into_iter().chain(others).collect(), samples.places);
    let (mut text, numbers) = input.load(&plan, &mut reader.notes)?;
    let (name, genes) = (&plan.name, text.remove(0));
    if genes.is_empty() {
        refuse!("{name} has no rows below its header; check that the step that wrote it finished");
    }
    let annotation = annotation(pick(&plan.header, &plan.text[1..]).into_iter().zip(text));
    let values = Matrix::new(samples.names.len(), numbers);
    Ok(Counts { annotation, ..Counts::new(genes, samples.names, values) })
}

/// Columns that describe genes, each under a name of its own.
pub fn annotation(columns: impl Iterator<Item = (String, Texts)>) -> Table {
    columns.fold(Table::default(), |table, (mut name, cells)| {
        let cells = typed(&name, cells);
        while table.column(&name).is_some() {
            name.push('_');
        }
        table.with(name, cells)
    })
}

/// Lengths, positions and the like become numbers. Everything else stays as it was typed.
pub fn typed(heading: &str, cells: Texts) -> Column {
    let number = |cell| if is_missing(cell) { Some(f64::NAN) } else { Decimal::Point.parse(cell) };
    let numbers = headings::is_measure(heading).then(|| cells.iter().map(number).collect());
    numbers.flatten().map_or_else(|| cells.clone().into(), |numbers: Vec<_>| numbers.into())
}

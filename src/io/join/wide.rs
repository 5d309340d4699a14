//! A table with one column for each sample, or one row for each.

use super::columns::{self, Holds};
use super::reader::{Found, Reader};
use super::sheet::{Samples, Selection};
use crate::base::error::{message, misuse, quoted, refuse};
use crate::base::notes::Notes;
use crate::base::{group, option, pick};
use crate::io::decode::input::Input;
use crate::io::decode::plan::{Kind, Plan};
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
        let (Input { header, kinds, .. }, Reader { options, sheet, .. }) = (input, *reader);
        let id = reader.gene_column(input)?.unwrap_or_else(|| id_column(input));
        let listed = |name: &String| sheet.is_some_and(|sheet| sheet.row_names().contains(name));
        let is_candidate = |&column: &usize| {
            let name = &header[column];
            let usable = column != id && !name.is_empty() && kinds[column] != Kind::Ignored;
            usable && (!headings::is_annotation(name) || listed(name))
        };
        let mut candidates: Vec<_> =
            (shape.first_sample..header.len()).filter(is_candidate).collect();
        let mut counts =
            Vec::from_iter(candidates.iter().copied().filter(|&own| kinds[own] != Kind::Text));
        let mut unwanted = Vec::new();
        if let Some(wanted) = &options.count_column {
            candidates = named_counts(input, &counts, wanted)?;
            unwanted = std::mem::replace(&mut counts, candidates.clone());
            unwanted.retain(|column| !counts.contains(column));
        } else if counts.len() > sheet.map_or(1, |sheet| sheet.names().len()) {
            let first = input.first_numbers(&counts, options.decimal);
            let mut holds = columns::judge(&pick(header, &counts), &first, options.assume_counts);
            // The first rows may be unlike the rest, so annotation is judged again on all rows.
            // Only what may not load as counts must go now: chromosomes, and columns with gaps.
            let several = holds.iter().filter(|&&own| own == Holds::Counts).count() > 1;
            for (column, own) in holds.iter_mut().enumerate().filter(|_| several && sheet.is_none())
            {
                let cells = || first.rows().map(|row| row[column]);
                if *own == Holds::Annotation
                    && cells().all(is_count)
                    && cells().any(|cell| cell > MOST_CHROMOSOMES)
                {
                    *own = Holds::Counts;
                }
            }
            let those = |kind| {
                counts.iter().zip(&holds).filter(|own| *own.1 == kind).map(|own| *own.0).collect()
            };
            (counts, unwanted) = (those(Holds::Counts), those(Holds::OtherUnit));
        }
        Ok(Self { id, candidates, counts, unwanted })
    }
}

/// The column of this name, or else those whose names hold it, as `c1 unique reads` holds `unique`.
fn named_counts(input: &Input, numeric: &[usize], name: &str) -> Result<Vec<usize>> {
    let spaced = |name: &str| format!(" {} ", headings::words(name).join(" "));
    let mut holders = numeric.to_vec();
    holders.retain(|&column| spaced(&input.header[column]).contains(&spaced(name)));
    match input.column(name, option::COUNT_COLUMN) {
        Err(_) if !holders.is_empty() => Ok(holders),
        column => Ok(vec![column?]),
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
        _ if first.is_empty() => {
            named.or((input.kinds[0] == Kind::Empty).then_some(1).filter(|_| header.len() > 1))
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
    let numbers = cells.last().is_some_and(|last| is_number(last))
        && cells.iter().all(|cell| cell.is_empty() || is_number(cell));
    // Samples may be numbered, but the first gene's counts do not happen to be the sheet's names.
    let follows =
        |a: &String, b: &String| a.parse::<u32>().is_ok_and(|a| b.parse() == Ok(u64::from(a) + 1));
    let has_digit = first.contains(|letter: char| letter.is_ascii_digit());
    let numbered = match sheet {
        Some(sheet) => repeated(&cells).is_none() && sheet.overlap(&cells) > 1,
        None => cells.len() > 2 && !has_digit && cells.is_sorted_by(follows),
    };
    let titled =
        first.is_empty() || headings::marks_header(first) || headings::is_annotation(first);
    if !input.may_lack_header() || !numbers || titled || numbered && given.is_empty() {
        if !given.is_empty() {
            misuse!(
                [SAMPLE_NAMES],
                "{SAMPLE_NAMES} is for a table with no header, but {} has one",
                input.name
            );
        }
        return Ok(None);
    }
    let names = if given.is_empty() { vec!["count".to_owned()] } else { given.clone() };
    let (name, columns) = (&input.name, numeric.len());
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
    let doubtful = names.len() != columns;
    if names.len() > columns
        || doubtful && sheet.is_some_and(|sheet| sheet.names().len() > names.len())
    {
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
pub fn read(mut input: Input, shape: Wide, reader: &Reader, notes: &mut Notes) -> Result<Found> {
    let doubt = supply_header(&mut input, reader)?;
    let columns = Columns::new(&input, shape, reader)?;
    let (name, header) = (input.name.clone(), input.header.clone());
    let unnamed =
        |&column: &usize| header[column].is_empty() && input.kinds[column] == Kind::Number;
    if let Some(column) = (columns.id + 1..header.len()).find(unnamed) {
        refuse!(
            "{name}: column {} holds numbers but has no name in the header; name or remove it",
            column + 1
        );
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
        && input.format().is_some()
    {
        input.header[only] = sample_names(std::slice::from_ref(&name)).remove(0);
    }
    let found = match reader.sheet {
        Some(sheet) if is_one_named && sheet.names().len() > 1 => return long(),
        Some(sheet) => read_listed(input, &columns, reader, sheet, notes)?,
        None => Found::new(read_all(input, &columns, reader, notes)?),
    };
    let Counts { genes, annotation, .. } = &found.counts;
    if is_one_named
        && !reader.options.sum_duplicates
        && 2 * group(genes.iter()).0.len() <= genes.len()
    {
        return long();
    }
    let last = genes.len() - 1;
    let is_blank =
        |(_, column): &(_, Column)| matches!(column, Column::Text(cells) if cells[last].is_empty());
    match doubt {
        Some(error)
            if !headings::is_tally(&genes[last]) || !annotation.columns().iter().all(is_blank) =>
        {
            Err(error)
        }
        _ => Ok(found),
    }
}

fn read_listed(
    mut input: Input,
    columns: &Columns,
    reader: &Reader,
    sheet: &Samples,
    notes: &mut Notes,
) -> Result<Found> {
    let Input { name, header, kinds, .. } = &input;
    if sheet.row_names().contains(&header[columns.id]) && kinds[columns.id] == Kind::Number {
        refuse!(
            [GENE_COLUMN],
            "{name} has no column of gene ids; add one as the first column, or name it with {GENE_COLUMN}"
        );
    }
    // The sheet has the last word on what is a sample.
    let overlap = |places: &[usize]| sheet.overlap(&pick(header, places));
    let overrules = columns.candidates != columns.counts
        && overlap(&columns.candidates) > overlap(&columns.counts);
    let places =
        if overrules || columns.counts.is_empty() { &columns.candidates } else { &columns.counts };
    let offered = pick(header, places);
    let chosen = match sheet.select(&offered, name, notes) {
        Ok(chosen) => Selection { places: pick(places, &chosen.places), ..chosen },
        Err(mismatch) if overlap(places) > 0 => return Err(mismatch),
        Err(mismatch) => {
            let cause = check_one_measure(name, &offered).err().unwrap_or(mismatch);
            return read_transposed(input, columns, reader, sheet, notes)?.ok_or(cause);
        }
    };
    let is_among = |own: &[usize], column: &usize| own.binary_search(column).is_ok();
    let is_spare = |own: &usize| {
        let in_unit = is_among(&columns.unwanted, own) && headings::unit(&header[*own]).is_some();
        is_among(&columns.candidates, own) && kinds[*own] != Kind::Text && !in_unit
    };
    let (spare, mut unwanted): (Vec<_>, Vec<_>) = chosen.others(header.len()).partition(is_spare);
    unwanted.retain(|own| is_among(&columns.unwanted, own));
    let left_out = pick(header, &spare);
    spare.iter().for_each(|&column| input.kinds[column] = Kind::Ignored);
    pass_over(&mut input, &unwanted, notes);
    Ok(Found { left_out, ..Found::new(load(input, columns.id, chosen, reader, notes)?) })
}

fn pass_over(input: &mut Input, columns: &[usize], notes: &mut Notes) {
    columns.iter().for_each(|&column| input.kinds[column] = Kind::Ignored);
    if !columns.is_empty() {
        let names = quoted(pick(&input.header, columns));
        notes.state(format!("Not read, as they hold other values than the counts: {names}."));
    }
}

fn read_all(
    mut input: Input,
    columns: &Columns,
    reader: &Reader,
    notes: &mut Notes,
) -> Result<Counts> {
    let Input { name, header, kinds, .. } = &input;
    let ids = &header[columns.id];
    if kinds[columns.id] == Kind::Number
        && !ids.is_empty()
        && !headings::is_annotation(ids)
        && !input.indexed
    {
        notes.warn(format!("The numbers in column '{ids}' were taken as gene ids, not as counts."));
    }
    if columns.counts.is_empty() {
        refuse!(
            "{name} has no column of counts; its columns are {}. Give a table with gene ids and one column for each sample",
            quoted(header)
        );
    }
    let names = pick(header, &columns.counts);
    if let Some(twice) = repeated(&names) {
        refuse!(
            "{name} has more than one column named '{twice:.60}'; give each sample its own name"
        );
    }
    let chosen = reader.options.count_column.is_some() || !reader.options.sample_names.is_empty();
    if !reader.options.assume_counts {
        check_one_measure(name, &names)?;
    }
    pass_over(&mut input, &columns.unwanted, notes);
    let selection = Selection { places: columns.counts.clone(), names };
    let mut counts = load(input, columns.id, selection, reader, notes)?;
    // The first rows may have told too little, as where they are all zero.
    let holds = columns::judge(&counts.samples, &counts.values, reader.options.assume_counts);
    let (kept, others): (Vec<_>, Vec<_>) =
        (0..holds.len()).partition(|&own| chosen || holds[own] == Holds::Counts);
    if !others.is_empty() {
        others.iter().for_each(|&own| {
            counts.annotation.push(&counts.samples[own], counts.values.column(own))
        });
        (counts.values, counts.samples) =
            (counts.values.try_select_columns(&kept)?, pick(&counts.samples, &kept));
    }
    let others = quoted(counts.annotation.columns().iter().map(|(name, _)| name));
    if !others.is_empty() {
        notes.state(format!("Taken as annotation, not as samples: {others}."));
    }
    Ok(counts)
}

/// Reads a table whose rows turn out to be the sheet's samples.
fn read_transposed(
    input: Input,
    columns: &Columns,
    reader: &Reader,
    sheet: &Samples,
    notes: &mut Notes,
) -> Result<Option<Found>> {
    let id = headings::find(&input.header, headings::SAMPLES).unwrap_or(columns.id);
    // Any column of numbers is a gene here, whatever its name, unless the sheet has it too.
    let is_gene = |&column: &usize| {
        column != id
            && !input.header[column].is_empty()
            && matches!(input.kinds[column], Kind::Number | Kind::Empty)
            && sheet.column(&input.header[column]).is_none()
    };
    let places: Vec<_> = (0..input.header.len()).filter(is_gene).collect();
    if places.is_empty() {
        return Ok(None);
    }
    let (name, genes) =
        (input.name.clone(), places.iter().map(|&place| &input.header[place]).collect::<Texts>());
    let mut loaded =
        match input.load(&Plan::new(vec![id], places, reader.options.decimal), reader.progress) {
            // In a table as narrow as this, the names are the likelier fault.
            Err(Error::Input(_)) if genes.len() <= 2 * sheet.row_names().len() => return Ok(None),
            outcome => outcome?,
        };
    let offered: Vec<_> = loaded.text.remove(0).iter().map(String::from).collect();
    if sheet.overlap(&offered) == 0 {
        return Ok(None);
    }
    let chosen = sheet.select(&offered, &name, notes)?;
    notes.extend(loaded.notes);
    notes.state(format!("{name} has the samples in rows and the genes in columns."));
    let values = Matrix::try_from_rows(genes.len(), chosen.places.len(), |gene, cells| {
        let values = chosen.places.iter().map(|row| loaded.numbers[row * genes.len() + gene]);
        cells.iter_mut().zip(values).for_each(|(cell, value)| *cell = value);
    })?;
    let left_out = chosen.left_out(&offered);
    Ok(Some(Found { left_out, ..Found::new(Counts::new(genes, chosen.names, values)) }))
}

/// Loads the selected columns as counts, and the other named ones as annotation.
pub fn load(
    input: Input,
    id: usize,
    samples: Selection,
    reader: &Reader,
    notes: &mut Notes,
) -> Result<Counts> {
    let describes = |&column: &usize| {
        column != id && !input.header[column].is_empty() && input.kinds[column] != Kind::Ignored
    };
    let text: Vec<_> =
        std::iter::once(id).chain(samples.others(input.header.len()).filter(describes)).collect();
    let (name, names) = (input.name.clone(), pick(&input.header, &text));
    let loaded =
        input.load(&Plan::new(text, samples.places, reader.options.decimal), reader.progress)?;
    notes.extend(loaded.notes);
    let mut columns = names.into_iter().zip(loaded.text);
    let genes = columns.next().map(|(_, ids)| ids).unwrap_or_default();
    if genes.is_empty() {
        refuse!("{name} has no rows below its header; check that the step that wrote it finished");
    }
    let values = Matrix::new(samples.names.len(), loaded.numbers);
    Ok(Counts { annotation: annotation(columns), ..Counts::new(genes, samples.names, values) })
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

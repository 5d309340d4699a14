//! The bootstrap and Gibbs samples of Salmon and kallisto, which tell how well reads tell transcripts apart.
//!
//! A transcript's overdispersion is the variance of its draws over their mean, pooled over the samples
//! (Baldoni et al. 2024, Nucleic Acids Research 52:e13). Draws are read one at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::reader::align;
use crate::base::error::{message, quoted, refuse};
use crate::base::runtime::Progress;
use crate::io::decode::bytes::read_text;
use crate::io::decode::hdf5::Hdf5;
use crate::io::decode::input::Input;
use crate::io::decode::plan::{Plan, Wanted};
use crate::io::stream::in_order;
use crate::math::order::median;
use crate::study::Counts;
use crate::{Error, Matrix, Result, Texts};

/// The pull of each overdispersion toward the typical one, in degrees of freedom.
const PRIOR_DF: f64 = 3.0;

/// Where one sample's draws are.
enum Draws {
    /// The folder of `bootstraps.gz` and `names.tsv.gz`.
    Salmon(PathBuf),
    /// kallisto's `abundance.h5`.
    Hdf5(PathBuf),
    /// The folder of the tables that `kallisto quant --plaintext` writes.
    Tables(PathBuf),
}

/// Each transcript's running mean and sum of squares over one sample's draws (Welford's method).
#[derive(Default)]
struct Moments {
    draws: f64,
    transcripts: Vec<[f64; 2]>,
}

/// The overdispersion of each of `ids`, if there are draws beside these files of counts.
pub fn overdispersions(
    files: &[PathBuf],
    ids: &Texts,
    progress: &Progress,
) -> Result<Option<Vec<f64>>> {
    let found: Vec<_> = files.iter().map(|file| Draws::beside(file)).collect::<Result<_>>()?;
    let Some(complete) = found.iter().position(Option::is_some) else { return Ok(None) };
    if found.iter().any(Option::is_none) {
        let lacking = files.iter().zip(&found).filter(|(_, draws)| draws.is_none());
        refuse!(
            [IGNORE_BOOTSTRAPS],
            "{} has bootstrap or Gibbs samples, but there are none for {}; count all samples with them, \
             or use none with {IGNORE_BOOTSTRAPS}",
            files[complete].display(),
            quoted(lacking.map(|(file, _)| file.display()))
        );
    }
    progress.stage("Reading bootstraps", files.len());
    let (mut sums, mut df) = (vec![0.0; ids.len()], vec![0.0; ids.len()]);
    let mut samples = found.iter().flatten();
    let add = |moments: Moments| {
        for (row, [mean, squares]) in moments.transcripts.into_iter().enumerate() {
            if mean > 0.0 {
                (sums[row], df[row]) = (sums[row] + squares / mean, df[row] + moments.draws - 1.0);
            }
        }
        progress.advance(1)
    };
    in_order(|| Ok(samples.next()), |draws| draws.moments(ids, progress), add)?;
    let each = || sums.iter().zip(&df);
    let known = Vec::from_iter(each().filter(|(_, df)| **df > 0.0).map(|(sum, df)| sum / df));
    let moderated =
        |typical: f64| each().map(move |(sum, df)| (sum + PRIOR_DF * typical) / (df + PRIOR_DF));
    Ok((!known.is_empty())
        .then(|| moderated(median(&known).max(1.0)).map(|own| own.max(1.0)).collect()))
}

impl Draws {
    fn beside(counts: &Path) -> Result<Option<Self>> {
        let (folder, name) =
            (counts.with_file_name(""), counts.file_name().unwrap_or_default().to_string_lossy());
        if name.starts_with("quant.sf") {
            let folder = folder.join("aux_info").join("bootstrap");
            return Ok(folder.join("bootstraps.gz").is_file().then_some(Self::Salmon(folder)));
        }
        let is_kallisto = name.starts_with("abundance.");
        let file = if is_kallisto { &folder.join("abundance.h5") } else { counts };
        if file.extension().is_some_and(|own| own == "h5")
            && file.is_file()
            && Hdf5::open(file)?.has("bootstrap/bs0")
        {
            return Ok(Some(Self::Hdf5(file.into())));
        }
        Ok((is_kallisto && folder.join("bs_abundance_0.tsv").is_file())
            .then_some(Self::Tables(folder)))
    }

    /// The moments in the order of `ids`.
    fn moments(&self, ids: &Texts, progress: &Progress) -> Result<Moments> {
        let (Self::Salmon(path) | Self::Hdf5(path) | Self::Tables(path)) = self;
        let damaged = |reason: &dyn Display| {
            Error::Input(message!(
                [IGNORE_BOOTSTRAPS],
                "the bootstrap or Gibbs samples in {} are damaged ({reason}); count that sample again, or use none \
                 with {IGNORE_BOOTSTRAPS}",
                path.display()
            ))
        };
        let mut moments = Moments::default();
        let mut add = |names: &Texts, draw: &[f64]| {
            if draw.len() != names.len() || !draw.iter().all(|count| (0.0..1e15).contains(count)) {
                return Err(damaged(&"one does not hold a count for each transcript"));
            }
            moments.add(draw);
            progress.advance(0)
        };
        let names: Texts = match self {
            Self::Salmon(folder) => {
                let names: Texts =
                    read_text(&folder.join("names.tsv.gz"))?.trim_end().split('\t').collect();
                let file =
                    File::open(folder.join("bootstraps.gz")).map_err(|error| damaged(&error))?;
                let (mut stream, mut bytes) =
                    (BufReader::new(MultiGzDecoder::new(file)), vec![0; 8 * names.len()]);
                while !stream.fill_buf().map_err(|error| damaged(&error))?.is_empty() {
                    stream.read_exact(&mut bytes).map_err(|error| damaged(&error))?;
                    add(
                        &names,
                        &Vec::from_iter(
                            bytes.as_chunks().0.iter().map(|&own| f64::from_le_bytes(own)),
                        ),
                    )?;
                }
                names
            }
            Self::Hdf5(path) => {
                let file = Hdf5::open(path)?;
                let names = file.texts("aux/ids")?.into_iter().collect();
                for draw in file.members("bootstrap")? {
                    add(&names, &file.floats(&format!("bootstrap/{draw}"))?)?;
                }
                names
            }
            Self::Tables(folder) => {
                let mut names = None;
                let tables = (0..).map(|draw| folder.join(format!("bs_abundance_{draw}.tsv")));
                for table in tables.take_while(|table| table.is_file()) {
                    let input = Input::open_file(&table, Wanted::Counts)?;
                    let Some(column) = input.header.iter().position(|name| name == "est_counts")
                    else {
                        return Err(damaged(&"one has no column 'est_counts'"));
                    };
                    let draw =
                        input.load(&Plan::new(vec![0], vec![column], None), &progress.silent())?;
                    add(names.get_or_insert_with(|| draw.text[0].clone()), &draw.numbers)?;
                }
                names.unwrap_or_default()
            }
        };
        if moments.draws == 0.0 {
            return Err(damaged(&"there are none"));
        }
        if names != *ids {
            let own = Counts::new(
                names,
                Vec::new(),
                Matrix::new(2, moments.transcripts.into_flattened()),
            );
            let aligned = align(("the table of counts", ids), (&path.display().to_string(), &own))?;
            moments.transcripts = aligned.values().as_chunks().0.to_vec();
        }
        Ok(moments)
    }
}

impl Moments {
    fn add(&mut self, draw: &[f64]) {
        self.transcripts.resize(draw.len(), [0.0; 2]);
        self.draws += 1.0;
        for ([mean, squares], count) in self.transcripts.iter_mut().zip(draw) {
            let step = count - *mean;
            *mean += step / self.draws;
            *squares += step * (count - *mean);
        }
    }
}

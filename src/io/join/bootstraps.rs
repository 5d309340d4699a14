//! The bootstrap and Gibbs samples of Salmon and kallisto, which tell how well reads tell transcripts apart.
//!
//! A transcript's overdispersion is the variance of its draws over their mean, pooled over the samples
//! (Baldoni et al. 2024, Nucleic Acids Research 52:e13). Draws are read one at a time.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::reader::{Part, Reader, align};
use crate::base::error::{message, quoted, refuse};
use crate::base::notes::Notes;
use crate::base::runtime::Progress;
use crate::io::decode::bytes::read_text;
use crate::io::decode::hdf5::Hdf5;
use crate::io::decode::input::Input;
use crate::io::decode::plan::Wanted;
use crate::io::find::folders::file_name;
use crate::io::stream::in_order;
use crate::math::order::median;
use crate::{Error, Matrix, Result, Texts};

/// The pull of each overdispersion toward the typical one, in degrees of freedom.
const PRIOR_DF: f64 = 3.0;

/// Each transcript's running mean and sum of squares over one sample's draws (Welford's method).
#[derive(Default)]
struct Moments {
    draws: f64,
    transcripts: Vec<[f64; 2]>,
}

/// The overdispersion of each of `ids`, if there are draws beside these files of counts.
pub fn overdispersions(files: &[Part], ids: &Texts, reader: &Reader) -> Result<Option<Vec<f64>>> {
    let found = files.iter().map(|file| draws_beside(file.name.as_ref()));
    let (found, progress) = (found.collect::<Result<Vec<_>>>()?, reader.progress);
    let Some(complete) = found.iter().position(Option::is_some) else { return Ok(None) };
    let lacking = files.iter().zip(&found).filter(|(_, draws)| draws.is_none());
    let (complete, lacking) = (&files[complete].name, quoted(lacking.map(|(file, _)| &file.name)));
    if !lacking.is_empty() {
        refuse!(
            [IGNORE_BOOTSTRAPS],
            "{complete} has bootstrap or Gibbs samples, but there are none for {lacking}; count all samples with them, \
             or use none with {IGNORE_BOOTSTRAPS}"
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
    in_order(|| Ok(samples.next()), |draws| Moments::read(draws, ids, progress), add)?;
    let each = || sums.iter().zip(&df);
    let known = Vec::from_iter(each().filter(|(_, df)| **df > 0.0).map(|(sum, df)| sum / df));
    let Some(typical) = (!known.is_empty()).then(|| median(&known).max(1.0)) else {
        return Ok(None);
    };
    Ok(Some(
        each().map(|(sum, df)| ((sum + PRIOR_DF * typical) / (df + PRIOR_DF)).max(1.0)).collect(),
    ))
}

/// Salmon's `bootstraps.gz`, kallisto's `.h5` file, or the first table of `kallisto quant --plaintext`.
fn draws_beside(counts: &Path) -> Result<Option<PathBuf>> {
    let beside = |name: &str| Some(counts.with_file_name(name)).filter(|path| path.is_file());
    let name = file_name(counts);
    let is_kallisto = name.starts_with("abundance.");
    match beside(if is_kallisto { "abundance.h5" } else { &name }) {
        _ if name.contains("quant.sf") => Ok(beside("aux_info/bootstrap/bootstraps.gz")),
        Some(file)
            if file_name(&file).ends_with(".h5") && Hdf5::open(&file)?.has("bootstrap/bs0") =>
        {
            Ok(Some(file))
        }
        _ => Ok(plaintext_draw(counts, 0).filter(|_| is_kallisto)),
    }
}

fn plaintext_draw(beside: &Path, draw: usize) -> Option<PathBuf> {
    let file = |ending| beside.with_file_name(format!("bs_abundance_{draw}.{ending}"));
    ["tsv", "tsv.gz"].into_iter().map(file).find(|file| file.is_file())
}

impl Moments {
    /// The moments of the draws in this file, in the order of `ids`.
    fn read(path: &Path, ids: &Texts, progress: &Progress) -> Result<Self> {
        let (name, mut moments) = (path.display().to_string(), Self::default());
        let damaged = |reason: &str| {
            Error::Input(message!(
                [IGNORE_BOOTSTRAPS],
                "the bootstrap or Gibbs samples in {name} are damaged ({reason}); count that sample again, or use none \
                 with {IGNORE_BOOTSTRAPS}"
            ))
        };
        let mut add = |names: &Texts, draw: Vec<f64>| {
            if draw.len() != names.len() || !draw.iter().all(|count| (0.0..1e15).contains(count)) {
                return Err(damaged("one does not hold a count for each transcript"));
            }
            moments.add(&draw);
            progress.advance(0)
        };
        let mut names = Texts::default();
        if name.ends_with("bootstraps.gz") {
            names =
                read_text(&path.with_file_name("names.tsv.gz"))?.trim_end().split('\t').collect();
            let fail = |error: std::io::Error| damaged(&error.to_string());
            let mut stream = BufReader::new(MultiGzDecoder::new(File::open(path).map_err(fail)?));
            let mut bytes = vec![[0; 8]; names.len()];
            while !stream.fill_buf().map_err(fail)?.is_empty() {
                stream.read_exact(bytes.as_flattened_mut()).map_err(fail)?;
                add(&names, bytes.iter().copied().map(f64::from_le_bytes).collect())?;
            }
        } else if name.ends_with(".h5") {
            let file = Hdf5::open(path)?;
            names = file.texts("aux/ids")?.into_iter().collect();
            for draw in file.members("bootstrap")? {
                add(&names, file.floats(&format!("bootstrap/{draw}"))?)?;
            }
        } else {
            for table in (0..).map_while(|draw| plaintext_draw(path, draw)) {
                let (input, silent) =
                    (Input::open_file(&table, Wanted::Counts)?, progress.silent());
                let counts = input.header.iter().position(|name| name == "est_counts");
                let plan = input.plan(Vec::from_iter(counts), &silent);
                let (mut text, draw) = input.load(&plan, &mut Notes::default())?;
                names = if names.is_empty() { text.remove(0) } else { names };
                add(&names, draw)?;
            }
        }
        if moments.draws == 0.0 {
            return Err(damaged("there are none"));
        } else if !names.is_same(ids) {
            let values = Matrix::new(2, moments.transcripts.into_flattened());
            let aligned = align(("the table of counts", ids), (&name, &names), &values)?;
            moments.transcripts = aligned.values().as_chunks().0.to_vec();
        }
        Ok(moments)
    }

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

//! Times limma-rust's analysis with random subjects, from counts that are already filtered. Usage: FOLDER
//!
//! The folder holds counts.bin, design.bin and subjects.bin: doubles in row order.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use limma::dups::duplicate_correlation;
use limma::ebayes::ebayes;
use limma::glsseries::gls_series;
use limma::voom::voom;
use ndarray::Array2;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("usage: FOLDER")?);
    let doubles = |name: &str| {
        let bytes = std::fs::read(folder.join(name));
        bytes
            .map(|all| Vec::from_iter(all.as_chunks().0.iter().map(|own| f64::from_ne_bytes(*own))))
    };
    let subjects = Vec::from_iter(doubles("subjects.bin")?.iter().map(|&code| code as i64));
    let (counts, design, samples) =
        (doubles("counts.bin")?, doubles("design.bin")?, subjects.len());
    let counts = Array2::from_shape_vec((counts.len() / samples, samples), counts)?;
    let design = Array2::from_shape_vec((samples, design.len() / samples), design)?;
    let names = |count: usize| Vec::from_iter((0..count).map(|index| index.to_string()));
    let mut times = Vec::new();
    while times.len() < 10 && times.iter().sum::<f64>() < 1.5 {
        let (start, block) = (Instant::now(), Some(&subjects[..]));
        let logs = voom(&counts, Some(&design), None, 0.5, false)?;
        let shared =
            duplicate_correlation(&logs.e, &design, 1, 1, block, 0.15)?.consensus_correlation;
        let (genes, columns) = (names(counts.nrows()), names(design.ncols()));
        let mut fit =
            gls_series(&logs.e, &design, 1, 1, block, shared, Some(&logs.weights), genes, columns)?;
        ebayes(&mut fit, 0.01, (0.1, 4.0), false, false)?;
        times.push(start.elapsed().as_secs_f64());
    }
    println!("{}", times.into_iter().fold(f64::INFINITY, f64::min));
    Ok(())
}

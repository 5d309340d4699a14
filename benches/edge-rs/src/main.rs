//! Times edge-rs from counts in memory to a ranked table. Usage: FOLDER SAMPLES ql|voom|splice
//!
//! The folder holds counts.bin and design.bin: doubles in row order, with the condition last.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use edge_rs::core::dgelist::DgeList;
use edge_rs::core::expression::ave_log_cpm;
use edge_rs::core::filtering::filter_by_expr;
use edge_rs::core::normalisation::{NormMethod, calc_norm_factors};
use edge_rs::glm::ql_fit::glm_ql_fit;
use edge_rs::glm::test::{GlmTestInput, Tested, glm_ql_ftest};
use edge_rs::limma::ebayes::ebayes;
use edge_rs::limma::marray::MArrayLm;
use edge_rs::limma::toptable::top_table;
use edge_rs::limma::voom::voom_lmfit;
use edge_rs::results::{SortBy, top_tags};
use edge_rs::splicing::diff_splice;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn doubles(path: &Path) -> Result<Vec<f64>> {
    Ok(std::fs::read(path)?.as_chunks().0.iter().map(|bytes| f64::from_ne_bytes(*bytes)).collect())
}

fn analyse(counts: Vec<f64>, design: &[f64], n_samples: usize, route: &str) -> Result<()> {
    let (all_genes, n_coef) = (counts.len() / n_samples, design.len() / n_samples);
    let groups: Vec<_> = design.chunks(n_coef).map(|row| row[n_coef - 1] as usize).collect();
    let keep = filter_by_expr(&counts, all_genes, n_samples, None, Some(&groups), None, None)?;
    let mut list = DgeList::new(counts, all_genes, n_samples, Some(groups))?.subset_genes(&keep)?;
    let n_genes = list.n_genes;
    list.norm_factors =
        calc_norm_factors(&list.counts, n_genes, n_samples, None, NormMethod::Tmm, None, None)?;
    let (counts, offset) = (&list.counts, &list.offset()?);
    if route == "voom" {
        let sizes: Vec<_> = list
            .lib_size
            .iter()
            .zip(&list.norm_factors)
            .map(|(size, factor)| size * factor)
            .collect();
        let (voom, fit) =
            voom_lmfit(counts, n_genes, n_samples, design, n_coef, Some(&sizes), None, None)?;
        let fit = MArrayLm::from_lm_fit(fit, design, n_coef, n_samples, Some(voom.amean))?;
        top_table(&ebayes(fit, None)?, n_coef - 1, None)?;
    } else {
        let abundance = ave_log_cpm(counts, n_genes, n_samples, None, Some(offset), 2.0, None)?;
        let fit = glm_ql_fit(
            counts, n_genes, n_samples, design, n_coef, None, offset, None, &abundance, None,
        )?;
        let (dispersion, log_cpm) = (&fit.dispersion, Some(&abundance[..]));
        let input = GlmTestInput {
            counts,
            n_genes,
            n_samples,
            design,
            n_coef,
            dispersion,
            offset,
            weights: None,
            log_cpm,
        };
        if route == "splice" {
            // Four rows make a gene, as in human transcripts on average.
            let genes = Vec::from_iter((0..n_genes).map(|row| row / 4));
            let tested = Tested::Coef(vec![n_coef - 1]);
            diff_splice(&input, &fit.as_glm_fit(), &genes, &tested, None, None)?;
            return Ok(());
        }
        let test = glm_ql_ftest(
            &input,
            &fit.as_glm_fit(),
            &fit.ql_summary(),
            &Tested::Coef(vec![n_coef - 1]),
            false,
            None,
        )?;
        top_tags(
            &test.log_fc,
            &abundance,
            Some(&test.statistic),
            &test.p_value,
            n_genes,
            SortBy::PValue,
            1.0,
        )?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let [_, folder, samples, route] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: FOLDER SAMPLES ql|voom|splice".into());
    };
    let counts = doubles(&Path::new(folder).join("counts.bin"))?;
    let design = doubles(&Path::new(folder).join("design.bin"))?;
    let mut times = Vec::new();
    while times.len() < 10 && times.iter().sum::<f64>() < 1.5 {
        let (counts, start) = (counts.clone(), Instant::now());
        analyse(counts, &design, samples.parse()?, route)?;
        times.push(start.elapsed().as_secs_f64());
    }
    println!("{}", times.into_iter().fold(f64::INFINITY, f64::min));
    Ok(())
}

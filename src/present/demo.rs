//! The main job on a simulated study, and the folder that such a study is written to.

use std::path::Path;

use crate::analysis::simulate::{self, Simulation};
use crate::base::runtime::Progress;
use crate::io::Outputs;
use crate::present::Analysis;
use crate::study::Study;
use crate::{Comparison, Error, Result};

const FILES: [&str; 3] = ["counts.tsv", "samples.tsv", "truth.tsv"];

/// Simulates a paired study and analyses it. Given a folder, writes the study, results and report there.
pub fn demo(folder: Option<&Path>, progress: &Progress) -> Result<Comparison> {
    let simulation = simulate::demo()?;
    let result =
        crate::compare(simulation.study.clone().into(), &simulate::demo_options(), progress)?;
    if let Some(folder) = folder {
        let mut outputs = stage(&simulation, folder)?;
        outputs.table(Some(&folder.join("results.tsv")), &result.table)?;
        outputs.bytes(&folder.join("report.html"), &Analysis::of(&result).report(progress)?)?;
        outputs.commit()?;
    }
    Ok(result)
}

/// Writes `counts.tsv`, `samples.tsv` and `truth.tsv`, but not over the `baseline` that they were drawn from.
pub fn write_simulation(
    simulation: &Simulation,
    baseline: Option<&Study>,
    folder: &Path,
) -> Result<()> {
    if let Some(baseline) = baseline {
        let paths = FILES.map(|name| folder.join(name));
        Outputs::protect(&paths.each_ref().map(|path| path.as_path()), &baseline.files)?;
    }
    stage(simulation, folder)?.commit()
}

fn stage(simulation: &Simulation, folder: &Path) -> Result<Outputs> {
    let [counts, samples, truth] = FILES.map(|name| folder.join(name));
    // People give their real data these very names. Only a simulated study comes with its truth.
    if (counts.exists() || samples.exists() || folder.join("results.tsv").exists())
        && !truth.exists()
    {
        crate::base::error::refuse!(
            [OUTPUT_DIR],
            "{} holds a study that was not simulated; choose another {OUTPUT_DIR}",
            folder.display()
        );
    }
    std::fs::create_dir_all(folder)
        .map_err(|source| Error::Write { path: folder.into(), source })?;
    let mut outputs = Outputs::new();
    outputs.table(Some(&counts), &simulation.counts())?;
    outputs.table(Some(&samples), &simulation.samples()?)?;
    outputs.table(Some(&truth), &simulation.truth)?;
    Ok(outputs)
}

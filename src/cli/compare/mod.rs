//! `rnadelta compare`.

mod figures;
mod outputs;

use clap::Args;

use super::jobs::BatchOptions;
use super::options::Request;
use crate::Result;
use crate::analysis::options::Options;
use crate::base::runtime::Progress;
use crate::present::Analysis;
use outputs::OutputFlags;

/// Find the genes that differ between conditions
#[derive(Args)]
#[command(
    after_help = "Example:\n  rnadelta compare demo/counts.tsv --samples demo/samples.tsv \\\n    \
                  --condition condition --reference control --pair subject --output results.tsv"
)]
pub struct Compare {
    #[command(flatten)]
    request: Request,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputFlags,
}

impl Compare {
    pub fn run(self, progress: &Progress) -> Result<String> {
        let Request { inputs, options, batch } = self.request;
        let (options, which) = (Options::from(options), BatchOptions::from(batch));
        let writer = self.outputs.writer(&inputs.files())?;
        if which.is_batch() || options.share {
            let batch = inputs.input().compare_many(&which, &options, progress)?;
            let more = writer.write(Analysis::of_batch(&batch), progress)?;
            return Ok(format!("{batch}{more}"));
        }
        options.check()?;
        let study = inputs.input().read_for(&options, progress)?;
        let result = crate::compare(study, &options, progress)?;
        let more = writer.write(Analysis::of(&result), progress)?;
        Ok(format!("{result}{more}"))
    }
}

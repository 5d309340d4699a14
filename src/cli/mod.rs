//! The command line, shared by the standalone binary and the Python package.

mod compare;
mod count_fit;
mod enrich;
mod flags;
mod fpkm;
mod inputs;
pub mod jobs;
mod keywords;
mod learn_variability;
mod normalize;
mod options;
mod power;
mod qc;
mod replicates;
mod signals;
mod simulate;
mod targets;
mod usage;

use std::ffi::OsString;
use std::io::Write;
use std::time::{Duration, Instant};

use clap::{CommandFactory, Parser, Subcommand};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::runtime::{self, Progress};
use crate::{Error, Result};
use inputs::Inputs;
pub use keywords::in_keywords;
use targets::Targets;

/// Differential expression for RNA-seq counts
#[derive(Parser)]
#[command(
    name = "rnadelta",
    bin_name = "rnadelta",
    version,
    after_help = "Example:\n  rnadelta demo --output-dir demo"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use [default: the cores available]
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    threads: Option<usize>,
    /// Print only warnings and errors, without the digest
    #[arg(long, short, global = true, display_order = 901)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Compare(Box<compare::Compare>),
    Usage(Box<usage::Usage>),
    Qc(qc::Qc),
    Normalize(normalize::Normalize),
    Power(Box<power::Power>),
    LearnVariability(learn_variability::LearnVariability),
    FromFpkm(fpkm::FromFpkm),
    Replicates(replicates::Replicates),
    FitNegativeBinomial(count_fit::FitNegativeBinomial),
    Enrich(enrich::Enrich),
    Simulate(simulate::Simulate),
    Demo(simulate::Demo),
    /// Print the licences of the data, scripts, font and libraries that rnadelta holds
    #[command(after_help = "Example:\n  rnadelta notices > notices.txt")]
    Notices,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  rnadelta completions bash > rnadelta.bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Does the job, and gives what to print: the digest, and every warning that it lacks.
    fn run(self, quiet: bool, progress: &Progress) -> Result<String> {
        let digest = match self {
            Self::Compare(command) => command.run(progress),
            Self::Usage(command) => command.run(progress),
            Self::Normalize(command) => command.run(progress),
            Self::Qc(command) => command.run(progress),
            Self::Power(command) => command.run(progress),
            Self::LearnVariability(command) => command.run(progress),
            Self::FromFpkm(command) => command.run(progress),
            Self::Replicates(command) => command.run(progress),
            Self::FitNegativeBinomial(command) => command.run(),
            Self::Enrich(command) => command.run(progress),
            Self::Simulate(command) => command.run(progress),
            Self::Demo(command) => command.run(progress),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "rnadelta", &mut script);
                Ok(print(&script))
            }
            Self::Notices => Ok(print(include_bytes!("../../THIRD-PARTY-NOTICES.txt"))),
        }?;
        let mut lines = Vec::from_iter((!quiet && !digest.is_empty()).then_some(digest));
        let mut warnings = progress.warnings();
        warnings.retain(|warning| !lines.iter().any(|digest| digest.contains(warning)));
        lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
        Ok(lines.join("\n"))
    }
}

/// Writes to standard output, which leaves no digest. A closed pipe ends quietly.
fn print(text: &[u8]) -> String {
    let _ = std::io::stdout().write_all(text);
    String::new()
}

/// Runs a command line, and gives its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, threads, quiet } = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    signals::watch();
    let (message, status) =
        match run_with_bar(threads, || false, |progress| command.run(quiet, progress)) {
            Ok(digest) => (digest, 0),
            Err(error @ Error::Usage(_)) => (format!("error: {error}"), 2),
            Err(error) => (format!("error: {error}"), 1),
        };
    if !message.is_empty() {
        let _ = writeln!(std::io::stderr(), "{message}");
    }
    status
}

/// Runs `job` as [`runtime::run`] does, with a progress bar on a terminal.
pub fn run_with_bar<T: Send>(
    threads: Option<usize>,
    mut interrupted: impl FnMut() -> bool,
    job: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Result<T> {
    /// Shorter jobs would only make the bar flicker.
    const DELAY: Duration = Duration::from_millis(400);
    let new_bar = || {
        let style = ProgressStyle::with_template("{msg:24} {wide_bar} {percent:>3}%");
        ProgressBar::new(0)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear)
    };
    let (started, mut bar) = (Instant::now(), None);
    let watch = |progress: &Progress| {
        let (stage, done, total) = progress.position();
        if started.elapsed() > DELAY && total > 0 {
            let bar = bar.get_or_insert_with(new_bar);
            bar.set_message(stage);
            bar.set_length(total);
            bar.set_position(done);
        }
        interrupted()
    };
    runtime::run(threads, watch, job)
}

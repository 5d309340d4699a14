//! The standalone `rnadelta` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: rnadelta::base::Allocator = rnadelta::base::Allocator;

fn main() -> ExitCode {
    ExitCode::from(rnadelta::cli::main(std::env::args_os()))
}

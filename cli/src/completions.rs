//! `poolc completions`.

use std::io::{self, Write};

use clap::CommandFactory;

use crate::Cli;
use crate::failure::Failure;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'source <(poolc completions bash)' >> ~/.bashrc
  echo 'source <(poolc completions zsh)' >> ~/.zshrc
  poolc completions fish > ~/.config/fish/completions/poolc.fish")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<(), Failure> {
    // The generator panics if it cannot write, as when a pipe has closed.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "poolc", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

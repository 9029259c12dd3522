//! `poolc schema`.

use std::io::{self, Write};

use poolc_spec::model::Registry;

use crate::failure::Failure;

/// Print the JSON Schema of a registry file, for editors
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  poolc schema > registry.schema.json")]
pub struct Args {}

pub fn run(Args {}: Args) -> Result<(), Failure> {
    Ok(writeln!(io::stdout(), "{:#}", Registry::full_schema())?)
}

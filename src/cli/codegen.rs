//! `zedline codegen`.

use anyhow::{Result, bail};

#[derive(clap::Args)]
pub struct Options {}

pub fn run(_options: &Options) -> Result<()> {
    bail!("this build does not have that subcommand")
}

pub fn print_schema() -> Result<()> {
    Ok(std::io::Write::write_all(&mut std::io::stdout(), crate::sbe::SCHEMA_XML.as_bytes())?)
}

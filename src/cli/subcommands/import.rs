//! `zedline import`.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::Result;

use crate::cli::target::Target;
use crate::cli::transfer::Import;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    import: Import,
}

pub fn run(Options { target, import }: &Options) -> Result<()> {
    let start = Instant::now();
    let summary = import.run(&mut target.shards()?)?;
    let verb = if import.dry_run { "Would import" } else { "Imported" };
    Ok(writeln!(io::stdout(), "{verb} {summary}\nTook {:.1} s", start.elapsed().as_secs_f64())?)
}

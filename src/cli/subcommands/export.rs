//! `zedline export`.

use std::time::Instant;

use anyhow::Result;

use crate::cli::target::Target;
use crate::cli::transfer::Export;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    export: Export,
}

pub fn run(Options { target, export }: &Options) -> Result<()> {
    let start = Instant::now();
    let summary = export.run(&mut target.shards()?)?;
    // Standard output may be the file.
    eprintln!("Exported {summary}\nTook {:.1} s", start.elapsed().as_secs_f64());
    Ok(())
}

//! `zedline serve`.

use std::io::IsTerminal;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::server::{self, Addresses, Options};

pub fn run(options: &Options) -> Result<()> {
    let logger =
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    logger.with_ansi(std::io::stderr().is_terminal()).init();
    crate::memory::trim_heap_in_background()?;
    let stop = CancellationToken::new();
    server::run(options, stop.clone(), |Addresses { resp, sbe }| {
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, stop) = (signal(kind).expect("these signals can be handled"), stop.clone());
            tokio::task::spawn_local(async move { signals.recv().await.map(|()| stop.cancel()) });
        }
        let [resp, sbe] =
            [resp, sbe].map(|address| address.map_or("off".to_owned(), |address| address.to_string()));
        tracing::info!("Zedline {} is listening: resp={resp} sbe={sbe}", crate::VERSION);
    })?;
    tracing::info!("stopped");
    Ok(())
}

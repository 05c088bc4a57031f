//! `zedline serve`: a server, and its place in a cluster.

mod access;
mod flags;
mod tls;

use std::io::IsTerminal;

use anyhow::Result;
pub use flags::Options;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::cluster::{self, Membership};
use crate::server::{self, Server};

pub(super) fn run(options: &Options) -> Result<()> {
    // SIGHUP asks for a reload. Until the server installs its handler, the default action would kill it.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let logger =
        tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    logger.with_ansi(std::io::stderr().is_terminal()).init();
    crate::memory::trim_heap_in_background()?;
    serve_with(options, true, CancellationToken::new(), |server| {
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, stop) =
                (signal(kind).expect("these signals can be handled"), server.shared.stop.clone());
            tokio::task::spawn_local(async move { signals.recv().await.map(|()| stop.cancel()) });
        }
        let [resp, sbe] = [server.addresses.resp, server.addresses.sbe]
            .map(|address| address.map_or("off".to_owned(), |address| address.to_string()));
        let (threads, io) = (options.threads(), server.backend.name());
        tracing::info!(
            "Zedline {} is listening: resp={resp} sbe={sbe} threads={threads} io={io}",
            crate::VERSION
        );
    })?;
    tracing::info!("stopped");
    Ok(())
}

/// Runs a server on this thread until `stop` is cancelled. `on_ready` is called, within its runtime, once its
/// data is loaded and it accepts clients.
pub fn serve(options: &Options, stop: CancellationToken, on_ready: impl FnOnce(&Server)) -> Result<()> {
    serve_with(options, false, stop, on_ready)
}

fn serve_with(
    options: &Options,
    reloads_on_hangup: bool,
    stop: CancellationToken,
    on_ready: impl FnOnce(&Server),
) -> Result<()> {
    server::run(options.server_config(reloads_on_hangup)?, stop, async |mut server| {
        let membership = match options.node_options()? {
            Some(node) => Some(cluster::join(&node, &server).await?),
            None => cluster::ensure_standalone(&server).map(|()| None)?,
        };
        server.accept_clients(membership.as_ref().map(Membership::replicas))?;
        on_ready(&server);
        server.shared.stop.cancelled().await;
        let left = match membership {
            Some(membership) => membership.left().await,
            None => Ok(()),
        };
        server.close().await.and(left)
    })
}

/// Starts a server that has no files and lasts as long as the process, and returns its URL.
pub fn start_for_example() -> String {
    let options: Options =
        clap::Parser::parse_from("serve --durability none --resp off --sbe 127.0.0.1:0".split(' '));
    let (ready, address) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        serve(&options, CancellationToken::new(), |server| _ = ready.send(server.addresses.sbe))
            .expect("it serves");
    });
    format!("sbe://{}", address.recv().ok().flatten().expect("it listens"))
}

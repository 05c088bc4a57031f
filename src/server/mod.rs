//! Sockets, the disk and the clock around the [`Service`]. One thread owns the data; every task here runs
//! on it, so there is no lock or channel between a request and its reply.

pub mod clock;
mod connection;
mod housekeeping;
mod listener;
mod local;
mod metrics;
mod options;
mod spin;
mod storage;
mod tls;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
pub use options::{Listen, Options};
pub(crate) use storage::StorageHandle;
use tokio::task::spawn_local;
use tokio_util::sync::CancellationToken;

use crate::cluster;
use crate::gateway::RespVersion;
use crate::service::{Protocol, Service};

/// How long a stopping server lets clients take their last replies.
const FAREWELL: Duration = Duration::from_millis(500);

/// What the server's tasks share.
pub struct Shared {
    /// Never borrowed across an `await`.
    pub service: RefCell<Service>,
    /// Cancelled to stop the server.
    pub stop: CancellationToken,
    spinner: spin::Spinner,
}

/// Where a running server listens.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    /// For Redis clients.
    pub resp: Option<SocketAddr>,
    /// For SBE clients.
    pub sbe: Option<SocketAddr>,
}

/// Runs a server on this thread until `stop` is cancelled. `on_ready` is called, within the runtime, once
/// its data is loaded and it accepts clients.
pub fn run(options: &Options, stop: CancellationToken, on_ready: impl FnOnce(Addresses)) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_start(spin::unpin)
        .build_local(Default::default())?;
    runtime.block_on(serve(options, stop, on_ready))
}

/// Starts a server that has no files and lasts as long as the process, and returns its URL.
#[doc(hidden)]
pub fn start_for_example() -> String {
    let options: Options =
        clap::Parser::parse_from("serve --durability none --resp off --sbe 127.0.0.1:0".split(' '));
    let (ready, addresses) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        run(&options, CancellationToken::new(), |addresses| _ = ready.send(addresses.sbe))
            .expect("it serves");
    });
    format!("sbe://{}", addresses.recv().ok().flatten().expect("it listens"))
}

async fn serve(options: &Options, stop: CancellationToken, on_ready: impl FnOnce(Addresses)) -> Result<()> {
    let password = options.password()?;
    let (mut settings, tls) = (options.settings(password.as_deref())?, tls::acceptor(&options.tls)?);
    let resp = listener::bind(options.resp, "--resp")?;
    let sbe = listener::bind(options.sbe, "--sbe")?;
    let address_of = |listener: &Option<tokio::net::TcpListener>| {
        listener.as_ref().map(|bound| bound.local_addr()).transpose()
    };
    let addresses = Addresses { resp: address_of(&resp)?, sbe: address_of(&sbe)? };
    (settings.resp_address, settings.sbe_address) = (addresses.resp, addresses.sbe);
    settings.max_clients = listener::fit_file_limit(settings.max_clients);

    let service = RefCell::new(Service::new(settings, clock::now_ms()));
    let shared = Rc::new(Shared { service, stop, spinner: spin::Spinner::new(&options.polling) });
    let storage = storage::open(&options.storage, &shared).await?;
    let tls_cert = options.tls.tls_cert.as_deref();
    let setup = cluster::Setup { storage: storage.handle(), addresses, password, tls_cert };
    let membership = cluster::join(&options.cluster, setup, &shared).await?;
    let node = membership.as_ref().map(|membership| Rc::clone(&membership.node));
    for (listener, protocol, node) in
        [(resp, Protocol::Resp(RespVersion::Two), None), (sbe, Protocol::Sbe, node)]
    {
        if let Some(listener) = listener {
            spawn_local(listener::accept(Rc::clone(&shared), listener, protocol, tls.clone(), node));
        }
    }
    let _local = local::listen(&options.local, &shared)?;
    metrics::listen(&options.metrics, &shared)?;
    let housekeeping = spawn_local(housekeeping::run(Rc::clone(&shared)));
    spin::start(&options.polling, &shared)?;
    on_ready(addresses);

    shared.stop.cancelled().await;
    housekeeping.abort();
    let left = match membership {
        Some(membership) => membership.left().await,
        None => Ok(()),
    };
    shared.service.borrow_mut().close_all();
    storage.close().await?;
    let deadline = tokio::time::Instant::now() + FAREWELL;
    while shared.service.borrow().client_count() > 0 && tokio::time::Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    // The system takes the memory back far sooner than the data could be freed piece by piece.
    std::mem::forget(shared);
    left
}

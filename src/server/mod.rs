//! Threads, sockets, the disk and the clock around the [`Service`].
//!
//! Each thread has a worker, which reads its clients' requests, takes a turn at the service behind the one
//! lock, and sends the replies. The first thread also runs the background tasks, which share a [`Shared`].

mod accept;
mod capture;
pub mod clock;
mod config;
mod export;
mod housekeeping;
mod listener;
mod lock;
mod metrics;
mod reload;
mod scheduling;
mod spin;
mod storage;
mod threads;
mod unix;
mod worker;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use accept::Acceptor;
pub use accept::{Diversion, Diverted};
use anyhow::Result;
pub use config::{Config, Credentials};
use lock::{ServiceCell, ServiceLock};
use storage::Storage;
pub use storage::{StorageHandle, StorageOptions};
use threads::Threads;
use tokio::net::TcpListener;
use tokio::sync::{Notify, watch};
use tokio::task::{LocalSet, spawn_local};
use tokio_util::sync::{CancellationToken, DropGuard};
pub use worker::sockets::Backend;

use crate::gateway::RespVersion;
use crate::service::{Protocol, Service, Settings};

const RESP: Protocol = Protocol::Resp(RespVersion::Two);
/// How long a stopping server lets clients take their last replies.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(500);
/// For this long after the start, clients wait in the accept queue. A quick start thus gives nobody LOADING.
const LOADING_GRACE: Duration = Duration::from_millis(500);

/// What the background tasks share.
pub struct Shared {
    /// Never borrowed across an `await`.
    pub service: ServiceCell,
    /// Cancelled to stop the server.
    pub stop: CancellationToken,
    /// Tells its waiters that the credentials have been replaced.
    pub reloaded: Notify,
    /// The password with which this node authenticates to the other nodes of its cluster.
    pub node_password: RefCell<Option<String>>,
    tls: watch::Sender<Option<Arc<rustls::ServerConfig>>>,
    spinner: spin::Spinner,
    /// Held from the beginning of a capture to its end.
    capture_lock: tokio::sync::Mutex<()>,
}

/// Where a running server listens.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    /// For Redis clients.
    pub resp: Option<SocketAddr>,
    /// For SBE clients.
    pub sbe: Option<SocketAddr>,
}

/// A server whose data is loaded.
pub struct Server {
    /// For further background tasks, which are started with `spawn_local`.
    pub shared: Rc<Shared>,
    /// Where it listens.
    pub addresses: Addresses,
    /// What its threads do their socket work with.
    pub backend: Backend,
    config: Config,
    acceptor: Acceptor,
    /// Ends the tasks that take clients while the data loads.
    loading: Option<DropGuard>,
    storage: Storage,
    threads: Threads,
    /// The RESP and SBE ports, until it accepts clients.
    ports: [Option<Arc<TcpListener>>; 2],
    socket_files: Vec<unix::SocketFile>,
}

/// Loads the data, and then runs `main` as a background task on this thread, which becomes the server's first.
/// `main` calls [`Server::accept_clients`], waits until `stop` is cancelled, and calls [`Server::close`].
pub fn run(
    config: Config,
    stop: CancellationToken,
    main: impl AsyncFnOnce(Server) -> Result<()>,
) -> Result<()> {
    let Credentials { users, password, tls } = (config.read_credentials)()?;
    let runtime = threads::new_runtime()?;
    let _context = runtime.enter();
    let ports = [listener::bind(config.resp, "--resp")?, listener::bind(config.sbe, "--sbe")?];
    let [resp, sbe] = ports.each_ref().map(|port| port.as_ref().map(TcpListener::local_addr).transpose());
    let addresses = Addresses { resp: resp?, sbe: sbe? };

    let mut settings = Settings { users, ..config.settings.clone() };
    settings.max_clients = listener::fit_file_limit(settings.max_clients, config.threads.get());
    let (backend, sockets) = Backend::prepare(config.backend, config.threads.get())?;
    (settings.resp_address, settings.sbe_address) = (addresses.resp, addresses.sbe);
    (settings.threads, settings.io_backend) = (config.threads.get(), backend.name());
    settings.stopwatch = clock::stopwatch;

    let lock = ServiceLock::new(Service::new(settings, clock::now_ms()));
    let threads = Threads::start(sockets, lock, config.busy_poll, &stop)?;
    let spinner = spin::Spinner(Arc::clone(&threads.all[0].worker));
    let tls = watch::Sender::new(tls);
    let acceptor =
        Acceptor { lock, threads: Arc::clone(&threads.all), stop: stop.clone(), tls: tls.subscribe() };
    let shared = Rc::new(Shared {
        service: ServiceCell::new(lock),
        stop,
        reloaded: Notify::new(),
        node_password: RefCell::new(password),
        tls,
        spinner,
        capture_lock: Default::default(),
    });
    let ports = ports.map(|port| port.map(Arc::new));
    let loading = Some(accept_while_loading(&acceptor, &ports));
    runtime.block_on(shared.service.lend_to(async {
        let serve = async {
            reload::start(&config, &shared)?;
            let (shared, storage) = (Rc::clone(&shared), storage::open(&config.storage, &shared).await?);
            let socket_files = Vec::new();
            main(Server {
                shared,
                addresses,
                backend,
                config,
                acceptor,
                loading,
                storage,
                threads,
                ports,
                socket_files,
            })
            .await
        };
        LocalSet::new().run_until(serve).await
    }))
}

/// Takes clients on the two TCP ports until the result is dropped, so that a long start leaves none hanging.
fn accept_while_loading(acceptor: &Acceptor, ports: &[Option<Arc<TcpListener>>; 2]) -> DropGuard {
    acceptor.lock.lock().set_loading(true);
    let stop = acceptor.stop.child_token();
    for (port, protocol) in ports.iter().zip([RESP, Protocol::Sbe]) {
        let Some(port) = port.clone() else { continue };
        let acceptor = acceptor.clone();
        tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
            tokio::time::sleep(LOADING_GRACE).await;
            acceptor.accept_tcp(port, protocol, None).await;
        }));
    }
    stop.drop_guard()
}

impl Server {
    /// `None` if it keeps no files.
    pub fn storage(&self) -> Option<StorageHandle> {
        self.storage.handle()
    }

    /// Opens the remaining listeners, and serves clients on all of them until it is stopped.
    pub fn accept_clients(&mut self, diversion: Option<Diversion>) -> Result<()> {
        let (config, shared, acceptor) = (&self.config, &self.shared, &self.acceptor);
        self.loading = None;
        shared.service.borrow_mut().set_loading(false);
        let [resp, sbe] = std::mem::take(&mut self.ports);
        for (port, protocol, diversion) in [(resp, RESP, None), (sbe, Protocol::Sbe, diversion)] {
            if let Some(port) = port {
                tokio::spawn(acceptor.clone().accept_tcp(port, protocol, diversion));
            }
        }
        for (path, protocol, flag) in
            [(&config.resp_socket, RESP, "--resp-socket"), (&config.sbe_socket, Protocol::Sbe, "--socket")]
        {
            if let Some(path) = path {
                let (listener, file) = unix::bind(path, flag)?;
                self.socket_files.push(file);
                tokio::spawn(acceptor.clone().accept_unix(
                    listener,
                    protocol,
                    format!("{}:0", path.display()),
                ));
            }
        }
        export::start(shared);
        metrics::listen(config.metrics, shared)?;
        spawn_local(shared.stop.clone().run_until_cancelled_owned(housekeeping::run(Rc::clone(shared))));
        #[cfg(target_os = "linux")]
        config.cpu.map(spin::pin).transpose()?;
        Ok(())
    }

    /// Commits all that is logged, and lets clients take their last replies.
    pub async fn close(self) -> Result<()> {
        self.shared.service.borrow_mut().close_all();
        self.storage.close().await?;
        let deadline = tokio::time::Instant::now() + SHUTDOWN_GRACE;
        while self.shared.service.borrow().client_count() > 0 && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        self.threads.close().await
    }
}

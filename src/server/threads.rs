//! The threads that serve clients. The first is the caller's, and also accepts connections and runs the
//! background tasks.

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::runtime::{self, Runtime};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::lock::ServiceLock;
use super::scheduling::{self, Priority};
use super::spin::{self, Spin};
use super::worker::sockets::Calls;
use super::worker::{self, Worker};

/// Any of them may run a Lua script, so each gets the stack that a main thread usually has.
const STACK_BYTES: usize = 8 << 20;
/// The most descriptors that a thread's runtime and io_uring take.
pub const FILES_PER_THREAD: usize = 6;

#[derive(Clone)]
pub struct Thread {
    pub worker: Arc<worker::Handle>,
    pub runtime: runtime::Handle,
}

/// The threads end when this is dropped.
pub struct Threads {
    pub all: Arc<[Thread]>,
    workers: Vec<JoinHandle<io::Result<()>>>,
    _end: DropGuard,
}

/// A runtime for the calling thread, which will serve clients.
pub fn new_runtime() -> io::Result<Runtime> {
    scheduling::set_priority(Priority::Foreground);
    runtime::Builder::new_current_thread()
        .enable_all()
        .on_thread_start(spin::unpin)
        .on_thread_unpark(scheduling::note_wake)
        .build()
}

impl Threads {
    /// Starts a worker for each of `calls`. One that fails cancels `stop`.
    pub fn start(
        calls: Vec<Calls>,
        lock: ServiceLock,
        never_sleeps: bool,
        stop: &CancellationToken,
    ) -> Result<Self> {
        let (spin, end) = (Spin::new(calls.len(), never_sleeps), CancellationToken::new());
        let (mut all, mut workers, _end) = (Vec::new(), Vec::new(), end.clone().drop_guard());
        for (index, calls) in calls.into_iter().enumerate() {
            let runtime = match index {
                0 => runtime::Handle::current(),
                _ => spawn(index, end.clone()).context("cannot start a thread (use fewer with --threads)")?,
            };
            let worker = Arc::<worker::Handle>::default();
            let first = Arc::clone(all.first().map_or(&worker, |first: &Thread| &first.worker));
            let (handle, spin, stop) = (Arc::clone(&worker), spin.clone(), stop.clone().drop_guard());
            // tokio's budget would make sockets seem unready in the middle of a batch. A worker yields by itself.
            workers.push(runtime.spawn(tokio::task::coop::unconstrained(async move {
                let _stop = stop;
                Worker::new(handle, first, lock, calls, spin).run().await
            })));
            all.push(Thread { worker, runtime });
        }
        Ok(Self { all: all.into(), workers, _end })
    }

    /// Closes whatever connections are left. Fails if a worker has.
    pub async fn close(self) -> Result<()> {
        self.workers.iter().for_each(JoinHandle::abort);
        for worker in self.workers {
            match worker.await {
                Err(error) if error.is_cancelled() => {}
                outcome => outcome?.context("stopping, because the system has failed a thread's sockets")?,
            }
        }
        Ok(())
    }
}

fn spawn(index: usize, end: CancellationToken) -> Result<runtime::Handle> {
    let (started, handle) = std::sync::mpsc::channel();
    let run = move || match new_runtime() {
        Ok(runtime) => {
            let _ = started.send(Ok(runtime.handle().clone()));
            runtime.block_on(end.cancelled());
        }
        Err(error) => _ = started.send(Err(error)),
    };
    std::thread::Builder::new().name(format!("worker-{index}")).stack_size(STACK_BYTES).spawn(run)?;
    Ok(handle.recv()??)
}

/// The thread for a new client: the one with the fewest. The first thread takes two before any other takes
/// one, so that a lone client, even with a second connection, is served where the log's commits arrive.
pub fn least_busy(threads: &[Thread]) -> &Thread {
    let load = |&(index, thread): &(usize, &Thread)| thread.worker.clients() + usize::from(index > 0);
    threads.iter().enumerate().min_by_key(load).expect("there is a first thread").1
}

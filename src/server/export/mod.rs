//! Serves exports and digests. An export is captured at full speed into a [`Spool`], and sent from there at its
//! receiver's pace, so a slow receiver holds up no client and no snapshot.

mod sender;
mod spool;

use std::cell::RefMut;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use sender::{Format, Output};
use spool::{Places, Spool};
use tokio::sync::mpsc::Receiver;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout};

use super::capture::CaptureTurn;
use super::{Shared, clock};
use crate::engine::Digest;
use crate::journal::Header;
use crate::journal::snapshot::Feed;
use crate::protocol::{Error, ErrorCode};
use crate::service::{Demand, ExportId, Product, Service};

/// Each holds a thread and a spool. Further ones wait, and hold nothing meanwhile.
const MAX_RUNNING_EXPORTS: usize = 16;
/// A receiver that takes no part for this long loses its export. The shorter time applies while other exports
/// wait to start, so that stalled receivers cannot starve them.
const RECEIVER_TIMEOUT: Duration = Duration::from_secs(60);
const CONTENDED_RECEIVER_TIMEOUT: Duration = Duration::from_secs(5);
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// With this much waiting to be spooled, the sweep pauses.
const SWEEP_BACKLOG_BYTES: usize = 4 << 20;
/// How much a digest hashes between two looks at the clock.
const DIGEST_STEP_BYTES: usize = 8 << 10;

/// Starts serving exports and digests.
pub fn start(shared: &Rc<Shared>) {
    let places = {
        let service = shared.service.borrow();
        let data_dir = service.persistence().files.as_ref().map(|files| files.dir.as_path());
        Arc::new(Places::new(data_dir, service.settings().max_buffered_bytes / 2))
    };
    let exporter = Rc::new(Exporter {
        shared: Rc::clone(shared),
        places,
        permits: Semaphore::new(MAX_RUNNING_EXPORTS),
        permit_queue: Default::default(),
        capture_queue: Default::default(),
    });
    spawn_local(async move {
        let service = &exporter.shared.service;
        loop {
            let (id, product) =
                poll_fn(|context| service.borrow_mut().poll_new_export(context.waker())).await;
            let job = Job { exporter: Rc::clone(&exporter), id };
            spawn_local(async move {
                match product {
                    Product::Snapshot { key } => job.export(key.as_deref(), Format::Snapshot).await,
                    Product::Dump => job.export(None, Format::Rdb).await,
                    Product::Digest => job.digest().await,
                }
            });
        }
    });
}

/// What all exports share.
struct Exporter {
    shared: Rc<Shared>,
    places: Arc<Places>,
    permits: Semaphore,
    /// Locked by the first export that waits for a permit.
    permit_queue: tokio::sync::Mutex<()>,
    /// Locked by the first export that waits for the capture.
    capture_queue: tokio::sync::Mutex<()>,
}

impl Exporter {
    async fn permit(&self) -> SemaphorePermit<'_> {
        let _first_in_queue = self.permit_queue.lock().await;
        self.permits.acquire().await.expect("the semaphore is never closed")
    }

    fn receiver_timeout(&self) -> Duration {
        if self.permit_queue.try_lock().is_ok() { RECEIVER_TIMEOUT } else { CONTENDED_RECEIVER_TIMEOUT }
    }

    /// Only one export at a time waits for the capture, so the server's own snapshots wait for two at most.
    async fn capture_turn(&self) -> CaptureTurn<'_> {
        let _first_in_queue = self.capture_queue.lock().await;
        self.shared.capture_turn().await
    }
}

/// The work for one export. Its steps return `None` if the client has left.
struct Job {
    exporter: Rc<Exporter>,
    id: ExportId,
}

impl Job {
    fn service(&self) -> RefMut<'_, Service> {
        self.exporter.shared.service.borrow_mut()
    }

    async fn digest(&self) -> Option<()> {
        let turn = self.unless_gone(self.exporter.capture_turn()).await?;
        let (sequence, digest) = (self.service().sequence(), Arc::new(Mutex::new(Digest::default())));
        let sink = Arc::clone(&digest);
        turn.begin(|mut captures| captures.begin(Arc::new(move |piece| sink.lock().add(piece))));
        turn.sweep(|mut captures| captures.advance(DIGEST_STEP_BYTES), async || {}).await;
        self.service().handle_digest(self.id, sequence, digest.lock().value());
        Some(())
    }

    async fn export(&self, key: Option<&[u8]>, format: Format) -> Option<()> {
        let _permit = self.unless_gone(self.exporter.permit()).await?;
        let turn = self.unless_gone(self.exporter.capture_turn()).await?;
        let header = Header::new(self.service().sequence(), clock::now_ms());
        let (feed, chunks) = turn.begin(|captures| match key {
            Some(key) => Feed::begin_key(captures, key, header, Feed::CHUNK_BYTES),
            None => Feed::begin_chunks(captures, header, Feed::CHUNK_BYTES),
        });
        let outputs = sender::spawn(chunks, Spool::new(Arc::clone(&self.exporter.places)), format);
        // The feed's buffers are freed when the sweep ends, however long the receiver takes.
        let sweep = async move {
            let await_spool = async || {
                while feed.backlog_bytes() > SWEEP_BACKLOG_BYTES {
                    sleep(Duration::from_millis(1)).await;
                }
            };
            turn.sweep(|captures| feed.advance(captures), await_spool).await
        };
        // Giving up drops the outputs, which stops their thread. The sweep still runs to its end.
        let deliver = async {
            if let Err(error) = self.unless_gone(async { self.deliver(outputs?).await }).await? {
                // A refusal goes to the client as it is.
                let error = error.downcast().unwrap_or_else(|failure| {
                    Error::new(ErrorCode::Storage, format!("the export failed: {failure:#}"))
                });
                tracing::warn!("{}", error.text);
                self.service().handle_export_failure(self.id, error);
            }
            Some(())
        };
        tokio::join!(sweep, deliver).1
    }

    async fn deliver(&self, mut outputs: Receiver<Result<Output>>) -> Result<()> {
        loop {
            match outputs.recv().await.context("its thread has stopped")?? {
                Output::Captured { bytes } => self.service().handle_export_captured(self.id, bytes),
                Output::Part { bytes, is_last } => {
                    self.await_receiver().await?;
                    self.service().handle_export_part(self.id, &bytes, is_last);
                    if is_last {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Waits until the receiver wants its next part, and fails if it has stalled.
    async fn await_receiver(&self) -> Result<()> {
        let started = Instant::now();
        while timeout(STALL_CHECK_INTERVAL, self.demand(Demand::Part)).await.is_err() {
            let limit = self.exporter.receiver_timeout();
            ensure!(started.elapsed() < limit, "its receiver has taken nothing for {limit:?}");
        }
        Ok(())
    }

    /// Drops `work` if the client leaves first.
    async fn unless_gone<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.demand(Demand::Gone) => None,
            result = work => Some(result),
        }
    }

    async fn demand(&self, awaited: Demand) {
        poll_fn(|context| {
            let demand = self.service().poll_export(self.id, context.waker());
            if demand == awaited { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }
}

//! One connection to each node, for a client that makes one call at a time.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use super::connection::{Batch, Connection, Transport, closed};
use super::parcel::{Parcel, ReplyFrames};
use super::routing::{Carrier, Failure, Router};
use super::{Config, Error, Result};
use crate::protocol::{Control, Request};

/// A connection with its way of waiting: by blocking, or on tokio.
pub trait Line: Sized {
    type Transport: Transport + ?Sized;

    /// Opens the transport. Its timeout starts as `Config::connect_timeout`.
    async fn open(config: &Config) -> Result<Self>;

    fn set_timeout(&mut self, timeout: Option<Duration>);

    fn connection(&self) -> &Connection<Self::Transport>;

    fn connection_mut(&mut self) -> &mut Connection<Self::Transport>;

    /// Sends what is queued, and waits for the replies to a batch.
    async fn complete(&mut self, batch: &Batch) -> Result<()>;

    async fn pause(duration: Duration);
}

/// Opens a line and logs in.
pub async fn connect<L: Line>(config: &Config) -> Result<L> {
    config.check_encryption()?;
    let mut line = L::open(config).await?;
    // Setting up a ring has authenticated already.
    let hello = (!config.scheme.is_ring()).then(|| config.hello());
    let replica_reads =
        config.reads_from_replicas().then_some(Request::Control(Control::ReplicaReads { allow: true }));
    for request in [hello, replica_reads] {
        let Some(request) = request else { continue };
        let batch = line.connection_mut().queue(&request)?;
        line.complete(&batch).await.map_err(Error::in_handshake)?;
        line.connection().inbox.check(0)?;
    }
    line.set_timeout(config.timeout);
    Ok(line)
}

/// One particular connection. A later one to the same node has another serial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub node: usize,
    serial: u64,
}

impl Place {
    /// Matches no open connection.
    pub const LOST: Self = Self { node: 0, serial: 0 };
}

pub struct Lines<L> {
    pub router: Router,
    /// By node, each with its serial.
    lines: Vec<Option<(L, u64)>>,
    last_serial: u64,
    /// The node that was sent to last.
    pub current: usize,
}

impl<L: Line> Lines<L> {
    pub fn new(router: Router) -> Self {
        Self { router, lines: Vec::new(), last_serial: 0, current: 0 }
    }

    /// The latest line to a node, which may have closed.
    #[inline]
    pub fn get(&mut self, node: usize) -> Result<&mut L> {
        self.lines.get_mut(node).and_then(Option::as_mut).map(|(line, _)| line).ok_or_else(closed)
    }

    /// The open connection to a node.
    pub fn place(&self, node: usize) -> Option<Place> {
        let (line, serial) = self.lines.get(node)?.as_ref()?;
        (!line.connection().is_closed()).then_some(Place { node, serial: *serial })
    }

    pub fn socket(&self, node: usize) -> Option<BorrowedFd<'_>> {
        self.lines.get(node)?.as_ref()?.0.connection().socket()
    }

    pub fn is_open(&self, place: Place) -> bool {
        self.place(place.node) == Some(place)
    }

    /// Whether a node has an open line. Before a write, it makes sure that the server has not closed it.
    #[inline]
    pub fn is_usable(&mut self, node: usize, writes: bool) -> bool {
        let Some(Some((line, _))) = self.lines.get_mut(node) else { return false };
        if writes {
            line.connection_mut().close_if_abandoned();
        }
        !line.connection().is_closed()
    }

    pub fn close_if(&mut self, is_unwanted: impl Fn(Place) -> bool) {
        for (node, entry) in self.lines.iter_mut().enumerate() {
            if let Some((line, serial)) = entry
                && is_unwanted(Place { node, serial: *serial })
            {
                line.connection_mut().close();
            }
        }
    }

    /// Like [`Carrier::exchange`], on the line as it is.
    pub async fn exchange_if_open(&mut self, node: usize, parcel: &Parcel) -> Result<ReplyFrames, Failure> {
        self.current = node;
        let line = self.get(node).map_err(Failure::unsent)?;
        let batch = line.connection_mut().queue_parcel(parcel).map_err(Failure::unsent)?;
        line.complete(&batch).await.map_err(Failure::sent)?;
        Ok(line.connection().inbox.copy_replies())
    }
}

impl<L: Line> Carrier for Lines<L> {
    type Line = L;

    fn with_router<T>(&mut self, action: impl FnOnce(&mut Router) -> T) -> T {
        action(&mut self.router)
    }

    async fn exchange(&mut self, node: usize, parcel: Parcel) -> Result<ReplyFrames, Failure> {
        let may_connect = !self.router.is_fixed() || self.last_serial == 0;
        if !self.is_usable(node, parcel.flags.writes) && may_connect {
            let line = connect(self.router.config(node)).await.map_err(Failure::unsent)?;
            self.last_serial += 1;
            self.lines.resize_with(self.lines.len().max(node + 1), || None);
            self.lines[node] = Some((line, self.last_serial));
        }
        self.exchange_if_open(node, &parcel).await
    }

    async fn pause(duration: Duration) {
        L::pause(duration).await;
    }
}

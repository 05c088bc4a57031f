//! Passes the messages that are published here to every other node, over a link to each. A node gets them in
//! order and at most once. Publishers never wait for it: what it cannot take is dropped, and counted.

use std::cell::Cell;
use std::collections::HashMap;
use std::future::poll_fn;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::{JoinHandle, spawn_local, yield_now};
use tokio::time::{Instant, sleep};

use super::link::{Receiver, Sender};
use super::node::Node;
use super::{Member, PEER_VERSION};
use crate::memory::Buffer;
use crate::sbe::message::{Message, OkReply, Relay};
use crate::service::Publication;

/// With this much waiting for a node, further messages for it are dropped.
const MAX_QUEUED_BYTES: usize = 32 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A node that loses its lease may well be alive, and about to get another.
const MAX_ABSENCE: Duration = Duration::from_secs(10);

/// Encoded messages, which all links share.
struct Batch {
    frames: Buffer,
    messages: u64,
}

/// The queue of messages for one other node, and the task that sends them.
struct Route {
    queue: UnboundedSender<Queued>,
    queued_bytes: Rc<Cell<usize>>,
    listed_at: Instant,
    task: JoinHandle<()>,
}

/// A batch on its way to one node. Unless that has been sent when this is dropped, its messages count as lost.
struct Queued {
    batch: Rc<Batch>,
    is_sent: bool,
    queued_bytes: Rc<Cell<usize>>,
    node: Rc<Node>,
}

impl Batch {
    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of::<Queued>() + self.frames.capacity()
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.queued_bytes.update(|bytes| bytes - self.batch.bytes());
        if !self.is_sent {
            self.node.unrelayed_messages.update(|count| count + self.batch.messages);
        }
    }
}

impl Route {
    fn open(node: &Rc<Node>, peer: &Member) -> Self {
        let (queue, batches) = unbounded_channel();
        let task = spawn_local(Rc::clone(node).keep_sending(peer.clone(), batches));
        Self { queue, queued_bytes: Rc::default(), listed_at: Instant::now(), task }
    }

    fn push(&self, node: &Rc<Node>, batch: &Rc<Batch>) {
        let earlier_bytes = self.queued_bytes.replace(self.queued_bytes.get() + batch.bytes());
        let (batch, queued_bytes) = (Rc::clone(batch), Rc::clone(&self.queued_bytes));
        let queued = Queued { batch, is_sent: false, queued_bytes, node: Rc::clone(node) };
        if earlier_bytes < MAX_QUEUED_BYTES {
            let _ = self.queue.send(queued);
        }
    }
}

impl Drop for Route {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Node {
    /// Sends out what is published here.
    pub(super) async fn relay(self: Rc<Self>) {
        let (service, mut routes) = (&self.shared.service, HashMap::<String, Route>::new());
        let own_id = self.identity.get().node_id.clone();
        loop {
            let published = poll_fn(|context| service.borrow_mut().poll_published(context.waker())).await;
            let mut batch = Batch { frames: Buffer::default(), messages: published.len() as u64 };
            for Publication { channel, payload } in &published {
                Relay { channel, payload }.encode(0, &mut batch.frames.edit());
            }
            let (batch, view, now) = (Rc::new(batch), service.borrow().view(), Instant::now());
            let members = view.nodes.values().map(|(member, _)| member);
            let peers: Vec<_> =
                members.filter(|it| it.id != own_id && it.schema_version >= PEER_VERSION).collect();
            for peer in peers {
                routes.entry(peer.sbe.clone()).or_insert_with(|| Route::open(&self, peer)).listed_at = now;
            }
            routes.retain(|_, route| now - route.listed_at < MAX_ABSENCE);
            routes.values().for_each(|route| route.push(&self, &batch));
            yield_now().await;
        }
    }

    /// Connects whenever there is something to send.
    async fn keep_sending(self: Rc<Self>, peer: Member, mut batches: UnboundedReceiver<Queued>) {
        let mut was_failing = false;
        while let Some(first) = batches.recv().await {
            match self.visit(&peer, 0).await {
                Ok((mut receiver, mut sender)) => {
                    was_failing = false;
                    let _ = send_batches(first, &mut batches, &mut receiver, &mut sender).await;
                }
                Err(error) => {
                    if !std::mem::replace(&mut was_failing, true) {
                        tracing::warn!("cannot pass published messages to {}: {error:#}", peer.sbe);
                    }
                    drop(first);
                    while batches.try_recv().is_ok() {}
                    sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    /// Gives another node's messages to the subscribers here.
    pub(super) async fn deliver_relayed(&self, receiver: &mut Receiver, sender: &mut Sender) -> Result<()> {
        sender.send(OkReply {}).await?;
        loop {
            let Relay { channel, payload } = receiver.receive().await?;
            self.shared.service.borrow_mut().handle_foreign_message(channel, payload);
        }
    }
}

async fn send_batches(
    mut next: Queued,
    batches: &mut UnboundedReceiver<Queued>,
    receiver: &mut Receiver,
    sender: &mut Sender,
) -> Result<()> {
    loop {
        sender.send_frames(&next.batch.frames).await?;
        next.is_sent = true;
        drop(next);
        // The other node never replies. Reading only detects a closed link before the next message is lost on it.
        next = tokio::select! {
            biased;
            _ = receiver.advance() => bail!("the link has ended"),
            Some(queued) = batches.recv() => queued,
        };
    }
}

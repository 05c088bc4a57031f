//! This node's messages on their way to the other nodes of a cluster.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

/// A published message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Publication {
    /// Its channel.
    pub channel: Box<[u8]>,
    /// What it says.
    pub payload: Box<[u8]>,
}

#[derive(Default)]
pub struct Relay {
    /// The task that forwards messages. None is kept until it has polled once.
    taker: Option<Waker>,
    /// The messages of the running request.
    fresh: Vec<Publication>,
    /// Those of finished requests, each with the log record that must be committed first.
    queue: VecDeque<(u64, Publication)>,
    bytes: usize,
}

impl Publication {
    fn bytes(&self) -> usize {
        size_of::<(u64, Self)>() + self.channel.len() + self.payload.len()
    }
}

impl Relay {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many messages the running request has added.
    pub fn fresh_count(&self) -> usize {
        self.fresh.len()
    }

    pub fn add(&mut self, channel: &[u8], payload: &[u8]) {
        if self.taker.is_some() {
            let publication = Publication { channel: channel.into(), payload: payload.into() };
            self.bytes += publication.bytes();
            self.fresh.push(publication);
        }
    }

    /// Keeps only the first `count` of the running request's messages.
    pub fn truncate(&mut self, count: usize) {
        self.bytes -= self.fresh.drain(count..).map(|it| it.bytes()).sum::<usize>();
    }

    /// Queues the running request's messages behind the log record `awaited`.
    pub fn finish_request(&mut self, awaited: u64, committed: u64) {
        self.queue.extend(std::mem::take(&mut self.fresh).into_iter().map(|it| (awaited, it)));
        self.handle_committed(committed);
    }

    #[inline]
    pub fn handle_committed(&self, committed: u64) {
        if self.queue.front().is_some_and(|&(awaited, _)| awaited <= committed) {
            self.taker.iter().for_each(Waker::wake_by_ref);
        }
    }

    pub fn poll(&mut self, committed: u64, waker: &Waker) -> Poll<Vec<Publication>> {
        self.taker = Some(waker.clone());
        let ready: Vec<_> = self.queue.drain(..self.ready_count(committed)).map(|(_, it)| it).collect();
        self.bytes -= ready.iter().map(Publication::bytes).sum::<usize>();
        self.queue.shrink_to(2 * self.queue.len() + 64);
        if ready.is_empty() { Poll::Pending } else { Poll::Ready(ready) }
    }

    /// Drops the messages that follow writes which may never be committed.
    pub fn drop_unconfirmed(&mut self, committed: u64) {
        let unconfirmed = self.queue.drain(self.ready_count(committed)..);
        self.bytes -= unconfirmed.map(|(_, it)| it.bytes()).sum::<usize>();
    }

    fn ready_count(&self, committed: u64) -> usize {
        self.queue.iter().take_while(|&&(awaited, _)| awaited <= committed).count()
    }
}

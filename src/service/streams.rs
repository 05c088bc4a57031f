//! Long range replies that are written as their clients take them. A change to its entries first finishes
//! such a reply, so that it shows one moment.

use foldhash::HashMap;

use super::session::{Activity, Session, Sessions};
use super::{ClientId, Outcome};
use crate::database::Step;
use crate::engine::RangeStream;
use crate::protocol::policy::Changes;
use crate::protocol::{Read, Request, Selection, Write};
use crate::wire::Replier;

const SLICE_BYTES: usize = 192 << 10;

#[derive(Default)]
pub struct Streams {
    /// Each client's key, and the rest of its reply.
    replies: HashMap<ClientId, (Box<[u8]>, RangeStream)>,
    readers: HashMap<Box<[u8]>, Vec<ClientId>>,
}

/// Whether a write is sure to leave the entries of one of its keys as they are.
fn keeps_entries(write: &Write<'_>, key: &[u8], step: &Step<'_>) -> bool {
    let now_ms = step.now_ms();
    let only_looks = match write.policy().changes {
        Changes::NoEntries => true,
        Changes::Destination(destination) => key != destination,
        Changes::IfPast(time, time_kind) => time_kind.to_unix_ms(time, now_ms) > Some(now_ms),
        Changes::ItsKeys | Changes::Everything => false,
    };
    only_looks && step.keyspace_for(key).expiry(key).is_none_or(|at_ms| at_ms >= now_ms)
}

impl Streams {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.replies.is_empty()
    }

    /// Answers a range read; if the reply is long, only with its first slice.
    #[inline]
    pub fn begin(
        &mut self,
        client: ClientId,
        (key, selection, with_scores): (&[u8], &Selection<'_>, bool),
        step: &Step<'_>,
        sessions: &mut Sessions,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        if let Some(rest) = step.begin_range(key, selection, with_scores, reply)? {
            self.start(client, (key, rest), step, sessions, reply);
        }
        Ok(())
    }

    /// The same for a read of a whole hash or plain set, or of a range of a list.
    pub fn begin_listing(
        &mut self,
        client: ClientId,
        (key, read): (&[u8], &Read<'_>),
        step: &Step<'_>,
        sessions: &mut Sessions,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        if let Some(rest) = step.begin_listing(key, read, reply)? {
            self.start(client, (key, rest), step, sessions, reply);
        }
        Ok(())
    }

    /// Writes a long reply's first slice, and keeps the rest for later turns.
    fn start(
        &mut self,
        client: ClientId,
        (key, mut rest): (&[u8], RangeStream),
        step: &Step<'_>,
        sessions: &mut Sessions,
        reply: &mut Replier<'_>,
    ) {
        step.continue_range(key, &mut rest, SLICE_BYTES, reply);
        if !rest.is_finished() {
            self.readers.entry(key.into()).or_default().push(client);
            self.replies.insert(client, (key.into(), rest));
            sessions.edit(client).set_activity(Activity::Streaming);
        }
    }

    /// Keeps a streaming client's output from running dry.
    pub fn refill(&mut self, client: ClientId, step: &Step<'_>, sessions: &mut Sessions) {
        if sessions[client].pending_bytes() == 0 {
            self.advance(client, step, sessions);
        }
    }

    /// Writes the next slice of a client's reply. The first slice has waited for all that the reply shows.
    pub fn advance(&mut self, client: ClientId, step: &Step<'_>, sessions: &mut Sessions) {
        let Some((key, rest)) = self.replies.get_mut(&client) else { return };
        let (protocol, mut buffer) = (Some(sessions[client].protocol()), sessions.take_buffer());
        let is_broken = step
            .continue_range(
                key,
                rest,
                SLICE_BYTES,
                &mut Replier { protocol, correlation_id: 0, out: &mut buffer.edit() },
            )
            .is_none();
        sessions.deliver(client, buffer, None);
        if is_broken {
            sessions.edit(client).begin_closing();
        }
        if is_broken || rest.is_finished() {
            self.remove(&mut sessions.edit(client));
        }
    }

    /// The clients whose replies must be finished before a write runs.
    pub fn readers_disturbed_by(&self, write: &Write<'_>, step: &Step<'_>) -> Vec<ClientId> {
        if write.policy().changes == Changes::Everything {
            return self.replies.keys().copied().collect();
        }
        let mut clients = Vec::new();
        Request::Write(*write).for_each_key(|key| {
            clients.extend(
                self.readers.get(key).filter(|_| !keeps_entries(write, key, step)).into_iter().flatten(),
            );
        });
        clients
    }

    /// Drops the rest of a client's reply, if any.
    pub fn remove(&mut self, session: &mut Session) {
        let Some((key, _)) = self.replies.remove(&session.id()) else { return };
        session.set_activity(Activity::Free);
        let clients = self.readers.get_mut(&key).expect("a reply is listed under its key");
        clients.retain(|&client| client != session.id());
        if clients.is_empty() {
            self.readers.remove(&key);
        }
    }
}

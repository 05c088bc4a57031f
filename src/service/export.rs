//! Requests that are answered from a capture of the data: exports, dumps for `redis-cli --rdb`, and digests.
//! The server around the service captures and encodes. This part knows who waits, and for what.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use foldhash::HashMap;

use super::event::Event;
use super::session::{Activity, MAX_PENDING_BYTES, Sessions};
use super::{ClientId, Outcome};
use crate::protocol::{Error, Reply};
use crate::sbe::message::DigestReply;
use crate::wire::Replier;

/// What a client wants made of a capture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Product {
    /// A snapshot file, of which the client asks for each part.
    Snapshot {
        /// The only key to include.
        key: Option<Box<[u8]>>,
    },
    /// An RDB file, which is sent as fast as the client takes it.
    Dump,
    /// The reply to ZL.DIGEST.
    Digest,
}

/// Identifies one export. Ids are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExportId {
    client: ClientId,
    serial: u64,
}

/// What an export's client wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    /// Nothing yet.
    Later,
    /// The next part.
    Part,
    /// Nothing ever again: it has left, or the export has ended.
    Gone,
}

/// The exports that are open, at most one for each client.
#[derive(Default)]
pub struct Exports {
    open: HashMap<ClientId, Export>,
    /// The exports that the server has not started yet.
    new: VecDeque<(ExportId, Product)>,
    new_waker: Option<Waker>,
    last_serial: u64,
}

struct Export {
    serial: u64,
    product: Product,
    /// Only a dump has one: 40 random hexadecimal digits, which go before it and after it.
    end_mark: Option<String>,
    /// Whether the request that its client waits on is the export's own.
    is_awaited: bool,
    waker: Waker,
}

impl Exports {
    pub fn contains(&self, id: ExportId) -> bool {
        self.open.get(&id.client).is_some_and(|export| export.serial == id.serial)
    }

    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.open.keys().copied()
    }

    pub fn product_of(&self, client: ClientId) -> Option<&Product> {
        self.open.get(&client).map(|export| &export.product)
    }

    pub fn poll_new(&mut self, waker: &Waker) -> Poll<(ExportId, Product)> {
        self.new_waker = Some(waker.clone());
        self.new.pop_front().map_or(Poll::Pending, Poll::Ready)
    }

    pub fn poll_demand(&mut self, id: ExportId, sessions: &Sessions, waker: &Waker) -> Demand {
        let Some(export) = self.open.get_mut(&id.client).filter(|export| export.serial == id.serial) else {
            return Demand::Gone;
        };
        export.waker.clone_from(waker);
        let session = &sessions[id.client];
        match session.activity() {
            _ if export.is_awaited => Demand::Part,
            Activity::Streaming
                if export.end_mark.is_some() && session.pending_bytes() < MAX_PENDING_BYTES =>
            {
                Demand::Part
            }
            _ => Demand::Later,
        }
    }

    /// Wakes the server's task for a client's export, so that it polls the demand again.
    #[inline]
    pub fn wake(&self, client: ClientId) {
        self.open.get(&client).into_iter().for_each(|export| export.waker.wake_by_ref());
    }

    /// Drops a client's export, and returns whether one of its requests awaited a reply.
    pub fn remove(&mut self, client: ClientId) -> bool {
        let Some(export) = self.open.remove(&client) else { return false };
        self.new.retain(|(id, _)| id.client != client);
        export.waker.wake();
        export.is_awaited
    }

    fn add(&mut self, client: ClientId, product: Product) -> Outcome {
        if self.open.contains_key(&client) {
            return Err(Error::invalid("this connection has not fetched all of its last export"));
        }
        self.last_serial += 1;
        let end_mark =
            (product == Product::Dump).then(|| (0..40).map(|_| fastrand::digit(16)).collect::<String>());
        let serial = self.last_serial;
        self.new.push_back((ExportId { client, serial }, product.clone()));
        self.open.insert(
            client,
            Export { serial, product, end_mark, is_awaited: true, waker: Waker::noop().clone() },
        );
        self.new_waker.take().into_iter().for_each(Waker::wake);
        Ok(())
    }

    fn ask_for_part(&mut self, client: ClientId) -> Outcome {
        let export =
            self.open.get_mut(&client).ok_or_else(|| Error::invalid("this connection has no export"))?;
        export.is_awaited = true;
        export.waker.wake_by_ref();
        Ok(())
    }

    /// Records that the client is being answered, and returns the end mark if it gets a dump.
    fn note_answer(&mut self, client: ClientId) -> Option<String> {
        let export = self.open.get_mut(&client)?;
        export.is_awaited = false;
        export.end_mark.clone()
    }
}

impl Event<'_> {
    pub(super) fn begin_export(
        &mut self,
        client: ClientId,
        product: Product,
        reply: &Replier<'_>,
    ) -> Outcome {
        if product != Product::Digest {
            self.ensure_primary()?;
        }
        self.parts.exports.add(client, product)?;
        self.await_server(client, reply);
        Ok(())
    }

    /// SYNC. A Redis replica sends that too, and would wait for ever for the writes that follow a dump.
    pub(super) fn begin_dump(&mut self, client: ClientId, reply: &Replier<'_>) -> Outcome {
        let terms = self.parts.sessions[client].dump_terms;
        if !(terms.wants_dump_only && terms.accepts_end_mark) {
            return Err(Error::invalid(
                "Zedline does not replicate to Redis: SYNC serves only redis-cli --rdb, of version 6.2 or later",
            ));
        }
        self.ensure_primary()?;
        // No push may land in the middle of the dump.
        self.release(client);
        self.begin_export(client, Product::Dump, reply)
    }

    pub(super) fn ask_for_export_part(&mut self, client: ClientId, reply: &Replier<'_>) -> Outcome {
        self.parts.exports.ask_for_part(client)?;
        self.await_server(client, reply);
        Ok(())
    }

    /// The announcement waits in the outbox until the log has committed every write so far, and the parts
    /// wait behind it.
    pub(super) fn announce_export(&mut self, ExportId { client, .. }: ExportId, snapshot_bytes: u64) {
        self.step.database();
        if let Some(mark) = self.parts.exports.note_answer(client) {
            self.parts.sessions.edit(client).set_activity(Activity::Streaming);
            self.send_raw(client, format!("$EOF:{mark}\r\n").as_bytes());
        } else {
            self.answer_awaited(client, |reply| reply.integer(snapshot_bytes as i64));
        }
    }

    pub(super) fn send_export_part(&mut self, ExportId { client, .. }: ExportId, part: &[u8], is_last: bool) {
        let end_mark = self.parts.exports.note_answer(client);
        match end_mark {
            Some(_) => self.send_raw(client, part),
            None => self.answer_awaited(client, |reply| reply.bytes(part)),
        }
        match end_mark {
            _ if !is_last => {}
            Some(mark) => {
                self.send_raw(client, mark.as_bytes());
                self.close(client);
            }
            None => _ = self.parts.exports.remove(client),
        }
    }

    /// Like any reply that shows all keys, it waits until the log has committed every write so far.
    pub(super) fn send_digest(&mut self, ExportId { client, .. }: ExportId, sequence: u64, digest: u128) {
        self.parts.exports.remove(client);
        self.step.database();
        let hex = format!("{digest:032x}");
        self.answer_awaited(client, |reply| reply.shaped(&DigestReply { sequence, digest: hex.as_bytes() }));
    }

    pub(super) fn fail_export(&mut self, ExportId { client, .. }: ExportId, error: Error) {
        if self.parts.exports.remove(client) { self.resume(client, &Err(error)) } else { self.evict(client) }
    }

    /// A replica is not told which of its records the whole shard has committed.
    fn ensure_primary(&self) -> Outcome {
        let text = "a replica may hold writes that are not committed: export from its shard's primary";
        if self.parts.placement.is_primary() { Ok(()) } else { Err(Error::invalid(text)) }
    }

    fn await_server(&mut self, client: ClientId, &Replier { correlation_id, .. }: &Replier<'_>) {
        self.parts.sessions.edit(client).set_activity(Activity::AwaitingServer { correlation_id });
    }

    fn send_raw(&mut self, client: ClientId, bytes: &[u8]) {
        let sessions = &mut self.parts.sessions;
        let mut buffer = sessions.take_buffer();
        buffer.edit().extend(bytes);
        sessions.deliver(client, buffer, self.step.awaited());
        sessions[client].wake();
    }
}

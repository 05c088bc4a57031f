//! This node's place in a cluster. A standalone server is the primary for every key.

mod describe;
#[cfg(test)]
mod tests;
#[expect(missing_docs, reason = "the records' names say what they hold")]
pub mod view;

use std::cell::Cell;

use self::view::{Member, View};
use super::blocking::Wait;
use super::session::Session;
use super::{ClientId, Outcome, Protocol, Service};
use crate::protocol::{Control, Error, ErrorCode, Request, hash_slot};

/// What a node may do with its shard's data.
pub enum Role {
    /// Everything, for as long as no other node can have become primary.
    Primary {
        /// Asks the clock.
        has_lease: Box<dyn Fn() -> bool + Send>,
    },
    /// Show it to those who accept stale reads.
    Replica,
    /// Nothing.
    Unready,
}

/// Whom a node is in touch with.
#[derive(Default)]
pub struct Contact {
    /// Whether its view of the cluster is being kept up to date.
    pub has_etcd: bool,
    /// Whether it is following a primary.
    pub has_primary: bool,
    /// The nodes that follow it, each with the last record that it has acknowledged.
    pub replicas: Vec<(String, Option<u64>)>,
}

/// This node's place in a cluster.
pub struct Placement {
    node_id: String,
    shard: u16,
    view: View,
    shard_by_slot: Vec<u16>,
    role: Role,
    contact: Contact,
    /// The time of the last event that asked whether this node leads, and the answer. A request arrives
    /// before its event's time is taken, so one answer serves the whole event, and a script is never cut in two.
    leads_at: Cell<Option<(i64, bool)>>,
}

/// What some requests touch.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    slot: Option<u16>,
    reads: bool,
    writes: bool,
}

impl Reach {
    #[inline]
    fn including(mut self, request: &Request<'_>) -> Result<Self, Error> {
        let mut is_crossed = false;
        request.for_each_key(|key| {
            let slot = hash_slot(key);
            is_crossed |= *self.slot.get_or_insert(slot) != slot;
        });
        if is_crossed {
            return Err(Error::new(ErrorCode::CrossSlot, "Keys in request don't hash to the same slot"));
        }
        match request {
            Request::Write(_) => self.writes = true,
            Request::Read(_) => self.reads = true,
            Request::Control(Control::Eval(eval)) => self.writes |= !eval.read_only && !eval.keys.is_empty(),
            Request::Control(_) => {}
        }
        Ok(self)
    }
}

fn cluster_down() -> Error {
    Error::new(ErrorCode::ClusterDown, "The cluster is down")
}

impl Placement {
    pub(crate) fn new(member: &Member, view: View) -> Self {
        Self {
            node_id: member.id.clone(),
            shard: member.shard,
            shard_by_slot: view.config.shard_by_slot(),
            view,
            role: Role::Unready,
            contact: Contact::default(),
            leads_at: Cell::default(),
        }
    }

    fn leads(&self) -> bool {
        matches!(&self.role, Role::Primary { has_lease } if has_lease())
    }

    #[inline]
    fn leads_at(&self, now_ms: i64) -> bool {
        let known = self.leads_at.get().filter(|&(at_ms, _)| at_ms == now_ms);
        let answer = known.unwrap_or_else(|| (now_ms, self.leads()));
        self.leads_at.set(Some(answer));
        answer.1
    }

    #[inline(never)]
    fn route(&self, session: &Session, request: &Request<'_>, now_ms: i64) -> Outcome {
        let reach = match (request, &session.transaction) {
            (Request::Control(Control::Multi), None) => {
                session.transaction_reach.take();
                return Ok(());
            }
            (
                Request::Control(
                    Control::UnwatchTop { .. } | Control::Discard | Control::Reset | Control::Quit,
                ),
                _,
            ) => {
                return Ok(());
            }
            (_, None) => Reach::default().including(request)?,
            // EXEC comes this way too, so the whole transaction is checked again just before it runs.
            (_, Some(_)) => {
                session.transaction_reach.set(session.transaction_reach.get().including(request)?);
                session.transaction_reach.get()
            }
        };
        let is_replica = matches!(self.role, Role::Replica);
        match reach.slot {
            Some(slot) => {
                let shard = self.shard_by_slot[usize::from(slot)];
                let may_be_stale = is_replica && session.reads_from_replica && !reach.writes;
                if shard == self.shard && (may_be_stale || self.leads_at(now_ms)) {
                    return Ok(());
                }
                Err(self.redirect(slot, shard, session.protocol).unwrap_or_else(cluster_down))
            }
            None if reach.writes && is_replica => {
                Err(Error::new(ErrorCode::ReadOnly, "You can't write against a read only replica."))
            }
            None if (reach.reads || reach.writes) && !is_replica && !self.leads_at(now_ms) => {
                Err(cluster_down())
            }
            None => Ok(()),
        }
    }

    #[cold]
    fn redirect(&self, slot: u16, shard: u16, protocol: Protocol) -> Option<Error> {
        let primary =
            self.view.shards.get(usize::from(shard))?.primary().filter(|node| node.id != self.node_id)?;
        Some(match protocol {
            Protocol::Sbe => Error::moved(slot, &primary.sbe),
            // Redis writes an IPv6 address without brackets.
            Protocol::Resp(_) => Error::moved(slot, &primary.resp.as_ref()?.replace(['[', ']'], "")),
        })
    }
}

impl Service {
    /// Whether this node decides about writes, expiry included.
    #[inline]
    pub fn is_primary(&self) -> bool {
        self.placement.as_ref().is_none_or(|placement| placement.leads())
    }

    pub(super) fn is_clustered(&self) -> bool {
        self.placement.is_some()
    }

    /// Whether this node is the one to answer a request.
    #[inline]
    pub(super) fn route(&self, session: &Session, request: &Request<'_>) -> Outcome {
        match &self.placement {
            None => Ok(()),
            Some(placement) => placement.route(session, request, self.now_ms),
        }
    }

    pub(crate) fn set_view(&mut self, view: &View) {
        if let Some(placement) = self.placement.as_mut().filter(|placement| placement.view != *view) {
            (placement.view, placement.shard_by_slot) = (view.clone(), view.config.shard_by_slot());
        }
    }

    pub(crate) fn set_contact(&mut self, contact: Contact) {
        if let Some(placement) = &mut self.placement {
            placement.contact = contact;
        }
    }

    /// Whether a node's lease lived when etcd was last asked.
    pub(crate) fn knows_node(&self, id: &str) -> bool {
        self.placement.as_ref().is_some_and(|placement| placement.view.nodes.contains_key(id))
    }

    /// Only a primary has clients that wait to pop; on any change they are told to ask elsewhere.
    pub(crate) fn set_role(&mut self, role: Role) {
        let Some(placement) = &mut self.placement else { return };
        (placement.role, placement.leads_at) = (role, Cell::default());
        for client in self.clients_where(|session| matches!(session.wait, Some(Wait::Pop(_)))) {
            self.finish_wait(client);
        }
        // A snapshot may have replaced keys that clients watch.
        self.follow_changes();
        self.finish_event();
    }

    /// Drops, unanswered, the clients that wait for a commit, for pushes or for the rest of a long reply, as this log may not last.
    pub(crate) fn evict_unconfirmed(&mut self) {
        let mut clients = self.clients_where(|session| !session.tops.is_empty() || session.stream.is_some());
        clients.extend(self.awaiting_commit.drain(..).map(|(_, client)| client));
        clients.into_iter().for_each(|client| self.evict(client));
    }

    pub(crate) fn has_room_for_record(&mut self, frame_bytes: usize) -> bool {
        self.admit_write(false).and_then(|()| self.reserve_log(frame_bytes)).is_ok()
    }

    fn clients_where(&self, condition: impl Fn(&Session) -> bool) -> Vec<ClientId> {
        self.sessions.iter().filter(|session| condition(session)).map(|session| session.id).collect()
    }
}

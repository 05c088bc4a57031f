//! Whether this node answers a request, sends it elsewhere, or has it wait.

use super::versions::check_expressible;
use super::view::Stage;
use super::{CrossSlotUse, Node, Placement, Role, WriteLimits};
use crate::protocol::{Control, Error, ErrorCode, Read, Request, Write, hash_slot};
use crate::service::call::Call;
use crate::service::event::Event;
use crate::service::session::{Activity, Session};
use crate::service::{ClientId, Outcome, Protocol};

/// What some requests touch.
#[derive(Clone, Copy, Default)]
pub struct Reach {
    /// The slot of the first key.
    slot: Option<u16>,
    /// Whether another key is in another slot.
    is_crossed: bool,
    reads: bool,
    writes: bool,
    /// Whether a script among them could write.
    may_write: bool,
    /// Whether one flushes or exports all keys.
    takes_all: bool,
    /// Whether one is about all keys in any way.
    concerns_all: bool,
}

impl Reach {
    /// What a request touches, together with the transaction that it is part of. `None` if any node runs it.
    #[inline]
    fn of(session: &Session, request: &Request<'_>) -> Option<Self> {
        use Control::{Digest, Discard, Eval, ExportAll, Quit, Reset, Sync, UnwatchTop};
        // EXEC comes this way too, so the whole transaction is checked again just before it runs.
        let mut reach = session.transaction().map_or_else(Self::default, |transaction| transaction.reach);
        match request {
            Request::Control(UnwatchTop { .. } | Discard | Reset | Quit) => return None,
            Request::Write(_) => reach.writes = true,
            Request::Read(_) | Request::Control(ExportAll | Sync | Digest) => reach.reads = true,
            Request::Control(Eval(eval)) => reach.may_write |= !eval.read_only && !eval.keys.is_empty(),
            Request::Control(_) => {}
        }
        reach.takes_all |=
            matches!(request, Request::Write(Write::Flush) | Request::Control(ExportAll | Sync));
        reach.concerns_all |= reach.takes_all
            || matches!(
                request,
                Request::Read(Read::KeyCount | Read::Keys { .. } | Read::ScanKeys { .. } | Read::RandomKey)
                    | Request::Control(Digest)
            );
        request.for_each_key(|key| {
            let slot = hash_slot(key);
            reach.is_crossed |= *reach.slot.get_or_insert(slot) != slot;
        });
        Some(reach)
    }
}

pub(super) fn cluster_down() -> Error {
    Error::new(ErrorCode::ClusterDown, "The cluster is down")
}

impl Node {
    #[inline(never)]
    fn route(&mut self, session: &mut Session, request: &Request<'_>, now_ms: i64) -> Outcome {
        if self.takes_any_key(now_ms) && session.transaction().is_none() {
            let mut keys = 0;
            request.for_each_key(|_| keys += 1);
            if keys <= 1 {
                return Ok(());
            }
        }
        let Some(reach) = Reach::of(session, request) else { return Ok(()) };
        if reach.concerns_all && session.means_whole_cluster && self.view.config.is_sharded() {
            let text = "this request is about all keys, but the cluster has several shards: \
                        call the client's method `shards`, and send it to each client that it returns";
            return Err(Error::new(ErrorCode::CrossSlot, text));
        }
        let mut was_crossed = false;
        if let Some(transaction) = session.transaction_mut() {
            was_crossed = transaction.reach.is_crossed;
            // A refused request is not part of it.
            if !(reach.is_crossed && self.view.config.is_sharded()) {
                transaction.reach = reach;
            }
        }
        if let Err(error) = self.decide(reach, session, now_ms) {
            if error.code == ErrorCode::Moved {
                self.note_misdirected(session);
            }
            return Err(error);
        }
        if reach.takes_all && self.may_have_foreign_keys() {
            return Err(Error::invalid(
                "a reshard is moving keys: wait for its end to flush or export them all",
            ));
        }
        if reach.is_crossed && !was_crossed {
            self.cross_slot_use = CrossSlotUse { count: self.cross_slot_use.count + 1, last_ms: now_ms };
        }
        if reach.writes && self.limits.lacks_copies {
            return Err(Error::new(ErrorCode::NoReplicas, "Not enough good replicas to write."));
        }
        match (request, self.limits.schema_version) {
            (Request::Write(_), Some(version)) => check_expressible(request, version),
            _ => Ok(()),
        }
    }

    /// Whether it is the primary of the only shard and refuses no writes. Then a single key need not be hashed.
    #[inline]
    fn takes_any_key(&self, now_ms: i64) -> bool {
        let config = &self.view.config;
        (config.shards, self.shard) == (1, 0)
            && config.reshard.is_none()
            && self.limits == WriteLimits::default()
            && self.leads_at(now_ms)
    }

    /// Whether this is the node to ask.
    #[inline]
    fn decide(&self, reach: Reach, session: &Session, now_ms: i64) -> Outcome {
        let (is_replica, writes) = (matches!(self.role, Role::Replica), reach.writes || reach.may_write);
        match reach.slot {
            _ if reach.is_crossed && self.view.config.is_sharded() => {
                Err(Error::new(ErrorCode::CrossSlot, "Keys in request don't hash to the same slot"))
            }
            Some(slot) if let Some(pause) = self.moving.pause.filter(|pause| pause.slots.contains(slot)) => {
                // Before the deadline, only a request that cannot be held gets here. The target will hold it.
                let target = self.redirect(slot, pause.slots.target, session.protocol());
                Err(target.filter(|_| now_ms < pause.patient_until_ms).unwrap_or_else(cluster_down))
            }
            Some(slot) => {
                let shard = self.shard_by_slot[usize::from(slot)];
                let accepts_stale = session.reads_from_replica() || self.member.serves_stale_reads;
                if shard == self.shard && (is_replica && accepts_stale && !writes || self.leads_at(now_ms)) {
                    return Ok(());
                }
                Err(self.redirect(slot, shard, session.protocol()).unwrap_or_else(cluster_down))
            }
            None if writes && is_replica => {
                Err(Error::new(ErrorCode::ReadOnly, "You can't write against a read only replica."))
            }
            None if (reach.reads || writes) && !is_replica && !self.leads_at(now_ms) => Err(cluster_down()),
            None => Ok(()),
        }
    }

    fn may_have_foreign_keys(&self) -> bool {
        let stage = self.view.config.reshard.as_ref().map(|reshard| reshard.stage);
        self.view.config.is_moving() || stage == Some(Stage::Cleaning { shard: self.shard })
    }

    #[cold]
    fn redirect(&self, slot: u16, shard: u16, protocol: Protocol) -> Option<Error> {
        let primary = self.primary_of(shard)?;
        Some(match protocol {
            Protocol::Sbe | Protocol::SbeVersion1 => Error::moved(slot, &primary.sbe),
            // Redis writes an IPv6 address without brackets.
            Protocol::Resp(_) => Error::moved(slot, &primary.resp.as_ref()?.replace(['[', ']'], "")),
        })
    }

    /// With one shard, a Redis client may know nothing of redirects, and have come through a load balancer or
    /// Sentinel's protocol. Only a new connection takes it to the primary.
    #[cold]
    pub(super) fn note_misdirected(&mut self, session: &Session) {
        if self.shard == 0 && !self.view.config.is_sharded() && !session.protocol().is_sbe() {
            self.misdirected.insert(session.id());
        }
    }

    /// Whether nobody can answer a request right now, but somebody is likely to in a moment.
    #[inline(never)]
    fn should_hold(&self, session: &Session, call: &Call<'_>, now_ms: i64) -> bool {
        let Ok(request) = call.request else { return false };
        if let Some(pause) = self.moving.pause
            && Reach::of(session, request)
                .and_then(|reach| reach.slot)
                .is_some_and(|slot| pause.slots.contains(slot))
        {
            return session.is_authenticated() && now_ms < pause.patient_until_ms;
        }
        if let Some(slots) = self.moving.throttled
            && let Some(Reach { slot: Some(slot), writes, may_write, .. }) = Reach::of(session, request)
            && (writes || may_write)
            && slots.contains(slot)
        {
            return session.is_authenticated();
        }
        if self.leads_at(now_ms) || self.contact.has_primary || !self.contact.is_patient {
            return false;
        }
        let refusal = Reach::of(session, request).and_then(|reach| self.decide(reach, session, now_ms).err());
        session.is_authenticated() && refusal.is_some_and(|error| error.code == ErrorCode::ClusterDown)
    }
}

impl Placement {
    /// Whether this node is the one to answer a request.
    pub fn route(&mut self, session: &mut Session, request: &Request<'_>, now_ms: i64) -> Outcome {
        self.0.as_mut().map_or(Ok(()), |node| node.route(session, request, now_ms))
    }
}

impl Event<'_> {
    /// Leaves a request in its client's input if it should wait, and returns whether it does.
    #[inline(always)]
    pub(in crate::service) fn hold_if_need_be(&mut self, client: ClientId, call: &Call<'_>) -> bool {
        let Some(node) = &mut self.parts.placement.0 else { return false };
        let must_wait = node.should_hold(&self.parts.sessions[client], call, self.step.now_ms());
        if must_wait {
            node.held.push(client);
            let correlation_id = call.correlation_id;
            self.parts.sessions.edit(client).set_activity(Activity::AwaitingServer { correlation_id });
        }
        must_wait
    }
}

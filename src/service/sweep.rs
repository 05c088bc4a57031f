//! Removing expired members. The engine sees them until they are removed, so a primary sweeps the keys that a
//! request could show before it runs. Removals are ordinary logged writes, which is all that a replica needs.
//!
//! A request with much to sweep removes one slice and gives up its turn, so that other keys stay available.

use bumpalo::collections::Vec as BumpVec;
use foldhash::HashMap;

use super::call::Call;
use super::event::{Author, Event};
use super::observers::remove_client;
use super::{ClientId, Outcome};
use crate::database::for_each_batch;
use crate::protocol::policy::InTransaction;
use crate::protocol::{Control, Error, Request, Write};
use crate::wire::Replier;

/// The work of one slice. A unit is the removal of one short member.
const SLICE_UNITS: usize = 256;
/// What one write costs besides its members.
const WRITE_UNITS: usize = 4;
/// So many bytes of a member, a key or a request count as one more unit.
const UNIT_BYTES: usize = 128;

/// How far a request that has given up its turn has come.
///
/// It first sweeps what had expired when it came, which is a fixed amount. If more has expired by then, it
/// starts a new round with larger slices. So it catches up however fast members expire, and yet a million
/// that expire at once go in the smallest slices.
#[derive(Clone, Copy)]
pub struct Round {
    before_ms: i64,
    slice_units: usize,
}

/// The keys that a request needs swept.
#[derive(PartialEq)]
enum Scope {
    Keys(Vec<Box<[u8]>>),
    AllKeys,
}

/// The requests that wait for a sweep: at most one for each client.
#[derive(Default)]
pub struct Sweeper {
    rounds: HashMap<ClientId, Round>,
    /// The keys that a request left half swept in this group of turns. Other requests that need the same keys
    /// skip their slice, so that the delay does not grow with the number of waiting clients.
    unfinished: Option<Scope>,
}

impl Sweeper {
    /// Starts on a new group of turns.
    #[inline]
    pub fn begin_turns(&mut self) {
        self.unfinished = None;
    }

    /// Whether a client's next request has given up its turn.
    #[inline]
    pub fn has_deferred(&self, client: ClientId) -> bool {
        !self.rounds.is_empty() && self.rounds.contains_key(&client)
    }

    /// Forgets such a request, and returns how far it had come.
    #[inline]
    pub fn take(&mut self, client: ClientId) -> Option<Round> {
        if self.rounds.is_empty() {
            return None;
        }
        remove_client(&mut self.rounds, client)
    }
}

impl Event<'_> {
    /// Sweeps one slice for a client's request, and returns whether it can run now. It fails if the log has no
    /// room even for removals, since the request could only give a wrong answer.
    #[cold]
    #[inline(never)]
    pub(super) fn sweep_ahead(
        &mut self,
        client: ClientId,
        call: &Call<'_>,
        round: Option<Round>,
    ) -> Result<bool, Error> {
        let Some((scope, request_bytes)) = self.scope_of_call(client, call) else { return Ok(true) };
        let now_ms = self.step.now_ms();
        let mut round = round.unwrap_or(Round { before_ms: now_ms, slice_units: SLICE_UNITS });
        if self.parts.sweeper.unfinished.as_ref() != Some(&scope) {
            // The request is decoded again on every turn, so a long one must get more done in each.
            let units = round.slice_units + request_bytes / UNIT_BYTES;
            let is_swept = self.continue_round(&scope, &mut round, units);
            self.follow_changes();
            if is_swept? {
                return Ok(true);
            }
        }
        self.parts.sweeper.unfinished = Some(scope);
        self.parts.sweeper.rounds.insert(client, round);
        self.parts.stats.start_lap(self.parts.settings.stopwatch);
        Ok(false)
    }

    /// Sweeps all that a request needs, where it cannot give up its turn.
    #[inline]
    pub(super) fn sweep_at_once(&mut self, request: &Request<'_>, author: Author) -> Outcome {
        if !self.step.has_expired_members() || !self.parts.placement.is_primary() {
            return Ok(());
        }
        let mut scope = Scope::Keys(Vec::new());
        self.widen(&mut scope, request);
        self.sweep(&scope, self.step.now_ms(), &mut { usize::MAX }, author).map(drop)
    }

    /// Sweeps one slice of a key or, with `None`, of any keys. Returns whether that was all.
    pub(super) fn sweep_slice(&mut self, key: Option<&[u8]>) -> Result<bool, Error> {
        if !self.step.has_expired_members() || !self.parts.placement.is_primary() {
            return Ok(true);
        }
        let scope = key.map_or(Scope::AllKeys, |key| Scope::Keys(vec![key.into()]));
        self.sweep(&scope, self.step.now_ms(), &mut { SLICE_UNITS }, Author::Alone)
    }

    fn continue_round(&mut self, scope: &Scope, round: &mut Round, mut units: usize) -> Result<bool, Error> {
        let now_ms = self.step.now_ms();
        if round.before_ms < now_ms {
            if !self.sweep(scope, round.before_ms, &mut units, Author::Alone)? {
                return Ok(false);
            }
            *round = Round { before_ms: now_ms, slice_units: round.slice_units.saturating_mul(2) };
        }
        self.sweep(scope, now_ms, &mut units, Author::Alone)
    }

    /// What must be swept before a call runs, if anything; and the size of the requests that it runs.
    fn scope_of_call(&mut self, client: ClientId, call: &Call<'_>) -> Option<(Scope, usize)> {
        let request = *call.request.as_ref().ok()?;
        self.with_scratch(|event, scratch| {
            let (session, mut scope) = (&event.parts.sessions[client], Scope::Keys(Vec::new()));
            let mut bytes = call.bytes;
            match session.transaction() {
                _ if !session.is_authenticated() => return None,
                Some(transaction) if matches!(request, Request::Control(Control::Exec)) => {
                    bytes += transaction.frames().len();
                    let widened = for_each_batch(transaction.frames(), scratch, |requests| {
                        requests.iter().for_each(|request| event.widen(&mut scope, request));
                        Ok(())
                    });
                    widened.ok()?;
                }
                Some(_) if request.in_transaction() != InTransaction::Runs => return None,
                _ => event.widen(&mut scope, request),
            }
            let has_keys = !matches!(&scope, Scope::Keys(keys) if keys.is_empty());
            (has_keys && event.parts.placement.is_primary()).then_some((scope, bytes))
        })
    }

    /// Adds the keys with expired members that a request could show or touch.
    fn widen(&self, scope: &mut Scope, request: &Request<'_>) {
        let Scope::Keys(keys) = scope else { return };
        let mut has_keys = false;
        request.for_each_key(|key| {
            has_keys = true;
            // This runs before routing, and a key that is migrating here may be changed only by its source's log.
            if self.step.has_expired_members_in(key)
                && self.parts.placement.owns(key)
                && keys.last().is_none_or(|last| **last != *key)
            {
                keys.push(key.into());
            }
        });
        let is_about_data =
            matches!(request, Request::Read(_) | Request::Control(Control::ExportAll | Control::Sync));
        if is_about_data && !has_keys && self.parts.placement.expires_by_itself() {
            *scope = Scope::AllKeys;
        }
    }

    /// Removes members whose expiry is before `before_ms` while `units` last, and returns whether none is left.
    fn sweep(&mut self, scope: &Scope, before_ms: i64, units: &mut usize, by: Author) -> Result<bool, Error> {
        let Scope::Keys(keys) = scope else {
            while *units > 0
                && let Some(key) = self.step.next_key_with_expired_members(before_ms).map(<[u8]>::to_vec)
            {
                self.remove_expired(&key, before_ms, units, by)?;
            }
            return Ok(self.step.first_member_expiry_ms() >= before_ms);
        };
        for key in keys {
            while self.step.keyspace_for(key).has_expired_members(key, before_ms) {
                if *units == 0 {
                    return Ok(false);
                }
                self.remove_expired(key, before_ms, units, by)?;
            }
        }
        Ok(true)
    }

    /// Removes at least one of a key's expired members, in one write.
    fn remove_expired(&mut self, key: &[u8], before_ms: i64, units: &mut usize, by: Author) -> Outcome {
        self.with_scratch(|event, scratch| {
            let (keyspace, most) = (event.step.keyspace_for(key), SLICE_UNITS.min(*units));
            let set = keyspace.set_with_expiries(key).expect("the key has expired members");
            let mut members = BumpVec::with_capacity_in(most.min(set.len()), scratch);
            let mut spent = 0;
            set.for_each_expired(before_ms, most, |member| {
                if spent < most {
                    spent += 1 + member.len() / UNIT_BYTES;
                    members.push(&*scratch.alloc_slice_copy(member));
                }
            });
            assert!(!members.is_empty(), "a set's earliest expiry is that of a member");
            *units = units.saturating_sub(spent + WRITE_UNITS + key.len() / UNIT_BYTES);
            // If the key itself has expired, the write deletes it whole, and it counts as a key.
            let is_live = keyspace.expiry(key).is_none_or(|at_ms| at_ms >= event.step.now_ms());
            event.write(
                &Write::Remove { key, members: &members },
                by,
                &mut Replier::silent(&mut Vec::new()),
            )?;
            event.step.count_expired_members(if is_live { members.len() } else { 0 });
            Ok(())
        })
    }
}

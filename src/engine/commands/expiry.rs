//! Setting and reading the expiry of members. The service removes those that have expired.

use bumpalo::collections::Vec as BumpVec;

use super::{Outcome, Reader, SCORE_BYTES, SetEditor, Writer};
use crate::protocol::{Condition, Error, Reply, TimeKind, limits};
use crate::sbe::message::ExpiriesReply;
use crate::zset::{LOOKAHEAD, MAX_EXPIRY_MS, Target};

const _: () = assert!(limits::LATEST_MEMBER_EXPIRY_MS <= MAX_EXPIRY_MS);

// What a reply says about one member.
const MISSING: i64 = -2;
const NO_EXPIRY: i64 = -1;
const CONDITION_FAILED: i64 = 0;
const CHANGED: i64 = 1;
const REMOVED: i64 = 2;

fn to_expiry_ms(time: i64, time_kind: TimeKind, now_ms: i64) -> Result<i64, Error> {
    if time < 0 {
        return Err(Error::invalid("invalid expire time, must be >= 0"));
    }
    time_kind.to_unix_ms(time, now_ms).filter(|&at_ms| at_ms <= limits::LATEST_MEMBER_EXPIRY_MS).ok_or_else(
        || {
            Error::expire_time(match time_kind {
                TimeKind::InMilliseconds => "zpexpire",
                TimeKind::InSeconds => "zexpire",
                TimeKind::AtMilliseconds => "zpexpireat",
                TimeKind::AtSeconds => "zexpireat",
            })
        },
    )
}

/// Seconds are rounded up, as for a hash's fields in Redis. Those of keys are rounded to the nearest.
fn express(at_ms: i64, time_kind: TimeKind, now_ms: i64) -> i64 {
    let is_in_seconds = matches!(time_kind, TimeKind::InSeconds | TimeKind::AtSeconds);
    time_kind.express(if is_in_seconds { at_ms + 499 } else { at_ms }, now_ms)
}

impl<R: Reply> Reader<'_, R> {
    pub fn member_ttls(&mut self, key: &[u8], members: &[&[u8]], time_kind: TimeKind) -> Outcome {
        let set = self.sorted_set(key)?;
        limits::REPLY.check(members.len() * SCORE_BYTES)?;
        let ttl = |member: &&[u8]| match set.get(member).map(|columns| columns.expiry_ms) {
            Some(None) => NO_EXPIRY,
            Some(Some(at_ms)) if at_ms >= self.now_ms => express(at_ms, time_kind, self.now_ms),
            // A replica still has a member that has expired, and a negative time would read as a code.
            _ => MISSING,
        };
        match members {
            [member] => self.reply.shaped(&ExpiriesReply { values: &[ttl(member)] }),
            _ => self.reply.shaped(&ExpiriesReply { values: &members.iter().map(ttl).collect::<Vec<_>>() }),
        }
        Ok(())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn expire_members(
        &mut self,
        key: &[u8],
        members: &[&[u8]],
        time: i64,
        time_kind: TimeKind,
        condition: Condition,
    ) -> Outcome {
        let now_ms = self.now_ms;
        let at_ms = to_expiry_ms(time, time_kind, now_ms)
            .or_else(|error| self.engine.sorted_set(key, now_ms).and(Err(error)))?;
        self.change_expiries(key, members, |set, member, old_ms| {
            if !condition.replaces_expiry(old_ms, at_ms) {
                return CONDITION_FAILED;
            }
            if at_ms <= now_ms.max(0) {
                set.remove(member);
                return REMOVED;
            }
            set.set_expiry(member, Some(at_ms));
            CHANGED
        })
    }

    pub fn persist_members(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        self.change_expiries(key, members, |set, member, old_ms| {
            if old_ms.is_none() {
                return NO_EXPIRY;
            }
            set.set_expiry(member, None);
            CHANGED
        })
    }

    /// Shows `change` each member that exists, with its expiry, and replies with the codes that come back.
    fn change_expiries(
        &mut self,
        key: &[u8],
        members: &[&[u8]],
        change: impl Fn(&mut SetEditor<'_>, &[u8], Option<i64>) -> i64,
    ) -> Outcome {
        limits::REPLY.check(members.len() * SCORE_BYTES)?;
        self.engine.with_scratch(|keyspace, scratch| {
            keyspace.edit_sorted_set(key, self.now_ms, |set| {
                let mut codes = BumpVec::with_capacity_in(members.len(), scratch);
                for members in members.chunks(LOOKAHEAD) {
                    set.look_ahead(members.iter().copied().map(Target::Change));
                    for member in members {
                        codes.push(set.get(member).map_or(MISSING, |old| change(set, member, old.expiry_ms)));
                    }
                }
                self.reply.shaped(&ExpiriesReply { values: &codes });
                Ok(())
            })
        })
    }
}

//! Leases: taking due entries for a while, and acknowledging or retrying them by token.

use bumpalo::collections::Vec as BumpVec;

use super::pop::due_ranks;
use super::{Outcome, Writer, check_positive, check_range_exact};
use crate::protocol::{Entry, Order, Reply, Score, limits};
use crate::sbe::message::{Lease, LeasesReply, TokenReply};

/// The most that either protocol takes for a lease besides its member.
const LEASE_BYTES: usize = 80;

impl<R: Reply> Writer<'_, R> {
    pub fn lease(&mut self, key: &[u8], lease_ms: u64, take: u64, _block_ms: Option<u64>) -> Outcome {
        check_positive(take, "count should be greater than 0")?;
        check_positive(lease_ms, "lease should be greater than 0")?;
        let (now_ms, until) = (self.now_ms, self.due_in(lease_ms));
        let first_token = self.engine.keyspace.next_token(now_ms);
        self.engine.keyspace.allow_leases(key, now_ms);
        let last_token = self.engine.with_scratch(|keyspace, scratch| {
            keyspace.edit_sorted_set(key, now_ms, |set| {
                let ranks = due_ranks(set, now_ms, take);
                check_range_exact(self.reply, set, ranks.clone())?;
                let until = set.kind().admit(until)?;
                let due = set.entries(ranks, Order::Ascending);
                limits::REPLY.check(due.clone().member_bytes() + due.len() * LEASE_BYTES)?;
                let lease = |(Entry { score, member }, token)| Lease {
                    member: scratch.alloc_slice_copy(member),
                    due_ms: score,
                    token,
                };
                let leases = BumpVec::from_iter_in(due.zip(first_token..).map(lease), scratch);
                leases.iter().for_each(|lease| set.lease(lease.member, until, lease.token));
                self.reply.shaped(&LeasesReply { leases: &leases });
                Ok(leases.last().map_or(0, |lease| lease.token))
            })
        })?;
        self.engine.keyspace.use_tokens_to(last_token);
        Ok(())
    }

    pub fn acknowledge(&mut self, key: &[u8], member: &[u8], token: u64) -> Outcome {
        self.change_set(key, |set, reply| {
            reply.count(set.has_token(member, token) && set.remove(member));
            Ok(())
        })
    }

    pub fn retry(&mut self, key: &[u8], member: &[u8], token: u64, delay_ms: u64) -> Outcome {
        let (due, keyspace) = (self.due_in(delay_ms), &mut self.engine.keyspace);
        let new_token = keyspace.next_token(self.now_ms);
        let is_current = keyspace.edit_sorted_set(key, self.now_ms, |set| {
            let due = set.kind().admit(due)?;
            Ok(set.has_token(member, token).then(|| set.lease(member, due, new_token)).is_some())
        })?;
        if is_current {
            keyspace.use_tokens_to(new_token);
            self.reply.shaped(&TokenReply { token: new_token });
        } else {
            self.reply.null();
        }
        Ok(())
    }

    /// The score of an entry that comes due after so long, for its set to admit.
    pub(super) fn due_in(&self, delay_ms: u64) -> Score {
        Score::roundable(self.now_ms.saturating_add_unsigned(delay_ms))
    }
}

//! Plain sets.

use bumpalo::Bump;

use super::sample::{distinct, repeating};
use super::{
    Outcome, Reader, SCORE_BYTES, USUAL_PAGE_ITEMS, Writer, check_positive, check_reply, find, list_items,
};
use crate::engine::keyspace::{Set, Text};
use crate::engine::{Engine, Glob};
use crate::protocol::{Collection, Error, Reply, limits};
use crate::sbe::message::NumbersReply;
use crate::zset::LOOKAHEAD;

/// Members that were picked for SPOP, and are still to be removed.
pub struct Drawn<'s> {
    /// Their names.
    pub members: &'s [&'s [u8]],
    /// Whether they are all that the set has.
    pub is_whole_set: bool,
    is_counted: bool,
}

impl Drawn<'_> {
    /// Gives SPOP's reply.
    pub fn send(&self, reply: &mut impl Reply) {
        if self.is_counted {
            reply.items(Collection::Set, self.members.iter().copied());
        } else {
            reply.optional_bytes(self.members.first().copied());
        }
    }
}

impl Engine {
    /// Picks the members that SPOP takes. Replay could not pick the same ones, so the caller removes them by name.
    pub fn draw<'s>(
        &self,
        key: &[u8],
        take: Option<u64>,
        now_ms: i64,
        scratch: &'s Bump,
    ) -> Result<Drawn<'s>, Error> {
        let (set, random) = (find::<Set>(&self.keyspace, key, now_ms)?, &mut *self.random.borrow_mut());
        let keep = |member: Text<'_>| &*scratch.alloc_slice_copy(&member);
        let members: &[&[u8]] = match (set, take) {
            (None, _) => &[],
            (Some(set), None) => scratch.alloc([keep(set.random(random))]),
            (Some(set), Some(take)) => {
                let picked = distinct(set, take as usize, random);
                check_reply(picked.iter().cloned(), false)?;
                scratch.alloc_slice_fill_iter(picked.into_iter().map(keep))
            }
        };
        let is_whole_set = set.is_some_and(|set| set.len() == members.len());
        Ok(Drawn { members, is_whole_set, is_counted: take.is_some() })
    }
}

/// Visits the members in batches, and prefetches each batch in `set` first.
#[inline]
fn for_each_prefetched<S: std::ops::Deref<Target = Set>>(
    set: &mut S,
    members: &[&[u8]],
    mut visit: impl FnMut(&mut S, &[u8]),
) {
    for batch in members.chunks(LOOKAHEAD) {
        if batch.len() > 1 {
            set.look_ahead(batch);
        }
        batch.iter().for_each(|member| visit(set, member));
    }
}

impl<R: Reply> Reader<'_, R> {
    pub fn member_count(&mut self, key: &[u8]) -> Outcome {
        self.reply.count(self.find(key)?.map_or(0, Set::len));
        Ok(())
    }

    #[inline]
    pub fn has_member(&mut self, key: &[u8], member: &[u8]) -> Outcome {
        self.reply.count(self.find::<Set>(key)?.is_some_and(|set| set.contains(member)));
        Ok(())
    }

    pub fn has_members(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        let set = self.find::<Set>(key)?;
        limits::REPLY.check(members.len() * SCORE_BYTES)?;
        self.engine.with_read_scratch(|scratch| {
            let values = scratch.alloc_slice_fill_copy(members.len(), Some(0));
            if let Some(mut set) = set {
                let mut places = values.iter_mut();
                for_each_prefetched(&mut set, members, |set, member| {
                    places.next().into_iter().for_each(|place| *place = Some(set.contains(member).into()));
                });
            }
            self.reply.shaped(&NumbersReply { values });
        });
        Ok(())
    }

    pub fn all_members(&mut self, key: &[u8]) -> Outcome {
        let empty = Set::default();
        let set = self.find(key)?.unwrap_or(&empty);
        list_items(self.reply, Collection::Set, set.iter(), set.max_text_bytes())
    }

    pub fn sample_members(&mut self, key: &[u8], take: Option<i64>) -> Outcome {
        let set = self.find::<Set>(key)?;
        let Some(take) = take else {
            self.reply
                .optional_bytes(set.map(|set| set.random(&mut self.engine.random.borrow_mut())).as_deref());
            return Ok(());
        };
        let mut random = self.random();
        let (count, max_bytes) = (take.unsigned_abs() as usize, set.map_or(0, Set::max_text_bytes));
        match set {
            Some(set) if take < 0 => list_items(
                self.reply,
                Collection::List,
                repeating(set, count, random)?,
                max_bytes.saturating_mul(count),
            ),
            _ => {
                let members = set.map(|set| distinct(set, count, &mut random)).unwrap_or_default();
                list_items(self.reply, Collection::List, members.into_iter(), max_bytes)
            }
        }
    }

    pub fn scan_members(&mut self, key: &[u8], cursor: u64, page_size: u64, pattern: &[u8]) -> Outcome {
        check_positive(page_size, "syntax error")?;
        let empty = Set::default();
        let (set, mut glob) = (self.find(key)?.unwrap_or(&empty), Glob::new(pattern)?);
        let mut page = Vec::with_capacity(set.len().min(USUAL_PAGE_ITEMS));
        let cursor = set.scan(cursor, page_size, |member| {
            if glob.matches(&member) {
                page.push(member);
            }
        });
        list_items(
            self.reply,
            Collection::Page { cursor },
            page.iter().map(|member| &**member),
            set.max_text_bytes(),
        )
    }
}

impl<R: Reply> Writer<'_, R> {
    #[inline]
    pub fn add_members(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        self.engine.keyspace.edit::<Set, _>(key, self.now_ms, |set| {
            let mut added = 0usize;
            for_each_prefetched(set, members, |set, member| added += usize::from(set.insert(member)));
            self.reply.count(added);
            Ok(())
        })
    }

    #[inline]
    pub fn remove_members(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        self.engine.keyspace.edit::<Set, _>(key, self.now_ms, |set| {
            let mut removed = 0usize;
            for_each_prefetched(set, members, |set, member| removed += usize::from(set.remove(member)));
            self.reply.count(removed);
            Ok(())
        })
    }

    /// The engine is deterministic, so its caller [draws](Engine::draw) the members.
    pub fn pop_members(&mut self, _key: &[u8], _take: Option<u64>) -> Outcome {
        Err(Error::invalid("a pop at random cannot be replayed"))
    }

    pub fn move_member(&mut self, key: &[u8], destination: &[u8], member: &[u8]) -> Outcome {
        let (keyspace, now_ms) = (&mut self.engine.keyspace, self.now_ms);
        let source = find::<Set>(keyspace, key, now_ms)?;
        if source.is_some() {
            find::<Set>(keyspace, destination, now_ms)?;
        }
        let has_member = source.is_some_and(|set| set.contains(member));
        if has_member && key != destination {
            keyspace.edit::<Set, _>(key, now_ms, |set| Ok(set.remove(member)))?;
            keyspace.edit::<Set, _>(destination, now_ms, |set| Ok(set.insert(member)))?;
        }
        self.reply.count(has_member);
        Ok(())
    }
}

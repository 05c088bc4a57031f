//! Adding to and removing from one sorted set.

use super::{Outcome, SetEditor, Writer, check_range_reply, overhead_bytes};
use crate::protocol::{
    Condition, End, Entry, Error, ErrorCode, Listing, Order, Reply, Score, Selection, Span, limits,
};
use crate::zset::{LOOKAHEAD, SortedSet, Target, Update};

const DEFAULT_DENSITY: f64 = 0.8;

#[inline]
fn check_room(set: &SortedSet, members: usize) -> Outcome {
    if set.has_room_for(members) {
        return Ok(());
    }
    Err(Error::new(ErrorCode::Limit, "sorted set exceeds the limit of 15 million blocks"))
}

#[inline]
fn allows(condition: Condition, old: Option<Score>, new: Score) -> bool {
    old.map_or(condition.adds(), |old| condition.replaces(new.cmp(&old)))
}

/// Returns how many members were added and how many re-scored.
#[inline]
pub fn add_entries(
    set: &mut SetEditor<'_>,
    entries: &[Entry<'_>],
    condition: Condition,
) -> Result<(usize, usize), Error> {
    check_room(set, entries.len())?;
    let (mut added, mut rescored) = (0, 0);
    for entries in entries.chunks(LOOKAHEAD) {
        set.look_ahead(entries.iter().copied().map(Target::Add));
        for &Entry { score, member } in entries {
            let update = set.update(member, |old| allows(condition, old, score).then_some(score));
            added += usize::from(update == Update::Added);
            rescored += usize::from(update == Update::Rescored);
        }
    }
    Ok((added, rescored))
}

/// Whether the entry is new, and would be the only one evicted.
#[inline]
fn falls_short(set: &SortedSet, entry: Entry<'_>, keep: End, cap: u64) -> bool {
    let is_worst = || match keep {
        End::Highest => entry < set.entry(0),
        End::Lowest => entry > set.entry(set.len() - 1),
    };
    set.len() as u64 == cap && (cap == 0 || is_worst()) && set.score(entry.member).is_none()
}

impl<R: Reply> Writer<'_, R> {
    #[inline]
    pub fn add(
        &mut self,
        key: &[u8],
        entries: &[Entry<'_>],
        condition: Condition,
        count_changed: bool,
    ) -> Outcome {
        self.change_set(key, |set, reply| {
            let (added, rescored) = add_entries(set, entries, condition)?;
            reply.count(added + if count_changed { rescored } else { 0 });
            Ok(())
        })
    }

    pub fn increment(
        &mut self,
        key: &[u8],
        member: &[u8],
        increment: Score,
        condition: Condition,
    ) -> Outcome {
        self.change_set(key, |set, reply| {
            check_room(set, 1)?;
            let mut result = Ok(None);
            set.update(member, |old| {
                result = match Score::new(old.unwrap_or_default().get() + increment.get()) {
                    Some(new) => Ok(allows(condition, old, new).then_some(new)),
                    None if condition == Condition::IfAbsent => Ok(None),
                    None => Err(()),
                };
                result.ok()?
            });
            match result.map_err(|()| Error::invalid("resulting score is not a number (NaN)"))? {
                Some(score) => reply.score(score),
                None => reply.null(),
            }
            Ok(())
        })
    }

    pub fn add_capped(
        &mut self,
        key: &[u8],
        entries: &[Entry<'_>],
        condition: Condition,
        keep: End,
        cap: u64,
    ) -> Outcome {
        let evicted_end = if keep == End::Highest { Order::Ascending } else { Order::Descending };
        self.change_set(key, |set, reply| {
            // On a full set most newcomers fall short, and then there is nothing to change or to log.
            if let &[entry] = entries
                && condition.adds()
                && falls_short(set, entry, keep, cap)
            {
                reply.entries(Listing::Plain, std::iter::once(entry));
                return Ok(());
            }
            // What is evicted is known only after the adds, so the limit is checked on the most it can be.
            let most_evicted = ((set.len() + entries.len()) as u64).saturating_sub(cap);
            check_range_reply(set, set.first(most_evicted, evicted_end), true)?;
            limits::REPLY.check(entries.len().min(most_evicted as usize) * overhead_bytes(true))?;
            add_entries(set, entries, condition)?;
            let evicted = set.first((set.len() as u64).saturating_sub(cap), evicted_end);
            reply.entries(Listing::Plain, set.entries(evicted.clone(), Order::Ascending));
            set.remove_range(evicted);
            Ok(())
        })
    }

    pub fn remove(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        self.change_set(key, |set, reply| {
            let mut removed = 0;
            for members in members.chunks(LOOKAHEAD) {
                set.look_ahead(members.iter().copied().map(Target::Change));
                removed += members.iter().filter(|member| set.remove(member)).count();
            }
            reply.count(removed);
            Ok(())
        })
    }

    pub fn remove_span(&mut self, key: &[u8], span: Span<'_>) -> Outcome {
        let mut is_whole = false;
        self.change_set(key, |set, reply| {
            let ranks = set.span(&span);
            reply.count(ranks.len());
            // Deleting the key instead lets a large set be freed in slices.
            is_whole = ranks.len() == set.len() && !set.is_compact();
            if !is_whole {
                set.remove_range(ranks);
            }
            Ok(())
        })?;
        if is_whole {
            self.delete_key(key);
        }
        Ok(())
    }

    pub fn window(&mut self, key: &[u8], member: &[u8], now: Score, window: Score, capacity: u64) -> Outcome {
        if !now.get().is_finite() || !window.get().is_finite() || window <= Score::ZERO {
            return Err(Error::invalid("now must be finite, and window finite and positive"));
        }
        let expiry = self.now_ms.checked_add(whole_milliseconds(window.get()));
        let expiry = expiry.ok_or_else(|| Error::expire_time("goblin.zwindow"))?;
        let cutoff = Score::new(now.get() - window.get()).unwrap_or(Score::MIN);
        let mut admitted = false;
        self.change_set(key, |set, reply| {
            check_room(set, 1)?;
            let stale = set.count_below(cutoff, true);
            set.remove_range(0..stale);
            admitted = (set.len() as u64) < capacity;
            if admitted {
                set.update(member, |_| Some(now));
            }
            reply.count(admitted);
            Ok(())
        })?;
        if admitted && let Some(id) = self.engine.keyspace.open(key, self.now_ms) {
            self.engine.keyspace.set_expiry(id, Some(expiry));
        }
        Ok(())
    }

    pub fn optimize(&mut self, key: &[u8], density: Option<Score>) -> Outcome {
        let density = density.map_or(DEFAULT_DENSITY, Score::get);
        if density <= 0.0 || density > 1.0 {
            return Err(Error::invalid("density must be above 0 and at most 1"));
        }
        self.change_set(key, |set, reply| {
            if set.is_empty() {
                reply.null();
            } else {
                let before = set.footprint().total();
                set.repack(density);
                reply.count(before.saturating_sub(set.footprint().total()));
            }
            Ok(())
        })
    }

    pub fn store_range(&mut self, destination: &[u8], key: &[u8], selection: Selection<'_>) -> Outcome {
        let source = self.engine.sorted_set(key, self.now_ms)?;
        let set = SortedSet::from_sorted(source.entries(source.select(&selection), Order::Ascending));
        self.store(destination, set)
    }
}

/// Seconds, rounded up to a millisecond. In doubles 1.1 · 1000 is just above 1100, which must not count.
fn whole_milliseconds(seconds: f64) -> i64 {
    let nearest = (seconds * 1000.0).round();
    (nearest as i64).saturating_add((nearest / 1000.0 < seconds).into())
}

//! Adding entries to a sorted set, and changing their scores and values.

use super::{Outcome, SetEditor, Writer, check_range_reply, overhead_bytes};
use crate::protocol::{
    Condition, End, Entry, Error, ErrorCode, Listing, NewEntry, Order, Reply, Score, SetKind, limits,
};
use crate::zset::{self, Columns, LOOKAHEAD, Row, SortedSet, Target, Update};

/// What an add did.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    added: usize,
    /// Members that were there, and got another score or value.
    changed: usize,
}

impl Tally {
    #[inline]
    fn count(self, count_changed: bool) -> usize {
        self.added + if count_changed { self.changed } else { 0 }
    }
}

#[inline]
pub fn check_room(set: &SortedSet, members: usize) -> Outcome {
    if set.has_room_for(members) {
        return Ok(());
    }
    Err(Error::new(ErrorCode::Limit, "sorted set exceeds the limit of 15 million blocks"))
}

#[inline(always)]
fn allows(condition: Condition, old: Option<Columns>, new: Score) -> bool {
    condition == Condition::Always
        || old.map_or(condition.adds(), |old| condition.replaces(new.cmp(&old.score)))
}

#[inline(always)]
pub fn without_value(Entry { score, member }: Entry<'_>) -> NewEntry<'_> {
    NewEntry { member, score, value: None }
}

/// The value that an entry leaves its member with. Adding 0 turns -0 into 0.
#[inline(always)]
fn value_after(entry: NewEntry<'_>, old: Option<Columns>) -> f64 {
    entry.value.map_or_else(|| old.map_or(0.0, |old| old.value), |value| value + 0.0)
}

/// Writes the entries that meet the condition, or none if the set refuses any. Values must be finite.
#[inline(always)]
pub fn add_entries<'a, T: Copy>(
    set: &mut SetEditor<'_>,
    items: &[T],
    as_entry: impl Fn(T) -> NewEntry<'a>,
    condition: Condition,
    expiry_ms: Option<i64>,
) -> Result<Tally, Error> {
    check_room(set, items.len())?;
    let (kind, mut tally) = (set.kind(), Tally::default());
    // The first score is checked as it is written, which is still before any change.
    items.iter().skip(1).try_for_each(|&item| kind.admit(as_entry(item).score).map(drop))?;
    if items.len() > 1 && set.is_empty() && condition.adds() {
        kind.admit(as_entry(items[0]).score)?;
        let row = |entry: NewEntry<'a>| {
            let score = kind.admit(entry.score).expect("all were checked");
            Row {
                member: entry.member,
                columns: Columns { score, value: value_after(entry, None), expiry_ms },
            }
        };
        if set.fill(items.iter().map(|&item| row(as_entry(item)))) {
            return Ok(Tally { added: items.len(), changed: 0 });
        }
    }
    for items in items.chunks(LOOKAHEAD) {
        set.look_ahead(items.iter().map(|&item| Target::Add(as_entry(item).entry())));
        for &item in items {
            let entry = as_entry(item);
            let score = kind.admit(entry.score)?;
            let mut has_new_value = false;
            let update = set.put(
                entry.member,
                #[inline(always)]
                |old| {
                    let value = value_after(entry, old);
                    has_new_value = entry.value.is_some() && old.is_some_and(|old| old.value != value);
                    allows(condition, old, score).then_some(Columns { score, value, expiry_ms })
                },
            );
            tally.added += usize::from(update == Update::Added);
            tally.changed +=
                usize::from(update == Update::Rescored || update == Update::Amended && has_new_value);
        }
    }
    Ok(tally)
}

/// The sum of two scores that one set has admitted.
#[inline]
fn sum(old: Score, increment: Score) -> Result<Score, Error> {
    let complaint = match increment.is_integer() {
        true => "increment or decrement would overflow",
        false => "resulting score is not a number (NaN)",
    };
    zset::sum(old, increment).ok_or_else(|| Error::invalid(complaint))
}

/// Adds an entry's score to its member's, and replies with the sum. Without a new expiry the old one stays.
#[inline(always)]
fn increment_entry(
    set: &mut SetEditor<'_>,
    entry: NewEntry<'_>,
    condition: Condition,
    expiry_ms: Option<i64>,
    reply: &mut impl Reply,
) -> Outcome {
    check_room(set, 1)?;
    let increment = set.kind().admit(entry.score)?;
    let decide = |old: Option<Columns>| {
        if old.is_some() && condition == Condition::IfAbsent {
            return Ok(None);
        }
        let score = old.map_or(Ok(increment), |old| sum(old.score, increment))?;
        if !allows(condition, old, score) {
            return Ok(None);
        }
        reply.check_exact([score].into_iter())?;
        Ok(Some(score))
    };
    let mut result: Result<_, Error> = Ok(None);
    set.put(entry.member, |old| {
        result = decide(old);
        let score = *result.as_ref().ok()?.as_ref()?;
        let expiry_ms = expiry_ms.or(old.and_then(|old| old.expiry_ms));
        Some(Columns { score, value: value_after(entry, old), expiry_ms })
    });
    match result? {
        Some(score) => reply.score(score),
        None => reply.null(),
    }
    Ok(())
}

/// Whether an entry that arrives now would come before another.
#[inline]
fn arrives_before(kind: SetKind, newcomer: Entry<'_>, other: Entry<'_>) -> bool {
    match kind.fifo() {
        None => newcomer < other,
        Some(Order::Ascending) => newcomer.score < other.score,
        Some(Order::Descending) => newcomer.score <= other.score,
    }
}

/// Whether the entry is new, and would be the only one evicted.
#[inline]
fn falls_short(set: &SortedSet, entry: Entry<'_>, keep: End, cap: u64) -> bool {
    let is_worst = || match keep {
        End::Highest => arrives_before(set.kind(), entry, set.entry(0)),
        End::Lowest => !arrives_before(set.kind(), entry, set.entry(set.len() - 1)),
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
            reply.count(add_entries(set, entries, without_value, condition, None)?.count(count_changed));
            Ok(())
        })
    }

    #[expect(clippy::too_many_arguments, reason = "they are the fields of its request")]
    pub fn insert(
        &mut self,
        key: &[u8],
        entries: &[NewEntry<'_>],
        kind: Option<SetKind>,
        condition: Condition,
        count_changed: bool,
        increment: bool,
        expires_in_ms: Option<u64>,
    ) -> Outcome {
        if increment && entries.len() != 1 {
            return Err(Error::invalid("INCR option supports a single increment-element pair"));
        }
        if entries.iter().any(|entry| entry.value.is_some_and(|value| !value.is_finite())) {
            return Err(Error::invalid("value is not a finite number"));
        }
        let expiry_ms = expires_in_ms.map(|delay_ms| self.now_ms.saturating_add_unsigned(delay_ms));
        if expiry_ms.is_some_and(|at_ms| at_ms <= self.now_ms || at_ms > limits::LATEST_MEMBER_EXPIRY_MS) {
            return Err(Error::expire_time("zl.add"));
        }
        self.change_set(key, |set, reply| {
            kind.map_or(Ok(()), |kind| set.state_kind(kind))?;
            if increment {
                return increment_entry(set, entries[0], condition, expiry_ms, reply);
            }
            reply.count(add_entries(set, entries, |entry| entry, condition, expiry_ms)?.count(count_changed));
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
        let entry = NewEntry { member, score: increment, value: None };
        self.change_set(key, |set, reply| increment_entry(set, entry, condition, None, reply))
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
            // What is evicted is known only after the adds, so the reply is checked on the most it can be.
            let most_evicted = ((set.len() + entries.len()) as u64).saturating_sub(cap);
            if most_evicted > 0 && set.kind().is_integer() {
                reply.check_exact(entries.iter().map(|entry| entry.score))?;
            }
            // On a full set most newcomers fall short, and then there is nothing to change or to log.
            if let &[Entry { score, member }] = entries
                && condition.adds()
                && let entry = (Entry { score: set.kind().admit(score)?, member })
                && falls_short(set, entry, keep, cap)
            {
                reply.entries(Listing::Plain, std::iter::once(entry));
                return Ok(());
            }
            check_range_reply(reply, set, set.first(most_evicted, evicted_end), true)?;
            limits::REPLY.check(entries.len().min(most_evicted as usize) * overhead_bytes(true))?;
            add_entries(set, entries, without_value, condition, None)?;
            let evicted = set.first((set.len() as u64).saturating_sub(cap), evicted_end);
            reply.entries(Listing::Plain, set.entries(evicted.clone(), Order::Ascending));
            set.remove_range(evicted);
            Ok(())
        })
    }
}

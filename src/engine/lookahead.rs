//! Loads what a batch of requests will touch before the first of them runs.

use arrayvec::ArrayVec;

use super::{Engine, Record, Stored};
use crate::memory::same_bytes;
use crate::protocol::{LexRange, Order, Pair, Read, Request, ScoreRange, Selection, Span, Write};
use crate::zset::{LOOKAHEAD, SortedSet, Target};

/// Some requests name two keys, or many.
const MAX_KEYS: usize = 2 * LOOKAHEAD;

/// What a request wants of its first key, beyond the record and the start of the value.
#[derive(Clone, Copy)]
enum Want<'a> {
    InSet(Target<'a>),
    Field(&'a [u8]),
    /// Its place among the expiries.
    Expiry,
}

#[inline(always)]
fn want<'a>(request: &Request<'a>) -> Option<Want<'a>> {
    use {Read as R, Write as W};
    Some(Want::InSet(match *request {
        Request::Read(ref read) => match *read {
            R::Score { member, .. } | R::Scores { members: &[member], .. } => Target::Member(member),
            R::Rank { member, .. } | R::Around { member, .. } | R::Standings { members: &[member], .. } => {
                Target::RankOf(member)
            }
            R::Count { range, .. } | R::Stats { range, .. } => Target::Count(range.min, range.max),
            R::Range { selection: Selection::Score { range, order, .. }, .. } => from_score(range, order),
            R::Range { selection: Selection::Lex { range, order, .. }, .. } => from_member(range, order),
            R::Range { selection: Selection::Rank { start: start @ 0.., order, .. }, .. } => {
                Target::FromPosition(start as usize, order)
            }
            R::Field { field, .. } | R::HasField { field, .. } => return Some(Want::Field(field)),
            _ => return None,
        },
        Request::Write(ref write) => match *write {
            W::Add { entries: &[entry], .. } | W::AddCapped { entries: &[entry], .. } => Target::Add(entry),
            W::Increment { member, .. } | W::Remove { members: &[member], .. } => Target::Change(member),
            W::Pop { end, .. } | W::PopFirst { end, .. } => Target::FromPosition(0, end.inward()),
            W::Window { .. } | W::PopDue { .. } => Target::FromPosition(0, Order::Ascending),
            W::RemoveSpan { span: Span::Rank { start: start @ 0.., .. }, .. } => {
                Target::FromPosition(start as usize, Order::Ascending)
            }
            W::RemoveSpan { span: Span::Score(range), .. } => from_score(range, Order::Ascending),
            W::RemoveSpan { span: Span::Lex(range), .. } => from_member(range, Order::Ascending),
            W::PopByScore { range, end, .. } => from_score(range, end.inward()),
            W::SetFields { pairs: &[Pair { name: field, .. }], .. }
            | W::RemoveFields { fields: &[field], .. }
            | W::IncrementField { field, .. } => return Some(Want::Field(field)),
            W::Delete { .. } | W::Take { .. } | W::Persist { .. } | W::Expire { .. } => {
                return Some(Want::Expiry);
            }
            _ => return None,
        },
        Request::Control(_) => return None,
    }))
}

#[inline]
fn from_score(range: ScoreRange, order: Order) -> Target<'static> {
    Target::FromScore(if order == Order::Ascending { range.min } else { range.max }, order)
}

#[inline]
fn from_member(range: LexRange<'_>, order: Order) -> Target<'_> {
    Target::FromMember(if order == Order::Ascending { range.min } else { range.max }.member, order)
}

impl Engine {
    /// Starts loading what up to [`LOOKAHEAD`] requests will read. It changes nothing.
    #[inline]
    pub fn look_ahead<'r, 'a: 'r>(&self, requests: impl Iterator<Item = &'r Request<'a>>) {
        let mut keys = ArrayVec::<&[u8], MAX_KEYS>::new();
        let mut wants = ArrayVec::<(usize, Want<'_>), LOOKAHEAD>::new();
        for request in requests {
            let Some(key) = request.first_key() else { continue };
            if keys.last().is_none_or(|last| !same_bytes(last, key)) {
                keys.push(key);
            }
            match (want(request), request) {
                (Some(want), _) => wants.push((keys.len() - 1, want)),
                (None, &Request::Write(Write::Rename { key, .. })) => keys.push(key),
                (None, _) => {}
            }
        }
        match keys[..] {
            [] => {}
            [key] => self.look_ahead_in(key, &wants),
            _ => self.look_ahead_across(&keys, &wants),
        }
    }

    /// The keys of one request, with their records and values loaded ahead.
    #[inline]
    pub(super) fn loading_keys<'k>(&self, keys: &'k [&'k [u8]]) -> impl Iterator<Item = &'k [u8]> {
        keys.chunks(MAX_KEYS).flat_map(|keys| {
            if keys.len() > 1 {
                self.look_ahead_across(keys, &[]);
            }
            keys.iter().copied()
        })
    }

    fn look_ahead_in(&self, key: &[u8], wants: &[(usize, Want<'_>)]) {
        match self.keyspace.peek(key).map(Record::value) {
            Some(Stored::SortedSet(set)) => {
                set.look_ahead(wants.iter().filter_map(|&(_, want)| {
                    if let Want::InSet(target) = want { Some(target) } else { None }
                }))
            }
            Some(Stored::Hash(hash)) => {
                let name = |&(_, want)| if let Want::Field(name) = want { Some(name) } else { None };
                hash.look_ahead(&wants.iter().filter_map(name).collect::<ArrayVec<_, LOOKAHEAD>>());
            }
            _ => {}
        }
    }

    fn look_ahead_across(&self, keys: &[&[u8]], wants: &[(usize, Want<'_>)]) {
        let records = self.keyspace.look_ahead::<MAX_KEYS>(keys);
        records.iter().flatten().for_each(|record| record.prefetch_contents());
        let mut targets = ArrayVec::<_, LOOKAHEAD>::new();
        for &(key, want) in wants {
            match (records[key].map(|record| (record, record.value())), want) {
                (Some((_, Stored::SortedSet(set))), Want::InSet(target)) => targets.push((set, target)),
                (Some((record, _)), Want::Expiry) => self.keyspace.prefetch_expiry(record),
                _ => {}
            }
        }
        SortedSet::look_ahead_at_many(&targets);
    }
}

//! Loads what a batch of requests will touch before the first of them runs.

use super::{Engine, Stored};
use crate::memory::{Signature, prefetch_bytes, same_bytes};
use crate::protocol::{Order, Read, Request, ScoreRange, Selection, Span, Write};
use crate::zset::{LOOKAHEAD, Probe, Target};

/// The keys of up to [`LOOKAHEAD`] requests, and what they want there.
#[derive(Default)]
pub struct Lookahead<'a> {
    wants: [(&'a [u8], Target<'a>); LOOKAHEAD],
    len: usize,
}

impl<'a> Lookahead<'a> {
    /// Adds a request.
    #[inline]
    pub fn push(&mut self, request: &Request<'a>) {
        let mut first_key = None;
        request.for_each_key(|key| _ = first_key.get_or_insert(key));
        if let Some(key) = first_key {
            self.wants[self.len] = (key, target(request));
            self.len += 1;
        }
    }
}

#[inline]
fn target<'a>(request: &Request<'a>) -> Target<'a> {
    match *request {
        Request::Read(Read::Score { member, .. } | Read::Scores { members: &[member], .. }) => {
            Target::Member(member)
        }
        Request::Read(
            Read::Rank { member, .. }
            | Read::Around { member, .. }
            | Read::Standings { members: &[member], .. },
        ) => Target::RankOf(member),
        Request::Read(Read::Count { range, .. } | Read::Stats { range, .. }) => {
            Target::Count(range.min, range.max)
        }
        Request::Read(Read::Range { selection: Selection::Score { range, order, .. }, .. }) => {
            from_score(range, order)
        }
        Request::Read(Read::Range {
            selection: Selection::Rank { start: start @ 0.., order, .. }, ..
        }) => Target::FromPosition(start as usize, order),
        Request::Write(Write::Add { entries: &[entry], .. } | Write::AddCapped { entries: &[entry], .. }) => {
            Target::Add(entry)
        }
        Request::Write(Write::Increment { member, .. } | Write::Remove { members: &[member], .. }) => {
            Target::Change(member)
        }
        Request::Write(Write::Pop { end, .. } | Write::PopFirst { end, .. }) => {
            Target::FromPosition(0, end.inward())
        }
        Request::Write(Write::Window { .. } | Write::PopDue { .. }) => {
            Target::FromPosition(0, Order::Ascending)
        }
        Request::Write(Write::RemoveSpan { span: Span::Rank { start: start @ 0.., .. }, .. }) => {
            Target::FromPosition(start as usize, Order::Ascending)
        }
        Request::Write(Write::RemoveSpan { span: Span::Score(range), .. }) => {
            Target::FromScore(range.min, Order::Ascending)
        }
        Request::Write(Write::PopByScore { range, end, .. }) => from_score(range, end.inward()),
        _ => Target::Nothing,
    }
}

#[inline]
fn from_score(range: ScoreRange, order: Order) -> Target<'static> {
    Target::FromScore(if order == Order::Ascending { range.min } else { range.max }, order)
}

impl Engine {
    /// Starts loading what the requests will read. It changes nothing.
    #[inline]
    pub fn look_ahead(&self, lookahead: &Lookahead<'_>) {
        let wants = &lookahead.wants[..lookahead.len];
        let [(first_key, _), rest @ ..] = wants else { return };
        if rest.iter().all(|(key, _)| same_bytes(key, first_key)) {
            if !rest.is_empty()
                && let Some(Stored::Set(set)) = self.keyspace.peek(first_key, Signature::of(first_key))
            {
                set.look_ahead(wants.iter().map(|&(_, target)| target));
            }
            return;
        }
        let mut signatures = [Signature::default(); LOOKAHEAD];
        for (signature, (key, _)) in signatures.iter_mut().zip(wants) {
            *signature = Signature::of(key);
            self.keyspace.prefetch_bucket(*signature);
        }
        signatures[..wants.len()].iter().for_each(|&signature| self.keyspace.prefetch_record(signature));
        let mut probes = [Probe::default(); LOOKAHEAD];
        for ((probe, signature), &(key, target)) in probes.iter_mut().zip(signatures).zip(wants) {
            match self.keyspace.peek(key, signature) {
                Some(Stored::Set(set)) => *probe = Probe::new(set, target),
                Some(Stored::String(bytes)) => prefetch_bytes(&bytes[..bytes.len().min(128)]),
                Some(Stored::Hash(hash)) => crate::memory::prefetch(&raw const **hash),
                None => {}
            }
        }
        Probe::run(&mut probes[..wants.len()]);
    }
}

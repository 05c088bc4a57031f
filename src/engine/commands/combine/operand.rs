//! Reads the sets that are combined, whether sorted or plain.

use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use bumpalo::Bump;

use super::Scored;
use crate::engine::keyspace::Set;
use crate::memory::retain_marked;
use crate::protocol::{Entry, Score};
use crate::zset::{LOOKAHEAD, SortedSet};

type Batch<'a> = ArrayVec<Scored<'a>, LOOKAHEAD>;

/// A set to combine. Each member of a plain one has the score 1.
#[derive(Clone, Copy)]
pub(super) enum Operand<'a> {
    Sorted(&'a SortedSet),
    /// With a place for the digits of members that it stores as integers.
    Plain(&'a Set, &'a Bump),
}

impl<'a> Operand<'a> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Sorted(set) => set.len(),
            Self::Plain(set, _) => set.len(),
        }
    }

    #[inline]
    pub(super) fn score(self, member: &[u8]) -> Option<Score> {
        match self {
            Self::Sorted(set) => set.score(member),
            Self::Plain(set, _) => set.contains(member).then_some(Score::ONE),
        }
    }

    pub(super) fn sorted(self) -> Option<&'a SortedSet> {
        if let Self::Sorted(set) = self { Some(set) } else { None }
    }
}

/// Passes a set's entries on in batches that are worth prefetching for.
#[inline]
pub(super) fn in_batches<'a>(set: Operand<'a>, mut visit: impl FnMut(&mut Batch<'a>) -> ControlFlow<()>) {
    let mut batch = Batch::new();
    let mut pass_on = |entry| {
        batch.push(entry);
        if batch.is_full() {
            visit(&mut batch)?;
            batch.clear();
        }
        ControlFlow::Continue(())
    };
    let flow = match set {
        Operand::Sorted(set) => {
            set.iter().try_for_each(|Entry { score, member }| pass_on(Scored { score: score.get(), member }))
        }
        Operand::Plain(set, digits) => {
            set.iter().try_for_each(|member| pass_on(Scored { score: 1.0, member: member.keep_in(digits) }))
        }
    };
    if flow.is_continue() && !batch.is_empty() {
        _ = visit(&mut batch);
    }
}

/// Shows `visit` each entry that `other` has, with its score there. Then keeps those, or with `keeps_found` false
/// the rest.
#[inline]
pub(super) fn sift<'a>(
    batch: &mut Batch<'a>,
    other: Operand<'_>,
    keeps_found: bool,
    visit: impl Fn(&mut Scored<'a>, Score),
) {
    let members: ArrayVec<_, LOOKAHEAD> = batch.iter().map(|entry| entry.member).collect();
    let mut found = 0u64;
    let mut note = |nth: usize, score| {
        found |= 1 << nth;
        visit(&mut batch[nth], score);
    };
    match other {
        Operand::Sorted(set) => set.find_each(&members, note),
        Operand::Plain(set, _) => {
            set.look_ahead(&members);
            (0..members.len())
                .filter(|&nth| set.contains(members[nth]))
                .for_each(|nth| note(nth, Score::ONE));
        }
    }
    retain_marked(batch, if keeps_found { found } else { !found });
}

//! Looks many members up at once, as intersections and differences do.

use super::lookahead::prefetch_candidates;
use super::{Form, LOOKAHEAD, SortedSet};
use crate::memory::Signature;
use crate::protocol::Score;

impl SortedSet {
    /// Of up to [`LOOKAHEAD`] members, visits each that it has, with its position among them and its score.
    #[inline(always)]
    pub fn find_each(&self, members: &[&[u8]], mut visit: impl FnMut(usize, Score)) {
        let Form::Indexed(set) = &self.form else {
            let found =
                members.iter().enumerate().filter_map(|(nth, member)| Some((nth, self.score(member)?)));
            return found.for_each(|(nth, score)| visit(nth, score));
        };
        let mut signatures = [Signature::default(); LOOKAHEAD];
        for (signature, member) in signatures.iter_mut().zip(members) {
            *signature = Signature::of(member);
            set.members.prefetch(*signature);
        }
        let (matches, ids) =
            set.members.first_matches::<LOOKAHEAD>(signatures[..members.len()].iter().copied());
        if !set.is_cached() {
            matches.for_each(|nth| set.arena.prefetch_slot(ids[nth]));
            matches.for_each(|nth| set.prefetch_head(ids[nth]));
            matches
                .for_each(|nth| prefetch_candidates(set.arena.block(ids[nth]), signatures[nth].fingerprint));
        }
        for nth in matches {
            let block = set.arena.block(ids[nth]);
            // The first block with a matching fingerprint nearly always has the member.
            let score = block.find(members[nth], signatures[nth].fingerprint).map(|index| block.score(index));
            if let Some(score) = score.or_else(|| self.score(members[nth])) {
                visit(nth, score);
            }
        }
    }
}

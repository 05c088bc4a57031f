//! Decides which thread serves a connection.
//!
//! Threads only divide the work outside the service's lock. A client that sends long pipelines or slow
//! commands has almost none, so a second thread adds nothing for it. That thread would wait for the lock, and then
//! pull the data over from another core's cache. Such clients are therefore gathered on the first thread.

use std::sync::Arc;

use super::handle::Handle;

/// A turn is lock-bound if it takes over three times what its socket costs: about 8 µs, and 0.3 ns a byte.
const LOCK_BOUND_NS: u64 = 25_000;
const LOCK_BOUND_NS_PER_BYTE: u64 = 1;
/// A connection moves only after this many more turns of one kind than of the other.
const TURNS_TO_MOVE: u8 = 16;

#[derive(Default)]
pub struct Affinity {
    /// Goes up with each lock-bound turn, and down with each other one.
    lock_bound_turns: u8,
    /// What the socket has carried since the last turn that ran requests.
    socket_bytes: usize,
    /// The worker that it came from, while it is a guest of the first thread.
    home: Option<Arc<Handle>>,
}

impl Affinity {
    #[inline]
    pub fn count_bytes(&mut self, bytes: usize) {
        self.socket_bytes += bytes;
    }

    /// Records a turn that ran requests.
    #[inline]
    pub fn count_turn(&mut self, turn_ns: u64) {
        let bytes = std::mem::take(&mut self.socket_bytes) as u64;
        self.lock_bound_turns = match turn_ns > LOCK_BOUND_NS + LOCK_BOUND_NS_PER_BYTE * bytes {
            true => TURNS_TO_MOVE.min(self.lock_bound_turns + 1),
            false => self.lock_bound_turns.saturating_sub(1),
        };
    }

    /// Whether most of its recent turns were lock-bound.
    #[inline]
    pub fn is_lock_bound(&self) -> bool {
        self.lock_bound_turns > TURNS_TO_MOVE / 2
    }

    /// The worker that the connection should move to from `current`, if any. The caller must move it.
    #[inline]
    pub fn take_move(&mut self, current: &Arc<Handle>, first: &Arc<Handle>) -> Option<Arc<Handle>> {
        match self.lock_bound_turns {
            0 => self.home.take(),
            TURNS_TO_MOVE if !Arc::ptr_eq(current, first) => {
                self.home = Some(Arc::clone(current));
                Some(Arc::clone(first))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays turns, each a duration and a size, and returns after which of them the connection moved.
    fn moves(turns: impl Iterator<Item = (u64, usize)>) -> Vec<usize> {
        let (first, mut current, mut affinity): (Arc<Handle>, Arc<Handle>, Affinity) = Default::default();
        let mut has_moved = |(turn_ns, bytes)| {
            affinity.count_bytes(bytes);
            affinity.count_turn(turn_ns);
            affinity.take_move(&current, &first).map(|worker| current = worker).is_some()
        };
        turns.enumerate().filter(|&(_, turn)| has_moved(turn)).map(|(index, _)| index + 1).collect()
    }

    #[test]
    fn a_connection_visits_the_first_thread_for_as_long_as_it_is_lock_bound() {
        let turns = [(60_000, 8000), (1000, 50)].into_iter().flat_map(|turn| [turn; 100]);
        assert_eq!(moves(turns), [16, 116]);
    }

    #[test]
    fn large_transfers_and_occasional_slow_turns_move_nothing() {
        assert_eq!(moves([(60_000, 100_000); 100].into_iter()), [0; 0]);
        assert_eq!(moves([(1_000_000, 50), (1000, 50)].into_iter().cycle().take(200)), [0; 0]);
    }
}

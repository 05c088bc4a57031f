//! Who wrote which part of a log.
//!
//! A reign is one node's time as primary, like a term in Raft. That node never gives two records the same number,
//! and starts from a log that all its followers share. So two logs that have a record of the same reign at the
//! same number are the same up to there.

use serde::{Deserialize, Serialize};

use super::ids::random;
use crate::protocol::Reign;

const MAX_REIGNS: usize = 64;

/// Oldest first. It may reach beyond the end of the log, and need not reach back to its start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(pub Vec<Reign>);

impl History {
    /// The reign that wrote a record; 0 if that is not known.
    pub fn reign_of(&self, sequence: u64) -> u64 {
        self.0.iter().rfind(|reign| reign.after < sequence).map_or(0, |reign| reign.reign_id)
    }

    /// Whether a log that ends with this record is the start of ours, which ends at `own_sequence`.
    pub fn continues(&self, sequence: u64, reign_id: u64, own_sequence: u64) -> bool {
        sequence == 0 || (sequence <= own_sequence && reign_id != 0 && reign_id == self.reign_of(sequence))
    }

    /// Makes this node the writer of all that comes after `sequence`, the end of its log.
    pub fn begin_reign(&mut self, sequence: u64) {
        let reign = |after| Reign { reign_id: random().max(1), after };
        self.0.retain(|reign| reign.after < sequence);
        if self.0.is_empty() && sequence > 0 {
            self.0.push(reign(0));
        }
        self.0.push(reign(sequence));
        self.0.drain(..self.0.len().saturating_sub(MAX_REIGNS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nodes write, follow each other, lose their tails and take over, in any order.
    #[test]
    fn a_log_resumes_exactly_when_it_is_a_prefix() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut nodes = vec![(History::default(), Vec::<u64>::new()); 3];
            for _ in 0..40 {
                let (other_history, other_log) = nodes[random.usize(..3)].clone();
                let (history, log) = &mut nodes[random.usize(..3)];
                let end = log.len() as u64;
                let resumes = other_history.continues(end, history.reign_of(end), other_log.len() as u64);
                assert_eq!(resumes, other_log.starts_with(log));
                match random.u8(..3) {
                    0 => {
                        history.begin_reign(end);
                        log.extend((0..random.u8(..4)).map(|_| random.u64(..)));
                    }
                    1 => log.truncate(random.usize(..=log.len())),
                    _ => (*history, *log) = (other_history, other_log),
                }
            }
        }
    }

    #[test]
    fn a_log_of_unknown_origin_never_resumes() {
        let mut history = History::default();
        assert!(!history.continues(5, 0, 5));
        history.begin_reign(5);
        assert!(!history.continues(5, 0, 5));
        assert!(history.continues(5, history.reign_of(5), 5));
    }
}

//! Decides when a move's source may pause the slots for the hand-over, and how far it must throttle their writers
//! to get there. It has no clock.
//!
//! In each round the source sends the writes since the last one, and waits until the target has them safe. The
//! pause is one more round, so it is short only if the rounds have become short.

use std::collections::VecDeque;
use std::time::Duration;

/// After a round as short as this, the slots are paused.
const SHORT_ROUND: Duration = Duration::from_millis(15);
/// A pause is called off after this long, which leaves time for etcd within a limit of 100 ms.
const MAX_PAUSE: Duration = Duration::from_millis(40);
/// While they are throttled, writers alternate between running and waiting this long.
pub const THROTTLE_WAIT: Duration = Duration::from_millis(16);
/// How long they run at first, and at the least.
const LONGEST_RUN: Duration = Duration::from_millis(32);
pub const SHORTEST_RUN: Duration = Duration::from_millis(1);
/// So many slow rounds at full throttle show that the disk or the network is slow, not that the writes are many.
const SAMPLED_ROUNDS: usize = 16;
/// Even then, no pause is longer than this.
const MAX_SLOW_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pacer {
    /// For how long writers may run between two waits, if they are throttled.
    run: Option<Duration>,
    last_round: Option<Duration>,
    /// The latest rounds at full throttle.
    samples: VecDeque<Duration>,
}

impl Pacer {
    /// For how long writers may run between two waits, if they are throttled.
    pub fn throttle(&self) -> Option<Duration> {
        self.run
    }

    /// Takes the time of a round. If the slots are to be paused now, returns for how long at most.
    pub fn handle_round(&mut self, round: Duration) -> Option<Duration> {
        let is_shrinking = self.last_round.replace(round).is_none_or(|last| round < last * 3 / 4);
        if round <= SHORT_ROUND {
            return Some(MAX_PAUSE);
        }
        if self.run != Some(SHORTEST_RUN) {
            if !is_shrinking {
                self.run = Some(self.run.map_or(LONGEST_RUN, |run| SHORTEST_RUN.max(run / 2)));
            }
            return None;
        }
        self.samples.push_back(round);
        self.samples.drain(..self.samples.len().saturating_sub(SAMPLED_ROUNDS));
        let fastest = *self.samples.iter().min().filter(|_| self.samples.len() == SAMPLED_ROUNDS)?;
        let has_levelled_off = round.max(self.samples[0]) <= fastest * 3 / 2;
        has_levelled_off.then(|| (fastest * 2).clamp(MAX_PAUSE, MAX_SLOW_PAUSE))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays rounds against a target with a fixed latency, which needs `load` seconds for a second of unthrottled
    /// writes. Returns the pause's limit, the time that it takes, and whether writers were throttled.
    fn play(latency_ms: u64, load: f64) -> (Duration, Duration, bool) {
        let (mut pacer, mut round) = (Pacer::default(), Duration::from_secs(2));
        for _ in 0..100 {
            let running = pacer.throttle().map_or(1.0, |run| run.div_duration_f64(run + THROTTLE_WAIT));
            let limit = pacer.handle_round(round);
            round = Duration::from_millis(latency_ms) + round.mul_f64(load * running);
            if let Some(limit) = limit {
                return (limit, round, pacer.throttle().is_some());
            }
        }
        panic!("the slots are never handed over");
    }

    #[test]
    fn writers_are_throttled_only_if_the_target_does_not_catch_up() {
        for (load, must_throttle) in [(0.0, false), (0.5, false), (0.99, true), (2.0, true), (10.0, true)] {
            let (limit, pause, is_throttled) = play(2, load);
            assert_eq!((limit, is_throttled), (MAX_PAUSE, must_throttle), "{load}");
            assert!(pause <= limit, "{load}");
        }
    }

    #[test]
    fn only_a_slow_link_or_disk_makes_the_pause_longer() {
        for latency_ms in [30, 200] {
            let (limit, pause, _) = play(latency_ms, 1.0);
            assert!(pause <= limit && limit < Duration::from_millis(3 * latency_ms), "{latency_ms}");
        }
    }
}

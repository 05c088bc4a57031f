//! All of a mirror but its connection: the copies, the changes since their position, and when to connect again.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::set::{Change, MirroredSet};
use crate::client::{Config, Error, ErrorCode, FeedPush, List, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// What has arrived for one key since the last position.
#[derive(Default)]
struct Staged {
    is_reset: bool,
    changes: Vec<Change>,
}

pub struct State {
    /// Whether the present connection has the feed.
    pub is_fed: bool,
    pub sets: HashMap<Vec<u8>, MirroredSet>,
    staged: HashMap<Vec<u8>, Staged>,
    pub position: Vec<u8>,
    pub failure: Option<Error>,
    pub retry_at: Instant,
    pause: Duration,
}

impl State {
    /// The settings for a mirror's client.
    pub fn settings(config: &Config) -> Config {
        let mut config = config.clone();
        // The only reply that a mirror waits for is part of connecting, and it does its own waiting for a primary.
        (config.timeout, config.patience, config.reconnect) =
            (Some(config.connect_timeout), Duration::ZERO, true);
        config
    }

    pub fn new(keys: impl List) -> Self {
        let sets = keys.into_iter().map(|key| (key.as_ref().to_vec(), MirroredSet::default())).collect();
        let (staged, position, failure) = Default::default();
        Self { is_fed: false, sets, staged, position, failure, retry_at: Instant::now(), pause: FIRST_PAUSE }
    }

    /// Returns whether the push has moved the copies to a new position.
    pub fn handle_push(&mut self, push: FeedPush<'_>) -> Result<bool> {
        match push {
            FeedPush::Reset(key) => *self.stage(key)? = Staged { is_reset: true, changes: Vec::new() },
            FeedPush::Changes(push) => self.stage(push.key)?.changes.extend(push.changes.iter().map(|it| {
                Change { kind: push.kind, member: it.member.into(), entry: it.score.zip(it.value) }
            })),
            FeedPush::Position(position) => {
                for (key, Staged { is_reset, changes }) in self.staged.drain() {
                    let set = self.sets.get_mut(&key).expect("only its own keys are staged");
                    if is_reset {
                        *set = MirroredSet::default();
                    }
                    changes.into_iter().for_each(|change| set.apply(change));
                }
                position.clone_into(&mut self.position);
                (self.failure, self.pause) = (None, FIRST_PAUSE);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Prepares to resume on another connection, and returns the error if trying again would not help.
    pub fn handle_failure(&mut self, error: Error) -> Result<()> {
        self.staged.clear();
        self.is_fed = false;
        self.retry_at = Instant::now() + self.pause;
        self.pause = LONGEST_PAUSE.min(2 * self.pause);
        // A limit here is that on connections, since the same feed was accepted before.
        if !error.is_transient() && error.code() != Some(ErrorCode::Limit) {
            return Err(error);
        }
        self.failure = Some(error);
        Ok(())
    }

    fn stage(&mut self, key: &[u8]) -> Result<&mut Staged> {
        if !self.sets.contains_key(key) {
            return Err(Error::malformed("a push is for another key"));
        }
        Ok(self.staged.entry(key.to_vec()).or_default())
    }
}

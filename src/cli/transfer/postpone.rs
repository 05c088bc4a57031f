//! Keeps a copy's keys from expiring before the source says that they have.
//!
//! A write reaches the copy some time after the source made it. If the key expired in the copy meanwhile, a
//! renewal would find nothing and an increment would start from zero. So no key of the copy may expire before
//! the *horizon*, which is kept ahead of the server's clock, and keys go when the source's DEL arrives. Later
//! expiries are exact all along, and the others are put right at the end. If this process is killed, the horizon
//! stops moving, and no key outlives its time by more than the margin.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::{Shards, unexpected};
use crate::client::{Client, Commands};
use crate::protocol::{Condition, Request, SetString, TimeKind, Topic, Value, Write, parse_integer};
use crate::sbe::Response;

const KEYS_PER_ROUND_TRIP: usize = 8192;

pub struct Postponer {
    margin_ms: i64,
    /// The servers' time when they were last asked.
    now_ms: i64,
    horizon_ms: i64,
    /// A lower bound of the times in `expiries_ms`.
    earliest_ms: i64,
    /// The source's expiry for every key that has one. A key can also lose its expiry unseen, as when its last
    /// element is popped, so an entry counts only if the server's key has an expiry too.
    expiries_ms: HashMap<Box<[u8]>, i64>,
}

impl Postponer {
    /// For servers that have no keys.
    pub fn new(shards: &mut Shards, margin_ms: i64) -> Result<Self> {
        let (now_ms, expiries_ms) = (latest_time_ms(shards)?, HashMap::new());
        Ok(Self { margin_ms, now_ms, horizon_ms: now_ms + margin_ms, earliest_ms: i64::MAX, expiries_ms })
    }

    /// Notes what a write does to expiries, and returns it with none before the horizon.
    pub fn track<'a>(&mut self, write: Write<'a>) -> Write<'a> {
        const AT: TimeKind = TimeKind::AtMilliseconds;
        match write {
            // A source passes on only what took effect, and GT or LT would compare with a postponed time.
            Write::Expire { key, time, time_kind, .. } => {
                let time = self.postpone(key, time, time_kind);
                return Write::Expire { key, time, time_kind: AT, condition: Condition::Always };
            }
            Write::SetString(set @ SetString { key, time: Some(time), time_kind, .. }) => {
                let time = Some(self.postpone(key, time, time_kind));
                return Write::SetString(SetString { time, time_kind: AT, ..set });
            }
            Write::SetString(SetString { key, keep_ttl: false, .. }) | Write::Persist { key } => {
                self.expiries_ms.remove(key);
            }
            Write::Delete { keys } => keys.iter().for_each(|&key| _ = self.expiries_ms.remove(key)),
            Write::Rename { key, destination, .. } => {
                let expiry_ms = self.expiries_ms.remove(key);
                self.expiries_ms.extend(expiry_ms.map(|at_ms| (destination.into(), at_ms)));
            }
            Write::Copy { key, destination, .. } => {
                let expiry_ms = self.expiries_ms.get(key).copied();
                self.expiries_ms.extend(expiry_ms.map(|at_ms| (destination.into(), at_ms)));
            }
            Write::Flush => self.expiries_ms.clear(),
            _ => {}
        }
        write
    }

    fn postpone(&mut self, key: &[u8], time: i64, time_kind: TimeKind) -> i64 {
        let at_ms = time_kind.to_unix_ms(time, self.now_ms).unwrap_or(i64::MAX);
        self.expiries_ms.insert(key.into(), at_ms);
        self.earliest_ms = self.earliest_ms.min(at_ms);
        at_ms.max(self.horizon_ms)
    }

    /// Whether a key's time has come, or soon will.
    pub fn is_postponed(&self, key: &[u8]) -> bool {
        self.expiries_ms.get(key).is_some_and(|&at_ms| at_ms < self.horizon_ms)
    }

    /// Fails if a key may have expired under the writes so far. Moves the horizon once a third of the margin
    /// is used up. The pipeline must be drained first.
    pub fn renew(&mut self, shards: &mut Shards) -> Result<()> {
        self.check_time(shards)?;
        if self.horizon_ms - self.now_ms > self.margin_ms / 3 * 2 {
            return Ok(());
        }
        let horizon_ms = self.now_ms + self.margin_ms;
        self.replace_expiries_before(horizon_ms, shards, |_| horizon_ms)?;
        self.check_time(shards)?;
        self.horizon_ms = horizon_ms;
        self.earliest_ms = self.expiries_ms.values().copied().min().unwrap_or(i64::MAX);
        Ok(())
    }

    /// Gives every postponed key its own expiry, which removes it if that has passed.
    pub fn finish(mut self, shards: &mut Shards) -> Result<()> {
        // A renewal that failed may have taken some keys past the present horizon.
        self.replace_expiries_before(self.now_ms + self.margin_ms, shards, |at_ms| at_ms)
    }

    fn check_time(&mut self, shards: &mut Shards) -> Result<()> {
        self.now_ms = self.now_ms.max(latest_time_ms(shards)?);
        ensure!(
            self.now_ms < self.horizon_ms.max(self.earliest_ms),
            "the import was held up for so long that keys may have expired in Zedline before they did on the \
             source: use a longer --expiry-margin"
        );
        Ok(())
    }

    fn replace_expiries_before(
        &mut self,
        limit_ms: i64,
        shards: &mut Shards,
        replace: impl Fn(i64) -> i64,
    ) -> Result<()> {
        let due: Vec<_> = self.expiries_ms.iter().filter(|&(_, &at_ms)| at_ms < limit_ms).collect();
        let mut stale = Vec::new();
        for chunk in due.chunks(KEYS_PER_ROUND_TRIP) {
            for &(key, &at_ms) in chunk {
                let (time_kind, condition) = (TimeKind::AtMilliseconds, Condition::IfPresent);
                let expire = Write::Expire { key, time: replace(at_ms), time_kind, condition };
                shards.send(shards.place_of(key), &Request::Write(expire))?;
            }
            for &(key, _) in chunk {
                let Response::Integer(changed) = shards.client_for(key).receive()? else {
                    bail!(unexpected())
                };
                stale.extend((changed.value == 0).then(|| key.clone()));
            }
        }
        stale.iter().for_each(|key| _ = self.expiries_ms.remove(key));
        Ok(())
    }
}

/// The time on the server whose clock is furthest ahead.
fn latest_time_ms(shards: &mut Shards) -> Result<i64> {
    shards.clients.iter_mut().try_fold(i64::MIN, |latest_ms, client| Ok(latest_ms.max(time_ms(client)?)))
}

fn time_ms(client: &mut Client) -> Result<i64> {
    let Value::Array(parts) = client.operate(Topic::Time, &[])? else { bail!(unexpected()) };
    let [Value::Bytes(seconds), Value::Bytes(microseconds)] = &parts[..] else { bail!(unexpected()) };
    let (seconds, microseconds) =
        parse_integer(seconds).zip(parse_integer(microseconds)).ok_or_else(unexpected)?;
    Ok(seconds * 1000 + microseconds / 1000)
}

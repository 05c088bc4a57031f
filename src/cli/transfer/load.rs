//! Writes keys to a server, pipelined, so that each appears whole or not at all.
//!
//! A key is built under a staging name and renamed if it takes several batches, or if it must not touch a key that
//! another client has created since the check. Small keys avoid that in a [`Group`]. Only a merge adds to a key batch
//! by batch.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};

use super::batch::{Batch, expire};
use super::group::Group;
use super::pipeline::Pipeline;
use super::{IfExists, Item, Key, Kind, Sink, quoted, unexpected};
use crate::protocol::{Control, Read, Request, SLOTS, TimeKind, Write, hash_slot};
use crate::sbe::Response;
use crate::server::clock;

/// A staging key expires after this long, in case the import is killed.
const STAGING_TTL_MS: i64 = 10 * 60 * 1000;
/// How far the server's clock may be ahead of this machine's.
const CLOCK_SLACK_MS: i64 = 60 * 1000;
/// The decimal numbers below this, as hash tags, cover every slot.
const TAGS_FOR_ALL_SLOTS: u32 = 110_000;

pub struct Loader<'p, 'c> {
    pipeline: &'p mut Pipeline<'c>,
    /// `None` if the server started empty, and the caller detects other writers itself.
    if_exists: Option<IfExists>,
    name: Vec<u8>,
    items: u64,
    staging: Option<Vec<u8>>,
    /// The expiries of the members under the staging name.
    staged_expiries_ms: Vec<i64>,
    batch: Batch,
    group: Group,
}

impl<'p, 'c> Loader<'p, 'c> {
    pub fn new(pipeline: &'p mut Pipeline<'c>, if_exists: Option<IfExists>) -> Self {
        Self {
            pipeline,
            if_exists,
            name: Vec::new(),
            items: 0,
            staging: None,
            staged_expiries_ms: Vec::new(),
            batch: Batch::new(),
            group: Group::default(),
        }
    }

    /// Waits for the server to confirm everything, and clears up after a failure.
    pub fn finish(mut self, outcome: Result<()>) -> Result<()> {
        let outcome = outcome.and_then(|()| self.create_group());
        if let Some(staging) = &self.staging {
            // Should this fail too, the key expires.
            let _ = self.pipeline.write(Write::Delete { keys: &[staging] });
        }
        outcome.and(self.pipeline.drain())
    }

    /// Sends one batch of a key that is too large for a single request.
    fn spill(&mut self) -> Result<()> {
        if self.if_exists == Some(IfExists::Merge) && can_merge(self.batch.kind) {
            self.batch.send(&self.name, self.pipeline)?;
        } else {
            let key = self.staging.get_or_insert_with(|| staging_name(&self.name));
            self.staged_expiries_ms.extend(self.batch.expiries_ms());
            self.batch.send(key, self.pipeline)?;
            self.pipeline.write(expire(key, STAGING_TTL_MS, TimeKind::InMilliseconds))?;
        }
        self.pipeline.drain_if_full()
    }

    /// Returns the size of the staging key. It may lack only members that have expired on the way.
    fn check_staging(&mut self, key: &[u8]) -> Result<u64> {
        self.pipeline.drain()?;
        let size = match self.batch.kind {
            Kind::SortedSet => Read::Card { key },
            Kind::Hash => Read::FieldCount { key },
            Kind::List => Read::ListLength { key },
            Kind::Set => Read::MemberCount { key },
            Kind::Stream => Read::StreamLength { key },
            Kind::String => unreachable!("a string is one item"),
        };
        let Response::Integer(size) = self.pipeline.client().call(&Request::Read(size))? else {
            bail!(unexpected())
        };
        let (size, latest_ms) = (size.value as u64, clock::now_ms() + CLOCK_SLACK_MS);
        let maybe_expired = self.staged_expiries_ms.drain(..).filter(|&at_ms| at_ms <= latest_ms).count();
        ensure!(
            (self.items - maybe_expired as u64..=self.items).contains(&size),
            "{} came out short: the file repeats a member, or its staging key expired or was deleted",
            quoted(&self.name)
        );
        Ok(size)
    }

    fn must_be_new(&self) -> bool {
        match self.if_exists {
            Some(IfExists::Refuse) => true,
            Some(IfExists::Merge) => !can_merge(self.batch.kind),
            Some(IfExists::Replace) | None => false,
        }
    }

    /// Whether a new key is best created together with others. A string takes only one request anyway.
    fn suits_group(&mut self) -> bool {
        let is_small = self.staging.is_none() && self.batch.is_small();
        is_small && self.batch.kind != Kind::String && !self.pipeline.shards().is_cluster
    }

    /// Creates the keys that wait in the group. After a conflict they go one by one, which shows the key at fault.
    fn create_group(&mut self) -> Result<()> {
        for (name, batch) in self.group.create(self.pipeline)? {
            (self.name, self.batch) = (name, batch);
            self.publish_new()?;
        }
        Ok(())
    }

    /// Gives the key its value and its expiry in one step, unless it exists.
    fn publish_new(&mut self) -> Result<()> {
        let (key, pipeline) = (&self.name[..], &mut *self.pipeline);
        if self.batch.kind == Kind::String {
            return self.batch.create_string(key, pipeline);
        }
        let staging = &self.staging.clone().unwrap_or_else(|| staging_name(key));
        pipeline.send(Request::Control(Control::Multi))?;
        match self.staging {
            Some(_) => pipeline.write(Write::Persist { key: staging })?,
            None => self.batch.send(staging, pipeline)?,
        }
        self.batch.complete(staging, pipeline)?;
        pipeline.create(key, Write::Rename { key: staging, destination: key, if_absent: true })?;
        // The staging key is still there only if the rename was refused.
        pipeline.write(Write::Delete { keys: &[staging] })?;
        pipeline.send(Request::Control(Control::Exec))
    }

    /// Gives the key its value and its expiry in one step.
    fn publish(&mut self) -> Result<()> {
        let (key, pipeline) = (&self.name[..], &mut *self.pipeline);
        let replaces = self.if_exists == Some(IfExists::Replace);
        let expires = self.batch.expiry_ms.is_some() || self.batch.extras.has_expiries;
        // A stream takes a request for each entry.
        if self.staging.is_none() && !expires && !replaces && self.batch.kind != Kind::Stream {
            return self.batch.send(key, pipeline);
        }
        pipeline.send(Request::Control(Control::Multi))?;
        if let Some(staging) = &self.staging {
            pipeline.write(Write::Persist { key: staging })?;
            pipeline.write(Write::Rename { key: staging, destination: key, if_absent: false })?;
        } else {
            if replaces {
                pipeline.write(Write::Delete { keys: &[key] })?;
            }
            self.batch.send(key, pipeline)?;
        }
        self.batch.complete(key, pipeline)?;
        pipeline.send(Request::Control(Control::Exec))
    }
}

impl Sink for Loader<'_, '_> {
    fn begin(&mut self, key: Key<'_>, items: u64) -> Result<()> {
        key.name.clone_into(&mut self.name);
        self.pipeline.route(key.name);
        self.batch.begin(key);
        self.items = items;
        Ok(())
    }

    fn item(&mut self, item: Item<'_>) -> Result<()> {
        if self.batch.is_full() {
            self.spill()?;
        }
        self.batch.push(item);
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        if let Some(staging) = self.staging.clone() {
            self.spill()?;
            // If every member has expired there is nothing to rename, and the empty batch stands for the key.
            if self.check_staging(&staging)? == 0 {
                self.staging = None;
            }
        }
        match self.must_be_new() {
            true if self.suits_group() => {
                self.group.push(&self.name, std::mem::replace(&mut self.batch, Batch::new()));
            }
            true => self.publish_new()?,
            false => self.publish()?,
        }
        self.staging = None;
        if self.group.is_full() {
            self.create_group()?;
        }
        self.pipeline.drain_if_full()
    }
}

/// Whether adding the file's items to a key's has a meaning. Those of a list or a stream have a fixed order.
pub fn can_merge(kind: Kind) -> bool {
    !matches!(kind, Kind::List | Kind::Stream)
}

/// A unique name in the key's hash slot. A key with braces cannot serve as a hash tag, so the tag is a number.
fn staging_name(key: &[u8]) -> Vec<u8> {
    static TAG_BY_SLOT: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let mut tags = vec![0; SLOTS.into()];
        (0..TAGS_FOR_ALL_SLOTS)
            .for_each(|tag| tags[usize::from(hash_slot(tag.to_string().as_bytes()))] = tag);
        tags
    });
    format!("{{{}}}:zedline-import:{:016x}", TAG_BY_SLOT[usize::from(hash_slot(key))], fastrand::u64(..))
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_staging_name_is_in_its_keys_slot() {
        // Keys of two bytes reach every slot.
        for key in (0..=u16::MAX).map(u16::to_be_bytes) {
            assert_eq!(hash_slot(&staging_name(&key)), hash_slot(&key));
        }
    }
}

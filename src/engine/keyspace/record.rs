//! A key's record, and the types of value that it can hold.

use super::changes::Interest;
use super::{Hash, Leased, List, Set, Stream};
use crate::memory::{Keyed, prefetch, prefetch_bytes, prefetch_value};
use crate::protocol::StreamId;
use crate::zset::SortedSet;

const INLINE_KEY_BYTES: usize = 22;
pub(super) const NOT_QUEUED: u32 = u32::MAX;

/// What a key holds. Only a string or a stream can be empty.
#[derive(Clone)]
pub enum Stored {
    /// A sorted set.
    SortedSet(SortedSet),
    /// A sorted set that has had leases.
    Leased(Box<Leased>),
    /// A string.
    String(Box<[u8]>),
    /// A hash.
    Hash(Hash),
    /// A list.
    List(List),
    /// A plain set.
    Set(Set),
    /// A stream.
    Stream(Box<Stream>),
}

impl Stored {
    /// The sorted set that it is, if any.
    #[inline(always)]
    pub fn sorted_set(&self) -> Option<&SortedSet> {
        match self {
            Self::SortedSet(set) => Some(set),
            Self::Leased(leased) => Some(&leased.entries),
            Self::String(_) | Self::Hash(_) | Self::List(_) | Self::Set(_) | Self::Stream(_) => None,
        }
    }

    /// The hash that it is, or that holds its members if it is a large plain set.
    #[inline(always)]
    pub(in crate::engine) fn as_hash(&self) -> Option<&Hash> {
        match self {
            Self::Hash(hash) => Some(hash),
            Self::Set(set) => set.as_hash(),
            _ => None,
        }
    }

    /// What TYPE calls it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::SortedSet(_) | Self::Leased(_) => "zset",
            Self::String(_) => "string",
            Self::Hash(_) => "hash",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Stream(_) => "stream",
        }
    }

    /// Whether it is an empty collection, whose key must be deleted. An empty string or stream keeps its key.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::SortedSet(set) => set.is_empty(),
            Self::Leased(leased) => leased.entries.is_empty(),
            Self::String(_) | Self::Stream(_) => false,
            Self::Hash(hash) => hash.is_empty(),
            Self::List(list) => list.is_empty(),
            Self::Set(set) => set.is_empty(),
        }
    }

    /// Whether it holds memory that [`settle`](Self::settle) would give back.
    #[inline]
    pub(super) fn is_unsettled(&self) -> bool {
        match self {
            Self::SortedSet(set) => set.is_unsettled(),
            Self::Leased(leased) => leased.sets().iter().any(|set| set.is_unsettled()),
            Self::String(_) | Self::List(_) | Self::Stream(_) => false,
            Self::Hash(hash) => hash.is_unsettled(),
            Self::Set(set) => set.as_hash().is_some_and(Hash::is_unsettled),
        }
    }

    /// Does the upkeep that `changes` more changes would have done.
    pub(super) fn settle(&mut self, changes: usize) {
        match self {
            Self::SortedSet(set) => set.settle(changes),
            Self::Leased(leased) => leased.sets_mut().into_iter().for_each(|set| set.settle(changes)),
            Self::String(_) | Self::List(_) | Self::Stream(_) => {}
            Self::Hash(hash) => hash.settle(changes),
            Self::Set(set) => set.as_hash_mut().into_iter().for_each(|hash| hash.settle(changes)),
        }
    }
}

enum Key {
    Inline(u8, [u8; INLINE_KEY_BYTES]),
    Boxed(Box<[u8]>),
}

/// A key with all that belongs to it, in one cache line.
#[repr(align(64))]
pub struct Record {
    key: Key,
    pub(super) value: Stored,
    pub(super) expires_ms: i64,
    /// Its place in the expiry queue, which it is in exactly if it has an expiry.
    pub(super) queue_place: u32,
    /// Whether it is in the queue of keys whose members expire.
    pub(super) has_member_expiries: bool,
    /// Whether a change must be recorded for an observer.
    pub(super) interest: Interest,
    /// Differs from the keyspace's epoch while the running capture has yet to send this record.
    pub(super) epoch: bool,
}

const _: () = assert!(size_of::<Record>() == 64);

impl Keyed for Record {
    #[inline]
    fn key(&self) -> &[u8] {
        self.key()
    }
}

impl Record {
    pub(super) fn new(key: &[u8], value: Stored, interest: Interest, epoch: bool) -> Self {
        let mut inline = [0; INLINE_KEY_BYTES];
        let key = match inline.get_mut(..key.len()) {
            Some(start) => {
                start.copy_from_slice(key);
                Key::Inline(key.len() as u8, inline)
            }
            None => Key::Boxed(key.into()),
        };
        Self {
            key,
            value,
            expires_ms: i64::MAX,
            queue_place: NOT_QUEUED,
            has_member_expiries: false,
            interest,
            epoch,
        }
    }

    /// The key.
    #[inline]
    pub fn key(&self) -> &[u8] {
        match &self.key {
            Key::Inline(len, bytes) => &bytes[..usize::from(*len)],
            Key::Boxed(bytes) => bytes,
        }
    }

    /// What it holds.
    #[inline]
    pub fn value(&self) -> &Stored {
        &self.value
    }

    /// The last Unix millisecond in which it exists, if it expires.
    #[inline]
    pub fn expiry(&self) -> Option<i64> {
        (self.queue_place != NOT_QUEUED).then_some(self.expires_ms)
    }

    /// The memory that the key and its value hold.
    pub fn allocated_bytes(&self) -> usize {
        let key = if let Key::Boxed(bytes) = &self.key { bytes.len() } else { 0 };
        let value = match &self.value {
            Stored::SortedSet(set) => set.footprint().total(),
            Stored::Leased(leased) => leased.sets().iter().map(|set| set.footprint().total()).sum(),
            Stored::String(bytes) => bytes.len(),
            Stored::Hash(hash) => hash.allocated_bytes(),
            Stored::List(list) => list.allocated_bytes(),
            Stored::Set(set) => set.allocated_bytes(),
            Stored::Stream(stream) => size_of::<StreamId>() + stream.entries.allocated_bytes(),
        };
        size_of::<Self>() + key + value
    }

    /// Prefetches a long key, and the start of the value.
    #[inline]
    pub(crate) fn prefetch_contents(&self) {
        if let Key::Boxed(bytes) = &self.key {
            prefetch(bytes.as_ptr());
        }
        match &self.value {
            Stored::SortedSet(set) => set.prefetch(),
            Stored::Leased(leased) => prefetch_value::<Leased>(leased),
            Stored::String(bytes) => prefetch_bytes(&bytes[..bytes.len().min(128)]),
            Stored::Hash(hash) => hash.prefetch(),
            Stored::List(list) => list.prefetch(),
            Stored::Set(set) => set.prefetch(),
            Stored::Stream(stream) => prefetch_value::<Stream>(stream),
        }
    }

    #[inline]
    pub(in crate::engine) fn is_live(&self, now_ms: i64) -> bool {
        now_ms <= self.expires_ms
    }
}

use indexmap::IndexMap;

use crate::zset::SortedSet;

const INLINE_KEY_BYTES: usize = 22;
pub(super) const NOT_QUEUED: u32 = u32::MAX;

/// The fields of a hash, in the order that they were added.
pub type Hash = IndexMap<Box<[u8]>, Box<[u8]>, foldhash::fast::RandomState>;

/// What a key holds. A set or a hash is never empty.
#[derive(Clone)]
pub enum Stored {
    /// A sorted set.
    Set(SortedSet),
    /// A string.
    String(Box<[u8]>),
    /// A hash.
    Hash(Box<Hash>),
}

impl Stored {
    /// What TYPE calls it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Set(_) => "zset",
            Self::String(_) => "string",
            Self::Hash(_) => "hash",
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Set(set) => set.is_empty(),
            Self::String(_) => false,
            Self::Hash(hash) => hash.is_empty(),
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
    /// Whether a change must be signalled.
    pub(super) observed: bool,
    /// Equal to the keyspace's unless the running capture still has to save it.
    pub(super) epoch: bool,
}

const _: () = assert!(size_of::<Record>() == 64);

impl Record {
    pub(super) fn new(key: &[u8], value: Stored, observed: bool, epoch: bool) -> Self {
        let mut inline = [0; INLINE_KEY_BYTES];
        let key = match inline.get_mut(..key.len()) {
            Some(start) => {
                start.copy_from_slice(key);
                Key::Inline(key.len() as u8, inline)
            }
            None => Key::Boxed(key.into()),
        };
        Self { key, value, expires_ms: i64::MAX, queue_place: NOT_QUEUED, observed, epoch }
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
            Stored::Set(set) => set.footprint().total(),
            Stored::String(bytes) => bytes.len(),
            Stored::Hash(hash) => {
                let slot = 2 * size_of::<Box<[u8]>>() + 2 * size_of::<usize>();
                size_of::<Hash>()
                    + hash.capacity() * slot
                    + hash.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
            }
        };
        size_of::<Self>() + key + value
    }

    #[inline]
    pub(super) fn is_live(&self, now_ms: i64) -> bool {
        now_ms <= self.expires_ms
    }
}

//! Compiled scripts by their SHA-1, within a bound.

use std::fmt;

use foldhash::HashMap;

use super::{Flags, Interpreter};

const MAX_SCRIPTS: usize = 10_000;
const MAX_BYTES: usize = 64 << 20;

/// A SHA-1 in lower-case hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 40]);

impl Digest {
    /// The digest of a script's text.
    pub fn of(text: &[u8]) -> Self {
        let bytes = sha1_smol::Sha1::from(text).digest().bytes();
        let nibble = |place: usize| {
            if place.is_multiple_of(2) { bytes[place / 2] >> 4 } else { bytes[place / 2] & 15 }
        };
        Self(std::array::from_fn(|place| b"0123456789abcdef"[usize::from(nibble(place))]))
    }

    /// What a client sent, in either case.
    #[inline]
    pub fn parse(word: &[u8]) -> Option<Self> {
        let mut digits: [u8; 40] = word.try_into().ok()?;
        digits.make_ascii_lowercase();
        Some(Self(digits))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(f)
    }
}

/// A script that an [`Interpreter`] has compiled.
#[derive(Clone, Copy)]
pub struct Script {
    /// Its name.
    pub digest: Digest,
    /// What its first line says.
    pub flags: Flags,
    /// Its function's position in Lua's registry.
    pub(super) function: usize,
    /// About how much memory it holds, and no less than its text.
    pub(super) bytes: usize,
}

struct Cached {
    script: Script,
    /// Whether a client loaded it, and so expects to call it by its digest.
    is_loaded: bool,
    last_use: u64,
}

/// The scripts that can be called by digest.
#[derive(Default)]
pub struct Cache {
    scripts: HashMap<Digest, Cached>,
    bytes: usize,
    uses: u64,
}

impl Cache {
    /// How many scripts it holds.
    pub fn count(&self) -> usize {
        self.scripts.len()
    }

    /// Looks a script up, which counts as a use.
    #[inline]
    pub fn get(&mut self, digest: &Digest) -> Option<Script> {
        let cached = self.scripts.get_mut(digest)?;
        self.uses += 1;
        cached.last_use = self.uses;
        Some(cached.script)
    }

    /// Adds a script that is not here yet.
    pub fn insert(&mut self, script: Script, interpreter: &mut Interpreter) {
        if self.scripts.len() >= MAX_SCRIPTS || self.bytes + script.bytes > MAX_BYTES {
            self.evict(script.bytes, interpreter);
        }
        self.bytes += script.bytes;
        self.uses += 1;
        self.scripts.insert(script.digest, Cached { script, is_loaded: false, last_use: self.uses });
    }

    /// Keeps a script for longer than any that was only evaluated.
    pub fn mark_loaded(&mut self, digest: &Digest) {
        self.scripts.entry(*digest).and_modify(|cached| cached.is_loaded = true);
    }

    /// Frees an eighth of the room at once, so that the sorting is rare.
    fn evict(&mut self, incoming_bytes: usize, interpreter: &mut Interpreter) {
        let mut order: Vec<_> =
            self.scripts.values().map(|it| ((it.is_loaded, it.last_use), it.script)).collect();
        order.sort_unstable_by_key(|&(worth, _)| worth);
        for (_, script) in order {
            if self.scripts.len() <= MAX_SCRIPTS / 8 * 7 && self.bytes + incoming_bytes <= MAX_BYTES / 8 * 7 {
                break;
            }
            self.scripts.remove(&script.digest);
            self.bytes -= script.bytes;
            interpreter.forget(script);
        }
    }
}

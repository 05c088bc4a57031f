//! The only ways for a command to change a part of a value, so that no change goes unrecorded.

mod list;
mod sorted_set;
mod stream;

use std::ops::Deref;

pub(super) use sorted_set::put_score;
pub use sorted_set::{SetEditor, check_kind};

use super::changes::{Change, Recorder};
use super::{Hash, List, Set, Stored, Stream};
use crate::protocol::Pair;

/// A value other than a sorted set that is being changed.
pub struct Editor<'a, V> {
    value: &'a mut V,
    recorder: Option<Recorder<'a>>,
    has_changed: bool,
    /// The value as it was before a change too large to record piece by piece.
    earlier: Option<Stored>,
}

/// A hash that is being changed.
pub type HashEditor<'a> = Editor<'a, Hash>;
/// A list that is being changed.
pub type ListEditor<'a> = Editor<'a, List>;
/// A plain set that is being changed.
pub type PlainSetEditor<'a> = Editor<'a, Set>;
/// A stream that is being changed.
pub type StreamEditor<'a> = Editor<'a, Stream>;

/// A type of value that has an [`Editor`]. Its default stands for a missing key.
pub trait Editable: Default {
    /// The value, if it is of this type.
    fn within(stored: &mut Stored) -> Option<&mut Self>;
    /// The value as a key holds it.
    fn into_stored(self) -> Stored;
}

macro_rules! editable {
    ($($name:ident),*) => {$(
        impl Editable for $name {
            #[inline(always)]
            fn within(stored: &mut Stored) -> Option<&mut Self> {
                if let Stored::$name(value) = stored { Some(value) } else { None }
            }

            #[inline(always)]
            #[allow(clippy::useless_conversion, reason = "only a stream is boxed")]
            fn into_stored(self) -> Stored {
                Stored::$name(self.into())
            }
        }
    )*};
}

editable!(Hash, List, Set, Stream);

impl<'a, V> Editor<'a, V> {
    #[inline(always)]
    pub(super) fn new(value: &'a mut V, recorder: Option<Recorder<'a>>) -> Self {
        Self { value, recorder, has_changed: false, earlier: None }
    }

    /// Whether anything has changed, and a value that is left to be freed.
    #[inline(always)]
    pub(super) fn finish(self) -> (bool, Option<Stored>) {
        (self.has_changed, self.earlier)
    }

    /// Notes a change, and records it if anyone needs that.
    #[inline(always)]
    fn record(&mut self, change: impl FnOnce(&V, &mut Recorder<'_>) -> Change) {
        self.has_changed = true;
        if let Some(recorder) = &mut self.recorder {
            let change = change(self.value, recorder);
            recorder.push(change);
        }
    }
}

impl<V: Editable + Clone> Editor<'_, V> {
    /// Keeps a clone of the value, so that what a large change removes is freed in slices, or can be restored.
    /// Restoring it undoes the later changes of this edit too, so they need no record.
    #[cold]
    fn keep_whole(&mut self) {
        let clone = || self.value.clone().into_stored();
        match self.recorder.take() {
            Some(mut recorder) => recorder.push(Change::Whole(clone())),
            None => _ = self.earlier.get_or_insert_with(clone),
        }
        self.has_changed = true;
    }
}

impl<V> Deref for Editor<'_, V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        self.value
    }
}

impl HashEditor<'_> {
    /// Sets a field, and returns whether it is new.
    #[inline]
    pub fn insert(&mut self, pair: Pair<'_>) -> bool {
        self.record(|hash, recorder| Change::Field {
            name: recorder.copy(pair.name),
            old: hash.get(pair.name).map(|old| recorder.copy(&old)),
            position: None,
        });
        self.value.insert(pair)
    }

    /// Removes a field, and returns whether it was there.
    #[inline]
    pub fn remove(&mut self, name: &[u8]) -> bool {
        if let Some(recorder) = &mut self.recorder {
            let Some(old) = self.value.get(name).map(|old| recorder.copy(&old)) else { return false };
            let (position, name) = (self.value.position(name), recorder.copy(name));
            recorder.push(Change::Field { name, old: Some(old), position });
        }
        let is_removed = self.value.remove(name);
        self.has_changed |= is_removed;
        is_removed
    }
}

impl PlainSetEditor<'_> {
    /// Adds a member, and returns whether it is new.
    #[inline]
    pub fn insert(&mut self, member: &[u8]) -> bool {
        let is_new = self.value.insert(member);
        if is_new {
            self.record(|_, recorder| Change::Member { member: recorder.copy(member), was_there: false });
        }
        is_new
    }

    /// Removes a member, and returns whether it was there.
    #[inline]
    pub fn remove(&mut self, member: &[u8]) -> bool {
        let was_there = self.value.remove(member);
        if was_there {
            self.record(|_, recorder| Change::Member { member: recorder.copy(member), was_there });
        }
        was_there
    }
}

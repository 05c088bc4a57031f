//! Builds a set from sorted entries, a full block at a time.

use super::block::{Item, MAX_ENTRIES, MAX_MEMBER_BYTES};
use super::edit::Storage;
use super::indexed::Indexed;
use super::{COMPACT_ENTRIES, Form, SortedSet};
use crate::memory::Signature;
use crate::protocol::Entry;

/// Takes entries in strictly ascending order, no member twice. It does not check that.
pub struct Builder {
    expected_len: usize,
    set: SortedSet,
}

impl Builder {
    /// A builder for about `expected_len` entries. Memory for that many is set aside.
    pub fn new(expected_len: usize) -> Self {
        Self { expected_len, set: SortedSet::default() }
    }

    /// Appends entries. Each call ends a block, so runs of fewer than about 32 leave the set less tight.
    pub fn extend<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>) {
        let mut items = [Item::default(); MAX_ENTRIES];
        let mut signatures = [Signature::default(); MAX_ENTRIES];
        let (mut count, mut member_bytes) = (0, 0);
        entries.for_each(|entry| {
            if count == MAX_ENTRIES || count > 0 && member_bytes + entry.member.len() > MAX_MEMBER_BYTES {
                self.append(&items[..count], &signatures[..count]);
                (count, member_bytes) = (0, 0);
            }
            signatures[count] = Signature::of(entry.member);
            items[count] = Item { entry, fingerprint: signatures[count].fingerprint };
            count += 1;
            member_bytes += entry.member.len();
        });
        if count > 0 {
            self.append(&items[..count], &signatures[..count]);
        }
    }

    /// The set.
    pub fn finish(mut self) -> SortedSet {
        self.set.settle(usize::MAX);
        if let Form::Indexed(set) = &mut self.set.form {
            set.choose_prefix();
        }
        self.set
    }

    fn append(&mut self, items: &[Item<'_>], signatures: &[Signature]) {
        let len = self.set.len() + items.len();
        if len > self.expected_len {
            self.expected_len = len * 2;
            if let Form::Indexed(set) = &mut self.set.form {
                set.members.reserve(&set.arena, self.expected_len);
            }
        }
        match &mut self.set.form {
            Form::Compact(bytes) if len == items.len() && len <= COMPACT_ENTRIES => {
                bytes.write(items.iter().copied())
            }
            Form::Compact(_) if len == items.len() => {
                self.set.form =
                    Form::Indexed(Box::new(Indexed::new(items.iter().copied(), self.expected_len)));
            }
            _ => self.set.promote(self.expected_len).append(items, signatures),
        }
    }
}

impl SortedSet {
    /// A set of entries that are in strictly ascending order, no member twice.
    pub fn from_sorted<'a>(entries: impl ExactSizeIterator<Item = Entry<'a>>) -> Self {
        let mut builder = Builder::new(entries.len());
        builder.extend(entries);
        builder.finish()
    }
}

impl Clone for SortedSet {
    fn clone(&self) -> Self {
        match &self.form {
            Form::Compact(bytes) => Self { form: Form::Compact(bytes.clone()) },
            Form::Indexed(_) => Self::from_sorted(self.iter()),
        }
    }
}

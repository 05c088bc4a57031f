//! Builds a set from sorted entries, a full block at a time.

use arrayvec::ArrayVec;

use super::block::{BARE, FULL, Item};
use super::cell::Cell;
use super::edit::Storage;
use super::encode::Part;
use super::indexed::Indexed;
use super::{Form, Row, SortedSet};
use crate::memory::Signature;
use crate::protocol::{Entry, Order, SetKind};

/// Takes rows in the ascending order of the set's kind, no member twice. It does not check that.
pub struct Builder {
    expected_len: usize,
    set: SortedSet,
}

impl Builder {
    /// A builder for about `expected_len` entries. Memory for that many is set aside.
    pub fn new(kind: SetKind, expected_len: usize) -> Self {
        Self { expected_len, set: SortedSet::new(kind) }
    }

    /// Appends rows. Each call ends a block, so runs of fewer than about 32 leave the set less tight.
    pub fn extend<'a>(&mut self, rows: impl Iterator<Item = Row<'a>>) {
        in_blocks(self.set.kind, rows, |items| self.append(items));
    }

    /// Sets a little more memory aside for `len` entries, and returns whether it did. Call it before each
    /// [`extend`](Self::extend) until it returns `false`. For a huge set, doing that at once would be a long stall.
    pub fn reserve_gradually(&mut self, len: usize) -> bool {
        match &mut self.set.form {
            Form::Indexed(set) if self.expected_len < len => {
                if !set.members.reserve_gradually(&set.arena, len) {
                    self.expected_len = len;
                }
                true
            }
            _ => false,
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

    fn append(&mut self, items: &[Item<'_>]) {
        let len = self.set.len() + items.len();
        if len > self.expected_len {
            self.expected_len = len * 2;
            if let Form::Indexed(set) = &mut self.set.form {
                set.members.reserve(&set.arena, self.expected_len);
            }
        }
        let member_bytes = || items.iter().map(|item| item.member.len()).sum();
        match &mut self.set.form {
            Form::Compact(bytes) if len == items.len() => bytes.write(&[Part::Items(items)]),
            Form::Compact(bytes)
                if self.expected_len <= BARE.entries
                    && bytes.block().has_room(items.len(), member_bytes(), BARE) =>
            {
                let earlier = bytes.copy();
                bytes.write(&[Part::all_of(earlier.block()), Part::Items(items)]);
            }
            _ => self.set.promote(self.expected_len).append(items),
        }
    }
}

/// Passes rows on a full block at a time, with their hashes.
fn in_blocks<'a>(kind: SetKind, rows: impl Iterator<Item = Row<'a>>, mut take: impl FnMut(&[Item<'a>])) {
    let mut items = ArrayVec::<_, { FULL.entries }>::new();
    let mut member_bytes = 0;
    rows.for_each(|Row { member, columns }| {
        if items.is_full() || !items.is_empty() && member_bytes + member.len() > FULL.member_bytes {
            take(&items);
            items.clear();
            member_bytes = 0;
        }
        items.push(Item { member, cell: Cell::new(kind, columns), signature: Signature::of(member) });
        member_bytes += member.len();
    });
    if !items.is_empty() {
        take(&items);
    }
}

impl SortedSet {
    /// An ordinary set of entries that are in strictly ascending order, no member twice.
    pub fn from_sorted<'a>(entries: impl ExactSizeIterator<Item = Entry<'a>>) -> Self {
        Self::from_rows(SetKind::Ordinary, entries.map(Row::from))
    }

    /// A set of rows that are in its ascending order, no member twice.
    #[inline]
    pub fn from_rows<'a>(kind: SetKind, rows: impl ExactSizeIterator<Item = Row<'a>>) -> Self {
        let mut builder = Builder::new(kind, rows.len());
        builder.extend(rows);
        builder.finish()
    }

    /// The set that adding a few rows one by one would give, written at once. `None` if a member comes twice, or
    /// if they are more than a block of a large set holds.
    #[inline]
    pub fn from_few<'a>(kind: SetKind, rows: impl ExactSizeIterator<Item = Row<'a>>) -> Option<Self> {
        if rows.len() > FULL.entries {
            return None;
        }
        let mut items = ArrayVec::<Item<'a>, { FULL.entries }>::new();
        let (mut has_fingerprint, mut member_bytes) = ([false; 256], 0);
        for Row { member, columns } in rows {
            let signature = Signature::of(member);
            member_bytes += member.len();
            let may_repeat =
                std::mem::replace(&mut has_fingerprint[usize::from(signature.fingerprint)], true);
            if member_bytes > FULL.member_bytes
                || may_repeat && items.iter().any(|item| item.member == member)
            {
                return None;
            }
            items.push(Item { member, cell: Cell::new(kind, columns), signature });
        }
        let mut order: ArrayVec<_, { FULL.entries }> =
            items.iter().enumerate().map(|(arrival, item)| (item.cell.score.sort_key(), arrival)).collect();
        order.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| match kind.fifo() {
                None => items[a.1].member.cmp(items[b.1].member),
                Some(Order::Ascending) => a.1.cmp(&b.1),
                Some(Order::Descending) => b.1.cmp(&a.1),
            })
        });
        let mut sorted = ArrayVec::<_, { FULL.entries }>::new();
        sorted.extend(order.iter().map(|&(_, arrival)| items[arrival]));
        let mut bytes = Box::<[u8]>::default();
        bytes.write(&[Part::Items(&sorted)]);
        Some(Self { kind, form: Form::Compact(bytes) })
    }

    /// A copy with full blocks and narrow cells.
    pub(super) fn rebuilt(&self) -> Self {
        Self::from_rows(self.kind, self.iter().rows())
    }

    /// The indexed form, built from the bare block if need be. The set is not empty.
    #[inline]
    pub(super) fn promote(&mut self, expected_len: usize) -> &mut Indexed {
        if self.is_compact() {
            self.form = Form::Indexed(self.indexed_copy(expected_len.max(self.len() + 8)));
        }
        match &mut self.form {
            Form::Indexed(set) => set,
            Form::Compact(_) => unreachable!("just promoted"),
        }
    }

    #[cold]
    fn indexed_copy(&self, expected_len: usize) -> Box<Indexed> {
        let mut copy: Option<Box<Indexed>> = None;
        in_blocks(self.kind, self.iter().rows(), |items| match &mut copy {
            Some(set) => set.append(items),
            None => copy = Some(Box::new(Indexed::new(items, expected_len, self.kind.fifo()))),
        });
        copy.expect("the set is not empty")
    }
}

impl Clone for SortedSet {
    fn clone(&self) -> Self {
        match &self.form {
            Form::Compact(bytes) => Self { form: Form::Compact(bytes.clone()), kind: self.kind },
            Form::Indexed(_) => self.rebuilt(),
        }
    }
}

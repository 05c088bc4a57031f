//! The value of a list key: one strip while it is small, and a rope of them beyond that.

use std::ops::Range;

use super::rope::{BLOCK_BYTES, BLOCK_ELEMENTS, Block, Rope, Walk, accepts};
use super::strip::{Element, Strip};
use super::text::{MAX_DIGITS, Text};
use crate::memory::{UnalignedBox, prefetch_value};
use crate::protocol::{End, Order};

/// A list stays one strip up to about here, as a rope would make it larger than Redis's.
const SMALL_ELEMENTS: usize = 192;
/// It is one strip again a little below the bounds, so that a list that hovers around one is not rebuilt each time.
const SHRUNK_ELEMENTS: usize = SMALL_ELEMENTS - 16;
const SHRUNK_BYTES: usize = BLOCK_BYTES * 3 / 4;

/// Elements in a row. Index 0 is the head.
#[derive(Clone)]
pub struct List(Form);

#[derive(Clone)]
enum Form {
    Small(Strip),
    Large(UnalignedBox<Rope<Strip>>),
}

/// Consecutive elements of a list.
#[derive(Clone)]
pub struct Elements<'a>(Walk<'a, Strip>);

impl<'a> Iterator for Elements<'a> {
    type Item = Text<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Text<'a>> {
        Some(Text::of(self.0.next()?.1))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Elements<'_> {}

impl Block for Strip {
    #[inline(always)]
    fn strip(&self) -> &Strip {
        self
    }

    #[inline(always)]
    fn remove(&mut self, range: Range<usize>) {
        Strip::remove(self, range);
    }

    fn split_off(&mut self, index: usize) -> Self {
        Strip::split_off(self, index)
    }
}

impl Default for List {
    fn default() -> Self {
        Self(Form::Small(Strip::default()))
    }
}

impl List {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        match &self.0 {
            Form::Small(strip) => strip.len(),
            Form::Large(rope) => rope.len(),
        }
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The element at an index.
    #[inline]
    pub fn get(&self, index: usize) -> Option<Text<'_>> {
        let (strip, index) = match &self.0 {
            Form::Small(strip) => (strip, index),
            Form::Large(rope) => rope.locate(index.min(rope.len())),
        };
        strip.atoms().get(index).map(Text::of)
    }

    /// The elements at some indexes, which must exist. Descending, the highest index comes first.
    #[inline]
    pub fn range(&self, indexes: Range<usize>, order: Order) -> Elements<'_> {
        Elements(match &self.0 {
            Form::Small(strip) => Walk::of_block(strip, indexes, order),
            Form::Large(rope) => Walk::of_rope(rope, indexes, order),
        })
    }

    /// Every element, from the head on.
    pub fn iter(&self) -> Elements<'_> {
        self.range(0..self.len(), Order::Ascending)
    }

    /// Those of some indexes whose elements equal `wanted`.
    #[inline]
    pub fn positions(
        &self,
        wanted: &[u8],
        indexes: Range<usize>,
        order: Order,
    ) -> impl Iterator<Item = usize> {
        let (wanted, Elements(mut walk)) = (Element::of(wanted), self.range(indexes.clone(), order));
        std::iter::from_fn(move || {
            walk.skip_past(&wanted).then(|| match order {
                Order::Ascending => indexes.end - walk.len() - 1,
                Order::Descending => indexes.start + walk.len(),
            })
        })
    }

    /// No less than the length of all its elements.
    pub fn max_text_bytes(&self) -> usize {
        self.stored_bytes() + self.len() * MAX_DIGITS
    }

    /// Adds an element at an end.
    #[inline]
    pub fn push(&mut self, end: End, element: &[u8]) {
        self.insert(self.index_beyond(end), element);
    }

    /// The index that an element gets when it is pushed.
    #[inline(always)]
    pub(super) fn index_beyond(&self, end: End) -> usize {
        if end == End::Lowest { 0 } else { self.len() }
    }

    /// Adds an element, which then has this index.
    pub(super) fn insert(&mut self, index: usize, element: &[u8]) {
        let element = Element::of(element);
        match &mut self.0 {
            Form::Small(strip) if accepts(strip, element.size(), SMALL_ELEMENTS) => {
                strip.insert(index, &element)
            }
            Form::Small(strip) => {
                let mut rope = Rope::default();
                rope.insert_block(0, std::mem::take(strip));
                insert_in(&mut rope, index, &element);
                self.0 = Form::Large(UnalignedBox::new(rope));
            }
            Form::Large(rope) => insert_in(rope, index, &element),
        }
    }

    /// Replaces the element at an index.
    pub(super) fn set(&mut self, index: usize, text: &[u8]) {
        let element = Element::of(text);
        let replace = |strip: &mut Strip, index: usize| {
            let old_size = strip.atoms().get(index).map_or(0, |old| Element::of_atom(old).size());
            let fits = strip.len() == 1 || strip.size() - old_size + element.size() <= BLOCK_BYTES;
            fits.then(|| strip.replace(index..index + 1, &element))
        };
        let replaced = match &mut self.0 {
            Form::Small(strip) => replace(strip, index),
            Form::Large(rope) => rope.edit(index, replace).map(|()| join_sparse_blocks(rope, index)),
        };
        if replaced.is_none() {
            self.remove_range(index..index + 1);
            self.insert(index, text);
        }
        self.shrink_if_small();
    }

    pub(super) fn remove_range(&mut self, indexes: Range<usize>) {
        match &mut self.0 {
            Form::Small(strip) => strip.remove(indexes),
            Form::Large(rope) => {
                rope.remove_range(indexes.clone());
                // Blocks at the ends are not joined, since pushes and pops will soon fill or empty them.
                if 0 < indexes.start && indexes.start < rope.len() {
                    join_sparse_blocks(rope, indexes.start - 1);
                    join_sparse_blocks(rope, indexes.start);
                }
                self.shrink_if_small();
            }
        }
    }

    /// Whether removing so many elements is worth a clone, which is cheap, to free or restore them from.
    #[inline]
    pub(super) fn is_bulk(&self, count: usize) -> bool {
        matches!(&self.0, Form::Large(rope) if rope.is_bulk(count))
    }

    /// How many elements at the head make a slice of work.
    pub(super) fn first_page_len(&self) -> usize {
        if let Form::Large(rope) = &self.0 { rope.first_page_len() } else { self.len() }
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        match &self.0 {
            Form::Small(strip) => strip.prefetch(512),
            Form::Large(rope) => prefetch_value::<Rope<Strip>>(rope),
        }
    }

    /// The bytes that its elements take.
    #[inline]
    pub fn stored_bytes(&self) -> usize {
        match &self.0 {
            Form::Small(strip) => strip.size(),
            Form::Large(rope) => rope.size(),
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        match &self.0 {
            Form::Small(strip) => strip.heap_bytes(),
            Form::Large(rope) => rope.allocated_bytes(),
        }
    }

    /// Frees about `bytes` of a list that will only be dropped; returns whether any of it is left.
    pub(super) fn dismantle(&mut self, bytes: usize) -> bool {
        if let Form::Large(rope) = &mut self.0 { rope.dismantle(bytes) } else { false }
    }

    #[inline(always)]
    fn shrink_if_small(&mut self) {
        if let Form::Large(rope) = &self.0
            && rope.len() <= SHRUNK_ELEMENTS
            && rope.size() <= SHRUNK_BYTES
        {
            self.0 = Form::Small(Strip::concat(&rope.blocks().map(Strip::atoms).collect::<Vec<_>>()));
        }
    }
}

#[inline(always)]
fn insert_in(rope: &mut Rope<Strip>, index: usize, element: &Element<'_>) {
    rope.insert(index, element.size(), |strip, index| strip.insert(index, element));
}

/// Joins the block of an element with each neighbour, if together they are less than a full one.
fn join_sparse_blocks(rope: &mut Rope<Strip>, index: usize) {
    let (block, index_in_block) = rope.locate(index);
    let (start, len) = (index - index_in_block, block.len());
    if len >= BLOCK_ELEMENTS {
        return;
    }
    for boundary in [start + len, start] {
        if boundary == 0 || boundary == rope.len() {
            continue;
        }
        let [before, after] = [boundary - 1, boundary].map(|index| rope.locate(index).0);
        if before.len() + after.len() <= BLOCK_ELEMENTS && before.size() + after.size() <= SHRUNK_BYTES {
            let after = rope.edit(boundary, |after, _| std::mem::take(after));
            rope.edit(boundary - 1, |before, _| *before = Strip::concat(&[before.atoms(), after.atoms()]));
        }
    }
}

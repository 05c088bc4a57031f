//! One node of the tree, column by column.

use std::ops::{Deref, DerefMut};

use crate::protocol::Score;

/// One more must fit a [`Column`], just before a split.
pub const MAX_CHILDREN: usize = if cfg!(test) { 11 } else { 63 };
/// A set has under 2^30 entries, so this stays above every count however the total then changes.
const END_PADDING: u32 = 1 << 31;
const NO_NODE: u32 = u32::MAX >> 8;

/// An entry's score and eight bytes of its member: entries with different keys order as the keys do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub score: u64,
    pub word: u64,
}

impl Key {
    /// The greatest key below `score`, or with `or_equal` not above it.
    #[inline]
    pub fn last_below(score: Score, or_equal: bool) -> Self {
        Self { score: score.sort_key() - u64::from(!or_equal), word: u64::MAX }
    }
}

/// A child's parent node and its place there.
#[derive(Clone, Copy)]
pub struct Link(u32);

impl Link {
    pub const NONE: Self = Self(NO_NODE << 8);

    #[inline]
    pub fn new(node: u32, place: usize) -> Self {
        Self(node << 8 | place as u32)
    }

    #[inline]
    pub fn get(self) -> Option<(u32, usize)> {
        (self.0 >> 8 != NO_NODE).then_some((self.0 >> 8, self.0 as u8 as usize))
    }
}

/// Ascending numbers, padded to 8 or 64 with one above them all, so that a search has no loop to end.
pub struct Column<T>(Box<[T]>);

impl<T: Copy + Ord> Column<T> {
    /// How many are not above `bound`. Two rounds of independent comparisons finish sooner than a
    /// bisection's six that wait for each other.
    #[inline(always)]
    pub fn count_up_to(&self, bound: T) -> usize {
        let eights = self.0.as_chunks::<8>().0;
        let skipped = match eights.first_chunk::<8>() {
            Some(eights) => eights[..7].iter().map(|eight| usize::from(eight[7] <= bound)).sum(),
            None => 0,
        };
        8 * skipped + eights[skipped].iter().map(|&value| usize::from(value <= bound)).sum::<usize>()
    }

    fn insert(&mut self, len: usize, place: usize, value: T, padding: T) {
        if len == self.0.len() {
            self.0 = self
                .0
                .iter()
                .copied()
                .chain(std::iter::repeat(padding))
                .take(if len == 0 { 8 } else { 64 })
                .collect();
        }
        self.0.copy_within(place..len, place + 1);
        self.0[place] = value;
    }

    fn remove(&mut self, len: usize, place: usize, padding: T) {
        self.0.copy_within(place + 1..len, place);
        self.0[len - 1] = padding;
    }
}

impl<T> Deref for Column<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Column<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// For each child: the key of its first entry, the entries of it and of those before it, and its id.
pub struct Node {
    pub scores: Column<u64>,
    pub ends: Column<u32>,
    pub children: Vec<u32>,
    pub words: Vec<u64>,
    pub link: Link,
    /// Whether its children are blocks.
    pub is_leaf: bool,
}

impl Node {
    pub fn empty(is_leaf: bool) -> Self {
        let (scores, ends) = (Column(Box::default()), Column(Box::default()));
        Self { scores, ends, children: Vec::new(), words: Vec::new(), link: Link::NONE, is_leaf }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.children.len()
    }

    #[inline]
    pub fn key(&self, place: usize) -> Key {
        Key { score: self.scores[place], word: self.words[place] }
    }

    #[inline]
    pub fn set_key(&mut self, place: usize, key: Key) {
        (self.scores[place], self.words[place]) = (key.score, key.word);
    }

    /// Whether a child's key is below `key`; its word is read only on a tie.
    #[inline]
    pub fn starts_before(&self, place: usize, key: Key) -> bool {
        self.scores[place] < key.score || self.scores[place] == key.score && self.words[place] < key.word
    }

    /// Whether a child's key is above `key`.
    #[inline]
    pub fn starts_after(&self, place: usize, key: Key) -> bool {
        self.scores[place] > key.score || self.scores[place] == key.score && self.words[place] > key.word
    }

    #[inline]
    pub fn count_before(&self, place: usize) -> u32 {
        if place == 0 { 0 } else { self.ends[place - 1] }
    }

    pub fn count_of(&self, place: usize) -> u32 {
        self.ends[place] - self.count_before(place)
    }

    #[inline]
    pub fn total(&self) -> u32 {
        self.count_before(self.len())
    }

    /// Records that the child at `place` has gained or lost entries.
    #[inline]
    pub fn add(&mut self, place: usize, delta: i32) {
        // The padding moves along, which keeps the loop in whole vectors.
        static FROM: [[u32; 8]; 2] = [[0; 8], [u32::MAX; 8]];
        let (first, rest) =
            self.ends.as_chunks_mut::<8>().0[place / 8..].split_first_mut().expect("it is a child");
        let mask = &FROM.as_flattened()[8 - place % 8..][..8];
        *first = std::array::from_fn(|lane| first[lane].wrapping_add(delta as u32 & mask[lane]));
        rest.iter_mut().for_each(|eight| *eight = eight.map(|end| end.wrapping_add_signed(delta)));
    }

    pub fn insert(&mut self, place: usize, child: u32, key: Key, count: u32) {
        let (len, start) = (self.len(), self.count_before(place));
        self.scores.insert(len, place, key.score, u64::MAX);
        self.ends.insert(len, place, start, END_PADDING);
        self.words.insert(place, key.word);
        self.children.insert(place, child);
        self.add(place, count as i32);
    }

    /// Takes a child out, and returns its id, key and count.
    pub fn remove(&mut self, place: usize) -> (u32, Key, u32) {
        let (len, key, count) = (self.len(), self.key(place), self.count_of(place));
        self.add(place, -(count as i32));
        self.scores.remove(len, place, u64::MAX);
        self.ends.remove(len, place, END_PADDING);
        self.words.remove(place);
        (self.children.remove(place), key, count)
    }

    /// Moves the children from `place` on to the end of `other`.
    pub fn move_to(&mut self, place: usize, other: &mut Self) {
        let end = other.len();
        while self.len() > place {
            let (child, key, count) = self.remove(self.len() - 1);
            other.insert(end, child, key, count);
        }
    }

    pub fn allocated_bytes(&self) -> usize {
        size_of_val(&*self.scores)
            + size_of_val(&*self.ends)
            + self.words.capacity() * size_of::<u64>()
            + self.children.capacity() * size_of::<u32>()
    }
}

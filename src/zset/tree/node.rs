//! One node of the tree, column by column.

use crate::memory::prefetch;

/// Children come in groups of eight, so that a search or a count reads one cache line of each of two levels.
const GROUP: usize = 8;
const PLACES: usize = GROUP * GROUP;
/// One more must fit, just before a split.
pub const MAX_CHILDREN: usize = if cfg!(test) { 11 } else { PLACES - 1 };
const NO_NODE: u32 = u32::MAX >> 8;

/// An entry's score and eight bytes of its member: entries with different keys order as the keys do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub score: u64,
    pub word: u64,
}

impl Key {
    /// The greatest key whose score is below the sort key `least`, or else one of the lowest score.
    #[inline]
    pub fn last_below(least: u64) -> Self {
        Self { score: least.saturating_sub(1), word: u64::MAX }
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

/// For each child: the key of its first entry, the entries before it, and its id. Unused places have the
/// highest key and no entries, so that no search has a loop to end.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Node {
    /// The first score of each group.
    group_scores: [u64; GROUP],
    scores: [u64; PLACES],
    /// The entries before each child within its group.
    starts: [u32; PLACES],
    children: [u32; PLACES],
    /// The first word of each group.
    group_words: [u64; GROUP],
    words: [u64; PLACES],
    /// The entries before each group.
    group_starts: [u32; GROUP],
    total: u32,
    len: u32,
    pub link: Link,
    /// Whether its children are blocks.
    pub is_leaf: bool,
}

/// The last of eight ascending numbers that is not above `bound`, or else the first. Independent comparisons
/// finish sooner than a bisection's, which wait for each other.
#[inline(always)]
fn last_up_to<T: Ord>(numbers: &[T; GROUP], bound: T) -> usize {
    numbers[1..].iter().map(|number| usize::from(*number <= bound)).sum()
}

/// Adds to the numbers after `place`, under a mask: a loop from there on would end unpredictably.
#[inline(always)]
fn add_after(numbers: &mut [u32; GROUP], place: usize, delta: i32) {
    static AFTER: [[u32; GROUP]; 2] = [[0; GROUP], [u32::MAX; GROUP]];
    let mask = &AFTER.as_flattened()[GROUP - 1 - place % GROUP..][..GROUP];
    *numbers = std::array::from_fn(|lane| numbers[lane].wrapping_add(delta as u32 & mask[lane]));
}

impl Node {
    pub fn empty(is_leaf: bool) -> Self {
        Self {
            group_starts: [0; GROUP],
            total: 0,
            len: 0,
            link: Link::NONE,
            is_leaf,
            group_scores: [u64::MAX; GROUP],
            scores: [u64::MAX; PLACES],
            starts: [0; PLACES],
            children: [0; PLACES],
            group_words: [u64::MAX; GROUP],
            words: [u64::MAX; PLACES],
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn total(&self) -> u32 {
        self.total
    }

    #[inline(always)]
    pub fn children(&self) -> &[u32] {
        &self.children[..self.len()]
    }

    #[inline(always)]
    pub fn child(&self, place: usize) -> u32 {
        self.children[place % PLACES]
    }

    pub fn set_child(&mut self, place: usize, child: u32) {
        self.children[place] = child;
    }

    #[inline(always)]
    pub fn score(&self, place: usize) -> u64 {
        self.scores[place % PLACES]
    }

    #[inline(always)]
    pub fn key(&self, place: usize) -> Key {
        Key { score: self.score(place), word: self.words[place % PLACES] }
    }

    #[inline(always)]
    pub fn set_key(&mut self, place: usize, key: Key) {
        let place = place % PLACES;
        (self.scores[place], self.words[place]) = (key.score, key.word);
        let group = place / GROUP;
        (self.group_scores[group], self.group_words[group]) =
            (self.scores[group * GROUP], self.words[group * GROUP]);
    }

    /// Whether a child's key is below `key`; its word is read only on a tie.
    #[inline(always)]
    pub fn starts_before(&self, place: usize, key: Key) -> bool {
        self.score(place) < key.score || self.score(place) == key.score && self.key(place).word < key.word
    }

    /// Whether a child's key is above `key`.
    #[inline(always)]
    pub fn starts_after(&self, place: usize, key: Key) -> bool {
        self.score(place) > key.score || self.score(place) == key.score && self.key(place).word > key.word
    }

    /// The last child whose first score is not above `score`, or else the first child. For the highest score
    /// that is an unused place.
    #[inline(always)]
    pub fn place_of_score(&self, score: u64) -> usize {
        let group = last_up_to(&self.group_scores, score) % GROUP;
        prefetch(&self.children[GROUP * group]);
        GROUP * group + last_up_to(&self.scores.as_chunks().0[group], score)
    }

    /// The last child whose key is not above `key`, or else the first child.
    #[inline(always)]
    pub fn place_of_key(&self, key: Key) -> usize {
        let wide = |score: u64, word: u64| u128::from(score) << 64 | u128::from(word);
        let last_up_to = |scores: &[u64; GROUP], words: &[u64; GROUP]| -> usize {
            (1..GROUP).map(|at| usize::from(wide(scores[at], words[at]) <= wide(key.score, key.word))).sum()
        };
        let group = last_up_to(&self.group_scores, &self.group_words) % GROUP;
        let within = last_up_to(&self.scores.as_chunks().0[group], &self.words.as_chunks().0[group]);
        (GROUP * group + within).min(self.len() - 1)
    }

    /// The child that holds a rank below the total.
    #[inline(always)]
    pub fn place_of_rank(&self, rank: u32) -> usize {
        let group = last_up_to(&self.group_starts, rank) % GROUP;
        GROUP * group + last_up_to(&self.starts.as_chunks().0[group], rank - self.group_starts[group])
    }

    #[inline(always)]
    pub fn count_before(&self, place: usize) -> u32 {
        self.group_starts[place / GROUP % GROUP] + self.starts[place % PLACES]
    }

    #[inline(always)]
    pub fn count_of(&self, place: usize) -> u32 {
        (if place + 1 == PLACES { self.total } else { self.count_before(place + 1) })
            - self.count_before(place)
    }

    /// Records that the child at `place` has gained or lost entries.
    #[inline(always)]
    pub fn add(&mut self, place: usize, delta: i32) {
        add_after(&mut self.starts.as_chunks_mut().0[place / GROUP % GROUP], place, delta);
        add_after(&mut self.group_starts, place / GROUP, delta);
        self.total = self.total.wrapping_add_signed(delta);
    }

    pub fn insert(&mut self, place: usize, child: u32, key: Key, count: u32) {
        let (len, mut counts) = (self.len(), self.counts());
        insert(&mut self.scores[place..=len], key.score);
        insert(&mut self.words[place..=len], key.word);
        insert(&mut self.children[place..=len], child);
        insert(&mut counts[place..=len], count);
        self.summarise(len + 1, counts);
    }

    pub fn remove(&mut self, place: usize) {
        let (len, mut counts) = (self.len(), self.counts());
        self.scores.copy_within(place + 1..len, place);
        self.words.copy_within(place + 1..len, place);
        self.children.copy_within(place + 1..len, place);
        counts.copy_within(place + 1..len, place);
        self.summarise(len - 1, counts);
    }

    /// Moves the children from `place` on to the end of `other`.
    pub fn move_to(&mut self, place: usize, other: &mut Self) {
        let (from, to) = (place..self.len(), other.len()..other.len() + self.len() - place);
        let (counts, mut other_counts) = (self.counts(), other.counts());
        other.scores[to.clone()].copy_from_slice(&self.scores[from.clone()]);
        other.words[to.clone()].copy_from_slice(&self.words[from.clone()]);
        other.children[to.clone()].copy_from_slice(&self.children[from.clone()]);
        other_counts[to.clone()].copy_from_slice(&counts[from]);
        other.summarise(to.end, other_counts);
        self.summarise(place, counts);
    }

    /// Prefetches what counting the entries before a child, or changing its own, reads.
    #[inline(always)]
    pub fn prefetch_counts(&self, place: usize) {
        prefetch(&self.group_starts);
        prefetch(&self.starts[place % PLACES]);
    }

    /// Prefetches what a search reads first.
    #[inline(always)]
    pub fn prefetch_groups(&self) {
        prefetch(&self.group_scores);
        prefetch(&self.group_starts);
    }

    /// Prefetches what a search of its first three groups reads.
    #[inline]
    pub fn prefetch_start(&self) {
        prefetch(&self.group_scores);
        for place in [0, 2 * GROUP] {
            self.prefetch_counts(place);
            prefetch(&self.children[place]);
        }
        (0..3).for_each(|group| prefetch(&self.scores[group * GROUP]));
    }

    fn counts(&self) -> [u32; PLACES] {
        let mut starts = [self.total; PLACES + 1];
        (0..PLACES).for_each(|place| starts[place] = self.count_before(place));
        std::array::from_fn(|place| starts[place + 1] - starts[place])
    }

    /// Recomputes the running counts and the groups' keys from the first `len` keys and counts.
    fn summarise(&mut self, len: usize, mut counts: [u32; PLACES]) {
        self.scores[len..].fill(u64::MAX);
        self.words[len..].fill(u64::MAX);
        counts[len..].fill(0);
        (self.len, self.total) = (len as u32, 0);
        for group in 0..GROUP {
            (self.group_scores[group], self.group_starts[group]) = (self.scores[group * GROUP], self.total);
            self.group_words[group] = self.words[group * GROUP];
            self.total += (group * GROUP..(group + 1) * GROUP).fold(0, |start, place| {
                self.starts[place] = start;
                start + counts[place]
            });
        }
    }
}

/// Puts a value first, and drops the last.
fn insert<T: Copy>(values: &mut [T], value: T) {
    values.copy_within(..values.len() - 1, 1);
    values[0] = value;
}

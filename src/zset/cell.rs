//! A cell: an entry's columns, which a block stores side by side. This is the one list of the columns, and
//! whatever moves entries knows only how wide a cell is.

use super::{Columns, MAX_EXPIRY_MS};
use crate::protocol::{Score, SetKind};

/// Where each column is among a cell's [numbers](Cell::numbers).
pub const SCORE: usize = 0;
pub const VALUE: usize = 1;
pub const EXPIRY: usize = 2;
pub const COLUMNS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell {
    /// An integer exactly if the set's kind has those.
    pub score: Score,
    /// The columns after the score, each 0 if the entry does not use it.
    optional: [u64; COLUMNS - 1],
}

impl Cell {
    #[inline(always)]
    pub fn new(kind: SetKind, Columns { score, value, expiry_ms }: Columns) -> Self {
        let expiry_ms = expiry_ms.map_or(0, |ms| ms.clamp(1, MAX_EXPIRY_MS).cast_unsigned());
        Self { score: stored_score(kind, score), optional: [(value + 0.0).to_bits(), expiry_ms] }
    }

    #[inline(always)]
    pub fn plain(score: f64) -> Self {
        Self { score: Score::from_stored(score), optional: [0; _] }
    }

    #[inline(always)]
    pub fn from_numbers([score, optional @ ..]: [u64; COLUMNS], is_integer: bool) -> Self {
        Self { score: Score::from_sort_key(score, is_integer), optional }
    }

    /// Each column as a number; the score as its sort key.
    #[inline(always)]
    pub fn numbers(self) -> [u64; COLUMNS] {
        let mut numbers = [self.score.sort_key(); COLUMNS];
        numbers[SCORE + 1..].copy_from_slice(&self.optional);
        numbers
    }

    #[inline(always)]
    pub fn columns(self) -> Columns {
        let numbers = self.numbers();
        let expiry_ms = Some(numbers[EXPIRY].cast_signed()).filter(|&ms| ms != 0);
        Columns { score: self.score, value: f64::from_bits(numbers[VALUE]), expiry_ms }
    }

    /// Whether another cell of the same set has the same score.
    #[inline(always)]
    pub fn has_score_of(self, other: Self) -> bool {
        self.score.to_bits() == other.score.to_bits()
    }

    /// Whether it is a double and nothing else.
    #[inline(always)]
    pub fn is_plain(self) -> bool {
        self.optional.iter().fold(u64::from(self.score.is_integer()), |any, number| any | number) == 0
    }
}

/// A score in the form that a set of this kind stores. One that the kind has admitted stays the same number.
#[inline(always)]
pub fn stored_score(kind: SetKind, score: Score) -> Score {
    match (kind.is_integer(), score.is_integer()) {
        (false, _) => score.to_double(),
        (true, false) => Score::integer(score.as_double() as i64),
        (true, true) => score,
    }
}

/// The sum of two scores in the form that one set stores, unless it is NaN or overflows.
#[inline(always)]
pub fn sum(a: Score, b: Score) -> Option<Score> {
    if !b.is_integer() {
        return Score::new(a.get() + b.get());
    }
    a.exact_integer()?.checked_add(b.exact_integer()?).map(Score::integer)
}

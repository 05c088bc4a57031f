//! The RESP commands: each file has their rows of the command table, and their parsers. A parser may rely on the
//! number of words, which has been checked against its row.

mod bits;
pub mod book;
pub mod combine;
pub mod control;
pub mod expiry;
pub mod hashes;
pub mod keys;
pub mod lists;
pub mod moves;
pub mod plain_sets;
pub mod pop;
pub mod range;
pub mod sorted_sets;
pub mod streams;
pub mod strings;

use std::ops::RangeInclusive;

use bumpalo::Bump;

use super::Words;
use super::keyword::is_keyword;
use crate::protocol::{Error, Pair, Score, parse_integer};

pub type Parsed<T> = Result<T, Error>;

/// The words of a request that are still to be read.
pub struct Arguments<'a> {
    command: &'static str,
    pub(super) rest: Words<'a>,
    scratch: &'a Bump,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(super) fn new(command: &'static str, rest: Words<'a>, scratch: &'a Bump) -> Self {
        Self { command, rest, scratch }
    }

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        self.rest.split_off_first().copied()
    }

    /// The next word; running out is a syntax error.
    #[inline]
    fn word(&mut self) -> Parsed<&'a [u8]> {
        self.next().ok_or_else(Error::syntax)
    }

    #[inline]
    fn integer(&mut self) -> Parsed<i64> {
        parse_integer(self.word()?).ok_or_else(Error::not_an_integer)
    }

    /// A database's number, which Redis keeps in 32 bits.
    fn database(&mut self) -> Parsed<i64> {
        self.integer_in(i32::MIN.into()..=i32::MAX.into())
    }

    fn integer_in(&mut self, range: RangeInclusive<i64>) -> Parsed<i64> {
        Some(self.integer()?).filter(|value| range.contains(value)).ok_or_else(|| {
            let (min, max) = range.into_inner();
            Error::invalid(format!("value is out of range, value must between {min} and {max}"))
        })
    }

    /// An integer of at least `min`. Anything else is an error with the given text.
    fn at_least(&mut self, min: i64, complaint: &'static str) -> Parsed<u64> {
        let value = parse_integer(self.word()?).filter(|&value| value >= min);
        value.map(i64::cast_unsigned).ok_or_else(|| Error::invalid(complaint))
    }

    fn positive_count(&mut self) -> Parsed<u64> {
        self.at_least(1, "count should be greater than 0")
    }

    /// A timeout in whole milliseconds.
    fn block_ms(&mut self) -> Parsed<u64> {
        let ms = self.integer().map_err(|_| Error::invalid("timeout is not an integer or out of range"))?;
        ms.try_into().map_err(|_| Error::invalid("timeout is negative"))
    }

    fn count(&mut self) -> Parsed<u64> {
        self.at_least(0, "value is out of range, must be positive")
    }

    #[inline]
    fn score(&mut self) -> Parsed<Score> {
        score(self.word()?)
    }

    /// Takes the next word if it is `keyword`, in any case.
    #[inline(always)]
    fn flag(&mut self, keyword: &str) -> bool {
        let found = self.rest.first().is_some_and(|word| is_keyword(word, keyword));
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    /// Takes the next word if it is `keyword` and at least `values` words follow it.
    #[inline(always)]
    fn option(&mut self, keyword: &str, values: usize) -> bool {
        self.rest.len() > values && self.flag(keyword)
    }

    /// Takes the next word if it is one of the keywords, and returns what that stands for.
    #[inline(always)]
    fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(keyword, _)| self.flag(keyword)).map(|&(_, value)| value)
    }

    /// The next `count` words, if there are that many.
    fn take(&mut self, count: u64) -> Option<Words<'a>> {
        self.rest.split_off(..count as usize)
    }

    /// `request`, unless words are left over.
    #[inline]
    fn finish<T>(&self, request: T) -> Parsed<T> {
        if self.rest.is_empty() { Ok(request) } else { Err(Error::syntax()) }
    }

    /// All the words that are left, as names with values.
    fn pairs(&self) -> Parsed<&'a [Pair<'a>]> {
        let (pairs @ [_, ..], []) = self.rest.as_chunks() else { return Err(self.wrong_count()) };
        self.list(pairs.iter().map(|&[name, value]| Ok(Pair { name, value })))
    }

    /// An arity error that Redis reports only when the command runs, so it must not abort a queued transaction.
    fn wrong_count(&self) -> Error {
        Error::invalid(Error::arity(self.command).text)
    }

    /// An integer that can be negated.
    fn signed_count(&mut self) -> Parsed<i64> {
        self.integer_in(-i64::MAX..=i64::MAX)
    }

    /// Parses `[count [keyword]]`, as in ZRANDMEMBER and HRANDFIELD.
    fn sample(&mut self, keyword: &str) -> Parsed<(Option<i64>, bool)> {
        let take = if self.rest.is_empty() { None } else { Some(self.signed_count()?) };
        let has_keyword = self.flag(keyword);
        match self.finish(take)? {
            Some(take) if has_keyword && take.abs() > i64::MAX / 2 => {
                Err(Error::invalid("value is out of range"))
            }
            take => Ok((take, has_keyword)),
        }
    }

    /// A list that lives as long as the request.
    #[inline(always)]
    fn list<T>(&self, items: impl ExactSizeIterator<Item = Parsed<T>>) -> Parsed<&'a [T]> {
        self.scratch.alloc_slice_try_fill_iter(items).map(|list| &*list)
    }
}

#[inline]
fn score(word: &[u8]) -> Parsed<Score> {
    Score::parse_exact(word).ok_or_else(not_a_float)
}

/// A value, quantile or density. Unlike a score, it is always read as a double.
#[inline]
fn real(word: &[u8]) -> Parsed<Score> {
    Score::parse(word).ok_or_else(not_a_float)
}

fn not_a_float() -> Error {
    Error::invalid("value is not a valid float")
}

//! Stored text as callers see it. An integer is stored in binary, so its digits cannot be borrowed.

use std::fmt;
use std::ops::Deref;

use bumpalo::Bump;

use super::atom::Atom;
use crate::gateway::last_digits;
use crate::protocol::Pair;

/// The length of `i64::MIN` in decimal.
pub const MAX_DIGITS: usize = 20;

/// The bytes of an element, a member, or a field's name or value.
#[derive(Clone)]
pub struct Text<'a>(Bytes<'a>);

#[derive(Clone)]
enum Bytes<'a> {
    Borrowed(&'a [u8]),
    Digits(Digits),
}

/// An integer in decimal, in the last `len` bytes. It is made of whole words, so that no call copies it.
#[derive(Clone, Copy)]
struct Digits {
    words: [[u8; 8]; 3],
    len: usize,
}

impl Digits {
    #[inline(always)]
    fn of(integer: i64) -> Self {
        const WORD: u64 = 100_000_000;
        let (number, is_negative) = (integer.unsigned_abs(), integer < 0);
        let words = [number / (WORD * WORD), number / WORD % WORD, number % WORD];
        let len = (number | 1).ilog10() as usize + 1 + usize::from(is_negative);
        let mut digits = Self { words: words.map(|word| last_digits(word, 8).to_le_bytes()), len };
        if is_negative {
            digits.words.as_flattened_mut()[size_of_val(&words) - len] = b'-';
        }
        digits
    }

    #[inline(always)]
    fn as_bytes(&self) -> &[u8] {
        &self.words.as_flattened()[size_of_val(&self.words) - self.len..]
    }
}

/// A field of a hash, or of a stream's entry.
#[derive(Clone, Debug)]
pub struct Field<'a> {
    /// Its name.
    pub name: Text<'a>,
    /// Its value.
    pub value: Text<'a>,
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(super) fn of(atom: Atom<'a>) -> Self {
        Self(match atom {
            Atom::Bytes(bytes) => Bytes::Borrowed(bytes),
            Atom::Integer(integer) => Bytes::Digits(Digits::of(integer)),
        })
    }

    /// Bytes that outlive it: an integer's digits are copied to `scratch`.
    #[inline]
    pub fn keep_in(&self, scratch: &'a Bump) -> &'a [u8] {
        match &self.0 {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Digits(digits) => scratch.alloc_slice_copy(digits.as_bytes()),
        }
    }
}

impl Deref for Text<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Digits(digits) => digits.as_bytes(),
        }
    }
}

impl AsRef<[u8]> for Text<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

impl<'a> Field<'a> {
    #[inline(always)]
    pub(super) fn of((name, value): (Atom<'a>, Atom<'a>)) -> Self {
        Self { name: Text::of(name), value: Text::of(value) }
    }

    /// Its name and value as plain bytes.
    #[inline]
    pub fn pair(&self) -> Pair<'_> {
        Pair { name: &self.name, value: &self.value }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_of_any_length_is_stored_and_printed_exactly() {
        let powers = (0..19).map(|power| 10i64.pow(power)).chain((0..63).map(|power| 1 << power));
        for integer in powers.flat_map(|it| [it, it - 1, -it, 1 - it]).chain([i64::MIN, i64::MAX]) {
            let mut stored = vec![0; Atom::Integer(integer).size()];
            Atom::Integer(integer).write(&mut stored);
            assert_eq!(&*Text::of(Atom::read(&stored, true)), integer.to_string().as_bytes());
        }
    }
}

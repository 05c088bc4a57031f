//! Finds the words of each request in a stream that may be cut at any byte.

use bumpalo::Bump;

use super::{Words, split_words};
use crate::protocol::limits::{self, SizeLimit};
use crate::protocol::{Error, parse_integer, printable};

/// `$0\r\n\r\n`
const MIN_WORD_BYTES: usize = 6;
const MAX_LENGTH_LINE_BYTES: usize = 24;

/// Remembers how much of an incomplete request is known to be valid, so that no byte is read more than
/// four times however slowly it arrives. After "incomplete", the next input must start with the same bytes.
#[derive(Clone, Debug, Default)]
pub struct Scanner {
    checked_bytes: usize,
    checked_words: usize,
}

/// `None` while more bytes are needed.
type Scanned<T> = Result<Option<T>, Error>;

impl Scanner {
    /// The words and the length of the request that `input` starts with. A blank line has no words.
    #[inline(always)]
    pub fn scan<'a>(
        &mut self,
        input: &'a [u8],
        authenticated: bool,
        scratch: &'a Bump,
    ) -> Scanned<(Words<'a>, usize)> {
        if authenticated
            && self.checked_bytes == 0
            && let Some(found) = scan_usual(input, scratch)
        {
            return Ok(Some(found));
        }
        self.scan_any(input, authenticated, scratch)
    }

    #[inline(never)]
    fn scan_any<'a>(
        &mut self,
        input: &'a [u8],
        authenticated: bool,
        scratch: &'a Bump,
    ) -> Scanned<(Words<'a>, usize)> {
        let limit = if authenticated { &limits::REQUEST } else { &limits::UNAUTHENTICATED_REQUEST };
        match input.first() {
            None => Ok(None),
            Some(b'*') => self.scan_array(input, authenticated, limit, scratch),
            Some(_) => self.scan_line(input, authenticated, scratch),
        }
    }

    fn scan_array<'a>(
        &mut self,
        input: &'a [u8],
        authenticated: bool,
        limit: &SizeLimit,
        scratch: &'a Bump,
    ) -> Scanned<(Words<'a>, usize)> {
        let Some((count, first_at)) = length_line(input, 0, "invalid multibulk length")? else {
            return Ok(None);
        };
        if count > i32::MAX.into() {
            return Err(Error::protocol("invalid multibulk length"));
        }
        let count = count.max(0) as usize;
        check_words(count, authenticated)?;
        limit.check(count * MIN_WORD_BYTES).map_err(fatal)?;
        // Room for the words is taken only when bytes for them are there.
        if (self.checked_bytes > 0 || count * MIN_WORD_BYTES > input.len())
            && !self.is_complete(input, first_at, count, limit)?
        {
            return Ok(None);
        }
        let mut at = first_at;
        let words = scratch.alloc_slice_try_fill_with(count, |index| {
            let Some((word, next_at)) = bulk(input, at, limit)? else {
                *self = Self { checked_bytes: at, checked_words: index };
                return Err(None);
            };
            at = next_at;
            Ok(word)
        });
        words.map_or_else(|error| error.map_or(Ok(None), Err), |words| Ok(Some((&*words, at))))
    }

    #[cold]
    fn is_complete(
        &mut self,
        input: &[u8],
        first_at: usize,
        count: usize,
        limit: &SizeLimit,
    ) -> Result<bool, Error> {
        self.checked_bytes = self.checked_bytes.max(first_at);
        while self.checked_words < count {
            let Some((_, next_at)) = bulk(input, self.checked_bytes, limit)? else { return Ok(false) };
            *self = Self { checked_bytes: next_at, checked_words: self.checked_words + 1 };
        }
        *self = Self::default();
        Ok(true)
    }

    fn scan_line<'a>(
        &mut self,
        input: &[u8],
        authenticated: bool,
        scratch: &'a Bump,
    ) -> Scanned<(Words<'a>, usize)> {
        let limit = if authenticated { &limits::INLINE_REQUEST } else { &limits::UNAUTHENTICATED_REQUEST };
        let newline = input[self.checked_bytes..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map(|at| at + self.checked_bytes);
        limit.check(input[..newline.unwrap_or(input.len())].trim_ascii_end().len()).map_err(fatal)?;
        limit.check(newline.unwrap_or(input.len()).saturating_sub(1)).map_err(fatal)?;
        self.checked_bytes = if newline.is_some() { 0 } else { input.len() };
        let Some(newline) = newline else { return Ok(None) };
        let words = split_words(&input[..newline], scratch)?;
        check_words(words.len(), authenticated)?;
        Ok(Some((words, newline + 1)))
    }
}

/// The fast path: a complete request of fewer than 100 words, each shorter than 100 bytes. No limit can refuse one.
#[inline(always)]
fn scan_usual<'a>(input: &'a [u8], scratch: &'a Bump) -> Option<(Words<'a>, usize)> {
    let (count, mut rest) = short_length(input, b'*')?;
    let words = scratch.alloc_slice_try_fill_with(count, |_| {
        let (length, after) = short_length(rest, b'$').ok_or(())?;
        let (word, [b'\r', b'\n', after @ ..]) = after.split_at_checked(length).ok_or(())? else {
            return Err(());
        };
        rest = after;
        Ok(word)
    });
    Some((words.ok()?, input.len() - rest.len()))
}

/// A line with `marker` and a number below 100, and what follows it.
#[inline(always)]
fn short_length(input: &[u8], marker: u8) -> Option<(usize, &[u8])> {
    let &[first, second, third, fourth, fifth] = input.first_chunk()?;
    // XOR with the expected line, which has '0' for its digit, clears every byte but that digit's value. So one
    // comparison checks all four bytes: the result is below 10 only if the line is valid.
    let digit_after = |start: u8, line: [u8; 4]| {
        (u32::from_le_bytes(line) ^ u32::from_le_bytes([start, b'0', b'\r', b'\n'])).rotate_right(8)
    };
    let digit = digit_after(marker, [first, second, third, fourth]);
    if digit < 10 {
        return Some((digit as usize, &input[4..]));
    }
    let (tens, units) = (second.wrapping_sub(b'1'), digit_after(second, [second, third, fourth, fifth]));
    (first == marker && tens < 9 && units < 10)
        .then(|| (10 * (usize::from(tens) + 1) + units as usize, &input[5..]))
}

fn fatal(error: Error) -> Error {
    Error::protocol(error.text)
}

#[inline]
fn check_words(count: usize, authenticated: bool) -> Result<(), Error> {
    if authenticated { Ok(()) } else { limits::UNAUTHENTICATED_WORDS.check(count).map_err(fatal) }
}

/// The word at `at`, and where the next one starts.
#[inline(always)]
fn bulk<'a>(input: &'a [u8], at: usize, limit: &SizeLimit) -> Scanned<(&'a [u8], usize)> {
    match input.get(at) {
        Some(b'$') => {}
        Some(&other) => return Err(not_a_bulk(other)),
        None => return Ok(None),
    }
    let Some((length, start)) = length_line(input, at, "invalid bulk length")? else { return Ok(None) };
    // A negative length reads as a huge one.
    if length as u64 > limit.max as u64 || start + length as usize > limit.max {
        return Err(bad_length(length, limit));
    }
    let end = start + length as usize;
    match input.get(end..end + 2) {
        Some(b"\r\n") => Ok(Some((&input[start..end], end + 2))),
        Some(_) => Err(Error::protocol("a bulk string is longer than its length says")),
        None => Ok(None),
    }
}

#[cold]
fn not_a_bulk(marker: u8) -> Error {
    Error::protocol(format!("expected '$', got '{}'", printable(&[marker])))
}

#[cold]
fn bad_length(length: i64, limit: &SizeLimit) -> Error {
    if length < 0 {
        Error::protocol("invalid bulk length")
    } else {
        Error::protocol(format!("invalid bulk length: {}", limit.error().text))
    }
}

/// The number after the marker at `at`, and where its line ends.
#[inline(always)]
fn length_line(input: &[u8], at: usize, complaint: &'static str) -> Scanned<(i64, usize)> {
    match short_length(&input[at..], input[at]) {
        Some((length, rest)) => Ok(Some((length as i64, input.len() - rest.len()))),
        None => long_length_line(input, at, complaint),
    }
}

fn long_length_line(input: &[u8], at: usize, complaint: &'static str) -> Scanned<(i64, usize)> {
    let line = &input[at + 1..input.len().min(at + 1 + MAX_LENGTH_LINE_BYTES)];
    match line.iter().position(|&byte| byte == b'\n') {
        Some(newline) => {
            let number = line[..newline].strip_suffix(b"\r").and_then(parse_integer);
            number.map(|number| Some((number, at + newline + 2))).ok_or_else(|| Error::protocol(complaint))
        }
        None if line.len() < MAX_LENGTH_LINE_BYTES => Ok(None),
        None => Err(Error::protocol(complaint)),
    }
}

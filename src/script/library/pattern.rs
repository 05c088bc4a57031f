//! Lua's patterns. Lua's own matcher cannot be interrupted, and recurses without a bound.

use crate::script::budget::Budget;
use crate::script::stack::Fallible;

const MAX_CAPTURES: usize = 32;
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Capture {
    /// From `()`.
    Position(usize),
    Open(usize),
    Closed(usize, usize),
}

/// A backtracking search. Places in the subject are called `at`, and those in the pattern `item`.
pub struct Matcher<'a> {
    pub subject: &'a [u8],
    pub captures: Vec<Capture>,
    pattern: &'a [u8],
    budget: &'a Budget,
    depth: usize,
}

/// The end of a match, if there is one.
type Found = Fallible<Option<usize>>;

impl<'a> Matcher<'a> {
    pub fn new(subject: &'a [u8], pattern: &'a [u8], budget: &'a Budget) -> Self {
        let pattern = pattern.split(|&byte| byte == 0).next().unwrap_or_default();
        Self { subject, captures: Vec::new(), pattern, budget, depth: 0 }
    }

    /// Takes a leading `^` off the pattern, and returns whether there was one.
    pub fn take_anchor(&mut self) -> bool {
        self.pattern.strip_prefix(b"^").map(|rest| self.pattern = rest).is_some()
    }

    /// The bounds of the first match that starts at `from` or, unless `anchored`, later.
    pub fn search(&mut self, from: usize, anchored: bool) -> Fallible<Option<(usize, usize)>> {
        for start in (from..=self.subject.len()).take(if anchored { 1 } else { usize::MAX }) {
            self.captures.clear();
            if let Some(end) = self.attempt(start, 0)? {
                return Ok(Some((start, end)));
            }
        }
        Ok(None)
    }

    fn attempt(&mut self, at: usize, item: usize) -> Found {
        if self.depth == MAX_DEPTH {
            self.budget.note_limit();
            return Err("pattern too complex".into());
        }
        self.depth += 1;
        let found = self.match_rest(at, item);
        self.depth -= 1;
        found
    }

    fn match_rest(&mut self, mut at: usize, mut item: usize) -> Found {
        loop {
            self.budget.spend(1)?;
            let (end, next) = match self.pattern[item..] {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.subject.len()).then_some(at)),
                [b'(', b')', ..] => return self.open(Capture::Position(at), at, item + 2),
                [b'(', ..] => return self.open(Capture::Open(at), at, item + 1),
                [b')', ..] => return self.close(at, item + 1),
                [b'%', b'b', open, close, ..] => (self.balanced(at, open, close)?, item + 4),
                [b'%', b'b', ..] => return Err("unbalanced pattern".into()),
                [b'%', b'f', b'[', ..] => self.frontier(at, item + 2)?,
                [b'%', b'f', ..] => return Err("missing '[' after '%f' in pattern".into()),
                [b'%', digit @ b'0'..=b'9', ..] => (self.repeat_capture(at, digit)?, item + 2),
                _ => {
                    let class = self.class(item)?;
                    let next = item + class.len();
                    match self.pattern.get(next) {
                        Some(b'?') => return self.greedy(at, class, [0, 1], next + 1),
                        Some(b'*') => return self.greedy(at, class, [0, usize::MAX], next + 1),
                        Some(b'+') => return self.greedy(at, class, [1, usize::MAX], next + 1),
                        Some(b'-') => return self.lazy(at, class, next + 1),
                        _ => (self.accepts(at, class)?.then_some(at + 1), next),
                    }
                }
            };
            let Some(end) = end else { return Ok(None) };
            (at, item) = (end, next);
        }
    }

    /// The part of the pattern that stands for one byte.
    fn class(&self, item: usize) -> Fallible<&'a [u8]> {
        let rest = &self.pattern[item..];
        match rest {
            [b'%'] => Err("malformed pattern (ends with '%')".into()),
            [b'%', ..] => Ok(&rest[..2]),
            [b'[', ..] => {
                let mut end = if rest.get(1) == Some(&b'^') { 2 } else { 1 };
                loop {
                    end +=
                        if *rest.get(end).ok_or("malformed pattern (missing ']')")? == b'%' { 2 } else { 1 };
                    if rest.get(end) == Some(&b']') {
                        return Ok(&rest[..=end]);
                    }
                }
            }
            _ => Ok(&rest[..1]),
        }
    }

    #[inline]
    fn accepts(&self, at: usize, class: &[u8]) -> Fallible<bool> {
        self.budget.spend(class.len())?;
        Ok(self.subject.get(at).is_some_and(|&byte| is_in_class(byte, class)))
    }

    fn greedy(&mut self, at: usize, class: &[u8], [least, most]: [usize; 2], next: usize) -> Found {
        let mut longest = 0;
        while longest < most && self.accepts(at + longest, class)? {
            longest += 1;
        }
        for length in (least..=longest).rev() {
            if let Some(end) = self.attempt(at + length, next)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn lazy(&mut self, mut at: usize, class: &[u8], next: usize) -> Found {
        loop {
            let found = self.attempt(at, next)?;
            if found.is_some() || !self.accepts(at, class)? {
                return Ok(found);
            }
            at += 1;
        }
    }

    fn open(&mut self, capture: Capture, at: usize, next: usize) -> Found {
        if self.captures.len() == MAX_CAPTURES {
            return Err("too many captures".into());
        }
        self.captures.push(capture);
        let found = self.attempt(at, next)?;
        self.captures.pop_if(|_| found.is_none());
        Ok(found)
    }

    fn close(&mut self, at: usize, next: usize) -> Found {
        let innermost = self.captures.iter().enumerate().rev().find_map(|(index, capture)| match *capture {
            Capture::Open(start) => Some((index, start)),
            _ => None,
        });
        let (index, start) = innermost.ok_or("invalid pattern capture")?;
        self.captures[index] = Capture::Closed(start, at);
        let found = self.attempt(at, next)?;
        if found.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(found)
    }

    fn balanced(&self, at: usize, open: u8, close: u8) -> Found {
        if self.subject.get(at) != Some(&open) {
            return Ok(None);
        }
        let mut unclosed = 1;
        let length = self.subject[at + 1..].iter().position(|&byte| {
            unclosed += if byte == close { -1 } else { i64::from(byte == open) };
            unclosed == 0
        });
        self.budget.spend(length.unwrap_or(self.subject.len() - at))?;
        Ok(length.map(|length| at + length + 2))
    }

    fn frontier(&self, at: usize, item: usize) -> Fallible<(Option<usize>, usize)> {
        let class = self.class(item)?;
        self.budget.spend(class.len())?;
        let is_inside = |at: usize| is_in_class(self.subject.get(at).copied().unwrap_or(0), class);
        Ok(((!is_inside(at.wrapping_sub(1)) && is_inside(at)).then_some(at), item + class.len()))
    }

    fn repeat_capture(&self, at: usize, digit: u8) -> Found {
        match self.captures.get(usize::from(digit.wrapping_sub(b'1'))) {
            Some(&Capture::Closed(start, end)) => {
                self.budget.spend(end - start)?;
                Ok(self.subject[at..].starts_with(&self.subject[start..end]).then_some(at + end - start))
            }
            Some(Capture::Position(_)) => Ok(None),
            _ => Err("invalid capture index".into()),
        }
    }
}

#[inline]
fn is_in_class(byte: u8, class: &[u8]) -> bool {
    match class {
        [b'.'] => true,
        [b'%', letter] => is_in_named_class(byte, *letter),
        [b'[', b'^', set @ .., b']'] => !is_in_set(byte, set),
        [b'[', set @ .., b']'] => is_in_set(byte, set),
        _ => class == [byte],
    }
}

fn is_in_set(byte: u8, mut set: &[u8]) -> bool {
    loop {
        let (is_in, length) = match *set {
            [] => return false,
            [b'%', letter, ..] => (is_in_named_class(byte, letter), 2),
            [low, b'-', high, ..] => ((low..=high).contains(&byte), 3),
            [single, ..] => (single == byte, 1),
        };
        if is_in {
            return true;
        }
        set = &set[length..];
    }
}

fn is_in_named_class(byte: u8, letter: u8) -> bool {
    let is_in = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b' ' | b'\t'..=b'\r'),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return letter == byte,
    };
    is_in != letter.is_ascii_uppercase()
}

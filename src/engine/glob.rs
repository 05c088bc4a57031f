//! Glob patterns, for `KEYS`, scans, channels and permissions.

use std::borrow::Cow;

use crate::memory::same_bytes;
use crate::protocol::{Error, ErrorCode, limits};

/// After a `*` a match can be at every step up to the next one, so this bounds the work for a byte of text.
const MAX_STEPS_AFTER_STAR: usize = 512;

/// A pattern with Redis's `*`, `?`, `[a-z]`, `[^a]` and `\`. Matching reads the text once, tracking every
/// place in the pattern that it could be at as one bit, so no pattern makes it backtrack.
#[derive(Clone)]
pub struct Glob<'p> {
    /// The plain bytes that it starts with, which are all that most patterns ask for. The steps follow them.
    prefix: Cow<'p, [u8]>,
    /// For each byte value, the steps that accept it. Bit 0 is the start; step `n` is bit `n`.
    accepts: Vec<u64>,
    /// The steps that a `*` follows. It is empty if that is all there is after the prefix.
    loops: Vec<u64>,
    reached: Vec<u64>,
    steps: usize,
}

impl<'p> Glob<'p> {
    /// Compiles a pattern; within the limits, any bytes are one.
    pub fn new(pattern: &'p [u8]) -> Result<Self, Error> {
        limits::PATTERN.check(pattern.len())?;
        let plain = pattern.iter().take_while(|byte| !b"*?[\\".contains(byte)).count();
        let (prefix, mut pattern) = pattern.split_at(plain);
        // Most scans ask for everything, or for a prefix, and need no tables.
        let words = if pattern == b"*" { 0 } else { pattern.len() / 64 + 1 };
        let mut glob = Self {
            prefix: prefix.into(),
            accepts: vec![0; 256 * words],
            loops: vec![0; words],
            reached: vec![0; words],
            steps: 0,
        };
        let mut last_star = None;
        while let Some((&first, rest)) = pattern.split_first().filter(|_| words > 0) {
            if first == b'*' {
                glob.loops[glob.steps / 64] |= 1 << (glob.steps % 64);
                (pattern, last_star) = (rest, Some(glob.steps));
                continue;
            }
            glob.steps += 1;
            if last_star.is_some_and(|star| glob.steps - star > MAX_STEPS_AFTER_STAR) {
                let text =
                    format!("pattern exceeds the limit of {MAX_STEPS_AFTER_STAR} characters after a '*'");
                return Err(Error::new(ErrorCode::Limit, text));
            }
            let (word, bit) = (glob.steps / 64, 1 << (glob.steps % 64));
            pattern = parse_step(first, rest, |byte| glob.accepts[usize::from(byte) * words + word] |= bit);
        }
        Ok(glob)
    }

    /// The same, free of the text that it was compiled from.
    pub fn into_owned(self) -> Glob<'static> {
        let Self { prefix, accepts, loops, reached, steps } = self;
        Glob { prefix: prefix.into_owned().into(), accepts, loops, reached, steps }
    }

    /// The most memory that a pattern takes once it is compiled.
    pub fn bytes_for(pattern: &[u8]) -> usize {
        pattern.len() + (256 + 2) * (pattern.len() / 64 + 1) * size_of::<u64>()
    }

    /// Whether all of `text` matches.
    #[inline]
    pub fn matches(&mut self, text: &[u8]) -> bool {
        let Some((start, rest)) = text.split_at_checked(self.prefix.len()) else { return false };
        (start.is_empty() || same_bytes(start, &self.prefix))
            && (self.loops.is_empty() || self.steps_match(rest))
    }

    fn steps_match(&mut self, text: &[u8]) -> bool {
        let (words, last_word, last_bit) = (self.loops.len(), self.steps / 64, 1 << (self.steps % 64));
        // The words of `reached` that count; the others are stale.
        let mut live = 0..1;
        self.reached[0] = 1;
        for &byte in text {
            if live.end > last_word && self.reached[last_word] & self.loops[last_word] & last_bit != 0 {
                return true;
            }
            if live.end < words && self.reached[live.end - 1] >> 63 != 0 {
                self.reached[live.end] = 0;
                live.end += 1;
            }
            let (accepts, mut carry) = (&self.accepts[usize::from(byte) * words..], 0);
            for word in live.clone() {
                let (old, loops) = (self.reached[word], self.loops[word]);
                (self.reached[word], carry) = ((old << 1 | carry) & accepts[word] | old & loops, old >> 63);
                // A star stays reached, so no earlier step can lead anywhere new.
                if old & loops != 0 || word == live.start && self.reached[word] == 0 {
                    live.start = word + usize::from(self.reached[word] == 0);
                }
            }
            if live.is_empty() {
                return false;
            }
        }
        live.end > last_word && self.reached[last_word] & last_bit != 0
    }
}

/// Reports the bytes that one step accepts, and returns the pattern after it.
fn parse_step(first: u8, mut rest: &[u8], mut accept: impl FnMut(u8)) -> &[u8] {
    match (first, rest) {
        (b'?', _) => (0..=u8::MAX).for_each(accept),
        (b'\\', [escaped, after @ ..]) => {
            accept(*escaped);
            rest = after;
        }
        (b'[', _) => {
            let negated = rest.first() == Some(&b'^');
            rest = &rest[usize::from(negated)..];
            let mut listed = [false; 256];
            loop {
                let (low, high, after) = match rest {
                    [b'\\', byte, after @ ..] => (*byte, *byte, after),
                    [] | [b']', ..] => break,
                    [from, b'-', to, after @ ..] => (*from.min(to), *from.max(to), after),
                    [byte, after @ ..] => (*byte, *byte, after),
                };
                listed[low.into()..=high.into()].fill(true);
                rest = after;
            }
            rest = rest.get(1..).unwrap_or_default();
            (0..=u8::MAX).filter(|&byte| listed[usize::from(byte)] != negated).for_each(accept);
        }
        _ => accept(first),
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, text: &str) -> bool {
        Glob::new(pattern.as_bytes()).unwrap().matches(text.as_bytes())
    }

    #[test]
    fn follows_the_syntax() {
        for (pattern, yes, no) in [
            ("h?llo", "hallo", "hllo"),
            ("h*llo", "hllo", "hello!"),
            ("*a**b*", "xxab", "ba"),
            ("h[ae]llo", "hello", "hillo"),
            ("h[^e]llo", "hallo", "hello"),
            ("[z-x]", "y", "a"),
            (r"a\*", "a*", "ab"),
            (r"[\]]", "]", "\\"),
            ("", "", "a"),
        ] {
            assert!(matches(pattern, yes) && !matches(pattern, no), "{pattern}");
        }
    }

    #[test]
    fn a_pattern_that_backtracks_exponentially_finishes() {
        assert!(!matches(&("a*".repeat(500) + "b"), &"a".repeat(5000)));
        assert!(matches(&("a*".repeat(500) + "b"), &("a".repeat(5000) + "b")));
    }

    #[test]
    fn only_what_follows_a_star_is_limited() {
        let run = "a".repeat(MAX_STEPS_AFTER_STAR);
        assert!(matches(&format!("{run}{run}*{run}*{run}"), &run.repeat(5)));
        assert_eq!(Glob::new(format!("*{run}b").as_bytes()).err().unwrap().code, ErrorCode::Limit);
    }

    /// The ends of the prefixes of `text` that match, step by step.
    fn matches_plainly(pattern: &[u8], text: &[u8]) -> bool {
        let ends = pattern.iter().fold(vec![0], |ends: Vec<usize>, &step| match (step, ends.first()) {
            (b'*', Some(&first)) => (first..=text.len()).collect(),
            _ => {
                let accepts = |end: &usize| text.get(*end).is_some_and(|&byte| step == byte || step == b'?');
                ends.into_iter().filter(accepts).map(|end| end + 1).collect()
            }
        });
        ends.last() == Some(&text.len())
    }

    #[test]
    fn long_patterns_agree_with_a_plain_matcher() {
        let (mut random, mut matched) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..300 {
            let pattern: Vec<u8> = (0..random.usize(..300))
                .map(|_| if random.u8(..50) == 0 { b'*' } else { random.choice(*b"aaaaab?").unwrap() })
                .collect();
            let mut glob = Glob::new(&pattern).unwrap();
            for _ in 0..4 {
                let mut text = Vec::new();
                for &step in &pattern {
                    let times =
                        if step == b'*' { random.usize(..90) } else { usize::from(random.u8(..) > 0) };
                    text.extend(std::iter::repeat_n(if step == b'b' { b'b' } else { b'a' }, times));
                }
                assert_eq!(glob.matches(&text), matches_plainly(&pattern, &text));
                matched += usize::from(glob.matches(&text));
            }
        }
        assert!((300..1100).contains(&matched), "{matched}");
    }
}

use crate::protocol::{Error, limits};

/// A pattern with Redis's `*`, `?`, `[a-z]`, `[^a]` and `\`. Matching reads the text once, tracking every
/// place in the pattern that it could be at as one bit, so no pattern makes it backtrack.
pub struct Glob {
    /// For each byte value, the steps that accept it. Bit 0 is the start; step `n` is bit `n`.
    accepts: Vec<u64>,
    /// The steps that a `*` follows.
    loops: Vec<u64>,
    reached: Vec<u64>,
    steps: usize,
}

impl Glob {
    /// Compiles a pattern; any bytes are one.
    pub fn new(mut pattern: &[u8]) -> Result<Self, Error> {
        limits::PATTERN.check(pattern.len())?;
        let words = pattern.len() / 64 + 1;
        let mut glob =
            Self { accepts: vec![0; 256 * words], loops: vec![0; words], reached: vec![0; words], steps: 0 };
        while let Some((&first, rest)) = pattern.split_first() {
            if first == b'*' {
                glob.loops[glob.steps / 64] |= 1 << (glob.steps % 64);
                pattern = rest;
                continue;
            }
            glob.steps += 1;
            let (word, bit) = (glob.steps / 64, 1 << (glob.steps % 64));
            pattern = parse_step(first, rest, |byte| glob.accepts[usize::from(byte) * words + word] |= bit);
        }
        Ok(glob)
    }

    /// Whether all of `text` matches.
    pub fn matches(&mut self, text: &[u8]) -> bool {
        let (words, last_word, last_bit) = (self.loops.len(), self.steps / 64, 1 << (self.steps % 64));
        self.reached.fill(0);
        self.reached[0] = 1;
        for &byte in text {
            if self.reached[last_word] & self.loops[last_word] & last_bit != 0 {
                return true;
            }
            let (mut carry, mut any) = (0, 0);
            let accepts = &self.accepts[usize::from(byte) * words..];
            for ((reached, accepts), loops) in self.reached.iter_mut().zip(accepts).zip(&self.loops) {
                (*reached, carry) = ((*reached << 1 | carry) & accepts | *reached & loops, *reached >> 63);
                any |= *reached;
            }
            if any == 0 {
                return false;
            }
        }
        self.reached[last_word] & last_bit != 0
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
}

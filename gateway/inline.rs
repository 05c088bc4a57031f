//! Commands as people type them: words between blanks, with Redis's two kinds of quotes.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::Words;
use crate::protocol::Error;

/// The words of one line.
pub fn split_words<'a>(line: &[u8], scratch: &'a Bump) -> Result<Words<'a>, Error> {
    let mut words = Vec::new_in(scratch);
    let mut rest = line.trim_ascii_start();
    while !rest.is_empty() {
        let mut word = Vec::new_in(scratch);
        rest = take_word(rest, &mut word).ok_or_else(|| Error::protocol("unbalanced quotes in request"))?;
        rest = rest.trim_ascii_start();
        words.push(word.into_bump_slice());
    }
    Ok(words.into_bump_slice())
}

/// Appends the first word to `word` and returns what follows it.
fn take_word<'l>(text: &'l [u8], word: &mut Vec<'_, u8>) -> Option<&'l [u8]> {
    let bare = text
        .iter()
        .position(|byte| byte.is_ascii_whitespace() || b"\"'".contains(byte))
        .unwrap_or(text.len());
    word.extend_from_slice(&text[..bare]);
    let (&quote @ (b'"' | b'\''), mut rest) = text[bare..].split_first().unwrap_or((&0, &[])) else {
        return Some(&text[bare..]);
    };
    loop {
        let byte;
        (byte, rest) = match (quote, rest) {
            (_, []) => return None,
            (b'"', [b'\\', b'x', high, low, after @ ..]) if let Some(byte) = hex(*high, *low) => {
                (byte, after)
            }
            (b'"', [b'\\', escaped, after @ ..]) => (unescape(*escaped), after),
            (b'\'', [b'\\', b'\'', after @ ..]) => (b'\'', after),
            (_, [end, after @ ..]) if *end == quote => {
                return after.first().is_none_or(u8::is_ascii_whitespace).then_some(after);
            }
            (_, [byte, after @ ..]) => (*byte, after),
        };
        word.push(byte);
    }
}

fn hex(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

fn unescape(byte: u8) -> u8 {
    match byte {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 8,
        b'a' => 7,
        other => other,
    }
}

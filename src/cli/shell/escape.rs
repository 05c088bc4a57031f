//! Escapes data, so that it cannot send control sequences to the terminal.

use std::fmt::Write;

/// Control characters, and the invisible ones that break lines or reorder text.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Plain text as it is. Anything else is quoted and escaped, in a form that the shell accepts as input.
pub fn word(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if is_plain(text) => text.to_owned(),
        _ => quote(bytes),
    }
}

/// A text for people, which keeps its lines.
pub fn prose(text: &str) -> String {
    let mut safe = String::new();
    text.trim_end()
        .replace("\r\n", "\n")
        .chars()
        .for_each(|c| if c == '\n' { safe.push(c) } else { push(c, &mut safe) });
    safe
}

/// Text that starts with a parenthesis is quoted too, so that it is not mistaken for `(nil)`.
fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.starts_with(['"', '(']) && !text.contains(is_unsafe)
}

fn quote(bytes: &[u8]) -> String {
    let mut quoted = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            quoted.extend(matches!(c, '"' | '\\').then_some('\\'));
            push(c, &mut quoted);
        }
        push_hex(chunk.invalid(), &mut quoted);
    }
    quoted + "\""
}

fn push(c: char, out: &mut String) {
    match c {
        '\n' | '\r' | '\t' => out.extend(c.escape_default()),
        _ if is_unsafe(c) => push_hex(c.encode_utf8(&mut [0; 4]).as_bytes(), out),
        _ => out.push(c),
    }
}

fn push_hex(bytes: &[u8], out: &mut String) {
    bytes.iter().for_each(|byte| write!(out, "\\x{byte:02x}").expect("a string takes any text"));
}

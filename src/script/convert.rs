//! Redis's rules for turning a command's reply into Lua values.

use super::stack::{Fallible, Stack};
use crate::protocol::parse_integer;

/// From this magnitude on, a Lua number cannot represent every integer.
pub const FIRST_UNSAFE_INTEGER: u64 = 1 << 53;

/// Pushes `{name = value}`, where `push_value` pushes the value.
pub fn push_tagged(
    stack: &mut Stack<'_>,
    name: &str,
    push_value: impl FnOnce(&mut Stack<'_>) -> Fallible,
) -> Fallible {
    let table = stack.push_table(0)?;
    stack.push_bytes(name.as_bytes())?;
    push_value(stack)?;
    stack.set(table)
}

/// Pushes the reply that `resp` starts with, and moves past it. The gateway wrote it, so it is whole.
/// With `has_scores`, an integer that a Lua number could round becomes a string.
pub fn push_reply(stack: &mut Stack<'_>, resp: &mut &[u8], has_scores: bool) -> Fallible {
    let end = resp.iter().position(|&byte| byte == b'\r').ok_or("a reply is cut short")?;
    let (marker, line) = (resp[0], &resp[1..end]);
    *resp = &resp[end + 2..];
    let integer = parse_integer(line).unwrap_or(0);
    let length = integer as usize;
    match marker {
        b':' if has_scores && integer.unsigned_abs() >= FIRST_UNSAFE_INTEGER => stack.push_bytes(line),
        b':' => stack.push_number(integer as f64),
        b'$' | b'*' if integer < 0 => stack.push_boolean(false),
        b'$' => stack.push_bytes(take_bulk(resp, length)),
        b'*' => stack.push_list(length, |stack, _| match take_short_bulk(resp) {
            Some(bulk) => stack.push_bytes(bulk),
            None => push_reply(stack, resp, has_scores),
        }),
        b'+' => push_tagged(stack, "ok", |stack| stack.push_bytes(line)),
        b'-' => push_tagged(stack, "err", |stack| stack.push_bytes(line)),
        b'#' => stack.push_boolean(line == b"t"),
        b',' => {
            let number = str::from_utf8(line).ok().and_then(|text| text.parse().ok());
            push_tagged(stack, "double", |stack| stack.push_number(number.unwrap_or(f64::NAN)))
        }
        b'%' | b'~' => push_tagged(stack, if marker == b'%' { "map" } else { "set" }, |stack| {
            let table = stack.push_table(0)?;
            (0..length).try_for_each(|_| {
                push_reply(stack, resp, has_scores)?;
                if marker == b'%' { push_reply(stack, resp, has_scores) } else { stack.push_boolean(true) }?;
                stack.set(table)
            })
        }),
        b'=' => push_tagged(stack, "verbatim_string", |stack| {
            let text = take_bulk(resp, length);
            push_tagged(stack, "format", |stack| stack.push_bytes(&text[..3]))?;
            stack.push_bytes(b"string")?;
            stack.push_bytes(&text[4..])?;
            stack.set(-3)
        }),
        _ => stack.push_nil(),
    }
}

/// Most items of a list are strings of under a hundred bytes.
#[inline(always)]
fn take_short_bulk<'r>(resp: &mut &'r [u8]) -> Option<&'r [u8]> {
    let length;
    (length, *resp) = match *resp {
        [b'$', units, b'\r', _, rest @ ..] => (units - b'0', rest),
        [b'$', tens @ b'0'..=b'9', units, b'\r', _, rest @ ..] => ((tens - b'0') * 10 + (units - b'0'), rest),
        _ => return None,
    };
    Some(take_bulk(resp, length.into()))
}

#[inline(always)]
fn take_bulk<'r>(resp: &mut &'r [u8], length: usize) -> &'r [u8] {
    let bulk = &resp[..length];
    *resp = &resp[length + 2..];
    bulk
}

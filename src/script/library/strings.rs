//! The string functions whose work is not bounded by the size of their arguments.

use std::ffi::c_int;

use super::Functions;
use super::pattern::{Capture, Matcher};
use crate::script::budget::Buffer;
use crate::script::stack::{Fallible, Fault, Kind, Stack};

pub const FUNCTIONS: Functions =
    &[("find", find), ("match", first_match), ("gmatch", gmatch), ("gsub", gsub), ("rep", rep)];

type Bounds = (usize, usize);

fn rep(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (text, times) = (stack.string_argument(1)?, stack.number_argument(2)? as usize);
    // It is built here and then copied.
    stack.budget().afford(text.len().saturating_mul(times).saturating_mul(2))?;
    stack.push_bytes(&text.repeat(if text.is_empty() { 0 } else { times })).map(|()| 1)
}

/// The subject, the pattern and where to start.
fn search_arguments<'a>(stack: &Stack<'a>) -> Fallible<(&'a [u8], &'a [u8], usize)> {
    let (subject, pattern) = (stack.string_argument(1)?, stack.string_argument(2)?);
    let (first, length) = (stack.optional_integer(3)?.unwrap_or(1), subject.len() as i64);
    Ok((subject, pattern, if first < 0 { length + first } else { first - 1 }.clamp(0, length) as usize))
}

fn find(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (subject, pattern, from) = search_arguments(stack)?;
    let mut matcher = Matcher::new(subject, pattern, stack.budget());
    let is_plain = || !pattern.iter().take_while(|&&byte| byte != 0).any(|byte| b"^$*+?.([%-".contains(byte));
    let found = if stack.is_truthy(4) || is_plain() {
        find_plain(stack, subject, pattern, from)?
    } else {
        let anchored = matcher.take_anchor();
        matcher.search(from, anchored)?
    };
    let Some((start, end)) = found else { return stack.push_nil().map(|()| 1) };
    stack.push_number((start + 1) as f64)?;
    stack.push_number(end as f64)?;
    Ok(2 + if matcher.captures.is_empty() { 0 } else { push_captures(stack, &matcher, (start, end))? })
}

fn find_plain(stack: &Stack<'_>, subject: &[u8], text: &[u8], from: usize) -> Fallible<Option<Bounds>> {
    for start in (from..=subject.len()).filter(|&start| text.is_empty() || subject.get(start) == text.first())
    {
        stack.budget().spend(text.len())?;
        if subject[start..].starts_with(text) {
            return Ok(Some((start, start + text.len())));
        }
    }
    Ok(None)
}

fn first_match(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (subject, pattern, from) = search_arguments(stack)?;
    let mut matcher = Matcher::new(subject, pattern, stack.budget());
    let anchored = matcher.take_anchor();
    match matcher.search(from, anchored)? {
        Some(bounds) => push_captures(stack, &matcher, bounds),
        None => stack.push_nil().map(|()| 1),
    }
}

fn gmatch(stack: &mut Stack<'_>) -> Fallible<c_int> {
    for index in [1, 2] {
        stack.string_argument(index)?;
        stack.push_copy(index)?;
    }
    stack.push_number(0.0)?;
    stack.push_native(next_match, 3).map(|()| 1)
}

/// Its upvalues are the subject, the pattern and where to go on.
fn next_match(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let [subject, pattern] = [1, 2].map(|number| stack.bytes(Stack::upvalue(number)).unwrap_or_default());
    let Kind::Number(from) = stack.kind(Stack::upvalue(3)) else { return Ok(0) };
    let mut matcher = Matcher::new(subject, pattern, stack.budget());
    let Some((start, end)) = matcher.search(from as usize, false)? else { return Ok(0) };
    let results = push_captures(stack, &matcher, (start, end))?;
    stack.push_number(end.max(start + 1) as f64)?;
    stack.set_upvalue(3);
    Ok(results)
}

fn gsub(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let (subject, pattern) = (stack.string_argument(1)?, stack.string_argument(2)?);
    if !matches!(stack.kind(3), Kind::String | Kind::Number(_) | Kind::Table | Kind::Function) {
        return Err(Fault::Argument(3, "string/function/table expected".into()));
    }
    let mut matcher = Matcher::new(subject, pattern, stack.budget());
    let anchored = matcher.take_anchor();
    let most = stack.optional_integer(4)?.unwrap_or(i64::MAX).min(if anchored { 1 } else { i64::MAX });
    let (mut out, mut count, mut copied, mut from) = (Buffer::new(stack.budget()), 0, 0, 0);
    while count < most
        && let Some((start, end)) = matcher.search(from, anchored)?
    {
        out.put(&subject[copied..start])?;
        match stack.bytes(3) {
            Some(template) => expand(template, &matcher, (start, end), &mut out)?,
            None => look_up(stack, &matcher, (start, end), &mut out)?,
        }
        (count, copied, from) = (count + 1, end, end.max(start + 1));
    }
    out.put(&subject[copied..])?;
    stack.push_bytes(out.bytes())?;
    stack.push_number(count as f64).map(|()| 2)
}

/// Writes a replacement in which `%1` stands for a capture.
fn expand(template: &[u8], matcher: &Matcher<'_>, bounds: Bounds, out: &mut Buffer<'_>) -> Fallible {
    let mut rest = template;
    while let Some(escape) = rest.iter().position(|&byte| byte == b'%') {
        out.put(&rest[..escape])?;
        match rest.get(escape + 1).copied().unwrap_or(0) {
            b'0' => out.put(&matcher.subject[bounds.0..bounds.1]),
            digit @ b'1'..=b'9' => match capture(matcher, usize::from(digit - b'1'), bounds)? {
                Captured::Text(text) => out.put(text),
                Captured::Position(position) => out.put(position.to_string().as_bytes()),
            },
            other => out.put(&[other]),
        }?;
        rest = rest.get(escape + 2..).unwrap_or_default();
    }
    out.put(rest)
}

/// Writes the replacement that a function or a table gives.
fn look_up(stack: &mut Stack<'_>, matcher: &Matcher<'_>, bounds: Bounds, out: &mut Buffer<'_>) -> Fallible {
    if stack.kind(3) == Kind::Table {
        stack.push_field(mlua_sys::LUA_REGISTRYINDEX, super::INDEXER)?;
    }
    stack.push_copy(3)?;
    push_captures(stack, matcher, bounds)?;
    stack.call(stack.top() - stack.arguments - 1, 1, 0)?;
    // A native function runs no instructions, so nothing else would look at the clock.
    if stack.is_native(3) {
        stack.budget().check_clock()?;
    }
    match stack.bytes(-1) {
        Some(text) => out.put(text)?,
        None if !stack.is_truthy(-1) => out.put(&matcher.subject[bounds.0..bounds.1])?,
        None => return Err(Fault::Message(format!("invalid replacement value (a {})", stack.type_name(-1)))),
    }
    stack.pop();
    Ok(())
}

enum Captured<'a> {
    Text(&'a [u8]),
    Position(usize),
}

/// In a pattern without captures, the whole match is the first.
fn capture<'a>(matcher: &Matcher<'a>, index: usize, (start, end): Bounds) -> Fallible<Captured<'a>> {
    match matcher.captures.get(index) {
        None if index == 0 => Ok(Captured::Text(&matcher.subject[start..end])),
        None => Err("invalid capture index".into()),
        Some(Capture::Open(_)) => Err("unfinished capture".into()),
        Some(&Capture::Position(at)) => Ok(Captured::Position(at + 1)),
        Some(&Capture::Closed(start, end)) => Ok(Captured::Text(&matcher.subject[start..end])),
    }
}

fn push_captures(stack: &Stack<'_>, matcher: &Matcher<'_>, bounds: Bounds) -> Fallible<c_int> {
    let count = matcher.captures.len().max(1);
    for index in 0..count {
        match capture(matcher, index, bounds)? {
            Captured::Text(text) => stack.push_bytes(text)?,
            Captured::Position(position) => stack.push_number(position as f64)?,
        }
    }
    Ok(count as c_int)
}

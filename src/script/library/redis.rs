//! The `redis` table.

use std::ffi::c_int;

use bumpalo::Bump;
use bumpalo::collections::Vec as BumpVec;

use super::Functions;
use crate::gateway::{COMMANDS, RespVersion, Words, find_command};
use crate::protocol::{Error, ErrorCode, Score, printable};
use crate::script::budget::{Halt, WORK_PER_CHECK};
use crate::script::convert::{FIRST_UNSAFE_INTEGER, push_reply, push_tagged};
use crate::script::stack::{Fallible, Fault, Kind, Stack};
use crate::script::{Digest, Refusal};

const MAX_IDLE_BYTES: usize = 1 << 20;
const MAX_LOGGED_WORDS: c_int = 32;

pub const FUNCTIONS: Functions = &[
    ("call", |stack| if run_command(stack)? { Ok(1) } else { Err(Fault::Thrown) }),
    ("pcall", |stack| run_command(stack).map(|_| 1)),
    ("error_reply", error_reply),
    ("status_reply", status_reply),
    ("sha1hex", sha1hex),
    ("setresp", setresp),
    ("set_repl", set_repl),
    ("log", log),
    ("acl_check_cmd", acl_check_cmd),
];

fn push_error(stack: &mut Stack<'_>, text: &[u8]) -> Fallible {
    push_tagged(stack, "err", |stack| stack.push_bytes(text))
}

fn raise(stack: &mut Stack<'_>, text: &str) -> Fallible<c_int> {
    push_error(stack, format!("ERR {text}").as_bytes())?;
    Err(Fault::Thrown)
}

/// Pushes the reply or the error of the command that the arguments spell, and returns whether it succeeded.
fn run_command(stack: &mut Stack<'_>) -> Fallible<bool> {
    // A command's cost is unknown, so the deadline is checked every few commands.
    stack.budget().spend(WORK_PER_CHECK / 6)?;
    stack.budget().check()?;
    let context = stack.context;
    let (scratch, reply) = &mut *context.scratch.borrow_mut();
    let mut host = context.host.get().ok_or("no script is running")?;
    // SAFETY: the host is lent for the whole run, and runs no Lua, so this is the only reference.
    let host = unsafe { host.as_mut() };
    let version = context.version.get();
    let outcome = words(stack, scratch).map_err(Refusal::Error).and_then(|(words, may_be_rounded)| {
        if may_be_rounded && is_about_scores(words) && host.names_integer_set(words, scratch) {
            let text =
                "a Lua number of 2^53 or more may have been rounded: pass it to an INT64 set as a string";
            return Err(Error::invalid(text).into());
        }
        host.call(words, version, scratch, reply)?;
        Ok(version == RespVersion::Three && is_about_scores(words))
    });
    let pushed = match outcome {
        Ok(has_integer_scores) => push_reply(stack, &mut &reply[..], has_integer_scores).map(|()| true),
        Err(Refusal::Error(error)) => {
            if error.code == ErrorCode::Limit {
                context.budget.note_limit();
            }
            push_error(stack, error.to_string().as_bytes()).map(|()| false)
        }
        Err(Refusal::Fatal(error)) => {
            context.refusal.set(Some(error));
            Err(context.budget.halt(Halt::Refused))
        }
    };
    reply.clear();
    reply.shrink_to(MAX_IDLE_BYTES);
    scratch.reset();
    pushed
}

fn is_about_scores(words: Words<'_>) -> bool {
    find_command(words[0]).is_some_and(|command| COMMANDS[command].group == "sorted-set")
}

/// The arguments as text, and whether any is a number so large that it may be a rounded 64-bit integer.
#[inline]
fn words<'w>(stack: &Stack<'w>, scratch: &'w Bump) -> Result<(Words<'w>, bool), Error> {
    if stack.arguments == 0 {
        return Err(Error::invalid("Please specify at least one argument for this redis lib call"));
    }
    let mut words = BumpVec::with_capacity_in(stack.arguments as usize, scratch);
    let mut may_be_rounded = false;
    for index in 1..=stack.arguments {
        words.push(match stack.kind(index) {
            Kind::Number(number) => {
                may_be_rounded |= (FIRST_UNSAFE_INTEGER as f64..=i64::MAX as f64).contains(&number.abs());
                number_text(number, scratch)
            }
            _ => stack
                .string_argument(index)
                .map_err(|_| Error::invalid("Lua redis lib command arguments must be strings or integers"))?,
        });
    }
    Ok((words.into_bump_slice(), may_be_rounded))
}

/// A number's exact text. Lua's own conversion would keep only fourteen digits.
#[inline]
fn number_text(number: f64, scratch: &Bump) -> &[u8] {
    let Some(score) = Score::new(number) else { return b"nan" };
    match score.as_integer() {
        Some(integer) => scratch.alloc_slice_copy(itoa::Buffer::new().format(integer).as_bytes()),
        None => scratch.alloc_slice_copy(score.text().as_bytes()),
    }
}

fn only_string<'a>(stack: &Stack<'a>) -> Option<&'a [u8]> {
    (stack.arguments == 1 && stack.kind(1) == Kind::String).then(|| stack.string_argument(1).ok())?
}

/// A text of one word gets the code `ERR`.
fn error_reply(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let text = only_string(stack).unwrap_or(b"ERR wrong number or type of arguments");
    let text = text.strip_prefix(b"-").unwrap_or(text);
    let code: &[u8] = if text.contains(&b' ') { b"" } else { b"ERR " };
    let end = text.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
    push_error(stack, &[code, &text[..end]].concat()).map(|()| 1)
}

fn status_reply(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let Some(text) = only_string(stack) else { return error_reply(stack) };
    push_tagged(stack, "ok", |stack| stack.push_bytes(text)).map(|()| 1)
}

fn sha1hex(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments != 1 {
        return raise(stack, "wrong number of arguments");
    }
    stack.push_bytes(&Digest::of(stack.bytes(1).unwrap_or_default()).0).map(|()| 1)
}

fn setresp(stack: &mut Stack<'_>) -> Fallible<c_int> {
    stack.context.version.set(match (stack.arguments, stack.optional_integer(1)) {
        (1, Ok(Some(2))) => RespVersion::Two,
        (1, Ok(Some(3))) => RespVersion::Three,
        (1, _) => return raise(stack, "RESP version must be 2 or 3."),
        _ => return raise(stack, "redis.setresp() requires one argument."),
    });
    Ok(0)
}

/// Every write is logged and replicated, whatever a script asks for.
fn set_repl(stack: &mut Stack<'_>) -> Fallible<c_int> {
    match (stack.arguments, stack.optional_integer(1)) {
        (1, Ok(Some(0..=3))) => Ok(0),
        (1, _) => {
            raise(stack, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
        }
        _ => raise(stack, "redis.set_repl() requires one argument."),
    }
}

fn log(stack: &mut Stack<'_>) -> Fallible<c_int> {
    if stack.arguments < 2 {
        return raise(stack, "redis.log() requires two arguments or more.");
    }
    let words = (2..=stack.arguments.min(MAX_LOGGED_WORDS + 1)).filter_map(|index| stack.bytes(index));
    let message = words.map(printable).collect::<Vec<_>>().join(" ");
    match stack.optional_integer(1) {
        Ok(Some(0 | 1)) => tracing::debug!("a script says: {message}"),
        Ok(Some(2)) => tracing::info!("a script says: {message}"),
        Ok(Some(3)) => tracing::warn!("a script says: {message}"),
        Ok(Some(_)) => return raise(stack, "Invalid log level."),
        _ => return raise(stack, "First argument must be a number (log level)."),
    }
    Ok(0)
}

fn acl_check_cmd(stack: &mut Stack<'_>) -> Fallible<c_int> {
    let context = stack.context;
    let (scratch, _) = &mut *context.scratch.borrow_mut();
    let mut host = context.host.get().ok_or("no script is running")?;
    // SAFETY: the host is lent for the whole run, and runs no Lua, so this is the only reference.
    let host = unsafe { host.as_mut() };
    let answer = words(stack, scratch).and_then(|(words, _)| host.permits(words, scratch));
    scratch.reset();
    match answer {
        Ok(is_permitted) => stack.push_boolean(is_permitted).map(|()| 1),
        Err(error) => raise(stack, &error.text),
    }
}

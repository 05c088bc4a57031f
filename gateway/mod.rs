//! The RESP gateway: Redis's words to [`Request`]s, and replies to RESP2 or RESP3.

mod commands;
mod forms;
mod inline;
mod keyword;
mod row;
mod scanner;
mod table;
mod writer;

use bumpalo::Bump;
pub use forms::RedisForm;
pub use inline::split_words;
pub use row::{Command, Extent, Flag, Keys, Keyword, Parser};
pub use scanner::Scanner;
pub use table::{COMMANDS, find_command};
pub(crate) use writer::last_digits;
pub use writer::{RespVersion, RespWriter};

use crate::protocol::{Error, ErrorCode, Request, printable};

/// The words of one request, its command first.
pub type Words<'a> = &'a [&'a [u8]];

/// The request that the words spell, and its place in [`COMMANDS`] if the command exists.
#[inline(always)]
pub fn parse<'a>(words: Words<'a>, scratch: &'a Bump) -> (Option<usize>, Result<&'a Request<'a>, Error>) {
    let Some(index) = words.first().and_then(|name| find_command(name)) else {
        return (None, Err(unknown(words)));
    };
    let command = &COMMANDS[index];
    if !command.accepts(words.len()) {
        return (Some(index), Err(Error::arity(command.name)));
    }
    let (Parser::Read(parse) | Parser::Write(parse) | Parser::Control(parse)) = command.parser;
    (Some(index), parse(command.name, &words[1..], scratch))
}

#[cold]
fn unknown(words: Words<'_>) -> Error {
    let name = words.first().copied().unwrap_or_default();
    // A web page can make a browser send commands in the body of an HTTP request.
    if name.eq_ignore_ascii_case(b"post")
        || name.get(..5).is_some_and(|start| start.eq_ignore_ascii_case(b"host:"))
    {
        return Error::protocol("this is not an HTTP server");
    }
    let mut arguments = String::new();
    for word in words.iter().skip(1) {
        let Some(room @ 1..) = 128usize.checked_sub(arguments.len()) else { break };
        arguments += &format!("'{}' ", printable(&word[..word.len().min(room)]));
    }
    let details = if arguments.is_empty() { "" } else { ", with args beginning with: " };
    Error::new(
        ErrorCode::UnknownCommand,
        format!("unknown command '{}'{details}{arguments}", printable(name)),
    )
}

//! Connections, scripts and watches.

use super::sets::order;
use super::{Arguments, Parsed};
use crate::protocol::{Control, Error, ErrorCode, Eval, parse_integer, printable};

pub fn hello(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let not_a_version = || Error::invalid("Protocol version is not an integer or out of range");
    let version = arguments.next().map(|word| parse_integer(word).ok_or_else(not_a_version)).transpose()?;
    if !matches!(version, None | Some(2 | 3)) {
        return Err(Error::new(ErrorCode::UnsupportedVersion, "unsupported protocol version"));
    }
    let (mut credentials, mut client_name) = (None, None);
    loop {
        if arguments.option("auth", 2) {
            credentials = Some([arguments.word()?, arguments.word()?]);
        } else if arguments.option("setname", 1) {
            client_name = arguments.next();
        } else if let Some(word) = arguments.next() {
            return Err(Error::invalid(format!("Syntax error in HELLO option '{}'", printable(word))));
        } else {
            return Ok(Control::Hello { version, credentials, client_name });
        }
    }
}

pub fn auth(arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    match arguments.rest {
        [password] => Ok(Control::Auth { user: b"", password }),
        [user, password] => Ok(Control::Auth { user, password }),
        _ => Err(Error::syntax()),
    }
}

pub fn ping(arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    match arguments.rest {
        [] => Ok(Control::Ping),
        [payload] => Ok(Control::Echo { payload }),
        _ => Err(Error::invalid(Error::arity("ping").text)),
    }
}

pub fn select(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    Ok(Control::Select { database: arguments.database()? })
}

/// Test tools clear a server with FUNCTION FLUSH. There are no functions, so like SELECT 0 it only replies OK.
pub fn function(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    if !arguments.flag("flush") {
        return Err(Error::invalid("functions are not supported: use EVAL"));
    }
    let _ = arguments.flag("sync") || arguments.flag("async");
    arguments.finish(Control::Select { database: 0 })
}

pub fn eval(mut arguments: Arguments<'_>, by_digest: bool, read_only: bool) -> Parsed<Control<'_>> {
    let script = arguments.word()?;
    let key_count =
        arguments.integer()?.try_into().map_err(|_| Error::invalid("Number of keys can't be negative"))?;
    let keys = arguments
        .take(key_count)
        .ok_or_else(|| Error::invalid("Number of keys can't be greater than number of args"))?;
    Ok(Control::Eval(Eval { script, by_digest, read_only, keys, arguments: arguments.rest }))
}

pub fn watch_top(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let (key, order) = (arguments.word()?, order(&mut arguments)?);
    Ok(Control::WatchTop { key, order, take: arguments.at_least(1, "count should be greater than 0")? })
}

//! Commands on keys of any type.

use super::sets::ConditionFlags;
use super::{Arguments, Parsed};
use crate::protocol::{Error, Read, TimeKind, Write, printable};

/// The cursor, the page size and the pattern. `own_option` takes what only one kind of scan knows.
pub fn scan_options<'a>(
    arguments: &mut Arguments<'a>,
    mut own_option: impl FnMut(&mut Arguments<'a>) -> Parsed<bool>,
) -> Parsed<(u64, u64, &'a [u8])> {
    let cursor = str::from_utf8(arguments.word()?).ok().and_then(|text| text.parse().ok());
    let cursor = cursor.ok_or_else(|| Error::invalid("invalid cursor"))?;
    let (mut page_size, mut pattern) = (10, &b"*"[..]);
    loop {
        if arguments.option("count", 1) {
            page_size =
                arguments.integer()?.try_into().ok().filter(|&size| size > 0).ok_or_else(Error::syntax)?;
        } else if arguments.option("match", 1) {
            pattern = arguments.word()?;
        } else if arguments.flag("novalues") {
            return Err(Error::invalid("NOVALUES option can only be used in HSCAN"));
        } else if !own_option(arguments)? {
            return arguments.finish((cursor, page_size, pattern));
        }
    }
}

pub fn scan(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let mut type_name = &b""[..];
    let (cursor, page_size, pattern) = scan_options(&mut arguments, |arguments| {
        let found = arguments.option("type", 1);
        if found {
            // In a request an empty name means any type; here it names a type that no key has.
            type_name = arguments.next().filter(|name| !name.is_empty()).unwrap_or(b"none");
        }
        Ok(found)
    })?;
    Ok(Read::ScanKeys { cursor, page_size, pattern, type_name })
}

pub fn rename(mut arguments: Arguments<'_>, if_absent: bool) -> Parsed<Write<'_>> {
    Ok(Write::Rename { key: arguments.word()?, destination: arguments.word()?, if_absent })
}

pub fn copy(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, destination, mut replace) = (arguments.word()?, arguments.word()?, false);
    loop {
        if arguments.flag("replace") {
            replace = true;
        } else if !arguments.option("db", 1) {
            return arguments.finish(Write::Copy { key, destination, replace });
        } else if arguments.database()? != 0 {
            return Err(Error::invalid("DB index is out of range"));
        }
    }
}

pub fn flush(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let _ = arguments.flag("sync") || arguments.flag("async");
    arguments.finish(Write::Flush)
}

pub fn expire(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Write<'_>> {
    let mut time = Arguments { rest: &arguments.rest[1..], ..arguments };
    let (key, _, mut flags) = (arguments.word()?, arguments.word()?, ConditionFlags::default());
    while !arguments.rest.is_empty() && flags.take(&mut arguments) {}
    if let Some(word) = arguments.next() {
        return Err(Error::invalid(format!("Unsupported option {}", printable(word))));
    }
    let condition = flags.condition().ok_or_else(|| {
        Error::invalid(if flags.nx {
            "NX and XX, GT or LT options at the same time are not compatible"
        } else {
            "GT and LT options at the same time are not compatible"
        })
    })?;
    Ok(Write::Expire { key, time: time.integer()?, time_kind, condition })
}

pub fn ttl(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Read<'_>> {
    Ok(Read::Ttl { key: arguments.word()?, time_kind })
}

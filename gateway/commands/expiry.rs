//! The expiry of members. Syntax and errors follow Redis's HEXPIRE family, with members in place of fields.

use super::{Arguments, Parsed};
use crate::gateway::Words;
use crate::gateway::row::{Command, ONE, command, reads, writes};
use crate::protocol::TimeKind::{AtMilliseconds, AtSeconds, InMilliseconds, InSeconds};
use crate::protocol::{Condition, Error, Read, TimeKind, Write, printable};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zexpire", -6, ONE, writes!(|a| expire(a, InSeconds)),
        ["sorted-set", "key seconds [NX|XX|GT|LT] MEMBERS nummembers member [member ...]", "Makes members expire after some seconds."]),
    command("zpexpire", -6, ONE, writes!(|a| expire(a, InMilliseconds)),
        ["sorted-set", "key milliseconds [NX|XX|GT|LT] MEMBERS nummembers member [member ...]", "Makes members expire after some milliseconds."]),
    command("zexpireat", -6, ONE, writes!(|a| expire(a, AtSeconds)),
        ["sorted-set", "key unix-seconds [NX|XX|GT|LT] MEMBERS nummembers member [member ...]", "Makes members expire at a time in seconds."]),
    command("zpexpireat", -6, ONE, writes!(|a| expire(a, AtMilliseconds)),
        ["sorted-set", "key unix-milliseconds [NX|XX|GT|LT] MEMBERS nummembers member [member ...]", "Makes members expire at a time in milliseconds."]),
    command("zttl", -5, ONE, reads!(|a| ttl(a, InSeconds)),
        ["sorted-set", "key MEMBERS nummembers member [member ...]", "Gets the seconds that members have left."]),
    command("zpttl", -5, ONE, reads!(|a| ttl(a, InMilliseconds)),
        ["sorted-set", "key MEMBERS nummembers member [member ...]", "Gets the milliseconds that members have left."]),
    command("zexpiretime", -5, ONE, reads!(|a| ttl(a, AtSeconds)),
        ["sorted-set", "key MEMBERS nummembers member [member ...]", "Gets members' expiries in Unix seconds."]),
    command("zpexpiretime", -5, ONE, reads!(|a| ttl(a, AtMilliseconds)),
        ["sorted-set", "key MEMBERS nummembers member [member ...]", "Gets members' expiries in Unix milliseconds."]),
    command("zpersist", -5, ONE, writes!(persist),
        ["sorted-set", "key MEMBERS nummembers member [member ...]", "Removes members' expiries."]),
];

pub const CONDITIONS: [(&str, Condition); 4] = [
    ("nx", Condition::IfAbsent),
    ("xx", Condition::IfPresent),
    ("gt", Condition::IfGreater),
    ("lt", Condition::IfLess),
];

/// The rest of a request: a counted list of members, with one of `conditions` before or after it.
pub fn members_and_condition<'a>(
    mut arguments: Arguments<'a>,
    conditions: &[(&str, Condition)],
) -> Parsed<(Words<'a>, Condition)> {
    let (mut members, mut condition, mut has_conflict) = (None, None, false);
    loop {
        if let Some(new) = arguments.choice(conditions) {
            has_conflict |= condition.replace(new).is_some_and(|old| old != new);
        } else if arguments.flag("members") {
            if members.is_some() {
                return Err(Error::invalid("MEMBERS keyword specified multiple times"));
            }
            if arguments.rest.len() < 2 {
                return Err(Error::invalid("MEMBERS requires at least nummembers and one member argument"));
            }
            let count = arguments.at_least(1, "Parameter `numMembers` should be greater than 0")?;
            members = Some(arguments.take(count).ok_or_else(|| Error::invalid("wrong number of arguments"))?);
        } else if let Some(word) = arguments.next() {
            return Err(Error::invalid(format!("unknown argument: {}", printable(word))));
        } else {
            let members = members.ok_or_else(|| Error::invalid("missing MEMBERS argument"))?;
            if has_conflict {
                return Err(Error::invalid("Multiple condition flags specified"));
            }
            return Ok((members, condition.unwrap_or_default()));
        }
    }
}

/// The rest of a request that has no options.
fn members(mut arguments: Arguments<'_>) -> Parsed<Words<'_>> {
    if !arguments.flag("members") {
        return Err(Error::invalid("Mandatory argument MEMBERS is missing or not at the right position"));
    }
    if arguments.at_least(1, "Number of members must be a positive integer")? != arguments.rest.len() as u64 {
        return Err(Error::invalid("The `nummembers` parameter must match the number of arguments"));
    }
    Ok(arguments.rest)
}

fn expire(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Write<'_>> {
    let (key, time) = (arguments.word()?, arguments.integer()?);
    let (members, condition) = members_and_condition(arguments, &CONDITIONS)?;
    Ok(Write::ExpireMembers { key, members, time, time_kind, condition })
}

fn ttl(mut arguments: Arguments<'_>, time_kind: TimeKind) -> Parsed<Read<'_>> {
    Ok(Read::MemberTtls { key: arguments.word()?, members: members(arguments)?, time_kind })
}

fn persist(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    Ok(Write::PersistMembers { key: arguments.word()?, members: members(arguments)? })
}

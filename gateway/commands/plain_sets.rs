//! Plain sets.

use super::keys::scan_options;
use super::{Arguments, Parsed};
use crate::gateway::row::{ALL, Command, Keys, ONE, TWO, command, reads, writes};
use crate::protocol::Operation::{Difference, Intersection, Union};
use crate::protocol::{Error, Operation, Read, Write};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("sadd", -3, ONE, writes!(|a| Ok(Write::AddMembers { key: a.rest[0], members: &a.rest[1..] })),
        ["set", "key member [member ...]", "Adds members to a plain set."]),
    command("srem", -3, ONE, writes!(|a| Ok(Write::RemoveMembers { key: a.rest[0], members: &a.rest[1..] })),
        ["set", "key member [member ...]", "Removes members."]),
    command("scard", 2, ONE, reads!(|a| Ok(Read::MemberCount { key: a.rest[0] })),
        ["set", "key", "Counts the members."]),
    command("sismember", 3, ONE, reads!(|a| Ok(Read::HasMember { key: a.rest[0], member: a.rest[1] })),
        ["set", "key member", "Tells whether the set has a member."]),
    command("smismember", -3, ONE, reads!(|a| Ok(Read::HasMembers { key: a.rest[0], members: &a.rest[1..] })),
        ["set", "key member [member ...]", "Tells which of some members the set has."]),
    command("smembers", 2, ONE, reads!(|a| Ok(Read::AllMembers { key: a.rest[0] })),
        ["set", "key", "Gets every member."]),
    command("sscan", -3, ONE, reads!(sscan),
        ["set", "key cursor [MATCH pattern] [COUNT count]", "Visits a plain set page by page."]),
    command("spop", -2, ONE, writes!(spop),
        ["set", "key [count]", "Takes members at random."]),
    command("srandmember", -2, ONE, reads!(srandmember),
        ["set", "key [count]", "Picks members at random."]),
    command("smove", 4, TWO, writes!(|a| Ok(Write::MoveMember { key: a.rest[0], destination: a.rest[1], member: a.rest[2] })),
        ["set", "source destination member", "Moves a member to another plain set."]),
    command("sunion", -2, ALL, reads!(|a| Ok(Read::CombineMembers { operation: Union, keys: a.rest })),
        ["set", "key [key ...]", "Reads the union of plain sets."]),
    command("sunionstore", -3, ALL, writes!(|a| store(a, Union)),
        ["set", "destination key [key ...]", "Stores the union of plain sets."]),
    command("sinter", -2, ALL, reads!(|a| Ok(Read::CombineMembers { operation: Intersection, keys: a.rest })),
        ["set", "key [key ...]", "Reads the intersection of plain sets."]),
    command("sinterstore", -3, ALL, writes!(|a| store(a, Intersection)),
        ["set", "destination key [key ...]", "Stores the intersection of plain sets."]),
    command("sdiff", -2, ALL, reads!(|a| Ok(Read::CombineMembers { operation: Difference, keys: a.rest })),
        ["set", "key [key ...]", "Reads what only the first plain set holds."]),
    command("sdiffstore", -3, ALL, writes!(|a| store(a, Difference)),
        ["set", "destination key [key ...]", "Stores what only the first plain set holds."]),
    command("sintercard", -3, Keys::counted_at(1), reads!(sintercard),
        ["set", "numkeys key [key ...] [LIMIT limit]", "Counts the intersection of plain sets."]),
];

fn sscan(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let key = arguments.word()?;
    let (cursor, page_size, pattern) = scan_options(&mut arguments, |_| Ok(false))?;
    Ok(Read::ScanMembers { key, cursor, page_size, pattern })
}

fn spop(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let take = if arguments.rest.len() == 1 { Some(arguments.count()?) } else { None };
    arguments.finish(Write::PopMembers { key, take })
}

fn srandmember(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let key = arguments.word()?;
    let take = if arguments.rest.len() == 1 { Some(arguments.signed_count()?) } else { None };
    arguments.finish(Read::SampleMembers { key, take })
}

fn store(mut arguments: Arguments<'_>, operation: Operation) -> Parsed<Write<'_>> {
    Ok(Write::StoreMembers { destination: arguments.word()?, operation, keys: arguments.rest })
}

fn sintercard(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let key_count = arguments.at_least(1, "numkeys should be greater than 0")?;
    let too_many = || Error::invalid("Number of keys can't be greater than number of args");
    let keys = arguments.take(key_count).ok_or_else(too_many)?;
    Ok(Read::CommonMemberCount { keys, stop_at: super::combine::stop_at(arguments)? })
}

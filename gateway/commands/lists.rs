//! Lists.

use super::pop::{MultiPop, keys_and_timeout, multi_pop, timeout_ms};
use super::{Arguments, Parsed};
use crate::gateway::row::{ALL_BUT_LAST, Command, Flag, Keys, ONE, TWO, command, reads, writes};
use crate::protocol::Side::{Left, Right};
use crate::protocol::{Error, Read, Side, Write};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("lpush", -3, ONE, writes!(|a| push(a, Left, false)),
        ["list", "key element [element ...]", "Adds elements at the head of a list."]),
    command("lpushx", -3, ONE, writes!(|a| push(a, Left, true)),
        ["list", "key element [element ...]", "Adds elements at the head of a list that exists."]),
    command("lpop", -2, ONE, writes!(|a| pop(a, Left)),
        ["list", "key [count]", "Takes elements from the head."]),
    command("blpop", -3, ALL_BUT_LAST, writes!(|a| blocking_pop(a, Left)),
        ["list", "key [key ...] timeout", "Takes an element from the head, waiting for one if need be."])
        .with(&[Flag::Blocking]),
    command("rpush", -3, ONE, writes!(|a| push(a, Right, false)),
        ["list", "key element [element ...]", "Adds elements at the tail of a list."]),
    command("rpushx", -3, ONE, writes!(|a| push(a, Right, true)),
        ["list", "key element [element ...]", "Adds elements at the tail of a list that exists."]),
    command("rpop", -2, ONE, writes!(|a| pop(a, Right)),
        ["list", "key [count]", "Takes elements from the tail."]),
    command("brpop", -3, ALL_BUT_LAST, writes!(|a| blocking_pop(a, Right)),
        ["list", "key [key ...] timeout", "Takes an element from the tail, waiting for one if need be."])
        .with(&[Flag::Blocking]),
    command("lmpop", -4, Keys::counted_at(1), writes!(|a| lmpop(a, false)),
        ["list", "numkeys key [key ...] LEFT|RIGHT [COUNT count]", "Takes elements from the first list that has any."]),
    command("blmpop", -5, Keys::counted_at(2), writes!(|a| lmpop(a, true)),
        ["list", "timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]", "Takes elements from the first list that has any, waiting if need be."])
        .with(&[Flag::Blocking]),
    command("lmove", 5, TWO, writes!(|a| lmove(a, None)),
        ["list", "source destination LEFT|RIGHT LEFT|RIGHT", "Moves an element from one end of a list to an end of another."]),
    command("blmove", 6, TWO, writes!(|a| lmove(a, None)),
        ["list", "source destination LEFT|RIGHT LEFT|RIGHT timeout", "Moves an element between lists, waiting for one if need be."])
        .with(&[Flag::Blocking]),
    command("rpoplpush", 3, TWO, writes!(|a| lmove(a, Some((Right, Left)))),
        ["list", "source destination", "Moves the tail of a list to the head of another."]),
    command("brpoplpush", 4, TWO, writes!(|a| lmove(a, Some((Right, Left)))),
        ["list", "source destination timeout", "Moves the tail of a list to the head of another, waiting if need be."])
        .with(&[Flag::Blocking]),
    command("llen", 2, ONE, reads!(|a| Ok(Read::ListLength { key: a.rest[0] })),
        ["list", "key", "Counts the elements."]),
    command("lrange", 4, ONE, reads!(|mut a| Ok(Read::Elements { key: a.word()?, start: a.integer()?, stop: a.integer()? })),
        ["list", "key start stop", "Reads a range of elements."]),
    command("lindex", 3, ONE, reads!(|mut a| Ok(Read::Element { key: a.word()?, place: a.integer()? })),
        ["list", "key index", "Gets an element."]),
    command("lset", 4, ONE, writes!(|mut a| Ok(Write::ReplaceElement { key: a.word()?, place: a.integer()?, element: a.word()? })),
        ["list", "key index element", "Replaces an element."]),
    command("linsert", 5, ONE, writes!(linsert),
        ["list", "key BEFORE|AFTER pivot element", "Adds an element beside another."]),
    command("lrem", 4, ONE, writes!(|mut a| Ok(Write::RemoveElements { key: a.word()?, take: a.signed_count()?, element: a.word()? })),
        ["list", "key count element", "Removes elements that equal a given one."]),
    command("ltrim", 4, ONE, writes!(|mut a| Ok(Write::KeepElements { key: a.word()?, start: a.integer()?, stop: a.integer()? })),
        ["list", "key start stop", "Keeps only a range of elements."]),
    command("lpos", -3, ONE, reads!(lpos),
        ["list", "key element [RANK rank] [COUNT count] [MAXLEN length]", "Finds the indexes of an element."]),
];

fn side(arguments: &mut Arguments<'_>) -> Parsed<Side> {
    arguments.choice(&[("left", Left), ("right", Right)]).ok_or_else(Error::syntax)
}

#[inline(always)]
fn push(mut arguments: Arguments<'_>, side: Side, if_present: bool) -> Parsed<Write<'_>> {
    Ok(Write::PushElements { key: arguments.word()?, side, elements: arguments.rest, if_present })
}

#[inline(always)]
fn pop(mut arguments: Arguments<'_>, side: Side) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let take = match arguments.rest {
        [] => None,
        [_] => Some(arguments.count()?),
        _ => return Err(arguments.wrong_count()),
    };
    Ok(Write::PopElements { key, side, take })
}

fn blocking_pop(arguments: Arguments<'_>, side: Side) -> Parsed<Write<'_>> {
    let (keys, block_ms) = keys_and_timeout(arguments)?;
    Ok(Write::PopFirstList { keys, side, take: None, block_ms })
}

fn lmpop(arguments: Arguments<'_>, blocks: bool) -> Parsed<Write<'_>> {
    let MultiPop { keys, end, take, block_ms } = multi_pop(arguments, blocks, side)?;
    Ok(Write::PopFirstList { keys, side: end, take, block_ms })
}

/// Serves the blocking forms too: their arity leaves one more word, the timeout.
fn lmove(mut arguments: Arguments<'_>, sides: Option<(Side, Side)>) -> Parsed<Write<'_>> {
    let (key, destination) = (arguments.word()?, arguments.word()?);
    let (from_side, to_side) = match sides {
        Some(sides) => sides,
        None => (side(&mut arguments)?, side(&mut arguments)?),
    };
    let block_ms = arguments.next().map(timeout_ms).transpose()?;
    Ok(Write::MoveElement { key, destination, from_side, to_side, block_ms })
}

fn linsert(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let side = arguments.choice(&[("before", Left), ("after", Right)]).ok_or_else(Error::syntax)?;
    Ok(Write::InsertElement { key, side, pivot: arguments.word()?, element: arguments.word()? })
}

fn lpos(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, element) = (arguments.word()?, arguments.word()?);
    let (mut rank, mut take, mut search_at_most) = (1, None, 0);
    // The engine refuses a rank of 0. As in Redis, that error comes before any about later options.
    while rank != 0 && !arguments.rest.is_empty() {
        if arguments.option("rank", 1) {
            rank = arguments.signed_count()?;
        } else if arguments.option("count", 1) {
            take = Some(arguments.at_least(0, "COUNT can't be negative")?);
        } else if arguments.option("maxlen", 1) {
            search_at_most = arguments.at_least(0, "MAXLEN can't be negative")?;
        } else {
            return Err(Error::syntax());
        }
    }
    Ok(Read::FindElements { key, element, rank, take, search_at_most })
}

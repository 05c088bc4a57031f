//! Pops and leases, blocking or not.

use super::range::score_range;
use super::{Arguments, Parsed, Words};
use crate::gateway::row::{ALL_BUT_LAST, Command, Flag, Keys, ONE, command, writes};
use crate::protocol::{End, Error, Score, Write, parse_integer};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zpopmin", -2, ONE, writes!(|a| zpop(a, End::Lowest)),
        ["sorted-set", "key [count]", "Takes the lowest entries."]),
    command("zpopmax", -2, ONE, writes!(|a| zpop(a, End::Highest)),
        ["sorted-set", "key [count]", "Takes the highest entries."]),
    command("zmpop", -4, Keys::counted_at(1), writes!(|a| zmpop(a, false)),
        ["sorted-set", "numkeys key [key ...] MIN|MAX [COUNT count]", "Takes entries from the first set that has any."]),
    command("bzpopmin", -3, ALL_BUT_LAST, writes!(|a| bzpop(a, End::Lowest)),
        ["sorted-set", "key [key ...] timeout", "Takes the lowest entry, waiting for one if need be."])
        .with(&[Flag::Blocking]),
    command("bzpopmax", -3, ALL_BUT_LAST, writes!(|a| bzpop(a, End::Highest)),
        ["sorted-set", "key [key ...] timeout", "Takes the highest entry, waiting for one if need be."])
        .with(&[Flag::Blocking]),
    command("bzmpop", -5, Keys::counted_at(2), writes!(|a| zmpop(a, true)),
        ["sorted-set", "timeout numkeys key [key ...] MIN|MAX [COUNT count]", "Takes entries from the first set that has any, waiting if need be."])
        .with(&[Flag::Blocking]),
    command("zl.pop", -5, ONE, writes!(by_score),
        ["sorted-set", "key MIN|MAX min max [COUNT count]", "Takes entries from one end of a score range."]),
    command("zl.popdue", -2, ONE, writes!(due),
        ["sorted-set", "key [COUNT count] [LEASE ms] [BLOCK ms]", "Takes or leases entries whose time has come."])
        .with(&[Flag::Blocking]),
    command("zl.lease", -3, ONE, writes!(lease),
        ["sorted-set", "key ms [COUNT count] [BLOCK ms]", "Leases entries whose time has come, each with a token."])
        .with(&[Flag::Blocking]),
    command("zl.ack", 4, ONE, writes!(|a| Ok(Write::Acknowledge { key: a.rest[0], member: a.rest[1], token: token(a.rest[2]) })),
        ["sorted-set", "key member token", "Removes a member if its token is current."]),
    command("zl.retry", 5, ONE, writes!(retry),
        ["sorted-set", "key member token ms", "Makes a member due later if its token is current."]),
];

const LEASE_COMPLAINT: &str = "lease should be greater than 0";

pub fn end(arguments: &mut Arguments<'_>) -> Parsed<End> {
    arguments.choice(&[("min", End::Lowest), ("max", End::Highest)]).ok_or_else(Error::syntax)
}

/// Parses seconds to milliseconds. It rounds up, because a timeout of 0 would wait for ever.
pub fn timeout_ms(word: &[u8]) -> Parsed<u64> {
    let seconds =
        Score::parse(word).or_else(|| Score::parse_saturating(word).filter(|&huge| huge != Score::ZERO));
    let hexadecimal = || u64::from_str_radix(str::from_utf8(word).ok()?.strip_prefix("0x")?, 16).ok();
    let seconds = seconds
        .or_else(|| Score::new(hexadecimal()? as f64))
        .ok_or_else(|| Error::invalid("timeout is not a float or out of range"))?;
    match (seconds.get() * 1000.0).ceil() {
        ..0.0 => Err(Error::invalid("timeout is negative")),
        ms if ms < 9e18 => Ok(ms as u64),
        _ => Err(Error::invalid("timeout is out of range")),
    }
}

#[inline(always)]
fn zpop(mut arguments: Arguments<'_>, end: End) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let take = if arguments.rest.len() == 1 { Some(arguments.count()?) } else { None };
    arguments.finish(Write::Pop { key, end, take })
}

/// The keys of a blocking pop, and the timeout after them.
pub fn keys_and_timeout(mut arguments: Arguments<'_>) -> Parsed<(Words<'_>, Option<u64>)> {
    let timeout = arguments.rest.split_off_last().ok_or_else(Error::syntax)?;
    Ok((arguments.rest, Some(timeout_ms(timeout)?)))
}

fn bzpop(arguments: Arguments<'_>, end: End) -> Parsed<Write<'_>> {
    let (keys, block_ms) = keys_and_timeout(arguments)?;
    Ok(Write::PopFirst { keys, end, take: None, block_ms })
}

/// The arguments of a pop from the first of several keys.
pub struct MultiPop<'a, E> {
    pub keys: Words<'a>,
    pub end: E,
    pub take: Option<u64>,
    pub block_ms: Option<u64>,
}

pub fn multi_pop<'a, E>(
    mut arguments: Arguments<'a>,
    blocks: bool,
    end: fn(&mut Arguments<'_>) -> Parsed<E>,
) -> Parsed<MultiPop<'a, E>> {
    let timeout = if blocks { arguments.next() } else { None };
    let key_count = arguments.at_least(1, "numkeys should be greater than 0")?;
    let (keys, end) = (arguments.take(key_count).ok_or_else(Error::syntax)?, end(&mut arguments)?);
    let take = if arguments.option("count", 1) { arguments.positive_count()? } else { 1 };
    arguments.finish(())?;
    Ok(MultiPop { keys, end, take: Some(take), block_ms: timeout.map(timeout_ms).transpose()? })
}

fn zmpop(arguments: Arguments<'_>, blocks: bool) -> Parsed<Write<'_>> {
    let MultiPop { keys, end, take, block_ms } = multi_pop(arguments, blocks, end)?;
    Ok(Write::PopFirst { keys, end, take, block_ms })
}

fn by_score(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, end) = (arguments.word()?, end(&mut arguments)?);
    let range = score_range(arguments.word()?, arguments.word()?)?;
    let take = if arguments.option("count", 1) { arguments.count()? } else { 1 };
    arguments.finish(Write::PopByScore { key, end, range, take })
}

fn due(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, mut lease_ms) = (arguments.word()?, None);
    let (take, block_ms) = due_options(arguments, Some(&mut lease_ms))?;
    Ok(Write::PopDue { key, take, lease_ms, block_ms })
}

fn lease(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, lease_ms) = (arguments.word()?, arguments.at_least(1, LEASE_COMPLAINT)?);
    let (take, block_ms) = due_options(arguments, None)?;
    Ok(Write::Lease { key, lease_ms, take, block_ms })
}

/// Parses COUNT and BLOCK. LEASE is accepted only if `lease_ms` is given.
fn due_options(
    mut arguments: Arguments<'_>,
    mut lease_ms: Option<&mut Option<u64>>,
) -> Parsed<(u64, Option<u64>)> {
    let (mut take, mut block_ms) = (1, None);
    loop {
        if arguments.option("count", 1) {
            take = arguments.positive_count()?;
        } else if arguments.option("block", 1) {
            block_ms = Some(arguments.at_least(0, "timeout is not an integer or out of range")?);
        } else if let Some(lease_ms) = lease_ms.as_mut().filter(|_| arguments.option("lease", 1)) {
            **lease_ms = Some(arguments.at_least(1, LEASE_COMPLAINT)?);
        } else {
            return arguments.finish((take, block_ms));
        }
    }
}

fn retry(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, member, token) = (arguments.word()?, arguments.word()?, token(arguments.word()?));
    Ok(Write::Retry {
        key,
        member,
        token,
        delay_ms: arguments.at_least(0, "delay is not an integer or out of range")?,
    })
}

/// Tokens are opaque to clients, so a malformed one is not an error. It becomes 0, which is never current.
fn token(word: &[u8]) -> u64 {
    parse_integer(word).map_or(0, i64::cast_unsigned)
}

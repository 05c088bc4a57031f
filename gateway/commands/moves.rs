//! Moving entries between sorted sets.

use super::expiry::{CONDITIONS, members_and_condition};
use super::pop::{end, timeout_ms};
use super::range::score_range;
use super::{Arguments, Parsed};
use crate::gateway::row::{Command, Flag, TWO, command, writes};
use crate::protocol::Write;

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zmove", -4, TWO, writes!(zmove),
        ["sorted-set", "source destination MIN|MAX|BYSCORE min max [COUNT count]", "Moves entries from one end or a score range to another set."]),
    command("bzmove", -5, TWO, writes!(bzmove),
        ["sorted-set", "source destination MIN|MAX timeout [COUNT count]", "Moves entries from one end to another set, waiting for one if need be."])
        .with(&[Flag::Blocking]),
    command("zmovemember", -6, TWO, writes!(zmovemember),
        ["sorted-set", "source destination [NX|XX] MEMBERS nummembers member [member ...]", "Moves members to another set."]),
];

fn zmove(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, destination) = (arguments.word()?, arguments.word()?);
    if arguments.option("byscore", 2) {
        let range = score_range(arguments.word()?, arguments.word()?)?;
        let take = if arguments.option("count", 1) { arguments.count()? } else { u64::MAX };
        return arguments.finish(Write::MoveByScore { key, destination, range, take });
    }
    let end = end(&mut arguments)?;
    let take = if arguments.option("count", 1) { arguments.count()? } else { 1 };
    arguments.finish(Write::Move { key, destination, end, take, block_ms: None })
}

fn bzmove(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, destination, end) = (arguments.word()?, arguments.word()?, end(&mut arguments)?);
    let block_ms = Some(timeout_ms(arguments.word()?)?);
    let take = if arguments.option("count", 1) { arguments.positive_count()? } else { 1 };
    arguments.finish(Write::Move { key, destination, end, take, block_ms })
}

fn zmovemember(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, destination) = (arguments.word()?, arguments.word()?);
    let (members, condition) = members_and_condition(arguments, &CONDITIONS[..2])?;
    Ok(Write::MoveMembers { key, destination, members, condition })
}

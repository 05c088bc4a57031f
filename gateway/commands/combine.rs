//! Unions, intersections and differences.

use super::range::limit;
use super::{Arguments, Parsed, Words};
use crate::gateway::row::{Command, Keys, STORE, command, reads, writes};
use crate::protocol::Operation::{Difference, Intersection, Union};
use crate::protocol::{Aggregate, Combination, Error, Limit, Operation, Order, Read, Score, Source, Write};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zunion", -3, Keys::counted_at(1), reads!(|a| read(a, Union)),
        ["sorted-set", "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [REV] [LIMIT offset count] [WITHSCORES]", "Reads the union of sets."]),
    command("zinter", -3, Keys::counted_at(1), reads!(|a| read(a, Intersection)),
        ["sorted-set", "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [REV] [LIMIT offset count] [WITHSCORES]", "Reads the intersection of sets."]),
    command("zdiff", -3, Keys::counted_at(1), reads!(|a| read(a, Difference)),
        ["sorted-set", "numkeys key [key ...] [REV] [LIMIT offset count] [WITHSCORES]", "Reads what only the first set holds."]),
    command("zunionstore", -4, STORE, writes!(|a| store(a, Union)),
        ["sorted-set", "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]", "Stores the union of sets."]),
    command("zinterstore", -4, STORE, writes!(|a| store(a, Intersection)),
        ["sorted-set", "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]", "Stores the intersection of sets."]),
    command("zdiffstore", -4, STORE, writes!(|a| store(a, Difference)),
        ["sorted-set", "destination numkeys key [key ...]", "Stores what only the first set holds."]),
    command("zintercard", -3, Keys::counted_at(1), reads!(zintercard),
        ["sorted-set", "numkeys key [key ...] [LIMIT limit]", "Counts the intersection of sets."]),
];

const AGGREGATES: [(&str, Aggregate); 4] =
    [("sum", Aggregate::Sum), ("min", Aggregate::Min), ("max", Aggregate::Max), ("count", Aggregate::Count)];

fn counted_keys<'a>(arguments: &mut Arguments<'a>) -> Parsed<Words<'a>> {
    match arguments.integer()? {
        ..1 => {
            Err(Error::invalid(format!("at least 1 input key is needed for '{}' command", arguments.command)))
        }
        count => arguments.take(count as u64).ok_or_else(Error::syntax),
    }
}

/// Which part of a result is read, and how.
#[derive(Default)]
struct View {
    order: Order,
    limit: Limit,
    with_scores: bool,
}

fn combination<'a>(
    arguments: &mut Arguments<'a>,
    operation: Operation,
    stores: bool,
) -> Parsed<(Combination<'a>, View)> {
    let keys = counted_keys(arguments)?;
    let sources =
        arguments.scratch.alloc_slice_fill_iter(keys.iter().map(|&key| Source { key, weight: Score::ONE }));
    let (weighs, mut aggregate, mut view) =
        (operation != Operation::Difference, Aggregate::Sum, View::default());
    loop {
        if weighs && arguments.option("weights", keys.len()) {
            for source in &mut *sources {
                source.weight = Score::parse(arguments.word()?)
                    .ok_or_else(|| Error::invalid("weight value is not a float"))?;
            }
        } else if weighs && arguments.option("aggregate", 1) {
            aggregate = arguments.choice(&AGGREGATES).ok_or_else(Error::syntax)?;
        } else if !stores && arguments.flag("withscores") {
            view.with_scores = true;
        } else if !stores && arguments.flag("rev") {
            view.order = Order::Descending;
        } else if !stores && arguments.option("limit", 2) {
            view.limit = limit(arguments.integer()?, arguments.integer()?);
        } else {
            return arguments.finish((Combination { operation, aggregate, sources }, view));
        }
    }
}

fn read(mut arguments: Arguments<'_>, operation: Operation) -> Parsed<Read<'_>> {
    let (combination, View { order, limit, with_scores }) = combination(&mut arguments, operation, false)?;
    if (order, limit) == Default::default() {
        return Ok(Read::Combine { combination, with_scores });
    }
    Ok(Read::CombinePage { combination, order, limit, with_scores })
}

fn store(mut arguments: Arguments<'_>, operation: Operation) -> Parsed<Write<'_>> {
    Ok(Write::StoreCombination {
        destination: arguments.word()?,
        combination: combination(&mut arguments, operation, true)?.0,
    })
}

fn zintercard(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::IntersectionSize { keys: counted_keys(&mut arguments)?, stop_at: stop_at(arguments)? })
}

/// The LIMIT of counting an intersection, or 0.
pub fn stop_at(mut arguments: Arguments<'_>) -> Parsed<u64> {
    let mut stop_at = 0;
    while arguments.option("limit", 1) {
        stop_at = arguments.at_least(0, "LIMIT can't be negative")?;
    }
    arguments.finish(stop_at)
}

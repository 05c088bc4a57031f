//! The commands of an order book.

use super::pop::end;
use super::sorted_sets::order;
use super::{Arguments, Parsed};
use crate::gateway::row::{Command, Extent, Keys, Keyword, ONE, command, reads, writes};
use crate::protocol::{Error, Read, Write};

const REST: Keyword = Keyword { text: "REST", from: 5, extent: Extent::Next };

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zl.levels", 4, ONE, reads!(levels),
        ["sorted-set", "key ASC|DESC count", "Counts the entries and sums the values at each of the first scores."]),
    command("zl.take", -5, Keys { after_keyword: Some(REST), ..ONE }, writes!(take),
        ["sorted-set", "key MIN|MAX limit quantity [ALL] [REST other member] [INT64]", "Takes a quantity from the values at one end, and can add the rest to another set."]),
];

fn levels(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Levels { key: arguments.word()?, order: order(&mut arguments)?, take: arguments.count()? })
}

fn take(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, end, limit) = (arguments.word()?, end(&mut arguments)?, arguments.score()?);
    let quantity = arguments.at_least(1, "quantity is not a whole number from 1 to 2^53")?;
    let (mut all_or_nothing, mut rest, mut integers) = (false, None, false);
    while !arguments.rest.is_empty() {
        if rest.is_none() && arguments.option("rest", 2) {
            rest = Some((arguments.word()?, arguments.word()?));
        } else if arguments.flag("int64") {
            integers = true;
        } else if arguments.flag("all") {
            all_or_nothing = true;
        } else {
            return Err(Error::syntax());
        }
    }
    match rest {
        None => Ok(Write::Fill { key, end, limit, quantity, all_or_nothing }),
        Some(_) if all_or_nothing => {
            Err(Error::invalid("ALL and REST options at the same time are not compatible"))
        }
        Some((other, member)) => Ok(Write::FillOrRest { key, end, limit, quantity, other, member, integers }),
    }
}

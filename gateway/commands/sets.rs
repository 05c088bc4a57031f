//! Commands on the members of one sorted set.

use super::range::score_range;
use super::{Arguments, Parsed, keys, score};
use crate::gateway::row::{Command, ONE, command, reads, writes};
use crate::protocol::Order::{Ascending, Descending};
use crate::protocol::{Condition, End, Entry, Error, Order, Read, Write};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zadd", -4, ONE, writes!(zadd),
        ["sorted-set", "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Adds members or changes their scores."]),
    command("zincrby", 4, ONE, writes!(zincrby),
        ["sorted-set", "key increment member", "Adds to a member's score."]),
    command("zrem", -3, ONE, writes!(zrem),
        ["sorted-set", "key member [member ...]", "Removes members."]),
    command("zcard", 2, ONE, reads!(|a| Ok(Read::Card { key: a.rest[0] })),
        ["sorted-set", "key", "Counts the members."]),
    command("zscore", 3, ONE, reads!(zscore),
        ["sorted-set", "key member", "Gets a member's score."]),
    command("zmscore", -3, ONE, reads!(zmscore),
        ["sorted-set", "key member [member ...]", "Gets several members' scores."]),
    command("zrank", -3, ONE, reads!(|a| zrank(a, Ascending)),
        ["sorted-set", "key member [WITHSCORE]", "Gets a member's rank, lowest score first."]),
    command("zrevrank", -3, ONE, reads!(|a| zrank(a, Descending)),
        ["sorted-set", "key member [WITHSCORE]", "Gets a member's rank, highest score first."]),
    command("zrandmember", -2, ONE, reads!(zrandmember),
        ["sorted-set", "key [count [WITHSCORES]]", "Picks members at random."]),
    command("zscan", -3, ONE, reads!(zscan),
        ["sorted-set", "key cursor [MATCH pattern] [COUNT count] [NOSCORES]", "Visits the members page by page."]),
    command("goblin.zwindow", 6, ONE, writes!(window),
        ["sorted-set", "key now window limit member", "Admits a member to a sliding window if there is room."]),
    command("goblin.memory", 2, ONE, reads!(|a| Ok(Read::SortedSetMemory { key: a.rest[0] })),
        ["sorted-set", "key", "Reports what a set has allocated."]),
    command("goblin.optimize", -2, ONE, writes!(optimize),
        ["sorted-set", "key [density]", "Repacks a set now."]),
    command("zl.rank", -4, ONE, reads!(standings),
        ["sorted-set", "key ASC|DESC member [member ...]", "Gets positions, tie-aware ranks and scores."]),
    command("zl.around", 6, ONE, reads!(around),
        ["sorted-set", "key ASC|DESC member before after", "Reads a member and its neighbours."]),
    command("zl.addcapped", -6, ONE, writes!(add_capped),
        ["sorted-set", "key HIGHEST|LOWEST cap [NX|XX] [GT|LT] score member [score member ...]", "Adds members, then evicts all but the best."]),
    command("zl.stats", -4, ONE, reads!(stats),
        ["sorted-set", "key min max [QUANTILES fraction [fraction ...]]", "Gets the count, sum, extremes and quantiles of a score range."]),
];

/// Which of NX, XX, GT and LT were given.
#[derive(Default)]
pub struct ConditionFlags {
    pub nx: bool,
    pub xx: bool,
    pub gt: bool,
    pub lt: bool,
}

impl ConditionFlags {
    /// Takes the next word if it is one of the four.
    #[inline]
    pub fn take(&mut self, arguments: &mut Arguments<'_>) -> bool {
        let flags = [("nx", &mut self.nx), ("xx", &mut self.xx), ("gt", &mut self.gt), ("lt", &mut self.lt)];
        flags.into_iter().find(|(keyword, _)| arguments.flag(keyword)).map(|(_, flag)| *flag = true).is_some()
    }

    /// `None` if they conflict.
    #[inline]
    pub fn condition(&self) -> Option<Condition> {
        Some(match (self.nx, self.xx, self.gt, self.lt) {
            (false, false, false, false) => Condition::Always,
            (true, false, false, false) => Condition::IfAbsent,
            (false, true, false, false) => Condition::IfPresent,
            (false, false, true, false) => Condition::IfGreater,
            (false, false, false, true) => Condition::IfLess,
            (false, true, true, false) => Condition::IfPresentAndGreater,
            (false, true, false, true) => Condition::IfPresentAndLess,
            _ => return None,
        })
    }

    /// The condition of an add, whose pairs are all that is left of the arguments.
    #[inline]
    fn for_add(&self, arguments: &Arguments<'_>) -> Parsed<Condition> {
        if arguments.rest.is_empty() || arguments.rest.len() % 2 == 1 {
            return Err(Error::syntax());
        }
        self.condition().ok_or_else(|| {
            Error::invalid(if self.nx && self.xx {
                "XX and NX options at the same time are not compatible"
            } else {
                "GT, LT, and/or NX options at the same time are not compatible"
            })
        })
    }
}

#[inline]
fn entries<'a>(arguments: &Arguments<'a>) -> Parsed<&'a [Entry<'a>]> {
    arguments.list(
        arguments.rest.as_chunks().0.iter().map(|&[text, member]| Ok(Entry { score: score(text)?, member })),
    )
}

pub fn order(arguments: &mut Arguments<'_>) -> Parsed<Order> {
    arguments.choice(&[("asc", Order::Ascending), ("desc", Order::Descending)]).ok_or_else(Error::syntax)
}

#[inline(always)]
pub fn zadd(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let (mut flags, mut count_changed, mut increments) = (ConditionFlags::default(), false, false);
    while arguments.rest.first().is_some_and(|word| word.first().is_some_and(u8::is_ascii_alphabetic)) {
        if arguments.flag("ch") {
            count_changed = true;
        } else if arguments.flag("incr") {
            increments = true;
        } else if !flags.take(&mut arguments) {
            break;
        }
    }
    let condition = flags.for_add(&arguments)?;
    match arguments.rest {
        _ if !increments => Ok(Write::Add { key, entries: entries(&arguments)?, condition, count_changed }),
        [increment, member] => Ok(Write::Increment { key, member, increment: score(increment)?, condition }),
        _ => Err(Error::invalid("INCR option supports a single increment-element pair")),
    }
}

#[inline(always)]
pub fn zincrby(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    Ok(Write::Increment {
        key: arguments.word()?,
        increment: arguments.score()?,
        member: arguments.word()?,
        condition: Condition::Always,
    })
}

pub fn add_capped(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let keep =
        arguments.choice(&[("highest", End::Highest), ("lowest", End::Lowest)]).ok_or_else(Error::syntax)?;
    let (cap, mut flags) = (arguments.count()?, ConditionFlags::default());
    while flags.take(&mut arguments) {}
    Ok(Write::AddCapped {
        key,
        keep,
        cap,
        condition: flags.for_add(&arguments)?,
        entries: entries(&arguments)?,
    })
}

#[inline(always)]
pub fn zrem(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    Ok(Write::Remove { key: arguments.word()?, members: arguments.rest })
}

pub fn window(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, now, window) = (arguments.word()?, arguments.score()?, arguments.score()?);
    Ok(Write::Window { key, now, window, capacity: arguments.count()?, member: arguments.word()? })
}

pub fn optimize(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, density) = (arguments.word()?, arguments.next().map(score).transpose()?);
    arguments.finish(Write::Optimize { key, density })
}

#[inline(always)]
pub fn zscore(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Score { key: arguments.word()?, member: arguments.word()? })
}

pub fn zmscore(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Scores { key: arguments.word()?, members: arguments.rest })
}

#[inline(always)]
pub fn zrank(mut arguments: Arguments<'_>, order: Order) -> Parsed<Read<'_>> {
    if arguments.rest.len() > 3 {
        return Err(Error::invalid(Error::arity(arguments.command).text));
    }
    let (key, member, with_score) = (arguments.word()?, arguments.word()?, arguments.flag("withscore"));
    arguments.finish(Read::Rank { key, member, order, with_score })
}

pub fn zrandmember(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let key = arguments.word()?;
    let take =
        if arguments.rest.is_empty() { None } else { Some(arguments.integer_in(-i64::MAX..=i64::MAX)?) };
    let with_scores = arguments.flag("withscores");
    let request = arguments.finish(Read::RandomMembers { key, take, with_scores })?;
    match take {
        Some(take) if with_scores && take.abs() > i64::MAX / 2 => {
            Err(Error::invalid("value is out of range"))
        }
        _ => Ok(request),
    }
}

pub fn zscan(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, mut with_scores) = (arguments.word()?, true);
    let (cursor, page_size, pattern) = keys::scan_options(&mut arguments, |arguments| {
        let found = arguments.flag("noscores");
        with_scores &= !found;
        Ok(found)
    })?;
    Ok(Read::ScanSortedSet { key, cursor, page_size, pattern, with_scores })
}

pub fn standings(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Standings { key: arguments.word()?, order: order(&mut arguments)?, members: arguments.rest })
}

pub fn around(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, order, member) = (arguments.word()?, order(&mut arguments)?, arguments.word()?);
    Ok(Read::Around { key, order, member, before: arguments.count()?, after: arguments.count()? })
}

pub fn stats(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, range) = (arguments.word()?, score_range(arguments.word()?, arguments.word()?)?);
    if !arguments.option("quantiles", 1) {
        arguments.finish(())?;
    }
    Ok(Read::Stats { key, range, quantiles: arguments.list(arguments.rest.iter().map(|word| score(word)))? })
}

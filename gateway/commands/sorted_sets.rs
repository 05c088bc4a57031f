//! Commands on the members of one sorted set.

use super::range::score_range;
use super::{Arguments, Parsed, keys, real, score};
use crate::gateway::row::{Command, ONE, command, reads, writes};
use crate::protocol::Order::{Ascending, Descending};
use crate::protocol::{Condition, End, Entry, Error, NewEntry, Order, Read, Score, SetKind, Write};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zadd", -4, ONE, writes!(zadd),
        ["sorted-set", "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Adds members or changes their scores."]),
    command("zl.add", -4, ONE, writes!(insert),
        ["sorted-set", "key [INT64] [FIFO ASC|DESC] [NX|XX] [GT|LT] [CH] [INCR] [PX ms] [WITHVALUES] score member [value] [score member [value] ...]", "Adds members to a set of a stated kind, with values and an expiry."]),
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
    command("zl.get", -3, ONE, reads!(|a| Ok(Read::ScoresAndValues { key: a.rest[0], members: &a.rest[1..] })),
        ["sorted-set", "key member [member ...]", "Gets members' scores and values."]),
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
        ["sorted-set", "key min max [VALUES] [BUCKET width] [QUANTILES fraction [fraction ...]]", "Gets the count, sum, extremes and quantiles of the scores or values in a score range."]),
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

    /// Returns an add's condition, after checking that the remaining words are whole entries of `words_each`.
    #[inline]
    fn for_add(&self, arguments: &Arguments<'_>, words_each: usize) -> Parsed<Condition> {
        if arguments.rest.is_empty() || !arguments.rest.len().is_multiple_of(words_each) {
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

/// The options that ZADD and ZL.ADD share.
#[derive(Default)]
struct AddOptions {
    flags: ConditionFlags,
    count_changed: bool,
    increment: bool,
}

impl AddOptions {
    /// Takes the next word if it is one of them.
    #[inline(always)]
    fn take(&mut self, arguments: &mut Arguments<'_>) -> bool {
        if arguments.flag("ch") {
            self.count_changed = true;
        } else if arguments.flag("incr") {
            self.increment = true;
        } else {
            return self.flags.take(arguments);
        }
        true
    }
}

/// Options start with a letter and scores rarely do, so most adds skip the keyword comparisons.
#[inline(always)]
fn may_be_option(arguments: &Arguments<'_>) -> bool {
    arguments.rest.first().is_some_and(|word| word.first().is_some_and(u8::is_ascii_alphabetic))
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
fn zadd(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let mut options = AddOptions::default();
    while may_be_option(&arguments) && options.take(&mut arguments) {}
    let AddOptions { flags, count_changed, increment } = options;
    let condition = flags.for_add(&arguments, 2)?;
    match arguments.rest {
        _ if !increment => Ok(add(&arguments, key, entries(&arguments)?, condition, count_changed)),
        [by, member] => Ok(Write::Increment { key, member, increment: score(by)?, condition }),
        _ => Err(Error::invalid("INCR option supports a single increment-element pair")),
    }
}

/// The `Zadd` message holds only doubles. An add with a score that needs more is logged as a `Zinsert`.
#[inline(always)]
fn add<'a>(
    arguments: &Arguments<'a>,
    key: &'a [u8],
    entries: &'a [Entry<'a>],
    condition: Condition,
    count_changed: bool,
) -> Write<'a> {
    if entries.iter().all(|entry| !entry.score.is_integer() && !entry.score.is_rounded()) {
        return Write::Add { key, entries, condition, count_changed };
    }
    let entries = entries.iter().map(|&Entry { score, member }| NewEntry { member, score, value: None });
    let entries = arguments.scratch.alloc_slice_fill_iter(entries);
    Write::Insert {
        key,
        entries,
        kind: None,
        condition,
        count_changed,
        increment: false,
        expires_in_ms: None,
    }
}

fn set_once<T>(option: &mut Option<T>, value: T) -> Parsed<()> {
    option.replace(value).map_or(Ok(()), |_| Err(Error::syntax()))
}

fn insert(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let (mut options, mut words_each) = (AddOptions::default(), 2);
    let (mut is_integer, mut fifo, mut expires_in_ms) = (false, None, None);
    while may_be_option(&arguments) {
        if arguments.flag("withvalues") {
            words_each = 3;
        } else if arguments.flag("int64") {
            is_integer = true;
        } else if arguments.flag("fifo") {
            set_once(&mut fifo, order(&mut arguments)?)?;
        } else if arguments.flag("px") {
            set_once(&mut expires_in_ms, arguments.integer()?.max(0).cast_unsigned())?;
        } else if !options.take(&mut arguments) {
            break;
        }
    }
    let AddOptions { flags, count_changed, increment } = options;
    let condition = flags.for_add(&arguments, words_each)?;
    let entries = arguments.list(arguments.rest.chunks_exact(words_each).map(|words| {
        let value = words.get(2).map(|word| real(word).map(Score::get));
        Ok(NewEntry { score: score(words[0])?, member: words[1], value: value.transpose()? })
    }))?;
    let kind = Some(SetKind::new(is_integer, fifo));
    Ok(Write::Insert { key, entries, kind, condition, count_changed, increment, expires_in_ms })
}

#[inline(always)]
fn zincrby(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    Ok(Write::Increment {
        key: arguments.word()?,
        increment: arguments.score()?,
        member: arguments.word()?,
        condition: Condition::Always,
    })
}

fn add_capped(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    let keep =
        arguments.choice(&[("highest", End::Highest), ("lowest", End::Lowest)]).ok_or_else(Error::syntax)?;
    let (cap, mut flags) = (arguments.count()?, ConditionFlags::default());
    while flags.take(&mut arguments) {}
    Ok(Write::AddCapped {
        key,
        keep,
        cap,
        condition: flags.for_add(&arguments, 2)?,
        entries: entries(&arguments)?,
    })
}

#[inline(always)]
fn zrem(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    Ok(Write::Remove { key: arguments.word()?, members: arguments.rest })
}

fn window(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, now, window) = (arguments.word()?, arguments.score()?, arguments.score()?);
    Ok(Write::Window { key, now, window, capacity: arguments.count()?, member: arguments.word()? })
}

fn optimize(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, density) = (arguments.word()?, arguments.next().map(real).transpose()?);
    arguments.finish(Write::Optimize { key, density })
}

#[inline(always)]
fn zscore(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Score { key: arguments.word()?, member: arguments.word()? })
}

fn zmscore(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Scores { key: arguments.word()?, members: arguments.rest })
}

#[inline(always)]
fn zrank(mut arguments: Arguments<'_>, order: Order) -> Parsed<Read<'_>> {
    if arguments.rest.len() > 3 {
        return Err(arguments.wrong_count());
    }
    let (key, member, with_score) = (arguments.word()?, arguments.word()?, arguments.flag("withscore"));
    arguments.finish(Read::Rank { key, member, order, with_score })
}

fn zrandmember(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, (take, with_scores)) = (arguments.word()?, arguments.sample("withscores")?);
    Ok(Read::RandomMembers { key, take, with_scores })
}

fn zscan(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, mut with_scores) = (arguments.word()?, true);
    let (cursor, page_size, pattern) = keys::scan_options(&mut arguments, |arguments| {
        let found = arguments.flag("noscores");
        with_scores &= !found;
        Ok(found)
    })?;
    Ok(Read::ScanSortedSet { key, cursor, page_size, pattern, with_scores })
}

fn standings(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Standings { key: arguments.word()?, order: order(&mut arguments)?, members: arguments.rest })
}

fn around(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, order, member) = (arguments.word()?, order(&mut arguments)?, arguments.word()?);
    Ok(Read::Around { key, order, member, before: arguments.count()?, after: arguments.count()? })
}

fn stats(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (key, range) = (arguments.word()?, score_range(arguments.word()?, arguments.word()?)?);
    let (mut of_values, mut width) = (false, None);
    while !arguments.rest.is_empty() && !arguments.option("quantiles", 1) {
        if arguments.flag("values") {
            of_values = true;
        } else if width.is_none() && arguments.option("bucket", 1) {
            width = Some(arguments.score()?);
        } else {
            return Err(Error::syntax());
        }
    }
    let quantiles = arguments.list(arguments.rest.iter().map(|word| real(word)))?;
    Ok(match width {
        Some(width) => Read::Buckets { key, range, width, of_values, quantiles },
        None if of_values => Read::ValueStats { key, range, quantiles },
        None => Read::Stats { key, range, quantiles },
    })
}

//! The commands that read, count, store or remove a range of a sorted set.

use super::{Arguments, Parsed};
use crate::gateway::row::{Command, ONE, TWO, command, reads, writes};
use crate::protocol::Order::{Ascending, Descending};
use crate::protocol::{
    Error, LexBound, LexKind, LexRange, Limit, Order, Read, Score, ScoreRange, Selection, Span, Write,
    parse_integer,
};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zremrangebyrank", 4, ONE, writes!(|a| zremrange(a, By::Rank)),
        ["sorted-set", "key start stop", "Removes a range of ranks."]),
    command("zremrangebyscore", 4, ONE, writes!(|a| zremrange(a, By::Score)),
        ["sorted-set", "key min max", "Removes a range of scores."]),
    command("zremrangebylex", 4, ONE, writes!(|a| zremrange(a, By::Lex)),
        ["sorted-set", "key min max", "Removes a range of members that share one score."]),
    command("zcount", 4, ONE, reads!(zcount),
        ["sorted-set", "key min max", "Counts the scores in a range."]),
    command("zlexcount", 4, ONE, reads!(zlexcount),
        ["sorted-set", "key min max", "Counts a range of members that share one score."]),
    command("zrange", -4, ONE, reads!(|a| zrange(a, None)),
        ["sorted-set", "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES] [WITHVALUES] [XX]", "Reads a range of ranks, scores or members."]),
    command("zrevrange", -4, ONE, reads!(|a| zrange(a, Some((By::Rank, Descending)))),
        ["sorted-set", "key start stop [WITHSCORES] [XX]", "Reads a range of ranks, highest score first."]),
    command("zrangebyscore", -4, ONE, reads!(|a| zrange(a, Some((By::Score, Ascending)))),
        ["sorted-set", "key min max [WITHSCORES] [LIMIT offset count] [XX]", "Reads a range of scores."]),
    command("zrevrangebyscore", -4, ONE, reads!(|a| zrange(a, Some((By::Score, Descending)))),
        ["sorted-set", "key max min [WITHSCORES] [LIMIT offset count] [XX]", "Reads a range of scores, highest first."]),
    command("zrangebylex", -4, ONE, reads!(|a| zrange(a, Some((By::Lex, Ascending)))),
        ["sorted-set", "key min max [LIMIT offset count] [XX]", "Reads a range of members that share one score."]),
    command("zrevrangebylex", -4, ONE, reads!(|a| zrange(a, Some((By::Lex, Descending)))),
        ["sorted-set", "key max min [LIMIT offset count] [XX]", "Reads a range of members that share one score, last first."]),
    command("zrangestore", -5, TWO, writes!(zrangestore),
        ["sorted-set", "destination key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]", "Stores a range as a new set."]),
];

/// What the two bounds of a range are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum By {
    Rank,
    Score,
    Lex,
}

#[inline]
pub fn score_range(min: &[u8], max: &[u8]) -> Parsed<ScoreRange> {
    let bound = |word: &[u8]| {
        let exclusive = word.first() == Some(&b'(');
        let score = Score::parse_bound(&word[usize::from(exclusive)..]);
        score.map(|score| (score, exclusive)).ok_or_else(|| Error::invalid("min or max is not a float"))
    };
    let ((min, min_exclusive), (max, max_exclusive)) = (bound(min)?, bound(max)?);
    Ok(ScoreRange { min, max, min_exclusive, max_exclusive })
}

fn lex_range<'a>(min: &'a [u8], max: &'a [u8]) -> Parsed<LexRange<'a>> {
    let bound = |word: &'a [u8]| {
        let kind = match word {
            [b'[', ..] => LexKind::Inclusive,
            [b'(', ..] => LexKind::Exclusive,
            b"-" => LexKind::Lowest,
            b"+" => LexKind::Highest,
            _ => return Err(Error::invalid("min or max not valid string range item")),
        };
        Ok(LexBound { kind, member: &word[1..] })
    };
    Ok(LexRange { min: bound(min)?, max: bound(max)? })
}

#[inline(always)]
fn span<'a>(by: By, low: &'a [u8], high: &'a [u8]) -> Parsed<Span<'a>> {
    let rank = |word| parse_integer(word).ok_or_else(Error::not_an_integer);
    Ok(match by {
        By::Rank => Span::Rank { start: rank(low)?, stop: rank(high)? },
        By::Score => Span::Score(score_range(low, high)?),
        By::Lex => Span::Lex(lex_range(low, high)?),
    })
}

/// What a range's reply has besides the members.
#[derive(Clone, Copy, Default)]
struct Wanted {
    scores: bool,
    values: bool,
    /// Null for a missing key, in place of an empty list.
    null_if_missing: bool,
}

/// The numbers after LIMIT. A negative offset selects nothing, and a negative count all.
#[inline(always)]
pub fn limit(skip: i64, take: i64) -> Limit {
    match u64::try_from(skip) {
        Ok(skip) => Limit { skip, take: take.try_into().ok() },
        Err(_) => Limit { skip: 0, take: Some(0) },
    }
}

/// Parses the bounds and options. `fixed` is for commands such as ZREVRANGEBYSCORE, whose name implies them.
#[inline(always)]
fn selection<'a>(
    arguments: &mut Arguments<'a>,
    fixed: Option<(By, Order)>,
    stores: bool,
) -> Parsed<(Selection<'a>, Wanted)> {
    let (first, second) = (arguments.word()?, arguments.word()?);
    let (mut by, mut order) = fixed.unzip();
    let (mut skip, mut take, mut wanted) = (0, -1, Wanted::default());
    while !arguments.rest.is_empty() {
        if !stores && arguments.flag("withscores") {
            wanted.scores = true;
        } else if arguments.option("limit", 2) {
            (skip, take) = (arguments.integer()?, arguments.integer()?);
        } else if order.is_none() && arguments.flag("rev") {
            order = Some(Order::Descending);
        } else if by.is_none()
            && let Some(chosen) = arguments.choice(&[("byscore", By::Score), ("bylex", By::Lex)])
        {
            by = Some(chosen);
        } else if !stores && fixed.is_none() && arguments.flag("withvalues") {
            wanted.values = true;
        } else if !stores && arguments.flag("xx") {
            wanted.null_if_missing = true;
        } else {
            return Err(Error::syntax());
        }
    }
    let (by, order) = (by.unwrap_or(By::Rank), order.unwrap_or_default());
    if by == By::Rank && take != -1 {
        return Err(Error::invalid(
            "syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
        ));
    }
    if by == By::Lex && wanted.scores {
        return Err(Error::invalid("syntax error, WITHSCORES not supported in combination with BYLEX"));
    }
    let limit = limit(skip, take);
    let (low, high) =
        if by != By::Rank && order == Order::Descending { (second, first) } else { (first, second) };
    let selection = match span(by, low, high)? {
        Span::Rank { start, stop } => Selection::Rank { start, stop, order },
        Span::Score(range) => Selection::Score { range, order, limit },
        Span::Lex(range) => Selection::Lex { range, order, limit },
    };
    Ok((selection, wanted))
}

#[inline(always)]
fn zrange(mut arguments: Arguments<'_>, fixed: Option<(By, Order)>) -> Parsed<Read<'_>> {
    let key = arguments.word()?;
    let (selection, wanted) = selection(&mut arguments, fixed, false)?;
    match wanted {
        Wanted { values: true, null_if_missing: true, .. } => Err(Error::syntax()),
        Wanted { values: true, .. } => Ok(Read::ValuedRange { key, selection }),
        Wanted { null_if_missing: true, .. } => {
            Ok(Read::RangeOfExisting { key, selection, with_scores: wanted.scores })
        }
        Wanted { .. } => Ok(Read::Range { key, selection, with_scores: wanted.scores }),
    }
}

fn zrangestore(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (destination, key) = (arguments.word()?, arguments.word()?);
    Ok(Write::StoreRange { destination, key, selection: selection(&mut arguments, None, true)?.0 })
}

#[inline(always)]
fn zremrange(mut arguments: Arguments<'_>, by: By) -> Parsed<Write<'_>> {
    Ok(Write::RemoveSpan { key: arguments.word()?, span: span(by, arguments.word()?, arguments.word()?)? })
}

#[inline(always)]
fn zcount(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::Count { key: arguments.word()?, range: score_range(arguments.word()?, arguments.word()?)? })
}

fn zlexcount(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    Ok(Read::LexCount { key: arguments.word()?, range: lex_range(arguments.word()?, arguments.word()?)? })
}

//! Requests that leave the loaded sets as they are.

use crate::cli::bench::data::{Part, TINY_MEMBERS};
use crate::cli::bench::draw::{At, Draw, Run, Step};

/// What a range's bounds are.
#[derive(Clone, Copy, PartialEq)]
pub enum By {
    Rank,
    Score,
    Member,
}

impl By {
    pub fn bound(self, at: At<'_>) -> String {
        match self {
            Self::Rank => at.rank.to_string(),
            Self::Score => at.score.to_string(),
            Self::Member => format!("[{}", at.member),
        }
    }
}

pub fn zscore(draw: &mut Draw<'_>) -> Option<Step> {
    let At { key, member, score, .. } = draw.any();
    Some(step!("ZSCORE {key} {member}").score(score))
}

pub fn zscore_missing(draw: &mut Draw<'_>) -> Option<Step> {
    let At { key, rank, .. } = draw.any();
    Some(step!("ZSCORE {key} {}", draw.at(key, draw.members() + rank).member).values(0))
}

pub fn zrank(draw: &mut Draw<'_>, reversed: bool) -> Option<Step> {
    let At { key, member, rank, .. } = draw.any();
    let (command, rank) = if reversed { ("ZREVRANK", draw.members() - 1 - rank) } else { ("ZRANK", rank) };
    Some(step!("{command} {key} {member}").integer(rank))
}

pub fn count(draw: &mut Draw<'_>, command: &str, by: By) -> Option<Step> {
    let Run { key, len, low, high } = draw.any_run(draw.members().div_ceil(10));
    Some(step!("{command} {key} {} {}", by.bound(low), by.bound(high)).integer(len))
}

/// With scores, where the command can give them.
pub fn range(draw: &mut Draw<'_>, command: &str, by: By, len: usize) -> Option<Step> {
    let Run { key, len, low, high } = draw.any_run(len);
    let (from, to, last) = match (command.starts_with("ZREV"), by) {
        (false, _) => (low, high, high),
        (true, By::Rank) => (low, high, draw.at(key, draw.members() - 1 - high.rank)),
        (true, _) => (high, low, low),
    };
    let (from, to) = (by.bound(from), by.bound(to));
    Some(match by {
        By::Member => step!("{command} {key} {from} {to}").values(len).text(last.member),
        _ => step!("{command} {key} {from} {to} WITHSCORES").values(2 * len).score(last.score),
    })
}

pub fn page(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, len, low, high } = draw.any_run(10);
    Some(step!("ZRANGEBYSCORE {key} -inf +inf LIMIT {} {len}", low.rank).values(len).text(high.member))
}

pub fn combine(draw: &mut Draw<'_>, command: &str, part: Part) -> Option<Step> {
    let (key, members) = (draw.any().key, draw.members());
    let (other, spare) = (key.beside(part), key.beside(Part::Spare));
    let shared = if part == Part::Tiny { TINY_MEMBERS.min(members) } else { members.div_ceil(2) };
    let size = match command.trim_end_matches("STORE") {
        "ZUNION" => 2 * members - shared,
        "ZDIFF" => members - shared,
        _ => shared,
    };
    Some(match command {
        "ZINTERCARD" => step!("{command} 2 {key} {other}").integer(size),
        _ if command.ends_with("STORE") => {
            step!("{command} {spare} 2 {key} {other}").integer(size).undo(format!("DEL {spare}"))
        }
        _ => step!("{command} 2 {key} {other} WITHSCORES").values(2 * size),
    })
}

/// The ten best of a union.
pub fn combined_page(draw: &mut Draw<'_>) -> Option<Step> {
    let (key, members) = (draw.any().key, draw.members());
    let len = (members + members / 2).min(10);
    Some(step!("ZUNION 2 {key} {} REV LIMIT 0 10 WITHSCORES", key.beside(Part::Overlapping)).values(2 * len))
}

pub fn around(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, len, low, high } = draw.any_run(11);
    let (before, after) = (len / 2, (len - 1) / 2);
    let member = draw.at(key, low.rank + before).member;
    Some(step!("ZL.AROUND {key} ASC {member} {before} {after}").values(1 + 2 * len).score(high.score))
}

pub fn stats(draw: &mut Draw<'_>) -> Option<Step> {
    let Run { key, low, high, .. } = draw.any_run(100);
    Some(step!("ZL.STATS {key} {} {} QUANTILES 0.5 1", low.score, high.score).score(high.score))
}

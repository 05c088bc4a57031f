//! Streams.

use super::{Arguments, Parsed};
use crate::gateway::row::{Command, Extent, Flag, Keys, ONE, command, reads, writes};
use crate::protocol::Order::{Ascending, Descending};
use crate::protocol::{
    Error, IdChoice, NewStreamEntry, Order, Read, StreamId, StreamOrigin, StreamPosition, Trim, Write,
};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("xadd", -5, ONE, writes!(xadd),
        ["stream", "key [NOMKSTREAM] [MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value [field value ...]", "Appends an entry to a stream."]),
    command("xtrim", -4, ONE, writes!(xtrim),
        ["stream", "key MAXLEN|MINID [=|~] threshold [LIMIT count]", "Removes a stream's oldest entries."]),
    command("xdel", -3, ONE, writes!(xdel),
        ["stream", "key id [id ...]", "Removes entries."]),
    command("xsetid", -3, ONE, writes!(xsetid),
        ["stream", "key id", "Sets the id that new entries must be above."]),
    command("xlen", 2, ONE, reads!(|a| Ok(Read::StreamLength { key: a.rest[0] })),
        ["stream", "key", "Counts the entries."]),
    command("xrange", -4, ONE, reads!(|a| xrange(a, Ascending)),
        ["stream", "key start end [COUNT count]", "Reads a range of entries."]),
    command("xrevrange", -4, ONE, reads!(|a| xrange(a, Descending)),
        ["stream", "key end start [COUNT count]", "Reads a range of entries, newest first."]),
    command("xread", -4, Keys::after_keyword("STREAMS", Extent::Half), reads!(xread),
        ["stream", "[COUNT count] [BLOCK ms] STREAMS key [key ...] id [id ...]", "Reads the later entries of streams, waiting if asked to."])
        .with(&[Flag::Blocking]),
];

/// The most that trimming with `~` removes at once, unless LIMIT says otherwise. It is Redis's default.
const GRADUAL_TRIM_ENTRIES: u64 = 10_000;

fn number(digits: &[u8]) -> Parsed<u64> {
    let number = str::from_utf8(digits).ok().and_then(|text| text.parse().ok());
    number.ok_or_else(|| Error::invalid("Invalid stream ID specified as stream command argument"))
}

/// An id, whose second part may be left out.
fn id(word: &[u8], default_sequence: u64) -> Parsed<StreamId> {
    Ok(match word.iter().position(|&byte| byte == b'-') {
        Some(dash) => StreamId { ms: number(&word[..dash])?, sequence: number(&word[dash + 1..])? },
        None => StreamId { ms: number(word)?, sequence: default_sequence },
    })
}

/// The options that XADD and XTRIM share.
#[derive(Default)]
struct Trimming {
    trim: Option<Trim>,
    is_gradual: bool,
    limit: Option<u64>,
    names_references: bool,
}

impl Trimming {
    /// Takes the next option if it is one of these.
    fn take(&mut self, arguments: &mut Arguments<'_>) -> Parsed<bool> {
        let non_negative = |arguments: &mut Arguments<'_>, option: &str| {
            let complaint = |_| Error::invalid(format!("The {option} argument must be >= 0."));
            u64::try_from(arguments.integer()?).map_err(complaint)
        };
        let by_length = arguments.option("maxlen", 1);
        if by_length || arguments.option("minid", 1) {
            if self.trim.is_some() {
                return Err(Error::invalid(
                    "syntax error, MAXLEN and MINID options at the same time are not compatible",
                ));
            }
            self.is_gradual = arguments.option("~", 1);
            _ = self.is_gradual || arguments.option("=", 1);
            self.trim = Some(match by_length {
                true => Trim { max_length: Some(non_negative(arguments, "MAXLEN")?), ..Trim::default() },
                false => Trim { min_id: id(arguments.word()?, 0)?, ..Trim::default() },
            });
        } else if arguments.option("limit", 1) {
            self.limit = Some(non_negative(arguments, "LIMIT")?);
        } else if !self.names_references && ["keepref", "delref", "acked"].iter().any(|it| arguments.flag(it))
        {
            // With no consumer groups, these all mean the same.
            self.names_references = true;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn finish(self, is_required: bool) -> Parsed<Trim> {
        let complaint = match self {
            Self { trim: None, limit: Some(1..), .. } => {
                "LIMIT cannot be used without specifying a trimming strategy"
            }
            Self { trim: None, .. } if is_required => "XTRIM must be called with a trimming strategy",
            Self { is_gradual: false, limit: Some(_), .. } => {
                "LIMIT cannot be used without the special ~ option"
            }
            Self { trim, is_gradual, limit, .. } => {
                let at_most = limit.or(is_gradual.then_some(GRADUAL_TRIM_ENTRIES)).filter(|&most| most > 0);
                return Ok(Trim { at_most, ..trim.unwrap_or_default() });
            }
        };
        Err(Error::invalid(format!("syntax error, {complaint}")))
    }
}

fn xadd(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let mut entry = NewStreamEntry { key: arguments.word()?, ..NewStreamEntry::default() };
    let mut trimming = Trimming::default();
    while !matches!(arguments.rest, [b"*", ..]) {
        if arguments.flag("nomkstream") {
            entry.if_present = true;
        } else if !trimming.take(&mut arguments)? {
            break;
        }
    }
    if let Some(word) = arguments.next().filter(|&word| word != b"*") {
        (entry.id_choice, entry.id) = match word.strip_suffix(b"-*") {
            Some(ms) => (IdChoice::NextInMs, StreamId { ms: number(ms)?, sequence: 0 }),
            None => (IdChoice::Exact, id(word, 0)?),
        };
    }
    Ok(Write::AddToStream(NewStreamEntry {
        trim: trimming.finish(false)?,
        fields: arguments.pairs()?,
        ..entry
    }))
}

fn xtrim(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let (key, mut trimming) = (arguments.word()?, Trimming::default());
    while trimming.take(&mut arguments)? {}
    arguments.finish(())?;
    Ok(Write::TrimStream { key, trim: trimming.finish(true)? })
}

fn xdel(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let key = arguments.word()?;
    Ok(Write::RemoveStreamEntries {
        key,
        ids: arguments.list(arguments.rest.iter().map(|word| id(word, 0)))?,
    })
}

/// A Redis primary adds two figures for consumer groups, which are checked and not kept.
fn xsetid(mut arguments: Arguments<'_>) -> Parsed<Write<'_>> {
    let request = Write::SetLastId { key: arguments.word()?, id: id(arguments.word()?, 0)?, create: false };
    loop {
        if arguments.option("entriesadded", 1) {
            arguments.at_least(0, "entries_added must be positive")?;
        } else if arguments.option("maxdeletedid", 1) {
            id(arguments.word()?, 0)?;
        } else {
            return arguments.finish(request);
        }
    }
}

/// One end of a range. An exclusive bound becomes an inclusive one through `inward`.
fn bound(
    word: &[u8],
    name: &str,
    default_sequence: u64,
    inward: fn(StreamId) -> Option<StreamId>,
) -> Parsed<StreamId> {
    match word {
        b"-" => Ok(StreamId::MIN),
        b"+" => Ok(StreamId::MAX),
        [b'(', rest @ ..] => inward(id(rest, default_sequence)?)
            .ok_or_else(|| Error::invalid(format!("invalid {name} ID for the interval"))),
        _ => id(word, default_sequence),
    }
}

fn xrange(mut arguments: Arguments<'_>, order: Order) -> Parsed<Read<'_>> {
    let (key, first, second) = (arguments.word()?, arguments.word()?, arguments.word()?);
    let (low, high) = if order == Ascending { (first, second) } else { (second, first) };
    let (min, max) =
        (bound(low, "start", 0, StreamId::next)?, bound(high, "end", u64::MAX, StreamId::previous)?);
    let mut take = None;
    while arguments.option("count", 1) {
        take = Some(arguments.integer()?.try_into().unwrap_or(0));
    }
    let [max_ms, max_sequence] = [max.ms, max.sequence].map(|part| (part != u64::MAX).then_some(part));
    arguments.finish(Read::StreamRange { key, min, max_ms, max_sequence, order, take })
}

fn xread(mut arguments: Arguments<'_>) -> Parsed<Read<'_>> {
    let (mut take, mut block_ms) = (None, None);
    while !arguments.option("streams", 1) {
        if arguments.option("count", 1) {
            take = arguments.integer()?.try_into().ok().filter(|&take| take > 0);
        } else if arguments.option("block", 1) {
            block_ms = Some(arguments.block_ms()?);
        } else {
            return Err(Error::syntax());
        }
    }
    let (keys, ids) = arguments.rest.split_at(arguments.rest.len() / 2);
    if keys.len() != ids.len() {
        return Err(Error::invalid(
            "Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.",
        ));
    }
    let streams = arguments.list(keys.iter().zip(ids).map(|(&key, &word)| {
        let origin = match word {
            b"$" => StreamOrigin::AfterLast,
            b"+" => StreamOrigin::AtLast,
            _ => return Ok(StreamPosition::after(key, id(word, 0)?)),
        };
        Ok(StreamPosition { key, origin, ..StreamPosition::default() })
    }))?;
    Ok(Read::Streams { streams, take, block_ms })
}

//! Turns the commands of a replication stream into requests.
//!
//! A primary sends the effects of what its clients did: absolute times, exact ids, SREM for SPOP, and a script's
//! writes as a transaction. Nearly all of that is ordinary commands, which the gateway parses. This file has only
//! the forms that no client of Zedline may send.

use anyhow::{Context, Result, anyhow, bail, ensure};
use bumpalo::Bump;

use crate::cli::transfer::{Discard, quoted, rdb};
use crate::gateway::{self, Scanner, Words};
use crate::protocol::{Request, Write, limits, parse_integer, printable};

/// What to do in Zedline for one of the source's commands.
pub enum Action<'a> {
    Write(Write<'a>),
    /// Replaces a key with a value in DUMP's format, which has been checked.
    Restore {
        key: &'a [u8],
        expiry_ms: Option<i64>,
        payload: &'a [u8],
    },
    Publish(Request<'a>),
}

/// The commands of the transaction that `input` starts with, or its one command, and their length in bytes.
/// `None` until all of it is there.
pub fn next_unit<'a>(input: &'a [u8], scratch: &'a Bump) -> Result<Option<(Vec<Words<'a>>, usize)>> {
    let (mut commands, mut length, mut is_transaction) = (Vec::new(), 0, false);
    loop {
        let scanned = Scanner::default().scan(&input[length..], true, scratch);
        let Some((words, bytes)) = scanned.context("cannot read the source's stream")? else {
            return Ok(None);
        };
        length += bytes;
        limits::TRANSACTION.check(length)?;
        match words {
            [] => {}
            [name] if is(name, "multi") => is_transaction = true,
            [name] if is(name, "exec") => is_transaction = false,
            _ => commands.push(words),
        }
        if !is_transaction {
            return Ok(Some((commands, length)));
        }
    }
}

/// A command's name and its first argument, which is mostly its key. Values stay out of messages.
pub fn describe(words: Words<'_>) -> String {
    let name = printable(words[0]).to_uppercase();
    match words.get(1) {
        Some(first) => format!("{name} {}", quoted(first)),
        None => name,
    }
}

pub struct Translator {
    /// The database to copy.
    pub wanted: u64,
    skips_others: bool,
    /// The one that the stream is in. A source names it before the first write after a dump.
    selected: u64,
    /// The writes to other databases that were left out.
    pub skipped_writes: u64,
}

impl Translator {
    pub fn new(wanted: u64, skips_others: bool) -> Self {
        Self { wanted, skips_others, selected: 0, skipped_writes: 0 }
    }

    /// `None` for a command that changes none of the copy's data.
    pub fn translate<'a>(&mut self, words: Words<'a>, scratch: &'a Bump) -> Result<Option<Action<'a>>> {
        let name = words[0].to_ascii_lowercase();
        match (&name[..], &words[1..]) {
            // REPLCONF GETACK needs no answer, since the link acknowledges all progress anyway. SCRIPT is not
            // needed, since clients load their scripts again when they are missing.
            (b"ping" | b"replconf" | b"script", _) => return Ok(None),
            // A source with functions is refused, so there are none.
            (b"function", [verb, ..]) if is(verb, "flush") => return Ok(None),
            (b"select", [database]) => {
                self.selected = number(database)?;
                return Ok(None);
            }
            (b"publish", _) => return parse(words, scratch).map(|request| Some(Action::Publish(request))),
            (b"flushall", _) => {}
            _ if !self.is_for_wanted_database(&name, words)? => return Ok(None),
            _ => {}
        }
        let words = match &name[..] {
            b"restore" => return restore(words).map(Some),
            b"hsetex" => as_hset(words, scratch)?,
            b"xadd" | b"xtrim" => without_limit(words, scratch),
            b"copy" => without_database(words, scratch),
            _ => words,
        };
        match parse(words, scratch)? {
            Request::Write(Write::ExpireMembers { .. }) => bail!("members' expiries cannot be followed"),
            Request::Write(write) => Ok(Some(Action::Write(write))),
            _ => bail!("the source must send its effects instead, as Redis does since version 5"),
        }
    }

    fn is_for_wanted_database(&mut self, name: &[u8], words: Words<'_>) -> Result<bool> {
        let databases = match (name, words) {
            (b"swapdb", [_, one, other]) => [number(one)?, number(other)?],
            (b"move", [_, _, destination]) => [self.selected, number(destination)?],
            (b"copy", _) => {
                let destination = database_option(words).map(|at| number(words[at + 1])).transpose()?;
                [self.selected, destination.unwrap_or(self.selected)]
            }
            _ => [self.selected; 2],
        };
        let Some(other) = databases.into_iter().find(|&database| database != self.wanted) else {
            return Ok(true);
        };
        // Unless the others are skipped, they are empty, and only the swap of ours changes anything.
        let involves_wanted = databases.contains(&self.wanted);
        if !involves_wanted && !self.skips_others && matches!(name, b"flushdb" | b"swapdb") {
            return Ok(false);
        }
        ensure!(
            !involves_wanted,
            "it takes data between databases {} and {other}, and Zedline has one",
            self.wanted
        );
        ensure!(
            self.skips_others,
            "it writes to database {other}, and Zedline has one: choose it with --database, and add \
             --skip-other-databases"
        );
        if self.skipped_writes == 0 {
            eprintln!("Leaving out writes to other databases, such as {} in {other}.", describe(words));
        }
        self.skipped_writes += 1;
        Ok(false)
    }
}

fn parse<'a>(words: Words<'a>, scratch: &'a Bump) -> Result<Request<'a>> {
    match gateway::parse(words, scratch) {
        (None, _) => bail!("Zedline does not have this command"),
        (_, request) => {
            request.copied().map_err(|error| anyhow!("Zedline does not have this form of it ({error})"))
        }
    }
}

/// MIGRATE and HIMPORT arrive as RESTORE too. It is replicated only if it took effect, so REPLACE does not matter.
fn restore(words: Words<'_>) -> Result<Action<'_>> {
    let &[_, key, time, payload, ref options @ ..] = words else { bail!("it has too few arguments") };
    let expiry_ms = Some(number(time)?.cast_signed()).filter(|&time| time != 0);
    ensure!(
        expiry_ms.is_none() || options.iter().any(|option| is(option, "absttl")),
        "its expiry is relative, and Zedline cannot tell from when: follow Redis 7 or later"
    );
    rdb::read_payload(payload, key, expiry_ms, &mut Discard)?;
    Ok(Action::Restore { key, expiry_ms, payload })
}

/// Redis sends HINCRBYFLOAT as `HSETEX key KEEPTTL FIELDS 1 field value`. Without a time, and with its condition
/// known to have held, that is HSET.
fn as_hset<'a>(words: Words<'a>, scratch: &'a Bump) -> Result<Words<'a>> {
    let is_harmless =
        |word: &[u8]| ["keepttl", "fnx", "fxx", "nx", "xx"].iter().any(|option| is(word, option));
    let options = words.iter().skip(2).take_while(|word| is_harmless(word)).count();
    match words.get(2 + options..) {
        Some([fields, count, pairs @ ..])
            if is(fields, "fields") && number(count)? * 2 == pairs.len() as u64 =>
        {
            Ok(scratch.alloc_slice_copy(&[&[&b"hset"[..], words[1]][..], pairs].concat()))
        }
        _ => bail!("a hash's fields cannot expire in Zedline"),
    }
}

/// A primary makes an approximate trim exact, but leaves its LIMIT, which an exact trim may not have.
fn without_limit<'a>(words: Words<'a>, scratch: &'a Bump) -> Words<'a> {
    let mut at = 2;
    loop {
        at += match words.get(at..).unwrap_or_default() {
            [option, _, ..] if is(option, "limit") => return without_option(words, at, scratch),
            [option, sign, ..] if is(option, "maxlen") || is(option, "minid") => {
                2 + usize::from(is(sign, "="))
            }
            [option, ..] if option.first().is_some_and(u8::is_ascii_alphabetic) => 1,
            _ => return words,
        };
    }
}

/// The database that COPY names is the followed one, which in Zedline has no number.
fn without_database<'a>(words: Words<'a>, scratch: &'a Bump) -> Words<'a> {
    database_option(words).map_or(words, |at| without_option(words, at, scratch))
}

/// The index of COPY's last DB option, which is the one that applies.
fn database_option(words: Words<'_>) -> Option<usize> {
    (3..words.len() - 1).rfind(|&at| is(words[at], "db"))
}

fn without_option<'a>(words: Words<'a>, at: usize, scratch: &'a Bump) -> Words<'a> {
    scratch.alloc_slice_copy(&[&words[..at], &words[at + 2..]].concat())
}

fn number(word: &[u8]) -> Result<u64> {
    let number = parse_integer(word).and_then(|integer| integer.try_into().ok());
    number.with_context(|| format!("{} is not a number", quoted(word)))
}

fn is(word: &[u8], keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword.as_bytes())
}

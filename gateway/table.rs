//! The one table of commands: how each is spelled, parsed and described.

use bumpalo::Bump;

use super::Words;
use super::keyword::is_keyword;
use super::parse::range::By;
use super::parse::{Arguments, Parsed, combine, control, keys, pop, range, sets, values};
use crate::protocol::Operation::{Difference, Intersection, Union};
use crate::protocol::Order::{Ascending, Descending};
use crate::protocol::TimeKind::{AtMilliseconds, AtSeconds, InMilliseconds, InSeconds};
use crate::protocol::{Control, End, Read, Request, Topic, Write};

/// One RESP command.
pub struct Command {
    /// Its name in lower case.
    pub name: &'static str,
    /// Its number of words, the name included; negated if more may follow.
    pub arity: i32,
    /// Which words are keys.
    pub keys: Keys,
    /// Its parser, whose type says whether it reads or writes.
    pub parser: Parser,
    /// Its group in Redis's documentation.
    pub group: &'static str,
    /// Its arguments, for people.
    pub syntax: &'static str,
    /// What it does, in a sentence.
    pub summary: &'static str,
}

/// Turns a command's arguments into a request.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "these mirror the variants of `Request`")]
pub enum Parser {
    Read(Parse),
    Write(Parse),
    Control(Parse),
}

/// Takes a command's name and arguments, and builds its request in the scratch space.
type Parse = for<'a> fn(&'static str, Words<'a>, &'a Bump) -> Parsed<&'a Request<'a>>;

/// Each parser is compiled into its own wrapper, so that a request is written once, where it will stay.
macro_rules! parser {
    ($kind:ident, $parse:expr) => {
        Parser::$kind(|name, words, scratch| {
            let parse: fn(Arguments<'_>) -> Parsed<$kind<'_>> = $parse;
            Ok(scratch.alloc(Request::$kind(parse(Arguments::new(name, words, scratch))?)))
        })
    };
}
macro_rules! reads(($parse:expr) => { parser!(Read, $parse) });
macro_rules! writes(($parse:expr) => { parser!(Write, $parse) });
macro_rules! controls(($parse:expr) => { parser!(Control, $parse) });

/// Where a command's keys are, as clients that route by key need to know. The name is word 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keys {
    /// The first key at a fixed place, or 0 if there is none.
    pub first: i32,
    /// The last of those; negative places count from the end.
    pub last: i32,
    /// The word that says how many more keys follow it.
    pub counted_at: Option<usize>,
}

impl Keys {
    const fn fixed(first: i32, last: i32) -> Self {
        Self { first, last, counted_at: None }
    }

    const fn counted_at(word: usize) -> Self {
        Self { counted_at: Some(word), ..NONE }
    }
}

const NONE: Keys = Keys::fixed(0, 0);
const ONE: Keys = Keys::fixed(1, 1);
const TWO: Keys = Keys::fixed(1, 2);
const SECOND: Keys = Keys::fixed(2, 2);
const ALL: Keys = Keys::fixed(1, -1);
const ALL_BUT_LAST: Keys = Keys::fixed(1, -2);
const STORE: Keys = Keys { counted_at: Some(2), ..ONE };

impl Command {
    /// Whether a request may have this many words.
    #[inline]
    pub fn accepts(&self, words: usize) -> bool {
        if self.arity < 0 {
            words >= self.arity.unsigned_abs() as usize
        } else {
            words == self.arity as usize
        }
    }
}

const fn command(
    name: &'static str,
    arity: i32,
    keys: Keys,
    parser: Parser,
    [group, syntax, summary]: [&'static str; 3],
) -> Command {
    Command { name, arity, keys, parser, group, syntax, summary }
}

const SLOTS: usize = 1024;

/// An open-addressed table of places in [`COMMANDS`].
static BY_NAME: [u8; SLOTS] = {
    let (mut slots, mut index) = ([u8::MAX; SLOTS], 0);
    while index < COMMANDS.len() {
        let mut slot = first_slot(COMMANDS[index].name.as_bytes());
        while slots[slot] != u8::MAX {
            slot = (slot + 1) % SLOTS;
        }
        slots[slot] = index as u8;
        index += 1;
    }
    slots
};

/// Hashes a few of a name's letters, ignoring their case.
#[inline]
const fn first_slot(name: &[u8]) -> usize {
    let [first, second, .., last] = *name else { return 0 };
    let letters = u32::from_le_bytes([first, second, name[name.len() / 2], last]) | 0x2020_2020;
    (letters.wrapping_add(name.len() as u32).wrapping_mul(0x9e37_79b1) >> 22) as usize
}

/// A command's place in [`COMMANDS`], by its name in any case.
#[inline]
pub fn find_command(name: &[u8]) -> Option<usize> {
    let mut slot = first_slot(name);
    loop {
        let index = usize::from(BY_NAME[slot]);
        if is_keyword(name, COMMANDS.get(index)?.name) {
            return Some(index);
        }
        slot = (slot + 1) % SLOTS;
    }
}

/// Every command.
#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    command("zadd", -4, ONE, writes!(sets::zadd),
        ["sorted-set", "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", "Adds members or changes their scores."]),
    command("zincrby", 4, ONE, writes!(sets::zincrby),
        ["sorted-set", "key increment member", "Adds to a member's score."]),
    command("zrem", -3, ONE, writes!(sets::zrem),
        ["sorted-set", "key member [member ...]", "Removes members."]),
    command("zremrangebyrank", 4, ONE, writes!(|a| range::zremrange(a, By::Rank)),
        ["sorted-set", "key start stop", "Removes a range of ranks."]),
    command("zremrangebyscore", 4, ONE, writes!(|a| range::zremrange(a, By::Score)),
        ["sorted-set", "key min max", "Removes a range of scores."]),
    command("zremrangebylex", 4, ONE, writes!(|a| range::zremrange(a, By::Lex)),
        ["sorted-set", "key min max", "Removes a range of members that share one score."]),
    command("zcard", 2, ONE, reads!(|a| Ok(Read::Card { key: a.rest[0] })),
        ["sorted-set", "key", "Counts the members."]),
    command("zscore", 3, ONE, reads!(sets::zscore),
        ["sorted-set", "key member", "Gets a member's score."]),
    command("zmscore", -3, ONE, reads!(sets::zmscore),
        ["sorted-set", "key member [member ...]", "Gets several members' scores."]),
    command("zrank", -3, ONE, reads!(|a| sets::zrank(a, Ascending)),
        ["sorted-set", "key member [WITHSCORE]", "Gets a member's rank, lowest score first."]),
    command("zrevrank", -3, ONE, reads!(|a| sets::zrank(a, Descending)),
        ["sorted-set", "key member [WITHSCORE]", "Gets a member's rank, highest score first."]),
    command("zcount", 4, ONE, reads!(range::zcount),
        ["sorted-set", "key min max", "Counts the scores in a range."]),
    command("zlexcount", 4, ONE, reads!(range::zlexcount),
        ["sorted-set", "key min max", "Counts a range of members that share one score."]),
    command("zrandmember", -2, ONE, reads!(sets::zrandmember),
        ["sorted-set", "key [count [WITHSCORES]]", "Picks members at random."]),
    command("zscan", -3, ONE, reads!(sets::zscan),
        ["sorted-set", "key cursor [MATCH pattern] [COUNT count] [NOSCORES]", "Visits the members page by page."]),
    command("zrange", -4, ONE, reads!(|a| range::zrange(a, None)),
        ["sorted-set", "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", "Reads a range of ranks, scores or members."]),
    command("zrevrange", -4, ONE, reads!(|a| range::zrange(a, Some((By::Rank, Descending)))),
        ["sorted-set", "key start stop [WITHSCORES]", "Reads a range of ranks, highest score first."]),
    command("zrangebyscore", -4, ONE, reads!(|a| range::zrange(a, Some((By::Score, Ascending)))),
        ["sorted-set", "key min max [WITHSCORES] [LIMIT offset count]", "Reads a range of scores."]),
    command("zrevrangebyscore", -4, ONE, reads!(|a| range::zrange(a, Some((By::Score, Descending)))),
        ["sorted-set", "key max min [WITHSCORES] [LIMIT offset count]", "Reads a range of scores, highest first."]),
    command("zrangebylex", -4, ONE, reads!(|a| range::zrange(a, Some((By::Lex, Ascending)))),
        ["sorted-set", "key min max [LIMIT offset count]", "Reads a range of members that share one score."]),
    command("zrevrangebylex", -4, ONE, reads!(|a| range::zrange(a, Some((By::Lex, Descending)))),
        ["sorted-set", "key max min [LIMIT offset count]", "Reads a range of members that share one score, last first."]),
    command("zrangestore", -5, TWO, writes!(range::zrangestore),
        ["sorted-set", "destination key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]", "Stores a range as a new set."]),
    command("zpopmin", -2, ONE, writes!(|a| pop::zpop(a, End::Lowest)),
        ["sorted-set", "key [count]", "Takes the lowest entries."]),
    command("zpopmax", -2, ONE, writes!(|a| pop::zpop(a, End::Highest)),
        ["sorted-set", "key [count]", "Takes the highest entries."]),
    command("zmpop", -4, Keys::counted_at(1), writes!(|a| pop::zmpop(a, false)),
        ["sorted-set", "numkeys key [key ...] MIN|MAX [COUNT count]", "Takes entries from the first set that has any."]),
    command("bzpopmin", -3, ALL_BUT_LAST, writes!(|a| pop::bzpop(a, End::Lowest)),
        ["sorted-set", "key [key ...] timeout", "Takes the lowest entry, waiting for one if need be."]),
    command("bzpopmax", -3, ALL_BUT_LAST, writes!(|a| pop::bzpop(a, End::Highest)),
        ["sorted-set", "key [key ...] timeout", "Takes the highest entry, waiting for one if need be."]),
    command("bzmpop", -5, Keys::counted_at(2), writes!(|a| pop::zmpop(a, true)),
        ["sorted-set", "timeout numkeys key [key ...] MIN|MAX [COUNT count]", "Takes entries from the first set that has any, waiting if need be."]),
    command("zunion", -3, Keys::counted_at(1), reads!(|a| combine::read(a, Union)),
        ["sorted-set", "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]", "Reads the union of sets."]),
    command("zinter", -3, Keys::counted_at(1), reads!(|a| combine::read(a, Intersection)),
        ["sorted-set", "numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]", "Reads the intersection of sets."]),
    command("zdiff", -3, Keys::counted_at(1), reads!(|a| combine::read(a, Difference)),
        ["sorted-set", "numkeys key [key ...] [WITHSCORES]", "Reads what only the first set holds."]),
    command("zunionstore", -4, STORE, writes!(|a| combine::store(a, Union)),
        ["sorted-set", "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]", "Stores the union of sets."]),
    command("zinterstore", -4, STORE, writes!(|a| combine::store(a, Intersection)),
        ["sorted-set", "destination numkeys key [key ...] [WEIGHTS weight ...] [AGGREGATE SUM|MIN|MAX|COUNT]", "Stores the intersection of sets."]),
    command("zdiffstore", -4, STORE, writes!(|a| combine::store(a, Difference)),
        ["sorted-set", "destination numkeys key [key ...]", "Stores what only the first set holds."]),
    command("zintercard", -3, Keys::counted_at(1), reads!(combine::zintercard),
        ["sorted-set", "numkeys key [key ...] [LIMIT limit]", "Counts the intersection of sets."]),
    command("goblin.zwindow", 6, ONE, writes!(sets::window),
        ["sorted-set", "key now window limit member", "Admits a member to a sliding window if there is room."]),
    command("goblin.memory", 2, ONE, reads!(|a| Ok(Read::SortedSetMemory { key: a.rest[0] })),
        ["sorted-set", "key", "Reports what a set has allocated."]),
    command("goblin.optimize", -2, ONE, writes!(sets::optimize),
        ["sorted-set", "key [density]", "Repacks a set now."]),
    command("zl.rank", -4, ONE, reads!(sets::standings),
        ["sorted-set", "key ASC|DESC member [member ...]", "Gets positions, tie-aware ranks and scores."]),
    command("zl.around", 6, ONE, reads!(sets::around),
        ["sorted-set", "key ASC|DESC member before after", "Reads a member and its neighbours."]),
    command("zl.addcapped", -6, ONE, writes!(sets::add_capped),
        ["sorted-set", "key HIGHEST|LOWEST cap [NX|XX] [GT|LT] score member [score member ...]", "Adds members, then evicts all but the best."]),
    command("zl.pop", -5, ONE, writes!(pop::by_score),
        ["sorted-set", "key MIN|MAX min max [COUNT count]", "Takes entries from one end of a score range."]),
    command("zl.popdue", -2, ONE, writes!(pop::due),
        ["sorted-set", "key [COUNT count] [LEASE ms] [BLOCK ms]", "Takes or leases entries whose time has come."]),
    command("zl.stats", -4, ONE, reads!(sets::stats),
        ["sorted-set", "key min max [QUANTILES fraction [fraction ...]]", "Gets the count, sum, extremes and quantiles of a score range."]),
    command("zl.watch", 4, ONE, controls!(control::watch_top),
        ["sorted-set", "key ASC|DESC count", "Pushes the first entries whenever they change."]),
    command("zl.unwatch", 2, ONE, controls!(|a| Ok(Control::UnwatchTop { key: a.rest[0] })),
        ["sorted-set", "key", "Stops those pushes."]),
    command("del", -2, ALL, writes!(|a| Ok(Write::Delete { keys: a.rest })),
        ["generic", "key [key ...]", "Deletes keys."]),
    command("unlink", -2, ALL, writes!(|a| Ok(Write::Delete { keys: a.rest })),
        ["generic", "key [key ...]", "Deletes keys."]),
    command("exists", -2, ALL, reads!(|a| Ok(Read::Exists { keys: a.rest })),
        ["generic", "key [key ...]", "Counts the keys that exist."]),
    command("type", 2, ONE, reads!(|a| Ok(Read::Type { key: a.rest[0] })),
        ["generic", "key", "Names a key's type."]),
    command("rename", 3, TWO, writes!(|a| keys::rename(a, false)),
        ["generic", "key destination", "Renames a key."]),
    command("renamenx", 3, TWO, writes!(|a| keys::rename(a, true)),
        ["generic", "key destination", "Renames a key unless the new name is taken."]),
    command("copy", -3, TWO, writes!(keys::copy),
        ["generic", "key destination [REPLACE]", "Copies a key."]),
    command("scan", -2, NONE, reads!(keys::scan),
        ["generic", "cursor [MATCH pattern] [COUNT count] [TYPE type]", "Visits the keys page by page."]),
    command("keys", 2, NONE, reads!(|a| Ok(Read::Keys { pattern: a.rest[0] })),
        ["generic", "pattern", "Lists the keys that match."]),
    command("expire", -3, ONE, writes!(|a| keys::expire(a, InSeconds)),
        ["generic", "key seconds [NX|XX] [GT|LT]", "Makes a key expire after some seconds."]),
    command("pexpire", -3, ONE, writes!(|a| keys::expire(a, InMilliseconds)),
        ["generic", "key milliseconds [NX|XX] [GT|LT]", "Makes a key expire after some milliseconds."]),
    command("expireat", -3, ONE, writes!(|a| keys::expire(a, AtSeconds)),
        ["generic", "key unix-seconds [NX|XX] [GT|LT]", "Makes a key expire at a time in seconds."]),
    command("pexpireat", -3, ONE, writes!(|a| keys::expire(a, AtMilliseconds)),
        ["generic", "key unix-milliseconds [NX|XX] [GT|LT]", "Makes a key expire at a time in milliseconds."]),
    command("ttl", 2, ONE, reads!(|a| keys::ttl(a, InSeconds)),
        ["generic", "key", "Gets the seconds that a key has left."]),
    command("pttl", 2, ONE, reads!(|a| keys::ttl(a, InMilliseconds)),
        ["generic", "key", "Gets the milliseconds that a key has left."]),
    command("expiretime", 2, ONE, reads!(|a| keys::ttl(a, AtSeconds)),
        ["generic", "key", "Gets a key's expiry in Unix seconds."]),
    command("pexpiretime", 2, ONE, reads!(|a| keys::ttl(a, AtMilliseconds)),
        ["generic", "key", "Gets a key's expiry in Unix milliseconds."]),
    command("persist", 2, ONE, writes!(|a| Ok(Write::Persist { key: a.rest[0] })),
        ["generic", "key", "Removes a key's expiry."]),
    command("object", -2, SECOND, controls!(|a| Ok(Control::Operate { topic: Topic::Object, arguments: a.rest })),
        ["generic", "ENCODING key", "Names a value's encoding."]),
    command("set", -3, ONE, writes!(values::set),
        ["string", "key value [NX|XX|IFEQ value|IFNE value|IFDEQ digest|IFDNE digest] [GET] [EX seconds|PX milliseconds|EXAT unix-seconds|PXAT unix-milliseconds|KEEPTTL]", "Stores a string."]),
    command("setex", 4, ONE, writes!(|a| values::setex(a, InSeconds)),
        ["string", "key seconds value", "Stores a string for some seconds."]),
    command("psetex", 4, ONE, writes!(|a| values::setex(a, InMilliseconds)),
        ["string", "key milliseconds value", "Stores a string for some milliseconds."]),
    command("setnx", 3, ONE, writes!(values::setnx),
        ["string", "key value", "Stores a string unless the key exists."]),
    command("get", 2, ONE, reads!(|a| Ok(Read::Get { key: a.rest[0] })),
        ["string", "key", "Gets a string."]),
    command("mget", -2, ALL, reads!(|a| Ok(Read::GetMany { keys: a.rest })),
        ["string", "key [key ...]", "Gets several strings."]),
    command("getdel", 2, ONE, writes!(|a| Ok(Write::Take { key: a.rest[0] })),
        ["string", "key", "Gets a string and deletes it."]),
    command("strlen", 2, ONE, reads!(|a| Ok(Read::StringLength { key: a.rest[0] })),
        ["string", "key", "Gets a string's length."]),
    command("incr", 2, ONE, writes!(|a| values::increment(a, 1)),
        ["string", "key", "Adds one to an integer."]),
    command("incrby", 3, ONE, writes!(|a| values::increment(a, 1)),
        ["string", "key increment", "Adds to an integer."]),
    command("decr", 2, ONE, writes!(|a| values::increment(a, -1)),
        ["string", "key", "Takes one from an integer."]),
    command("decrby", 3, ONE, writes!(|a| values::increment(a, -1)),
        ["string", "key decrement", "Takes from an integer."]),
    command("hset", -4, ONE, writes!(|a| values::hset(a, false)),
        ["hash", "key field value [field value ...]", "Stores fields."]),
    command("hsetnx", 4, ONE, writes!(|a| values::hset(a, true)),
        ["hash", "key field value", "Stores a field unless it exists."]),
    command("hget", 3, ONE, reads!(|a| Ok(Read::Field { key: a.rest[0], field: a.rest[1] })),
        ["hash", "key field", "Gets a field."]),
    command("hmget", -3, ONE, reads!(|a| Ok(Read::Fields { key: a.rest[0], fields: &a.rest[1..] })),
        ["hash", "key field [field ...]", "Gets several fields."]),
    command("hdel", -3, ONE, writes!(|a| Ok(Write::RemoveFields { key: a.rest[0], fields: &a.rest[1..] })),
        ["hash", "key field [field ...]", "Removes fields."]),
    command("hexists", 3, ONE, reads!(|a| Ok(Read::HasField { key: a.rest[0], field: a.rest[1] })),
        ["hash", "key field", "Tells whether a field exists."]),
    command("hlen", 2, ONE, reads!(|a| Ok(Read::FieldCount { key: a.rest[0] })),
        ["hash", "key", "Counts the fields."]),
    command("hgetall", 2, ONE, reads!(|a| Ok(Read::AllFields { key: a.rest[0] })),
        ["hash", "key", "Gets every field."]),
    command("hincrby", 4, ONE, writes!(values::hincrby),
        ["hash", "key field increment", "Adds to an integer field."]),
    command("multi", 1, NONE, controls!(|_| Ok(Control::Multi)),
        ["transactions", "", "Starts queueing a transaction."]),
    command("exec", 1, NONE, controls!(|_| Ok(Control::Exec)),
        ["transactions", "", "Runs the queued commands atomically."]),
    command("discard", 1, NONE, controls!(|_| Ok(Control::Discard)),
        ["transactions", "", "Drops the queued commands."]),
    command("watch", -2, ALL, controls!(|a| Ok(Control::Watch { keys: a.rest })),
        ["transactions", "key [key ...]", "Cancels the next transaction if a key changes first."]),
    command("unwatch", 1, NONE, controls!(|_| Ok(Control::Unwatch)),
        ["transactions", "", "Forgets the watched keys."]),
    command("eval", -3, Keys::counted_at(2), controls!(|a| control::eval(a, false, false)),
        ["scripting", "script numkeys [key ...] [argument ...]", "Runs a Lua script atomically."]),
    command("evalsha", -3, Keys::counted_at(2), controls!(|a| control::eval(a, true, false)),
        ["scripting", "sha1 numkeys [key ...] [argument ...]", "Runs a loaded script."]),
    command("eval_ro", -3, Keys::counted_at(2), controls!(|a| control::eval(a, false, true)),
        ["scripting", "script numkeys [key ...] [argument ...]", "Runs a script that only reads."]),
    command("evalsha_ro", -3, Keys::counted_at(2), controls!(|a| control::eval(a, true, true)),
        ["scripting", "sha1 numkeys [key ...] [argument ...]", "Runs a loaded script that only reads."]),
    command("script", -2, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Script, arguments: a.rest })),
        ["scripting", "LOAD script|EXISTS sha1 [sha1 ...]|FLUSH|KILL", "Manages the loaded scripts."]),
    command("function", -2, NONE, controls!(control::function),
        ["scripting", "FLUSH", "Does nothing, as there are no functions."]),
    command("hello", -1, NONE, controls!(control::hello),
        ["connection", "[version [AUTH user password] [SETNAME name]]", "Chooses RESP2 or RESP3."]),
    command("auth", -2, NONE, controls!(control::auth),
        ["connection", "[user] password", "Authenticates."]),
    command("ping", -1, NONE, controls!(control::ping),
        ["connection", "[message]", "Checks that the server answers."]),
    command("echo", 2, NONE, controls!(|a| Ok(Control::Echo { payload: a.rest[0] })),
        ["connection", "message", "Returns the message."]),
    command("quit", -1, NONE, controls!(|_| Ok(Control::Quit)),
        ["connection", "", "Closes the connection."]),
    command("reset", 1, NONE, controls!(|_| Ok(Control::Reset)),
        ["connection", "", "Returns the connection to its first state."]),
    command("select", 2, NONE, controls!(control::select),
        ["connection", "0", "Selects the only database."]),
    command("client", -2, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Client, arguments: a.rest })),
        ["connection", "SETNAME name|GETNAME|SETINFO attribute value|ID|INFO|LIST|KILL filter ...|UNBLOCK id|REPLY mode", "Describes or closes connections."]),
    command("readonly", 1, NONE, controls!(|_| Ok(Control::ReplicaReads { allow: true })),
        ["cluster", "", "Lets a replica answer this connection's reads."]),
    command("readwrite", 1, NONE, controls!(|_| Ok(Control::ReplicaReads { allow: false })),
        ["cluster", "", "Undoes READONLY."]),
    command("cluster", -2, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Cluster, arguments: a.rest })),
        ["cluster", "SLOTS|SHARDS|NODES|INFO|MYID|KEYSLOT key", "Describes the cluster."]),
    command("dbsize", 1, NONE, reads!(|_| Ok(Read::KeyCount)),
        ["server", "", "Counts the keys."]),
    command("flushdb", -1, NONE, writes!(keys::flush),
        ["server", "[SYNC|ASYNC]", "Deletes every key."]),
    command("flushall", -1, NONE, writes!(keys::flush),
        ["server", "[SYNC|ASYNC]", "Deletes every key."]),
    command("time", 1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Time, arguments: a.rest })),
        ["server", "", "Gets the server's clock."]),
    command("info", -1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Info, arguments: a.rest })),
        ["server", "[section ...]", "Reports the server's state."]),
    command("command", -1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Command, arguments: a.rest })),
        ["server", "[COUNT|LIST|INFO name ...|DOCS name ...|GETKEYS command ...]", "Describes the commands."]),
    command("config", -2, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Config, arguments: a.rest })),
        ["server", "GET pattern [pattern ...]|SET name value [name value ...]|RESETSTAT", "Reads or changes settings."]),
    command("memory", -2, SECOND, controls!(|a| Ok(Control::Operate { topic: Topic::Memory, arguments: a.rest })),
        ["server", "USAGE key", "Reports the memory that a key holds."]),
    command("slowlog", -2, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Slowlog, arguments: a.rest })),
        ["server", "GET [count]|LEN|RESET", "Lists slow commands."]),
    command("save", 1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Save, arguments: a.rest })),
        ["server", "", "Writes a snapshot and replies when it is on disk."]),
    command("bgsave", -1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Bgsave, arguments: a.rest })),
        ["server", "", "Starts a snapshot."]),
    command("lastsave", 1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Lastsave, arguments: a.rest })),
        ["server", "", "Gets the time of the last snapshot."]),
    command("shutdown", -1, NONE, controls!(|a| Ok(Control::Operate { topic: Topic::Shutdown, arguments: a.rest })),
        ["server", "[NOSAVE|SAVE]", "Stops the server."]),
];

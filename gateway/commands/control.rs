//! Connections, scripts, watches and the server.

use super::sorted_sets::order;
use super::{Arguments, Parsed};
use crate::gateway::row::{ALL, Command, Extent, Flag, Keys, NONE, ONE, SECOND, command, controls};
use crate::protocol::{Control, Error, ErrorCode, Eval, Topic, parse_integer, printable};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("zl.watch", 4, ONE, controls!(watch_top),
        ["sorted-set", "key ASC|DESC count", "Pushes the first entries whenever they change."]),
    command("zl.unwatch", 2, ONE, controls!(|a| Ok(Control::UnwatchTop { key: a.rest[0] })),
        ["sorted-set", "key", "Stops the pushes of ZL.WATCH for a key."]),
    command("zl.feed", -3, Keys::after_keyword("KEYS", Extent::All), controls!(feed),
        ["sorted-set", "[AFTER position] KEYS key [key ...]", "Pushes the sets' content, and then every change to them."]),
    command("zl.unfeed", 1, NONE, controls!(|_| Ok(Control::Unfeed)),
        ["sorted-set", "", "Ends the feed."]),
    command("publish", 3, NONE, controls!(|a| Ok(Control::Publish { channel: a.rest[0], payload: a.rest[1] })),
        ["pubsub", "channel message", "Sends a message to a channel's subscribers."]),
    command("subscribe", -2, NONE, controls!(|a| Ok(Control::Subscribe { channels: a.rest, are_patterns: false })),
        ["pubsub", "channel [channel ...]", "Listens to channels."]),
    command("psubscribe", -2, NONE, controls!(|a| Ok(Control::Subscribe { channels: a.rest, are_patterns: true })),
        ["pubsub", "pattern [pattern ...]", "Listens to the channels that match."]),
    command("unsubscribe", -1, NONE, controls!(|a| Ok(Control::Unsubscribe { channels: a.rest, are_patterns: false })),
        ["pubsub", "[channel ...]", "Stops listening to some channels, or to all."]),
    command("punsubscribe", -1, NONE, controls!(|a| Ok(Control::Unsubscribe { channels: a.rest, are_patterns: true })),
        ["pubsub", "[pattern ...]", "Stops listening to some patterns, or to all."]),
    command("pubsub", -2, NONE, controls!(|a| operate(a, Topic::Pubsub)),
        ["pubsub", "CHANNELS [pattern]|NUMSUB [channel ...]|NUMPAT", "Describes this node's subscriptions."]),
    command("multi", 1, NONE, controls!(|_| Ok(Control::Multi)),
        ["transactions", "", "Starts queueing a transaction."]),
    command("exec", 1, NONE, controls!(|_| Ok(Control::Exec)),
        ["transactions", "", "Runs the queued commands atomically."])
        .with(&[Flag::EndsTransaction]),
    command("discard", 1, NONE, controls!(|_| Ok(Control::Discard)),
        ["transactions", "", "Drops the queued commands."]),
    command("watch", -2, ALL, controls!(|a| Ok(Control::Watch { keys: a.rest })),
        ["transactions", "key [key ...]", "Cancels the next transaction if a key changes first."]),
    command("unwatch", 1, NONE, controls!(|_| Ok(Control::Unwatch)),
        ["transactions", "", "Forgets the watched keys."]),
    command("eval", -3, Keys::counted_at(2), controls!(|a| eval(a, false, false)),
        ["scripting", "script numkeys [key ...] [argument ...]", "Runs a Lua script atomically."])
        .with(&[Flag::NoMandatoryKeys]),
    command("evalsha", -3, Keys::counted_at(2), controls!(|a| eval(a, true, false)),
        ["scripting", "sha1 numkeys [key ...] [argument ...]", "Runs a loaded script."])
        .with(&[Flag::NoMandatoryKeys]),
    command("eval_ro", -3, Keys::counted_at(2), controls!(|a| eval(a, false, true)),
        ["scripting", "script numkeys [key ...] [argument ...]", "Runs a script that only reads."])
        .with(&[Flag::ReadOnly, Flag::NoMandatoryKeys]),
    command("evalsha_ro", -3, Keys::counted_at(2), controls!(|a| eval(a, true, true)),
        ["scripting", "sha1 numkeys [key ...] [argument ...]", "Runs a loaded script that only reads."])
        .with(&[Flag::ReadOnly, Flag::NoMandatoryKeys]),
    command("script", -2, NONE, controls!(|a| operate(a, Topic::Script)),
        ["scripting", "LOAD script|EXISTS sha1 [sha1 ...]|FLUSH|KILL", "Manages the loaded scripts."]),
    command("function", -2, NONE, controls!(|a| operate(a, Topic::Function)),
        ["scripting", "FLUSH", "Does nothing, as there are no functions."]),
    command("hello", -1, NONE, controls!(hello),
        ["connection", "[version [AUTH user password] [SETNAME name]]", "Chooses RESP2 or RESP3."])
        .with(&[Flag::NoAuth, Flag::VersionThenPassword]),
    command("auth", -2, NONE, controls!(auth),
        ["connection", "[user] password", "Authenticates."])
        .with(&[Flag::NoAuth, Flag::Password]),
    command("ping", -1, NONE, controls!(ping),
        ["connection", "[message]", "Checks that the server answers."]),
    command("echo", 2, NONE, controls!(|a| Ok(Control::Echo { payload: a.rest[0] })),
        ["connection", "message", "Returns the message."]),
    command("quit", -1, NONE, controls!(|_| Ok(Control::Quit)),
        ["connection", "", "Closes the connection."])
        .with(&[Flag::NoAuth]),
    command("reset", 1, NONE, controls!(|_| Ok(Control::Reset)),
        ["connection", "", "Resets the connection to its initial state."])
        .with(&[Flag::NoAuth]),
    command("select", 2, NONE, controls!(select),
        ["connection", "0", "Selects the only database."]),
    command("client", -2, NONE, controls!(|a| operate(a, Topic::Client)),
        ["connection", "SETNAME name|GETNAME|SETINFO attribute value|ID|INFO|LIST|KILL filter ...|UNBLOCK id|REPLY mode", "Describes or closes connections."]),
    command("readonly", 1, NONE, controls!(|_| Ok(Control::ReplicaReads { allow: true })),
        ["cluster", "", "Lets a replica answer this connection's reads."]),
    command("readwrite", 1, NONE, controls!(|_| Ok(Control::ReplicaReads { allow: false })),
        ["cluster", "", "Undoes READONLY."]),
    command("cluster", -2, NONE, controls!(|a| operate(a, Topic::Cluster)),
        ["cluster", "SLOTS|SHARDS|NODES|INFO|MYID|KEYSLOT key", "Describes the cluster."]),
    command("sentinel", -2, NONE, controls!(|a| operate(a, Topic::Sentinel)),
        ["cluster", "subcommand [argument ...]", "Tells a Sentinel client where the primary and the replicas are."]),
    command("role", 1, NONE, controls!(|a| operate(a, Topic::Role)),
        ["server", "", "Tells whether this node is a primary or a replica."]),
    command("wait", 3, NONE, controls!(wait),
        ["generic", "numreplicas timeout", "Waits until some replicas hold the writes so far."])
        .with(&[Flag::Blocking]),
    command("acl", -2, NONE, controls!(|a| operate(a, Topic::Acl)),
        ["server", "WHOAMI|LIST|USERS|CAT [category]|LOAD", "Describes the users, or reads their file again."])
        .with(&[Flag::Password]),
    command("zl.hotkeys", -1, NONE, controls!(|a| operate(a, Topic::Hotkeys)),
        ["server", "[count]", "Lists the keys that were used most often lately."]),
    command("time", 1, NONE, controls!(|a| operate(a, Topic::Time)),
        ["server", "", "Gets the server's clock."]),
    command("info", -1, NONE, controls!(|a| operate(a, Topic::Info)),
        ["server", "[section ...]", "Reports the server's state."]),
    command("command", -1, NONE, controls!(|a| operate(a, Topic::Command)),
        ["server", "[COUNT|LIST|INFO name ...|DOCS name ...|GETKEYS command ...]", "Describes the commands."]),
    command("config", -2, NONE, controls!(|a| operate(a, Topic::Config)),
        ["server", "GET pattern [pattern ...]|SET name value [name value ...]|RESETSTAT", "Reads or changes settings."])
        .with(&[Flag::Settings]),
    command("memory", -2, SECOND, controls!(|a| operate(a, Topic::Memory)),
        ["server", "USAGE key", "Reports the memory that a key holds."]),
    command("slowlog", -2, NONE, controls!(|a| operate(a, Topic::Slowlog)),
        ["server", "GET [count]|LEN|RESET", "Lists slow commands."]),
    command("save", 1, NONE, controls!(|a| operate(a, Topic::Save)),
        ["server", "", "Writes a snapshot and replies when it is on disk."]),
    command("bgsave", -1, NONE, controls!(|a| operate(a, Topic::Bgsave)),
        ["server", "", "Starts a snapshot."]),
    command("lastsave", 1, NONE, controls!(|a| operate(a, Topic::Lastsave)),
        ["server", "", "Gets the time of the last snapshot."]),
    command("shutdown", -1, NONE, controls!(|a| operate(a, Topic::Shutdown)),
        ["server", "[NOSAVE|SAVE]", "Stops the server."]),
    command("zl.digest", 1, NONE, controls!(|_| Ok(Control::Digest)),
        ["server", "", "Gets a log sequence number, and the digest of all the data as of it."]),
    command("replconf", -1, NONE, controls!(replconf),
        ["server", "[CAPA capability] [RDB-ONLY 1]", "Prepares a connection for SYNC."]),
    command("sync", 1, NONE, controls!(|_| Ok(Control::Sync)),
        ["server", "", "Sends a dump to redis-cli --rdb, and closes the connection."]),
];

fn hello(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let not_a_version = || Error::invalid("Protocol version is not an integer or out of range");
    let version = arguments.next().map(|word| parse_integer(word).ok_or_else(not_a_version)).transpose()?;
    if !matches!(version, None | Some(2 | 3)) {
        return Err(Error::new(ErrorCode::UnsupportedVersion, "unsupported protocol version"));
    }
    let (mut credentials, mut client_name) = (None, None);
    loop {
        if arguments.option("auth", 2) {
            credentials = Some([arguments.word()?, arguments.word()?]);
        } else if arguments.option("setname", 1) {
            client_name = arguments.next();
        } else if let Some(word) = arguments.next() {
            return Err(Error::invalid(format!("Syntax error in HELLO option '{}'", printable(word))));
        } else {
            return Ok(Control::Hello { version, credentials, client_name });
        }
    }
}

fn auth(arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    match arguments.rest {
        [password] => Ok(Control::Auth { user: b"", password }),
        [user, password] => Ok(Control::Auth { user, password }),
        _ => Err(Error::syntax()),
    }
}

fn ping(arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    match arguments.rest {
        [] => Ok(Control::Ping),
        [payload] => Ok(Control::Echo { payload }),
        _ => Err(arguments.wrong_count()),
    }
}

fn select(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    Ok(Control::Select { database: arguments.database()? })
}

fn wait(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let replicas = arguments.integer()?.try_into().unwrap_or(0);
    Ok(Control::WaitForReplicas { replicas, block_ms: arguments.block_ms()? })
}

fn replconf(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let (mut wants_dump_only, mut accepts_end_mark) = (false, false);
    loop {
        if arguments.option("capa", 1) {
            accepts_end_mark |= arguments.word()?.eq_ignore_ascii_case(b"eof");
        } else if arguments.option("rdb-only", 1) {
            wants_dump_only = arguments.integer()? == 1;
        } else if let Some(word) = arguments.next() {
            let option = printable(word);
            return Err(Error::invalid(format!(
                "REPLCONF {option} is not supported: only redis-cli --rdb is"
            )));
        } else {
            return Ok(Control::Replconf { wants_dump_only, accepts_end_mark });
        }
    }
}

pub fn operate(arguments: Arguments<'_>, topic: Topic) -> Parsed<Control<'_>> {
    Ok(Control::Operate { topic, arguments: arguments.rest })
}

fn eval(mut arguments: Arguments<'_>, by_digest: bool, read_only: bool) -> Parsed<Control<'_>> {
    let script = arguments.word()?;
    let key_count =
        arguments.integer()?.try_into().map_err(|_| Error::invalid("Number of keys can't be negative"))?;
    let keys = arguments
        .take(key_count)
        .ok_or_else(|| Error::invalid("Number of keys can't be greater than number of args"))?;
    Ok(Control::Eval(Eval { script, by_digest, read_only, keys, arguments: arguments.rest }))
}

fn watch_top(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let (key, order) = (arguments.word()?, order(&mut arguments)?);
    Ok(Control::WatchTop { key, order, take: arguments.positive_count()? })
}

fn feed(mut arguments: Arguments<'_>) -> Parsed<Control<'_>> {
    let after = if arguments.option("after", 1) { arguments.word()? } else { b"" };
    if !arguments.option("keys", 1) {
        return Err(Error::syntax());
    }
    Ok(Control::Feed { keys: arguments.rest, after })
}

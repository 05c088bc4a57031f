//! CLIENT.

use std::collections::BTreeSet;

use super::{ANY, Answer, Subcommand, at_least, is, ok, too_many_arguments};
use crate::gateway::{COMMANDS, RespVersion, Words};
use crate::protocol::{Error, ErrorCode, Value, limits, parse_integer, printable};
use crate::service::event::Event;
use crate::service::handshake::check_client_name;
use crate::service::pubsub::Kind;
use crate::service::session::Session;
use crate::service::{ClientId, Protocol, Users};

#[rustfmt::skip]
pub const SUBCOMMANDS: &[Subcommand] = &[
    Subcommand { usage: "ID", arguments: (0, 0), run: |_, client, _| Ok(Value::Integer(client.serial as i64)) },
    Subcommand { usage: "GETNAME", arguments: (0, 0), run: get_name },
    Subcommand { usage: "SETNAME name", arguments: (1, 1), run: set_name },
    Subcommand { usage: "SETINFO LIB-NAME|LIB-VER value", arguments: (2, 2), run: set_info },
    Subcommand { usage: "INFO", arguments: (0, 0), run: |event, client, _| Ok(Value::Text(describe(&event.parts.sessions[client], event))) },
    Subcommand { usage: "LIST [TYPE type|ID id [id ...]]", arguments: (0, ANY), run: list },
    Subcommand { usage: "KILL address|[ID id] [ADDR address] [LADDR address] [TYPE type] [USER user] [MAXAGE seconds] [SKIPME YES|NO]",
        arguments: (1, ANY), run: kill },
    Subcommand { usage: "UNBLOCK id [TIMEOUT|ERROR]", arguments: (1, ANY), run: unblock },
    Subcommand { usage: "REPLY ON|OFF|SKIP", arguments: (1, 1), run: choose_replies },
];

fn get_name(event: &mut Event<'_>, client: ClientId, _: Words<'_>) -> Answer {
    let name = &event.parts.sessions[client].profile.name;
    Ok(if name.is_empty() { Value::Nil } else { Value::Bytes(name.clone()) })
}

fn set_name(event: &mut Event<'_>, client: ClientId, words: Words<'_>) -> Answer {
    check_client_name(words[0])?;
    event.parts.sessions.profile_mut(client).name = words[0].to_vec();
    ok()
}

fn set_info(event: &mut Event<'_>, client: ClientId, words: Words<'_>) -> Answer {
    let (attribute, value) = (printable(words[0]), words[1]);
    let profile = event.parts.sessions.profile_mut(client);
    let field = match attribute.to_lowercase().as_str() {
        "lib-name" => &mut profile.library_name,
        "lib-ver" => &mut profile.library_version,
        _ => return Err(Error::invalid(format!("Unrecognized option '{attribute}'"))),
    };
    limits::CLIENT_NAME.check(value.len())?;
    check_client_name(value).map_err(|_| {
        Error::invalid(format!("{attribute} cannot contain spaces, newlines or special characters."))
    })?;
    *field = value.to_vec();
    ok()
}

/// One line of CLIENT LIST.
fn describe(session: &Session, event: &Event<'_>) -> String {
    let now_ms = event.step.now_ms();
    let flags = [
        ('P', session.is_subscriber()),
        ('x', session.transaction().is_some()),
        ('b', session.is_waiting()),
        ('c', session.is_closing()),
        ('r', session.reads_from_replica()),
    ];
    let flags: String = flags.iter().filter_map(|&(flag, is_set)| is_set.then_some(flag)).collect();
    let (protocol, resp) = match session.protocol() {
        Protocol::Resp(RespVersion::Two) => ("resp", 2),
        Protocol::Resp(RespVersion::Three) => ("resp", 3),
        Protocol::Sbe | Protocol::SbeVersion1 => ("sbe", 0),
    };
    // A socket's path could hold anything.
    let word = |address: &str| printable(address.as_bytes()).replace(' ', "_");
    format!(
        "id={} addr={} laddr={} name={} age={} idle={} flags={} db=0 sub={} psub={} ssub=0 multi={} watch={} qbuf={} \
         omem={} tot-mem={} cmd={} user={} resp={resp} lib-name={} lib-ver={} proto={protocol}\n",
        session.id().serial,
        word(&session.profile.peer.address),
        word(&session.profile.peer.local_address),
        String::from_utf8_lossy(&session.profile.name),
        seconds_between(session.profile.connected_ms, now_ms),
        seconds_between(session.profile.last_active_ms, now_ms),
        if flags.is_empty() { "N" } else { &flags },
        event.parts.pubsub.subscriptions.count_of(session.id(), Kind::Channel),
        event.parts.pubsub.subscriptions.count_of(session.id(), Kind::Pattern),
        session.transaction().map_or(-1, |transaction| transaction.len() as i64),
        event.parts.watched.keys_of(session.id()).len(),
        session.input_bytes(),
        session.pending_bytes(),
        size_of::<Session>() + session.buffered_bytes(),
        session.profile.last_command.map_or("NULL", |command| COMMANDS[command].name),
        event.parts.settings.users.name_of(session.user()),
        String::from_utf8_lossy(&session.profile.library_name),
        String::from_utf8_lossy(&session.profile.library_version),
    )
}

fn seconds_between(earlier_ms: i64, later_ms: i64) -> i64 {
    (later_ms - earlier_ms).max(0) / 1000
}

/// Selects the clients that meet all of its conditions.
#[derive(Default)]
struct Filter<'a> {
    ids: Option<BTreeSet<i64>>,
    address: Option<&'a [u8]>,
    local_address: Option<&'a [u8]>,
    /// Every client's type is "normal" or "pubsub".
    type_name: Option<&'a [u8]>,
    user: Option<&'a [u8]>,
    min_age_seconds: i64,
    spared: Option<ClientId>,
}

impl<'a> Filter<'a> {
    fn matches(&self, session: &Session, event: &Event<'_>) -> bool {
        let (now_ms, users) = (event.step.now_ms(), &event.parts.settings.users);
        self.type_name.is_none_or(|name| is(name, if session.is_subscriber() { "pubsub" } else { "normal" }))
            && self.ids.as_ref().is_none_or(|ids| ids.contains(&(session.id().serial as i64)))
            && self.address.is_none_or(|address| address == session.profile.peer.address.as_bytes())
            && self
                .local_address
                .is_none_or(|address| address == session.profile.peer.local_address.as_bytes())
            && self.user.is_none_or(|name| name == users.name_of(session.user()).as_bytes())
            && seconds_between(session.profile.connected_ms, now_ms) >= self.min_age_seconds
            && self.spared != Some(session.id())
    }

    fn add(&mut self, name: &[u8], value: &'a [u8], asking: ClientId, users: &Users) -> Result<(), Error> {
        match name.to_ascii_lowercase().as_slice() {
            b"id" => self.ids = Some([at_least(value, 1, "client-id should be greater than 0")?].into()),
            b"addr" => self.address = Some(value),
            b"laddr" => self.local_address = Some(value),
            b"type"
                if ["normal", "master", "replica", "slave", "pubsub"].iter().any(|name| is(value, name)) =>
            {
                self.type_name = Some(value);
            }
            b"type" => return Err(Error::invalid(format!("Unknown client type '{}'", printable(value)))),
            b"user" if users.find(value).is_some() => self.user = Some(value),
            b"user" => return Err(Error::invalid(format!("No such user '{}'", printable(value)))),
            b"maxage" => {
                at_least(value, i64::MIN, "maxage is not an integer or out of range")?;
                self.min_age_seconds = at_least(value, 1, "maxage should be greater than 0")?;
            }
            b"skipme" if is(value, "yes") || is(value, "no") => {
                self.spared = is(value, "yes").then_some(asking)
            }
            _ => return Err(Error::syntax()),
        }
        Ok(())
    }
}

fn list(event: &mut Event<'_>, client: ClientId, words: Words<'_>) -> Answer {
    let mut filter = Filter::default();
    match words {
        [] => {}
        [name, value] if is(name, "type") => filter.add(name, value, client, &event.parts.settings.users)?,
        [name, ids @ ..] if is(name, "id") && !ids.is_empty() => {
            let ids = ids.iter().map(|id| at_least(id, i64::MIN, "Invalid client ID"));
            filter.ids = Some(ids.collect::<Result<_, _>>()?);
        }
        _ => return Err(Error::syntax()),
    }
    let mut sessions: Vec<_> =
        event.parts.sessions.iter().filter(|session| filter.matches(session, event)).collect();
    sessions.sort_by_key(|session| session.id());
    Ok(Value::Text(sessions.iter().map(|session| describe(session, event)).collect()))
}

fn kill(event: &mut Event<'_>, client: ClientId, words: Words<'_>) -> Answer {
    if let [address] = words {
        return match close_matching(event, client, &Filter { address: Some(address), ..Filter::default() }) {
            0 => Err(Error::invalid("No such client")),
            _ => ok(),
        };
    }
    let mut filter = Filter { spared: Some(client), ..Filter::default() };
    for condition in words.chunks(2) {
        let [name, value] = condition else { return Err(Error::syntax()) };
        filter.add(name, value, client, &event.parts.settings.users)?;
    }
    Ok(close_matching(event, client, &filter).into())
}

fn close_matching(event: &mut Event<'_>, asking: ClientId, filter: &Filter<'_>) -> usize {
    let clients = event.parts.sessions.ids_where(|session| filter.matches(session, event));
    for &client in &clients {
        // The one that asks gets its reply first.
        if client == asking { event.parts.sessions.edit(client).begin_closing() } else { event.evict(client) }
    }
    clients.len()
}

fn unblock(event: &mut Event<'_>, _: ClientId, words: Words<'_>) -> Answer {
    let fails = match words[1..] {
        [] => false,
        [reason] if is(reason, "timeout") || is(reason, "error") => is(reason, "error"),
        [_] => return Err(Error::invalid("CLIENT UNBLOCK reason should be TIMEOUT or ERROR")),
        _ => return Err(too_many_arguments("CLIENT", "unblock")),
    };
    let serial = parse_integer(words[0]).ok_or_else(Error::not_an_integer)?.cast_unsigned();
    let client = event.parts.sessions.iter().map(Session::id).find(|client| client.serial == serial);
    let error = fails.then(|| Error::new(ErrorCode::Script, "UNBLOCKED client unblocked via CLIENT UNBLOCK"));
    let end =
        |client| event.give_up_wait(client, error.as_ref()) || event.end_replica_wait(client, error.as_ref());
    Ok(Value::Integer(client.is_some_and(end).into()))
}

fn choose_replies(event: &mut Event<'_>, client: ClientId, words: Words<'_>) -> Answer {
    let mut session = event.parts.sessions.edit(client);
    let muted = match words[0].to_ascii_lowercase().as_slice() {
        b"on" => 0,
        b"off" | b"skip" if session.protocol().is_sbe() => {
            return Err(Error::invalid("on SBE every request has a reply"));
        }
        b"off" => u64::MAX,
        // Drop this command's reply and the next one.
        b"skip" => session.muted_replies().max(2),
        _ => return Err(Error::syntax()),
    };
    session.mute_replies(muted);
    ok()
}

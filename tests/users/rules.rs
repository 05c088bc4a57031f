//! What particular rules allow.

use zedline::protocol::limits::SizeLimit;
use zedline::protocol::{Control, ErrorCode, Request};
use zedline::sbe::{Frame, Response, encode_request};
use zedline::service::{Settings, Users};

use crate::harness::{Wire, World};
use crate::{NO_KEY, WIRES, ann};

const NOT_ALL_KEYS: &str = "NOPERM No permissions to access all keys";
const NO_CHANNEL: &str = "NOPERM No permissions to access a channel";

#[test]
fn later_rules_override_earlier_ones() {
    for wire in WIRES {
        let (mut world, client) = ann(wire, "~* +@all -@dangerous -@write +@sortedset -zrem +config|get");
        world.check(
            client,
            "ZADD z 1 a; GET s; CONFIG GET port; ACL WHOAMI => 1; nil; [port 0]; ann
             ZREM z a => NOPERM User ann has no permissions to run the 'zrem' command
             SET s 1 => NOPERM User ann has no permissions to run the 'set' command
             FLUSHALL => NOPERM User ann has no permissions to run the 'flushall' command
             CONFIG SET maxmemory 1 => NOPERM User ann has no permissions to run the 'config|set' command
             CONFIG NONE => ERR unknown subcommand 'NONE'. Try CONFIG HELP.",
        );
    }
}

#[test]
fn a_key_that_may_only_be_written_shows_nothing() {
    for wire in WIRES {
        let (mut world, client) = ann(wire, "+@all %W~drop:* %R~view:* ~own:*");
        world.check(client, "SET drop:s 1; ZADD drop:z 1 a; ZCARD drop:z; COPY view:z drop:c => OK; 1; 1; 0");
        for line in [
            "GET drop:s",
            "SET drop:s 2 GET",
            "SET drop:s 2 IFEQ 1",
            "INCR drop:s",
            "ZADD drop:z INCR 0 a",
            "ZPOPMIN drop:z",
            "RENAME drop:s own:s",
            "COPY drop:s own:s",
            "ZUNIONSTORE drop:z 1 drop:z",
            "ZMOVE drop:z own:z MIN",
            "ZL.FEED KEYS drop:z",
            "ZL.WATCH drop:z ASC 1",
            "DEL view:z",
        ] {
            assert_eq!(world.run(client, line), NO_KEY, "{line}");
        }
    }
}

#[test]
fn what_shows_or_destroys_all_keys_needs_them_all() {
    for wire in WIRES {
        let (mut world, client) = ann(wire, "+@all ~app:* ~[ab]*");
        world.check(
            client,
            "SET app:1 1; KEYS app:?; KEYS [ab]*; SCAN 0 MATCH app:1* => OK; [app:1]; [app:1]; [0 [app:1]]",
        );
        for line in
            ["FLUSHALL", "FLUSHDB", "KEYS *", "KEYS app*", "SCAN 0", "ZL.DIGEST", "SLOWLOG GET", "ZL.HOTKEYS"]
        {
            assert!(world.run(client, line).starts_with(NOT_ALL_KEYS), "{line}");
        }
    }
    let (mut world, client) = ann(Wire::Resp2, "+@all ~app:*");
    world.check(client, &format!("REPLCONF capa eof rdb-only 1; SYNC => OK; {NOT_ALL_KEYS}"));
    let (mut world, client) = ann(Wire::Sbe, "+@all ~app:*");
    for (export, refusal) in
        [(Control::ExportAll, NOT_ALL_KEYS), (Control::ExportKey { key: b"other" }, NO_KEY)]
    {
        world.send_request(client, &Request::Control(export));
        assert_eq!(world.read(client), refusal);
    }
}

#[test]
fn channels_are_matched_and_patterns_compared() {
    let (mut world, client) = ann(Wire::Sbe, "+@all &news:*");
    let other = world.connect(Wire::Sbe);
    world.check(other, "SUBSCRIBE private => 1");
    world.check(client, "SUBSCRIBE news:1; PSUBSCRIBE news:*; PUBSUB CHANNELS => 1; 2; [news:1]");
    for line in ["SUBSCRIBE news:2 private", "PSUBSCRIBE *", "PSUBSCRIBE news:?", "PUBLISH private hi"] {
        assert_eq!(world.run(client, line), NO_CHANNEL, "{line}");
    }
    assert!(world.run(client, "EVAL \"redis.call('publish', 'private', 1)\" 0").contains("ACL failure"));
    assert_eq!(world.read(other), "");
}

#[test]
fn a_script_can_ask_what_its_user_may_do() {
    let (mut world, client) = ann(Wire::Resp2, "+@all -del ~a");
    let ask = "EVAL 'return redis.acl_check_cmd(unpack(ARGV))' 0";
    world.check(client, &format!("{ask} get a; {ask} get b; {ask} del a => 1; nil; nil"));
    let owner = world.connect(Wire::Resp2);
    world.check(owner, "ZL.ADD b INT64 1 m => 1");
    assert!(world.run(client, "EVAL \"redis.call('zadd', 'b', 2^60, 'm')\" 0").contains("ACL failure"));
}

#[test]
fn only_a_user_who_is_on_gets_in_and_by_any_of_its_passwords() {
    // The SHA-256 of "abc".
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let text = format!("user ann on >one >two <one #{hash} +@all\nuser bob off >one\nuser eve on +@all");
    let mut world =
        World::with(Settings { users: Users::parse(text.as_bytes()).unwrap(), ..Settings::default() });
    for wire in WIRES {
        let client = world.open(wire);
        for attempt in
            ["ann one", &format!("ann {hash}"), "ANN two", "bob one", "eve ''", "default ''", "two"]
        {
            let replies = world.run(client, &format!("AUTH {attempt}; PING"));
            assert!(replies.starts_with("WRONGPASS") && replies.ends_with("NOAUTH Authentication required."));
        }
        world.check(client, "AUTH ann two; AUTH ann abc; ACL WHOAMI => OK; OK; ann");
        assert!(world.run(client, "CLIENT INFO").contains(" user=ann "));
        assert!(world.run(client, "RESET; ACL WHOAMI").ends_with("NOAUTH Authentication required."));
    }
}

#[test]
fn a_users_clients_can_be_closed() {
    let (mut world, _) = ann(Wire::Sbe, "");
    let operator = world.connect(Wire::Resp2);
    world.check(operator, "CLIENT KILL USER ann; CLIENT KILL USER bob => 1; ERR No such user 'bob'");
}

#[test]
fn a_node_needs_all_keys_and_channels() {
    for (rules, is_node) in
        [("+sync %R~* &*", true), ("+@all ~a* &*", false), ("+@all ~*", false), ("~* &*", false)]
    {
        let users = Users::parse(format!("user node on >pw {rules}").as_bytes()).unwrap();
        let service = World::with(Settings { users, ..Settings::default() }).service;
        assert_eq!(
            (service.admit_replica(b"pw").is_some(), service.may_replicate("node")),
            (is_node, is_node)
        );
        assert_eq!(service.admit_replica(b"other"), None);
    }
}

#[test]
fn a_client_of_schema_version_1_gets_a_code_that_it_knows() {
    let mut world = World::with(Settings { users: crate::users("+@all"), ..Settings::default() });
    for (greets_as_version_1, code) in [(true, ErrorCode::Script), (false, ErrorCode::NoPermission)] {
        let (client, mut hello) = (world.open(Wire::Sbe), Vec::new());
        let handshake =
            Control::Handshake { user: b"ann", password: b"pw", client_name: b"", whole_cluster: None };
        encode_request(&Request::Control(handshake), 0, &mut hello).unwrap();
        hello[12] = if greets_as_version_1 { 1 } else { 2 };
        world.send_bytes(client, &hello);
        assert_eq!(world.run(client, "GET k"), format!("OK; {NO_KEY}"));
        world.send(client, "GET k");
        let (bytes, scratch) = (world.receive_bytes(client), bumpalo::Bump::new());
        let reply = Response::decode(&Frame::parse(&bytes, &SizeLimit::NONE).unwrap().unwrap(), &scratch);
        assert!(matches!(reply, Ok(Response::Error(error)) if error.code == code));
    }
}

#[test]
fn nothing_that_follows_a_refused_multi_takes_effect() {
    const SKIPPED: &str = "EXECABORT Command not run because MULTI was refused. Send DISCARD to continue.";
    const ABORTED: &str = "EXECABORT Transaction discarded because of previous errors.";
    let denied = |command: &str| format!("NOPERM User ann has no permissions to run the '{command}' command");
    let (multi, exec, discard) = (denied("multi"), denied("exec"), denied("discard"));
    for wire in WIRES {
        let (mut world, client) = ann(wire, "~* &* +@all -multi");
        world.check(
            client,
            &format!(
                "MULTI; SET k 1; PUBLISH c m; EXEC; EXISTS k => {multi}; {SKIPPED}; {SKIPPED}; {ABORTED}; 0
                 MULTI; SET k 1; DISCARD; EXISTS k => {multi}; {SKIPPED}; OK; 0
                 MULTI; AUTH default x; SET k 1 => {multi}; OK; {SKIPPED}
                 MULTI; INCR k; EXEC => OK; QUEUED; [1]"
            ),
        );
        let (mut world, client) = ann(wire, "~* +@all -@transaction");
        world.check(
            client,
            &format!(
                "MULTI; SET k 1; EXEC; EXISTS k => {multi}; {SKIPPED}; EXECABORT Transaction discarded because of: {exec}; 0
                 MULTI; SET k 1; DISCARD; EXISTS k => {multi}; {SKIPPED}; {discard}; 0"
            ),
        );
    }
    // Nor if it is refused for its arguments, for a subscription, or for want of a password.
    let users = Users::with_password(Some(b"pw"));
    for start in ["AUTH pw; MULTI now", "AUTH pw; SUBSCRIBE c; MULTI; UNSUBSCRIBE", "MULTI; AUTH pw"] {
        let mut world = World::with(Settings { users: users.clone(), ..Settings::default() });
        let [client, other] = [Wire::Resp2; 2].map(|wire| world.open(wire));
        assert!(world.run(client, &format!("{start}; SET k 1; EXEC")).contains("EXECABORT"), "{start}");
        world.check(other, "AUTH pw; EXISTS k => OK; 0");
    }
}

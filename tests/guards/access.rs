//! Who may talk to the server, and what their bytes can do to others.

use std::fs;
use std::process::Command;
use std::sync::Arc;

use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use zedline::gateway::COMMANDS;
use zedline::service::{Settings, Status, Users};

use crate::harness::{Generator, TEMPLATES, Wire, World, encode_sbe, words_of};
use crate::link::{Link, WIRES, socket};
use crate::support::{Server, ZEDLINE, eventually};

const NO_AUTH: &str = "NOAUTH Authentication required.";
const WRONG_PASSWORD: &str = "WRONGPASS invalid username-password pair or user is disabled.";

fn guarded_world() -> World {
    World::with(Settings { users: Users::with_password(Some(b"secret")), ..Settings::default() })
}

#[test]
fn nothing_runs_without_the_password() {
    let (mut world, mut generator) = (guarded_world(), Generator::new(1, 2));
    let others =
        "PING; MULTI; DISCARD; INFO; CONFIG GET *; CLIENT LIST; SHUTDOWN; EVAL return(1) 0; ZL.WATCH k ASC 1";
    for wire in [Wire::Resp2, Wire::Sbe] {
        let client = world.open(wire);
        let commands =
            TEMPLATES.iter().map(|it| generator.expand(it)).chain(others.split("; ").map(words_of));
        for words in commands.filter(|words| words.len() <= 10 && encode_sbe(words).is_ok()) {
            assert_eq!(world.call(client, &words).to_string(), NO_AUTH);
        }
        for attempt in ["", "secre", "secret ", "Secret"] {
            assert_eq!(world.greet(client, attempt).to_string(), WRONG_PASSWORD);
        }
        world.check(client, &format!("AUTH admin secret; DBSIZE => {WRONG_PASSWORD}; {NO_AUTH}"));
        assert!(!world.greet(client, "secret").is_error());
        world.check(client, &format!("AUTH wrong; DBSIZE => {WRONG_PASSWORD}; 0"));
        assert!(world.run(client, "RESET; DBSIZE").ends_with(NO_AUTH));
        world.check(client, "AUTH secret; DBSIZE => OK; 0");
    }
    let client = world.open(Wire::Resp2);
    for command in COMMANDS.iter().filter(|command| !["quit", "reset"].contains(&command.name)) {
        let line = format!("{}{}", command.name, " 3".repeat(command.arity.unsigned_abs() as usize - 1));
        assert!(world.call(client, &words_of(&line)).is_error(), "{line}");
    }
}

#[test]
fn only_a_client_that_has_authenticated_may_leave_its_replies_unread() {
    for wire in [Wire::Resp2, Wire::Sbe] {
        let mut world = guarded_world();
        let [stranger, known] = [wire; 2].map(|wire| world.open(wire));
        world.greet(known, "secret");
        let pipeline = vec![format!("ECHO {}", "x".repeat(30)); 20_000].join("; ");
        [stranger, known].into_iter().for_each(|client| world.send(client, &pipeline));
        assert_eq!(
            [stranger, known].map(|client| world.status(client)),
            [Status::Closed, Status::Backlogged]
        );
    }
}

#[test]
fn sbe_starts_with_hello_also_without_a_password() {
    let mut world = World::default();
    let client = world.open(Wire::Sbe);
    world.check(client, "FLUSHALL => NOAUTH The first message must be Hello.");
}

#[test]
fn both_ports_speak_only_tls_and_the_password_is_never_shown() {
    let dir = tempfile::tempdir().unwrap();
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let files = [
        ("cert", identity.cert.pem()),
        ("key", identity.signing_key.serialize_pem()),
        ("password", "open sesame\r\n".into()),
    ];
    let [cert, key, password] = files.map(|(name, text)| {
        fs::write(dir.path().join(name), text).unwrap();
        dir.path().join(name).display().to_string()
    });
    let server = Server::start(&["--tls-cert", &cert, "--tls-key", &key, "--password-file", &password]);
    let mut roots = RootCertStore::empty();
    roots.add(identity.cert.der().clone()).unwrap();
    #[allow(deprecated, reason = "the server uses ring too")]
    let builder = ClientConfig::builder();
    let config = Arc::new(builder.with_root_certificates(roots).with_no_client_auth());
    for wire in WIRES {
        let mut plain = Link::over(socket(&server, wire), wire);
        plain.send(&plain.encode("AUTH 'open sesame'")).unwrap();
        assert!(plain.ends());
        let _silent = socket(&server, wire);

        let session = ClientConnection::new(Arc::clone(&config), "localhost".try_into().unwrap()).unwrap();
        let mut link = Link::over(StreamOwned::new(session, socket(&server, wire)), wire);
        assert_eq!(link.log_in("sesame seed").unwrap(), WRONG_PASSWORD);
        assert_eq!(link.log_in("open sesame").unwrap(), "OK");
        let large = "x".repeat(1 << 20);
        assert_eq!(link.run(&format!("ECHO {large}")), large);
        assert!(!link.run("INFO everything").contains("sesame"));
    }
    assert!(!server.log().contains("sesame"));
}

#[test]
fn a_listener_beyond_loopback_is_refused_without_a_password() {
    for flag in ["--resp", "--sbe"] {
        let mut command = Command::new(ZEDLINE);
        let complaint = Server::try_start(command.args(["serve", "--durability", "none", flag, "0.0.0.0:0"]))
            .err()
            .unwrap();
        assert!(
            complaint.contains("--password-file") && complaint.contains("--allow-remote-without-password")
        );
    }
}

#[test]
fn an_http_request_is_closed_before_its_body_runs() {
    for start in ["POST / HTTP/1.1", "GET / HTTP/1.1\r\nHost: localhost", "PUT /a HTTP/1.1\r\nhost:localhost"]
    {
        for wire in [Wire::Resp2, Wire::Sbe] {
            let mut world = World::default();
            let client = world.open(wire);
            world.send_bytes(client, format!("{start}\r\n\r\nSET k 1\r\n").as_bytes());
            assert!(world.read(client).contains("Protocol error"));
            assert_eq!((world.status(client), world.data().len()), (Status::Closed, 0));
        }
    }
}

#[test]
fn a_users_bytes_cannot_end_an_error_or_steer_a_terminal() {
    let evil = r#""a\r\n+OK\r\n\x1b[2J\x07\xc2\x9b\x9b\xff""#;
    for command in [
        "# #",
        "EXPIRE k 1 #",
        "HELLO 3 #",
        "HELLO 3 SETNAME #",
        "CLIENT #",
        "CLIENT SETNAME #",
        "CONFIG #",
        "CONFIG SET # 1",
        "CONFIG SET maxmemory #",
        "OBJECT # k",
        "SCRIPT #",
        "EVAL # 0",
        "EVAL error(ARGV[1]) 0 #",
        "EVAL return(redis.error_reply(ARGV[1])) 0 #",
        "EVAL return(redis.call(ARGV[1])) 0 #",
    ] {
        let words = words_of(&command.replace('#', evil));
        for wire in [Wire::Resp2, Wire::Sbe]
            .into_iter()
            .filter(|&wire| wire != Wire::Sbe || encode_sbe(&words).is_ok())
        {
            let mut world = World::default();
            let client = world.connect(wire);
            let reply = world.call(client, &words);
            let text = str::from_utf8(&reply.text).unwrap();
            assert!(reply.is_error() && !text.contains(char::is_control), "{command}: {text:?}");
        }
    }
}

#[test]
fn a_users_bytes_do_not_reach_the_log_as_control_characters() {
    let server = Server::start(&["--max-client-buffers", "1MiB"]);
    let mut client = server.connect();
    let evil = "\r\nforged line\x1b[2J";
    client.call(&[evil, evil]);
    client.call(&["CLIENT", "SETINFO", "lib-name", evil]);
    client.call(&["EVAL", "redis.log(redis.LOG_WARNING, ARGV[1])", "0", evil]);
    let _ = client.send(&[b"*1\r\n$9000000\r\n", evil.repeat(100_000).as_bytes()].concat());
    eventually(|| server.log().contains("past their limit"));
    let log = server.log();
    assert!(!log.contains(['\x1b', '\r']) && !log.contains("\nforged"), "{log:?}");
}

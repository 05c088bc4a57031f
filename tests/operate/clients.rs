//! CLIENT.

use crate::info_field;
use crate::support::{Resp, Server, encode, eventually};

fn id_of(connection: &mut Resp) -> String {
    connection.run("CLIENT ID")[1..].to_owned()
}

#[test]
fn the_list_shows_each_client_as_it_is() {
    let server = Server::start(&[]);
    let (mut busy, mut asking) = (server.connect(), server.connect());
    let id = id_of(&mut busy);
    for line in ["CLIENT SETNAME worker", "CLIENT SETINFO LIB-NAME lib", "WATCH a b", "MULTI", "ZCARD a"] {
        assert!(busy.run(line).starts_with('+'), "{line}");
    }
    let line = asking.run(&format!("CLIENT LIST ID {id}"));
    for field in ["name=worker", "flags=x", "multi=1", "watch=2", "cmd=zcard", "lib-name=lib", "resp=2"] {
        assert!(line.contains(&format!(" {field} ")), "{field} in {line}");
    }
    assert_eq!(asking.run("CLIENT LIST").matches(" addr=").count(), 2);
    assert!(asking.run("CLIENT INFO").contains(" flags=N "));
    assert_eq!(info_field(&mut asking, "connected_clients"), "2");
    assert_eq!(info_field(&mut asking, "watching_clients"), "1");
    assert!(asking.run(&format!("CLIENT SETNAME {}", "n".repeat(5000))).contains("limit of 4 KiB"));
    assert!(asking.run(&format!("HELLO 2 SETNAME {}", "n".repeat(5000))).contains("limit of 4 KiB"));
}

#[test]
fn kill_spares_the_asker_unless_told() {
    let server = Server::start(&[]);
    let (mut other, mut asking) = (server.connect(), server.connect());
    other.send(&encode(&["BZPOPMIN", "queue", "0"])).unwrap();
    eventually(|| info_field(&mut asking, "blocked_clients") == "1");
    assert_eq!(asking.run("CLIENT KILL TYPE normal"), ":1");
    assert!(other.receive().is_err());
    assert_eq!(asking.run("ZADD queue 1 job"), ":1");
    assert_eq!(asking.run("ZCARD queue"), ":1");
    assert_eq!(asking.run("CLIENT KILL TYPE pubsub SKIPME no"), ":0");
    let id = id_of(&mut asking);
    assert_eq!(asking.run(&format!("CLIENT KILL ID {id} SKIPME no")), ":1");
    assert!(asking.receive().is_err());
}

#[test]
fn unblock_ends_a_wait_without_taking_anything() {
    let server = Server::start(&[]);
    let (mut waiter, mut asking) = (server.connect(), server.connect());
    let id = id_of(&mut waiter);
    for (wait, reason, reply) in [
        ("BZPOPMIN queue 0", "TIMEOUT", "*-1\r\n"),
        ("ZL.POPDUE queue BLOCK 0", "TIMEOUT", "*0\r\n"),
        ("BZPOPMIN queue 0", "ERROR", "-UNBLOCKED client unblocked via CLIENT UNBLOCK\r\n"),
    ] {
        waiter.send(format!("{wait}\r\n").as_bytes()).unwrap();
        eventually(|| info_field(&mut asking, "blocked_clients") == "1");
        for line in ["MULTI", "ZADD queue 1 job", &format!("CLIENT UNBLOCK {id} {reason}"), "DEL queue"] {
            asking.run(line);
        }
        assert_eq!(asking.run("EXEC"), "*3 :1 :1 :1");
        assert_eq!(waiter.receive().unwrap(), reply.as_bytes());
    }
    assert_eq!(asking.run(&format!("CLIENT UNBLOCK {id}")), ":0");
}

#[test]
fn replies_can_be_skipped_and_turned_off() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    connection.send(b"CLIENT REPLY SKIP\r\nINCR n\r\n").unwrap();
    assert_eq!(connection.run("INCR n"), ":2");
    connection.send(b"CLIENT REPLY SKIP\r\nBZPOPMIN none 0.01\r\n").unwrap();
    assert_eq!(connection.run("INCR n"), ":3");
    connection
        .send(b"CLIENT REPLY OFF\r\nINCR n\r\nNOPE\r\nCLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\n")
        .unwrap();
    assert_eq!(connection.run("CLIENT REPLY ON"), "+OK");
    assert_eq!(connection.run("INCR n"), ":7");
    connection.send(b"CLIENT REPLY OFF\r\n").unwrap();
    assert_eq!(connection.run("RESET"), "+RESET");
}

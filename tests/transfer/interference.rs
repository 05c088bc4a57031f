//! Another client or a signal comes in the middle of a transfer.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::mpsc::channel;

use rustix::process::Signal;

use crate::export::contents;
use crate::support::{ZEDLINE, eventually, send_signal};
use crate::{Site, assert_says, fill, outcome};

/// It is in every value to import, so it is first sent after the check.
const MARK: &str = "from-the-file";

/// Gives `run` a command that connects through a proxy, which calls `interfere` before it forwards [`MARK`].
fn through_proxy<T>(
    site: &Site,
    line: &str,
    interfere: impl FnOnce() + Send,
    run: impl FnOnce(&mut Command) -> T,
) -> T {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, server) = (format!("sbe://{}", listener.local_addr().unwrap()), &site.server.sbe);
    let forward = move || -> io::Result<u64> {
        let (mut client, mut upstream) = (listener.accept()?.0, TcpStream::connect(server)?);
        let (mut from, mut to) = (upstream.try_clone()?, client.try_clone()?);
        std::thread::spawn(move || io::copy(&mut from, &mut to));
        let (mut sent, mut chunk) = (Vec::<u8>::new(), [0; 4096]);
        loop {
            let length = client.read(&mut chunk)?;
            sent.extend(&chunk[..length]);
            if length == 0 || sent.windows(MARK.len()).any(|bytes| bytes == MARK.as_bytes()) {
                interfere();
                upstream.write_all(&chunk[..length])?;
                return io::copy(&mut client, &mut upstream);
            }
            upstream.write_all(&chunk[..length])?;
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(forward);
        run(Command::new(ZEDLINE).args(line.split(' ')).args(["--connect", &url]).current_dir(&site.folder))
    })
}

fn import_with(site: &Site, line: &str, interfere: impl FnOnce() + Send) -> Result<String, String> {
    through_proxy(site, line, interfere, outcome)
}

#[test]
fn a_key_that_is_created_after_the_check_is_left_as_it_is() {
    let site = Site::new();
    fill(&site.server, "large", MARK, 5000);
    let writes = [
        ("text", "SET text #", "refuse"),
        ("board", "ZADD board 1 #", "refuse"),
        ("large", "ZADD large 1 #", "refuse"),
        ("queue", "RPUSH queue #", "refuse"),
        ("queue", "RPUSH queue #", "merge"),
        ("log", "XADD log * a #", "merge"),
    ];
    for (key, write, _) in writes {
        site.run(&write.replace('#', MARK));
        site.run(&format!("EXPIRE {key} 9000"));
    }
    site.zedline("export all.rdb").unwrap();
    for (key, write, if_exists) in writes {
        site.run("FLUSHALL");
        let mut expected = Vec::new();
        let printed =
            import_with(&site, &format!("import all.rdb --key {key} --if-exists {if_exists}"), || {
                site.run(&write.replace('#', "precious"));
                expected = contents(&site.server);
            });
        assert_says(&printed.unwrap_err(), &[&format!("another client created '{key}'")]);
        assert_eq!(contents(&site.server), expected);
    }
}

#[test]
fn a_new_key_is_found_among_thousands_of_small_ones() {
    let site = Site::new();
    let create = format!("for i=1,3000 do redis.call('ZADD',i,i,'{MARK}') end");
    site.server.connect().call(&["EVAL", &create, "0"]);
    let whole = contents(&site.server);
    site.zedline("export all.rdb").unwrap();
    site.run("FLUSHALL");
    // A key that came and went cancels a transaction, but is no conflict.
    import_with(&site, "import all.rdb", || _ = ["SET 1 x", "DEL 1"].map(|line| site.run(line))).unwrap();
    assert_eq!(contents(&site.server), whole);
    // The first key is being watched when it is created, and the last is not yet.
    for key in ["1", "3000"] {
        site.run("FLUSHALL");
        let printed =
            import_with(&site, "import all.rdb", || _ = site.run(&format!("ZADD {key} 1 precious")));
        assert_says(&printed.unwrap_err(), &[&format!("another client created '{key}'")]);
        assert_eq!(site.run(&format!("ZCARD {key}")), ":1");
    }
}

#[test]
fn a_key_that_expires_after_the_check_is_no_error() {
    let site = Site::new();
    site.run(&format!("RPUSH queue {MARK}"));
    site.run("PEXPIRE queue 9000000");
    site.zedline("export all.rdb").unwrap();
    let (mut file, old_ms) = (fs::read(site.path("all.rdb")).unwrap(), site.run("PEXPIRETIME queue"));
    let old_ms: i64 = old_ms[1..].parse().unwrap();
    let at = file.windows(8).position(|bytes| bytes == old_ms.to_le_bytes()).unwrap();
    let (new_ms, end) = (old_ms - 9_000_000 + 1000, file.len() - 8);
    file[at..at + 8].copy_from_slice(&new_ms.to_le_bytes());
    // A checksum of zero is not checked.
    file[end..].fill(0);
    fs::write(site.path("all.rdb"), file).unwrap();
    site.run("FLUSHALL");
    site.run(&format!("SET timer 1 PXAT {new_ms}"));
    import_with(&site, "import all.rdb", || eventually(|| site.run("EXISTS timer") == ":0")).unwrap();
    assert_eq!(contents(&site.server), []);
}

#[test]
fn an_export_that_is_stopped_leaves_no_file() {
    let site = Site::new();
    site.run("SET key value");
    site.zedline("export first.rdb").unwrap();
    assert_eq!(site.path("first.rdb").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    for signal in [Signal::TERM, Signal::KILL] {
        // An export has created its file by the time that it asks for the key.
        let ((ask, asked), (end, ended)) = (channel(), channel::<()>());
        let hold = move || _ = (ask.send(()), ended.recv());
        through_proxy(&site, &format!("export second.rdb --key {MARK}"), hold, move |command| {
            let (mut export, _end) = (command.spawn().unwrap(), end);
            asked.recv().unwrap();
            send_signal(&export, signal);
            assert!(!export.wait().unwrap().success());
        });
        assert_eq!(fs::read_dir(&site.folder).unwrap().count(), 1);
    }
}

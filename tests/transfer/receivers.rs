//! What the server holds for those who receive an export, and that they hold up nobody else.

use std::process::Command;
use std::time::{Duration, Instant};

use zedline::client::Client;
use zedline::protocol::{Control, Request};

use crate::support::{Server, ZEDLINE};
use crate::sync::{begin_dump, finish_dump};
use crate::{Site, assert_says, digest};

/// Far more than sockets buffer.
const MEGABYTES: usize = 32;

fn store_megabytes(server: &Server, byte: u8) {
    let mut connection = server.connect();
    for key in 0..MEGABYTES {
        assert_eq!(connection.call(&[b"SET", key.to_string().as_bytes(), &vec![byte; 1 << 20]]), b"+OK\r\n");
    }
}

/// Begins as many exports as a server runs at once.
fn occupy_all_exports(server: &Server) -> Vec<Client> {
    let begin = |_| {
        let mut client = Client::connect(&server.url()).unwrap();
        client.call(&Request::Control(Control::ExportAll)).unwrap();
        client
    };
    (0..16).map(begin).collect()
}

fn used_memory(site: &Site) -> usize {
    site.server.connect().info("used_memory").parse().unwrap()
}

#[test]
fn stopped_receivers_hold_up_no_write_snapshot_or_export() {
    for (site, has_files) in [(Site::durable(), true), (Site::new(), false)] {
        store_megabytes(&site.server, b'a');
        let ((_, before), memory) = (digest(&site.server), used_memory(&site));
        let dump = begin_dump(&site.server);
        let mut idle = Client::connect(&site.server.url()).unwrap();
        idle.call(&Request::Control(Control::ExportAll)).unwrap();
        assert!(used_memory(&site) < memory + (MEGABYTES << 20) / 2, "no copy of the data is in memory");

        store_megabytes(&site.server, b'b');
        assert!(!has_files || site.run("SAVE") == "+OK");
        site.zedline("export later.snapshot").unwrap();
        assert_says(&site.offline("check later.snapshot").unwrap(), &[&digest(&site.server).1]);
        assert_eq!(site.run("FLUSHALL"), "+OK");

        site.import("earlier.rdb", finish_dump(dump), "").unwrap();
        assert_eq!(digest(&site.server).1, before);
    }
}

#[test]
fn an_export_past_the_limit_takes_the_place_of_a_stalled_one() {
    let (site, started) = (Site::new(), Instant::now());
    site.run("SET key value");
    let mut stalled = occupy_all_exports(&site.server);
    site.zedline("export out.rdb").unwrap();
    assert!(started.elapsed() < Duration::from_secs(60), "that is a receiver's time while no export waits");
    let is_dropped = |client: &mut Client| client.call(&Request::Control(Control::ExportPart)).is_err();
    assert!(stalled.iter_mut().any(is_dropped));
}

#[test]
fn an_export_with_no_room_on_disk_gets_bounded_memory_or_an_error() {
    for (limit, fits) in [("80MiB", true), ("48MiB", false)] {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(ZEDLINE));
        command.args(["serve", "--durability", "none", "--max-client-buffers", limit]);
        let server = Server::try_start(command.env("TMPDIR", folder.path().join("missing"))).unwrap();
        let site = Site { server, folder };
        store_megabytes(&site.server, b'a');
        let outcome = site.zedline("export all.snapshot");
        assert_eq!((outcome.is_ok(), site.path("all.snapshot").exists()), (fits, fits), "{outcome:?}");
        outcome.err().into_iter().for_each(|printed| assert_says(&printed, &["no room", "TMPDIR"]));
        site.zedline("export one.rdb --key 0").unwrap();
    }
}

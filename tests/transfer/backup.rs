//! `zedline export FILE.snapshot`, and the digest that shows it to be whole.

use std::fs;
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::time::Duration;

use zedline::client::{Client, Commands};

use crate::export::{contents, populate};
use crate::support::{Server, ZEDLINE};
use crate::{Site, assert_says, digest, outcome};

#[test]
fn a_backup_restores_everything() {
    let site = Site::durable();
    populate(&site.server);
    let mut client = Client::connect(&site.server.url()).unwrap();
    client.zadd("jobs", [("job", 0.0)]).unwrap();
    let token = client.zl_lease("jobs", Duration::from_secs(3600), 1).unwrap()[0].token;
    site.zedline("export backup.snapshot").unwrap();

    let (copy, (sequence, hex)) = (site.restore("backup.snapshot"), digest(&site.server));
    assert!(contents(&copy) == contents(&site.server));
    assert!(sequence > 0 && digest(&copy) == (sequence, hex.clone()));
    let checked = site.offline("check backup.snapshot").unwrap();
    assert_says(&checked, &["is intact", &format!("record {sequence} "), &hex]);
    assert_eq!(copy.connect().run(&format!("ZL.ACK jobs job {token}")), ":1");
    let (_, hex_after) = digest(&copy);
    assert!(hex_after != hex && copy.stop().success());
    assert_says(&site.offline("check --dir restored").unwrap(), &[&hex_after]);

    let piped = site.command("export - --format snapshot").output().unwrap().stdout;
    fs::write(site.path("piped"), &piped).unwrap();
    assert_says(&site.offline("check piped").unwrap(), &[&hex]);
    fs::write(site.path("piped"), &piped[..piped.len() - 1]).unwrap();
    assert_says(&site.offline("check piped").unwrap_err(), &["cut short"]);
    assert_says(&site.zedline("import backup.snapshot").unwrap_err(), &["zedline restore"]);
}

#[test]
fn the_digest_is_the_same_in_both_protocols_and_ignores_the_order_of_writes() {
    let [one, other] = [Site::durable(), Site::durable()];
    assert_eq!(one.run("ZL.DIGEST"), format!("*2 :0 $32 {:032}", 0));
    let writes = ["ZADD z 1 a", "ZADD z 2 b", "HSET h f v", "SET s x PXAT 9000000000000"];
    for (forwards, backwards) in writes.iter().zip(writes.iter().rev()) {
        one.run(forwards);
        other.run(backwards);
    }
    assert_eq!(one.run("ZL.DIGEST"), format!("*2 :4 $32 {}", digest(&other.server).1));
    other.run("PERSIST s");
    assert_ne!(digest(&one.server).1, digest(&other.server).1);
}

/// The URL of a proxy that takes one connection, and cuts it after so many bytes from the server.
fn cut_after(server: &Server, bytes: u64) -> String {
    let (listener, upstream) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), TcpStream::connect(&server.sbe).unwrap());
    let url = format!("sbe://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let (client, _) = listener.accept().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &upstream));
            let _ = io::copy(&mut (&upstream).take(bytes), &mut &client);
            let _ = client.shutdown(Shutdown::Both);
        });
    });
    url
}

#[test]
fn a_cut_connection_leaves_no_new_file_and_keeps_the_old_one() {
    let site = Site::new();
    populate(&site.server);
    site.zedline("export good.snapshot").unwrap();
    let good = fs::read(site.path("good.snapshot")).unwrap();
    for bytes in [1000, good.len() / 2, good.len()] {
        for line in ["good.snapshot --overwrite", "new.snapshot", "new.rdb", "- --format snapshot"] {
            let mut command = Command::new(ZEDLINE);
            command.arg("export").args(line.split(' ')).current_dir(&site.folder);
            let printed = outcome(command.args(["--connect", &cut_after(&site.server, bytes as u64)]));
            assert_says(&printed.unwrap_err(), &["the transfer broke off"]);
            assert_eq!(fs::read_dir(&site.folder).unwrap().count(), 1);
            assert!(fs::read(site.path("good.snapshot")).unwrap() == good);
        }
    }
}

//! Sets with a kind, values or members' expiries.

use std::fs;

use crate::{Site, assert_says, digest};

const KINDS: [&str; 6] = ["", "FIFO ASC", "FIFO DESC", "INT64", "INT64 FIFO ASC", "INT64 FIFO DESC"];

/// Adds members in no order of theirs, with many ties. Values and expiries are on some of them.
fn fill(site: &Site, key: &str, kind: &str, count: usize, has_values: bool, has_expiries: bool) {
    let mut random = fastrand::Rng::with_seed(count as u64);
    let integers =
        ["-9223372036854775808", "9223372036854775807", "1700000000123456789", "1700000000123456790"];
    let scores = if kind.contains("INT64") { integers } else { ["-inf", "1.234", "7", "1e300"] };
    let values = if has_values { ["0", "1.234", "-5e-324", "9223372036854775808"] } else { ["0"; 4] };
    let members: Vec<_> = (0..count).map(|_| format!("m{}", random.u64(..))).collect();
    let entries =
        members.iter().map(|it| format!(" {} {it} {}", scores[random.usize(..4)], values[random.usize(..4)]));
    let mut connection = site.server.connect();
    let mut run = |line: String| connection.call(&line.split_whitespace().collect::<Vec<_>>());
    let added = run(format!("ZL.ADD {key} {kind} WITHVALUES{}", entries.collect::<String>()));
    assert_eq!(added, format!(":{count}\r\n").as_bytes());
    for (index, members) in members[count / 2..].chunks(100).enumerate().filter(|_| has_expiries) {
        let command = format!("ZPEXPIREAT {key} 9000000000{index:03} MEMBERS {}", members.len());
        assert!(run(format!("{command} {}", members.join(" "))).starts_with(b"*"));
    }
}

/// A set as `member=score/value` words, ascending.
fn rows(site: &Site, key: &str) -> String {
    let mut connection = redis::Client::open(format!("redis://{}", site.server.resp)).unwrap();
    let range = redis::cmd("ZRANGE").arg((key, 0, -1, "WITHVALUES")).query(&mut connection);
    let rows: Vec<Vec<String>> = range.unwrap();
    rows.iter().map(|row| format!("{}={}/{}", row[0], row[1], row[2])).collect::<Vec<_>>().join(" ")
}

#[test]
fn csv_and_snapshots_give_back_the_same_sets() {
    let (site, copy) = (Site::new(), Site::new());
    for (index, kind) in KINDS.into_iter().enumerate() {
        for (count, has_values, has_expiries, end) in [
            (9, false, false, "csv"),
            (9, true, false, "tsv"),
            (9, false, true, "csv"),
            (5000, true, true, "tsv"),
        ] {
            let key = format!("{index}-{has_values}-{has_expiries}");
            let (name, line) = (format!("{key}.{end}"), format!("--key {key}"));
            fill(&site, &key, kind, count, has_values, has_expiries);
            site.zedline(&format!("export {name} {line}")).unwrap();
            copy.import(&name, fs::read(site.path(&name)).unwrap(), &line).unwrap();
            assert!(rows(&copy, &key) == rows(&site, &key), "{key}");
            assert_eq!(digest(&copy.server).1, digest(&site.server).1, "{key}");
        }
    }
    site.zedline("export all.snapshot").unwrap();
    assert_eq!(digest(&site.restore("all.snapshot")).1, digest(&site.server).1);
}

#[test]
fn an_export_names_its_columns_and_lists_ties_earliest_first() {
    let site = Site::new();
    site.run("ZL.ADD bids INT64 FIFO DESC WITHVALUES 99 a 1 100 b 2.5 100 c 3 100 aa 4");
    site.run("ZPEXPIREAT bids 9000000000000 MEMBERS 1 c");
    site.run("EXPIRE bids 1000");
    assert_says(&site.zedline("export out.csv --key bids").unwrap(), &["left out the key's expiry"]);
    assert_eq!(
        fs::read_to_string(site.path("out.csv")).unwrap().replace('"', ""),
        "member,zl.score:int64-fifo-desc,zl.value,zl.expiry_ms\nb,100,2.5,\nc,100,3,9000000000000\naa,100,4,\na,99,1,\n"
    );
}

#[test]
fn reads_orders_and_samples() {
    let site = Site::new();
    let (orders, time) = ("id,price,quantity\nb,100,5\nc,100,1\na,100,7\n", "1700000000123456789");
    let sample = format!("{time}={time}/0.5");
    for (file, flags, expected) in [
        (orders, "--kind fifo-asc --value-column quantity", "b=100/5 c=100/1 a=100/7"),
        (orders, "--kind int64-fifo-desc --value-column 3", "a=100/7 c=100/1 b=100/5"),
        ("a,100,7\n", "--value-column 3", "a=100/7"),
        ("Orders\nqty;id;price;side\n1,5;a;1.250;buy\n", "--value-column qty", "a=1250/1.5"),
        (&format!("time,value\n{time},0.5\n"), "--kind int64 --value-column value", &sample),
        (&format!("value;timestamp\n0,5;{time}\n"), "--kind int64 --value-column value", &sample),
        (&format!("{time},0.5\n"), "--kind int64 --value-column 2", &sample),
        (
            &format!("{time},0.5,ms\n"),
            "--kind int64 --member-column 1 --score-column 1 --value-column 2",
            &sample,
        ),
        (
            &format!("id,time,value\n7,{time},0.5\n"),
            "--kind int64 --value-column value",
            &format!("7={time}/0.5"),
        ),
        ("member,score,value,kind,expiry_ms\nb,1,2,fifo-asc,3\na,1,2,fifo-asc,3\n", "", "a=1/0 b=1/0"),
        ("name,value\na,2\n", "", "a=2/0"),
        ("MEMBER,ZL.SCORE:FIFO-ASC,ZL.VALUE\nb,1,2\na,1,3\n", "", "b=1/2 a=1/3"),
    ] {
        site.import("in.csv", file, &format!("--key k --if-exists replace {flags}")).expect(file);
        assert_eq!(rows(&site, "k"), expected, "{file:?}");
    }
}

#[test]
fn a_number_that_cannot_be_held_is_refused() {
    let site = Site::new();
    for (file, flags, complaint) in [
        ("id,time\na,1700000000123456789\n", "", "add --kind int64"),
        ("a,1\nb,1.5\n", "--kind int64", "line 2: the score '1.5' is not a 64-bit integer"),
        ("a,9223372036854775808\n", "--kind int64", "is not a 64-bit integer"),
        ("a,1.70000E+18\n", "--kind int64", "with all its digits"),
        ("a,1,inf\n", "--value-column 3", "the value 'inf' is not finite"),
        ("a,1,2\nb,1,\n", "--value-column 3", "line 2: the value is missing"),
        ("a,1,9007199254740993\n", "--value-column 3", "the value '9007199254740993' would be rounded"),
        ("a;1;1.250\n", "--value-column 3", "the value '1.250' is ambiguous"),
        ("a,1,2\n", "--value-column 3 --score-column 3", "a column of their own"),
        ("time,value\n5,1\n5,2\n", "--value-column value", "need a column of ids"),
        ("member,zl.score:int128\na,1\n", "", "'int128' is not a kind"),
        ("member,score,zl.expiry_ms\na,1,9E+12\n", "", "the expiry '9E+12' is not"),
        ("member,score,zl.expiry_ms\na,1,5\n", "", "all of the file's members have expired"),
    ] {
        assert_says(&site.import("in.csv", file, &format!("--key k {flags}")).unwrap_err(), &[complaint]);
    }
    assert_says(&site.import("in.rdb", "", "--kind int64").unwrap_err(), &["for CSV files"]);
    assert_eq!(site.run("DBSIZE"), ":0");
}

#[test]
fn an_import_names_the_members_that_have_expired() {
    let site = Site::new();
    let printed = site.import("in.csv", "member,score,zl.expiry_ms\nold,1,5\nnew,2,\n", "--key k");
    assert_says(&printed.unwrap(), &["with 1 member", "left out as expired: 'old'"]);
    assert_eq!(site.entries("k"), "new=2");
}

#[test]
fn a_merge_needs_the_sets_own_kind() {
    let site = Site::new();
    site.run("ZL.ADD k INT64 FIFO ASC WITHVALUES 1 b 5");
    let merge = |flags| site.import("in.csv", "a,1\nb,1\n", &format!("--key k --if-exists merge {flags}"));
    let before = digest(&site.server);
    assert_says(&merge("").unwrap_err(), &["nothing was imported", "another kind: 'k'", "--kind"]);
    merge("--kind int64-fifo-asc --dry-run").unwrap();
    assert_eq!(digest(&site.server), before);
    merge("--kind int64-fifo-asc").unwrap();
    assert_eq!(rows(&site, "k"), "b=1/5 a=1/0");
}

#[test]
fn an_rdb_export_loses_nothing_unless_it_is_allowed_to() {
    let site = Site::new();
    site.run("ZADD plain 1 a");
    site.run("ZL.ADD times INT64 9007199254740993 a");
    site.run("ZL.ADD queue FIFO DESC 1 a 1 b");
    site.run("ZL.ADD sizes WITHVALUES 1 a 5");
    site.run("ZL.ADD recent PX 1000000 1 a");
    let losses =
        ["INT64 scores of 'times'", "arrival order of 'queue'", "values of 'sizes'", "expiries of 'recent'"];
    let mut connection = site.server.connect();
    connection.run("REPLCONF capa eof rdb-only 1");
    let reply = connection.run("SYNC");
    assert!(reply.starts_with("-ERR an RDB file cannot hold"), "{reply}");
    for refusal in [site.zedline("export out.rdb").unwrap_err(), reply] {
        assert_says(&refusal, &losses);
        assert_says(&refusal, &["--allow-loss", ".snapshot"]);
    }
    assert_eq!(fs::read_dir(&site.folder).unwrap().count(), 0);
    site.zedline("export plain.rdb --key plain").unwrap();

    assert_says(&site.zedline("export out.rdb --allow-loss").unwrap(), &losses);
    site.zedline("import out.rdb --if-exists replace").unwrap();
    assert_eq!(
        ["times", "queue", "sizes"].map(|key| rows(&site, key)),
        ["a=9007199254740992/0", "a=1/0 b=1/0", "a=1/0"]
    );
    site.zedline("export again.rdb").unwrap();
}

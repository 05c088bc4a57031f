//! Backups, history and `zedline restore`, in the real program.

use std::fs;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use tempfile::tempdir;
use zedline::journal::format_time;

use crate::cli::{
    check, info, live_files, moment, names_ending, now_ms, restore_file, restore_until, start, try_start,
};
use crate::support::{Server, eventually};

fn run_all(server: &Server, commands: &[&str]) {
    let mut client = server.connect();
    commands.iter().for_each(|command| assert!(!client.run(command).starts_with('-'), "{command}"));
}

#[test]
fn a_flush_is_undone_while_the_server_runs() {
    let (dir, out) = (tempdir().unwrap(), tempdir().unwrap());
    let (server, started) = (start(dir.path()), moment());
    run_all(&server, &["ZADD z 1 a", "SAVE", "ZADD z 2 b"]);
    let before_flush = moment();
    run_all(&server, &["FLUSHALL", "SAVE", "SET later 1", "SAVE"]);
    let mut client = server.connect();
    assert!((started + 1..=before_flush).contains(&info(&mut client, "history_start_ms")));
    assert!(info(&mut client, "history_size") > 0);
    assert_eq!(names_ending(dir.path(), &[".snapshot"]).len(), 1);

    for (name, time) in [("ms", before_flush.to_string()), ("rfc", format_time(before_flush))] {
        let report = restore_until(dir.path(), time, &out.path().join(name)).unwrap();
        assert!(report.contains("now holds 1 key, as of record 2"), "{report}");
        assert_eq!(start(&out.path().join(name)).connect().run("ZRANGE z 0 -1"), "*2 $1 a $1 b");
    }
    assert_eq!(client.run("KEYS *"), "*1 $5 later");
}

#[test]
fn a_time_that_history_does_not_reach_is_refused_and_leaves_nothing() {
    let (dir, out) = (tempdir().unwrap(), tempdir().unwrap());
    let (server, new, too_early) = (start(dir.path()), out.path().join("new"), moment());
    run_all(&server, &["SET k v", "SAVE"]);
    let reach = format_time(info(&mut server.connect(), "history_start_ms"));
    let refusals = [
        (too_early.to_string(), format!("history reaches back to {reach}")),
        ((now_ms() + 3_600_000).to_string(), "is in the future".into()),
        ("2027-01-02T03:04:05".into(), "invalid value".into()),
    ];
    for (time, expected) in refusals {
        let refusal = restore_until(dir.path(), time, &new).unwrap_err();
        assert!(refusal.contains(&expected) && !new.exists(), "{refusal}");
    }
    assert!(restore_until(dir.path(), moment(), dir.path()).unwrap_err().contains("not empty"));
    restore_until(dir.path(), reach, &new).unwrap();
}

#[test]
fn history_is_deleted_once_it_is_older_than_asked_for() {
    for keep in ["0", "50ms"] {
        let dir = tempdir().unwrap();
        let server = try_start(dir.path(), &["--keep-history", keep]).unwrap();
        run_all(&server, &["SET k v", "SAVE", "SET k w", "SAVE"]);
        eventually(|| names_ending(dir.path(), &[".history"]).is_empty());
        assert_eq!(info(&mut server.connect(), "history_size"), 0);
    }
    for wrong in ["5", "-1h", "soon"] {
        let refusal =
            try_start(tempdir().unwrap().path(), &[&format!("--keep-history={wrong}")]).err().unwrap();
        assert!(refusal.contains("invalid value"), "{refusal}");
    }
}

#[test]
fn a_restore_is_exact_while_the_server_writes_saves_and_trims_its_files() {
    let (dir, out, is_done) = (tempdir().unwrap(), tempdir().unwrap(), AtomicBool::new(false));
    let (server, padding) = (start(dir.path()), format!("SET padding {}", "p".repeat(30_000)));
    let mut client = server.connect();
    let restored: Vec<_> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                run_all(&server, &[&padding, &padding, "BGSAVE", &padding, "SAVE"]);
            }
        });
        let restore = |round: usize| {
            let (_, until, _) = (client.run("INCR n"), moment(), client.run("INCR n"));
            restore_until(dir.path(), until, &out.path().join(round.to_string()))
        };
        let restored = (0..8).map(restore).collect();
        is_done.store(true, Relaxed);
        restored
    });
    for (round, outcome) in restored.into_iter().enumerate() {
        outcome.unwrap();
        let server = start(&out.path().join(round.to_string()));
        assert_eq!(server.connect().run("INCRBY n 0"), format!(":{}", 2 * round + 1));
    }
}

#[test]
fn a_backup_is_restored_by_the_command_or_by_copying_it_into_an_empty_directory() {
    let (dir, copied, out) = (tempdir().unwrap(), tempdir().unwrap(), tempdir().unwrap());
    let server = start(dir.path());
    run_all(&server, &["ZADD z 1 a", "SAVE", "ZADD z 2 b"]);
    assert_eq!(live_files(dir.path()), ["0000000002.log", "0000000002.snapshot"]);
    assert!(server.connect().run("LASTSAVE")[1..].parse::<u64>().unwrap() > 1_700_000_000);

    let misnamed = copied.path().join("backup.snapshot");
    fs::copy(dir.path().join("0000000002.snapshot"), &misnamed).unwrap();
    assert!(try_start(copied.path(), &[]).err().unwrap().contains("zedline restore"));
    restore_file(&misnamed, out.path()).unwrap();
    assert!(restore_file(&misnamed, out.path()).unwrap_err().contains("not empty"));
    fs::rename(misnamed, copied.path().join("0000000002.snapshot")).unwrap();
    for restored in [&copied, &out] {
        assert_eq!(start(restored.path()).connect().run("ZRANGE z 0 -1"), "*1 $1 a");
    }
}

#[test]
fn check_prints_a_digest_that_depends_only_on_the_data() {
    let digests =
        [&["ZADD z 1 a 2 b"][..], &["ZADD z 2 b", "SAVE", "ZADD z 1 a"], &["ZADD z 1 a 3 b"]].map(|writes| {
            let dir = tempdir().unwrap();
            run_all(&start(dir.path()), writes);
            check(dir.path(), &[]).unwrap().split_once("digest is ").unwrap().1.to_owned()
        });
    assert!(digests[0] == digests[1] && digests[1] != digests[2], "{digests:?}");
}

#[test]
fn a_damaged_backup_is_not_restored() {
    let home = tempdir().unwrap();
    let (file, new) = (home.path().join("cut.snapshot"), home.path().join("new"));
    for len in [0, 50] {
        fs::write(&file, &crate::damage::snapshot()[..len]).unwrap();
        assert!(restore_file(&file, &new).unwrap_err().contains("is damaged at offset") && !new.exists());
    }
}

#[test]
fn a_backup_that_is_copied_over_another_servers_snapshot_is_refused() {
    let dirs = [tempdir().unwrap(), tempdir().unwrap()];
    for (dir, first) in dirs.iter().zip(["SET n 10", "SET n 0"]) {
        run_all(&start(dir.path()), &[first, "SAVE", "INCRBY n 7"]);
    }
    let [from, to] = dirs.each_ref().map(|dir| dir.path().join("0000000002.snapshot"));
    fs::copy(from, to).unwrap();
    for refusal in [try_start(dirs[1].path(), &[]).err().unwrap(), check(dirs[1].path(), &[]).unwrap_err()] {
        assert!(refusal.contains("does not belong") && refusal.contains("zedline restore"), "{refusal}");
    }
}

#[test]
fn a_backup_that_is_copied_back_after_a_flush_is_refused() {
    let dir = tempdir().unwrap();
    let (server, snapshot) = (start(dir.path()), dir.path().join("0000000002.snapshot"));
    run_all(&server, &["SET n 10", "SAVE"]);
    let backup = fs::read(&snapshot).unwrap();
    run_all(&server, &["FLUSHALL"]);
    assert!(server.stop().success());
    fs::write(&snapshot, backup).unwrap();
    assert!(try_start(dir.path(), &[]).err().unwrap().contains("does not belong"));
}

#[test]
fn a_backup_that_is_copied_over_itself_is_pointed_out() {
    let dir = tempdir().unwrap();
    run_all(&start(dir.path()), &["SET a 1", "SET b 2", "SAVE", "DEL a"]);
    assert!(!start(dir.path()).log().contains("was copied"));
    let snapshot = fs::File::options().write(true).open(dir.path().join("0000000002.snapshot")).unwrap();
    snapshot.set_modified(SystemTime::now() + Duration::from_secs(1)).unwrap();
    assert!(start(dir.path()).log().contains("was copied here after the log"));
}

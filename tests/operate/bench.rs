//! `zedline bench`.

use std::process::{Child, Command, Stdio};

use rustix::process::Signal;
use zedline::cli::bench::WORKLOADS;
use zedline::gateway::{COMMANDS, Parser};

use crate::support::{Server, ZEDLINE, eventually, pause, send_signal};

fn spawn(url: &str, flags: &str) -> Child {
    let mut command = Command::new(ZEDLINE);
    command.args(["bench", "--json", "--connect", url]).args(flags.split(' '));
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn failure(bench: Child) -> String {
    let output = bench.wait_with_output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

fn redis_url(server: &Server) -> String {
    format!("redis://{}", server.resp)
}

/// Runs every workload, checks that only a bystander's key is left, and returns how many results there were.
fn run_all(server: &Server, url: &str, flags: &str) -> usize {
    server.connect().run("SET bystander here");
    let output =
        spawn(url, &format!("--workload all --seconds 0 --depth 3 {flags}")).wait_with_output().unwrap();
    assert!(output.status.success(), "{flags}: {}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(server.connect().run("KEYS *"), "*1 $9 bystander");
    let reports = String::from_utf8(output.stdout).unwrap();
    for line in reports.lines() {
        let report: serde_json::Value = serde_json::from_str(line).unwrap();
        let figure = |name: &str| report[name].as_f64().unwrap();
        assert!(
            figure("ops_per_second") > 0.0
                && figure("p50_ns") <= figure("p99_ns")
                && figure("p99_ns") <= figure("p999_ns")
        );
    }
    reports.lines().count()
}

#[test]
fn every_data_command_has_a_workload() {
    let is_measured = |name| WORKLOADS.iter().any(|workload| workload.name == name);
    let data_commands = COMMANDS.iter().filter(|command| !matches!(command.parser, Parser::Control(_)));
    let left_out: Vec<_> =
        data_commands.map(|command| command.name).filter(|&name| !is_measured(name)).collect();
    assert_eq!(left_out, ["flushdb", "flushall"]);
}

#[test]
fn every_workload_gets_its_replies_over_sbe() {
    let server = Server::start(&[]);
    let flags = "--members 41 --keys 2 --scores doubles --connections 2 --mode plain,multi,lua";
    assert_eq!(run_all(&server, &server.url(), flags), 3 * WORKLOADS.len());
}

#[test]
fn every_workload_gets_its_replies_over_resp() {
    let server = Server::start(&[]);
    let flags = "--members 5 --keys 7 --scores tied --member-bytes 4 --hot --expiring --mode plain,resp3";
    assert_eq!(run_all(&server, &redis_url(&server), flags), 2 * WORKLOADS.len());
}

#[test]
fn every_workload_gets_its_replies_on_every_kind_of_set() {
    let server = Server::start(&[]);
    for kind in ["fifo-asc", "fifo-desc", "int64", "int64-fifo-asc", "int64-fifo-desc"] {
        assert_eq!(run_all(&server, &server.url(), &format!("--members 130 --kind {kind}")), WORKLOADS.len());
    }
}

#[test]
fn every_workload_gets_its_replies_in_every_order_of_work() {
    let server = Server::start(&[]);
    for flags in ["rank --keys 2 --numeric", "scan --keys 2 --values", "other --expiring-members"] {
        assert_eq!(
            run_all(&server, &server.url(), &format!("--members 600 --order {flags}")),
            WORKLOADS.len()
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn every_transport_is_reached_with_a_password() {
    let dir = tempfile::tempdir().unwrap();
    let [socket, password] = ["socket", "password"].map(|name| dir.path().join(name).display().to_string());
    std::fs::write(&password, "two words\n").unwrap();
    let server = Server::start(&["--socket", &socket, "--password-file", &password]);
    for url in [redis_url(&server), server.url(), format!("unix:{socket}"), format!("ring:{socket}")] {
        let flags = "--workload zrange --members 100 --member-bytes 5000 --depth 500 --seconds 0.2";
        let output = spawn(&url, &format!("{flags} --password-file {password}")).wait_with_output().unwrap();
        assert!(output.status.success(), "{url}: {}", String::from_utf8_lossy(&output.stderr));
        let refusal = failure(spawn(&url, flags));
        assert!(refusal.contains("NOAUTH") || refusal.contains("WRONGPASS"), "{refusal}");
    }
}

#[test]
fn a_user_logs_in_through_either_protocol() {
    let dir = tempfile::tempdir().unwrap();
    let [users, password] = ["users", "password"].map(|name| dir.path().join(name).display().to_string());
    std::fs::write(&users, "user ann on >secret ~* +@all\n").unwrap();
    std::fs::write(&password, "secret\n").unwrap();
    let server = Server::start(&["--users", &users]);
    for url in [redis_url(&server), server.url()] {
        let flags = format!("--members 10 --seconds 0.01 --user ann --password-file {password}");
        let output = spawn(&url, &flags).wait_with_output().unwrap();
        assert!(output.status.success(), "{url}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
#[ignore = "needs Redis"]
fn redis_agrees_with_every_expected_reply() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::start_peer("redis", dir.path(), &[]);
    let shared = WORKLOADS.iter().filter(|workload| !workload.is_zedline_only()).count();
    let flags = "--members 300 --keys 3 --scores doubles --connections 3 --mode plain,resp3,multi,lua";
    assert_eq!(run_all(&server, &redis_url(&server), flags), 4 * shared);
}

#[test]
fn a_wrong_reply_or_a_signal_ends_the_run_and_leaves_no_keys() {
    let server = Server::start(&[]);
    let mut connection = server.connect();
    for complaint in ["wrong reply", "interrupted"] {
        let bench = spawn(&redis_url(&server), "--workload zrank --members 10 --seconds 600");
        eventually(|| connection.run("DBSIZE") == ":1");
        if complaint == "interrupted" {
            send_signal(&bench, Signal::INT);
        } else {
            let keys = connection.run("KEYS *");
            connection.run(&format!("ZADD {} -1 intruder", keys.rsplit(' ').next().unwrap()));
        }
        assert!(failure(bench).contains(complaint));
        assert_eq!(connection.run("DBSIZE"), ":0");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_is_suspended_while_it_waits_for_a_reply_goes_on() {
    let server = Server::start(&[]);
    pause(&server.child);
    let bench = spawn(&redis_url(&server), "--members 10 --seconds 0");
    // Until the server answers, there is nothing else for it to sleep on.
    eventually(|| std::fs::read_to_string(format!("/proc/{}/stat", bench.id())).unwrap().contains(") S "));
    pause(&bench);
    send_signal(&bench, Signal::CONT);
    server.signal(Signal::CONT);
    let output = bench.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn bad_flags_get_a_clear_error() {
    let server = Server::start(&[]);
    for (flags, complaint) in [
        ("--workload nope", "--list"),
        ("--members 0", "at least 1"),
        ("--members 10000000 --member-bytes 4", "larger --member-bytes"),
        ("--kind int64 --scores doubles", "int64 set"),
        ("--kind fifo-asc --scores tied", "fifo set"),
        ("--hot --order rank", "--order random"),
        ("--members 1 --mode resp3", "redis://"),
    ] {
        assert!(failure(spawn(&server.url(), flags)).contains(complaint), "{flags}");
    }
    assert!(failure(spawn(&redis_url(&server), "--tls-ca ca.pem")).contains("not encrypted"));
}

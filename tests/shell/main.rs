//! `zedline cli`, run as a program.
#![cfg(feature = "server")]

#[path = "../support/mod.rs"]
mod support;
#[cfg(target_os = "linux")]
mod terminal;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use support::{Server, ZEDLINE};

fn cli(server: &Server) -> Command {
    let mut command = Command::new(ZEDLINE);
    command.args(["cli", "--connect", &server.url()]);
    command
}

/// The exit code, standard output and standard error.
fn run(command: &mut Command, input: &str) -> (i32, String, String) {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn output(server: &Server, arguments: &str, input: &str) -> String {
    let (code, stdout, stderr) = run(cli(server).args(arguments.split_whitespace()), input);
    assert_eq!((code, &stderr[..]), (0, ""));
    stdout
}

#[test]
fn scored_replies_are_aligned_tables() {
    let server = Server::start(&[]);
    assert_eq!(output(&server, "ZADD k -inf ann 1200.5 日本語の名前 7 b", ""), "3\n");
    let table = "member         score\nann             -inf\nb                  7\n日本語の名前  1200.5\n";
    assert_eq!(output(&server, "zrange k 0 -1 withscores", ""), table);
    let standings =
        "member  position   rank  score\nb              1      1      7\nnobody     (nil)  (nil)  (nil)\n";
    assert_eq!(output(&server, "zl.rank k desc b nobody", ""), standings);
    assert_eq!(
        output(&server, "", "ping\nzrange k 0 1\nzrange none 0 1\nget none"),
        "PONG\nann\nb\n(empty)\n(nil)\n"
    );
}

#[test]
fn books_and_integers_are_shown_exactly() {
    let server = Server::start(&[]);
    let conversation = [
        ("zl.add k int64 fifo asc withvalues 9007199254740993 a 5 -9223372036854775808 b 2", "2"),
        ("zscore k a", "9007199254740993"),
        ("zadd doubles 9007199254740993 a", "1"),
        ("zscore doubles a", "9007199254740992"),
        ("zrange k 0 0 withscores", r#"[{"member":"b","score":-9223372036854775808}]"#),
        (
            "zl.get k a x",
            r#"[{"member":"a","score":9007199254740993,"value":5},{"member":"x","score":null,"value":null}]"#,
        ),
        ("zrange k 1 1 withvalues", r#"[{"member":"a","score":9007199254740993,"value":5}]"#),
        ("zl.levels k desc 1", r#"[{"score":9007199254740993,"size":1,"total":5}]"#),
        (
            "zl.stats k 0 +inf values bucket 10 quantiles 0.5 1",
            r#"[{"start":9007199254740990,"size":1,"sum":5,"lowest":5,"highest":5,"quantiles":[5,5]}]"#,
        ),
        (
            "zl.take k max 0 1",
            r#"{"unfilled":0,"fills":[{"member":"a","score":9007199254740993,"taken":1,"left":4}]}"#,
        ),
        ("zttl k members 2 a x", "[-1,-2]"),
    ];
    let (input, expected): (Vec<_>, Vec<_>) = conversation.into_iter().unzip();
    assert_eq!(output(&server, "--json", &input.join("\n")), expected.join("\n") + "\n");
    let fills = "unfilled  0\nfills     member             score  taken  left\n          a       9007199254740993      1     3\n";
    assert_eq!(output(&server, "zl.take k max 0 1", ""), fills);
    let buckets = "           start  size  sum  lowest  highest  quantiles\n9007199254740990     1    3       3        3        3 3\n";
    assert_eq!(output(&server, "zl.stats k 0 +inf values bucket 10 quantiles 0.5 1", ""), buckets);
}

#[test]
fn json_has_one_line_for_each_reply() {
    let server = Server::start(&[]);
    let conversation = [
        (r#"zadd k 1.5 a inf "\xff""#, "2"),
        (
            "zrange k 0 -1 withscores",
            r#"[{"member":"a","score":1.5},{"member":{"base64":"/w=="},"score":"inf"}]"#,
        ),
        ("zmscore k b", r#"[{"member":"b","score":null}]"#),
        ("zscan k 0 match a", r#"{"cursor":"0","entries":[{"member":"a","score":1.5}]}"#),
        ("zl.around k asc a 0 0", r#"[{"position":0,"member":"a","score":1.5}]"#),
        ("zl.stats k 0 2", r#"{"count":1,"sum":1.5,"lowest":1.5,"highest":1.5,"quantiles":[]}"#),
        ("bzpopmin k 1", r#"{"key":"k","entries":[{"member":"a","score":1.5}]}"#),
        ("hset h f v", "1"),
        ("hgetall h", r#"{"f":"v"}"#),
        ("multi\nping\nzincrby k 3 b\nexec", "\"OK\"\n\"QUEUED\"\n\"QUEUED\"\n[\"PONG\",3]"),
    ];
    let (input, expected): (Vec<_>, Vec<_>) = conversation.into_iter().unzip();
    assert_eq!(output(&server, "--json", &input.join("\r\n")), expected.join("\n") + "\n");
}

#[test]
fn flags_may_follow_the_command_unless_two_dashes_precede_it() {
    let server = Server::start(&[]);
    let mut command = Command::new(ZEDLINE);
    command.env("ZEDLINE_CONNECT", "nowhere").args([
        "cli",
        "echo",
        "--connect",
        &server.url(),
        "-x",
        "--json",
    ]);
    assert_eq!(run(&mut command, "").1, "\"-x\"\n");
    assert_eq!(output(&server, "-- echo --json", ""), "--json\n");
}

#[test]
fn a_mistyped_flag_is_not_sent_as_a_word() {
    let server = Server::start(&[]);
    assert_eq!(output(&server, "set k --", ""), "OK\n");
    let (code, _, stderr) = run(cli(&server).args(["del", "k", "--conect", "elsewhere"]), "");
    assert!(code == 1 && stderr.contains("no flag --conect"), "{stderr}");
    assert_eq!(output(&server, "-- exists k --conect", ""), "1\n");
}

#[test]
fn an_error_ends_the_run_with_status_1() {
    let server = Server::start(&[]);
    let (code, stdout, stderr) = run(&mut cli(&server), "# a comment\nset k v\n\nzcard k\ndel k\n");
    assert_eq!((code, &stdout[..]), (1, "OK\n"));
    assert!(stderr.starts_with("error: line 4: WRONGTYPE"), "{stderr}");
    let (code, stdout, _) = run(cli(&server).args(["--json", "zadd", "k", "x", "a"]), "");
    assert_eq!((code, &stdout[..]), (1, "{\"error\":\"ERR value is not a valid float\"}\n"));
    let (code, stdout, _) = run(&mut cli(&server), "multi\nzcard k\nget k\nexec\n");
    assert!(code == 1 && stdout.contains("1)  (error) WRONGTYPE") && stdout.ends_with("2)  v\n"), "{stdout}");
    assert_eq!(run(&mut cli(&server), "multi\ndel k\n").0, 1);
    assert_eq!(run(&mut cli(&server), "watch k\nset k w\nmulti\ndel k\nexec\n").0, 1);
    assert_eq!(output(&server, "get k", ""), "w\n");
}

#[test]
fn data_never_reaches_the_terminal_raw_and_reads_back_as_shown() {
    let server = Server::start(&[]);
    let word = r#""\x1b[2J\xc2\x9b\x7f\xe2\x80\xae\n\"\\é""#;
    assert_eq!(
        output(&server, "", &format!("echo {word}\necho (nil)\necho ''")),
        format!("{word}\n\"(nil)\"\n\"\"\n")
    );
    let input = format!("zadd k 1 {word}\nzpopmin k\nhset h {word} {word}\nhgetall h\n{word} {word}");
    for flags in [&[][..], &["--json"]] {
        let (_, stdout, stderr) = run(cli(&server).args(flags), &input);
        assert_eq!(stdout.matches("[2J").count(), if flags.is_empty() { 3 } else { 5 }, "{stdout}");
        assert!(!(stdout + &stderr).contains(['\x1b', '\u{9b}', '\x7f', '\u{202e}']));
    }
}

#[test]
fn help_needs_no_server() {
    let help = |topic| {
        run(Command::new(ZEDLINE).args(["cli", "--connect", "sbe://127.0.0.1:0", "help"]).args(topic), "")
    };
    assert_eq!(help(Some("zscore")).1, "ZSCORE key member\n    Gets a member's score.\n");
    let overview = help(None).1.to_lowercase();
    assert!(zedline::gateway::COMMANDS.iter().all(|command| overview.contains(command.name)));
    assert_eq!(help(Some("nonsense")).0, 1);
}

#[test]
fn watch_prints_each_state_and_fails_when_the_server_goes() {
    let server = Server::start(&[]);
    let mut command = cli(&server);
    let mut watch =
        command.args(["watch", "k", "--top", "1", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), r#"{"key":"k","sequence":1,"entries":[]}"#);
    server.connect().run("ZADD k 1 low 2 high");
    assert_eq!(
        lines.next().unwrap(),
        r#"{"key":"k","sequence":2,"entries":[{"position":0,"member":"high","score":2}]}"#
    );
    drop(server);
    assert_eq!(watch.wait().unwrap().code(), Some(1));
}

#[test]
fn streams_and_channels_are_tables() {
    let server = Server::start(&[]);
    output(&server, "", "xadd x 1 name 'ann lee' age 3\nxadd x 22 tag a tag b");
    let table = "  id  fields\n 1-0  name  ann lee\n      age   3\n22-0  tag  a\n      tag  b\n";
    assert_eq!(output(&server, "xrange x - +", ""), table);
    let json = r#"[{"id":"1-0","fields":{"name":"ann lee","age":"3"}},{"id":"22-0","fields":[["tag","a"],["tag","b"]]}]"#;
    assert_eq!(output(&server, "--json xrange x - +", "").trim_end(), json);
    assert_eq!(output(&server, "pubsub numsub news", ""), "channel  subscribers\nnews               0\n");
}

#[test]
fn the_smallest_increments_count_as_zero() {
    let server = Server::start(&[]);
    assert_eq!(output(&server, "", "incrbyfloat k 1e-320\nhincrbyfloat h f -5e-324\nget k"), "0\n0\n0\n");
}

#[test]
fn a_subscription_prints_each_message_and_fails_when_the_server_goes() {
    let json = [
        r#"{"event":"psubscribe","pattern":"n*"}"#,
        r#"{"event":"pmessage","pattern":"n*","channel":"news","payload":"hello"}"#,
    ];
    let text = ["subscribe news", "message news hello"];
    for (arguments, [confirmation, message]) in [("subscribe news", text), ("psubscribe n* --json", json)] {
        let server = Server::start(&[]);
        let mut shell = cli(&server).args(arguments.split(' ')).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), confirmation);
        assert_eq!(server.connect().run("PUBLISH news hello"), ":1");
        assert_eq!(lines.next().unwrap(), message);
        assert_eq!(run(&mut cli(&server), "multi\nsubscribe news\nexec\n").0, 1);
        drop(server);
        assert_eq!(shell.wait().unwrap().code(), Some(1));
    }
}

#[test]
fn a_login_holds_for_the_first_connection_and_for_later_ones() {
    let users = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&users, "user ann on >one ~* +@all\nuser bob on >two ~* +@all -subscribe\n").unwrap();
    let server = Server::start(&["--users", users.path().to_str().unwrap()]);
    let (_, stdout, stderr) =
        run(&mut cli(&server), "auth ann one\nacl whoami\nauth bob two\nsubscribe news\n");
    assert_eq!(stdout, "OK\nann\nOK\n");
    // A subscription has a connection of its own.
    assert!(stderr.contains("User bob has no permissions"), "{stderr}");
}

#[test]
fn a_password_file_is_read_as_editors_save_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "secret").unwrap();
    let server = Server::start(&["--password-file", file.path().to_str().unwrap()]);
    let ping = |content: &[u8]| {
        std::fs::write(&file, content).unwrap();
        run(cli(&server).arg("--password-file").arg(file.path()).arg("ping"), "")
    };
    for content in ["secret\n", "\u{feff}secret\r\nmore", "secret\r"] {
        assert_eq!(ping(content.as_bytes()), (0, "PONG\n".into(), String::new()), "{content:?}");
    }
    for (content, cause) in [
        (&b"secret \n"[..], "starts or ends with a space"),
        (b"s\0e\0c\0r\0e\0t\0", "save it as UTF-8"),
        (b"s\xe9cret", "save it as UTF-8"),
        (b"\nsecret", "is empty"),
    ] {
        let (code, _, stderr) = ping(content);
        assert!(code == 1 && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_schema_may_be_piped_to_a_reader_that_stops_early() {
    let mut schema = Command::new(ZEDLINE).arg("schema").stdout(Stdio::piped()).spawn().unwrap();
    drop(schema.stdout.take());
    assert!(schema.wait().unwrap().success());
}

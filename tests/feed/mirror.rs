//! The Rust clients and the shell, against a real server.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use zedline::client::{
    AsyncMirror, Client, Commands, Config, ErrorCode, FeedPush, Mirror, MirroredSet, Order, Result,
};

use crate::support::{Server, ZEDLINE, free_port};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(60));
const BOOK: &str = "ZL.ADD bids INT64 FIFO DESC WITHVALUES 9007199254740993 z 1 9007199254740993 a 2 7 m 3";

fn start(dir: &Path, port: u16) -> Server {
    let mut command = Command::new(ZEDLINE);
    command.args(["serve", "--sbe", &format!("127.0.0.1:{port}"), "--dir"]).arg(dir);
    Server::try_start(&mut command).unwrap()
}

/// The entries from the highest down.
fn text(set: &MirroredSet) -> String {
    let entries =
        set.iter().rev().map(|it| format!("{} {} {}", it.member.escape_ascii(), it.score, it.value));
    entries.collect::<Vec<_>>().join(", ")
}

fn run_all(server: &Server, commands: &[&str]) {
    let mut connection = server.connect();
    commands.iter().for_each(|command| assert!(!connection.run(command).starts_with('-'), "{command}"));
}

#[test]
fn a_mirror_follows_a_server_that_is_killed_and_restarted() -> Result<()> {
    let (dir, port) = (tempfile::tempdir()?, free_port());
    let server = start(dir.path(), port);
    run_all(&server, &[BOOK]);
    let mut mirror = Mirror::connect(&Config::new(&server.url())?, ["bids", "trades"])?;
    assert_eq!(text(&mirror["bids"]), "z 9007199254740993 1, a 9007199254740993 2, m 7 3");
    assert!(mirror["trades"].is_empty() && mirror.get("other").is_none());
    assert!(!mirror.advance(Some(Duration::ZERO))?);

    let amend = "ZL.ADD bids INT64 FIFO DESC WITHVALUES 9007199254740993 z 5 9007199254740993 m 3";
    run_all(&server, &["MULTI", amend, "ZADD trades 1.5 b 1.5 a", "EXEC"]);
    assert!(mirror.advance(PATIENCE)?);
    let book = "z 9007199254740993 5, a 9007199254740993 2, m 9007199254740993 3";
    assert_eq!([text(&mirror["bids"]), text(&mirror["trades"])], [book, "b 1.5 0, a 1.5 0"]);
    assert_eq!(mirror["bids"].get("z").map(|it| it.value), Some(5.0));

    // It resumes: an add and its removal are two positions, where a reset would be one.
    run_all(&server, &["CLIENT KILL TYPE normal", "ZADD trades 2 c", "ZREM trades c"]);
    for len in [3, 2] {
        assert!(mirror.advance(PATIENCE)?);
        assert_eq!(mirror["trades"].len(), len);
    }

    drop(server);
    assert!(!mirror.advance(Some(Duration::from_millis(100)))?);
    assert!(mirror.failure().is_some());
    assert_eq!(text(&mirror["bids"]), book);
    let server = start(dir.path(), port);
    run_all(&server, &["ZREM bids a", "DEL trades"]);
    assert!(mirror.advance(PATIENCE)?);
    assert_eq!(text(&mirror["bids"]), "z 9007199254740993 5, m 9007199254740993 3");
    assert!(mirror["trades"].is_empty() && mirror.failure().is_none());
    Ok(())
}

async fn advance(mirror: &mut AsyncMirror) -> Result<()> {
    tokio::time::timeout(PATIENCE.unwrap(), mirror.advance()).await.expect("a position comes")
}

#[tokio::test]
async fn so_does_one_on_tokio() -> Result<()> {
    let (dir, port) = (tempfile::tempdir()?, free_port());
    let server = start(dir.path(), port);
    run_all(&server, &[BOOK]);
    let mut mirror = AsyncMirror::connect(&Config::new(&server.url())?, ["bids"]).await?;
    drop(server);
    assert!(tokio::time::timeout(Duration::from_millis(100), mirror.advance()).await.is_err());
    assert_eq!(mirror["bids"].len(), 3);
    let server = start(dir.path(), port);
    run_all(&server, &["ZREM bids m"]);
    advance(&mut mirror).await?;
    assert_eq!(text(&mirror["bids"]), "z 9007199254740993 1, a 9007199254740993 2");
    run_all(&server, &["ZREM bids z"]);
    advance(&mut mirror).await?;
    assert_eq!(text(&mirror["bids"]), "a 9007199254740993 2");
    Ok(())
}

#[test]
fn a_mirror_gives_up_on_a_refusal_that_will_not_pass() -> Result<()> {
    let address = format!("127.0.0.1:{}", free_port());
    let server = Server::start(&["--sbe", &address]);
    let mut mirror = Mirror::connect(&Config::new(&server.url())?, ["k"])?;
    drop(server);
    let password = tempfile::NamedTempFile::new()?;
    std::fs::write(&password, "secret")?;
    let _server = Server::start(&["--sbe", &address, "--password-file", password.path().to_str().unwrap()]);
    assert_eq!(mirror.advance(PATIENCE).unwrap_err().code(), Some(ErrorCode::WrongPassword));
    Ok(())
}

#[test]
fn pushes_that_arrive_during_calls_are_all_kept() -> Result<()> {
    let server = Server::start(&[]);
    let mut client = Client::connect(&server.url())?;
    client.zl_feed(["k"], "")?;
    client.zl_watch("k", Order::Ascending, 1)?;
    for score in 0..100 {
        client.zadd("k", [("a", f64::from(score))])?;
    }
    assert!(client.next_push(PATIENCE)?.is_some());
    assert_eq!(client.next_feed_push(PATIENCE)?, Some(FeedPush::Reset(b"k")));
    for score in 0..100 {
        assert!(matches!(client.next_feed_push(PATIENCE)?, Some(FeedPush::Position(_))));
        let Some(FeedPush::Changes(push)) = client.next_feed_push(PATIENCE)? else { panic!("no change") };
        assert_eq!(push.changes[0].score, Some(score.into()));
    }
    Ok(())
}

#[test]
fn the_shell_prints_a_line_for_each_change() {
    let text = ["reset k", "set k a 9223372036854775807 2.5", "position ", "remove k a"];
    let json = [
        r#"{"event":"reset","key":"k"}"#,
        r#"{"event":"set","key":"k","member":"a","score":9223372036854775807,"value":2.5}"#,
        r#"{"event":"position","position":""#,
        r#"{"event":"remove","key":"k","member":"a"}"#,
    ];
    for (flags, expected) in [(&[][..], text), (&["--json"], json)] {
        let server = Server::start(&[]);
        run_all(&server, &["ZL.ADD k INT64 WITHVALUES 9223372036854775807 a 2.5"]);
        let mut shell = Command::new(ZEDLINE);
        shell.args(["cli", "--connect", &server.url()]).args(flags).args(["zl.feed", "keys", "k"]);
        let mut shell = shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut shown: Vec<_> = lines.by_ref().take(3).collect();
        run_all(&server, &["ZREM k a"]);
        shown.extend(lines.next());
        drop(server);
        assert!(!shell.wait().unwrap().success());
        assert!((0..4).all(|line| shown[line].starts_with(expected[line])), "{shown:?}");
    }
}

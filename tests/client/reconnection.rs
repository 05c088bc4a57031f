//! What survives a lost connection, over every kind of URL. `tests/conversations` has the cases that need a proxy.

use std::io::ErrorKind;
use std::time::Duration;

use rustix::process::Signal;
use zedline::client::{
    AsyncClient, Client, Commands, Config, Error, ErrorCode, FeedPush, Order, Pipeline, Result, SharedClient,
    Topic, Value,
};
use zedline::protocol::{Control, Request};

use crate::site::{PASSWORD, PATIENCE, Site, text};
use crate::support::{Server, eventually, pause};

fn increment() -> Pipeline {
    let mut pipeline = Pipeline::new();
    pipeline.incrby("runs", 1);
    pipeline
}

#[tokio::test]
async fn the_next_call_reconnects_even_if_it_is_a_write() -> Result<()> {
    for site in Site::all() {
        let (mut blocking, mut single) = (site.client(), AsyncClient::with_config(&site.config).await?);
        let mut shared = SharedClient::with_config(&site.config).await?;
        site.drop_connections();
        let sums = [blocking.incrby("n", 1)?, single.incrby("n", 1).await?, shared.incrby("n", 1).await?];
        assert_eq!(sums, [1, 2, 3]);
        site.drop_connections();
        assert_eq!([blocking.strlen("n")?, single.strlen("n").await?, shared.strlen("n").await?], [1; 3]);
    }
    Ok(())
}

#[test]
fn the_latest_password_and_name_are_restored() -> Result<()> {
    for mut site in Site::all() {
        site.config.name = "first".into();
        let mut client = site.client();
        let name = |client: &mut Client| client.operate(Topic::Client, &["GETNAME"]);
        site.drop_connections();
        assert_eq!(name(&mut client)?, Value::Bytes(b"first".into()));
        client.operate(Topic::Client, &["SETNAME", "second"])?;
        assert_eq!(client.auth("wrong").unwrap_err().code(), Some(ErrorCode::WrongPassword));
        site.drop_connections();
        assert_eq!(name(&mut client)?, Value::Bytes(b"second".into()));
        client.auth_as("default", PASSWORD)?;
        client.quit()?;
        assert_eq!(client.incrby("n", 1)?, 1);
    }
    Ok(())
}

#[test]
fn so_is_the_user() -> Result<()> {
    let users = tempfile::NamedTempFile::new()?;
    std::fs::write(&users, "user default off\nuser ann on >one +@all\nuser bob on >two +@all\n")?;
    let server = Server::start(&["--users", users.path().to_str().unwrap()]);
    let mut config = Config::new(&server.url())?;
    (config.user, config.password) = (Some("ann".into()), Some("one".into()));
    let mut client = Client::with_config(&config)?;
    for name in ["ann", "bob"] {
        client.quit()?;
        assert_eq!(client.operate(Topic::Acl, &["WHOAMI"])?, Value::Bytes(name.into()));
        client.auth_as("bob", "two")?;
    }
    Ok(())
}

#[test]
fn a_transaction_whose_multi_is_refused_changes_nothing() -> Result<()> {
    let users = tempfile::NamedTempFile::new()?;
    std::fs::write(&users, "user default on nopass ~* +@all -multi\n")?;
    let server = Server::start(&["--users", users.path().to_str().unwrap()]);
    let mut client = Client::connect(&server.url())?;
    assert!(!client.transact(&increment()).unwrap_err().is_outcome_unknown());
    assert_eq!(client.exists(["runs"])?, 0);
    Ok(())
}

#[test]
fn only_a_write_that_has_left_has_an_unknown_outcome() -> Result<()> {
    for mut site in Site::all() {
        let mut observer = site.client();
        site.config.timeout = Some(Duration::from_millis(20));
        let (mut writer, mut reader) = (site.client(), site.client());
        pause(&site.server.child);
        assert!(writer.incrby("runs", 1).unwrap_err().is_outcome_unknown());
        assert!(!reader.strlen("runs").unwrap_err().is_outcome_unknown());
        site.server.signal(Signal::CONT);
        eventually(|| observer.incrby("runs", 0).unwrap() == 1);
        drop(site.server);
        assert!(!writer.incrby("runs", 1).unwrap_err().is_outcome_unknown());
    }
    Ok(())
}

#[test]
fn a_transaction_never_runs_without_its_watched_keys() -> Result<()> {
    for site in Site::all() {
        let mut client = site.client();
        for watches_again in [false, true] {
            client.watch(["runs"])?;
            site.drop_connections();
            assert_eq!(client.exists(["runs"])?, 0);
            if watches_again {
                client.watch(["other"])?;
            }
            assert!(client.transact(&increment())?.is_none());
        }
        client.watch(["runs"])?;
        assert!(client.transact(&increment())?.is_some());
        assert_eq!(client.incrby("runs", 0)?, 1);
    }
    Ok(())
}

#[test]
fn the_rest_of_a_raw_transaction_does_not_run_on_another_connection() -> Result<()> {
    let site = Site::start("sbe");
    let (mut calling, mut sending) = (site.client(), site.client());
    calling.call(&Request::Control(Control::Multi))?;
    sending.send(&Request::Control(Control::Multi))?;
    sending.receive()?;
    site.drop_connections();
    for _ in 0..2 {
        assert_eq!(calling.incrby("runs", 1).unwrap_err().code(), Some(ErrorCode::TransactionAborted));
        assert!(sending.incrby("runs", 1).is_err());
    }
    let exec = calling.call(&Request::Control(Control::Exec));
    assert_eq!(exec.unwrap_err().code(), Some(ErrorCode::TransactionAborted));
    assert_eq!(calling.exists(["runs"])?, 0);
    Ok(())
}

#[test]
fn it_can_be_turned_off() {
    let mut site = Site::start("sbe");
    site.config.reconnect = false;
    let mut client = site.client();
    site.drop_connections();
    assert!(client.ping().is_err());
    assert!(matches!(client.ping(), Err(Error::Io(error)) if error.kind() == ErrorKind::NotConnected));
}

#[test]
fn pushes_resume_and_only_messages_have_a_gap() -> Result<()> {
    for site in Site::all() {
        let (mut client, mut writer, wait) = (site.client(), site.client(), Some(PATIENCE));
        client.zl_watch("z", Order::Ascending, 1)?;
        client.zl_watch("ended", Order::Ascending, 1)?;
        client.zl_unwatch("ended")?;
        client.zl_feed(["z"], "")?;
        client.subscribe(["news", "ended"])?;
        client.unsubscribe(["ended"])?;
        assert_eq!(client.next_feed_push(wait)?, Some(FeedPush::Reset(b"z")));
        assert!(matches!(client.next_feed_push(wait)?, Some(FeedPush::Position(_))));

        site.drop_connections();
        writer.zadd("z", [("a", 1.0)])?;
        // A call in between, which reconnects by itself, must not hide the gap.
        client.ping()?;
        assert_eq!(text(client.next_push(wait)?.unwrap().entries), "a=1");
        assert!(matches!(client.next_feed_push(wait)?, Some(FeedPush::Changes(_))));
        assert!(client.next_message(wait).unwrap_err().is_messages_lost());
        assert_eq!((writer.publish("ended", "lost")?, writer.publish("news", "next")?), (0, 1));
        assert_eq!(client.next_message(wait)?.unwrap().payload, b"next");
        assert_eq!(client.next_push(Some(Duration::ZERO))?, None);

        // The last push that it read was no position.
        site.drop_connections();
        client.ping()?;
        assert_eq!(client.next_feed_push(wait)?, Some(FeedPush::Reset(b"z")));
    }
    Ok(())
}

//! Runs the examples of `docs/client.md`. As doctests they would need set-up lines that Markdown shows.
#![cfg(feature = "server")]

use std::time::Duration;

use zedline::cli::serve::start_for_example;
use zedline::client::*;

#[test]
fn every_example_on_the_page_is_run_here() {
    let unindented = |code: &str| code.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let this_file = unindented(include_str!("client_manual.rs"));
    let examples: Vec<_> = include_str!("../docs/client.md").split("```rust\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (code, _) = example.split_once("```").unwrap();
        assert!(this_file.contains(&unindented(code)), "copy this example into a test:\n{code}");
    }
}

#[test]
fn first_calls() -> Result<()> {
    let url = &start_for_example();
    use zedline::client::*;

    let mut client = Client::connect(url)?; // such as "sbe://127.0.0.1:7379"
    client.zadd("board", [("ada", 120.0), ("bob", 95.5)])?;
    let top = client.zrange_with_scores("board", Select::ranks(0, 9).descending())?;
    assert_eq!(top[0].member, b"ada");
    assert_eq!(top[0].score.get(), 120.0);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn exact_integers() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    let now_ns = 1_800_000_000_123_456_789;
    client.int64().zl_add_with_values("latency", SetKind::Int64, [("a", now_ns, 0.25), ("b", now_ns + 1, 0.75)])?;
    assert_eq!(client.int64().zscore("latency", "b")?, Some(now_ns + 1));
    let later = client.int64().zrange_with_scores("latency", Select::integers(now_ns + 1..))?;
    assert_eq!(later[0].score.exact_integer(), Some(now_ns + 1));
    Ok(())
}

#[test]
#[rustfmt::skip]
fn kinds_and_values() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    client.zl_add_with_values("asks", SetKind::FifoAscending, [("first", 10.5, 3.0), ("second", 10.5, 5.0)])?;
    let order = client.zl_take_or_rest("asks", End::Lowest, 11.0, 4, "bids", "mine")?;
    assert_eq!((order.unfilled, order.fills[1].member, order.fills[1].left), (0, &b"second"[..], 4));
    Ok(())
}

#[test]
fn pipelines() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    let mut pipeline = Pipeline::new();
    let score = pipeline.zincrby("board", "ada", 5.0);
    let rank = pipeline.zrevrank("board", "ada");
    let replies = client.run(&pipeline)?;
    assert_eq!((replies.get(score)?, replies.get(rank)?), (5.0, Some(0)));
    Ok(())
}

#[test]
fn transactions() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    client.zadd("board", [("ada", 120.0)])?;
    loop {
        client.watch(["board"])?;
        let score = client.zscore("board", "ada")?.unwrap_or(1.0);
        let mut doubling = Pipeline::new();
        doubling.zadd("board", [("ada", score * 2.0)]);
        if let Some(replies) = client.transact(&doubling)? {
            break replies.check()?;
        }
    }
    assert_eq!(client.zscore("board", "ada")?, Some(240.0));
    Ok(())
}

#[test]
fn leasing() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    client.zadd("jobs", [("send-report", 0.0)])?; // due at this Unix time, in milliseconds
    let lease = client.zl_lease_blocking("jobs", Duration::from_secs(30), 1, None)?[0];
    let (job, token) = (lease.member.to_vec(), lease.token);
    // Run the job here. `zl_retry` extends the lease, or makes the job due again later.
    assert!(client.zl_ack("jobs", &job, token)?);
    Ok(())
}

#[test]
fn waiting() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    client.zadd("board", [("ada", 120.0), ("bob", 95.5)])?;
    client.zl_watch("board", Order::Descending, 10)?; // pushes the top ten now, and after each change
    let push = client.next_push(None)?.expect("there is no time-out");
    assert_eq!(push.entries[0].member, b"ada");
    Ok(())
}

#[test]
fn other_types() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    let first = client.xadd("trades", [("price", "101"), ("size", "5")])?;
    for (id, fields) in client.xrange("trades", first.., Order::Ascending, 100)?.iter() {
        assert_eq!((id, fields[0].value), (first, &b"101"[..]));
    }
    Ok(())
}

#[tokio::test]
async fn sharing() -> Result<()> {
    let url = &start_for_example();
    let mut client = SharedClient::connect(url).await?;
    let mut clone = client.clone();
    let task = tokio::spawn(async move { clone.zadd("board", [("ada", 120.0)]).await });
    assert_eq!(task.await.unwrap()?, 1);
    let top = client.zrange_with_scores("board", Select::ranks(0, 9).descending()).await?;
    assert_eq!(top.get()[0].member, b"ada");
    Ok(())
}

#[test]
fn subscribing() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    client.subscribe(["news"])?;
    client.publish("news", "open")?;
    let message = client.next_message(None)?.expect("there is no time-out");
    assert_eq!((message.channel, message.payload), (&b"news"[..], &b"open"[..]));
    Ok(())
}

#[test]
fn scanning_every_shard() -> Result<()> {
    let mut client = Client::connect(&start_for_example())?;
    client.zadd("board", [("ada", 120.0)])?;
    let mut keys = Vec::new();
    for mut shard in client.shards()? {
        let mut cursor = 0;
        loop {
            let page = shard.scan(cursor, "*", 100)?;
            keys.extend(page.members.iter().map(|key| key.to_vec()));
            cursor = page.cursor;
            if cursor == 0 {
                break;
            }
        }
    }
    assert!(keys.contains(&b"board".to_vec()));
    Ok(())
}

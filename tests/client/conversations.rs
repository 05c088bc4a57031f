//! Pipelines, transactions, pushes and waiting, over every kind of URL.

use zedline::client::{Commands, ErrorCode, Order, Pipeline, Result, Select};
use zedline::protocol::{Control, Read, Request};
use zedline::sbe::Response;

use crate::site::{PATIENCE, Site, text};

#[test]
fn a_refusal_in_a_pipeline_is_that_of_its_request_alone() -> Result<()> {
    for site in Site::all() {
        let (mut client, mut pipeline) = (site.client(), Pipeline::new());
        client.run(&pipeline)?.check()?;
        let sum = pipeline.zincrby("z", "a", 2.0);
        let wrong = pipeline.get("z");
        let range = pipeline.zrange_with_scores("z", Select::ALL);
        for expected in [2.0, 4.0] {
            let replies = client.run(&pipeline)?;
            assert_eq!((text(replies.get(range)?), replies.get(sum)?), (format!("a={expected}"), expected));
            assert_eq!(replies.get(wrong).unwrap_err().code(), Some(ErrorCode::WrongType));
            assert_eq!(replies.check().unwrap_err().code(), Some(ErrorCode::WrongType));
        }
        pipeline.zincrby("z", "a", f64::NAN);
        assert_eq!(client.run(&pipeline).unwrap_err().code(), Some(ErrorCode::Invalid));
        assert_eq!(client.zscore("z", "a")?, Some(4.0));
    }
    Ok(())
}

#[test]
#[should_panic = "another pipeline"]
fn clearing_a_pipeline_voids_its_tickets() {
    let (site, mut pipeline) = (Site::start("sbe"), Pipeline::new());
    let stale = pipeline.zcard("a");
    pipeline.clear();
    pipeline.zcard("b");
    let _ = site.client().run(&pipeline).unwrap().get(stale);
}

#[test]
fn a_million_requests_go_in_one_pipeline() -> Result<()> {
    let mut pipeline = Pipeline::new();
    for _ in 0..1_000_000 {
        pipeline.ping();
    }
    let last = pipeline.echo("end");
    for site in [
        "sbe",
        #[cfg(target_os = "linux")]
        "ring",
    ]
    .map(Site::start)
    {
        let mut client = site.client();
        let replies = client.run(&pipeline)?;
        assert_eq!(replies.get(last)?, b"end");
        replies.check()?;
    }
    Ok(())
}

#[test]
fn messages_and_pipelines_may_be_larger_than_any_buffer() -> Result<()> {
    let payload: Vec<u8> = (0..3_000_001_u32).map(|index| (index % 251) as u8).collect();
    for site in Site::all() {
        let (mut client, mut pipeline) = (site.client(), Pipeline::new());
        let sizes = (0..300).chain([16_358, 16_359, 70_000, payload.len(), 1, payload.len()]);
        let tickets: Vec<_> = sizes.map(|size| (size, pipeline.echo(&payload[..size]))).collect();
        let replies = client.run(&pipeline)?;
        for (size, ticket) in tickets {
            assert!(replies.get(ticket)? == &payload[..size], "{size} bytes came back changed");
        }
    }
    Ok(())
}

#[test]
fn a_transaction_runs_whole_or_not_at_all() -> Result<()> {
    for site in Site::all() {
        let (mut client, mut other, mut pipeline) = (site.client(), site.client(), Pipeline::new());
        assert!(client.transact(&pipeline)?.is_some());
        let sum = pipeline.zincrby("z", "a", 1.0);
        let popped = pipeline.bzpopmin(["empty"], None);
        client.watch(["z"])?;
        other.zadd("z", [("a", 10.0)])?;
        assert!(client.transact(&pipeline)?.is_none());
        let replies = client.transact(&pipeline)?.unwrap();
        assert_eq!((replies.get(sum)?, replies.get(popped)?), (11.0, None));

        pipeline.zcard(vec![0; 70_000]);
        assert_eq!(client.transact(&pipeline).unwrap_err().code(), Some(ErrorCode::Limit));
        pipeline.clear();
        pipeline.reset();
        pipeline.zincrby("z", "a", 1.0);
        assert_eq!(client.transact(&pipeline).unwrap_err().code(), Some(ErrorCode::Invalid));
        assert_eq!(client.zscore("z", "a")?, Some(11.0));
    }
    Ok(())
}

#[test]
fn a_blocking_pop_gets_what_another_client_adds() -> Result<()> {
    for site in Site::all() {
        let mut worker = site.client();
        let popping =
            std::thread::spawn(move || text(worker.bzpopmin(["jobs"], None).unwrap().unwrap().entries));
        std::thread::sleep(std::time::Duration::from_millis(20));
        site.client().zadd("jobs", [("first", 1.0)])?;
        assert_eq!(popping.join().unwrap(), "first=1");
    }
    Ok(())
}

#[test]
fn pushes_wait_their_turn_and_the_latest_wins() -> Result<()> {
    for site in Site::all() {
        let (mut watcher, mut writer) = (site.client(), site.client());
        watcher.zl_watch("z", Order::Descending, 1)?;
        assert_eq!(watcher.next_push(Some(PATIENCE))?.unwrap().sequence, 1);
        assert_eq!(watcher.next_push(Some(PATIENCE / 10_000))?, None);
        writer.zadd("z", [("a", 1.0)])?;
        assert_eq!(text(watcher.next_push(None)?.unwrap().entries), "a=1");
        for score in 2..=5 {
            assert_eq!(watcher.zincrby("z", "a", 1.0)?, f64::from(score));
        }
        watcher.ping()?;
        assert_eq!(text(watcher.next_push(None)?.unwrap().entries), "a=5");
    }
    Ok(())
}

#[test]
fn raw_messages_come_in_their_order_of_arrival() -> Result<()> {
    for site in Site::all() {
        let mut client = site.client();
        client.zl_watch("z", Order::Ascending, 1)?;
        client.call(&Request::Control(Control::Multi))?;
        client.call(&Request::Read(Read::KeyCount))?;
        assert!(matches!(client.call(&Request::Control(Control::Exec))?, Response::Exec(_)));
        client.send(&Request::Control(Control::Exec))?;
        let mut pipeline = Pipeline::new();
        pipeline.echo("queued");
        pipeline.ping();
        client.send_all(&pipeline)?;
        client.flush()?;
        assert!(matches!(client.receive()?, Response::Push(_)));
        assert!(matches!(client.receive()?, Response::Integer(_)));
        assert_eq!(client.receive().unwrap_err().code(), Some(ErrorCode::Invalid));
        assert!(matches!(client.receive()?, Response::Bytes(reply) if reply.value == b"queued"));
        assert_eq!(client.echo("not the ping's reply")?, b"not the ping's reply");
    }
    Ok(())
}

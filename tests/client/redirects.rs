//! Routing, against nodes whose answers the test dictates. `tests/conversations` has a real cluster.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use zedline::client::{
    AsyncClient, Client, Commands, Config, ErrorCode, Mirror, Order, Pipeline, Result, SharedClient,
};
use zedline::protocol::hash_slot;
use zedline::protocol::limits::SizeLimit;
use zedline::sbe::message::{ErrorReply, Hello, IntegerReply, Message, OkReply, RedirectReply, SlotMap};
use zedline::sbe::{Frame, frame_length};

use crate::site::{PATIENCE, Site};
use crate::support::{Server, free_port};

enum Verdict {
    /// A key, and the address that serves it.
    Moved(&'static str, String),
    Down,
    Integer(i64),
}

/// The URL of a node that gives out no map, and answers its other requests by their number on their connection.
fn node(judge: impl Fn(usize) -> Verdict + Clone + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("sbe://{}", listener.local_addr().unwrap());
    let serve = move |mut socket: std::net::TcpStream| {
        let (mut head, mut numbers) = ([0; 6], 0..);
        while socket.read_exact(&mut head).is_ok() {
            let (mut request, mut out) = (head.to_vec(), Vec::new());
            request.resize(frame_length(&head, &SizeLimit::NONE).unwrap().unwrap(), 0);
            socket.read_exact(&mut request[6..]).unwrap();
            let frame = Frame::parse(&request, &SizeLimit::NONE).unwrap().unwrap();
            let id = frame.correlation_id();
            match frame.template_id() {
                Hello::TEMPLATE_ID => OkReply {}.encode(id, &mut out),
                SlotMap::TEMPLATE_ID => {
                    ErrorReply { code: ErrorCode::Invalid, text: b"" }.encode(id, &mut out)
                }
                _ => match judge(numbers.next().unwrap()) {
                    Verdict::Moved(key, to) => {
                        RedirectReply { slot: hash_slot(key.as_bytes()), address: to.as_bytes() }
                            .encode(id, &mut out);
                    }
                    Verdict::Down => {
                        ErrorReply { code: ErrorCode::ClusterDown, text: b"" }.encode(id, &mut out)
                    }
                    Verdict::Integer(value) => IntegerReply { value }.encode(id, &mut out),
                },
            }
            let _ = socket.write_all(&out);
        }
    };
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let serve = serve.clone();
            std::thread::spawn(move || serve(socket.unwrap()));
        }
    });
    url
}

fn increments(count: usize) -> Pipeline {
    let mut pipeline = Pipeline::new();
    (0..count).for_each(|_| _ = pipeline.incrby("k", 1));
    pipeline
}

#[tokio::test]
async fn every_client_follows_a_redirect_and_runs_each_write_once() -> Result<()> {
    let server = Server::start(&[]);
    let address = server.sbe.clone();
    let url = node(move |_| Verdict::Moved("k", address.clone()));
    assert_eq!(Client::connect(&url)?.incrby("k", 1)?, 1);
    assert_eq!(AsyncClient::connect(&url).await?.incrby("k", 1).await?, 2);
    assert_eq!(SharedClient::connect(&url).await?.incrby("k", 1).await?, 3);
    Client::connect(&url)?.run(&increments(2))?.check()?;
    Client::connect(&url)?.transact(&increments(2))?.unwrap().check()?;
    AsyncClient::connect(&url).await?.transact(&increments(2)).await?.unwrap().check()?;
    SharedClient::connect(&url).await?.run(&increments(2)).await?.check()?;
    assert_eq!(server.connect().run("INCRBY k 0"), ":11");
    assert!(Mirror::connect(&Config::new(&url)?, ["k"])?["k"].is_empty());
    Ok(())
}

#[test]
fn a_refused_request_is_not_sent_again_after_a_later_one_of_its_slot_has_run() -> Result<()> {
    let url =
        node(
            |number| {
                if number % 2 == 0 && number < 3 { Verdict::Down } else { Verdict::Integer(number as i64) }
            },
        );
    let (mut client, mut pipeline) = (Client::connect(&url)?, Pipeline::new());
    let tickets = [(); 3].map(|()| pipeline.incrby("k", 1));
    let replies = client.run(&pipeline)?;
    let outcomes = tickets.map(|ticket| replies.get(ticket).map_err(|error| error.code()));
    assert_eq!(outcomes, [Err(Some(ErrorCode::ClusterDown)), Ok(1), Ok(3)]);
    Ok(())
}

#[test]
fn a_call_waits_for_a_primary_as_long_as_its_patience_lasts() -> Result<()> {
    let url = node(|number| if number < 5 { Verdict::Down } else { Verdict::Integer(7) });
    assert_eq!(Client::connect(&url)?.incrby("k", 1)?, 7);
    let mut hasty = Config::new(&url)?;
    hasty.patience = Duration::ZERO;
    assert_eq!(Client::with_config(&hasty)?.incrby("k", 1).unwrap_err().code(), Some(ErrorCode::ClusterDown));
    Ok(())
}

#[tokio::test]
async fn a_seed_that_is_down_is_passed_over() -> Result<()> {
    let server = Server::start(&[]);
    let config = Config::with_seeds([format!("sbe://127.0.0.1:{}", free_port()), server.url()])?;
    assert_eq!(Client::with_config(&config)?.dbsize()?, 0);
    assert_eq!(SharedClient::with_config(&config).await?.incrby("k", 1).await?, 1);
    assert!(Config::with_seeds([""; 0]).is_err());
    Ok(())
}

/// Two servers, and a client that is sent to one for the key `a` and then to the other for `b`.
fn two_shards() -> Result<([Server; 2], Client)> {
    let servers = [(); 2].map(|()| Server::start(&[]));
    let addresses = servers.each_ref().map(|server| server.sbe.clone());
    let url = node(move |number| Verdict::Moved(["a", "b"][number], addresses[number].clone()));
    Ok((servers, Client::connect(&url)?))
}

#[test]
fn pushes_come_from_every_node_that_has_a_watch() -> Result<()> {
    let (servers, mut client) = two_shards()?;
    for key in ["a", "b"] {
        client.zl_watch(key, Order::Ascending, 1)?;
        assert_eq!(client.next_push(Some(PATIENCE))?.unwrap().key, key.as_bytes());
    }
    assert_eq!(client.next_push(Some(Duration::from_millis(20)))?, None);
    for (server, key) in servers.iter().zip(["a", "b"]) {
        server.connect().run(&format!("ZADD {key} 1 m"));
        assert_eq!(client.next_push(Some(PATIENCE))?.unwrap().key, key.as_bytes());
    }
    Ok(())
}

#[test]
fn keys_that_are_watched_on_two_nodes_fail_their_transaction() -> Result<()> {
    let (_servers, mut client) = two_shards()?;
    client.watch(["a"])?;
    client.watch(["b"])?;
    let mut pipeline = Pipeline::new();
    pipeline.incrby("a", 1);
    assert_eq!(client.transact(&pipeline).unwrap_err().code(), Some(ErrorCode::CrossSlot));
    assert_eq!(client.incrby("a", 0)?, 0);
    Ok(())
}

#[test]
fn settings_from_a_local_url_send_no_password_over_plain_tcp() -> Result<()> {
    let site = Site::start("unix");
    let mut config = site.config.redirected(&site.server.sbe).redirected(&site.server.sbe);
    assert!(Client::with_config(&config).unwrap_err().to_string().contains("unencrypted"));
    config.password = None;
    assert_eq!(Client::with_config(&config).unwrap_err().code(), Some(ErrorCode::WrongPassword));
    Ok(())
}

//! Takes the conversations' steps with `Client`, or given `async` or `shared`, with that client on tokio. The typed
//! methods only build these requests, and `tests/client` has a test for each of them.

mod show;
mod steps;

use std::time::Duration;

use bumpalo::Bump;
use zedline::client::{AsyncClient, Client, Commands, Config, Pipeline, Result, SharedClient};
use zedline::protocol::Request;
use zedline::protocol::limits::SizeLimit;
use zedline::sbe::{Frame, decode_request};

/// Each request is the frame of its message.
enum Step {
    Connect { password: &'static str, name: &'static str, timeout: Duration },
    Shard(usize),
    Call(Vec<u8>),
    Listen(Vec<u8>),
    Watch(&'static [&'static [u8]]),
    Pipeline(Vec<Vec<u8>>),
    Transaction(Vec<Vec<u8>>),
    Next(Source, Duration),
}

enum Source {
    Zwatch,
    Zfeed,
    Subscribe,
}

fn request<'a>(frame: &'a [u8], scratch: &'a Bump) -> &'a Request<'a> {
    decode_request(&Frame::parse(frame, &SizeLimit::NONE).unwrap().unwrap(), scratch).unwrap()
}

fn pipeline(frames: &[Vec<u8>]) -> Pipeline {
    let (mut pipeline, scratch) = (Pipeline::new(), Bump::new());
    frames.iter().for_each(|frame| _ = pipeline.push(request(frame, &scratch)));
    pipeline
}

/// Defines how one kind of client takes a step. `$done` finishes a call, `$next` waits for a push, and `$seen`
/// borrows a reply.
macro_rules! taker {
    ($name:ident: $kind:ty, |$call:ident| $done:expr, |$reply:ident| $seen:expr, $next:ident) => {
        async fn $name(held: &mut Option<$kind>, step: Step, urls: &[&str]) -> Result<String> {
            macro_rules! done {
                ($started:expr) => {
                    match $started {
                        $call => $done?,
                    }
                };
            }
            macro_rules! shown {
                ($show:path, $found:expr) => {{
                    let $reply = $found;
                    $show($seen)
                }};
            }
            if let Step::Connect { password, name, timeout } = step {
                let mut config = Config::with_seeds(urls)?;
                (config.password, config.name, config.timeout) =
                    (Some(password.into()), name.into(), Some(timeout));
                let is_encrypted = urls[0].starts_with("sbes://");
                config.tls_ca = std::env::var_os("TLS_CA").filter(|_| is_encrypted).map(Into::into);
                *held = None;
                *held = Some(done!(<$kind>::with_config(&config)));
                return Ok("true".into());
            }
            let (client, scratch) = (held.as_mut().expect("it has connected"), Bump::new());
            let pushed = match step {
                Step::Connect { .. } => unreachable!("it was taken above"),
                Step::Shard(index) => {
                    let mut shards = done!(client.shards());
                    std::mem::swap(client, &mut shards[index]);
                    Some(shards.len().to_string())
                }
                Step::Call(frame) => Some(shown!(show::reply, done!(client.call(request(&frame, &scratch))))),
                Step::Listen(frame) => {
                    done!(client.call(request(&frame, &scratch)));
                    Some("true".into())
                }
                Step::Watch(keys) => {
                    done!(client.watch(keys));
                    Some("true".into())
                }
                Step::Pipeline(frames) => Some(show::replies(Some(done!(client.run(&pipeline(&frames)))))),
                Step::Transaction(frames) => Some(show::replies(done!(client.transact(&pipeline(&frames))))),
                Step::Next(Source::Zwatch, timeout) => {
                    $next!(client.next_push, timeout).map(|push| shown!(show::watch_push, push))
                }
                Step::Next(Source::Zfeed, timeout) => {
                    $next!(client.next_feed_push, timeout).map(|push| shown!(show::feed_push, push))
                }
                Step::Next(Source::Subscribe, timeout) => {
                    $next!(client.next_message, timeout).map(|push| shown!(show::message, push))
                }
            };
            Ok(pushed.unwrap_or_else(|| "null".into()))
        }
    };
}

macro_rules! block_for {
    ($client:ident.$method:ident, $timeout:expr) => {
        $client.$method(Some($timeout))?
    };
}

macro_rules! await_for {
    ($client:ident.$method:ident, $timeout:expr) => {
        tokio::time::timeout($timeout, $client.$method()).await.ok().transpose()?
    };
}

taker!(take_blocking: Client, |call| call, |reply| reply, block_for);
taker!(take_async: AsyncClient, |call| call.await, |reply| reply, await_for);
taker!(take_shared: SharedClient, |call| call.await, |reply| reply.get(), await_for);

fn main() -> Result<()> {
    let variant = std::env::args().nth(1).unwrap_or_default();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut blocking, mut asynchronous, mut shared) = (None, None, None);
    for line in std::io::stdin().lines() {
        let line = line?;
        let words: Vec<_> = line.split(' ').collect();
        let (step, urls) = (steps::step(words[0].parse().unwrap()), &words[1..]);
        let outcome = match variant.as_str() {
            "async" => runtime.block_on(take_async(&mut asynchronous, step, urls)),
            "shared" => runtime.block_on(take_shared(&mut shared, step, urls)),
            _ => runtime.block_on(take_blocking(&mut blocking, step, urls)),
        };
        println!("{}", outcome.unwrap_or_else(show::error));
    }
    Ok(())
}

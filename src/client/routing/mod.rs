//! Gets requests to the nodes that can answer them, through broken connections, redirects and failovers.
//!
//! Every client first tries the connection that it has, and comes here only if that will not do. The logic is
//! written once, as futures. Those of the blocking client are simply ready when first polled.

mod job;
mod replicas;
mod router;
mod shards;

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use bumpalo::Bump;
pub use job::Job;
pub use router::{Router, Target};
pub use shards::connect_to_shards;

use super::lines::Line;
use super::parcel::{Parcel, ReplyFrames};
use super::{Error, Result, inbox};
use crate::protocol::{Control, Request, SlotHolder};
use crate::sbe::Response;

pub const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// In a cluster, this many retries come without a pause: enough for a lost connection and then a redirect.
const PROMPT_RETRIES: u32 = 2;

/// The connections of a client.
pub trait Carrier {
    /// The kind of connection for the clients of single shards.
    type Line: Line;

    fn with_router<T>(&mut self, action: impl FnOnce(&mut Router) -> T) -> T;

    /// Sends a parcel to a node, connecting first if need be, and waits for its replies.
    async fn exchange(&mut self, node: usize, parcel: Parcel) -> Result<ReplyFrames, Failure>;

    async fn pause(duration: Duration);
}

/// Why a parcel got no replies.
pub struct Failure {
    pub error: Error,
    /// Whether the server may have received some of it.
    pub was_sent: bool,
}

impl Failure {
    pub fn unsent(error: Error) -> Self {
        Self { error, was_sent: false }
    }

    pub fn sent(error: Error) -> Self {
        Self { error, was_sent: true }
    }
}

/// The outcome of sending a whole job to a node.
pub struct Attempt {
    pub node: usize,
    pub outcome: Result<ReplyFrames, Failure>,
}

/// Connects to the first seed that answers, and returns which that is.
pub async fn start(carrier: &mut impl Carrier) -> Result<usize> {
    if carrier.with_router(|router| router.needs_map()) {
        fetch_map(carrier).await?;
    } else {
        carrier.exchange(0, Parcel::default()).await.map_err(|failure| failure.error)?;
    }
    Ok(carrier.with_router(|router| {
        let node = router.route(Target::Any);
        router.set_home(node, None);
        if !router.config(node).reconnect {
            router.fix(node);
        }
        node
    }))
}

/// Gets a reply for each of a job's requests, after the attempt that the caller may have made.
pub async fn deliver<C: Carrier>(carrier: &mut C, job: &mut Job, mut made: Option<Attempt>) -> Result<()> {
    let mut retries = Retries::default();
    while !job.is_done() {
        let (Attempt { node, outcome }, share) = match made.take() {
            Some(attempt) => (attempt, (0..job.items.len()).collect()),
            None => attempt(carrier, job).await,
        };
        let Some(problem) = carrier.with_router(|router| job.settle(router, node, &share, outcome))? else {
            continue;
        };
        match carrier.with_router(|router| retries.next_pause(router, &problem)) {
            None => return job.give_up(node, problem),
            Some(Duration::ZERO) => {}
            Some(pause) => C::pause(pause).await,
        }
    }
    if shards::is_for_every_shard(job) && !carrier.with_router(|router| router.is_fixed()) {
        // Boxed, so that the future of every routed call need not be as large.
        let reply = Box::pin(shards::ask_every_shard(carrier, &job.parcel)).await?;
        job.answer_all(0, vec![reply]);
    }
    Ok(())
}

async fn attempt(carrier: &mut impl Carrier, job: &Job) -> (Attempt, Vec<usize>) {
    let needs_map = carrier.with_router(|router| router.needs_map());
    let mapped = if needs_map { fetch_map(carrier).await.map(drop) } else { Ok(()) };
    let (node, share) = carrier.with_router(|router| job.next_share(router));
    let outcome = match mapped {
        Ok(()) => {
            let parcel = job.pack(&share);
            let is_wait = parcel.flags.awaits_replicas && !job.is_indivisible();
            if is_wait && carrier.with_router(|router| router.is_cluster()) {
                return (replicas::wait_on_every_shard(carrier, &parcel).await, share);
            }
            carrier.exchange(node, parcel).await
        }
        Err(error) => Err(Failure::unsent(error)),
    };
    (Attempt { node, outcome }, share)
}

/// Takes the slot map from the first node that answers. It returns that node's refusal if it has none to give.
pub async fn fetch_map(carrier: &mut impl Carrier) -> Result<Option<Error>> {
    let adopt = |router: &mut Router, node, map: Map<'_>| {
        router.handle_map(node, map.as_ref().ok().copied());
        map.err()
    };
    ask_for_map(carrier, adopt).await
}

/// A slot map, or the refusal of a node that stands alone or may not tell.
type Map<'a> = Result<&'a [SlotHolder<'a>]>;

/// Hands `read` the first answer that a node gives, and which node that is.
async fn ask_for_map<T>(
    carrier: &mut impl Carrier,
    read: impl Fn(&mut Router, usize, Map<'_>) -> T,
) -> Result<T> {
    let question = Parcel::of_request::<()>(&Request::Control(Control::SlotMap))?;
    let mut failure = None;
    for node in carrier.with_router(|router| router.map_sources()) {
        let outcome = carrier.exchange(node, question.clone()).await.map_err(|failure| failure.error);
        let answer = outcome.and_then(|replies| {
            let scratch = Bump::new();
            decode_map(&replies[0], &scratch).map(|map| carrier.with_router(|router| read(router, node, map)))
        });
        match answer {
            Ok(answer) => return Ok(answer),
            // A refusal, as of the password, says more than that a later node is down.
            Err(error) => failure = failure.filter(|first: &Error| !first.is_transient()).or(Some(error)),
        }
    }
    Err(failure.expect("there is a seed"))
}

/// Fails if another node should be asked.
fn decode_map<'a>(reply: &'a [u8], scratch: &'a Bump) -> Result<Map<'a>> {
    match inbox::decode(reply, scratch) {
        Ok(Response::SlotMap(map)) => Ok(Ok(map.holders)),
        Ok(_) => Err(Error::malformed("it is not a slot map")),
        Err(error) if error.code().is_none() || error.is_temporary_refusal() => Err(error),
        Err(refusal) => Ok(Err(refusal)),
    }
}

#[derive(Default)]
struct Retries {
    count: u32,
    first_problem: Option<Instant>,
}

impl Retries {
    /// How long to wait before trying again; `None` to give up.
    fn next_pause(&mut self, router: &Router, problem: &Error) -> Option<Duration> {
        self.count += 1;
        let waited = self.first_problem.get_or_insert_with(Instant::now).elapsed();
        if router.is_fixed() || !problem.is_transient() {
            None
        } else if !router.may_fail_over() && !problem.is_temporary_refusal() {
            let has_timed_out = matches!(problem, Error::Io(error) if error.kind() == ErrorKind::TimedOut);
            (self.count == 1 && !has_timed_out).then_some(Duration::ZERO)
        } else if self.count <= PROMPT_RETRIES {
            Some(Duration::ZERO)
        } else {
            (waited < router.patience).then_some(RETRY_PAUSE)
        }
    }
}

//! `WaitForReplicas` in a cluster, where the client may have written to any shard.

use std::time::{Duration, Instant};

use bumpalo::Bump;

use super::job::{decode, error_frame};
use super::{Attempt, Carrier, Failure, Map, Router, Target, ask_for_map};
use crate::client::arguments::block_ms;
use crate::client::parcel::Parcel;
use crate::client::{Error, ErrorCode, Ownable, Result};
use crate::protocol::{self, Control, Request};
use crate::sbe::message::{IntegerReply, Message};

/// Answers a parcel that holds one `WaitForReplicas` with the lowest count of any shard.
pub async fn wait_on_every_shard(carrier: &mut impl Carrier, wait: &Parcel) -> Attempt {
    let mut node = carrier.with_router(|router| router.route(Target::Any));
    let outcome = match fewest_replicas(carrier, wait, &mut node).await {
        Ok(value) => {
            let mut reply = Vec::new();
            IntegerReply { value }.encode(0, &mut reply);
            Ok(vec![reply])
        }
        Err(Error::Server(refusal)) => Ok(vec![error_frame(&refusal)]),
        Err(error) => Err(Failure::unsent(error)),
    };
    Attempt { node, outcome }
}

/// Asks each primary in turn, all within the request's one time limit. `asked` is set to the last of them.
async fn fewest_replicas(carrier: &mut impl Carrier, wait: &Parcel, asked: &mut usize) -> Result<i64> {
    let (replicas, limit) = arguments(wait)?;
    let (start, mut fewest) = (Instant::now(), i64::MAX);
    // The router's own map will not do: it may be incomplete, or older than that of a clone which has written.
    for node in ask_for_map(carrier, primaries).await?? {
        *asked = node.into();
        let block_ms = block_ms(limit.map(|limit| limit.saturating_sub(start.elapsed()))).unwrap_or_default();
        let request = Request::Control(Control::WaitForReplicas { replicas, block_ms });
        let replies = carrier.exchange(*asked, Parcel::of_request::<i64>(&request)?).await;
        let reply = replies.map_err(|failure| failure.error)?.pop().unwrap_or_default();
        fewest = fewest.min(i64::own(reply).map_err(|error| match error.code() {
            Some(ErrorCode::Invalid) => cluster_down("a primary has become a replica"),
            _ => error,
        })?);
    }
    Ok(fewest)
}

fn arguments(wait: &Parcel) -> Result<(u64, Option<Duration>)> {
    let scratch = Bump::new();
    let &Request::Control(Control::WaitForReplicas { replicas, block_ms }) = decode(&wait.frames, &scratch)?
    else {
        unreachable!("its flags say that it waits for replicas")
    };
    Ok((replicas, (block_ms > 0).then(|| Duration::from_millis(block_ms))))
}

fn primaries(router: &mut Router, _source: usize, map: Map<'_>) -> Result<Vec<u16>> {
    let mut by_slot = router.primaries_in(map?);
    by_slot.dedup();
    let mut nodes: Vec<_> =
        by_slot.into_iter().collect::<Option<_>>().ok_or_else(|| cluster_down("a shard has no primary"))?;
    nodes.sort_unstable();
    nodes.dedup();
    Ok(nodes)
}

pub fn cluster_down(text: &'static str) -> Error {
    protocol::Error::new(ErrorCode::ClusterDown, text).into()
}

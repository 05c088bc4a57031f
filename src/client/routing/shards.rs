//! Requests about all keys. A node refuses them if its cluster has several shards, and only then does the client
//! connect to each, so that they cost nothing extra anywhere else.

use std::time::Instant;

use bumpalo::Bump;

use super::replicas::cluster_down;
use super::{Carrier, Job, Map, RETRY_PAUSE, Router, ask_for_map};
use crate::client::parcel::{Form, Parcel};
use crate::client::session::Session;
use crate::client::{Config, Error, ErrorCode, Result, inbox};
use crate::protocol::SLOTS;
use crate::sbe::message::{Dbsize, IntegerReply, MatchKeys, MembersReply, Message};
use crate::sbe::{Response, header};

/// A session with each shard's primary, or with a server that stands alone. It waits out a failover.
pub async fn connect_to_shards<C: Carrier>(carrier: &mut C) -> Result<Vec<Session<C::Line>>> {
    let (start, patience) = (Instant::now(), carrier.with_router(|router| router.patience));
    loop {
        match try_to_connect(carrier).await {
            Err(error) if error.is_transient() && start.elapsed() < patience => C::pause(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

async fn try_to_connect<C: Carrier>(carrier: &mut C) -> Result<Vec<Session<C::Line>>> {
    let mut sessions = Vec::new();
    for config in ask_for_map(carrier, primaries).await?? {
        sessions.push(Session::connect(Router::new(vec![config.for_one_shard()])).await?);
    }
    Ok(sessions)
}

fn primaries(router: &mut Router, source: usize, map: Map<'_>) -> Result<Vec<Config>> {
    let holders = match map {
        Err(refusal) if refusal.code() == Some(ErrorCode::Invalid) => {
            return Ok(vec![router.config(source).clone()]);
        }
        map => map?,
    };
    let (mut addresses, mut slots) = (Vec::new(), 0);
    for primary in holders.iter().filter(|holder| holder.is_primary) {
        slots += (primary.first_slot..=primary.last_slot).len();
        if !addresses.contains(&primary.address) {
            addresses.push(primary.address);
        }
    }
    if slots != usize::from(SLOTS) {
        return Err(cluster_down("a shard has no primary"));
    }
    Ok(addresses.iter().map(|it| router.peer_settings().redirected(&String::from_utf8_lossy(it))).collect())
}

/// Whether a job is one request that a node has refused, and whose replies from all shards can be merged.
pub fn is_for_every_shard(job: &Job) -> bool {
    let can_merge = |id| matches!(id, Dbsize::TEMPLATE_ID | MatchKeys::TEMPLATE_ID);
    let is_refused = |reply| inbox::check(reply).is_err_and(|it| it.code() == Some(ErrorCode::CrossSlot));
    job.parcel.form == Form::Single
        && can_merge(header::template_id(&job.parcel.frames))
        && job.items[0].reply.as_ref().is_some_and(|(_, reply)| is_refused(reply))
}

/// The merged reply of all shards.
pub async fn ask_every_shard(carrier: &mut impl Carrier, request: &Parcel) -> Result<Vec<u8>> {
    let mut replies = Vec::new();
    for mut shard in connect_to_shards(carrier).await? {
        let reply = shard.lines.exchange(0, request.clone()).await.map_err(|it| it.error)?.remove(0);
        inbox::check(&reply)?;
        replies.push(reply);
    }
    merge(&replies)
}

/// Adds up counts, and concatenates keys.
fn merge(replies: &[Vec<u8>]) -> Result<Vec<u8>> {
    let (scratch, mut merged) = (Bump::new(), Vec::new());
    let (mut value, mut members) = (0, Vec::new());
    for reply in replies {
        match inbox::decode(reply, &scratch)? {
            Response::Integer(count) => value += count.value,
            Response::Members(keys) => members.extend(keys.members),
            _ => return Err(Error::malformed("it is neither a count nor a list of keys")),
        }
    }
    match header::template_id(&replies[0]) {
        IntegerReply::TEMPLATE_ID => IntegerReply { value }.encode(0, &mut merged),
        _ => MembersReply { members: &members }.encode(0, &mut merged),
    }
    Ok(merged)
}

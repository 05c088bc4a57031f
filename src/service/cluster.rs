//! This node's place in a cluster. A standalone server is the primary for every key.

use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Service};
use crate::protocol::{Error, Request};

/// This node's place in a cluster.
pub struct Placement {}

/// What some requests touch.
#[derive(Clone, Copy, Default)]
pub struct Reach {}

impl Service {
    pub(super) fn send_slot_map(&self, _reply: &mut Replier<'_>) -> Outcome {
        Err(Error::invalid("This instance has cluster support disabled"))
    }

    /// Whether this node decides about writes, expiry included.
    #[inline]
    pub fn is_primary(&self) -> bool {
        true
    }

    /// Whether this node is the one to answer a request.
    #[inline]
    pub(super) fn route(&self, session: &Session, _request: &Request<'_>) -> Outcome {
        session.transaction_reach.get();
        Ok(())
    }

    /// The fields of INFO's Replication section.
    pub fn replication_info(&self) -> Vec<(String, String)> {
        vec![("role".into(), "master".into()), ("connected_slaves".into(), "0".into())]
    }

    /// What HELLO and INFO call them.
    pub(super) fn mode_and_role(&self) -> (&'static str, &'static str) {
        ("standalone", "master")
    }

    pub(super) fn describe_cluster(&mut self, _arguments: &[&[u8]], _reply: &mut Replier<'_>) -> Outcome {
        Err(Error::invalid("This instance has cluster support disabled"))
    }
}

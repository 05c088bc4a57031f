//! What a server answers before it has its data.

use super::Outcome;
use crate::protocol::{Control, Error, ErrorCode, Request, Topic};

/// Lets through what concerns only the connection or the settings. As in Redis, that leaves out PING, which
/// clients take for a sign that the server is ready.
#[cold]
pub fn admit_while_loading(request: &Request<'_>) -> Outcome {
    use Control::*;
    let is_admitted = match request {
        Request::Control(Handshake { .. } | Hello { .. } | Auth { .. } | Select { .. } | Quit | Reset) => {
            true
        }
        Request::Control(Multi | Exec | Discard | Unwatch | ReplicaReads { .. }) => true,
        Request::Control(Subscribe { .. } | Unsubscribe { .. }) => true,
        Request::Control(Operate { topic, .. }) => {
            use Topic::*;
            matches!(topic, Acl | Client | Command | Config | Info | Pubsub | Slowlog | Time)
        }
        _ => false,
    };
    match is_admitted {
        true => Ok(()),
        // Some clients recognize the error by this exact text.
        false => Err(Error::new(ErrorCode::Loading, "Redis is loading the dataset in memory")),
    }
}

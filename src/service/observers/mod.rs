//! WATCH, ZL.WATCH and blocking requests: the observers that must learn of a change before the next request
//! runs. Each keeps its own lists, whose memory counts among the client's buffers.

mod needs;
mod tops;
mod waiters;
mod watched;

pub use needs::{for_each_need, lacks, pin};
pub use tops::Tops;
pub use waiters::{Timer, Waiters};
pub use watched::Watched;

/// About what it costs to observe a key: the keyspace, the list of keys and the client's list each copy it.
pub(super) fn observed_bytes(key: &[u8]) -> usize {
    3 * (key.len() + 64)
}

/// Removes a client's entry, and gives back the map's room once it is mostly unused.
pub(super) fn remove_client<V>(
    map: &mut foldhash::HashMap<super::ClientId, V>,
    client: super::ClientId,
) -> Option<V> {
    let removed = map.remove(&client)?;
    map.shrink_to(2 * map.len() + 64);
    Some(removed)
}

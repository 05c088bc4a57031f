//! Which in-sync node should claim a shard that has no primary. Any of them would be safe, and etcd lets
//! only one win. But the longest log lets the others resume, and loses least if replication is asynchronous.

use std::collections::BTreeSet;
use std::time::Duration;

use super::View;

/// How long a live member may take to notice the vacancy and register as a candidate.
const NOTICE: Duration = Duration::from_millis(500);

/// The in-sync set to claim the shard with, if node `id` should claim it now. A node `is_fresh` if it has
/// neither led nor followed since it started. It waits longer, as the others may be starting too.
pub fn decide(
    view: &View,
    shard: u16,
    id: &str,
    waited: Duration,
    is_fresh: bool,
) -> Option<BTreeSet<String>> {
    let state = &view.shard(shard).state;
    if view.is_open(shard) {
        return Some([id.to_owned()].into());
    }
    let patience = if is_fresh { Duration::from_secs(view.config.lease_seconds.into()) } else { NOTICE };
    let mut candidates = Vec::new();
    for member in &state.in_sync {
        let node = view.node(member);
        match node.and_then(|node| node.candidacy).filter(|candidacy| candidacy.epoch == state.epoch) {
            Some(candidacy) => {
                candidates.push((candidacy.sequence, state.successor.as_ref() == Some(member), member))
            }
            None if waited < patience && (is_fresh || node.is_some()) => return None,
            None => {}
        }
    }
    let &(.., best) = candidates.iter().max()?;
    (best == id).then(|| candidates.iter().map(|&(.., member)| member.clone()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::Candidacy;
    use crate::cluster::{Config, Member, Shard, ShardState};

    /// a, b and c are in sync. The nodes given are alive, and stand if they have a sequence.
    fn winners(
        nodes: &[(&str, Option<u64>)],
        successor: Option<&str>,
        waited_ms: u64,
        is_fresh: bool,
    ) -> String {
        let (in_sync, successor) = (["a", "b", "c"].map(String::from).into(), successor.map(String::from));
        let shards = vec![Shard {
            state: ShardState { epoch: 4, in_sync, successor, ..ShardState::default() },
            ..Shard::default()
        }];
        let node = |&(id, sequence): &(&str, Option<u64>)| {
            let candidacy = sequence.map(|sequence| Candidacy { epoch: 4, sequence });
            (id.to_owned(), (Member { candidacy, ..Member::default() }, Default::default()))
        };
        let view = View {
            config: Config::new(String::new(), 1, true, 3, 1500),
            shards,
            nodes: nodes.iter().map(node).collect(),
        };
        let claims = |id: &&str| decide(&view, 0, id, Duration::from_millis(waited_ms), is_fresh).is_some();
        nodes.iter().map(|node| node.0).filter(claims).collect()
    }

    #[test]
    fn the_longest_log_in_sync_wins_and_then_the_successor() {
        assert_eq!(
            winners(&[("a", Some(9)), ("b", Some(8)), ("outsider", Some(99))], Some("b"), 0, false),
            "a"
        );
        assert_eq!(winners(&[("a", Some(9)), ("b", Some(9)), ("c", Some(9))], Some("b"), 0, false), "b");
        assert_eq!(winners(&[("outsider", Some(99))], None, 60_000, false), "");
    }

    #[test]
    fn silent_members_get_a_while() {
        assert_eq!(winners(&[("a", Some(9)), ("b", None)], None, 100, false), "");
        assert_eq!(winners(&[("a", Some(9)), ("b", None)], None, 600, false), "a");
        assert_eq!(winners(&[("a", Some(9))], None, 600, true), "");
        assert_eq!(winners(&[("a", Some(9))], None, 3000, true), "a");
    }
}

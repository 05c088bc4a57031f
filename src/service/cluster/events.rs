//! What the cluster around the service tells it.

use std::cell::Cell;
use std::sync::Arc;

use super::view::{Member, View};
use super::{Contact, Node, Role, WriteLimits};
use crate::service::Service;
use crate::service::session::Activity;

impl Service {
    /// Makes this a node of a cluster, which serves nothing until it has a [`Role`].
    pub fn join_cluster(&mut self, member: &Member, view: View) {
        self.parts.placement.0 = Some(Box::new(Node::new(member, view)));
        self.follow_config(None);
    }

    /// Whether this node decides about writes, expiry included.
    pub fn is_primary(&self) -> bool {
        self.parts.placement.is_primary()
    }

    /// Whether it knows of another node that is its shard's primary.
    pub fn knows_primary(&self) -> bool {
        let node = self.parts.placement.node();
        node.primary_of(node.shard).is_some()
    }

    /// Whether this is a replica that has tried, and is failing, to follow its primary.
    pub fn is_cut_off(&self) -> bool {
        self.parts.placement.0.as_ref().is_some_and(|node| node.contact.link_error.is_some())
    }

    /// The cluster as this node last saw it.
    pub fn view(&self) -> Arc<View> {
        Arc::clone(&self.parts.placement.node().view)
    }

    /// Records the cluster as it is now.
    pub fn set_view(&mut self, view: &Arc<View>) {
        let node = self.parts.placement.node_mut();
        let earlier = std::mem::replace(&mut node.view, Arc::clone(view));
        if Arc::ptr_eq(&earlier, view) {
            return;
        }
        if let Some(news) = node.switch_since(&earlier) {
            self.handle_foreign_message(b"+switch-master", news.as_bytes());
        }
        if earlier.config.stamp != view.config.stamp {
            self.follow_config(Some(&earlier));
        }
        self.retry_held_requests();
    }

    /// Records whom this node is in touch with. It must be told several times a second.
    pub fn set_contact(&mut self, contact: Contact) {
        self.parts.placement.node_mut().contact = contact;
        self.close_misdirected();
        self.retry_held_requests();
    }

    /// Only a primary has clients that wait to pop; on any change they are told to ask elsewhere.
    pub fn set_role(&mut self, role: Role) {
        let node = self.parts.placement.node_mut();
        if matches!(role, Role::Primary { .. }) {
            node.misdirected.clear();
        }
        (node.role, node.leads_at, node.moving.throttled) = (role, Cell::default(), None);
        self.event(self.database.now_ms(), |event| {
            event.time_out_replica_waits(i64::MAX);
            event.finish_all_waits();
        });
        self.retry_held_requests();
    }

    /// Says which writes to refuse. Those that ran before the copies became too few are never acknowledged.
    pub fn set_write_limits(&mut self, limits: WriteLimits) {
        let earlier = std::mem::replace(&mut self.parts.placement.node_mut().limits, limits);
        if limits.lacks_copies && !earlier.lacks_copies {
            self.evict_unconfirmed();
        }
    }

    /// Drops, unanswered, the clients that wait for a commit, for pushes, for an export or for the rest of a
    /// long reply, as this log may not last.
    pub fn evict_unconfirmed(&mut self) {
        self.event(self.database.now_ms(), |event| event.evict_unconfirmed());
    }

    /// Closes the clients that took this node for the primary, each as soon as it is idle.
    pub fn dismiss_clients(&mut self) {
        let node = self.parts.placement.node_mut();
        self.parts.sessions.iter().for_each(|session| node.note_misdirected(session));
    }

    /// Has the requests that wait for the cluster try again.
    pub fn retry_held_requests(&mut self) {
        let node = self.parts.placement.node_mut();
        for client in node.held.drain(..) {
            node.leads_at.take();
            if self.parts.sessions.get(client).is_some_and(|session| !session.is_closing()) {
                let mut session = self.parts.sessions.edit(client);
                session.set_activity(Activity::Free);
                session.wake();
            }
        }
    }

    fn close_misdirected(&mut self) {
        for client in std::mem::take(&mut self.parts.placement.node_mut().misdirected) {
            let Some(session) = self.parts.sessions.get(client) else { continue };
            // These are served as well here as anywhere.
            if session.reads_from_replica() || session.is_subscriber() {
                continue;
            }
            if session.is_free() && session.input_bytes() == 0 && session.transaction().is_none() {
                self.close(client);
            } else {
                self.parts.placement.node_mut().misdirected.insert(client);
            }
        }
    }
}

//! Replacing the users while clients are connected. The server around the service reads the files.

use std::task::{Poll, Waker};

use bumpalo::Bump;

use super::Users;
use crate::database::for_each_batch;
use crate::protocol::{Control, Error, Order, Request};
use crate::service::event::{Event, Parts};
use crate::service::export::Product;
use crate::service::pubsub::Kind;
use crate::service::session::Activity;
use crate::service::{ClientId, Outcome, Service};

/// The clients whose ACL LOAD the server has yet to start on.
#[derive(Default)]
pub struct Reloads {
    clients: Vec<ClientId>,
    waker: Option<Waker>,
}

impl Service {
    /// The clients that have asked for the users file to be read again. Each waits to be
    /// [resumed](Self::resume).
    pub fn poll_reload(&mut self, waker: &Waker) -> Poll<Vec<ClientId>> {
        let Reloads { clients, waker: own } = &mut self.parts.reloads;
        *own = Some(waker.clone());
        if clients.is_empty() { Poll::Pending } else { Poll::Ready(std::mem::take(clients)) }
    }

    /// Replaces the users. A client is closed if its user is removed or off, or has lost the permission for one of
    /// its subscriptions, watches, feeds or exports. A change of password closes nothing.
    pub fn replace_users(&mut self, users: Users) {
        self.event(self.database.now_ms(), |event| {
            let old = std::mem::replace(&mut event.parts.settings.users, users);
            for client in event.parts.sessions.ids_where(|session| session.is_authenticated()) {
                let Parts { settings, sessions, .. } = event.parts;
                let name = old.name_of(sessions[client].user());
                let user = settings.users.find(name.as_bytes()).filter(|&id| settings.users.get(id).is_on);
                sessions.edit(client).set_user(user);
                if user.is_none() || event.check_standing_requests(client).is_err() {
                    let address = &event.parts.sessions[client].profile.peer.address;
                    tracing::info!(
                        "closing {address}: the user {name} has lost permissions that it was using"
                    );
                    event.close(client);
                }
                event.check_transaction(client);
            }
        });
    }

    /// Authenticates another node of the cluster: returns the user who has this password and may replicate.
    pub fn admit_replica(&self, password: &[u8]) -> Option<String> {
        self.parts.settings.users.node_with_password(password).map(String::from)
    }

    /// Whether a node's user may still replicate.
    pub fn may_replicate(&self, user: &str) -> bool {
        let users = &self.parts.settings.users;
        users.find(user.as_bytes()).is_some_and(|id| users.get(id).may_replicate())
    }
}

impl Event<'_> {
    /// ACL LOAD.
    pub(in crate::service) fn ask_for_reload(&mut self, client: ClientId, correlation_id: u64) -> Outcome {
        if !self.parts.settings.users.has_file {
            return Err(Error::invalid(
                "This instance is not configured to use an ACL file: start it with --users",
            ));
        }
        self.parts.sessions.edit(client).set_activity(Activity::AwaitingServer { correlation_id });
        self.parts.reloads.clients.push(client);
        self.parts.reloads.waker.take().into_iter().for_each(Waker::wake);
        Ok(())
    }

    /// Checks again the requests whose effect lasts. A blocked request is checked when it is about to run.
    fn check_standing_requests(&mut self, client: ClientId) -> Outcome {
        let Parts { settings, sessions, pubsub, watched, tops, feeds, exports, .. } = self.parts;
        let mut check = |control: Control<'_>| {
            settings.users.check(sessions[client].user(), None, &Request::Control(control))
        };
        for (kind, are_patterns) in [(Kind::Channel, false), (Kind::Pattern, true)] {
            let mut names = pubsub.subscriptions.names_of(client, kind);
            names.try_for_each(|name| check(Control::Subscribe { channels: &[name], are_patterns }))?;
        }
        watched.keys_of(client).try_for_each(|key| check(Control::Watch { keys: &[key] }))?;
        tops.keys_of(client)
            .try_for_each(|key| check(Control::WatchTop { key, order: Order::Ascending, take: 1 }))?;
        feeds.keys_of(client).try_for_each(|key| check(Control::Feed { keys: &[key], after: b"" }))?;
        match exports.product_of(client) {
            Some(Product::Snapshot { key: Some(key) }) => check(Control::ExportKey { key }),
            Some(Product::Snapshot { key: None } | Product::Dump) => check(Control::ExportAll),
            Some(Product::Digest) => check(Control::Digest),
            None => Ok(()),
        }
    }

    /// Dooms a transaction that has queued a request which is no longer allowed, so that no part of it runs.
    fn check_transaction(&mut self, client: ClientId) {
        let Parts { settings, sessions, .. } = self.parts;
        let mut session = sessions.edit(client);
        let user = session.user();
        let Some(transaction) = session.transaction_mut() else { return };
        let outcome = for_each_batch(transaction.frames(), &mut Bump::new(), |requests| {
            // A PING may be only the placeholder of a request that has no frame.
            let mut real =
                requests.iter().filter(|request| !matches!(request, Request::Control(Control::Ping)));
            real.try_for_each(|request| settings.users.check(user, None, request))
        });
        if outcome.is_err() {
            transaction.doom();
        }
    }
}

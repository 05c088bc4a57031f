//! Opening links to other nodes, and accepting theirs.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::BytesMut;
use tokio::net::TcpStream;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::spawn_local;
use tokio::time::timeout;

use super::Member;
use super::link::{self, Receiver, Sender, Stream};
use super::node::Node;
use crate::client;
use crate::protocol::limits::{self, SizeLimit};
use crate::sbe::message::{Follow, Message, OkReply, Visit};
use crate::server::Diverted;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a node may take over its first message.
const GREETING: Duration = Duration::from_secs(2);
const MAX_SILENCE: Duration = Duration::from_secs(10);
const WRONG_PASSWORD: &str = "the password is wrong";

/// Whether a connection to the SBE port is a node's, once enough of its start is there to tell.
pub fn is_peer(start: &[u8]) -> Option<bool> {
    link::template_id(start).map(|id| id == Follow::TEMPLATE_ID || id == Visit::TEMPLATE_ID)
}

/// The settings and the password for connecting to other nodes.
pub struct Dialer {
    settings: client::Config,
    /// The password that was last accepted. It still works on nodes that have yet to reload theirs.
    accepted: RefCell<Option<String>>,
}

impl Dialer {
    pub fn new(settings: client::Config) -> Self {
        Self { accepted: settings.password.clone().into(), settings }
    }
}

impl Node {
    /// Opens a link whose socket belongs to `runtime`. `greet` encodes its first message, given the password.
    pub(super) async fn connect(
        &self,
        runtime: &Handle,
        peer: &Member,
        greet: impl Fn(&[u8], &mut Vec<u8>),
    ) -> Result<(Receiver, Sender)> {
        let attempt = async |password: Option<String>| -> Result<(Receiver, Sender)> {
            let settings = self.dialer.settings.redirected(&peer.sbe);
            ensure!(settings.tls_ca.is_some() == peer.tls, "only one of the two nodes speaks TLS");
            let address = peer.sbe.clone();
            let dialing =
                runtime.spawn(async move { timeout(CONNECT_TIMEOUT, dial(address, settings)).await });
            let stream = dialing.await?.context("no connection")??;
            let (mut receiver, mut sender) =
                link::split(stream, BytesMut::new(), SizeLimit::NONE, MAX_SILENCE);
            let mut greeting = Vec::new();
            greet(password.as_deref().unwrap_or_default().as_bytes(), &mut greeting);
            sender.send_frames(&greeting).await?;
            receiver.await_welcome().await?;
            self.dialer.accepted.replace(password);
            Ok((receiver, sender))
        };
        let (current, accepted) =
            (self.shared.node_password.borrow().clone(), self.dialer.accepted.borrow().clone());
        match attempt(current.clone()).await {
            Err(error) if current != accepted && error.to_string().ends_with(WRONG_PASSWORD) => {
                attempt(accepted).await
            }
            outcome => outcome,
        }
    }

    /// Opens a link for relaying messages or, with an `attempt`, for moving slots.
    pub(super) async fn visit(&self, peer: &Member, attempt: i64) -> Result<(Receiver, Sender)> {
        let cluster_id = self.identity.get().cluster_id.clone();
        let greet = |password: &[u8], out: &mut Vec<u8>| {
            Visit { attempt, cluster_id: cluster_id.as_bytes(), password }.encode(0, out)
        };
        let (mut receiver, sender) = self.connect(&Handle::current(), peer, greet).await?;
        receiver.receive::<OkReply>().await?;
        receiver.allow_silence();
        Ok((receiver, sender))
    }

    /// Serves each node that connects.
    pub(super) async fn serve_peers(self: Rc<Self>, mut peers: UnboundedReceiver<Diverted>) {
        while let Some(Diverted { stream, received, registration }) = peers.recv().await {
            let node = Rc::clone(&self);
            spawn_local(async move {
                // A node is silent while it loads a snapshot; one that is gone fails heartbeats or keep-alives.
                let (mut receiver, mut sender) =
                    link::split(Box::new(stream), received, limits::UNAUTHENTICATED_REQUEST, Duration::MAX);
                let served = async {
                    let greeting = timeout(GREETING, receiver.advance()).await.context("no greeting")??;
                    let user = node.authenticate(greeting, &receiver)?;
                    // It has counted as a client until now.
                    drop(registration);
                    tokio::select! {
                     outcome = node.serve_peer(greeting, &mut receiver, &mut sender) => outcome,
                     () = node.await_revocation(&user) => bail!("its user may no longer replicate"),
                    }
                };
                if let Err(error) = served.await {
                    sender.refuse(&error).await;
                }
            });
        }
    }

    /// Returns the user that the other node logs in as.
    fn authenticate(&self, greeting: u16, receiver: &Receiver) -> Result<String> {
        let (cluster_id, password) = match greeting {
            Follow::TEMPLATE_ID => receiver.decode().map(|it: Follow<'_>| (it.cluster_id, it.password))?,
            _ => receiver.decode().map(|it: Visit<'_>| (it.cluster_id, it.password))?,
        };
        let user = self.shared.service.borrow().admit_replica(password).context(WRONG_PASSWORD)?;
        ensure!(
            cluster_id == self.identity.get().cluster_id.as_bytes(),
            "this node is of another cluster or shard"
        );
        Ok(user)
    }

    /// A link outlasts a change of password, but not its user's right to replicate.
    async fn await_revocation(&self, user: &str) {
        while self.shared.service.borrow().may_replicate(user) {
            self.shared.reloaded.notified().await;
        }
    }

    async fn serve_peer(&self, greeting: u16, receiver: &mut Receiver, sender: &mut Sender) -> Result<()> {
        if greeting == Follow::TEMPLATE_ID {
            return self.feed(receiver, sender).await;
        }
        receiver.lift_limit();
        match receiver.decode::<Visit<'_>>()?.attempt {
            0 => self.deliver_relayed(receiver, sender).await,
            attempt => self.receive_slots(attempt, receiver, sender).await,
        }
    }
}

async fn dial(address: String, settings: client::Config) -> Result<Box<dyn Stream>> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    if settings.tls_ca.is_none() {
        return Ok(Box::new(stream));
    }
    let (trust, name) = client::tls::settings(&settings)?;
    Ok(Box::new(tokio_rustls::TlsConnector::from(trust).connect(name, stream).await?))
}

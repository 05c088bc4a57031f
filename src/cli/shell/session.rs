//! A connection that is opened again when it breaks, and that never runs part of a transaction.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use super::answer::Answer;
use crate::cli::interrupt;
use crate::client::{self, Client, Config};
use crate::protocol::{Control, Read, Request, Topic, Value};
use crate::sbe::Response;

/// The shell's side of a conversation with one server.
pub struct Session {
    url: String,
    pub(super) config: Config,
    client: Option<Client>,
    /// The nodes of a cluster that commands were redirected to. Those without a key stay with `client`.
    other_nodes: HashMap<String, Client>,
    /// What was asked since MULTI.
    transaction: Option<Vec<Question>>,
    is_watching: bool,
    /// The transaction must not run, for a reason that the server does not know: one of its commands could not
    /// be parsed, or its MULTI or WATCH was on a connection that broke.
    is_doomed: bool,
}

/// What must be remembered of a request in order to show its reply.
#[derive(Default)]
struct Question {
    is_ping: bool,
    /// The reply lists each channel and then its count, as that of PUBSUB NUMSUB does.
    counts_channels: bool,
    members: Vec<Vec<u8>>,
}

impl Question {
    fn of(request: &Request<'_>) -> Self {
        match request {
            Request::Read(
                Read::Scores { members, .. }
                | Read::Standings { members, .. }
                | Read::ScoresAndValues { members, .. },
            ) => Self { members: members.iter().map(|member| member.to_vec()).collect(), ..Self::default() },
            Request::Control(Control::Operate { topic: Topic::Pubsub, arguments: [name, ..] }) => {
                Self { counts_channels: name.eq_ignore_ascii_case(b"numsub"), ..Self::default() }
            }
            _ => Self { is_ping: *request == Request::Control(Control::Ping), ..Self::default() },
        }
    }

    /// Fails only if the connection does.
    fn answer(&self, reply: Result<Response<'_>, client::Error>) -> Result<Answer> {
        match reply {
            Ok(Response::Ok(_)) if self.is_ping => Ok(Answer::status("PONG")),
            Ok(response) => Ok(match Answer::new(response, &self.members) {
                Answer::Value(Value::Array(cells)) if self.counts_channels => {
                    Answer::Table { columns: &["channel", "subscribers"], cells }
                }
                answer => answer,
            }),
            Err(client::Error::Server(error)) => Ok(Answer::error(error)),
            Err(_) if interrupt::is_pending() => {
                bail!("interrupted, and the command may or may not have run")
            }
            Err(broken) => {
                Err(broken).context("the connection was lost, and the command may or may not have run")
            }
        }
    }
}

/// Waits for the reply, or for Ctrl-C.
fn ask<'c>(client: &'c mut Client, request: &Request<'_>) -> Result<Response<'c>, client::Error> {
    client.send(request)?;
    client.receive_unless(interrupt::is_pending)
}

/// The node that a reply sends its request to.
fn redirect(reply: &Result<Response<'_>, client::Error>) -> Option<String> {
    let Err(client::Error::Server(error)) = reply else { return None };
    error.redirect().map(|(_, address)| address.to_owned())
}

fn failure(error: anyhow::Error) -> Answer {
    Answer::error(format_args!("{error:#}"))
}

fn connect(config: &Config, name: &str) -> Result<Client> {
    Client::with_config(config).with_context(|| format!("cannot connect to {name}"))
}

impl Session {
    /// Connects when the first command needs it.
    pub fn new(url: &str, config: Config) -> Self {
        Self {
            url: url.into(),
            config,
            client: None,
            other_nodes: HashMap::new(),
            transaction: None,
            is_watching: false,
            is_doomed: false,
        }
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// The number of commands in the open transaction.
    pub(super) fn queued(&self) -> Option<usize> {
        self.transaction.as_ref().map(Vec::len)
    }

    pub(super) fn client(&mut self) -> Result<&mut Client> {
        let client = self.client.take().map_or_else(|| connect(&self.config, &self.url), Ok)?;
        Ok(self.client.insert(client))
    }

    /// Starts a watch, a feed or a subscription. It gets its own connection, so ending it leaves the session intact.
    pub(super) fn subscribe(&self, watch: &Request<'_>) -> Result<Client> {
        let mut feed = connect(&self.config, &self.url)?;
        let reply = feed.call(watch);
        if let Some(address) = redirect(&reply) {
            feed = connect(&self.config.redirected(&address), &address)?;
            feed.call(watch)?;
        } else {
            reply?;
        }
        Ok(feed)
    }

    /// Answers a command that cannot be sent.
    pub(super) fn refuse(&mut self, complaint: String) -> Answer {
        self.is_doomed |= self.transaction.is_some();
        Answer::error(complaint)
    }

    pub(super) fn run(&mut self, request: &Request<'_>) -> Answer {
        use Control::{Auth, Discard, Exec, Hello, Multi, Reset, Select, Subscribe};
        match request {
            Request::Control(Hello { .. }) => {
                self.refuse("ERR HELLO belongs to RESP, and this shell speaks SBE".into())
            }
            // Pushed messages would be mistaken for later replies, and a queued login would be lost at a reconnect.
            Request::Control(Subscribe { .. } | Auth { .. }) if self.transaction.is_some() => {
                self.refuse("ERR this shell cannot subscribe or log in within a transaction".into())
            }
            &Request::Control(Auth { user, password }) => self.log_in(request, user, password),
            Request::Control(Select { database: 0 }) => Answer::status("OK"),
            Request::Control(Select { .. }) => self.refuse("ERR DB index is out of range".into()),
            Request::Control(end @ (Exec | Discard | Reset))
                if self.is_doomed && self.transaction.is_some() =>
            {
                if self.client.is_some() {
                    self.send(&Request::Control(if *end == Reset { Reset } else { Discard }));
                }
                self.end_transaction();
                match end {
                    Exec => Answer::error("EXECABORT Transaction discarded because of previous errors."),
                    _ => Answer::status("OK"),
                }
            }
            _ if self.is_doomed && self.transaction.is_some() => Answer::error(
                "ERR the transaction has failed, and nothing of it will run: end it with DISCARD",
            ),
            Request::Control(Multi) => {
                let answer = self.send(request);
                // The commands that follow a failed MULTI must not run one by one.
                self.is_doomed |= answer.first_error().is_some();
                self.transaction.get_or_insert_default();
                answer
            }
            _ => self.send(request),
        }
    }

    /// AUTH. Every later connection logs in the same way, as does the first if there is none yet.
    fn log_in(&mut self, request: &Request<'_>, user: &[u8], password: &[u8]) -> Answer {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut config = self.config.clone();
        (config.user, config.password) = ((!user.is_empty()).then(|| text(user)), Some(text(password)));
        let former = std::mem::replace(&mut self.config, config);
        let answer = self.send(request);
        match answer.first_error() {
            Some(_) => self.config = former,
            None => self.other_nodes.clear(),
        }
        answer
    }

    fn send(&mut self, request: &Request<'_>) -> Answer {
        let was_connected = self.client().map(drop);
        let is_shutdown =
            matches!(request, Request::Control(Control::Operate { topic: Topic::Shutdown, .. }));
        let may_hang_up = is_shutdown && was_connected.is_ok();
        was_connected.and_then(|()| self.exchange(request)).unwrap_or_else(|error| {
            self.client = None;
            self.is_doomed |= self.transaction.is_some() || self.is_watching;
            if may_hang_up { Answer::status("OK") } else { failure(error) }
        })
    }

    fn exchange(&mut self, request: &Request<'_>) -> Result<Answer> {
        use Control::{Discard, Exec, Reset, Unwatch, Watch};
        let is_pinned_to_node =
            self.transaction.is_some() || matches!(request, Request::Control(Watch { .. }));
        let questions = match request {
            Request::Control(Exec | Discard | Reset) if self.transaction.is_some() => self.end_transaction(),
            _ => Vec::new(),
        };
        let client = self.client()?;
        let question = Question::of(request);
        let reply = ask(client, request);
        match redirect(&reply) {
            Some(address) if is_pinned_to_node => {
                return Ok(Answer::error(format_args!(
                    "MOVED the key is on {address}, and a transaction cannot follow it: --connect to that node"
                )));
            }
            Some(address) => return Ok(self.forward(request, address).unwrap_or_else(failure)),
            None => {}
        }
        match (&reply, request) {
            (Ok(Response::Exec(_)), _) => {
                let answers = questions.iter().map(|question| question.answer(client.receive()));
                return answers.collect::<Result<_>>().map(Answer::Sequence);
            }
            (Ok(Response::Null(_)), Request::Control(Exec)) => {
                return Ok(Answer::error("EXECABORT Transaction discarded because a watched key changed."));
            }
            _ => {}
        }
        let is_queued = matches!(reply, Ok(Response::Queued(_)));
        let answer = question.answer(reply)?;
        match request {
            _ if is_queued => self.transaction.get_or_insert_default().push(question),
            _ if matches!(answer, Answer::Value(Value::Error(_))) => {}
            Request::Control(Watch { .. }) => self.is_watching = true,
            Request::Control(Unwatch | Reset) => _ = self.end_transaction(),
            _ => {}
        }
        Ok(answer)
    }

    /// Follows a redirect, which says that the request has not run.
    fn forward(&mut self, request: &Request<'_>, address: String) -> Result<Answer> {
        let known = self.other_nodes.remove(&address);
        let mut node = known.map_or_else(|| connect(&self.config.redirected(&address), &address), Ok)?;
        let answer = Question::of(request).answer(ask(&mut node, request))?;
        self.other_nodes.insert(address, node);
        Ok(answer)
    }

    fn end_transaction(&mut self) -> Vec<Question> {
        (self.is_watching, self.is_doomed) = (false, false);
        self.transaction.take().unwrap_or_default()
    }
}

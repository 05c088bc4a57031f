//! A connection that is opened again when it breaks, and that never runs part of a transaction.

use anyhow::{Context, Result};

use super::answer::Answer;
use crate::client::{self, Client, Config};
use crate::protocol::{Control, Read, Request, Topic, Value};
use crate::sbe::Response;

/// The shell's side of a conversation with one server.
pub struct Session {
    url: String,
    pub(super) config: Config,
    client: Option<Client>,
    /// What was asked since MULTI.
    transaction: Option<Vec<Question>>,
    is_watching: bool,
    /// The server does not know that the transaction must not run: it never saw a command that could not be
    /// parsed, or the connection was lost and MULTI or WATCH with it.
    is_doomed: bool,
}

/// What it takes to show the reply to a request.
#[derive(Default)]
struct Question {
    is_ping: bool,
    members: Vec<Vec<u8>>,
}

impl Question {
    fn of(request: &Request<'_>) -> Self {
        match request {
            Request::Read(Read::Scores { members, .. } | Read::Standings { members, .. }) => {
                Self { is_ping: false, members: members.iter().map(|member| member.to_vec()).collect() }
            }
            _ => Self { is_ping: *request == Request::Control(Control::Ping), members: Vec::new() },
        }
    }

    /// Fails only if the connection does.
    fn answer(&self, reply: Result<Response<'_>, client::Error>) -> Result<Answer> {
        match reply {
            Ok(Response::Ok(_)) if self.is_ping => Ok(Answer::status("PONG")),
            Ok(response) => Ok(Answer::new(response, &self.members)),
            Err(client::Error::Server(error)) => Ok(Answer::error(error)),
            Err(broken) => {
                Err(broken).context("the connection was lost, and the command may or may not have run")
            }
        }
    }
}

impl Session {
    /// Connects when the first command needs it.
    pub fn new(url: &str, config: Config) -> Self {
        Self {
            url: url.into(),
            config,
            client: None,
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
        let client = match self.client.take() {
            Some(client) => client,
            None => Client::with_config(&self.config)
                .with_context(|| format!("cannot connect to {}", self.url))?,
        };
        Ok(self.client.insert(client))
    }

    /// Answers a command that cannot be sent.
    pub(super) fn refuse(&mut self, complaint: String) -> Answer {
        self.is_doomed |= self.transaction.is_some();
        Answer::error(complaint)
    }

    pub(super) fn run(&mut self, request: &Request<'_>) -> Answer {
        use Control::{Discard, Exec, Hello, Multi, Reset, Select};
        match request {
            Request::Control(Hello { .. }) => {
                self.refuse("ERR HELLO belongs to RESP, and this shell speaks SBE".into())
            }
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

    fn send(&mut self, request: &Request<'_>) -> Answer {
        let was_connected = self.client().map(drop);
        let is_shutdown =
            matches!(request, Request::Control(Control::Operate { topic: Topic::Shutdown, .. }));
        let may_hang_up = is_shutdown && was_connected.is_ok();
        was_connected.and_then(|()| self.exchange(request)).unwrap_or_else(|error| {
            self.client = None;
            self.is_doomed |= self.transaction.is_some() || self.is_watching;
            if may_hang_up { Answer::status("OK") } else { Answer::error(format_args!("{error:#}")) }
        })
    }

    fn exchange(&mut self, request: &Request<'_>) -> Result<Answer> {
        use Control::{Discard, Exec, Reset, Unwatch, Watch};
        let questions = match request {
            Request::Control(Exec | Discard | Reset) if self.transaction.is_some() => self.end_transaction(),
            _ => Vec::new(),
        };
        let client = self.client()?;
        let question = Question::of(request);
        let reply = client.call(request);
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

    fn end_transaction(&mut self) -> Vec<Question> {
        (self.is_watching, self.is_doomed) = (false, false);
        self.transaction.take().unwrap_or_default()
    }
}

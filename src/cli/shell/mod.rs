//! `zedline cli`: commands as people type them, parsed by the gateway and sent as SBE.

mod answer;
mod assist;
mod escape;
mod events;
mod help;
mod interactive;
mod json;
mod live;
mod session;
mod shape;
mod text;

use std::io::{self, BufRead, BufWriter, Write};

use answer::Answer;
use anyhow::{Context, Result, bail, ensure};
use bumpalo::Bump;
pub use session::Session;

use crate::cli::interrupt;
use crate::client::Client;
use crate::gateway::{self, Words};
use crate::protocol::{Control, Order, Request, Value};

/// A session, and how its replies are shown.
pub struct Shell {
    session: Session,
    json: bool,
}

/// What came of a command.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Done,
    Quit,
}

impl Shell {
    /// With `json`, each reply is one line of JSON.
    pub fn new(session: Session, json: bool) -> Self {
        Self { session, json }
    }

    /// Runs one command, and fails if its reply is an error.
    pub fn run_command(&mut self, words: Words<'_>) -> Result<()> {
        self.run(words).map(drop)
    }

    /// Runs a command from each line, up to the first that fails.
    pub fn run_lines(&mut self, input: impl BufRead) -> Result<()> {
        for (number, line) in (1..).zip(input.split(b'\n')) {
            let line = line?;
            ensure!(!line.starts_with(b"\xff\xfe"), "the input is UTF-16: save it as UTF-8");
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            if self.run_line(line).with_context(|| format!("line {number}"))? == Outcome::Quit {
                break;
            }
        }
        ensure!(
            self.session.queued().is_none(),
            "the input ended before EXEC, so the transaction did not run"
        );
        Ok(())
    }

    /// Shows the first `count` entries of a sorted set, and again whenever they change.
    pub fn watch(&mut self, key: &[u8], order: Order, count: u64) -> Result<()> {
        let watch = Request::Control(Control::WatchTop { key, order, take: count });
        self.show_pushes(&watch, |client| live::show(client, key, order, count, self.json))
    }

    /// Sends a request for pushes, and lets `show` read them until Ctrl-C.
    fn show_pushes(&self, request: &Request<'_>, show: impl FnOnce(&mut Client) -> Result<()>) -> Result<()> {
        match show(&mut self.session.subscribe(request)?) {
            Err(_) if interrupt::is_pending() => Ok(()),
            outcome => outcome,
        }
    }

    fn run_line(&mut self, line: &[u8]) -> Result<Outcome> {
        if line.trim_ascii_start().starts_with(b"#") {
            return Ok(Outcome::Done);
        }
        match gateway::split_words(line, &Bump::new()) {
            Ok(words) => self.run(words),
            Err(_) => {
                let answer = self.session.refuse("ERR unbalanced quotes".into());
                self.show(&answer)
            }
        }
    }

    fn run(&mut self, words: Words<'_>) -> Result<Outcome> {
        let Some((name, arguments)) = words.split_first() else { return Ok(Outcome::Done) };
        let scratch = Bump::new();
        let answer = match (&name.to_ascii_lowercase()[..], gateway::parse(words, &scratch).1.copied()) {
            (b"exit" | b"quit", _) => return Ok(Outcome::Quit),
            (b"help", _) => help::about(arguments).into(),
            (_, Ok(Request::Control(Control::WatchTop { key, order, take })))
                if self.session.queued().is_none() =>
            {
                return self.watch(key, order, take).map(|()| Outcome::Done);
            }
            (_, Ok(request @ Request::Control(Control::Feed { .. }))) if self.session.queued().is_none() => {
                return self.show_pushes(&request, |it| events::show(it, self.json)).map(|()| Outcome::Done);
            }
            (_, Ok(request @ Request::Control(Control::Subscribe { channels, are_patterns })))
                if self.session.queued().is_none() =>
            {
                let show =
                    |client: &mut Client| events::show_messages(client, channels, are_patterns, self.json);
                return self.show_pushes(&request, show).map(|()| Outcome::Done);
            }
            (_, Ok(request)) => self.session.run(&request),
            (_, Err(error)) => self.session.refuse(error.to_string()),
        };
        self.show(&answer)
    }

    /// Prints an answer, and fails if it is an error or a transaction with one.
    fn show(&self, answer: &Answer) -> Result<Outcome> {
        let mut out = BufWriter::new(io::stdout().lock());
        match answer {
            _ if self.json => writeln!(out, "{}", json::render(answer))?,
            Answer::Value(Value::Error(_)) => {}
            _ => text::lines(answer).iter().try_for_each(|line| writeln!(out, "{line}"))?,
        }
        out.flush()?;
        match answer.first_error() {
            Some(error) => bail!(escape::prose(error)),
            None => Ok(Outcome::Done),
        }
    }
}

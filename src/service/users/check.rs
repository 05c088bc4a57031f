//! The one check of whether a user may make a request.

use super::catalog::{OPERATIONS, find_subcommand};
use super::needs::{Access, Need, for_each_need};
use super::spelling::spellings;
use super::user::User;
use super::{UserId, Users};
use crate::gateway::find_command;
use crate::protocol::{Control, Error, ErrorCode, Request, printable};
use crate::service::Outcome;

impl Users {
    /// Whether a user may make a request. `command` is the one that it was spelled with, if it came as words.
    #[inline]
    pub(in crate::service) fn check(
        &mut self,
        user: Option<UserId>,
        command: Option<usize>,
        request: &Request<'_>,
    ) -> Outcome {
        use Control::{Auth, Handshake, Hello, Quit, Reset};
        let user = match user {
            _ if matches!(
                request,
                Request::Control(Auth { .. } | Handshake { .. } | Hello { .. } | Quit | Reset)
            ) =>
            {
                return Ok(());
            }
            None => return Err(Error::new(ErrorCode::NoAuth, "Authentication required.")),
            Some(UserId(place)) if !self.restricted[place as usize] => return Ok(()),
            Some(UserId(place)) => &mut self.all[place as usize],
        };
        user.check_operation(command, request)?;
        let mut outcome = Ok(());
        for_each_need(request, |need| {
            if outcome.is_ok() && !user.meets(need) {
                outcome = Err(refusal(need));
            }
        });
        outcome
    }

    /// The same for a command whose arguments could not be parsed.
    #[cold]
    pub(in crate::service) fn check_command(&self, user: Option<UserId>, command: usize) -> Outcome {
        match user.map(|id| self.get(id)) {
            Some(user) if !user.may_run(command) => Err(user.refusal(&OPERATIONS[command].name)),
            _ => Ok(()),
        }
    }
}

impl User {
    /// A replica receives all the data and all messages, so its user must be allowed to read them.
    pub(super) fn may_replicate(&self) -> bool {
        let may_sync = find_command(b"sync").is_some_and(|sync| self.may_run(sync));
        self.is_on && may_sync && self.readable.allows_all() && self.channels.allows_all()
    }

    fn check_operation(&self, command: Option<usize>, request: &Request<'_>) -> Outcome {
        let operation = match (request, command) {
            (Request::Control(Control::Operate { topic, arguments }), _) => {
                operation(topic.command(), arguments)?
            }
            (Request::Control(Control::SlotMap), _) => operation("cluster", &[b"slots"])?,
            (_, Some(command)) => command,
            (_, None) => {
                let names = spellings(request);
                let is_allowed =
                    |name: &&str| find_command(name.as_bytes()).is_some_and(|it| self.may_run(it));
                return if names.iter().any(is_allowed) { Ok(()) } else { Err(self.refusal(names[0])) };
            }
        };
        if self.may_run(operation) { Ok(()) } else { Err(self.refusal(&OPERATIONS[operation].name)) }
    }

    fn meets(&mut self, need: Need<'_>) -> bool {
        match need {
            Need::Key(key, Access::Read) => self.readable.allows(key),
            Need::Key(key, Access::Write) => self.writable.allows(key),
            Need::Key(key, Access::Both) => self.readable.allows(key) && self.writable.allows(key),
            Need::Key(key, Access::Either) => self.readable.allows(key) || self.writable.allows(key),
            Need::KeysMatching(pattern) => self.readable.covers(pattern),
            Need::ReadAllKeys => self.readable.allows_all(),
            Need::WriteAllKeys => self.writable.allows_all(),
            Need::Channel(channel) => self.channels.allows(channel),
            Need::ChannelPattern(pattern) => self.channels.allows_all() || self.channels.lists(pattern),
        }
    }

    #[cold]
    fn refusal(&self, operation: &str) -> Error {
        let text = format!("User {} has no permissions to run the '{operation}' command", self.name);
        Error::new(ErrorCode::NoPermission, text)
    }
}

/// The command or subcommand that some words name. One that is not in the catalog does not run.
fn operation(command: &str, arguments: &[&[u8]]) -> Result<usize, Error> {
    let place = find_command(command.as_bytes()).expect("each topic has a row");
    match arguments {
        [name, ..] if !OPERATIONS[place].subcommands.is_empty() => {
            find_subcommand(place, name).ok_or_else(|| {
                Error::invalid(format!(
                    "unknown subcommand '{}'. Try {} HELP.",
                    printable(name),
                    command.to_uppercase()
                ))
            })
        }
        _ => Ok(place),
    }
}

#[cold]
fn refusal(need: Need<'_>) -> Error {
    let text = match need {
        Need::Key(..) => "No permissions to access a key",
        Need::KeysMatching(_) => "No permissions to access all keys that the pattern could match",
        Need::ReadAllKeys | Need::WriteAllKeys => "No permissions to access all keys",
        Need::Channel(_) | Need::ChannelPattern(_) => "No permissions to access a channel",
    };
    Error::new(ErrorCode::NoPermission, text)
}

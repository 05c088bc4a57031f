//! EVAL, and the commands that scripts call. A script that the server stops is undone.

use bumpalo::Bump;

use super::event::{Author, Event, Parts};
use super::{ClientId, Outcome, Protocol};
use crate::database::Claim;
use crate::gateway::{self, RespVersion, Words};
use crate::memory::data_bytes;
use crate::protocol::{Control, Error, ErrorCode, Eval, Reply, Request, SetKind, Write, limits};
use crate::script::{Failure, Flags, Host, Refusal};
use crate::wire::Replier;

/// How much one request's scripts may add to the log, and how far one may take the data past the memory limit.
const MAX_WRITTEN_BYTES: usize = 512 << 20;
/// About what a write takes in the log besides its words.
const FRAME_BYTES: usize = 64;

impl Event<'_> {
    pub(super) fn eval(&mut self, client: ClientId, eval: &Eval<'_>, reply: &mut Replier<'_>) -> Outcome {
        let script = if eval.by_digest {
            let missing = || Error::new(ErrorCode::NoScript, "No matching script. Please use EVAL.");
            self.parts.scripts.find(eval.script).ok_or_else(missing)?
        } else {
            self.parts.scripts.compile(eval.script, &self.parts.settings)?
        };
        self.admit_script(script.flags, eval.read_only)?;
        let mut interpreter = self.parts.scripts.lend_interpreter(&self.parts.settings)?;
        let messages = self.parts.pubsub.savepoint();
        let finished = self.step.all_or_nothing(|step| {
            let (flags, read_only) = (script.flags, eval.read_only || script.flags.no_writes);
            let event = Event { step, parts: self.parts };
            let mut run = Run { event, client, flags, read_only, written_bytes: 0, max_data_bytes: 0 };
            let result = interpreter.run(&script, [eval.keys, eval.arguments], &mut run);
            run.event.parts.scripts.count_written(run.written_bytes);
            match result {
                Ok(value) => Ok(Ok(value)),
                Err(Failure::Raised(error)) => Ok(Err(error)),
                Err(Failure::Stopped(error)) => Err(error),
            }
        });
        if finished.is_err() {
            self.parts.pubsub.roll_back(messages);
        }
        let outcome = finished.flatten().map(|result| {
            reply.value(&result);
            interpreter.recycle(result);
        });
        self.parts.scripts.return_interpreter(interpreter);
        outcome
    }

    /// A script that declares that it writes is refused before it starts, rather than at its first write.
    fn admit_script(&mut self, flags: Flags, read_only: bool) -> Outcome {
        if flags.no_cluster && self.parts.placement.is_sharded() {
            return Err(Error::invalid("Can not run script on cluster, 'no-cluster' flag is set."));
        }
        match flags.declared && !flags.no_writes {
            false => Ok(()),
            true if read_only => {
                Err(Error::invalid("Can not execute a script with write flag using *_ro command."))
            }
            true => self.admit_write(Claim::of_writes(!flags.allow_oom), 0),
        }
    }
}

/// One run of a script.
struct Run<'a> {
    event: Event<'a>,
    client: ClientId,
    flags: Flags,
    read_only: bool,
    written_bytes: usize,
    /// How large the data may get, once the script has written.
    max_data_bytes: usize,
}

impl Host for Run<'_> {
    fn call(
        &mut self,
        words: Words<'_>,
        version: RespVersion,
        scratch: &Bump,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        // A script can pass one huge string as every argument, so check the total size before parsing.
        let bytes = words.iter().map(|word| word.len()).sum();
        limits::REQUEST
            .check(bytes)
            .inspect_err(|error| self.event.parts.stats.count_rejection(None, error))?;
        let (command, request) = gateway::parse(words, scratch);
        if let Err(error) = self.admit(command, &request, bytes) {
            self.event.parts.stats.count_rejection(command, &error);
            return Err(error.into());
        }
        let has_written = self.written_bytes > 0;
        if let Ok(Request::Write(_)) = request {
            self.count_write(bytes + words.len() * size_of::<f64>())?;
        }
        let mut reply = Replier { protocol: Some(Protocol::Resp(version)), correlation_id: 0, out };
        let author = Author::Script { spare_bytes: self.event.parts.scripts.spare_log_bytes() };
        let outcome = match &request {
            Ok(request) => {
                // The keys that the script declares were swept before it began, but it may use others.
                let swept = self.event.sweep_at_once(request, author);
                swept.and_then(|()| self.event.execute(self.client, request, author, &mut reply))
            }
            Err(error) => Err(error.clone()),
        };
        self.event.parts.stats.count_call(command, &outcome);
        outcome.map_err(|error| match error.code {
            // If the script could catch this, a full disk would leave it half applied.
            ErrorCode::Storage if has_written => Refusal::Fatal(error),
            ErrorCode::Storage => {
                self.written_bytes = 0;
                Refusal::Error(error)
            }
            _ => Refusal::Error(error),
        })
    }

    fn permits(&mut self, words: Words<'_>, scratch: &Bump) -> Result<bool, Error> {
        let Parts { settings, sessions, .. } = self.event.parts;
        let (user, (command, request)) = (sessions[self.client].user(), gateway::parse(words, scratch));
        match (command, request) {
            (None, _) => Err(Error::invalid("Invalid command passed to redis.acl_check_cmd()")),
            (_, Ok(request)) => Ok(settings.users.check(user, command, request).is_ok()),
            // Its keys are not known, but it would not run either.
            (Some(command), Err(_)) => Ok(settings.users.check_command(user, command).is_ok()),
        }
    }

    fn names_integer_set(&mut self, words: Words<'_>, scratch: &Bump) -> bool {
        // Do not reveal the kind of a key that the user may not access.
        let (Ok(true), Ok(request)) = (self.permits(words, scratch), gateway::parse(words, scratch).1) else {
            return false;
        };
        let mut found = match request {
            Request::Write(Write::Insert { kind, .. }) => kind.is_some_and(SetKind::is_integer),
            Request::Write(Write::FillOrRest { integers, .. }) => *integers,
            _ => false,
        };
        request.for_each_key(|key| found |= self.event.step.sorted_set_or_empty(key).kind().is_integer());
        found
    }
}

impl Run<'_> {
    #[inline]
    fn admit(
        &mut self,
        command: Option<usize>,
        request: &Result<&Request<'_>, Error>,
        bytes: usize,
    ) -> Outcome {
        let request = match request {
            Ok(request) => request,
            Err(_) if command.is_none() => {
                return Err(Error::invalid("Unknown Redis command called from script"));
            }
            Err(error) if error.code == ErrorCode::UnknownCommand => {
                return Err(Error::invalid("Wrong number of args calling Redis command from script"));
            }
            Err(_) => return Ok(()),
        };
        if bytes > limits::KEY.max {
            request.check_sizes()?;
        }
        let admitted = match request {
            _ if !request.runs_in_scripts() => {
                Err(Error::invalid("This Redis command is not allowed from script"))
            }
            Request::Write(_) | Request::Control(Control::Publish { .. }) if self.read_only => {
                Err(Error::invalid("Write commands are not allowed from read-only scripts."))
            }
            // As in Redis, full memory does not stop a script that has written.
            _ if self.written_bytes > 0 || self.flags.declared => {
                self.event.authorize(self.client, command, request)
            }
            _ => self.event.admit_command(self.client, command, request),
        };
        admitted.map_err(|error| match error.code {
            ErrorCode::NoPermission => Error::invalid(format!("ACL failure in script: {}", error.text)),
            // Clients retry on these, which would run the first part of the script twice.
            ErrorCode::Moved | ErrorCode::ClusterDown => {
                Error::invalid("Script attempted to access a non local key in a cluster node")
            }
            _ => error,
        })
    }

    #[inline]
    fn count_write(&mut self, bytes: usize) -> Result<(), Refusal> {
        if self.written_bytes == 0 {
            self.max_data_bytes = match self.event.parts.settings.max_memory_bytes {
                0 => usize::MAX,
                limit => limit.max(data_bytes()).saturating_add(MAX_WRITTEN_BYTES),
            };
        }
        self.written_bytes += bytes + FRAME_BYTES;
        let total_bytes = self.event.parts.scripts.written_bytes() + self.written_bytes;
        if total_bytes <= MAX_WRITTEN_BYTES && data_bytes() <= self.max_data_bytes {
            return Ok(());
        }
        Err(Refusal::Fatal(Error::new(ErrorCode::Limit, "script exceeds the limit of 512 MiB of writes")))
    }
}

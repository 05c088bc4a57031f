//! EVAL and SCRIPT, and the commands that scripts call.

use bumpalo::Bump;

use super::handshake::REDIS_VERSION;
use super::replier::Replier;
use super::session::Session;
use super::{Outcome, Protocol, Service};
use crate::gateway::{self, RespVersion, Words};
use crate::memory::allocated_bytes;
use crate::protocol::{Control, Error, ErrorCode, Eval, Reply, Request, Topic, Value, limits, printable};
use crate::script::{Cache, Digest, Flags, Host, Interpreter, Refusal, Script};

/// How much one request's scripts may add to the log, and how far one may take the data past the memory limit.
const MOST_WRITTEN_BYTES: usize = 512 << 20;
/// Set aside on disk before a script's first write, besides [`expected_log_bytes`], so that a full disk can
/// split only a script that writes far more than it was given.
pub(super) const RESERVED_BYTES: usize = 64 << 10;
/// About what a write takes in the log besides its words.
const FRAME_BYTES: usize = 64;

const HELP: &[&str] = &[
    "SCRIPT <subcommand> [<arg> ...]. Subcommands are:",
    "LOAD <script>: compiles a script, and replies with its SHA-1.",
    "EXISTS <sha1> [<sha1> ...]: tells which scripts are cached.",
    "FLUSH [ASYNC|SYNC]: forgets every script.",
    "KILL: always fails, because a script is stopped at its time limit instead.",
];

/// The scripts that clients have sent.
#[derive(Default)]
pub struct Scripts {
    /// There is none before the first script, and a running script has taken it.
    interpreter: Option<Interpreter>,
    /// What the interpreter held when it was taken.
    lent_bytes: usize,
    cache: Cache,
    /// There is one while a transaction runs.
    shared: Option<SharedLimits>,
}

/// What the scripts of a transaction have used so far.
#[derive(Default)]
struct SharedLimits {
    /// Set by the first.
    deadline_ns: Option<u64>,
    written_bytes: usize,
}

impl Scripts {
    /// How many are cached.
    pub fn len(&self) -> usize {
        self.cache.count()
    }

    /// What Lua has allocated, which does not count against the memory limit.
    pub fn memory_bytes(&self) -> usize {
        self.interpreter.as_ref().map_or(self.lent_bytes, Interpreter::memory_bytes)
    }
}

/// The log that a script takes if it makes a few writes, and one more of each key and argument.
pub(super) fn expected_log_bytes(eval: &Eval<'_>) -> usize {
    let words = eval.keys.iter().chain(eval.arguments);
    words.fold(16 * FRAME_BYTES, |bytes, word| bytes + word.len() + 2 * FRAME_BYTES)
}

impl Service {
    /// Runs a transaction, whose scripts together get the limits of one: nobody is served between them.
    pub(super) fn sharing_script_limits(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.scripts.shared = Some(SharedLimits::default());
        let outcome = run(self);
        self.scripts.shared = None;
        outcome
    }

    pub(super) fn eval(
        &mut self,
        session: &mut Session,
        eval: &Eval<'_>,
        reply: &mut Replier<'_>,
    ) -> Outcome {
        let script = if eval.by_digest {
            self.find_script(eval.script)
                .ok_or_else(|| Error::new(ErrorCode::NoScript, "No matching script. Please use EVAL."))?
        } else {
            self.compile_script(eval.script)?
        };
        self.admit_script(script.flags, eval.read_only)?;
        self.with_interpreter(|service, interpreter| {
            let read_only = eval.read_only || script.flags.no_writes;
            let reserved_bytes = RESERVED_BYTES + expected_log_bytes(eval);
            let mut run = Run {
                service,
                session,
                flags: script.flags,
                read_only,
                reserved_bytes,
                written_bytes: 0,
                most_bytes: 0,
            };
            let result = interpreter.run(&script, [eval.keys, eval.arguments], &mut run)?;
            reply.value(&result);
            interpreter.recycle(result);
            Ok(())
        })
    }

    pub(super) fn manage_scripts(&mut self, arguments: &[&[u8]], reply: &mut Replier<'_>) -> Outcome {
        let (name, rest) = arguments.split_first().ok_or_else(|| Error::arity("script"))?;
        let is_mode = |word: &[u8]| word.eq_ignore_ascii_case(b"sync") || word.eq_ignore_ascii_case(b"async");
        match (printable(name).to_ascii_lowercase().as_str(), rest) {
            ("load", [text]) => {
                let digest = self.compile_script(text)?.digest;
                self.scripts.cache.mark_loaded(&digest);
                reply.value(&Value::Bytes(digest.0.into()));
            }
            ("exists", [_, ..]) => {
                let found =
                    rest.iter().map(|digest| Value::Integer(self.find_script(digest).is_some().into()));
                reply.value(&Value::Array(found.collect()));
            }
            ("flush", _) if rest.len() <= 1 && rest.iter().all(|word| is_mode(word)) => {
                (self.scripts.interpreter, self.scripts.cache) = Default::default();
                reply.ok();
            }
            ("flush", _) => return Err(Error::invalid("SCRIPT FLUSH only support SYNC|ASYNC option")),
            ("kill", []) => return Err(Error::new(ErrorCode::NotBusy, "No scripts in execution right now.")),
            ("help", []) => {
                reply.value(&Value::Array(HELP.iter().map(|&line| Value::Status(line.into())).collect()))
            }
            (name @ ("load" | "exists" | "kill" | "help"), _) => {
                return Err(Error::arity(&format!("script|{name}")));
            }
            _ => {
                return Err(Error::invalid(format!(
                    "unknown subcommand '{}'. Try SCRIPT HELP.",
                    printable(name)
                )));
            }
        }
        Ok(())
    }

    fn find_script(&mut self, digest: &[u8]) -> Option<Script> {
        self.scripts.cache.get(&Digest::parse(digest)?)
    }

    fn compile_script(&mut self, text: &[u8]) -> Result<Script, Error> {
        let digest = Digest::of(text);
        if let Some(script) = self.scripts.cache.get(&digest) {
            return Ok(script);
        }
        self.with_interpreter(|service, interpreter| {
            let script = interpreter.compile(text, digest)?;
            service.scripts.cache.insert(script, interpreter);
            Ok(script)
        })
    }

    #[inline]
    fn with_interpreter<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Interpreter) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let deadline_ns = self.script_deadline_ns()?;
        let new = || Interpreter::new(self.settings.stopwatch, REDIS_VERSION);
        let mut interpreter = self.scripts.interpreter.take().unwrap_or_else(new);
        (interpreter.deadline_ns, interpreter.time_limit_ms) =
            (deadline_ns, self.settings.script_time_limit_ms);
        self.scripts.lent_bytes = interpreter.memory_bytes();
        let result = work(self, &mut interpreter);
        (self.scripts.interpreter, self.scripts.lent_bytes) = (Some(interpreter), 0);
        result
    }

    /// When a script that starts now must stop. One that has no time left is not started.
    #[inline]
    fn script_deadline_ns(&mut self) -> Result<u64, Error> {
        let (now_ns, limit_ms) = ((self.settings.stopwatch)(), self.settings.script_time_limit_ms);
        let own_ns = now_ns.saturating_add(limit_ms.saturating_mul(1_000_000));
        match self.scripts.shared.as_mut().map_or(own_ns, |shared| *shared.deadline_ns.get_or_insert(own_ns))
        {
            deadline_ns if now_ns <= deadline_ns => Ok(deadline_ns),
            _ => Err(Error::new(
                ErrorCode::Limit,
                format!("script not run: its transaction exceeds the time limit of {limit_ms} ms"),
            )),
        }
    }

    /// A script that declares that it writes is refused before it starts, rather than at its first write.
    fn admit_script(&mut self, flags: Flags, read_only: bool) -> Outcome {
        if flags.no_cluster && self.is_clustered() {
            return Err(Error::invalid("Can not run script on cluster, 'no-cluster' flag is set."));
        }
        match flags.declared && !flags.no_writes {
            false => Ok(()),
            true if read_only => {
                Err(Error::invalid("Can not execute a script with write flag using *_ro command."))
            }
            true => self.admit_write(!flags.allow_oom),
        }
    }
}

/// One run of a script.
struct Run<'a> {
    service: &'a mut Service,
    session: &'a mut Session,
    flags: Flags,
    read_only: bool,
    reserved_bytes: usize,
    written_bytes: usize,
    /// How much the server may have allocated, once the script has written.
    most_bytes: usize,
}

impl Host for Run<'_> {
    fn call(
        &mut self,
        words: Words<'_>,
        version: RespVersion,
        scratch: &Bump,
        out: &mut Vec<u8>,
    ) -> Result<(), Refusal> {
        // One long string can be every argument, so even parsing them must wait for this.
        let bytes = words.iter().map(|word| word.len()).sum();
        limits::REQUEST.check(bytes).inspect_err(|error| self.service.stats.count_rejection(None, error))?;
        let (command, request) = gateway::parse(words, scratch);
        if let Err(error) = self.admit(command, &request, bytes) {
            self.service.stats.count_rejection(command, &error);
            return Err(error.into());
        }
        if let Ok(Request::Write(_)) = request {
            self.count_write(bytes + words.len() * size_of::<f64>())?;
        }
        let mut reply = Replier { protocol: Some(Protocol::Resp(version)), correlation_id: 0, out };
        let outcome = match &request {
            Ok(request) => self.service.execute(self.session, request, &mut reply),
            Err(error) => Err(error.clone()),
        };
        self.service.stats.count_call(command, &outcome);
        Ok(outcome?)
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
            Request::Control(control) if !runs_in_scripts(control) => {
                Err(Error::invalid("This Redis command is not allowed from script"))
            }
            Request::Write(_) if self.read_only => {
                Err(Error::invalid("Write commands are not allowed from read-only scripts."))
            }
            // Once a script has written, full memory or a log that lags must not leave it half done.
            _ if self.written_bytes > 0 || self.flags.declared => self.service.route(self.session, request),
            _ => self.service.admit_request(self.session, request),
        };
        // Clients retry on these, which would run the first part of the script twice.
        admitted.map_err(|error| match error.code {
            ErrorCode::Moved | ErrorCode::ClusterDown => {
                Error::invalid("Script attempted to access a non local key in a cluster node")
            }
            _ => error,
        })
    }

    #[inline]
    fn count_write(&mut self, bytes: usize) -> Result<(), Refusal> {
        if self.written_bytes == 0 {
            self.service.reserve_log_for_script(self.reserved_bytes)?;
            self.most_bytes = match self.service.settings.max_memory_bytes {
                0 => usize::MAX,
                limit => limit.max(allocated_bytes()).saturating_add(MOST_WRITTEN_BYTES),
            };
        }
        self.written_bytes += bytes + FRAME_BYTES;
        let total_bytes = self.service.scripts.shared.as_mut().map_or(self.written_bytes, |shared| {
            shared.written_bytes += bytes + FRAME_BYTES;
            shared.written_bytes
        });
        let is_within = total_bytes <= MOST_WRITTEN_BYTES && allocated_bytes() <= self.most_bytes;
        if is_within { Ok(()) } else { Err(Refusal::TooManyWrites) }
    }
}

/// Whether a request leaves the connection, the settings and the scripts alone.
fn runs_in_scripts(control: &Control<'_>) -> bool {
    use Topic::{Cluster, Command, Info, Lastsave, Memory, Object, Slowlog, Time};
    matches!(
        control,
        Control::Ping
            | Control::Echo { .. }
            | Control::Select { .. }
            | Control::Operate {
                topic: Time | Info | Command | Memory | Object | Lastsave | Slowlog | Cluster,
                ..
            }
    )
}

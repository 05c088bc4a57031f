//! The Lua interpreter, the scripts that clients have sent, and SCRIPT.

use super::handshake::REDIS_VERSION;
use super::{Outcome, Settings};
use crate::protocol::{Error, ErrorCode, Reply, Value, printable};
use crate::script::{Cache, Digest, Interpreter, Script};
use crate::wire::Replier;

const HELP: &[&str] = &[
    "SCRIPT <subcommand> [<arg> ...]. Subcommands are:",
    "LOAD <script>: compiles a script, and replies with its SHA-1.",
    "EXISTS <sha1> [<sha1> ...]: tells which scripts are cached.",
    "FLUSH [ASYNC|SYNC]: forgets every script.",
    "KILL: always fails, because a script is stopped at its time limit instead.",
];

#[derive(Default)]
pub struct Scripts {
    /// `None` before the first script, and while a running script has it.
    interpreter: Option<Interpreter>,
    /// What the interpreter held when it was taken.
    lent_bytes: usize,
    cache: Cache,
    /// Set while a transaction runs.
    shared: Option<SharedLimits>,
}

/// The scripts of a transaction get the limits of one, since nobody is served between them.
struct SharedLimits {
    /// Set by the transaction's first script.
    deadline_ns: Option<u64>,
    written_bytes: usize,
    /// The room in the log that the transaction's other writes need.
    spare_log_bytes: usize,
}

impl Scripts {
    /// How many scripts are cached.
    pub fn len(&self) -> usize {
        self.cache.count()
    }

    /// What Lua has allocated, which does not count against the memory limit.
    pub fn memory_bytes(&self) -> usize {
        self.interpreter.as_ref().map_or(self.lent_bytes, Interpreter::memory_bytes)
    }

    pub fn begin_transaction(&mut self, spare_log_bytes: usize) {
        self.shared = Some(SharedLimits { deadline_ns: None, written_bytes: 0, spare_log_bytes });
    }

    pub fn end_transaction(&mut self) {
        self.shared = None;
    }

    /// The room that a script must leave in the log.
    pub fn spare_log_bytes(&self) -> usize {
        self.shared.as_ref().map_or(0, |shared| shared.spare_log_bytes)
    }

    /// What the earlier scripts of the running transaction have written.
    pub fn written_bytes(&self) -> usize {
        self.shared.as_ref().map_or(0, |shared| shared.written_bytes)
    }

    pub fn count_written(&mut self, bytes: usize) {
        self.shared.iter_mut().for_each(|shared| shared.written_bytes += bytes);
    }

    pub fn find(&mut self, digest: &[u8]) -> Option<Script> {
        self.cache.get(&Digest::parse(digest)?)
    }

    pub fn compile(&mut self, text: &[u8], settings: &Settings) -> Result<Script, Error> {
        let digest = Digest::of(text);
        if let Some(script) = self.cache.get(&digest) {
            return Ok(script);
        }
        let mut interpreter = self.lend_interpreter(settings)?;
        let compiled =
            interpreter.compile(text, digest).inspect(|&script| self.cache.insert(script, &mut interpreter));
        self.return_interpreter(interpreter);
        compiled
    }

    /// The interpreter, with the deadline of a script that starts now. One that has no time left is refused.
    #[inline]
    pub fn lend_interpreter(&mut self, settings: &Settings) -> Result<Interpreter, Error> {
        let (now_ns, limit_ms) = ((settings.stopwatch)(), settings.script_time_limit_ms);
        let own_ns = now_ns.saturating_add(limit_ms.saturating_mul(1_000_000));
        let deadline_ns =
            self.shared.as_mut().map_or(own_ns, |shared| *shared.deadline_ns.get_or_insert(own_ns));
        if now_ns > deadline_ns {
            let text = format!("script not run: its transaction exceeds the time limit of {limit_ms} ms");
            return Err(Error::new(ErrorCode::Limit, text));
        }
        let new = || Interpreter::new(settings.stopwatch, REDIS_VERSION);
        let mut interpreter = self.interpreter.take().unwrap_or_else(new);
        (interpreter.deadline_ns, interpreter.time_limit_ms) = (deadline_ns, limit_ms);
        self.lent_bytes = interpreter.memory_bytes();
        Ok(interpreter)
    }

    #[inline]
    pub fn return_interpreter(&mut self, interpreter: Interpreter) {
        (self.interpreter, self.lent_bytes) = (Some(interpreter), 0);
    }

    /// SCRIPT.
    pub fn manage(&mut self, arguments: &[&[u8]], settings: &Settings, reply: &mut Replier<'_>) -> Outcome {
        let (name, rest) = arguments.split_first().ok_or_else(|| Error::arity("script"))?;
        let is_mode = |word: &[u8]| word.eq_ignore_ascii_case(b"sync") || word.eq_ignore_ascii_case(b"async");
        match (printable(name).to_ascii_lowercase().as_str(), rest) {
            ("load", [text]) => {
                let digest = self.compile(text, settings)?.digest;
                self.cache.mark_loaded(&digest);
                reply.value(&Value::Bytes(digest.0.into()));
            }
            ("exists", [_, ..]) => {
                let found = rest.iter().map(|digest| Value::Integer(self.find(digest).is_some().into()));
                reply.value(&Value::Array(found.collect()));
            }
            ("flush", _) if rest.len() <= 1 && rest.iter().all(|word| is_mode(word)) => {
                (self.interpreter, self.cache) = Default::default();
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
}

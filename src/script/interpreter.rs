//! One Lua state: compiling scripts, running them, and formatting their errors.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::NonNull;
use std::rc::Rc;

use mlua_sys::{self as ffi, LUA_GLOBALSINDEX, LUA_REGISTRYINDEX, lua_State};

use super::budget::{self, Budget, Halt};
use super::result::{self, Name};
use super::stack::{Context, Fallible, Fault, Kind, SCRIPT_NAME, Stack};
use super::{Digest, Failure, Host, Script, library, shebang};
use crate::gateway::{RespVersion, Words};
use crate::protocol::{Error, ErrorCode, Value};

const MAX_SCRIPT_BYTES: usize = 16 << 20;
/// A script that leaves more garbage than this has it collected at once.
const MAX_GARBAGE_BYTES: usize = 16 << 20;
/// The main thread's stack holds the [`Name`]s, and then the error handler.
const HANDLER: c_int = Name::ALL.len() as c_int + 1;

/// A sandboxed Lua.
pub struct Interpreter {
    state: NonNull<lua_State>,
    /// Lua holds a pointer to it.
    context: Rc<Context>,
    /// When compiling or running must stop, by the stopwatch.
    pub deadline_ns: u64,
    /// The limit that the deadline comes from, for messages.
    pub time_limit_ms: u64,
}

// SAFETY: the state and the context point only to each other and to the heap, nothing else points to them
// between calls, and neither Lua nor its allocator keeps anything in a thread's own storage.
unsafe impl Send for Interpreter {}

impl Interpreter {
    /// A state with the libraries loaded. Scripts see `redis_version` as `redis.REDIS_VERSION`.
    pub fn new(stopwatch: fn() -> u64, redis_version: &str) -> Self {
        let context = Rc::new(Context {
            budget: Budget::new(stopwatch),
            host: Cell::new(None),
            version: Cell::default(),
            json: Cell::default(),
            failed_line: Cell::new(None),
            refusal: Cell::new(None),
            scratch: RefCell::default(),
            spares: RefCell::default(),
        });
        // SAFETY: the context outlives the state. Opening a library fails only for want of memory.
        let state = unsafe {
            let state = ffi::lua_newstate(budget::allocate, Rc::as_ptr(&context).cast_mut().cast());
            let state = NonNull::new(state).expect("there is memory for Lua");
            for open in [ffi::luaopen_base, ffi::luaopen_table, ffi::luaopen_string, ffi::luaopen_math] {
                ffi::lua_pushcfunction(state.as_ptr(), open);
                ffi::lua_call(state.as_ptr(), 0, 0);
            }
            state
        };
        context.budget.main_thread.set(state.as_ptr());
        let mut interpreter = Self { state, context, deadline_ns: u64::MAX, time_limit_ms: u64::MAX };
        let mut stack = interpreter.stack();
        let prepared = library::install(&mut stack, redis_version).and_then(|()| {
            Name::ALL.iter().try_for_each(|name| stack.push_bytes(name.as_bytes()))?;
            stack.push_native(note_failed_line, 0)
        });
        assert!(prepared.is_ok(), "the sandbox failed: {:?}", stack.bytes(-1).map(String::from_utf8_lossy));
        interpreter
    }

    /// What Lua has allocated.
    pub fn memory_bytes(&self) -> usize {
        self.context.budget.used_bytes()
    }

    /// Compiles the text that has this digest.
    pub fn compile(&mut self, text: &[u8], digest: Digest) -> Result<Script, Error> {
        if text.len() > MAX_SCRIPT_BYTES {
            return Err(Error::new(ErrorCode::Limit, "script exceeds the limit of 16 MiB"));
        }
        let (flags, code) = shebang::split(text)?;
        let before = self.memory_bytes();
        let compiled = self.within_limits(text.len(), |stack| {
            stack.compile(code, SCRIPT_NAME.to_bytes())?;
            Ok(stack.register())
        });
        let function = compiled.map_err(|text| {
            let text = text.strip_prefix("ERR ").unwrap_or(&text);
            Error::invalid(format!("Error compiling script (new function): {text}"))
        })?;
        Ok(Script {
            digest,
            flags,
            function,
            bytes: self.memory_bytes().saturating_sub(before).max(text.len()),
        })
    }

    pub(super) fn forget(&mut self, script: Script) {
        self.stack().unregister(script.function);
    }

    /// Runs a script that this interpreter compiled.
    pub fn run(
        &mut self,
        script: &Script,
        [keys, arguments]: [Words<'_>; 2],
        host: &mut dyn Host,
    ) -> Result<Value, Failure> {
        // SAFETY: this only erases the lifetime, and the pointer is withdrawn before that ends.
        let host = unsafe { std::mem::transmute::<NonNull<dyn Host + '_>, NonNull<dyn Host>>(host.into()) };
        self.context.host.set(Some(host));
        self.context.version.set(RespVersion::Two);
        self.context.json.take();
        self.context.failed_line.set(None);
        let mut has_met_limit = false;
        let result = self.within_limits(script.bytes, |stack| {
            let result = call(stack, script, [keys, arguments]);
            has_met_limit = stack.budget().has_met_limit();
            result
        });
        self.context.host.set(None);
        let text = match (result, self.context.failed_line.get()) {
            (Ok(Value::Error(text)), _) => text,
            (Ok(value), _) => return Ok(value),
            (Err(text), Some(line)) => format!("{text} script: {}, on @user_script:{line}.", script.digest),
            (Err(text), None) => format!("{text} script: {}", script.digest),
        };
        let failure = if has_met_limit { Failure::Stopped } else { Failure::Raised };
        Err(failure(Error::new(ErrorCode::Script, text)))
    }

    /// Takes back a result that has been sent, so that the next can use its memory.
    pub fn recycle(&mut self, result: Value) {
        self.context.spares.borrow_mut().recycle(result);
    }

    fn stack(&mut self) -> Stack<'_> {
        // SAFETY: the state is ours, and borrowed for as long as the stack.
        unsafe { Stack::new(self.state.as_ptr()) }
    }

    /// Does some work on a fresh budget and clears up after it. An error starts with its code.
    #[inline]
    fn within_limits<T>(
        &mut self,
        script_bytes: usize,
        work: impl FnOnce(&mut Stack<'_>) -> Fallible<T>,
    ) -> Result<T, String> {
        let (deadline_ns, time_limit_ms, before) =
            (self.deadline_ns, self.time_limit_ms, self.memory_bytes());
        let mut stack = self.stack();
        stack.budget().renew(script_bytes, deadline_ns);
        let result = work(&mut stack).map_err(|fault| describe(&mut stack, fault, time_limit_ms));
        stack.truncate(HANDLER);
        if stack.budget().used_bytes() > before + MAX_GARBAGE_BYTES {
            stack.budget().renew(0, u64::MAX);
            let _ = [Name::Keys, Name::Arguments].map(|name| set_list(&mut stack, name, &[]));
            release_garbage(&mut stack);
        }
        stack.budget().report_freed();
        result
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        self.context.budget.main_thread.set(std::ptr::null_mut());
        // SAFETY: nothing uses the state after this, and the context is still there.
        unsafe { ffi::lua_close(self.state.as_ptr()) };
        self.context.budget.report_freed();
    }
}

/// Collects until little more is freed, because each collection only halves Lua's string table and buffers.
#[cold]
fn release_garbage(stack: &mut Stack<'_>) {
    loop {
        let before = stack.budget().used_bytes();
        stack.collect_garbage();
        if before < stack.budget().used_bytes() + (1 << 20) {
            break;
        }
    }
}

#[inline]
fn call(stack: &mut Stack<'_>, script: &Script, [keys, arguments]: [Words<'_>; 2]) -> Fallible<Value> {
    set_list(stack, Name::Keys, keys)?;
    set_list(stack, Name::Arguments, arguments)?;
    stack.push_item(LUA_REGISTRYINDEX, script.function)?;
    stack.call(0, 1, HANDLER)?;
    let value = result::to_value(stack)?;
    // A halt takes effect at the next instruction, and there may have been none.
    stack.budget().check().map(|()| value)
}

#[inline]
fn set_list(stack: &mut Stack<'_>, name: Name, words: Words<'_>) -> Fallible {
    stack.push_copy(name.index())?;
    stack.push_list(words.len(), |stack, offset| stack.push_bytes(words[offset]))?;
    stack.set(LUA_GLOBALSINDEX)
}

fn note_failed_line(stack: &mut Stack<'_>) -> Fallible<c_int> {
    stack.context.failed_line.set(stack.script_line());
    Ok(1)
}

#[cold]
fn describe(stack: &mut Stack<'_>, fault: Fault, time_limit_ms: u64) -> String {
    if let Some(halt) = stack.budget().halted() {
        stack.context.failed_line.set(None);
        return match halt {
            Halt::Time => format!("ERR script exceeds the time limit of {time_limit_ms} ms"),
            Halt::Memory => "ERR script exceeds the memory limit of 256 MiB".into(),
            Halt::Refused => stack.context.refusal.take().map(|error| error.to_string()).unwrap_or_default(),
        };
    }
    let text_on_top =
        |stack: &Stack<'_>| stack.bytes(-1).map(|text| String::from_utf8_lossy(text).into_owned());
    match (fault, stack.kind(-1)) {
        (Fault::Message(message), _) => format!("ERR {message}"),
        (_, Kind::Table) => {
            let text = stack.push_field(stack.top(), "err").ok().and_then(|_| text_on_top(stack));
            text.unwrap_or_else(|| "ERR unknown error".into())
        }
        (_, Kind::Boolean(truth)) => format!("ERR {truth}"),
        _ => format!("ERR {}", text_on_top(stack).unwrap_or_else(|| stack.type_name(-1).into())),
    }
}

//! The limits on a script's time and memory.
//!
//! A script that passes either is halted. The allocator then refuses large blocks, and the instruction hook asks
//! for one before every instruction. That raises an out-of-memory error, which runs no error handler, and which
//! recurs after each `pcall` until the whole script has unwound.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libmimalloc_sys::{mi_free, mi_malloc, mi_realloc};
use mlua_sys::{self as ffi, lua_State};

use super::stack::{Context, Fallible, Fault};

/// A fuzzer gets less, so that it reaches the limit quickly.
const MEMORY_BYTES: usize = if cfg!(fuzzing) { 16 << 20 } else { 256 << 20 };
/// Native code looks at the clock after this much work, counted in bytes or steps.
pub const WORK_PER_CHECK: usize = 1 << 14;
const MAX_INSTRUCTIONS_PER_CHECK: usize = 500;
/// One instruction can read a whole string or table, so the instructions between checks are this divided by the
/// largest allocation.
const BYTES_PER_CHECK: usize = 64 << 20;

/// Why a script was stopped.
#[derive(Clone, Copy, Debug)]
pub enum Halt {
    Time,
    Memory,
    /// The host has refused a command with a fatal error.
    Refused,
}

/// What the running script has left.
pub struct Budget {
    pub stopwatch: fn() -> u64,
    pub main_thread: Cell<*mut lua_State>,
    /// Whether Lua's C code is running, rather than ours. Only then may an allocation fail, because the failure is
    /// a `longjmp`, which must not cross Rust frames.
    pub in_lua: Cell<bool>,
    used_bytes: Cell<usize>,
    freed_bytes: Cell<usize>,
    max_bytes: Cell<usize>,
    largest_block: Cell<usize>,
    deadline_ns: Cell<u64>,
    work: Cell<usize>,
    halt: Cell<Option<Halt>>,
    has_met_limit: Cell<bool>,
}

impl Budget {
    pub fn new(stopwatch: fn() -> u64) -> Self {
        Self {
            stopwatch,
            main_thread: Cell::new(null_mut()),
            in_lua: Cell::new(false),
            used_bytes: Cell::new(0),
            freed_bytes: Cell::new(0),
            max_bytes: Cell::new(usize::MAX),
            largest_block: Cell::new(0),
            deadline_ns: Cell::new(u64::MAX),
            work: Cell::new(0),
            halt: Cell::new(None),
            has_met_limit: Cell::new(false),
        }
    }

    /// Starts afresh, for a script whose constants are at most `script_bytes` long.
    pub fn renew(&self, script_bytes: usize, deadline_ns: u64) {
        self.max_bytes.set(self.used_bytes.get() + MEMORY_BYTES);
        self.deadline_ns.set(deadline_ns);
        self.work.set(0);
        self.halt.set(None);
        self.has_met_limit.set(false);
        self.note_block(script_bytes.max(BYTES_PER_CHECK / MAX_INSTRUCTIONS_PER_CHECK));
    }

    pub fn used_bytes(&self) -> usize {
        self.used_bytes.get()
    }

    /// Reports what Lua has freed, so that unused heap pages are returned to the system.
    #[inline]
    pub fn report_freed(&self) {
        crate::memory::note_uncounted_free(self.freed_bytes.take());
    }

    pub fn halted(&self) -> Option<Halt> {
        self.halt.get()
    }

    /// Records that the script is getting an error, which it may catch, for a limit that Redis does not have.
    pub fn note_limit(&self) {
        self.has_met_limit.set(true);
    }

    /// Whether the script was halted or got such an error.
    pub fn has_met_limit(&self) -> bool {
        self.has_met_limit.get() || self.halt.get().is_some()
    }

    #[cold]
    pub fn halt(&self, reason: Halt) -> Fault {
        self.halt.set(self.halt.get().or(Some(reason)));
        self.check_main_thread_every(1);
        Fault::Halted
    }

    /// Fails once the script is halted.
    #[inline]
    pub fn check(&self) -> Fallible {
        if self.halt.get().is_some() { Err(Fault::Halted) } else { Ok(()) }
    }

    /// Counts work that the instruction hook does not see.
    #[inline]
    pub fn spend(&self, work: usize) -> Fallible {
        self.work.set(self.work.get() + work);
        if self.work.get() >= WORK_PER_CHECK { self.check_clock() } else { Ok(()) }
    }

    pub fn check_clock(&self) -> Fallible {
        self.work.set(0);
        if (self.stopwatch)() > self.deadline_ns.get() { Err(self.halt(Halt::Time)) } else { self.check() }
    }

    /// Fails unless this much more memory is allowed.
    #[inline]
    pub fn afford(&self, bytes: usize) -> Fallible {
        if self.used_bytes.get().saturating_add(bytes) > self.max_bytes.get() {
            return Err(self.halt(Halt::Memory));
        }
        self.check()
    }

    fn note_block(&self, bytes: usize) {
        self.largest_block.set(bytes);
        self.check_main_thread_every(if self.halt.get().is_some() { 1 } else { BYTES_PER_CHECK / bytes });
    }

    fn check_main_thread_every(&self, instructions: usize) {
        if !self.main_thread.get().is_null() {
            // SAFETY: the thread lives as long as its budget.
            unsafe { check_every(self.main_thread.get(), instructions.max(1) as c_int) }
        }
    }
}

/// Makes a thread look at the clock at this interval. Lua allows that at any moment.
///
/// # Safety
/// The thread is alive, and its state was made with [`allocate`].
pub unsafe fn check_every(thread: *mut lua_State, instructions: c_int) {
    unsafe extern "C-unwind" fn hook(thread: *mut lua_State, _: *mut ffi::lua_Debug) {
        // SAFETY: Lua passes a live thread, and nothing here needs dropping when the allocation fails.
        unsafe {
            if Context::of(thread).budget.check_clock().is_err() {
                ffi::lua_newuserdata(thread, MEMORY_BYTES);
            }
        }
    }
    // SAFETY: the caller vouches for the thread.
    unsafe { ffi::lua_sethook(thread, Some(hook), ffi::LUA_MASKCOUNT, instructions) };
}

/// Lua makes some small allocations, and doubles a coroutine's stack, where a failure would end the process.
/// So those are granted even past the limit, and the script stops at its next instruction.
#[inline]
fn can_refuse(old: usize, new: usize) -> bool {
    new > 2 * old + (256 << 10)
}

/// Lua's allocator.
///
/// # Safety
/// `context` points to a [`Context`], and `block` is null or came from here with the size `old`.
pub unsafe extern "C" fn allocate(
    context: *mut c_void,
    block: *mut c_void,
    old: usize,
    new: usize,
) -> *mut c_void {
    // SAFETY: the caller vouches for the context.
    let budget = unsafe { &(*context.cast::<Context>()).budget };
    if new > old && budget.afford(new - old).is_err() && budget.in_lua.get() && can_refuse(old, new) {
        return null_mut();
    }
    if new > budget.largest_block.get() {
        budget.note_block(new);
    }
    budget.used_bytes.set(budget.used_bytes.get() - old + new);
    budget.freed_bytes.update(|freed| freed + old);
    // SAFETY: the block is null or from the same allocator, since the choice of one never changes.
    unsafe {
        match (uses_libc(), new) {
            (false, 0) => mi_free(block),
            (false, _) if block.is_null() => return mi_malloc(new),
            (false, _) => return mi_realloc(block, new),
            (true, 0) => libc::free(block),
            (true, _) => return libc::realloc(block, new),
        }
    }
    null_mut()
}

/// Valgrind and the sanitizers cannot see into mimalloc, so Lua allocates with libc under a fuzzer, and in a
/// debug build if `ZEDLINE_MEMORY_CHECK` is set.
#[inline]
fn uses_libc() -> bool {
    static IS_CHECKED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("ZEDLINE_MEMORY_CHECK").is_some());
    cfg!(fuzzing) || cfg!(debug_assertions) && *IS_CHECKED
}

/// Bytes that native code builds for a script, counted against its limits.
pub struct Buffer<'a> {
    bytes: Vec<u8>,
    budget: &'a Budget,
}

impl<'a> Buffer<'a> {
    pub fn new(budget: &'a Budget) -> Self {
        Self { bytes: Vec::new(), budget }
    }

    #[inline]
    pub fn put(&mut self, bytes: &[u8]) -> Fallible {
        self.budget.afford(bytes.len())?;
        self.budget.used_bytes.update(|used| used + bytes.len());
        self.bytes.extend_from_slice(bytes);
        self.budget.spend(bytes.len() + 1)
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.budget.used_bytes.update(|used| used - self.bytes.len());
    }
}

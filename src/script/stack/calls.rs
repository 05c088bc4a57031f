//! Calls from Rust into Lua, and from Lua into Rust.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null};

use mlua_sys::{self as ffi, lua_State};

use super::{Context, Fallible, Fault, Stack, api};
use crate::script::budget;

/// What Lua calls a script in its messages.
pub const SCRIPT_NAME: &CStr = c"@user_script";
/// What a native function returns to go on with the C function that it guards, its first upvalue.
pub const RUN_GUARDED: c_int = -2;

/// A function that scripts can call. It pushes its results and returns their number.
pub type Native = fn(&mut Stack<'_>) -> Fallible<c_int>;

impl Stack<'_> {
    /// Pushes a function, which takes the top `upvalues` values with it.
    pub fn push_native(&mut self, native: Native, upvalues: c_int) -> Fallible {
        self.make_room()?;
        assert!(self.top() - upvalues >= self.arguments);
        api!(self.lua_pushlightuserdata(native as *mut c_void));
        api!(self.lua_insert(-1 - upvalues));
        api!(self.lua_pushcclosure(enter, upvalues + 1));
        Ok(())
    }

    /// The index of an upvalue, counted from 1.
    pub const fn upvalue(number: c_int) -> c_int {
        ffi::lua_upvalueindex(number + 1)
    }

    /// Pops a value into an upvalue.
    pub fn set_upvalue(&mut self, number: c_int) {
        api!(self.lua_replace(Self::upvalue(number)));
    }

    /// Makes a coroutine check the deadline at every instruction, since the budget tunes only the main thread's hook.
    pub fn supervise(&self, index: c_int) {
        if let Some(thread) = NonNull::new(api!(self.lua_tothread(index))) {
            // SAFETY: the coroutine is on the stack, and of this state.
            unsafe { budget::check_every(thread.as_ptr(), 1) }
        }
    }

    /// The line that the script is at, if it is among the nearest callers.
    pub fn script_line(&self) -> Option<c_int> {
        // SAFETY: all zeros is a valid record, and Lua fills in `source` with a C string.
        unsafe {
            let mut frame: ffi::lua_Debug = std::mem::zeroed();
            (1..16).find_map(|level| {
                let is_script = ffi::lua_getstack(self.thread, level, &mut frame) != 0
                    && ffi::lua_getinfo(self.thread, c"Sl".as_ptr(), &mut frame) != 0
                    && CStr::from_ptr(frame.source) == SCRIPT_NAME;
                is_script.then_some(frame.currentline)
            })
        }
    }

    /// Replaces a function and the arguments above it with its results. `handler` is an index, or 0.
    #[inline]
    pub fn call(&mut self, arguments: c_int, results: c_int, handler: c_int) -> Fallible {
        assert!(self.top() - arguments > self.arguments);
        self.in_lua(|| api!(self.lua_pcall(arguments, results, handler)))
    }

    /// Pushes the function that a text compiles to. Bytecode can corrupt the interpreter, and is refused.
    pub fn compile(&mut self, text: &[u8], name: &[u8]) -> Fallible {
        if text.first() == ffi::LUA_SIGNATURE.first() {
            self.push_bytes(b"attempt to load a binary chunk")?;
            return Err(Fault::Thrown);
        }
        let name = CString::new(name.split(|&byte| byte == 0).next().unwrap_or_default()).unwrap_or_default();
        // Lua's parser does not keep the name from being collected (CVE-2025-49844), so the stack does.
        self.push_bytes(name.as_bytes())?;
        let mut rest = text;
        let compiled = self.in_lua(|| api!(self.lua_load(read, (&raw mut rest).cast(), name.as_ptr())));
        api!(self.lua_remove(-2));
        compiled
    }

    #[inline]
    fn in_lua(&self, run: impl FnOnce() -> c_int) -> Fallible {
        self.budget().in_lua.set(true);
        let status = run();
        self.budget().in_lua.set(false);
        self.budget().check()?;
        if status == ffi::LUA_OK { Ok(()) } else { Err(Fault::Thrown) }
    }
}

/// Feeds the parser in small pieces, because some texts take it quadratic time.
unsafe extern "C-unwind" fn read(
    thread: *mut lua_State,
    rest: *mut c_void,
    size: *mut usize,
) -> *const c_char {
    // SAFETY: `compile` passes its `rest`, and Lua a live thread and a place for the size.
    unsafe {
        let rest = &mut *rest.cast::<&[u8]>();
        let piece;
        (piece, *rest) = rest.split_at(rest.len().min(256));
        *size = piece.len();
        if Context::of(thread).budget.check_clock().is_ok() { piece.as_ptr().cast() } else { null() }
    }
}

/// What Lua calls for every native function.
unsafe extern "C-unwind" fn enter(thread: *mut lua_State) -> c_int {
    // SAFETY: `push_native` made this closure, so its first upvalue is a `Native`. By the time anything can
    // raise, the fault is consumed and nothing needs dropping.
    unsafe {
        let native: Native = std::mem::transmute(ffi::lua_touserdata(thread, ffi::lua_upvalueindex(1)));
        let mut stack = Stack::new(thread);
        stack.budget().in_lua.set(false);
        let outcome = native(&mut stack).map_err(|fault| push_fault(&mut stack, fault));
        stack.budget().in_lua.set(true);
        match outcome {
            Ok(RUN_GUARDED) => {
                stack.truncate(stack.arguments);
                ffi::lua_tocfunction(thread, Stack::upvalue(1)).map_or(0, |guarded| guarded(thread))
            }
            Ok(results) => results,
            Err(Some(argument)) => ffi::luaL_argerror(thread, argument, ffi::lua_tostring(thread, -1)),
            Err(None) => ffi::lua_error(thread),
        }
    }
}

/// Leaves a fault's error on top of the stack, and returns the argument that it is about.
#[cold]
fn push_fault(stack: &mut Stack<'_>, fault: Fault) -> Option<c_int> {
    let (argument, message) = match fault {
        Fault::Thrown => return None,
        Fault::Halted => (None, String::new()),
        Fault::Message(message) => (None, message),
        Fault::Argument(argument, message) => (Some(argument), message),
    };
    // A native function starts with room for twenty more values.
    stack.truncate(stack.arguments);
    api!(stack.luaL_where(1));
    api!(stack.lua_pushlstring_(message.as_ptr().cast(), message.len()));
    if argument.is_none() {
        api!(stack.lua_concat(2));
    }
    argument
}

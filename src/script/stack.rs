//! Lua's stack, for Rust code that returns its errors.
//!
//! Lua raises an error by jumping over its callers, which would skip their destructors. So nothing here can
//! raise: access is raw, memory is never refused outside Lua's own code, scripts cannot have finalizers, and
//! a native function's error is raised only after it has returned.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{NonNull, null, null_mut};

use bumpalo::Bump;
use mlua::ffi::{self, lua_State};

use super::Host;
use super::budget::{self, Budget};
use super::library::JsonOptions;
use crate::gateway::RespVersion;

/// What Lua calls a script in its messages.
pub const SCRIPT_NAME: &CStr = c"@user_script";
/// What a native function returns to go on with the C function that it guards, its first upvalue.
pub const RUN_GUARDED: c_int = -2;

/// Why native code gave up.
pub enum Fault {
    /// A message, to which the script's position is added.
    Message(String),
    /// The same about one argument.
    Argument(c_int, String),
    /// The error is on top of the stack.
    Thrown,
    /// The script is past a limit.
    Halted,
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        Self::Message(message.into())
    }
}

pub type Fallible<T = ()> = Result<T, Fault>;
/// A function that scripts can call. It pushes its results and returns their number.
pub type Native = fn(&mut Stack<'_>) -> Fallible<c_int>;

/// What all threads of a state share.
pub struct Context {
    pub budget: Budget,
    pub host: Cell<Option<NonNull<dyn Host>>>,
    /// The form in which the script gets replies.
    pub version: Cell<RespVersion>,
    pub json: Cell<JsonOptions>,
    /// Where the script failed.
    pub failed_line: Cell<Option<c_int>>,
    /// For the words and the reply of one command.
    pub scratch: RefCell<(Bump, Vec<u8>)>,
}

impl Context {
    /// # Safety
    /// The thread's state was made with [`budget::allocate`], and outlives the result.
    #[inline]
    pub unsafe fn of<'a>(thread: *mut lua_State) -> &'a Self {
        let mut context = null_mut();
        // SAFETY: such a state's allocator data is its context.
        unsafe {
            ffi::lua_getallocf(thread, &mut context);
            &*context.cast()
        }
    }
}

/// The type of a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Nil,
    Boolean(bool),
    Number(f64),
    String,
    Table,
    Function,
    /// `cjson.null`, the only userdata.
    Null,
    Thread,
}

/// One frame of a thread. The values that it started with stay in place, so their bytes can be borrowed.
pub struct Stack<'a> {
    thread: *mut lua_State,
    pub context: &'a Context,
    pub arguments: c_int,
}

/// Calls a function of the C API on this stack.
macro_rules! api {
    ($stack:ident.$function:ident($($argument:expr),*)) => {
        // SAFETY: the thread is alive, and the method has ruled out what would make this call raise.
        unsafe { ffi::$function($stack.thread $(, $argument)*) }
    };
}

/// Defines methods that make room for one value and push it.
macro_rules! pushers {
    ($(fn $method:ident($($argument:ident: $type:ty),*) = $function:ident($($passed:expr),*);)*) => {$(
        #[inline]
        pub fn $method(&self, $($argument: $type),*) -> Fallible {
            self.make_room()?;
            api!(self.$function($($passed),*));
            Ok(())
        }
    )*};
}

impl<'a> Stack<'a> {
    /// # Safety
    /// As for [`Context::of`], and nothing else uses this frame meanwhile.
    #[inline]
    pub unsafe fn new(thread: *mut lua_State) -> Self {
        // SAFETY: the caller vouches for the thread.
        unsafe { Self { thread, context: Context::of(thread), arguments: ffi::lua_gettop(thread) } }
    }

    #[inline]
    pub fn budget(&self) -> &'a Budget {
        &self.context.budget
    }

    #[inline]
    pub fn top(&self) -> c_int {
        api!(self.lua_gettop())
    }

    #[inline]
    pub fn truncate(&mut self, top: c_int) {
        assert!(top >= self.arguments);
        api!(self.lua_settop(top));
    }

    #[inline]
    pub fn pop(&mut self) {
        self.truncate(self.top() - 1);
    }

    #[inline]
    pub fn kind(&self, index: c_int) -> Kind {
        match api!(self.lua_type(index)) {
            ffi::LUA_TNONE | ffi::LUA_TNIL => Kind::Nil,
            ffi::LUA_TBOOLEAN => Kind::Boolean(api!(self.lua_toboolean(index)) != 0),
            ffi::LUA_TNUMBER => Kind::Number(api!(self.lua_tonumber(index))),
            ffi::LUA_TSTRING => Kind::String,
            ffi::LUA_TTABLE => Kind::Table,
            ffi::LUA_TFUNCTION => Kind::Function,
            ffi::LUA_TTHREAD => Kind::Thread,
            _ => Kind::Null,
        }
    }

    pub fn type_name(&self, index: c_int) -> &'static str {
        // SAFETY: Lua's type names are static.
        unsafe { CStr::from_ptr(ffi::luaL_typename(self.thread, index)) }.to_str().unwrap_or_default()
    }

    pub fn is_truthy(&self, index: c_int) -> bool {
        api!(self.lua_toboolean(index)) != 0
    }

    pub fn is_native(&self, index: c_int) -> bool {
        api!(self.lua_iscfunction(index)) != 0
    }

    /// The length of a table or a string.
    pub fn len(&self, index: c_int) -> usize {
        api!(self.lua_objlen(index))
    }

    /// A string, or a number, which becomes a string in place.
    #[inline]
    pub fn bytes(&self, index: c_int) -> Option<&[u8]> {
        let mut length = 0;
        let start = NonNull::new(api!(self.lua_tolstring(index, &mut length)).cast_mut())?;
        // SAFETY: the string stays on the stack, and so alive, until `self` is borrowed mutably.
        Some(unsafe { std::slice::from_raw_parts(start.as_ptr().cast(), length) })
    }

    /// An argument that must be a string or a number.
    #[inline]
    pub fn string_argument(&self, index: c_int) -> Fallible<&'a [u8]> {
        let bytes = self.bytes(index).filter(|_| (1..=self.arguments).contains(&index));
        // SAFETY: arguments are never popped or replaced.
        bytes
            .map(|bytes| unsafe { &*std::ptr::from_ref(bytes) })
            .ok_or_else(|| self.expected(index, "string"))
    }

    /// An argument that must be a number or spell one.
    pub fn number_argument(&self, index: c_int) -> Fallible<f64> {
        match self.kind(index) {
            Kind::Number(number) if index <= self.arguments => Ok(number),
            Kind::String if index <= self.arguments && api!(self.lua_isnumber(index)) != 0 => {
                self.budget().spend(self.len(index))?;
                Ok(api!(self.lua_tonumber(index)))
            }
            _ => Err(self.expected(index, "number")),
        }
    }

    pub fn optional_integer(&self, index: c_int) -> Fallible<Option<i64>> {
        let is_absent = index > self.arguments || self.kind(index) == Kind::Nil;
        Ok(if is_absent { None } else { Some(self.number_argument(index)? as i64) })
    }

    #[cold]
    pub fn expected(&self, index: c_int, wanted: &str) -> Fault {
        let given = if index > self.arguments { "no value" } else { self.type_name(index) };
        Fault::Argument(index, format!("{wanted} expected, got {given}"))
    }

    #[inline]
    fn make_room(&self) -> Fallible {
        if api!(self.lua_checkstack(2)) == 0 { Err("stack overflow".into()) } else { Ok(()) }
    }

    pushers! {
        fn push_nil() = lua_pushnil();
        fn push_null() = lua_pushlightuserdata(null_mut());
        fn push_boolean(truth: bool) = lua_pushboolean(truth.into());
        fn push_number(number: f64) = lua_pushnumber(number);
        fn push_copy(index: c_int) = lua_pushvalue(index);
    }

    #[inline]
    pub fn push_bytes(&self, bytes: &[u8]) -> Fallible {
        self.make_room()?;
        self.budget().afford(bytes.len())?;
        api!(self.lua_pushlstring_(bytes.as_ptr().cast(), bytes.len()));
        self.budget().spend(bytes.len() + 16)
    }

    /// Pushes a table with room for this many items, and returns its index.
    #[inline]
    pub fn push_table(&self, items: usize) -> Fallible<c_int> {
        self.make_room()?;
        self.budget().afford(items.saturating_mul(16))?;
        api!(self.lua_createtable(items as c_int, 0));
        Ok(self.top())
    }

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

    #[inline]
    fn assert_table(&self, table: c_int) {
        assert_eq!(api!(self.lua_type(table)), ffi::LUA_TTABLE);
    }

    /// Pushes an item of a table.
    #[inline]
    pub fn push_item(&self, table: c_int, position: usize) -> Fallible<Kind> {
        self.make_room()?;
        self.assert_table(table);
        api!(self.lua_rawgeti_(table, position as c_int));
        Ok(self.kind(-1))
    }

    /// Pops a value into an item of a table.
    #[inline]
    pub fn set_item(&mut self, table: c_int, position: usize) -> Fallible {
        self.assert_table(table);
        api!(self.lua_rawseti_(table, position as c_int));
        self.budget().check()
    }

    /// Replaces the key on top with its value in a table.
    #[inline]
    pub fn get(&mut self, table: c_int) -> Kind {
        self.assert_table(table);
        api!(self.lua_rawget_(table));
        self.kind(-1)
    }

    pub fn push_field(&mut self, table: c_int, name: &str) -> Fallible<Kind> {
        self.push_bytes(name.as_bytes())?;
        Ok(self.get(table))
    }

    /// Pops a value and the key below it into a table.
    #[inline]
    pub fn set(&mut self, table: c_int) -> Fallible {
        self.assert_table(table);
        match self.kind(-2) {
            Kind::Nil => return Err("table index is nil".into()),
            Kind::Number(number) if number.is_nan() => return Err("table index is NaN".into()),
            _ => api!(self.lua_rawset(table)),
        }
        self.budget().spend(64)
    }

    /// Visits a table's pairs, by their indexes. The key is a copy, and the table must not change.
    pub fn for_each_pair(
        &mut self,
        table: c_int,
        mut visit: impl FnMut(&mut Self, c_int, c_int) -> Fallible,
    ) -> Fallible {
        self.assert_table(table);
        self.push_nil()?;
        let key = self.top();
        while api!(self.lua_next(table)) != 0 {
            self.push_copy(key)?;
            visit(self, key + 2, key + 1)?;
            self.truncate(key);
            self.budget().spend(16)?;
        }
        // Even a table without pairs can have millions of slots to pass over.
        self.budget().spend(256)
    }

    /// Pushes a value's metatable, if it has one.
    pub fn push_metatable(&self, index: c_int) -> Fallible<bool> {
        self.make_room()?;
        Ok(api!(self.lua_getmetatable(index)) != 0)
    }

    /// Pops a table, which becomes the globals of the function below it.
    pub fn set_environment(&mut self) {
        self.assert_table(-1);
        api!(self.lua_setfenv(-2));
    }

    /// Pops a value into the registry, and returns its position there.
    pub fn register(&mut self) -> usize {
        api!(self.luaL_ref(ffi::LUA_REGISTRYINDEX)) as usize
    }

    pub fn unregister(&mut self, position: usize) {
        api!(self.luaL_unref(ffi::LUA_REGISTRYINDEX, position as c_int));
    }

    pub fn collect_garbage(&mut self) {
        api!(self.lua_gc(ffi::LUA_GCCOLLECT, 0));
    }

    /// Makes a coroutine look at the clock all the time, since the budget adjusts only the main thread.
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

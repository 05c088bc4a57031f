//! Lua's stack, for Rust code that returns its errors.
//!
//! Lua raises an error with `longjmp`, which would skip the destructors of Rust frames. So nothing here can
//! raise: access is raw, memory is never refused outside Lua's own code, scripts cannot have finalizers, and
//! a native function's error is raised only after it has returned.

mod calls;
mod tables;

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_int};
use std::ptr::{NonNull, null_mut};

use bumpalo::Bump;
pub use calls::{Native, RUN_GUARDED, SCRIPT_NAME};
use mlua_sys::{self as ffi, lua_State};

use super::Host;
use super::budget::Budget;
use super::library::JsonOptions;
use super::result::Spares;
use crate::gateway::RespVersion;

/// Why a native function failed.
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

/// What all threads of a state share.
pub struct Context {
    pub budget: Budget,
    pub host: Cell<Option<NonNull<dyn Host>>>,
    /// The form in which the script gets replies.
    pub version: Cell<RespVersion>,
    pub json: Cell<JsonOptions>,
    /// Where the script failed.
    pub failed_line: Cell<Option<c_int>>,
    /// Why the host has halted it.
    pub refusal: Cell<Option<crate::protocol::Error>>,
    /// For the words and the reply of one command.
    pub scratch: RefCell<(Bump, Vec<u8>)>,
    pub spares: RefCell<Spares>,
}

impl Context {
    /// # Safety
    /// The thread's state was made with [`allocate`](super::budget::allocate), and outlives the result.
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
use api;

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

    /// Moves the top value down to `index`.
    pub fn insert(&mut self, index: c_int) {
        assert!(index > self.arguments && index <= self.top());
        api!(self.lua_insert(index));
    }

    /// Makes the arguments ordinary values, which a call can take without a copy of each.
    ///
    /// # Safety
    /// Nothing from [`string_argument`](Self::string_argument) is used afterwards.
    pub unsafe fn release_arguments(&mut self) {
        self.arguments = 0;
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

    /// A number, or a string that spells one.
    pub fn number(&self, index: c_int) -> Option<f64> {
        (api!(self.lua_isnumber(index)) != 0).then(|| api!(self.lua_tonumber(index)))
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
        if self.kind(index) == Kind::String {
            self.budget().spend(self.len(index))?;
        }
        self.number(index).filter(|_| index <= self.arguments).ok_or_else(|| self.expected(index, "number"))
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
}

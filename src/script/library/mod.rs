//! What scripts can call.

mod bit;
mod guards;
mod json;
mod json_decode;
mod msgpack;
mod pack;
mod pattern;
mod redis;
mod strings;

pub use json::JsonOptions;
use mlua_sys::{LUA_GLOBALSINDEX, LUA_REGISTRYINDEX};

use super::stack::{Fallible, Kind, Native, Stack};

type Functions = &'static [(&'static str, Native)];

/// The registry's name for a function that indexes a table as a script would, metamethods and all.
const INDEXER: &str = "indexer";

const LIBRARIES: &[(&str, Functions)] = &[
    ("_G", guards::BASE),
    ("table", guards::TABLE),
    ("math", guards::MATH),
    ("string", guards::STRING),
    ("string", strings::FUNCTIONS),
    ("os", guards::OS),
    ("private", guards::PRIVATE),
    ("redis", redis::FUNCTIONS),
    ("cjson", json::FUNCTIONS),
    ("cmsgpack", msgpack::FUNCTIONS),
    ("struct", pack::FUNCTIONS),
    ("bit", bit::FUNCTIONS),
];

/// Adds our functions to Lua's, and seals the sandbox. A function that replaces another has it as its upvalue.
pub fn install(stack: &mut Stack<'_>, redis_version: &str) -> Fallible {
    for (library, functions) in LIBRARIES {
        if stack.push_field(LUA_GLOBALSINDEX, library)? == Kind::Nil {
            stack.push_bytes(library.as_bytes())?;
            stack.push_table(0)?;
            stack.set(LUA_GLOBALSINDEX)?;
            stack.push_field(LUA_GLOBALSINDEX, library)?;
        }
        let table = stack.top();
        for &(name, native) in *functions {
            stack.push_bytes(name.as_bytes())?;
            stack.push_field(table, name)?;
            stack.push_native(native, 1)?;
            stack.set(table)?;
        }
        stack.truncate(stack.arguments);
    }
    stack.push_bytes(INDEXER.as_bytes())?;
    stack.compile(b"local map, key = ... return map[key]", b"=sandbox")?;
    stack.set(LUA_REGISTRYINDEX)?;
    stack.compile(include_bytes!("sandbox.lua"), b"=sandbox")?;
    stack.push_bytes(redis_version.as_bytes())?;
    stack.push_null()?;
    stack.push_number(fastrand::i32(0..).into())?;
    stack.call(3, 0, 0)
}

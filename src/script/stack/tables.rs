//! Making, reading and changing tables, without their metamethods.

use std::ffi::{c_int, c_void};

use mlua_sys as ffi;

use super::{Fallible, Kind, Stack, api};

// `lua_changes.h` defines these. Each takes a pointer to a live table.
unsafe extern "C" {
    fn zedline_seal_lua_table(table: *const c_void);
    fn zedline_is_lua_table_sealed(table: *const c_void) -> c_int;
    fn zedline_is_lua_table_a_list(table: *const c_void) -> c_int;
}

impl Stack<'_> {
    /// Makes a script's assignments to a table fail. Raw access is not affected.
    pub fn seal(&self, table: c_int) {
        // SAFETY: the stack keeps the table alive.
        unsafe { zedline_seal_lua_table(self.table_pointer(table)) }
    }

    #[inline]
    pub fn is_sealed(&self, table: c_int) -> bool {
        // SAFETY: the stack keeps the table alive.
        unsafe { zedline_is_lua_table_sealed(self.table_pointer(table)) != 0 }
    }

    /// Whether a table is sure to have no keys but positions. That takes no lookup.
    #[inline]
    pub fn is_plain_list(&self, table: c_int) -> bool {
        // SAFETY: the stack keeps the table alive.
        unsafe { zedline_is_lua_table_a_list(self.table_pointer(table)) != 0 }
    }

    #[inline]
    fn table_pointer(&self, table: c_int) -> *const c_void {
        self.assert_table(table);
        api!(self.lua_topointer(table))
    }

    /// Pushes a table with room for this many items, and returns its index.
    #[inline]
    pub fn push_table(&self, items: usize) -> Fallible<c_int> {
        self.make_room()?;
        self.budget().afford(items.saturating_mul(16))?;
        api!(self.lua_createtable(items as c_int, 0));
        Ok(self.top())
    }

    /// Pushes a list of `length` items, each of which `push_item` pushes, given its offset.
    #[inline(always)]
    pub fn push_list(
        &mut self,
        length: usize,
        mut push_item: impl FnMut(&mut Self, usize) -> Fallible,
    ) -> Fallible {
        let list = self.push_table(length)?;
        for offset in 0..length {
            push_item(self, offset)?;
            api!(self.lua_rawseti_(list, offset as c_int + 1));
        }
        self.budget().check()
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

    /// Visits a table's items up to the first nil, by their indexes.
    #[inline(always)]
    pub fn for_each_item(
        &mut self,
        table: c_int,
        mut visit: impl FnMut(&mut Self, c_int, Kind) -> Fallible,
    ) -> Fallible {
        self.make_room()?;
        self.assert_table(table);
        let top = self.top();
        for position in 1.. {
            api!(self.lua_rawgeti_(table, position));
            match self.kind(-1) {
                Kind::Nil => break,
                kind => visit(self, top + 1, kind)?,
            }
            self.truncate(top);
        }
        self.truncate(top);
        Ok(())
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
}

//! Connections by their tokens.

use super::handle::Token;

pub struct Table<T> {
    slots: Vec<Option<T>>,
    free: Vec<Token>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { slots: Vec::new(), free: Vec::new() }
    }
}

impl<T> Table<T> {
    pub fn insert(&mut self, create: impl FnOnce(Token) -> T) -> (Token, &mut T) {
        let token = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        (token, self.slots[token].insert(create(token)))
    }

    pub fn remove(&mut self, token: Token) -> T {
        self.free.push(token);
        self.slots[token].take().expect("the token is in use")
    }

    #[cfg(target_os = "linux")]
    pub fn is_empty(&self) -> bool {
        self.free.len() == self.slots.len()
    }

    #[inline]
    pub fn get_mut(&mut self, token: Token) -> Option<&mut T> {
        self.slots[token].as_mut()
    }
}

impl<T> std::ops::Index<Token> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, token: Token) -> &T {
        self.slots[token].as_ref().expect("the token is in use")
    }
}

impl<T> std::ops::IndexMut<Token> for Table<T> {
    #[inline]
    fn index_mut(&mut self, token: Token) -> &mut T {
        self.get_mut(token).expect("the token is in use")
    }
}

//! The keys or channels that a user may touch.

use crate::engine::Glob;
use crate::protocol::Error;

/// A list of globs. A name is allowed if any of them matches.
#[derive(Clone, Default)]
pub struct Patterns {
    globs: Vec<(Box<[u8]>, Glob<'static>)>,
    allows_all: bool,
}

impl Patterns {
    pub fn add(&mut self, pattern: &[u8]) -> Result<(), Error> {
        if !self.lists(pattern) {
            self.globs.push((pattern.into(), Glob::new(pattern)?.into_owned()));
            self.allows_all |= pattern == b"*";
        }
        Ok(())
    }

    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.globs.iter().map(|(text, _)| &**text)
    }

    pub fn allows_all(&self) -> bool {
        self.allows_all
    }

    #[inline]
    pub fn allows(&mut self, name: &[u8]) -> bool {
        self.allows_all || self.globs.iter_mut().any(|(_, glob)| glob.matches(name))
    }

    /// Whether exactly this pattern is in the list.
    pub fn lists(&self, pattern: &[u8]) -> bool {
        self.texts().any(|text| text == pattern)
    }

    /// Whether all names that a pattern matches are sure to be allowed: the list has that pattern, or `prefix*` for
    /// a literal prefix of it.
    pub fn covers(&self, pattern: &[u8]) -> bool {
        let is_plain = |prefix: &&[u8]| !prefix.iter().any(|byte| b"*?[\\".contains(byte));
        let mut prefixes = self.texts().filter_map(|text| text.strip_suffix(b"*")).filter(is_plain);
        self.lists(pattern) || prefixes.any(|prefix| pattern.starts_with(prefix))
    }
}

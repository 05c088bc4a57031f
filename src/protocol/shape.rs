//! Replies that have no writer of their own. The build generates a [`Shaped`] implementation for each reply in
//! the schema, and the RESP writer and the shell render it as [`Visitor`]s.

use super::Score;

/// A reply message of the schema.
pub trait Shaped {
    /// Appends it as an SBE frame.
    fn encode_frame(&self, correlation_id: u64, out: &mut Vec<u8>);

    /// Shows its members in the order of their ids. A message or a group's entry that has one member is
    /// shown as that member alone, and an entry whose fields are all absent as null.
    fn walk(&self, visitor: &mut impl Visitor);
}

/// Receives the parts of a reply, parents before their children.
pub trait Visitor {
    /// The next `len` values make a list.
    fn list(&mut self, len: usize);
    /// The next values have these names.
    fn record(&mut self, names: &'static [&'static str]);
    /// An optional field that is absent.
    fn null(&mut self);
    /// An integer, a flag or an enum's value.
    fn integer(&mut self, value: i64);
    /// A double.
    fn real(&mut self, value: f64);
    /// A byte string.
    fn bytes(&mut self, bytes: &[u8]);

    /// The next `len` entries make a map, which is a list where there are no maps.
    fn map(&mut self, len: usize) {
        self.list(len);
    }

    /// The next two values are an entry of a map.
    fn map_entry(&mut self) {
        self.list(2);
    }

    /// Nothing, where a list was asked for.
    fn null_list(&mut self) {
        self.null();
    }

    /// A score, which is an integer in an `INT64` set.
    fn score(&mut self, score: Score) {
        match score.exact_integer().filter(|_| score.is_integer()) {
            Some(integer) => self.integer(integer),
            None => self.real(score.get()),
        }
    }

    /// The reply is the push that RESP3 calls `name`, and the next values have these names.
    fn push(&mut self, _name: &'static str, names: &'static [&'static str]) {
        self.record(names);
    }

    /// An opaque token. It is shown as text, since Lua and JSON round long numbers.
    fn token(&mut self, token: u64) {
        self.bytes(itoa::Buffer::new().format(token).as_bytes());
    }
}

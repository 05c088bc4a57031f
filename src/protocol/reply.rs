use std::ops::Deref;

use super::{Entry, Error, Pair, Score, Shaped, Value};

/// Where a reply goes. Commands state what they mean; each protocol decides how that looks.
/// Except for a long range or list, one call is one whole reply, streamed straight into the send buffer.
pub trait Reply {
    /// Done.
    fn ok(&mut self);
    /// The answer to a ping.
    fn pong(&mut self);
    /// The request joined a transaction.
    fn queued(&mut self);
    /// A short word.
    fn status(&mut self, text: &str);
    /// The request was refused.
    fn error(&mut self, error: &Error);
    /// Nothing, where one value was asked for.
    fn null(&mut self);
    /// Nothing, where several were. Only RESP2 tells the two apart.
    fn null_list(&mut self);
    /// A count, a rank or another integer.
    fn integer(&mut self, value: i64);
    /// One score.
    fn score(&mut self, score: Score);
    /// One member or string.
    fn bytes(&mut self, bytes: &[u8]);
    /// A rank with its score.
    fn rank(&mut self, rank: u64, score: Score);
    /// A score or nothing for each member asked.
    fn scores(&mut self, scores: impl ExactSizeIterator<Item = Option<Score>>);
    /// A value or nothing for each key or field asked.
    fn values<'a>(&mut self, values: impl ExactSizeIterator<Item = Option<&'a [u8]>>);
    /// Fields of a hash, each a name and a value.
    fn fields<T: Deref<Target = [u8]>>(
        &mut self,
        listing: FieldListing,
        fields: impl ExactSizeIterator<Item = [T; 2]>,
    );
    /// Byte strings: members, keys or elements.
    fn items<T: Deref<Target = [u8]>>(
        &mut self,
        collection: Collection<'_>,
        items: impl ExactSizeIterator<Item = T>,
    );
    /// Members with their scores.
    fn entries<'a>(&mut self, listing: Listing<'_>, entries: impl ExactSizeIterator<Item = Entry<'a>>);
    /// Starts a reply of `len` members, with scores or without, that is too long to write at once.
    fn begin_range(&mut self, len: usize, member_bytes: usize, with_scores: bool, are_integers: bool);
    /// The next entries of that reply.
    fn continue_range<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>, with_scores: bool);
    /// Starts a reply of `len` byte strings that is too long to write at once. Only SBE asks for their total size.
    fn begin_items(&mut self, container: Container, len: usize, total_bytes: impl FnOnce() -> usize);
    /// The next byte strings of that reply.
    fn continue_items<T: Deref<Target = [u8]>>(&mut self, items: impl Iterator<Item = T>);
    /// Tie-aware ranks.
    fn standings(&mut self, standings: impl ExactSizeIterator<Item = Standing>);
    /// Statistics of a score range.
    fn stats(&mut self, stats: Stats, quantiles: impl ExactSizeIterator<Item = Option<Score>>);
    /// Statistics of intervals. `quantiles` has the same number for each, those of the first bucket first.
    fn buckets(&mut self, buckets: &[Bucket], quantiles: &[Score]);
    /// An error unless this client can be given these scores of one set exactly. A read need not ask, since its
    /// reply would be that error. A write asks before it changes anything, and a long range before it begins.
    fn check_exact(&self, scores: impl Iterator<Item = Score>) -> Result<(), Error>;
    /// A transaction ran, and this many replies follow.
    fn transaction(&mut self, replies: usize);
    /// Any tree of values, for scripts and operating commands.
    fn value(&mut self, value: &Value);
    /// Any reply of the schema. The methods above are for those that stream, or have a form of their own in Redis.
    fn shaped(&mut self, reply: &impl Shaped);

    /// A size or a truth as an integer.
    #[inline]
    fn count(&mut self, count: impl Into<usize>) {
        self.integer(count.into() as i64);
    }

    /// All the fields of a hash.
    #[inline]
    fn pairs<'a>(&mut self, pairs: impl ExactSizeIterator<Item = Pair<'a>>) {
        self.fields(FieldListing::All, pairs.map(|pair| [pair.name, pair.value]));
    }

    /// Members or keys; with a cursor, one page of a scan.
    #[inline]
    fn members<'a>(&mut self, cursor: Option<u64>, members: impl ExactSizeIterator<Item = &'a [u8]>) {
        self.items(cursor.map_or(Collection::List, |cursor| Collection::Page { cursor }), members);
    }

    /// Bytes, or null.
    #[inline]
    fn optional_bytes(&mut self, bytes: Option<&[u8]>) {
        match bytes {
            Some(bytes) => self.bytes(bytes),
            None => self.null(),
        }
    }
}

/// What a list of entries is, and what comes with it.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Listing<'a> {
    /// Just the entries.
    Plain,
    /// At most one entry, from a pop without a count.
    Single,
    /// One page of a scan.
    Page { cursor: u64 },
    /// Entries popped from one of several keys; `single` if no count was given.
    Popped { key: &'a [u8], single: bool },
    /// Neighbours, from the position of the first.
    Around { first_position: u64 },
    /// The unprompted state of a watch.
    Push { key: &'a [u8], sequence: u64 },
}

/// What a list of byte strings is, and what comes with it.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum Collection<'a> {
    /// Just the items.
    List,
    /// The same, all different and in no order.
    Set,
    /// One page of a scan.
    Page { cursor: u64 },
    /// Elements popped from one of several keys; `single` if no count was given.
    Popped { key: &'a [u8], single: bool },
}

/// What holds the byte strings of a long reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// They are in order.
    List,
    /// They all differ, and are in no order.
    Set,
    /// They are names and values by turns.
    Map,
}

/// Which of a hash's fields a reply has.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the variants describe their fields")]
pub enum FieldListing {
    /// Every one.
    All,
    /// One page of a scan.
    Page { cursor: u64 },
    /// Some picked at random, which may repeat.
    Sample,
}

/// Where a member stands.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    /// Its place, from 0.
    pub position: u64,
    /// How many scores are strictly better.
    pub shared_rank: u64,
    /// `None` for a missing member, whose other fields are 0.
    pub score: Option<Score>,
}

/// A summary of the scores in a range.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stats {
    /// How many there are.
    pub size: u64,
    /// Their sum; NaN if both infinities are among them.
    pub sum: f64,
    /// The least, if any.
    pub lowest: Option<Score>,
    /// The greatest, if any.
    pub highest: Option<Score>,
}

/// A summary of the entries in one interval of scores.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    /// Where the interval starts.
    pub start: Score,
    /// How many entries it has.
    pub size: u64,
    /// The sum of their scores or values.
    pub sum: f64,
    /// The least of those.
    pub lowest: Score,
    /// The greatest.
    pub highest: Score,
}

/// The value of one of several keys or fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lookup<'a> {
    /// Whether it exists.
    pub found: bool,
    /// Empty if it does not.
    pub value: &'a [u8],
}

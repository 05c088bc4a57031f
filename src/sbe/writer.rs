use std::cell::Cell;
use std::ops::Deref;

use super::frame::{GROUP_HEADER_BYTES, LENGTH_BYTES, set_length};
use super::message::{self, Message};
use super::twin;
use crate::protocol::{
    Appender, Bucket, Collection, Container, Entry, Error, FieldListing, Listing, Reply, Score, Shaped,
    Standing, Stats, Value,
};

/// Appends replies to a send buffer as SBE frames.
pub struct SbeWriter<'o> {
    /// The send buffer.
    pub out: &'o mut Vec<u8>,
    /// The correlation id of the request being answered.
    pub correlation_id: u64,
    /// False for a request of schema version 1, which gets exact doubles or an error.
    pub reads_twins: bool,
}

/// An error if a double would round one of these scores, which are all of one set.
pub fn check_doubles(scores: impl Iterator<Item = Score>) -> Result<(), Error> {
    let mut integers = scores.take_while(|score| score.is_integer());
    integers.find(|score| score.exact_double().is_none()).map_or(Ok(()), |score| Err(needs_twin(score)))
}

#[cold]
fn needs_twin(score: Score) -> Error {
    Error::invalid(format!(
        "a double would round the score {score}: ask with schema version 2, or with int64() in the Rust client"
    ))
}

/// An entry of a group whose last fixed field is a score.
trait Scored: Copy {
    fn score(self) -> Option<Score>;
    /// Appends it, with `put_score` for that field.
    fn put(self, out: &mut Appender<'_>, put_score: impl Fn(&mut Appender<'_>, Option<Score>));
}

impl Scored for Option<Score> {
    #[inline(always)]
    fn score(self) -> Self {
        self
    }

    #[inline(always)]
    fn put(self, out: &mut Appender<'_>, put_score: impl Fn(&mut Appender<'_>, Self)) {
        put_score(out, self);
    }
}

impl Scored for Entry<'_> {
    #[inline(always)]
    fn score(self) -> Option<Score> {
        Some(self.score)
    }

    #[inline(always)]
    fn put(self, out: &mut Appender<'_>, put_score: impl Fn(&mut Appender<'_>, Option<Score>)) {
        put_score(out, Some(self.score));
        put_data(out, self.member);
    }
}

impl Scored for Standing {
    #[inline(always)]
    fn score(self) -> Option<Score> {
        self.score
    }

    #[inline(always)]
    fn put(self, out: &mut Appender<'_>, put_score: impl Fn(&mut Appender<'_>, Option<Score>)) {
        out.put(self.position.to_le_bytes());
        out.put(self.shared_rank.to_le_bytes());
        put_score(out, self.score);
    }
}

impl SbeWriter<'_> {
    /// Appends any message.
    #[inline]
    pub fn send<'m>(&mut self, message: impl Message<'m>) {
        message.encode(self.correlation_id, self.out);
    }

    /// Appends a message with one score, or the error for a client that cannot be given it.
    #[inline]
    fn send_scored<'m>(&mut self, message: impl Message<'m>, score: Score) {
        if !score.is_integer() {
            return message.encode_as(false, self.correlation_id, self.out);
        }
        match self.check_exact([score].into_iter()) {
            Ok(()) => message.encode_as(self.reads_twins, self.correlation_id, self.out),
            Err(error) => self.error(&error),
        }
    }

    /// Encodes `head`, whose group is empty, and then lets `put_all` append the group's `len` entries. A `key`
    /// follows them. The generated encoders need a message's size in advance, which would take a second pass.
    #[inline(always)]
    fn fill<'m>(
        &mut self,
        (head, has_twins): (impl Message<'m>, bool),
        key: Option<&[u8]>,
        len: usize,
        put_all: impl FnOnce(&mut Vec<u8>),
    ) {
        let start = self.out.len();
        head.encode_as(has_twins, self.correlation_id, self.out);
        let group_at = self.out.len() - GROUP_HEADER_BYTES - key.map_or(0, |_| LENGTH_BYTES);
        self.out.truncate(group_at + size_of::<u16>());
        self.out.extend_from_slice(&(len as u32).to_le_bytes());
        put_all(self.out);
        if let Some(key) = key {
            put_data(&mut Appender::new(self.out), key);
        }
        let length = self.out.len() - start;
        set_length(&mut self.out[start..], length);
    }

    /// Sends `head` with `items`, which have no scores, in its empty group.
    #[inline]
    fn stream<'m, T>(
        &mut self,
        head: impl Message<'m>,
        items: impl ExactSizeIterator<Item = T>,
        put: impl Fn(&mut Appender<'_>, T),
    ) {
        self.fill((head, true), None, items.len(), |out| Appender::put_each(out, items, put));
    }

    /// Sends `head` with `items`, whose scores are from one set. The first score tells whether all are integers.
    #[inline]
    fn stream_scored<'m, T: Scored + Default>(
        &mut self,
        head: impl Message<'m>,
        key: Option<&[u8]>,
        items: impl ExactSizeIterator<Item = T>,
    ) {
        let (start, len, mut items) = (self.out.len(), items.len(), items.peekable());
        let missing = std::iter::from_fn(|| items.next_if(|item| item.score().is_none())).count();
        let first = items.peek().and_then(|item| item.score());
        let are_integers = first.is_some_and(Score::is_integer) || head.needs_twins();
        let (has_twins, mut outcome) = (are_integers && self.reads_twins, Ok(()));
        self.fill((head, has_twins), key, len, |out| {
            let items = std::iter::repeat_n(T::default(), missing).chain(items);
            outcome = put_scored(out, items, are_integers, has_twins);
        });
        if let Err(error) = outcome {
            self.out.truncate(start);
            self.error(&error);
        }
    }
}

#[inline(always)]
fn put_data(out: &mut Appender<'_>, bytes: &[u8]) {
    out.put((bytes.len() as u32).to_le_bytes());
    out.put_slice(bytes);
}

/// Appends the items. It is an error if an integer needed a twin and got none.
#[inline(always)]
fn put_scored<T: Scored>(
    out: &mut Vec<u8>,
    items: impl Iterator<Item = T>,
    are_integers: bool,
    has_twins: bool,
) -> Result<(), Error> {
    let lost = Cell::new(None);
    let put_double = |out: &mut Appender<'_>, score: Option<Score>| {
        out.put(score.map_or(f64::NAN, Score::get).to_le_bytes())
    };
    let put_integer = |out: &mut Appender<'_>, score: Option<Score>| {
        let double = twin::double(score);
        out.put(double.to_le_bytes());
        if has_twins {
            out.put(twin::integer(score).to_le_bytes());
        } else if double.is_nan() {
            lost.set(lost.get().or(score));
        }
    };
    match are_integers {
        false => Appender::put_each(out, items, |out, item| item.put(out, put_double)),
        true => Appender::put_each(out, items, |out, item| item.put(out, put_integer)),
    }
    lost.get().map_or(Ok(()), |score| Err(needs_twin(score)))
}

impl Reply for SbeWriter<'_> {
    fn ok(&mut self) {
        self.send(message::OkReply {});
    }

    fn pong(&mut self) {
        self.ok();
    }

    fn queued(&mut self) {
        self.send(message::QueuedReply {});
    }

    fn status(&mut self, text: &str) {
        self.send(message::StatusReply { text: text.as_bytes() });
    }

    fn error(&mut self, error: &Error) {
        match error.redirect() {
            Some((slot, address)) => self.send(message::RedirectReply { slot, address: address.as_bytes() }),
            None => self.send(message::ErrorReply { code: error.code, text: error.text.as_bytes() }),
        }
    }

    fn null(&mut self) {
        self.send(message::NullReply {});
    }

    fn null_list(&mut self) {
        self.null();
    }

    #[inline]
    fn integer(&mut self, value: i64) {
        self.send(message::IntegerReply { value });
    }

    #[inline]
    fn score(&mut self, score: Score) {
        self.send_scored(message::ScoreReply { score }, score);
    }

    fn bytes(&mut self, value: &[u8]) {
        self.send(message::BytesReply { value });
    }

    fn rank(&mut self, rank: u64, score: Score) {
        self.send_scored(message::RankReply { rank, score }, score);
    }

    fn scores(&mut self, scores: impl ExactSizeIterator<Item = Option<Score>>) {
        self.stream_scored(message::ScoresReply { scores: &[] }, None, scores);
    }

    fn values<'a>(&mut self, values: impl ExactSizeIterator<Item = Option<&'a [u8]>>) {
        self.stream(message::ValuesReply { values: &[] }, values, |out, value| {
            out.put([value.is_some().into()]);
            put_data(out, value.unwrap_or_default());
        });
    }

    fn fields<T: Deref<Target = [u8]>>(
        &mut self,
        listing: FieldListing,
        fields: impl ExactSizeIterator<Item = [T; 2]>,
    ) {
        let put = |out: &mut Appender<'_>, field: [T; 2]| field.iter().for_each(|text| put_data(out, text));
        match listing {
            FieldListing::All => self.stream(message::PairsReply { pairs: &[] }, fields, put),
            FieldListing::Page { cursor } => {
                self.stream(message::PairPageReply { cursor, pairs: &[] }, fields, put)
            }
            FieldListing::Sample => self.stream(message::SampleReply { fields: &[] }, fields, put),
        }
    }

    #[inline]
    fn items<T: Deref<Target = [u8]>>(
        &mut self,
        collection: Collection<'_>,
        items: impl ExactSizeIterator<Item = T>,
    ) {
        let len = items.len();
        let put_all = |out: &mut Vec<u8>| Appender::put_each(out, items, |out, item| put_data(out, &item));
        match collection {
            Collection::List | Collection::Set => {
                self.fill((message::MembersReply { members: &[] }, true), None, len, put_all)
            }
            Collection::Page { cursor } => {
                self.fill((message::MemberPageReply { cursor, members: &[] }, true), None, len, put_all)
            }
            Collection::Popped { key, .. } => self.fill(
                (message::ListPoppedReply { key: b"", elements: &[] }, true),
                Some(key),
                len,
                put_all,
            ),
        }
    }

    fn entries<'a>(&mut self, listing: Listing<'_>, items: impl ExactSizeIterator<Item = Entry<'a>>) {
        let entries = &[];
        match listing {
            Listing::Plain | Listing::Single => {
                self.stream_scored(message::EntriesReply { entries }, None, items)
            }
            Listing::Page { cursor } => {
                self.stream_scored(message::EntryPageReply { cursor, entries }, None, items)
            }
            Listing::Popped { key, .. } => {
                self.stream_scored(message::PoppedReply { entries, key: b"" }, Some(key), items)
            }
            Listing::Around { first_position } => {
                self.stream_scored(message::AroundReply { first_position, entries }, None, items);
            }
            Listing::Push { key, sequence } => {
                self.stream_scored(message::WatchPush { sequence, entries, key: b"" }, Some(key), items);
            }
        }
    }

    fn begin_range(&mut self, len: usize, member_bytes: usize, with_scores: bool, are_integers: bool) {
        let (start, has_twins) = (self.out.len(), with_scores && are_integers && self.reads_twins);
        match with_scores {
            true => self.fill((message::EntriesReply { entries: &[] }, has_twins), None, len, |_| {}),
            false => self.stream(message::MembersReply { members: &[] }, 0..len, |_, _| {}),
        }
        let score_bytes = size_of::<f64>() * (usize::from(with_scores) + usize::from(has_twins));
        let length = self.out.len() - start + len * (LENGTH_BYTES + score_bytes) + member_bytes;
        set_length(&mut self.out[start..], length);
    }

    fn continue_range<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>, with_scores: bool) {
        if !with_scores {
            return Appender::put_each(self.out, entries.map(|entry| entry.member), put_data);
        }
        let mut entries = entries.peekable();
        let are_integers = entries.peek().is_some_and(|entry| entry.score.is_integer());
        let outcome = put_scored(self.out, entries, are_integers, are_integers && self.reads_twins);
        debug_assert!(outcome.is_ok(), "a long range is checked before it begins");
    }

    fn begin_items(&mut self, container: Container, len: usize, total_bytes: impl FnOnce() -> usize) {
        let start = self.out.len();
        match container {
            Container::Map => self.fill((message::PairsReply { pairs: &[] }, true), None, len / 2, |_| {}),
            _ => self.fill((message::MembersReply { members: &[] }, true), None, len, |_| {}),
        }
        let length = self.out.len() - start + len * LENGTH_BYTES + total_bytes();
        set_length(&mut self.out[start..], length);
    }

    fn continue_items<T: Deref<Target = [u8]>>(&mut self, items: impl Iterator<Item = T>) {
        Appender::put_each(self.out, items, |out, item| put_data(out, &item));
    }

    fn standings(&mut self, standings: impl ExactSizeIterator<Item = Standing>) {
        self.stream_scored(message::StandingsReply { standings: &[] }, None, standings);
    }

    fn stats(&mut self, stats: Stats, quantiles: impl ExactSizeIterator<Item = Option<Score>>) {
        let Stats { size, sum, lowest, highest } = stats;
        let head = message::StatsReply { size, sum, lowest, highest, quantiles: &[] };
        match self.check_exact(lowest.into_iter().chain(highest)) {
            Ok(()) => self.stream_scored(head, None, quantiles),
            Err(error) => self.error(&error),
        }
    }

    fn buckets(&mut self, buckets: &[Bucket], quantiles: &[Score]) {
        self.send(message::BucketsReply { buckets, quantiles });
    }

    #[inline]
    fn check_exact(&self, scores: impl Iterator<Item = Score>) -> Result<(), Error> {
        if self.reads_twins { Ok(()) } else { check_doubles(scores) }
    }

    fn transaction(&mut self, replies: usize) {
        self.send(message::ExecReply { replies: replies as u64 });
    }

    fn shaped(&mut self, reply: &impl Shaped) {
        reply.encode_frame(self.correlation_id, self.out);
    }

    fn value(&mut self, value: &Value) {
        let mut nodes = Vec::new();
        value.flatten(&mut nodes);
        self.send(message::ValueReply { nodes: &nodes });
    }
}

//! Replies in the shapes that Redis gives them.

mod digits;
mod shape;

use std::ops::Deref;

pub(crate) use digits::last_digits;
use digits::{Prefix, Text};

use crate::protocol::{
    Appender, Bucket, Collection, Container, Entry, Error, FieldListing, Listing, Reply, Score, Shaped,
    Standing, Stats, Value,
};
use crate::sbe::message::BucketsReply;

/// Which RESP a connection speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RespVersion {
    /// RESP2, until HELLO says otherwise.
    #[default]
    Two = 2,
    /// RESP3.
    Three = 3,
}

/// Appends replies to a send buffer as RESP.
pub struct RespWriter<'o> {
    /// The send buffer.
    pub out: &'o mut Vec<u8>,
    /// The connection's version.
    pub version: RespVersion,
}

/// `length` is below [`digits::LIMIT`].
#[inline(always)]
fn put_header(out: &mut Appender<'_>, marker: u8, length: usize) {
    if length < 100 {
        return Text::short_line(marker, length).put(out);
    }
    Prefix::of(length as u64, |_| Text { bytes: marker.into(), len: 1 }).put(out, length as u64);
}

#[inline(always)]
fn put_bulk(out: &mut Appender<'_>, bytes: &[u8]) {
    put_header(out, b'$', bytes.len());
    out.put_slice(bytes);
    out.put(*b"\r\n");
}

/// A score as a RESP3 double or integer if `typed`, else as a bulk string.
#[inline(always)]
fn put_score(out: &mut Appender<'_>, score: Score, typed: bool, prefix: &mut Prefix) {
    let marker = if score.is_integer() { b':' } else { b',' };
    let opening =
        |length| if typed { Text { bytes: marker.into(), len: 1 } } else { Text::short_line(b'$', length) };
    // An `INT64` score in the range that `whole` accepts is exact as a double.
    if let Some(number) = digits::whole(score.get()) {
        if !prefix.covers(number) {
            *prefix = Prefix::of(number, opening);
        }
        return prefix.put(out, number);
    }
    let text = score.text();
    opening(text.as_bytes().len()).put(out);
    out.put_slice(text.as_bytes());
    out.put(*b"\r\n");
}

impl RespWriter<'_> {
    #[inline]
    fn is_resp3(&self) -> bool {
        self.version == RespVersion::Three
    }

    #[inline]
    fn header(&mut self, marker: u8, length: usize) {
        put_header(&mut Appender::new(self.out), marker, length);
    }

    #[inline]
    fn line(&mut self, marker: u8, text: &[u8]) {
        self.out.push(marker);
        self.out.extend_from_slice(text);
        self.out.extend_from_slice(b"\r\n");
    }

    /// A line of untrusted text. Control characters become spaces, so that it cannot inject a reply.
    fn text_line(&mut self, marker: u8, parts: &[&str]) {
        self.out.push(marker);
        self.out.extend(
            parts
                .iter()
                .flat_map(|part| part.bytes())
                .map(|byte| if byte.is_ascii_control() { b' ' } else { byte }),
        );
        self.out.extend_from_slice(b"\r\n");
    }

    #[inline(always)]
    fn bulk(&mut self, bytes: &[u8]) {
        put_bulk(&mut Appender::new(self.out), bytes);
    }

    /// Entries, each as a pair if `nested`.
    #[inline]
    fn put_entries<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>, nested: bool, typed: bool) {
        let mut prefix = Prefix::default();
        Appender::put_each(self.out, entries, move |out, entry| {
            if nested {
                out.put(*b"*2\r\n");
            }
            put_bulk(out, entry.member);
            put_score(out, entry.score, typed, &mut prefix);
        });
    }

    fn optional_score(&mut self, score: Option<Score>) {
        match score {
            Some(score) => self.score(score),
            None => self.null(),
        }
    }

    fn real(&mut self, value: f64) {
        match Score::new(value) {
            Some(score) => self.score(score),
            None if self.is_resp3() => self.line(b',', b"nan"),
            None => self.bytes(b"nan"),
        }
    }

    fn map_header(&mut self, pairs: usize) {
        if self.is_resp3() { self.header(b'%', pairs) } else { self.header(b'*', pairs * 2) }
    }

    fn page_header(&mut self, cursor: u64) {
        self.header(b'*', 2);
        self.bulk(itoa::Buffer::new().format(cursor).as_bytes());
    }
}

impl Reply for RespWriter<'_> {
    fn ok(&mut self) {
        self.out.extend_from_slice(b"+OK\r\n");
    }

    fn pong(&mut self) {
        self.out.extend_from_slice(b"+PONG\r\n");
    }

    fn queued(&mut self) {
        self.out.extend_from_slice(b"+QUEUED\r\n");
    }

    fn status(&mut self, text: &str) {
        self.text_line(b'+', &[text]);
    }

    fn error(&mut self, error: &Error) {
        self.text_line(b'-', &[error.code.prefix(), &error.text]);
    }

    fn null(&mut self) {
        self.out.extend_from_slice(if self.is_resp3() { b"_\r\n" } else { b"$-1\r\n" });
    }

    fn null_list(&mut self) {
        self.out.extend_from_slice(if self.is_resp3() { b"_\r\n" } else { b"*-1\r\n" });
    }

    #[inline]
    fn integer(&mut self, value: i64) {
        match value as u64 {
            ..digits::LIMIT => self.header(b':', value as usize),
            _ => self.line(b':', itoa::Buffer::new().format(value).as_bytes()),
        }
    }

    #[inline]
    fn score(&mut self, score: Score) {
        let typed = self.is_resp3();
        put_score(&mut Appender::new(self.out), score, typed, &mut Prefix::default());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.bulk(bytes);
    }

    fn rank(&mut self, rank: u64, score: Score) {
        self.header(b'*', 2);
        self.integer(rank as i64);
        self.score(score);
    }

    fn scores(&mut self, scores: impl ExactSizeIterator<Item = Option<Score>>) {
        self.header(b'*', scores.len());
        scores.for_each(|score| self.optional_score(score));
    }

    fn values<'a>(&mut self, values: impl ExactSizeIterator<Item = Option<&'a [u8]>>) {
        self.header(b'*', values.len());
        values.for_each(|value| self.optional_bytes(value));
    }

    fn fields<T: Deref<Target = [u8]>>(
        &mut self,
        listing: FieldListing,
        fields: impl ExactSizeIterator<Item = [T; 2]>,
    ) {
        let nested = matches!(listing, FieldListing::Sample) && self.is_resp3();
        match listing {
            FieldListing::All => self.map_header(fields.len()),
            FieldListing::Sample => self.header(b'*', fields.len() * if nested { 1 } else { 2 }),
            FieldListing::Page { cursor } => {
                self.page_header(cursor);
                self.header(b'*', 2 * fields.len());
            }
        }
        Appender::put_each(self.out, fields, |out, [name, value]| {
            if nested {
                out.put(*b"*2\r\n");
            }
            put_bulk(out, &name);
            put_bulk(out, &value);
        });
    }

    #[inline]
    fn items<T: Deref<Target = [u8]>>(
        &mut self,
        collection: Collection<'_>,
        items: impl ExactSizeIterator<Item = T>,
    ) {
        match collection {
            Collection::List | Collection::Set => {}
            Collection::Page { cursor } => self.page_header(cursor),
            Collection::Popped { key, .. } => {
                self.header(b'*', 2);
                self.bytes(key);
            }
        }
        match collection {
            Collection::Popped { single: true, .. } => {}
            Collection::Set if self.is_resp3() => self.header(b'~', items.len()),
            _ => self.header(b'*', items.len()),
        }
        Appender::put_each(self.out, items, |out, item| put_bulk(out, &item));
    }

    fn entries<'a>(&mut self, listing: Listing<'_>, entries: impl ExactSizeIterator<Item = Entry<'a>>) {
        let (mut nested, mut typed) = (self.is_resp3(), self.is_resp3());
        match listing {
            Listing::Plain => {}
            Listing::Single => nested = false,
            Listing::Page { cursor } => {
                (nested, typed) = (false, false);
                self.page_header(cursor);
            }
            Listing::Popped { key, single } => {
                nested = !single;
                self.header(b'*', if single { 3 } else { 2 });
                self.bytes(key);
            }
            Listing::Around { first_position } => {
                self.header(b'*', 2);
                self.integer(first_position as i64);
            }
            Listing::Push { key, sequence } => {
                self.header(b'>', 4);
                self.bytes(b"zl.watch");
                self.bytes(key);
                self.integer(sequence as i64);
            }
        }
        if !matches!(listing, Listing::Popped { single: true, .. }) {
            self.header(b'*', entries.len() * if nested { 1 } else { 2 });
        }
        self.put_entries(entries, nested, typed);
    }

    fn begin_range(&mut self, len: usize, _member_bytes: usize, with_scores: bool, _are_integers: bool) {
        self.header(b'*', if with_scores && !self.is_resp3() { 2 * len } else { len });
    }

    fn continue_range<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>, with_scores: bool) {
        match with_scores {
            true => self.put_entries(entries, self.is_resp3(), self.is_resp3()),
            false => Appender::put_each(self.out, entries.map(|entry| entry.member), put_bulk),
        }
    }

    fn begin_items(&mut self, container: Container, len: usize, _total_bytes: impl FnOnce() -> usize) {
        match container {
            Container::Map => self.map_header(len / 2),
            Container::Set if self.is_resp3() => self.header(b'~', len),
            _ => self.header(b'*', len),
        }
    }

    fn continue_items<T: Deref<Target = [u8]>>(&mut self, items: impl Iterator<Item = T>) {
        Appender::put_each(self.out, items, |out, item| put_bulk(out, &item));
    }

    fn standings(&mut self, standings: impl ExactSizeIterator<Item = Standing>) {
        self.header(b'*', standings.len());
        standings.for_each(|standing| {
            let Some(score) = standing.score else { return self.null_list() };
            self.header(b'*', 3);
            self.integer(standing.position as i64);
            self.integer(standing.shared_rank as i64);
            self.score(score);
        });
    }

    fn stats(&mut self, stats: Stats, quantiles: impl ExactSizeIterator<Item = Option<Score>>) {
        self.header(b'*', 5);
        self.integer(stats.size as i64);
        self.real(stats.sum);
        self.optional_score(stats.lowest);
        self.optional_score(stats.highest);
        self.scores(quantiles);
    }

    fn buckets(&mut self, buckets: &[Bucket], quantiles: &[Score]) {
        self.shaped(&BucketsReply { buckets, quantiles });
    }

    #[inline]
    fn check_exact(&self, _scores: impl Iterator<Item = Score>) -> Result<(), Error> {
        Ok(())
    }

    fn transaction(&mut self, replies: usize) {
        self.header(b'*', replies);
    }

    fn shaped(&mut self, reply: &impl Shaped) {
        reply.walk(&mut shape::Arrays(self));
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Nil => self.null(),
            Value::Integer(integer) => self.integer(*integer),
            Value::Real(real) => self.real(*real),
            Value::Truth(truth) if self.is_resp3() => self.line(b'#', if *truth { b"t" } else { b"f" }),
            Value::Truth(truth) => self.count(*truth),
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::Status(text) => self.status(text),
            Value::Error(text) => self.text_line(b'-', &[text]),
            Value::Text(text) if self.is_resp3() => {
                self.header(b'=', text.len() + 4);
                self.out.extend_from_slice(format!("txt:{text}\r\n").as_bytes());
            }
            Value::Text(text) => self.bytes(text.as_bytes()),
            Value::Array(items) | Value::Set(items) => {
                self.header(
                    if self.is_resp3() && matches!(value, Value::Set(_)) { b'~' } else { b'*' },
                    items.len(),
                );
                items.iter().for_each(|item| self.value(item));
            }
            Value::Map(pairs) => {
                self.map_header(pairs.len());
                pairs.iter().flat_map(|(key, value)| [key, value]).for_each(|item| self.value(item));
            }
        }
    }
}

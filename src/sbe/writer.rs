use super::frame::{GROUP_HEADER_BYTES, LENGTH_BYTES, set_length};
use super::message::{self, Message};
use crate::protocol::{Appender, Entry, Error, Listing, Pair, Reply, Score, Shaped, Standing, Stats, Value};

/// Appends replies to a send buffer as SBE frames.
pub struct SbeWriter<'o> {
    /// The send buffer.
    pub out: &'o mut Vec<u8>,
    /// That of the request being answered.
    pub correlation_id: u64,
}

impl SbeWriter<'_> {
    /// Appends any message.
    #[inline]
    pub fn send<'m>(&mut self, message: impl Message<'m>) {
        message.encode(self.correlation_id, self.out);
    }

    /// Sends `head` with `items` in its empty group and `key`, if it has one, after them.
    /// The generated encoders need a message's size first, which would take a second pass over the items.
    #[inline]
    fn stream<'m, T>(
        &mut self,
        head: impl Message<'m>,
        key: Option<&[u8]>,
        items: impl ExactSizeIterator<Item = T>,
        put: impl Fn(&mut Appender<'_>, T),
    ) {
        let start = self.out.len();
        self.send(head);
        let group_at = self.out.len() - GROUP_HEADER_BYTES - key.map_or(0, |_| LENGTH_BYTES);
        self.out.truncate(group_at + size_of::<u16>());
        self.out.extend_from_slice(&(items.len() as u32).to_le_bytes());
        Appender::put_each(self.out, items, put);
        if let Some(key) = key {
            put_data(&mut Appender::new(self.out), key);
        }
        let length = self.out.len() - start;
        set_length(&mut self.out[start..], length);
    }
}

#[inline(always)]
fn put_data(out: &mut Appender<'_>, bytes: &[u8]) {
    out.put((bytes.len() as u32).to_le_bytes());
    out.put_slice(bytes);
}

#[inline(always)]
fn put_score(out: &mut Appender<'_>, score: Option<Score>) {
    out.put(score.map_or(f64::NAN, Score::get).to_le_bytes());
}

#[inline(always)]
fn put_entry(out: &mut Appender<'_>, entry: Entry<'_>) {
    put_score(out, Some(entry.score));
    put_data(out, entry.member);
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
        self.send(message::ScoreReply { score });
    }

    fn bytes(&mut self, value: &[u8]) {
        self.send(message::BytesReply { value });
    }

    fn rank(&mut self, rank: u64, score: Score) {
        self.send(message::RankReply { rank, score });
    }

    fn scores(&mut self, scores: impl ExactSizeIterator<Item = Option<Score>>) {
        self.stream(message::ScoresReply { scores: &[] }, None, scores, put_score);
    }

    fn values<'a>(&mut self, values: impl ExactSizeIterator<Item = Option<&'a [u8]>>) {
        self.stream(message::ValuesReply { values: &[] }, None, values, |out, value| {
            out.put([value.is_some().into()]);
            put_data(out, value.unwrap_or_default());
        });
    }

    fn pairs<'a>(&mut self, pairs: impl ExactSizeIterator<Item = Pair<'a>>) {
        self.stream(message::PairsReply { pairs: &[] }, None, pairs, |out, pair| {
            put_data(out, pair.name);
            put_data(out, pair.value);
        });
    }

    fn members<'a>(&mut self, cursor: Option<u64>, members: impl ExactSizeIterator<Item = &'a [u8]>) {
        match cursor {
            None => self.stream(message::MembersReply { members: &[] }, None, members, put_data),
            Some(cursor) => {
                self.stream(message::MemberPageReply { cursor, members: &[] }, None, members, put_data)
            }
        }
    }

    fn entries<'a>(&mut self, listing: Listing<'_>, items: impl ExactSizeIterator<Item = Entry<'a>>) {
        let entries = &[];
        match listing {
            Listing::Plain | Listing::Single => {
                self.stream(message::EntriesReply { entries }, None, items, put_entry)
            }
            Listing::Page { cursor } => {
                self.stream(message::EntryPageReply { cursor, entries }, None, items, put_entry)
            }
            Listing::Popped { key, .. } => {
                self.stream(message::PoppedReply { entries, key: b"" }, Some(key), items, put_entry)
            }
            Listing::Around { first_position } => {
                self.stream(message::AroundReply { first_position, entries }, None, items, put_entry);
            }
            Listing::Push { key, sequence } => {
                self.stream(message::WatchPush { sequence, entries, key: b"" }, Some(key), items, put_entry);
            }
        }
    }

    fn begin_range(&mut self, len: usize, member_bytes: usize, with_scores: bool) {
        let start = self.out.len();
        match with_scores {
            true => self.stream(message::EntriesReply { entries: &[] }, None, 0..len, |_, _| {}),
            false => self.stream(message::MembersReply { members: &[] }, None, 0..len, |_, _| {}),
        }
        let entry_bytes = LENGTH_BYTES + if with_scores { size_of::<f64>() } else { 0 };
        let length = self.out.len() - start + len * entry_bytes + member_bytes;
        set_length(&mut self.out[start..], length);
    }

    fn continue_range<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>, with_scores: bool) {
        match with_scores {
            true => Appender::put_each(self.out, entries, put_entry),
            false => Appender::put_each(self.out, entries.map(|entry| entry.member), put_data),
        }
    }

    fn standings(&mut self, standings: impl ExactSizeIterator<Item = Standing>) {
        self.stream(message::StandingsReply { standings: &[] }, None, standings, |out, standing| {
            out.put(standing.position.to_le_bytes());
            out.put(standing.shared_rank.to_le_bytes());
            put_score(out, standing.score);
        });
    }

    fn stats(&mut self, stats: Stats, quantiles: impl ExactSizeIterator<Item = Option<Score>>) {
        let Stats { size, sum, lowest, highest } = stats;
        self.stream(
            message::StatsReply { size, sum, lowest, highest, quantiles: &[] },
            None,
            quantiles,
            put_score,
        );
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

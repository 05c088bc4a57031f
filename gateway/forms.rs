//! Replies whose RESP layout does not follow from their SBE message. SBE clients still get the message as it is.

use crate::protocol::{Pair, Shaped, StreamId, Visitor};
use crate::sbe::message::{ScoreReply, StreamEntriesReply, StreamIdReply, StreamsReply};

/// A reply message, with the extra data that its RESP layout needs.
#[derive(Clone, Copy)]
pub enum RedisForm<'a> {
    /// A number, with its exact digits.
    Decimal(ScoreReply, &'a [u8]),
    /// An id, as one word.
    Id(StreamId),
    /// Entries, each with its fields in one flat list.
    Entries(StreamEntriesReply<'a>),
    /// The reply to `COUNT 0`, which in Redis is a null list instead of an empty one.
    NoneAsked,
    /// Entries by stream, with the number that each stream has.
    Streams(StreamsReply<'a>, &'a [usize]),
}

impl Shaped for RedisForm<'_> {
    #[inline]
    fn encode_frame(&self, correlation_id: u64, out: &mut Vec<u8>) {
        match *self {
            Self::Decimal(reply, _) => reply.encode_frame(correlation_id, out),
            Self::Id(StreamId { ms, sequence }) => {
                StreamIdReply { ms, sequence }.encode_frame(correlation_id, out)
            }
            Self::Entries(reply) => reply.encode_frame(correlation_id, out),
            Self::NoneAsked => {
                StreamEntriesReply { entries: &[], fields: &[] }.encode_frame(correlation_id, out)
            }
            Self::Streams(reply, _) => reply.encode_frame(correlation_id, out),
        }
    }

    #[inline]
    fn walk(&self, visitor: &mut impl Visitor) {
        match *self {
            Self::Decimal(_, digits) => visitor.bytes(digits),
            Self::Id(id) => show_id(id, visitor),
            Self::Entries(StreamEntriesReply { entries, mut fields }) => {
                visitor.list(entries.len());
                for entry in entries {
                    let id = StreamId { ms: entry.ms, sequence: entry.sequence };
                    show_entry(id, entry.field_count, &mut fields, visitor);
                }
            }
            Self::NoneAsked => visitor.null_list(),
            Self::Streams(StreamsReply { mut entries, mut fields }, lengths) => {
                visitor.map(lengths.len());
                for own in lengths.iter().map_while(|&len| entries.split_off(..len)) {
                    visitor.map_entry();
                    visitor.bytes(own.first().map_or(&[], |entry| entry.key));
                    visitor.list(own.len());
                    for entry in own {
                        let id = StreamId { ms: entry.ms, sequence: entry.sequence };
                        show_entry(id, entry.field_count, &mut fields, visitor);
                    }
                }
            }
        }
    }
}

#[inline]
fn show_id(StreamId { ms, sequence }: StreamId, visitor: &mut impl Visitor) {
    let (mut text, mut digits) = (arrayvec::ArrayVec::<u8, 41>::new(), itoa::Buffer::new());
    _ = text.try_extend_from_slice(digits.format(ms).as_bytes());
    text.push(b'-');
    _ = text.try_extend_from_slice(digits.format(sequence).as_bytes());
    visitor.bytes(&text);
}

/// Shows an entry, and takes its fields off the front of `fields`.
#[inline]
fn show_entry(id: StreamId, field_count: u64, fields: &mut &[Pair<'_>], visitor: &mut impl Visitor) {
    let own = fields.split_off(..field_count as usize).unwrap_or_default();
    visitor.record(&["id", "fields"]);
    show_id(id, visitor);
    visitor.list(2 * own.len());
    for Pair { name, value } in own {
        visitor.bytes(name);
        visitor.bytes(value);
    }
}

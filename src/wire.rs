//! The two encodings of a reply behind one type.

use std::ops::Deref;

use crate::gateway::{RespVersion, RespWriter};
use crate::protocol::{
    Bucket, Collection, Container, Entry, Error, FieldListing, Listing, Reply, Score, Shaped, Standing,
    Stats, Value,
};
use crate::sbe::{SbeWriter, check_doubles};

/// What a connection speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Redis's protocol.
    Resp(RespVersion),
    /// SBE frames.
    Sbe,
    /// SBE frames that answer a request of schema version 1, which has only doubles for scores.
    SbeVersion1,
}

impl Protocol {
    /// Whether it is SBE of any version.
    #[inline]
    pub fn is_sbe(self) -> bool {
        !matches!(self, Self::Resp(_))
    }
}

/// A reply in whichever protocol a client speaks, so that the engine is compiled once.
pub struct Replier<'o> {
    /// `None` drops the reply.
    pub protocol: Option<Protocol>,
    /// That of the request, for SBE.
    pub correlation_id: u64,
    /// Where the reply is appended.
    pub out: &'o mut Vec<u8>,
}

impl<'o> Replier<'o> {
    /// One that drops every reply, and leaves `out` alone.
    pub fn silent(out: &'o mut Vec<u8>) -> Self {
        Self { protocol: None, correlation_id: 0, out }
    }
}

macro_rules! forward {
    ($(fn $method:ident$([$($generics:tt)*])?($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method$(<$($generics)*>)?(&mut self, $($argument: $type),*) {
            match self.protocol {
                Some(Protocol::Resp(version)) => RespWriter { out: self.out, version }.$method($($argument),*),
                Some(sbe) => {
                    let (correlation_id, reads_twins) = (self.correlation_id, sbe == Protocol::Sbe);
                    SbeWriter { out: self.out, correlation_id, reads_twins }.$method($($argument),*)
                }
                None => {}
            }
        }
    )*};
}

impl Reply for Replier<'_> {
    forward! {
        fn ok();
        fn pong();
        fn queued();
        fn status(text: &str);
        fn error(error: &Error);
        fn null();
        fn null_list();
        fn integer(value: i64);
        fn score(score: Score);
        fn bytes(bytes: &[u8]);
        fn rank(rank: u64, score: Score);
        fn scores(scores: impl ExactSizeIterator<Item = Option<Score>>);
        fn values['a](values: impl ExactSizeIterator<Item = Option<&'a [u8]>>);
        fn fields[T: Deref<Target = [u8]>](listing: FieldListing, fields: impl ExactSizeIterator<Item = [T; 2]>);
        fn items[T: Deref<Target = [u8]>](collection: Collection<'_>, items: impl ExactSizeIterator<Item = T>);
        fn entries['a](listing: Listing<'_>, entries: impl ExactSizeIterator<Item = Entry<'a>>);
        fn begin_range(len: usize, member_bytes: usize, with_scores: bool, are_integers: bool);
        fn continue_range['a](entries: impl Iterator<Item = Entry<'a>>, with_scores: bool);
        fn begin_items(container: Container, len: usize, total_bytes: impl FnOnce() -> usize);
        fn continue_items[T: Deref<Target = [u8]>](items: impl Iterator<Item = T>);
        fn standings(standings: impl ExactSizeIterator<Item = Standing>);
        fn stats(stats: Stats, quantiles: impl ExactSizeIterator<Item = Option<Score>>);
        fn buckets(buckets: &[Bucket], quantiles: &[Score]);
        fn transaction(replies: usize);
        fn value(value: &Value);
        fn shaped(reply: &impl Shaped);
    }

    #[inline]
    fn check_exact(&self, scores: impl Iterator<Item = Score>) -> Result<(), Error> {
        if self.protocol == Some(Protocol::SbeVersion1) { check_doubles(scores) } else { Ok(()) }
    }
}

use super::Protocol;
use crate::gateway::RespWriter;
use crate::protocol::{Entry, Error, Listing, Pair, Reply, Score, Standing, Stats, Value};
use crate::sbe::SbeWriter;

/// A reply in whichever protocol a client speaks, so that the engine is compiled once.
pub struct Replier<'o> {
    /// `None` drops the reply.
    pub protocol: Option<Protocol>,
    pub correlation_id: u64,
    pub out: &'o mut Vec<u8>,
}

macro_rules! forward {
    ($(fn $method:ident$(<$lifetime:lifetime>)?($($argument:ident: $type:ty),*);)*) => {$(
        #[inline]
        fn $method$(<$lifetime>)?(&mut self, $($argument: $type),*) {
            match self.protocol {
                Some(Protocol::Resp(version)) => RespWriter { out: self.out, version }.$method($($argument),*),
                Some(Protocol::Sbe) => SbeWriter { out: self.out, correlation_id: self.correlation_id }.$method($($argument),*),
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
        fn values<'a>(values: impl ExactSizeIterator<Item = Option<&'a [u8]>>);
        fn pairs<'a>(pairs: impl ExactSizeIterator<Item = Pair<'a>>);
        fn members<'a>(cursor: Option<u64>, members: impl ExactSizeIterator<Item = &'a [u8]>);
        fn entries<'a>(listing: Listing<'_>, entries: impl ExactSizeIterator<Item = Entry<'a>>);
        fn begin_range(len: usize, member_bytes: usize, with_scores: bool);
        fn continue_range<'a>(entries: impl Iterator<Item = Entry<'a>>, with_scores: bool);
        fn standings(standings: impl ExactSizeIterator<Item = Standing>);
        fn stats(stats: Stats, quantiles: impl ExactSizeIterator<Item = Option<Score>>);
        fn transaction(replies: usize);
        fn value(value: &Value);
    }
}

use bumpalo::Bump;

use super::Frame;
use super::message::{self, Message};
use crate::protocol::Error;

macro_rules! responses {
    ($($variant:ident($message:ident $(<$lifetime:lifetime>)?),)*) => {
        /// Any message that a server sends, borrowed from its frame.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Response<'a> {
            $(
                #[doc = concat!("A [`message::", stringify!($message), "`].")]
                $variant(message::$message $(<$lifetime>)?),
            )*
        }

        impl<'a> Response<'a> {
            /// The reply in a frame. Lists go to `scratch`.
            #[inline]
            pub fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Result<Self, Error> {
                match frame.template_id() {
                    $(message::$message::TEMPLATE_ID => Message::decode(frame, scratch).map(Self::$variant),)*
                    id => Err(Error::protocol(format!("no reply has the template id {id}"))),
                }
            }
        }
    };
}

responses! {
    Ok(OkReply),
    Error(ErrorReply<'a>),
    Null(NullReply),
    Hello(HelloReply<'a>),
    Status(StatusReply<'a>),
    Integer(IntegerReply),
    Score(ScoreReply),
    Bytes(BytesReply<'a>),
    Rank(RankReply),
    Scores(ScoresReply<'a>),
    Values(ValuesReply<'a>),
    Pairs(PairsReply<'a>),
    Members(MembersReply<'a>),
    Entries(EntriesReply<'a>),
    MemberPage(MemberPageReply<'a>),
    EntryPage(EntryPageReply<'a>),
    Popped(PoppedReply<'a>),
    Around(AroundReply<'a>),
    Standings(StandingsReply<'a>),
    Stats(StatsReply<'a>),
    Queued(QueuedReply),
    Exec(ExecReply),
    Value(ValueReply<'a>),
    Push(WatchPush<'a>),
    Redirect(RedirectReply<'a>),
    SlotMap(SlotMapReply<'a>),
}

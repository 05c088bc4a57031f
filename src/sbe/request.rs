//! Requests to and from messages. Each row of a table serves both directions, so the two cannot disagree.

use bumpalo::Bump;

use super::message::{self, Message};
use super::{Frame, Template};
use crate::protocol::{
    Combination, Control, Entry, Error, ErrorCode, Eval, LexBound, LexRange, Limit, NewEntry, NewStreamEntry,
    Read, Request, ScoreRange, Selection, SetString, Side, Span, StreamId, Topic, Trim, Write, by_lex,
    by_score, lex, limits, read_messages, scores, write_messages,
};

/// A closure that is generic over the type of a request's message.
trait WithMessage<'a> {
    fn with(self, message: impl Message<'a>);
}

/// One of the three kinds of request.
trait Kind<'a> {
    /// `None` if the frame's message is not of this kind.
    fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Option<Result<&'a Request<'a>, Error>>;
    /// Returns whether the request has a message.
    fn with_message(&self, action: impl WithMessage<'a>) -> bool;
}

macro_rules! kind {
    ($kind:ident: $($message:ident { $($field:ident),* } = [$($request:tt)*])* $(; none for $lacking:pat)?) => {
        impl<'a> Kind<'a> for $kind<'a> {
            #[inline(always)]
            fn decode(frame: &Frame<'a>, scratch: &'a Bump) -> Option<Result<&'a Request<'a>, Error>> {
                Some(match frame.template_id() {
                    $(message::$message::TEMPLATE_ID => match Message::decode(frame, scratch) {
                        Ok(message::$message { $($field),* }) => Ok(scratch.alloc(Request::$kind($kind::$($request)*))),
                        Err(error) => Err(error),
                    },)*
                    _ => return None,
                })
            }

            #[inline(always)]
            fn with_message(&self, action: impl WithMessage<'a>) -> bool {
                match *self {
                    $($kind::$($request)* => action.with(message::$message { $($field),* }),)*
                    $($lacking => return false,)?
                }
                true
            }
        }
    };
}

read_messages!(kind);
write_messages!(kind);
kind! {
    Control:
    Hello { user, password, client_name, whole_cluster }
        = [Handshake { user, password, client_name, whole_cluster }]
    Ping {} = [Ping]
    Echo { payload } = [Echo { payload }]
    Quit {} = [Quit]
    Reset {} = [Reset]
    Auth { user, password } = [Auth { user, password }]
    ReplicaReads { allow } = [ReplicaReads { allow }]
    Operate { topic, arguments } = [Operate { topic, arguments }]
    SlotMap {} = [SlotMap]
    Multi {} = [Multi]
    Exec {} = [Exec]
    Discard {} = [Discard]
    Watch { keys } = [Watch { keys }]
    Unwatch {} = [Unwatch]
    Eval { script, by_digest, read_only, keys, arguments } = [Eval(Eval { script, by_digest, read_only, keys, arguments })]
    Zwatch { key, order, take } = [WatchTop { key, order, take }]
    Zunwatch { key } = [UnwatchTop { key }]
    Zfeed { keys, after } = [Feed { keys, after }]
    Zunfeed {} = [Unfeed]
    Publish { channel, payload } = [Publish { channel, payload }]
    Subscribe { channels, are_patterns } = [Subscribe { channels, are_patterns }]
    Unsubscribe { channels, are_patterns } = [Unsubscribe { channels, are_patterns }]
    WaitForReplicas { replicas, block_ms } = [WaitForReplicas { replicas, block_ms }]
    ExportAll {} = [ExportAll]
    ExportKey { key } = [ExportKey { key }]
    ExportPart {} = [ExportPart]
    Digest {} = [Digest];
    none for Control::Hello { .. } | Control::Select { .. } | Control::Replconf { .. } | Control::Sync
}

/// The request in a frame, built in `scratch`.
#[inline]
pub fn decode_request<'a>(frame: &Frame<'a>, scratch: &'a Bump) -> Result<&'a Request<'a>, Error> {
    let decoded = Read::decode(frame, scratch).or_else(|| Write::decode(frame, scratch));
    decoded.or_else(|| Control::decode(frame, scratch)).unwrap_or_else(|| {
        let text = format!("no request has the template id {}", frame.template_id());
        Err(Error::new(ErrorCode::UnknownCommand, text))
    })
}

/// Appends a request as a frame. Only RESP's own HELLO, SELECT, REPLCONF and SYNC have none.
#[inline]
pub fn encode_request(request: &Request<'_>, correlation_id: u64, out: &mut Vec<u8>) -> Result<(), Error> {
    struct Encode<'o>(u64, &'o mut Vec<u8>, &'o mut bool);
    impl<'a> WithMessage<'a> for Encode<'_> {
        #[inline(always)]
        fn with(self, message: impl Message<'a>) {
            *self.2 = message.would_round();
            if !*self.2 {
                message.encode(self.0, self.1);
            }
        }
    }
    let mut would_round = false;
    if !request.with_message(Encode(correlation_id, out, &mut would_round)) {
        return Err(Error::invalid("HELLO, SELECT, REPLCONF and SYNC exist only in RESP"));
    }
    if would_round { encode_exactly(request, correlation_id, out) } else { Ok(()) }
}

/// Handles a request with an integer that its message would round. `Zadd` is sent as `Zinsert`; others fail.
#[cold]
fn encode_exactly(request: &Request<'_>, correlation_id: u64, out: &mut Vec<u8>) -> Result<(), Error> {
    let Request::Write(Write::Add { key, entries, condition, count_changed }) = *request else {
        return Err(Error::invalid(
            "a weight, a quantile or a density is an integer that a double would round",
        ));
    };
    let entries = entries.iter().map(|&Entry { member, score }| NewEntry { member, score, value: None });
    let (entries, kind, expires_in_ms) = (&entries.collect::<Vec<_>>(), None, None);
    message::Zinsert { key, entries, kind, condition, count_changed, increment: false, expires_in_ms }
        .encode(correlation_id, out);
    Ok(())
}

/// What the schema says about a request's members.
impl<'a> Request<'a> {
    /// Calls `visit` with every key that the request names, a destination first.
    #[inline(always)]
    pub fn for_each_key(&self, mut visit: impl FnMut(&'a [u8])) {
        struct Keys<F>(F);
        impl<'a, F: FnMut(&'a [u8])> WithMessage<'a> for Keys<F> {
            #[inline(always)]
            fn with(self, message: impl Message<'a>) {
                message.for_each_key(self.0);
            }
        }
        match *self {
            Self::Control(Control::Operate {
                topic: Topic::Memory | Topic::Object,
                arguments: [_, key, ..],
            }) => visit(key),
            _ => _ = self.with_message(Keys(visit)),
        }
    }

    /// The first key that [`for_each_key`](Self::for_each_key) visits.
    #[inline(always)]
    pub fn first_key(&self) -> Option<&'a [u8]> {
        let mut first = None;
        self.for_each_key(|key| _ = first.get_or_insert(key));
        first
    }

    /// The message that it travels as, if it has one.
    #[doc(hidden)]
    pub fn template(&self) -> Option<&'static Template> {
        struct Find<'t>(&'t mut Option<&'static Template>);
        impl<'a> WithMessage<'a> for Find<'_> {
            fn with(self, message: impl Message<'a>) {
                fn id_of<'m, M: Message<'m>>(_: M) -> u16 {
                    M::TEMPLATE_ID
                }
                *self.0 = message::template(id_of(message));
            }
        }
        let mut template = None;
        self.with_message(Find(&mut template));
        template
    }

    /// Checks the keys, and whatever would be stored, against their limits.
    /// No request of at most [`limits::KEY`] bytes can fail this.
    pub fn check_sizes(&self) -> Result<(), Error> {
        struct LongestStored<'l>(&'l mut usize);
        impl<'a> WithMessage<'a> for LongestStored<'_> {
            fn with(self, message: impl Message<'a>) {
                message.for_each_stored(|bytes| *self.0 = bytes.len().max(*self.0));
            }
        }
        let (mut longest_key, mut longest_value) = (0, 0);
        self.for_each_key(|key| longest_key = longest_key.max(key.len()));
        self.with_message(LongestStored(&mut longest_value));
        limits::KEY.check(longest_key).and_then(|()| limits::VALUE.check(longest_value))
    }

    #[inline(always)]
    fn with_message(&self, action: impl WithMessage<'a>) -> bool {
        match self {
            Self::Read(read) => read.with_message(action),
            Self::Write(write) => write.with_message(action),
            Self::Control(control) => control.with_message(action),
        }
    }
}

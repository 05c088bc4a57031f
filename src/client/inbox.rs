//! What has arrived, and which request it answers. Replies are matched by correlation id, so the reply to
//! a request that was given up on never reaches another caller.

use std::collections::VecDeque;
use std::ops::Range;

use bumpalo::Bump;

use super::feed::{self, Backlog};
use super::parcel::ReplyFrames;
use super::{Error, Result};
use crate::protocol::{self, limits::SizeLimit};
use crate::sbe::message::{ErrorReply, ExecReply, Message, MessagePush, RedirectReply, WatchPush};
use crate::sbe::{Frame, Response, frame_length, header};

/// Every read has at least this much room.
const MIN_ROOM_BYTES: usize = 32 << 10;
/// A buffer that has grown past this is given back once it is empty.
pub const MAX_IDLE_BYTES: usize = 4 << 20;
const MISSING: usize = usize::MAX;

/// Which of the messages that no call has asked for a caller waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Any,
    WatchPush,
    FeedPush,
    Message,
}

#[derive(Default)]
pub struct Inbox {
    /// Collected replies are in `kept..next`, and `next..end` has not been looked at.
    bytes: Vec<u8>,
    kept: usize,
    next: usize,
    end: usize,
    /// Still there at the next call if its caller gave up.
    awaited: Option<Awaited>,
    /// Where each collected reply starts, from `kept`.
    offsets: Vec<usize>,
    /// The key and the frame of each watch's latest push, of those that arrived during calls.
    pushes: VecDeque<(Vec<u8>, Vec<u8>)>,
    feed: Backlog,
    messages: Backlog,
    /// Whether one of the collected replies may be a refusal.
    has_refusal: bool,
    /// The push that is being handed out.
    push: Option<Vec<u8>>,
    scratch: Bump,
}

struct Awaited {
    ids: Range<u64>,
    /// Whether to wait for the replies that follow an `ExecReply`.
    follows_exec: bool,
    /// How many replies are still to come, once that of the last request has arrived.
    remaining: Option<u64>,
}

/// The message that `bytes` starts with; an error reply or a redirect becomes an error.
#[inline]
pub fn decode<'a>(bytes: &'a [u8], scratch: &'a Bump) -> Result<Response<'a>> {
    let frame = Frame::parse(bytes, &SizeLimit::NONE).map_err(Error::malformed)?;
    let frame = frame.ok_or_else(|| Error::malformed("it is cut short"))?;
    match Response::decode(&frame, scratch).map_err(Error::malformed)? {
        Response::Error(ErrorReply { code, text }) => {
            Err(protocol::Error::new(code, String::from_utf8_lossy(text).into_owned()).into())
        }
        Response::Redirect(RedirectReply { slot, address }) => {
            Err(protocol::Error::moved(slot, &String::from_utf8_lossy(address)).into())
        }
        response => Ok(response),
    }
}

/// Whether a frame is an error reply or a redirect.
#[inline]
pub fn is_refusal(frame: &[u8]) -> bool {
    !frame.is_empty()
        && matches!(header::template_id(frame), ErrorReply::TEMPLATE_ID | RedirectReply::TEMPLATE_ID)
}

/// Fails if a frame is a refusal, without decoding any other.
#[inline]
pub fn check(frame: &[u8]) -> Result<()> {
    if is_refusal(frame) { decode(frame, &Bump::new()).map(drop) } else { Ok(()) }
}

/// The refusal in a frame, if the request may succeed later or on another node.
#[inline]
pub fn temporary_refusal(frame: &[u8]) -> Option<Error> {
    check(frame).err().filter(Error::is_temporary_refusal)
}

impl Inbox {
    /// Where the next bytes go.
    #[inline]
    pub fn room(&mut self) -> &mut [u8] {
        if self.bytes.len() - self.end < MIN_ROOM_BYTES {
            self.make_room();
        }
        &mut self.bytes[self.end..]
    }

    #[cold]
    fn make_room(&mut self) {
        // Compacting only when half the buffer is consumed keeps the total copying linear.
        if self.kept > 0 && self.kept >= self.end / 2 {
            self.bytes.copy_within(self.kept..self.end, 0);
            (self.kept, self.next, self.end) = (0, self.next - self.kept, self.end - self.kept);
        }
        self.bytes.resize(self.bytes.len().max(self.end + 4 * MIN_ROOM_BYTES), 0);
    }

    #[inline]
    pub fn handle_received(&mut self, bytes: usize) {
        self.end += bytes;
    }

    /// Starts collecting the replies to these requests. Replies to earlier ones are discarded.
    #[inline]
    pub fn expect(&mut self, ids: Range<u64>, follows_exec: bool) {
        self.release();
        self.offsets.resize((ids.end - ids.start) as usize, MISSING);
        if !ids.is_empty() {
            self.awaited = Some(Awaited { ids, follows_exec, remaining: None });
        }
    }

    /// Whether all the expected replies are here.
    #[inline]
    pub fn collect(&mut self) -> Result<bool> {
        while self.awaited.is_some() && !self.offsets.is_empty() {
            if !self.sort_frame()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether there is a message that no call has asked for. It is then [`response`](Self::response) 0.
    #[inline]
    pub fn select_next(&mut self, wanted: Wanted) -> Result<bool> {
        loop {
            self.release();
            let wants = |kind| wanted == kind || wanted == Wanted::Any;
            self.push = self.pushes.pop_front_if(|_| wants(Wanted::WatchPush)).map(|(_, frame)| frame);
            if self.push.is_none() && wants(Wanted::FeedPush) {
                self.push = self.feed.pop();
            }
            if self.push.is_none() && wants(Wanted::Message) {
                self.push = self.messages.pop();
            }
            if self.push.is_some() {
                return Ok(true);
            }
            if let Some(abandoned) = &mut self.awaited {
                abandoned.follows_exec = true;
            } else if wanted == Wanted::Any {
                self.offsets.push(0);
                return Ok(self.take_frame()?.is_some());
            }
            if !self.sort_frame()? {
                return Ok(false);
            }
        }
    }

    /// The reply to one of the expected requests.
    #[inline]
    pub fn response(&self, index: usize) -> Result<Response<'_>> {
        decode(self.frame(index)?, &self.scratch)
    }

    /// Fails if that reply is an error, without decoding any other.
    #[inline]
    pub fn check(&self, index: usize) -> Result<()> {
        check(self.frame(index)?)
    }

    #[inline]
    pub fn needs_routing(&self) -> bool {
        self.has_refusal
            && (0..self.offsets.len()).any(|at| self.check(at).is_err_and(|it| it.needs_routing()))
    }

    /// The frame of each expected reply.
    pub fn copy_replies(&self) -> ReplyFrames {
        (0..self.offsets.len()).map(|index| self.copy(index).unwrap_or_default()).collect()
    }

    pub fn copy(&self, index: usize) -> Result<Vec<u8>> {
        let bytes = self.frame(index)?;
        let length = frame_length(bytes, &SizeLimit::NONE).map_err(Error::malformed)?;
        Ok(bytes[..length.unwrap_or_default()].to_vec())
    }

    /// Holds these replies as if it had collected them.
    pub fn load(&mut self, replies: &ReplyFrames) {
        *self = Self::default();
        for reply in replies {
            self.offsets.push(if reply.is_empty() { MISSING } else { self.bytes.len() });
            self.bytes.extend_from_slice(reply);
        }
        (self.next, self.end) = (self.bytes.len(), self.bytes.len());
    }

    #[inline]
    fn frame(&self, index: usize) -> Result<&[u8]> {
        let collected = || self.bytes[self.kept..self.next].get(self.offsets[index]..);
        self.push.as_deref().or_else(collected).ok_or_else(|| Error::malformed("a request was not answered"))
    }

    /// Forgets what was handed out last.
    #[inline]
    fn release(&mut self) {
        (self.kept, self.push, self.has_refusal) = (self.next, None, false);
        self.offsets.clear();
        self.scratch.reset();
        if self.next == self.end {
            (self.kept, self.next, self.end) = (0, 0, 0);
            if self.bytes.len() > MAX_IDLE_BYTES {
                (self.bytes, self.offsets, self.scratch) = Default::default();
            }
        }
    }

    #[inline]
    fn take_frame(&mut self) -> Result<Option<Range<usize>>> {
        let unread = &self.bytes[self.next..self.end];
        let length = frame_length(unread, &SizeLimit::NONE).map_err(Error::malformed)?;
        Ok(length.filter(|&length| length <= unread.len()).map(|length| {
            self.next += length;
            self.next - length..self.next
        }))
    }

    /// Files the next frame as a push or an awaited reply, or discards it. False if there is none yet.
    #[inline]
    fn sort_frame(&mut self) -> Result<bool> {
        let Some(place) = self.take_frame()? else { return Ok(false) };
        let frame = &self.bytes[place.clone()];
        let (template, id) = (header::template_id(frame), header::correlation_id(frame));
        if template == MessagePush::TEMPLATE_ID {
            return self.messages.push(frame).map(|()| true);
        }
        if template == WatchPush::TEMPLATE_ID || id == 0 {
            return self.keep_unprompted(place).map(|()| true);
        }
        if feed::is_push(template) {
            return self.feed.push(frame).map(|()| true);
        }
        let Some(awaited) = &mut self.awaited else { return Ok(true) };
        if let Some(offset) = self.offsets.get_mut(id.wrapping_sub(awaited.ids.start) as usize) {
            *offset = place.start - self.kept;
            self.has_refusal |= matches!(template, ErrorReply::TEMPLATE_ID | RedirectReply::TEMPLATE_ID);
        }
        awaited.remaining = match awaited.remaining {
            Some(remaining) => Some(remaining - 1),
            None if id != awaited.ids.end - 1 => None,
            None if template == ExecReply::TEMPLATE_ID && awaited.follows_exec => {
                let Response::Exec(exec) = decode(frame, &self.scratch)? else {
                    unreachable!("it has that id")
                };
                Some(exec.replies)
            }
            None => Some(0),
        };
        if awaited.remaining == Some(0) {
            self.awaited = None;
        }
        Ok(true)
    }

    /// Keeps a push for later. An error that answers no request is why the server closes the connection.
    #[cold]
    fn keep_unprompted(&mut self, place: Range<usize>) -> Result<()> {
        let frame = &self.bytes[place];
        if let Response::Push(push) = decode(frame, &Bump::new())? {
            self.pushes.retain(|(key, _)| key != push.key);
            self.pushes.push_back((push.key.to_vec(), frame.to_vec()));
        }
        Ok(())
    }
}

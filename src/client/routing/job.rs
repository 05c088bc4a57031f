//! The requests of one call, and how far each has come.

use std::collections::HashSet;
use std::ops::Range;

use bumpalo::Bump;

use super::{Failure, Router, Target};
use crate::client::config::unencrypted_password;
use crate::client::flags::RequestFlags;
use crate::client::parcel::{Form, Parcel, ReplyFrames, frame_ranges};
use crate::client::{Error, Result, inbox};
use crate::protocol::limits::SizeLimit;
use crate::protocol::{self, Control, Request};
use crate::sbe::message::{ErrorReply, Message, QueuedReply};
use crate::sbe::{Frame, decode_request, header};

pub struct Job {
    pub parcel: Parcel,
    pub items: Vec<Item>,
}

pub struct Item {
    frame: Range<usize>,
    flags: RequestFlags,
    pub target: Target,
    /// The node that gave the final reply, and its frame.
    pub reply: Option<(usize, Vec<u8>)>,
}

/// The request in a frame that this client has encoded.
pub fn decode<'a>(frame: &'a [u8], scratch: &'a Bump) -> Result<&'a Request<'a>> {
    let frame = Frame::parse(frame, &SizeLimit::NONE)?.expect("the frame is whole");
    Ok(decode_request(&frame, scratch)?)
}

pub fn error_frame(error: &protocol::Error) -> Vec<u8> {
    let mut frame = Vec::new();
    ErrorReply { code: error.code, text: error.text.as_bytes() }.encode(0, &mut frame);
    frame
}

/// Replaces each redirect with the reason why a client that stays local does not follow it.
fn refuse_redirects(replies: ReplyFrames) -> ReplyFrames {
    let refuse = |reply: Vec<u8>| match inbox::temporary_refusal(&reply) {
        Some(refusal) if refusal.redirect().is_some() => error_frame(&unencrypted_password()),
        _ => reply,
    };
    replies.into_iter().map(refuse).collect()
}

impl Job {
    pub fn new(parcel: Parcel, router: &Router) -> Result<Self> {
        let (mut items, mut scratch) = (Vec::new(), Bump::new());
        for frame in frame_ranges(&parcel.frames) {
            scratch.reset();
            let request = decode(&parcel.frames[frame.clone()], &scratch)?;
            let (flags, target) = (RequestFlags::of(request), router.target_of(request));
            items.push(Item { frame, flags, target, reply: None });
        }
        Ok(Self { parcel, items })
    }

    /// Each request that changes its connection, with its place in `items` and its frame.
    pub fn stateful<'a>(&'a self, scratch: &'a Bump) -> Vec<(usize, &'a Control<'a>, &'a [u8])> {
        let own = self.items.len() - usize::from(self.parcel.form == Form::Transaction);
        let stateful = self.items[..own].iter().enumerate().filter(|(_, item)| item.flags.is_stateful);
        let decoded = stateful.filter_map(|(index, item)| {
            let frame = &self.parcel.frames[item.frame.clone()];
            let Ok(Request::Control(control)) = decode(frame, scratch) else { return None };
            Some((index, control, frame))
        });
        decoded.collect()
    }

    /// The slot of the first request that has one.
    pub fn slot(&self) -> Option<u16> {
        self.items
            .iter()
            .find_map(|item| if let Target::Slot(slot) = item.target { Some(slot) } else { None })
    }

    pub fn is_done(&self) -> bool {
        self.items.iter().all(|item| item.reply.is_some())
    }

    /// Whether all of it must go over one connection.
    pub fn is_indivisible(&self) -> bool {
        self.parcel.form == Form::Transaction || self.items.len() > 1 && self.parcel.flags.is_transactional
    }

    /// The next node to contact, and the unanswered items that go to it.
    pub fn next_share(&self, router: &Router) -> (usize, Vec<usize>) {
        let mut open: Vec<_> = (0..self.items.len()).filter(|&at| self.items[at].reply.is_none()).collect();
        let first = self.items[open[0]].target;
        if self.is_indivisible() {
            return (router.route(self.slot().map_or(first, Target::Slot)), open);
        }
        // A `WaitForReplicas` is sent alone, when the requests before it have run on whichever shards.
        if let Some(wait) = open.iter().position(|&at| self.items[at].flags.awaits_replicas) {
            open.truncate(wait.max(1));
        }
        let node = router.route(first);
        open.retain(|&at| router.route(self.items[at].target) == node);
        (node, open)
    }

    pub fn pack(&self, share: &[usize]) -> Parcel {
        if share.len() == self.items.len() {
            return self.parcel.clone();
        }
        let mut parcel = Parcel::default();
        for item in share.iter().map(|&at| &self.items[at]) {
            parcel.frames.extend_from_slice(&self.parcel.frames[item.frame.clone()]);
            parcel.flags = parcel.flags.and(item.flags);
        }
        parcel
    }

    /// Records the outcome of sending some items. It returns the error if any of them should be retried, and
    /// fails if that would not be safe.
    pub fn settle(
        &mut self,
        router: &mut Router,
        node: usize,
        share: &[usize],
        outcome: Result<ReplyFrames, Failure>,
    ) -> Result<Option<Error>> {
        let replies = match outcome {
            Ok(replies) => replies,
            Err(Failure { error, was_sent }) => {
                router.handle_error(node, &error);
                let writes = match self.parcel.form {
                    Form::Transaction => self.parcel.flags.writes,
                    _ => share.iter().any(|&at| self.items[at].flags.writes),
                };
                return if was_sent && writes { Err(error.with_unknown_outcome()) } else { Ok(Some(error)) };
            }
        };
        let replies = if router.stays_local() { refuse_redirects(replies) } else { replies };
        if !self.is_indivisible() {
            return Ok(self.settle_each(router, node, share, replies));
        }
        let refusal = replies.iter().find_map(|reply| inbox::temporary_refusal(reply));
        refusal.iter().for_each(|refusal| router.handle_error(node, refusal));
        let has_not_run = |reply: &Vec<u8>| {
            inbox::is_refusal(reply)
                || !reply.is_empty() && header::template_id(reply) == QueuedReply::TEMPLATE_ID
        };
        let was_refused = self.parcel.form == Form::Transaction && replies.iter().all(has_not_run);
        if let Some(refusal) = refusal.filter(|_| was_refused) {
            self.items[0].follow(&refusal);
            return Ok(Some(refusal));
        }
        self.answer_all(node, replies);
        Ok(None)
    }

    fn settle_each(
        &mut self,
        router: &mut Router,
        node: usize,
        share: &[usize],
        replies: ReplyFrames,
    ) -> Option<Error> {
        let (mut problem, mut answered_slots) = (None, HashSet::new());
        let has_temporary_refusal = replies.iter().any(|reply| inbox::temporary_refusal(reply).is_some());
        for (&at, reply) in share.iter().zip(replies).rev() {
            let item = &mut self.items[at];
            match (inbox::temporary_refusal(&reply), item.target) {
                // A later request for its slot has run, so it keeps its refusal rather than run out of order.
                (Some(_), Target::Slot(slot)) if answered_slots.contains(&slot) => {}
                (Some(refusal), _) => {
                    router.handle_error(node, &refusal);
                    item.follow(&refusal);
                    problem = Some(refusal);
                    continue;
                }
                (None, Target::Slot(slot)) if has_temporary_refusal => _ = answered_slots.insert(slot),
                (None, _) => {}
            }
            item.reply = Some((node, reply));
        }
        problem
    }

    pub fn answer_all(&mut self, node: usize, replies: ReplyFrames) {
        self.items.iter_mut().zip(replies).for_each(|(item, reply)| item.reply = Some((node, reply)));
    }

    /// Stops retrying. A refusal from the cluster becomes the reply to every unanswered request.
    pub fn give_up(&mut self, node: usize, problem: Error) -> Result<()> {
        let has_written = self.items.iter().any(|item| item.flags.writes && item.reply.is_some());
        match problem {
            Error::Server(ref refusal) if problem.is_temporary_refusal() => {
                let frame = error_frame(refusal);
                for item in &mut self.items {
                    item.reply.get_or_insert_with(|| (node, frame.clone()));
                }
                Ok(())
            }
            _ if has_written => Err(problem.with_unknown_outcome()),
            _ => Err(problem),
        }
    }

    pub fn into_replies(self) -> ReplyFrames {
        self.items.into_iter().map(|item| item.reply.unwrap_or_default().1).collect()
    }
}

impl Item {
    fn follow(&mut self, refusal: &Error) {
        self.target = refusal.redirect().map_or(self.target, |(slot, _)| Target::Slot(slot));
    }
}

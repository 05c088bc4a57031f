//! The requests of one call, and how far each has come.

use std::collections::HashSet;
use std::ops::Range;

use bumpalo::Bump;

use super::{Failure, Router, Target};
use crate::client::conduct::Conduct;
use crate::client::config::unencrypted_password;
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
    conduct: Conduct,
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
    let refuse = |reply: Vec<u8>| match inbox::detour(&reply) {
        Some(detour) if detour.redirect().is_some() => error_frame(&unencrypted_password()),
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
            let (conduct, target) = (Conduct::of(request), router.target_of(request));
            items.push(Item { frame, conduct, target, reply: None });
        }
        Ok(Self { parcel, items })
    }

    /// Each request that changes its connection, with its place in `items` and its frame.
    pub fn stateful<'a>(&'a self, scratch: &'a Bump) -> Vec<(usize, &'a Control<'a>, &'a [u8])> {
        let own = self.items.len() - usize::from(self.parcel.form == Form::Transaction);
        let stateful = self.items[..own].iter().enumerate().filter(|(_, item)| item.conduct.is_stateful);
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
        self.parcel.form == Form::Transaction || self.items.len() > 1 && self.parcel.conduct.is_transactional
    }

    /// The node to turn to next, and the unanswered items that go to it.
    pub fn next_share(&self, router: &Router) -> (usize, Vec<usize>) {
        let mut open: Vec<_> = (0..self.items.len()).filter(|&at| self.items[at].reply.is_none()).collect();
        let first = self.items[open[0]].target;
        if self.is_indivisible() {
            return (router.route(self.slot().map_or(first, Target::Slot)), open);
        }
        // A `WaitForReplicas` is sent alone, when the requests before it have run on whichever shards.
        if let Some(wait) = open.iter().position(|&at| self.items[at].conduct.awaits_replicas) {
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
            parcel.conduct = parcel.conduct.and(item.conduct);
        }
        parcel
    }

    /// Takes what came of sending a share. It returns the setback if some of the share is to be sent again, and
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
            Err(Failure { error, has_left }) => {
                router.handle_setback(node, &error);
                let writes = match self.parcel.form {
                    Form::Transaction => self.parcel.conduct.writes,
                    _ => share.iter().any(|&at| self.items[at].conduct.writes),
                };
                return if has_left && writes { Err(error.with_unknown_outcome()) } else { Ok(Some(error)) };
            }
        };
        let replies = if router.stays_local() { refuse_redirects(replies) } else { replies };
        if !self.is_indivisible() {
            return Ok(self.settle_each(router, node, share, replies));
        }
        let detour = replies.iter().find_map(|reply| inbox::detour(reply));
        detour.iter().for_each(|detour| router.handle_setback(node, detour));
        let has_not_run = |reply: &Vec<u8>| {
            inbox::is_refusal(reply)
                || !reply.is_empty() && header::template_id(reply) == QueuedReply::TEMPLATE_ID
        };
        let was_refused = self.parcel.form == Form::Transaction && replies.iter().all(has_not_run);
        if let Some(detour) = detour.filter(|_| was_refused) {
            self.items[0].follow(&detour);
            return Ok(Some(detour));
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
        let (mut setback, mut answered_slots) = (None, HashSet::new());
        let has_detours = replies.iter().any(|reply| inbox::detour(reply).is_some());
        for (&at, reply) in share.iter().zip(replies).rev() {
            let item = &mut self.items[at];
            match (inbox::detour(&reply), item.target) {
                // A later request for its slot has run, so it keeps its refusal rather than run out of order.
                (Some(_), Target::Slot(slot)) if answered_slots.contains(&slot) => {}
                (Some(detour), _) => {
                    router.handle_setback(node, &detour);
                    item.follow(&detour);
                    setback = Some(detour);
                    continue;
                }
                (None, Target::Slot(slot)) if has_detours => _ = answered_slots.insert(slot),
                (None, _) => {}
            }
            item.reply = Some((node, reply));
        }
        setback
    }

    pub fn answer_all(&mut self, node: usize, replies: ReplyFrames) {
        self.items.iter_mut().zip(replies).for_each(|(item, reply)| item.reply = Some((node, reply)));
    }

    /// Ends the job after a setback. A cluster's refusal becomes the reply to all that is unanswered.
    pub fn give_up(&mut self, node: usize, setback: Error) -> Result<()> {
        let has_written = self.items.iter().any(|item| item.conduct.writes && item.reply.is_some());
        match setback {
            Error::Server(ref refusal) if setback.is_detour() => {
                let frame = error_frame(refusal);
                for item in &mut self.items {
                    item.reply.get_or_insert_with(|| (node, frame.clone()));
                }
                Ok(())
            }
            _ if has_written => Err(setback.with_unknown_outcome()),
            _ => Err(setback),
        }
    }

    pub fn into_replies(self) -> ReplyFrames {
        self.items.into_iter().map(|item| item.reply.unwrap_or_default().1).collect()
    }
}

impl Item {
    fn follow(&mut self, detour: &Error) {
        self.target = detour.redirect().map_or(self.target, |(slot, _)| Target::Slot(slot));
    }
}

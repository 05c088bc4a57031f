//! SKELETON: ZL.FEED.
#![allow(unused_variables)]

use super::event::Event;
use super::{ClientId, Outcome};
use crate::wire::Replier;

impl Event<'_> {
    pub(super) fn begin_feed(
        &mut self,
        client: ClientId,
        keys: &[&[u8]],
        after: &[u8],
        reply: &mut Replier<'_>,
    ) -> Outcome {
        Ok(())
    }

    pub(super) fn end_feed(&mut self, client: ClientId) {}
}

//! SKELETON: the expiry of members.
#![allow(unused_variables)]

use super::*;
use crate::protocol::*;

impl<R: Reply> Reader<'_, R> {
    pub fn member_ttls(&mut self, key: &[u8], members: &[&[u8]], time_kind: TimeKind) -> Outcome {
        Err(Error::syntax())
    }
}

impl<R: Reply> Writer<'_, R> {
    pub fn expire_members(
        &mut self,
        key: &[u8],
        members: &[&[u8]],
        time: i64,
        time_kind: TimeKind,
        condition: Condition,
    ) -> Outcome {
        Err(Error::syntax())
    }
    pub fn persist_members(&mut self, key: &[u8], members: &[&[u8]]) -> Outcome {
        Err(Error::syntax())
    }
}

//! SKELETON: moves.
#![allow(unused_variables)]

use super::*;
use crate::protocol::*;

impl<R: Reply> Writer<'_, R> {
    pub fn move_first(
        &mut self,
        key: &[u8],
        destination: &[u8],
        end: End,
        take: u64,
        _block_ms: Option<u64>,
    ) -> Outcome {
        Err(Error::syntax())
    }
    pub fn move_members(
        &mut self,
        key: &[u8],
        destination: &[u8],
        members: &[&[u8]],
        condition: Condition,
    ) -> Outcome {
        Err(Error::syntax())
    }
    pub fn move_by_score(&mut self, key: &[u8], destination: &[u8], range: ScoreRange, take: u64) -> Outcome {
        Err(Error::syntax())
    }
}

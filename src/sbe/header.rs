//! The fields that route a frame. Reading them needs no walk through the rest of it.

use std::ops::Range;

const BLOCK_LENGTH: Range<usize> = 6..8;
const TEMPLATE_ID: Range<usize> = 8..10;
const VERSION: Range<usize> = 12..14;
const CORRELATION_ID: Range<usize> = 14..22;

#[inline]
pub fn template_id(frame: &[u8]) -> u16 {
    u16::from_le_bytes(frame[TEMPLATE_ID].try_into().expect("two bytes"))
}

#[inline]
pub fn correlation_id(frame: &[u8]) -> u64 {
    u64::from_le_bytes(frame[CORRELATION_ID].try_into().expect("eight bytes"))
}

#[inline]
pub fn set_correlation_id(frame: &mut [u8], id: u64) {
    frame[CORRELATION_ID].copy_from_slice(&id.to_le_bytes());
}

#[cfg(feature = "server")]
pub fn set_version(frame: &mut [u8], version: u16) {
    frame[VERSION].copy_from_slice(&version.to_le_bytes());
}

/// Marks a request as version 1, so that its reply has exact doubles or is an error. A request that has integer
/// twins itself is left as it is.
#[inline]
pub fn ask_for_doubles(frame: &mut [u8]) {
    let shape = &super::message::template(template_id(frame)).expect("this build encoded it").shape;
    if frame[BLOCK_LENGTH] == (shape.block_lengths[1] as u16).to_le_bytes() {
        frame[VERSION].copy_from_slice(&1_u16.to_le_bytes());
    }
}

#[cfg(all(feature = "server", target_os = "linux"))]
pub fn set_template_id(frame: &mut [u8], id: u16) {
    frame[TEMPLATE_ID].copy_from_slice(&id.to_le_bytes());
}

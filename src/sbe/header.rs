//! The two fields that route a frame. Reading them needs no walk through the rest of it.

use std::ops::Range;

const TEMPLATE_ID: Range<usize> = 8..10;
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

#[cfg(all(feature = "server", target_os = "linux"))]
pub fn set_template_id(frame: &mut [u8], id: u16) {
    frame[TEMPLATE_ID].copy_from_slice(&id.to_le_bytes());
}

//! The few operations that portable Rust does not express well. Baseline instructions only.

use std::ops::Range;

/// A mask with bit `i` set where `bytes[i]` is `wanted`.
#[inline]
pub fn matching_bytes(bytes: &[u8; 16], wanted: u8) -> u16 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2, and the unaligned load reads exactly `bytes`.
    unsafe {
        use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(bytes.as_ptr().cast()), _mm_set1_epi8(wanted as i8)))
            as u16
    }
    #[cfg(not(target_arch = "x86_64"))]
    matching_bytes_in_words(bytes, wanted)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline]
fn matching_bytes_in_words(bytes: &[u8; 16], wanted: u8) -> u16 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    bytes.as_chunks::<8>().0.iter().rev().fold(0, |mask, word| {
        let difference = u64::from_le_bytes(*word) ^ u64::from_le_bytes([wanted; 8]);
        let zero_bytes = !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
        mask << 8 | ((zero_bytes >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u16
    })
}

/// Prefetches the cache line at `address`, which need not be valid.
#[inline]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults and changes nothing that a program can observe.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults and changes nothing that a program can observe.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    let _ = address;
}

/// Prefetches `N` cache lines from `start` on, which need not be valid.
#[inline(always)]
pub fn prefetch_lines<const N: usize>(start: *const u8) {
    (0..N).for_each(|line| prefetch(start.wrapping_add(64 * line)));
}

/// Prefetches every cache line of `bytes`, and perhaps for the one after.
#[inline(always)]
pub fn prefetch_bytes(bytes: &[u8]) {
    let Range { start, end } = bytes.as_ptr_range();
    let mut line = start.map_addr(|address| address & !63);
    while line < end {
        prefetch_lines::<2>(line);
        line = line.wrapping_add(128);
    }
}

/// Prefetches every cache line of a value.
#[inline]
pub fn prefetch_value<T>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    (0..size_of::<T>())
        .step_by(64)
        .chain([size_of::<T>() - 1])
        .for_each(|offset| prefetch(start.wrapping_add(offset)));
}

/// The positions of the set bits of a mask, lowest first.
#[derive(Clone, Copy)]
pub struct SetBits(pub u64);

impl Iterator for SetBits {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let position = (self.0 != 0).then_some(self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_matchers_agree_with_a_loop() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let mut byte = || [0, 1, 0x7f, 0x80, 0xff][random.usize(..5)];
            let (bytes, wanted): ([u8; 16], u8) = (std::array::from_fn(|_| byte()), byte());
            let expected = (0..16).map(|at| u16::from(bytes[at] == wanted) << at).sum::<u16>();
            assert_eq!(matching_bytes(&bytes, wanted), expected);
            assert_eq!(matching_bytes_in_words(&bytes, wanted), expected);
        }
    }
}

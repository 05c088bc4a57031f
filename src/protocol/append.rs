//! Appends many short pieces to a buffer with one capacity check and no call to `memcpy`.

use std::mem::MaybeUninit;

/// Room at the end of a buffer. Writing past it panics.
pub struct Appender<'a> {
    room: &'a mut [MaybeUninit<u8>],
    /// Every byte before this one is initialised.
    len: usize,
}

/// Lets `write` append up to `most` bytes, counting what its puts write beyond what they keep.
#[inline(always)]
pub fn append(out: &mut Vec<u8>, most: usize, write: impl FnOnce(&mut Appender<'_>)) {
    out.reserve(most);
    let mut appender = Appender { room: out.spare_capacity_mut(), len: 0 };
    write(&mut appender);
    let len = appender.len + out.len();
    // SAFETY: an appender's length only ever advances over bytes of the spare capacity that it has written.
    unsafe { out.set_len(len) };
}

impl Appender<'_> {
    /// Appends an array.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put_first(bytes, N);
    }

    /// Writes an array and keeps its first `count` bytes.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        self.room[self.len..][..N].write_copy_of_slice(&bytes);
        self.len += count.min(N);
    }

    /// Appends bytes; short ones as two words that overlap.
    #[inline(always)]
    pub fn put_slice(&mut self, bytes: &[u8]) {
        #[inline(always)]
        fn both_ends<const N: usize>(room: &mut [MaybeUninit<u8>], bytes: &[u8]) {
            room[..N].write_copy_of_slice(&bytes[..N]);
            room[bytes.len() - N..].write_copy_of_slice(&bytes[bytes.len() - N..]);
        }
        let room = &mut self.room[self.len..][..bytes.len()];
        match bytes.len() {
            8..=16 => both_ends::<8>(room, bytes),
            4..8 => both_ends::<4>(room, bytes),
            17..=32 => both_ends::<16>(room, bytes),
            _ => _ = room.write_copy_of_slice(bytes),
        }
        self.len += bytes.len();
    }
}

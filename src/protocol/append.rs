//! Appends many short pieces to a buffer, with its length in a register and no call to `memcpy`.

use std::ptr;

/// A buffer that is being appended to. It has its new length once this is dropped.
pub struct Appender<'a> {
    out: &'a mut Vec<u8>,
    /// The start and the capacity of `out`, of which the first `len` bytes are initialised.
    start: *mut u8,
    capacity: usize,
    len: usize,
}

impl<'a> Appender<'a> {
    #[inline(always)]
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { start: out.as_mut_ptr(), capacity: out.capacity(), len: out.len(), out }
    }

    /// Appends what `put` makes of each item.
    #[inline(always)]
    pub fn put_each<T>(
        out: &'a mut Vec<u8>,
        items: impl Iterator<Item = T>,
        mut put: impl FnMut(&mut Self, T),
    ) {
        items.fold(Self::new(out), move |mut appender, item| {
            put(&mut appender, item);
            appender
        });
    }

    /// Appends an array.
    #[inline(always)]
    pub fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put_first(bytes, N);
    }

    /// Appends the first `count` bytes of an array.
    #[inline(always)]
    pub fn put_first<const N: usize>(&mut self, bytes: [u8; N], count: usize) {
        // SAFETY: there is room for the whole array.
        unsafe { self.room(N).cast::<[u8; N]>().write(bytes) };
        self.len += count.min(N);
    }

    /// For each `(word, count)`, appends the first `count` bytes of the little-endian word.
    #[inline(always)]
    #[cfg(feature = "server")]
    pub fn put_words<const N: usize>(&mut self, words: [(u64, usize); N]) {
        self.room(8 * N);
        for (word, count) in words {
            // SAFETY: there is room for all the words in full, and `len` advances by at most one for each.
            unsafe { self.start.add(self.len).cast::<u64>().write_unaligned(word.to_le()) };
            self.len += count.min(8);
        }
    }

    /// Appends bytes; short ones as two words that overlap.
    #[inline(always)]
    pub fn put_slice(&mut self, bytes: &[u8]) {
        let (from, to, len) = (bytes.as_ptr(), self.room(bytes.len()), bytes.len());
        // SAFETY: there is room for `len` bytes, no word is longer than that, and `bytes` cannot borrow `out`.
        let both_ends = |word: usize| unsafe {
            ptr::copy_nonoverlapping(from, to, word);
            ptr::copy_nonoverlapping(from.add(len - word), to.add(len - word), word);
        };
        match len {
            8..=16 => both_ends(8),
            4..8 => both_ends(4),
            17..=32 => both_ends(16),
            // SAFETY: as above.
            _ => unsafe { ptr::copy_nonoverlapping(from, to, len) },
        }
        self.len += len;
    }

    /// Where the next `bytes` bytes may be written.
    #[inline(always)]
    fn room(&mut self, bytes: usize) -> *mut u8 {
        #[cold]
        fn grow(out: &mut Vec<u8>, bytes: usize) -> (*mut u8, usize) {
            out.reserve(bytes);
            (out.as_mut_ptr(), out.capacity())
        }
        if self.len + bytes > self.capacity {
            self.commit();
            (self.start, self.capacity) = grow(self.out, bytes);
        }
        self.start.wrapping_add(self.len)
    }

    #[inline(always)]
    fn commit(&mut self) {
        // SAFETY: `len` only ever advances over bytes that were written within the capacity.
        unsafe { self.out.set_len(self.len) };
    }
}

impl Drop for Appender<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.commit();
    }
}

#[cfg(test)]
mod tests {
    use super::Appender;

    #[test]
    fn appends_every_length_through_growth() {
        let (source, mut out, mut expected): (Vec<u8>, _, _) = ((0..70).collect(), Vec::new(), Vec::new());
        for len in 0..source.len() {
            out.shrink_to_fit();
            let mut appender = Appender::new(&mut out);
            appender.put_slice(&source[..len]);
            appender.put_first([1, 2, 3], 2);
            expected.extend([&source[..len], &[1, 2]].concat());
        }
        assert_eq!(out, expected);
    }
}

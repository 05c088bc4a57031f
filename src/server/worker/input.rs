//! What a client has sent and the service has not yet run.
//!
//! Only unread bytes count towards `--max-client-buffers`, so a client may not keep much more capacity than
//! that. It borrows a large buffer from its thread's pool while it is being served, and returns it afterwards.

use crate::memory::Buffer;
use crate::service::Consumed;

const MIN_SPARE_BYTES: usize = 2 << 10;
const MAX_SPARE_BYTES: usize = 256 << 10;
/// The most that one thread's spare buffers hold together.
const MAX_POOL_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Input {
    bytes: Buffer,
    /// The bytes before this have been run.
    start: usize,
    is_runnable: bool,
}

/// Empty buffers, the most recently used last, as that is still in the cache.
#[derive(Default)]
pub struct Spares {
    buffers: Vec<Buffer>,
    bytes: usize,
}

impl Input {
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Whether it may hold a whole request.
    #[inline]
    pub fn is_runnable(&self) -> bool {
        self.is_runnable
    }

    #[inline]
    pub fn push(&mut self, bytes: &[u8], spares: &mut Spares) {
        if self.bytes.capacity() - self.bytes.len() < bytes.len() {
            self.make_room(spares);
        }
        self.bytes.edit().extend_from_slice(bytes);
        self.is_runnable |= !bytes.is_empty();
    }

    /// Adds bytes, and lets `run` consume what is runnable. Bytes that it takes at once are never copied.
    #[cfg(target_os = "linux")]
    #[inline]
    pub fn push_and_run(&mut self, bytes: &[u8], spares: &mut Spares, run: impl FnOnce(&[u8]) -> Consumed) {
        let is_direct = self.unread().is_empty();
        if !is_direct {
            self.push(bytes, spares);
        }
        if bytes.is_empty() && !self.is_runnable {
            return;
        }
        let consumed = run(if is_direct { bytes } else { self.unread() });
        if is_direct && consumed.bytes < bytes.len() {
            self.push(bytes, spares);
        }
        if !self.unread().is_empty() {
            self.consume(consumed);
        }
    }

    #[inline]
    fn make_room(&mut self, spares: &mut Spares) {
        if self.bytes.capacity() < MIN_SPARE_BYTES {
            self.move_to(spares.take());
        } else if self.start > self.bytes.len() / 2 {
            // Compacting only once half is consumed keeps the total copying linear.
            self.bytes.edit().drain(..std::mem::take(&mut self.start));
        }
    }

    #[inline]
    pub fn consume(&mut self, consumed: Consumed) {
        self.start += consumed.bytes;
        self.is_runnable = !consumed.needs_input;
        if self.unread().is_empty() {
            self.clear();
        }
        if self.bytes.capacity() > MAX_SPARE_BYTES && self.is_roomy() {
            self.move_to(Buffer::default());
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.edit().clear();
        (self.start, self.is_runnable) = (0, false);
    }

    /// Returns a mostly unused buffer to the pool, as the client may now be idle for long.
    #[inline]
    pub fn release(&mut self, spares: &mut Spares) {
        if self.is_roomy() {
            spares.give(self.move_to(Buffer::default()));
        }
    }

    #[inline]
    fn is_roomy(&self) -> bool {
        self.bytes.capacity() > 4 * self.unread().len()
    }

    /// Returns the buffer that it was in.
    #[inline]
    fn move_to(&mut self, mut buffer: Buffer) -> Buffer {
        if !self.unread().is_empty() {
            buffer.edit().reserve_exact(self.unread().len());
            buffer.edit().extend_from_slice(self.unread());
        }
        self.start = 0;
        std::mem::replace(&mut self.bytes, buffer)
    }
}

impl Spares {
    #[inline]
    fn take(&mut self) -> Buffer {
        let mut buffer = self.buffers.pop().unwrap_or_default();
        self.bytes -= buffer.capacity();
        buffer.edit().clear();
        buffer.edit().reserve(MIN_SPARE_BYTES);
        buffer
    }

    #[inline]
    fn give(&mut self, buffer: Buffer) {
        let is_useful = (MIN_SPARE_BYTES..=MAX_SPARE_BYTES).contains(&buffer.capacity());
        if is_useful && self.bytes + buffer.capacity() <= MAX_POOL_BYTES {
            self.bytes += buffer.capacity();
            self.buffers.push(buffer);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_every_byte_and_little_room() {
        let (mut random, mut spares) = (fastrand::Rng::with_seed(1), Spares::default());
        let mut clients: [(Input, Vec<u8>); 8] = Default::default();
        for _ in 0..2000 {
            let (input, model) = &mut clients[random.usize(..8)];
            let most = [10, 3000, 400_000][random.usize(..3)];
            let mut bytes = vec![0; random.usize(..most)];
            random.fill(&mut bytes);
            input.push(&bytes, &mut spares);
            model.extend(bytes);
            let left = random.usize(..=model.len()) >> random.u32(..20);
            input.consume(Consumed { bytes: model.drain(..model.len() - left).len(), needs_input: true });
            assert!(input.bytes.capacity() <= MAX_SPARE_BYTES.max(4 * left));
            if random.bool() {
                input.release(&mut spares);
                assert!(input.bytes.capacity() <= 4 * left);
            }
            assert!(input.unread() == *model);
            assert!(spares.buffers.iter().map(|buffer| buffer.capacity()).sum::<usize>() <= MAX_POOL_BYTES);
        }
    }
}

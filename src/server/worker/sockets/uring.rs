//! A batch of reads or sends in one system call, through io_uring. Nothing stays in the kernel between batches.
//!
//! Multishot receives would spare asking epoll which sockets are ready. But a ring can wake tokio only through
//! an eventfd, which recent kernels signal after an RCU grace period: milliseconds later.

use std::io;
use std::os::fd::AsRawFd;

use io_uring::types::Fd;
use io_uring::{IoUring, opcode, squeue};
use rustix::io::Errno;

use super::backend::{Call, MAX_CALLS, Outcomes};

/// After an error it must be dropped, as its queue may still name a caller's buffer.
pub struct Uring(IoUring);

impl Uring {
    /// Does all that an old kernel or a sandbox could refuse.
    pub fn new() -> io::Result<Self> {
        let ring = IoUring::builder().setup_submit_all().build(MAX_CALLS as u32)?;
        ring.submit()?;
        Ok(Self(ring))
    }

    pub fn read(&mut self, room: &mut [u8], calls: &[Call<'_>]) -> io::Result<Outcomes> {
        let room = room.as_mut_ptr_range();
        let entry = |Call { socket, bytes }: &Call<'_>| {
            assert!(bytes.end <= room.end.addr() - room.start.addr());
            opcode::Recv::new(
                Fd(socket.as_raw_fd()),
                room.start.wrapping_add(bytes.start),
                bytes.len() as u32,
            )
            .flags(libc::MSG_DONTWAIT)
            .build()
        };
        // SAFETY: each entry names a part of `room` and a socket, which are borrowed for this whole call.
        unsafe { self.run(calls.iter().map(entry)) }
    }

    pub fn send(&mut self, output: &[u8], calls: &[Call<'_>]) -> io::Result<Outcomes> {
        let entry = |Call { socket, bytes }: &Call<'_>| {
            opcode::Send::new(Fd(socket.as_raw_fd()), output[bytes.clone()].as_ptr(), bytes.len() as u32)
                .flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL)
                .build()
        };
        // SAFETY: each entry names a part of `output` and a socket, which are borrowed for this whole call.
        unsafe { self.run(calls.iter().map(entry)) }
    }

    /// Returns when all are complete. With `MSG_DONTWAIT` that is as soon as they are submitted.
    ///
    /// # Safety
    /// The memory and the descriptors that the entries name must last until it returns.
    #[inline]
    unsafe fn run(&mut self, entries: impl Iterator<Item = squeue::Entry>) -> io::Result<Outcomes> {
        let (mut outcomes, mut queue) = (Outcomes::new(), self.0.submission());
        for entry in entries {
            // SAFETY: the caller keeps what it names, and the loop below awaits its completion.
            unsafe { queue.push(&entry.user_data(outcomes.len() as u64)) }.expect("a batch fits the queue");
            outcomes.push(Ok(0));
        }
        drop(queue);
        while self.0.completion().len() < outcomes.len() {
            if let Err(error) = self.0.submit_and_wait(outcomes.len())
                && !matches!(error.raw_os_error(), Some(libc::EINTR | libc::EAGAIN))
            {
                return Err(error);
            }
        }
        for completion in self.0.completion() {
            let result = completion.result();
            outcomes[completion.user_data() as usize] =
                usize::try_from(result).map_err(|_| Errno::from_raw_os_error(-result));
        }
        Ok(outcomes)
    }
}

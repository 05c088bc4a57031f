//! Sockets on io_uring. Each has one multishot receive, and a batch's sends go in one system call.
//!
//! The ring defers its work (`DEFER_TASKRUN`): the kernel receives only while this thread is in `enter`, and
//! meanwhile sets a flag that costs no system call to read.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::task::{Context, Poll, Waker};

use io_uring::types::{Fd, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use rustix::event::{EventfdFlags, eventfd};
use rustix::net::Shutdown;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::buffers::{self, Buffers};
use super::{OnSent, Part, Sockets, Starter, Token, place, taken};

const SUBMISSION_ENTRIES: u32 = 256;
const COMPLETION_ENTRIES: u32 = 1024;
/// Receives are started a few at a time, or after a shortage of buffers most would find none again.
const MAX_STARTS: usize = buffers::COUNT as usize / 4;

/// An operation's `user_data` is a receive's [`Socket::id`], `SEND` plus the index of a part, or `IGNORED`.
const SEND: u64 = 1 << 63;
const IGNORED: u64 = u64::MAX;

pub struct Uring {
    ring: IoUring,
    buffers: Buffers,
    /// Wakes the runtime when the ring has work. It is switched on only while the thread sleeps.
    doorbell: AsyncFd<OwnedFd>,
    slots: Vec<Option<Socket>>,
    /// The sockets whose receive may need starting or cancelling.
    unsettled: VecDeque<Token>,
    /// Completions of receives that turned up among those of sends.
    early: Vec<cqueue::Entry>,
    sockets_added: u32,
}

struct Socket {
    /// Set while the socket is full. A poll in the ring would not do: it always reports a peer that has
    /// finished writing, so it would complete at once, over and over. Dropped before the socket.
    room: Option<AsyncFd<RawFd>>,
    socket: OwnedFd,
    /// Its token in the low half, and in the high half what tells it from earlier sockets with that token.
    id: u64,
    waker: Waker,
    is_receiving: bool,
    /// Whether the kernel has a receive for it.
    is_started: bool,
    has_ended: bool,
}

/// A ring that belongs to the first thread to enable it.
fn new_ring() -> io::Result<IoUring> {
    IoUring::builder()
        .setup_single_issuer()
        .setup_defer_taskrun()
        .setup_taskrun_flag()
        .setup_submit_all()
        .setup_cqsize(COMPLETION_ENTRIES)
        .setup_r_disabled()
        .build(SUBMISSION_ENTRIES)
}

impl Uring {
    /// Does all that an old kernel or a sandbox could refuse. A kernel that defers work has the rest too.
    pub fn prepare() -> io::Result<Starter> {
        let trial = IoUring::new(1)?;
        trial.submit()?;
        let (ring, doorbell) = (new_ring()?, eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        ring.submitter().register_eventfd(doorbell.as_raw_fd())?;
        // SAFETY: the ring and its buffers stay together, and dropping them does not enter the ring.
        let buffers = unsafe { Buffers::register(&ring) }?;
        Ok(Box::new(move || {
            ring.submitter().register_enable_rings()?;
            // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as it lives.
            let doorbell = unsafe { AsyncFd::register_with_interest(doorbell, Interest::READABLE) }?;
            let (slots, unsettled, early) = Default::default();
            Ok(Box::new(Self { ring, buffers, doorbell, slots, unsettled, early, sockets_added: 0 }))
        }))
    }

    /// Submits all that is queued. With `GETEVENTS` it also does some deferred work.
    fn enter(&mut self, flags: EnterFlags) -> io::Result<()> {
        loop {
            let queued = self.ring.submission().len() as u32;
            // SAFETY: there is no argument, and each entry was sound when it was pushed.
            match unsafe { self.ring.submitter().enter::<()>(queued, 0, flags.bits(), None) } {
                Ok(submitted) if submitted == queued as usize => return Ok(()),
                Err(error) if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::EAGAIN)) => {
                    return Err(error);
                }
                _ => {}
            }
        }
    }

    /// # Safety
    /// The memory and the descriptor that `entry` names must last until it is submitted and needs them no more.
    #[inline]
    unsafe fn push(&mut self, entry: &squeue::Entry) -> io::Result<()> {
        // SAFETY: the caller upholds the same contract.
        while unsafe { self.ring.submission().push(entry) }.is_err() {
            self.enter(EnterFlags::empty())?;
        }
        Ok(())
    }

    /// Brings the kernel's receives in line with what is wanted. The caller must then enter the ring.
    fn start_and_cancel(&mut self) -> io::Result<()> {
        for _ in 0..self.unsettled.len().min(MAX_STARTS) {
            let Some(socket) = self.unsettled.pop_front().and_then(|token| self.slots[token].as_mut()) else {
                continue;
            };
            let entry = match (socket.is_receiving && !socket.has_ended, socket.is_started) {
                (true, false) => {
                    socket.is_started = true;
                    opcode::RecvMulti::new(Fd(socket.socket.as_raw_fd()), buffers::GROUP)
                        .build()
                        .user_data(socket.id)
                }
                (false, true) => opcode::AsyncCancel::new(socket.id).build().user_data(IGNORED),
                _ => continue,
            };
            // SAFETY: neither names memory, and the entry is submitted before any socket can be removed.
            unsafe { self.push(&entry) }?;
        }
        Ok(())
    }

    #[inline]
    fn handle_received(&mut self, completion: &cqueue::Entry, on_received: &mut dyn FnMut(Token, &[u8])) {
        let (id, result, flags) = (completion.user_data(), completion.result(), completion.flags());
        let token = id as u32 as Token;
        let socket = self.slots.get_mut(token).and_then(Option::as_mut).filter(|socket| socket.id == id);
        if let Some(buffer) = cqueue::buffer_select(flags) {
            self.buffers.recycle(buffer, result.max(0) as usize, |bytes| {
                if socket.is_some() && !bytes.is_empty() {
                    on_received(token, bytes);
                }
            });
        }
        if let Some(socket) = socket.filter(|_| !cqueue::more(flags)) {
            socket.is_started = false;
            if result > 0 || matches!(-result, libc::ENOBUFS | libc::ECANCELED) {
                self.unsettled.push_back(token);
            } else {
                socket.has_ended = true;
                on_received(token, &[]);
            }
        }
    }

    /// The kernel queues work and then sets its flag, so the work can be done by the time that the flag is
    /// set. Only doing more work clears it, and a timeout that is already due makes some.
    #[cold]
    fn clear_stale_flag(&mut self) -> io::Result<()> {
        static AT_ONCE: Timespec = Timespec::new();
        // SAFETY: the time is static.
        unsafe { self.push(&opcode::Timeout::new(&AT_ONCE).build().user_data(IGNORED)) }?;
        self.enter(EnterFlags::empty())
    }

    fn socket(&mut self, token: Token) -> &mut Socket {
        self.slots[token].as_mut().expect("the token is in use")
    }
}

impl Socket {
    #[cold]
    fn await_room(&mut self) -> io::Result<()> {
        self.room = None;
        // SAFETY: `self.socket` is never replaced, and is dropped after `self.room`.
        self.room =
            Some(unsafe { AsyncFd::register_with_interest(self.socket.as_raw_fd(), Interest::WRITABLE) }?);
        // This leaves the waker with the runtime, which has heard nothing of the socket yet.
        if self.has_room_again() { Err(io::Error::other("the runtime is stopping")) } else { Ok(()) }
    }

    #[inline]
    fn has_room_again(&mut self) -> bool {
        let context = &mut Context::from_waker(&self.waker);
        self.room.take_if(|room| room.poll_write_ready(context).is_ready()).is_some()
    }
}

impl Sockets for Uring {
    fn add(&mut self, token: Token, socket: OwnedFd, waker: &Waker) -> io::Result<()> {
        self.sockets_added = self.sockets_added.wrapping_add(1);
        let (id, waker) = ((u64::from(self.sockets_added) << 32 | token as u64) & !SEND, waker.clone());
        let socket =
            Socket { room: None, socket, id, waker, is_receiving: true, is_started: false, has_ended: false };
        place(&mut self.slots, token, socket);
        self.unsettled.push_back(token);
        Ok(())
    }

    fn remove(&mut self, token: Token) {
        if let Some(socket) = self.slots[token].take() {
            // This ends its receive, which would otherwise keep the socket open.
            let _ = rustix::net::shutdown(&socket.socket, Shutdown::Both);
        }
    }

    fn set_receiving(&mut self, token: Token, is_receiving: bool) {
        self.socket(token).is_receiving = is_receiving;
        // A pause goes first, so that little more arrives.
        if is_receiving { self.unsettled.push_back(token) } else { self.unsettled.push_front(token) }
    }

    fn handle_woken(&mut self, token: Token) -> bool {
        self.socket(token).has_room_again()
    }

    #[inline]
    fn can_receive(&mut self) -> bool {
        let (_, submissions, completions) = self.ring.split();
        let kernel_has_work = submissions.taskrun() || submissions.cq_overflow() || !completions.is_empty();
        kernel_has_work || !self.unsettled.is_empty() || !self.early.is_empty()
    }

    fn poll_receivable(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        // Its events are edges, so its count need never be read.
        while let Poll::Ready(readiness) = self.doorbell.poll_read_ready(context) {
            readiness?.clear_ready();
        }
        self.ring.completion().enable_eventfd();
        fence(SeqCst);
        // Work that came before that rang no bell, and its flag may not be visible yet, but the kernel finds it.
        self.enter(EnterFlags::GETEVENTS)?;
        if self.can_receive() { Poll::Ready(Ok(())) } else { Poll::Pending }
    }

    fn receive(&mut self, on_received: &mut dyn FnMut(Token, &[u8])) -> io::Result<()> {
        if !self.ring.completion().eventfd_disabled() {
            self.ring.completion().disable_eventfd();
        }
        self.start_and_cancel()?;
        self.enter(EnterFlags::GETEVENTS)?;
        let mut completions = std::mem::take(&mut self.early);
        completions.extend(self.ring.completion());
        if completions.is_empty() && self.ring.submission().taskrun() {
            self.clear_stale_flag()?;
        }
        completions.drain(..).for_each(|completion| self.handle_received(&completion, on_received));
        self.early = completions;
        Ok(())
    }

    fn send(&mut self, output: &[u8], parts: &[Part], on_sent: &mut OnSent<'_>) -> io::Result<()> {
        let mut unfinished = 0;
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| !part.bytes.is_empty()) {
            let (socket, bytes) =
                (Fd(self.socket(part.token).socket.as_raw_fd()), &output[part.bytes.clone()]);
            let send = opcode::Send::new(socket, bytes.as_ptr(), bytes.len() as u32);
            let entry =
                send.flags(libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL).build().user_data(SEND + index as u64);
            // SAFETY: this call returns only when every send is complete, or with an error, after which the
            // ring is never entered again. `MSG_DONTWAIT` leaves no send waiting in the kernel.
            unsafe { self.push(&entry) }?;
            unfinished += 1;
        }
        let mut flags = EnterFlags::empty();
        while unfinished > 0 {
            // Completions that did not fit their queue need a second call.
            self.enter(std::mem::replace(&mut flags, EnterFlags::GETEVENTS))?;
            for completion in self.ring.completion() {
                if !(SEND..IGNORED).contains(&completion.user_data()) {
                    self.early.push(completion);
                    continue;
                }
                let (part, result) = (&parts[(completion.user_data() - SEND) as usize], completion.result());
                let mut sent =
                    taken(usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result)));
                if let (Ok(taken), Some(socket)) = (&sent, &mut self.slots[part.token])
                    && *taken < part.bytes.len()
                {
                    sent = socket.await_room().and(sent);
                }
                on_sent(part, sent);
                unfinished -= 1;
            }
        }
        Ok(())
    }

    /// Requests on these sockets end a slice at once, so only new connections and background tasks wait.
    fn ring_slice_ns(&self) -> u64 {
        250_000
    }
}

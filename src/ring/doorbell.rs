//! The socket beside a ring. It hands over the file, and after that any byte means "look at the ring".
//! Nothing here blocks.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, send, sendmsg,
};

const SEND: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(1));

/// Wakes the peer. It cannot usefully fail: a full socket wakes the peer too, and a closed one is noticed
/// by reading.
#[cold]
pub fn ring(socket: impl AsFd) {
    let _ = send(socket, &[1], SEND);
}

/// Sends bytes with a file attached; returns how many went.
pub fn send_file(socket: impl AsFd, bytes: &[u8], file: impl AsFd) -> io::Result<usize> {
    let (mut space, files) = ([MaybeUninit::uninit(); CONTROL_BYTES], [file.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    Ok(sendmsg(socket, &[IoSlice::new(bytes)], &mut control, SEND)?)
}

/// Receives bytes, and the file that is attached to them, if any.
pub fn receive_file(socket: impl AsFd, room: &mut [u8]) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let received = recvmsg(socket, &mut [IoSliceMut::new(room)], &mut control, flags)?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok((received.bytes, file))
}
